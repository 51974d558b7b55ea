//! What a reader of a fit of agents must know though nothing speaks against it: why it is weak, and what was left out.

use super::candidate::Candidate;
use super::estimate::Estimate;
use super::layout::Term;
use super::rules::Setting;
use crate::base::rounded;
use crate::fit::{NO_FORCE, VAGUE};
use crate::{Allowance, Cause, Kernel, Result, Stepping};

/// Fewer rows than this show little, whatever the band says.
const FEW: usize = 200;
/// A reach is well known to this share of it.
const KNOWN: f64 = 0.05;

/// If the stepping is not known, stretches the bands to hold the curves of the other kind.
pub(super) fn other_stepping(
    estimate: &Estimate,
    tables: &mut [(Term, Kernel)],
    weak: &mut Vec<String>,
) -> Result<Option<Allowance>> {
    let (setting, candidate) = (estimate.setting, estimate.setting.candidate);
    if candidate.stepping != Stepping::Either {
        return Ok(None);
    }
    let stepping = if candidate.is_stepped() { Stepping::Continuous } else { Stepping::Discrete };
    let others = Estimate::new(setting.with(Candidate { stepping, ..candidate }), estimate.layout)?.tables(0.0);
    let shifts = Vec::from_iter(tables.iter_mut().zip(&others).map(|((_, ours), (_, theirs))| ours.stretch_to(theirs)));
    let size = tables[0].1.mean_square(|_, phi, _| phi).sqrt();
    if estimate.p_value <= NO_FORCE && shifts[0] > VAGUE / 2.0 * size {
        weak.push(format!(
            "The data cannot tell steps from continuous motion, and that changes the force by {:.0}%. Give --discrete or \
             --continuous.",
            100.0 * shifts[0] / size
        ));
    }
    Ok(Some(Allowance { cause: Cause::Stepping, width: shifts[0] }))
}

pub(super) fn weaknesses(
    estimate: &Estimate,
    tables: &[(Term, Kernel)],
    p_value: f64,
    reach: Option<crate::Estimate>,
) -> Vec<String> {
    let is_known =
        |(_, own): &(Term, Kernel)| own.mean_square(|_, _, sd| sd) < VAGUE * VAGUE * own.mean_square(|_, phi, _| phi);
    let is_found = estimate.p_value <= NO_FORCE;
    let is_vague = estimate.equations.count() < FEW
        || (is_found && !tables[..estimate.layout.pairs().count()].iter().any(is_known));
    let findings = [
        (is_vague, "The bands are about as wide as the pair terms are large. Add frames, runs or particles."),
        (
            is_found && p_value > NO_FORCE,
            "The pair terms explain hardly more than they do for the same tracks shifted in time, so they may stand for a \
             flow, a wall or a goal that all agents share. Add runs with other starts or other numbers of agents.",
        ),
        (
            is_found && reach.is_some_and(|own| own.sd > KNOWN * own.value),
            "The data show no sharp reach, and the bands do not allow for that. Give one with --cutoff, or try --auto.",
        ),
    ];
    findings.into_iter().filter(|own| own.0).map(|own| own.1.into()).collect()
}

pub(super) fn remarks(estimate: &Estimate, reach: Option<crate::Estimate>, one_by_one: bool) -> Vec<String> {
    let Setting { tracks, sample, candidate } = estimate.setting;
    let seen = tracks.slots.iter().filter(|own| own.is_seen).count();
    let percent = |part: usize, whole: usize| rounded(100.0 * part as f64 / whole as f64, 2);
    let remarks = [
        one_by_one.then(|| {
            "the agents seem to be moved one by one; the curves are those of the nearest law that moves all at once"
                .into()
        }),
        reach.map(|own| {
            format!("the reach was found from the data: {} ± {}", rounded(own.value, 5), rounded(own.sd, 1))
        }),
        (seen < tracks.len()).then(|| {
            format!(
                "{}% of the positions are missing for a few frames; they were interpolated as partners, and not fitted",
                percent(tracks.len() - seen, tracks.len())
            )
        }),
        (tracks.uneven > 0.0).then(|| {
            format!(
                "{}% of the intervals between frames differ from the usual one, and were left out",
                rounded(100.0 * tracks.uneven, 2)
            )
        }),
        (sample.len() < seen).then(|| {
            format!(
                "the steps of {}% of the positions were fitted, with all others as partners",
                percent(sample.len(), seen)
            )
        }),
        (candidate.margin > 0.0).then(|| {
            format!("the walls act up to {} away, and steps from there were left out", rounded(candidate.margin, 3))
        }),
        (candidate.speed.is_some() && candidate.model.propulsion)
            .then(|| "the speed is constant, so there is no control of it to fit".into()),
    ];
    remarks.into_iter().flatten().collect()
}
