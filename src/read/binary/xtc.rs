//! XTC of GROMACS: positions that are rounded to a grid, and packed bit by bit.
//!
//! An atom is given in full, as one number whose three digits are its coordinates. A run of near atoms may follow,
//! each as a small step from the one before.

use std::array::from_fn;

use super::{Bytes, Parser, frames, nameless};
use crate::Result;
use crate::frame::Units;
use crate::read::formats::Format;
use crate::read::input::damaged;
use crate::read::limits::check_frame;
use crate::read::region::Region;
use crate::read::source::{Layout, RawFrame, Stamp};

pub(in crate::read) const FORMAT: Format = Format {
    recognises: |head| [MARK, LONG_MARK].iter().any(|mark| head.bytes.starts_with(&mark.to_be_bytes())),
    open: |input, options, _| Ok(frames(Bytes::new(input, true), Xtc { by_steps: options.prefers_steps() })),
};

const MARK: i32 = 1995;
/// Of a frame that counts its packed bytes in 64 bits.
const LONG_MARK: i32 = 2023;
/// So few atoms are not packed.
const PLAIN_ATOMS: u64 = 9;
/// Three coordinates of 32 bits and the length of a run.
const MOST_BYTES_PER_ATOM: u64 = 13;
/// The fewest bits of a small step.
const FEWEST_BITS: u32 = 9;
/// How many values each coordinate of a small step can take, by its bits from the fewest on. These are about the cube
/// roots of the powers of two, but the format fixes them.
const STEP_RANGES: [u64; 64] = [
    8, 10, 12, 16, 20, 25, 32, 40, 50, 64, 80, 101, 128, 161, 203, 256, 322, 406, 512, 645, 812, 1024, 1290, 1625,
    2048, 2580, 3250, 4096, 5060, 6501, 8192, 10321, 13003, 16384, 20642, 26007, 32768, 41285, 52015, 65536, 82570,
    104031, 131072, 165140, 208063, 262144, 330280, 416127, 524287, 660561, 832255, 1048576, 1321122, 1664510, 2097152,
    2642245, 3329021, 4194304, 5284491, 6658042, 8388607, 10568983, 13316085, 16777216,
];

struct Xtc {
    by_steps: bool,
}

impl Parser for Xtc {
    fn frame(&mut self, bytes: &mut Bytes) -> Result<Option<RawFrame>> {
        let [mark, atoms, step] = bytes.ints()?;
        if ![MARK, LONG_MARK].contains(&mark) {
            return Err(damaged("the frame does not start with the mark of XTC"));
        }
        let ([time], edges) = (bytes.settings(false)?, bytes.settings::<9>(false)?);
        if bytes.int()? != atoms || atoms < 0 {
            return Err(damaged("the frame gives two numbers of atoms"));
        }
        let atoms = atoms as u64;
        check_frame(atoms, 3)?;
        let mut positions = if atoms <= PLAIN_ATOMS {
            bytes.floats(3 * atoms, false)
        } else {
            unpack(bytes, atoms, mark == LONG_MARK)
        }?;
        let region = Region::around(&mut positions, &edges);
        let stamp = if self.by_steps { step.into() } else { time };
        Ok(Some(RawFrame { stamp, positions, region, ..RawFrame::default() }))
    }

    fn layout(&self) -> Layout {
        let stamp = if self.by_steps { Stamp::Step } else { Stamp::Time };
        Layout { system: Some(Units::Gromacs), ..nameless("XTC", stamp) }
    }
}

