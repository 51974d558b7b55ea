//! A segment's stand-ins for the common columns and test functions, as combinations of its own.
//!
//! Itô's formula holds for any test function, so each segment may stand in its nearest one for a test function of the
//! common basis, and the equations can be added.

use faer::Mat;

use super::{CommonBasis, Unknowns, View};
use crate::base::{Symmetric, Tiles};
use crate::sketch::{PLANES, StepLayout};
use crate::terms::{Design, Move, Role};

/// For each common term that a segment has: its place there, and its columns as forces and as test functions.
pub(super) struct Projections(Vec<Option<(usize, [Mat<f64>; 2])>>);

/// For the sums of one species of a segment.
pub(crate) struct Map {
    pub receiver: usize,
    /// A column for each of the group's columns, and for each of its rows.
    pub trial: Tiles,
    pub(super) test: Tiles,
}

impl Projections {
    /// The pair terms are multiplied by `coupling`, for sums that were gathered without one.
    pub fn new(design: &Design, basis: &CommonBasis, coupling: f64) -> Self {
        let project = |common| {
            design.terms.iter().enumerate().find_map(|(number, own)| {
                let weight = if own.is_pair() { coupling } else { 1.0 };
                Some((number, [weight * own.project(common, Role::Force)?, weight * own.project(common, Role::Test)?]))
            })
        };
        Self(basis.terms.iter().map(|common| project(common).filter(|_| common.len() > 0)).collect())
    }

    /// The equations get this `weight`.
    pub fn map(&self, design: &Design, receiver: usize, unknowns: &Unknowns, view: View, weight: f64) -> Map {
        let (own, common) = (&design.layout, &unknowns.layout);
        let [mut trial, mut tests] = [(); 2].map(|()| Tiles::zeros(own.width(), common.len()));
        let kernels =
            (0..own.sources()).filter_map(|source| Some((source, unknowns.kernel_of(design, receiver, source)?)));
        let kernels: Vec<(usize, usize)> = kernels.collect();
        for (term, (number, [force, test])) in
            self.0.iter().enumerate().filter_map(|(term, own)| Some((term, own.as_ref()?)))
        {
            let reads_velocity = design.terms[*number].reads() == Some(Move::Velocity);
            for &(source, kernel) in if design.terms[*number].is_pair() { &kernels[..] } else { &[(0, 0)] } {
                let row = own.of(view.velocity()).filter(|_| reads_velocity).unwrap_or(own.term(*number, source).start);
                trial.place(row, common.term(term, kernel).start, force.clone());
                tests.place(own.column(row, view.tests()), common.term(term, kernel).start, weight * test);
            }
        }
        for (row, column) in common.own_moves().into_iter().filter_map(|kind| own.of(kind).zip(common.of(kind))) {
            trial.place(row, column, Mat::identity(1, 1));
        }
        Map { receiver, trial, test: tests.select(&unknowns.rows) }
    }
}

impl Map {
    /// The products of the steps, with or without what the moments add, in the group's columns.
    pub(super) fn steps(&self, products: &Symmetric, own: StepLayout, common: StepLayout) -> Mat<f64> {
        let (forces, whole) =
            (self.trial.corner(own.forces().end, common.forces().end), products.size() == own.width());
        let mut map = Tiles::zeros(products.size(), if whole { common.width() } else { common.len() });
        map.insert(0, 0, &forces);
        map.place(own.rotations().start, common.rotations().start, Mat::identity(PLANES.len() + 1, PLANES.len() + 1));
        if whole {
            map.insert(own.change(0), common.change(0), &forces);
            map.place(own.before(), common.before(), Mat::identity(1, 1));
        }
        map.between(products.to_dense().as_ref(), &map)
    }
}
