//! Finds the noise, ν and the force from one another, and then averages over all priors.

use std::ops::Range;

use faer::{Col, Mat};
use rayon::prelude::*;

use super::general::Widener;
use super::noise::Noise;
use super::nu::{self, Estimate, Motion};
use super::posterior::{Posterior, Whitened};
use super::prior::{self, Prior, Smooth};
use super::replicates::Replicates;
use super::system::{Equations, System};
use crate::{Confinement, Model, Result, Sampling};

/// Rounds with the pilot priors, with ν known and not.
const ROUNDS: [usize; 2] = [2, 4];
/// Correlations in the family of smooth priors, for the pair force, a radial confinement and a general kernel.
const FAMILIES: [usize; 3] = [30, 20, 14];
/// How fast the coefficients of a general confinement may fall with their degree.
const DECAYS: [f64; 7] = [0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1.0];
/// A nuisance is given this many times the size of the whole signal, so that only the data limit it.
const BROAD: f64 = 10.0;
/// The relative error below which a pair force counts as told apart from a well.
const PARTED: f64 = 0.15;

pub(super) enum Weighing<'a> {
    Blocks(Noise<'a>),
    Replicates(Replicates),
}

pub(super) struct Solution {
    /// Of all columns, twice: with every prior for the pair force, and with every prior for the outside force. In
    /// each, the other force is a nuisance.
    pub pair: Posterior,
    pub outside: Option<Posterior>,
    /// The ν of these posteriors, and what the data say of it.
    pub nu: f64,
    pub estimate: Option<Estimate>,
    /// Whether that estimate is the ν used.
    pub estimated: bool,
    /// Whether the changes of E were used.
    pub changes: bool,
}

impl Solution {
    pub fn residual(&self, equations: &Equations) -> Col<f64> {
        equations.residual(self.nu, &self.pair.mean) + f64::from(!self.changes) * &equations.change
    }

    /// Moves to the estimated ν, and carries its error into the posteriors.
    fn with_estimate(mut self, estimate: Estimate) -> Self {
        for posterior in [&mut self.pair].into_iter().chain(&mut self.outside) {
            posterior.mean += (estimate.value - self.nu) * &posterior.by_nu;
            posterior.covariance += estimate.sd.powi(2) * &posterior.by_nu * posterior.by_nu.transpose();
        }
        Self { nu: estimate.value, estimate: Some(estimate), estimated: true, ..self }
    }
}

pub(super) struct Solver<'a> {
    system: &'a System,
    model: Model,
    pub weighing: Weighing<'a>,
    changes: bool,
    pair: Smooth<'a>,
    widener: Option<Widener>,
    pilots: Vec<Prior>,
    radial: Option<Smooth<'a>>,
    /// From the unknowns, which for curves are their values at the sites, to the coefficients.
    coefficients: Mat<f64>,
}

impl<'a> Solver<'a> {
    /// Without `changes`, the frames are taken for unrelated samples of a stationary state.
    pub fn new(system: &'a System, model: Model, changes: bool) -> Result<Self> {
        let (common, terms) = (&system.common, &system.common.terms);
        let mut coefficients = Mat::identity(terms.len(), terms.len());
        for (first, splines) in terms.curves() {
            coefficients.submatrix_mut(first, first, splines.len(), splines.len()).copy_from(splines.interpolation());
        }
        let weighing = match model.sampling {
            Sampling::Independent => Weighing::Replicates(Replicates::new(system, changes)),
            _ => Weighing::Blocks(Noise::new(system, changes)?),
        };
        let radial = common.curves().nth(1).map(|((_, splines), density)| Smooth::new(splines, density, None, true));
        // Fresh samples cannot show a core, and the noise in their A would pass for one.
        let cores = model.sampling != Sampling::Independent;
        let (pair, widener) = (Smooth::new(&terms.pair, &common.pairs, model.cutoff, cores), Widener::new(common));
        let pilot = |core| widener.iter().try_fold(pair.pilot(core), |prior, widener| widener.widen(prior, 0));
        let pilots = [false, true].into_iter().map(pilot).collect::<Result<_>>()?;
        Ok(Self { system, model, weighing, changes, pair, widener, pilots, radial, coefficients })
    }

