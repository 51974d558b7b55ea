//! The few dense factorisations that the solver repeats.

use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower};
use faer::linalg::matmul::triangular::matmul;
use faer::linalg::solvers::{Llt, Solve};
use faer::{Accum, Col, Mat, MatRef, Par, Side};

use crate::{Error, Result};

/// Sums from single precision may be a little short of definite. These are added to a unit diagonal, one after
/// another, until they are not. No correlations outweigh the last.
const RIDGES: [f64; 7] = [1e-11, 1e-8, 1e-5, 1e-2, 1.0, 1e2, 1e5];
/// Against a unit diagonal, smaller eigenvalues are rounding: of sums in single precision, of a mass matrix that is
/// to be inverted, and of products in double precision. Derived from the digits of each.
pub(crate) const SINGLE: f64 = 1e-6;
pub(crate) const INVERTIBLE: f64 = 1e-9;
const DOUBLE: f64 = 1e-12;

fn breakdown() -> Error {
    Error::new(
        "the equations overflow: lengths, times and ν differ by too many orders of magnitude",
        "Check --nu, --kt and --dt, or rescale the data",
    )
}

/// Eigenvalues, ascending and not below zero, and eigenvectors of a positive semidefinite matrix.
pub(crate) fn eigen(matrix: MatRef<'_, f64>) -> Result<(Vec<f64>, Mat<f64>)> {
    if matrix.nrows() == 0 {
        return Ok((Vec::new(), Mat::new()));
    }
    // The iteration squares entries, so it is given a matrix of order one.
    let size = matrix.norm_max().max(f64::MIN_POSITIVE);
    if !matrix.is_all_finite() {
        return Err(breakdown());
    }
    let found = (matrix * size.recip()).self_adjoint_eigen(Side::Lower).map_err(|_| breakdown())?;
    Ok((found.S().column_vector().iter().map(|value| size * value.max(0.0)).collect(), found.U().to_owned()))
}

/// M = LLᵀ, for a positive definite M whose diagonal may span many orders of magnitude.
pub(crate) struct Cholesky {
    scales: Col<f64>,
    factor: Llt<f64>,
}

impl Cholesky {
    pub fn new(matrix: MatRef<'_, f64>) -> Result<Self> {
        // Where large terms cancel, rounding can leave a variance below zero, or a correlation beyond one.
        let scales = Col::from_fn(matrix.nrows(), |k| matrix[(k, k)].abs().max(f64::MIN_POSITIVE).sqrt().recip());
        let entry =
            |k: usize, l: usize| if k == l { 1.0 } else { (scales[k] * matrix[(k, l)] * scales[l]).clamp(-1.0, 1.0) };
        if !matrix.is_all_finite() {
            return Err(breakdown());
        }
        let mut correlation = Mat::from_fn(matrix.nrows(), matrix.nrows(), entry);
        let ridged = |ridge: f64| {
            (0..matrix.nrows()).for_each(|k| correlation[(k, k)] += ridge);
            correlation.llt(Side::Lower).ok()
        };
        Ok(Self { factor: RIDGES.into_iter().find_map(ridged).ok_or_else(breakdown)?, scales })
    }

    /// L⁻¹ times some columns. If they had the covariance M, they are now white.
    pub fn whiten(&self, columns: MatRef<'_, f64>) -> Mat<f64> {
        let mut white = self.scales.as_diagonal() * columns;
        self.factor.L().solve_lower_triangular_in_place(&mut white);
        white
    }

    /// M⁻¹ times some columns.
    pub fn solve(&self, columns: MatRef<'_, f64>) -> Mat<f64> {
        self.scales.as_diagonal() * self.factor.solve(self.scales.as_diagonal() * columns)
    }

    /// The logarithm of the determinant of L.
    pub fn log_volume(&self) -> f64 {
        self.scales.iter().enumerate().map(|(k, scale)| (self.factor.L()[(k, k)] / scale).ln()).sum()
    }
}

/// W with WᵀMW = I, for the same kind of M.
pub(crate) fn whitener(matrix: MatRef<'_, f64>) -> Result<Mat<f64>> {
    Ok(Cholesky::new(matrix)?.whiten(Mat::identity(matrix.nrows(), matrix.nrows()).as_ref()).transpose().to_owned())
}

/// Solves Av = λMv. The eigenvalues ascend, and VᵀMV = I.
pub(crate) fn modes(matrix: MatRef<'_, f64>, mass: MatRef<'_, f64>) -> Result<(Vec<f64>, Mat<f64>)> {
    let whitener = whitener(mass)?;
    let (values, vectors) = eigen(congruent(matrix, whitener.as_ref()).as_ref())?;
    Ok((values, whitener * vectors))
}

