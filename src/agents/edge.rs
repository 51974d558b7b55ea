//! Where a neighbourhood ends: its reach, its number, or its field of view.
//!
//! The error of a forecast has a cusp at the true edge, since one partner too many or too few shows at once. Forecasts on
//! a grid find it roughly. With the curves then held, one pass over the pairs gives the error at every edge nearby.

use rayon::prelude::*;

use super::Tracks;
use super::auto::CLEAR;
use super::candidate::{Candidate, GLANCE};
use super::forecast::Forecast;
use super::layout::{Layout, Term};
use super::rules::Setting;
use super::sample::Sample;
use super::scene::{Neighbourhood, Scene};
use super::survey::Survey;
use crate::base::vector::{length, unit};
use crate::pairs::Around;
use crate::{Coupling, Error, Estimate, Result};

/// The cells of each curve. With more, a curve that ends could pass for a neighbourhood that does.
const CELLS: usize = 2;
/// The rows and the pairs of a forecast on the grid, and of a pass that sharpens the edge.
const ROUGH: (usize, usize) = (1 << 12, 1 << 19);
const FINE: (usize, usize) = (3 << 12, 1 << 21);
pub(super) const SHARP: (usize, usize) = (1 << 15, 1 << 22);
/// The reaches of the grid, which hold from the first to the second number of partners.
const REACHES: usize = 16;
const PARTNERS: (f64, f64) = (0.5, 400.0);
const NUMBERS: [usize; 16] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 17, 20, 25, 32];
/// The factors by which successive passes may move the reach, and the steps in which they try it.
const WINDOWS: [f64; 2] = [1.2, 1.04];
const STEPS: usize = 2048;
/// In degrees.
const NARROWEST_VIEW: f64 = 40.0;

#[derive(Clone, Copy, PartialEq)]
enum Edge {
    Reach,
    View,
}

impl Candidate {
    /// The mean over the neighbours within the reach that the tracks show, and that reach.
    pub fn with_reach(self, tracks: &Tracks) -> Result<(Self, Estimate)> {
        let survey = Survey::new(tracks, Neighbourhood::ALL, GLANCE);
        let far = survey.radius(PARTNERS.1.min(0.8 * survey.partners)).min(self.limit);
        let near = survey.radius(PARTNERS.0).clamp(1e-3 * far, 0.2 * far);
        let reaches = (0..REACHES).map(|k| near * (far / near).powf(k as f64 / (REACHES - 1) as f64));
        let mut best = self.best_of(tracks, ROUGH, reaches.map(|reach| self.within(reach)).collect())?;
        if best.neighbourhood.cutoff > Some(0.99 * far) {
            // There is no edge to sharpen.
            return Ok((best, Estimate { value: far, sd: far }));
        }
        let (mut reach, step) = (Estimate::ZERO, (far / near).powf(0.4 / (REACHES - 1) as f64));
        // A curve that was fitted to too long a reach fades towards it, and would hold the passes there.
        best = best.with_counting(tracks, FINE)?;
        let so_far = best.neighbourhood.cutoff.unwrap_or(far);
        best = best.best_of(
            tracks,
            FINE,
            (-2..=2).map(|k| best.within((so_far * step.powi(k)).min(self.limit))).collect(),
        )?;
        for window in WINDOWS {
            let so_far = best.neighbourhood.cutoff.unwrap_or(far);
            let ends = [so_far / window, (so_far * window).min(self.limit)];
            let sample = Sample::affording(tracks, &best.feeling(best.within(ends[1])), SHARP.0, SHARP.1);
            reach = Setting { tracks, sample: &sample, candidate: best }.sharpened(Edge::Reach, ends)?;
            best = best.feeling(best.within(reach.value)).with_counting(tracks, SHARP)?;
        }
        Ok((best, reach))
    }

    /// The mean over the neighbours within a reach.
    pub fn within(self, reach: f64) -> Neighbourhood {
        Neighbourhood { coupling: Coupling::Neighbours, cutoff: Some(reach), nearest: None, ..self.neighbourhood }
    }

