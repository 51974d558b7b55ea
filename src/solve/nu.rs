//! ν from the data. Each way needs the drift, which is fitted given ν, so the two are found together by Newton's
//! method.

use faer::{Col, Mat};
use rayon::prelude::*;

use super::posterior::log_sum;
use super::system::System;
use crate::sketch::Steps;
use crate::{Result, Sketch};

/// Above this, an error in ν comes back almost whole through the drift, and the motion no longer fixes it.
pub(super) const MAX_FEEDBACK: f64 = 0.8;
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
    /// The steps of particles with identities, and the part of their ν that is an error of measurement, with its
    /// standard deviation.
    Steps(&'a Steps, [f64; 2]),
    /// The residuals of the slow modes: each row times (c, ν, 1, 0) has the variance 2ν, and ends in its degree.
    Records(Mat<f64>),
}

impl<'a> Motion<'a> {
    pub fn of(sketch: &Sketch, system: &'a System) -> Option<Self> {
        if sketch.census.is_followed() {
            return (system.steps.count > 0.0).then_some(Self::Steps(&system.steps, [0.0; 2]));
        }
        let records: Vec<_> =
            sketch.records.iter().filter_map(|record| Some((record, system.trials.get(&record.segment)?))).collect();
        let (size, mut row) = (system.common.terms.len(), 0);
        let mut rows = Mat::zeros(records.iter().map(|(record, _)| record.residuals.ncols()).sum(), size + 3);
        for (record, trial) in records {
            let (own, more) = record.residuals.transpose().split_at_col(trial.nrows());
            rows.submatrix_mut(row, 0, own.nrows(), size).copy_from(own * trial);
            rows.submatrix_mut(row, size, own.nrows(), 3).copy_from(more);
            row += own.nrows();
        }
        (row > 0).then_some(Self::Records(rows))
    }

    /// A better ν than the one for which c, and its change with ν, were found.
    pub fn improve(&self, nu: f64, c: &Col<f64>, by_nu: &Col<f64>) -> Estimate {
        let extended = |c: &Col<f64>, more: &[f64]| c.iter().chain(more).copied().collect::<Col<f64>>();
        match self {
            Self::Steps(steps, [blur, doubt]) => {
                let (moments, last) = (&steps.moments * extended(c, &[0.0, 0.0, 0.0, 1.0]), steps.moments.nrows() - 1);
                let residual =
                    (extended(c, &[0.0, 0.0, 0.0, 1.0]).transpose() * &moments / (2.0 * steps.count) - blur).max(0.0);
                let feedback = extended(by_nu, &[0.0; 4]).transpose() * &moments / steps.count;
                let raw = steps.moments[(last, last)] / (2.0 * steps.count) - blur;
                let found = Estimate::newton(nu, residual, raw, feedback, steps.count);
                Estimate { sd: found.sd.hypot(*doubt), ..found }
            }
            Self::Records(rows) => {
                let (residuals, changes) =
                    (rows * extended(c, &[nu, 1.0, 0.0]), rows * extended(by_nu, &[1.0, 0.0, 0.0]));
                let (moves, degrees) = (rows.col(rows.ncols() - 2), rows.col(rows.ncols() - 1));
                let estimate = |chosen: &[usize]| {
                    let (count, variance) = (
                        chosen.len() as f64,
                        clipped_variance(chosen.iter().map(|&row| residuals[row].powi(2)).collect()),
                    );
                    let kept = chosen.iter().filter(|&&row| residuals[row].powi(2) < CLIPPED * variance);
                    let feedback = kept.map(|&row| residuals[row] * changes[row]).sum::<f64>() / count;
                    let raw = chosen.iter().map(|&row| moves[row].powi(2)).sum::<f64>() / (2.0 * count);
                    Estimate::newton(nu, variance / 2.0, raw, feedback, 0.9 * count)
                };
                // The slowest modes are the surest. Faster ones are added while they are slow enough, and agree.
                let mut order: Vec<usize> = (0..rows.nrows()).collect();
                order.sort_by(|&a, &b| degrees[a].total_cmp(&degrees[b]));
                let mut classes = order.chunk_by(|&a, &b| degrees[a] == degrees[b]);
                let mut chosen = classes.next().unwrap_or_default().to_vec();
                for class in classes {
                    let (sure, next) = (estimate(&chosen), estimate(class));
                    let chance = (2.0 / chosen.len() as f64 + 2.0 / class.len() as f64).sqrt();
                    if next.feedback < 0.6 && (next.residual / sure.residual).ln() < 3.0 * chance {
                        chosen.extend(class);
                    }
                }
                // How much of the motion is noise is judged from all modes.
                let (found, all) = (estimate(&chosen), estimate(&order));
                Estimate { raw: found.residual * all.raw / all.residual.max(f64::MIN_POSITIVE), ..found }
            }
        }
    }
}

/// Huber's estimate of a normal variance.
fn clipped_variance(mut squares: Vec<f64>) -> f64 {
    let (count, middle) = (squares.len() as f64, squares.len() / 2);
    let mut variance = *squares.select_nth_unstable_by(middle, f64::total_cmp).1 / 0.455;
    for _ in 0..12 {
        variance = squares.iter().map(|square| square.min(CLIPPED * variance)).sum::<f64>() / (CLIPPED_MEAN * count);
    }
    variance
}

/// Fresh samples have no steps, so ν is found from the equations themselves, each ν with the noise that it implies.
/// A and D are noisy too. That pulls ν down if the size of the noise counts against it, and up if it does not, so
/// `evidences` gives both, and the estimate covers both. `None` if there is no upper limit.
pub(super) fn likeliest(scale: f64, evidences: impl Fn(f64) -> Result<[f64; 2]> + Sync) -> Result<Option<Estimate>> {
    let weigh = |values: Vec<f64>| -> Result<Vec<(f64, f64)>> {
        let logs: Vec<[f64; 2]> = values.par_iter().map(|&nu| evidences(nu)).collect::<Result<_>>()?;
        let totals = [0, 1].map(|kind| log_sum(logs.iter().map(|logs| logs[kind])));
        Ok(values
            .into_iter()
            .zip(logs)
            .map(|(nu, logs)| (nu, (logs[0] - totals[0]).exp().midpoint((logs[1] - totals[1]).exp())))
            .collect())
    };
    let coarse = weigh((-12..=5).map(|step| scale * 2f64.powi(step)).collect())?;
    let likely = || coarse.iter().filter(|(_, weight)| *weight > 1e-3).map(|&(nu, _)| nu);
    let (low, high) = (likely().fold(f64::INFINITY, f64::min) / 2.0, 2.0 * likely().fold(0.0, f64::max));
    if coarse[coarse.len() - 1].1 > 0.02 || low >= high {
        return Ok(None);
    }
    let fine = weigh((0..24).map(|step| low + (high - low) * f64::from(step) / 23.0).collect())?;
    let value: f64 = fine.iter().map(|(nu, weight)| weight * nu).sum();
    let variance: f64 = fine.iter().map(|(nu, weight)| weight * (nu - value).powi(2)).sum();
    let sd = (variance + ((high - low) / 23.0).powi(2) / 12.0).sqrt();
    Ok(Some(Estimate { value, sd, residual: value, raw: value, feedback: 0.0 }))
}
