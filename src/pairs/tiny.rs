//! Many tiny frames, sixteen at a time: each lane of a vector is one frame.
//!
//! With fewer partners than cells, moments do not pay. Each pair is visited once, and its four splines go straight
//! into the rows of both its particles. That is done for a few frames at a time: their rows stay in the first-level
//! cache, and successive stores touch different rows, so that none waits for another.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, f32x16};

use super::lanes::{by_partner, locate, nowhere, wanted};
use super::moments::WASTE;
use super::points::{Aligned, LANES, narrow};
use crate::Frame;
use crate::base::Symmetric;
use crate::basis::{CellSums, Splines};

/// Frames whose rows are filled at once, rows that are multiplied at once, and columns whose sums stay in registers.
const TOGETHER: usize = 4;
const ROWS: usize = 80;
const TILE: usize = 8;

pub(crate) struct Tiny<S: Simd> {
    simd: S,
    dimension: usize,
    splines: usize,
    /// The span in units of the grid, and that unit.
    span: f32,
    unit: f64,
    /// The weight w of a pair.
    weight: f32,
    /// `[cell][power]`, with a lane for each of the cell's splines.
    pieces: Box<[[f32x4<S>; 4]; WASTE + 1]>,
    /// `[cell]`: the sums of tᵖ/s and of tᵖ⁺¹. Successive frames often fill the same cell, so they take turns among copies.
    totals: Box<[[f32x8<S>; TOGETHER]; WASTE + 1]>,
    /// `[particle][axis][frame]`.
    points: Vec<[f32; LANES]>,
    /// `[pair][frame]`: the cell, and the place within it. The directions are `[pair][axis][frame]`.
    cells: Vec<[u8; LANES]>,
    places: Vec<[f32; LANES]>,
    directions: Vec<[f32; LANES]>,
    /// F as `[frame][particle][axis][column]`, with the splines after the `others`.
    rows: Aligned,
    /// A as `[vector of rows][column]`, for the vectors down to the diagonal.
    products: Vec<f32x16<S>>,
    /// The length of a row.
    pub width: usize,
    others: usize,
}

impl<S: Simd> Tiny<S> {
    /// For frames of the size of this one, whose rows have so many `others` beside the splines.
    #[inline(always)]
    pub fn new(simd: S, splines: &Splines, frame: &Frame, others: usize, weight: f64) -> Self {
        let zero = f32x4::splat(simd, 0.0);
        let mut pieces = Box::new([[zero; 4]; WASTE + 1]);
        for (lanes, piece) in pieces.iter_mut().zip(splines.pieces_and_beyond()) {
            *lanes = std::array::from_fn(|power| f32x4::from_fn(simd, |spline| piece[spline][power] as f32));
        }
        let (size, width) = (frame.positions.len(), (others + splines.len() + 1).next_multiple_of(LANES));
        let pairs = frame.len() * (frame.len() - 1) / 2;
        Self {
            simd,
            dimension: frame.dimension,
            splines: splines.len(),
            span: splines.grid.units() as f32,
            unit: splines.grid.unit(),
            weight: weight as f32,
            pieces,
            totals: Box::new([[f32x8::splat(simd, 0.0); TOGETHER]; WASTE + 1]),
            points: vec![[0.0; LANES]; size],
            cells: vec![[0; LANES]; pairs],
            places: vec![[0.0; LANES]; pairs],
            directions: vec![[0.0; LANES]; pairs * frame.dimension],
            rows: Aligned::zeros(TOGETHER * size * width),
            products: vec![f32x16::splat(simd, 0.0); width / LANES * width],
            width,
            others,
        }
    }

    /// Adds up to sixteen frames to A, and their ordered pairs to the `distances`. `others` writes the first entries of
    /// the rows of some coordinates, of which each has one.
    #[inline(always)]
    pub fn add(&mut self, positions: &[f64], distances: &mut CellSums, others: impl FnMut(Range<usize>, &mut [f32])) {
        // The same code several times over, so that the loop over axes unrolls where it is short.
        match self.dimension {
            1 => self.add_in(1, positions, others),
            2 => self.add_in(2, positions, others),
            3 => self.add_in(3, positions, others),
            dimension => self.add_in(dimension, positions, others),
        }
        for (sums, totals) in distances.0.iter_mut().zip(self.totals.iter_mut()) {
            let [a, b, c, d] = std::mem::replace(totals, [f32x8::splat(self.simd, 0.0); TOGETHER]);
            let own = ((a + b) + (c + d)).to_array();
            (0..4).for_each(|power| (0..2).for_each(|k| sums[power][k] += 2.0 * f64::from(own[4 * k + power])));
        }
    }

    #[inline(always)]
    fn add_in(&mut self, dimension: usize, positions: &[f64], mut others: impl FnMut(Range<usize>, &mut [f32])) {
        let (scale, size) = (self.unit.recip(), self.points.len());
        for (lane, frame) in positions.chunks_exact(size).enumerate().take(LANES) {
            for (point, x) in self.points.chunks_exact_mut(dimension).zip(frame.chunks_exact(dimension)) {
                (0..dimension).for_each(|axis| point[axis][lane] = narrow(x[axis], frame[axis], scale));
            }
        }
        let frames = positions.len() / size;
        let active = self.locate_pairs(dimension, frames);
        for first in (0..frames).step_by(TOGETHER) {
            let count = TOGETHER.min(frames - first);
            others(first * size..(first + count) * size, &mut self.rows[..count * size * self.width]);
            self.add_pairs(dimension, first, count);
            self.multiply(count * size, self.others + active);
        }
    }

