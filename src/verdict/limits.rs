//! Misfits of the set-up: edges that were not declared, a short cutoff, gaps in the tracks, and frames too far apart.

use super::{Case, FOUND, SURE, UNEXPLAINED, mean_square};
use crate::base::rounded;
use crate::base::statistics::Z;
use crate::choose::choose;
use crate::equations::Selection;
use crate::solve::{Effort, tables};
use crate::{Given, Kernel, Result, Sampling, Sketch, Stepping};

/// γ·dt from which on motion counts as overdamped.
const DAMPED: f64 = 0.8;
/// (ω·dt)² of the vibrations from which on differences cannot follow them. Derived: their error is then of order one.
const STIFF: f64 = 1.0;
/// With this share of scatter, an average over the neighbours is about 15% too weak.
const SCATTERED: f64 = 0.05;
/// A force is looked for from this multiple of the cutoff on, and counts there from this share of its mean square.
const BEYOND: f64 = 1.15;
const CUT_OFF: f64 = 0.1 * UNEXPLAINED;
/// Where nothing was seen beyond the cutoff, the force must have fallen to this share of its size at this share of it.
const FADED: f64 = 0.2;
const NEAR_THE_END: f64 = 0.97;
/// Frames are too far apart only if this share of the motion is noise.
const NOISY: f64 = 0.1;

