//! Every pair, for open space without a cutoff.

use std::ops::Range;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::Search;
use super::gather::Gatherer;
use super::points::Points;
use super::scatter::{Scalars, groups};
use crate::Frame;

/// From this many particles on, it pays to take each scalar channel from one end of a pair only.
const MANY: usize = 128;

pub(super) struct AllPairs {
    pub points: Points,
    pub count: usize,
    pub dimension: usize,
}

impl AllPairs {
    /// Distances come out in multiples of `unit`.
    pub fn new(frame: &Frame, centre: &[f64], unit: f64) -> Self {
        let mut points = Points::with_capacity(frame.dimension, frame.len());
        frame.particles().enumerate().for_each(|(i, x)| points.set(i, x, centre, unit.recip()));
        Self { points, count: frame.len(), dimension: frame.dimension }
    }

    /// In three dimensions a pair has five channels. But it has the very same distance from both ends, so each end
    /// can take one of the two scalars, and four fill one vector.
    fn halves(&self) -> bool {
        self.dimension == 3 && self.count >= MANY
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
        for i in share {
            self.points.get(i, &mut centre);
            let Gatherer { scatter, moments, .. } = gatherer;
            if self.halves() {
                let kept = f32x16::splat(simd, 1.0) - last;
                scatter.add(moments, Scalars::Inverse, &centre, &self.points, 0..i, i);
                moments.bank(|sums| sums.slide_within_blocks::<1>(sums) * third * 2.0, kept);
                scatter.add(moments, Scalars::Fraction, &centre, &self.points, i + 1..self.count, i);
                moments.bank(|sums| sums * last * 2.0, kept);
                gatherer.end_banked(i, self.count - 1);
            } else {
                scatter.add(moments, Scalars::Both, &centre, &self.points, 0..self.count, i);
                gatherer.end_particle(i, self.count - 1);
            }
        }
    }
}