    /// A, with the splines first.
    pub fn gram(&self) -> Symmetric {
        let place = |column: usize| column.checked_sub(self.splines).unwrap_or(column + self.others);
        Symmetric::from_fn(self.splines + self.others, |row, column| {
            let (k, l) = (place(row).min(place(column)), place(row).max(place(column)));
            self.products[k / LANES * self.width + l].as_slice()[k % LANES].into()
        })
    }

    /// Adds so many rows to A, and clears them. They are zero beyond `columns`.
    ///
    /// A library's product forms both triangles of so small a matrix, which here is a fifth of a whole fit.
    #[inline(always)]
    fn multiply(&mut self, rows: usize, columns: usize) {
        let (simd, width) = (self.simd, self.width);
        for rows in self.rows[..rows * width].chunks_mut(ROWS * width) {
            for first in (0..columns).step_by(TILE) {
                let vectors = first / LANES + 1;
                for vector in (0..vectors).step_by(2) {
                    let (place, products) = ([vector, first], &mut self.products[..]);
                    match (vectors - vector, first + TILE >= columns) {
                        (1, false) => add_tile::<S, 1, false>(simd, rows, width, place, products),
                        (_, false) => add_tile::<S, 2, false>(simd, rows, width, place, products),
                        (1, true) => add_tile::<S, 1, true>(simd, rows, width, place, products),
                        (_, true) => add_tile::<S, 2, true>(simd, rows, width, place, products),
                    }
                }
            }
        }
    }

    /// Finds the cells of the pairs of so many frames, and returns how many of the leading splines they reach.
    #[inline(always)]
    fn locate_pairs(&mut self, dimension: usize, frames: usize) -> usize {
        let (simd, mut reached, mut pair) = (self.simd, nowhere(self.simd), 0);
        let (span, used) = (self.span, wanted(simd, 0, frames, LANES));
        for i in 1..self.points.len() / dimension {
            for j in 0..i {
                let [ours, theirs] = [i, j].map(|particle| &self.points[particle * dimension..][..dimension]);
                let gap = |axis: usize| f32x16::from_slice(simd, &ours[axis]) - f32x16::from_slice(simd, &theirs[axis]);
                let mut squared = f32x16::splat(simd, 0.0);
                for axis in 0..dimension {
                    squared = gap(axis).mul_add(gap(axis), squared);
                }
                let pairs = locate(squared, span, used, &mut reached);
                for (axis, direction) in self.directions[pair * dimension..][..dimension].iter_mut().enumerate() {
                    *direction = (gap(axis) * (pairs.inverse * self.weight)).to_array();
                }
                let (t, held, square) = (pairs.t, pairs.held, pairs.t * pairs.t);
                let over = by_partner([held, held * t, held * square, held * t * square]);
                let powers = by_partner([t, square, t * square, square * square]);
                for (lane, cell) in pairs.cells.into_iter().enumerate() {
                    let [over, powers] = [&over, &powers]
                        .map(|own| f32x4::load_array_ref(simd, &own[lane / 4].as_slice().as_chunks::<4>().0[lane % 4]));
                    self.totals[usize::from(cell) & WASTE][lane % TOGETHER] += over.combine(powers);
                }
                (self.cells[pair], self.places[pair]) = (pairs.cells, t.to_array());
                pair += 1;
            }
        }
        (reached[1].reduce_max() as usize + 4).min(self.splines)
    }

    /// Adds the pairs of so many frames, from the `first` on, to their rows.
    #[inline(always)]
    fn add_pairs(&mut self, dimension: usize, first: usize, frames: usize) {
        let (simd, width, size, first) = (self.simd, self.width, self.points.len(), first.min(LANES - TOGETHER));
        let mut pairs = self.cells.iter().zip(&self.places).zip(self.directions.chunks_exact(dimension));
        let (rows, pieces) = (&mut self.rows[self.others..], &*self.pieces);
        for i in 1..size / dimension {
            for (j, ((cells, places), directions)) in (0..i).zip(&mut pairs) {
                for frame in (0..TOGETHER).take_while(|&frame| frame < frames) {
                    let (lane, cell) = (first + frame, usize::from(cells[first + frame]) & WASTE);
                    let ([a, b, c, d], t) = (pieces[cell], f32x4::splat(simd, places[lane]));
                    let values = d.mul_add(t, c).mul_add(t, b).mul_add(t, a);
                    for (axis, direction) in directions.iter().enumerate() {
                        let force = values * direction[lane];
                        for (particle, force) in [(i, force), (j, -force)] {
                            let at = (frame * size + particle * dimension + axis) * width + cell;
                            let sums = &mut rows[at..at + 4];
                            (f32x4::from_slice(simd, sums) + force).store_slice(sums);
                        }
                    }
                }
            }
        }
    }
}

/// Adds the products of `N` vectors of columns with a tile of them. The `LAST` tile clears those vectors on its way.
#[inline(always)]
fn add_tile<S: Simd, const N: usize, const LAST: bool>(
    simd: S,
    rows: &mut [f32],
    width: usize,
    [vector, first]: [usize; 2],
    products: &mut [f32x16<S>],
) {
    let mut sums = [[f32x16::splat(simd, 0.0); TILE]; N];
    for row in rows.chunks_exact_mut(width) {
        let (lefts, rights) = (&row[vector * LANES..][..N * LANES], &row[first..][..TILE]);
        for k in 0..N {
            let left = f32x16::from_slice(simd, &lefts[k * LANES..][..LANES]);
            for column in 0..TILE {
                sums[k][column] = left.mul_add(rights[column], sums[k][column]);
            }
        }
        if LAST {
            row[vector * LANES..][..N * LANES].fill(0.0);
        }
    }
    for (k, sums) in sums.into_iter().enumerate() {
        let products = &mut products[(vector + k) * width + first..][..TILE];
        for column in 0..TILE {
            products[column] += sums[column];
        }
    }
}
