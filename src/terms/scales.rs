//! Which distances and places a segment covers, and how finely. All come from the data, so they follow its units.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use crate::basis::Grid;
use crate::frame::{Extent, log_unit_ball};
use crate::{Frame, Model, Sampling};

// All of these are tuned: see `benches/accuracy.py` and `benches/speed.py`.

/// A new grid leaves the cloud this much room to grow.
const ROOM: f64 = 1.5;
/// A cutoff that the user did not give takes in this many neighbours, or this many pairs of a frame if that is more.
/// It errs on the long side: too long costs time, but too short gives a wrong force.
const NEIGHBOURS: f64 = 200.0;
const PAIRS: f64 = 4e6;
/// It stays at this share of the longest that the cell allows, so that a box may breathe a little under a barostat.
const BREATHING: f64 = 0.98;
/// In a window, it is at most this share of the width, so that most particles have all their partners in view.
const IN_VIEW: f64 = 1.0 / 6.0;
/// It is kept until it is only this share of the one that would be chosen.
const OUTGROWN: f64 = 0.8;
/// The resolution for each neighbour. A cutoff that the user gave is on the kernel's own scale, and any other span may
/// be far wider than the kernel, so that it needs at least `COARSEST`.
const WITH_CUTOFF: f64 = 1.5;
const WITHOUT_CUTOFF: f64 = 8.0;
const COARSEST: f64 = 128.0;
/// Beyond this resolution, and these cells for all species together, the solver slows more than the fit gains.
const FINEST: f64 = 512.0;
const CELLS: usize = 400;

/// What some frames ask of the terms.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Scales {
    /// No pair is farther apart, strays aside.
    pub diameter: f64,
    pub cutoff: Option<f64>,
    /// The longest cutoff that the cell allows.
    limit: f64,
    /// How many cells of the finest width should fit in the span.
    pub resolution: f64,
    /// No particle is farther from the centre of a well.
    reach: f64,
    /// The standard deviation along one axis.
    pub spread: f64,
}

impl Scales {
    pub fn of(frame: &Frame, extent: &Extent, model: Model) -> Self {
        let (diameter, count, dimension) = (2.0 * extent.radius, frame.len() as f64, frame.dimension as f64);
        let limit = frame.largest_cutoff();
        let open = (0..frame.dimension).filter(|&axis| !frame.is_periodic(axis));
        // The radius of a ball that would hold every particle at their mean density.
        let whole = || {
            let log_volume = match frame.cell() {
                Some(cell) => {
                    cell.sides().iter().map(|&side| if side.is_finite() { side } else { diameter }.ln()).sum()
                }
                None => dimension * diameter.ln(),
            };
            ((log_volume - log_unit_ball(frame.dimension)) / dimension).exp()
        };

        let chosen =
            || (whole() * (NEIGHBOURS.max(2.0 * PAIRS / count) / count).powf(dimension.recip())).min(BREATHING * limit);
        let in_view = model.window.map(|window| IN_VIEW * window.narrowest());
        let cutoff =
            model.cutoff.or_else(|| frame.cell().map(|_| chosen()).into_iter().chain(in_view).reduce(f64::min));
        let neighbours = count * cutoff.map_or(1.0, |cutoff| (cutoff / whole()).powf(dimension).min(1.0));
        // Each species has its own splines, and its own share of the neighbours.
        let species = frame.species().map_or(1, |species| species.names().len());
        // Many neighbours pay for many cells, and lie close enough to need them. Fresh samples resolve little.
        let resolution = match (model.sampling, model.cutoff) {
            (Sampling::Independent, _) => COARSEST,
            (_, Some(_)) => WITH_CUTOFF * neighbours / species as f64,
            (_, None) => (WITHOUT_CUTOFF * neighbours / species as f64).max(COARSEST),
        };
        let resolution = resolution
            .min(if frame.is_density() { 2.0 * FINEST } else { FINEST })
            .min(Grid::with_cells(CELLS / species).units());

        let variance =
            |axis: usize| frame.particles().map(|x| (x[axis] - extent.centre[axis]).powi(2)).sum::<f64>() / count;
        let spread = match (frame.cell(), open.map(variance).reduce(f64::max)) {
            (None, _) => extent.spread / dimension.sqrt(),
            (Some(_), variance) => variance.map(f64::sqrt).filter(|&scale| scale > 0.0).unwrap_or(2.0 * limit / TAU),
        };
        let from_origin = || extent.centre.iter().map(|x| x * x).sum::<f64>().sqrt();
        let reach =
            model.centre.map_or_else(from_origin, |centre| extent.distance(centre.coordinates())) + extent.radius;
        Self { diameter, cutoff, limit, resolution, reach, spread }
    }

    /// Those of both ends of an interval.
    pub fn and(self, other: Self) -> Self {
        let limit = self.limit.min(other.limit);
        Self {
            diameter: self.diameter.max(other.diameter),
            cutoff: self.cutoff.zip(other.cutoff).map(|(a, b)| if a.max(b) <= limit { a.max(b) } else { a.min(b) }),
            limit,
            resolution: self.resolution.max(other.resolution),
            reach: self.reach.max(other.reach),
            spread: self.spread.max(other.spread),
        }
    }

    /// Whether a cutoff that was chosen for earlier frames still serves these.
    pub fn accepts(self, cutoff: Option<f64>) -> bool {
        cutoff.zip(self.cutoff).is_none_or(|(has, wants)| (OUTGROWN * wants..=self.limit).contains(&has))
    }

    pub fn under(self, cutoff: Option<f64>) -> Self {
        Self { cutoff, ..self }
    }

    /// The longest pair distance that counts.
    pub fn longest(self) -> f64 {
        self.diameter.min(self.cutoff.unwrap_or(f64::INFINITY))
    }

    /// The same with room to grow, for a new grid.
    pub fn span(self) -> f64 {
        (ROOM * self.diameter).min(self.cutoff.unwrap_or(f64::INFINITY))
    }

    /// The longest distance from that centre.
    pub fn farthest(self) -> f64 {
        self.reach.min(self.limit)
    }

    /// The same with room to grow.
    pub fn radius(self) -> f64 {
        (ROOM * self.reach).min(self.limit)
    }
}
