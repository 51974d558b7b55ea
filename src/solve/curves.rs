//! The posterior of several curves of different kinds, with any constants in the columns after theirs left free.

use faer::Mat;
use rayon::prelude::*;

use super::interaction::{self, scores};
use super::kernels::likely;
use super::marginal::{Cavities, Marginal, broad};
use super::posterior::{Posterior, average, tolerance};
use crate::Result;
use crate::base::Tiles;
use crate::equations::Whitened;
use crate::terms::priors::{Evidence, Part};

/// The posterior of all columns, and that of each part with all its priors while the others have their likely ones.
pub(crate) fn posteriors(problem: &Whitened, parts: &[Part]) -> Result<(Posterior, Vec<Posterior>)> {
    let marginal = without_others(problem, parts, parts.len())?;
    let own = &marginal.problem;
    let thorough = |own: &Whitened, part: &Part| {
        let equations = Some((own.design.as_ref(), own.data.as_ref()));
        average(own, part.priors.family(Evidence { equations, tolerance: tolerance(own), share: 1.0 })?)
    };
    if let [lone] = parts {
        let found = thorough(own, lone)?;
        return Ok((marginal.lift(found.clone()), vec![found]));
    }
    let factors = likely(own, parts)?;
    let (cavities, spans) = (Cavities::new(own, &factors), Vec::from_iter(factors.spans()));
    let each =
        parts.par_iter().zip(spans).map(|(part, span)| thorough(&cavities.of(part.columns.clone(), span)?, part));
    let each = each.collect::<Result<_>>()?;
    Ok((marginal.lift(average(own, vec![factors])?), each))
}

/// The chance of so strong a sign of the `first` so many parts if they were zero, with all else left free.
pub(crate) fn p_value(problem: &Whitened, parts: &[Part], first: usize) -> Result<f64> {
    let own = without_others(problem, parts, first)?.problem;
    let pilots = parts[..first].iter().map(|part| Ok(broad(&own, pilot(&own, part)?)));
    let all = pilots.collect::<Result<Vec<_>>>()?.iter().fold(Tiles::zeros(own.design.ncols(), 0), Tiles::beside);
    Ok(interaction::p_value(scores(&own, &all)?, 0.0, first))
}

/// The equations of the `first` so many parts.
fn without_others<'a>(problem: &'a Whitened, parts: &[Part], first: usize) -> Result<Marginal<'a>> {
    let (size, end) = (problem.design.ncols(), |count: usize| parts[count - 1].columns.end);
    let constants =
        (end(parts.len())..size).map(|column| Ok(Tiles::side_by_side(size, [(column, Mat::identity(1, 1))])));
    let others = parts[first..].iter().map(|part| pilot(problem, part)).chain(constants).collect::<Result<Vec<_>>>()?;
    let free = others.into_iter().fold(Tiles::zeros(size, 0), |all, own| all.beside(&broad(problem, own)));
    Marginal::new(problem, 0..end(first), &free)
}

fn pilot(problem: &Whitened, part: &Part) -> Result<Tiles> {
    let factor = part.priors.pilots(tolerance(problem))?.swap_remove(0);
    Ok(Tiles::side_by_side(problem.design.ncols(), [(part.columns.start, factor)]))
}
