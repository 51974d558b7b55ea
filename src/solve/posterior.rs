//! The posterior of y = Hθ + white noise, averaged over priors and their amplitudes by their evidence.

use std::ops::Range;

use faer::{Col, Mat, MatRef};
use rayon::prelude::*;

use super::linalg::{congruent, eigen, root};
use super::prior::Prior;
use crate::Result;

/// Amplitudes tried, as the best-seen mode's ratio of signal to noise variance: powers of two from this one on.
const FAINTEST: f64 = 0.5;
const AMPLITUDES: usize = 60;
/// The prior density of the log amplitude rises as that ratio to this power, so that a faint signal is not
/// mistaken for a certain zero.
const BOLDNESS: f64 = 0.15;
/// The noise may be larger than stated, with a prior worth this many equations that it is not.
const TRUST: f64 = 4.0;
/// Less probability than this changes no digit that matters.
const NEGLIGIBLE: f64 = 1e-6;

/// Equations whose noise is white.
pub(super) struct Whitened {
    pub design: Mat<f64>,
    pub data: Col<f64>,
    /// How the data change with ν.
    pub by_nu: Col<f64>,
}

#[derive(Clone)]
pub(super) struct Posterior {
    pub mean: Col<f64>,
    pub covariance: Mat<f64>,
    /// How the mean changes with ν.
    pub by_nu: Col<f64>,
    /// The factor by which the noise's variance had to be raised.
    pub noise: f64,
    /// The logarithm of the probability of the whitened data, up to a constant.
    pub evidence: f64,
    /// How far the mean would move under each choice that the data leave open.
    pub others: Vec<Col<f64>>,
    /// A further error at every distance, as a share of the size of the force.
    pub bias: f64,
}

/// Equations for some of the unknowns, when `nuisance` times white noise is added to all. The nuisance is marginalised
/// first, as more noise, and recovered afterwards.
pub(super) struct Marginal<'a> {
    whole: &'a Whitened,
    target: Range<usize>,
    pub problem: Whitened,
    /// The nuisance in the modes that the equations see, how they see them, and each one's variance afterwards.
    modes: Mat<f64>,
    seen: Mat<f64>,
    variances: Col<f64>,
}

impl<'a> Marginal<'a> {
    pub fn new(whole: &'a Whitened, target: Range<usize>, nuisance: MatRef<'_, f64>) -> Result<Self> {
        let seen = &whole.design * nuisance;
        let (eigenvalues, vectors) = eigen((seen.transpose() * &seen).as_ref())?;
        let weights = |weight: fn(f64) -> f64| eigenvalues.iter().map(|&value| weight(value)).collect::<Col<f64>>();
        let (seen, modes) = (seen * &vectors, nuisance * vectors);
        let shrunk = &seen * weights(|value| (1.0 + value + (1.0 + value).sqrt()).recip()).as_diagonal();
        let whiten = |part: MatRef<'_, f64>| part - &shrunk * (seen.transpose() * part);
        let [data, by_nu] = [&whole.data, &whole.by_nu].map(|part| whiten(part.as_mat()).col(0).to_owned());
        let problem = Whitened { design: whiten(whole.design.subcols(target.start, target.len())), data, by_nu };
        Ok(Self { whole, target, problem, modes, seen, variances: weights(|value| (1.0 + value).recip()) })
    }

    /// The posterior of all unknowns, from that of the target.
    pub fn lift(&self, own: Posterior) -> Posterior {
        let Self { whole, target, .. } = self;
        let spread = &self.modes * self.variances.as_diagonal();
        let gain = &spread * self.seen.transpose();
        let lift = Mat::from_fn(whole.design.ncols(), target.len(), |row, k| f64::from(row == target.start + k))
            - &gain * whole.design.subcols(target.start, target.len());
        Posterior {
            mean: &lift * own.mean + &gain * &whole.data,
            by_nu: &lift * own.by_nu + &gain * &whole.by_nu,
            covariance: congruent(own.covariance.as_ref(), lift.transpose())
                + own.noise * spread * self.modes.transpose(),
            ..own
        }
    }
}

impl Whitened {
    /// The priors with all their amplitudes, and the logarithm of their joint evidence.
    fn weigh(&self, priors: impl ParallelIterator<Item = Prior>) -> Result<(Vec<Diagonal>, f64)> {
        let priors: Vec<Diagonal> = priors.map(|prior| Diagonal::new(self, prior)).collect::<Result<_>>()?;
        let log_total =
            log_sum(priors.iter().flat_map(|prior| &prior.amplitudes).map(|amplitude| amplitude.log_evidence));
        Ok((priors, log_total))
    }

    /// One Gaussian prior, as a factor: the mean of these by their evidence.
    pub fn likely_prior(&self, priors: impl ParallelIterator<Item = Prior>) -> Result<Mat<f64>> {
        let ((priors, log_total), size) = (self.weigh(priors)?, self.design.ncols());
        let mut covariance = Mat::zeros(size, size);
        for prior in priors {
            let weights =
                || prior.amplitudes.iter().map(|amplitude| ((amplitude.log_evidence - log_total).exp(), amplitude));
            let total: f64 = weights().map(|(weight, _)| weight).sum();
            if total > NEGLIGIBLE {
                // The amplitudes have a heavy tail, so theirs is a geometric mean.
                let log: f64 =
                    weights().map(|(weight, amplitude)| weight * (amplitude.ratio * amplitude.noise).ln()).sum();
                covariance += total * (log / total).exp() * &prior.factor * prior.factor.transpose();
            }
        }
        root(covariance.as_ref())
    }

