//! ν from the data. Each way needs the drift, which is fitted given ν, so the two are found together by Newton's
//! method.

use faer::{Col, Mat};

use super::posterior::{Posterior, Whitened};
use super::system::System;
use crate::Sketch;
use crate::sketch::Steps;

/// Above this, an error in ν comes back almost whole through the drift, and the motion no longer fixes it.
const MAX_FEEDBACK: f64 = 0.8;
/// Residuals count up to this many variances, so that a few intervals in which the time rule fails do no harm.
const CLIPPED: f64 = 6.25;
/// The mean of a χ² with one degree of freedom, clipped there.
const CLIPPED_MEAN: f64 = 0.977_56;

#[derive(Debug, Clone, Copy)]
pub(super) struct Estimate {
    pub value: f64,
    pub sd: f64,
    /// ν from the residuals of the present drift, and from the motion with no drift taken out.
    pub residual: f64,
    pub raw: f64,
    /// How much of a change in ν comes back through the drift. It is about dt over the relaxation time.
    pub feedback: f64,
}

impl Estimate {
    pub fn is_lost(self) -> bool {
        self.feedback >= MAX_FEEDBACK
    }

    fn newton(nu: f64, residual: f64, raw: f64, feedback: f64, count: f64) -> Self {
        let damped = feedback.clamp(-MAX_FEEDBACK, MAX_FEEDBACK);
        let value = (nu + (residual - nu) / (1.0 - damped)).clamp(residual / 2.0, 2.0 * residual);
        // The drift's trapezoid rule errs by the square of the feedback.
        let sd = value * (2.0 / count).sqrt().hypot(damped * damped / 12.0) / (1.0 - damped);
        Self { value, sd, residual, raw, feedback }
    }
}

/// What the noise of the motion is measured by.
pub(super) enum Motion<'a> {
    /// The steps of particles with identities.
    Steps(&'a Steps),
    /// The residuals of the slow modes: each row times (c, ν, 1) has the variance 2ν.
    Records(Mat<f64>),
}

impl<'a> Motion<'a> {
    pub fn of(sketch: &Sketch, system: &'a System) -> Option<Self> {
        if sketch.census.is_followed() {
            return (system.steps.count > 0.0).then_some(Self::Steps(&system.steps));
        }
        let records: Vec<_> =
            sketch.records.iter().filter_map(|record| Some((record, system.trials.get(&record.segment)?))).collect();
        let (size, mut row) = (system.common.terms.len(), 0);
        let mut rows = Mat::zeros(records.iter().map(|(record, _)| record.residuals.ncols()).sum(), size + 2);
        for (record, trial) in records {
            let (own, more) = record.residuals.transpose().split_at_col(trial.nrows());
            rows.submatrix_mut(row, 0, own.nrows(), size).copy_from(own * trial);
            rows.submatrix_mut(row, size, own.nrows(), 2).copy_from(more);
            row += own.nrows();
        }
        (row > 0).then_some(Self::Records(rows))
    }

    /// A better ν than the one for which c, and its change with ν, were found.
    pub fn improve(&self, nu: f64, c: &Col<f64>, by_nu: &Col<f64>) -> Estimate {
        let extended = |c: &Col<f64>, more: &[f64]| c.iter().chain(more).copied().collect::<Col<f64>>();
        match self {
            Self::Steps(steps) => {
                let (moments, last) = (&steps.moments * extended(c, &[0.0, 0.0, 0.0, 1.0]), steps.moments.nrows() - 1);
                let residual =
                    (extended(c, &[0.0, 0.0, 0.0, 1.0]).transpose() * &moments / (2.0 * steps.count)).max(0.0);
                let feedback = extended(by_nu, &[0.0; 4]).transpose() * &moments / steps.count;
                Estimate::newton(nu, residual, steps.moments[(last, last)] / (2.0 * steps.count), feedback, steps.count)
            }
            Self::Records(rows) => {
                let (residuals, changes) = (rows * extended(c, &[nu, 1.0]), rows * extended(by_nu, &[1.0, 0.0]));
                let (count, variance) = (rows.nrows() as f64, clipped_variance(&residuals));
                let kept = residuals.iter().zip(changes.iter()).filter(|(z, _)| z.powi(2) < CLIPPED * variance);
                let feedback = kept.map(|(z, change)| z * change).sum::<f64>() / count;
                let raw = rows.col(rows.ncols() - 1).squared_norm_l2() / (2.0 * count);
                Estimate::newton(nu, variance / 2.0, raw, feedback, 0.9 * count)
            }
        }
    }
}

/// Huber's estimate of a normal variance.
fn clipped_variance(residuals: &Col<f64>) -> f64 {
    let mut squares: Vec<f64> = residuals.iter().map(|z| z * z).collect();
    let (count, middle) = (squares.len() as f64, squares.len() / 2);
    let mut variance = *squares.select_nth_unstable_by(middle, f64::total_cmp).1 / 0.455;
    for _ in 0..12 {
        variance = squares.iter().map(|square| square.min(CLIPPED * variance)).sum::<f64>() / (CLIPPED_MEAN * count);
    }
    variance
}

/// Fresh samples have no steps, and ν is one more coefficient of the same equations.
pub(super) fn as_coefficient(nu: f64, problem: &Whitened, posterior: &Posterior) -> Estimate {
    let slope = problem.by_nu.transpose() * (&problem.data - &problem.design * &posterior.mean);
    let curvature = (problem.by_nu.transpose() * (&problem.by_nu - &problem.design * &posterior.by_nu)).max(1e-200);
    let value = (nu - slope / curvature).max(0.0);
    Estimate { value, sd: (posterior.noise / curvature).sqrt(), residual: value, raw: value, feedback: 0.0 }
}
