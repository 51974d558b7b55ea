//! How time is cut into a bounded number of blocks.

use serde::{Deserialize, Serialize};

use crate::terms::Design;

/// The most blocks in a segment. At least half as many are in use once there are that many frames.
const BLOCKS: u64 = 64;
/// So many runs stay apart, as long as that leaves so many slots.
const APART: u64 = 4;
const FEWEST_SLOTS: u64 = 8;
/// Blocks whose A has more entries than each of these are half as many. Derived from the memory that a sketch may take.
const LARGE: [usize; 3] = [30_000, 75_000, 700_000];

/// A block holds one slot of time, counted from the start of the run, for the runs of one lane.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Key {
    pub slot: u64,
    pub lane: u64,
}

/// Short runs are spread over many lanes. As runs get longer the lanes are joined in pairs, down to a few, and then the
/// slots. So runs can be compared, and the start of every run stays apart from the rest, to be left out afterwards.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Blocking {
    /// No run has more than two to this power of samples.
    pub length: u32,
    /// How often the number of blocks is halved, to save memory.
    pub halvings: u32,
    /// Two to this power of runs stay apart, however long they are.
    pub apart: u32,
}

impl Blocking {
    pub fn holding(run: u64, index: u64, design: &Design) -> Self {
        Self {
            length: (index + 1).next_power_of_two().ilog2(),
            halvings: LARGE.partition_point(|&large| large < design.entries()) as u32,
            ..Self::for_runs(run + 1)
        }
    }

    pub fn for_runs(runs: u64) -> Self {
        Self { apart: runs.min(APART).next_power_of_two().ilog2(), ..Self::default() }
    }

    /// The finest that is as coarse as both.
    pub fn and(self, other: Self) -> Self {
        let (length, halvings) = (self.length.max(other.length), self.halvings.max(other.halvings));
        Self { length, halvings, apart: self.apart.max(other.apart) }
    }

    pub fn blocks(self) -> u64 {
        BLOCKS >> self.halvings
    }

    fn slots(self) -> u64 {
        (self.blocks() >> self.apart).max(FEWEST_SLOTS).min(1 << self.length)
    }

    /// Samples of one run in a slot.
    pub fn width(self) -> u64 {
        (1 << self.length) / self.slots()
    }

    pub fn key(self, run: u64, index: u64) -> Key {
        Key { slot: index / self.width(), lane: run % (self.blocks() / self.slots()) }
    }

    /// One key after another, for sums that have no place in time.
    pub fn any(self, number: u64) -> Key {
        self.key(number / self.slots(), number % self.slots() * self.width())
    }

    /// Where a block of a finer blocking belongs, when `earlier_runs` come before its own.
    pub fn rekey(self, key: Key, finer: Self, earlier_runs: u64) -> Key {
        self.key(key.lane + earlier_runs, key.slot * finer.width())
    }
}
