//! Smooth curves: a correlation on log(r + r₀), times an envelope that says how the force begins and ends.
//!
//! A fixed, evenly spread sample of their parameters stands for the whole family, so the average moves smoothly with
//! the data. All scales are relative to the distances seen. Every number here is tuned: see `benches/accuracy.py`.

use faer::{Col, Mat};
use rayon::prelude::*;

use super::Prior;
use crate::basis::PairDensity;

/// Envelopes tried with each correlation.
const ENVELOPES: usize = 6;

/// The power of r with which a force begins, its probability, and its share of the sample.
///
/// A force that is continuous where two particles meet vanishes there, and most do so linearly. Others have to show
/// in the data, which say little about the shortest distances. One that diverges is so large there that even a slight
/// probability of it would put a spike into the mean, so it has to show beyond doubt.
const ONSETS: [(f64, f64, usize); 5] =
    [(1.0, 0.775, 7), (0.0, 0.08, 3), (2.0, 0.145, 2), (-2.0, 1e-5, 1), (-10.0, 1e-5, 2)];

/// But where no pair comes closer than this share of the near distances, each kind of core has this probability.
const APART: f64 = 0.3;
const CORE: f64 = 0.5;

const SMOOTHNESS: [Smoothness; 5] = [
    Smoothness::SquaredExponential,
    Smoothness::Matern52,
    Smoothness::SquaredExponential,
    Smoothness::Matern52,
    Smoothness::Matern32,
];
/// No envelope rules out a force of this share of its size, however far out in its tail.
const FLOOR: f64 = 0.01;
/// A force may fade towards a cutoff that is within this factor of the distances seen.
const FELT: f64 = 1.5;
/// Where the force may be short, half of the priors are those for distances that end at a share between these.
const SHORT: (f64, f64) = (0.04, 0.7);

/// The reaches and the lengths of correlation of curves that do little but fade.
const REACHES: usize = 8;
const SLOW: [f64; 3] = [0.8, 2.5, 10.0];

#[derive(Clone, Copy)]
enum Smoothness {
    SquaredExponential,
    Matern52,
    Matern32,
}

#[derive(Clone, Copy)]
struct Correlation {
    smoothness: Smoothness,
    /// r₀.
    offset: f64,
    /// As a share of the bulk of the distances.
    length: f64,
}

#[derive(Clone, Copy)]
struct Envelope {
    /// The force goes as r to this power, up to about `onset`.
    power: f64,
    onset: f64,
    tail: Tail,
}

#[derive(Clone, Copy)]
enum Tail {
    Level,
    Exponential(f64),
    Gaussian(f64),
    /// Falls as 1/r beyond a distance, from a flat top; or as 1/r³, from the start.
    Reciprocal(f64),
    Cubic(f64),
    /// Falls to zero at the cutoff, with this power.
    Tapered(f64, i32),
}

#[derive(Clone)]
pub(in crate::terms) struct Smooth<'a> {
    pub density: &'a PairDensity,
    pub sites: Vec<f64>,
    hull: [f64; 2],
    /// Nearly all distances lie between these.
    near: f64,
    far: f64,
    cutoff: Option<f64>,
    /// Whether the force may diverge at zero.
    cores: bool,
    /// Whether it may well end at a small share of the distances seen, and whether it has kept all pairs apart.
    pub is_short: bool,
    excludes: bool,
    /// The share of the forces that would vanish at zero which begin level instead.
    level: f64,
}

impl<'a> Smooth<'a> {
    /// `cutoff` is one that the user gave.
    pub fn new(sites: Vec<f64>, density: &'a PairDensity, cutoff: Option<f64>, cores: bool) -> Self {
        let (hull, [near, far]) = (density.hull(), density.bulk());
        Self {
            density,
            sites,
            hull,
            near,
            far,
            cutoff: cutoff.filter(|&cutoff| cutoff < FELT * far),
            cores,
            is_short: false,
            excludes: false,
            level: 0.0,
        }
    }

    /// For forces that add up over the partners, which they can only do if few are in range.
    pub fn adding_up(self, adds_up: bool) -> Self {
        let excludes = adds_up && self.cores && self.hull[0] > APART * self.near;
        Self { is_short: adds_up && self.cutoff.is_none(), excludes, ..self }
    }

    /// For the rules of agents, which need not vanish where two of them meet.
    pub fn beginning_level(self, level: f64) -> Self {
        Self { level, ..self }
    }

