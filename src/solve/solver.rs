//! Finds the noise, ν and the force from one another, and then averages over all priors.

use faer::{Col, Mat};
use rayon::prelude::*;

use super::group::Group;
use super::nu::{self, Fluctuations, NuEstimate};
use super::{Posterior, Solution};
use crate::equations::Whitened;
use crate::rules::Problem;
use crate::{Error, Model, Result};

/// Rounds with the pilot priors: with ν known, with ν to be found, and for each ν that fresh samples try. Tuned: see
/// `benches/accuracy.py`.
const ROUNDS_WITH_NU: usize = 2;
const ROUNDS_WITHOUT_NU: usize = 4;
const ROUNDS_OF_TRIAL: usize = 3;
/// The relative error below which a pair force counts as told apart from a well. Tuned: see `tests/fit/outside.rs`.
const PARTED: f64 = 0.15;

/// Which priors are used.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effort {
    /// The pilots alone, which is enough to compare solutions.
    Pilot,
    Thorough,
}

pub(crate) struct Solver<'a> {
    groups: Vec<Group<'a>>,
    is_likelihood: bool,
}

impl<'a> Solver<'a> {
    pub fn new(problem: &'a Problem, model: Model) -> Result<Self> {
        let groups = problem.groups.par_iter().map(|equations| Group::new(&*problem.rule, equations, model));
        Ok(Self { groups: groups.collect::<Result<_>>()?, is_likelihood: problem.rule.is_likelihood() })
    }

    /// Unless ν is `known`, it is found from the `fluctuations`.
    pub fn solve(&self, known: Option<f64>, fluctuations: Option<&Fluctuations>, effort: Effort) -> Result<Solution> {
        let (mut nu, mut c) =
            if self.is_likelihood { self.start(known, fluctuations)? } else { (known.unwrap_or(0.0), self.zeros()) };
        let improve = |nu: f64, posteriors: &[Posterior]| {
            fluctuations
                .map(|own| own.improve(nu, posteriors.iter().map(|posterior| [&posterior.mean, &posterior.by_nu])))
        };
        let mut parted = false;
        for round in 0..if known.is_some() { ROUNDS_WITH_NU } else { ROUNDS_WITHOUT_NU } {
            // The force that is still to be found leaves much the same in every block. If that counted as noise at
            // first, the fit would shrink, the noise grow, and so on down to zero.
            let pilots = self.posteriors(&self.whiten(nu, &c, round == 0)?, Effort::Pilot, false, None)?;
            nu = known.or_else(|| Some(improve(nu, &pilots)?.value)).unwrap_or(nu);
            (parted, c) = (self.is_parted(&pilots), pilots.into_iter().map(|own| own.mean).collect());
        }

        let problems = self.whiten(nu, &c, false)?;
        let (mut groups, mut outside) = (self.posteriors(&problems, Effort::Pilot, false, None)?, None);
        let pilots = groups.iter().map(|own| own.mean.clone()).collect();
        let mut scores = Vec::new();
        if effort == Effort::Thorough {
            let each = self.groups.par_iter().zip(&problems).map(|(group, problem)| group.scores(problem));
            scores = each.collect::<Result<Vec<_>>>()?.concat();
            let likely =
                if self.is_likelihood { self.groups[0].likely_outside(&problems[0], &groups[0])? } else { None };
            groups.clear();
            groups = self.posteriors(&problems, effort, parted, likely.as_ref())?;
            outside = self.groups[0].for_outside(&problems[0], &groups[0])?;
        }
        if self.groups.iter().zip(&groups).all(|(group, own)| !group.sees_pairs(own)) {
            return Err(Error::new(
                "no pair force would change these frames: the pairs that count lie on one spot, or out of reach",
                "Check with `pairlaw inspect` how the file was read, and check --cutoff, --walls and --window",
            ));
        }
        let estimate = improve(nu, &groups);
        let solution = Solution {
            groups,
            outside,
            pilots,
            effort,
            scores,
            allowances: Vec::new(),
            nu,
            estimate,
            estimated: false,
        };
        Ok(estimate.filter(|_| known.is_none()).into_iter().fold(solution, Solution::with_estimate))
    }

