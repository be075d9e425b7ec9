//! A minimal protocol buffer encoder.

/// Appends the fields of a message to a buffer.
pub struct Message<'a>(pub &'a mut Vec<u8>);

impl Message<'_> {
    pub fn write_integer(&mut self, field: u64, value: u64) -> &mut Self {
        self.write_varint(field << 3);
        self.write_varint(value);
        self
    }

    pub fn write_string(&mut self, field: u64, text: &str) -> &mut Self {
        self.write_nested(field, |message| message.0.extend(text.as_bytes()))
    }

    pub fn write_nested(
        &mut self,
        field: u64,
        write_contents: impl FnOnce(&mut Self),
    ) -> &mut Self {
        self.write_varint(field << 3 | 2);
        let start = self.0.len();
        write_contents(self);
        let end = self.0.len();
        // The length goes before the contents, but is known only after them.
        self.write_varint((end - start) as u64);
        self.0[start..].rotate_left(end - start);
        self
    }

    fn write_varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }
}
