//! The posterior of one group of kernels, and of the terms that all groups share.
//!
//! The pair force and the outside force each get all their priors, with the other as a broad nuisance.

use std::borrow::Cow;
use std::ops::Range;

use faer::{Col, Mat};

use super::marginal::{Cavities, Marginal, broad};
use super::posterior::{self, Posterior, tolerance};
use super::{Effort, kernels, start};
use crate::base::Tiles;
use crate::equations::{Equations, NormalEquations, TINY, Whitened};
use crate::rules::{Rule, Whitener};
use crate::terms::priors::{Beliefs, Evidence, Part};
use crate::{Model, Result, Sampling};

/// The variance that a pilot prior leaves out. Derived: it is below what any data can see.
const EXACT: f64 = 1e-9;
/// The same for the first, rough fit of several kernels. Tuned on `benches/species.py`.
const ROUGH: f64 = 1e-4;

pub(super) struct Group<'a> {
    pub equations: &'a NormalEquations,
    whitener: Box<dyn Whitener + 'a>,
    /// From the unknowns, which for curves are their values at the sites, to the coefficients.
    coefficients: Tiles,
    pairs: Vec<Part<'a>>,
    outside: Vec<Part<'a>>,
    /// One flexible prior for all outside terms, and those of a lone kernel.
    outside_pilot: Tiles,
    pilots: Option<Vec<Tiles>>,
    /// Whether a linear pair force and a well can stand in for each other.
    entangled: bool,
}

impl<'a> Group<'a> {
    pub fn new(rule: &'a dyn Rule, equations: &'a NormalEquations, model: Model) -> Result<Self> {
        let (unknowns, layout) = (equations.unknowns(), &equations.unknowns().layout);
        let moving = layout.moves().first().map_or(1.0, |&(_, column)| equations.sums.laplacian[column]);
        let interpolations = Vec::from_iter(unknowns.basis.terms.iter().map(|term| match term.splines() {
            Some(splines) => splines.interpolation(),
            None => Mat::identity(term.len(), term.len()),
        }));
        let (mut coefficients, mut pairs) = (Tiles::zeros(layout.len(), layout.len()), Vec::new());
        for span in layout.spans() {
            let first = span.columns.start;
            let beliefs = Beliefs {
                support: unknowns.support(span),
                splines: unknowns.basis.splines(),
                cutoff: model.cutoff,
                // Fresh samples cannot show a core, and the noise in their A would pass for one.
                cores: model.sampling != Sampling::Independent,
                size: (equations.square[(first, first)].abs().max(TINY) / moving).sqrt(),
            };
            unknowns.term(span).add_priors(beliefs, span.columns.clone(), &mut pairs);
            coefficients.place(first, first, interpolations[span.term].clone());
        }
        let outside = pairs.split_off(pairs.partition_point(|part| part.columns.start < layout.pairs().end));
        Ok(Self {
            equations,
            whitener: rule.whitener(rule, equations)?,
            coefficients,
            outside_pilot: pilots(&outside, layout.len(), EXACT)?.swap_remove(0),
            pilots: (pairs.len() == 1).then(|| pilots(&pairs, layout.pairs().end, EXACT)).transpose()?,
            entangled: model.cutoff.is_none() && outside.iter().any(|part| part.priors.linear().is_some()),
            pairs,
            outside,
        })
    }

    /// What gives a first force for any ν: see [`start`].
    pub fn starter(&self) -> Result<impl Fn(f64) -> Result<Col<f64>> + Sync> {
        let factor = self.widened(&self.pair_pilots(ROUGH)?[0]).beside(&self.outside_pilot);
        let factor = self.coefficients.compose(&factor);
        let stretches: Vec<Equations> = self.whitener.stretches(&factor);
        Ok(move |nu| {
            Ok(factor.apply(start::fit(&stretches, nu, &self.whitener.least_variances(nu), factor.ncols())?.as_ref()))
        })
    }

    /// The white equations of the unknowns, and the logarithm of the volume of their noise.
    pub fn whiten(&self, nu: f64, c: &Col<f64>) -> Result<(Whitened, f64)> {
        let (problem, volume) = self.whitener.whiten(nu, c)?;
        Ok((Whitened { design: self.coefficients.after(problem.design.as_ref()), ..problem }, volume))
    }

    pub fn has_outside(&self) -> bool {
        !self.outside.is_empty()
    }

    /// What the group's equations say of the shared terms, whatever its kernels are.
    pub fn message(&self, problem: &Whitened) -> Result<Whitened> {
        let pilots = self.pair_pilots(tolerance(problem))?;
        let free = pilots.iter().map(|pilot| broad(problem, self.widened(pilot))).reduce(|all, own| all.beside(&own));
        Cavities::new(problem, &free.expect("there is a pilot")).of(self.equations.unknowns().layout.outside(), 0..0)
    }

