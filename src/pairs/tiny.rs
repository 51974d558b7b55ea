//! Many tiny frames, sixteen at a time: each lane of a vector is one frame.
//!
//! With fewer partners than cells, moments do not pay. Each pair is visited once, and its four splines go straight
//! into the rows of both its particles. Successive lanes touch different rows, so no store waits for another.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16};

use super::Pass;
use super::gather::Gathered;
use super::lanes::{by_partner, locate, nowhere, wanted};
use super::moments::WASTE;
use super::outside::Outside;
use super::points::{LANES, narrow};
use crate::Frame;
use crate::frame::Extent;

/// Rows of F that are multiplied at once, so that they stay in the first-level cache, and columns whose sums stay in
/// registers.
const ROWS: usize = 80;
const TILE: usize = 8;

struct Tiny<S: Simd> {
    simd: S,
    /// `[cell][power]`, with a lane for each of the cell's splines.
    pieces: Box<[[f32x4<S>; 4]; WASTE + 1]>,
    /// `[cell]`: the sums of tᵖ/s and of tᵖ⁺¹.
    totals: Box<[[f32x4<S>; 2]; WASTE + 1]>,
    /// `[particle][axis][frame]`.
    points: Vec<[f32; LANES]>,
    directions: Vec<[f32; LANES]>,
    /// F as `[frame][particle][axis][column]`, with the pair splines after the `others`.
    rows: Vec<f32>,
    /// A as `[vector of rows][column]`, for the vectors down to the diagonal.
    products: Vec<f32x16<S>>,
    width: usize,
    others: usize,
}

/// The frames have one size, and the terms suit bulk. The pass's moves are those of one frame after another.
#[inline(always)]
pub(super) fn gather<'a, S: Simd>(simd: S, pass: Pass<'a>, frames: &[(&'a Frame, &'a Extent)]) -> Gathered {
    let (terms, dimension, size) = (pass.terms, pass.frame.dimension, pass.frame.positions.len());
    let (splines, scale) = (terms.pair.len(), terms.pair.grid.unit().recip());
    let (mut tiny, mut outside) = (Tiny::new(simd, pass), Outside::new(terms, pass.frame, pass.extent));
    let (mut sums, width, others) = (Gathered::zeros(terms), tiny.width, tiny.others);
    for (batch, some) in frames.chunks(LANES).enumerate() {
        for (lane, (&(frame, extent), rows)) in some.iter().zip(tiny.rows.chunks_exact_mut(size * width)).enumerate() {
            outside.turn_to(frame, extent);
            let particles = tiny.points.chunks_exact_mut(dimension).zip(rows.chunks_exact_mut(dimension * width));
            for (particle, ((point, rows), x)) in particles.zip(frame.particles()).enumerate() {
                point
                    .iter_mut()
                    .zip(x)
                    .zip(&extent.centre)
                    .for_each(|((point, &x), &centre)| point[lane] = narrow(x, centre, scale));
                outside.add(particle, |column, axis, force| rows[axis * width + column - splines] = force);
            }
            if let Some(moves) = pass.moves {
                let values = &moves.values[(batch * LANES + lane) * size..];
                rows.chunks_exact_mut(width).zip(values).for_each(|(row, value)| row[others - 1] = *value);
            }
        }
        // The same code several times over, so that the loop over axes unrolls where it is short.
        let active = match dimension {
            1 => tiny.add_pairs(pass, 1, some.len()),
            2 => tiny.add_pairs(pass, 2, some.len()),
            3 => tiny.add_pairs(pass, 3, some.len()),
            _ => tiny.add_pairs(pass, dimension, some.len()),
        };
        tiny.multiply(some.len() * size, others + active);
        for (sums, totals) in sums.distances[0].0.iter_mut().zip(tiny.totals.iter_mut()) {
            // The sums are over ordered pairs.
            let own = totals.map(|total| total.to_array());
            (0..4).for_each(|power| (0..2).for_each(|k| sums[power][k] += 2.0 * f64::from(own[k][power])));
            *totals = [f32x4::splat(simd, 0.0); 2];
        }
    }
    let columns: Vec<usize> = (splines..terms.len()).chain(0..splines).collect();
    for (l, &column) in columns.iter().enumerate() {
        for (k, &row) in columns[..=l].iter().enumerate() {
            let product = f64::from(tiny.products[k / LANES * width + l].as_slice()[k % LANES]);
            (sums.gram[(row, column)], sums.gram[(column, row)]) = (product, product);
        }
    }
    let particles = pass.frame.len() * frames.len();
    Gathered {
        outside: outside.take(),
        pairs: (particles * (pass.frame.len() - 1)) as u64,
        movers: [particles as f64; 2],
        ..sums
    }
}

impl<S: Simd> Tiny<S> {
    #[inline(always)]
    fn new(simd: S, Pass { terms, frame, .. }: Pass) -> Self {
        let (zero, others) = (f32x4::splat(simd, 0.0), terms.len() - terms.pair.len());
        let mut pieces = Box::new([[zero; 4]; WASTE + 1]);
        for (lanes, piece) in pieces.iter_mut().zip(terms.pair.pieces_and_beyond()) {
            *lanes = std::array::from_fn(|power| f32x4::from_fn(simd, |spline| piece[spline][power] as f32));
        }
        let (size, width) = (frame.positions.len(), (terms.len() + 1).next_multiple_of(LANES));
        Self {
            simd,
            pieces,
            totals: Box::new([[zero; 2]; WASTE + 1]),
            points: vec![[0.0; LANES]; size],
            directions: vec![[0.0; LANES]; frame.dimension],
            rows: vec![0.0; LANES * size * width],
            products: vec![f32x16::splat(simd, 0.0); width / LANES * width],
            width,
            others,
        }
    }

    /// Adds so many rows to A, and clears them. They are zero beyond `columns`.
    ///
    /// A library's product forms both triangles of so small a matrix, which here is a fifth of a whole fit.
    #[inline(always)]
    fn multiply(&mut self, rows: usize, columns: usize) {
        let (simd, width) = (self.simd, self.width);
        for rows in self.rows[..rows * width].chunks_mut(ROWS * width) {
            for first in (0..columns).step_by(TILE) {
                for vector in 0..=first / LANES {
                    let mut sums = [f32x16::splat(simd, 0.0); TILE];
                    for row in rows.chunks_exact(width) {
                        let left = f32x16::from_slice(simd, &row[vector * LANES..][..LANES]);
                        for (sum, &right) in sums.iter_mut().zip(&row[first..][..TILE]) {
                            *sum = left.mul_add(f32x16::splat(simd, right), *sum);
                        }
                    }
                    let products = &mut self.products[vector * width + first..][..TILE];
                    for column in 0..TILE {
                        products[column] += sums[column];
                    }
                }
            }
            rows.fill(0.0);
        }
    }

    /// Adds the pairs of so many frames, and returns how many of the leading splines they reach.
    #[inline(always)]
    fn add_pairs(&mut self, Pass { terms, coupling, .. }: Pass, dimension: usize, frames: usize) -> usize {
        let (simd, width, mut reached) = (self.simd, self.width, nowhere(self.simd));
        let (span, used) = (terms.pair.grid.units() as f32, wanted(simd, 0, frames, LANES));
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
                    *direction = (gap(axis) * (pairs.inverse * coupling as f32)).to_array();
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
        (reached[1].reduce_max() as usize + 4).min(terms.pair.len())
    }
}
