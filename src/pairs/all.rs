//! Every pair, for open space without a cutoff.

use std::ops::Range;

use fearless_simd::Simd;

use super::Search;
use super::gather::Gatherer;
use super::points::Points;
use crate::Frame;

pub(super) struct AllPairs {
    points: Points,
    count: usize,
    dimension: usize,
}

impl AllPairs {
    /// Distances come out in multiples of `unit`.
    pub fn new(frame: &Frame, centre: &[f64], unit: f64) -> Self {
        let mut points = Points::with_capacity(frame.dimension, frame.len());
        frame.particles().enumerate().for_each(|(i, x)| points.set(i, x, centre, unit.recip()));
        Self { points, count: frame.len(), dimension: frame.dimension }
    }
}

impl Search for AllPairs {
    #[inline(always)]
    fn feed<S: Simd>(&self, _: S, share: Range<usize>, gatherer: &mut Gatherer<S>) {
        let mut centre = vec![0.0; self.dimension];
        for i in share {
            self.points.get(i, &mut centre);
            for partners in [0..i, i + 1..self.count] {
                gatherer.add(&centre, &self.points, partners);
            }
            gatherer.end_particle(i);
        }
    }
}
