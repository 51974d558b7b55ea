//! Arrays and tables in the memory of another program, which hands them over in chunks.
//!
//! Each kind is read by the rules of the file that it would be saved as.

use std::sync::Arc;

use super::member::{Content, Member, buffered, numbers, row};
use super::{Array, Elements, anndata, archive, unwritten};
use crate::read::input::Meter;
use crate::read::source::{Layout, RawFrame, Source};
use crate::read::table::{self, Batches, Columnar, Heading};
use crate::read::units::Unit;
use crate::read::warnings::Warnings;
use crate::read::{ReadOptions, Reader};
use crate::{Error, Result};

pub(crate) use crate::read::feed::Feed;
pub use crate::read::feed::Pushed;
pub use crate::read::stream::{Stream, Streamed};
pub use crate::read::table::Value;

/// Data that a program lends to a [`Reader`].
#[derive(Clone)]
#[non_exhaustive]
pub enum Memory {
    /// As in an .npy file.
    Array(Lent),
    /// Frames with these numbers of particles, one after another in an array of the shape [particle, axis].
    Frames(Lent, Vec<u64>),
    /// As in an .npz file.
    Arrays(Vec<Lent>),
    /// Columns, as in a Parquet file.
    Table(Vec<Lent>),
    /// Columns that are named by their paths in an .h5ad file.
    AnnData(Vec<Lent>),
    /// As in a NetCDF file.
    Dataset(Vec<Variable>),
    /// Frames one after another.
    Stream(Stream),
}

/// An array whose indices have names.
#[derive(Clone)]
pub struct Variable {
    /// Its elements.
    pub array: Lent,
    /// The name of each index.
    pub indices: Vec<String>,
    /// The name of its unit, which may be empty.
    pub unit: String,
    /// Whether it holds dates or durations, as seconds.
    pub is_date: bool,
}

/// An array. Its elements are asked for only if they are used.
#[derive(Clone)]
pub struct Lent {
    /// It tells the role, as the name of a column does.
    pub name: String,
    /// Its length along each index.
    pub lengths: Vec<u64>,
    /// Whether it holds anything but numbers.
    pub is_text: bool,
    /// Gives the elements from the start, on any thread.
    pub open: Arc<dyn Fn() -> Result<Chunks> + Send + Sync>,
}

/// The elements of an array, some at a time.
pub type Chunks = Box<dyn Iterator<Item = Result<Chunk>> + Send>;

/// The next elements in C order, which fill whole rows of the last index.
pub enum Chunk {
    /// With NaN where there is none.
    Numbers(Vec<f64>),
    /// Of an array that holds texts or lists.
    Values(Vec<Value>),
}

/// What the program answers with once it has stopped handing over chunks.
pub fn withdrawn() -> Error {
    Error::new("the data is no longer there", "Keep it until the call has ended")
}

impl Reader {
    /// Reads data in memory, which messages call `name`.
    pub fn from_memory(name: &str, memory: &Memory, options: &ReadOptions) -> Result<Self> {
        Self::start(name, options, |options, warnings| Ok((open(memory, options, warnings)?, Meter::new(None))))
    }
}

fn open(memory: &Memory, options: &ReadOptions, warnings: &mut Warnings) -> Result<Box<dyn Source>> {
    let mut array = |lent: &Lent, lengths: &[u64]| -> Result<Array> {
        Array::new("array", (lengths, false), || lent.elements(), options, warnings)
    };
    let names = |all: &[Lent]| all.iter().map(|lent| lent.name.clone()).collect::<Vec<_>>();
    let (columns, heading) = match memory {
        Memory::Array(lent) => return Ok(unwritten::without(Box::new(array(lent, &lent.lengths)?))),
        Memory::Frames(lent, counts) => {
            let most = counts.iter().copied().max().unwrap_or(0);
            let mut array = array(lent, &[counts.len() as u64, most, lent.width()])?;
            if counts.iter().all(|&count| count == most) {
                return Ok(unwritten::without(Box::new(array)));
            }
            array.layout.summary = array.layout.summary.replacen("× ", "× up to ", 1);
            return Ok(Box::new(Ragged(array, counts.clone())));
        }
        Memory::Arrays(all) => {
            return archive::open("arrays", all.iter().map(Lent::member).collect(), None, false, options, warnings);
        }
        Memory::Dataset(all) => {
            return archive::open("arrays", all.iter().map(Variable::member).collect(), None, false, options, warnings);
        }
        Memory::Stream(stream) => return stream.source(options),
        Memory::Table(all) => (all.clone(), Heading::new("table", names(all), false)),
        Memory::AnnData(all) => (all.clone(), anndata::heading(&names(all), false, options)?),
    };
    table::open(Columnar::new(move |at| columns[at].rows(columns[at].width())), heading, options, warnings)
}

impl Lent {
    /// An array of these numbers, in C order.
    pub fn numbers(name: &str, lengths: Vec<u64>, numbers: Vec<f64>) -> Self {
        let open = move || Ok(Box::new(std::iter::once(Ok(Chunk::Numbers(numbers.clone())))) as Chunks);
        Self { name: name.to_owned(), lengths, is_text: false, open: Arc::new(open) }
    }

    fn width(&self) -> u64 {
        self.lengths.iter().skip(1).product()
    }

    fn elements(&self) -> Result<Box<dyn Elements>> {
        Ok(buffered((self.open)()?.map(|chunk| match chunk? {
            Chunk::Numbers(numbers) => Ok(numbers),
            Chunk::Values(values) => numbers(&values),
        })))
    }

    fn member(&self) -> Member {
        let own = self.clone();
        let content =
            if own.is_text { Content::texts(move || own.rows(1)) } else { Content::numbers(move || own.elements()) };
        Member::new(&self.name, self.lengths.clone(), content)
    }

    fn rows(&self, width: u64) -> Result<Batches> {
        Ok(Box::new((self.open)()?.map(move |chunk| match chunk? {
            Chunk::Numbers(numbers) => Ok(numbers.chunks_exact(width.max(1) as usize).map(row).collect()),
            Chunk::Values(values) => Ok(values),
        })))
    }
}

impl Variable {
    fn member(&self) -> Member {
        let (indices, unit) = (self.indices.clone(), Unit::new(&self.unit));
        Member { indices, unit, is_date: self.is_date, ..self.array.member() }
    }
}

/// An array whose frames have these numbers of particles.
struct Ragged(Array, Vec<u64>);

impl Source for Ragged {
    fn next(&mut self, warnings: &mut Warnings) -> Result<Option<RawFrame>> {
        self.0.shape[2] = self.1.get(self.0.count as usize).copied().unwrap_or(0);
        self.0.next(warnings)
    }

    fn layout(&self) -> Layout {
        self.0.layout()
    }
}
