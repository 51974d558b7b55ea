//! ν from the data. Each way needs the drift, which is fitted given ν, so the two are found together by Newton's
//! method.

use faer::{Col, Mat};
use rayon::prelude::*;

use crate::base::statistics::log_sum;
use crate::equations::StepResiduals;
use crate::rules::Problem;
use crate::sketch::Residual;
use crate::{Estimate, Result, Sketch};

// The thresholds here are tuned, unless they say otherwise: see the error of ν in `benches/accuracy.py`.

/// Above this, an error in ν comes back almost whole through the drift, and the motion no longer fixes it.
pub(crate) const MAX_FEEDBACK: f64 = 0.8;
/// Residuals count up to this many variances, so that a few intervals in which the time rule fails do no harm.
const CLIPPED: f64 = 6.25;
/// Derived: the mean of a χ² with one degree of freedom that is clipped there, the share of the information that is
/// then left, and its median.
const CLIPPED_MEAN: f64 = 0.977_56;
const CLIPPED_EFFICIENCY: f64 = 0.9;
const MEDIAN: f64 = 0.455;
/// Faster modes are added while their feedback is below this, and their ν is less than so many standard deviations
/// above.
const SLOW_ENOUGH: f64 = 0.6;
const AGREEING: f64 = 3.0;
/// Fresh samples try these powers of two times their scale, and then so many values among those that have more than
/// this probability. If the largest has this probability, ν has no upper limit. Tuned: see `tests/fit/fresh.rs`.
const OCTAVES: std::ops::RangeInclusive<i32> = -12..=5;
const FINE_STEPS: u32 = 23;
const POSSIBLE: f64 = 1e-3;
const UNBOUNDED: f64 = 0.02;

#[derive(Debug, Clone, Copy)]
pub(crate) struct NuEstimate {
    pub value: f64,
    pub sd: f64,
    /// ν from the residuals of the present drift, and from the motion with no drift taken out.
    pub residual: f64,
    pub raw: f64,
    /// How much of a change in ν comes back through the drift. It is about dt over the relaxation time.
    pub feedback: f64,
}

impl NuEstimate {
    pub fn is_lost(self) -> bool {
        self.feedback >= MAX_FEEDBACK
    }

    fn newton(nu: f64, residual: f64, raw: f64, feedback: f64, count: f64) -> Self {
        // A drift that leaves more than this has only been fitted to noise, and more ν would make it worse without end.
        let residual = if raw > 0.0 { residual.min(raw / (1.0 - MAX_FEEDBACK)) } else { residual };
        let damped = feedback.clamp(-MAX_FEEDBACK, MAX_FEEDBACK);
        let value = (nu + (residual - nu) / (1.0 - damped)).clamp(residual / 2.0, 2.0 * residual);
        // The drift's trapezoid rule errs by the square of the feedback.
        let sd = value * (2.0 / count).sqrt().hypot(damped * damped / 12.0) / (1.0 - damped);
        Self { value, sd, residual, raw, feedback }
    }
}

/// What the noise of the motion is measured by.
pub(crate) enum Fluctuations<'a> {
    /// The steps of each group, and the part of their ν that is a localisation error.
    Steps(Vec<&'a StepResiduals>, Estimate),
    /// Without identities, the residuals of the slow modes, each with a row of its coefficients of c; and that part.
    Records(Mat<f64>, Vec<Residual>, Estimate),
}

impl<'a> Fluctuations<'a> {
    /// `None` if there are none.
    pub fn of(sketch: &Sketch, problem: &'a Problem, localisation: Estimate) -> Option<Self> {
        if problem.basis().setting.tracked {
            let groups = Vec::from_iter(problem.groups.iter().map(|group| &group.residuals));
            return groups.iter().any(|own| own.count > 0.0).then_some(Self::Steps(groups, localisation));
        }
        let sums = &problem.groups[0].sums;
        let records =
            Vec::from_iter(sketch.records.iter().filter_map(|record| Some((record, sums.maps.get(&record.segment)?))));
        let modes = Vec::from_iter(records.iter().flat_map(|(record, _)| &record.modes).copied());
        let (mut by_c, mut first) = (Mat::zeros(modes.len(), sums.unknowns.layout.len()), 0);
        for (record, maps) in records {
            for map in maps {
                let mut rows = by_c.subrows_mut(first, record.modes.len());
                rows += map.trial.after(record.by_c[map.receiver].0.transpose());
            }
            first += record.modes.len();
        }
        (first > 0).then_some(Self::Records(by_c, modes, localisation))
    }