    /// One flexible prior without a steep core, and one with.
    pub fn pilots(&self, tolerance: f64) -> Vec<Mat<f64>> {
        let correlation = Correlation { smoothness: Smoothness::Matern52, offset: 0.05 * self.far, length: 0.5 };
        let (level, factor) = ((0.0, self.far), self.factor(correlation, tolerance));
        let core = if self.cores { (-6.0, (3.0 * self.near).max(0.1 * self.far)) } else { level };
        let pilot =
            |(power, onset)| self.deviations(Envelope { power, onset, tail: Tail::Level }).as_diagonal() * &factor;
        [level, core].map(pilot).into()
    }

    /// A prior for an outside force as a nuisance. Wells are smoother than pair forces.
    pub fn gentle(&self, tolerance: f64) -> Mat<f64> {
        self.factor(Correlation { smoothness: Smoothness::Matern52, offset: 10.0 * self.far, length: 2.0 }, tolerance)
    }

    /// φ(r) = r, as a factor.
    pub fn linear(&self) -> Mat<f64> {
        Mat::from_fn(self.sites.len(), 1, |k, _| self.sites[k] / self.far)
    }

    /// `count` correlations, each with several envelopes. What a factor leaves out is below `tolerance`.
    pub fn family(&self, count: usize, tolerance: f64) -> impl ParallelIterator<Item = Prior> {
        (0..count).into_par_iter().flat_map_iter(move |number| {
            let range = (self.far * spread(SHORT.0, SHORT.1, even(number, 2))).max(2.0 * self.near);
            let is_short = self.is_short && number % 2 == 1 && range < self.far;
            let own = if is_short { Self { far: range, cutoff: Some(range), ..self.clone() } } else { self.clone() };
            let correlation = Correlation {
                smoothness: SMOOTHNESS[number % SMOOTHNESS.len()],
                offset: own.far * spread(0.03, 10.0, even(number, 0)),
                length: spread(0.04, 5.0, (number as f64 + 0.5) / count as f64),
            };
            let factor = own.factor(correlation, tolerance);
            (number * ENVELOPES..(number + 1) * ENVELOPES).map(move |number| {
                let (mut envelope, weight) = own.envelope(number);
                if is_short && matches!(envelope.tail, Tail::Level) {
                    envelope.tail = Tail::Gaussian(range / 2.0);
                }
                Prior {
                    factor: own.deviations(envelope).as_diagonal() * &factor,
                    weight: weight / (count * ENVELOPES) as f64,
                }
            })
        })
    }

    /// Curves that do little but fade, as the rules of agents mostly do: each kind of tail at each reach, times a slow
    /// change. Together they are as likely as the `family`.
    pub fn fading(&self, tolerance: f64) -> impl Iterator<Item = Prior> {
        let tails = |number: usize| {
            let reach = self.far * spread(0.03, 1.0, (number as f64 + 0.5) / REACHES as f64);
            [Tail::Exponential(reach), Tail::Gaussian(2.0 * reach), Tail::Reciprocal(reach), Tail::Cubic(6.0 * reach)]
        };
        let tails = Vec::from_iter((0..REACHES).flat_map(tails).chain([Tail::Level; REACHES / 2]));
        let weight = 1.0 / (SLOW.len() * tails.len()) as f64;
        SLOW.into_iter().flat_map(move |length| {
            let correlation =
                Correlation { smoothness: Smoothness::SquaredExponential, offset: 0.5 * self.far, length };
            let factor = self.factor(correlation, tolerance);
            tails.clone().into_iter().map(move |tail| Prior {
                factor: self.deviations(Envelope { power: 0.0, onset: self.far, tail }).as_diagonal() * &factor,
                weight,
            })
        })
    }

    /// An envelope of the sample, and how much likelier it is than its share of the sample.
    fn envelope(&self, number: usize) -> (Envelope, f64) {
        let draws: Vec<_> = ONSETS.iter().flat_map(|onset| std::iter::repeat_n(onset, onset.2)).collect();
        let &(power, probability, share) = draws[(even(number, 1) * draws.len() as f64) as usize];
        let probability = if self.excludes && power < 0.0 { CORE } else { probability };
        let power = if self.cores { power } else { power.max(0.0) };
        let power = if power > 0.0 && even(number, 0) < self.level { 0.0 } else { power };
        let onset = self.far * spread(if power < 0.0 { 0.02 } else { 0.1 }, 4.0, even(number, 2));
        let reach = self.far * spread(0.08, 1.5, even(number, 3));
        let tail = match ((6.0 * even(number, 4)) as usize, self.cutoff) {
            (1, Some(cutoff)) => Tail::Tapered(cutoff, 1),
            (3, Some(cutoff)) => Tail::Tapered(cutoff, 2),
            (0 | 1, _) => Tail::Level,
            (2 | 3, _) => Tail::Gaussian(reach),
            _ => Tail::Exponential(reach),
        };
        (Envelope { power, onset, tail }, probability * draws.len() as f64 / share as f64)
    }

