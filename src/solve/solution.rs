//! The posteriors that the solver ends with, and what widens them afterwards.

use std::ops::Range;

use faer::{Col, Mat};

use super::curve::Z;
use super::nu::Estimate;
use super::posterior::Posterior;
use super::system::Equations;

/// The share of a first-order correction that may belong at other distances.
const MISSHAPEN: f64 = 0.5;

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
        self.pair.bias += share / 3.0;
        self.pair.mean += gain;
    }

    /// The mean variance of the pair force, with this weight on its coefficients.
    pub fn variance(&self, mass: &Mat<f64>) -> f64 {
        let (size, mean) = (mass.nrows(), self.pair.mean.subrows(0, mass.nrows()));
        (mass * self.pair.covariance.submatrix(0, 0, size, size)).diagonal().column_vector().sum()
            + self.pair.bias.powi(2) * (mean.transpose() * mass * mean)
    }

    /// For a first-order correction of `other`, solved with a ν that follows from the other's: takes over the error
    /// of that ν, and adds the correction as an error too.
    pub fn take_errors(&mut self, other: &Self) {
        let shift = &self.pilot - &other.pilot;
        self.posteriors().for_each(|posterior| posterior.covariance += &shift * shift.transpose());
        if let Some(estimate) = other.estimate.filter(|_| other.estimated) {
            let sd = estimate.sd.hypot((self.nu - other.nu) / 2.0);
            *self = self.clone().with_estimate(Estimate { value: self.nu, sd, ..estimate });
        }
    }

    /// A correction that is right only in rough shape leaves an error also where it happens to be zero.
    pub fn doubt(&mut self, shift: &Col<f64>, mass: &Mat<f64>) {
        let size = |c: &Col<f64>| c.subrows(0, mass.nrows()).transpose() * mass * c.subrows(0, mass.nrows());
        self.pair.bias += MISSHAPEN * (size(shift) / size(&self.pair.mean).max(f64::MIN_POSITIVE)).sqrt().min(1.0);
    }

    fn posteriors(&mut self) -> impl Iterator<Item = &mut Posterior> {
        [&mut self.pair].into_iter().chain(&mut self.outside)
    }
}
