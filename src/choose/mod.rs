//! Chooses the time rule, and solves its equations. Where the data leave a choice open, the band covers the others.

mod accelerations;
mod anonymous;
mod forces;
mod nu_by_species;
mod steps;
mod thresholds;
mod tracked;

use crate::equations::{Selection, Views};
use crate::rules::{FreshSamples, Ito, Problem, Regression, Rule, Stationary};
use crate::solve::{Effort, Fluctuations, NuEstimate, Solution, Solver};
use crate::terms::Field;
use crate::{Cause, Error, Estimate, Given, Model, Result, Sampling, Sketch, Stepping};
use accelerations::Accelerations;
use forces::Matched;

/// Fresh samples fix ν only if E changes by this many standard deviations. Tuned: see `tests/fit/fresh.rs`.
const CHANGING: f64 = 5.0;
/// The weaker modes of an average over the neighbours lose this many times the share of it that is scatter. Tuned: see
/// `tests/fit/stepped.rs`.
const WEAKER_MODES: f64 = 3.0;
/// In a liquid, missed particles weaken the force by some four times their share. Making up for that assumes that they
/// are like the rest, though a tracker loses crowded ones more. This allows for them to be unlike by a sixth.
const PER_MISSED: f64 = 4.0 / 6.0;

pub(crate) struct Choice {
    pub problem: Problem,
    pub solution: Solution,
    pub found: Found,
}

#[derive(Default)]
pub(crate) struct Found {
    pub stepping: Stepping,
    /// Whether the solution is φ/ν: in a stationary state seen at long intervals, that is all there is.
    pub per_nu: bool,
    /// The variance of the error in a position.
    pub localisation: Option<Estimate>,
    pub counts_self: bool,
    /// Whether what the fit leaves over lasts from frame to frame.
    pub persists: bool,
    /// At order 2, whether the velocities are forgotten within a frame or two.
    pub forgets: bool,
    /// The share of an average over the neighbours that is noise, because some were missed.
    pub scatter: f64,
    /// The share of the particles that is missed, if the solver had to make up for it.
    pub missed: f64,
    /// Whether an equilibrium seems not to have settled.
    pub restless: bool,
    /// If stored forces were fitted.
    pub matched: Option<Matched>,
    /// For the user.
    pub remarks: Vec<String>,
}

struct Chooser<'a> {
    sketch: &'a Sketch,
    model: Model,
    views: Views<'a>,
    given: Given,
    effort: Effort,
}

/// The `model` is the sketch's, or that with the stepping settled.
pub(crate) fn choose(
    sketch: &Sketch,
    selection: &Selection,
    model: Model,
    given: Given,
    effort: Effort,
) -> Result<Choice> {
    let chooser = |missed, effort| {
        Views::new(sketch, &selection.parts, missed).map(|views| Chooser { sketch, model, views, given, effort })
    };
    let mut choice = chooser(selection.missed.as_ref(), effort)?.choose()?;
    if let Some(missed) = &selection.missed {
        choice.found.missed = missed.share;
        choice.solution.doubt_size(&choice.problem, Cause::Missed, PER_MISSED * missed.share);
        if !missed.is_sure {
            choice.solution.cover(Cause::Missed, &chooser(None, Effort::Pilot)?.choose()?.solution);
        }
    }
    choice.found.restless = selection.restless;
    Ok(choice)
}

