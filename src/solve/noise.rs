//! The covariance of the equations: what the model predicts, raised to what the blocks' residuals show.

use std::collections::BTreeMap;

use faer::{Col, Mat};
use rayon::prelude::*;

use super::common::Pairing;
use super::density::Density;
use super::linalg::{block_diagonal, congruent, modes, whitener};
use super::posterior::Whitened;
use super::prior::Prior;
use super::sampling::SamplingNoise;
use super::system::{Equations, System};
use crate::Result;
use crate::basis::{Node, Splines};
use crate::sketch::Key;

/// The relative accuracy of sums gathered in single precision.
const ROUNDING: f64 = 1e-7;
/// Modes on either side over which the correlation of successive blocks is averaged.
const SMOOTHING: usize = 4;
/// Rounds of reweighting in the fit to the blocks.
const ROUNDS: usize = 4;

pub(super) struct Noise<'a> {
    system: &'a System,
    /// Whether the frames follow one another closely enough for their changes to tell anything.
    related: bool,
    /// The fitted test functions as columns, from rough and weak to smooth and strong. The noise is nearly diagonal
    /// in them.
    modes: Mat<f64>,
    /// It is diagonal in the modes. Rounding and estimates from some partners can make it negative, and are cut off.
    variation: Vec<f64>,
    blocks: BTreeMap<Key, Equations>,
    total: Equations,
}

impl<'a> Noise<'a> {
    pub fn new(system: &'a System, related: bool) -> Result<Self> {
        let (rows, fitted) = (system.common.rows.len(), system.common.fitted);
        let roughness = system.roughness();
        let (variation, vectors) =
            modes(system.variation.submatrix(0, 0, fitted, fitted), roughness.submatrix(0, 0, fitted, fitted))?;
        let modes = Mat::<f64>::identity(rows, fitted) * vectors;
        let project = |equations: &Equations| {
            let mut projected = equations.tested(modes.as_ref());
            projected.change *= f64::from(related);
            projected
        };
        let blocks = system.blocks.par_iter().map(|(&key, block)| (key, project(block))).collect();
        let total = project(&system.total);
        Ok(Self { system, related, modes, variation, blocks, total })
    }

    /// The equations for this ν, with the noise that the residuals of `c` show.
    pub fn whiten(&self, nu: f64, c: &Col<f64>) -> Result<Whitened> {
        let (mut covariance, mut joints) = (self.predicted(nu), Mat::zeros(self.modes.ncols(), self.modes.ncols()));
        if self.system.is_thinned() {
            let in_modes = |form: &dyn Fn(&SamplingNoise) -> Mat<f64>| {
                congruent(self.system.sampled(form).as_ref(), self.modes.as_ref())
            };
            let drift = self.system.force_squared(c) / self.system.coordinates;
            // A regression has neither D nor E.
            let (nu, ends) = if self.system.regressed { (0.0, false) } else { (nu, self.related) };
            covariance += in_modes(&|noise| noise.thinned(nu, drift, ends));
            joints = f64::from(ends) * 2.0 * self.blocks.len() as f64 * in_modes(&SamplingNoise::at_joints);
        }
        if !self.related {
            covariance += congruent(self.stiffness(nu, c).as_ref(), self.modes.as_ref());
        }
        let terms = Mat::from_fn(self.system.total.gram.nrows(), 1, |row, _| {
            let total = &self.system.total;
            total.gram.row(row).iter().zip(c.iter()).map(|(a, c)| (a * c).abs()).sum::<f64>() + total.change[row].abs()
        });
        let scatter = self.scatter(nu, c);
        for mode in 0..self.modes.ncols() {
            let seen = scatter.get(mode).copied().unwrap_or(0.0);
            let rounding = ROUNDING
                * self.modes.col(mode).iter().zip(terms.col(0).iter()).map(|(u, term)| u.abs() * term).sum::<f64>();
            covariance[(mode, mode)] =
                covariance[(mode, mode)].max(seen - joints[(mode, mode)]) + rounding * rounding + 1e-200;
        }
        Ok(self.total.tested(whitener(covariance.as_ref())?.as_ref()).whitened(nu))
    }

