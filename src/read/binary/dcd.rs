//! DCD of CHARMM, NAMD, OpenMM and LAMMPS: Fortran's records, each between two counts of its bytes. After a header,
//! a frame is a record for the box and one for each axis.

use super::{Bytes, Parser, frames, nameless};
use crate::Result;
use crate::base::tidy;
use crate::frame::Units;
use crate::read::ReadOptions;
use crate::read::formats::Format;
use crate::read::input::{Input, damaged};
use crate::read::limits::check_frame;
use crate::read::region::Region;
use crate::read::source::{Layout, RawFrame, Source, Stamp};
use crate::read::warnings::Warnings;

pub(in crate::read) const FORMAT: Format = Format { recognises: |head| dialect(head.bytes).is_some(), open };

const HEADER_BYTES: u8 = 84;
/// CHARMM's unit of time, in femtoseconds.
const AKMA: f64 = 48.888_21;
/// Other programs pass for this version of CHARMM or an earlier one. Later ones write the box as a symmetric matrix.
const LAST_WITH_ANGLES: i32 = 25;
/// Far more than any title has.
const MAX_TITLE_BYTES: u64 = 1 << 20;

#[derive(Default)]
struct Dcd {
    /// Whether the counts around a record have eight bytes.
    is_long: bool,
    atoms: u64,
    /// The step of the next frame, and the steps between frames.
    step: f64,
    stride: f64,
    timestep: Option<f64>,
    system: Option<Units>,
    /// That of CHARMM, which is 0 for X-PLOR.
    version: i32,
    has_box: bool,
    has_fourth_axis: bool,
    /// If some atoms are fixed, the others. Only the first frame holds all.
    free: Option<Vec<usize>>,
    first: Vec<f64>,
}

/// Whether it is big-endian, and whether its counts have eight bytes.
fn dialect(head: &[u8]) -> Option<(bool, bool)> {
    let width = [4, 8].into_iter().find(|&width| head.get(width..width + 4) == Some(b"CORD"))?;
    let is_big_endian = head[0] == 0;
    (head[if is_big_endian { width - 1 } else { 0 }] == HEADER_BYTES
        && head[1..width - 1].iter().all(|&byte| byte == 0))
    .then_some((is_big_endian, width == 8))
}

fn open(input: Input, _: &ReadOptions, _: &mut Warnings) -> Result<Box<dyn Source>> {
    let (is_big_endian, is_long) = dialect(input.head()).unwrap_or_default();
    let (mut bytes, mut dcd) = (Bytes::new(input, is_big_endian), Dcd { is_long, ..Dcd::default() });
    dcd.read_header(&mut bytes, is_big_endian).map_err(|error| error.at("header"))?;
    Ok(frames(bytes, dcd))
}

fn malformed() -> crate::Error {
    damaged("a record has another length than it should")
}

impl Dcd {
    fn record<T>(&self, bytes: &mut Bytes, length: u64, read: impl FnOnce(&mut Bytes) -> Result<T>) -> Result<T> {
        let check = |bytes: &mut Bytes| if bytes.count(self.is_long)? == length { Ok(()) } else { Err(malformed()) };
        check(bytes)?;
        let content = read(bytes)?;
        check(bytes).map(|()| content)
    }

