//! Hypothesis spaces. Each enters Ā and b through its L²(ρ̄) projection onto the fine basis, and so needs no second
//! pass over the frames.

use faer::{Col, Mat, MatRef};
use rand::RngExt;

use crate::base::linalg::{block_diagonal, congruent, gram, modes_in_range, whitener};
use crate::base::stream;
use crate::basis::{PairDensity, b_splines};
use crate::equations::{CommonBasis, Pairing, Unknowns};
use crate::solve::tables::kernel_design;
use crate::terms::Angular;
use crate::{Basis, Knots, Result, Sketch};

/// The size of the space for spectra and for regularised solvers, unless one is given.
pub(super) const USUAL: usize = 24;
/// Points of the rule for integrals over 𝒳.
const POINTS: usize = 2000;
/// The space of a general kernel has so many splines and radial orders on a line, so many in more dimensions, and
/// harmonics up to this degree. Tuned: a sample of the displacements cannot give P for more.
const ON_A_LINE: (usize, usize) = (20, 14);
const IN_SPACE: (usize, usize) = (7, 4);
const DEGREE: usize = 4;

/// Radial functions that can be evaluated anywhere: fixed ones, mixed by a matrix.
#[derive(Clone)]
pub(super) struct Functions {
    /// With no degree, Chebyshev polynomials between the two ends.
    breaks: Vec<f64>,
    degree: Option<usize>,
    mix: Mat<f64>,
}

impl Functions {
    /// Splines, or orthonormal polynomials.
    pub fn new(common: &CommonBasis, basis: Basis, size: usize, knots: Knots) -> Result<Self> {
        let [near, far] = common.pairs.hull();
        let Basis::Spline(degree) = basis else {
            let raw = Self { breaks: vec![near, far], degree: None, mix: Mat::identity(size, size) };
            let mass = common.within * raw.products(&common.pairs);
            return Ok(Self { mix: whitener(mass.as_ref())?, ..raw });
        };
        let cells = size.saturating_sub(degree).max(1);
        let place = |share: f64| {
            if knots == Knots::Uniform { near + share * (far - near) } else { common.pairs.quantile(share) }
        };
        let mut breaks: Vec<f64> =
            [near].into_iter().chain((1..cells).map(|k| place(k as f64 / cells as f64))).chain([far]).collect();
        breaks.dedup_by(|later, earlier| *later - *earlier < 1e-9 * far);
        let size = breaks.len() - 1 + degree;
        Ok(Self { breaks, degree: Some(degree), mix: Mat::identity(size, size) })
    }

    /// In L² of a law of distances.
    fn products(&self, density: &PairDensity) -> Mat<f64> {
        let roots: Col<f64> = density.nodes.iter().map(|node| node.weight.sqrt()).collect();
        gram((roots.as_diagonal() * self.at(&density.distances())).as_ref())
    }

    /// A row for each distance.
    pub fn at(&self, distances: &[f64]) -> Mat<f64> {
        let angle =
            |r: f64| (2.0 * (r - self.breaks[0]) / (self.breaks[1] - self.breaks[0]) - 1.0).clamp(-1.0, 1.0).acos();
        let raw = match self.degree {
            Some(degree) => b_splines(&self.breaks, degree, distances),
            None => Mat::from_fn(distances.len(), self.mix.nrows(), |row, k| (k as f64 * angle(distances[row])).cos()),
        };
        raw * &self.mix
    }
}

/// The space of one group's kernels: its inner products, and its functions as columns of the fine ones.
pub(super) struct HypothesisSpace {
    /// Of radial kernels: the functions that each has, and the space's own as columns of those of all.
    radial: Option<(Functions, Mat<f64>)>,
    pub fine: Mat<f64>,
    /// P (5.4), and G, which is the same without the weight ρ̄.
    pub weighted: Mat<f64>,
    pub plain: Mat<f64>,
    /// Of the derivatives, times the squared width of 𝒳.
    pub slopes: Mat<f64>,
}

impl HypothesisSpace {
    /// Each kernel has all the functions.
    pub fn radial(unknowns: &Unknowns, functions: &Functions) -> Self {
        let (common, [near, far]) = (&unknowns.basis, unknowns.basis.pairs.hull());
        let step = (far - near) / POINTS as f64;
        let even = functions.at(&(0..POINTS).map(|k| near + step * (k as f64 + 0.5)).collect::<Vec<_>>());
        let differences = even.subrows(1, POINTS - 1) - even.subrows(0, POINTS - 1);
        let (plain, slopes) = (step * gram(even.as_ref()), (far - near).powi(2) / step * gram(differences.as_ref()));
        let size = unknowns.kernels.len() * even.ncols();
        Self {
            radial: Some((functions.clone(), Mat::identity(size, size))),
            fine: each(unknowns, |kernel| {
                common.splines().nearest(&kernel.density, |distances| functions.at(distances))
            }),
            weighted: each(unknowns, |kernel| common.within * kernel.share * functions.products(&kernel.density)),
            plain: each(unknowns, |_| plain.clone()),
            slopes: each(unknowns, |_| slopes.clone()),
        }
    }