impl Case<'_> {
    pub(super) fn edges(&self) -> Option<String> {
        let (census, data) = (&self.sketch.census, self.sketch.data());
        // Where stored forces are explained, the edges add nothing to them.
        if self.found.matched.is_some_and(|own| own.unexplained < CUT_OFF) {
            return None;
        }
        let mixed =
            self.found.per_nu || self.found.matched.is_some() || self.sketch.model.sampling == Sampling::Equilibrium;
        let diffused = if mixed || self.sketch.model.inertial {
            f64::INFINITY
        } else {
            (2.0 * self.solution.nu * data.duration / data.runs as f64).sqrt()
        };
        let open = census
            .edges
            .widths()
            .enumerate()
            .filter(|&(axis, _)| data.sides.as_ref().is_none_or(|sides| sides[axis].is_none()));
        let jumps = |axis: usize, width: f64| self.is_moving() && data.ids && census.motion.jumps_across(axis, width);
        let taper = self.problem.basis().taper.as_ref();
        let known = |axis: usize| {
            taper.is_some_and(|taper| census.edges.reached(axis).iter().all(|&x| taper.excludes(axis, x)))
        };
        let hard: Vec<(usize, f64)> = open
            .filter(|&(axis, width)| {
                jumps(axis, width) || (!known(axis) && census.edges.is_hard(axis, data.particles.max, diffused))
            })
            .collect();
        let side = |axis: usize| match (
            hard.iter().find(|edge| edge.0 == axis),
            data.sides.as_ref().and_then(|sides| sides[axis]),
        ) {
            (Some(&(_, side)), _) | (_, Some(side)) => rounded(side, 3),
            _ if hard.len() == 3 => rounded(hard[0].1, 3),
            _ => "inf".into(),
        };
        let mut sides: Vec<String> = (0..data.dimension).map(side).collect();
        if sides.iter().all(|side| *side == sides[0]) {
            sides.truncate(1);
        }
        let ends = |axis: usize| match hard.iter().any(|edge| edge.0 == axis) {
            true => {
                let [low, high] = census.edges.reached(axis);
                let unit = 10f64.powf((high - low).max(1e-100).log10().floor() - 2.0);
                [low, high].map(|end| rounded((end / unit).round() * unit + 0.0, 12)).join(":")
            }
            false => ":".into(),
        };
        let ends: Vec<String> = (0..if data.dimension > 3 { 1 } else { data.dimension }).map(ends).collect();
        let (sides, walls) =
            (sides.join(","), format!("--walls {}, or --window if they are the edges of the view", ends.join(",")));
        match (hard.is_empty(), hard.iter().any(|&(axis, width)| jumps(axis, width)), data.ids && !mixed) {
            (true, ..) => None,
            (_, true, _) => Some(format!(
                "Particles jump from one edge to the other, as in a periodic box. Try --box {sides}, or the exact sides."
            )),
            (_, _, true) => {
                Some(format!("Particles never pass certain edges, which reads as a false attraction. Try {walls}."))
            }
            _ => Some(format!(
                "Particles never pass certain edges, which reads as a false attraction. Try --box {sides}, or the exact sides, if they are periodic; else {walls}."
            )),
        }
    }

    pub(super) fn gaps(&self) -> Option<String> {
        (self.found.scatter > SCATTERED).then(|| {
            "Particles are missed, which weakens an average over the neighbours. Fill the gaps in the tracks by interpolation.".into()
        })
    }

    pub(super) fn short_cutoff(&self) -> Option<String> {
        let cutoff = self.problem.basis().cutoff?;
        let short = match &self.sketch.longer_cutoff {
            Some(longer) => self.kernels_of(longer).ok()?.iter().any(|kernel| {
                let beyond = |r: f64, phi: f64, sd: f64| {
                    if r > BEYOND * cutoff { (phi.abs() - FOUND * sd).max(0.0) } else { 0.0 }
                };
                mean_square(kernel, beyond) > CUT_OFF * mean_square(kernel, |_, phi, _| phi)
            }),
            // Nothing was seen beyond it, so only a force that is still strong there can give it away.
            None => self.kernels.iter().filter(|_| self.sketch.model.cutoff.is_none()).any(|kernel| {
                let (size, end) = (mean_square(kernel, |_, phi, _| phi).sqrt(), NEAR_THE_END * cutoff);
                kernel
                    .at(end)
                    .zip(kernel.band(end))
                    .is_some_and(|(phi, (low, high))| phi.abs() - SURE * (high - low) / (2.0 * Z) > FADED * size)
            }),
        };
        short.then(|| format!("The force reaches beyond the cutoff of {}. Try a longer --cutoff.", rounded(cutoff, 4)))
    }

    fn kernels_of(&self, longer: &Sketch) -> Result<Vec<Kernel>> {
        let given = if self.is_moving() { Given::default().nu(self.solution.nu) } else { self.given };
        let stepping = if self.found.stepping.is_stepped(false) { Stepping::Discrete } else { Stepping::Continuous };
        let choice = choose(longer, &Selection::of(longer), longer.model.stepping(stepping), given, Effort::Pilot)?;
        tables::kernels(&choice.problem, &choice.solution)
    }

    /// Accelerations come from differences, which must follow both the vibrations and the friction.
    pub(super) fn too_coarse(&self) -> Option<String> {
        let (friction, dt) = (
            tables::friction(self.problem, self.solution).filter(|_| self.sketch.model.inertial)?,
            self.problem.overall().dt,
        );
        if friction.value.abs() * dt > DAMPED || self.found.forgets {
            return Some("The velocities are forgotten within a frame, so there is no inertia to see. Leave out --order 2, or record more often.".into());
        }
        (self.problem.stiffness(self.solution.means()) * dt * dt > STIFF && !self.found.stepping.is_stepped(false)).then(|| {
            "The forces change too much within a frame to give accelerations. Record more often, or try --equilibrium for a thermal system.".into()
        })
    }

    pub(super) fn unrelated_forces(&self) -> Option<String> {
        self.found.matched.filter(|own| own.unexplained > 1.0 - UNEXPLAINED).map(|_| {
            "The stored forces have next to nothing to do with the pairs. Try --no-forces, to fit the positions.".into()
        })
    }

    pub(super) fn far_apart(&self) -> Option<String> {
        let lost = self.found.per_nu
            || self
                .solution
                .estimate
                .is_some_and(|estimate| estimate.is_lost() && estimate.residual > NOISY * estimate.raw);
        let timed = self.sketch.model.sampling == Sampling::Trajectory && self.found.matched.is_none();
        (timed && (lost || self.sketch.census.motion.frames_are_unrelated())).then(|| {
            "The frames are too far apart to be related. Try --equilibrium if they sample one, or --independent if each is a fresh sample; else record more often.".into()
        })
    }
}
