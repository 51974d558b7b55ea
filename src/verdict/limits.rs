//! Misfits of the set-up: a short cutoff, gaps in the tracks, and frames too far apart.

use super::{Case, FOUND, Finding, Remedy, SURE, UNEXPLAINED};
use crate::base::rounded;
use crate::base::statistics::Z;
use crate::base::tidy;
use crate::choose::choose;
use crate::equations::Selection;
use crate::rules::Problem;
use crate::solve::{Effort, Solution, tables};
use crate::{Given, Kernel, Result, Sampling, Sketch, Stepping};

/// γ·dt from which on motion counts as overdamped.
const DAMPED: f64 = 0.8;
/// (ω·dt)² of the vibrations from which on differences cannot follow them. Derived: their error is then of order one.
const STIFF: f64 = 1.0;
/// With this share of scatter, an average over the neighbours is about 15% too weak.
const SCATTERED: f64 = 0.05;
/// A force is looked for from this multiple of the cutoff on, and counts there from this share of its mean square.
const BEYOND: f64 = 1.15;
pub(super) const CUT_OFF: f64 = 0.1 * UNEXPLAINED;
/// Where nothing was seen beyond the cutoff, the force must have fallen to this share of its size at this share of it.
const FADED: f64 = 0.2;
const NEAR_THE_END: f64 = 0.97;
/// Frames are too far apart only if this share of the motion is noise.
const NOISY: f64 = 0.1;
/// The density of this share of the pairs would put so many into a hole, which is at most so many standard deviations of a
/// pair's noise wide. Derived: that noise thins the pairs there by no more than e⁻², so none is as good as impossible.
const CLOSEST: f64 = 0.01;
const EMPTY: f64 = 200.0;
const FILLED: f64 = 2.0;

