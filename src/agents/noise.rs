//! The noise of the equations, as their residuals show it.

use faer::{Col, Mat};

use super::equations::Equations;
use super::judge::SURE;
use super::sample::{BLOCKS, Sample};
use super::table::{Table, add_scaled};
use crate::Result;
use crate::base::linalg::{Cholesky, SINGLE, eigen, gram, range_whitener};
use crate::base::statistics::quantile;

/// The lags at which the memory of the noise is measured.
const LAGS: usize = 16;
/// No frequency of the noise is known to have less than this share of its variance.
const QUIETEST: f64 = 0.01;

/// A memory that the time rule does not expect may change the variance of a long sum by this share, or else carry this
/// share of what the model explains. Tuned: see `benches/flocks.py`.
const MEMORY: f64 = 0.3;
const CARRIED: f64 = 0.05;

/// The autocovariance of one component of the residuals along the tracks.
#[derive(Clone, Copy)]
pub(super) struct Noise {
    pub covariances: [f64; LAGS + 1],
    /// The components behind it.
    pub count: f64,
}

impl Noise {
    /// Each live row has so many `free` components.
    pub fn of(sample: &Sample, live: &[bool], residuals: &[f32], free: usize) -> Self {
        let (axes, mut sums) = (residuals.len() / live.len().max(1), [0.0; LAGS + 1]);
        let mut counts = [0.0; LAGS + 1];
        for row in sample.all().filter(|&row| live[row]) {
            let own = &residuals[row * axes..][..axes];
            for (lag, sum) in sums.iter_mut().enumerate().take(1 + usize::from(sample.rows[row].behind)) {
                counts[lag] += f64::from(live[row - lag]) * free as f64;
                *sum += f64::from(own.iter().zip(&residuals[(row - lag) * axes..]).map(|(a, b)| a * b).sum::<f32>());
            }
        }
        let count = counts[0].max(1.0);
        // Rounding is noise too.
        sums[0] += 1e-12 * count;
        Self { covariances: std::array::from_fn(|lag| sums[lag] / counts[lag].max(count / 2.0)), count }
    }

    pub fn variance(&self) -> f64 {
        self.covariances[0]
    }

    pub fn correlation(&self, lag: usize) -> f64 {
        self.covariances[lag] / self.variance()
    }

    /// The variance for each frame of a long sum, if the memory ends after so many lags.
    pub fn lasting(&self, lags: usize) -> f64 {
        (self.variance() + 2.0 * self.covariances[1..=lags].iter().sum::<f64>()).max(QUIETEST * self.variance())
    }

    /// Whether it carries on for more than so many lags, beyond chance and enough to matter beside the sum of squares
    /// that a model explains.
    pub fn outlasts(&self, lags: usize, signal: f64) -> bool {
        [lags + 1, lags + 4, LAGS].into_iter().any(|last| {
            let (sum, terms) =
                (2.0 * self.covariances[lags + 1..=last].iter().sum::<f64>().abs(), (last - lags) as f64);
            let doubt = 2.0 * self.variance() * (terms * (1 + lags) as f64 / self.count).sqrt();
            sum > (MEMORY * self.lasting(lags)).max(2.0 * terms * CARRIED * signal / self.count).max(SURE * doubt)
        })
    }

    /// The weights with which so many residuals predict the next one, after Yule and Walker.
    pub fn predictor(&self, lags: usize) -> Result<Vec<f64>> {
        let matrix = Mat::from_fn(lags, lags, |k, l| self.covariances[k.abs_diff(l)]);
        let known = Mat::from_fn(lags, 1, |k, _| self.covariances[k + 1]);
        Ok(Cholesky::new(matrix.as_ref())?.solve(known.as_ref()).col(0).iter().copied().collect())
    }

    /// The covariance of Zᵀ times noise whose memory ends after so many lags. `square` is ZᵀZ.
    fn covariance(&self, tests: &Table, square: &Mat<f64>, lags: usize) -> Mat<f64> {
        if lags == 0 {
            return self.variance() * square;
        }
        let spectrum =
            |angle: f64| (1..=lags).map(|k| 2.0 * self.covariances[k] * (angle * k as f64).cos()).sum::<f64>();
        let lowest = (0..=32).map(|k| spectrum(std::f64::consts::PI * f64::from(k) / 32.0)).fold(0.0, f64::min);
        let variance = self.variance().max(QUIETEST * self.variance() - lowest);
        let spread = tests.mapped(|row, sum| {
            for other in row.saturating_sub(lags)..tests.len().min(row + lags + 1) {
                let weight = if other == row { variance } else { self.covariances[row.abs_diff(other)] };
                add_scaled(sum, (weight / variance) as f32, tests.row(other));
            }
        });
        let product = tests.product(&spread, 0..tests.len());
        variance / 2.0 * (&product + product.transpose())
    }

    /// The matrix that makes the noise of Zᵀy white. It is raised where the blocks scatter more than that predicts, as
    /// they do if the noise depends on the state or is shared by neighbours.
    pub fn whitener(
        &self,
        (sample, equations): (&Sample, &Equations),
        residuals: &[f32],
        square: &Mat<f64>,
        lags: usize,
    ) -> Result<Mat<f64>> {
        let tests = equations.tests();
        let white = range_whitener(self.covariance(tests, square, lags).as_ref(), SINGLE)?.transpose().to_owned();
        let mut blocks = vec![vec![0.0; tests.width]; BLOCKS];
        sample.all().for_each(|row| tests.add_row(row, residuals, &mut blocks[usize::from(sample.rows[row].block)]));
        blocks.retain(|block| block.iter().any(|&own| own != 0.0));
        let scores = &white * Mat::from_fn(tests.width, blocks.len(), |k, block| blocks[block][k]);
        let usual = quantile(&mut Vec::from_iter(scores.row_iter().map(|own| own.squared_norm_l2())), 0.5).max(1.0);
        // Chance alone spreads the eigenvalues up to the edge of Marchenko and Pastur's law.
        let edge = usual * (1.0 + (white.nrows() as f64 / blocks.len().max(1) as f64).sqrt()).powi(2);
        let (variances, modes) = eigen(gram(scores.transpose()).as_ref())?;
        let scales = Col::from_iter(variances.iter().map(|own| (usual + (own - edge).max(0.0)).sqrt().recip()));
        Ok(scales.as_diagonal() * modes.transpose() * white)
    }
}
