//! Many tiny frames, sixteen at a time: each lane of a vector is one frame.
//!
//! With fewer partners than cells, moments do not pay. Each pair is visited once, and its four splines go straight
//! into the rows of both its particles. Successive lanes touch different rows, so no store waits for another.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16};

use super::lanes::{by_partner, locate, nowhere, wanted};
use super::moments::WASTE;
use super::points::{Aligned, LANES, narrow};
use crate::Frame;
use crate::base::Symmetric;
use crate::basis::{CellSums, Splines};

/// Rows of F that are multiplied at once, so that they stay in the first-level cache, and columns whose sums stay in
/// registers.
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
    /// `[cell]`: the sums of tᵖ/s and of tᵖ⁺¹.
    totals: Box<[[f32x4<S>; 2]; WASTE + 1]>,
    /// `[particle][axis][frame]`.
    points: Vec<[f32; LANES]>,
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
        Self {
            simd,
            dimension: frame.dimension,
            splines: splines.len(),
            span: splines.grid.units() as f32,
            unit: splines.grid.unit(),
            weight: weight as f32,
            pieces,
            totals: Box::new([[zero; 2]; WASTE + 1]),
            points: vec![[0.0; LANES]; size],
            directions: vec![[0.0; LANES]; frame.dimension],
            rows: Aligned::zeros(LANES * size * width),
            products: vec![f32x16::splat(simd, 0.0); width / LANES * width],
            width,
            others,
        }
    }

    /// Puts a frame in a lane. Returns its rows, one for each particle and axis, whose first entries are the others.
    #[inline(always)]
    pub fn load(&mut self, lane: usize, frame: &Frame, centre: &[f64]) -> &mut [f32] {
        let (scale, size) = (self.unit.recip(), self.points.len() * self.width);
        for (point, x) in self.points.chunks_exact_mut(self.dimension).zip(frame.particles()) {
            point
                .iter_mut()
                .zip(x)
                .zip(centre)
                .for_each(|((point, &x), &centre)| point[lane] = narrow(x, centre, scale));
        }
        &mut self.rows[lane * size..][..size]
    }

    /// Adds the frames in so many lanes to A, and their ordered pairs to the `distances`.
    #[inline(always)]
    pub fn add(&mut self, frames: usize, distances: &mut CellSums) {
        // The same code several times over, so that the loop over axes unrolls where it is short.
        let active = match self.dimension {
            1 => self.add_pairs(1, frames),
            2 => self.add_pairs(2, frames),
            3 => self.add_pairs(3, frames),
            dimension => self.add_pairs(dimension, frames),
        };
        self.multiply(frames * self.points.len(), self.others + active);
        for (sums, totals) in distances.0.iter_mut().zip(self.totals.iter_mut()) {
            let own = totals.map(|total| total.to_array());
            (0..4).for_each(|power| (0..2).for_each(|k| sums[power][k] += 2.0 * f64::from(own[k][power])));
            *totals = [f32x4::splat(self.simd, 0.0); 2];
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
                    match vectors - vector {
                        1 => add_tile::<S, 1>(simd, rows, width, [vector, first], &mut self.products),
                        _ => add_tile::<S, 2>(simd, rows, width, [vector, first], &mut self.products),
                    }
                }
            }
            rows.fill(0.0);
        }
    }

    /// Adds the pairs of so many frames, and returns how many of the leading splines they reach.
    #[inline(always)]
    fn add_pairs(&mut self, dimension: usize, frames: usize) -> usize {
        let (simd, width, mut reached) = (self.simd, self.width, nowhere(self.simd));
        let (span, used) = (self.span, wanted(simd, 0, frames, LANES));
        let (count, directions) = (self.points.len() / dimension, &mut self.directions[..dimension]);
        for i in 1..count {
            for j in 0..i {
                let [ours, theirs] = [i, j].map(|particle| &self.points[particle * dimension..][..dimension]);
                let gap = |axis: usize| f32x16::from_slice(simd, &ours[axis]) - f32x16::from_slice(simd, &theirs[axis]);
                let mut squared = f32x16::splat(simd, 0.0);
                for axis in 0..dimension {
                    squared = gap(axis).mul_add(gap(axis), squared);
                }
                let pairs = locate(squared, span, used, &mut reached);
                for (axis, direction) in directions.iter_mut().enumerate() {
                    *direction = (gap(axis) * (pairs.inverse * self.weight)).to_array();
                }
                let (t, held, square) = (pairs.t, pairs.held, pairs.t * pairs.t);
                let scalars = [
                    by_partner([held, held * t, held * square, held * t * square]),
                    by_partner([t, square, t * square, square * square]),
                ];
                let rows = self.rows.chunks_exact_mut(count * dimension * width).take(frames);
                for ((lane, t), rows) in t.to_array().into_iter().enumerate().zip(rows) {
                    let cell = usize::from(pairs.cells[lane]) & WASTE;
                    for (total, fours) in self.totals[cell].iter_mut().zip(&scalars) {
                        *total += f32x4::load_array_ref(simd, &fours[lane / 4].as_slice().as_chunks::<4>().0[lane % 4]);
                    }
                    let ([a, b, c, d], t) = (self.pieces[cell], f32x4::splat(simd, t));
                    let values = d.mul_add(t, c).mul_add(t, b).mul_add(t, a);
                    for (axis, direction) in directions.iter().enumerate() {
                        let force = values * direction[lane];
                        for (particle, force) in [(i, force), (j, -force)] {
                            let sums = &mut rows[(particle * dimension + axis) * width + self.others + cell..][..4];
                            (f32x4::from_slice(simd, sums) + force).store_slice(sums);
                        }
                    }
                }
            }
        }
        (reached[1].reduce_max() as usize + 4).min(self.splines)
    }
}

/// Adds the products of `N` vectors of columns with a tile of them.
#[inline(always)]
fn add_tile<S: Simd, const N: usize>(
    simd: S,
    rows: &[f32],
    width: usize,
    [vector, first]: [usize; 2],
    products: &mut [f32x16<S>],
) {
    let mut sums = [[f32x16::splat(simd, 0.0); TILE]; N];
    for row in rows.chunks_exact(width) {
        let (lefts, rights) = (&row[vector * LANES..][..N * LANES], &row[first..][..TILE]);
        for k in 0..N {
            let left = f32x16::from_slice(simd, &lefts[k * LANES..][..LANES]);
            for column in 0..TILE {
                sums[k][column] = left.mul_add(rights[column], sums[k][column]);
            }
        }
    }
    for (k, sums) in sums.into_iter().enumerate() {
        let products = &mut products[(vector + k) * width + first..][..TILE];
        for column in 0..TILE {
            products[column] += sums[column];
        }
    }
}
