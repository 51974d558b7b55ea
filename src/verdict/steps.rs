//! The sketch's sample of single steps, with what the fitted force leaves of each.

use std::collections::BTreeMap;

use faer::Col;

use crate::Sketch;
use crate::choose::Choice;
use crate::sketch::{Observation, STRETCH};

/// Fewer steps than this test nothing.
const FEWEST: usize = 100;
/// A species with less than this share of the mean ν has no noise to test.
pub(super) const PINNED: f64 = 0.05;

/// Along one axis, over the root of its time, so that the noise has the same variance in all.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub run: u64,
    /// The number of its stretch of one particle's track, and of its frame in the run.
    pub track: u64,
    pub index: u64,
    pub axis: usize,
    pub place: [f64; 3],
    /// The step less its drift, and that drift.
    pub noise: f64,
    pub drift: f64,
    /// The drift from the force at the start alone, which knows nothing of the noise; and that of the step before, or
    /// zero.
    pub start: f64,
    pub earlier: f64,
}

pub(super) struct Steps {
    /// By track, then axis, then time.
    pub all: Vec<Step>,
    /// The mean square of the noise, and its share of that of the steps.
    pub variance: f64,
    pub share: f64,
}

impl Steps {
    /// `None` if there are too few.
    pub fn of(sketch: &Sketch, Choice { problem, solution, found }: &Choice) -> Option<Self> {
        // For each segment and species, its coefficients and its ν over the mean.
        let mut forces = BTreeMap::new();
        for (group, c) in problem.groups.iter().zip(solution.means()).filter(|(group, _)| group.nu_ratio > PINNED) {
            for (&segment, map) in
                group.sums.maps.iter().flat_map(|(segment, maps)| maps.iter().map(move |map| (segment, map)))
            {
                forces.insert((segment, map.receiver), (map.trial.apply(c.as_ref()), group.nu_ratio));
            }
        }
        let of = |own: &Observation| forces.get(&(own.segment, own.kind.into()));
        // The sample does not say how many neighbours a particle has, by which one that counts itself moves less.
        let mut seen = Vec::from_iter(sketch.panel.iter().filter(|own| of(own).is_some() && !found.counts_self));
        seen.sort_by_key(|own| (own.run, own.id, own.index));
        let is_stepped = found.stepping.is_stepped(sketch.model.is_averaged());

        let mut all = Vec::with_capacity(seen.len() * problem.basis().dimension);
        for (track, some) in
            (0..).zip(seen.chunk_by(|a, b| (a.run, a.id, a.index / STRETCH) == (b.run, b.id, b.index / STRETCH)))
        {
            for axis in 0..problem.basis().dimension {
                let force = Vec::from_iter(some.iter().map(|own| of(own).map_or(0.0, |(c, _)| along(own, axis, c))));
                for (k, own) in some.iter().enumerate().filter(|(_, own)| own.is_clear) {
                    let neighbour = |other: usize, index: u64| {
                        some.get(other).filter(|own| own.index == index).map(|_| force[other])
                    };
                    let Some(end) = (if is_stepped { Some(force[k]) } else { neighbour(k + 1, own.index + 1) }) else {
                        continue;
                    };
                    let before = neighbour(k.wrapping_sub(1), own.index.wrapping_sub(1)).unwrap_or(0.0);
                    let scale = (own.dt * of(own).map_or(1.0, |(_, ratio)| *ratio)).sqrt().recip();
                    let [drift, start, earlier] =
                        [force[k].midpoint(end), force[k], before].map(|force| scale * own.dt * force);
                    let Observation { run, index, place, .. } = **own;
                    all.push(Step {
                        run,
                        track,
                        index,
                        axis,
                        place,
                        noise: scale * own.step[axis] - drift,
                        drift,
                        start,
                        earlier,
                    });
                }
            }
        }
        let [noise, motion] =
            [0.0, 1.0].map(|part| all.iter().map(|own| (own.noise + part * own.drift).powi(2)).sum::<f64>());
        (all.len() >= FEWEST && noise > 0.0).then(|| Self {
            variance: noise / all.len() as f64,
            share: (noise / motion).min(1.0),
            all,
        })
    }

    /// The correlation of the noise with itself so many frames later, and how many products it rests on.
    pub fn correlation(&self, lag: usize) -> (f64, f64) {
        let pairs = self.all.iter().zip(self.all.iter().skip(lag));
        let pairs = pairs.filter(|(a, b)| (a.track, a.axis, a.index + lag as u64) == (b.track, b.axis, b.index));
        let (sum, count) = pairs.fold((0.0, 0.0), |(sum, count), (a, b)| (sum + a.noise * b.noise, count + 1.0));
        (sum / (self.variance * f64::max(count, 1.0)), f64::max(count, 1.0))
    }
}

/// The fitted force on a particle along one axis.
fn along(observation: &Observation, axis: usize, c: &Col<f64>) -> f64 {
    let columns = observation.forces.len() / observation.step.len();
    -observation.forces[axis * columns..][..columns]
        .iter()
        .zip(c.iter())
        .map(|(&column, c)| f64::from(column) * c)
        .sum::<f64>()
}
