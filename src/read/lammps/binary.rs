//! Binary dumps, which name their columns since 2020. A frame is a header, and a chunk of rows from each processor.

use std::array::from_fn;

use super::atoms::Atoms;
use super::{Dumped, WRITE_AGAIN, bounded, system};
use crate::read::ReadOptions;
use crate::read::binary::{Bytes, Parser, frames};
use crate::read::formats::Format;
use crate::read::input::{Input, damaged};
use crate::read::limits::{MAX_LINE_BYTES, check_frame};
use crate::read::region::Region;
use crate::read::source::{Layout, RawFrame, Source};
use crate::read::text::printable;
use crate::read::warnings::Warnings;
use crate::{Error, Result};

pub(in crate::read) const FORMAT: Format = Format { recognises: |head| is_binary(head.bytes), open };

const STYLES: [&[u8]; 2] = [b"DUMPATOM", b"DUMPCUSTOM"];
/// The first revision of the format that names the columns.
const NAMED: i32 = 2;

struct Binary(Dumped);

/// The name of the style follows its length, which is negative.
pub(super) fn is_binary(head: &[u8]) -> bool {
    head.get(8..).is_some_and(|rest| head[1] == 0xff && STYLES.iter().any(|style| rest.starts_with(style)))
}

fn open(input: Input, options: &ReadOptions, _: &mut Warnings) -> Result<Box<dyn Source>> {
    let is_big_endian = input.head()[0] == 0xff;
    Ok(frames(Bytes::new(input, is_big_endian), Binary(Dumped::new(options))))
}

impl Parser for Binary {
    fn frame(&mut self, bytes: &mut Bytes) -> Result<Option<RawFrame>> {
        let length = bytes.long()?.unsigned_abs();
        if !STYLES.iter().any(|style| style.len() as u64 == length) || !STYLES.contains(&&bytes.take(length)?[..]) {
            return Err(damaged("the frame does not start with the mark of a binary dump"));
        }
        let [_byte_order, revision] = bytes.ints()?;
        if revision < NAMED {
            return Err(Error::new(
                "this binary dump does not name its columns",
                "Convert it with LAMMPS's binary2txt",
            ));
        }
        let (step, count) = (bytes.long()? as f64, bytes.count(true)?);
        check_frame(count, 3)?;
        let (region, width) = (region(bytes)?, bytes.count(false)?);
        self.0.system = self.0.system.or(system(text(bytes)?.as_bytes()));
        let time = if bytes.take(1)?[0] == 0 { None } else { Some(bytes.settings::<1>(true)?[0]) };
        let names = text(bytes)?;
        let names: Vec<&str> = names.split_whitespace().collect();
        let atoms = Atoms::new(&names, &self.0.options)?;
        let (mut raw, kind) = self.0.start(&atoms, time, Some(step))?;

        let misfit = || Error::new("the rows do not fit the frame's atoms and columns", WRITE_AGAIN);
        let mut left = if width == names.len() as u64 { count * width } else { return Err(misfit()) };
        for _ in 0..bytes.int()? {
            let numbers = bytes.count(false)?;
            left = left.checked_sub(numbers).filter(|left| left.is_multiple_of(width)).ok_or_else(misfit)?;
            for row in bytes.floats(numbers, true)?.chunks_exact(width as usize) {
                atoms.read(row, &region, &mut raw)?;
            }
        }
        if left > 0 {
            return Err(misfit());
        }
        self.0.first.get_or_insert((atoms, kind));
        Ok(Some(RawFrame { region: Some(Box::new(region)), ..raw }))
    }

    fn layout(&self) -> Layout {
        self.0.layout("LAMMPS binary dump")
    }
}

fn text(bytes: &mut Bytes) -> Result<String> {
    match bytes.count(false)? {
        length if length > MAX_LINE_BYTES as u64 => Err(damaged("a text in the frame's header is too long")),
        length => Ok(printable(bytes.take(length)?)),
    }
}

fn region(bytes: &mut Bytes) -> Result<Region> {
    let (shape, boundaries) = (bytes.int()?, bytes.ints::<6>()?);
    let periodic = from_fn(|axis| boundaries[2 * axis] == 0);
    let mut numbers = |count| bytes.floats(count, true);
    match shape {
        0 | 1 => {
            let (bounds, tilts) = (numbers(6)?, if shape == 1 { numbers(3)? } else { vec![0.0; 3] });
            Ok(bounded(from_fn(|axis| [bounds[2 * axis], bounds[2 * axis + 1], tilts[axis]]), periodic))
        }
        2 => {
            let rows = numbers(12)?;
            let (rows, _) = rows.as_chunks();
            Ok(Region::general(rows[3], from_fn(|edge| rows[edge]), periodic))
        }
        _ => Err(damaged("the box has no known shape")),
    }
}
