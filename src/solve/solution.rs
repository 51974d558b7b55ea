//! The posteriors that the solver ends with, and what widens them afterwards.

use std::ops::Range;

use faer::{Col, Mat};

use super::curve::Z;
use super::nu::Estimate;
use super::posterior::Posterior;
use super::system::Equations;

#[derive(Clone)]
pub(super) struct Solution {
    /// Of all columns, twice: with every prior for the pair force, and with every prior for the outside force. In
    /// each, the other force is a nuisance.
    pub pair: Posterior,
    pub outside: Option<Posterior>,
    /// The ν of these posteriors, and what the data say of it.
    pub nu: f64,
    pub estimate: Option<Estimate>,
    /// Whether that estimate is the ν used.
    pub estimated: bool,
    /// Whether the changes of E were used.
    pub changes: bool,
    /// The mean under the pilot priors, by which solutions of different equations are compared.
    pub pilot: Col<f64>,
}

impl Solution {
    pub fn residual(&self, equations: &Equations) -> Col<f64> {
        equations.residual(self.nu, &self.pair.mean) + f64::from(!self.changes) * &equations.change
    }

    /// Moves to the estimated ν, and carries its error into the posteriors.
    pub fn with_estimate(mut self, estimate: Estimate) -> Self {
        let change = estimate.value - self.nu;
        self.pilot += change * &self.pair.by_nu;
        for posterior in self.posteriors() {
            posterior.mean += change * &posterior.by_nu;
            posterior.covariance += estimate.sd.powi(2) * &posterior.by_nu * posterior.by_nu.transpose();
        }
        Self { nu: estimate.value, estimate: Some(estimate), estimated: true, ..self }
    }

    /// Widens the bands, and the error of ν, to hold those of a solution that the data cannot rule out.
    pub fn cover(&mut self, other: &Self) {
        let (shift, gap) = (&other.pilot - &self.pilot, other.nu - self.nu);
        self.posteriors().for_each(|posterior| posterior.others.push(shift.clone()));
        self.estimate.iter_mut().for_each(|estimate| estimate.sd += gap.abs() / Z);
    }

    /// Raises the forces of some columns by a share that is known only roughly.
    pub fn strengthen(&mut self, columns: Range<usize>, share: f64) {
        let gain =
            Col::from_fn(self.pilot.nrows(), |k| if columns.contains(&k) { share * self.pair.mean[k] } else { 0.0 });
        self.pair.covariance += &gain * gain.transpose() / 9.0;
        self.pair.bias += share.abs() / 3.0;
        self.pair.mean += gain;
    }

    /// The mean variance of the pair force, with this weight on its coefficients.
    pub fn variance(&self, mass: &Mat<f64>) -> f64 {
        (mass * self.pair.covariance.submatrix(0, 0, mass.nrows(), mass.nrows())).diagonal().column_vector().sum()
            + self.pair.bias.powi(2) * size(&self.pair.mean, mass)
    }

    /// For a first-order correction of `other`, solved with a ν that follows from the other's: takes over the error
    /// of that ν, and adds the size of the correction as an error at every distance.
    pub fn take_errors(&mut self, other: &Self, mass: &Mat<f64>) {
        let shift = &self.pair.mean - &other.pair.mean;
        self.pair.bias += (size(&shift, mass) / size(&self.pair.mean, mass).max(f64::MIN_POSITIVE)).sqrt().min(1.0);
        if let Some(estimate) = other.estimate.filter(|_| other.estimated) {
            let sd = estimate.sd.hypot((self.nu - other.nu) / 2.0);
            *self = self.clone().with_estimate(Estimate { value: self.nu, sd, ..estimate });
        }
    }

    fn posteriors(&mut self) -> impl Iterator<Item = &mut Posterior> {
        [&mut self.pair].into_iter().chain(&mut self.outside)
    }
}

/// The mean square of a pair force, with this weight on its coefficients.
pub(super) fn size(c: &Col<f64>, mass: &Mat<f64>) -> f64 {
    c.subrows(0, mass.nrows()).transpose() * mass * c.subrows(0, mass.nrows())
}
