//! Turns the moments of one particle after another into A = Σ F Fᵀ and the sums over all pairs.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use fearless_simd::Simd;

use super::Pass;
use super::moments::Moments;
use super::outside::{Outside, OutsideSums};
use super::points::Points;
use crate::basis::CellSums;

/// Rows of F that are multiplied at once: enough for a fast product, few enough for single precision.
const ROWS: usize = 192;

/// What some of a frame's particles add to its sums. Pairs are ordered.
pub(super) struct Gathered {
    pub gram: Mat<f64>,
    pub distances: CellSums,
    pub outside: OutsideSums,
    pub pairs: u64,
    /// The tracked particles, and their rows of F in the same order.
    pub tracked: Vec<usize>,
    pub forces: Vec<f32>,
}

impl Gathered {
    pub fn join(mut self, other: Self) -> Self {
        self.gram += other.gram;
        self.distances.add(&other.distances);
        self.outside.add(&other.outside);
        self.pairs += other.pairs;
        self.tracked.extend(other.tracked);
        self.forces.extend(other.forces);
        self
    }
}

/// What a search feeds: the partners of one particle, then the end of that particle, and so on.
pub(super) struct Gatherer<'a, S: Simd> {
    pass: Pass<'a>,
    moments: Moments<S>,
    outside: Outside<'a>,
    /// F, with `stride` numbers for each column and a row for each particle and axis.
    waiting: Vec<f32>,
    stride: usize,
    rows: usize,
    gram: Mat<f64>,
    distances: CellSums,
    pairs: u64,
    tracked: Vec<usize>,
    forces: Vec<f32>,
}

impl<'a, S: Simd> Gatherer<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, pass: Pass<'a>, particles: usize) -> Self {
        let (terms, dimension) = (pass.terms, pass.frame.dimension);
        let stride = dimension * (ROWS / dimension).clamp(1, particles.max(1)) + 3;
        Self {
            pass,
            moments: Moments::new(simd, &terms.pair, dimension, pass.coupling),
            outside: Outside::new(terms, pass.frame, pass.extent),
            waiting: vec![0.0; stride * terms.len()],
            stride,
            rows: 0,
            gram: Mat::zeros(terms.len(), terms.len()),
            distances: CellSums::zeros(terms.pair.grid.cells()),
            pairs: 0,
            tracked: Vec::new(),
            forces: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn add(&mut self, centre: &[f32], partners: &Points, range: Range<usize>) {
        self.pairs += range.len() as u64;
        self.moments.add(centre, partners, range);
    }

    #[inline(always)]
    pub fn end_particle(&mut self, particle: usize) {
        let dimension = self.pass.frame.dimension;
        if self.rows + dimension + 3 > self.stride {
            self.multiply();
        }
        self.moments.take_forces(&mut self.waiting[self.rows..], self.stride);
        self.outside.add(particle, &mut self.waiting[self.rows..], self.stride);
        if self.pass.track_every.is_some_and(|every| particle.is_multiple_of(every)) {
            self.tracked.push(particle);
            for row in self.rows..self.rows + dimension {
                self.forces.extend(self.waiting.chunks_exact(self.stride).map(|column| column[row]));
            }
        }
        self.rows += dimension;
    }

    #[inline(always)]
    pub fn finish(mut self) -> Gathered {
        self.multiply();
        let Self { gram, distances, outside, pairs, tracked, forces, .. } = self;
        Gathered { gram, distances, outside: outside.sums, pairs, tracked, forces }
    }

    #[inline(always)]
    fn multiply(&mut self) {
        let forces =
            MatRef::from_column_major_slice_with_stride(&self.waiting, self.rows, self.gram.ncols(), self.stride);
        add_gram(&mut self.gram, forces, 1.0);
        self.moments.take_scalars(&mut self.distances);
        self.waiting[self.pass.terms.pair.len() * self.stride..].fill(0.0);
        self.rows = 0;
    }
}

/// Adds weight · rowsᵀ · rows, multiplied in single precision, to a sum kept in double.
#[inline(always)]
pub(crate) fn add_gram(gram: &mut Mat<f64>, rows: MatRef<'_, f32>, weight: f32) {
    let mut product = Mat::<f32>::zeros(gram.nrows(), gram.ncols());
    matmul(&mut product, Accum::Replace, rows.transpose(), rows, weight, Par::Seq);
    for column in 0..gram.ncols() {
        let sums = gram.col_as_slice_mut(column).iter_mut();
        sums.zip(product.col_as_slice(column)).for_each(|(sum, &term)| *sum += f64::from(term));
    }
}
