//! A dataset of records, each field of which is an array of its own. The library gives them only whole.

use std::sync::{Arc, OnceLock};

use rust_hdf5::DatatypeMessage as Type;

use super::Hdf5;
use super::dataset::{labelled, number, unpadded, unplain};
use super::heap::Heaps;
use crate::Result;
use crate::read::array::member::{Content, Member, batches, buffered};
use crate::read::input::cut_short;
use crate::read::limits::check_held;
use crate::read::table::Batches;
use crate::read::text::printable;

/// The bytes of a dataset, which are loaded once for all its fields.
#[derive(Clone)]
pub(super) struct Records {
    file: Hdf5,
    path: String,
    lengths: Vec<u64>,
    /// The bytes of a record.
    size: u64,
    bytes: Arc<OnceLock<Result<Arc<Vec<u8>>>>>,
}

impl Records {
    pub fn new(file: &Hdf5, path: &str, lengths: Vec<u64>, size: u64) -> Self {
        Self { file: file.clone(), path: path.to_owned(), lengths, size, bytes: Arc::default() }
    }

    /// The fields of the part of each record that starts at `offset`. Those of an inner record follow a dot.
    pub fn fields(&self, name: &str, offset: u64, kind: &Type) -> Vec<Member> {
        let Type::Compound { members, .. } = kind else { return vec![self.field(name, offset, kind)] };
        let mark = if offset == 0 && u64::from(kind.element_size()) == self.size { '/' } else { '.' };
        let name = |field: &str| format!("{name}{mark}{}", printable(field.as_bytes()));
        members
            .iter()
            .flat_map(|own| self.fields(&name(&own.name), offset + u64::from(own.offset), &own.datatype))
            .collect()
    }

    pub fn field(&self, name: &str, offset: u64, kind: &Type) -> Member {
        let (inner, kind): (Vec<u64>, _) = match kind {
            Type::Array { dims, base } => (dims.iter().map(|&length| length.into()).collect(), &**base),
            _ => (Vec::new(), kind),
        };
        let size = u64::from(kind.element_size());
        let (records, width) = (self.clone(), inner.iter().copied().fold(size, u64::saturating_mul));
        let content = match (kind, number(kind)) {
            _ if width == 0 || offset.saturating_add(width) > self.size => return Member::unread(name, unplain()),
            (_, Some(element)) => Content::numbers(move || {
                Ok(buffered(records.parts(offset, width)?.map(move |bytes| Ok((element.convert)(&bytes)))))
            }),
            (Type::FixedString { .. }, _) => Content::texts(move || {
                let texts = move |bytes: Vec<u8>| Ok(bytes.chunks(size as usize).map(unpadded).collect());
                Ok(Box::new(records.parts(offset, width)?.map(texts)) as Batches)
            }),
            (Type::VarLenString { .. }, _) => Content::texts(move || {
                let mut heaps = Heaps::new(&records.file)?;
                let texts = move |bytes: Vec<u8>| bytes.chunks(size as usize).map(|own| heaps.text(own)).collect();
                Ok(Box::new(records.parts(offset, width)?.map(texts)) as Batches)
            }),
            _ => return Member::unread(name, unplain()),
        };
        labelled(Member::new(name, [self.lengths.clone(), inner].concat(), content), kind)
    }

    /// The same bytes of each record, for some records at a time.
    fn parts(&self, offset: u64, width: u64) -> Result<impl Iterator<Item = Vec<u8>> + use<>> {
        let (count, size) = (self.lengths.iter().copied().fold(1, u64::saturating_mul), self.size);
        let load = || {
            self.file.check_size(&self.path, count.saturating_mul(size.div_ceil(8)))?;
            check_held(count.saturating_mul(size), "a dataset of records")?;
            let bytes = self.file.with(|file| file.dataset(&self.path)?.read_raw_bytes())?;
            if bytes.len() as u64 == count * size { Ok(Arc::new(bytes)) } else { Err(cut_short()) }
        };
        let bytes = self.bytes.get_or_init(load).clone()?;
        let part = move |record: u64| (record * size + offset) as usize..(record * size + offset + width) as usize;
        Ok(batches(count).map(move |records| records.flat_map(|record| &bytes[part(record)]).copied().collect()))
    }
}
