//! A bounded, evenly spread sample of an endless stream.

use rand::{Rng, SeedableRng};
use rand_xoshiro::SplitMix64;
use serde::{Deserialize, Serialize};

/// Each item has a rank, drawn from its place in the stream: half of all items have at least rank 1, a quarter
/// rank 2, and so on. Whenever the sample is too large, the lowest rank goes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Thinned<T> {
    /// With rank and size.
    pub(super) items: Vec<(u32, usize, T)>,
    pub(super) lowest: u32,
    pub(super) room: usize,
    /// The sum of the sizes.
    size: usize,
}

impl<T> Thinned<T> {
    pub fn new(room: usize) -> Self {
        Self::of(Vec::new(), 0, room)
    }

    pub(super) fn of(items: Vec<(u32, usize, T)>, lowest: u32, room: usize) -> Self {
        Self { size: items.iter().map(|(_, size, _)| size).sum(), items, lowest, room }
    }

    /// `make` gives the item and its size, and is called only if the item is wanted.
    pub fn offer(&mut self, run: u64, index: u64, make: impl FnOnce() -> Option<(usize, T)>) {
        let rank = SplitMix64::seed_from_u64(run.rotate_left(32) ^ index).next_u64().trailing_zeros();
        if let Some((size, item)) = (rank >= self.lowest).then(make).flatten() {
            self.items.push((rank, size, item));
            self.size += size;
            if self.size > self.room {
                self.thin();
            }
        }
    }

    pub fn merge(&mut self, other: &Self, copy: impl Fn(&T) -> T) {
        self.items.extend(other.items.iter().map(|(rank, size, item)| (*rank, *size, copy(item))));
        self.lowest = self.lowest.max(other.lowest);
        self.items.retain(|(rank, ..)| *rank >= self.lowest);
        self.thin();
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.items.iter().map(|(.., item)| item)
    }

    fn thin(&mut self) {
        loop {
            self.size = self.items.iter().map(|(_, size, _)| size).sum();
            if self.size <= self.room {
                return;
            }
            if self.items.iter().all(|(rank, ..)| *rank == self.lowest) {
                // Many sketches of the same few frames: their items have the same ranks.
                self.items.truncate(self.items.len() / 2);
            } else {
                self.lowest += 1;
                self.items.retain(|(rank, ..)| *rank >= self.lowest);
            }
        }
    }
}
