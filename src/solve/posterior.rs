//! The posterior of y = Hc + white noise, averaged over priors and their amplitudes by their evidence.

use faer::{Col, Mat};
use rayon::prelude::*;

use super::linalg::eigen;
use crate::Result;

/// Amplitudes tried, as the best-seen mode's ratio of signal to noise variance: powers of two from this one on.
const FAINTEST: f64 = 0.5;
const AMPLITUDES: i32 = 60;
/// The prior density of the log amplitude rises as the variance to this power, so that a faint signal is not
/// mistaken for a certain zero.
const BOLDNESS: f64 = 0.25;
/// The noise may be larger than stated, with a prior worth this many equations that it is not.
const TRUST: f64 = 4.0;

/// Equations whose noise is white.
pub(super) struct Whitened {
    pub design: Mat<f64>,
    pub data: Col<f64>,
    /// How the data change with ν.
    pub by_nu: Col<f64>,
}

pub(super) struct Posterior {
    pub mean: Col<f64>,
    pub covariance: Mat<f64>,
    /// How the mean changes with ν.
    pub by_nu: Col<f64>,
}

/// One prior, in the modes that diagonalise its problem.
struct Diagonal {
    /// The prior is c = factor · vectors · (white noise).
    factor: Mat<f64>,
    vectors: Mat<f64>,
    eigenvalues: Vec<f64>,
    data: Col<f64>,
    by_nu: Col<f64>,
    amplitudes: Vec<Amplitude>,
}

struct Amplitude {
    /// The prior's variance over the noise's.
    ratio: f64,
    /// The noise's variance, one or more.
    noise: f64,
    log_evidence: f64,
}

impl Posterior {
    /// Each prior is given as L, for a covariance proportional to LLᵀ.
    pub fn average(problem: &Whitened, priors: impl ParallelIterator<Item = Mat<f64>>) -> Result<Self> {
        let priors: Vec<Diagonal> = priors.map(|factor| Diagonal::new(problem, factor)).collect::<Result<_>>()?;
        let evidences = || priors.iter().flat_map(|prior| &prior.amplitudes).map(|amplitude| amplitude.log_evidence);
        let best = evidences().fold(f64::NEG_INFINITY, f64::max);
        let log_total = best + evidences().map(|evidence| (evidence - best).exp()).sum::<f64>().ln();

        let size = problem.design.ncols();
        let (mut mean, mut by_nu, mut covariance) = (Col::zeros(size), Col::zeros(size), Mat::zeros(size, size));
        let mut means = Vec::new();
        for prior in &priors {
            let weighted =
                prior.amplitudes.iter().map(|amplitude| (amplitude, (amplitude.log_evidence - log_total).exp()));
            let weighted: Vec<_> = weighted.filter(|&(_, weight)| weight > 1e-9).collect();
            if weighted.is_empty() {
                continue;
            }
            let (modes, mut variances) = (&prior.factor * &prior.vectors, Col::<f64>::zeros(prior.eigenvalues.len()));
            for (amplitude, weight) in weighted {
                let gains = Col::from_fn(variances.nrows(), |k| {
                    amplitude.ratio / (1.0 + amplitude.ratio * prior.eigenvalues[k])
                });
                let own = &modes * (gains.as_diagonal() * &prior.data);
                by_nu += weight * (&modes * (gains.as_diagonal() * &prior.by_nu));
                variances += weight * amplitude.noise * gains;
                mean += weight * &own;
                means.push((weight, own));
            }
            covariance += &modes * variances.as_diagonal() * modes.transpose();
        }
        let spread = Mat::from_fn(size, means.len(), |k, which| means[which].0.sqrt() * (means[which].1[k] - mean[k]));
        Ok(Self { covariance: covariance + &spread * spread.transpose(), mean, by_nu })
    }
}

impl Diagonal {
    fn new(problem: &Whitened, factor: Mat<f64>) -> Result<Self> {
        let seen = &problem.design * &factor;
        let (eigenvalues, vectors) = eigen((seen.transpose() * &seen).as_ref())?;
        let [data, by_nu] = [&problem.data, &problem.by_nu].map(|y| vectors.transpose() * (seen.transpose() * y));
        let (largest, squares) = (eigenvalues[eigenvalues.len() - 1], problem.data.squared_norm_l2());
        let freedom = problem.data.nrows() as f64 + TRUST;
        let amplitude = |step: i32| {
            let ratio = FAINTEST * 2f64.powi(step) / largest;
            let modes = || eigenvalues.iter().map(|eigenvalue| 1.0 + ratio * eigenvalue);
            let explained: f64 = modes().zip(data.iter()).map(|(variance, y)| ratio * y * y / variance).sum();
            let misfit = (squares - explained).max(1e-14 * squares);
            let noise = (misfit / freedom).max(1.0);
            let log_evidence = -(modes().map(f64::ln).sum::<f64>() + freedom * noise.ln() + misfit / noise) / 2.0;
            Amplitude { ratio, noise, log_evidence: log_evidence + BOLDNESS * (ratio * noise).ln() }
        };
        let amplitudes =
            (0..AMPLITUDES).take_while(|&step| 2f64.powi(step) < 1e4 * (1.0 + squares)).map(amplitude).collect();
        Ok(Self { factor, vectors, eigenvalues, data, by_nu, amplitudes })
    }
}
