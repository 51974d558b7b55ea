//! All that disturbs the equations: the sampling of the cells, an outside force that the landscape cannot express, and
//! frames or runs that are shifted or stretched as a whole, as between batches of an experiment.

use faer::{Col, Mat};

use super::equations::{Chain, Interval};
use crate::Result;
use crate::base::linalg::{Cholesky, gram};

/// Added to the variance of each equation, as a share of it. Tuned: the covariance comes from a finite sample.
const FLOOR: f64 = 0.003;

/// Variances, in radii and in the time of the whole course.
#[derive(Clone, Copy, Default, Debug)]
pub(super) struct Disturbance {
    /// Of each coefficient of a random outside force in each interval.
    pub jitter: f64,
    /// Of each part of the offset of a frame, and of each way in which a whole run may differ.
    pub frame: f64,
    pub run: f64,
}

/// The covariance C + UUᵀ of a chain. Only neighbouring intervals share any of C, and U is how the run differs.
pub(super) struct Noise {
    /// For each interval: the factor of what earlier ones leave unexplained, and its covariance with the next.
    blocks: Vec<(Cholesky, Mat<f64>)>,
    /// C⁻¹U for each interval, and the factor of I + UᵀC⁻¹U, as Woodbury's identity needs them.
    shared: (Vec<Mat<f64>>, Cholesky),
}

impl Noise {
    pub fn new(chain: &Chain, Disturbance { jitter, frame, run }: Disturbance) -> Result<Self> {
        let mut blocks: Vec<(Cholesky, Mat<f64>)> = Vec::new();
        for (k, Interval { noise, link, rough, shifts, .. }) in chain.intervals.iter().enumerate() {
            let [start, end] = shifts.each_ref().map(|own| own * own.transpose() * frame);
            let mut own = noise + rough * jitter + start + end;
            (0..own.nrows()).for_each(|k| own[(k, k)] += FLOOR * noise[(k, k)]);
            blocks.last().into_iter().for_each(|(factor, link)| own -= gram(factor.whiten(link.as_ref()).as_ref()));
            let next = chain.intervals.get(k + 1).map(|next| link + &shifts[1] * next.shifts[0].transpose() * frame);
            blocks.push((Cholesky::new(own.as_ref())?, next.unwrap_or_else(|| link.clone())));
        }
        let shifts = Vec::from_iter(chain.intervals.iter().map(|own| &own.by_run * run.sqrt()));
        let (solved, parts) = (solve(&blocks, shifts.iter().cloned()), shifts[0].ncols());
        let inner = solved.iter().zip(&shifts).fold(Mat::identity(parts, parts), |sum, (a, b)| sum + a.transpose() * b);
        Ok(Self { blocks, shared: (solved, Cholesky::new(inner.as_ref())?) })
    }

    pub fn log_volume(&self) -> f64 {
        self.blocks.iter().map(|own| own.0.log_volume()).sum::<f64>() + self.shared.1.log_volume()
    }

    /// UᵀC⁻¹Y, from the rows of Y for each interval.
    fn along_shared(&self, columns: impl Iterator<Item = Mat<f64>>) -> Mat<f64> {
        let parts = self.shared.0.iter().zip(columns).map(|(solved, own)| solved.transpose() * own);
        parts.reduce(|a, b| a + b).expect("a chain has an interval")
    }

    /// The products of the columns of Y once they are whitened.
    pub fn products(&self, columns: impl Iterator<Item = Mat<f64>> + Clone) -> Mat<f64> {
        let shared = gram(self.shared.1.whiten(self.along_shared(columns.clone()).as_ref()).as_ref());
        let own = innovations(&self.blocks, columns).zip(&self.blocks);
        own.fold(-shared, |sum, (own, (factor, _))| sum + gram(factor.whiten(own.as_ref()).as_ref()))
    }

    /// The inverse of the covariance times a residual.
    pub fn duals(&self, residuals: impl Iterator<Item = Mat<f64>> + Clone) -> Vec<Col<f64>> {
        let shared = self.shared.1.solve(self.along_shared(residuals.clone()).as_ref());
        let own = solve(&self.blocks, residuals).into_iter().zip(&self.shared.0);
        own.map(|(own, solved)| own.col(0) - solved * shared.col(0)).collect()
    }
}

/// What the earlier intervals leave unexplained of the columns of each.
fn innovations(
    blocks: &[(Cholesky, Mat<f64>)],
    columns: impl Iterator<Item = Mat<f64>>,
) -> impl Iterator<Item = Mat<f64>> {
    blocks.iter().zip(columns).scan(None::<Mat<f64>>, |expected, ((factor, link), mut own)| {
        expected.take().into_iter().for_each(|expected| own -= expected);
        *expected = Some(factor.solve(link.as_ref()).transpose() * &own);
        Some(own)
    })
}

/// C⁻¹Y.
fn solve(blocks: &[(Cholesky, Mat<f64>)], columns: impl Iterator<Item = Mat<f64>>) -> Vec<Mat<f64>> {
    let mut solved = Vec::from_iter(innovations(blocks, columns));
    for (k, (factor, link)) in blocks.iter().enumerate().rev() {
        let own = solved.get(k + 1).map_or(solved[k].clone(), |next| &solved[k] - link * next);
        solved[k] = factor.solve(own.as_ref());
    }
    solved
}
