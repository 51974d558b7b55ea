//! A list of named sections. Each is its name and version, the length of its content as 64 bits, and that content, all
//! in bincode.
//!
//! A section that is absent has its default. So a new option or sum is a new section, and no change of format. One
//! that a release does not know may change what the others mean, so that release refuses the file.

use std::collections::BTreeMap;

use bincode::serde::{borrow_decode_from_slice, encode_into_std_write};
use serde::{Deserialize, Serialize};

use super::{config, damaged};
use crate::{Error, Result};

/// Of every section so far. One whose content must change gets a higher one, and a conversion from this.
const VERSION: u32 = 1;

pub(super) struct Writer {
    bytes: Vec<u8>,
    /// What comes before each name.
    prefix: String,
}

pub(super) struct Reader<'a> {
    /// Those that have not been taken yet.
    sections: BTreeMap<&'a str, (u32, &'a [u8])>,
    prefix: String,
}

impl Writer {
    pub fn after(bytes: Vec<u8>) -> Self {
        Self { bytes, prefix: String::new() }
    }

    pub fn put(&mut self, name: &str, content: &impl Serialize) {
        self.append(&(self.prefix.clone() + name, VERSION, [0u8; 8]));
        let start = self.bytes.len();
        self.append(content);
        let length = (self.bytes.len() - start) as u64;
        self.bytes[start - 8..start].copy_from_slice(&length.to_le_bytes());
    }

    /// Writes sections whose names begin with `prefix`.
    pub fn within(&mut self, prefix: &str, write: impl FnOnce(&mut Self)) {
        let outer = self.prefix.len();
        self.prefix += prefix;
        write(self);
        self.prefix.truncate(outer);
    }

    pub fn finish(self) -> Vec<u8> {
        self.bytes
    }

    fn append(&mut self, content: &impl Serialize) {
        encode_into_std_write(content, &mut self.bytes, config()).expect("plain data can be written to memory");
    }
}

impl<'a> Reader<'a> {
    pub fn new(mut body: &'a [u8]) -> Result<Self> {
        let mut sections = BTreeMap::new();
        while !body.is_empty() {
            let ((name, version, length), read) = borrow_decode_from_slice(body, config()).map_err(damaged)?;
            let parts = body[read..].split_at_checked(u64::from_le_bytes(length) as usize);
            let (content, rest) = parts.ok_or_else(|| damaged("a section ends early"))?;
            sections.insert(name, (version, content));
            body = rest;
        }
        Ok(Self { sections, prefix: String::new() })
    }

    /// `None` if it is absent.
    pub fn take<T: Deserialize<'a>>(&mut self, name: &str) -> Result<Option<T>> {
        let Some((version, content)) = self.sections.remove(&*(self.prefix.clone() + name)) else { return Ok(None) };
        // The checksum was right, so content that makes no sense is most likely a variant that came later.
        let decoded = (version == VERSION).then(|| borrow_decode_from_slice(content, config()).ok()).flatten();
        decoded.map(|(content, _)| Some(content)).ok_or_else(|| newer(name))
    }

    /// Reads the sections whose names begin with `prefix`, if there are any.
    pub fn within<T>(&mut self, prefix: &str, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        let outer = self.prefix.len();
        self.prefix += prefix;
        let found = self.sections.keys().any(|name| name.starts_with(&self.prefix)).then(|| read(self));
        self.prefix.truncate(outer);
        found.transpose()
    }

    pub fn skip(&mut self, prefix: &str) {
        self.sections.retain(|name, _| !name.starts_with(prefix));
    }

    /// Refuses a section that nobody has taken.
    pub fn finish(self) -> Result<()> {
        self.sections.into_keys().next().map_or(Ok(()), |name| Err(newer(name)))
    }
}

fn newer(name: &str) -> Error {
    Error::new(format!("the sketch has a section {name:?} that this pairlaw cannot read"), "Use a newer pairlaw")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn body() -> Vec<u8> {
        let mut writer = Writer::after(Vec::new());
        writer.put("old", &vec![1.5, 2.5]);
        writer.within("inner.", |writer| writer.put("new", &7u64));
        writer.finish()
    }

    #[test]
    fn sections_are_found_by_name_and_may_be_absent() {
        let body = body();
        let mut reader = Reader::new(&body).unwrap();
        assert_eq!((reader.take("old"), reader.take("later")), (Ok(Some(vec![1.5, 2.5])), Ok(None::<u64>)));
        assert_eq!(reader.within("inner.", |reader| reader.take("new")), Ok(Some(Some(7u64))));
        assert_eq!(reader.finish(), Ok(()));
    }

    #[test]
    fn an_unknown_section_is_named() {
        let body = body();
        let mut reader = Reader::new(&body).unwrap();
        reader.take::<Vec<f64>>("old").unwrap();
        assert!(reader.finish().unwrap_err().to_string().contains("\"inner.new\""));
        assert!(Reader::new(&body[..body.len() - 1]).is_err());
    }
}
