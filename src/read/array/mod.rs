//! Positions as an array of the shape [frame, particle, axis] or [run, frame, particle, axis].

mod anndata;
mod archive;
mod columns;
pub(super) mod hdf5;
pub(super) mod indices;
mod labels;
mod member;
pub mod memory;
pub(super) mod npy;
pub(super) mod npz;
mod unwritten;

use super::ReadOptions;
use super::limits::check_frame;
use super::source::{Layout, RawFrame, Source};
use super::table::{Field, identity};
use super::text::list;
use super::warnings::Warnings;
use crate::frame::Attributes;
use crate::{Attribute, Error, Result};
use labels::Labels;
pub(super) use member::seconds;
pub(super) use npy::element;

/// The elements of an array in C order.
trait Elements: Send {
    /// The next `count` of them, which fill whole rows of the last index.
    fn take(&mut self, count: u64) -> Result<Vec<f64>>;

    /// Called after the last.
    fn finish(&mut self, _: &mut Warnings) -> Result<()> {
        Ok(())
    }
}

/// Numbers for each particle that hold for `period` frames, and so are given that often.
struct Repeated {
    elements: Box<dyn Elements>,
    period: u64,
    frames: u64,
    current: Vec<f64>,
}

impl Elements for Repeated {
    fn take(&mut self, count: u64) -> Result<Vec<f64>> {
        if self.frames.is_multiple_of(self.period) {
            self.current = self.elements.take(count)?;
        }
        self.frames += 1;
        Ok(self.current.clone())
    }
}

struct Array {
    /// Runs, frames, particles and axes.
    shape: [u64; 4],
    positions: Box<dyn Elements>,
    /// For the frames of one run, or of all.
    times: Option<Vec<f64>>,
    ids: Option<Box<dyn Elements>>,
    labels: Option<Labels>,
    attributes: Vec<(Attribute, Box<dyn Elements>)>,
    layout: Layout,
    /// Frames read, of all runs.
    count: u64,
}

impl Array {
    /// For an array of these `lengths`, which may be a file `in_folder`.
    fn new(
        format: &'static str,
        (lengths, in_folder): (&[u64], bool),
        positions: impl FnOnce() -> Result<Box<dyn Elements>>,
        options: &ReadOptions,
        warnings: &mut Warnings,
    ) -> Result<Self> {
        let shape @ [runs, frames, particles, axes] = shape(lengths, in_folder, options)?;
        let positions = positions()?;
        if particles <= 3 && axes > 3 {
            warnings.once(
                "shape",
                format_args!(
                    "the array is read as {particles} particles in {axes} dimensions; if it is the other way round, \
                     save numpy.swapaxes(x, -1, -2)"
                ),
            );
        }
        let runs = if runs > 1 { format!("{runs} runs × ") } else { String::new() };
        let mut layout = Layout {
            format,
            summary: format!("{runs}{frames} frames × {particles} particles × {axes} axes"),
            axes: (1..=axes).map(|axis| axis.to_string()).collect(),
            rows_are_ids: true,
            has_gaps: true,
            is_bare: true,
            ..Layout::default()
        };
        if options.density.is_some() {
            let grid = &lengths[usize::from(!in_folder)..];
            layout.summary =
                format!("{frames} densities on a grid of {} points", list(grid.iter().map(u64::to_string), " × "));
            (layout.grid, layout.rows_are_ids) = (Some(grid.iter().map(|&own| own as usize).collect()), false);
        }
        Ok(Self { shape, positions, times: None, ids: None, labels: None, attributes: Vec::new(), layout, count: 0 })
    }

    /// `None` for a frame that has neither a time nor positions, because it was never written.
    fn frame(&mut self) -> Result<Option<RawFrame>> {
        let [_, frames, particles, axes] = self.shape;
        let stamp = match &self.times {
            Some(times) => times[self.count as usize % times.len()],
            None => (self.count % frames) as f64,
        };
        let ids = self.ids.as_mut().map(|ids| ids.take(particles)).transpose()?;
        let ids = ids.map(|ids| ids.into_iter().map(|id| identity(Field::Number(id))).collect());
        let positions = self.positions.take(particles * axes)?;
        let types = self.labels.as_mut().map(|labels| labels.types(self.count, particles)).transpose()?;
        let mut attributes = Attributes::default();
        for (attribute, elements) in &mut self.attributes {
            *attributes.entry(*attribute) = elements.take(particles * attribute.width(axes as usize) as u64)?;
        }
        if !stamp.is_finite() && positions.iter().any(|&x| x.is_finite() && x != 0.0) {
            return Err(Error::new(format!("the time is {stamp}"), "Give every frame its time"));
        }
        let raw =
            RawFrame { run: self.count / frames, stamp, positions, ids, types, attributes, ..RawFrame::default() };
        Ok(stamp.is_finite().then_some(raw))
    }
}

impl Source for Array {
    fn next(&mut self, warnings: &mut Warnings) -> Result<Option<RawFrame>> {
        while self.count < self.shape[0].saturating_mul(self.shape[1]) {
            let raw = self.frame().map_err(|error| error.at(format_args!("frame {}", self.count)))?;
            self.count += 1;
            match raw {
                Some(raw) => return Ok(Some(raw)),
                None => unwritten::warn(warnings),
            }
        }
        self.positions.finish(warnings).map(|()| None)
    }

    fn layout(&self) -> Layout {
        self.layout.clone()
    }
}

/// The lengths as runs, frames, particles and axes. A file of a folder may hold a single frame. The values of a density
/// count as the particles of one axis.
fn shape(lengths: &[u64], in_folder: bool, options: &ReadOptions) -> Result<[u64; 4]> {
    let refuse = |fault: &str, remedy: &str| Err(Error::new(format!("the shape {lengths:?} {fault}"), remedy));
    let order = "Save an array of the shape [frame, particle, axis] or [run, frame, particle, axis]";
    let points = |grid: &[u64]| grid.iter().copied().fold(1, u64::saturating_mul);
    let shape = match *lengths {
        _ if options.density.is_some() && in_folder => [1, 1, points(lengths), 1],
        [frames, ref grid @ ..] if options.density.is_some() && !grid.is_empty() => [1, frames, points(grid), 1],
        _ if options.density.is_some() => return refuse("is no series of densities", "Save an array [time, x, …]"),
        [particles, axes] if in_folder => [1, 1, particles, axes],
        [_, _] => {
            return refuse(
                "could be frames of particles on a line, one frame, or frames with the axes laid side by side",
                "Reshape it to [frame, particle, axis]: x[:, :, None], x[None] or x.reshape(len(x), -1, dimension). \
                 For a density on a grid, give --density",
            );
        }
        [frames, particles, axes] => [1, frames, particles, axes],
        [runs, frames, particles, axes] => [runs, frames, particles, axes],
        _ => return refuse("does not have three or four indices", order),
    };
    if shape.contains(&0) {
        return refuse("holds no positions", order);
    }
    check_frame(shape[2], shape[3]).map(|()| shape)
}
