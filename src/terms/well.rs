//! An outside force towards a centre, −V′(|x|) x/|x|, with x measured from there and V′ on cubic splines.

use std::ops::Range;

use faer::Mat;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::priors::{Beliefs, Evidence, Part, Prior, Priors, Smooth};
use super::{Columns, Request, Role, Row, Scales, Scene, Support, Term, Tests, Totals, curve};
use crate::basis::{Grid, Splines};
use crate::frame::Extent;
use crate::{Cell, Confinement, Point, Result};

/// Its smooth test functions, and the correlations in its family of priors. Tuned: see `tests/fit/outside.rs`.
const SMOOTH_TESTS: usize = 6;
const CORRELATIONS: usize = 20;
/// A particle on the centre counts as this far from it, in units of the grid.
const TOUCHING: f64 = 1e-6;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Well(pub Splines);

impl Term for Well {
    fn new(Request { model, scales, .. }: &Request) -> Option<Self> {
        (model.confinement == Confinement::Radial).then(|| Self(Splines::new(Grid::resolving(scales.radius(), 0.0))))
    }

    fn covers(&self, scales: &Scales, _: &[f64]) -> bool {
        curve::covers(&self.0, scales.farthest())
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn splines(&self) -> Option<&Splines> {
        Some(&self.0)
    }

    fn columns<'a>(&'a self, Scene { frame, design, .. }: Scene<'a>) -> Option<Box<dyn Columns + 'a>> {
        let centre = design.centre.as_ref().map_or(&[][..], Point::coordinates);
        Some(Box::new(Pull { splines: &self.0, centre, cell: frame.cell(), offset: vec![0.0; frame.dimension] }))
    }

    fn covering(all: &[(&Self, f64)], octaves: u32) -> Self {
        Self(curve::covering(all.iter().map(|(own, samples)| (&own.0, *samples)), octaves))
    }

    fn project(&self, other: &Self, role: Role) -> Mat<f64> {
        curve::project(&self.0, &other.0, role)
    }

    fn tests(&self, support: Support) -> Tests {
        curve::tests(&self.0, support.distances)
    }

    fn smooth_tests(&self, support: Support, _: usize) -> Mat<f64> {
        curve::smooth_tests(&self.0, support.distances, SMOOTH_TESTS)
    }

    fn add_priors<'a>(&'a self, beliefs: Beliefs<'a>, columns: Range<usize>, parts: &mut Vec<Part<'a>>) {
        let smooth = Smooth::new(self.0.sites(), beliefs.support.distances, None, true);
        parts.push(Part { columns, priors: Box::new(Wells(smooth)) });
    }

    fn design(&self, points: &[f64], dimension: usize, cell: Option<&Cell>) -> Mat<f64> {
        let mut offsets = points.to_vec();
        cell.inspect(|cell| cell.wrap_all(&mut offsets));
        curve::design(&self.0, &offsets, dimension)
    }
}

struct Pull<'a> {
    splines: &'a Splines,
    /// Empty for the origin.
    centre: &'a [f64],
    cell: Option<&'a Cell>,
    offset: Vec<f64>,
}

impl Columns for Pull<'_> {
    #[inline]
    fn add_particle(&mut self, x: &[f64], _: &Extent, mut row: Row, totals: &mut Totals) {
        self.offset.copy_from_slice(x);
        self.offset.iter_mut().zip(self.centre).for_each(|(x, centre)| *x -= centre);
        self.cell.inspect(|cell| cell.wrap(&mut self.offset));
        let r = self.offset.iter().map(|x| x * x).sum::<f64>().sqrt().max(TOUCHING * self.splines.grid.unit());
        totals.distances.count(self.splines.grid, r);
        let (cell, values) = self.splines.values(r);
        for (column, value) in (cell..).zip(values) {
            self.offset.iter().enumerate().for_each(|(axis, x)| *row.at(column, axis) = (value * x / r) as f32);
        }
    }
}

struct Wells<'a>(Smooth<'a>);

impl Priors for Wells<'_> {
    fn pilots(&self, tolerance: f64) -> Result<Vec<Mat<f64>>> {
        Ok(vec![self.0.gentle(tolerance)])
    }

    fn linear(&self) -> Option<Mat<f64>> {
        Some(self.0.linear())
    }

    fn family(&self, evidence: Evidence) -> Result<Vec<Prior>> {
        Ok(self.0.family(CORRELATIONS, evidence.tolerance).collect())
    }
}