    /// Radial functions and the smoother angular columns, if the kernels are general. P is by Monte Carlo over a sample
    /// of the displacements of all species, except in one dimension, and G is over the ball that holds nearly all of
    /// them.
    pub fn general(unknowns: &Unknowns, sketch: &Sketch) -> Result<Option<Self>> {
        let (common, d, mut rng) = (&unknowns.basis, unknowns.basis.dimension, stream([0; 3]));
        let Some(span) = unknowns.span_of::<Angular>() else { return Ok(None) };
        let (angular, (splines, orders)) =
            (common.terms[span.term].get::<Angular>(), if d == 1 { ON_A_LINE } else { IN_SPACE });
        let functions = Functions::new(common, Basis::Spline(3), splines, Knots::Quantile)?;
        let is_kept = |&k: &usize| angular.map(|own| own.order(k)).is_some_and(|(l, k)| l <= DEGREE && k < orders);
        let kept: Vec<usize> = (0..span.columns.len()).filter(is_kept).collect();
        let kept = Mat::from_fn(span.columns.len(), kept.len(), |row, k| f64::from(row == kept[k]));
        let fine = |kernel: &Pairing| {
            block_diagonal(&[
                common.splines().nearest(&kernel.density, |distances| functions.at(distances)),
                kept.clone(),
            ])
        };
        // Of the fine functions, over a sample whose weights add up to one.
        let products = |sample: Vec<[f64; 4]>| {
            let points: Vec<f64> = sample.iter().flat_map(|z| &z[1..=d]).copied().collect();
            let total = sample.iter().map(|z| z[0]).sum::<f64>();
            let roots = Col::from_fn(points.len(), |row| (sample[row / d][0] / total).sqrt());
            gram((roots.as_diagonal() * kernel_design(unknowns, &points)).as_ref())
        };
        let sampled = (d > 1).then(|| products(sketch.displacements.iter().flatten().copied().collect()));
        let seen = |kernel: &Pairing| {
            let both_sides =
                kernel.density.nodes.iter().flat_map(|node| [-node.r, node.r].map(|z| [node.weight, z, 0.0, 0.0]));
            common.within * kernel.share * sampled.clone().unwrap_or_else(|| products(both_sides.collect()))
        };
        let far = common.pairs.bulk()[1];
        let cube = (0..4 * POINTS).map(|_| {
            std::array::from_fn(|k| if k == 0 { 1.0 } else { f64::from(k <= d) * far * rng.random_range(-1.0..1.0) })
        });
        let ball: Vec<[f64; 4]> = cube.filter(|z: &[f64; 4]| z[1].hypot(z[2]).hypot(z[3]) < far).collect();
        let even = (2.0 * far).powi(d as i32) * ball.len() as f64 / (4 * POINTS) as f64 * products(ball);
        Ok(Some(Self {
            radial: None,
            weighted: each(unknowns, |kernel| congruent(seen(kernel).as_ref(), fine(kernel).as_ref())),
            plain: each(unknowns, |kernel| congruent(even.as_ref(), fine(kernel).as_ref())),
            slopes: Mat::new(),
            fine: each(unknowns, fine),
        }))
    }

    /// The part of a radial space that some of its functions span.
    pub fn spanned_by(self, functions: MatRef<'_, f64>) -> Self {
        let [weighted, plain, slopes] =
            [self.weighted, self.plain, self.slopes].map(|own| congruent(own.as_ref(), functions));
        let radial = self.radial.map(|(own, mix)| (own, mix * functions));
        Self { radial, fine: self.fine * functions, weighted, plain, slopes }
    }

    /// Its functions for one kernel: a row for each distance, or for each displacement and axis.
    pub fn at(&self, unknowns: &Unknowns, kernel: usize, points: &[f64]) -> Mat<f64> {
        match &self.radial {
            Some((functions, mix)) => {
                functions.at(points) * mix.subrows(kernel * functions.mix.ncols(), functions.mix.ncols())
            }
            None => kernel_design(unknowns, points) * self.fine.get(unknowns.layout.source(kernel), ..),
        }
    }

    /// The eigenvalues of Ā against `mass`, descending, and the eigenvectors in the space's coefficients.
    pub fn spectrum(&self, square: &Mat<f64>, mass: &Mat<f64>) -> Result<(Vec<f64>, Mat<f64>)> {
        spectrum(square, &self.fine, mass.as_ref())
    }
}

/// The same for any functions on the fine basis.
pub(super) fn spectrum(square: &Mat<f64>, fine: &Mat<f64>, mass: MatRef<'_, f64>) -> Result<(Vec<f64>, Mat<f64>)> {
    let (mut values, vectors) = modes_in_range(congruent(square.as_ref(), fine.as_ref()).as_ref(), mass)?;
    values.reverse();
    Ok((values, vectors.reverse_cols().to_owned()))
}

/// A block for each kernel.
fn each(unknowns: &Unknowns, block: impl Fn(&Pairing) -> Mat<f64>) -> Mat<f64> {
    block_diagonal(&Vec::from_iter(unknowns.kernels.iter().map(block)))
}
