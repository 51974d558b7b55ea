//! Decides, frame by frame, which particles to take and with which terms.
//!
//! E can be differenced only between frames that hold the same particles on the same grid. A run therefore falls
//! into *stretches* in which neither changes. Where one does, the frame at the joint is measured once for each side.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::bulk::{Bulk, LENGTHS, TINY};
use super::inertial::{self, Lookback};
use super::moves::AROUND;
use super::need::Need;
use super::task::{Seen, Task};
use super::{Steps, fresh};
use crate::model::{Terms, Tracking};
use crate::{Confinement, Frame, Model, Sampling, Species, since};

/// Tiny frames are seen in detail up to this many, and one in so many after that: without identities, when each says
/// little about ν, and with them.
const DETAILED: [(u64, u64); 2] = [(2048, 48), (512, 256)];

/// Steps get a close look up to this many coordinates, which give the error of measurement to 1% of a step's
/// variance, and one in so many after that.
const CLOSELY: (u64, u64) = (1 << 16, 32);

/// What is to be measured.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Plan {
    pub tasks: Vec<Task>,
    pub bulks: Vec<Bulk>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Planner {
    /// All terms so far, those used last at the front.
    terms: Vec<Arc<Terms>>,
    previous: Option<Seen>,
    /// The last task, unless a bulk came after it, and the run and number of the last frame planned.
    last: Option<Task>,
    reached: Option<(u64, u64)>,
    /// Intervals planned in detail, and in bulk.
    intervals: [u64; 2],
    /// A task that waits to learn whether another frame follows.
    #[serde(deserialize_with = "since::two")]
    waiting: Option<Task>,
    /// The frame before the next interval.
    #[serde(deserialize_with = "since::two")]
    earlier: Option<Seen>,
    /// Coordinates whose steps were tracked, and those of them that had a close look.
    #[serde(deserialize_with = "since::two")]
    tracked: [u64; 2],
    /// All species, once some frame has had several.
    #[serde(deserialize_with = "since::two")]
    sources: Vec<String>,
    #[serde(deserialize_with = "since::two")]
    lookback: Lookback,
    /// For the user.
    #[serde(skip)]
    pub remark: Option<String>,
}

impl Planner {
    /// A task may be held back until the next call.
    pub fn plan(&mut self, model: Model, followed: bool, species: &[String], mut seen: Vec<Seen>) -> Plan {
        let (mut plan, followed) = (Plan::default(), followed && model.sampling == Sampling::Trajectory);
        let mixed = |seen: &Seen| seen.frame.species().is_some_and(|species| species.names().len() > 1);
        if !model.angular && (!self.sources.is_empty() || seen.iter().any(mixed)) {
            self.sources = species.to_vec();
        }
        if model.sampling == Sampling::Equilibrium {
            let tasks = seen
                .into_iter()
                .filter_map(|now| Some(Task::new(self.terms(model, &now, now.need, Tracking::None)?, now, false)));
            return Plan { tasks: tasks.filter(|task| task.counted).collect(), bulks: Vec::new() };
        }
        if model.inertial {
            let mut lookback = std::mem::take(&mut self.lookback);
            self.remark = lookback
                .advance(seen, |frames, tracking| plan.tasks.extend(self.accelerating(model, frames, tracking)));
            self.lookback = lookback;
            return plan;
        }
        plan.tasks.extend(self.waiting.take());
        seen.splice(..0, self.previous.take());
        let mut rest = &seen[..];
        while rest.len() > 1 {
            let (even, (first, later)) = (even_stretch(rest), DETAILED[usize::from(followed)]);
            let wanted =
                model.sampling == Sampling::Trajectory && self.intervals[0] >= first + self.intervals[1] / later;
            if !(wanted && even >= LENGTHS.0 && self.bulk(model, followed, &rest[..even], &mut plan.bulks)) {
                rest[..even.max(2)]
                    .windows(2)
                    .for_each(|ends| self.interval(model, followed, &ends[0], &ends[1], &mut plan.tasks));
            }
            rest = &rest[even.max(2) - 1..];
        }
        self.previous = seen.pop();
        self.waiting = plan.tasks.pop_if(|last| last.followed);
        plan
    }