/// The same for an M that may be singular, on the functions that it sees.
pub(crate) fn modes_in_range(matrix: MatRef<'_, f64>, mass: MatRef<'_, f64>) -> Result<(Vec<f64>, Mat<f64>)> {
    let range = range_whitener(mass, INVERTIBLE)?;
    let (values, vectors) = eigen(congruent(matrix, range.as_ref()).as_ref())?;
    Ok((values, range * vectors))
}

/// W with WᵀMW = I, without the directions in which M, scaled to a unit diagonal, is below `least`.
pub(crate) fn range_whitener(matrix: MatRef<'_, f64>, least: f64) -> Result<Mat<f64>> {
    let scales =
        Col::from_fn(matrix.nrows(), |k| if matrix[(k, k)] > 0.0 { matrix[(k, k)].sqrt().recip() } else { 0.0 });
    let (values, vectors) = eigen((scales.as_diagonal() * matrix * scales.as_diagonal()).as_ref())?;
    let lost = values.partition_point(|&value| value < least);
    let weights: Col<f64> = values[lost..].iter().map(|value| value.sqrt().recip()).collect();
    Ok(scales.as_diagonal() * vectors.subcols(lost, weights.nrows()) * weights.as_diagonal())
}

/// A quadratic form in other coordinates: TᵀMT.
pub(crate) fn congruent(matrix: MatRef<'_, f64>, map: MatRef<'_, f64>) -> Mat<f64> {
    symmetric_product(map, (matrix * map).as_ref())
}

/// leftᵀ·right where that is symmetric, for half the work of a general product.
pub(crate) fn symmetric_product(left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Mat<f64> {
    let (mut product, all) = (Mat::zeros(left.ncols(), left.ncols()), Rectangular);
    matmul(&mut product, TriangularLower, Accum::Replace, left.transpose(), all, right, all, 1.0, Par::Seq);
    (0..left.ncols()).for_each(|l| (0..l).for_each(|k| product[(k, l)] = product[(l, k)]));
    product
}

/// XᵀX.
pub(crate) fn gram(columns: MatRef<'_, f64>) -> Mat<f64> {
    symmetric_product(columns, columns)
}

/// The coefficients of the columns of `design` that are nearest to each column of `values`. The `ridge` is a share of
/// the largest entry of the normal matrix.
pub(crate) fn least_squares(design: MatRef<'_, f64>, values: MatRef<'_, f64>, ridge: f64) -> Mat<f64> {
    let mut normal = design.transpose() * design;
    let ridge = ridge * normal.norm_max();
    (0..normal.nrows()).for_each(|k| normal[(k, k)] += ridge);
    normal.partial_piv_lu().solve(design.transpose() * values)
}

/// Least squares on some variables, from sums of their products in single precision.
pub(crate) struct Regressors(Mat<f64>);

impl Regressors {
    pub fn new(moments: MatRef<'_, f64>) -> Result<Self> {
        range_whitener(moments, SINGLE).map(Self)
    }

    /// How many of them are independent.
    pub fn rank(&self) -> usize {
        self.0.ncols()
    }

    /// What they leave of the moments of later variables. These `moments` begin with their own.
    pub fn unexplained(&self, moments: MatRef<'_, f64>) -> Mat<f64> {
        let (_, between, _, rest) = moments.split_at(self.0.nrows(), self.0.nrows());
        rest - gram((self.0.transpose() * between).as_ref())
    }
}

/// The rows and columns with these numbers.
pub(crate) fn submatrix(matrix: MatRef<'_, f64>, chosen: &[usize]) -> Mat<f64> {
    Mat::from_fn(chosen.len(), chosen.len(), |k, l| matrix[(chosen[k], chosen[l])])
}

/// Matrices with equally many rows, joined.
pub(crate) fn side_by_side(rows: usize, parts: &[MatRef<'_, f64>]) -> Mat<f64> {
    let mut whole = Mat::zeros(rows, parts.iter().map(MatRef::ncols).sum());
    whole
        .col_iter_mut()
        .zip(parts.iter().flat_map(|part| part.col_iter()))
        .for_each(|(mut to, from)| to.copy_from(from));
    whole
}

pub(crate) fn block_diagonal(blocks: &[Mat<f64>]) -> Mat<f64> {
    let mut whole = Mat::zeros(blocks.iter().map(Mat::nrows).sum(), blocks.iter().map(Mat::ncols).sum());
    blocks.iter().fold((0, 0), |(row, column), block| {
        whole.submatrix_mut(row, column, block.nrows(), block.ncols()).copy_from(block);
        (row + block.nrows(), column + block.ncols())
    });
    whole
}

/// R with RRᵀ = M, for a positive semidefinite M whose diagonal may span many orders of magnitude. It leaves out
/// what is below the `tolerance`, as a share of that diagonal.
pub(crate) fn root(matrix: MatRef<'_, f64>, tolerance: f64) -> Result<Mat<f64>> {
    Ok(matrix * range_whitener(matrix, tolerance.max(DOUBLE))?)
}