    /// Adds the messages of other groups to its equations.
    pub fn receive<'b>(&self, problem: &mut Whitened, messages: impl Iterator<Item = &'b Whitened>) {
        let shared = self.equations.unknowns().layout.outside();
        for message in messages {
            let (first, more) = (problem.design.nrows(), message.design.nrows().min(shared.len()));
            problem.design.resize_with(first + more, problem.design.ncols(), |_, _| 0.0);
            problem
                .design
                .submatrix_mut(first, shared.start, more, shared.len())
                .copy_from(message.design.subrows(0, more));
            problem.data.resize_with(first + more, |row| message.data[row - first]);
            problem.by_nu.resize_with(first + more, |row| message.by_nu[row - first]);
            problem.count += more;
        }
    }

    /// The priors would settle between a linear pair force and a well by which is simpler. So unless the data have
    /// `parted` them, the linear part is left free.
    pub fn for_pairs(&self, problem: &Whitened, effort: Effort, parted: bool) -> Result<Posterior> {
        let linear = (self.entangled && !parted).then(|| self.linear(&self.pairs));
        let nuisances = [self.outside_pilot.clone()].into_iter().chain(linear);
        self.solve_for(problem, self.equations.unknowns().layout.pairs(), nuisances, |own| {
            match (effort, &self.pairs[..]) {
                (Effort::Pilot, _) => posterior::average(own, self.pair_pilots(tolerance(own))?.into_owned()),
                (Effort::Thorough, [lone]) => posterior::average(own, family(lone, own)?),
                (Effort::Thorough, several) => kernels::posterior(own, several),
            }
        })
    }

    /// `None` if the outside force has no prior to choose, and so is whole in the posterior of the pairs.
    pub fn for_outside(&self, problem: &Whitened) -> Result<Option<Posterior>> {
        let Some(chosen) = self.outside.iter().position(|part| part.priors.linear().is_some()) else { return Ok(None) };
        let (part, size) = (&self.outside[chosen..=chosen], problem.design.ncols());
        let mut nuisances = vec![self.widened(&self.pair_pilots(tolerance(problem))?[0]), self.linear(&self.pairs)];
        for other in self.outside.chunks(1).filter(|other| other[0].columns != part[0].columns) {
            nuisances.push(pilots(other, size, EXACT)?.swap_remove(0));
        }
        nuisances.push(self.linear(part));
        self.solve_for(problem, part[0].columns.clone(), nuisances, |own| {
            posterior::average(own, family(&part[0], own)?)
        })
        .map(Some)
    }

    fn solve_for(
        &self,
        problem: &Whitened,
        target: Range<usize>,
        nuisances: impl IntoIterator<Item = Tiles>,
        solve: impl Fn(&Whitened) -> Result<Posterior>,
    ) -> Result<Posterior> {
        let none = Tiles::zeros(problem.design.ncols(), 0);
        let nuisance = nuisances.into_iter().fold(none, |all, own| all.beside(&broad(problem, own)));
        let marginal = Marginal::new(problem, target, &nuisance)?;
        Ok(marginal.lift(solve(&marginal.problem)?).mapped(&self.coefficients))
    }

    /// With several kernels, they leave out what the data cannot see, or each would have a column for every spline.
    fn pair_pilots(&self, tolerance: f64) -> Result<Cow<'_, [Tiles]>> {
        let several = || pilots(&self.pairs, self.equations.unknowns().layout.pairs().end, tolerance.max(EXACT));
        self.pilots.as_deref().map_or_else(|| several().map(Cow::Owned), |lone| Ok(Cow::Borrowed(lone)))
    }

    /// A factor over the pair columns as one over all.
    fn widened(&self, factor: &Tiles) -> Tiles {
        factor.corner(self.coefficients.ncols(), factor.ncols())
    }

    /// The linear force in all these parts at once, as a factor.
    fn linear(&self, parts: &[Part]) -> Tiles {
        let mut factor = Tiles::zeros(self.coefficients.ncols(), 1);
        parts
            .iter()
            .for_each(|part| part.priors.linear().into_iter().for_each(|own| factor.place(part.columns.start, 0, own)));
        factor
    }
}

/// The first pilots of all parts together, then their second ones, and so on. There is always a first.
fn pilots(parts: &[Part], rows: usize, tolerance: f64) -> Result<Vec<Tiles>> {
    let each: Vec<Vec<Mat<f64>>> = parts.iter().map(|part| part.priors.pilots(tolerance)).collect::<Result<_>>()?;
    let together = |k: usize| {
        Tiles::side_by_side(
            rows,
            parts.iter().zip(&each).map(|(part, own)| (part.columns.start, own[k.min(own.len() - 1)].clone())),
        )
    };
    Ok((0..each.iter().map(Vec::len).max().unwrap_or(1)).map(together).collect())
}

fn family(part: &Part, problem: &Whitened) -> Result<Vec<crate::terms::priors::Prior>> {
    let equations = Some((problem.design.as_ref(), problem.data.as_ref()));
    part.priors.family(Evidence { equations, tolerance: tolerance(problem), share: 1.0 })
}
