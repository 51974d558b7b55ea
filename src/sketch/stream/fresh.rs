//! Frames that are each a fresh sample of a larger population.
//!
//! A sample gives unbiased estimates of the population's A, D and E, with a sampling error that is new in every frame.
//! So E is not differenced between the ends of a run alone. The equations of all intervals are added under a few
//! sine-shaped *windows* of time, which is least squares on E(t) = E₀ + ∫(νD − Ac) without the unknown E₀. Random
//! halves of each sample go the same way, as *replicates* of the sampling error.

use std::collections::BTreeMap;
use std::f64::consts::PI;

use faer::Mat;
use rand::RngExt;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::measured::Measured;
use super::quadrature;
use crate::base::stream;
use crate::frame::{Extent, Masses, Reel};
use crate::sketch::pass::{FrameSums, PartnerWeight, Pass};
use crate::sketch::{Block, Blocking, Key, Seam, Windows};
use crate::{Coupling, Frame, Model, Sketch};

/// Tuned: see `tests/fit/fresh.rs`.
pub(super) const REPLICATES: usize = 12;
/// Derived: A needs three different particles, and a replicate needs fewer than the sample has.
pub(super) const SMALLEST: usize = 4;
/// Of runs of tiny frames that cannot go in bulk, so many get replicates, and as many again in each doubling of their number. Tuned: see
/// `tests/fit/fresh.rs`. With a quarter as many, the noise of their covariance costs accuracy.
const REPLICATED: u64 = 128;
/// The block that is a plain sum over time.
pub(super) const PLAIN: Key = Key { slot: 0, lane: 0 };

/// How many runs the replicates of this frame of a run stand for; `None` if it gets none.
pub(super) fn replicated(run: u64, frame: &Frame) -> Option<f64> {
    let runs = if frame.positions.len() <= Reel::TINY { 1 << (run / REPLICATED).max(1).ilog2() } else { 1 };
    run.is_multiple_of(runs).then_some(runs as f64)
}

/// The size of a half of so many, and what its error is multiplied by. A subset differs from its sample by a variance of
/// 1/size − 1/count, and the sample from the population by 1/count.
pub(super) fn half(count: usize) -> (usize, f64) {
    let size = (count / 2).max(SMALLEST - 1);
    (size, (size as f64 / (count - size) as f64).sqrt())
}

/// The population's sums, with E in the place of the change, and then the replicates of their error. They are per
/// particle, unless the counts matter.
pub(super) fn population(model: Model, pass: Pass, sums: &FrameSums, key: [u64; 3]) -> Vec<Block> {
    let (frame, poisson) = (pass.frame, model.counts_matter());
    let Masses { count: all, unit, .. } = frame.masses();
    let (mut whole, per_particle) = (Block::zeros(pass.design), if poisson { unit } else { all.recip() });
    whole.add_sample(sums, per_particle);
    let Some(runs) = replicated(key[1], frame) else { return vec![whole] };
    // Shuffled from the order of their radii, so that the order of the rows does not matter.
    let mut order: Vec<(f64, usize)> = frame.particles().map(|x| pass.extent.distance(x)).zip(0..).collect();
    // In a half, a stray could pass for one of the cloud.
    order.retain(|&(_, particle)| pass.extent.count < SMALLEST || !pass.extent.is_stray(frame.position(particle)));
    order.sort_by(|a, b| a.0.total_cmp(&b.0));
    let count = order.len();
    let mut rng = stream(key);

    let replicate = |_| {
        order.shuffle(&mut rng);
        // Where the size of a sample is left to chance, so is that of its halves.
        let size = if poisson { (0..count).filter(|_| rng.random()).count() } else { half(count).0 };
        let frame = &frame.select(&Vec::from_iter(order[..size].iter().map(|&(_, particle)| particle)));
        let masses = frame.masses();
        let random = pass.partners.filter(|&(partners, _)| partners + 1 < size);
        let (partners, per_own, weight) = match poisson {
            true => (PartnerWeight::poisson(2.0, frame), 2.0 * masses.unit, 1.0),
            false => (
                PartnerWeight::new(Coupling::Mean, random.map_or(size - 1, |(partners, _)| partners), frame, None),
                masses.count.recip(),
                half(count).1,
            ),
        };
        let half = Pass { frame, extent: &Extent::of(frame), weight: partners.weight, partners: random, ..pass };
        let half = half.with_masses(&masses.values);
        let (mut own, mut error) = (half.run(), Block::zeros(pass.design));
        partners.correct(&mut own, half);
        error.add_sample(&own, runs.sqrt() * weight * per_own);
        error.add_sample(sums, -runs.sqrt() * weight * per_particle);
        error
    };
    [whole].into_iter().chain((0..REPLICATES).map(replicate)).collect()
}

