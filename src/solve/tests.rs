//! The solver's parts against the closed forms of Gaussian regression, computed plainly.

use faer::prelude::*;
use faer::{Col, Mat};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::marginal::{Cavities, Marginal};
use super::{Posterior, kernels, nu, posterior, start};
use crate::base::Tiles;
use crate::base::statistics::Z;
use crate::equations::{Equations, Whitened};
use crate::terms::priors::{Evidence, Part, Prior, Priors};

struct Draw(Xoshiro256PlusPlus);

impl Draw {
    fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    fn matrix(&mut self, rows: usize, columns: usize) -> Mat<f64> {
        Mat::from_fn(rows, columns, |_, _| self.0.sample(StandardNormal))
    }

    fn column(&mut self, rows: usize) -> Col<f64> {
        self.matrix(rows, 1).col(0).to_owned()
    }

    /// Random equations for a truth, with noise of this standard deviation.
    fn problem(&mut self, rows: usize, truth: &Col<f64>, noise: f64) -> Whitened {
        let design = self.matrix(rows, truth.nrows());
        Whitened { data: &design * truth + noise * self.column(rows), by_nu: self.column(rows), design, count: rows }
    }
}

fn identity(size: usize) -> Mat<f64> {
    Mat::identity(size, size)
}

fn inverse(matrix: &Mat<f64>) -> Mat<f64> {
    matrix.partial_piv_lu().solve(identity(matrix.nrows()))
}

/// The posterior under a prior of this covariance, by the textbook's formula.
fn exact(problem: &Whitened, prior: &Mat<f64>) -> Posterior {
    let seen = &problem.design * prior;
    let gain = seen.transpose() * inverse(&(&seen * problem.design.transpose() + identity(seen.nrows())));
    let (mean, by_nu) = (&gain * &problem.data, &gain * &problem.by_nu);
    Posterior { mean, by_nu, covariance: prior - &gain * seen, noise: 1.0, evidence: 0.0 }
}

#[track_caller]
fn assert_same(found: &Posterior, expected: &Posterior, share: f64) {
    assert!((&found.mean - &expected.mean).norm_l2() < share * expected.mean.norm_l2());
    assert!((&found.by_nu - &expected.by_nu).norm_l2() < share * expected.by_nu.norm_l2());
    assert!((&found.covariance - &expected.covariance).norm_l2() < share * expected.covariance.norm_l2());
}

/// The share of the unknowns whose band holds the truth.
fn coverage(posterior: &Posterior, truth: &Col<f64>) -> f64 {
    let holds = |k: &usize| (posterior.mean[*k] - truth[*k]).abs() < Z * posterior.covariance[(*k, *k)].sqrt();
    (0..truth.nrows()).filter(holds).count() as f64 / truth.nrows() as f64
}

/// Coefficients that fall by one of some factors from each to the next.
struct Falling(usize);

impl Falling {
    fn factor(&self, decay: f64) -> Mat<f64> {
        Mat::from_fn(self.0, self.0, |k, l| f64::from(k == l) * decay.powi(k as i32))
    }
}

impl Priors for Falling {
    fn pilots(&self, _: f64) -> crate::Result<Vec<Mat<f64>>> {
        Ok(vec![self.factor(0.8)])
    }

    fn family(&self, _: Evidence) -> crate::Result<Vec<Prior>> {
        Ok([0.3, 0.5, 0.8, 1.0].map(|decay| Prior::alone(self.factor(decay))).into())
    }
}

#[test]
fn a_strong_signal_gives_least_squares() {
    let draw = &mut Draw::new(1);
    let truth = 100.0 * draw.column(6);
    let problem = draw.problem(300, &truth, 0.5);
    let found = posterior::average(&problem, vec![Tiles::identity(6)]).unwrap();
    let covariance = inverse(&(problem.design.transpose() * &problem.design));
    let [mean, by_nu] = [&problem.data, &problem.by_nu].map(|y| &covariance * problem.design.transpose() * y);
    assert_same(&found, &Posterior { mean, by_nu, covariance, noise: 1.0, evidence: 0.0 }, 1e-4);
}

