//! From tracks and a model to a fit.

use super::Tracks;
use super::candidate::Candidate;
use super::estimate::{Estimate, plan};
use super::judge::SURE;
use super::layout::Term;
use super::rules::Setting;
use super::sample::Sample;
use crate::base::rounded;
use crate::base::statistics::Z;
use crate::fit::{FORMAT, NO_FORCE, VAGUE};
use crate::{
    Allowance, Cause, Coupling, Data, Diffusion, Fit, Fitted, Given, Interaction, Kernel, Model, Outside, Point,
    Result, SpeciesDiffusion, Spectrum, Status, Stepping, Verdict,
};

/// The rows and the pairs from which the stepping and the errors of the positions are settled.
const TIMED: (usize, usize) = (1 << 15, 1 << 21);
/// Fewer rows than this show little, whatever the band says.
const FEW: usize = 200;
/// A reach is well known to this share of it, and a given ν is right to that one.
const KNOWN: f64 = 0.05;
const OTHER_NU: f64 = 0.25;

/// Whether a fit with a model would have a misfit of its own.
pub(super) fn status(tracks: &Tracks, model: Model) -> Result<Status> {
    Ok(fit(tracks, model, Given::default(), Data::default())?.0.verdict.status)
}

/// The fit of a model of agents, and whether its residuals have a memory.
pub(crate) fn fit(tracks: &Tracks, model: Model, given: Given, data: Data) -> Result<(Fit, bool)> {
    let (candidate, reach) = settle(tracks, model)?;
    let (layout, sample) = &plan(tracks, &candidate)?;
    let estimate = &Estimate::new(Setting { tracks, sample, candidate }, layout)?;
    let (mut tables, mut weak) = (estimate.tables(), Vec::new());
    let allowances = Vec::from_iter(other_stepping(estimate, &mut tables, &mut weak)?);
    let (explained, map) = rayon::join(|| estimate.explained(), || estimate.force_map());
    let ((explained, shifted), (force_map, anisotropy)) = (explained?, map?.unzip());
    let of = |is_wanted: fn(&Term) -> bool| tables.iter().filter(move |own| is_wanted(&own.0)).map(|own| own.1.clone());
    let kernels = Vec::from_iter(of(|own| matches!(own, Term::Force(_))));

    let p_value = estimate.p_value.max(shifted.unwrap_or(0.0));
    let edge = |own: &Kernel| own.mean_square(|_, phi, sd| phi.abs() + Z * sd).sqrt();
    let ruled_out = (p_value > NO_FORCE).then(|| kernels.iter().map(edge).fold(0.0, f64::max));
    weak.extend(weaknesses(estimate, &tables, p_value, reach));
    let (found, localisation) = estimate.diffusion();
    let mut misfits = estimate.misfits(anisotropy.as_ref());
    misfits.extend(
        given
            .nu
            .filter(|nu| (nu - found.value).abs() > (OTHER_NU * nu.max(found.value)).max(SURE * found.sd) && *nu > 0.0)
            .map(|nu| {
                format!("The steps show ν = {}, and {nu} was given. Try leaving out --nu.", rounded(found.value, 3))
            }),
    );
    let nu = Diffusion {
        value: given.nu.or(Some(found.value)),
        sd: given.nu.is_none().then_some(found.sd),
        estimated: given.nu.is_none(),
    };
    let of_species = |(species, ratio): (&String, &f64)| SpeciesDiffusion {
        species: species.clone(),
        value: ratio * nu.value.unwrap_or(0.0),
        sd: nu.sd.map(|sd| ratio * sd * (tracks.kinds() as f64).sqrt()),
    };

    let own = candidate.neighbourhood;
    let fit = Fit {
        format: FORMAT,
        data: Data { pairs: Some((layout.partners * sample.len() as f64 / 2.0) as u64), ..data },
        model: Fitted {
            coupling: own.coupling,
            counts_self: own.counts_self,
            cutoff: own.cutoff,
            stepping: candidate.stepping,
            speed: candidate.speed.map(|own| own * tracks.unit / tracks.dt),
            ..Fitted::of(model, tracks.dimension)
        },
        nu,
        nu_by_species: tracks.species.iter().zip(&estimate.variances).map(of_species).collect(),
        friction: estimate.friction(),
        localisation,
        kernels,
        alignment: of(|own| matches!(own, Term::Alignment(_))).map(Into::into).collect(),
        propulsion: of(|own| *own == Term::Speed).next().map(Into::into),
        drive: estimate.drive(),
        force_map,
        compared: Vec::new(),
        allowances,
        at: None,
        solver: Default::default(),
        spectrum: Spectrum::empty(layout.curves[0].density.hull()),
        hypothesis: None,
        confinement: (estimate.drift().map(|velocity| Outside::Drift { velocity })).or(of(|own| *own == Term::Well)
            .next()
            .map(|pull| Outside::Radial { pull, centre: Point::new(&layout.centre).ok() })),
        interaction: Some(Interaction { p_value, ruled_out, shifted: shifted.is_some() }),
        explained: Some(explained),
        verdict: Verdict::of(misfits, weak),
        warnings: remarks(estimate, reach),
        diagnostics: Default::default(),
        previews: Default::default(),
    };
    Ok((fit, estimate.has_memory()))
}

/// Finds what the model leaves to the data: the margin of the walls, the reach, the stepping and the errors.
fn settle(tracks: &Tracks, model: Model) -> Result<(Candidate, Option<crate::Estimate>)> {
    let (mut candidate, mut reach) = (Candidate::new(tracks, model), None);
    if candidate.neighbourhood.coupling == Coupling::Neighbours && model.nearest.is_none() {
        (candidate, reach) = match model.cutoff {
            Some(_) => (candidate.with_counting(tracks)?, None),
            None => candidate.with_reach(tracks).map(|(own, reach)| (own, Some(reach)))?,
        };
    }
    let sample = &Sample::affording(tracks, &candidate, TIMED.0, TIMED.1);
    Ok((Setting { tracks, sample, candidate }.timed()?.with_margin(tracks)?, reach))
}

/// If the stepping is not known, stretches the bands to hold the curves of the other kind.
fn other_stepping(
    estimate: &Estimate,
    tables: &mut [(Term, Kernel)],
    weak: &mut Vec<String>,
) -> Result<Option<Allowance>> {
    let (setting, candidate) = (estimate.setting, estimate.setting.candidate);
    if candidate.stepping != Stepping::Either {
        return Ok(None);
    }
    let stepping = if candidate.is_stepped() { Stepping::Continuous } else { Stepping::Discrete };
    let others = Estimate::new(setting.with(Candidate { stepping, ..candidate }), estimate.layout)?.tables();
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

fn weaknesses(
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
    findings.into_iter().filter_map(|(holds, words)| holds.then(|| words.into())).collect()
}

fn remarks(estimate: &Estimate, reach: Option<crate::Estimate>) -> Vec<String> {
    let Setting { tracks, sample, candidate } = estimate.setting;
    let seen = tracks.slots.iter().filter(|own| own.is_seen).count();
    let percent = |part: usize, whole: usize| rounded(100.0 * part as f64 / whole as f64, 2);
    let remarks = [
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
