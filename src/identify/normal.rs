//! The normal equations Āc = b of (5.1) and (5.2), for the pair force alone and scaled as in the paper.

use faer::{Col, Mat};

use super::space::HypothesisSpace;
use crate::Result;
use crate::base::linalg::congruent;
use crate::equations::{NormalEquations, Unknowns};
use crate::rules::Problem;
use crate::solve::Solution;

/// An eigenvalue is taken to be at least this share of the largest where it is divided by. Derived from single
/// precision.
const FAINTEST: f64 = 1e-6;

/// Those of one group on the fine basis, as for the coupling `mean`, with the outside force taken out.
pub(super) struct Normal<'a> {
    problem: &'a Problem,
    pub solution: &'a Solution,
    pub group: usize,
    pub square: Mat<f64>,
    pub data: Col<f64>,
    /// The default estimate.
    pub estimate: Col<f64>,
}

/// The same on a hypothesis space.
pub(super) struct Restricted<'a> {
    pub normal: &'a Normal<'a>,
    pub space: HypothesisSpace,
    /// The weighted spectrum (5.8), descending, with its eigenvectors in the space's coefficients.
    pub values: Vec<f64>,
    pub vectors: Mat<f64>,
}

impl<'a> Normal<'a> {
    pub fn new(problem: &'a Problem, solution: &'a Solution, group: usize) -> Self {
        let (equations, c, scale) =
            (&problem.groups[group], &solution.groups[group].mean, problem.overall().mean_field);
        let size = equations.unknowns().layout.pairs().end;
        let (square, estimate) = (equations.square.submatrix(0, 0, size, size) / scale, c.subrows(0, size).to_owned());
        // The splines at the two ends are no test functions. Their entries of b are what the default estimate predicts.
        let (mut data, residual) = (&square * &estimate, equations.total.residual(solution.nu, c));
        let rows = equations.unknowns().rows.iter().zip(residual.iter());
        rows.filter(|(k, _)| **k < size).for_each(|(&k, rest)| data[k] += rest / scale);
        Self { problem, solution, group, square, data, estimate }
    }

    pub fn equations(&self) -> &'a NormalEquations {
        &self.problem.groups[self.group]
    }

    pub fn unknowns(&self) -> &'a Unknowns {
        self.equations().unknowns()
    }

    /// Functions on the fine basis, as columns of the test functions.
    pub fn tests(&self, functions: &Mat<f64>) -> Mat<f64> {
        self.unknowns().as_tests(0, functions) / self.problem.overall().mean_field
    }

    /// Of b, for some functions. An outside force and ν were taken out of it, and are not known exactly.
    pub fn covariance(&self, functions: &Mat<f64>) -> Mat<f64> {
        let (equations, solution, tests) = (self.equations(), self.solution, self.tests(functions));
        let (posterior, outside) = (&solution.groups[self.group], self.unknowns().layout.outside());
        let by_outside = equations.total.gram.get(.., outside.clone()).transpose() * &tests;
        let by_nu = solution.estimate.filter(|_| solution.estimated).map_or(0.0, |estimate| estimate.sd)
            * (tests.transpose() * &equations.total.laplacian);
        self.problem.rule.covariance_of(equations, solution.nu, &posterior.mean, &tests)
            + congruent(posterior.covariance.get(outside.clone(), outside), by_outside.as_ref())
            + &by_nu * by_nu.transpose()
    }

    /// The products in L²(ρ̄) of the splines with a function on the fine basis.
    pub fn weighted(&self, fine: &Col<f64>) -> Col<f64> {
        self.unknowns().basis.within * self.unknowns().mass().corner(fine.nrows(), fine.nrows()).apply(fine.as_ref())
    }
}

impl<'a> Restricted<'a> {
    pub fn new(normal: &'a Normal<'a>, space: HypothesisSpace) -> Result<Self> {
        let (values, vectors) = space.spectrum(&normal.square, &space.weighted)?;
        Ok(Self { normal, space, values, vectors })
    }

    /// The function of the space that is nearest to the default estimate: in L²(ρ̄) if radial, and otherwise in the
    /// bilinear form (2.2).
    pub fn nearest(&self) -> Col<f64> {
        let Self { normal, space, values, vectors } = self;
        let parts = |products: Col<f64>| vectors.transpose() * (space.fine.transpose() * products);
        if !normal.unknowns().basis.is_directed() {
            return vectors * parts(normal.weighted(&normal.estimate));
        }
        let parts = parts(&normal.square * &normal.estimate);
        vectors * Col::from_fn(values.len(), |k| parts[k] / values[k].max(FAINTEST * values[0]))
    }
}

/// The modes of all groups, by descending eigenvalue.
pub(super) fn descending<T>(mut modes: Vec<T>, value: impl Fn(&T) -> f64) -> Vec<T> {
    modes.sort_by(|a, b| value(b).total_cmp(&value(a)));
    modes
}

/// The group of each mode, and its number there, by descending eigenvalue.
pub(super) fn order(values: &[&[f64]]) -> Vec<(usize, usize)> {
    let all = values.iter().enumerate().flat_map(|(group, own)| (0..own.len()).map(move |k| (group, k)));
    descending(all.collect(), |&(group, k)| values[group][k])
}
