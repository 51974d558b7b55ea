//! The pair loop. Everything that happens once per pair is here.
//!
//! A pair at distance s, in units of the first cell, lies a fraction t through some cell. It adds to that cell the
//! outer product of [1, t, t², t³] with the *channels* [u₁, …, u_d, 1/s, t], four channels to a vector of sixteen.
//! The first d give F once all of a particle's partners are in, and the last two give E, D and the histogram.
//!
//! Each pair is visited from both ends. That doubles the arithmetic, but one particle's sums stay in the first-level
//! cache, particles need no locks, and memory does not grow with their number.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16, i32x16};

use super::points::{LANES, Points};
use crate::basis::{CellSums, PER_OCTAVE, Splines};

/// Partners whose cells are found before any is added, so that the square roots overlap.
const BATCH: usize = 4 * LANES;
/// Coincident particles count as this far apart, and have no direction.
const TOUCHING: f32 = 1.0 / (1 << 20) as f32;
const MANTISSA_BITS: u32 = f32::MANTISSA_DIGITS - 1;

pub(super) struct Moments<S: Simd> {
    simd: S,
    dimension: usize,
    /// The span, in units of the first cell.
    span: f32,
    /// `[cell][group of channels]`, with lanes `[power][channel]`. A last cell takes the pairs beyond the span.
    sums: Vec<f32x16<S>>,
    /// The last group of each cell, added over particles.
    totals: Vec<f32x16<S>>,
    /// `[cell][power]`, with lanes `[spline][channel]`: what a moment adds to the four splines of its cell.
    pieces: Vec<[f32x16<S>; 4]>,
    /// `[group][partner][channel]` for one batch.
    channels: Vec<[[f32; 4]; BATCH]>,
}

impl<S: Simd> Moments<S> {
    #[inline(always)]
    pub fn new(simd: S, splines: &Splines, dimension: usize, coupling: f64) -> Self {
        let (cells, groups, zero) = (splines.grid.cells(), groups(dimension), f32x16::splat(simd, 0.0));
        let mut pieces = vec![[zero; 4]; cells + 1];
        for (lanes, piece) in pieces.iter_mut().zip(&splines.pieces) {
            for (power, lanes) in lanes.iter_mut().enumerate() {
                *lanes = f32x16::from_fn(simd, |lane| (coupling * piece[lane / 4][power]) as f32);
            }
        }
        // Beyond the span only the last spline is left, and it is constant.
        pieces[cells][0] = f32x16::from_fn(simd, |lane| if lane / 4 == 2 { coupling as f32 } else { 0.0 });
        Self {
            simd,
            dimension,
            span: (splines.grid.span / splines.grid.unit()).round() as f32,
            sums: vec![zero; (cells + 1) * groups],
            totals: vec![zero; cells + 1],
            pieces,
            channels: vec![[[0.0; 4]; BATCH]; groups],
        }
    }

    /// Adds the pairs between a particle at `centre` and some of the `partners`.
    #[inline(always)]
    pub fn add(&mut self, centre: &[f32], partners: &Points, range: Range<usize>) {
        // The same code four times over, so that the loops over axes unroll where they are short.
        match self.dimension {
            1 => self.add_in(&centre[..1], partners, range),
            2 => self.add_in(&centre[..2], partners, range),
            3 => self.add_in(&centre[..3], partners, range),
            _ => self.add_in(centre, partners, range),
        }
    }

    #[inline(always)]
    fn add_in(&mut self, centre: &[f32], partners: &Points, range: Range<usize>) {
        let (simd, groups) = (self.simd, groups(centre.len()));
        let (sums, channels) = (&mut self.sums[..], &mut self.channels[..groups]);
        let zero = f32x16::splat(simd, 0.0);
        let [is_0, is_1, is_2, is_3] =
            [0, 1, 2, 3].map(|power| f32x16::from_fn(simd, |lane| f32::from(lane / 4 == power)));
        let (mut cells, mut fractions) = ([0; BATCH], [0.0; BATCH]);

        for start in range.clone().step_by(BATCH) {
            let count = (range.end - start).min(BATCH);
            for at in (0..count).step_by(LANES) {
                let s = partners.squared_distances(simd, centre, start + at).sqrt().max(TOUCHING);
                let inverse = s.recip();
                let (cell, t) = locate(s.min(self.span));
                (cell * groups as i32).store_slice(&mut cells[at..at + LANES]);
                t.store_slice(&mut fractions[at..at + LANES]);
                for (group, channels) in channels.iter_mut().enumerate() {
                    let mut four = [zero; 4];
                    for (axis, channel) in (4 * group..centre.len()).zip(&mut four) {
                        *channel =
                            (f32x16::splat(simd, centre[axis]) - partners.load(simd, axis, start + at)) * inverse;
                    }
                    if group == groups - 1 {
                        (four[2], four[3]) = (inverse.max(self.span.recip()), t);
                    }
                    store_by_partner(four, &mut channels[at..at + LANES]);
                }
            }
            for j in 0..count {
                let t = f32x16::splat(simd, fractions[j]);
                let powers = is_3.mul_add(t, is_2).mul_add(t, is_1).mul_add(t, is_0);
                for (sum, channels) in sums[cells[j] as usize..][..groups].iter_mut().zip(channels.iter()) {
                    *sum = powers.mul_add(f32x16::block_splat(f32x4::load_array_ref(simd, &channels[j])), *sum);
                }
            }
        }
    }