    /// The task that was held back, now that no frame follows.
    pub fn finish(&mut self) -> Option<Task> {
        self.waiting.take()
    }

    fn accelerating(&mut self, model: Model, frames: &[Seen], tracking: Tracking) -> Option<Task> {
        let (before, now, after) = (&frames[..AROUND[0]], &frames[AROUND[0]], &frames[AROUND[0] + 1..]);
        let [before, after] =
            [before, after].map(|some| some.iter().map(|seen| Arc::clone(&seen.frame)).collect::<Vec<_>>());
        let task = Task::new(self.terms(model, now, now.need, tracking)?, now.clone(), true);
        let all = inertial::population(&before[AROUND[0] - 1], &now.frame, &after[0]);
        Some(Task { population: if model.is_averaged() { task.population } else { all }, before, after, ..task })
    }

    fn interval(&mut self, model: Model, followed: bool, before: &Seen, now: &Seen, tasks: &mut Vec<Task>) {
        let (need, tracking) = (before.need.and(now.need), tracking(followed));
        let earlier = self.earlier.replace(before.clone()).filter(|earlier| followed && earlier.is_followed_by(before));
        if !before.is_followed_by(now) {
            // The first frame of a run that is sliced chooses the terms, as it does for the whole run.
            return drop(
                (!before.counted && before.index == 0).then(|| self.terms(model, before, before.need, tracking)),
            );
        }
        let ends =
            if followed { [before.shared_with(now), now.shared_with(before)] } else { [before.clone(), now.clone()] };
        let fewest = if model.sampling == Sampling::Independent { fresh::SMALLEST } else { 2 };
        let usable = ends.iter().all(|end| end.frame.len() >= fewest);
        let Some(terms) = usable.then(|| self.terms(model, before, need, tracking)).flatten() else { return };
        let union = population(&terms, [&before.frame, &now.frame, &ends[0].frame]);
        let [first, second] = ends.map(|end| {
            let task = Task::new(Arc::clone(&terms), end, followed);
            Task { population: if followed { union } else { task.population }, ..task }
        });
        let repeated = self.reached.replace((now.run, now.index)) == Some((before.run, before.index));
        let close = followed && self.tracked[1] < CLOSELY.0 + self.tracked[0] / CLOSELY.1;
        let rows = (first.frame.positions.len() / Steps::stride(&first.frame, &terms)) as u64;
        self.tracked = [self.tracked[0] + rows, self.tracked[1] + u64::from(close) * rows];
        let [behind, ahead] = [&first, &second].map(|end| Vec::from_iter(followed.then(|| Arc::clone(&end.frame))));
        let second = Task { continues: true, before: behind, close, ..second };
        let same = |last: Task| {
            let ids = (last.frame.ids() == first.frame.ids(), last.population == first.population);
            last.followed == followed
                && ids == (true, true)
                && (Arc::ptr_eq(&last.terms, &terms) || last.terms == terms)
        };
        if !(self.last.replace(second.clone()).is_some_and(same) && repeated) {
            tasks.push(Task { repeated, before: Vec::from_iter(earlier.map(|seen| seen.frame)), ..first });
        }
        if let Some(start) = tasks.last_mut() {
            start.after = ahead;
        }
        tasks.push(second);
        self.intervals[0] += 1;
    }

