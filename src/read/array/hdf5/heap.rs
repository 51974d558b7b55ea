//! Texts of any length in records, which hold only their place in one of the file's heaps.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Seek, SeekFrom};

use rust_hdf5::format::FormatContext;
use rust_hdf5::format::global_heap::{GlobalHeapCollection, decode_vlen_reference};

use super::Hdf5;
use crate::Result;
use crate::read::guard::guarded;
use crate::read::input::{damaged, read_exactly, unreadable};
use crate::read::table::Value;

const HEADER_BYTES: u64 = 16;

pub(super) struct Heaps {
    file: File,
    /// Where addresses count from.
    base: u64,
    /// The address of the last heap, and its texts by their numbers. Records that follow each other share one.
    last: Option<(u64, HashMap<u32, Vec<u8>>)>,
}

impl Heaps {
    pub fn new(file: &Hdf5) -> Result<Self> {
        Ok(Self { base: file.with(|file| Ok(file.userblock_size()))?, file: file.stored.open()?, last: None })
    }

    pub fn text(&mut self, reference: &[u8]) -> Result<Value> {
        let sizes = FormatContext::default_v3();
        let (length, address, number) = guarded(|| decode_vlen_reference(reference, &sizes))?;
        if length == 0 {
            return Ok(Value::Text(Vec::new()));
        }
        if self.last.as_ref().is_none_or(|(last, _)| *last != address) {
            self.file.seek(SeekFrom::Start(self.base.saturating_add(address))).map_err(unreadable)?;
            let mut bytes = read_exactly(&mut self.file, HEADER_BYTES)?;
            let size = guarded(|| GlobalHeapCollection::decode_size(&bytes, &sizes))? as u64;
            bytes.extend(read_exactly(&mut self.file, size.saturating_sub(HEADER_BYTES))?);
            let (heap, _) = guarded(|| GlobalHeapCollection::decode(&bytes, &sizes))?;
            self.last = Some((address, heap.objects.into_iter().map(|own| (own.index.into(), own.data)).collect()));
        }
        let text = self.last.as_ref().and_then(|(_, texts)| texts.get(&number)?.get(..length as usize));
        text.map(|text| Value::Text(text.to_vec())).ok_or_else(|| damaged("a text is not where its record says"))
    }
}
