//! Whether another model would predict the steps clearly better than the one that was fitted.
//!
//! The `screen` shows whether it is worth asking. Only then is a model chosen as `--auto` would, and tried.

use super::auto::{CLEAR, Choice, choose};
use super::candidate::Candidate;
use super::forecast::COARSE;
use super::rules::Setting;
use super::sample::Sample;
use super::screen::is_suspect;
use super::{Tracks, result};
use crate::{Model, Result, Status, Verdict};

// All of these are tuned: see `benches/flocks.py` and `benches/zoo.py`.

/// The rows and the pairs of the comparison that decides.
const DECIDING: (usize, usize) = (1 << 15, 1 << 22);
/// A lead is a misfit from this share of what the model explains on.
const MATTERS: f64 = 0.1;

/// A model that is clearly better.
pub(crate) struct Rival {
    reason: String,
    /// Whether a fit with it has no misfit.
    mends: bool,
}

impl Rival {
    /// Other misfits are worth naming only if they would remain, or if they `stand` by themselves: agents with enough terms
    /// can imitate nearly any outside force.
    pub fn overrule(self, verdict: &mut Verdict, stand: bool) {
        verdict.reasons.retain(|_| !self.mends || stand);
        verdict.add_misfit(self.reason);
    }
}

/// For a model with every choice settled. If it `is_doubted` already, the screen is left out.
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
    let Choice { model: better, best: theirs, .. } = choose(tracks, said)?;
    let better = better.stepping(better.stepping.or(model.stepping));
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
    let ours = ours?;
    let [lead, doubt] = theirs?.lead(&ours, sample);
    let cause = if lead > CLEAR * doubt && lead > MATTERS * ours.signal {
        format!("Steps that were held out are predicted clearly better {}.", difference(model, better))
    } else if (walls, window, arena) != (model.walls, model.window, model.arena)
        && (arena.is_some() || model.is_of_agents())
    {
        "The agents meet walls, or the edges of the view, that the model does not have.".into()
    } else {
        return Ok(None);
    };
    let (options, is_tried) = (better.options(), better.is_of_agents());
    let mends = is_tried && result::status(tracks, better).is_ok_and(|own| own != Status::Misfit);
    let reason = match (is_tried, mends) {
        (true, true) => format!("{cause} Try {options}, as --auto would: a fit then has no misfit."),
        (true, false) => format!("{cause} But that model, {options}, is a misfit too."),
        (false, _) => format!("{cause} --auto would choose {options}."),
    };
    Ok(Some(Rival { reason, mends }))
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