    /// A better ν than the one for which each group's c, and its change with ν, were found.
    pub(super) fn improve<'b>(&self, nu: f64, mut forces: impl Iterator<Item = [&'b Col<f64>; 2]>) -> NuEstimate {
        match self {
            Self::Steps(groups, localisation) => {
                let (count, mut sums) = (groups.iter().map(|own| own.count).sum::<f64>(), Col::<f64>::zeros(3));
                for (own, [c, by_nu]) in groups.iter().zip(forces) {
                    let raw = own.squares(&Col::zeros(0));
                    sums +=
                        Col::from_iter([own.squares(c) / 2.0, raw / 2.0, own.widened(by_nu).transpose() * own.of(c)])
                            / count;
                }
                let (residual, raw) = ((sums[0] - localisation.value).max(0.0), sums[1] - localisation.value);
                let found = NuEstimate::newton(nu, residual, raw, sums[2], count);
                NuEstimate { sd: found.sd.hypot(localisation.sd), ..found }
            }
            Self::Records(by_c, modes, localisation) => {
                let [residuals, changes] = forces.next().expect("there is one group").map(|own| by_c * own);
                let mode = |(k, mode): (usize, &Residual)| Mode {
                    residual: residuals[k] + nu * mode.by_nu + mode.change,
                    by_nu: changes[k] + mode.by_nu,
                    own: *mode,
                };
                let found = of_modes(nu, modes.iter().enumerate().map(mode).collect(), localisation.value);
                NuEstimate { sd: found.sd.hypot(localisation.sd), ..found }
            }
        }
    }
}

/// A slow mode over one interval, under the present force.
#[derive(Clone, Copy)]
struct Mode {
    residual: f64,
    by_nu: f64,
    own: Residual,
}

/// The slowest modes are the surest. Faster ones are added while they are slow enough, and agree.
fn of_modes(nu: f64, mut modes: Vec<Mode>, localisation: f64) -> NuEstimate {
    let estimate = |chosen: &[Mode]| {
        let (count, variance) =
            (chosen.len() as f64, clipped_variance(chosen.iter().map(|mode| mode.residual.powi(2)).collect()));
        let kept = chosen.iter().filter(|mode| mode.residual.powi(2) < CLIPPED * variance);
        let feedback = kept.map(|mode| mode.residual * mode.by_nu).sum::<f64>() / count;
        let raw = chosen.iter().map(|mode| mode.own.change.powi(2)).sum::<f64>() / (2.0 * count);
        NuEstimate::newton(
            nu,
            (variance / 2.0 - localisation).max(variance / 20.0),
            raw,
            feedback,
            CLIPPED_EFFICIENCY * count,
        )
    };
    modes.sort_by(|a, b| a.own.degree.total_cmp(&b.own.degree));
    let mut classes = modes.chunk_by(|a, b| a.own.degree == b.own.degree);
    let mut chosen = classes.next().unwrap_or_default().to_vec();
    for class in classes {
        let (sure, next) = (estimate(&chosen), estimate(class));
        let chance = (2.0 / chosen.len() as f64 + 2.0 / class.len() as f64).sqrt();
        if next.feedback < SLOW_ENOUGH && (next.residual / sure.residual).ln() < AGREEING * chance {
            chosen.extend(class);
        }
    }
    // How much of the motion is noise is judged from all modes.
    let (found, all) = (estimate(&chosen), estimate(&modes));
    NuEstimate { raw: found.residual * all.raw / all.residual.max(f64::MIN_POSITIVE), ..found }
}

/// Huber's estimate of a normal variance.
fn clipped_variance(mut squares: Vec<f64>) -> f64 {
    let (count, middle) = (squares.len() as f64, squares.len() / 2);
    let mut variance = *squares.select_nth_unstable_by(middle, f64::total_cmp).1 / MEDIAN;
    for _ in 0..12 {
        variance = squares.iter().map(|square| square.min(CLIPPED * variance)).sum::<f64>() / (CLIPPED_MEAN * count);
    }
    variance
}

/// Fresh samples have no steps, so ν is found from the equations themselves, each ν with the noise that it implies.
/// A and D are noisy too. That pulls ν down if the size of the noise counts against it, and up if it does not, so
/// `evidences` gives both, and the estimate covers both. `None` if there is no upper limit.
pub(super) fn likeliest(scale: f64, evidences: impl Fn(f64) -> Result<[f64; 2]> + Sync) -> Result<Option<NuEstimate>> {
    let weigh = |values: Vec<f64>| -> Result<Vec<(f64, f64)>> {
        let logs: Vec<[f64; 2]> = values.par_iter().map(|&nu| evidences(nu)).collect::<Result<_>>()?;
        let totals = [0, 1].map(|kind| log_sum(logs.iter().map(|logs| logs[kind])));
        Ok(values
            .into_iter()
            .zip(logs)
            .map(|(nu, logs)| (nu, (logs[0] - totals[0]).exp().midpoint((logs[1] - totals[1]).exp())))
            .collect())
    };
    let coarse = weigh(OCTAVES.map(|step| scale * 2f64.powi(step)).collect())?;
    let likely = || coarse.iter().filter(|(_, weight)| *weight > POSSIBLE).map(|&(nu, _)| nu);
    let (low, high) = (likely().fold(f64::INFINITY, f64::min) / 2.0, 2.0 * likely().fold(0.0, f64::max));
    if coarse[coarse.len() - 1].1 > UNBOUNDED || low >= high {
        return Ok(None);
    }
    let fine =
        weigh((0..=FINE_STEPS).map(|step| low + (high - low) * f64::from(step) / f64::from(FINE_STEPS)).collect())?;
    let value: f64 = fine.iter().map(|(nu, weight)| weight * nu).sum();
    let variance: f64 = fine.iter().map(|(nu, weight)| weight * (nu - value).powi(2)).sum();
    let sd = (variance + ((high - low) / f64::from(FINE_STEPS)).powi(2) / 12.0).sqrt();
    Ok(Some(NuEstimate { value, sd, residual: value, raw: value, feedback: 0.0 }))
}
