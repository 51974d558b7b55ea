//! Chooses the time rule, and solves its equations. Where the data leave a choice open, the band covers the others.

mod anonymous;
mod tracked;

use super::accelerations::Inertial;
use super::noises::Noises;
use super::nu::{self, Motion};
use super::regression::Rule;
use super::solution::Solution;
use super::solver::{Solver, Weighing};
use super::system::{Part, System};
use crate::{Estimate, Given, Model, Result, Sampling, Sketch, Stepping};

/// Fresh samples fix ν only if E changes by this many standard deviations.
const CHANGING: f64 = 5.0;

pub(super) struct Choice {
    pub system: System,
    pub solution: Solution,
    pub found: Found,
}

#[derive(Default)]
pub(super) struct Found {
    pub stepping: Stepping,
    /// Whether the solution is φ/ν: in a stationary state seen at long intervals, that is all there is.
    pub per_nu: bool,
    /// The variance of the error in a position.
    pub blur: Option<Estimate>,
    pub counts_self: bool,
    /// Whether what the fit leaves over lasts from frame to frame.
    pub persists: bool,
    /// At order 2, whether the velocities are forgotten within a frame or two.
    pub forgets: bool,
    /// The share of an average over the neighbours that is noise, because some were missed.
    pub scatter: f64,
    /// For the user.
    pub remarks: Vec<String>,
}

pub(super) struct Chooser<'a> {
    pub sketch: &'a Sketch,
    /// The sketch's, or that with the stepping settled.
    pub model: Model,
    pub parts: &'a [Part<'a>],
    pub given: Given,
    /// Without it, the pilot priors alone are used.
    pub thorough: bool,
}

impl Chooser<'_> {
    pub fn choose(&self) -> Result<Choice> {
        let (system, model) = (System::new(self.parts, self.sketch, Noises::default())?, self.model);
        let mut choice = match model.sampling {
            Sampling::Equilibrium => self.stationary(system, self.given.kt.unwrap_or(1.0), false),
            Sampling::Independent => self.fresh(system),
            Sampling::Trajectory if model.inertial => self.inertial(system),
            Sampling::Trajectory => self.overdamped(system),
        }?;
        if model.is_averaged() && self.sketch.census.motion.lost > 0 {
            choice.found.scatter = self.scatter_of_averages(&choice);
            // The weaker modes of the force lose more than that share.
            choice.solution.pair.bias += 3.0 * choice.found.scatter;
        }
        Ok(choice)
    }

    fn stationary(&self, system: System, nu: f64, per_nu: bool) -> Result<Choice> {
        let solution = Solver::new(&system, self.model, false)?.solve(Some(nu), None, self.thorough)?;
        Ok(Choice { system, solution, found: Found { per_nu, ..Found::default() } })
    }

    fn fresh(&self, system: System) -> Result<Choice> {
        let (solver, data) = (Solver::new(&system, self.model, true)?, self.sketch.data());
        let solution = match &solver.weighing {
            _ if self.given.nu.is_some() => Some(solver.solve(self.given.nu, None, self.thorough)?),
            Weighing::Replicates(replicates) if replicates.change_seen()? > CHANGING => solver
                .solve_fresh(replicates, system.common.terms.field.scale.powi(2) * data.runs as f64 / data.duration)?,
            _ => None,
        };
        match solution {
            Some(solution) => Ok(Choice { system, solution, found: Found::default() }),
            None => self.stationary(system, 1.0, true),
        }
    }

    fn overdamped(&self, system: System) -> Result<Choice> {
        let known = self.given.nu;
        if known.is_none()
            && (Motion::of(self.sketch, &system).is_none() || self.sketch.census.motion.frames_are_unrelated())
        {
            return self.stationary(system, 1.0, true);
        }
        let choice = if self.sketch.census.is_followed() { self.tracked(system)? } else { self.anonymous(system)? };
        if known.is_none()
            && choice.found.stepping != Stepping::Discrete
            && !choice.system.regressed
            && choice.solution.estimate.is_some_and(nu::Estimate::is_lost)
        {
            return self.stationary(choice.system, 1.0, true);
        }
        Ok(choice)
    }

    fn continuous(&self, system: &System, blur: Option<Estimate>, thorough: bool) -> Result<Solution> {
        let blurred = blur.map(|blur| Motion::Steps(&system.steps, [blur.value, blur.sd].map(|blur| blur / system.dt)));
        let motion = blurred.or_else(|| Motion::of(self.sketch, system));
        Solver::new(system, self.model, true)?.solve(self.given.nu, motion.as_ref(), thorough)
    }

    fn inertial(&self, system: System) -> Result<Choice> {
        let (tracks, tracking) = (Inertial::new(&system)?, system.common.terms.tracking);
        let stepping = self.model.stepping.unwrap_or_else(|| tracks.stepping());
        let solve = |system: System, stepped: bool, thorough: bool| {
            self.regression(
                system,
                &Rule::accelerations(tracking, stepped, tracks.overlap()),
                tracks.blur(stepped),
                thorough,
            )
        };
        let stepped = stepping.is_stepped(self.model.is_averaged());
        let (own, other) = match stepping {
            Stepping::Continuous => (system, None),
            _ if stepped => (system.stepped(self.parts, self.sketch)?, Some(system)),
            _ => system.stepped(self.parts, self.sketch).map(|other| (system, Some(other)))?,
        };
        let (system, mut solution) = solve(System { lasting: tracks.lasting(), ..own }, stepped, self.thorough)?;
        if let Some(other) = other.filter(|_| stepping == Stepping::Either) {
            solution.cover(&solve(other, !stepped, false)?.1);
        }
        Ok(Choice {
            system,
            solution,
            found: Found {
                stepping,
                blur: tracks.blur(stepped),
                persists: tracks.lasting() > 0.0,
                forgets: tracks.forgets(),
                ..Found::default()
            },
        })
    }

    fn regression(
        &self,
        sums: System,
        rule: &Rule,
        blur: Option<Estimate>,
        thorough: bool,
    ) -> Result<(System, Solution)> {
        let (doubt, system) = (
            blur.map_or(0.0, |blur| blur.sd * rule.nu_of_blur(sums.dt)),
            rule.apply(sums, blur.map_or(0.0, |blur| blur.value)),
        );
        let motion = Motion::Steps(&system.steps, [0.0, doubt]);
        let solution = Solver::new(&system, self.model, true)?.solve(self.given.nu, Some(&motion), thorough)?;
        Ok((system, solution))
    }
}
