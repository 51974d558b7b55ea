//! Turns the moments of one particle after another into A = Σ F Fᵀ and the sums over all pairs.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use fearless_simd::prelude::*;

use super::Pass;
use super::moments::Moments;
use super::outside::{Outside, OutsideSums};
use super::scatter::Scatter;
use super::turning::{Turning, TurningSums};
use crate::basis::CellSums;

/// Rows of F that are multiplied at once: enough for a fast product, few enough for single precision.
const ROWS: usize = 192;

/// What some of a frame's particles add to its sums. Pairs are ordered.
pub(super) struct Gathered {
    pub gram: Mat<f64>,
    pub distances: CellSums,
    pub turning: TurningSums,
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
        self.turning.add(&other.turning);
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
    pub moments: Moments<S>,
    pub scatter: Scatter<S>,
    pub turning: Option<Turning<S>>,
    pub outside: Outside<'a>,
    /// F, with `stride` numbers for each column and a row for each particle and axis.
    waiting: Vec<f32>,
    stride: usize,
    rows: usize,
    /// The pair splines that are not zero in those rows.
    active: Range<usize>,
    gram: Mat<f64>,
    distances: CellSums,
    pairs: u64,
    tracked: Vec<usize>,
    forces: Vec<f32>,
}

impl<'a, S: Simd> Gatherer<'a, S> {
    pub fn new(simd: S, pass: Pass<'a>, groups: usize, particles: usize) -> Self {
        let (terms, dimension) = (pass.terms, pass.frame.dimension);
        let stride = dimension * (ROWS / dimension).clamp(1, particles.max(1)) + 3;
        Self {
            pass,
            moments: Moments::new(simd, &terms.pair, dimension, groups),
            scatter: Scatter::new(simd, groups),
            turning: terms.angular.map(|angular| Turning::new(simd, angular, terms.pair.grid.unit())),
            outside: Outside::new(terms, pass.frame, pass.extent),
            waiting: vec![0.0; stride * terms.len()],
            stride,
            rows: 0,
            active: 0..0,
            gram: Mat::zeros(terms.len(), terms.len()),
            distances: CellSums::zeros(terms.pair.grid.cells()),
            pairs: 0,
            tracked: Vec::new(),
            forces: Vec::new(),
        }
    }

    /// Ends a particle that had so many partners.
    #[inline(never)]
    pub fn end_particle(&mut self, particle: usize, partners: usize) {
        self.moments.simd.vectorize(
            #[inline(always)]
            || self.add_row(particle, partners),
        );
    }

    #[inline(always)]
    fn add_row(&mut self, particle: usize, partners: usize) {
        let dimension = self.pass.frame.dimension;
        if self.rows + dimension + 3 > self.stride {
            self.multiply();
        }
        self.pairs += partners as u64;
        let written = self.moments.take_forces(&mut self.waiting[self.rows..], self.stride, self.pass.coupling as f32);
        if !written.is_empty() {
            let start = if self.active.is_empty() { written.start } else { self.active.start.min(written.start) };
            self.active = start..self.active.end.max(written.end);
        }
        if let Some(turning) = &mut self.turning {
            let first = self.pass.terms.pair.len() * self.stride + self.rows;
            turning.take_forces(&mut self.waiting[first..], self.stride, self.pass.coupling as f32);
        }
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
        let Self { gram, distances, turning, outside, pairs, tracked, forces, .. } = self;
        let turning = turning.map_or_else(|| TurningSums::zeros(0), |turning| turning.sums);
        Gathered { gram, distances, turning, outside: outside.sums, pairs, tracked, forces }
    }

    #[inline(never)]
    fn multiply(&mut self) {
        self.moments.simd.vectorize(
            #[inline(always)]
            || self.multiply_inlined(),
        );
    }

    #[inline(always)]
    fn multiply_inlined(&mut self) {
        // The other columns move up behind the active splines, so that one product takes in all that is not zero.
        let (active, outside) = (std::mem::take(&mut self.active), self.pass.terms.pair.len()..self.gram.ncols());
        self.waiting.copy_within(outside.start * self.stride.., active.end * self.stride);
        let (used, count) = (&self.waiting[active.start * self.stride..], active.len() + outside.len());
        let forces = MatRef::from_column_major_slice_with_stride(used, self.rows, count, self.stride);
        add_gram(&mut self.gram, [active.clone(), outside], forces, 1.0);
        self.moments.take_totals(&mut self.distances);
        self.waiting[active.start * self.stride..].fill(0.0);
        self.rows = 0;
    }
}

/// Adds weight · rowsᵀ · rows, multiplied in single precision, to a sum kept in double. The columns of `rows` are
/// those of the two ranges.
#[inline(always)]
pub(crate) fn add_gram(gram: &mut Mat<f64>, columns: [Range<usize>; 2], rows: MatRef<'_, f32>, weight: f32) {
    let mut product = Mat::<f32>::zeros(rows.ncols(), rows.ncols());
    matmul(&mut product, Accum::Replace, rows.transpose(), rows, weight, Par::Seq);
    for (from, column) in columns.clone().into_iter().flatten().enumerate() {
        let (first, second) = product.col_as_slice(from).split_at(columns[0].len());
        for (range, terms) in columns.iter().zip([first, second]) {
            gram.col_as_slice_mut(column)[range.clone()]
                .iter_mut()
                .zip(terms)
                .for_each(|(sum, &term)| *sum += f64::from(term));
        }
    }
}
