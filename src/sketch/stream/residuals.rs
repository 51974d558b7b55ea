//! Makes the [`Record`] of one interval.

use faer::Mat;

use super::measured::Measured;
use crate::sketch::{Coefficients, Record, Residual};
use crate::terms::{Role, Term};

/// The most modes in a record, and the fewest coordinates for each. With nearly as many modes as coordinates, their
/// covariance changes too fast to whiten them. Tuned: see the error of ν in `benches/accuracy.py`.
const MODES: usize = 32;
const COORDINATES: usize = 4;
/// A mode that adds less than this share of its variance to the lower ones is lost in rounding. Derived from single
/// precision.
const DEPENDENT: f64 = 1e-4;

/// `frames` come with their weights in the time rule.
pub(super) fn record(segment: usize, frames: &[(&Measured, f64)], change: &Mat<f64>) -> Option<Record> {
    let (design, frame) = (&frames[0].0.task.design, &frames[0].0.task.frame);
    let ((field, first), width) = (design.field()?, design.layout.width());
    let mut modes: Vec<usize> = (0..field.len()).filter(|&mode| field.has_energy(mode, design.setting())).collect();
    // Whole degrees are left out, so that a rotation changes nothing.
    if let Some(&over) = modes.get(MODES.min(frame.positions.len() / COORDINATES)) {
        modes.retain(|&mode| field.modes[mode].is_linear() || field.modes[mode].degree < field.modes[over].degree);
        modes.truncate(MODES);
    }
    // A mode's test function takes in the particles of all species. Their columns lie one above the other, and then
    // come the coefficient of ν and the change.
    let (size, column) = (design.kinds() * width, |m: usize| design.layout.column(first + modes[m], Role::Test));
    let mut residuals = Mat::<f64>::zeros(size + 2, modes.len());
    for m in 0..modes.len() {
        let (own, column) = (residuals.col_as_slice_mut(m), column(m));
        for (Measured { sums, .. }, weight) in frames {
            for (gram, own) in sums.rates.gram.iter().zip(own.chunks_exact_mut(width)) {
                own.iter_mut().enumerate().for_each(|(k, sum)| *sum += weight * gram[(k, column)]);
            }
            own[size] -= weight * sums.rates.laplacian.row(column).sum();
        }
        own[size + 1] = change.row(column).sum();
    }
    // Gram–Schmidt in the noise's covariance, which is part of the same matrix.
    let covariance = |residuals: &Mat<f64>, m: usize, other: usize| {
        (column(m)..size).step_by(width).map(|row| residuals[(row, other)]).sum::<f64>()
    };
    let mut kept: Vec<usize> = Vec::new();
    for m in 0..modes.len() {
        let whole = covariance(&residuals, m, m);
        for &lower in &kept {
            let shared = covariance(&residuals, m, lower);
            (0..size + 2).for_each(|k| residuals[(k, m)] -= shared * residuals[(k, lower)]);
        }
        let own = covariance(&residuals, m, m);
        if own > DEPENDENT * whole.abs() {
            residuals.col_as_slice_mut(m).iter_mut().for_each(|x| *x /= own.sqrt());
            kept.push(m);
        }
    }
    let by_c = |first: usize| Coefficients(Mat::from_fn(width, kept.len(), |k, m| residuals[(first + k, kept[m])]));
    let residual = |&m: &usize| Residual {
        by_nu: residuals[(size, m)],
        change: residuals[(size + 1, m)],
        degree: field.modes[modes[m]].degree,
    };
    Some(Record {
        segment,
        by_c: (0..size).step_by(width).map(by_c).collect(),
        modes: kept.iter().map(residual).collect(),
    })
}
