//! Finds the noise, ν and the force from one another, and then averages over all priors.

use std::ops::Range;

use faer::{Col, Mat, MatRef};
use rayon::prelude::*;

use super::common::Pairing;
use super::general::Widener;
use super::linalg::{block_diagonal, root};
use super::noise::Noise;
use super::nu::{self, Estimate, Motion};
use super::posterior::{Marginal, Posterior, Whitened};
use super::prior::{self, Prior, Smooth};
use super::replicates::Replicates;
use super::solution::Solution;
use super::system::System;
use crate::{Confinement, Model, Result, Sampling};

/// Rounds with the pilot priors, with ν known and not.
const ROUNDS: [usize; 2] = [2, 4];
/// Correlations in the family of smooth priors, for the pair force, a radial confinement and a general kernel.
const FAMILIES: [usize; 3] = [30, 20, 14];
/// How fast the coefficients of a general confinement may fall with their degree.
const DECAYS: [f64; 7] = [0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1.0];
/// A nuisance is given this many times the size of the whole signal, so that only the data limit it.
const BROAD: f64 = 10.0;
/// Up to so many kernels, each chooses its prior a second time, when it knows those of all others.
const FEW_KERNELS: usize = 9;
/// The relative error below which a pair force counts as told apart from a well.
const PARTED: f64 = 0.15;

pub(super) enum Weighing<'a> {
    Blocks(Noise<'a>),
    Replicates(Replicates),
}