impl Case<'_> {
    pub(super) fn gaps(&self) -> Option<Finding> {
        (self.found.scatter > SCATTERED).then(|| {
            Finding::new("Particles are missed, which weakens an average over the neighbours.")
                .otherwise("Fill the gaps in the tracks by interpolation.")
        })
    }

    /// Without identities, a particle that is missed looks like one that has jumped.
    pub(super) fn flicker(&self) -> Option<Finding> {
        (self.found.missed > 0.0 && self.is_moving() && self.solution.estimated && !self.sketch.is_tracked()).then(
            || {
                Finding::new(
                    "Particles are missed at random, which without identities passes for noise, and inflates ν.",
                )
                .trying([Remedy::Sampling(Sampling::Equilibrium)])
                .otherwise("Give --nu.")
            },
        )
    }

    pub(super) fn short_cutoff(&self) -> Option<Finding> {
        let cutoff = self.problem.basis().cutoff?;
        let short = match &self.sketch.longer_cutoff {
            Some(longer) => self.kernels_of(longer).ok()?.iter().any(|(kernel, size)| {
                let beyond = |r: f64, phi: f64, sd: f64| {
                    if r > BEYOND * cutoff { (phi.abs() - FOUND * sd).max(0.0) } else { 0.0 }
                };
                kernel.mean_square(beyond) > CUT_OFF * size * size
            }),
            // Nothing was seen beyond it, so only a force that is still strong there can give it away.
            None if self.sketch.model.cutoff.is_some() => false,
            None => within_cutoff(self.problem, self.solution, self.kernels).ok()?.iter().any(|(kernel, size)| {
                let end = NEAR_THE_END * cutoff;
                kernel
                    .at(end)
                    .zip(kernel.band(end))
                    .is_some_and(|(phi, (low, high))| phi.abs() - SURE * (high - low) / (2.0 * Z) > FADED * size)
            }),
        };
        let sides = self.sketch.data().sides.into_iter().flatten().flatten().map(|side| side / 2.0);
        let longest =
            sides.chain(self.sketch.model.window.map(|own| own.narrowest() / 3.0)).fold(f64::INFINITY, f64::min);
        let mut longer = Vec::from([2.0, 4.0, 16.0].map(|times| tidy((times * cutoff).min(0.99 * longest), 3)));
        longer.dedup();
        let longer = longer.into_iter().filter(|&own| own > BEYOND * cutoff).map(Remedy::Cutoff);
        short.then(|| {
            Finding::new(format!("The force reaches beyond the cutoff of {}.", rounded(cutoff, 4))).trying(longer)
        })
    }

    fn kernels_of(&self, longer: &Sketch) -> Result<Vec<(Kernel, f64)>> {
        let given = if self.is_moving() { Given::default().nu(self.solution.nu) } else { self.given };
        let stepping = if self.found.stepping.is_stepped(false) { Stepping::Discrete } else { Stepping::Continuous };
        let choice = choose(longer, &Selection::of(longer), longer.model.stepping(stepping), given, Effort::Pilot)?;
        within_cutoff(&choice.problem, &choice.solution, &tables::kernels(&choice.problem, &choice.solution)?)
    }

    /// Accelerations come from differences, which must follow both the vibrations and the friction.
    pub(super) fn too_coarse(&self) -> Option<Finding> {
        let (friction, dt) = (
            tables::friction(self.problem, self.solution).filter(|_| self.sketch.model.inertial)?,
            self.problem.overall().dt,
        );
        if friction.value.abs() * dt > DAMPED || self.found.forgets {
            let cause = "The velocities are forgotten within a frame, so there is no inertia to see.";
            let remedies = [Remedy::Inertia(false), Remedy::Sampling(Sampling::Equilibrium)];
            return Some(Finding::new(cause).trying(remedies).otherwise("Record more often."));
        }
        (self.problem.stiffness(self.solution.means()) * dt * dt > STIFF && !self.found.stepping.is_stepped(false))
            .then(|| {
                Finding::new("The forces change too much within a frame to give accelerations.")
                    .trying([Remedy::Sampling(Sampling::Equilibrium)])
                    .otherwise("Record more often.")
            })
    }

    pub(super) fn unrelated_forces(&self) -> Option<Finding> {
        self.found.matched.filter(|own| own.unexplained > 1.0 - UNEXPLAINED).map(|_| {
            Finding::new("The stored forces have next to nothing to do with the pairs.").trying([Remedy::NoForces])
        })
    }

    /// One update ends with its noise, which leaves no hole among the pair distances that is not much wider than itself.
    fn steps_would_fill_the_core(&self) -> bool {
        let (pairs, data) = (&self.problem.basis().pairs, self.sketch.data());
        let (hole, near) = (pairs.hull()[0], pairs.quantile(CLOSEST));
        let missing = CLOSEST * data.pairs.unwrap_or(0) as f64 * (hole / near).powi(data.dimension as i32);
        let is_stepped = self.found.stepping == Stepping::Discrete && !self.sketch.model.inertial;
        is_stepped && missing > EMPTY && hole < FILLED * (4.0 * self.solution.nu * self.problem.overall().dt).sqrt()
    }

    pub(super) fn far_apart(&self) -> Option<Finding> {
        let lost = self.found.per_nu
            || self
                .solution
                .estimate
                .is_some_and(|estimate| estimate.is_lost() && estimate.residual > NOISY * estimate.raw);
        let timed = self.sketch.model.sampling == Sampling::Trajectory && self.found.matched.is_none();
        (timed && (lost || self.sketch.census.motion.frames_are_unrelated() || self.steps_would_fill_the_core())).then(|| {
            let (cause, otherwise) = match self.found.missed > 0.0 && !self.sketch.data().ids {
                true => (
                    "The frames cannot be related: too many particles come and go, or the frames are too far apart.",
                    "Record the identities.",
                ),
                false => ("The frames are too far apart to be related.", "Record more often."),
            };
            Finding::new(cause)
                .trying([Sampling::Equilibrium, Sampling::Independent].map(Remedy::Sampling))
                .otherwise(otherwise)
        })
    }
}

/// The part of each of the `kernels` that the cutoff ends, with the root mean square of the whole.
fn within_cutoff(problem: &Problem, solution: &Solution, kernels: &[Kernel]) -> Result<Vec<(Kernel, f64)>> {
    let is_charged = problem.groups[0].unknowns().coulomb().is_some();
    let short = if is_charged { tables::short_kernels(problem, solution)? } else { kernels.to_vec() };
    Ok(short.into_iter().zip(kernels.iter().map(|kernel| kernel.mean_square(|_, phi, _| phi).sqrt())).collect())
}
