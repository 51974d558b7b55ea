//! Makes the noise of some equations white: the covariance that their rule predicts, raised mode by mode to what the
//! residuals of the blocks show.

use std::collections::BTreeMap;
use std::sync::Arc;

use faer::{Col, Mat};

use super::{Covariance, Rule};
use crate::Result;
use crate::base::Tiles;
use crate::base::linalg::{Cholesky, symmetric_product};
use crate::equations::{Equations, NormalEquations, TINY, Whitened};
use crate::sketch::Key;

/// The relative accuracy of sums gathered in single precision. Derived.
const ROUNDING: f64 = 1e-7;
/// Modes on either side over which the correlation of successive blocks is averaged. Tuned: see `tests/fit/bands.rs`.
const SMOOTHING: usize = 4;
/// No such correlation counts for more than this, and no fit takes more than this share out of the residuals. Tuned.
pub(crate) const MOST_MEMORY: f64 = 0.95;
const MOST_FITTED: f64 = 0.75;
/// The fewest blocks that are left when some are joined. Tuned.
const FEWEST_BLOCKS: usize = 4;

pub(crate) trait Whitener: Send + Sync {
    /// The equations for this ν, with the noise that the residuals of `c` show. Also gives the logarithm of the volume
    /// of that noise. What the blocks' residuals have in common counts as noise too, unless they are `centred`.
    fn whiten(&self, nu: f64, c: &Col<f64>, centred: bool) -> Result<(Whitened, f64)>;

    /// The equations of stretches of time for the unknowns of a factor, each with the noise of a stretch of the mean
    /// size. Empty if they cannot be fitted one by one.
    fn stretches(&self, _factor: &Tiles) -> Vec<Equations> {
        Vec::new()
    }

    /// The variance that each of their rows has at least, in all stretches together.
    fn least_variances(&self, _nu: f64) -> Col<f64> {
        Col::zeros(0)
    }
}

pub(super) struct BlockResiduals<'a> {
    rule: &'a dyn Rule,
    equations: &'a NormalEquations,
    /// See [`NormalEquations::modes`].
    variations: &'a [f64],
    modes: &'a Mat<f64>,
    /// In the modes.
    total: Equations,
}

impl Whitener for BlockResiduals<'_> {
    fn whiten(&self, nu: f64, c: &Col<f64>, centred: bool) -> Result<(Whitened, f64)> {
        let Covariance { motion, between_frames, rest, joints, has_memory } =
            self.rule.covariance(self.equations, self.equations.nu_ratio * nu, c);
        let spread = between_frames.plus(rest).times(self.modes.as_ref());
        let mut covariance = symmetric_product(self.modes.as_ref(), spread.as_ref());
        let (total, joints, seen) =
            (&self.equations.total, self.diagonal(&joints), self.scatter(nu, c, centred, has_memory));
        let mut terms: Col<f64> = total.change.iter().map(|change| change.abs()).collect();
        for (column, c) in total.gram.col_iter().zip(c.iter()) {
            terms.iter_mut().zip(column.iter()).for_each(|(sum, entry)| *sum += (entry * c).abs());
        }
        for (mode, own) in self.modes.col_iter().enumerate() {
            let rounding = ROUNDING * own.iter().zip(terms.iter()).map(|(u, term)| u.abs() * term).sum::<f64>();
            let predicted = covariance[(mode, mode)] + motion * self.variations[mode];
            let seen = seen.get(mode).copied().unwrap_or(0.0) - joints[mode];
            covariance[(mode, mode)] = predicted.max(seen) + rounding * rounding + TINY;
        }
        let factor = Cholesky::new(covariance.as_ref())?;
        Ok((self.total.tested(|own| factor.whiten(own)).whitened(nu), factor.log_volume()))
    }

    fn stretches(&self, factor: &Tiles) -> Vec<Equations> {
        let all: Vec<&Equations> = self.equations.blocks.values().collect();
        // The work grows with the cube of the kernels, so several of them get fewer and longer stretches.
        let length = self.equations.unknowns().kernels.len().min(all.len() / FEWEST_BLOCKS + 1);
        let joined = |some: &[&Equations]| {
            let seen = |block: &&Equations| Equations {
                gram: Arc::new(factor.after(Mat::as_ref(&block.gram))),
                ..(*block).clone()
            };
            let mut sum = seen(&some[0]);
            some[1..].iter().for_each(|block| sum.add(&seen(block)));
            let evened = self.evened(&sum) * (all.len() as f64 / all.len().div_ceil(length) as f64).sqrt();
            sum.tested(|own| evened * (self.modes.transpose() * own))
        };
        all.chunks(length).map(joined).collect()
    }

    fn least_variances(&self, nu: f64) -> Col<f64> {
        let zero = Col::zeros(self.total.gram.ncols());
        let Covariance { motion, between_frames, .. } =
            self.rule.covariance(self.equations, self.equations.nu_ratio * nu, &zero);
        self.diagonal(&between_frames) + self.variations.iter().map(|own| motion * own).collect::<Col<f64>>()
    }
}

impl<'a> BlockResiduals<'a> {
    pub fn new(rule: &'a dyn Rule, equations: &'a NormalEquations) -> Result<Self> {
        let (variations, modes) = equations.modes()?;
        Ok(Self { rule, equations, variations, modes, total: equations.total.tested(|own| modes.transpose() * own) })
    }

    /// The variance that a covariance gives to each mode.
    fn diagonal(&self, covariance: &Tiles) -> Col<f64> {
        let spread = covariance.times(self.modes.as_ref());
        self.modes.col_iter().zip(spread.col_iter()).map(|(mode, spread)| mode.transpose() * spread).collect()
    }

    /// A block's residual times this has the variance of a block of the mean size.
    fn evened(&self, block: &Equations) -> f64 {
        (self.total.samples / (block.samples * self.equations.blocks.len() as f64)).sqrt()
    }

    /// The variance of each mode's total, from the residuals of the blocks.
    fn scatter(&self, nu: f64, c: &Col<f64>, centred: bool, has_memory: bool) -> Vec<f64> {
        let common = f64::from(centred) / self.total.samples * self.total.residual(nu, c);
        let residual = |(&key, block): (&Key, &Equations)| {
            (key, self.evened(block) * (self.modes.transpose() * block.residual(nu, c) - block.samples * &common))
        };
        let (squares, products) = lagged(&self.equations.blocks.iter().map(residual).collect());
        let correlations: Vec<f64> = products.iter().zip(&squares).map(|(p, s)| p / s.max(f64::MIN_POSITIVE)).collect();
        // The fit takes about one block's worth out of the residuals.
        let unbiased = (1.0 - (self.equations.blocks.len() as f64).recip().min(MOST_FITTED)).recip();
        let variance = |mode: usize| {
            let near = &correlations[mode.saturating_sub(SMOOTHING)..squares.len().min(mode + SMOOTHING + 1)];
            let correlation =
                if has_memory { (near.iter().sum::<f64>() / near.len() as f64).clamp(0.0, MOST_MEMORY) } else { 0.0 };
            unbiased * squares[mode] * (1.0 + correlation) / (1.0 - correlation)
        };
        (0..squares.len()).map(variance).collect()
    }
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
