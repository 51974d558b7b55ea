//! The equations of fresh samples, and their covariance from the replicates.
//!
//! A is as noisy here as b is. An equation that holds nothing but that noise would pull the fit towards zero, so only
//! a few smooth test functions are used, with knots where the distances are.

use faer::{Col, Mat, MatRef};

use super::linalg::whitener;
use super::posterior::Whitened;
use super::system::{Equations, System};
use crate::Result;
use crate::basis::b_splines;
use crate::sketch::Key;

/// Test functions for the pairs, and for a radial confinement.
const TESTS: [usize; 2] = [12, 6];
/// The degree up to which a general confinement is tested.
const DEGREE: f64 = 4.0;

pub(super) struct Replicates {
    /// `[lane][window]`. The first lane is the data, and the others are replicates of its error.
    lanes: Vec<Vec<Equations>>,
    change: Mat<f64>,
    integral: Mat<f64>,
}

impl Replicates {
    /// Without `changes`, the population is taken to be at rest.
    pub fn new(system: &System, changes: bool) -> Self {
        let (tests, last) =
            (tests(system), system.blocks.keys().next_back().copied().unwrap_or(Key { slot: 0, lane: 0 }));
        let equations = |slot, lane| {
            let mut equations = system.blocks[&Key { slot, lane }].tested(tests.as_ref());
            equations.change *= f64::from(changes);
            equations
        };
        let lanes = (0..=last.lane).map(|lane| (1..=last.slot).map(|slot| equations(slot, lane)).collect()).collect();
        let used = |windows: &Mat<f64>| windows.submatrix(1, 1, last.slot as usize, last.slot as usize).to_owned();
        Self { lanes, change: used(&system.windows.change), integral: used(&system.windows.integral) }
    }

    /// Also gives the logarithm of the whitener's determinant.
    pub fn whiten(&self, nu: f64, c: &Col<f64>) -> Result<(Whitened, f64)> {
        let drift = self.covariance(self.integral.as_ref(), |error| error.residual(nu, c) + &error.change)?;
        let covariance = self.covariance(self.change.as_ref(), |error| error.change.clone())? + drift;
        let white = whitener(covariance.as_ref())?;
        Ok((self.stacked().tested(white.as_ref()).whitened(nu), (0..white.nrows()).map(|k| white[(k, k)].ln()).sum()))
    }

    /// How far the changes of E are from zero, in standard deviations of their χ².
    pub fn change_seen(&self) -> Result<f64> {
        let covariance = self.covariance(self.change.as_ref(), |error| error.change.clone())?;
        let freedom = covariance.nrows() as f64;
        Ok(((whitener(covariance.as_ref())?.transpose() * self.stacked().change).squared_norm_l2() - freedom)
            / (2.0 * freedom).sqrt())
    }

    fn stacked(&self) -> Equations {
        let (windows, (tests, columns)) = (&self.lanes[0], self.lanes[0][0].gram.shape());
        let (rows, at) = (tests * windows.len(), |row: usize| &windows[row / tests]);
        Equations {
            gram: Mat::from_fn(rows, columns, |row, k| at(row).gram[(row % tests, k)]),
            laplacian: Col::from_fn(rows, |row| at(row).laplacian[row % tests]),
            change: Col::from_fn(rows, |row| at(row).change[row % tests]),
            samples: 0.0,
        }
    }

    /// One particle's covariance of `part`, from all replicates and windows, times that between the `windows`.
    fn covariance(&self, windows: MatRef<'_, f64>, part: impl Fn(&Equations) -> Col<f64>) -> Result<Mat<f64>> {
        let (white, tests) = (whitener(windows)?, self.lanes[0][0].change.nrows());
        let mut own = Mat::<f64>::zeros(tests, tests);
        for lane in &self.lanes[1..] {
            let parts: Vec<Col<f64>> = lane.iter().map(&part).collect();
            let errors = Mat::from_fn(tests, parts.len(), |test, window| parts[window][test]) * &white;
            own += &errors * errors.transpose();
        }
        // Few draws make a covariance look too small in some direction, so its diagonal is raised.
        let draws = ((self.lanes.len() - 1) * windows.nrows()) as f64;
        let ridge = if draws < 2.0 * tests as f64 { 0.05 } else { 1e-6 };
        (0..tests).for_each(|k| own[(k, k)] = own[(k, k)] * (1.0 + ridge) + 1e-200);
        Ok(windows.kron(own / draws))
    }
}

/// The test functions, as columns of the system's.
fn tests(system: &System) -> Mat<f64> {
    let (common, field) = (&system.common, system.common.terms.field_columns());
    let mut tests: Vec<Col<f64>> = Vec::new();
    // The replicates can tell the covariance of only so many.
    let each = ((TESTS[0] as f64 / (common.kernels.len() as f64).sqrt()) as usize).max(4);
    for (((first, splines), density), count) in
        common.curves().zip(common.kernels.iter().map(|_| each).chain([TESTS[1]]))
    {
        // Cubic splines on knots of equal probability, without the one that is not zero at r = 0.
        let (sites, cells) = (splines.sites(), count - 2);
        let inner = (1..cells).map(|k| density.quantile(k as f64 / cells as f64));
        let breaks: Vec<f64> = [0.0].into_iter().chain(inner).chain([density.hull()[1]]).collect();
        let coefficients = splines.interpolation() * b_splines(&breaks, 3, &sites).subcols(1, count);
        let row = |column: usize, k: usize| {
            column.checked_sub(first).filter(|&at| at < sites.len()).map_or(0.0, |at| coefficients[(at, k)])
        };
        tests.extend((0..count).map(|k| common.rows.iter().map(|&column| row(column, k)).collect()));
    }
    for (number, &column) in common.rows[..common.fitted].iter().enumerate() {
        if field.contains(&column) && common.terms.field.modes[column - field.start].degree <= DEGREE {
            tests.push(Col::from_fn(common.rows.len(), |row| f64::from(row == number)));
        }
    }
    Mat::from_fn(common.rows.len(), tests.len(), |row, k| tests[k][row])
}
