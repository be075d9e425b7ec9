//! A byte range of a file that is in memory or is read on demand.

use std::{io, ops::Range};

use object::ReadRef;

use crate::object::{Error, error::check_bounds};

/// Offsets in its methods count from the start of the range.
#[derive(Clone, Copy)]
pub(super) struct Region<R> {
    file: R,
    start: u64,
    pub size: u64,
}

impl<'a, R: ReadRef<'a>> Region<R> {
    pub fn new(file: R) -> Result<Self, Error> {
        Ok(Self { file, start: 0, size: file.len().map_err(|()| create_read_error(0))? })
    }

    pub fn file_range(self) -> Range<usize> {
        self.start as usize..(self.start + self.size) as usize
    }

    /// The `size` bytes at `offset`. `subject` names them in the error if they are out of bounds.
    pub fn slice(self, offset: u64, size: u64, subject: &str) -> Result<Self, Error> {
        check_bounds(self.size, offset, size, subject)?;
        Ok(Self { start: self.start + offset, size, ..self })
    }

    /// Drops up to `byte_count` bytes from the start.
    pub fn advance(&mut self, byte_count: u64) {
        let byte_count = byte_count.min(self.size);
        (self.start, self.size) = (self.start + byte_count, self.size - byte_count);
    }

    /// The first `max_bytes` bytes, or all if there are fewer.
    pub fn read_prefix(self, max_bytes: u64) -> Result<&'a [u8], Error> {
        self.read_bytes_at(0, self.size.min(max_bytes)).map_err(|()| create_read_error(self.start))
    }
}

fn create_read_error(offset: u64) -> Error {
    Error::Malformed(format!("reading it at offset {offset} failed"))
}

impl<'a, R: ReadRef<'a>> ReadRef<'a> for Region<R> {
    fn len(self) -> Result<u64, ()> {
        Ok(self.size)
    }

    fn read_bytes_at(self, offset: u64, size: u64) -> Result<&'a [u8], ()> {
        let region = self.slice(offset, size, "").map_err(drop)?;
        self.file.read_bytes_at(region.start, size)
    }

    fn read_bytes_at_until(self, range: Range<u64>, delimiter: u8) -> Result<&'a [u8], ()> {
        let size = range.end.checked_sub(range.start).ok_or(())?;
        let Self { start, .. } = self.slice(range.start, size, "").map_err(drop)?;
        self.file.read_bytes_at_until(start..start + size, delimiter)
    }
}

impl<'a, R: ReadRef<'a>> io::Read for Region<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.read_prefix(buffer.len() as u64).map_err(io::Error::other)?;
        buffer[..bytes.len()].copy_from_slice(bytes);
        self.advance(bytes.len() as u64);
        Ok(bytes.len())
    }
}
