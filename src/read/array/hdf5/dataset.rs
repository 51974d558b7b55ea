//! The elements of one dataset, as they are stored.

use rust_hdf5::{ByteOrder, DatatypeMessage as Type, H5Dataset, Hdf5Error};

use super::{Decoded, Hdf5};
use crate::read::array::member::{BATCH, Content, Member, buffered};
use crate::read::array::npy::{Element, element};
use crate::read::input::cut_short;
use crate::read::table::{Batches, Value};
use crate::read::text::printable;
use crate::{Error, Result};

/// The numbers of the filters that the library undoes: HDF5's own six, LZF, Blosc, LZ4, bitshuffle, zstd, the two that
/// round bits, and Blosc2.
const FILTERS: [u16; 14] = [1, 2, 3, 4, 5, 6, 32000, 32001, 32004, 32008, 32015, 32022, 32023, 32026];

impl Hdf5 {
    /// Whatever keeps it from being read is told once it is needed.
    pub fn member(&self, path: &str) -> Member {
        let name = printable(path.as_bytes());
        let (lengths, kind) = match self.about(path) {
            Ok(about) => about,
            Err(error) => return Member::unread(&name, error),
        };
        let (file, path, shape) = (self.clone(), path.to_owned(), lengths.clone());
        let content = match kind {
            Type::FixedString { .. } | Type::VarLenString { .. } => {
                Content::texts(move || Ok(Box::new(file.slabs(&path, &shape, BATCH, texts)?) as Batches))
            }
            // Each slab is large enough that a compressed chunk is seldom unpacked twice.
            _ if number(&kind).is_some() => {
                Content::numbers(move || file.slabs(&path, &shape, 8 * BATCH, numbers).map(buffered))
            }
            _ => return Member::unread(&name, unplain()),
        };
        labelled(Member::new(&name, lengths, content), &kind)
    }

    /// The lengths of a dataset, and the type of its elements.
    pub(super) fn about(&self, path: &str) -> Result<(Vec<u64>, Type)> {
        self.with(|file| {
            let dataset = match file.dataset(path) {
                Err(Hdf5Error::DanglingLink { target, .. } | Hdf5Error::ExternalFileNotFound { file: target, .. }) => {
                    let cause = format!("this is a link to '{}', which is not there", printable(target.as_bytes()));
                    return Ok(Err(Error::new(
                        cause,
                        "Keep linked files in one folder, and give this one by its path",
                    )));
                }
                other => other?,
            };
            if let Some(filter) = dataset.filters()?.iter().find(|filter| !FILTERS.contains(&filter.id)) {
                let cause = format!("this is compressed with the HDF5 filter {}, which is not read", filter.id);
                return Ok(Err(Error::new(cause, "Save it with gzip, LZF, LZ4, zstd or Blosc")));
            }
            Ok(Ok((dataset.shape()?, dataset.datatype()?)))
        })?
    }

    /// What was never written reads as zeros, so a tiny file can declare any size. Deflate packs 1032 to 1 at best.
    pub(super) fn check_size(&self, path: &str, count: u64) -> Result<()> {
        let is_virtual = || self.with(|file| file.dataset(path)?.virtual_mappings()).is_ok_and(|all| !all.is_empty());
        let is_outside = self.outside.iter().any(|link| path.starts_with(link));
        if count <= self.stored.size.saturating_mul(1032) || is_outside || is_virtual() {
            Ok(())
        } else {
            Err(cut_short())
        }
    }

