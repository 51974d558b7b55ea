//! Every pair, in many dimensions.
//!
//! There, adding a pair to its cell would take a dozen stores. So a particle's partners are first sorted by cell, and
//! each cell is added up in registers. Distances are found for a few particles at once, to read the partners less
//! often.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16, u8x64};

use super::all::AllPairs;
use super::lanes::{by_partner, locate, wanted};
use super::moments::{Moments, WASTE};
use super::points::LANES;
use super::{PartnerList, Points, Receiver, Search, SplineLoop};

/// From this dimension and this many particles on, sorting pays.
pub(super) const WIDE: (usize, usize) = (7, 128);
const TOGETHER: usize = 4;
/// Partners sorted at once.
const TILE: usize = 1024;
/// Groups of four axes that are added up in one pass, at most. They stay in registers.
const PASS: usize = 13;
/// Pairs in so many cells are close.
const CLOSE: usize = 8;

pub(super) struct WidePairs<'a> {
    all: AllPairs<'a>,
    /// The same points, row by row, with room for the last pass.
    rows: Vec<[f32; 4]>,
    width: usize,
}

/// One particle's partners of one tile, by cell.
struct Sorted {
    /// For each partner, the powers of t over s; and one, zero and the scalar channels times s.
    staged: Box<[[[f32; 4]; TILE]; 2]>,
    partners: Box<[[u16; TILE + LANES]; WASTE + 1]>,
    counts: [u16; WASTE + 1],
}

impl<'a> WidePairs<'a> {
    pub fn new(all: AllPairs<'a>) -> Self {
        let (width, mut x) = (all.cloud.frame.dimension.div_ceil(4), vec![0.0; all.cloud.frame.dimension]);
        let mut rows = vec![[0.0; 4]; all.order.len() * width + PASS];
        for (particle, row) in rows.chunks_exact_mut(width).take(all.order.len()).enumerate() {
            all.points.get(particle, &mut x);
            row.as_flattened_mut()[..x.len()].copy_from_slice(&x);
        }
        Self { all, rows, width }
    }

    /// The squared distances from a few particles to the slots from `start` on, vector by vector.
    #[inline(always)]
    fn distances<S: Simd>(
        &self,
        simd: S,
        particles: [usize; TOGETHER],
        start: usize,
        squares: &mut [[f32x16<S>; TOGETHER]],
    ) {
        let own = |axis: usize| particles.map(|particle| self.rows[particle * self.width + axis / 4][axis % 4]);
        let own: Vec<[f32; TOGETHER]> = (0..self.all.cloud.frame.dimension).map(own).collect();
        for (pair, squares) in squares.as_chunks_mut::<2>().0.iter_mut().enumerate() {
            let mut sums = [[f32x16::splat(simd, 0.0); TOGETHER]; 2];
            for (own, vectors) in own.iter().zip(self.all.points.along_axes(start + 2 * pair * LANES)) {
                for (sums, x) in sums.iter_mut().zip(vectors) {
                    let x = f32x16::from_slice(simd, x);
                    for (sum, own) in sums.iter_mut().zip(own) {
                        let gap = x - *own;
                        *sum = gap.mul_add(gap, *sum);
                    }
                }
            }
            *squares = sums;
        }
    }

    /// Adds the sorted partners of the tile that begins at `tile`, for `N` groups of axes from `first` on.
    #[inline(always)]
    fn add<S: Simd, const N: usize>(
        &self,
        moments: &mut Moments<S>,
        sorted: &Sorted,
        particle: usize,
        tile: usize,
        first: usize,
    ) {
        let (simd, groups, zero) = (moments.simd, moments.groups, f32x16::splat(moments.simd, 0.0));
        let splat = |four: &[f32; 4]| f32x16::block_splat(f32x4::load_array_ref(simd, four));
        let (own, rows) = (&self.rows[particle * self.width + first..][..N], &self.rows[tile * self.width + first..]);
        let spread = u8x64::from_fn(simd, |byte| (byte / 16 * 4 + byte % 4) as u8);
        let weights = |partner: usize| splat(&sorted.staged[0][partner % TILE]).swizzle_dyn_within_blocks(spread);
        for cell in moments.occupied() {
            let (mut sums, mut scalars) = ([zero; N], zero);
            let partners =
                sorted.partners[cell][..sorted.counts[cell].into()].iter().map(|&partner| usize::from(partner));
            // Σ w·(X_i − X_j) is cheaper as X_i·Σ w − Σ w·X_j, but for close pairs that would lose its digits.
            if cell < CLOSE {
                for partner in partners {
                    let (weights, row) = (weights(partner), &rows[partner * self.width..][..N]);
                    for group in 0..N {
                        sums[group] = weights.mul_add(splat(&own[group]) - splat(&row[group]), sums[group]);
                    }
                    scalars = weights.mul_add(splat(&sorted.staged[1][partner % TILE]), scalars);
                }
            } else {
                for partner in partners {
                    let (weights, row) = (weights(partner), &rows[partner * self.width..][..N]);
                    for group in 0..N {
                        sums[group] = weights.mul_add(splat(&row[group]), sums[group]);
                    }
                    scalars = weights.mul_add(splat(&sorted.staged[1][partner % TILE]), scalars);
                }
                let total = scalars.swizzle_dyn_within_blocks(u8x64::from_fn(simd, |byte| byte as u8 % 4));
                for group in 0..N {
                    sums[group] = total.mul_add(splat(&own[group]), -sums[group]);
                }
            }
            let out = &mut moments.sums[cell * groups..][..groups];
            for (group, out) in out[first..self.width.min(first + N)].iter_mut().enumerate() {
                *out += sums[group];
            }
            out[groups - 1] += scalars * f32x16::from_fn(simd, |lane| f32::from(first == 0 && lane % 4 > 0));
        }
    }
}

