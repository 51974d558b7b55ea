//! Fits whose band is right, but says little.

use super::{Case, FOUND, mean_square};
use crate::{Kernel, Stepping};

/// A fit is weak if its standard deviation is more than this share of its size.
const VAGUE: f64 = 0.3;
/// A band around zero is weak, and no finding, if it rests on fewer positions than this.
const FEW: f64 = 500.0;
/// A force is found if it is so at this share of the pairs.
const SOME_PAIRS: f64 = 0.05;
/// The relative error from which an estimate of ν is unsure.
const UNSURE: f64 = 0.15;
/// The whole force is well known if ∫ Σ |F|² dt is this many times ν. Derived: that is seven standard deviations.
const WELL_KNOWN: f64 = 100.0;

impl Case<'_> {
    /// The whole force is well known, but not how much of it is between the pairs.
    pub(super) fn entangled(&self) -> Option<String> {
        let mut doubt = 0.0;
        for (equations, posterior) in self.problem.groups.iter().zip(&self.solution.groups) {
            let (unknowns, pairs) = (equations.unknowns(), equations.unknowns().layout.pairs());
            for row in unknowns.rows_of(&pairs) {
                doubt += equations.total.gram.get(row, pairs.clone())
                    * posterior.covariance.get(pairs.clone(), unknowns.rows[row]);
            }
        }
        let (whole, outside) = (self.force_squared(), self.solution.outside.is_some());
        (outside && doubt > VAGUE * VAGUE * whole && whole > WELL_KNOWN * self.solution.nu).then(|| {
            "A pair force and the outside force can stand in for each other here. Add runs that start off centre, or give a --cutoff.".into()
        })
    }

    pub(super) fn vague(&self) -> Option<String> {
        let (data, samples) = (self.sketch.data(), self.problem.overall().samples);
        let few = samples * (data.particles.max as f64) < FEW || (data.pairs.unwrap_or(0) as f64) < FEW;
        let unsure = self.solution.estimated
            && self.solution.estimate.is_some_and(|estimate| estimate.sd > UNSURE * estimate.value);
        let is_vague = |kernel: &&Kernel| {
            let [size, sd] =
                [|_, phi, _| phi, |_, _, sd| sd].map(|part: fn(f64, f64, f64) -> f64| mean_square(kernel, part).sqrt());
            let found = mean_square(kernel, |_, phi, sd| f64::from(phi.abs() > FOUND * sd)) > SOME_PAIRS;
            let wide = if self.sketch.model.general {
                few
            } else {
                sd > VAGUE * size && (found || few || (unsure && sd > size))
            };
            wide || !kernel.observed.contains(&true)
        };
        let which =
            self.kernels.iter().find(is_vague)?.between.as_ref().map(|[a, b]| format!(", for what {b} does to {a}"));
        let next = match self.found.stepping {
            _ if unsure => ", or give --nu",
            Stepping::Either if self.solution.has_shifts() => ", or give --discrete or --continuous",
            _ => "",
        };
        Some(format!(
            "The band is about as wide as the force is large{}. Add frames, runs or particles{next}.",
            which.unwrap_or_default()
        ))
    }

    pub(super) fn imprecise(&self) -> Option<String> {
        (self.found.localisation.is_some() && self.solution.relative_allowance() > VAGUE / 2.0).then(|| {
            "The error of measurement is as large as the detail of the force, which is therefore blurred. Measure the positions more precisely.".into()
        })
    }

    pub(super) fn only_ratio(&self) -> Option<String> {
        self.found.per_nu.then(|| {
            "The frames show no change from which to tell ν, so only φ/ν is known. Give --nu for φ itself.".into()
        })
    }
}
