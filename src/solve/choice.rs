//! Chooses the time rule, and solves its equations. Where the data leave a choice open, the band covers the others.

use super::accelerations::Inertial;
use super::nu::{self, Motion};
use super::regression::Rule;
use super::solution::{Solution, size};
use super::solver::{Solver, Weighing};
use super::system::{Part, System};
use super::tracks::{self, Overdamped};
use crate::{Coupling, Estimate, Given, Model, Result, Sampling, Sketch, Stepping};

/// Fresh samples fix ν only if E changes by this many standard deviations.
const CHANGING: f64 = 5.0;
/// Without identities, steps change the shape of the force about this many times as much as its size.
const UNSHAPED: f64 = 2.5;
/// A count that varies more than this share of missed particles would make it has other causes.
const MISSED: f64 = 0.2;
/// From this error of the trapezoid rule on, frames are far enough apart to try a regression of the steps.
const COARSE: f64 = 1e-4;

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
        let (system, model) = (System::new(self.parts, self.sketch)?, self.model);
        match model.sampling {
            Sampling::Equilibrium => self.stationary(system, self.given.kt.unwrap_or(1.0), false),
            Sampling::Independent => self.fresh(system),
            Sampling::Trajectory if model.inertial => self.inertial(system),
            Sampling::Trajectory => self.overdamped(system),
        }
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

    fn tracked(&self, mut system: System) -> Result<Choice> {
        // The first solution is most often the last, except with species.
        let (model, several) = (self.model, system.common.kernels.len() > 1);
        let mut solution = self.continuous(&system, None, self.thorough && !several)?;
        let mut tracks = Overdamped::new(&system, &solution)?;
        let (mut blur, lasting) = tracks.as_ref().map_or((None, 0.0), |tracks| (tracks.blur(), tracks.lasting()));
        let persists = lasting > 0.0;
        system.lasting = lasting;
        if let Some(rough) = blur.filter(|_| !persists) {
            let pilot = self.continuous(&system, blur, false)?;
            blur = Overdamped::new(&system, &pilot)?.and_then(|tracks| tracks.sharper_blur(rough, &pilot));
        }
        if blur.is_some() || persists {
            solution = self.continuous(&system, blur, self.thorough && !several)?;
            tracks = Overdamped::new(&system, &solution)?;
        }

        let (variance, mut counts_self) = (blur.map_or(0.0, |blur| blur.value), Some(false));
        if model.is_averaged() && model.stepping != Some(Stepping::Continuous) {
            let noise;
            (counts_self, noise) = tracks::counts_self(&system.stepped(self.parts, self.sketch)?)?;
            tracks.iter_mut().for_each(|tracks| tracks.variance = tracks.variance.min(noise));
        }
        let stepping = model.stepping.unwrap_or_else(|| match &tracks {
            _ if system.steps.close.is_none() => Stepping::Continuous,
            // Random partners change from frame to frame, which would pass for a change of the drift.
            Some(tracks) if !system.is_thinned() => tracks.stepping(variance, !model.is_averaged()),
            _ => Stepping::Either,
        });
        let open = stepping == Stepping::Either && tracks.as_ref().is_none_or(|tracks| tracks.matters());
        let stepped = |system: &System, counts_self: bool, thorough: bool| {
            let sums = System { lasting, ..system.stepped(self.parts, self.sketch)? };
            self.regression(sums, &Rule::steps(counts_self), blur, thorough)
        };
        let mut found = Found { stepping, blur, persists, ..Found::default() };
        if stepping.is_stepped(model.is_averaged()) {
            found.counts_self = counts_self == Some(true);
            let (own, mut better) = stepped(&system, found.counts_self, self.thorough)?;
            if open {
                better.cover(&solution);
            }
            if counts_self.is_none() {
                better.cover(&stepped(&system, true, false)?.1);
            }
            (system, solution) = (own, better);
        } else {
            if several {
                system = system.with_uneven_work(solution.nu, &solution.pilot, self.sketch.data().dimension);
                solution = self.continuous(&system, blur, self.thorough)?;
            }
            if let Some(tracks) = tracks.as_ref().filter(|_| blur.is_none() && !persists && !system.is_thinned()) {
                solution = self.sharper(&system, tracks, solution)?;
            }
            if open {
                solution.cover(&stepped(&system, false, false)?.1);
            }
        }
        if let Some(tracks) = tracks {
            solution.strengthen(system.common.terms.between_columns(), tracks.weakening(variance));
            solution.pair.bias = solution.pair.bias.max(tracks.widening(variance));
        }
        Ok(Choice { system, solution, found })
    }

    /// With little noise, pairs that race through the splines between two frames spoil the time integral of A. Each
    /// particle's own step is still smooth, so a regression of the steps may do better.
    fn sharper(&self, system: &System, tracks: &Overdamped, solution: Solution) -> Result<Solution> {
        let Some([weakening, shared]) = tracks.errors_of_regression().filter(|[weakening, _]| *weakening > COARSE)
        else {
            return Ok(solution);
        };
        let (mut other, mass) =
            (self.continuous(&tracks.regression(system), None, self.thorough)?, system.common.mass());
        other.strengthen(system.common.terms.between_columns(), weakening);
        other.pair.bias += shared;
        Ok(if 2.0 * other.variance(&mass) < solution.variance(&mass) { other } else { solution })
    }

    /// Without identities a stepped model is known only to first order in the step, from the solution for continuous
    /// motion. Nothing can tell the two apart, and where steps are mostly noise that order is too rough to bound the
    /// difference. Stepped models nearly always record identities, so the motion is then taken to be continuous.
    fn anonymous(&self, system: System) -> Result<Choice> {
        let mut solution = self.continuous(&system, None, self.thorough)?;
        // In a dense liquid, the force errs by up to twice that share.
        solution.pair.bias += 2.0 * self.missed();
        let asked = self.model.stepping == Some(Stepping::Discrete);
        let choice =
            |system, solution, stepping| Ok(Choice { system, solution, found: Found { stepping, ..Found::default() } });
        let noisy = system.dt * system.force_squared(&solution.pair.mean) < solution.nu * system.coordinates;
        if self.model.stepping == Some(Stepping::Continuous) || (noisy && !asked) {
            return choice(system, solution, Stepping::Continuous);
        }
        let stepped = match system.stepped(self.parts, self.sketch) {
            Ok(stepped) => stepped,
            Err(error) if asked => return Err(error),
            Err(_) => return choice(system, solution, Stepping::Continuous),
        };
        // That rule is right for the force's own energy, and for little else, so it sets only the size.
        let (c, mass) = (solution.pair.mean.clone(), system.common.mass());
        let gain = (system.force_squared(&c) / stepped.force_squared(&c).max(f64::MIN_POSITIVE)).clamp(0.5, 2.0);
        let shift = (gain - 1.0) * &c;
        if noisy {
            // The noise of a step has not yet been damped by the drift.
            let nu = self.given.nu.unwrap_or(solution.nu / (1.0 + (system.dt * system.stiffness_of(&c)).max(-0.5)));
            let late = system.with_late_noise(nu, &c, self.sketch.data().dimension);
            let motion = Motion::of(self.sketch, &late);
            let mut other = Solver::new(&late, self.model, true)?.solve(Some(nu), motion.as_ref(), self.thorough)?;
            other.strengthen(late.common.terms.between_columns(), gain - 1.0);
            other.take_errors(&solution, &mass);
            return choice(late, other, Stepping::Discrete);
        }
        if !asked && UNSHAPED.powi(2) * size(&shift, &mass) < solution.variance(&mass) {
            return choice(system, solution, Stepping::Continuous);
        }
        solution.pair.bias += UNSHAPED / 2.0 * (gain - 1.0).abs();
        if asked {
            solution.strengthen(system.common.terms.between_columns(), gain - 1.0);
        } else {
            solution.pair.others.push(shift);
        }
        choice(system, solution, if asked { Stepping::Discrete } else { Stepping::Either })
    }

    /// Without identities, particles that were missed cannot be told from those that came and went, and their pull is
    /// lacking from a sum. This is the share that would make the count vary as it does: its variance over its mean.
    fn missed(&self) -> f64 {
        let varying = self.parts.iter().filter(|part| part.segment.turnover && self.sketch.coupling() == Coupling::Sum);
        let sums = varying.flat_map(|part| &part.blocks).map(|(_, block)| [block.time, block.sizes[0], block.sizes[2]]);
        let Some([time, count, pairs]) = sums.reduce(|a, b| [0, 1, 2].map(|k| a[k] + b[k])) else { return 0.0 };
        (1.0 + 2.0 * pairs / count - count / time).clamp(0.0, MISSED)
    }

    fn inertial(&self, system: System) -> Result<Choice> {
        let (tracks, tracking) = (Inertial::new(&system)?, system.common.terms.tracking);
        let stepping = self.model.stepping.unwrap_or_else(|| tracks.stepping());
        let solve = |system: System, stepped: bool, thorough: bool| {
            self.regression(system, &Rule::accelerations(tracking, stepped), tracks.blur(stepped), thorough)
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
