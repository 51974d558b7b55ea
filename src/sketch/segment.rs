//! The sums of all frames that share a grid and, roughly, a time spacing.

use std::collections::BTreeMap;

use super::block::Key;
use super::{Block, Scope, Steps};

/// Time spacings within this factor count as alike. One missing frame doubles an interval, and is within it.
const ALIKE: f64 = 2.2;

#[derive(Debug, Clone)]
pub(crate) struct Segment {
    pub scope: Scope,
    /// The length of its first interval. The noise of an interval grows with its length, so the solver needs long
    /// gaps apart from short steps.
    pub pace: f64,
    /// Whether the number of particles changes across its intervals, with no identities to say whose.
    pub turnover: bool,
    pub blocks: BTreeMap<Key, Block>,
    pub steps: Steps,
}

impl Segment {
    pub fn new(scope: Scope, pace: f64, turnover: bool) -> Self {
        Self { scope, pace, turnover, blocks: BTreeMap::new(), steps: Steps::zeros(scope.columns()) }
    }

    pub fn takes(&self, scope: Scope, pace: f64, turnover: bool) -> bool {
        self.scope == scope && self.turnover == turnover && alike(self.pace, pace)
    }

    pub fn block(&mut self, key: Key) -> &mut Block {
        self.blocks.entry(key).or_insert_with(|| Block::zeros(self.scope.columns()))
    }

    pub fn add(&mut self, other: &Self, rekey: impl Fn(Key) -> Key) {
        other.blocks.iter().for_each(|(&key, block)| self.block(rekey(key)).add(block));
        self.steps.add(&other.steps);
    }

    pub fn rekey(&mut self, rekey: impl Fn(Key) -> Key) {
        std::mem::take(&mut self.blocks).iter().for_each(|(&key, block)| self.block(rekey(key)).add(block));
    }
}

pub(super) fn alike(a: f64, b: f64) -> bool {
    a.max(b) <= ALIKE * a.min(b)
}