/// The sum of one or more successive frames.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(in crate::sketch) struct Held {
    pub frames: f64,
    pub time: f64,
    /// Of their sums, as a multiple of that of one particle.
    pub variance: f64,
    pub blocks: Vec<Block>,
}

impl Held {
    fn add(&mut self, other: &Self) {
        (self.frames, self.time, self.variance) =
            (self.frames + other.frames, self.time + other.time, self.variance + other.variance);
        self.blocks.iter_mut().zip(&other.blocks).for_each(|(ours, theirs)| ours.add(theirs));
        self.blocks.extend(other.blocks.iter().skip(self.blocks.len()).cloned());
    }
}

/// The frames of the current stretch, whose windows are not known until it ends.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(in crate::sketch) struct Samples {
    pub held: Vec<Held>,
    pub segment: usize,
    /// Its run, and the fingerprints of its first and last frames.
    pub run: u64,
    pub ends: [u64; 2],
    /// For a slice, the whole runs. Slices that take their windows from those add up to the whole.
    pub spans: BTreeMap<u64, Span>,
}

/// The first two times of a run and the last two, and how many it has.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(in crate::sketch) struct Span {
    times: [f64; 4],
    frames: usize,
}

impl Span {
    pub fn push(&mut self, time: f64) {
        self.times[self.frames.min(2)..2].fill(time);
        (self.times[2], self.times[3], self.frames) = (self.times[3], time, self.frames + 1);
    }

    /// Half an interval before the first frame, and after the last.
    fn ends(self) -> [f64; 2] {
        let [first, second, before, last] = self.times;
        [first - (second - first) / 2.0, last + (last - before) / 2.0]
    }
}

impl Samples {
    pub fn push(&mut self, before: Option<&Measured>, now: &Measured, sketch: &mut Sketch) {
        match before {
            Some(before) => {
                let block = sketch.segments[self.segment].block(PLAIN);
                let length = now.task.frame.time - before.task.frame.time;
                [before, now].iter().for_each(|frame| block.count(&frame.sums, frame.partners, 1, length, 0.5));
            }
            None => {
                self.close(sketch);
                self.segment = sketch.segment(&now.task.design, 1.0, false);
                (self.run, self.ends[0]) = (now.task.run, now.task.frame.fingerprint());
                self.spans = self.spans.split_off(&self.run);
            }
        }
        let frame = &now.task.frame;
        self.ends[1] = frame.fingerprint();
        let [count, total] = frame.effective_count();
        let new = Held {
            frames: 1.0,
            time: frame.time,
            variance: if sketch.model.counts_matter() { total * total / count } else { count.recip() },
            blocks: now.population.clone(),
        };
        let width = self.held.first().map_or(1.0, |first| first.frames);
        if let Some(last) = self.held.last_mut().filter(|last| last.frames < width) {
            return last.add(&new);
        }
        // Beyond as many frames as a run may have blocks, neighbours are averaged.
        if self.held.len() as u64 >= Blocking::holding(0, 0, &now.task.design).blocks() {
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
        if lengths.is_empty() {
            return;
        }
        let (mut own, whole) = (Span::default(), self.spans.get(&self.run).copied());
        times.iter().for_each(|&time| own.push(time));
        let span = whole.unwrap_or(own);
        let [start, end] = span.ends();
        // Runs count in proportion to their sample size, which plain sums do by themselves.
        let size =
            held.iter().map(|held| held.frames).sum::<f64>() / held.iter().map(|held| held.variance).sum::<f64>();
        let size = if sketch.model.counts_matter() { 1.0 } else { size };

        // What each held frame's E, and its A and D, add to each window.
        let (mut change, mut integral) =
            (Mat::<f64>::zeros(Windows::COUNT, held.len()), Mat::<f64>::zeros(Windows::COUNT, held.len()));
        let windows = Windows::COUNT.min(span.frames);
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
            for (frame, sums) in
                held.iter().enumerate().filter_map(|(frame, held)| Some((frame, held.blocks.get(lane)?)))
            {
                block.integrals.add(&sums.integrals, integral[(window, frame)]);
                block.change += change[(window, frame)] * &sums.change;
            }
        }
        for (k, is_last) in [(0, false), (lengths.len(), true)].into_iter().filter(|_| whole.is_some()) {
            let [change, integral] = [&change, &integral]
                .map(|weights| std::array::from_fn(|window| weights[(window, k)] * held[k].variance.sqrt()));
            let seam = Seam { fingerprint: self.ends[usize::from(is_last)], is_last, change, integral };
            sketch.seams.extend((held[k].frames == 1.0).then_some(seam));
        }
        let variances: faer::Col<f64> = held.iter().map(|held| held.variance).collect();
        let [change, integral] =
            [change, integral].map(|weights| &weights * variances.as_diagonal() * weights.transpose());
        segment.windows.add(&Windows { change, integral });
    }
}
