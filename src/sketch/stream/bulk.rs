//! Many tiny frames at once.
//!
//! For ten particles, the bookkeeping of a frame costs many times its pairs. So once enough frames have been seen in
//! detail, to give ν and to test the fit, most [`Reel`]s are added in bulk. The time rule gives their frames only a few
//! different weights, and all frames of one weight go through the pair loop as one job.
//!
//! Of fresh samples, whole runs go in bulk. Together they count as one run of larger samples.

use std::sync::Arc;

use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::fresh::{self, Held, PLAIN, REPLICATES, Samples};
use super::moves::narrow;
use super::quadrature;
use super::queue::BATCH;
use crate::base::stream;
use crate::frame::{Extent, Reel, pick, squared_distance};
use crate::sketch::Block;
use crate::sketch::pass::{FrameSums, Moves, PartnerWeight, Pass};
use crate::terms::{Design, Tracking};
use crate::{Coupling, Frame, Sketch};

/// The fewest frames of a reel in motion. Derived: its ends have weights of their own.
pub(super) const SHORTEST: usize = 8;
/// Frames in one job.
const JOB: usize = 2048;
/// The weights that the time rule gives.
pub(in crate::sketch) const KINDS: usize = 5;
/// So many runs of fresh samples get replicates, which stand for the others. Tuned: see `tests/fit/fresh.rs`.
const REPLICATED: usize = 256;

/// Reels with the same design, particle count and time spacing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(in crate::sketch) struct Bulk {
    /// That of its frames in detail, and the same without the probes, which bulk has no use for.
    pub with_probes: Arc<Design>,
    pub design: Arc<Design>,
    /// Any one of the frames.
    pub like: Arc<Frame>,
    pub dt: f64,
    /// The positions in the first frames, the last, those one and two frames from either end, and the rest. Of fresh
    /// samples, in the first frames, the second, and so on.
    pub kinds: Vec<Vec<f64>>,
    /// Where particles are followed, the step from each of those positions in units of the grid.
    pub steps: Vec<Vec<f32>>,
    /// First frames that were counted already, at the end of another stretch.
    pub repeated: u64,
    /// The number of the first run.
    pub run: u64,
}

/// What a bulk adds to a sketch, and its pairs.
pub(super) enum Measured {
    Moving(Box<Block>, u64),
    /// The sums of each time, and what all of them count.
    Fresh(Vec<Held>, Box<Block>, u64),
}

impl Bulk {
    pub fn new(with_probes: Arc<Design>, like: Arc<Frame>, dt: f64, kinds: usize, run: u64) -> Self {
        let design = Arc::new(Design::clone(&with_probes).without_probes());
        Self {
            with_probes,
            design,
            like,
            dt,
            kinds: vec![Vec::new(); kinds],
            steps: vec![Vec::new(); kinds],
            repeated: 0,
            run,
        }
    }

    pub fn add(&mut self, reel: &Reel, fresh: bool) {
        let last = reel.len() - 1;
        if fresh {
            return (0..=last).for_each(|k| self.kinds[k].extend_from_slice(reel.of(k..k + 1)));
        }
        // Once more reels come, growing step by step would copy the inner frames again and again.
        let room = if self.kinds[0].is_empty() { 0 } else { BATCH.saturating_sub(self.kinds[4].len()) };
        self.kinds[4].reserve(room);
        self.steps[4].reserve(room);
        for (kind, first, end) in [(0, 0, 1), (2, 1, 2), (3, 2, 3), (4, 3, last - 2), (3, last - 2, last - 1)] {
            self.add_frames(kind, reel.of(first..end), reel.of(first + 1..end + 1));
        }
        self.add_frames(2, reel.of(last - 1..last), reel.of(last..last + 1));
        self.add_frames(1, reel.of(last..last + 1), &[]);
    }

    /// With the positions one frame later, if there are any.
    pub fn add_frames(&mut self, kind: usize, positions: &[f64], next: &[f64]) {
        self.kinds[kind].extend_from_slice(positions);
        if self.design.tracking == Tracking::Steps {
            let inverse = self.design.splines().grid.unit().recip();
            self.steps[kind].extend(next.iter().zip(positions).map(|(next, now)| narrow((next - now) * inverse)));
        }
    }

    /// How many coordinates it holds.
    pub fn size(&self) -> usize {
        self.kinds.iter().map(Vec::len).sum()
    }

    /// Fresh samples come with the `seed` of their replicates.
    pub(super) fn measure(&self, coupling: Coupling, seed: Option<u64>) -> Measured {
        seed.map_or_else(|| self.moving(coupling), |seed| self.fresh(coupling, seed))
    }

    /// The sums over some frames of the size of `like`, with their steps if there are any.
    fn sums(&self, like: &Frame, positions: &[f64], steps: &[f32], partners: PartnerWeight) -> FrameSums {
        let scales = vec![self.design.splines().grid.unit() / self.dt];
        let moves = (!steps.is_empty()).then(|| Moves { values: steps.to_vec(), scales, known: Vec::new() });
        let extent = &Extent::of(like).without_strays();
        let pass = Pass { moves: moves.as_ref(), ..Pass::new(like, extent, &self.design, partners.weight) };
        let mut sums = pass.run_over(positions);
        partners.correct(&mut sums, pass);
        sums
    }

