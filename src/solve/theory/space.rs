//! Hypothesis spaces. Each enters Ā and b through its L²(ρ̄) projection onto the fine basis, and so needs no second
//! pass over the frames.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat};
use rand::RngExt;

use crate::basis::{Histogram, Splines, b_splines};
use crate::pairs::stream;
use crate::solve::common::{Common, Pairing};
use crate::solve::density::Density;
use crate::solve::general;
use crate::solve::linalg::{block_diagonal, congruent, modes_in_range, whitener};
use crate::{Basis, Knots, Result, Sketch};

/// Points of the rule for integrals over 𝒳.
const POINTS: usize = 2000;

/// Radial functions that can be evaluated anywhere: fixed ones, mixed by a matrix.
#[derive(Clone)]
pub(super) struct Functions {
    /// With no degree, Chebyshev polynomials between the two ends.
    breaks: Vec<f64>,
    degree: Option<usize>,
    pub mix: Mat<f64>,
}

impl Functions {
    /// Splines, or orthonormal polynomials.
    pub fn new(common: &Common, basis: Basis, size: usize, knots: Knots) -> Result<Self> {
        let [near, far] = common.pairs.hull();
        let Basis::Spline(degree) = basis else {
            let raw = Self { breaks: vec![near, far], degree: None, mix: Mat::identity(size, size) };
            let mass = Gram::radial(common, &raw).weighted;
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

    pub fn mixed(&self, mix: faer::MatRef<'_, f64>) -> Self {
        Self { mix: &self.mix * mix, ..self.clone() }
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

/// The inner products of a space, and its functions as columns of the fine ones.
pub(super) struct Gram {
    pub fine: Mat<f64>,
    /// P and G.
    pub weighted: Mat<f64>,
    pub plain: Mat<f64>,
    /// Of the derivatives, times the squared width of 𝒳.
    pub slopes: Mat<f64>,
}

impl Gram {
    /// With species, each kernel has all the functions.
    pub fn radial(common: &Common, functions: &Functions) -> Self {
        let [near, far] = common.pairs.hull();
        let each =
            |part: &dyn Fn(&Pairing) -> Mat<f64>| block_diagonal(&common.kernels.iter().map(part).collect::<Vec<_>>());
        let weighted = |Pairing { density, share, .. }: &Pairing| {
            let values = functions.at(&density.nodes.iter().map(|node| node.r).collect::<Vec<_>>());
            let weights: Col<f64> = density.nodes.iter().map(|node| node.weight * common.within * share).collect();
            values.transpose() * weights.as_diagonal() * &values
        };
        let step = (far - near) / POINTS as f64;
        let even = functions.at(&(0..POINTS).map(|k| near + step * (k as f64 + 0.5)).collect::<Vec<_>>());
        let differences = even.subrows(1, POINTS - 1) - even.subrows(0, POINTS - 1);
        let (plain, slopes) =
            (step * even.transpose() * &even, (far - near).powi(2) / step * differences.transpose() * &differences);
        Self {
            fine: each(&|kernel| project(&common.terms.pair, &kernel.density, |distances| functions.at(distances))),
            weighted: each(&weighted),
            plain: each(&|_| plain.clone()),
            slopes: each(&|_| slopes.clone()),
        }
    }

    /// Radial functions and the smoother angular columns. P is by Monte Carlo over a sample of the displacements,
    /// except in one dimension, and G is over the ball that holds nearly all of them.
    pub fn general(common: &Common, sketch: &Sketch) -> Result<Option<Self>> {
        let Some(angular) = common.terms.angular else { return Ok(None) };
        let (d, size, mut rng) = (angular.dimension, common.terms.pair.len(), stream([0; 3]));
        let (splines, orders) = if d == 1 { (20, 14) } else { (7, 4) };
        let radial = Self::radial(common, &Functions::new(common, Basis::Spline(3), splines, Knots::Quantile)?).fine;
        let kept: Vec<usize> = (size..)
            .zip(angular.orders())
            .filter(|(_, (l, k))| *l <= 4 && *k < orders)
            .map(|(column, _)| column)
            .collect();
        let fine = Mat::from_fn(size + angular.len(), radial.ncols() + kept.len(), |row, k| {
            match k.checked_sub(radial.ncols()) {
                Some(k) => f64::from(row == kept[k]),
                None if row < size => radial[(row, k)],
                None => 0.0,
            }
        });
        let gram = |sample: Vec<[f64; 4]>, mass: f64| {
            let points: Vec<f64> = sample.iter().flat_map(|z| &z[1..=d]).copied().collect();
            let (values, total) =
                (general::design(&common.terms, d, &points) * &fine, sample.iter().map(|z| z[0]).sum::<f64>());
            values.transpose()
                * Col::from_fn(points.len(), |row| mass * sample[row / d][0] / total).as_diagonal()
                * &values
        };
        let seen = match d {
            1 => common
                .pairs
                .nodes
                .iter()
                .flat_map(|node| [-node.r, node.r].map(|z| [node.weight, z, 0.0, 0.0]))
                .collect(),
            _ => sketch.displacements.iter().flatten().copied().collect(),
        };
        let far = common.pairs.bulk()[1];
        let cube = (0..4 * POINTS).map(|_| {
            std::array::from_fn(|k| if k == 0 { 1.0 } else { f64::from(k <= d) * far * rng.random_range(-1.0..1.0) })
        });
        let ball: Vec<[f64; 4]> = cube.filter(|z: &[f64; 4]| z[1].hypot(z[2]).hypot(z[3]) < far).collect();
        let volume = (2.0 * far).powi(d as i32) * ball.len() as f64 / (4 * POINTS) as f64;
        Ok(Some(Self { weighted: gram(seen, common.within), plain: gram(ball, volume), slopes: Mat::new(), fine }))
    }

    /// The eigenvalues of Ā against `mass`, descending, and the eigenvectors in the space's coefficients.
    pub fn spectrum(&self, square: &Mat<f64>, mass: &Mat<f64>) -> Result<(Vec<f64>, Mat<f64>)> {
        let (mut values, vectors) =
            modes_in_range(congruent(square.as_ref(), self.fine.as_ref()).as_ref(), mass.as_ref())?;
        values.reverse();
        Ok((values, vectors.reverse_cols().to_owned()))
    }
}

/// The fine splines nearest to some functions in L²(ρ̄). A trace of weight everywhere settles those that no pair sees.
pub(super) fn project(splines: &Splines, density: &Density, functions: impl Fn(&[f64]) -> Mat<f64>) -> Mat<f64> {
    let [near, far] = density.hull();
    let traces = Histogram::even(splines.grid).scaled(1e-10).nodes(splines.grid);
    let nodes: Vec<_> = density.nodes.iter().chain(&traces).copied().collect();
    let (distances, weights): (Vec<f64>, Col<f64>) =
        (nodes.iter().map(|node| node.r).collect(), nodes.iter().map(|node| node.weight).collect());
    let values = functions(&distances.iter().map(|r| r.clamp(density.nodes[0].r.max(near), far)).collect::<Vec<_>>());
    splines
        .products(&nodes)
        .partial_piv_lu()
        .solve(splines.design(&distances).transpose() * weights.as_diagonal() * values)
}
