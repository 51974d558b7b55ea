//! Many tiny frames at once.
//!
//! For ten particles, the bookkeeping of a frame costs many times its pairs. So once enough frames have been seen in
//! detail, to give ν and to test the fit, most evenly spaced stretches are added in bulk. The time rule gives their
//! frames only a few different weights, and all frames of one weight go through the pair loop as one job.
//!
//! Of fresh samples, whole runs go in bulk. Together they count as one run of larger samples.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::fresh::{Held, PLAIN, Samples};
use super::task::Seen;
use super::{moves, quadrature};
use crate::sketch::Block;
use crate::sketch::pass::{FrameSums, PartnerWeight, Pass};
use crate::terms::{Design, Tracking};
use crate::{Coupling, Frame, Sketch};

/// The fewest and the most frames of a stretch in bulk.
pub(super) const LENGTHS: (usize, usize) = (8, 128);
/// The most coordinates of a tiny frame.
pub(super) const TINY: usize = 128;
/// Frames in one job.
const JOB: usize = 512;
/// The weights that the time rule gives.
pub(in crate::sketch) const KINDS: usize = 5;

/// Stretches with the same design, particle count and time spacing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(in crate::sketch) struct Bulk {
    pub design: Arc<Design>,
    pub dt: f64,
    /// The first frames, the last, those one and two frames from either end, and the rest. Of fresh samples, the first
    /// frames, the second, and so on.
    pub kinds: Vec<Vec<Seen>>,
    /// First frames that were counted already, at the end of another stretch.
    pub repeated: u64,
    /// The frame after each of the `kinds`, except the last frames.
    pub next: Vec<Vec<Arc<Frame>>>,
}

impl Bulk {
    pub fn new(design: Arc<Design>, dt: f64, kinds: usize) -> Self {
        Self { design, dt, kinds: vec![Vec::new(); kinds], repeated: 0, next: vec![Vec::new(); kinds] }
    }

    pub fn add(&mut self, stretch: &[Seen], fresh: bool) {
        if fresh {
            return self.kinds.iter_mut().zip(stretch).for_each(|(kind, seen)| kind.push(seen.clone()));
        }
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

    /// The sums of each job: its kind, how many frames it has, and their sums.
    pub fn measure(&self, coupling: Coupling, fresh: bool) -> Vec<(usize, usize, FrameSums)> {
        let jobs = self.kinds.iter().enumerate().flat_map(|(kind, all)| {
            (0..all.len()).step_by(JOB).map(move |first| (kind, first..all.len().min(first + JOB)))
        });
        let partners = self.partners(coupling, fresh);
        let measure = |(kind, job): (usize, Range<usize>)| {
            let frames: Vec<_> =
                self.kinds[kind][job.clone()].iter().map(|seen| (&*seen.frame, &*seen.extent)).collect();
            let moves =
                self.next[kind].get(job.clone()).filter(|_| self.design.tracking == Tracking::Steps).map(|next| {
                    let intervals = frames.iter().zip(next).map(|(&(frame, _), next)| [frame, &**next]);
                    moves::in_bulk(intervals, self.dt, self.design.splines().grid.unit())
                });
            let pass =
                Pass { moves: moves.as_ref(), ..Pass::new(frames[0].0, frames[0].1, &self.design, partners.weight) };
            let mut sums = pass.run_over(&frames);
            partners.correct(&mut sums, pass);
            (kind, job.len(), sums)
        };
        Vec::from_iter(jobs).into_par_iter().map(measure).collect()
    }

    fn partners(&self, coupling: Coupling, fresh: bool) -> PartnerWeight {
        let count = self.particles();
        PartnerWeight::new(coupling, count - 1, &self.kinds[0][0].frame, (!fresh).then_some(count))
    }

    /// Adds the sums that were measured, for particles that move on.
    pub fn add_moving(&self, jobs: &[(usize, usize, FrameSums)], coupling: Coupling, sketch: &mut Sketch) {
        let (count, dt, partners) = (self.particles(), Some(self.dt), self.partners(coupling, false));
        let (end, inner) = (quadrature::weights(None, self.dt, dt), quadrature::weights(dt, self.dt, dt));
        let weights =
            [end[1] + inner[0], end[1] + inner[0], end[2] + inner[1] + inner[0], end[3] + self.dt - inner[3], self.dt];
        let (mut block, mut pairs) = (Block::zeros(&self.design), 0);
        for &(kind, frames, ref sums) in jobs {
            block.integrals.add(&sums.rates, weights[kind]);
            block.start(&sums.rates, if kind == 1 { 0.0 } else { self.dt });
            block.change += [-1.0, 1.0, 0.0, 0.0, 0.0][kind] * &sums.energy;
            block.count(sums, partners, frames, self.dt, if kind < 2 { 0.5 } else { 1.0 });
            pairs += sums.pairs;
        }
        sketch.add_bulk(&self.design, self.dt, &block, pairs - self.repeated * (count * (count - 1) / 2) as u64);
    }

    /// The same for fresh samples.
    pub fn add_fresh(&self, jobs: &[(usize, usize, FrameSums)], coupling: Coupling, sketch: &mut Sketch) {
        let (segment, partners) = (sketch.segment(&self.design, 1.0, false), self.partners(coupling, true));
        let (variance, last) = (((self.particles() * self.kinds[0].len()) as f64).recip(), self.kinds.len() - 1);
        let blocks = vec![Block::zeros(&self.design)];
        let empty = |k: usize| Held { frames: 1.0, time: k as f64 * self.dt, variance, blocks: blocks.clone() };
        let mut held = Vec::from_iter((0..=last).map(empty));
        for &(kind, frames, ref sums) in jobs {
            held[kind].blocks[0].add_sample(sums, variance);
            let part = if kind == 0 || kind == last { 0.5 } else { 1.0 };
            sketch.segments[segment].block(PLAIN).count(sums, partners, frames, self.dt, part);
            sketch.pairs += sums.pairs;
        }
        Samples { held, segment }.close(sketch);
    }
}
