//! Makes the noise of some equations white: the covariance that their rule predicts, raised mode by mode to what the
//! residuals of the blocks show.

use std::collections::BTreeMap;
use std::sync::Arc;

use faer::{Col, ColRef, Mat};

use super::scatter::{outliers, scatter};
use super::{Covariance, Rule};
use crate::Result;
use crate::base::Tiles;
use crate::base::linalg::{Cholesky, symmetric_product};
use crate::equations::{Equations, NormalEquations, TINY, Whitened};
use crate::sketch::Key;

/// The relative accuracy of sums gathered in single precision. Derived.
const ROUNDING: f64 = 1e-7;
/// A change of the force is modest if it is this share of its size. Tuned: see `tests/fit/crowds.rs`.
const MODEST: f64 = 0.5;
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
    /// The mean square of each over the pairs, as a force.
    sizes: Vec<f64>,
    /// In the modes.
    total: Equations,
}

impl Whitener for BlockResiduals<'_> {
    fn whiten(&self, nu: f64, c: &Col<f64>, centred: bool) -> Result<(Whitened, f64)> {
        let Covariance { motion, between_frames, rest, joints, has_memory } =
            self.rule.covariance(self.equations, self.equations.nu_ratio * nu, c);
        let spread = between_frames.plus(rest).times(self.modes.as_ref());
        let mut covariance = symmetric_product(self.modes.as_ref(), spread.as_ref());
        (0..covariance.nrows()).for_each(|mode| covariance[(mode, mode)] += motion * self.variations[mode]);
        let (total, joints, residuals) =
            (&self.equations.total, self.diagonal(&joints), self.residuals(nu, c, centred));
        let mut terms: Col<f64> = total.change.iter().map(|change| change.abs()).collect();
        for (column, c) in total.gram.col_iter().zip(c.iter()) {
            terms.iter_mut().zip(column.iter()).for_each(|(sum, entry)| *sum += (entry * c).abs());
        }
        let rounding = |own: ColRef<'_, f64>| own.iter().zip(terms.iter()).map(|(u, term)| u.abs() * term).sum::<f64>();
        let floor: Col<f64> = self.modes.col_iter().map(|own| (ROUNDING * rounding(own)).powi(2) + TINY).collect();
        let seen = scatter(&residuals, has_memory);
        for mode in 0..covariance.nrows() {
            let seen = seen.get(mode).copied().unwrap_or(0.0) - joints[mode];
            covariance[(mode, mode)] = covariance[(mode, mode)].abs().max(seen) + floor[mode];
        }
        let mut factor = Cholesky::new(covariance.as_ref())?;
        // Only frames so large that their pairs are sampled have little enough noise for one block to mislead the fit.
        if self.equations.sums.is_thinned() {
            let outliers = outliers(&residuals, &factor);
            if outliers.ncols() > 0 {
                factor = Cholesky::new((covariance + &outliers * outliers.transpose()).as_ref())?;
            }
        }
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
        let (unknowns, total) = (equations.unknowns(), equations.total.tested(|own| modes.transpose() * own));
        let mut forces = Mat::zeros(unknowns.layout.len(), modes.ncols());
        unknowns.rows.iter().zip(modes.row_iter()).for_each(|(&column, own)| forces.row_mut(column).copy_from(own));
        let weighted = unknowns.mass().times(forces.as_ref());
        let sizes = forces.col_iter().zip(weighted.col_iter()).map(|(force, own)| force.transpose() * own).collect();
        Ok(Self { rule, equations, variations, modes, sizes, total })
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

    /// Those of the blocks, in the modes.
    fn residuals(&self, nu: f64, c: &Col<f64>, centred: bool) -> BTreeMap<Key, Col<f64>> {
        let (total, size) = (self.total.residual(nu, c), self.equations.unknowns().mean_square(c));
        // What all blocks share is no noise if a modest change of the force would explain it.
        let explained = |mode: usize| {
            let change = (total[mode] / self.variations[mode].max(TINY)).powi(2) * self.sizes[mode];
            if centred { 1.0 } else { (1.0 + change / (MODEST.powi(2) * size).max(TINY)).recip() }
        };
        let common = Col::from_fn(total.nrows(), |mode| explained(mode) * total[mode] / self.total.samples);
        let residual = |(&key, block): (&Key, &Equations)| {
            (key, self.evened(block) * (self.modes.transpose() * block.residual(nu, c) - block.samples * &common))
        };
        self.equations.blocks.iter().map(residual).collect()
    }
}
