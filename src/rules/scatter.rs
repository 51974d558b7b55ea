//! What the residuals of the blocks show of the noise of their sum.

use std::collections::BTreeMap;

use faer::{Col, Mat};

use crate::base::linalg::Cholesky;
use crate::sketch::Key;

/// Modes on either side over which the correlation of successive blocks is averaged. Tuned: see `tests/fit/bands.rs`.
const SMOOTHING: usize = 4;
/// No such correlation counts for more than this, and no fit takes more than this share out of the residuals. Tuned.
pub(crate) const MOST_MEMORY: f64 = 0.95;
const MOST_FITTED: f64 = 0.75;
/// A block lies far out if its χ² is this many times the usual one. Tuned: see `benches/crowds.py`.
const OUTLYING: f64 = 4.0;

/// The variance of each mode's total.
pub(super) fn scatter(residuals: &BTreeMap<Key, Col<f64>>, has_memory: bool) -> Vec<f64> {
    let (squares, products) = lagged(residuals);
    let correlations: Vec<f64> = products.iter().zip(&squares).map(|(p, s)| p / s.max(f64::MIN_POSITIVE)).collect();
    // The fit takes about one block's worth out of the residuals.
    let unbiased = (1.0 - (residuals.len() as f64).recip().min(MOST_FITTED)).recip();
    let variance = |mode: usize| {
        let near = &correlations[mode.saturating_sub(SMOOTHING)..squares.len().min(mode + SMOOTHING + 1)];
        unbiased
            * squares[mode]
            * if has_memory { with_memory(near.iter().sum::<f64>() / near.len() as f64) } else { 1.0 }
    };
    (0..squares.len()).map(variance).collect()
}

/// The residuals of the blocks that lie far outside a covariance of their total.
///
/// Where the time rule fails, as at the start of a fast run, a block errs in all modes together. Raised mode by mode, a
/// covariance would still let a wild force explain that. So such a residual belongs in it whole.
pub(super) fn outliers(residuals: &BTreeMap<Key, Col<f64>>, covariance: &Cholesky) -> Mat<f64> {
    let all = Vec::from_iter(residuals.values());
    let Some(modes) = all.first().map(|own| own.nrows()) else { return Mat::new() };
    let white = covariance.whiten(Mat::from_fn(modes, all.len(), |mode, block| all[block][mode]).as_ref());
    let squares = Vec::from_iter(white.col_iter().map(|own| own.squared_norm_l2()));
    let median = *squares.clone().select_nth_unstable_by((all.len() - 1) / 2, f64::total_cmp).1;
    let limit = OUTLYING * median.max(modes as f64 / all.len() as f64 / 2.0);
    let far = Vec::from_iter(all.iter().zip(squares).filter(|(_, square)| *square > limit));
    Mat::from_fn(modes, far.len(), |mode, block| far[block].0[mode])
}

/// How much more a sum varies if successive terms have this correlation.
fn with_memory(correlation: f64) -> f64 {
    let correlation = correlation.clamp(0.0, MOST_MEMORY);
    (1.0 + correlation) / (1.0 - correlation)
}

/// For each entry of the blocks' residuals, the sum of its squares, and of its products with the next block's.
pub(crate) fn lagged(residuals: &BTreeMap<Key, Col<f64>>) -> (Vec<f64>, Vec<f64>) {
    let count = residuals.values().next().map_or(0, Col::nrows);
    let (mut squares, mut products) = (vec![0.0; count], vec![0.0; count]);
    for (key, residual) in residuals {
        let next = residuals.get(&Key { slot: key.slot + 1, ..*key });
        for k in 0..count {
            squares[k] += residual[k].powi(2);
            products[k] += next.map_or(0.0, |next| residual[k] * next[k]);
        }
    }
    (squares, products)
}
