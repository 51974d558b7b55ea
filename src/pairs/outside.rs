//! The columns that depend on one particle alone: a radial confinement, and the field.

use faer::{Col, Mat};

use super::waves::Waves;
use crate::Frame;
use crate::basis::CellSums;
use crate::frame::Extent;
use crate::model::{Placed, Terms};

/// What some particles add to E and D of those columns.
pub(super) struct OutsideSums {
    pub radial: CellSums,
    pub energy: Col<f64>,
    pub laplacian: Col<f64>,
}

impl OutsideSums {
    pub fn zeros(terms: &Terms) -> Self {
        let (modes, cells) = (terms.field.modes.len(), terms.radial.as_ref().map_or(0, |radial| radial.grid.cells()));
        Self { radial: CellSums::zeros(cells), energy: Col::zeros(modes), laplacian: Col::zeros(modes) }
    }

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
    waves: Option<Waves>,
    /// The column of the first mode.
    first: usize,
    offset: Vec<f64>,
    sums: OutsideSums,
}

impl<'a> Outside<'a> {
    pub fn new(terms: &'a Terms, frame: &'a Frame, extent: &'a Extent) -> Self {
        let field = Placed::new(&terms.field, frame.cell(), &extent.centre);
        let waves =
            Waves::new(&terms.field, frame.cell()).filter(|_| terms.field.modes.len() > terms.field.periodic.len());
        Self {
            terms,
            frame,
            extent,
            field,
            waves,
            first: terms.field_columns().start,
            offset: vec![0.0; frame.dimension],
            sums: OutsideSums::zeros(terms),
        }
    }

    /// For another frame in open space. The field must not follow the centre of mass.
    pub fn turn_to(&mut self, frame: &'a Frame, extent: &'a Extent) {
        (self.frame, self.extent) = (frame, extent);
    }

    /// The sums so far. They start again from zero.
    pub fn take(&mut self) -> OutsideSums {
        let mut sums = std::mem::replace(&mut self.sums, OutsideSums::zeros(self.terms));
        if let Some(waves) = &mut self.waves {
            waves.take(self.terms.field.scale, |mode, energy, laplacian| {
                (sums.energy[mode], sums.laplacian[mode]) = (energy, laplacian)
            });
        }
        sums
    }

    /// Adds a particle, and hands on the column, the axis and the value of each part of its F that may not be zero.
    #[inline(always)]
    pub fn add(&mut self, particle: usize, mut put: impl FnMut(usize, usize, f32)) {
        let (x, field, first) = (self.frame.position(particle), &self.terms.field, self.first);
        if let Some(radial) = &self.terms.radial {
            self.offset.copy_from_slice(x);
            self.frame.cell().into_iter().for_each(|cell| cell.wrap(&mut self.offset));
            let r = self.offset.iter().map(|x| x * x).sum::<f64>().sqrt().max(1e-6 * radial.grid.unit());
            self.sums.radial.count(radial.grid, r);
            let (cell, values) = radial.values(r);
            for (column, value) in (first - radial.len() + cell..).zip(values) {
                self.offset.iter().enumerate().for_each(|(axis, x)| put(column, axis, (value * x / r) as f32));
            }
        }
        // One stray would swamp every polynomial.
        if self.extent.is_stray(x) {
            return;
        }
        for (axis, &periodic) in field.periodic.iter().enumerate() {
            put(first + axis, axis, 1.0);
            if !periodic {
                self.sums.energy[axis] += x[axis];
            }
        }
        if let Some(waves) = &mut self.waves {
            waves.add(x, |mode, axis, force| put(first + mode, axis, force));
        } else if field.modes.len() > field.periodic.len() {
            // Measured from the centre of mass, a particle has 1/N less of its own noise.
            let own = if field.centre.is_none() { 1.0 - 1.0 / self.extent.count as f64 } else { 1.0 };
            self.field.visit(x, |mode, sample| {
                self.sums.energy[mode] += sample.value;
                self.sums.laplacian[mode] += own * sample.laplacian[0] + sample.laplacian[1];
                sample.gradient.iter().enumerate().for_each(|(axis, &slope)| put(first + mode, axis, slope as f32));
            });
        }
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
