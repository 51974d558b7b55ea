//! The posteriors that the solver ends with, and the allowances that widen their bands afterwards.

use faer::Col;

use super::interaction::Score;
use super::{Effort, NuEstimate, Posterior};
use crate::Cause;
use crate::base::statistics::Z;
use crate::rules::Problem;

/// A correction of first order is taken to be known to this share of itself. Tuned: see `tests/fit/tracks.rs`.
const CORRECTION_ERROR: f64 = 1.0 / 3.0;

pub(crate) struct Solution {
    /// For each group, of all its columns: with every prior for the pair force, and the outside force as a nuisance.
    pub groups: Vec<Posterior>,
    /// That of the outside force, in the columns of the first group, if it has priors to choose among.
    pub outside: Option<Posterior>,
    /// The means under the pilot priors, by which solutions of different equations are compared.
    pub pilots: Vec<Col<f64>>,
    pub(super) effort: Effort,
    /// For the test of no pair force. Pilots have none.
    pub(super) scores: Vec<Score>,
    pub(super) allowances: Vec<(Cause, Size)>,
    /// The ν of these posteriors, and what the data say of it.
    pub nu: f64,
    pub estimate: Option<NuEstimate>,
    /// Whether that estimate is the ν used.
    pub estimated: bool,
}

/// An error that is not in the posterior.
pub(super) enum Size {
    /// A standard deviation at every distance, as a share of the size of the pair force.
    Relative(f64),
    /// How far the mean of each group would move under a choice that the data leave open.
    Shift(Vec<Col<f64>>),
}

impl Solution {
    pub fn means(&self) -> impl Iterator<Item = &Col<f64>> + Clone {
        self.groups.iter().map(|group| &group.mean)
    }

    /// Moves to the estimated ν, and carries its error into the posteriors.
    pub(super) fn with_estimate(mut self, estimate: NuEstimate) -> Self {
        let change = estimate.value - self.nu;
        self.pilots.iter_mut().zip(&self.groups).for_each(|(pilot, group)| *pilot += change * &group.by_nu);
        self.scores.iter_mut().for_each(|score| score.value += change * score.by_nu);
        for posterior in self.groups.iter_mut().chain(&mut self.outside) {
            posterior.mean += change * &posterior.by_nu;
            posterior.covariance += estimate.sd.powi(2) * &posterior.by_nu * posterior.by_nu.transpose();
        }
        Self { nu: estimate.value, estimate: Some(estimate), estimated: true, ..self }
    }

    /// Allows for a standard deviation of this share of the pair force.
    pub fn allow(&mut self, cause: Cause, share: f64) {
        self.allowances.extend((share > 0.0).then_some((cause, Size::Relative(share))));
    }

    /// Allows for the force to be anywhere up to this far from the mean.
    pub fn allow_shift(&mut self, cause: Cause, shift: Vec<Col<f64>>) {
        self.allowances.push((cause, Size::Shift(shift)));
    }

    /// All relative allowances together. They may well err the same way, so they add up.
    pub fn relative_allowance(&self) -> f64 {
        self.allowances.iter().map(|(_, size)| if let Size::Relative(share) = size { *share } else { 0.0 }).sum()
    }

    /// How far the force would move under a choice that the data leave open, as a share of its size.
    pub fn shift(&self, problem: &Problem, cause: Cause) -> f64 {
        let own = self.allowances.iter().filter(|(own, _)| *own == cause);
        let squares = own.map(|(_, size)| if let Size::Shift(shift) = size { problem.mean_square(shift) } else { 0.0 });
        (squares.sum::<f64>() / problem.mean_square(self.means()).max(f64::MIN_POSITIVE)).sqrt()
    }

    /// Widens the bands, and the error of ν, to hold those of a solution that the data cannot rule out.
    pub fn cover(&mut self, cause: Cause, other: &Self) {
        let shift = match other.effort {
            Effort::Pilot => other.pilots.iter().zip(&self.pilots).map(|(theirs, ours)| theirs - ours).collect(),
            Effort::Thorough => other.means().zip(self.means()).map(|(theirs, ours)| theirs - ours).collect(),
        };
        self.allow_shift(cause, shift);
        let gap = (other.nu - self.nu).abs();
        self.estimate.iter_mut().for_each(|estimate| estimate.sd += gap / Z);
    }

    /// The same for a solution that lies so many times as far off as the `other`, and whose shape is known only roughly.
    pub fn cover_beyond(&mut self, problem: &Problem, cause: Cause, other: &Self, times: f64) {
        self.allow_shift(
            cause,
            other.means().zip(self.means()).map(|(theirs, ours)| times * (theirs - ours)).collect(),
        );
        self.allow(cause, self.shift(problem, cause).min(1.0) / times / Z);
        self.estimate.iter_mut().for_each(|estimate| estimate.sd += times * (other.nu - self.nu).abs() / Z);
    }

    /// Raises the pair force by a share that is known only roughly.
    pub fn strengthen(&mut self, problem: &Problem, cause: Cause, share: f64) {
        self.scale(problem, share, CORRECTION_ERROR * share);
        self.allow(cause, CORRECTION_ERROR * share.abs());
    }

    /// Allows for the size of the pair force to be off by this standard deviation, and for its shape a little.
    pub fn doubt_size(&mut self, problem: &Problem, cause: Cause, share: f64) {
        self.scale(problem, 0.0, share);
        self.allow(cause, CORRECTION_ERROR * share);
    }

    fn scale(&mut self, problem: &Problem, share: f64, sd: f64) {
        for (posterior, equations) in self.groups.iter_mut().zip(&problem.groups).filter(|_| sd != 0.0) {
            let mut pairs = posterior.mean.clone();
            pairs.get_mut(equations.unknowns().layout.pairs().end..).fill(0.0);
            equations.unknowns().coulomb().into_iter().for_each(|(_, column)| pairs[column] = posterior.mean[column]);
            posterior.covariance += sd * sd * &pairs * pairs.transpose();
            posterior.mean += share * pairs;
        }
    }

    /// The mean variance of the pair force over the pairs.
    pub fn variance(&self, problem: &Problem) -> f64 {
        let own = |(posterior, equations): (&Posterior, &crate::equations::NormalEquations)| {
            equations.unknowns().mass().times(posterior.covariance.as_ref()).diagonal().column_vector().sum()
        };
        self.groups.iter().zip(&problem.groups).map(own).sum::<f64>()
            + self.relative_allowance().powi(2) * problem.mean_square(self.means())
    }

    /// For a first-order correction of `other`, solved with a ν that follows from the other's: takes over the error
    /// of that ν, and allows for the size of the correction at every distance.
    pub fn with_errors_of(mut self, other: &Self, problem: &Problem, cause: Cause) -> Self {
        let shift = Vec::from_iter(self.means().zip(other.means()).map(|(ours, theirs)| ours - theirs));
        let share = problem.mean_square(&shift) / problem.mean_square(self.means()).max(f64::MIN_POSITIVE);
        self.allow(cause, share.sqrt().min(1.0));
        let Some(estimate) = other.estimate.filter(|_| other.estimated) else { return self };
        let (value, sd) = (self.nu, estimate.sd.hypot((self.nu - other.nu) / 2.0));
        self.with_estimate(NuEstimate { value, sd, ..estimate })
    }
}
