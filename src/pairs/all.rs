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

use super::cast::Cast;
use super::gather::Gatherer;
use super::points::Points;
use super::scatter::{Scalars, groups};
use super::{Pass, Search};

/// From this many particles on, it pays to take each scalar channel from one end of a pair only.
const MANY: usize = 128;

/// The random numbers of one unit of work, keyed by the seed and its place in the data.
pub(crate) fn stream(key: [u64; 3]) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(
        key.into_iter().fold(0, |mixed, part| SplitMix64::seed_from_u64(mixed ^ part).next_u64()),
    )
}

pub(super) struct AllPairs<'a> {
    /// Species by species, each in the order of the circle.
    pub points: Points,
    /// The particle in each place of the circle. For random partners it is cut open, and `side` places repeat at
    /// either end.
    pub order: Vec<u32>,
    side: usize,
    /// `[source][place]`: the slot in the points of that species' next particle. Empty for one species.
    slots: Vec<Vec<u32>>,
    cast: &'a Cast,
    pub dimension: usize,
    /// In three dimensions a pair has five channels. But it has the very same distance from both ends, so if both
    /// add to the same sums each can take one of the two scalars, and four fill one vector.
    halves: bool,
}

impl<'a> AllPairs<'a> {
    /// Distances come out in multiples of the grid's unit.
    pub fn new(pass: Pass, cast: &'a Cast) -> Self {
        let Pass { frame, terms, partners, .. } = pass;
        let (mut order, side) =
            ((0..frame.len() as u32).collect::<Vec<_>>(), partners.map_or(0, |(count, _)| count / 2));
        if let Some((_, key)) = partners {
            order.shuffle(&mut stream(key));
            order.extend_from_within(..2 * side);
        }
        let mut next = 0;
        let slots = |source: usize| {
            let taken = order.iter().map(|&particle| u32::from(cast.kind(particle as usize) == source));
            let advance = |taken: u32| {
                next += taken;
                next - taken
            };
            taken.chain([0]).map(advance).collect()
        };
        let alike =
            terms.kinds() == 1 && terms.taper.is_none() && pass.moves.is_none_or(|moves| moves.known.is_empty());
        let mut all = Self {
            points: Points::with_capacity(frame.dimension + usize::from(terms.has_twins()), order.len()),
            slots: (0..terms.kinds()).filter(|_| terms.kinds() > 1).map(slots).collect(),
            halves: frame.dimension == 3 && order.len() >= MANY && alike,
            order,
            side,
            cast,
            dimension: frame.dimension,
        };
        let scale = terms.pair.grid.unit().recip();
        for place in 0..all.order.len() {
            let (slot, particle) = (all.own_slot(place), all.order[place] as usize);
            all.points.set(slot, frame.position(particle), &pass.extent.centre, scale);
            if terms.has_twins() {
                all.points.set_along(frame.dimension, slot, &cast.weights[particle..=particle], 0.0, 1.0);
            }
        }
        all
    }

    #[inline(always)]
    pub fn own_slot(&self, place: usize) -> usize {
        self.slot(self.cast.kind(self.order[place] as usize), place)
    }

    /// The slots of one species among the partners of a place, which may take in its own.
    #[inline(always)]
    pub fn around(&self, place: usize, source: usize) -> Range<usize> {
        let [start, end] =
            if self.side == 0 { [0, self.order.len()] } else { [place - self.side, place + self.side + 1] };
        self.slot(source, start)..self.slot(source, end)
    }

    #[inline(always)]
    fn slot(&self, source: usize, place: usize) -> usize {
        self.slots.get(source).map_or(place, |slots| slots[place] as usize)
    }
}

impl Search for AllPairs<'_> {
    fn groups(&self) -> usize {
        groups(self.dimension, if self.halves { Scalars::Inverse } else { Scalars::Both })
    }

    fn places(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..).zip(self.order.iter().copied()).take(self.order.len() - self.side).skip(self.side)
    }

    #[inline(always)]
    fn feed<S: Simd>(&self, simd: S, places: &[u32], gatherer: &mut Gatherer<S>) {
        let mut centre = vec![0.0; self.dimension];
        let [third, last] = [2, 3].map(|channel| f32x16::from_fn(simd, |lane| f32::from(lane % 4 == channel)));
        for place in places.iter().map(|&place| place as usize) {
            let (i, around) = (self.own_slot(place), self.around(place, 0));
            self.points.get(i, &mut centre);
            gatherer.start_particle(self.order[place] as usize);
            let Gatherer { scatter, moments, turning, .. } = gatherer;
            turning.iter_mut().for_each(|turning| turning.add(&centre, &self.points, around.end, i));
            if self.halves {
                let kept = f32x16::splat(simd, 1.0) - last;
                scatter.add(moments, Scalars::Inverse, &centre, &self.points, around.start..i, i);
                moments.bank(|sums| sums.slide_within_blocks::<1>(sums) * third * 2.0, kept);
                scatter.add(moments, Scalars::Fraction, &centre, &self.points, i + 1..around.end, i);
                moments.bank(|sums| sums * last * 2.0, kept);
                gatherer.end_source(0, around.len() - 1);
            } else {
                for source in 0..gatherer.pass.terms.kinds() {
                    gatherer.add_source(source, &centre, &self.points, self.around(place, source), i);
                }
            }
            gatherer.end_particle();
        }
    }
}
