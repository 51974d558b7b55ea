//! The file of a sketch, or of a sketcher in mid-stream: a magic number, the format's version, the length and the
//! CRC-32 of the body, and the body in bincode.

use std::io::{self, Read};

use serde::{Deserialize, Serialize};

use super::{Sketch, Sketcher};
use crate::{Error, Result, since};

/// The first bytes of every such file.
pub const SKETCH_MAGIC: &[u8; 8] = b"PAIRLAW\0";
/// Raise it when any serialised type changes; see [`since`].
const VERSION: u32 = 2;
/// No body is longer, and decoding allocates no more. Sketches of one species have 5 to 30 MB.
const LIMIT: usize = 1 << 31;

/// `S` and `R` are references for writing, and values for reading.
#[derive(Serialize, Deserialize)]
enum Body<S, R> {
    Sketch(S),
    /// With whatever its owner needs in order to go on.
    Checkpoint(R, Vec<u8>),
}

fn config() -> impl bincode::config::Config {
    bincode::config::standard().with_limit::<LIMIT>()
}

fn encode(body: &Body<&Sketch, &Sketcher>) -> Result<Vec<u8>> {
    let too_large = || Error::new("the sketch is larger than 2 GiB", "Sketch fewer runs at a time, or smaller frames");
    let body =
        bincode::serde::encode_to_vec(body, config()).ok().filter(|body| body.len() <= LIMIT).ok_or_else(too_large)?;
    let numbers = [VERSION, body.len() as u32, crc32fast::hash(&body)].map(u32::to_le_bytes);
    Ok([SKETCH_MAGIC, numbers.as_flattened(), &body].concat())
}

fn decode(mut input: impl Read) -> Result<Body<Sketch, Sketcher>> {
    let damaged =
        |cause: &str| Error::new(format!("the sketch is damaged: {cause}"), "Copy it again, or sketch the data again");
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
    if !(1..=VERSION).contains(&version) {
        return Err(Error::new(
            format!("the sketch has format version {version}, and this pairlaw reads up to {VERSION}"),
            "Use a newer pairlaw",
        ));
    }
    input.take(u64::from(length).min(LIMIT as u64) + 1).read_to_end(&mut body).map_err(failed)?;
    if body.len() != length as usize {
        return Err(damaged(if body.len() < length as usize { "it ends early" } else { "it is longer than it says" }));
    }
    if crc32fast::hash(&body) != checksum {
        return Err(damaged("its checksum is wrong"));
    }
    since::reading(version, || bincode::serde::decode_from_slice(&body, config()))
        .map(|(body, _)| body)
        .map_err(|error| damaged(&error.to_string()))
}

impl Sketch {
    /// The content of a sketch file. Every later release reads it.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        encode(&Body::Sketch(self))
    }

    /// Reads a sketch, or a checkpoint as far as it got.
    pub fn read(input: impl Read) -> Result<Self> {
        Ok(match decode(input)? {
            Body::Sketch(sketch) => sketch,
            Body::Checkpoint(sketcher, _) => sketcher.finish(),
        })
    }
}

impl Sketcher {
    /// The content of a checkpoint file, with a `label` that says what has been pushed.
    pub fn to_bytes(&self, label: &[u8]) -> Result<Vec<u8>> {
        encode(&Body::Checkpoint(self, label.to_vec()))
    }

    /// Reads a checkpoint and its label. Pushing the remaining frames gives the uninterrupted result.
    pub fn read(input: impl Read) -> Result<(Self, Vec<u8>)> {
        match decode(input)? {
            Body::Checkpoint(sketcher, label) => Ok((sketcher, label)),
            Body::Sketch(_) => Err(Error::new("this is a finished sketch, not a checkpoint", "Name another file")),
        }
    }
}
