//! The time rule for overdamped particles with identities, and what their steps say of the noise.

use super::steps::{self, StepRegressions, Steps};
use super::{Choice, Chooser, Found, nu_by_species};
use crate::equations::View;
use crate::rules::{Ito, Midpoint, Problem, Regression, UnevenWork};
use crate::solve::{Effort, Solution};
use crate::{Cause, Estimate, Result, Stepping};

/// From this error of the trapezoid rule on, frames are far enough apart to try a regression of the steps. That is
/// taken if it leaves less than this share of the variance. Both are tuned: see `tests/fit/exact.rs`.
const COARSE: f64 = 1e-4;
const SHARPER: f64 = 0.5;

/// What the steps show of the noise.
#[derive(Default)]
struct Noise {
    localisation: Option<Estimate>,
    ito: Ito,
    /// The ν of each group over the mean; empty if they share one.
    nu_ratios: Vec<f64>,
}

impl Chooser<'_> {
    pub(super) fn tracked(&self, problem: Problem) -> Result<Choice> {
        let (Choice { mut problem, mut solution, mut found }, noise, mut steps) = self.with_noise(problem)?;
        let (model, variance, mut is_sure) = (self.model, noise.localisation.map_or(0.0, |own| own.value), true);
        if model.is_averaged() && model.stepping != Some(Stepping::Continuous) {
            let left;
            (found.counts_self, is_sure, left) = steps::counts_self(self.views.sums(View::Starts)?)?;
            steps.iter_mut().for_each(|steps| steps.variance = steps.variance.min(left));
        }
        found.stepping = model.stepping.unwrap_or_else(|| match &steps {
            _ if problem.overall().moments.is_none() => Stepping::Continuous,
            Some(steps) => steps.stepping(variance, !model.is_averaged()),
            None => Stepping::Either,
        });
        let open = found.stepping == Stepping::Either && steps.as_ref().is_none_or(Steps::stepping_matters);
        let stepped = |counts_self: bool, effort: Effort| {
            let mut rule = Regression::steps(counts_self);
            rule.persistent = noise.ito.persistent;
            self.regression(rule, noise.localisation, &noise.nu_ratios, effort)
        };
        if found.stepping.is_stepped(model.is_averaged()) {
            let (own, mut better) = stepped(found.counts_self, self.effort)?;
            if open {
                better.cover(Cause::Stepping, &solution);
            }
            if !is_sure {
                better.cover(Cause::CountsSelf, &stepped(!found.counts_self, Effort::Pilot)?.1);
                found.remarks.push(
                    "the data cannot tell whether a particle counts itself among its neighbours; the band covers both"
                        .into(),
                );
            }
            (problem, solution) = (own, better);
        } else {
            found.counts_self = false;
            if problem.groups[0].unknowns().receiver.is_some() {
                let rule = UnevenWork::new(noise.ito, solution.nu, &problem, &solution.pilots);
                problem = Problem::new(rule, &self.views, &noise.nu_ratios)?;
                solution = self.continuous(&problem, noise.localisation, self.effort)?;
            }
            if let Some(steps) =
                steps.as_ref().filter(|_| noise.localisation.is_none() && !found.persists && !problem.is_thinned())
            {
                solution = self.sharper(&problem, steps, &noise.nu_ratios, solution)?;
            }
            if open {
                // Of two pilots, each would follow the noise of its own sample of the pairs.
                let effort = if problem.is_thinned() { self.effort } else { Effort::Pilot };
                solution.cover(Cause::Stepping, &stepped(false, effort)?.1);
            }
        }
        if let Some(steps) = steps {
            solution.strengthen(&problem, Cause::Localisation, steps.weakening(variance));
            solution.allow(Cause::Localisation, steps.widening(variance) - solution.relative_allowance());
        }
        if !noise.nu_ratios.is_empty() {
            found.remarks.push(nu_by_species::remark(&problem, solution.nu));
        }
        Ok(Choice { problem, solution, found })
    }

    fn continuous(&self, problem: &Problem, localisation: Option<Estimate>, effort: Effort) -> Result<Solution> {
        let (Estimate { value, sd }, dt) = (localisation.unwrap_or(Estimate::ZERO), problem.overall().dt);
        self.solve(problem, Estimate { value: value / dt, sd: sd / dt }, effort)
    }

    /// The solution for continuous motion, with the noise that the steps show: a localisation error, a force that was
    /// left out, or another ν for each species.
    fn with_noise(&self, mut problem: Problem) -> Result<(Choice, Noise, Option<Steps>)> {
        // The first solution is most often the last, except with species.
        let effort = if problem.groups[0].unknowns().receiver.is_some() { Effort::Pilot } else { self.effort };
        let regressions = StepRegressions::new(self.views.integrals())?;
        let look = |problem: &Problem, solution: &Solution| regressions.as_ref()?.under(problem, solution);
        let mut solution = self.continuous(&problem, None, effort)?;
        let (mut steps, mut noise) = (look(&problem, &solution), Noise::default());
        if let Some(steps) = &steps {
            (noise.localisation, noise.ito.persistent) = (steps.localisation(), steps.persistent());
        }
        if let Some(rough) = noise.localisation.filter(|_| noise.ito.persistent == 0.0) {
            let pilot = self.continuous(&problem, Some(rough), Effort::Pilot)?;
            noise.localisation = look(&problem, &pilot).and_then(|steps| steps.sharper_localisation(rough, &pilot));
        }
        noise.nu_ratios = nu_by_species::ratios(&problem, &solution, noise.localisation.map_or(0.0, |own| own.value));
        let (localisation, persists) = (noise.localisation, noise.ito.persistent > 0.0);
        if localisation.is_some() || persists || !noise.nu_ratios.is_empty() {
            problem = Problem::new(noise.ito, &self.views, &noise.nu_ratios)?;
            solution = self.continuous(&problem, localisation, effort)?;
            steps = look(&problem, &solution);
        }
        Ok((Choice { problem, solution, found: Found { localisation, persists, ..Found::default() } }, noise, steps))
    }

    /// A mean over only some of the neighbours scatters about that over all, which weakens a regression on it. This is
    /// the share of the fitted force's square that is such scatter.
    pub(super) fn scatter_of_averages(&self, Choice { problem, solution, .. }: &Choice) -> f64 {
        let (data, motion, c) = (self.sketch.data(), &self.sketch.census.motion, || solution.means());
        // An interval lacks those that either of its frames does.
        let missed = motion.lost as f64 / (motion.lost + motion.kept).max(1) as f64
            * if self.model.inertial { 1.0 } else { 2.0 };
        let particles = problem.overall().coordinates / data.dimension as f64;
        let neighbours = 2.0 * data.pairs.unwrap_or(0) as f64 * problem.overall().dt / particles;
        (missed * particles * problem.mean_square(c()) / (neighbours.max(1.0) * problem.force_squared(c()))).min(1.0)
    }

    /// The solution of the [`Midpoint`] rule, where that is much the better.
    fn sharper(&self, problem: &Problem, steps: &Steps, nu_ratios: &[f64], solution: Solution) -> Result<Solution> {
        let Some(errors) = steps.errors_of_midpoint().filter(|errors| errors.weakening > COARSE) else {
            return Ok(solution);
        };
        let midpoint = Problem::new(Midpoint { persistent: errors.persistent }, &self.views, nu_ratios)?;
        let mut other = self.continuous(&midpoint, None, self.effort)?;
        other.strengthen(problem, Cause::FrameSpacing, errors.weakening);
        other.allow(Cause::FrameSpacing, errors.shared_noise);
        Ok(if other.variance(problem) < SHARPER * solution.variance(problem) { other } else { solution })
    }
}
