//! The pairs within a cutoff, in open space or a periodic cell, from a k-d tree.
//!
//! The tree is asked once for a whole huddle of particles that lie close together. By the triangle inequality, a
//! ball about the huddle's centre that is wider than the cutoff by the huddle's radius holds every partner of
//! every member. Each member then picks its own from those candidates, sixteen at a time.
//!
//! The tree has the first K ≤ 3 axes. A distance along them is never longer than the whole, so no pair is lost in
//! higher dimensions.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16, u32x16};
use kiddo::{ImmutableKdTree, SquaredEuclidean};

use super::Search;
use super::gather::Gatherer;
use super::points::{LANES, Points, narrow};
use crate::{Cell, Frame};

/// The widest huddle's radius, in cutoffs. Wider ones need fewer queries and more picking.
const HUDDLE_RADIUS: f64 = 1.5;
/// A pair at the cutoff exactly, as on a lattice, is out from both of its ends despite rounding.
const INSIDE: f64 = 1.0 - 2e-6;

pub(super) struct NearPairs<'a, const K: usize> {
    tree: ImmutableKdTree<f64, K>,
    /// Wrapped into the rectangle about the origin.
    positions: Vec<f64>,
    /// The particles leaf by leaf, which keeps neighbours together.
    order: Vec<u32>,
    dimension: usize,
    cell: Option<&'a Cell>,
    cutoff: f64,
    unit: f64,
}

/// Everything near a huddle, relative to its centre.
struct Candidates {
    points: Points,
    /// Which particle each is, then a vector's worth of padding.
    particles: Vec<u32>,
}

impl<'a, const K: usize> NearPairs<'a, K> {
    /// Distances come out in multiples of `unit`. The cutoff must not exceed the cell's largest.
    pub fn new(frame: &'a Frame, cutoff: f64, unit: f64) -> Self {
        let mut positions = frame.positions.clone();
        if let Some(cell) = frame.cell() {
            positions.chunks_exact_mut(frame.dimension).for_each(|x| cell.wrap(x));
        }
        let heads: Vec<[f64; K]> = positions.chunks_exact(frame.dimension).map(head).collect();
        let tree = ImmutableKdTree::new_from_slice(&heads).expect("a frame's particles can be numbered in 32 bits");
        let order = tree.iter().map(|(particle, _)| particle).collect();
        Self { tree, positions, order, dimension: frame.dimension, cell: frame.cell(), cutoff, unit }
    }

    fn position(&self, particle: u32) -> &[f64] {
        &self.positions[particle as usize * self.dimension..][..self.dimension]
    }

    /// How many of the leading `particles` form a huddle, with its centre and radius.
    fn huddle(&self, particles: &[u32]) -> (usize, Vec<f64>, f64) {
        let mut centre = self.position(particles[0]).to_vec();
        let (mut low, mut high, mut radius, mut count) = (head::<K>(&centre), head::<K>(&centre), 0.0, 0);
        for &particle in particles {
            let x = self.position(particle);
            let wider: [[f64; K]; 2] =
                [std::array::from_fn(|a| low[a].min(x[a])), std::array::from_fn(|a| high[a].max(x[a]))];
            let reach = (0..K).map(|a| (wider[1][a] - wider[0][a]).powi(2)).sum::<f64>().sqrt() / 2.0;
            if reach > HUDDLE_RADIUS * self.cutoff {
                break;
            }
            ([low, high], radius, count) = (wider, reach, count + 1);
        }
        (0..K).for_each(|a| centre[a] = low[a].midpoint(high[a]));
        (count, centre, radius)
    }

    /// The images of a ball that touch the rectangle in which the particles lie, as their centres.
    fn images(&self, centre: &[f64], radius: f64) -> Vec<Vec<f64>> {
        let mut images = vec![centre.to_vec()];
        let Some(cell) = self.cell else { return images };
        for (axis, &side) in cell.sides()[..K].iter().enumerate().rev().filter(|(_, side)| side.is_finite()) {
            let reach = side / 2.0 + radius;
            let shifts = |image: Vec<f64>| {
                let counts =
                    ((-reach - image[axis]) / side).ceil() as i64..=((reach - image[axis]) / side).floor() as i64;
                counts.map(move |count| {
                    let mut shifted = image.clone();
                    cell.shift(&mut shifted, axis, count as f64);
                    shifted
                })
            };
            images = images.into_iter().flat_map(shifts).collect();
        }
        images
    }

