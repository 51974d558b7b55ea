//! The few dense factorisations that the solver repeats.

use faer::{Col, Mat, MatRef, Side};

use crate::{Error, Result};

fn breakdown() -> Error {
    Error::new(
        "the equations overflow: lengths, times and ν differ by too many orders of magnitude",
        "Check --nu, --kt and --dt, or rescale the data",
    )
}

/// Eigenvalues, ascending and not below zero, and eigenvectors of a positive semidefinite matrix.
pub(super) fn eigen(matrix: MatRef<'_, f64>) -> Result<(Vec<f64>, Mat<f64>)> {
    // The iteration squares entries, so it is given a matrix of order one.
    let size = matrix.norm_max().max(f64::MIN_POSITIVE);
    if !matrix.is_all_finite() {
        return Err(breakdown());
    }
    let found = (matrix * size.recip()).self_adjoint_eigen(Side::Lower).map_err(|_| breakdown())?;
    Ok((found.S().column_vector().iter().map(|value| size * value.max(0.0)).collect(), found.U().to_owned()))
}

/// W with WᵀMW = I, for a positive definite M whose diagonal may span many orders of magnitude.
pub(super) fn whitener(matrix: MatRef<'_, f64>) -> Result<Mat<f64>> {
    let scales = Col::from_fn(matrix.nrows(), |k| matrix[(k, k)].sqrt().recip());
    let mut correlation = scales.as_diagonal() * matrix * scales.as_diagonal();
    // Sums from single precision may be a little short of definite.
    let ridged = |ridge: f64| {
        (0..matrix.nrows()).for_each(|k| correlation[(k, k)] += ridge);
        correlation.llt(Side::Lower).ok()
    };
    let factor = [1e-11, 1e-8, 1e-5, 1e-2].into_iter().find_map(ridged).ok_or_else(breakdown)?;
    let mut inverse = Mat::identity(matrix.nrows(), matrix.nrows());
    factor.L().transpose().solve_upper_triangular_in_place(&mut inverse);
    Ok(scales.as_diagonal() * inverse)
}

/// Solves Av = λMv. The eigenvalues ascend, and VᵀMV = I.
pub(super) fn modes(matrix: MatRef<'_, f64>, mass: MatRef<'_, f64>) -> Result<(Vec<f64>, Mat<f64>)> {
    let whitener = whitener(mass)?;
    let (values, vectors) = eigen(congruent(matrix, whitener.as_ref()).as_ref())?;
    Ok((values, whitener * vectors))
}

/// The same for an M that may be singular, on the functions that it sees.
pub(super) fn modes_in_range(matrix: MatRef<'_, f64>, mass: MatRef<'_, f64>) -> Result<(Vec<f64>, Mat<f64>)> {
    let range = range_whitener(mass, 1e-9)?;
    let (values, vectors) = eigen(congruent(matrix, range.as_ref()).as_ref())?;
    Ok((values, range * vectors))
}

/// W with WᵀMW = I, without the directions in which M, scaled to a unit diagonal, is below `least`.
pub(super) fn range_whitener(matrix: MatRef<'_, f64>, least: f64) -> Result<Mat<f64>> {
    let scales =
        Col::from_fn(matrix.nrows(), |k| if matrix[(k, k)] > 0.0 { matrix[(k, k)].sqrt().recip() } else { 0.0 });
    let (values, vectors) = eigen((scales.as_diagonal() * matrix * scales.as_diagonal()).as_ref())?;
    let lost = values.partition_point(|&value| value < least);
    let weights: Col<f64> = values[lost..].iter().map(|value| value.sqrt().recip()).collect();
    Ok(scales.as_diagonal() * vectors.subcols(lost, weights.nrows()) * weights.as_diagonal())
}

/// A quadratic form in other coordinates: TᵀMT.
pub(super) fn congruent(matrix: MatRef<'_, f64>, map: MatRef<'_, f64>) -> Mat<f64> {
    map.transpose() * matrix * map
}

/// The moments of the later variables after least squares on the `first` few, and how many of those count.
pub(super) fn unexplained(moments: MatRef<'_, f64>, first: usize) -> Result<(Mat<f64>, usize)> {
    let (regressors, between, _, rest) = moments.split_at(first, first);
    // The sums come from single precision.
    let explained = range_whitener(regressors, 1e-6)?.transpose() * between;
    Ok((rest - explained.transpose() * &explained, explained.nrows()))
}

pub(super) fn block_diagonal(blocks: &[Mat<f64>]) -> Mat<f64> {
    let mut whole = Mat::zeros(blocks.iter().map(Mat::nrows).sum(), blocks.iter().map(Mat::ncols).sum());
    blocks.iter().fold((0, 0), |(row, column), block| {
        whole.submatrix_mut(row, column, block.nrows(), block.ncols()).copy_from(block);
        (row + block.nrows(), column + block.ncols())
    });
    whole
}

/// R with RRᵀ = M, for a positive semidefinite M whose diagonal may span many orders of magnitude.
pub(super) fn root(matrix: MatRef<'_, f64>) -> Result<Mat<f64>> {
    Ok(matrix * range_whitener(matrix, 1e-12)?)
}
