//! The time rule for overdamped particles without identities.

use faer::Col;

use super::{Choice, Chooser, Found};
use crate::equations::{NormalEquations, View};
use crate::rules::{Problem, SteppedWithoutIds};
use crate::solve::{Fluctuations, Solver};
use crate::{Cause, Coupling, Estimate, Result, Stepping};

/// Without identities, steps change the shape of the force about this many times as much as its size. Like the next
/// two, it is tuned: see `tests/fit/stepped.rs`.
const UNSHAPED: f64 = 2.5;
/// A correction of first order is trusted to change the force, or to raise ν, by no more than this factor.
const MOST_GAIN: f64 = 2.0;
/// A count that varies more than this share of missed particles would make it has other causes. In a dense liquid, the
/// force errs by up to so many times the share. Both are tuned: see `tests/fit/tracks.rs`.
const MOST_MISSED: f64 = 0.2;
const PER_MISSED: f64 = 2.0;

impl Chooser<'_> {
    /// Without identities a stepped model is known only to first order in the step, from the solution for continuous
    /// motion. Nothing can tell the two apart, and where steps are mostly noise that order is too rough to bound the
    /// difference. Stepped models nearly always record identities, so the motion is then taken to be continuous.
    pub(super) fn anonymous(&self, problem: Problem) -> Result<Choice> {
        let mut solution = self.solve(&problem, Estimate::ZERO, self.effort)?;
        solution.allow(Cause::Missed, PER_MISSED * self.missed());
        let (asked, dt) = (self.model.stepping == Some(Stepping::Discrete), problem.overall().dt);
        let choice = |problem, solution, stepping| {
            Ok(Choice { problem, solution, found: Found { stepping, ..Found::default() } })
        };
        let c: Vec<Col<f64>> = solution.means().cloned().collect();
        let noisy = dt * problem.force_squared(&c) < solution.nu * problem.overall().coordinates;
        if self.model.stepping == Some(Stepping::Continuous) || (noisy && !asked) {
            return choice(problem, solution, Stepping::Continuous);
        }
        // That rule is right for the force's own energy, and for little else, so it sets only the size.
        let stepped = self.views.sums(View::AlongSteps)?.iter().zip(&c);
        let stepped: f64 = stepped.map(|(sums, c)| NormalEquations::plain(sums).force_squared(c)).sum();
        let gain =
            (problem.force_squared(&c) / stepped.max(f64::MIN_POSITIVE)).clamp(MOST_GAIN.recip(), MOST_GAIN) - 1.0;
        if noisy {
            // The noise of a step has not yet been damped by the drift.
            let nu = self.given.nu.unwrap_or(solution.nu / (1.0 + dt * problem.stiffness(&c)).max(MOST_GAIN.recip()));
            let late = self.problem(SteppedWithoutIds { nu, force: c })?;
            let fluctuations = Fluctuations::of(self.sketch, &late, Estimate::ZERO);
            let mut other = Solver::new(&late, self.model)?.solve(Some(nu), fluctuations.as_ref(), self.effort)?;
            other.strengthen(&late, Cause::Stepping, gain);
            let other = other.with_errors_of(&solution, &late, Cause::Stepping);
            return choice(late, other, Stepping::Discrete);
        }
        if !asked && (UNSHAPED * gain).powi(2) * problem.mean_square(&c) < solution.variance(&problem) {
            return choice(problem, solution, Stepping::Continuous);
        }
        solution.allow(Cause::Stepping, UNSHAPED / 2.0 * gain.abs());
        if asked {
            solution.strengthen(&problem, Cause::Stepping, gain);
        } else {
            solution.allow_shift(Cause::Stepping, c.iter().map(|c| gain * c).collect());
        }
        choice(problem, solution, if asked { Stepping::Discrete } else { Stepping::Either })
    }

    /// Without identities, particles that were missed cannot be told from those that came and went, and their pull is
    /// lacking from a sum. This is the share that would make the count vary as it does: its variance over its mean.
    fn missed(&self) -> f64 {
        let varying =
            self.views.parts().filter(|part| part.segment.turnover && self.sketch.coupling() == Coupling::Sum);
        let mut sum = crate::sketch::Tally::default();
        varying.flat_map(|part| &part.blocks).for_each(|(_, block)| sum.add(block.tally));
        if sum.time == 0.0 {
            return 0.0;
        }
        (1.0 + 2.0 * sum.all_pairs / sum.particles - sum.particles / sum.time).clamp(0.0, MOST_MISSED)
    }
}
