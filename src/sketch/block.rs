//! The sums over one stretch of time, and how time is cut into a bounded number of such blocks.

use faer::{Col, Mat};
use fearless_simd::{Level, dispatch};
use serde::{Deserialize, Serialize};

use crate::basis::Histogram;
use crate::model::{Share, Terms};
use crate::pairs::FrameSums;
use crate::since;

/// The most blocks in a segment. At least half as many are in use once there are that many frames.
const BLOCKS: u64 = 64;
/// Blocks whose A has more entries than each of these are half as many.
const LARGE: [usize; 2] = [60_000, 150_000];

/// By Itô's formula, `change` = ν·`laplacian` − `gram`·c + noise of covariance 2ν·`gram`.
/// In equilibrium the sums run over frames, not time, kT stands for ν, and nothing changes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Block {
    /// ∫ A dt.
    #[serde(with = "crate::dense")]
    pub gram: Mat<f64>,
    /// ∫ D dt.
    #[serde(with = "crate::dense")]
    pub laplacian: Col<f64>,
    /// The change of E.
    #[serde(with = "crate::dense")]
    pub change: Col<f64>,
    /// The time integrals of the counts of pair distances, and of distances from the origin.
    pub histograms: [Histogram; 2],
    /// How many intervals, or frames of an equilibrium, there are.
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
    pub sizes: [f64; 3],
    /// With species, the first histogram by `[receiver][source]`.
    #[serde(deserialize_with = "since::two")]
    pub between: Vec<Histogram>,
    /// For a stepped model: A and D at the start of each interval, times its length.
    #[serde(deserialize_with = "since::two")]
    pub starts: Option<Box<Starts>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Starts {
    #[serde(with = "crate::dense")]
    pub gram: Mat<f64>,
    #[serde(with = "crate::dense")]
    pub laplacian: Col<f64>,
}

impl Block {
    pub fn zeros((rows, columns): (usize, usize)) -> Self {
        Self {
            gram: Mat::zeros(rows, columns),
            laplacian: Col::zeros(rows),
            change: Col::zeros(rows),
            histograms: Default::default(),
            samples: 0.0,
            time: 0.0,
            pairs: 0.0,
            sampling: 0.0,
            thinning: 0.0,
            ends: 0.0,
            sizes: [0.0; 3],
            between: Vec::new(),
            starts: None,
        }
    }

    /// Adds A and D with a weight from the time rule.
    pub fn integrate(&mut self, gram: &Mat<f64>, laplacian: &Col<f64>, weight: f64) {
        add_scaled(&mut self.gram, gram, weight);
        self.laplacian += weight * laplacian;
    }

    /// Adds those at the start of an interval of this length.
    pub fn start(&mut self, gram: &Mat<f64>, laplacian: &Col<f64>, length: f64) {
        let zeros = || Starts { gram: Mat::zeros(gram.nrows(), gram.ncols()), laplacian: Col::zeros(gram.nrows()) };
        let starts = self.starts.get_or_insert_with(|| Box::new(zeros()));
        add_scaled(&mut starts.gram, gram, length);
        starts.laplacian += length * laplacian;
    }

    /// The same counts, with another A and D.
    pub fn with_sums(&self, gram: Mat<f64>, laplacian: Col<f64>) -> Self {
        let (change, histograms, between) = (self.change.clone(), self.histograms.clone(), self.between.clone());
        Self { gram, laplacian, change, histograms, between, starts: None, ..*self }
    }

    fn add_between(&mut self, between: &[Histogram], weight: f64) {
        self.between.resize(self.between.len().max(between.len()), Histogram::default());
        self.between.iter_mut().zip(between).for_each(|(ours, theirs)| ours.add(theirs, weight));
    }

    /// Adds the pairs of so many `frames`, each of which stands for `part` of a sample of length `dt`.
    pub fn count(&mut self, sums: &FrameSums, share: Share, frames: usize, dt: f64, part: f64) {
        let (pairs, samples, count) =
            (part * sums.pairs as f64 / share.used(), part * frames as f64, share.particles as f64);
        self.histograms[0].add(&sums.histograms[0], part * dt / share.used());
        self.histograms[1].add(&sums.histograms[1], part * dt);
        self.add_between(&sums.between, part * dt / share.used());
        self.samples += samples;
        self.time += samples * dt;
        self.pairs += pairs;
        self.sampling += (share.weight * dt).powi(2) * pairs * share.used().powi(2);
        self.thinning += (share.weight * dt).powi(2) * pairs * share.used() * (1.0 - share.used());
        let sizes = [count, count * (count * share.weight * share.used()).powi(2), count * (count - 1.0) / 2.0];
        self.sizes = std::array::from_fn(|k| self.sizes[k] + samples * dt * sizes[k]);
    }

    pub fn add(&mut self, other: &Self) {
        self.integrate(&other.gram, &other.laplacian, 1.0);
        other.starts.iter().for_each(|starts| self.start(&starts.gram, &starts.laplacian, 1.0));
        self.add_between(&other.between, 1.0);
        self.change += &other.change;
        self.histograms.iter_mut().zip(&other.histograms).for_each(|(ours, theirs)| ours.add(theirs, 1.0));
        self.samples += other.samples;
        self.time += other.time;
        self.pairs += other.pairs;
        self.sampling += other.sampling;
        self.thinning += other.thinning;
        self.ends += other.ends;
        self.sizes = std::array::from_fn(|k| self.sizes[k] + other.sizes[k]);
    }
}

fn add_scaled(sum: &mut Mat<f64>, term: &Mat<f64>, weight: f64) {
    dispatch!(Level::new(), _ => for column in 0..term.ncols() {
        sum.col_as_slice_mut(column).iter_mut().zip(term.col_as_slice(column)).for_each(|(sum, term)| *sum += weight * term);
    });
}

/// A block holds one slot of time, counted from the start of the run, for the runs of one lane.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Key {
    pub slot: u64,
    pub lane: u64,
}

/// Short runs are spread over many lanes. As runs get longer the lanes are joined in pairs, and then the slots.
/// So the start of every run stays apart from the rest, and can be left out afterwards.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Blocking {
    /// No run has more than two to this power of samples.
    length: u32,
    /// How often the number of blocks is halved, to save memory.
    #[serde(deserialize_with = "since::two")]
    halvings: u32,
}

impl Blocking {
    pub fn holding(index: u64, terms: &Terms) -> Self {
        let entries = terms.shape().0 * terms.width();
        Self {
            length: (index + 1).next_power_of_two().ilog2(),
            halvings: LARGE.partition_point(|&large| large < entries) as u32,
        }
    }

    /// The finest that is as coarse as both.
    pub fn and(self, other: Self) -> Self {
        Self { length: self.length.max(other.length), halvings: self.halvings.max(other.halvings) }
    }

    fn blocks(self) -> u64 {
        BLOCKS >> self.halvings
    }

    /// Samples of one run in a slot.
    pub fn width(self) -> u64 {
        ((1 << self.length) / self.blocks()).max(1)
    }

    pub fn key(self, run: u64, index: u64) -> Key {
        Key { slot: index / self.width(), lane: run % (self.blocks() >> self.length).max(1) }
    }

    /// One key after another, for sums that have no place in time.
    pub fn any(self, number: u64) -> Key {
        self.key(number >> self.length.min(self.blocks().ilog2()), (number * self.width()) % (1 << self.length))
    }

    /// Where a block of a finer blocking belongs, when `earlier_runs` come before its own.
    pub fn rekey(self, key: Key, finer: Self, earlier_runs: u64) -> Key {
        self.key(key.lane + earlier_runs, key.slot * finer.width())
    }
}
