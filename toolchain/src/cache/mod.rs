//! The build cache. Each entry is one file, named by the digest of a build step's inputs. It holds
//! the step's result, and the digest of the files that the step turned out to read.
//!
//! An entry appears by a rename and has a checksum, so processes share the cache without locks. A
//! cache that cannot be read or written only makes builds slower.

mod dependencies;
mod key;

use std::{
    env,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Serialize, de::DeserializeOwned};

pub(crate) use self::{dependencies::Dependencies, key::Key};
use crate::{
    error::{Error, Result},
    temporary::TemporaryPath,
};

const DEFAULT_MAX_BYTES: u64 = 1 << 30;
/// Each entry counts as at least this size, which bounds the number of files.
const MIN_ENTRY_BYTES: u64 = 64 << 10;

pub(crate) struct Cache {
    directory: PathBuf,
    max_bytes: u64,
}

pub(crate) struct Entry<Metadata> {
    pub metadata: Metadata,
    pub dependencies: Dependencies,
    pub bytes: Vec<u8>,
}

impl Cache {
    /// `None` if the environment disables the cache or names no directory for it.
    pub fn from_environment() -> Result<Option<Self>> {
        let get_value = |name| env::var_os(name).filter(|value| !value.is_empty());
        let max_bytes = get_value("WAVETANK_CACHE_BYTES").map_or(Ok(DEFAULT_MAX_BYTES), |value| {
            value.to_string_lossy().parse().map_err(|_| {
                Error::InvalidArgument(format!(
                    "WAVETANK_CACHE_BYTES is {value:?}; expected a number of bytes, or 0 for no cache"
                ))
            })
        })?;
        let directory = get_value("WAVETANK_CACHE_DIR").map(PathBuf::from).or_else(|| {
            let base = get_value("XDG_CACHE_HOME").map(PathBuf::from);
            Some(base.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("wavetank"))
        });
        Ok(directory.filter(|_| max_bytes > 0).map(|directory| Self { directory, max_bytes }))
    }

    /// The entry for `key`, if it is intact and its dependencies are unchanged.
    pub fn load<Metadata: DeserializeOwned>(&self, key: &Key) -> Option<Entry<Metadata>> {
        let path = self.directory.join(key.to_hex());
        let contents = fs::read(&path).ok()?;
        let (checksum, body) = contents.split_at_checked(Key::HEX_LENGTH)?;
        if checksum != Key::default().add(body).to_hex().as_bytes() {
            return None;
        }
        let (header, bytes) = body.split_at(body.iter().position(|&byte| byte == b'\n')? + 1);
        let (metadata, dependencies): (_, Dependencies) = serde_json::from_slice(header).ok()?;
        dependencies.are_unchanged().then(|| {
            // The modification time orders the entries for eviction.
            _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
            Entry { metadata, dependencies, bytes: bytes.to_vec() }
        })
    }

    pub fn store(&self, key: &Key, entry: &Entry<impl Serialize>) -> io::Result<()> {
        let mut body = serde_json::to_vec(&(&entry.metadata, &entry.dependencies))?;
        body.push(b'\n');
        body.extend(&entry.bytes);
        fs::create_dir_all(&self.directory)?;
        let (mut file, temporary) = TemporaryPath::create_file_in(&self.directory)?;
        file.write_all(Key::default().add(&body).to_hex().as_bytes())?;
        file.write_all(&body)?;
        fs::rename(temporary.path(), self.directory.join(key.to_hex()))?;
        self.evict_entries()
    }

    /// Removes the least recently used entries that exceed the size limit, and no other file.
    fn evict_entries(&self) -> io::Result<()> {
        let paths = fs::read_dir(&self.directory)?.flatten().map(|entry| entry.path());
        let mut entries: Vec<_> = (paths.filter(|path| is_entry(path)))
            .filter_map(|path| {
                let metadata = path.metadata().ok()?;
                Some((metadata.modified().ok()?, metadata.len().max(MIN_ENTRY_BYTES), path))
            })
            .collect();
        entries.sort();
        let mut total_bytes = 0;
        for (_, size_bytes, path) in entries.iter().rev() {
            total_bytes += size_bytes;
            if total_bytes > self.max_bytes {
                // Another process may have removed it.
                _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn is_entry(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.len() == Key::HEX_LENGTH && name.iter().all(u8::is_ascii_hexdigit)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn make_key(name: &str) -> Key {
        Key::default().add(name)
    }

    fn store_entry(cache: &Cache, name: &str) {
        let dependencies = Dependencies::record([], [], SystemTime::now()).unwrap();
        let entry = Entry { metadata: name, dependencies, bytes: b"line\nline".into() };
        cache.store(&make_key(name), &entry).unwrap();
    }

    fn load_entry(cache: &Cache, name: &str) -> Option<(String, Vec<u8>)> {
        cache.load(&make_key(name)).map(|entry| (entry.metadata, entry.bytes))
    }

    #[test]
    fn damaged_entry_is_a_miss() {
        let directory = tempfile::tempdir().unwrap();
        let cache = Cache { directory: directory.path().join("new"), max_bytes: u64::MAX };
        store_entry(&cache, "a");
        assert_eq!(load_entry(&cache, "a"), Some(("a".into(), b"line\nline".into())));
        let path = cache.directory.join(make_key("a").to_hex());
        let contents = fs::read(&path).unwrap();
        for length in [0, 10, contents.len() - 1] {
            fs::write(&path, &contents[..length]).unwrap();
            assert_eq!(load_entry(&cache, "a"), None);
        }
    }

    #[test]
    fn eviction_removes_only_the_least_recently_used_entry() {
        let directory = tempfile::tempdir().unwrap();
        let cache = Cache { directory: directory.path().into(), max_bytes: 2 * MIN_ENTRY_BYTES };
        let other_file = directory.path().join("notes.txt");
        fs::write(&other_file, vec![0; 3 * MIN_ENTRY_BYTES as usize]).unwrap();
        for (name, seconds) in [("a", 1), ("b", 2)] {
            store_entry(&cache, name);
            let file = File::open(cache.directory.join(make_key(name).to_hex())).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
        }
        load_entry(&cache, "a").unwrap();
        store_entry(&cache, "c");
        assert_eq!(
            ["a", "b", "c"].map(|name| load_entry(&cache, name).is_some()),
            [true, false, true]
        );
        assert!(other_file.exists());
    }
}
