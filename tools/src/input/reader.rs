//! Opens input files. Their bytes are copied, never mapped, so a later write or truncation has no
//! effect on a command.

use std::{
    fs::File,
    io::{self, Read},
    num::NonZeroUsize,
    ops::Range,
    path::Path,
    time::SystemTime,
};

use same_file::Handle;
use wavetank_emu::Buffer;

/// The limit on a pipe or device, whose size is not known beforehand.
const MAX_STREAM_BYTES: u64 = 1 << 30;

#[derive(Debug)]
pub enum Reader {
    /// A regular file, which is read on demand.
    File(RegularFile),
    /// A snapshot, or all of a pipe or a device, which can be read only once.
    Memory(Vec<u8>),
}

impl Reader {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        if file.metadata()?.is_file() {
            let handle = Handle::from_file(file.try_clone()?)?;
            if Handle::stdout().is_ok_and(|stdout| stdout == handle) {
                return Err(io::Error::other("standard output is redirected to the same file"));
            }
            return Ok(Self::File(RegularFile { version: get_version(&file)?, file }));
        }
        let mut bytes = Vec::new();
        if file.take(MAX_STREAM_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_STREAM_BYTES {
            return Err(io::Error::other("a pipe or device can give at most 1 GiB; use a file"));
        }
        Ok(Self::Memory(bytes))
    }

    /// Reads all of the input into memory.
    pub fn into_bytes(self) -> io::Result<Vec<u8>> {
        match self {
            Self::File(_) => self.read_prefix(usize::MAX),
            Self::Memory(bytes) => Ok(bytes),
        }
    }

    pub fn size_bytes(&self) -> usize {
        match self {
            Self::File(file) => file.version.0 as usize,
            Self::Memory(bytes) => bytes.len(),
        }
    }

    /// The first `max_bytes` bytes, or all if there are fewer.
    pub fn read_prefix(&self, max_bytes: usize) -> io::Result<Vec<u8>> {
        let mut prefix = Vec::new();
        let size = self.size_bytes().min(max_bytes);
        prefix.try_reserve_exact(size)?;
        prefix.resize(size, 0);
        self.read_exact_at(&mut prefix, 0).map(|()| prefix)
    }

    /// Concatenates `ranges` of the input, on up to `thread_count` threads.
    pub fn read_ranges(
        &self,
        ranges: &[Range<usize>],
        thread_count: NonZeroUsize,
    ) -> io::Result<Buffer> {
        let accumulate = |end: &mut usize, range: &Range<usize>| {
            *end = end.saturating_add(range.len());
            Some(*end)
        };
        let ends: Vec<_> = ranges.iter().scan(0, accumulate).collect();
        let mut buffer = Buffer::zeroed(ends.last().copied().unwrap_or(0))?;
        buffer.fill_parallel(thread_count, |mut offset, mut part| {
            while !part.is_empty() {
                let index = ends.partition_point(|&end| end <= offset);
                let remaining_bytes = ends[index] - offset;
                let (piece, rest) = part.split_at_mut(remaining_bytes.min(part.len()));
                self.read_exact_at(piece, ranges[index].end - remaining_bytes)?;
                (offset, part) = (offset + piece.len(), rest);
            }
            Ok(())
        })?;
        Ok(buffer)
    }

    /// Fails if the file was modified since it was opened, so no two reads see different versions.
    pub fn read_exact_at(&self, bytes: &mut [u8], offset: usize) -> io::Result<()> {
        match self {
            Self::File(file) => file.read_with(|file| read_file_at(file, bytes, offset as u64))?,
            Self::Memory(memory) => memory.get(offset..).unwrap_or_default().read_exact(bytes),
        }
    }
}

#[derive(Debug)]
pub struct RegularFile {
    file: File,
    /// The size and modification time when it was opened.
    version: (u64, SystemTime),
}

impl RegularFile {
    /// Calls `read`, and discards its result if the file was modified since it was opened.
    pub fn read_with<T>(&self, read: impl FnOnce(&File) -> T) -> io::Result<T> {
        let result = read(&self.file);
        if get_version(&self.file)? != self.version {
            return Err(io::Error::other("it was modified while it was being read"));
        }
        Ok(result)
    }
}

/// All of a file, a pipe or a device.
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    Reader::open(path)?.into_bytes()
}

#[cfg(unix)]
fn read_file_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

#[cfg(windows)]
fn read_file_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    let mut read_bytes = 0;
    while read_bytes < bytes.len() {
        let (rest, offset) = (&mut bytes[read_bytes..], offset + read_bytes as u64);
        read_bytes += match std::os::windows::fs::FileExt::seek_read(file, rest, offset)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => count,
        };
    }
    Ok(())
}

fn get_version(file: &File) -> io::Result<(u64, SystemTime)> {
    let metadata = file.metadata()?;
    Ok((metadata.len(), metadata.modified()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_concatenated_on_any_thread_count() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let bytes: Vec<_> = (0..7 << 20).map(|index| (index % 251) as u8).collect();
        std::fs::write(&file, &bytes).unwrap();
        let ranges = [5..9, 9..9, 100..(3 << 20) + 1, 0..1, (4 << 20) + 3..7 << 20];
        let expected = ranges.clone().map(|range| &bytes[range]).concat();
        let reader = Reader::open(file.path()).unwrap();
        for thread_count in [1, 3] {
            let actual = reader.read_ranges(&ranges, thread_count.try_into().unwrap()).unwrap();
            assert!(*actual == expected);
        }
    }

    #[test]
    fn a_read_fails_after_the_file_is_modified_or_truncated() {
        let modifications: [fn(&File) -> io::Result<()>; 2] =
            [|file| file.set_modified(SystemTime::UNIX_EPOCH), |file| file.set_len(1)];
        for modify in modifications {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, "abcdef").unwrap();
            let reader = Reader::open(file.path()).unwrap();
            assert_eq!(reader.read_prefix(3).unwrap(), b"abc");
            modify(file.as_file()).unwrap();
            assert!(reader.read_prefix(3).unwrap_err().to_string().contains("was modified"));
        }
    }
}