    /// With `thorough` unset, the pilot priors alone are used.
    pub fn solve(&self, known: Option<f64>, motion: Option<&Motion>, thorough: bool) -> Result<Solution> {
        let (mut nu, size) = (known.unwrap_or(0.0), self.coefficients.ncols());
        let mut c = Col::zeros(size);
        if let (Weighing::Blocks(noise), Some(motion)) = (&self.weighing, motion) {
            let factor =
                &self.coefficients * side_by_side(&[self.placed(0, &self.pilots[0].factor), self.outside_pilot()]);
            c = noise.start(nu, &factor)?;
            if known.is_none() {
                nu = motion.improve(nu, &c, &Col::zeros(size)).value;
                c = noise.start(nu, &factor)?;
            }
        }
        let improve =
            |nu: f64, posterior: &Posterior| motion.map(|motion| motion.improve(nu, &posterior.mean, &posterior.by_nu));
        let mut parted = false;
        for _ in 0..ROUNDS[usize::from(known.is_none())] {
            let posterior = self.pilot(&self.whiten(nu, &c)?)?;
            nu = known.or_else(|| Some(improve(nu, &posterior)?.value)).unwrap_or(nu);
            (parted, c) = (self.is_parted(&posterior), posterior.mean);
        }

        let problem = self.whiten(nu, &c)?;
        let pair = if thorough {
            self.for_pairs(&problem, parted, |problem| self.every_pair_prior(problem))?
        } else {
            self.pilot(&problem)?
        };
        let (outside, estimate) = (self.for_outside(&problem, &self.pilots[0].factor)?, improve(nu, &pair));
        let solution = Solution { pair, outside, nu, estimate, estimated: false, changes: self.changes };
        Ok(estimate.filter(|_| known.is_none()).into_iter().fold(solution, Solution::with_estimate))
    }

    /// For fresh samples whose ν is not known. `scale` is a ν that would spread the cloud over the run.
    pub fn solve_fresh(&self, replicates: &Replicates, scale: f64) -> Result<Option<Solution>> {
        let evidence = |nu: f64| {
            let (mut c, mut evidences) = (Col::zeros(self.coefficients.ncols()), [0.0; 2]);
            for _ in 0..3 {
                let (problem, volume) = replicates.whiten(nu, &c)?;
                let posterior = self.pilot(&problem)?;
                (evidences, c) = ([posterior.evidence, posterior.evidence + volume], posterior.mean);
            }
            Ok(evidences)
        };
        let solve = |estimate: Estimate| Ok(self.solve(Some(estimate.value), None, true)?.with_estimate(estimate));
        nu::likeliest(scale, evidence)?.map(solve).transpose()
    }

    fn pilot(&self, problem: &Whitened) -> Result<Posterior> {
        self.for_pairs(problem, false, |problem| problem.average(self.pilots.par_iter().cloned()))
    }

    fn whiten(&self, nu: f64, c: &Col<f64>) -> Result<Whitened> {
        match &self.weighing {
            Weighing::Blocks(noise) => noise.whiten(nu, c),
            Weighing::Replicates(replicates) => Ok(replicates.whiten(nu, c)?.0),
        }
    }

    fn every_pair_prior(&self, problem: &Whitened) -> Result<Posterior> {
        let common = &self.system.common;
        if let Some(widener) = &self.widener {
            let family: Vec<Prior> = self.pair.family(FAMILIES[2], tolerance(problem).max(1e-7)).collect();
            let widened = family.into_par_iter().enumerate().map(|(number, prior)| widener.widen(prior, number));
            return problem.average(widened.collect::<Result<Vec<_>>>()?.into_par_iter());
        }
        let zones = prior::zones(&common.terms.pair, &common.pairs, problem.design.as_ref(), problem.data.as_ref());
        problem.average(self.pair.family(FAMILIES[0], tolerance(problem)).chain(zones))
    }

    /// A linear pair force and a harmonic well can stand in for each other. The priors would settle that by which is
    /// simpler, so unless the data have `parted` them, the linear part is left free.
    fn for_pairs(
        &self,
        problem: &Whitened,
        parted: bool,
        solve: impl Fn(&Whitened) -> Result<Posterior>,
    ) -> Result<Posterior> {
        let well = matches!(self.model.confinement, Confinement::Radial | Confinement::General);
        let linear = (well && !parted && self.model.cutoff.is_none()).then(|| self.placed(0, &self.pair.linear()));
        self.solve_for(
            problem,
            self.system.common.terms.between_columns(),
            [self.outside_pilot()].into_iter().chain(linear),
            solve,
        )
    }

