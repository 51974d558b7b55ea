//! Which distances and places a segment covers, and how finely. All come from the data, so they follow its units.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use crate::basis::{Grid, Splines};
use crate::frame::{Extent, log_unit_ball};
use crate::model::{Angular, Field, Mode, Taper, Terms, Tracking};
use crate::{Confinement, Frame, Model, Sampling};

/// A new grid leaves the cloud this much room to grow.
const ROOM: f64 = 1.5;
/// A grid is kept until the cloud has shrunk to this share of it.
const CORNER: f64 = 1.0 / 6.0;
/// A cutoff that the user did not give takes in this many neighbours, or this many pairs of a frame if that is more.
/// It errs on the long side: too long costs time, but too short gives a wrong force.
const NEIGHBOURS: f64 = 200.0;
const PAIRS: f64 = 4e6;
/// In a window, it is at most this share of the width, so that most particles have all their partners in view.
const IN_VIEW: f64 = 1.0 / 6.0;
/// Cells of the finest width that fit in the span, at most. Beyond it the solver slows more than the fit gains.
const FINEST: f64 = 512.0;
/// The modes of a general confinement, and those of a field that only tests the fit.
const GENERAL_MODES: usize = 135;
const OPEN_PROBES: usize = 20;
const PERIODIC_PROBES: usize = 32;
/// From this many particles with identities, the steps test the fit well enough, and probes would slow it.
const MANY: usize = 20_000;

/// What some frames ask of the terms.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Need {
    /// No pair is farther apart, strays aside.
    diameter: f64,
    cutoff: Option<f64>,
    /// The longest cutoff that the cell allows.
    limit: f64,
    resolution: f64,
    /// No particle is farther from the origin.
    reach: f64,
    /// The spread along one axis.
    scale: f64,
}

impl Need {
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

        // Short of the limit, so that a box may breathe a little under a barostat.
        let chosen =
            || (whole() * (NEIGHBOURS.max(2.0 * PAIRS / count) / count).powf(dimension.recip())).min(0.98 * limit);
        let in_view = model.window.map(|window| IN_VIEW * window.narrowest());
        let cutoff =
            model.cutoff.or_else(|| frame.cell().map(|_| chosen()).into_iter().chain(in_view).reduce(f64::min));
        let neighbours = count * cutoff.map_or(1.0, |cutoff| (cutoff / whole()).powf(dimension).min(1.0));
        // Each species has its own splines, and its own share of the neighbours.
        let neighbours = neighbours / frame.species().map_or(1, |species| species.names().len()) as f64;
        // Many neighbours pay for many cells, and lie close enough to need them. A cutoff that the user gave is on
        // the kernel's own scale; any other span may be far wider than the kernel. Fresh samples resolve little.
        let resolution = match (model.sampling, model.cutoff) {
            (Sampling::Independent, _) => 128.0,
            (_, Some(_)) => 1.5 * neighbours,
            (_, None) => (8.0 * neighbours).max(128.0),
        };

