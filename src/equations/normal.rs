//! The normal equations Ac = b of one group, as a time rule gives them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use faer::{Col, Mat, MatRef};

use super::{Sums, Unknowns};
use crate::Result;
use crate::base::linalg::modes;
use crate::sketch::{Key, StepLayout};

/// Stands for zero where a variance is divided by.
pub(crate) const TINY: f64 = 1e-200;

/// b = ν·`laplacian` − `change` = `gram`·c + noise, with a row for each test function.
#[derive(Clone)]
pub(crate) struct Equations {
    pub gram: Arc<Mat<f64>>,
    pub laplacian: Col<f64>,
    pub change: Col<f64>,
    pub samples: f64,
}

#[derive(Clone)]
pub(crate) struct NormalEquations {
    /// What they were made of.
    pub sums: Arc<Sums>,
    /// Over all time, and over each block of it. The scatter of those shows the noise.
    pub total: Equations,
    pub blocks: BTreeMap<Key, Equations>,
    pub variation: Arc<Variation>,
    /// ∫ A dt between all columns.
    pub square: Arc<Mat<f64>>,
    pub residuals: StepResiduals,
    /// The group's ν over the mean of all.
    pub nu_ratio: f64,
}

/// ∫ A dt between the test functions. The noise of the motion has 2ν times this covariance.
pub(crate) struct Variation {
    pub matrix: Mat<f64>,
    modes: OnceLock<Result<(Vec<f64>, Mat<f64>)>>,
}

/// What each particle's motion leaves of a force c has the sum of squares zᵀ·`products`·z, with z = c + `response`.
#[derive(Clone)]
pub(crate) struct StepResiduals {
    pub products: Arc<Mat<f64>>,
    pub response: Col<f64>,
    /// That sum is 2ν times this.
    pub count: f64,
    /// The entries of z for rigid rotations, if it has any.
    pub rotations: Range<usize>,
}

/// Equations whose noise is white.
pub(crate) struct Whitened {
    pub design: Mat<f64>,
    pub data: Col<f64>,
    /// How the data change with ν.
    pub by_nu: Col<f64>,
    /// How many equations they stand for, which is more than their rows once they have been compressed.
    pub count: usize,
}

impl Equations {
    pub(super) fn zeros(rows: usize, columns: usize) -> Self {
        Self {
            gram: Arc::new(Mat::zeros(rows, columns)),
            laplacian: Col::zeros(rows),
            change: Col::zeros(rows),
            samples: 0.0,
        }
    }

    /// b.
    pub fn data(&self, nu: f64) -> Col<f64> {
        nu * &self.laplacian - &self.change
    }

    /// b − Ac, which is minus half the gradient of the loss.
    pub fn residual(&self, nu: f64, c: &Col<f64>) -> Col<f64> {
        self.data(nu) - &*self.gram * c
    }

    /// For other test functions, given by what they make of columns of these.
    pub fn tested(&self, tests: impl Fn(MatRef<'_, f64>) -> Mat<f64>) -> Self {
        let [laplacian, change] = [&self.laplacian, &self.change].map(|own| tests(own.as_mat()).col(0).to_owned());
        Self { gram: Arc::new(tests(Mat::as_ref(&self.gram))), laplacian, change, ..*self }
    }

    /// For equations whose noise is white already.
    pub fn whitened(self, nu: f64) -> Whitened {
        let (data, count) = (self.data(nu), self.change.nrows());
        Whitened { data, design: Arc::unwrap_or_clone(self.gram), by_nu: self.laplacian, count }
    }

    pub fn add(&mut self, other: &Self) {
        *Arc::make_mut(&mut self.gram) += &*other.gram;
        self.laplacian += &other.laplacian;
        self.change += &other.change;
        self.samples += other.samples;
    }
}

impl NormalEquations {
    /// The sums as they are, which are the equations of continuous motion.
    pub fn plain(sums: &Arc<Sums>) -> Self {
        let z = StepLayout::of(&sums.unknowns.layout);
        let residuals = StepResiduals {
            products: Arc::clone(&sums.steps),
            response: Col::from_fn(z.len(), |k| f64::from(k == z.step())),
            count: sums.share * sums.overall.steps.free,
            rotations: z.rotations(),
        };
        Self {
            sums: Arc::clone(sums),
            total: sums.total.clone(),
            blocks: sums.blocks.clone(),
            variation: Arc::clone(&sums.variation),
            square: Arc::clone(&sums.square),
            residuals,
            nu_ratio: 1.0,
        }
    }

    /// Changes the total and every block alike.
    pub fn changed(mut self, change: impl Fn(&mut Equations)) -> Self {
        self.blocks.values_mut().chain([&mut self.total]).for_each(change);
        self
    }

    pub fn unknowns(&self) -> &Unknowns {
        &self.sums.unknowns
    }

    /// cᵀAc, which is ∫ Σ |F|² dt of a force.
    pub fn force_squared(&self, c: &Col<f64>) -> f64 {
        self.unknowns().rows.iter().zip((&*self.total.gram * c).iter()).map(|(&column, pull)| c[column] * pull).sum()
    }

    /// The fitted test functions as columns, from rough and weak to smooth and strong, and the variation of each. The
    /// noise is nearly diagonal in them. Rounding and random partners can make a variation negative, and it is cut off.
    pub fn modes(&self) -> Result<&(Vec<f64>, Mat<f64>)> {
        let find = || {
            let (rows, fitted) = (self.unknowns().rows.len(), self.unknowns().fitted);
            let [variation, roughness] =
                [&self.variation.matrix, &self.roughness()].map(|own| own.submatrix(0, 0, fitted, fitted).to_owned());
            let (values, mut vectors) = modes(variation.as_ref(), roughness.as_ref())?;
            vectors.resize_with(rows, fitted, |_, _| 0.0);
            Ok((values, vectors))
        };
        self.variation.modes.get_or_init(find).as_ref().map_err(Clone::clone)
    }

    /// How much each test function curves where the particles are. For a field it is known only roughly.
    fn roughness(&self) -> Mat<f64> {
        let (mut roughness, unknowns) = (self.sums.sampled(|noise| noise.roughness()).to_dense(), self.unknowns());
        let dt = self.sums.sampling.first().map_or(self.sums.overall.dt, |noise| noise.dt);
        for (row, &column) in unknowns.rows.iter().enumerate() {
            if let Some(wavenumber) =
                unknowns.layout.locate(column).and_then(|(span, k)| unknowns.term(span).wavenumber(k))
            {
                roughness[(row, row)] = wavenumber * wavenumber * dt * self.variation.matrix[(row, row)].max(TINY);
            }
        }
        roughness
    }
}

impl Variation {
    pub fn new(matrix: Mat<f64>) -> Arc<Self> {
        Arc::new(Self { matrix, modes: OnceLock::new() })
    }
}

impl StepResiduals {
    /// Whether z is the row of the layout, with the forces of one frame. Otherwise it has those at both ends of a step.
    pub fn is_regression(&self) -> bool {
        self.rotations.is_empty()
    }

    /// A force as a z without the response. Its columns for the moves are zero.
    pub fn widened(&self, c: &Col<f64>) -> Col<f64> {
        Col::from_fn(self.response.nrows(), |k| if k < c.nrows() { c[k] } else { 0.0 })
    }

    /// `products`·z.
    pub fn of(&self, c: &Col<f64>) -> Col<f64> {
        &*self.products * (self.widened(c) + &self.response)
    }

    pub fn squares(&self, c: &Col<f64>) -> f64 {
        (self.widened(c) + &self.response).transpose() * self.of(c)
    }
}