    /// Reads a dataset in C order, up to `most` elements at a time.
    fn slabs<T>(
        &self,
        path: &str,
        lengths: &[u64],
        most: u64,
        read: fn(&H5Dataset, &[u64], &[u64]) -> Decoded<T>,
    ) -> Result<impl Iterator<Item = Result<T>> + use<T>> {
        let total = lengths.iter().copied().fold(1, u64::saturating_mul);
        self.check_size(path, total)?;
        let (file, path, lengths, mut next) = (self.clone(), path.to_owned(), lengths.to_vec(), 0);
        Ok(std::iter::from_fn(move || {
            if next >= total {
                return None;
            }
            // From the last index on, as much of each as fits.
            let (mut starts, mut counts) = (lengths.clone(), lengths.clone());
            let (mut rest, mut room) = (next, most);
            for (at, &length) in lengths.iter().enumerate().rev() {
                (starts[at], rest) = (rest % length, rest / length);
                counts[at] = room.min(length - starts[at]);
                room = if counts[at] == length { room / length } else { 1 };
            }
            next += counts.iter().product::<u64>();
            file.stored.meter.set_share(next, total);
            Some(file.with(|file| read(&file.dataset(&path)?, &starts, &counts)))
        }))
    }
}

pub(super) fn unplain() -> Error {
    Error::new("this holds neither plain numbers nor text", "Save it as numbers or as text of a fixed length")
}

/// How the bytes of a type of number are converted.
pub(super) fn number(kind: &Type) -> Option<Element> {
    let (letter, size, order) = match kind {
        Type::FloatingPoint { size, byte_order, .. } => ('f', size, byte_order),
        Type::FixedPoint { size, byte_order, signed: true, .. } => ('i', size, byte_order),
        Type::FixedPoint { size, byte_order, .. } | Type::BitField { size, byte_order, .. } => ('u', size, byte_order),
        Type::Enum { base, .. } => return number(base),
        _ => return None,
    };
    element(&format!("{}{letter}{size}", if *order == ByteOrder::BigEndian { '>' } else { '<' }))
}

/// An enumeration gives its names. That of h5py's truth values has FALSE and TRUE.
pub(super) fn labelled(member: Member, kind: &Type) -> Member {
    let (Type::Enum { members, .. }, Some(element)) = (kind, number(kind)) else { return member };
    member.decoded(members.iter().filter_map(|label| {
        let name =
            if matches!(&label.name[..], "FALSE" | "TRUE") { label.name.to_lowercase() } else { label.name.clone() };
        Some((*(element.convert)(&label.value).first()? as i64, Value::Text(name.into_bytes())))
    }))
}

fn numbers(dataset: &H5Dataset, starts: &[u64], counts: &[u64]) -> Decoded<Vec<f64>> {
    // A single number has no slices.
    macro_rules! read {
        ($kind:ty) => {
            if starts.is_empty() {
                dataset.read_numeric_as::<$kind>()
            } else {
                dataset.read_numeric_slice_as::<$kind>(starts, counts)
            }?
        };
    }
    Ok(match dataset.datatype()? {
        Type::FloatingPoint { .. } => read!(f64),
        Type::FixedPoint { signed: false, .. } => read!(u64).into_iter().map(|n| n as f64).collect(),
        _ => read!(i64).into_iter().map(|n| n as f64).collect(),
    })
}

/// h5py declares the bytes of NumPy to be ASCII, whatever they are.
fn texts(dataset: &H5Dataset, starts: &[u64], counts: &[u64]) -> Decoded<Vec<Value>> {
    match dataset.read_strings_slice(starts, counts) {
        Ok(texts) => Ok(texts.into_iter().map(|text| Value::Text(text.into_bytes())).collect()),
        Err(error) => {
            let Type::FixedString { size: size @ 1.., .. } = dataset.datatype()? else { return Err(error) };
            let first = starts.iter().zip(dataset.shape()?).fold(0, |first, (start, length)| first * length + start);
            let (bytes, count) = (dataset.read_raw_bytes()?, counts.iter().product::<u64>());
            Ok(bytes.chunks(size as usize).skip(first as usize).take(count as usize).map(unpadded).collect())
        }
    }
}

pub(super) fn unpadded(bytes: &[u8]) -> Value {
    Value::Text(bytes.iter().copied().take_while(|&byte| byte != 0).collect())
}
