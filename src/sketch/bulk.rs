//! Many tiny frames at once.
//!
//! For ten particles, the bookkeeping of a frame costs many times its pairs. So once enough frames have been seen in
//! detail, to give ν and to test the fit, most evenly spaced stretches are added in bulk. The time rule gives their
//! frames only a few different weights, and all frames of one weight go through the pair loop as one job.

use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::plan::Seen;
use super::{Block, moves, quadrature};
use crate::model::{Share, Terms, Tracking};
use crate::pairs::Pass;
use crate::{Coupling, Frame, since};

/// The fewest and the most frames of a stretch in bulk.
pub(super) const LENGTHS: (usize, usize) = (8, 128);
/// The most coordinates of a tiny frame.
pub(super) const TINY: usize = 128;
/// Frames in one job.
const JOB: usize = 256;

/// Stretches with the same terms, particle count and time spacing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Bulk {
    pub terms: Arc<Terms>,
    pub dt: f64,
    /// The first frames, the last, those one and two frames from either end, and the rest.
    pub kinds: [Vec<Seen>; 5],
    /// First frames that were counted already, at the end of another stretch.
    pub repeated: u64,
    /// The frame after each of the `kinds`, except the last frames.
    #[serde(deserialize_with = "since::two")]
    pub next: [Vec<Arc<Frame>>; 5],
}

impl Bulk {
    pub fn add(&mut self, stretch: &[Seen]) {
        for (k, seen) in stretch.iter().enumerate() {
            let inside = k.min(stretch.len() - 1 - k);
            let kind = if k == 0 { 0 } else { inside.min(3) + 1 };
            self.kinds[kind].push(seen.clone());
            self.next[kind].extend(stretch.get(k + 1).map(|next| Arc::clone(&next.frame)));
        }
    }

    pub fn particles(&self) -> usize {
        self.kinds[0][0].frame.len()
    }

    /// The sums, and the pairs that are new.
    pub fn measure(&self, coupling: Coupling) -> (Block, u64) {
        let (count, dt) = (self.particles(), Some(self.dt));
        let share = Share::new(coupling, count - 1, count, Some(count));
        let (end, inner) = (quadrature::weights(None, self.dt, dt), quadrature::weights(dt, self.dt, dt));
        let weights =
            [end[1] + inner[0], end[1] + inner[0], end[2] + inner[1] + inner[0], end[3] + self.dt - inner[3], self.dt];
        let jobs: Vec<(usize, &[Seen])> =
            (0..5).flat_map(|kind| self.kinds[kind].chunks(JOB).map(move |job| (kind, job))).collect();
        let measure = |&(kind, job): &(usize, &[Seen])| {
            let (terms, first) = (&*self.terms, self.kinds[kind].element_offset(&job[0]).unwrap_or(0));
            let steps = |(k, seen): (usize, &Seen)| {
                let next = self.next[kind].get(k).filter(|_| terms.tracking == Tracking::Steps)?;
                Some(moves::steps(&seen.frame, None, Some(next), 1, terms.pair.grid.unit()))
            };
            let moves: Vec<_> = (first..).zip(job).map(steps).collect();
            let passes = job.iter().zip(&moves).map(|(seen, moves)| Pass {
                moves: moves.as_ref(),
                ..Pass::new(&seen.frame, &seen.extent, terms, share.weight)
            });
            Pass::run_over(&passes.collect::<Vec<_>>())
        };
        let (mut block, mut pairs) = (Block::zeros(self.terms.shape()), 0);
        for (&(kind, job), sums) in jobs.iter().zip(jobs.par_iter().map(measure).collect::<Vec<_>>()) {
            block.integrate(&sums.gram, &sums.laplacian, weights[kind]);
            block.start(&sums.gram, &sums.laplacian, if kind == 1 { 0.0 } else { self.dt });
            block.change += [-1.0, 1.0, 0.0, 0.0, 0.0][kind] * &sums.energy;
            block.count(&sums, share, job.len(), self.dt, if kind < 2 { 0.5 } else { 1.0 });
            pairs += sums.pairs;
        }
        (block, pairs - self.repeated * (count * (count - 1) / 2) as u64)
    }
}
