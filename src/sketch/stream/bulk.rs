//! Many tiny frames at once.
//!
//! For ten particles, the bookkeeping of a frame costs many times its pairs. So once enough frames have been seen in
//! detail, to give ν and to test the fit, most evenly spaced stretches are added in bulk. The time rule gives their
//! frames only a few different weights, and all frames of one weight go through the pair loop as one job.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::task::Seen;
use super::{moves, quadrature};
use crate::sketch::Block;
use crate::sketch::pass::{PartnerWeight, Pass};
use crate::terms::{Design, Tracking};
use crate::{Coupling, Frame};

/// The fewest and the most frames of a stretch in bulk.
pub(super) const LENGTHS: (usize, usize) = (8, 128);
/// The most coordinates of a tiny frame.
pub(super) const TINY: usize = 128;
/// Frames in one job.
const JOB: usize = 512;

/// Stretches with the same design, particle count and time spacing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(in crate::sketch) struct Bulk {
    pub design: Arc<Design>,
    pub dt: f64,
    /// The first frames, the last, those one and two frames from either end, and the rest.
    pub kinds: [Vec<Seen>; 5],
    /// First frames that were counted already, at the end of another stretch.
    pub repeated: u64,
    /// The frame after each of the `kinds`, except the last frames.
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
        let partners = PartnerWeight::new(coupling, count - 1, &self.kinds[0][0].frame, Some(count));
        let (end, inner) = (quadrature::weights(None, self.dt, dt), quadrature::weights(dt, self.dt, dt));
        let weights =
            [end[1] + inner[0], end[1] + inner[0], end[2] + inner[1] + inner[0], end[3] + self.dt - inner[3], self.dt];
        let jobs: Vec<(usize, Range<usize>)> = (0..5)
            .flat_map(|kind| {
                (0..self.kinds[kind].len())
                    .step_by(JOB)
                    .map(move |first| (kind, first..self.kinds[kind].len().min(first + JOB)))
            })
            .collect();
        let measure = |(kind, job): &(usize, Range<usize>)| {
            let frames: Vec<_> =
                self.kinds[*kind][job.clone()].iter().map(|seen| (&*seen.frame, &*seen.extent)).collect();
            let moves =
                self.next[*kind].get(job.clone()).filter(|_| self.design.tracking == Tracking::Steps).map(|next| {
                    let intervals = frames.iter().zip(next).map(|(&(frame, _), next)| [frame, &**next]);
                    moves::in_bulk(intervals, self.dt, self.design.splines().grid.unit())
                });
            Pass { moves: moves.as_ref(), ..Pass::new(frames[0].0, frames[0].1, &self.design, partners.weight) }
                .run_over(&frames)
        };
        let (mut block, mut pairs) = (Block::zeros(&self.design), 0);
        for (&(kind, ref job), sums) in jobs.iter().zip(jobs.par_iter().map(measure).collect::<Vec<_>>()) {
            block.integrals.add(&sums.rates, weights[kind]);
            block.start(&sums.rates, if kind == 1 { 0.0 } else { self.dt });
            block.change += [-1.0, 1.0, 0.0, 0.0, 0.0][kind] * &sums.energy;
            block.count(&sums, partners, job.len(), self.dt, if kind < 2 { 0.5 } else { 1.0 });
            pairs += sums.pairs;
        }
        (block, pairs - self.repeated * (count * (count - 1) / 2) as u64)
    }
}
