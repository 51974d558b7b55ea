//! Species that differ in their noise. Itô's formula for the particles of one has that one's ν.

use std::collections::BTreeMap;

use faer::Col;

use super::solution::Solution;
use super::system::{Part, System};
use super::tracks::SURE;
use crate::model::Terms;
use crate::report::rounded;
use crate::sketch::TURNS;

/// A difference counts from this share on, beyond what chance explains.
const MATTERS: f64 = 0.05;

/// The ν of each species, and their mean over the particles. The default is one ν for all.
#[derive(Default)]
pub(super) struct Noises(BTreeMap<String, f64>, f64);

impl Noises {
    /// From the steps, less an error of measurement with the variance `blur`. `None` if one ν will do.
    pub fn of(system: &System, parts: &[Part], solution: &Solution, blur: f64) -> Option<Self> {
        let (mut sums, c) = (BTreeMap::<&String, [f64; 2]>::new(), &solution.pair.mean);
        for part in parts.iter().filter(|part| system.common.kernels.len() > 1 && part.segment.steps.count > 0.0) {
            let (terms, steps, own) = (&part.segment.terms, &part.segment.steps, system.trials.get(&part.number)? * c);
            let moving = |first: usize| {
                part.blocks.iter().map(|(_, block)| block.laplacian[first + terms.move_columns().start]).sum::<f64>()
            };
            let all: f64 = terms.receivers().map(moving).sum();
            for (kind, (name, first)) in terms.sources.iter().zip(terms.receivers()).enumerate() {
                let z: Col<f64> =
                    own.iter().skip(first).take(terms.len()).copied().chain(TURNS.map(|_| 0.0)).chain([1.0]).collect();
                let [squares, count] = sums.entry(name).or_default();
                *squares += z.transpose() * steps.moments.subrows(kind * z.nrows(), z.nrows()) * &z;
                *count += steps.count * moving(first) / all;
            }
        }
        sums.retain(|_, [_, count]| *count > 0.0);
        let nu = |[squares, count]: [f64; 2]| squares / (2.0 * count) - blur / system.dt;
        let mean = nu(sums.values().copied().reduce(|a, b| [a[0] + b[0], a[1] + b[1]])?);
        let differs = |&own: &[f64; 2]| {
            (nu(own) - mean).abs() > MATTERS * mean + SURE * (mean + blur / system.dt) * (2.0 / own[1]).sqrt()
        };
        // Where the steps are nearly all drift, what is left of them is the error of the fit.
        let is_noise = mean * system.coordinates > MATTERS * system.dt * system.force_squared(c);
        (is_noise && sums.values().any(differs))
            .then(|| Self(sums.into_iter().map(|(name, own)| (name.clone(), nu(own).max(0.0))).collect(), mean))
    }

    /// For each row of a segment's sums, its ν over the mean.
    pub fn by_row(&self, terms: &Terms) -> Col<f64> {
        let ratio = |row: usize| Some(self.0.get(terms.sources.get(row / terms.width())?)? / self.1);
        Col::from_fn(terms.shape().0, |row| ratio(row).unwrap_or(1.0))
    }

    pub fn remark(&self) -> String {
        let each: Vec<String> = self.0.iter().map(|(name, &nu)| format!("{} for {name:?}", rounded(nu, 3))).collect();
        format!("ν is {}; the fit allows for that, and a simulation gives all species the mean", each.join(", "))
    }
}