impl Chooser<'_> {
    fn choose(&self) -> Result<Choice> {
        let Self { sketch, model, given, .. } = self;
        let mut choice = match model.sampling {
            _ if sketch.has_forces() => self.matched(),
            Sampling::Equilibrium => self.at_rest(Stationary, given.kt.unwrap_or(1.0), false),
            Sampling::Independent => self.fresh(),
            Sampling::Trajectory if model.inertial => self.inertial(),
            Sampling::Trajectory if sketch.census.density => self.mean_field(),
            Sampling::Trajectory => self.overdamped(),
        }?;
        if model.is_averaged() && sketch.census.motion.lost > 0 {
            choice.found.scatter = self.scatter_of_averages(&choice);
            choice.solution.allow(Cause::Missed, WEAKER_MODES * choice.found.scatter);
        }
        Ok(choice)
    }

    /// For particles that share one ν.
    fn problem(&self, rule: impl Rule + 'static) -> Result<Problem> {
        Problem::new(rule, &self.views, &[])
    }

    /// Solves for the given ν, or for that of the motion less what is known to be localisation: its value and its
    /// error.
    fn solve(&self, problem: &Problem, localisation: Estimate, effort: Effort) -> Result<Solution> {
        let fluctuations = Fluctuations::of(self.sketch, problem, localisation);
        Solver::new(problem, self.model)?.solve(self.given.nu, fluctuations.as_ref(), effort)
    }

    fn at_rest(&self, rule: impl Rule + 'static, nu: f64, per_nu: bool) -> Result<Choice> {
        let problem = self.problem(rule)?;
        let solution = Solver::new(&problem, self.model)?.solve(Some(nu), None, self.effort)?;
        Ok(Choice { problem, solution, found: Found { per_nu, ..Found::default() } })
    }

    fn fresh(&self) -> Result<Choice> {
        if let Some(nu) = self.given.nu {
            return self.at_rest(FreshSamples { changing: true }, nu, false);
        }
        let (problem, data) = (self.problem(FreshSamples { changing: true })?, self.sketch.data());
        let spread = problem.basis().terms.iter().find_map(|term| term.get::<Field>()).map_or(1.0, |field| field.scale);
        let solution = match FreshSamples::change_seen(&problem.groups[0])? > CHANGING {
            true => Solver::new(&problem, self.model)?
                .solve_for_likeliest_nu(spread.powi(2) * data.runs as f64 / data.duration)?,
            false => None,
        };
        match solution {
            Some(solution) => Ok(Choice { problem, solution, found: Found::default() }),
            None => self.at_rest(FreshSamples { changing: false }, 1.0, true),
        }
    }

    /// A density has no noise of its own, which would show ν.
    fn mean_field(&self) -> Result<Choice> {
        let no_nu =
            || Error::new("a density has no noise of single particles, from which ν could be found", "Give --nu");
        self.at_rest(Ito::default(), self.given.nu.ok_or_else(no_nu)?, false)
    }

    fn overdamped(&self) -> Result<Choice> {
        let (problem, unknown) = (self.problem(Ito::default())?, self.given.nu.is_none());
        let still = Fluctuations::of(self.sketch, &problem, Estimate::ZERO).is_none();
        if unknown && (still || self.sketch.census.motion.frames_are_unrelated()) {
            return self.at_rest(Stationary, 1.0, true);
        }
        let choice = if self.sketch.is_tracked() { self.tracked(problem)? } else { self.anonymous(problem)? };
        let stepped = choice.found.stepping.is_stepped(self.model.is_averaged());
        if unknown && !stepped && choice.solution.estimate.is_some_and(NuEstimate::is_lost) {
            return self.at_rest(Stationary, 1.0, true);
        }
        Ok(choice)
    }

    fn inertial(&self) -> Result<Choice> {
        let (tracks, tracking) =
            (Accelerations::new(self.views.integrals())?, self.views.integrals()[0].unknowns.basis.tracking);
        let stepping = self.model.stepping.unwrap_or_else(|| tracks.stepping());
        let solve = |stepped: bool, persistent: f64, effort: Effort| {
            let mut rule = Regression::accelerations(tracking, stepped, tracks.overlap());
            rule.persistent = persistent;
            self.regression(rule, tracks.localisation(stepped), &[], effort)
        };
        let stepped = stepping.is_stepped(self.model.is_averaged());
        let (problem, mut solution) = solve(stepped, tracks.persistent(), self.effort)?;
        if stepping == Stepping::Either {
            solution.cover(Cause::Stepping, &solve(!stepped, 0.0, Effort::Pilot)?.1);
        }
        let (localisation, persists) = (tracks.localisation(stepped), tracks.persistent() > 0.0);
        Ok(Choice {
            problem,
            solution,
            found: Found { stepping, localisation, persists, forgets: tracks.forgets(), ..Found::default() },
        })
    }

    /// The rule takes the `localisation` off its sums, and only the error of that is left for ν.
    fn regression(
        &self,
        mut rule: Regression,
        localisation: Option<Estimate>,
        nu_ratios: &[f64],
        effort: Effort,
    ) -> Result<(Problem, Solution)> {
        let Estimate { value, sd } = localisation.unwrap_or(Estimate::ZERO);
        rule.localisation = value;
        let problem = Problem::new(rule, &self.views, nu_ratios)?;
        let sd = sd * rule.nu_of_localisation(problem.basis().tracking, problem.overall().dt);
        let solution = self.solve(&problem, Estimate { value: 0.0, sd }, effort)?;
        Ok((problem, solution))
    }
}
