//! Fresh samples of a population: the equations under each window of time, and their covariance from the replicates.
//!
//! A is as noisy here as b is. An equation that holds nothing but that noise would pull the fit towards zero, so only
//! a few smooth test functions are used, with knots where the distances are.

use std::sync::Arc;

use faer::{Col, Mat, MatRef};

use super::{Covariance, Rule, Whitener, scatter};
use crate::Result;
use crate::base::linalg::{Cholesky, range_whitener, side_by_side, whitener};
use crate::equations::{Equations, NormalEquations, Sums, TINY, Whitened};
use crate::sketch::Key;

/// Few draws make a covariance look too small in some direction. So with fewer than this many for each test function,
/// its diagonal is raised by the first share, and otherwise by the second. Tuned: see `tests/fit/fresh.rs`.
const DRAWS: f64 = 2.0;
const RIDGES: [f64; 2] = [0.05, 1e-6];
/// No equation has less than this share of the usual variance, for its size. Derived from single precision.
const FINEST: f64 = 1e-10;
/// A window that adds less than this share of its variance to the others is left out. Derived likewise.
const DEPENDENT: f64 = 1e-8;

pub(crate) struct FreshSamples {
    /// Otherwise the population is taken to be at rest.
    pub changing: bool,
}

struct Replicates {
    /// `[lane][window]`. The first lane is the data, and the others are replicates of its error.
    lanes: Vec<Vec<Equations>>,
    change: Mat<f64>,
    integral: Mat<f64>,
}

impl FreshSamples {
    /// How far the changes of E are from zero, in standard deviations of their χ².
    pub fn change_seen(equations: &NormalEquations) -> Result<f64> {
        let replicates = Replicates::new(equations);
        let covariance = replicates.covariance(replicates.change.as_ref(), |error| error.change.clone())?;
        let white = Cholesky::new(covariance.as_ref())?.whiten(replicates.stacked().change.as_mat());
        let freedom = covariance.nrows() as f64;
        Ok((white.squared_norm_l2() - freedom) / (2.0 * freedom).sqrt())
    }
}

impl Rule for FreshSamples {
    fn equations(&self, sums: &Arc<Sums>, _: usize) -> NormalEquations {
        NormalEquations::plain(sums).changed(|own| own.change *= f64::from(self.changing))
    }

    /// No formula gives the error of a sample. All of it comes from the replicates.
    fn covariance(&self, equations: &NormalEquations, _: f64, _: &Col<f64>) -> Covariance {
        Covariance::zeros(&equations.sums)
    }

    fn is_likelihood(&self) -> bool {
        false
    }

    fn whitener<'a>(&self, _: &'a dyn Rule, equations: &'a NormalEquations) -> Result<Box<dyn Whitener + 'a>> {
        Ok(Box::new(Replicates::new(equations)))
    }

    fn covariance_of(&self, equations: &NormalEquations, nu: f64, c: &Col<f64>, tests: &Mat<f64>) -> Mat<f64> {
        let is_replicate = |key: Key| key.slot == 0 && key.lane > 0;
        scatter(equations, nu, c, tests, is_replicate)
            / equations.blocks.keys().filter(|&&key| is_replicate(key)).count() as f64
    }
}

impl Whitener for Replicates {
    fn whiten(&self, nu: f64, c: &Col<f64>, _: bool) -> Result<(Whitened, f64)> {
        let drift = self.covariance(self.integral.as_ref(), |error| error.residual(nu, c) + &error.change)?;
        let mut covariance = self.covariance(self.change.as_ref(), |error| error.change.clone())? + drift;
        // Some equations are the same in every replicate, such as that of a drift at rest. Even they are not exact.
        let stacked = self.stacked();
        let sizes = Vec::from_iter(stacked.gram.row_iter().map(|row| row.squared_norm_l2()));
        let usual = covariance.diagonal().column_vector().sum() / sizes.iter().sum::<f64>().max(TINY);
        sizes.iter().enumerate().for_each(|(k, size)| covariance[(k, k)] += FINEST * usual * size);
        let factor = Cholesky::new(covariance.as_ref())?;
        Ok((stacked.tested(|own| factor.whiten(own)).whitened(nu), factor.log_volume()))
    }
}

impl Replicates {
    fn new(equations: &NormalEquations) -> Self {
        let (unknowns, windows) = (equations.unknowns(), &equations.sums.overall.windows);
        let smooth = |span| unknowns.term(span).smooth_tests(unknowns.support(span), unknowns.kernels.len());
        let tests = Vec::from_iter(
            unknowns.layout.spans().iter().map(|span| unknowns.as_tests(span.columns.start, &smooth(span))),
        );
        let tests = side_by_side(unknowns.rows.len(), &Vec::from_iter(tests.iter().map(Mat::as_ref)));
        let last = equations.blocks.keys().next_back().copied().unwrap_or(Key { slot: 0, lane: 0 });
        // A short slice of a run has fewer intervals than that has windows.
        let are_independent = |count: &u64| {
            let size = *count as usize;
            range_whitener(windows.change.submatrix(1, 1, size, size), DEPENDENT).is_ok_and(|own| own.ncols() == size)
        };
        let last = Key { slot: (2..=last.slot).take_while(are_independent).last().unwrap_or(last.slot.min(1)), ..last };
        let window = |slot, lane| equations.blocks[&Key { slot, lane }].tested(|own| tests.transpose() * own);
        let lanes = (0..=last.lane).map(|lane| (1..=last.slot).map(|slot| window(slot, lane)).collect()).collect();
        let used = |windows: &Mat<f64>| windows.submatrix(1, 1, last.slot as usize, last.slot as usize).to_owned();
        Self { lanes, change: used(&windows.change), integral: used(&windows.integral) }
    }

    fn stacked(&self) -> Equations {
        let (windows, (tests, columns)) = (&self.lanes[0], self.lanes[0][0].gram.shape());
        let (rows, at) = (tests * windows.len(), |row: usize| &windows[row / tests]);
        Equations {
            gram: Arc::new(Mat::from_fn(rows, columns, |row, k| at(row).gram[(row % tests, k)])),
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
        let draws = ((self.lanes.len() - 1) * windows.nrows()) as f64;
        let ridge = RIDGES[usize::from(draws >= DRAWS * tests as f64)];
        (0..tests).for_each(|k| own[(k, k)] = own[(k, k)] * (1.0 + ridge) + TINY);
        Ok(windows.kron(own / draws))
    }
}
