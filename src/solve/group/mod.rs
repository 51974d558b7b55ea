//! The posterior of one group of kernels, and of the terms that all groups share.
//!
//! The pair force gets all its priors, with the outside force as a nuisance. Then the `outside` force gets its own.

mod outside;

use std::borrow::Cow;

use faer::{Col, Mat};

use super::interaction::{self, Score};
use super::marginal::{Cavities, Marginal, broad};
use super::posterior::{self, Posterior, tolerance};
use super::{Effort, kernels, start};
use crate::base::Tiles;
use crate::equations::{Equations, NormalEquations, TINY, Whitened};
use crate::rules::{Rule, Whitener};
use crate::terms::Span;
use crate::terms::priors::{Beliefs, Evidence, Part};
use crate::{Coupling, Model, Result, Sampling};

/// The variance that a pilot prior leaves out. Derived: it is below what any data can see.
const EXACT: f64 = 1e-9;
/// The same for the first, rough fit of several kernels. Tuned: see `benches/species.py`.
const ROUGH: f64 = 1e-4;

pub(super) struct Group<'a> {
    pub equations: &'a NormalEquations,
    whitener: Box<dyn Whitener + 'a>,
    /// From the unknowns, which for curves are their values at the sites, to the coefficients.
    coefficients: Tiles,
    /// And back.
    values: Tiles,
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
            Some(splines) => [splines.interpolation(), splines.design(&splines.sites())],
            None => [(); 2].map(|()| Mat::identity(term.len(), term.len())),
        }));
        let ([mut coefficients, mut values], mut pairs) =
            ([(); 2].map(|()| Tiles::zeros(layout.len(), layout.len())), Vec::new());
        for span in layout.spans() {
            let first = span.columns.start;
            let beliefs = Beliefs {
                support: unknowns.support(span),
                splines: unknowns.basis.splines(),
                cutoff: model.cutoff,
                cores: may_have_core(equations, model, span),
                adds_up: unknowns.basis.coupling == Coupling::Sum,
                is_cut_off: unknowns.basis.composition.molecules > 0 || unknowns.coulomb().is_some(),
                size: (equations.square[(first, first)].abs().max(TINY) / moving).sqrt(),
            };
            unknowns.term(span).add_priors(beliefs, span.columns.clone(), &mut pairs);
            let [forth, back] = interpolations[span.term].clone();
            coefficients.place(first, first, forth);
            values.place(first, first, back);
        }
        let outside = pairs.split_off(pairs.partition_point(|part| part.columns.start < layout.pairs().end));
        Ok(Self {
            equations,
            whitener: rule.whitener(rule, equations)?,
            coefficients,
            values,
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
    pub fn whiten(&self, nu: f64, c: &Col<f64>, centred: bool) -> Result<(Whitened, f64)> {
        let (problem, volume) = self.whitener.whiten(nu, c, centred)?;
        Ok((Whitened { design: self.coefficients.after(problem.design.as_ref()), ..problem }, volume))
    }

    /// A posterior has no spread only if its equations see none of the priors.
    pub fn sees_pairs(&self, posterior: &Posterior) -> bool {
        self.equations.unknowns().layout.pairs().any(|k| posterior.covariance[(k, k)] > 0.0)
    }

    pub fn has_outside(&self) -> bool {
        !self.outside.is_empty()
    }

    /// What the group's equations say of the shared terms, whatever its kernels are.
    pub fn message(&self, problem: &Whitened) -> Result<Whitened> {
        let pilots = self.pair_pilots(tolerance(problem))?;
        let free = self.free(problem, pilots.iter().map(|pilot| self.widened(pilot)));
        Cavities::new(problem, &free).of(self.equations.unknowns().layout.outside(), 0..0)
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
    /// `parted` them, the linear part is left free. The outside force is free too, unless it has a `likely` prior.
    pub fn for_pairs(
        &self,
        problem: &Whitened,
        effort: Effort,
        parted: bool,
        likely: Option<&Mat<f64>>,
    ) -> Result<Posterior> {
        // The priors are those of what is left beside the known part.
        let known = self.equations.unknowns().known.as_ref();
        let rest = known.map(|known| Whitened {
            design: problem.design.clone(),
            data: &problem.data - &problem.design * self.values.apply(known.as_ref()),
            by_nu: problem.by_nu.clone(),
            ..*problem
        });
        let problem = rest.as_ref().unwrap_or(problem);
        let linear = (self.entangled && !parted).then(|| self.linear(&self.pairs));
        let nuisance = match likely.filter(|_| linear.is_none()).zip(self.chosen()) {
            Some((factor, part)) => {
                let likely = Tiles::side_by_side(problem.design.ncols(), [(part.columns.start, factor.clone())]);
                self.beside_outside(problem)?.beside(&likely)
            }
            None => self.free(problem, [self.outside_pilot.clone()].into_iter().chain(linear)),
        };
        let marginal = Marginal::new(problem, self.equations.unknowns().layout.pairs(), &nuisance)?;
        let own = &marginal.problem;
        let found = match (effort, &self.pairs[..]) {
            (Effort::Pilot, _) => posterior::average(own, self.pair_pilots(tolerance(own))?.into_owned()),
            (Effort::Thorough, [lone]) => posterior::average(own, family(lone, own)?),
            (Effort::Thorough, several) => kernels::posterior(own, several),
        }?;
        let mut posterior = marginal.lift(found).mapped(&self.coefficients);
        known.into_iter().for_each(|known| posterior.mean += known);
        Ok(posterior)
    }

    /// Those of the test of no pair force, with the outside force free.
    pub fn scores(&self, problem: &Whitened) -> Result<Vec<Score>> {
        let outside = self.free(problem, [self.outside_pilot.clone()]);
        let own = Marginal::new(problem, self.equations.unknowns().layout.pairs(), &outside)?.problem;
        interaction::scores(&own, &self.pair_pilots(ROUGH)?[0])
    }

    fn free(&self, problem: &Whitened, factors: impl IntoIterator<Item = Tiles>) -> Tiles {
        factors.into_iter().fold(Tiles::zeros(problem.design.ncols(), 0), |all, own| all.beside(&broad(problem, own)))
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

/// Whether a force may diverge at zero. The noise of a sample of the pairs would pass for such a core, and could not rule
/// one out either. So that must have kept all pairs apart. Fresh samples cannot show one at all.
fn may_have_core(equations: &NormalEquations, model: Model, span: &Span) -> bool {
    let (unknowns, is_sampled) = (equations.unknowns(), equations.sums.is_thinned());
    // In more dimensions no two particles meet, whatever their force.
    let (nearest, basis) = (unknowns.support(span).distances.hull()[0], &unknowns.basis);
    let has_hole = basis.dimension <= 3 && nearest > basis.splines().grid.unit();
    model.sampling != Sampling::Independent && (!is_sampled || span.source.is_none() || has_hole)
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
    let family = part.priors.family(Evidence { equations, tolerance: tolerance(problem), share: 1.0 })?;
    posterior::with_endings(problem, family, part.priors.endings())
}
