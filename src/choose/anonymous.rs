//! The time rule for overdamped particles without identities.

use faer::Col;

use super::{Choice, Chooser, Found};
use crate::equations::{NormalEquations, View};
use crate::rules::{Problem, SteppedWithoutIds};
use crate::solve::{Fluctuations, Solver};
use crate::{Cause, Estimate, Result, Stepping};

/// Without identities, steps change the shape of the force about this many times as much as its size. Like all that
/// follow, it is tuned: see `tests/fit/stepped.rs`.
const UNSHAPED: f64 = 2.5;
/// A correction of first order is trusted to change the force, or to raise ν, by no more than this factor.
const MOST_GAIN: f64 = 2.0;
/// Where steps are mostly noise, they change the force by about this many times dt over the relaxation time, of which the
/// correction of first order finds one part in so many.
const PER_STIFFNESS: f64 = 2.0;
const WHOLE_CORRECTION: f64 = 2.5;

impl Chooser<'_> {
    /// Without identities a stepped model is known only to first order in the step, from the solution for continuous
    /// motion. Nothing in the frames can tell the two apart. So unless the user or the file says which it is, the band
    /// covers both.
    pub(super) fn anonymous(&self, problem: Problem) -> Result<Choice> {
        // The rounding to pixels is the only error of the positions that is known.
        let (dt, pixels) = (problem.overall().dt, self.sketch.repairs.localisation());
        let mut solution = self.solve(&problem, Estimate { value: pixels / dt, sd: pixels / dt / 4.0 }, self.effort)?;
        let said = self.model.stepping.map(|own| own == Stepping::Discrete).or(self.sketch.is_stepped);
        let choice = |problem, solution, stepping| {
            Ok(Choice { problem, solution, found: Found { stepping, ..Found::default() } })
        };
        let c: Vec<Col<f64>> = solution.means().cloned().collect();
        let noisy = dt * problem.force_squared(&c) < solution.nu * problem.overall().coordinates;
        let is_lost =
            |share: f64| said.is_none() && share.powi(2) * problem.mean_square(&c) < solution.variance(&problem);
        if said == Some(false) || (noisy && is_lost(PER_STIFFNESS * dt * problem.stiffness(&c))) {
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
            if said.is_none() {
                solution.cover_beyond(&problem, Cause::Stepping, &other, WHOLE_CORRECTION);
                return choice(problem, solution, Stepping::Either);
            }
            let other = other.with_errors_of(&solution, &late, Cause::Stepping);
            return choice(late, other, Stepping::Discrete);
        }
        if is_lost(UNSHAPED * gain) {
            return choice(problem, solution, Stepping::Continuous);
        }
        solution.allow(Cause::Stepping, UNSHAPED / 2.0 * gain.abs());
        if said.is_some() {
            solution.strengthen(&problem, Cause::Stepping, gain);
        } else {
            solution.allow_shift(Cause::Stepping, c.iter().map(|c| gain * c).collect());
        }
        choice(problem, solution, if said.is_some() { Stepping::Discrete } else { Stepping::Either })
    }
}
