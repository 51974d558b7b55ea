//! The columns that depend on one particle alone: a radial confinement, and the field.

use faer::{Col, Mat};

use crate::Frame;
use crate::basis::CellSums;
use crate::frame::Extent;
use crate::model::{Placed, Terms};

/// What some particles add to E and D of those columns.
#[derive(Clone)]
pub(super) struct OutsideSums {
    pub radial: CellSums,
    pub energy: Col<f64>,
    pub laplacian: Col<f64>,
}

impl OutsideSums {
    pub fn add(&mut self, other: &Self) {
        self.radial.add(&other.radial);
        self.energy += &other.energy;
        self.laplacian += &other.laplacian;
    }
}

pub(super) struct Outside<'a> {
    terms: &'a Terms,
    frame: &'a Frame,
    extent: &'a Extent,
    field: Placed<'a>,
    offset: Vec<f64>,
    pub sums: OutsideSums,
}

impl<'a> Outside<'a> {
    pub fn new(terms: &'a Terms, frame: &'a Frame, extent: &'a Extent) -> Self {
        let (modes, cells) = (terms.field.modes.len(), terms.radial.as_ref().map_or(0, |radial| radial.grid.cells()));
        let sums =
            OutsideSums { radial: CellSums::zeros(cells), energy: Col::zeros(modes), laplacian: Col::zeros(modes) };
        let field = Placed::new(&terms.field, frame.cell(), &extent.centre);
        Self { terms, frame, extent, field, offset: vec![0.0; frame.dimension], sums }
    }

    /// For another frame in open space. The field must not follow the centre of mass.
    pub fn turn_to(&mut self, frame: &'a Frame, extent: &'a Extent) {
        (self.frame, self.extent) = (frame, extent);
    }

    /// Writes a particle's F like `add`, and leaves the sums alone.
    pub fn describe(&mut self, particle: usize, forces: &mut [f32], stride: usize) {
        let sums = self.sums.clone();
        self.add(particle, forces, stride);
        self.sums = sums;
    }

    /// Adds a particle, and writes its F to `forces[column * stride + axis]`, which are zero beforehand.
    #[inline]
    pub fn add(&mut self, particle: usize, forces: &mut [f32], stride: usize) {
        let (x, field) = (self.frame.position(particle), &self.terms.field);
        if let Some(radial) = &self.terms.radial {
            self.offset.copy_from_slice(x);
            self.frame.cell().into_iter().for_each(|cell| cell.wrap(&mut self.offset));
            let r = self.offset.iter().map(|x| x * x).sum::<f64>().sqrt().max(1e-6 * radial.grid.unit());
            self.sums.radial.count(radial.grid, r);
            let (first, values) = radial.values(r);
            for (column, value) in (self.terms.radial_columns().start + first..).zip(values) {
                forces[column * stride..]
                    .iter_mut()
                    .zip(&self.offset)
                    .for_each(|(force, x)| *force = (value * x / r) as f32);
            }
        }
        // One stray would swamp every polynomial.
        if field.modes.is_empty() || self.extent.is_stray(x) {
            return;
        }
        let forces = &mut forces[self.terms.field_columns().start * stride..];
        for (axis, &periodic) in field.periodic.iter().enumerate() {
            forces[axis * stride + axis] = 1.0;
            self.sums.energy[axis] += if periodic { 0.0 } else { x[axis] };
        }
        // Measured from the centre of mass, a particle has 1/N less of its own noise.
        let own = if field.centre.is_none() { 1.0 - 1.0 / self.extent.count as f64 } else { 1.0 };
        self.field.visit(x, |mode, sample| {
            self.sums.energy[mode] += sample.value;
            self.sums.laplacian[mode] += own * sample.laplacian[0] + sample.laplacian[1];
            forces[mode * stride..].iter_mut().zip(sample.gradient).for_each(|(force, &slope)| *force = slope as f32);
        });
    }
}

/// Modes that follow the centre of mass do not change when it moves, so their gradients lose their mean.
pub(super) fn follow_centre(terms: &Terms, gram: &mut Mat<f64>) {
    let (field, columns) = (&terms.field, terms.field_columns());
    let curved = columns.start + field.periodic.len()..columns.end;
    let open = (columns.start..).zip(&field.periodic).filter(|(_, periodic)| !**periodic && field.centre.is_none());
    for (linear, _) in open {
        for mode in curved.clone() {
            let total = |column: usize| terms.receivers().map(|first| gram[(first + column, linear)]).sum::<f64>();
            let mean = total(mode) / total(linear).max(1.0);
            (0..gram.nrows()).for_each(|k| gram[(k, mode)] -= mean * gram[(k, linear)]);
            for first in terms.receivers() {
                (0..gram.ncols()).for_each(|k| gram[(first + mode, k)] -= mean * gram[(first + linear, k)]);
            }
        }
    }
}
