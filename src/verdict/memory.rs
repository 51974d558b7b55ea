//! The noise of the model has no memory, from one frame to the next or over many.

use std::ops::Range;

use super::residuals::unfitted;
use super::{Case, Finding, Remedy, SURE, UNEXPLAINED};
use crate::equations::Unknowns;
use crate::rules::lagged;
use crate::sketch::{STRETCH, StepCounts};
use crate::{Confinement, Sampling};

/// The correlation of successive residuals that the time rule may leave: of single steps, and of the slow modes. Then
/// its standard deviation over that of independent ones.
const CORRELATED: [f64; 2] = [0.04, 0.1];
const OVERLAPPING: f64 = 1.3;
/// It matters once it carries this share of the motion; a negative one, once this share of the motion is noise.
const CARRIED: f64 = 2.5 * UNEXPLAINED;
const MOSTLY_NOISE: f64 = 0.5;
/// An exposure that lasts the whole frame gives successive steps a correlation of 1/4, and later ones none. Derived,
/// with some room. Inertia leaves at least this share of it after two frames.
const EXPOSED: f64 = 0.33;
const LASTING: f64 = 0.15;
/// The sum of the correlations at longer lags from which the particles spread 40% faster or slower than ν says.
const LONG_MEMORY: f64 = 0.2;
/// A general outside force takes the place of the probes. So many of its own test functions then serve.
const SLOWEST: usize = 9;

fn slowest_outside(unknowns: &Unknowns) -> Range<usize> {
    let rows = unknowns.rows_of(&unknowns.layout.outside());
    rows.start..rows.end.min(rows.start + SLOWEST)
}

impl Finding {
    pub(super) fn imprecise() -> Self {
        Self::new("Successive steps undo each other, as when positions are measured with error, which inflates ν.")
            .trying([Remedy::Every(4), Remedy::Sampling(Sampling::Equilibrium)])
    }
}

impl Case<'_> {
    pub(super) fn memory(&self) -> Option<Finding> {
        let estimate = self.solution.estimate.filter(|_| self.is_moving())?;
        let StepCounts { jerks, jerk_count, .. } = self.problem.overall().steps;
        if self.sketch.model.inertial {
            let cause = "Much of the acceleration is unexplained, and carries on from frame to frame, as with alignment, \
                         self-propulsion or a force that was left out.";
            return self.found.persists.then(|| Finding::new(cause).trying([Remedy::Outside(Confinement::General)]));
        }
        let (correlation, count, usual) = if jerk_count > 0.0 {
            (1.0 - jerks / jerk_count / (2.0 * estimate.residual), jerk_count, CORRELATED[0])
        } else {
            let rows = if self.sketch.model.confinement == Confinement::General { slowest_outside } else { unfitted };
            let residuals = self.probed(rows, &self.probes(rows)?);
            let (squares, products) = lagged(&residuals);
            let count = ((residuals.len() - 1) * squares.len()) as f64;
            (products.iter().sum::<f64>() / squares.iter().sum::<f64>(), count, CORRELATED[1])
        };
        let chance = estimate.feedback.powi(2) + OVERLAPPING * SURE / count.sqrt();
        let (share, data) = (estimate.residual / estimate.raw, self.sketch.data());
        if self.found.persists || (correlation > usual + chance && correlation * share > CARRIED) {
            // With identities, a rotation has a test of its own.
            let other = if data.ids { "smoothed tracks" } else { "a rotation" };
            let cause = format!(
                "What the fit leaves over carries on from frame to frame, as with inertia, self-propulsion, {other} or a \
                 force that was left out."
            );
            // A wrong ν gives a wrong force, whose error carries on too.
            let remedies = [
                Remedy::UnknownNu,
                Remedy::Inertia(true),
                Remedy::Outside(Confinement::General),
                Remedy::Sampling(Sampling::Equilibrium),
            ];
            return self.exposure().or_else(|| Some(Finding::new(cause).trying(remedies)));
        }
        // Where the steps have their moments, that error has been taken out.
        let is_unknown =
            self.problem.overall().moments.is_none() && (data.ids || data.particles.min == data.particles.max);
        (is_unknown && correlation < -CORRELATED[1] - chance && share > MOSTLY_NOISE).then(Finding::imprecise)
    }

    pub(super) fn exposure(&self) -> Option<Finding> {
        let steps = self.steps.as_ref().filter(|own| own.share > MOSTLY_NOISE)?;
        let [(next, _), (later, count)] = [1, 2].map(|lag| steps.correlation(lag));
        (next < EXPOSED && later < LASTING * next + 2.0 / count.sqrt()).then(|| {
            let cause = "Each step carries on into the next one and no farther, as when a long exposure blurs the positions \
                         or the tracks were smoothed. That lowers ν, and the force with it.";
            Finding::new(cause).trying([Remedy::Every(6)]).otherwise("Shorten the exposure, or fit tracks that were not smoothed.")
        })
    }

    /// A correlation too faint to show between two steps may still add up over many.
    pub(super) fn long_memory(&self) -> Option<Finding> {
        let steps = self.steps.as_ref()?;
        let lags = (2..=STRETCH as usize / 2).map(|lag| steps.correlation(lag)).filter(|&(_, count)| count > 30.0);
        let (sum, variance) =
            lags.fold((0.0, 0.0), |(sum, variance), (own, count)| (sum + own, variance + count.recip()));
        (sum.abs() > LONG_MEMORY.max(SURE * f64::sqrt(variance)) && sum.abs().min(1.0) * steps.share > 2.0 * CARRIED).then(|| {
            let cause = match sum > 0.0 {
                true => "Over many frames, particles keep going the way that the fit leaves over, as in a flow or with a drive of their own.",
                false => "Over many frames, particles come back to where they were, as if they were tethered, caged or trapped.",
            };
            Finding::new(cause).trying(Remedy::OUTSIDE)
        })
    }
}
