//! Frames that are each a fresh sample of a larger population.
//!
//! A sample gives unbiased estimates of the population's A, D and E, with a sampling error that is new in every frame.
//! So E is not differenced between the ends of a run alone. The equations of all intervals are added under a few
//! sine-shaped *windows* of time, which is least squares on E(t) = E₀ + ∫(νD − Ac) without the unknown E₀. Random
//! halves of each sample go the same way, as *replicates* of the sampling error.

use std::f64::consts::PI;

use faer::Mat;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::measured::Measured;
use super::{Block, Key, Sketch, quadrature};
use crate::Coupling;
use crate::frame::Extent;
use crate::model::Share;
use crate::pairs::{FrameSums, Pass, stream};

/// A flat window, for the plain averages, and three sines. More would hold more of the noise of A than of its signal.
const WINDOWS: usize = 4;
const REPLICATES: usize = 12;
/// A needs three different particles, and a replicate needs fewer than the sample has.
pub(super) const SMALLEST: usize = 4;
/// Beyond this many frames in a run, neighbours are averaged.
const HELD: usize = 64;

/// The covariance between windows of the errors in their changes of E, and in their integrals of A and D, as
/// multiples of one particle's covariance.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Windows {
    #[serde(with = "crate::dense")]
    pub change: Mat<f64>,
    #[serde(with = "crate::dense")]
    pub integral: Mat<f64>,
}

impl Default for Windows {
    fn default() -> Self {
        Self { change: Mat::zeros(WINDOWS, WINDOWS), integral: Mat::zeros(WINDOWS, WINDOWS) }
    }
}

impl Windows {
    pub fn add(&mut self, other: &Self) {
        self.change += &other.change;
        self.integral += &other.integral;
    }
}

/// The population's sums per particle, with E in the place of the change, and then the replicates of their error.
pub(super) fn population(pass: Pass, sums: &FrameSums, seed: [u64; 3]) -> Vec<Block> {
    let (frame, count) = (pass.frame, pass.frame.len());
    let whole = per_particle(sums, count);
    // Shuffled from the order of their radii, so that the order of the rows does not matter.
    let mut order: Vec<(f64, usize)> = frame.particles().map(|x| pass.extent.distance(x)).zip(0..).collect();
    order.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut rng = stream(seed);

    let size = (count / 2).max(SMALLEST - 1);
    let replicate = |_| {
        order.shuffle(&mut rng);
        let frame = &frame.select(&Vec::from_iter(order[..size].iter().map(|&(_, particle)| particle)));
        let partners = pass.partners.filter(|&(partners, _)| partners + 1 < size);
        let share = Share::new(Coupling::Mean, partners.map_or(size - 1, |(partners, _)| partners), size, None);
        let mut sums = Pass { frame, extent: &Extent::of(frame), coupling: share.weight, partners, ..pass }.run();
        share.correct(&mut sums, pass.terms);
        let (part, mut error) = (per_particle(&sums, size), Block::zeros(pass.terms.shape()));
        // A subset differs from its sample by a variance of 1/size − 1/count, and the sample from the population by 1/count.
        let weight = (size as f64 / (count - size) as f64).sqrt();
        error.integrate(&(&part.gram - &whole.gram), &(&part.laplacian - &whole.laplacian), weight);
        error.change = weight * (&part.change - &whole.change);
        error
    };
    let replicates: Vec<Block> = (0..REPLICATES).map(replicate).collect();
    [whole].into_iter().chain(replicates).collect()
}

fn per_particle(sums: &FrameSums, count: usize) -> Block {
    let mut block = Block::zeros(sums.gram.shape());
    block.integrate(&sums.gram, &sums.laplacian, (count as f64).recip());
    block.change = &sums.energy / count as f64;
    block
}

/// The sum of one or more successive frames.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Held {
    frames: f64,
    time: f64,
    /// Of one over the sample size.
    inverse: f64,
    blocks: Vec<Block>,
}