    /// The mean over so many nearest.
    pub fn among(self, nearest: usize) -> Neighbourhood {
        let (cutoff, nearest) = (self.model.cutoff, Some(nearest));
        Neighbourhood { coupling: Coupling::Neighbours, counts_self: false, cutoff, nearest, ..self.neighbourhood }
    }

    /// It settles whether an agent counts as one of its neighbours.
    pub fn with_counting(self, tracks: &Tracks, size: (usize, usize)) -> Result<Self> {
        self.best_of(
            tracks,
            size,
            [false, true].map(|counts_self| Neighbourhood { counts_self, ..self.neighbourhood }).into(),
        )
    }

    /// The mean over as many nearest as the tracks show.
    pub fn with_number(self, tracks: &Tracks) -> Result<Self> {
        let among = |numbers: &mut dyn Iterator<Item = usize>| {
            numbers.filter(|&own| own > 0 && own < tracks.crowd()).map(|own| self.among(own)).collect()
        };
        let rough = self.best_of(tracks, ROUGH, among(&mut NUMBERS.into_iter()))?.neighbourhood.nearest.unwrap_or(1);
        let step = if NUMBERS.ends_with(&[rough]) { 0 } else { 1 + rough / 10 };
        self.best_of(tracks, FINE, among(&mut (rough - step..=rough + step)))
    }

    /// With the field of view that the tracks show, in whole degrees.
    pub fn with_view(mut self, tracks: &Tracks) -> Result<Self> {
        let sample = Sample::affording(tracks, &self, SHARP.0 / 2, SHARP.1 / 4);
        for _ in 0..2 {
            let view =
                Setting { tracks, sample: &sample, candidate: self }.sharpened(Edge::View, [NARROWEST_VIEW, 360.0])?;
            self.neighbourhood.view = Some(view.value.round());
        }
        Ok(self)
    }

    /// With the one that predicts best. The last has the most partners.
    fn best_of(self, tracks: &Tracks, (rows, pairs): (usize, usize), all: Vec<Neighbourhood>) -> Result<Self> {
        let none =
            || Error::new("no particle ever feels another", "Check with `pairlaw inspect` how the file was read");
        let sample = Sample::affording(tracks, &self.feeling(*all.last().ok_or_else(none)?), rows, pairs);
        let error = |own| {
            let forecast = Setting { tracks, sample: &sample, candidate: self.feeling(own) }.forecast(CELLS).ok()?;
            Some((forecast.error(), own))
        };
        let best = all.into_par_iter().filter_map(error).min_by(|a, b| a.0.total_cmp(&b.0));
        Ok(self.feeling(best.ok_or_else(none)?.1))
    }
}

impl Setting<'_> {
    /// The share by which the curves are in doubt, if the tracks hardly show whether an agent counts itself.
    pub fn doubt_of_counting(self, partners: f64) -> Result<Option<f64>> {
        let own = self.candidate.neighbourhood;
        if own.coupling != Coupling::Neighbours || own.nearest.is_some() {
            return Ok(None);
        }
        let (sample, _) = &self.sample.part(self.tracks, FINE.0);
        let forecast = |counts_self: bool| {
            Setting { sample, ..self }
                .with(self.candidate.feeling(Neighbourhood { counts_self, ..own }))
                .forecast(CELLS)
        };
        let [lead, doubt] = forecast(own.counts_self)?.lead(&forecast(!own.counts_self)?, sample);
        // The two differ by one part in n + 1, and most for the agents with few neighbours.
        Ok((lead < CLEAR * doubt).then(|| 0.7 / (partners + 1.0)))
    }

    /// The mean and the standard deviation of an edge between two ends, by its likelihood.
    fn sharpened(self, edge: Edge, [low, high]: [f64; 2]) -> Result<Estimate> {
        let (layout, own) = (self.layout(CELLS)?, self.candidate.neighbourhood);
        let forecast = self.forecast_from(&layout)?;
        let (widest, so_far) = match edge {
            Edge::Reach => (Neighbourhood { cutoff: Some(high), ..own }, own.cutoff),
            Edge::View => (Neighbourhood { view: None, ..own }, own.view),
        };
        let profile = Profile { setting: self, layout: &layout, forecast: &forecast, edge, so_far, low };
        let changes = self.sample.visit(self.tracks, (self.present(), widest), Vec::new, |all, row, scene, around| {
            profile.of_row(row, scene, around, |at, change| {
                all.push(((STEPS as f64 * (at - low) / (high - low)).round() as u32, change as f32));
            });
        });
        let mut errors = vec![0.0; STEPS + 1];
        changes.iter().flatten().for_each(|&(step, change)| errors[STEPS.min(step as usize)] += f64::from(change));
        (1..STEPS).for_each(|step| errors[step] += errors[step - 1]);

        let least = errors[..STEPS].iter().copied().fold(f64::INFINITY, f64::min);
        let variance = (forecast.error() / forecast.residuals.len() as f64).max(f64::MIN_POSITIVE);
        let moment = |power: i32| {
            let weight = |step: usize| ((least - errors[step]) / (2.0 * variance)).exp();
            (0..STEPS).map(|step| weight(step) * ((step as f64 + 0.5) / STEPS as f64).powi(power)).sum::<f64>()
        };
        let [mean, square] = [1, 2].map(|power| moment(power) / moment(0));
        let sd = (square - mean * mean).max((STEPS as f64).powi(-2) / 12.0).sqrt();
        Ok(Estimate { value: low + (high - low) * mean, sd: (high - low) * sd })
    }
}

