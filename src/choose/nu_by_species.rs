//! Species that differ in their noise. Itô's formula for the particles of one has that one's ν.

use super::thresholds::SURE;
use crate::base::rounded;
use crate::rules::Problem;
use crate::solve::Solution;

/// A difference counts from this share on, beyond what chance explains. And where less than this share of the steps is
/// noise, what is left of them is the error of the fit. Both are tuned: see `tests/fit/species.rs`.
const MATTERS: f64 = 0.05;
const NOISY: f64 = 0.05;

/// The ν of each group over the mean, from their steps less a localisation error of this variance. Empty if one ν will
/// do.
pub(super) fn ratios(problem: &Problem, solution: &Solution, localisation: f64) -> Vec<f64> {
    let (overall, of_errors) = (problem.overall(), localisation / problem.overall().dt);
    let each =
        problem.groups.iter().zip(solution.means()).map(|(own, c)| (own.residuals.squares(c), own.residuals.count));
    let each: Vec<(f64, f64)> = each.collect();
    let nu = |(squares, count): (f64, f64)| squares / (2.0 * count) - of_errors;
    let mean = nu(each.iter().fold((0.0, 0.0), |sum, own| (sum.0 + own.0, sum.1 + own.1)));
    let differs =
        |&own: &(f64, f64)| (nu(own) - mean).abs() > MATTERS * mean + SURE * (mean + of_errors) * (2.0 / own.1).sqrt();
    let is_noise = mean * overall.coordinates > NOISY * overall.dt * problem.force_squared(solution.means());
    if !(is_noise && each.iter().any(differs)) {
        return Vec::new();
    }
    each.into_iter().map(|own| if own.1 > 0.0 { nu(own).max(0.0) / mean } else { 1.0 }).collect()
}

pub(super) fn remark(problem: &Problem, nu: f64) -> String {
    let own = |own: &crate::equations::NormalEquations| {
        Some(format!("{} for {:?}", rounded(own.nu_ratio * nu, 3), own.unknowns().receiver.as_ref()?))
    };
    format!("ν is {}; the fit allows for that", Vec::from_iter(problem.groups.iter().filter_map(own)).join(", "))
}