    /// A pivoted Cholesky factor of the correlation at the sites, which for smooth priors has few columns.
    fn factor(&self, correlation: Correlation, tolerance: f64) -> Mat<f64> {
        let warp = |r: f64| (r / correlation.offset).ln_1p();
        let scale = correlation.length * (warp(self.far) - warp(self.near));
        let places: Vec<f64> = self.sites.iter().map(|&r| warp(r) / scale).collect();
        // Some sites lie on the edges of cells, and rounding must not decide on which side.
        let [first, last] = self.hull.map(|edge| self.sites.partition_point(|&r| r < edge * (1.0 - 1e-9)));
        let wanted = first.saturating_sub(2)..(last + 2).min(places.len());

        let (mut factor, mut left, mut rank) = (Mat::zeros(places.len(), wanted.len()), vec![1.0; places.len()], 0);
        let largest =
            |left: &[f64]| wanted.clone().max_by(|&a, &b| left[a].total_cmp(&left[b])).filter(|&k| left[k] > tolerance);
        while let Some(pivot) = largest(&left) {
            let known = factor.subcols(0, rank);
            let exact = Col::from_fn(places.len(), |k| correlation.smoothness.at((places[k] - places[pivot]).abs()));
            let column = (exact - known * known.row(pivot).transpose()) / left[pivot].sqrt();
            left.iter_mut().zip(column.iter()).for_each(|(left, x)| *left -= x * x);
            left[pivot] = 0.0;
            factor.col_mut(rank).copy_from(column);
            rank += 1;
        }
        factor.subcols(0, rank).to_owned()
    }

    /// The envelope at the sites, with a mean square of one over the distances.
    fn deviations(&self, Envelope { power, onset, tail }: Envelope) -> Col<f64> {
        let at = |r: f64| {
            // A core that diverges is held short of zero, and of the distances that were never seen.
            let held = if power < 0.0 { r.max(0.8 * self.hull[0]).hypot(0.02 * self.far) } else { r };
            let tail = match tail {
                Tail::Level => 1.0,
                Tail::Exponential(reach) => (-r / reach).exp(),
                Tail::Gaussian(reach) => (-(r / reach).powi(2)).exp(),
                Tail::Reciprocal(reach) => (r / reach).hypot(1.0).recip(),
                Tail::Cubic(reach) => (1.0 + r / reach).powi(-3),
                Tail::Tapered(cutoff, power) => (1.0 - (r / cutoff).powi(2)).max(0.0).powi(power),
            };
            (held / (held * held + onset * onset).sqrt()).powi(power as i32) * (tail + 1e-12)
        };
        let norm = self.density.nodes.iter().map(|node| node.weight * at(node.r).powi(2)).sum::<f64>().sqrt();
        self.sites.iter().map(|&r| (at(r) / norm).hypot(FLOOR * (r / self.far).min(1.0))).collect()
    }
}

impl Smoothness {
    fn at(self, gap: f64) -> f64 {
        let (third, fifth) = (3f64.sqrt() * gap, 5f64.sqrt() * gap);
        match self {
            Self::SquaredExponential => (-gap * gap / 2.0).exp(),
            Self::Matern52 => (1.0 + fifth + fifth * fifth / 3.0) * (-fifth).exp(),
            Self::Matern32 => (1.0 + third) * (-third).exp(),
        }
    }
}

/// Points that fill the unit cube evenly: the multiples of unrelated irrational numbers.
fn even(number: usize, axis: usize) -> f64 {
    (0.5 + number as f64 * [1.25f64.sqrt() - 0.5, 2f64.sqrt(), 3f64.sqrt(), 7f64.sqrt(), 13f64.sqrt()][axis]).fract()
}

/// Log-uniform from `low` to `high`.
fn spread(low: f64, high: f64, share: f64) -> f64 {
    low * (high / low).powf(share)
}