    /// Whether the pair force is well known, even with its linear part free.
    fn is_parted(&self, pilot: &Posterior) -> bool {
        let common = &self.system.common;
        let masses = common.pairs.masses(&common.terms.pair.sites());
        let sum = |term: &dyn Fn(usize) -> f64| masses.iter().enumerate().map(|(k, mass)| mass * term(k)).sum::<f64>();
        sum(&|k| pilot.covariance[(k, k)]) < PARTED * PARTED * sum(&|k| pilot.mean[k].powi(2))
    }

    fn for_outside(&self, problem: &Whitened, pair_pilot: &Mat<f64>) -> Result<Option<Posterior>> {
        let (terms, columns) = (&self.system.common.terms, self.system.common.outside.clone());
        let (pair, start) = ([self.placed(0, pair_pilot), self.placed(0, &self.pair.linear())], columns.start);
        match (self.model.confinement, &self.radial) {
            (Confinement::Radial, Some(radial)) => {
                let nuisances = pair.into_iter().chain([self.placed(start, &radial.linear())]);
                self.solve_for(problem, columns, nuisances, |problem| {
                    problem.average(radial.family(FAMILIES[1], tolerance(problem)))
                })
                .map(Some)
            }
            (Confinement::General, _) => {
                let harmonic = Mat::from_fn(columns.len(), 1, |k, _| f64::from(terms.field.is_harmonic(k)));
                let priors = || DECAYS.par_iter().map(|&decay| prior::field(&terms.field, decay));
                self.solve_for(problem, columns, pair.into_iter().chain([self.placed(start, &harmonic)]), |problem| {
                    problem.average(priors())
                })
                .map(Some)
            }
            // A drift has no prior to choose, and is whole in the posterior of the pairs.
            _ => Ok(None),
        }
    }

    fn solve_for(
        &self,
        problem: &Whitened,
        target: Range<usize>,
        nuisances: impl IntoIterator<Item = Mat<f64>>,
        solve: impl Fn(&Whitened) -> Result<Posterior>,
    ) -> Result<Posterior> {
        let problem = Whitened {
            design: &problem.design * &self.coefficients,
            data: problem.data.clone(),
            by_nu: problem.by_nu.clone(),
        };
        let broad = |factor: Mat<f64>| {
            let seen = (&problem.design * &factor).norm_l2() / (factor.ncols() as f64).sqrt();
            (seen > 0.0).then(|| BROAD * problem.data.norm_l2().max(BROAD) / seen * factor)
        };
        let nuisances: Vec<Mat<f64>> =
            nuisances.into_iter().filter_map(broad).chain([self.placed(0, &Mat::zeros(0, 1))]).collect();
        Ok(problem.with_nuisance(target, side_by_side(&nuisances).as_ref(), solve)?.mapped(self.coefficients.as_ref()))
    }

    /// One flexible prior for the outside force, as a factor over all unknowns.
    fn outside_pilot(&self) -> Mat<f64> {
        let common = &self.system.common;
        let factor = match (self.model.confinement, &self.radial) {
            (_, Some(radial)) => radial.gentle(),
            (Confinement::General, _) => prior::field(&common.terms.field, 0.5).factor,
            _ => Mat::identity(common.outside.len(), common.outside.len()),
        };
        self.placed(common.outside.start, &factor)
    }

    fn placed(&self, first: usize, factor: &Mat<f64>) -> Mat<f64> {
        let mut whole = Mat::zeros(self.coefficients.ncols(), factor.ncols());
        whole.subrows_mut(first, factor.nrows()).copy_from(factor);
        whole
    }
}

/// What is left out of a prior must be far below what the data can see.
fn tolerance(problem: &Whitened) -> f64 {
    (1e-2 / problem.data.squared_norm_l2()).clamp(1e-13, 1e-4)
}

fn side_by_side(factors: &[Mat<f64>]) -> Mat<f64> {
    let columns: Vec<_> = factors.iter().flat_map(Mat::col_iter).collect();
    Mat::from_fn(factors[0].nrows(), columns.len(), |row, k| columns[k][row])
}