    fn read_header(&mut self, bytes: &mut Bytes, is_big_endian: bool) -> Result<()> {
        // The number of frames is not believed, since a job that is killed may not have updated it.
        let [_mark, _frames, start, stride, _, _, _, _, _, fixed, delta, has_box, has_fourth_axis, .., version] =
            self.record(bytes, HEADER_BYTES.into(), Bytes::ints::<21>)?;
        // X-PLOR has neither flag, and a time step of eight bytes.
        let (high, low) = if is_big_endian { (delta, has_box) } else { (has_box, delta) };
        let double = f64::from_bits((high as u64) << 32 | u64::from(low as u32));
        let delta = if version == 0 { double } else { f32::from_bits(delta as u32).into() };
        (self.has_box, self.has_fourth_axis) = (version != 0 && has_box != 0, version != 0 && has_fourth_axis == 1);
        (self.step, self.stride, self.version) = (start.into(), stride.max(1).into(), version);

        let length =
            Some(bytes.count(self.is_long)?).filter(|&length| length <= MAX_TITLE_BYTES).ok_or_else(malformed)?;
        // These programs write in the units of their run, whatever those are.
        let title = bytes.take(length)?;
        let has_own_units =
            ["LAMMPS", "HOOMD"].iter().any(|name| memchr::memmem::find(title, name.as_bytes()).is_some());
        bytes.count(self.is_long)?;
        let timestep = if has_own_units { delta } else { delta * AKMA };
        self.timestep = Some(tidy(timestep, 6)).filter(|time| time.is_normal() && *time > 0.0);
        self.system = (!has_own_units).then_some(Units::Real);

        self.atoms = self.record(bytes, 4, |bytes| bytes.count(false))?;
        check_frame(self.atoms, 3)?;
        if fixed != 0 {
            let count = self.atoms.checked_sub(fixed as u64).ok_or_else(malformed)?;
            let row = |bytes: &mut Bytes| match bytes.count(false)?.wrapping_sub(1) {
                row if row < self.atoms => Ok(row as usize),
                _ => Err(damaged("a free atom is none of the atoms")),
            };
            self.free = Some(self.record(bytes, 4 * count, |bytes| (0..count).map(|_| row(bytes)).collect())?);
        }
        Ok(())
    }

    fn edges(&self, [a, gamma, b, beta, alpha, c]: [f64; 6]) -> [f64; 9] {
        if self.version > LAST_WITH_ANGLES {
            return [a, gamma, beta, gamma, b, alpha, beta, alpha, c];
        }
        if a == 0.0 || b == 0.0 {
            return [0.0; 9];
        }
        // Most programs write cosines, and some degrees. A right angle is to give no tilt at all.
        let angles = [alpha, beta, gamma];
        let are_cosines = angles.iter().all(|angle| angle.abs() <= 1.0);
        let cosines = angles.map(|angle| if are_cosines { angle } else { (90.0 - angle).to_radians().sin() });
        let [alpha, beta, gamma] = cosines.map(|cosine| if cosine.abs() < 1e-7 { 0.0 } else { cosine });
        let sine = (1.0 - gamma * gamma).sqrt();
        let (xz, yz) = (c * beta, c * (alpha - beta * gamma) / sine);
        [a, 0.0, 0.0, b * gamma, b * sine, 0.0, xz, yz, (c * c - xz * xz - yz * yz).sqrt()]
    }
}

impl Parser for Dcd {
    fn frame(&mut self, bytes: &mut Bytes) -> Result<Option<RawFrame>> {
        let cell = self.has_box.then(|| self.record(bytes, 48, |bytes| bytes.settings(true))).transpose()?;
        let free = self.free.as_ref().filter(|_| !self.first.is_empty());
        let count = free.map_or(self.atoms, |free| free.len() as u64);
        let mut axis = || self.record(bytes, 4 * count, |bytes| bytes.floats(count, false));
        let (x, y, z) = (axis()?, axis()?, axis()?);
        if self.has_fourth_axis {
            axis()?;
        }
        let atoms = x.into_iter().zip(y).zip(z).map(|((x, y), z)| [x, y, z]);
        let mut positions = self.first.clone();
        match free {
            Some(free) => free.iter().zip(atoms).for_each(|(row, x)| positions[3 * row..][..3].copy_from_slice(&x)),
            None => positions = Vec::from_iter(atoms).into_flattened(),
        }
        if self.free.is_some() && self.first.is_empty() {
            self.first.clone_from(&positions);
        }
        let region = cell.and_then(|cell| Region::around(&mut positions, &self.edges(cell)));
        self.step += self.stride;
        Ok(Some(RawFrame { stamp: self.step - self.stride, positions, region, ..RawFrame::default() }))
    }

    fn layout(&self) -> Layout {
        let world = (!self.has_box).then(Vec::new);
        Layout { timestep: self.timestep, system: self.system, world, ..nameless("DCD", Stamp::Step) }
    }
}
