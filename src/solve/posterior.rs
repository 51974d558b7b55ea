//! The posterior of y = Hθ + white noise, averaged over priors and their amplitudes by their evidence.

use faer::{Col, Mat};
use rayon::prelude::*;

use crate::Result;
use crate::base::Tiles;
use crate::base::linalg::{eigen, gram, root, symmetric_product};
use crate::base::statistics::log_sum;
use crate::equations::Whitened;
use crate::terms::priors::Prior;

// All of these are tuned, unless they say otherwise: see `benches/accuracy.py`.

/// Amplitudes tried, as the best-seen mode's ratio of signal to noise variance: powers of two from this one on.
const FAINTEST: f64 = 0.5;
const AMPLITUDES: usize = 60;
/// They end at this multiple of all the signal that there is.
const STRONGEST: f64 = 1e4;
/// The prior density of the log amplitude rises as that ratio to this power, so that a faint signal is not
/// mistaken for a certain zero.
const BOLDNESS: f64 = 0.15;
/// The noise may be larger than stated, with a prior worth this many equations that it is not.
const TRUST: f64 = 4.0;
/// Less probability than this changes no digit that matters. Derived.
const NEGLIGIBLE: f64 = 1e-6;
/// What a prior leaves out adds this much to χ², and its share of the prior's variance lies between these.
const UNSEEN: f64 = 1e-2;
const TOLERANCES: (f64, f64) = (1e-13, 1e-4);
/// No misfit is known to be less than this share of the data. Derived from double precision.
const ROUNDING: f64 = 1e-14;

#[derive(Clone)]
pub(crate) struct Posterior {
    pub mean: Col<f64>,
    pub covariance: Mat<f64>,
    /// How the mean changes with ν.
    pub by_nu: Col<f64>,
    /// The factor by which the noise's variance had to be raised.
    pub noise: f64,
    /// The logarithm of the probability of the whitened data, up to a constant.
    pub evidence: f64,
}

/// A prior's factor with its probability. That of several kernels has a tile for each.
pub(super) struct Weighted(Tiles, f64);

impl From<Prior> for Weighted {
    fn from(Prior { factor, weight }: Prior) -> Self {
        Self(Tiles::side_by_side(factor.nrows(), [(0, factor)]), weight)
    }
}

impl From<Tiles> for Weighted {
    fn from(factor: Tiles) -> Self {
        Self(factor, 1.0)
    }
}

/// The variance that a prior may leave out, which must be far below what the data can see.
pub(super) fn tolerance(problem: &Whitened) -> f64 {
    (UNSEEN / problem.data.squared_norm_l2()).clamp(TOLERANCES.0, TOLERANCES.1)
}

/// The priors with all their amplitudes, and the logarithm of their joint evidence.
fn weigh(problem: &Whitened, priors: Vec<impl Into<Weighted> + Send>) -> Result<(Vec<Diagonal>, f64)> {
    let priors: Vec<Diagonal> =
        priors.into_par_iter().map(|prior| Diagonal::new(problem, prior.into())).collect::<Result<_>>()?;
    let log_total = log_sum(priors.iter().flat_map(|prior| &prior.amplitudes).map(|amplitude| amplitude.log_evidence));
    Ok((priors, log_total))
}

/// The covariance of one Gaussian prior: the mean of these by their evidence.
pub(super) fn likely_prior(problem: &Whitened, priors: Vec<Prior>) -> Result<Mat<f64>> {
    let ((priors, log_total), size) = (weigh(problem, priors)?, problem.design.ncols());
    let mut covariance = Mat::zeros(size, size);
    for prior in priors {
        let weights =
            || prior.amplitudes.iter().map(|amplitude| ((amplitude.log_evidence - log_total).exp(), amplitude));
        let total: f64 = weights().map(|(weight, _)| weight).sum();
        if total > NEGLIGIBLE {
            // The amplitudes have a heavy tail, so theirs is a geometric mean.
            let log: f64 = weights().map(|(weight, amplitude)| weight * (amplitude.ratio * amplitude.noise).ln()).sum();
            covariance += total * (log / total).exp() * gram(prior.factor.to_dense().transpose());
        }
    }
    Ok(covariance)
}