    /// Ends a particle: writes F_k for each axis to `forces[k * stride + axis]`, and clears its sums.
    /// Up to three numbers after the last axis are overwritten.
    #[inline(always)]
    pub fn take_forces(&mut self, forces: &mut [f32], stride: usize) {
        let (simd, groups, zero) = (self.simd, groups(self.dimension), f32x16::splat(self.simd, 0.0));
        for group in 0..self.dimension.div_ceil(4) {
            // The four splines that are open at this cell. The lowest is complete, and leaves.
            let mut open = zero;
            let mut columns = forces[4 * group..].chunks_mut(stride);
            for ((sums, pieces), column) in self.sums.chunks_exact(groups).zip(&self.pieces).zip(&mut columns) {
                let (moments, _) = sums[group].as_slice().as_chunks::<4>();
                let mut added = zero;
                for (piece, moment) in pieces.iter().zip(moments) {
                    added = piece.mul_add(f32x16::block_splat(f32x4::load_array_ref(simd, moment)), added);
                }
                open = open.slide::<4>(zero) + added;
                column[..4].copy_from_slice(&open.as_slice()[..4]);
            }
            for (column, last) in columns.zip(open.as_slice()[4..12].chunks_exact(4)) {
                column[..4].copy_from_slice(last);
            }
        }
        for (total, sums) in self.totals.iter_mut().zip(self.sums.chunks_exact(groups)) {
            *total += sums[groups - 1];
        }
        self.sums.fill(zero);
    }

    /// Moves the scalar channels of the particles ended so far into double precision.
    #[inline(always)]
    pub fn take_scalars(&mut self, sums: &mut CellSums) {
        for (scalars, total) in sums.0.iter_mut().zip(&mut self.totals) {
            for (scalars, channels) in scalars.iter_mut().zip(total.as_slice().chunks_exact(4)) {
                *scalars = [scalars[0] + f64::from(channels[2]), scalars[1] + f64::from(channels[3])];
            }
            *total = f32x16::splat(self.simd, 0.0);
        }
    }
}

#[inline(always)]
fn groups(dimension: usize) -> usize {
    (dimension + 2).div_ceil(4)
}

/// `Grid::locate` for sixteen distances: the exponent is the octave, and the mantissa the place within it.
#[inline(always)]
fn locate<S: Simd>(s: f32x16<S>) -> (i32x16<S>, f32x16<S>) {
    let first = PER_OCTAVE as f32;
    let octave = (s.max(first).to_bits() - first.to_bits()) >> MANTISSA_BITS;
    let place = f32x16::from_bits(s.to_bits() - (octave << MANTISSA_BITS));
    let whole: i32x16<S> = place.to_int();
    (whole + (octave << PER_OCTAVE.ilog2()).cast_signed(), place - whole.to_float::<f32x16<S>>())
}

/// Transposes four channels of sixteen partners.
#[inline(always)]
fn store_by_partner<S: Simd>([a, b, c, d]: [f32x16<S>; 4], out: &mut [[f32; 4]]) {
    let ((ac_low, ac_high), (bd_low, bd_high)) = (a.interleave(c), b.interleave(d));
    let ((first, second), (third, fourth)) = (ac_low.interleave(bd_low), ac_high.interleave(bd_high));
    for (vector, out) in [first, second, third, fourth].iter().zip(out.as_flattened_mut().chunks_exact_mut(LANES)) {
        vector.store_slice(out);
    }
}