/// The error of a forecast as an edge moves outwards from `low`.
struct Profile<'a> {
    setting: Setting<'a>,
    layout: &'a Layout,
    forecast: &'a Forecast,
    edge: Edge,
    /// The edge of the forecast.
    so_far: Option<f64>,
    low: f64,
}

impl Profile<'_> {
    /// Gives each edge at which a row gains a partner to `take`, with the change of its error.
    fn of_row(&self, row: usize, scene: &Scene, around: &Around, mut take: impl FnMut(f64, f64)) {
        if !self.forecast.live[row] {
            return;
        }
        let (Setting { tracks, sample, candidate }, d) = (self.setting, around.dimension());
        let place = |k: usize| match self.edge {
            Edge::Reach => around.squares()[k].sqrt(),
            Edge::View => 2.0 * around.cosine(k, &scene.velocities).acos().to_degrees(),
        };
        let mut partners = Vec::from_iter(around.partners().enumerate().map(|(k, partner)| (place(k), k, partner)));
        partners.sort_unstable_by_key(|own| own.0.to_bits());
        // The force from the first so many partners, for any number of them.
        let (mut sum, mut forces) = (vec![0.0; d], vec![0.0; d]);
        for (count, &(_, k, partner)) in (1..).zip(&partners) {
            let (r, kinds) =
                (around.squares()[k].sqrt(), [around.particle, partner].map(|own| scene.kinds[own].into()));
            let [phi, psi] = [Term::Force(kinds), Term::Alignment(kinds)]
                .map(|term| self.layout.curve(term).map_or(0.0, |own| own.at(r, &self.forecast.coefficients)));
            for (axis, sum) in sum.iter_mut().enumerate() {
                let relative = scene.velocity(partner)[axis] - scene.velocity(around.particle)[axis];
                *sum += psi * relative - phi * around.gaps(axis)[k] / r.max(f64::MIN_POSITIVE);
            }
            forces.extend(sum.iter().map(|sum| sum * candidate.neighbourhood.weight(count, scene.frame.len())));
        }
        let below = |edge: f64| partners.partition_point(|own| own.0 < edge);
        let (used, step) = (&forces[self.so_far.map_or(partners.len(), below) * d..], tracks.step(sample.slot(row)));
        let error = |count: usize| -> f64 {
            let force = &forces[count * d..][..d];
            if candidate.speed.is_some() {
                let heading = unit(scene.velocity(around.particle).iter().zip(force).map(|(v, force)| v + force));
                return heading.iter().zip(step).map(|(own, x)| (own * length(step) - x).powi(2)).sum();
            }
            (0..d)
                .map(|axis| (f64::from(self.forecast.residuals[row * d + axis]) + used[axis] - force[axis]).powi(2))
                .sum()
        };
        let mut before = error(below(self.low));
        for (count, &(place, ..)) in (1..).zip(&partners).skip(below(self.low)) {
            let now = error(count);
            take(place, now - std::mem::replace(&mut before, now));
        }
    }
}
