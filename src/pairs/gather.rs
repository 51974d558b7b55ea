//! Turns the moments of one particle after another into A = Σ F Fᵀ and the sums over all pairs.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use fearless_simd::prelude::*;

use super::Pass;
use super::cast::Cast;
use super::moments::Moments;
use super::outside::{Outside, OutsideSums};
use super::points::Points;
use super::scatter::{Scalars, Scatter};
use super::turning::{Turning, TurningSums};
use super::twins::{TwinSums, Twins};
use crate::basis::CellSums;
use crate::model::{Terms, Tracking};

/// Rows of F that are multiplied at once: enough for a fast product, few enough for single precision.
const ROWS: usize = 192;

/// What some of a frame's particles, all of one species, add to its sums. Pairs are ordered.
pub(super) struct Gathered {
    pub gram: Mat<f64>,
    /// For each source, and then for each twin of one where the taper is flat.
    pub distances: Vec<CellSums>,
    pub turning: TurningSums,
    pub outside: OutsideSums,
    pub twins: TwinSums,
    pub pairs: u64,
    /// The particles, and the sum of (1 + 1/n)² over them, where the force is divided by n neighbours.
    pub movers: [f64; 2],
    /// The tracked particles, and their rows of F in the same order.
    pub tracked: Vec<usize>,
    pub forces: Vec<f32>,
}

impl Gathered {
    pub fn zeros(terms: &Terms) -> Self {
        Self {
            gram: Mat::zeros(terms.width(), terms.width()),
            distances: vec![CellSums::zeros(terms.pair.grid.cells()); terms.kinds() << u8::from(terms.has_twins())],
            turning: TurningSums::zeros(0),
            outside: OutsideSums::zeros(terms),
            twins: TwinSums::zeros(0),
            pairs: 0,
            movers: [0.0; 2],
            tracked: Vec::new(),
            forces: Vec::new(),
        }
    }

    pub fn join(mut self, other: Self) -> Self {
        self.gram += other.gram;
        self.distances.iter_mut().zip(&other.distances).for_each(|(ours, theirs)| ours.add(theirs));
        self.turning.add(&other.turning);
        self.outside.add(&other.outside);
        self.twins.energy += other.twins.energy;
        self.twins.laplacian += other.twins.laplacian;
        self.pairs += other.pairs;
        self.movers = [0, 1].map(|k| self.movers[k] + other.movers[k]);
        self.tracked.extend(other.tracked);
        self.forces.extend(other.forces);
        self
    }
}

/// What a search feeds: the start of a particle, its partners source by source, its end, and so on.
pub(super) struct Gatherer<'a, S: Simd> {
    pub pass: Pass<'a>,
    cast: &'a Cast,
    pub moments: Moments<S>,
    pub scatter: Scatter<S>,
    pub turning: Option<Turning<S>>,
    /// For the particles whose sums count, and for those that are only tracked.
    outside: [Outside<'a>; 2],
    twins: Option<Twins<'a>>,
    /// F, with `stride` numbers for each column and a row for each particle and axis.
    waiting: Vec<f32>,
    stride: usize,
    rows: usize,
    /// The pair splines that are not zero in those rows.
    active: Range<usize>,
    /// The present particle, and its partners so far.
    particle: usize,
    partners: usize,
    sums: Gathered,
}

impl<'a, S: Simd> Gatherer<'a, S> {
    pub fn new(simd: S, pass: Pass<'a>, cast: &'a Cast, groups: usize, particles: usize) -> Self {
        let (terms, dimension) = (pass.terms, pass.frame.dimension);
        let stride = dimension * (ROWS / dimension).clamp(1, particles.max(1)) + 3;
        let sums = Gathered::zeros(terms);
        Self {
            pass,
            cast,
            // Two more accounts take one particle at a time, and what is not wanted.
            moments: Moments::new(simd, &terms.pair, dimension, groups, sums.distances.len() + 2),
            scatter: Scatter::new(simd, groups),
            turning: terms.angular.map(|angular| Turning::new(simd, angular, terms.pair.grid.unit())),
            outside: [(); 2].map(|()| Outside::new(terms, pass.frame, pass.extent)),
            twins: terms.has_twins().then(|| Twins::new(pass)),
            waiting: vec![0.0; stride * terms.width()],
            stride,
            rows: 0,
            active: 0..0,
            particle: 0,
            partners: 0,
            sums,
        }
    }

    #[inline(always)]
    pub fn start_particle(&mut self, particle: usize) {
        if self.rows + self.pass.frame.dimension + 3 > self.stride {
            self.multiply();
        }
        (self.particle, self.partners) = (particle, 0);
        self.twins.iter_mut().for_each(|twins| twins.turn_to(particle));
    }

    /// Adds the partners of one species, except one at `skip`, to the particle at `centre`.
    #[inline(always)]
    pub fn add_source(&mut self, source: usize, centre: &[f32], partners: &Points, range: Range<usize>, skip: usize) {
        self.scatter.add(&mut self.moments, Scalars::Both, centre, partners, range.clone(), skip);
        self.end_source(source, range.len() - usize::from(range.contains(&skip)));
        if self.twins.is_some() && self.cast.is_inside(self.particle) {
            self.scatter.add(&mut self.moments, Scalars::Weighted, centre, partners, range, skip);
            self.end_twin(source);
        }
    }

