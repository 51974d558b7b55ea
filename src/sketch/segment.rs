//! The sums of all frames that share their terms and, roughly, a time spacing.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::block::Key;
use super::{Block, Steps, Windows};
use crate::model::Terms;

/// Time spacings within this factor count as alike. One missing frame doubles an interval, and is within it.
const ALIKE: f64 = 2.2;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Segment {
    pub terms: Arc<Terms>,
    /// The length of its first interval. The noise of an interval grows with its length, so the solver needs long
    /// gaps apart from short steps.
    pub pace: f64,
    /// Whether the number of particles changes across its intervals, with no identities to say whose.
    pub turnover: bool,
    pub blocks: BTreeMap<Key, Block>,
    pub steps: Steps,
    pub windows: Windows,
}

impl Segment {
    pub fn new(terms: &Arc<Terms>, pace: f64, turnover: bool) -> Self {
        let (steps, windows) = (Steps::zeros(terms.len(), terms.kinds()), Windows::default());
        Self { terms: Arc::clone(terms), pace, turnover, blocks: BTreeMap::new(), steps, windows }
    }

    pub fn takes(&self, terms: &Arc<Terms>, pace: f64, turnover: bool) -> bool {
        self.turnover == turnover && alike(self.pace, pace) && (Arc::ptr_eq(&self.terms, terms) || self.terms == *terms)
    }

    pub fn block(&mut self, key: Key) -> &mut Block {
        self.blocks.entry(key).or_insert_with(|| Block::zeros(self.terms.shape()))
    }

    pub fn add(&mut self, other: &Self, rekey: impl Fn(Key) -> Key) {
        other.blocks.iter().for_each(|(&key, block)| self.block(rekey(key)).add(block));
        self.steps.add(&other.steps);
        self.windows.add(&other.windows);
    }

    pub fn rekey(&mut self, rekey: impl Fn(Key) -> Key) {
        std::mem::take(&mut self.blocks).iter().for_each(|(&key, block)| self.block(rekey(key)).add(block));
    }
}

pub(super) fn alike(a: f64, b: f64) -> bool {
    a.max(b) <= ALIKE * a.min(b)
}