/// The priors of a force that is as likely to have one of these [`endings`](crate::terms::priors::Priors::endings) as
/// to have none. Smooth priors would spread such a jump over the distances about it, and their band would miss it.
pub(super) fn with_endings(problem: &Whitened, family: Vec<Prior>, endings: Vec<Col<f64>>) -> Result<Vec<Prior>> {
    if endings.is_empty() {
        return Ok(family);
    }
    let (factor, weight) =
        (root(likely_prior(problem, family)?.as_ref(), tolerance(problem))?, 1.0 / endings.len() as f64);
    let ended = Vec::from_iter(endings.iter().map(|kept| Prior { factor: kept.as_diagonal() * &factor, weight }));
    Ok(ended.into_iter().chain([Prior::alone(factor)]).collect())
}

pub(super) fn average(problem: &Whitened, priors: Vec<impl Into<Weighted> + Send>) -> Result<Posterior> {
    let (priors, log_total) = weigh(problem, priors)?;
    let parts: Vec<(f64, Posterior)> = priors.par_iter().filter_map(|prior| prior.posterior(log_total)).collect();

    let size = problem.design.ncols();
    let (mean, covariance, by_nu) = (Col::zeros(size), Mat::zeros(size, size), Col::zeros(size));
    let mut whole = Posterior { mean, covariance, by_nu, noise: 0.0, evidence: log_total };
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

impl Posterior {
    /// With the probability `share` it is another.
    pub fn mixed(&self, other: &Self, share: f64) -> Self {
        let gap = &other.mean - &self.mean;
        let within = (1.0 - share) * &self.covariance + share * &other.covariance;
        let covariance = within + share * (1.0 - share) * &gap * gap.transpose();
        Self { mean: &self.mean + share * gap, covariance, by_nu: self.by_nu.clone(), ..*self }
    }

    /// The posterior of `map` times the unknowns.
    pub fn mapped(&self, map: &Tiles) -> Self {
        let covariance = map.times(map.times(self.covariance.as_ref()).transpose());
        Self { mean: map.apply(self.mean.as_ref()), by_nu: map.apply(self.by_nu.as_ref()), covariance, ..*self }
    }
}

/// One prior, in the modes that diagonalise its problem.
struct Diagonal {
    /// The prior is θ = factor · vectors · (white noise).
    factor: Tiles,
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
    fn new(problem: &Whitened, Weighted(factor, weight): Weighted) -> Result<Self> {
        let seen = factor.after(problem.design.as_ref());
        let (eigenvalues, vectors) = eigen(gram(seen.as_ref()).as_ref())?;
        let [data, by_nu] = [&problem.data, &problem.by_nu].map(|y| vectors.transpose() * (seen.transpose() * y));
        let (largest, squares) = (eigenvalues.last().copied().unwrap_or(0.0), problem.data.squared_norm_l2());
        let freedom = problem.count as f64 + TRUST;
        let amplitude = |strength: f64| {
            let ratio = strength / largest;
            let modes = || eigenvalues.iter().map(|eigenvalue| 1.0 + ratio * eigenvalue);
            let explained: f64 = modes().zip(data.iter()).map(|(variance, y)| ratio * y * y / variance).sum();
            let misfit = (squares - explained).max(ROUNDING * squares);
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
            .take_while(|&strength| largest > 0.0 && strength < STRONGEST * (1.0 + squares))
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
        let modes = self.factor.times(self.vectors.as_ref());
        let (spread, scaled) = (&modes * spread, &modes * variances.as_diagonal());
        let posterior = Posterior {
            mean: &modes * (gain.as_diagonal() * &self.data),
            by_nu: &modes * (gain.as_diagonal() * &self.by_nu),
            covariance: gram(spread.transpose()) + symmetric_product(scaled.transpose(), modes.transpose()),
            noise: noises.sum(),
            evidence: log_total + total.ln(),
        };
        Some((total, posterior))
    }
}
