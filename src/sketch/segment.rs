//! The sums of all frames that share their design and, roughly, a time spacing.

use std::collections::BTreeMap;
use std::sync::Arc;

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::{Block, Key, Steps};
use crate::terms::Design;

/// Time spacings within this factor count as alike. One missing frame doubles an interval, and is within it. Derived.
pub(crate) const ALIKE: f64 = 2.2;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Segment {
    pub design: Arc<Design>,
    /// The length of its first interval. The noise of an interval grows with its length, so the solver needs long
    /// gaps apart from short steps.
    pub pace: f64,
    /// Whether the number of particles changes across its intervals, with no identities to say whose.
    pub turnover: bool,
    pub blocks: BTreeMap<Key, Block>,
    pub steps: Steps,
    pub windows: Windows,
}

/// For fresh samples: the covariance between the windows of time of the errors in their changes of E, and in their
/// integrals of A and D, as multiples of one particle's covariance.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Windows {
    #[serde(with = "crate::base::dense")]
    pub change: Mat<f64>,
    #[serde(with = "crate::base::dense")]
    pub integral: Mat<f64>,
}

impl Default for Windows {
    fn default() -> Self {
        Self { change: Mat::zeros(Self::COUNT, Self::COUNT), integral: Mat::zeros(Self::COUNT, Self::COUNT) }
    }
}

impl Windows {
    /// A flat one, for the plain averages, and three sines. More would hold more of the noise of A than of its signal.
    /// Tuned: see `tests/fit/fresh.rs`.
    pub const COUNT: usize = 4;

    pub fn add(&mut self, other: &Self) {
        self.change += &other.change;
        self.integral += &other.integral;
    }
}

impl Segment {
    pub fn new(design: &Arc<Design>, pace: f64, turnover: bool) -> Self {
        let (steps, windows) = (Steps::zeros(design), Windows::default());
        Self { design: Arc::clone(design), pace, turnover, blocks: BTreeMap::new(), steps, windows }
    }

    pub fn takes(&self, design: &Arc<Design>, pace: f64, turnover: bool) -> bool {
        self.turnover == turnover
            && alike(self.pace, pace)
            && (Arc::ptr_eq(&self.design, design) || self.design == *design)
    }

    pub fn block(&mut self, key: Key) -> &mut Block {
        self.blocks.entry(key).or_insert_with(|| Block::zeros(&self.design))
    }

    pub fn add(&mut self, other: &Self, rekey: impl Fn(Key) -> Key) {
        other.blocks.iter().for_each(|(&key, block)| self.block(rekey(key)).add(block));
        self.steps.add(&other.steps);
        self.windows.add(&other.windows);
    }

    pub fn rekey(&mut self, rekey: impl Fn(Key) -> Key) {
        for (key, block) in std::mem::take(&mut self.blocks) {
            self.blocks.entry(rekey(key)).and_modify(|joined| joined.add(&block)).or_insert(block);
        }
    }
}

pub(super) fn alike(a: f64, b: f64) -> bool {
    a.max(b) <= ALIKE * a.min(b)
}