#[test]
fn bands_hold_truths_of_any_size_and_smoothness_even_if_the_noise_is_understated() {
    for (size, decay, noise) in [(0.3, 0.5, 1.0), (30.0, 0.3, 1.0), (3.0, 0.8, 1.0), (3.0, 0.5, 4.0)] {
        let (priors, mut sums) = (Falling(10), [0.0; 2]);
        for draw in &mut (0..100).map(Draw::new).collect::<Vec<_>>() {
            let truth = size * priors.factor(decay) * draw.column(10);
            let family = priors.family(Evidence { equations: None, tolerance: 0.0, share: 1.0 }).unwrap();
            let found = posterior::average(&draw.problem(60, &truth, noise), family).unwrap();
            sums = [sums[0] + coverage(&found, &truth) / 100.0, sums[1] + found.noise.sqrt() / noise / 100.0];
        }
        assert!((0.92..0.99).contains(&sums[0]) && (0.9..1.1).contains(&sums[1]), "{sums:?} at {size}, {decay}");
    }
}

#[test]
fn a_nuisance_taken_out_and_put_back_gives_the_joint_posterior() {
    let draw = &mut Draw::new(2);
    let (truth, nuisance) = (draw.column(9), draw.matrix(9, 3));
    let problem = draw.problem(20, &truth, 1.0);
    let marginal = Marginal::new(&problem, 2..6, &Tiles::side_by_side(9, [(0, nuisance.clone())])).unwrap();
    let prior = Mat::from_fn(9, 9, |k, l| f64::from(k == l && (2..6).contains(&k))) + &nuisance * nuisance.transpose();
    assert_same(&marginal.lift(exact(&marginal.problem, &identity(4))), &exact(&problem, &prior), 1e-10);
}

#[test]
fn the_equations_of_one_kernel_give_its_part_of_the_joint_posterior() {
    let draw = &mut Draw::new(3);
    let (truth, factors) = (draw.column(12), [0, 4, 8].map(|first| (first, draw.matrix(4, 3))));
    let (problem, all) = (draw.problem(30, &truth, 1.0), Tiles::side_by_side(12, factors.clone()));
    let whole = exact(&problem, &(all.to_dense() * all.to_dense().transpose()));
    for ((first, factor), span) in factors.iter().zip(all.spans()) {
        let own = Cavities::new(&problem, &all).of(*first..first + 4, span).unwrap();
        let part = whole.mapped(&Tiles::side_by_side(4, [(0, identity(12).subrows(*first, 4).to_owned())]));
        assert_same(&exact(&own, &(factor * factor.transpose())), &part, 1e-10);
    }
}

#[test]
fn kernels_of_very_different_sizes_each_get_their_own_prior() {
    let (kinds, priors) = ([(100.0, 0.3), (1.0, 0.8), (0.05, 0.5)], Falling(8));
    let parts = [0, 8, 16].map(|first| Part { columns: first..first + 8, priors: Box::new(Falling(8)) });
    let (mut covered, mut errors) = (0.0, [0.0; 2]);
    for draw in &mut (0..100).map(Draw::new).collect::<Vec<_>>() {
        let each = kinds.map(|(size, decay)| size * priors.factor(decay));
        let factor = Tiles::side_by_side(24, [0, 8, 16].into_iter().zip(each)).to_dense();
        let truth = &factor * draw.column(24);
        let problem = draw.problem(40, &truth, 1.0);
        let [found, best] =
            [kernels::posterior(&problem, &parts).unwrap(), exact(&problem, &(&factor * factor.transpose()))];
        covered += coverage(&found, &truth) / 100.0;
        errors = [0, 1].map(|k| errors[k] + (&[&found, &best][k].mean - &truth).squared_norm_l2());
    }
    // The best is what one would find who knew the true priors.
    assert!(covered > 0.9 && errors[0] < 1.5 * errors[1], "{covered} and {errors:?}");
}

#[test]
fn the_first_force_is_exact_where_there_is_no_noise() {
    let draw = &mut Draw::new(4);
    let truth = draw.column(5);
    let stretch = |_| {
        let (gram, laplacian) = (draw.matrix(6, 5), draw.column(6));
        Equations { change: 0.3 * &laplacian - &gram * &truth, gram: gram.into(), laplacian, samples: 1.0 }
    };
    let found = start::fit(&Vec::from_iter((0..8).map(stretch)), 0.3, &Col::full(6, 1e-12), 5).unwrap();
    assert!((found - &truth).norm_l2() < 1e-6);
}

#[test]
fn the_likeliest_nu_has_the_mean_and_spread_of_its_evidence() {
    let found = nu::likeliest(1.0, |nu| Ok([-((nu - 0.3) / 0.05).powi(2) / 2.0; 2])).unwrap().unwrap();
    assert!((found.value - 0.3).abs() < 1e-3 && (found.sd / 0.05 - 1.0).abs() < 0.05, "{found:?}");
    assert!(nu::likeliest(1.0, |nu| Ok([nu.min(1.0); 2])).unwrap().is_none());
}
