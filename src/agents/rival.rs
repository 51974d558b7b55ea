//! Whether another model would predict the steps clearly better than the one that was fitted.
//!
//! A quick forecast with several terms thrown in at once shows whether it is worth asking. Only then is a model chosen as
//! `--auto` would, and tried.

use super::auto::choose;
use super::candidate::{Candidate, GLANCE};
use super::forecast::{COARSE, Forecast};
use super::judge::SURE;
use super::noise::{LAGS, Noise};
use super::rules::Setting;
use super::sample::Sample;
use super::scene::Neighbourhood;
use super::survey::Survey;
use super::{Tracks, result};
use crate::{Coupling, Model, Result, Status, Verdict};

// All of these are tuned: see `benches/flocks.py` and `benches/zoo.py`.

/// The rows and the pairs of the quick forecasts, and of the comparison that decides.
const QUICK: (usize, usize) = (1 << 12, 1 << 18);
const DECIDING: (usize, usize) = (1 << 15, 1 << 22);
/// The partners of the neighbourhoods that are thrown in, and the cells of their curves.
const PARTNERS: [usize; 2] = [5, 20];
const CELLS: usize = 2;
/// The standard errors, and the share of what is explained, from which a lead is worth a closer look.
const SUSPECT: (f64, f64) = (3.0, 0.05);
/// The share from which it is a misfit.
const MATTERS: f64 = 0.1;
/// The sum of the correlations of the residuals that suggests a drive.
const LASTING: f64 = 0.2;

/// A model that is clearly better.
pub(crate) struct Rival {
    reason: String,
    /// Whether a fit with it has no misfit.
    mends: bool,
}

impl Rival {
    /// Other misfits are worth naming only if they would remain.
    pub fn overrule(self, verdict: &mut Verdict) {
        let others = std::mem::take(&mut verdict.reasons)
            .into_iter()
            .filter(|_| verdict.status == Status::Misfit && !self.mends);
        *verdict = Verdict::of(others.chain([self.reason]).collect(), Vec::new());
    }
}

/// For a model with every choice settled. If it `is_doubted` already, the quick forecast is left out.
pub(crate) fn rival(tracks: &Tracks, model: Model, counts_self: bool, is_doubted: bool) -> Result<Option<Rival>> {
    let mut ours = Candidate::new(tracks, model);
    ours.neighbourhood.counts_self = counts_self;
    // Other fits take agents of constant speed for ones with friction.
    let is_steered = ours.speed.is_some() && !model.is_of_agents();
    if !(is_doubted || is_steered || is_suspect(tracks, ours)?) {
        return Ok(None);
    }
    let Model { walls, window, arena, confinement, centre, .. } = model;
    let said = Model { walls, window, arena, confinement, centre, auto: true, ..Model::default() };
    let (theirs, _) = choose(tracks, said)?;
    let better = theirs.settled(said);
    if !(better.is_of_agents() || model.is_of_agents()) {
        return Ok(None);
    }

    let sample = &Sample::affording(tracks, &ours, DECIDING.0, DECIDING.1);
    let Model { walls, window, arena, .. } = better;
    let walled = Candidate {
        model: Model { walls, window, arena, ..model },
        margin: theirs.margin,
        limit: theirs.limit,
        ..ours
    };
    let ours = Setting { tracks, sample, candidate: walled };
    let [ours, theirs] = [ours.with(ours.timed()?), ours.with(theirs)].map(|own| own.forecast(2 * COARSE));
    let cause = if leads(&theirs?, &ours?, sample, (SURE, MATTERS)) {
        format!("Steps that were held out are predicted clearly better {}.", difference(model, better))
    } else if (walls, window, arena) != (model.walls, model.window, model.arena)
        && (arena.is_some() || model.is_of_agents())
    {
        "The agents meet walls, or the edges of the view, that the model does not have.".into()
    } else {
        return Ok(None);
    };
    let mends = better.is_of_agents() && result::status(tracks, better).is_ok_and(|own| own != Status::Misfit);
    let outcome = if mends { ": a fit then has no misfit" } else { "" };
    Ok(Some(Rival { reason: format!("{cause} Try {}, as --auto would{outcome}.", better.options()), mends }))
}

fn leads(theirs: &Forecast, ours: &Forecast, sample: &Sample, (deviations, share): (f64, f64)) -> bool {
    let [lead, doubt] = theirs.lead(ours, sample);
    lead > deviations * doubt && lead > share * ours.signal
}

fn is_suspect(tracks: &Tracks, candidate: Candidate) -> Result<bool> {
    let sample = &Sample::affording(tracks, &candidate, QUICK.0, QUICK.1);
    let setting = Setting { tracks, sample, candidate };
    let ours = setting.forecast(COARSE)?;
    let noise = Noise::of(sample, &ours.live, &ours.residuals, tracks.dimension);
    let memory: f64 = (1..=LAGS).map(|lag| noise.correlation(lag)).sum();
    let matters = memory * noise.variance() * noise.count > SUSPECT.1 * LAGS as f64 * ours.signal;
    let is_walled = candidate.model.is_of_agents() && setting.enclosed(&ours) != candidate.model;
    if is_walled || (matters && memory > LASTING.max(SUSPECT.0 * (LAGS as f64 / noise.count).sqrt())) {
        return Ok(true);
    }

    let rich = Model { alignment: candidate.model.inertial, propulsion: candidate.model.inertial, ..candidate.model };
    let rich = setting.with(Candidate { model: rich, ..ours.candidate });
    let (survey, mut layouts) = (Survey::new(tracks, Neighbourhood::ALL, GLANCE), vec![rich.layout(COARSE)?]);
    let plain = Candidate { model: Model { propulsion: false, ..rich.candidate.model }, ..candidate };
    let reaches = PARTNERS.map(|own| plain.within(survey.radius(own as f64).min(plain.limit)));
    let sum = Neighbourhood { coupling: Coupling::Sum, ..reaches[1] };
    for own in [plain.among(PARTNERS[0]), sum].into_iter().chain(reaches) {
        layouts.extend(setting.with(plain.feeling(own)).layout(CELLS).ok().map(|own| own.of_pairs()));
    }
    let theirs = setting.with(ours.candidate).forecast_from(&layouts)?;
    Ok(leads(&theirs, &ours, sample, SUSPECT))
}

/// What a better model has, or lacks.
fn difference(ours: Model, theirs: Model) -> String {
    let ways = [
        (theirs.inertial && !ours.inertial, "with inertia"),
        (ours.inertial && !theirs.inertial, "without inertia"),
        (theirs.alignment && !ours.alignment, "with alignment"),
        (theirs.propulsion && theirs.inertial && !(ours.propulsion && ours.inertial), "with control of the speed"),
        (
            theirs.propulsion && !theirs.inertial && (ours.inertial || !ours.propulsion),
            "with a drive for each particle",
        ),
        (theirs.nearest.is_some() && theirs.nearest != ours.nearest, "by a fixed number of nearest neighbours"),
        (
            theirs.is_averaged() && theirs.nearest.is_none() && (ours.nearest.is_some() || !ours.is_averaged()),
            "by the mean over the neighbours within a reach",
        ),
        (ours.is_averaged() && !theirs.is_averaged(), "by a sum over the pairs"),
        (theirs.view.is_some() && theirs.view != ours.view, "with a field of view"),
        (theirs.confinement != ours.confinement, "with an outside force"),
    ];
    let ways = Vec::from_iter(ways.into_iter().filter_map(|(differs, words)| differs.then_some(words)));
    if ways.is_empty() { "with another range of the forces".into() } else { ways.join(" and ") }
}