fn unpack(bytes: &mut Bytes, atoms: u64, is_long: bool) -> Result<Vec<f64>> {
    let malformed = || damaged("the packed positions are malformed");
    let ([precision], low, high) = (bytes.settings(false)?, bytes.ints::<3>()?, bytes.ints::<3>()?);
    let (mut step_bits, length) = (bytes.int()? as u32, bytes.count(is_long)?);
    if precision <= 0.0 || length > MOST_BYTES_PER_ATOM * atoms || (0..3).any(|k| high[k] < low[k]) {
        return Err(malformed());
    }
    let ranges: [u64; 3] = from_fn(|k| u64::from(high[k].abs_diff(low[k])) + 1);
    // In a very large box, each coordinate has bits of its own.
    let joint_bits = (ranges.iter().all(|range| range >> 24 == 0))
        .then(|| ranges.iter().map(|&range| u128::from(range)).product::<u128>().ilog2() + 1);
    let mut bits = Bits::new(bytes.take(length.next_multiple_of(4))?);

    let (wanted, mut run) = (atoms as usize, 0);
    let mut positions = Vec::with_capacity(wanted.min(length as usize));
    while positions.len() < wanted && bits.taken <= 8 * length as usize {
        let digits = match joint_bits {
            Some(count) => bits.digits(count, ranges),
            None => ranges.map(|range| bits.take(range.ilog2() + 1)),
        };
        let first: [i64; 3] = from_fn(|k| digits[k] as i64 + i64::from(low[k]));
        // The length of the run, unless it is that of the last, and how the bits of a step change after it.
        let mut change = 0;
        if bits.take(1) == 1 {
            let code = bits.take(5);
            (run, change) = (code / 3, (code % 3) as i32 - 1);
        }
        let mut add = |[x, y, z]: [i64; 3]| positions.push([x as f64, y as f64, z as f64]);
        if run == 0 {
            add(first);
        } else {
            let range = *STEP_RANGES.get(step_bits.wrapping_sub(FEWEST_BITS) as usize).ok_or_else(malformed)?;
            let mut atom = first;
            for place in 0..run {
                let digits = bits.digits(step_bits, [range; 3]);
                atom = from_fn(|k| atom[k] + digits[k] as i64 - range as i64 / 2);
                add(atom);
                // The first two are stored the other way round, which suits water.
                if place == 0 {
                    add(first);
                }
            }
        }
        step_bits = step_bits.wrapping_add_signed(change);
    }
    if positions.len() != wanted || bits.taken.div_ceil(8) != length as usize {
        return Err(malformed());
    }
    let mut positions = positions.into_flattened();
    positions.iter_mut().for_each(|x| *x /= precision);
    Ok(positions)
}

/// Bits from the highest of each byte down, with zeros after the end.
struct Bits<'a> {
    bytes: &'a [u8],
    taken: usize,
}

impl<'a> Bits<'a> {
    /// So many of the next bits are in one word, wherever in a byte they start.
    const AT_HAND: u32 = 56;

    fn new(bytes: &'a mut Vec<u8>) -> Self {
        bytes.extend([0; 8]);
        Self { bytes, taken: 0 }
    }

    /// A word whose highest `count` bits are the next.
    #[inline(always)]
    fn word(&mut self, count: u32) -> u64 {
        let word = self.bytes.get(self.taken / 8..).and_then(<[u8]>::first_chunk).copied().unwrap_or_default();
        let word = u64::from_be_bytes(word) << (self.taken % 8);
        self.taken += count as usize;
        word
    }

    #[inline(always)]
    fn take(&mut self, count: u32) -> u64 {
        self.word(count) >> (64 - count)
    }

    /// A number of `count` bits whose lowest byte comes first.
    #[inline(always)]
    fn number(&mut self, count: u32) -> u64 {
        let (word, whole) = (self.word(count), (count - 1) / 8 * 8);
        word.swap_bytes() & ((1 << whole) - 1) | word << whole >> (64 - (count - whole)) << whole
    }

    /// The three digits of such a number, each with a range of its own.
    #[inline(always)]
    fn digits(&mut self, count: u32, [_, middle, last]: [u64; 3]) -> [u64; 3] {
        let (rest, digit) = if count <= Self::AT_HAND {
            let number = self.number(count);
            (number / last, number % last)
        } else {
            let low = u128::from(self.number(Self::AT_HAND));
            let number = low | u128::from(self.number(count - Self::AT_HAND)) << Self::AT_HAND;
            ((number / u128::from(last)) as u64, (number % u128::from(last)) as u64)
        };
        [rest / middle, rest % middle, digit]
    }
}
