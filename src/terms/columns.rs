//! How a term writes its columns F, one particle at a time, and adds up its E and D.

use fearless_simd::Level;

use super::{Design, Term};
use crate::Frame;
use crate::basis::{CellSums, Histogram};
use crate::frame::Extent;
use crate::pairs::PartnerList;

/// The frame whose particles are about to be added.
#[derive(Clone, Copy)]
pub(crate) struct Scene<'a> {
    pub design: &'a Design,
    pub frame: &'a Frame,
    pub extent: &'a Extent,
    /// The weight w of a pair.
    pub weight: f64,
    pub level: Level,
    /// See [`Term::prepare`].
    pub prepared: &'a [f64],
}

/// Writes a term's columns. It is called once for each particle, and never for each pair.
pub(crate) trait Columns {
    /// For a pair term, adds one species of partners. Each counts by its value in a lane, if one is given.
    fn add_partners(&mut self, _: &PartnerList, _lane: Option<usize>, _: Row, _: &mut Totals) {}

    /// Says which particle of the frame is added next.
    fn turn_to(&mut self, _particle: usize) {}

    /// For any other term, adds a particle at this position, in a frame of this extent.
    fn add_particle(&mut self, _: &[f64], _: &Extent, _: Row, _: &mut Totals) {}

    /// The same for the particles of some tiny frames, whose rows follow one another.
    fn add_particles(&mut self, positions: &[f64], extent: &Extent, rows: Row, totals: &mut Totals) {
        let dimension = extent.centre.len();
        for (x, values) in positions.chunks_exact(dimension).zip(rows.values.chunks_mut(dimension * rows.per_axis)) {
            self.add_particle(x, extent, Row { values, ..rows }, totals);
        }
    }
}

/// One particle's F, from a term's first column on. It is zero until it is set.
pub(crate) struct Row<'a> {
    pub values: &'a mut [f32],
    /// How far apart two columns lie, and two axes.
    pub per_column: usize,
    pub per_axis: usize,
}

impl Row<'_> {
    #[inline(always)]
    pub fn at(&mut self, column: usize, axis: usize) -> &mut f32 {
        &mut self.values[column * self.per_column + axis * self.per_axis]
    }

    /// Four axes at once, where they lie side by side and have room after the last.
    #[inline(always)]
    pub fn set_four(&mut self, column: usize, first_axis: usize, values: &[f32; 4]) {
        debug_assert_eq!(self.per_axis, 1);
        self.values[column * self.per_column + first_axis..][..4].copy_from_slice(values);
    }
}

/// What some particles add to E and D of one term. Pairs are ordered.
#[derive(Clone)]
pub(crate) struct Totals {
    pub energy: Vec<f64>,
    pub laplacian: Vec<f64>,
    /// Splines only count their distances, and [`contract`](Self::contract) makes E and D of those.
    pub distances: CellSums,
}

impl Totals {
    pub fn zeros(term: &dyn Term) -> Self {
        let distances = term.splines().map_or(CellSums(Vec::new()), |splines| CellSums::zeros(splines.grid.cells()));
        Self { energy: vec![0.0; term.len()], laplacian: vec![0.0; term.len()], distances }
    }

    pub fn clear(&mut self) {
        self.energy.fill(0.0);
        self.laplacian.fill(0.0);
        self.distances.0.fill(Default::default());
    }

    pub fn add(&mut self, other: &Self, weight: f64) {
        self.add_sums(other.energy.iter().zip(&other.laplacian), weight);
        self.distances.add(&other.distances, weight);
    }

    /// Takes what `add` adds for a particle of this mass.
    #[inline(always)]
    pub fn add_with(&mut self, mass: f64, scratch: &mut Self, add: impl FnOnce(&mut Self)) {
        if mass == 1.0 {
            return add(self);
        }
        scratch.clear();
        add(scratch);
        self.add(scratch, mass);
    }

    /// Adds the distances to E and D, each pair with this weight, and returns their histogram. It is empty for a term
    /// that has no splines.
    pub fn contract(&mut self, term: &dyn Term, dimension: usize, weight: f64) -> Histogram {
        let Some(splines) = term.splines() else { return Histogram::default() };
        let sums = self.distances.contract(splines, dimension);
        self.add_sums(sums.energy.iter().zip(sums.laplacian.iter()), if term.is_pair() { weight } else { 1.0 });
        sums.histogram
    }

    fn add_sums<'a>(&mut self, sums: impl Iterator<Item = (&'a f64, &'a f64)>, weight: f64) {
        for ((energy, laplacian), (more, curved)) in self.energy.iter_mut().zip(&mut self.laplacian).zip(sums) {
            (*energy, *laplacian) = (*energy + weight * more, *laplacian + weight * curved);
        }
    }
}
