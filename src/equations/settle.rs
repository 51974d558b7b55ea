//! Finds the start of a run that is not yet in equilibrium.
//!
//! The rule is White's: drop the beginning that makes the standard error of the rest smallest. It is applied to the
//! pair counts of each cell, which show a lattice, and to their running sums, which show a slow drift.

use std::collections::BTreeMap;

use crate::basis::Grid;
use crate::sketch::{Block, Segment};

/// What is dropped must lie this many times farther from the mean, in variance, than what is kept. It takes so many
/// slots to say that a run never settles. Both are tuned: see `tests/fit/equilibrium.rs`.
const CLEARLY: f64 = 3.0;
const ENOUGH_SLOTS: usize = 8;

/// The pairs of one slot of time, over all runs.
struct Slot {
    /// By cell of the common grid, as shares of all the slot's pairs.
    shares: Vec<f64>,
    pairs: f64,
}

/// The first slot to keep, and whether the rule would have dropped more if it could.
pub(super) fn first_settled(segments: &[Segment]) -> (u64, bool) {
    let Some(grid) =
        segments.iter().map(|segment| segment.design.splines().grid).max_by(|a, b| a.span.total_cmp(&b.span))
    else {
        return (0, false);
    };
    let mut slots = BTreeMap::new();
    for segment in segments {
        for (key, block) in segment.blocks.iter().filter(|(_, block)| block.tally.pairs > 0.0) {
            let slot = slots.entry(key.slot).or_insert_with(|| Slot { shares: vec![0.0; grid.cells()], pairs: 0.0 });
            slot.add(block, segment.design.splines().grid, grid);
        }
    }
    let (numbers, mut slots): (Vec<u64>, Vec<Slot>) = slots.into_iter().unzip();
    if slots.len() < 2 {
        return (0, false);
    }
    for slot in &mut slots {
        slot.shares.iter_mut().for_each(|share| *share /= slot.pairs);
    }
    let cells = transient(&slots);
    for slot in &mut slots {
        (1..grid.cells()).for_each(|cell| slot.shares[cell] += slot.shares[cell - 1]);
    }
    match cells.max(transient(&slots)) {
        0 => (0, false),
        dropped => (numbers[dropped], slots.len() >= ENOUGH_SLOTS && dropped >= slots.len() / 2),
    }
}

impl Slot {
    fn add(&mut self, block: &Block, own: Grid, common: Grid) {
        self.pairs += block.tally.pairs;
        for (cell, [count, ..]) in block.histograms.pairs().0.iter().enumerate().take(own.cells()) {
            // Spread evenly over the common cells that it overlaps.
            let (low, high) = (own.edge(cell), own.edge(cell + 1));
            for other in common.locate(low).0..=common.locate(high).0 {
                let overlap = high.min(common.edge(other + 1)) - low.max(common.edge(other));
                self.shares[other] += count * overlap.max(0.0) / (high - low);
            }
        }
    }
}

/// How many slots to drop, at most half.
fn transient(slots: &[Slot]) -> usize {
    let (count, features) = (slots.len(), slots[0].shares.len());
    // Each feature is measured by its scatter in the later half, or by counting noise if there are too few slots.
    let (mean, variance) = moments(&slots[count / 2..]);
    let pairs = slots.iter().map(|slot| slot.pairs).sum::<f64>() / count as f64;
    let counting = |k: usize| (mean[k] * (1.0 - mean[k]).max(0.0) + 1.0 / pairs) / pairs;
    let weights: Vec<f64> = (0..features).map(|k| variance[k].max(counting(k)).recip()).collect();
    let scatter = |slots: &[Slot]| moments(slots).1.iter().zip(&weights).map(|(v, weight)| v * weight).sum::<f64>();
    let floor = (0..features).filter(|&k| mean[k] > 0.0).map(|k| counting(k) * weights[k]).sum::<f64>();
    let error = |dropped: usize| scatter(&slots[dropped..]).max(floor) / (count - dropped) as f64;
    let best = (0..=count / 2).min_by(|&a, &b| error(a).total_cmp(&error(b))).unwrap_or(0);

    let (kept, _) = moments(&slots[best..]);
    let distance = |slot: &Slot| (0..features).map(|k| (slot.shares[k] - kept[k]).powi(2) * weights[k]).sum::<f64>();
    let usual = scatter(&slots[best..]).max(floor);
    if distance(&slots[0]) > CLEARLY * usual { best } else { 0 }
}

fn moments(slots: &[Slot]) -> (Vec<f64>, Vec<f64>) {
    let count = slots.len() as f64;
    let feature = |k: usize| {
        let mean = slots.iter().map(|slot| slot.shares[k]).sum::<f64>() / count;
        (mean, slots.iter().map(|slot| (slot.shares[k] - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0))
    };
    (0..slots[0].shares.len()).map(feature).unzip()
}
