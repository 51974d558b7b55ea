//! A segment's stand-ins for the common columns and test functions, as columns of its own coefficients.

use faer::{Col, Mat, MatRef};

use super::common::Common;
use super::general;
use super::linalg::congruent;
use super::system::Equations;
use crate::model::Terms;
use crate::sketch::{Block, CloseLook, Steps, TURNS};

pub(super) struct Map<'a> {
    own: &'a Terms,
    pub trial: Mat<f64>,
    pub test: Mat<f64>,
    /// The ν of each row over the mean, and whether D stands for that noise.
    pub noises: Col<f64>,
    diffuses: bool,
}

impl<'a> Map<'a> {
    /// A `stepped` model with identities is a plain regression, whose test functions are the forces themselves.
    pub fn new(own: &'a Terms, common: &Common, weight: f64, stepped: bool) -> Self {
        let project = |inner: bool, offset: usize| {
            let (mut map, skip) = (Mat::zeros(own.shape().0, common.terms.len()), usize::from(inner));
            let (pair, field) =
                (own.pair.projection(&common.terms.pair, inner), own.field.projection(&common.terms.field));
            let radial = own
                .radial
                .as_ref()
                .zip(common.terms.radial.as_ref())
                .map(|(ours, theirs)| ours.projection(theirs, inner));
            for (receiver, first) in own.receivers().enumerate() {
                let mut place = |row: usize, column: usize, part: &Mat<f64>| {
                    map.submatrix_mut(first + offset + row, column, part.nrows(), part.ncols()).copy_from(part)
                };
                for source in 0..own.kinds() {
                    if let Some(kernel) = common.kernel_of(own, receiver, source) {
                        place(
                            own.source_columns(source).start + skip,
                            common.terms.source_columns(kernel).start + skip,
                            &pair,
                        );
                    }
                }
                if let Some((ours, theirs)) = own.angular.zip(common.terms.angular) {
                    place(own.pair.len(), common.terms.pair.len(), &general::projection(ours, theirs));
                }
                if let Some(radial) = &radial {
                    place(own.radial_columns().start + skip, common.terms.radial_columns().start + skip, radial);
                }
                place(own.field_columns().start, common.terms.field_columns().start, &field);
                if offset == 0 {
                    // At order 2, the rule's own velocity and acceleration come first of their two.
                    let from = |k: usize| if stepped && own.is_inertial() && k < 4 { k ^ 1 } else { k };
                    let moves = own.move_columns().len().min(common.terms.move_columns().len());
                    let moves = Mat::from_fn(moves, moves, |row, k| f64::from(row == from(k)));
                    place(own.move_columns().start, common.terms.move_columns().start, &moves);
                }
            }
            map
        };
        let tests = project(true, if stepped { 0 } else { own.to_test() });
        let test = Mat::from_fn(tests.nrows(), common.rows.len(), |k, row| weight * tests[(k, common.rows[row])]);
        Self { own, trial: project(false, 0), test, noises: common.noises.by_row(own), diffuses: !stepped }
    }

    /// leftᵀ·A·right, for an A whose diagonal blocks lie one above the other.
    pub fn between(&self, left: &Mat<f64>, gram: &Mat<f64>, right: &Mat<f64>) -> Mat<f64> {
        let part = |first: usize| {
            left.subrows(first, self.own.width()).transpose()
                * gram.subrows(first, self.own.width())
                * right.subrows(first, self.own.width())
        };
        self.own.receivers().map(part).reduce(|sum, part| sum + part).expect("there is a species")
    }

    pub fn equations(&self, block: &Block) -> Equations {
        let (test, gram) = (self.test.transpose(), self.between(&self.test, &block.gram, &self.trial));
        let laplacian =
            if self.diffuses { test * (self.noises.as_diagonal() * &block.laplacian) } else { test * &block.laplacian };
        Equations { gram, laplacian, change: test * &block.change, samples: block.samples }
    }

    pub fn steps(&self, steps: &Steps) -> Steps {
        let ((rows, columns), more) = ((self.own.len(), self.trial.ncols()), TURNS.len() + 1);
        let trials: Vec<MatRef<'_, f64>> = self.own.receivers().map(|first| self.trial.subrows(first, rows)).collect();
        // The moments hold the forces and some more, and in a close look the forces again and one more.
        let mapped = |moments: &Mat<f64>, groups: &[usize]| {
            let size = moments.ncols();
            let part = |(receiver, trial): (usize, &MatRef<'_, f64>)| {
                let (mut map, mut at) = (Mat::zeros(size, size - groups.len() * rows + groups.len() * columns), (0, 0));
                for &others in groups {
                    map.submatrix_mut(at.0, at.1, rows, columns).copy_from(trial);
                    (0..others).for_each(|k| map[(at.0 + rows + k, at.1 + columns + k)] = 1.0);
                    at = (at.0 + rows + others, at.1 + columns + others);
                }
                congruent(moments.subrows(receiver * size, size), map.as_ref())
            };
            trials.iter().enumerate().map(part).reduce(|sum, part| sum + part).expect("there is a species")
        };
        let close = steps.close.as_ref().map(|close| {
            let parts =
                trials.iter().enumerate().map(|(k, trial)| trial.transpose() * close.laplacian.subrows(k * rows, rows));
            let laplacian = parts.fold(Col::zeros(columns), |sum, part| sum + part);
            Box::new(CloseLook { moments: mapped(&close.moments, &[more, 1]), laplacian, ..**close })
        });
        Steps { moments: mapped(&steps.moments, &[more]), close, ..*steps }
    }
}
