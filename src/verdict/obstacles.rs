//! Particles that never move are left out as dirt. That is wrong if the others feel them.

use super::steps::Step;
use super::{Case, Finding, SURE};
use crate::Cell;

/// They matter if they add this share of the mean square force.
const FELT: f64 = 0.01;

impl Case<'_> {
    pub(super) fn obstacles(&self) -> Option<Finding> {
        let (steps, spots, data) = (self.steps.as_ref()?, &self.sketch.repairs.spots, self.sketch.data());
        spots.first().filter(|spot| spot.len() <= 3)?;
        // What the spots would do to a particle if they were like the others, up to a factor.
        let pull = |step: &Step| -> f64 {
            let of_spot = |spot: &Vec<f64>| {
                let side = |axis: usize| data.sides.as_ref().and_then(|own| own[axis]);
                let gap = |axis: usize| Cell::nearest(step.place[axis] - spot[axis], side(axis));
                let r = (0..spot.len()).map(|axis| gap(axis).powi(2)).sum::<f64>().sqrt();
                self.kernels[0].at(r).filter(|_| r > 0.0).map(|phi| -phi * gap(step.axis) / r)
            };
            spots.iter().filter_map(of_spot).sum()
        };
        let is_felt = |run: &[Step]| {
            let [mut product, mut spread, mut pulls, mut drifts] = [0.0; 4];
            for (step, pull) in run.iter().map(|step| (step, pull(step))) {
                (product, spread) = (product + pull * step.noise, spread + (pull * step.noise).powi(2));
                (pulls, drifts) = (pulls + pull * pull, drifts + step.drift * step.drift);
            }
            product > SURE * spread.sqrt() && product * product > FELT * pulls * drifts
        };
        steps.all.chunk_by(|a, b| a.run == b.run).any(is_felt).then(|| {
            Finding::new("The particles that never move are no dirt: they act on the others, as obstacles do.")
                .otherwise("Give them a species of their own.")
        })
    }
}
