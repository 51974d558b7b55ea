//! The file of a sketch, or of a sketcher in mid-stream: a magic number, the format's version, the length and the
//! CRC-32 of the body, and the body.
//!
//! The body of version 3 is a list of named [`sections`]. What a sketch puts there is in [`content`], in the plain
//! types of [`saved`]. [`v2`] opens the files of version 2.

mod content;
mod saved;
mod sections;
mod v2;

use std::io::{self, Read};

use super::{Sketch, Sketcher};
use crate::{Error, Model, Result};
use sections::{Reader, Writer};

/// The first bytes of every such file.
pub const SKETCH_MAGIC: &[u8; 8] = b"PAIRLAW\0";
const VERSION: u32 = 3;
const HEADER: usize = SKETCH_MAGIC.len() + 12;
/// No body is longer, and decoding allocates no more. Sketches of one species have 3 to 15 MB.
const LIMIT: usize = 1 << 31;
/// Who can go on from a checkpoint. Its number rises whenever the working state of a sketcher changes.
const RESUMER: (&str, u32) = (env!("CARGO_PKG_VERSION"), 6);

/// What a checkpoint file holds beside its label.
pub(crate) enum Checkpointed {
    Resumable(Box<Sketcher>),
    /// Another release wrote it. It can be fitted, but not continued.
    Finished(Box<Sketch>),
}

fn config() -> impl bincode::config::Config {
    bincode::config::standard().with_limit::<LIMIT>()
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("the sketch is damaged: {cause}"), "Copy it again, or sketch the data again")
}

fn encode(fill: impl FnOnce(&mut Writer)) -> Result<Vec<u8>> {
    let mut writer = Writer::after(vec![0; HEADER]);
    fill(&mut writer);
    let mut file = writer.finish();
    let (header, body) = file.split_at_mut(HEADER);
    if body.len() > LIMIT {
        return Err(Error::new("the sketch is larger than 2 GiB", "Sketch fewer runs at a time, or smaller frames"));
    }
    let numbers = [VERSION, body.len() as u32, crc32fast::hash(body)].map(u32::to_le_bytes);
    header.copy_from_slice(&[SKETCH_MAGIC, numbers.as_flattened()].concat());
    Ok(file)
}

/// The version, and the body.
fn decode(mut input: impl Read) -> Result<(u32, Vec<u8>)> {
    let failed = |error: io::Error| match error.kind() {
        io::ErrorKind::UnexpectedEof => damaged("it ends early"),
        _ => Error::new(format!("cannot be read: {error}"), "Check the path and its permissions"),
    };
    let (mut magic, mut numbers, mut body) = (Vec::new(), [[0; 4]; 3], Vec::new());
    input.by_ref().take(SKETCH_MAGIC.len() as u64).read_to_end(&mut magic).map_err(failed)?;
    if magic != SKETCH_MAGIC {
        return Err(Error::new("this is not a sketch", "Make one with `pairlaw sketch`"));
    }
    input.read_exact(numbers.as_flattened_mut()).map_err(failed)?;
    let [version, length, checksum] = numbers.map(u32::from_le_bytes);
    if !(2..=VERSION).contains(&version) {
        return Err(Error::new(
            format!("the sketch has format version {version}, and this pairlaw reads 2 to {VERSION}"),
            if version > VERSION { "Use a newer pairlaw" } else { "Sketch the data again" },
        ));
    }
    input.take(u64::from(length).min(LIMIT as u64) + 1).read_to_end(&mut body).map_err(failed)?;
    if body.len() != length as usize {
        return Err(damaged(if body.len() < length as usize { "it ends early" } else { "it is longer than it says" }));
    }
    if crc32fast::hash(&body) != checksum {
        return Err(damaged("its checksum is wrong"));
    }
    Ok((version, body))
}

impl Sketch {
    /// The content of a sketch file. Every later release reads it.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        encode(|writer| content::write(self, writer))
    }

    /// Reads a sketch, or a checkpoint as far as it got.
    pub fn read(input: impl Read) -> Result<Self> {
        let (version, body) = decode(input)?;
        if version == 2 {
            return v2::sketch(&body);
        }
        let mut reader = Reader::new(&body)?;
        let sketch = content::read(&mut reader)?;
        reader.skip("checkpoint.");
        reader.finish().map(|()| sketch)
    }
}

impl Sketcher {
    /// The content of a checkpoint file, with a `label` that says what has been pushed. It is the finished sketch,
    /// which every later release reads, and then the working state, which only this one does.
    pub fn to_bytes(&self, label: &[u8]) -> Result<Vec<u8>> {
        encode(|writer| {
            content::write(&self.clone().finish(), writer);
            writer.put("checkpoint.label", &label);
            writer.put("checkpoint.resumer", &RESUMER);
            writer.put("checkpoint.state", self);
        })
    }

    /// Reads a checkpoint and its label. Pushing the remaining frames gives the uninterrupted result.
    pub fn read(input: impl Read) -> Result<(Self, Vec<u8>)> {
        let remedy = "Push the frames again from the start, or read it as a sketch";
        match Checkpointed::read(input)? {
            (Checkpointed::Resumable(sketcher), label) => Ok((*sketcher, label)),
            (Checkpointed::Finished(_), _) => Err(Error::new("another release wrote this checkpoint", remedy)),
        }
    }
}

impl Checkpointed {
    /// With the label.
    pub fn read(input: impl Read) -> Result<(Self, Vec<u8>)> {
        let (version, body) = decode(input)?;
        let found = if version == 2 { v2::checkpoint(&body)? } else { Self::of(&mut Reader::new(&body)?)? };
        found.ok_or_else(|| Error::new("this is a finished sketch, not a checkpoint", "Name another file"))
    }

    fn of(reader: &mut Reader) -> Result<Option<(Self, Vec<u8>)>> {
        let Some(label) = reader.take("checkpoint.label")? else { return Ok(None) };
        let own = reader.take("checkpoint.resumer")? == Some(RESUMER);
        let content = match own.then(|| reader.take("checkpoint.state")).transpose()?.flatten() {
            Some(sketcher) => Self::Resumable(sketcher),
            None => Self::Finished(Box::new(content::read(reader)?)),
        };
        Ok(Some((content, label)))
    }

    /// Whether it was made for this model.
    pub fn is_for(&self, model: Model) -> bool {
        match self {
            Self::Resumable(sketcher) => sketcher.is_for(model),
            Self::Finished(sketch) => sketch.is_for(model),
        }
    }
}
