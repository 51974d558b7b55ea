//! A first force, fitted to every stretch of time on its own by reweighted least squares.
//!
//! Starting from zero would not do when there is little noise: the motion itself would be taken for noise, and the
//! total would then seem to hold no signal.

use faer::{Col, Mat};

use super::posterior;
use crate::Result;
use crate::base::Tiles;
use crate::equations::{Equations, TINY, Whitened};

/// Tuned: see the system without noise in `tests/fit/exact.rs`.
const ROUNDS: usize = 4;

/// The `stretches` have `rank` unknowns, each with a prior variance of one. `least` is the variance that each of their
/// rows has at least, in all of them together.
pub(super) fn fit(stretches: &[Equations], nu: f64, least: &Col<f64>, rank: usize) -> Result<Col<f64>> {
    let (count, rows, mut fitted) = (least.nrows(), stretches.len() * least.nrows(), Col::zeros(rank));
    for _ in (0..ROUNDS).filter(|_| !stretches.is_empty()) {
        let mut squares = Col::<f64>::zeros(count);
        for residual in stretches.iter().map(|own| own.residual(nu, &fitted)) {
            squares.iter_mut().zip(residual.iter()).for_each(|(sum, own)| *sum += own * own);
        }
        let weights = Col::from_fn(count, |m| (stretches.len() as f64 / squares[m].max(least[m]).max(TINY)).sqrt());
        let mut stacked =
            Whitened { design: Mat::zeros(rows, rank), data: Col::zeros(rows), by_nu: Col::zeros(rows), count: rows };
        for (first, own) in (0..).step_by(count).zip(stretches) {
            stacked.design.subrows_mut(first, count).copy_from(weights.as_diagonal() * &*own.gram);
            stacked.data.subrows_mut(first, count).copy_from(weights.as_diagonal() * own.data(nu));
        }
        fitted = posterior::average(&stacked, vec![Tiles::identity(rank)])?.mean;
    }
    Ok(fitted)
}