pub(super) struct Solver<'a> {
    system: &'a System,
    model: Model,
    pub weighing: Weighing<'a>,
    changes: bool,
    /// For each kernel.
    pairs: Vec<Smooth<'a>>,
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
        let radial = common.radial().map(|((_, splines), density)| Smooth::new(splines, density, None, true));
        // Fresh samples cannot show a core, and the noise in their A would pass for one.
        let cores = model.sampling != Sampling::Independent;
        let smooth = |kernel: &'a Pairing| Smooth::new(&terms.pair, &kernel.density, model.cutoff, cores);
        let (pairs, widener): (Vec<_>, _) = (common.kernels.iter().map(smooth).collect(), Widener::new(common));
        let pilot = |core| {
            let factor = block_diagonal(&pairs.iter().map(|pair| pair.pilot(core).factor).collect::<Vec<_>>());
            widener.iter().try_fold(Prior { factor, weight: 1.0 }, |prior, widener| widener.widen(prior, 0))
        };
        let pilots = [false, true].into_iter().map(pilot).collect::<Result<_>>()?;
        Ok(Self { system, model, weighing, changes, pairs, widener, pilots, radial, coefficients })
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
        let mut parted = false;
        for _ in 0..ROUNDS[usize::from(known.is_none())] {
            let posterior = self.pilot(&self.whiten(nu, &c)?)?;
            nu = known.or_else(|| Some(improve(motion, nu, &posterior)?.value)).unwrap_or(nu);
            (parted, c) = (self.is_parted(&posterior), posterior.mean);
        }

        let problem = self.whiten(nu, &c)?;
        let pilot = self.pilot(&problem)?;
        let pair = match thorough {
            true if self.pairs.len() > 1 => self.every_kernel(&problem, parted)?,
            true => self.for_pairs(&problem, parted, |problem| self.every_pair_prior(problem))?,
            false => pilot.clone(),
        };
        let outside = if thorough { self.for_outside(&problem, &self.pilots[0].factor)? } else { None };
        let estimate = improve(motion, nu, &pair);
        let solution =
            Solution { pair, outside, nu, estimate, estimated: false, changes: self.changes, pilot: pilot.mean };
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
        let Some(widener) = &self.widener else { return problem.average(self.priors(0, problem)) };
        let family: Vec<Prior> = self.pairs[0].family(FAMILIES[2], tolerance(problem).max(1e-7)).collect();
        let widened = family.into_par_iter().enumerate().map(|(number, prior)| widener.widen(prior, number));
        problem.average(widened.collect::<Result<Vec<_>>>()?.into_par_iter())
    }

    /// All priors for one radial kernel, whose own equations these are.
    fn priors(&self, kernel: usize, problem: &Whitened) -> impl ParallelIterator<Item = Prior> {
        let (common, design) = (&self.system.common, problem.design.as_ref());
        let zones = prior::zones(&common.terms.pair, &common.kernels[kernel].density, design, problem.data.as_ref());
        self.pairs[kernel].family(FAMILIES[0], tolerance(problem)).chain(zones)
    }

    /// There are too many ways to combine the priors of several kernels. So each gets the mean of those that suit it,
    /// first with the other kernels left free and then with theirs, and one joint posterior is found under these.
    fn every_kernel(&self, problem: &Whitened, parted: bool) -> Result<Posterior> {
        self.for_pairs(problem, parted, |problem| {
            let free = |(kernel, pair): (usize, &Smooth)| {
                let own = problem.design.subcols(
                    self.system.common.terms.source_columns(kernel).start,
                    self.system.common.terms.pair.len(),
                );
                let factors: Vec<_> = [false, true]
                    .into_iter()
                    .filter_map(|core| broad(own, &problem.data, pair.pilot(core).factor))
                    .collect();
                let factor = side_by_side(&[&factors[..], &[Mat::zeros(own.ncols(), 1)]].concat());
                root((&factor * factor.transpose()).as_ref())
            };
            let mut factors: Vec<Mat<f64>> = self.pairs.iter().enumerate().map(free).collect::<Result<_>>()?;
            for kernel in (0..factors.len()).cycle().take(if factors.len() > FEW_KERNELS {
                factors.len()
            } else {
                2 * factors.len()
            }) {
                factors[kernel] = Mat::zeros(factors[kernel].nrows(), 1);
                let own = Marginal::new(
                    problem,
                    self.system.common.terms.source_columns(kernel),
                    block_diagonal(&factors).as_ref(),
                )?
                .problem;
                factors[kernel] = own.likely_prior(self.priors(kernel, &own))?;
            }
            problem.average(rayon::iter::once(Prior { factor: block_diagonal(&factors), weight: 1.0 }))
        })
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
        let linear = (well && !parted && self.model.cutoff.is_none()).then(|| self.linear());
        self.solve_for(
            problem,
            self.system.common.terms.between_columns(),
            [self.outside_pilot()].into_iter().chain(linear),
            solve,
        )
    }

    /// φ(r) = r for every kernel, as a factor over all unknowns.
    fn linear(&self) -> Mat<f64> {
        let (own, pairs) = (self.pairs[0].linear(), self.system.common.terms.pair_columns());
        self.placed(0, &Mat::from_fn(pairs.len(), 1, |k, _| own[(k % own.nrows(), 0)]))
    }

    /// Whether the pair force is well known, even with its linear part free.
    fn is_parted(&self, pilot: &Posterior) -> bool {
        let (common, sites) = (&self.system.common, self.system.common.terms.pair.sites());
        let masses: Vec<f64> = common
            .kernels
            .iter()
            .flat_map(|kernel| kernel.density.masses(&sites).into_iter().map(|mass| kernel.share * mass))
            .collect();
        let sum = |term: &dyn Fn(usize) -> f64| masses.iter().enumerate().map(|(k, mass)| mass * term(k)).sum::<f64>();
        sum(&|k| pilot.covariance[(k, k)]) < PARTED * PARTED * sum(&|k| pilot.mean[k].powi(2))
    }

    fn for_outside(&self, problem: &Whitened, pair_pilot: &Mat<f64>) -> Result<Option<Posterior>> {
        let (terms, columns) = (&self.system.common.terms, self.system.common.outside.clone());
        let (pair, start) = ([self.placed(0, pair_pilot), self.linear(), self.friction()], columns.start);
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
        let broad = |factor| broad(problem.design.as_ref(), &problem.data, factor);
        let nuisances: Vec<Mat<f64>> =
            nuisances.into_iter().filter_map(broad).chain([self.placed(0, &Mat::zeros(0, 1))]).collect();
        let marginal = Marginal::new(&problem, target, side_by_side(&nuisances).as_ref())?;
        Ok(marginal.lift(solve(&marginal.problem)?).mapped(self.coefficients.as_ref()))
    }

    /// One flexible prior for the outside force and the friction, as a factor over all unknowns.
    fn outside_pilot(&self) -> Mat<f64> {
        let common = &self.system.common;
        let factor = match (self.model.confinement, &self.radial) {
            (_, Some(radial)) => radial.gentle(),
            (Confinement::General, _) => prior::field(&common.terms.field, 0.5).factor,
            _ => Mat::identity(common.outside.len(), common.outside.len()),
        };
        side_by_side(&[self.placed(common.outside.start, &factor), self.friction()])
    }

    /// A friction that gives a force of order one. It has no column at order 1.
    fn friction(&self) -> Mat<f64> {
        let System { common, square, moves, .. } = self.system;
        let factor = |column: usize| {
            self.placed(column, &Mat::full(1, 1, (moves[0] / square[(column, column)].abs().max(1e-200)).sqrt()))
        };
        common.friction().map_or_else(|| self.placed(0, &Mat::new()), factor)
    }

    fn placed(&self, first: usize, factor: &Mat<f64>) -> Mat<f64> {
        let mut whole = Mat::zeros(self.coefficients.ncols(), factor.ncols());
        whole.subrows_mut(first, factor.nrows()).copy_from(factor);
        whole
    }
}

fn improve(motion: Option<&Motion>, nu: f64, posterior: &Posterior) -> Option<Estimate> {
    motion.map(|motion| motion.improve(nu, &posterior.mean, &posterior.by_nu))
}

/// A nuisance's factor, so large that only the data limit it; `None` if they do not see it.
fn broad(design: MatRef<'_, f64>, data: &Col<f64>, factor: Mat<f64>) -> Option<Mat<f64>> {
    let seen = (design * &factor).norm_l2() / (factor.ncols() as f64).sqrt();
    (seen > 0.0).then(|| BROAD * data.norm_l2().max(BROAD) / seen * factor)
}

/// What is left out of a prior must be far below what the data can see.
fn tolerance(problem: &Whitened) -> f64 {
    (1e-2 / problem.data.squared_norm_l2()).clamp(1e-13, 1e-4)
}

fn side_by_side(factors: &[Mat<f64>]) -> Mat<f64> {
    let columns: Vec<_> = factors.iter().flat_map(Mat::col_iter).collect();
    Mat::from_fn(factors[0].nrows(), columns.len(), |row, k| columns[k][row])
}
