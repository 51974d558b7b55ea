//! The sums over one stretch of time, and how time is cut into a bounded number of such blocks.

use faer::{Col, Mat, unzip, zip};

use crate::basis::Histogram;
use crate::pairs::FrameSums;

/// The most blocks in a segment. At least half as many are in use once there are that many frames.
const BLOCKS: u64 = 64;

/// By Itô's formula, `change` = ν·`laplacian` − `gram`·c + noise of covariance 2ν·`gram`.
/// In equilibrium the sums run over frames, not time, kT stands for ν, and nothing changes.
#[derive(Debug, Clone)]
pub(crate) struct Block {
    /// ∫ A dt.
    pub gram: Mat<f64>,
    /// ∫ D dt.
    pub laplacian: Col<f64>,
    /// The change of E.
    pub change: Col<f64>,
    /// The time integrals of the counts of pair distances, and of distances from the origin.
    pub histograms: [Histogram; 2],
    /// How many intervals, or frames of an equilibrium, there are.
    pub samples: f64,
    pub time: f64,
    /// Pairs, added over the samples.
    pub pairs: f64,
    /// Σ (w·dt)²·pairs, which sets the noise from seeing D at the frames only.
    pub sampling: f64,
}

impl Block {
    pub fn zeros(columns: usize) -> Self {
        Self {
            gram: Mat::zeros(columns, columns),
            laplacian: Col::zeros(columns),
            change: Col::zeros(columns),
            histograms: Default::default(),
            samples: 0.0,
            time: 0.0,
            pairs: 0.0,
            sampling: 0.0,
        }
    }

    /// Adds A and D with a weight from the time rule.
    pub fn integrate(&mut self, gram: &Mat<f64>, laplacian: &Col<f64>, weight: f64) {
        zip!(&mut self.gram, gram).for_each(|unzip!(sum, term)| *sum += weight * *term);
        zip!(&mut self.laplacian, laplacian).for_each(|unzip!(sum, term)| *sum += weight * *term);
    }

    /// Adds the pairs of a frame that stands for `share` of a sample of length `dt`.
    pub fn count(&mut self, frame: &FrameSums, coupling: f64, dt: f64, share: f64) {
        let pairs = share * frame.pairs as f64;
        self.histograms.iter_mut().zip(&frame.histograms).for_each(|(ours, theirs)| ours.add(theirs, share * dt));
        self.samples += share;
        self.time += share * dt;
        self.pairs += pairs;
        self.sampling += (coupling * dt).powi(2) * pairs;
    }

    pub fn add(&mut self, other: &Self) {
        self.integrate(&other.gram, &other.laplacian, 1.0);
        self.change += &other.change;
        self.add_counts(other);
    }

    pub fn add_counts(&mut self, other: &Self) {
        self.histograms.iter_mut().zip(&other.histograms).for_each(|(ours, theirs)| ours.add(theirs, 1.0));
        self.samples += other.samples;
        self.time += other.time;
        self.pairs += other.pairs;
        self.sampling += other.sampling;
    }
}

/// A block holds one slot of time, counted from the start of the run, for the runs of one lane.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    pub slot: u64,
    pub lane: u64,
}

/// Short runs are spread over many lanes. As runs get longer the lanes are joined in pairs, and then the slots.
/// So the start of every run stays apart from the rest, and can be left out afterwards.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Blocking {
    /// No run has more than two to this power of samples.
    length: u32,
}

impl Blocking {
    pub fn holding(index: u64) -> Self {
        Self { length: (index + 1).next_power_of_two().ilog2() }
    }

    /// Samples of one run in a slot.
    pub fn width(self) -> u64 {
        ((1 << self.length) / BLOCKS).max(1)
    }

    pub fn key(self, run: u64, index: u64) -> Key {
        Key { slot: index / self.width(), lane: run % (BLOCKS >> self.length).max(1) }
    }

    /// Where a block of a finer blocking belongs, when `earlier_runs` come before its own.
    pub fn rekey(self, key: Key, finer: Self, earlier_runs: u64) -> Key {
        self.key(key.lane + earlier_runs, key.slot * finer.width())
    }
}