impl Held {
    fn add(&mut self, other: &Self) {
        (self.frames, self.time, self.inverse) =
            (self.frames + other.frames, self.time + other.time, self.inverse + other.inverse);
        self.blocks.iter_mut().zip(&other.blocks).for_each(|(ours, theirs)| ours.add(theirs));
    }
}

/// The frames of the current stretch, whose windows are not known until it ends.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Samples {
    held: Vec<Held>,
    segment: usize,
}

impl Samples {
    pub fn push(&mut self, before: Option<&Measured>, now: &Measured, sketch: &mut Sketch) {
        match before {
            Some(before) => {
                let block = sketch.segments[self.segment].block(Key { slot: 0, lane: 0 });
                let length = now.task.frame.time - before.task.frame.time;
                [before, now].iter().for_each(|frame| block.count(&frame.sums, frame.share, 1, length, 0.5));
            }
            None => {
                self.close(sketch);
                self.segment = sketch.segment(&now.task.terms, 1.0, false);
            }
        }
        let frame = &now.task.frame;
        let new = Held {
            frames: 1.0,
            time: frame.time,
            inverse: (frame.len() as f64).recip(),
            blocks: now.population.clone(),
        };
        let width = self.held.first().map_or(1.0, |first| first.frames);
        if let Some(last) = self.held.last_mut().filter(|last| last.frames < width) {
            return last.add(&new);
        }
        if self.held.len() == HELD {
            let mut each = std::mem::take(&mut self.held).into_iter();
            while let Some((mut first, second)) = each.next().zip(each.next()) {
                first.add(&second);
                self.held.push(first);
            }
        }
        self.held.push(new);
    }

    pub fn close(&mut self, sketch: &mut Sketch) {
        let held = std::mem::take(&mut self.held);
        let times: Vec<f64> = held.iter().map(|held| held.time / held.frames).collect();
        let lengths: Vec<f64> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let (Some(first), Some(last)) = (lengths.first(), lengths.last()) else { return };
        let (start, end) = (times[0] - first / 2.0, times[lengths.len()] + last / 2.0);
        // Runs count in proportion to their sample size.
        let size = held.iter().map(|held| held.frames).sum::<f64>() / held.iter().map(|held| held.inverse).sum::<f64>();

        // What each held frame's E, and its A and D, add to each window.
        let (mut change, mut integral) =
            (Mat::<f64>::zeros(WINDOWS, held.len()), Mat::<f64>::zeros(WINDOWS, held.len()));
        let windows = WINDOWS.min(lengths.len() + 1);
        for (window, k) in (0..windows).flat_map(|window| (0..lengths.len()).map(move |k| (window, k))) {
            let phase = window as f64 * PI * (times[k].midpoint(times[k + 1]) - start) / (end - start);
            let height = size * if window == 0 { 1.0 } else { phase.sin() };
            change[(window, k)] -= height / held[k].frames;
            change[(window, k + 1)] += height / held[k + 1].frames;
            let weights =
                quadrature::weights(k.checked_sub(1).map(|k| lengths[k]), lengths[k], lengths.get(k + 1).copied());
            for (frame, weight) in (0..4).filter_map(|at| Some(((k + at).checked_sub(1)?, weights[at]))) {
                held.get(frame).into_iter().for_each(|held| integral[(window, frame)] += height * weight / held.frames);
            }
        }

        let segment = &mut sketch.segments[self.segment];
        for (window, lane) in (0..windows).flat_map(|window| (0..=REPLICATES).map(move |lane| (window, lane))) {
            let block = segment.block(Key { slot: window as u64, lane: lane as u64 });
            for (frame, sums) in held.iter().map(|held| &held.blocks[lane]).enumerate() {
                block.integrate(&sums.gram, &sums.laplacian, integral[(window, frame)]);
                block.change += change[(window, frame)] * &sums.change;
            }
        }
        let variances: faer::Col<f64> = held.iter().map(|held| held.inverse).collect();
        let [change, integral] =
            [change, integral].map(|weights| &weights * variances.as_diagonal() * weights.transpose());
        segment.windows.add(&Windows { change, integral });
    }
}