    fn bulk(&mut self, model: Model, followed: bool, stretch: &[Seen], bulks: &mut Vec<Bulk>) -> bool {
        let (first, last) = (&stretch[0], &stretch[stretch.len() - 1]);
        let need = stretch.iter().fold(first.need, |need, seen| need.and(seen.need));
        let Some(mut terms) = self
            .terms(model, first, need, self::tracking(followed))
            .filter(|terms| terms.suit_bulk())
            .map(Arc::unwrap_or_clone)
        else {
            return false;
        };
        if model.confinement != Confinement::General {
            terms.field.modes.truncate(terms.field.periodic.len());
        }
        let dt = (last.frame.time - first.frame.time) / (stretch.len() - 1) as f64;
        let alike = |bulk: &Bulk| bulk.particles() == first.frame.len() && is_same(bulk.dt, dt) && *bulk.terms == terms;
        let at = bulks.iter().position(alike).unwrap_or_else(|| {
            bulks.push(Bulk {
                terms: Arc::new(terms),
                dt,
                kinds: Default::default(),
                repeated: 0,
                next: Default::default(),
            });
            bulks.len() - 1
        });
        bulks[at].add(stretch);
        bulks[at].repeated += u64::from(self.reached.replace((last.run, last.index)) == Some((first.run, first.index)));
        self.intervals[1] += stretch.len() as u64 - 1;
        self.last = None;
        true
    }

    /// `None` if there is nothing to learn: no pair, or none apart.
    fn terms(&mut self, model: Model, seen: &Seen, need: Need, tracking: Tracking) -> Option<Arc<Terms>> {
        if seen.frame.len() < 2 {
            return None;
        }
        let (sources, centre) = (&self.sources, &seen.extent.centre);
        // Frames without species among frames with several are kept apart, and refused when the sketch is solved.
        let own = seen.frame.species().filter(|_| !model.angular).map(Species::names);
        let sources = own.map_or(&[][..], |own| if sources.is_empty() { own } else { sources });
        let suits = |terms: &Arc<Terms>| {
            terms.tracking == tracking && terms.sources == sources && need.is_met_by(terms, centre)
        };
        match self.terms.iter().position(suits) {
            Some(found) => self.terms[..=found].rotate_right(1),
            None => self.terms.insert(0, Arc::new(need.terms(model, &seen.frame, centre, tracking, sources)?)),
        }
        Some(Arc::clone(&self.terms[0]))
    }
}

fn tracking(followed: bool) -> Tracking {
    if followed { Tracking::Steps } else { Tracking::None }
}

/// How many particles interact, given two frames and the particles that they share.
///
/// One that a frame lacks was most likely there all along, unless it is at an edge, where particles do come and go.
/// An average over the neighbours that were seen needs no scaling up.
fn population(terms: &Terms, frames: [&Frame; 3]) -> usize {
    let is_inside =
        |frame: &Frame, particle: usize| terms.taper.as_ref().is_none_or(|taper| taper.weight(frame, particle) > 0.0);
    let inside = |frame: &Frame| (0..frame.len()).filter(|&particle| is_inside(frame, particle)).count();
    let [before, now, shared] = frames;
    if terms.averaged || before.len() + now.len() == 2 * shared.len() {
        return shared.len();
    }
    let new = (0..now.len()).filter(|&particle| now.row_in(before, particle).is_none() && is_inside(now, particle));
    let (both, gone, new) = (inside(shared).max(1) as f64, inside(before) - inside(shared), new.count());
    // As in mark and recapture, this counts those that both frames lack too.
    (shared.len() as f64 * (1.0 + gone as f64 / both) * (1.0 + new as f64 / both)).round() as usize
}

/// How many of the leading frames are tiny and evenly spaced, and hold the same particles.
fn even_stretch(seen: &[Seen]) -> usize {
    let (first, dt) = (&seen[0].frame, seen[1].frame.time - seen[0].frame.time);
    let alike = |ends: &&[Seen]| {
        let (before, now) = (&ends[0], &ends[1]);
        let same = now.frame.len() == first.len() && now.frame.ids() == first.ids() && first.positions.len() <= TINY;
        same && before.counted
            && now.counted
            && before.is_followed_by(now)
            && is_same(now.frame.time - before.frame.time, dt)
    };
    1 + seen.windows(2).take(LENGTHS.1 - 1).take_while(alike).count()
}

pub(super) fn is_same(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-7 * a
}
