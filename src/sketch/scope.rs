//! Which distances a segment covers, and how finely. Both come from the data, so they follow its units.

use std::f64::consts::PI;

use crate::Frame;
use crate::basis::Grid;
use crate::frame::Extent;

/// A new grid leaves the cloud this much room to grow.
const ROOM: f64 = 1.5;
/// A grid is kept until the cloud has shrunk to this share of it.
const CORNER: f64 = 1.0 / 6.0;
/// A cutoff that the user did not give takes in this many neighbours, or this many pairs of a frame if that is more.
/// It errs on the long side: too long costs time, but too short gives a wrong force.
const NEIGHBOURS: f64 = 200.0;
const PAIRS: f64 = 4e6;
/// Cells of the finest width that fit in the span, at most. Beyond it the solver slows more than the fit gains.
const FINEST: f64 = 512.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Scope {
    pub grid: Grid,
    pub cutoff: Option<f64>,
}

impl Scope {
    pub fn columns(self) -> usize {
        self.grid.cells() + 3
    }
}

/// What some frames ask of a scope.
#[derive(Debug, Clone, Copy)]
pub(super) struct Need {
    /// No pair is farther apart, strays aside.
    diameter: f64,
    cutoff: Option<f64>,
    /// The longest cutoff that the cell allows.
    limit: f64,
    resolution: f64,
}

impl Need {
    pub fn of(frame: &Frame, given: Option<f64>) -> Self {
        let (diameter, count) = (Extent::of(frame).diameter, frame.len() as f64);
        let limit = frame.cell().map_or(f64::INFINITY, |cell| cell.largest_cutoff());
        // The radius of a ball that would hold every particle at their mean density.
        let side = |axis: usize| frame.cell().map_or(f64::INFINITY, |cell| cell.sides()[axis]);
        let log_volume: f64 =
            (0..frame.dimension).map(|a| if side(a).is_finite() { side(a) } else { diameter }.ln()).sum();
        let dimension = frame.dimension as f64;
        let whole = ((log_volume - log_unit_ball(frame.dimension)) / dimension).exp();

        // Short of the limit, so that a box may breathe a little under a barostat.
        let chosen =
            || (whole * (NEIGHBOURS.max(2.0 * PAIRS / count) / count).powf(dimension.recip())).min(0.98 * limit);
        let cutoff = given.or_else(|| frame.cell().map(|_| chosen()));
        let neighbours = count * cutoff.map_or(1.0, |cutoff| (cutoff / whole).powf(dimension).min(1.0));
        // Many neighbours pay for many cells, and lie close enough to need them. A cutoff that the user gave is on
        // the kernel's own scale; any other span may be far wider than the kernel.
        let resolution = if given.is_some() { 1.5 * neighbours } else { (8.0 * neighbours).max(128.0) };
        Self { diameter, cutoff, limit, resolution: resolution.min(FINEST) }
    }

    /// The need of both ends of an interval.
    pub fn and(self, other: Self) -> Self {
        let limit = self.limit.min(other.limit);
        Self {
            diameter: self.diameter.max(other.diameter),
            cutoff: self.cutoff.zip(other.cutoff).map(|(a, b)| if a.max(b) <= limit { a.max(b) } else { a.min(b) }),
            limit,
            resolution: self.resolution.max(other.resolution),
        }
    }

    /// A new scope that meets the need; `None` if there is no distance to cover.
    pub fn scope(self) -> Option<Scope> {
        let span = self.span(ROOM);
        (span > 0.0).then(|| Scope { grid: Grid::resolving(span, self.resolution), cutoff: self.cutoff })
    }

    pub fn is_met_by(self, scope: Scope) -> bool {
        let cutoff = scope.cutoff.zip(self.cutoff).is_none_or(|(has, wants)| (0.8 * wants..=self.limit).contains(&has));
        let span = Self { cutoff: scope.cutoff, ..self }.span(1.0);
        let fine = 2.0 * scope.grid.span / scope.grid.unit() >= self.resolution;
        cutoff && fine && (CORNER * scope.grid.span..=scope.grid.span).contains(&span)
    }

    fn span(self, room: f64) -> f64 {
        (room * self.diameter).min(self.cutoff.unwrap_or(f64::INFINITY))
    }
}

fn log_unit_ball(dimension: usize) -> f64 {
    let odd = if dimension % 2 == 1 { 2f64.ln() } else { 0.0 };
    odd + (2..=dimension).rev().step_by(2).map(|d| (2.0 * PI / d as f64).ln()).sum::<f64>()
}
