//! The cells of one species in one batch, carried to one node of the integral over time, and what they add to
//!
//! d𝔼f/dt = 𝔼∇f·(−∇V − K∗ρ) + ν𝔼Δf + Cov(f, g).

use faer::{Col, Mat, Row};

use super::cloud::Batch;
use super::dynamics::Dynamics;
use super::functions::Derivatives;
use super::pulls::Pairs;

pub(super) struct Node<'a> {
    dynamics: &'a Dynamics,
    batch: &'a Batch,
    kind: usize,
    /// The masses that the cells are taken to have.
    mass: &'a [f32],
    at: Derivatives,
    pairs: Pairs<'a>,
    frozen: Vec<Mat<f32>>,
    pulls: Vec<Mat<f32>>,
    /// The values less their mean, stretched so that a covariance with them is not too small in a small batch.
    centred: Mat<f32>,
}

impl<'a> Node<'a> {
    pub fn new(dynamics: &'a Dynamics, batch: &'a Batch, kind: usize, mass: &'a [f32]) -> Self {
        let (at, pairs) = (dynamics.functions.at(batch.z_of(kind)), Pairs::new(dynamics.ranges, batch, kind, batch));
        let shares = shares(&mass[batch.of(kind)]);
        let (mean, stretch) = (&shares * &at.values, (1.0 - shares.squared_norm_l2()).max(0.1).recip());
        let centred = Mat::from_fn(shares.ncols(), mean.ncols(), |cell, k| stretch * (at.values[(cell, k)] - mean[k]));
        let (frozen, pulls) = (dynamics.frozen(batch, kind), pairs.pulls(mass));
        Self { dynamics, batch, kind, mass, at, pairs, frozen, pulls, centred }
    }

    /// Adds the sum over the cells, by their masses and times a `weight`, with a row for each function and a column for
    /// each coefficient.
    pub fn add_design(&self, weight: f64, design: &mut Mat<f64>) {
        let Dynamics { functions, layout, .. } = self.dynamics;
        let mass = Col::from_iter(self.mass[self.batch.of(self.kind)].iter().copied());
        let mut add = |rows: &[usize], columns: &mut dyn Iterator<Item = usize>, sums: Mat<f32>, weight: f64| {
            for (k, column) in columns.enumerate() {
                let own = design.col_as_slice_mut(column);
                rows.iter().zip(sums.col_as_slice(k)).for_each(|(&row, &sum)| own[row] += weight * f64::from(sum));
            }
        };
        for (axis, users) in functions.users.iter().enumerate() {
            let tests = mass.as_diagonal() * &self.at.slopes[axis];
            add(users, &mut users.iter().copied(), tests.transpose() * &self.at.slopes[axis], -weight);
            add(users, &mut layout.frozen.clone(), tests.transpose() * &self.frozen[axis], weight);
            add(users, &mut layout.pair.clone(), tests.transpose() * &self.pulls[axis], weight);
        }
        let (all, bumps) = (Vec::from_iter(0..functions.len()), self.at.values.get(.., functions.bumps()));
        add(&all, &mut layout.growth.clone(), self.centred.transpose() * (mass.as_diagonal() * bumps), weight);
        add(&all, &mut (layout.nu..layout.len()), self.at.laplacians.transpose() * mass.as_mat(), weight);
    }

    /// What a unit of mass at each cell of the species adds to d𝔼f/dt by its own motion and growth.
    pub fn own_rates(&self) -> Mat<f32> {
        let (Dynamics { functions, layout, coefficients, .. }, kind) = (self.dynamics, self.kind);
        let drift =
            self.dynamics.drift_from(kind, &self.at, &[(&layout.frozen, &self.frozen), (&layout.pair, &self.pulls)]);
        let growth = self.dynamics.growth_from(kind, &self.at);
        let (mean, nu) = (shares(&self.mass[self.batch.of(kind)]) * &growth, coefficients[kind][layout.nu] as f32);
        let rate = |cell: usize, k: usize| {
            self.centred[(cell, k)] * (growth[cell] - mean) + nu * self.at.laplacians[(cell, k)]
        };
        let mut rates = Mat::from_fn(growth.nrows(), functions.len(), rate);
        for (axis, users) in functions.users.iter().enumerate() {
            add_columns(&mut rates, users, &(drift.col(axis).as_diagonal() * &self.at.slopes[axis]));
        }
        rates
    }

    /// What a unit of mass at each cell of the batch adds by its pull on the others, less the mean of that. `None`
    /// without a pair force.
    pub fn rates_through_others(&self) -> Option<Mat<f32>> {
        let (Dynamics { functions, layout, coefficients, .. }, kind) = (self.dynamics, self.kind);
        let strengths = self
            .dynamics
            .uses(kind, &layout.pair)
            .then(|| self.pairs.strengths(&coefficients[kind][layout.pair.clone()]))?;
        let receivers = self.pairs.inverse_partners(self.mass).into_iter().zip(&self.mass[self.batch.of(kind)]);
        let (receivers, z) = (Col::from_iter(receivers.map(|(by, mass)| by * mass)), self.batch.z_of(kind));
        // Of Σ_i w_ij (z_j − z_i)·∇f_i, the second part takes one product for all coordinates.
        let (mut rates, mut inner) =
            (Mat::zeros(self.batch.len(), functions.len()), Mat::zeros(z.nrows(), functions.len()));
        for (axis, (users, slopes)) in functions.users.iter().zip(&self.at.slopes).enumerate() {
            let tests = receivers.as_diagonal() * slopes;
            let outer = match strengths.get(1).filter(|_| axis + 1 == z.ncols()) {
                Some(along) => along.transpose() * &tests,
                None => self.batch.z.col(axis).as_diagonal() * (strengths[0].transpose() * &tests),
            };
            add_columns(&mut rates, users, &outer);
            add_columns(&mut inner, users, &(z.col(axis).as_diagonal() * tests));
        }
        rates -= strengths[0].transpose() * inner;
        let mean = shares(self.mass) * &rates;
        Some(Mat::from_fn(rates.nrows(), rates.ncols(), |cell, k| rates[(cell, k)] - mean[k]))
    }
}

/// Adds each column of `parts` to that of the `sums` which `places` names.
fn add_columns(sums: &mut Mat<f32>, places: &[usize], parts: &Mat<f32>) {
    for (column, &place) in places.iter().enumerate() {
        sums.col_as_slice_mut(place).iter_mut().zip(parts.col_as_slice(column)).for_each(|(sum, part)| *sum += part);
    }
}

pub(super) fn shares(mass: &[f32]) -> Row<f32> {
    let total = mass.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    mass.iter().map(|own| own / total).collect()
}
