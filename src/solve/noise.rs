//! The covariance of the equations: what the model predicts, raised to what the blocks' residuals show.

use faer::{Col, ColRef, Mat};

use super::linalg::{congruent, modes, whitener};
use super::system::System;
use crate::Result;
use crate::sketch::Key;

/// The relative accuracy of sums gathered in single precision.
const ROUNDING: f64 = 1e-6;
/// Modes on either side over which the correlation of successive blocks is averaged.
const SMOOTHING: usize = 4;

pub(super) struct Noise<'a> {
    system: &'a System,
    related: bool,
    /// Test functions as columns, from rough and weak to smooth and strong. The noise is nearly diagonal in them.
    modes: Mat<f64>,
    variation: Mat<f64>,
}

impl<'a> Noise<'a> {
    /// Frames are `related` unless they sample an equilibrium.
    pub fn new(system: &'a System, related: bool) -> Result<Self> {
        let (_, modes) = modes(system.variation.as_ref(), system.roughness.as_ref())?;
        Ok(Self { system, related, variation: congruent(system.variation.as_ref(), modes.as_ref()), modes })
    }

    /// Combinations of the test functions, as columns, whose noise is independent and of variance one.
    pub fn whitener(&self, nu: f64, c: ColRef<'_, f64>) -> Result<Mat<f64>> {
        let mut covariance = if self.related { 2.0 * nu } else { 0.0 } * &self.variation;
        for sampling in &self.system.sampling {
            covariance += congruent(sampling.covariance(nu, self.related).as_ref(), self.modes.as_ref());
        }
        let total = &self.system.total;
        let signal = self.modes.transpose() * (nu * &total.laplacian - &total.change);
        let floor = (ROUNDING * signal.norm_max()).powi(2).max(1e-200);
        for (mode, seen) in self.scatter(nu, c).into_iter().enumerate() {
            covariance[(mode, mode)] = covariance[(mode, mode)].max(seen) + floor;
        }
        Ok(&self.modes * whitener(covariance.as_ref())?)
    }

    /// The variance of each mode's total, from the residuals of the blocks.
    fn scatter(&self, nu: f64, c: ColRef<'_, f64>) -> Vec<f64> {
        let (blocks, count) = (&self.system.blocks, self.modes.ncols());
        let residuals: std::collections::BTreeMap<Key, Col<f64>> =
            blocks.iter().map(|(&key, block)| (key, self.modes.transpose() * block.residual(nu, c))).collect();
        let (mut squares, mut products) = (vec![0.0; count], vec![0.0; count]);
        for (key, residual) in &residuals {
            let next = residuals.get(&Key { slot: key.slot + 1, ..*key });
            for mode in 0..count {
                squares[mode] += residual[mode].powi(2);
                products[mode] += next.map_or(0.0, |next| residual[mode] * next[mode]);
            }
        }
        let correlations: Vec<f64> = products.iter().zip(&squares).map(|(p, s)| p / s.max(f64::MIN_POSITIVE)).collect();
        // The fit takes about one block's worth out of the residuals.
        let shares: f64 = blocks.values().map(|block| (block.samples / self.system.total.samples).powi(2)).sum();
        let unbiased = (1.0 - shares).max(0.25).recip();
        let variance = |mode: usize| {
            let near = &correlations[mode.saturating_sub(SMOOTHING)..count.min(mode + SMOOTHING + 1)];
            // Blocks shorter than the system's memory err together, and their errors add up.
            let correlation = (near.iter().sum::<f64>() / near.len() as f64).clamp(0.0, 0.95);
            unbiased * squares[mode] * (1.0 + correlation) / (1.0 - correlation)
        };
        (0..count).map(variance).collect()
    }
}
