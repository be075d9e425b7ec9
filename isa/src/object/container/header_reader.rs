//! Reads the fields of a bundle header in sequence.

use object::ReadRef;

use super::region::Region;
use crate::object::Error;

pub(super) struct HeaderReader<R> {
    pub bytes: Region<R>,
    pub offset: u64,
}

impl<'a, R: ReadRef<'a>> HeaderReader<R> {
    pub fn read_bytes(&mut self, size: u64) -> Result<&'a [u8], Error> {
        let field = self.bytes.slice(self.offset, size, "the offload bundle's header")?;
        self.offset += size;
        field.read_prefix(size)
    }

    pub fn read_integer(&mut self, size: u64) -> Result<u64, Error> {
        Ok(self.read_bytes(size)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }
}
