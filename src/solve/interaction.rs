//! The test of "no pair force at all".
//!
//! Without one, the white equations hold only noise, once the outside force is left free. They are read along the modes
//! of a smooth prior, from the best seen on, which were fixed before any data. A force may show in the first few modes,
//! or in many, so several numbers of them are tried.

use faer::Col;

use super::Solution;
use crate::Result;
use crate::base::Tiles;
use crate::base::linalg::{eigen, gram};
use crate::base::statistics::{beyond, deviations};
use crate::equations::Whitened;

/// The modes that are tried, for each kernel.
const COUNTS: [usize; 3] = [2, 6, 16];
/// So many independent tests give the same smallest p as these nested ones. Derived by simulating χ².
const INDEPENDENT: f64 = 2.4;
/// A mode that is seen less than this share as well as the first is lost in rounding. Derived.
const FAINTEST: f64 = 1e-10;

/// One mode of the white equations.
#[derive(Clone, Copy)]
pub(super) struct Score {
    /// How well the data see it.
    strength: f64,
    /// Its data, which without a pair force are a standard normal deviate, and how those change with ν.
    pub value: f64,
    pub by_nu: f64,
}

/// For the equations of the pair force alone, and the factor of a prior.
pub(super) fn scores(problem: &Whitened, prior: &Tiles) -> Result<Vec<Score>> {
    let seen = prior.after(problem.design.as_ref());
    let (strengths, vectors) = eigen(gram(seen.as_ref()).as_ref())?;
    let [values, by_nu] = [&problem.data, &problem.by_nu].map(|own| vectors.transpose() * (seen.transpose() * own));
    let least = FAINTEST * strengths.last().copied().unwrap_or(0.0);
    let score = |(k, strength): (usize, f64)| {
        (strength > least).then(|| Score {
            strength,
            value: values[k] / strength.sqrt(),
            by_nu: by_nu[k] / strength.sqrt(),
        })
    };
    Ok(strengths.iter().copied().enumerate().filter_map(score).collect())
}

impl Solution {
    /// The chance of so strong a sign of pair forces if there were none, among so many `kernels`.
    pub fn p_value(&self, kernels: usize) -> f64 {
        p_value(self.scores.clone(), self.estimate.filter(|_| self.estimated).map_or(0.0, |own| own.sd), kernels)
    }
}

/// The same from the scores, and the standard deviation of ν.
pub(super) fn p_value(mut scores: Vec<Score>, sd: f64, kernels: usize) -> f64 {
    scores.sort_by(|a, b| b.strength.total_cmp(&a.strength));
    let chance = |count: usize| {
        let some = &scores[..scores.len().min(count * kernels)];
        let [values, doubt] =
            [|own: &Score| own.value, |own: &Score| own.by_nu].map(|part| Col::from_iter(some.iter().map(part)));
        // An error in ν moves all modes together.
        let shared = (sd * (values.transpose() * &doubt)).powi(2) / (1.0 + sd * sd * doubt.squared_norm_l2());
        if some.is_empty() {
            1.0
        } else {
            beyond(deviations((values.squared_norm_l2() - shared).max(0.0), some.len() as f64))
        }
    };
    -(INDEPENDENT * (-COUNTS.map(chance).into_iter().fold(1.0, f64::min)).ln_1p()).exp_m1()
}
