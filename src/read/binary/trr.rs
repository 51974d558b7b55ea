//! TRR of GROMACS: each frame is a header with the sizes of its parts, then the box, positions, velocities and forces.

use super::{Bytes, Parser, frames, nameless};
use crate::frame::Units;
use crate::read::ReadOptions;
use crate::read::formats::Format;
use crate::read::input::damaged;
use crate::read::limits::check_frame;
use crate::read::region::Region;
use crate::read::source::{Layout, RawFrame, Stamp};
use crate::read::text::not_used;
use crate::{Attribute, Result};

pub(in crate::read) const FORMAT: Format = Format {
    recognises: |head| head.bytes.starts_with(MARK),
    open: |input, options, _| Ok(frames(Bytes::new(input, true), Trr { options: options.clone(), unused: Vec::new() })),
};

/// The number 1993, and a title with its length, with and without a closing zero.
const MARK: &[u8] = b"\0\0\x07\xc9\0\0\0\x0d\0\0\0\x0cGMX_trn_file";

struct Trr {
    options: ReadOptions,
    unused: Vec<Attribute>,
}

impl Parser for Trr {
    fn frame(&mut self, bytes: &mut Bytes) -> Result<Option<RawFrame>> {
        if bytes.take(MARK.len() as u64)? != MARK {
            return Err(damaged("the frame does not start with the mark of TRR"));
        }
        let [_, _, edges, virial, pressure, _, _, x, v, f, atoms, step, _] = bytes.ints()?;
        let numbers = 3 * atoms as u32 as u64;
        check_frame(numbers / 3, 3)?;
        // Only the sizes tell the precision.
        let parts = [(edges, 9), (virial, 9), (pressure, 9), (x, numbers), (v, numbers), (f, numbers)];
        let fits = |width: u64| parts.iter().all(|&(size, count)| size == 0 || size as u64 == width * count);
        let is_double = !fits(4);
        if is_double && !fits(8) {
            return Err(damaged("the sizes of the frame's parts do not fit its number of atoms"));
        }
        let [time, _lambda] = bytes.settings(is_double)?;
        let edges = if edges == 0 { [0.0; 9] } else { bytes.settings(is_double)? };
        bytes.skip(virial as u64 + pressure as u64)?;
        let mut positions = bytes.floats(if x == 0 { 0 } else { numbers }, is_double)?;
        let region = Region::around(&mut positions, &edges);
        let stamp = if self.options.prefers_steps() { step.into() } else { time };
        let mut raw = RawFrame { stamp, positions, region, ..RawFrame::default() };
        for (attribute, size) in [(Attribute::Velocity, v), (Attribute::Force, f)].into_iter().filter(|own| own.1 > 0) {
            if self.options.wants(attribute) {
                *raw.attributes.entry(attribute) = bytes.floats(numbers, is_double)?;
            } else {
                bytes.skip(size as u64)?;
                self.unused.extend((!self.unused.contains(&attribute)).then_some(attribute));
            }
        }
        Ok((x > 0).then_some(raw))
    }

    fn layout(&self) -> Layout {
        let layout = nameless("TRR", if self.options.prefers_steps() { Stamp::Step } else { Stamp::Time });
        let summary = layout.summary.clone() + &not_used(self.unused.iter().map(|attribute| attribute.name()));
        Layout { summary, system: Some(Units::Gromacs), ..layout }
    }
}