impl Search for WidePairs<'_> {
    fn groups(&self) -> usize {
        self.all.groups()
    }

    fn places(&self) -> impl Iterator<Item = (u32, u32)> {
        self.all.places()
    }

    #[inline(always)]
    fn feed<S: Simd>(&self, simd: S, places: &[u32], receiver: &mut impl Receiver<S>) {
        let (all, zero) = (&self.all, f32x16::splat(simd, 0.0));
        let mut sources = vec![(0..0, Vec::new()); all.cloud.sources];
        let partners = vec![[0; TILE + LANES]; WASTE + 1].try_into().expect("it has that length");
        let mut sorted = Sorted { staged: Box::new([[[0.0; 4]; TILE]; 2]), partners, counts: [0; WASTE + 1] };
        for few in places.chunks(TOGETHER) {
            let together: [usize; TOGETHER] = std::array::from_fn(|k| few[k.min(few.len() - 1)] as usize);
            for (source, (reach, squares)) in sources.iter_mut().enumerate() {
                *reach = all.around(together[0], source).start / LANES * LANES
                    ..all.around(together[TOGETHER - 1], source).end;
                squares.resize(reach.len().div_ceil(2 * LANES) * 2, [zero; TOGETHER]);
                self.distances(simd, together.map(|place| all.own_slot(place)), reach.start, squares);
            }
            for (number, &place) in together[..few.len()].iter().enumerate() {
                receiver.start_particle(all.order[place] as usize);
                for (source, (reach, squares)) in sources.iter().enumerate() {
                    let (own, around) = (all.own_slot(place), all.around(place, source));
                    for (tile, squares) in reach.clone().step_by(TILE).zip(squares.chunks(TILE / LANES)) {
                        let SplineLoop { moments, masses, .. } = receiver.splines();
                        let masses = masses.map(|lane| (&all.points, all.cloud.frame.dimension + lane));
                        sorted.sort(moments, squares.iter().map(|squares| squares[number]), masses, tile, &around, own);
                        for first in (0..self.width).step_by(PASS) {
                            match self.width - first {
                                ..=3 => self.add::<S, 3>(moments, &sorted, own, tile, first),
                                4..=6 => self.add::<S, 6>(moments, &sorted, own, tile, first),
                                7..=9 => self.add::<S, 9>(moments, &sorted, own, tile, first),
                                _ => self.add::<S, PASS>(moments, &sorted, own, tile, first),
                            }
                        }
                    }
                    let centre = &self.rows[own * self.width..].as_flattened()[..all.cloud.frame.dimension];
                    receiver.end_source(source, &PartnerList { centre, points: &all.points, range: around, skip: own });
                }
                receiver.end_particle();
            }
        }
    }
}

impl Sorted {
    /// Takes the squared distances to the slots from `tile` on, and keeps those `around` the particle but its `own`.
    /// Any `masses` are an axis of the points.
    #[inline(always)]
    fn sort<S: Simd>(
        &mut self,
        moments: &mut Moments<S>,
        squares: impl Iterator<Item = f32x16<S>>,
        masses: Option<(&Points, usize)>,
        tile: usize,
        around: &Range<usize>,
        own: usize,
    ) {
        let (simd, zero) = (moments.simd, f32x16::splat(moments.simd, 0.0));
        let (partners, mut counts) = (&mut *self.partners, [0u16; WASTE + 1]);
        for (vector, squares) in squares.enumerate() {
            let start = tile + vector * LANES;
            let wanted = wanted(simd, start, around.end, own) & !wanted(simd, start, around.start, own);
            let pairs = locate(squares, moments.span, wanted, &mut moments.reached);
            let weight = masses.map_or(pairs.inverse, |(points, axis)| pairs.inverse * points.load(simd, axis, start));
            let (t, s) = (pairs.t, pairs.distance);
            let fours = [
                by_partner([weight, weight * t, weight * t * t, weight * t * t * t]),
                by_partner([zero + 1.0, zero, pairs.held * s, t * s]),
            ];
            for (staged, fours) in self.staged.iter_mut().zip(fours) {
                for (out, four) in
                    staged[vector * LANES..][..LANES].as_flattened_mut().chunks_exact_mut(LANES).zip(fours)
                {
                    four.store_slice(out);
                }
            }
            for (lane, cell) in pairs.cells.into_iter().enumerate() {
                let (cell, count) = (usize::from(cell) & WASTE, counts[usize::from(cell) & WASTE]);
                partners[cell][usize::from(count) % TILE] = (vector * LANES + lane) as u16;
                counts[cell] = count + 1;
            }
        }
        self.counts = counts;
    }
}