    pub fn average(&self, priors: impl ParallelIterator<Item = Prior>) -> Result<Posterior> {
        let (priors, log_total) = self.weigh(priors)?;
        let parts: Vec<(f64, Posterior)> = priors.par_iter().filter_map(|prior| prior.posterior(log_total)).collect();

        let size = self.design.ncols();
        let mut whole = Posterior {
            mean: Col::zeros(size),
            covariance: Mat::zeros(size, size),
            by_nu: Col::zeros(size),
            noise: 0.0,
            evidence: log_total,
            others: Vec::new(),
            bias: 0.0,
        };
        let total: f64 = parts.iter().map(|(weight, _)| weight).sum();
        for (weight, part) in &parts {
            whole.mean += weight / total * &part.mean;
            whole.by_nu += weight / total * &part.by_nu;
            whole.covariance += weight / total * &part.covariance;
            whole.noise += weight / total * part.noise;
        }
        let spread =
            Mat::from_fn(size, parts.len(), |k, p| (parts[p].0 / total).sqrt() * (parts[p].1.mean[k] - whole.mean[k]));
        whole.covariance += &spread * spread.transpose();
        Ok(whole)
    }
}

pub(super) fn log_sum(logs: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = logs.clone().fold(f64::MIN, f64::max);
    largest + logs.map(|log| (log - largest).exp()).sum::<f64>().ln()
}

impl Posterior {
    /// The posterior of `map` times the unknowns.
    pub fn mapped(&self, map: MatRef<'_, f64>) -> Self {
        let covariance = congruent(self.covariance.as_ref(), map.transpose());
        Self { mean: map * &self.mean, by_nu: map * &self.by_nu, covariance, others: Vec::new(), ..*self }
    }
}

/// One prior, in the modes that diagonalise its problem.
struct Diagonal {
    /// The prior is θ = factor · vectors · (white noise).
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

impl Diagonal {
    fn new(problem: &Whitened, Prior { factor, weight }: Prior) -> Result<Self> {
        let seen = &problem.design * &factor;
        let (eigenvalues, vectors) = eigen((seen.transpose() * &seen).as_ref())?;
        let [data, by_nu] = [&problem.data, &problem.by_nu].map(|y| vectors.transpose() * (seen.transpose() * y));
        let (largest, squares) = (eigenvalues.last().copied().unwrap_or(0.0), problem.data.squared_norm_l2());
        let freedom = problem.data.nrows() as f64 + TRUST;
        let amplitude = |strength: f64| {
            let ratio = strength / largest;
            let modes = || eigenvalues.iter().map(|eigenvalue| 1.0 + ratio * eigenvalue);
            let explained: f64 = modes().zip(data.iter()).map(|(variance, y)| ratio * y * y / variance).sum();
            let misfit = (squares - explained).max(1e-14 * squares);
            let noise = (misfit / freedom).max(1.0);
            // Logarithms are slow, and eight factors cannot overflow.
            let volume: f64 = eigenvalues
                .chunks(8)
                .map(|some| some.iter().map(|value| 1.0 + ratio * value).product::<f64>().ln())
                .sum();
            let log_evidence = -(volume + freedom * noise.ln() + misfit / noise) / 2.0;
            Amplitude { ratio, noise, log_evidence: log_evidence + BOLDNESS * (strength * noise).ln() + weight.ln() }
        };
        let strengths = std::iter::successors(Some(FAINTEST), |strength| Some(2.0 * strength)).take(AMPLITUDES);
        // A prior that the data cannot see at all says nothing about them.
        let amplitudes = strengths
            .take_while(|&strength| largest > 0.0 && strength < 1e4 * (1.0 + squares))
            .map(amplitude)
            .collect();
        Ok(Self { factor, vectors, eigenvalues, data, by_nu, amplitudes })
    }

    /// Its probability, and its posterior averaged over the amplitudes.
    fn posterior(&self, log_total: f64) -> Option<(f64, Posterior)> {
        let weighted = self.amplitudes.iter().map(|amplitude| (amplitude, (amplitude.log_evidence - log_total).exp()));
        let weighted: Vec<_> = weighted.filter(|&(_, weight)| weight > NEGLIGIBLE).collect();
        let total: f64 = weighted.iter().map(|(_, weight)| weight).sum();
        if weighted.is_empty() {
            return None;
        }
        let (rank, count) = (self.eigenvalues.len(), weighted.len());
        let gains =
            Mat::from_fn(rank, count, |k, a| weighted[a].0.ratio / (1.0 + weighted[a].0.ratio * self.eigenvalues[k]));
        let shares = Col::from_fn(count, |a| weighted[a].1 / total);
        let noises = Col::from_fn(count, |a| shares[a] * weighted[a].0.noise);
        let (gain, variances) = (&gains * &shares, &gains * &noises);
        let spread = Mat::from_fn(rank, count, |k, a| shares[a].sqrt() * (gains[(k, a)] - gain[k]) * self.data[k]);
        let mut covariance = &spread * spread.transpose();
        (0..rank).for_each(|k| covariance[(k, k)] += variances[k]);
        let (mean, by_nu) = (gain.as_diagonal() * &self.data, gain.as_diagonal() * &self.by_nu);
        Some((
            total,
            Posterior {
                mean,
                by_nu,
                covariance,
                noise: noises.sum(),
                evidence: log_total + total.ln(),
                others: Vec::new(),
                bias: 0.0,
            }
            .mapped((&self.factor * &self.vectors).as_ref()),
        ))
    }
}