        let variance =
            |axis: usize| frame.particles().map(|x| (x[axis] - extent.centre[axis]).powi(2)).sum::<f64>() / count;
        let scale = match (frame.cell(), open.map(variance).reduce(f64::max)) {
            (None, _) => extent.spread / dimension.sqrt(),
            (Some(_), variance) => variance.map(f64::sqrt).filter(|&scale| scale > 0.0).unwrap_or(2.0 * limit / TAU),
        };
        let reach = extent.centre.iter().map(|x| x * x).sum::<f64>().sqrt() + extent.radius;
        Self { diameter, cutoff, limit, resolution: resolution.min(FINEST), reach, scale }
    }

    /// The need of both ends of an interval.
    pub fn and(self, other: Self) -> Self {
        let limit = self.limit.min(other.limit);
        Self {
            diameter: self.diameter.max(other.diameter),
            cutoff: self.cutoff.zip(other.cutoff).map(|(a, b)| if a.max(b) <= limit { a.max(b) } else { a.min(b) }),
            limit,
            resolution: self.resolution.max(other.resolution),
            reach: self.reach.max(other.reach),
            scale: self.scale.max(other.scale),
        }
    }

    /// New terms that meet the need; `None` if there is no distance to cover.
    pub fn terms(
        self,
        model: Model,
        frame: &Frame,
        centre: &[f64],
        tracking: Tracking,
        sources: &[String],
    ) -> Option<Terms> {
        let tapered = model.is_bounded() || model.is_averaged();
        let (span, (periodic, modes)) = (self.span(ROOM), modes(model, frame, tracking != Tracking::None));
        let radial = || Splines::new(Grid::resolving((ROOM * self.reach).min(self.limit), 0.0));
        let centre = (model.confinement == Confinement::General || tapered).then(|| centre.to_vec());
        (span > 0.0).then(|| Terms {
            pair: Splines::new(Grid::resolving(span, self.resolution)),
            cutoff: self.cutoff,
            angular: model.angular.then_some(Angular {
                dimension: frame.dimension,
                span,
                scale: (2.0 * self.scale * (frame.dimension as f64).sqrt()).min(span),
                ends_flat: self.cutoff == Some(span),
            }),
            radial: (model.confinement == Confinement::Radial).then(radial),
            field: Field { modes, periodic, centre, scale: self.scale },
            sources: sources.to_vec(),
            tracking,
            taper: tapered.then(|| Taper::new(model, frame.dimension, self.cutoff, self.diameter)),
            averaged: model.is_averaged(),
        })
    }

    pub fn is_met_by(self, terms: &Terms, centre: &[f64]) -> bool {
        let covers = |grid: Grid, span: f64| (CORNER * grid.span..=grid.span).contains(&span);
        let (grid, field) = (terms.pair.grid, &terms.field);
        let near = |own: &Vec<f64>| {
            (0..field.periodic.len()).all(|a| field.periodic[a] || (own[a] - centre[a]).abs() < 2.0 * field.scale)
        };
        terms.cutoff.zip(self.cutoff).is_none_or(|(has, wants)| (0.8 * wants..=self.limit).contains(&has))
            && covers(grid, Self { cutoff: terms.cutoff, ..self }.span(1.0))
            && 2.0 * grid.span / grid.unit() >= self.resolution
            && terms.radial.as_ref().is_none_or(|radial| covers(radial.grid, self.reach.min(self.limit)))
            && (0.25..=4.0).contains(&(self.scale / field.scale))
            && field.centre.as_ref().is_none_or(near)
    }

    fn span(self, room: f64) -> f64 {
        (room * self.diameter).min(self.cutoff.unwrap_or(f64::INFINITY))
    }
}

/// The field's axes, as whether each is periodic, and its modes.
fn modes(model: Model, frame: &Frame, followed: bool) -> (Vec<bool>, Vec<Mode>) {
    let probes = if frame.cell().is_some() { PERIODIC_PROBES } else { OPEN_PROBES };
    let few_axes = frame.dimension.min(if frame.cell().is_some() { probes / 3 } else { probes });
    let (axes, budget) = match (model.confinement, model.sampling) {
        (Confinement::General, _) => (frame.dimension, GENERAL_MODES),
        (Confinement::Drift, Sampling::Independent) if frame.cell().is_none() => (frame.dimension, 0),
        (Confinement::Drift, _) => (frame.dimension, probes),
        (_, Sampling::Independent) => (few_axes, 0),
        _ if followed && frame.len() >= MANY => (few_axes, 0),
        _ => (few_axes, probes),
    };
    let periodic: Vec<bool> = (0..axes).map(|axis| frame.is_periodic(axis)).collect();
    let mut modes = Mode::list(&periodic, budget);
    // In one dimension the budget would reach polynomials that a few outer particles rule.
    modes.retain(|mode| model.confinement == Confinement::General || frame.cell().is_some() || mode.degree <= 6.0);
    (periodic, modes)
}
