//! Every pair, or random ones, for open space without a cutoff.
//!
//! For random partners the particles are put round a circle in random order, and each takes its neighbours on either
//! side. So every particle has the same number, each pair is seen from both ends, and the partners slide through the cache.

use std::ops::Range;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};

use super::Search;
use super::gather::Gatherer;
use super::points::Points;
use super::scatter::{Scalars, groups};
use crate::Frame;

/// From this many particles on, it pays to take each scalar channel from one end of a pair only.
const MANY: usize = 128;

/// The random numbers of one unit of work, keyed by the seed and its place in the data.
pub(crate) fn stream(key: [u64; 3]) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(
        key.into_iter().fold(0, |mixed, part| SplitMix64::seed_from_u64(mixed ^ part).next_u64()),
    )
}

pub(super) struct AllPairs {
    pub points: Points,
    /// The particle in each slot of the points. For random partners the circle is cut open, and `side` slots repeat
    /// at either end.
    pub order: Vec<u32>,
    pub side: usize,
    pub dimension: usize,
}

impl AllPairs {
    /// Distances come out in multiples of `unit`.
    pub fn new(frame: &Frame, centre: &[f64], unit: f64, partners: Option<(usize, [u64; 3])>) -> Self {
        let (mut order, side) =
            ((0..frame.len() as u32).collect::<Vec<_>>(), partners.map_or(0, |(count, _)| count / 2));
        if let Some((_, key)) = partners {
            order.shuffle(&mut stream(key));
            order.extend_from_within(..2 * side);
        }
        let mut all = Self {
            points: Points::with_capacity(frame.dimension, order.len()),
            order,
            side,
            dimension: frame.dimension,
        };
        all.place(frame, centre, unit);
        all
    }

    #[inline(always)]
    pub fn place(&mut self, frame: &Frame, centre: &[f64], unit: f64) {
        for (slot, &particle) in self.order.iter().enumerate() {
            self.points.set(slot, frame.position(particle as usize), centre, unit.recip());
        }
    }

    /// The slots of the partners of the particle in `slot`, and its own.
    #[inline(always)]
    pub fn around(&self, slot: usize) -> Range<usize> {
        if self.side == 0 { 0..self.order.len() } else { slot - self.side..slot + self.side + 1 }
    }

    /// In three dimensions a pair has five channels. But it has the very same distance from both ends, so each end
    /// can take one of the two scalars, and four fill one vector.
    fn halves(&self) -> bool {
        self.dimension == 3 && self.order.len() >= MANY
    }
}

impl Search for AllPairs {
    fn groups(&self) -> usize {
        groups(self.dimension, if self.halves() { Scalars::Inverse } else { Scalars::Both })
    }

    #[inline(always)]
    fn feed<S: Simd>(&self, simd: S, share: Range<usize>, gatherer: &mut Gatherer<S>) {
        let mut centre = vec![0.0; self.dimension];
        let [third, last] = [2, 3].map(|channel| f32x16::from_fn(simd, |lane| f32::from(lane % 4 == channel)));
        for i in share.start + self.side..share.end + self.side {
            let (around, particle) = (self.around(i), self.order[i] as usize);
            self.points.get(i, &mut centre);
            let Gatherer { scatter, moments, turning, .. } = gatherer;
            turning.iter_mut().for_each(|turning| turning.add(&centre, &self.points, around.end, i));
            if self.halves() {
                let kept = f32x16::splat(simd, 1.0) - last;
                scatter.add(moments, Scalars::Inverse, &centre, &self.points, around.start..i, i);
                moments.bank(|sums| sums.slide_within_blocks::<1>(sums) * third * 2.0, kept);
                scatter.add(moments, Scalars::Fraction, &centre, &self.points, i + 1..around.end, i);
                moments.bank(|sums| sums * last * 2.0, kept);
            } else {
                scatter.add(moments, Scalars::Both, &centre, &self.points, around.clone(), i);
            }
            gatherer.end_particle(particle, around.len() - 1);
        }
    }
}