    /// For fresh samples whose ν is not known, which are one group. `scale` is a ν that would spread the cloud over the
    /// run. `None` if ν has no upper limit.
    pub fn solve_for_likeliest_nu(&self, scale: f64) -> Result<Option<Solution>> {
        let evidence = |nu: f64| {
            let (mut c, mut evidences) = (self.zeros().swap_remove(0), [0.0; 2]);
            for _ in 0..ROUNDS_OF_TRIAL {
                let (problem, volume) = self.groups[0].whiten(nu, &c, false)?;
                let posterior = self.groups[0].for_pairs(&problem, Effort::Pilot, false, None)?;
                (evidences, c) = ([posterior.evidence, posterior.evidence - volume], posterior.mean);
            }
            Ok(evidences)
        };
        let solve = |estimate: NuEstimate| {
            Ok(self.solve(Some(estimate.value), None, Effort::Thorough)?.with_estimate(estimate))
        };
        nu::likeliest(scale, evidence)?.map(solve).transpose()
    }

    fn zeros(&self) -> Vec<Col<f64>> {
        self.groups.iter().map(|group| Col::zeros(group.equations.unknowns().layout.len())).collect()
    }

    /// A first ν, and a first force for each group.
    fn start(&self, known: Option<f64>, fluctuations: Option<&Fluctuations>) -> Result<(f64, Vec<Col<f64>>)> {
        let starters: Vec<_> = self.groups.par_iter().map(Group::starter).collect::<Result<_>>()?;
        let force = |nu: f64| starters.par_iter().map(|starter| starter(nu)).collect::<Result<Vec<_>>>();
        let guess = |own: &Fluctuations| {
            Ok(own.improve(0.0, force(0.0)?.iter().zip(&self.zeros()).map(|(c, zero)| [c, zero])).value)
        };
        let nu = known.map(Ok).or_else(|| fluctuations.map(guess)).unwrap_or(Ok(0.0))?;
        Ok((nu, force(nu)?))
    }

    /// The equations of each group, with what the others say of the terms that they share.
    fn whiten(&self, nu: f64, c: &[Col<f64>], centred: bool) -> Result<Vec<Whitened>> {
        let own = self.groups.par_iter().zip(c).map(|(group, c)| Ok(group.whiten(nu, c, centred)?.0));
        let mut problems: Vec<Whitened> = own.collect::<Result<_>>()?;
        if self.groups.len() > 1 && self.groups[0].has_outside() {
            let messages = self.groups.par_iter().zip(&problems).map(|(group, problem)| group.message(problem));
            let messages: Vec<Whitened> = messages.collect::<Result<_>>()?;
            for (number, (group, problem)) in self.groups.iter().zip(&mut problems).enumerate() {
                group.receive(problem, messages[..number].iter().chain(&messages[number + 1..]));
            }
        }
        Ok(problems)
    }

    fn posteriors(
        &self,
        problems: &[Whitened],
        effort: Effort,
        parted: bool,
        likely: Option<&Mat<f64>>,
    ) -> Result<Vec<Posterior>> {
        self.groups
            .par_iter()
            .zip(problems)
            .map(|(group, problem)| group.for_pairs(problem, effort, parted, likely))
            .collect()
    }

    /// Whether the pair force is well known, even with its linear part free.
    fn is_parted(&self, pilots: &[Posterior]) -> bool {
        let (mut variance, mut square) = (0.0, 0.0);
        for (unknowns, pilot) in self.groups.iter().map(|group| group.equations.unknowns()).zip(pilots) {
            for (first, kernel) in unknowns.curves() {
                for (k, mass) in (first..).zip(kernel.density.masses(&unknowns.basis.splines().sites())) {
                    variance += kernel.share * mass * pilot.covariance[(k, k)];
                    square += kernel.share * mass * pilot.mean[k].powi(2);
                }
            }
        }
        variance < PARTED * PARTED * square
    }
}
