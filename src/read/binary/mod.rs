//! Trajectories that are a series of binary frames, read from start to end.

pub(super) mod dcd;
pub(super) mod trr;
pub(super) mod xtc;

use std::io::{BufRead, BufReader, Read};

use super::input::{Input, Meter, cut_short, damaged, read_into, unreadable};
use super::source::{Layout, RawFrame, Source, Stamp, xyz};
use super::warnings::Warnings;
use crate::Result;

/// What such a format has to provide.
pub(super) trait Parser: Send + 'static {
    /// Reads the frame that starts here. `None` if it is one without positions.
    fn frame(&mut self, bytes: &mut Bytes) -> Result<Option<RawFrame>>;

    fn layout(&self) -> Layout;
}

struct Frames<P> {
    bytes: Bytes,
    parser: P,
    count: u64,
    is_cut: bool,
}

pub(super) fn frames(bytes: Bytes, parser: impl Parser) -> Box<dyn Source> {
    Box::new(Frames { bytes, parser, count: 0, is_cut: false })
}

impl<P: Parser> Source for Frames<P> {
    fn next(&mut self, warnings: &mut Warnings) -> Result<Option<RawFrame>> {
        while !self.is_cut && !self.bytes.reader.fill_buf().map_err(unreadable)?.is_empty() {
            match self.parser.frame(&mut self.bytes) {
                Ok(None) => {}
                Ok(Some(raw)) if raw.stamp.is_finite() => {
                    self.count += 1;
                    return Ok(Some(raw));
                }
                Err(error) if error == cut_short() && self.count > 0 => self.is_cut = true,
                other => {
                    let error = other.err().unwrap_or_else(|| damaged("the time is no number"));
                    return Err(error.at(format_args!("frame {}", self.count)));
                }
            }
        }
        if self.is_cut || self.bytes.meter.is_broken() {
            let count = self.count;
            warnings.once("cut", format_args!("the file is cut short in frame {count}; the frames before are used"));
        }
        Ok(None)
    }

    fn layout(&self) -> Layout {
        self.parser.layout()
    }
}

/// Of a format that holds nothing about its atoms but their order.
fn nameless(format: &'static str, stamp: Stamp) -> Layout {
    Layout {
        format,
        summary: "pos=x+y+z".into(),
        axes: xyz(3),
        stamp,
        rows_are_ids: true,
        is_stepped: Some(false),
        is_nameless: true,
        ..Layout::default()
    }
}

/// The number that was meant, if it had few digits: 0.1 rather than 0.10000000149.
pub(super) fn meant(x: f64) -> f64 {
    if f64::from(x as f32) == x && x.fract() != 0.0 { (x as f32).to_string().parse().unwrap_or(x) } else { x }
}

/// Numbers of one byte order.
pub(super) struct Bytes {
    reader: BufReader<Input>,
    meter: Meter,
    is_big_endian: bool,
    buffer: Vec<u8>,
}

impl Bytes {
    pub fn new(input: Input, is_big_endian: bool) -> Self {
        let meter = input.meter();
        Self { reader: BufReader::with_capacity(1 << 16, input), meter, is_big_endian, buffer: Vec::new() }
    }

    pub fn take(&mut self, count: u64) -> Result<&mut Vec<u8>> {
        read_into(&mut self.reader, count, &mut self.buffer).map(|()| &mut self.buffer)
    }

    pub fn skip(&mut self, count: u64) -> Result<()> {
        let skipped = std::io::copy(&mut self.reader.by_ref().take(count), &mut std::io::sink()).map_err(unreadable)?;
        if skipped == count { Ok(()) } else { Err(cut_short()) }
    }

    /// So many numbers of `N` bytes each, in little-endian order.
    fn words<const N: usize>(&mut self, count: u64) -> Result<&[[u8; N]]> {
        let is_big_endian = self.is_big_endian;
        let (words, _) = self.take(count.saturating_mul(N as u64))?.as_chunks_mut();
        if is_big_endian {
            words.iter_mut().for_each(|word: &mut [u8; N]| word.reverse());
        }
        Ok(words)
    }

    pub fn int(&mut self) -> Result<i32> {
        Ok(i32::from_le_bytes(self.words(1)?[0]))
    }

    pub fn ints<const N: usize>(&mut self) -> Result<[i32; N]> {
        let words = self.words(N as u64)?;
        Ok(std::array::from_fn(|at| i32::from_le_bytes(words[at])))
    }

    pub fn long(&mut self) -> Result<i64> {
        Ok(i64::from_le_bytes(self.words(1)?[0]))
    }

    /// A count of four bytes, or of eight. One that is negative comes out too large for any use.
    pub fn count(&mut self, is_long: bool) -> Result<u64> {
        Ok(if is_long { self.long()? } else { self.int()?.into() } as u64)
    }

    pub fn floats(&mut self, count: u64, is_double: bool) -> Result<Vec<f64>> {
        Ok(match is_double {
            true => self.words(count)?.iter().map(|&word| f64::from_le_bytes(word)).collect(),
            false => self.words(count)?.iter().map(|&word| f32::from_le_bytes(word).into()).collect(),
        })
    }

    /// A few numbers that someone may have typed, such as a time or a box.
    pub fn settings<const N: usize>(&mut self, is_double: bool) -> Result<[f64; N]> {
        let floats = self.floats(N as u64, is_double)?;
        match floats.iter().all(|x| x.is_finite()) {
            true => Ok(std::array::from_fn(|at| meant(floats[at]))),
            false => Err(damaged("a time or a box is no number")),
        }
    }
}
