//! The posterior of several kernels that are solved together.
//!
//! There are too many ways to combine their priors. So each gets the mean of those that suit it while the others are a
//! nuisance, and one joint posterior is found under these.

use faer::Mat;
use rayon::prelude::*;

use super::marginal::{Cavities, broad};
use super::posterior::{self, Posterior, tolerance};
use crate::Result;
use crate::base::Tiles;
use crate::base::linalg::{root, side_by_side};
use crate::equations::Whitened;
use crate::terms::priors::{Evidence, Part, Prior};

/// Only the mean of a kernel's priors is used, and this share of their family gives that as well as all of it does.
/// Tuned: see `benches/species.py`.
const SHARE: f64 = 0.4;

pub(super) fn posterior(problem: &Whitened, parts: &[Part]) -> Result<Posterior> {
    posterior::average(problem, vec![likely(problem, parts)?])
}

/// The factor of that one prior, with a tile for each part.
pub(super) fn likely(problem: &Whitened, parts: &[Part]) -> Result<Tiles> {
    let (size, tolerance) = (problem.design.ncols(), tolerance(problem));
    let joined =
        |factors: Vec<Mat<f64>>| Tiles::side_by_side(size, parts.iter().map(|part| part.columns.start).zip(factors));
    let free = |part: &Part| {
        let own = |pilot| broad(problem, Tiles::side_by_side(size, [(part.columns.start, pilot)])).to_dense();
        let pilots = Vec::from_iter(part.priors.pilots(tolerance)?.into_iter().map(own));
        let factor = side_by_side(
            part.columns.len(),
            &Vec::from_iter(pilots.iter().map(|own| own.get(part.columns.clone(), ..))),
        );
        root((&factor * factor.transpose()).as_ref(), tolerance)
    };
    let mut factors = joined(parts.par_iter().map(free).collect::<Result<_>>()?);
    // The first round only finds the size of each kernel, so that the second need not leave the others free.
    for thorough in [false, true] {
        let (cavities, spans) = (Cavities::new(problem, &factors), Vec::from_iter(factors.spans()));
        let likely = |(part, span): (&Part, _)| {
            let own = cavities.of(part.columns.clone(), span)?;
            let equations = Some((own.design.as_ref(), own.data.as_ref()));
            let priors = match thorough {
                true => {
                    let family = part.priors.family(Evidence { equations, tolerance, share: SHARE })?;
                    posterior::with_endings(&own, family, part.priors.endings())?
                }
                false => part.priors.pilots(tolerance)?.into_iter().map(Prior::alone).collect(),
            };
            root(posterior::likely_prior(&own, priors)?.as_ref(), tolerance)
        };
        factors = joined(parts.par_iter().zip(spans).map(likely).collect::<Result<_>>()?);
    }
    Ok(factors)
}
