//! What a general kernel adds to the solver: priors for its angular part, and K at any displacement.

use faer::Mat;
use faer::linalg::solvers::Solve;

use super::common::Common;
use super::linalg::eigen;
use super::prior::Prior;
use crate::Result;
use crate::model::{Angular, Terms};
use crate::pairs::angular_gradients;

/// How the size of the harmonics falls with each degree, and the size of the odd ones against the even.
const DECAYS: [f64; 4] = [0.6, 0.3, 0.8, 0.45];
const ODD: [f64; 3] = [1.0, 0.02, 0.02];

/// R_k′ at some distances, for the harmonics of degree 1 or of the higher ones.
fn slopes(angular: Angular, higher: bool, distances: &[f64]) -> Option<Mat<f64>> {
    // A cosine of the highest order is largest on the first axis, and has no gradient across it.
    let number = angular.harmonics().position(|(l, m, _)| l == 1 + usize::from(higher) && m == l)?;
    let points: Vec<f64> = distances
        .iter()
        .flat_map(|&r| (0..angular.dimension).map(move |axis| if axis == 0 { r } else { 0.0 }))
        .collect();
    let gradients = angular_gradients(angular, &points);
    Some(Mat::from_fn(distances.len(), angular.radial(), |row, k| {
        gradients[(row * angular.dimension, number * angular.radial() + k)]
    }))
}

fn least_squares(design: &Mat<f64>) -> Mat<f64> {
    let normal = design.transpose() * design;
    let ridge = 1e-11 * normal.norm_max() * Mat::<f64>::identity(normal.nrows(), normal.ncols());
    (normal + ridge).partial_piv_lu().solve(design.transpose())
}

/// Column k holds the coefficients in `own` of column k of `other`, by least squares.
pub(super) fn projection(own: Angular, other: Angular) -> Mat<f64> {
    let distances: Vec<f64> =
        (0..200).map(|k| own.span.min(other.span) * ((f64::from(k) + 0.5) / 200.0).powi(2)).collect();
    let maps = [false, true]
        .map(|higher| Some(least_squares(&slopes(own, higher, &distances)?) * slopes(other, higher, &distances)?));
    let (mut map, size) = (Mat::zeros(own.len(), own.len()), own.radial());
    for (first, (l, ..)) in (0..).step_by(size).zip(own.harmonics()) {
        maps[usize::from(l > 1)].iter().for_each(|part| map.submatrix_mut(first, first, size, size).copy_from(part));
    }
    map
}

/// Gives each harmonic the same prior along r as the radial part has.
pub(super) struct Widener {
    angular: Angular,
    /// From a curve's values at the sites to the coefficients of the R_k′ that are nearest to it where the pairs are.
    fits: [Option<Mat<f64>>; 2],
    /// Whether the odd part is fitted.
    odd: bool,
}

impl Widener {
    pub fn new(common: &Common) -> Option<Self> {
        let (angular, splines, nodes) = (common.terms.angular?, &common.terms.pair, &common.pairs.nodes);
        let distances: Vec<f64> = nodes.iter().map(|node| node.r).collect();
        let weights: faer::Col<f64> = nodes.iter().map(|node| node.weight.powf(0.25)).collect();
        let values = weights.as_diagonal() * splines.design(&distances) * splines.interpolation();
        let fit =
            |higher| Some(least_squares(&(weights.as_diagonal() * slopes(angular, higher, &distances)?)) * &values);
        Some(Self { angular, fits: [false, true].map(fit), odd: common.rows.contains(&splines.len()) })
    }

    /// The `number` picks how the harmonics fall off.
    pub fn widen(&self, Prior { factor, weight }: Prior, number: usize) -> Result<Prior> {
        let root = |fit: &Mat<f64>| {
            let coefficients = fit * &factor;
            let (values, vectors) = eigen((&coefficients * coefficients.transpose()).as_ref())?;
            Ok(vectors * values.iter().map(|value| value.sqrt()).collect::<faer::Col<f64>>().as_diagonal())
        };
        let roots: Vec<Mat<f64>> = self.fits.iter().flatten().map(root).collect::<Result<_>>()?;
        let (size, kept) = (self.angular.radial(), |l: usize| l.is_multiple_of(2) || self.odd);
        let columns = size * self.angular.harmonics().filter(|&(l, ..)| kept(l)).count();
        let mut whole = Mat::zeros(factor.nrows() + self.angular.len(), factor.ncols() + columns);
        whole.submatrix_mut(0, 0, factor.nrows(), factor.ncols()).copy_from(&factor);
        let harmonics = (factor.nrows()..).step_by(size).zip(self.angular.harmonics()).filter(|(_, (l, ..))| kept(*l));
        for ((row, (l, ..)), column) in harmonics.zip((factor.ncols()..).step_by(size)) {
            let share =
                DECAYS[number % DECAYS.len()].powi(l as i32) * if l % 2 == 1 { ODD[number % ODD.len()] } else { 1.0 };
            whole.submatrix_mut(row, column, size, size).copy_from(share * &roots[usize::from(l > 1)]);
        }
        Ok(Prior { factor: whole, weight })
    }
}

/// The pair and angular columns of K at some displacements: a row for each point and axis.
pub(super) fn design(terms: &Terms, dimension: usize, points: &[f64]) -> Mat<f64> {
    let mut design = Mat::zeros(points.len(), terms.between_columns().len());
    terms.angular.into_iter().for_each(|angular| {
        design.subcols_mut(terms.pair.len(), angular.len()).copy_from(angular_gradients(angular, points))
    });
    for (first, z) in (0..).step_by(dimension).zip(points.chunks_exact(dimension)) {
        let r = z.iter().map(|x| x * x).sum::<f64>().sqrt();
        let (cell, values) = terms.pair.values(r);
        for (axis, m) in (0..dimension).flat_map(|axis| (0..4).map(move |m| (axis, m))) {
            let within = r > 0.0 && terms.cutoff.is_none_or(|cutoff| r < cutoff);
            design[(first + axis, cell + m)] = if within { values[m] * z[axis] / r } else { 0.0 };
        }
    }
    design
}