    fn moving(&self, coupling: Coupling) -> Measured {
        let (count, size, dt) = (self.like.len(), self.like.positions.len(), Some(self.dt));
        let partners = PartnerWeight::new(coupling, count - 1, &self.like, Some(count));
        let jobs = self.kinds.iter().enumerate().flat_map(|(kind, all)| {
            (0..all.len()).step_by(JOB * size).map(move |first| (kind, first..all.len().min(first + JOB * size)))
        });
        let jobs = Vec::from_iter(jobs).into_par_iter().map(|(kind, job)| {
            let steps = self.steps[kind].get(job.clone()).unwrap_or_default();
            (kind, job.len() / size, self.sums(&self.like, &self.kinds[kind][job], steps, partners))
        });
        let (end, inner) = (quadrature::weights(None, self.dt, dt), quadrature::weights(dt, self.dt, dt));
        let weights =
            [end[1] + inner[0], end[1] + inner[0], end[2] + inner[1] + inner[0], end[3] + self.dt - inner[3], self.dt];
        let (mut block, mut pairs) = (Block::zeros(&self.design), 0);
        for (kind, frames, sums) in jobs.collect::<Vec<_>>() {
            block.integrals.add(&sums.rates, weights[kind]);
            block.start(&sums.rates, if kind == 1 { 0.0 } else { self.dt });
            block.change += [-1.0, 1.0, 0.0, 0.0, 0.0][kind] * &sums.energy;
            block.count(&sums, partners, frames, self.dt, if kind < 2 { 0.5 } else { 1.0 });
            pairs += sums.pairs;
        }
        Measured::Moving(block.into(), pairs - self.repeated * (count * (count - 1) / 2) as u64)
    }

    fn fresh(&self, coupling: Coupling, seed: u64) -> Measured {
        let (count, runs) = (self.like.len(), self.kinds[0].len() / self.like.positions.len());
        let partners = PartnerWeight::new(coupling, count - 1, &self.like, None);
        let variance = ((count * runs) as f64).recip();
        let of_time = |(kind, positions): (usize, &Vec<f64>)| {
            let (sums, mut whole) = (self.sums(&self.like, positions, &[], partners), Block::zeros(&self.design));
            whole.add_sample(&sums, variance);
            let errors = self.replicates(positions, partners, [seed, self.run, kind as u64]);
            let blocks = [whole].into_iter().chain(errors).collect();
            (Held { frames: 1.0, time: kind as f64 * self.dt, variance, blocks }, sums)
        };
        let (held, sums): (Vec<Held>, Vec<FrameSums>) = self.kinds.par_iter().enumerate().map(of_time).unzip();
        let mut counts = Block::zeros(&self.design);
        for (kind, own) in sums.iter().enumerate() {
            counts.count(own, partners, runs, self.dt, if kind == 0 || kind + 1 == sums.len() { 0.5 } else { 1.0 });
        }
        Measured::Fresh(held, counts.into(), sums.iter().map(|own| own.pairs).sum())
    }

    /// Those of the error in the mean sums of some samples, from random halves of the first few.
    fn replicates(&self, positions: &[f64], partners: PartnerWeight, key: [u64; 3]) -> Vec<Block> {
        let (count, size, dimension) = (self.like.len(), self.like.positions.len(), self.like.dimension);
        let (some, mut rng) = (&positions[..positions.len().min(REPLICATED * size)], stream(key));
        let ((half, weight), whole) = (fresh::half(count), self.sums(&self.like, some, &[], partners));
        let weight = weight * size as f64 / ((some.len() * positions.len()) as f64).sqrt();
        let like = &self.like.select(&Vec::from_iter(0..half));
        let mut orders = Vec::from_iter(some.chunks(size).map(|sample| by_radius(sample, dimension)));
        let replicate = |_| {
            let mut halves = Vec::with_capacity(some.len());
            for (sample, order) in some.chunks(size).zip(&mut orders) {
                halves.extend(pick(sample, dimension, order.partial_shuffle(&mut rng, half).0));
            }
            let own = self.sums(like, &halves, &[], PartnerWeight::new(Coupling::Mean, half - 1, like, None));
            let mut error = Block::zeros(&self.design);
            error.add_sample(&own, weight / half as f64);
            error.add_sample(&whole, -weight / count as f64);
            error
        };
        (0..REPLICATES).map(replicate).collect()
    }

    pub(super) fn add_to(&self, measured: Measured, sketch: &mut Sketch) {
        match measured {
            Measured::Moving(block, pairs) => sketch.add_bulk(&self.design, self.dt, &block, pairs),
            Measured::Fresh(held, counts, pairs) => {
                let segment = sketch.segment(&self.design, 1.0, false);
                sketch.segments[segment].block(PLAIN).add(&counts);
                sketch.pairs += pairs;
                Samples { held, segment, ..Samples::default() }.close(sketch);
            }
        }
    }
}

/// The rows of a sample by their distance from its centre, so that the order in which they came does not matter.
fn by_radius(sample: &[f64], dimension: usize) -> Vec<usize> {
    let count = sample.len() / dimension;
    let mean = |axis: usize| sample[axis..].iter().step_by(dimension).sum::<f64>() / count as f64;
    let centre = Vec::from_iter((0..dimension).map(mean));
    let radii = Vec::from_iter(sample.chunks(dimension).map(|x| squared_distance(x, &centre)));
    let mut order = Vec::from_iter(0..count);
    order.sort_by(|&a, &b| radii[a].total_cmp(&radii[b]));
    order
}
