//! Turns the moments of one particle after another into A = Σ F Fᵀ and the sums over all pairs.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use fearless_simd::Simd;

use super::moments::{Moments, Scalars};
use super::points::Points;
use crate::basis::Splines;

/// Rows of F that are multiplied at once: enough for a fast product, few enough for single precision.
const ROWS: usize = 192;

/// What some of a frame's particles add to its sums, with coupling 1. Pairs are ordered.
pub(super) struct Gathered {
    pub gram: Mat<f64>,
    pub scalars: Vec<Scalars>,
    pub pairs: u64,
    /// The tracked particles, and their rows of F in the same order.
    pub tracked: Vec<usize>,
    pub forces: Vec<f32>,
}

impl Gathered {
    pub fn join(mut self, other: Self) -> Self {
        self.gram += other.gram;
        for (ours, theirs) in self.scalars.iter_mut().zip(&other.scalars) {
            ours.as_flattened_mut().iter_mut().zip(theirs.as_flattened()).for_each(|(ours, theirs)| *ours += theirs);
        }
        self.pairs += other.pairs;
        self.tracked.extend(other.tracked);
        self.forces.extend(other.forces);
        self
    }
}

/// What a search feeds: the partners of one particle, then the end of that particle, and so on.
pub(super) struct Gatherer<S: Simd> {
    moments: Moments<S>,
    dimension: usize,
    track_every: Option<usize>,
    /// F, with a column of `stride` numbers for each spline and a row for each particle and axis.
    forces: Vec<f32>,
    stride: usize,
    rows: usize,
    gathered: Gathered,
}

impl<S: Simd> Gatherer<S> {
    #[inline(always)]
    pub fn new(simd: S, splines: &Splines, dimension: usize, particles: usize, track_every: Option<usize>) -> Self {
        let stride = dimension * (ROWS / dimension).clamp(1, particles.max(1)) + 3;
        let gathered = Gathered {
            gram: Mat::zeros(splines.len(), splines.len()),
            scalars: vec![Scalars::default(); splines.grid.cells() + 1],
            pairs: 0,
            tracked: Vec::new(),
            forces: Vec::new(),
        };
        let (moments, forces) = (Moments::new(simd, splines, dimension), vec![0.0; stride * splines.len()]);
        Self { moments, dimension, track_every, forces, stride, rows: 0, gathered }
    }

    #[inline(always)]
    pub fn add(&mut self, centre: &[f32], partners: &Points, range: Range<usize>) {
        self.gathered.pairs += range.len() as u64;
        self.moments.add(centre, partners, range);
    }

    #[inline(always)]
    pub fn end_particle(&mut self, particle: usize) {
        if self.rows + self.dimension + 3 > self.stride {
            self.multiply();
        }
        self.moments.take_forces(&mut self.forces[self.rows..], self.stride);
        if self.track_every.is_some_and(|every| particle.is_multiple_of(every)) {
            self.gathered.tracked.push(particle);
            for row in self.rows..self.rows + self.dimension {
                self.gathered.forces.extend(self.forces.chunks_exact(self.stride).map(|column| column[row]));
            }
        }
        self.rows += self.dimension;
    }

    #[inline(always)]
    pub fn finish(mut self) -> Gathered {
        self.multiply();
        self.gathered
    }

    #[inline(always)]
    fn multiply(&mut self) {
        let columns = self.gathered.gram.ncols();
        let forces = MatRef::from_column_major_slice_with_stride(&self.forces, self.rows, columns, self.stride);
        add_gram(&mut self.gathered.gram, forces);
        self.moments.take_scalars(&mut self.gathered.scalars);
        self.rows = 0;
    }
}

/// Adds rowsᵀ · rows, multiplied in single precision, to a sum kept in double.
#[inline(always)]
pub(crate) fn add_gram(gram: &mut Mat<f64>, rows: MatRef<'_, f32>) {
    let mut product = Mat::<f32>::zeros(gram.nrows(), gram.ncols());
    matmul(&mut product, Accum::Replace, rows.transpose(), rows, 1.0, Par::Seq);
    for column in 0..gram.ncols() {
        let sums = gram.col_as_slice_mut(column).iter_mut();
        sums.zip(product.col_as_slice(column)).for_each(|(sum, &term)| *sum += f64::from(term));
    }
}