    fn collect(&self, centre: &[f64], radius: f64, Candidates { points, particles }: &mut Candidates) {
        let images = self.images(centre, radius);
        particles.clear();
        let mut ends = Vec::with_capacity(images.len());
        for image in &images {
            let query = head(image);
            let ball = self.tree.query(&query).within::<SquaredEuclidean<f64>>(radius * radius).unsorted();
            ball.visit(|hit| particles.push(hit.item));
            ends.push(particles.len());
        }
        points.reserve(particles.len());
        let mut start = 0;
        for (image, end) in images.iter().zip(ends) {
            (start..end).for_each(|slot| points.set(slot, self.position(particles[slot]), image, self.unit.recip()));
            start = end;
        }
        particles.extend([0; LANES]);
    }

    /// Stores the displacements from `particle`, at `x`, to the candidates within the cutoff. Returns their number.
    /// `periods` are the sides of the axes that the tree lacks, or zero where those are open.
    #[inline(always)]
    fn pick<S: Simd>(
        &self,
        simd: S,
        particle: u32,
        x: &[f32],
        periods: &[f32],
        from: &Candidates,
        to: &mut Points,
    ) -> usize {
        let limit = (INSIDE * self.cutoff / self.unit).powi(2) as f32;
        let (candidates, mut count) = (from.particles.len() - LANES, 0);
        for start in (0..candidates).step_by(LANES) {
            let mut gaps = [f32x16::splat(simd, 0.0); K];
            let mut squared = f32x16::splat(simd, 0.0);
            for (axis, gap) in gaps.iter_mut().enumerate() {
                *gap = from.points.load(simd, axis, start) - x[axis];
                squared = gap.mul_add(*gap, squared);
            }
            for (axis, &period) in (K..).zip(periods) {
                let gap = nearest(from.points.load(simd, axis, start) - x[axis], period);
                squared = gap.mul_add(gap, squared);
            }
            let real = mask32x16::from_bitmask(simd, (1 << (candidates - start).min(LANES)) - 1);
            let other = u32x16::from_slice(simd, &from.particles[start..][..LANES]).simd_ne(particle);
            let near = squared.simd_lt(limit) & other & real;
            for (axis, gap) in gaps.iter().enumerate() {
                to.store(axis, count, gap.compress(near));
            }
            for (axis, &period) in (K..).zip(periods) {
                to.store(axis, count, nearest(from.points.load(simd, axis, start) - x[axis], period).compress(near));
            }
            count += near.to_bitmask().count_ones() as usize;
        }
        count
    }
}

impl<const K: usize> Search for NearPairs<'_, K> {
    #[inline(always)]
    fn feed<S: Simd>(&self, simd: S, share: Range<usize>, gatherer: &mut Gatherer<S>) {
        let period = |axis| self.cell.map(|cell| cell.sides()[axis]).filter(|side: &f64| side.is_finite());
        let periods: Vec<f32> =
            (K..self.dimension).map(|axis| (period(axis).unwrap_or(0.0) / self.unit) as f32).collect();
        let empty = || Points::with_capacity(self.dimension, 1);
        let (mut candidates, mut partners) = (Candidates { points: empty(), particles: Vec::new() }, empty());
        let (origin, mut x) = (vec![0.0; self.dimension], vec![0.0; self.dimension]);

        let mut rest = &self.order[share];
        while !rest.is_empty() {
            let (count, centre, radius) = self.huddle(rest);
            self.collect(&centre, self.cutoff + radius, &mut candidates);
            partners.reserve(candidates.particles.len());
            for &particle in &rest[..count] {
                narrow(self.position(particle), &centre, self.unit.recip()).zip(&mut x).for_each(|(new, x)| *x = new);
                let found = self.pick(simd, particle, &x, &periods, &candidates, &mut partners);
                gatherer.add(&origin, &partners, 0..found);
                gatherer.end_particle(particle as usize);
            }
            rest = &rest[count..];
        }
    }
}

fn head<const K: usize>(x: &[f64]) -> [f64; K] {
    std::array::from_fn(|axis| x[axis])
}

#[inline(always)]
fn nearest<S: Simd>(gap: f32x16<S>, period: f32) -> f32x16<S> {
    if period > 0.0 { gap - (gap / period).round_ties_even() * period } else { gap }
}
