//! The sums over one stretch of time.

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::pass::{FrameSums, PartnerWeight};
use crate::base::Symmetric;
use crate::basis::Histogram;
use crate::terms::Design;

/// A and D of each species, which set the rate at which E changes: dE = (νD − Ac) dt + noise.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Rates {
    pub gram: Vec<Symmetric>,
    /// `[column, species]`.
    #[serde(with = "crate::base::dense")]
    pub laplacian: Mat<f64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Histograms {
    /// Of the distance that each term depends on, if it is made of splines. The first is that of the pairs.
    pub by_term: Vec<Histogram>,
    /// With species, that of the pairs by `[receiver][source]`. A pair is half in each of its two.
    pub between: Vec<Histogram>,
}

/// How much a block holds, and what sets its noise.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    /// How many intervals, or frames that stand alone, there are.
    pub samples: f64,
    pub time: f64,
    /// Pairs, added over the samples. Like the histogram, it is scaled up where only some were used.
    pub pairs: f64,
    /// Σ (w·dt)²·pairs, which sets the noise from seeing D at the frames only.
    pub sampling: f64,
    /// What using only some of the pairs adds to that, and the same for E at the ends of the stretches, without dt.
    pub thinning: f64,
    pub ends: f64,
    /// The time integrals of N, of N³w² and of the pairs that a frame would have without a cutoff.
    pub particles: f64,
    pub mean_field: f64,
    pub all_pairs: f64,
}

/// By Itô's formula, the `change` of E is ν∫D dt − ∫A dt·c, plus noise of covariance 2ν∫A dt.
/// In equilibrium the sums run over frames, not time, kT stands for ν, and nothing changes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Block {
    /// ∫ A dt and ∫ D dt.
    pub integrals: Rates,
    /// For a stepped model: A and D at the start of each interval, times its length.
    pub starts: Option<Rates>,
    /// `[column, species]`.
    #[serde(with = "crate::base::dense")]
    pub change: Mat<f64>,
    /// Their time integrals.
    pub histograms: Histograms,
    pub tally: Tally,
}

impl Rates {
    pub fn zeros(columns: usize, species: usize) -> Self {
        Self { gram: vec![Symmetric::zeros(columns); species], laplacian: Mat::zeros(columns, species) }
    }

    pub fn add(&mut self, other: &Self, weight: f64) {
        self.gram.iter_mut().zip(&other.gram).for_each(|(ours, theirs)| ours.add(theirs, weight));
        self.laplacian += weight * &other.laplacian;
    }
}

impl Histograms {
    pub fn pairs(&self) -> &Histogram {
        &self.by_term[0]
    }

    /// The distances between two of so many species, whichever is pulled.
    pub fn of_species(&self, [a, b]: [usize; 2], kinds: usize) -> Histogram {
        let mut both = self.between.get(a * kinds + b).unwrap_or(self.pairs()).clone();
        self.between.get(b * kinds + a).filter(|_| a != b).into_iter().for_each(|other| both.add(other, 1.0));
        both
    }

    /// Only this share of the other's pairs were `used`.
    pub fn add(&mut self, other: &Self, weight: f64, used: f64) {
        self.by_term.resize(self.by_term.len().max(other.by_term.len()), Histogram::default());
        self.between.resize(self.between.len().max(other.between.len()), Histogram::default());
        for (term, (ours, theirs)) in self.by_term.iter_mut().zip(&other.by_term).enumerate() {
            ours.add(theirs, if term == 0 { weight / used } else { weight });
        }
        self.between.iter_mut().zip(&other.between).for_each(|(ours, theirs)| ours.add(theirs, weight / used));
    }
}

impl Tally {
    pub fn add(&mut self, other: Self) {
        self.samples += other.samples;
        self.time += other.time;
        self.pairs += other.pairs;
        self.sampling += other.sampling;
        self.thinning += other.thinning;
        self.ends += other.ends;
        self.particles += other.particles;
        self.mean_field += other.mean_field;
        self.all_pairs += other.all_pairs;
    }
}

impl Block {
    pub fn zeros(design: &Design) -> Self {
        let (columns, species) = (design.layout.width(), design.receivers());
        let (starts, histograms, tally) = Default::default();
        Self {
            integrals: Rates::zeros(columns, species),
            starts,
            change: Mat::zeros(columns, species),
            histograms,
            tally,
        }
    }

    /// Adds A and D at the start of an interval of this length.
    pub fn start(&mut self, rates: &Rates, length: f64) {
        self.starts.get_or_insert_with(|| Rates::zeros(self.change.nrows(), self.change.ncols())).add(rates, length);
    }

    /// Adds the sums of a fresh sample, with E in the place of the change.
    pub fn add_sample(&mut self, sums: &FrameSums, weight: f64) {
        self.integrals.add(&sums.rates, weight);
        self.change += weight * &sums.energy;
    }

    /// Adds the pairs of so many `frames`, each of which stands for `part` of a sample of length `dt`.
    pub fn count(&mut self, sums: &FrameSums, partners: PartnerWeight, frames: usize, dt: f64, part: f64) {
        let (used, count) = (partners.used, partners.particles);
        let (pairs, samples) = (part * sums.pair_mass / used, part * frames as f64);
        self.histograms.add(&sums.histograms, part * dt, used);
        self.tally.add(Tally {
            samples,
            time: samples * dt,
            pairs,
            sampling: (partners.weight * dt).powi(2) * pairs * used.powi(2),
            thinning: (partners.weight * dt).powi(2) * pairs * used * partners.variance,
            ends: 0.0,
            particles: samples * dt * count,
            mean_field: samples * dt * count * (count * partners.weight * used).powi(2),
            all_pairs: samples * dt * count * (count - 1.0) / 2.0,
        });
    }

    pub fn add(&mut self, other: &Self) {
        self.integrals.add(&other.integrals, 1.0);
        other.starts.iter().for_each(|starts| self.start(starts, 1.0));
        self.change += &other.change;
        self.histograms.add(&other.histograms, 1.0, 1.0);
        self.tally.add(other.tally);
    }
}