    /// A first c, fitted to every block on its own, for a prior with this factor.
    ///
    /// Starting from zero would not do when there is little noise: the motion itself would be taken for noise, and
    /// the total would then seem to hold no signal.
    pub fn start(&self, nu: f64, factor: &Mat<f64>) -> Result<Col<f64>> {
        let (count, rank, predicted) = (self.modes.ncols(), factor.ncols(), self.predicted(nu));
        let all: Vec<&Equations> = self.blocks.values().collect();
        let joined = |some: &[&Equations]| {
            let mut sum = some[0].clone();
            some[1..].iter().for_each(|block| sum.add(block));
            let evened = self.evened(&sum) * (some.len() as f64).sqrt();
            (evened * (&sum.gram * factor), evened * sum.data(nu))
        };
        // The work grows with the cube of the kernels, so several of them get fewer and longer blocks.
        let blocks: Vec<(Mat<f64>, Col<f64>)> =
            all.chunks(self.system.common.kernels.len().min(all.len() / 4 + 1)).map(joined).collect();
        let mut fitted = Col::zeros(rank);
        for _ in (0..ROUNDS).filter(|_| !blocks.is_empty()) {
            let mut squares = Col::<f64>::zeros(count);
            for (design, data) in &blocks {
                squares
                    .iter_mut()
                    .zip((data - design * &fitted).iter())
                    .for_each(|(sum, residual)| *sum += residual * residual);
            }
            let weights =
                Col::from_fn(count, |m| (blocks.len() as f64 / squares[m].max(predicted[(m, m)]).max(1e-200)).sqrt());
            let rows = blocks.len() * count;
            let mut stacked =
                Whitened { design: Mat::zeros(rows, rank), data: Col::zeros(rows), by_nu: Col::zeros(rows) };
            for (number, (design, data)) in blocks.iter().enumerate() {
                stacked.design.subrows_mut(number * count, count).copy_from(weights.as_diagonal() * design);
                stacked.data.subrows_mut(number * count, count).copy_from(weights.as_diagonal() * data);
            }
            fitted = stacked.average(rayon::iter::once(Prior { factor: Mat::identity(rank, rank), weight: 1.0 }))?.mean;
        }
        Ok(factor * fitted)
    }

    /// In equilibrium a pair's term has the variance kT²B′² + kT·wφ′B². In a steep core the second part is the larger.
    fn stiffness(&self, kt: f64, c: &Col<f64>) -> Mat<f64> {
        let (common, rows) = (&self.system.common, &self.system.common.rows);
        let part = |(((first, splines), density), kernel): (((usize, &Splines), &Density), &Pairing)| {
            let stiff = |node: &Node| {
                let slope: f64 = splines
                    .slopes(node.r)
                    .iter()
                    .zip(splines.values(node.r).0..)
                    .map(|(slope, k)| slope * c[first + k])
                    .sum();
                Node { weight: kernel.share * node.weight * kt * self.system.stiffness * slope.max(0.0), ..*node }
            };
            splines.products(&density.nodes.iter().map(stiff).collect::<Vec<_>>())
        };
        let products = block_diagonal(&common.curves().zip(&common.kernels).map(part).collect::<Vec<_>>());
        Mat::from_fn(rows.len(), rows.len(), |k, l| {
            if rows[k].max(rows[l]) < products.nrows() { products[(rows[k], rows[l])] } else { 0.0 }
        })
    }

    /// A block's residual times this has the variance of a block of the mean size.
    fn evened(&self, block: &Equations) -> f64 {
        (self.total.samples / (block.samples * self.blocks.len() as f64)).sqrt()
    }

    fn predicted(&self, nu: f64) -> Mat<f64> {
        let sampling = self.system.between_frames(nu, self.related);
        let mut covariance = congruent(sampling.as_ref(), self.modes.as_ref());
        self.variation.iter().enumerate().for_each(|(m, variation)| {
            covariance[(m, m)] += f64::from(self.related) * (2.0 * nu + self.system.lasting) * variation
        });
        covariance
    }

    /// The variance of each mode's total, from the residuals of the blocks.
    fn scatter(&self, nu: f64, c: &Col<f64>) -> Vec<f64> {
        let residuals =
            self.blocks.iter().map(|(&key, block)| (key, self.evened(block) * block.residual(nu, c))).collect();
        let (squares, products) = lagged(&residuals);
        let correlations: Vec<f64> = products.iter().zip(&squares).map(|(p, s)| p / s.max(f64::MIN_POSITIVE)).collect();
        // The fit takes about one block's worth out of the residuals.
        let unbiased = (1.0 - 1.0 / self.blocks.len() as f64).max(0.25).recip();
        let variance = |mode: usize| {
            // Samples of an equilibrium that are closer than its memory err together. The noise of motion has no memory.
            let near = &correlations[mode.saturating_sub(SMOOTHING)..squares.len().min(mode + SMOOTHING + 1)];
            let correlation = if self.related && self.system.lasting == 0.0 {
                0.0
            } else {
                (near.iter().sum::<f64>() / near.len() as f64).clamp(0.0, 0.95)
            };
            unbiased * squares[mode] * (1.0 + correlation) / (1.0 - correlation)
        };
        (0..squares.len()).map(variance).collect()
    }
}

/// For each entry of the blocks' residuals, the sum of its squares, and of its products with the next block's.
pub(super) fn lagged(residuals: &BTreeMap<Key, Col<f64>>) -> (Vec<f64>, Vec<f64>) {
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