    /// Ends a source that had so many partners, and whose moments are complete.
    #[inline(always)]
    pub fn end_source(&mut self, source: usize, partners: usize) {
        self.partners += partners;
        let first = self.pass.terms.source_columns(source).start;
        let account = if self.cast.is_inside(self.particle) { source } else { self.sums.distances.len() + 1 };
        let written = self.take_forces(first, account);
        if !written.is_empty() {
            let (start, end) = (first + written.start, first + written.end);
            self.active = if self.active.is_empty() {
                start..end
            } else {
                self.active.start.min(start)..self.active.end.max(end)
            };
        }
    }

    #[inline(never)]
    fn end_twin(&mut self, source: usize) {
        let (terms, flat) = (self.pass.terms, self.twins.as_ref().is_some_and(Twins::is_flat));
        let account = if flat { terms.kinds() + source } else { self.sums.distances.len() };
        self.take_forces(terms.to_test() + terms.source_columns(source).start, account);
        if let Some(twins) = self.twins.as_mut().filter(|_| !flat) {
            self.moments.take_totals(account, &mut twins.distances);
            twins.taper_pairs(source, &mut self.waiting[terms.to_test() * self.stride + self.rows..], self.stride);
        }
    }

    #[inline(never)]
    fn take_forces(&mut self, first: usize, account: usize) -> Range<usize> {
        let (forces, scale) = (&mut self.waiting[first * self.stride + self.rows..], self.pass.coupling as f32);
        self.moments.simd.vectorize(
            #[inline(always)]
            || self.moments.take_forces(forces, self.stride, scale, account),
        )
    }

    #[inline(never)]
    pub fn end_particle(&mut self) {
        self.moments.simd.vectorize(
            #[inline(always)]
            || self.add_row(),
        );
    }

    #[inline(always)]
    fn add_row(&mut self) {
        let Self { pass, particle, stride, rows, .. } = *self;
        let (terms, dimension, inside) = (pass.terms, pass.frame.dimension, self.cast.is_inside(particle));
        let (forces, moves) = (&mut self.waiting[rows..], terms.move_columns());
        if let Some(turning) = &mut self.turning {
            turning.take_forces(&mut forces[terms.pair.len() * stride..], stride, pass.coupling as f32);
        }
        self.outside[usize::from(!inside)].add(
            particle,
            #[inline(always)]
            |column, axis, force| forces[column * stride + axis] = force,
        );
        if let Some(twins) = self.twins.as_mut().filter(|_| inside) {
            twins.add_outside(particle, &mut forces[moves.end * stride..], stride);
        }
        if let Some(own) = pass.moves {
            for (k, column) in moves.clone().enumerate() {
                let first = k * pass.frame.positions.len() + particle * dimension;
                (0..dimension).for_each(|axis| forces[column * stride + axis] = own.values[first + axis]);
            }
        }
        let share = if terms.averaged && self.partners > 0 { (self.partners as f32).recip() } else { 0.0 };
        if terms.averaged {
            let over = (terms.tracking == Tracking::Steps).then_some(moves.start + 1);
            for column in terms.pair_columns().chain(over) {
                forces[column * stride..][..dimension].iter_mut().for_each(|force| *force *= share);
            }
        }
        if pass.tracks(particle) {
            self.sums.tracked.push(particle);
            for axis in 0..dimension {
                self.sums.forces.extend(forces.chunks(stride).take(moves.end).map(|column| column[axis]));
            }
        }
        if inside {
            self.rows += dimension;
            self.sums.pairs += self.partners as u64;
            self.sums.movers = [self.sums.movers[0] + 1.0, self.sums.movers[1] + f64::from(1.0 + share).powi(2)];
        } else {
            forces.chunks_mut(stride).for_each(|column| column[..dimension].fill(0.0));
        }
    }

    #[inline(always)]
    pub fn finish(mut self) -> Gathered {
        self.multiply();
        Gathered {
            turning: self.turning.map_or(self.sums.turning, |turning| turning.sums),
            twins: self.twins.map_or(self.sums.twins, |twins| twins.sums),
            outside: self.outside[0].take(),
            ..self.sums
        }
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
        let (active, outside) =
            (std::mem::take(&mut self.active), self.pass.terms.pair_columns().end..self.sums.gram.ncols());
        self.waiting.copy_within(outside.start * self.stride.., active.end * self.stride);
        let (used, count) = (&self.waiting[active.start * self.stride..], active.len() + outside.len());
        let forces = MatRef::from_column_major_slice_with_stride(used, self.rows, count, self.stride);
        add_gram(&mut self.sums.gram, [active.clone(), outside], forces, 1.0);
        for (account, distances) in self.sums.distances.iter_mut().enumerate() {
            self.moments.take_totals(account, distances);
        }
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
