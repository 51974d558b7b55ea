//! Decides, frame by frame, which particles to take and with which terms.
//!
//! E can be differenced only between frames that hold the same particles on the same grid. A run therefore falls
//! into *stretches* in which neither changes. Where one does, the frame at the joint is measured once for each side.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::bulk::{Bulk, LENGTHS, TINY};
use super::fresh;
use super::need::Need;
use crate::frame::Extent;
use crate::model::Terms;
use crate::{Confinement, Frame, Model, Sampling};

/// Tiny frames are seen in detail up to this many, and one in so many after that: without identities, when each says
/// little about ν, and with them.
const DETAILED: [(u64, u64); 2] = [(2048, 48), (512, 256)];

/// A frame to be measured.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Task {
    pub frame: Arc<Frame>,
    pub extent: Arc<Extent>,
    pub terms: Arc<Terms>,
    pub run: u64,
    /// The frame's number in its run.
    pub index: u64,
    /// How many particles interact, including those that are left out of the frame.
    pub population: usize,
    /// Whether the frame, and the interval after it, belong to the sketch. Others serve only the time rule.
    pub counted: bool,
    /// Whether its identities are used.
    pub followed: bool,
    /// Whether the task before it is the other end of an interval.
    pub continues: bool,
    /// Whether the frame was measured already, at the end of another stretch.
    pub repeated: bool,
}

/// A frame as it came.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Queued {
    pub run: u64,
    pub index: u64,
    pub counted: bool,
    pub frame: Arc<Frame>,
}

/// The same, with what it needs.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Seen {
    run: u64,
    index: u64,
    counted: bool,
    pub frame: Arc<Frame>,
    pub extent: Arc<Extent>,
    need: Need,
}

impl Seen {
    pub fn new(Queued { run, index, counted, frame }: Queued, model: Model) -> Self {
        let extent = Arc::new(Extent::of(&frame));
        Self { run, index, counted, need: Need::of(&frame, &extent, model), frame, extent }
    }

    fn shared_with(&self, other: &Self) -> Self {
        match self.frame.shared_with(&other.frame) {
            Some(frame) => Self { extent: Arc::new(Extent::of(&frame)), frame: Arc::new(frame), ..*self },
            None => self.clone(),
        }
    }

    fn is_followed_by(&self, next: &Self) -> bool {
        (self.run, self.index + 1) == (next.run, next.index)
    }
}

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
}

impl Planner {
    pub fn plan(&mut self, model: Model, followed: bool, mut seen: Vec<Seen>) -> Plan {
        let (mut plan, followed) = (Plan::default(), followed && model.sampling == Sampling::Trajectory);
        if model.sampling == Sampling::Equilibrium {
            let tasks =
                seen.into_iter().filter_map(|now| Some(task(self.terms(model, &now, now.need, false)?, now, false)));
            return Plan { tasks: tasks.filter(|task| task.counted).collect(), bulks: Vec::new() };
        }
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
        plan
    }

    fn interval(&mut self, model: Model, followed: bool, before: &Seen, now: &Seen, tasks: &mut Vec<Task>) {
        let need = before.need.and(now.need);
        if !before.is_followed_by(now) {
            // The first frame of a run that is sliced chooses the terms, as it does for the whole run.
            return drop(
                (!before.counted && before.index == 0).then(|| self.terms(model, before, before.need, followed)),
            );
        }
        let ends =
            if followed { [before.shared_with(now), now.shared_with(before)] } else { [before.clone(), now.clone()] };
        let fewest = if model.sampling == Sampling::Independent { fresh::SMALLEST } else { 2 };
        let usable = ends.iter().all(|end| end.frame.len() >= fewest);
        let Some(terms) = usable.then(|| self.terms(model, before, need, followed)).flatten() else { return };
        // A particle that one of the two frames lacks was most likely there all along.
        let union = before.frame.len() + now.frame.len() - ends[0].frame.len();
        let [first, second] = ends.map(|end| {
            let task = task(Arc::clone(&terms), end, followed);
            Task { population: if followed { union } else { task.population }, ..task }
        });
        let repeated = self.reached.replace((now.run, now.index)) == Some((before.run, before.index));
        let second = Task { continues: true, ..second };
        let same = |last: Task| {
            let ids = (last.frame.ids() == first.frame.ids(), last.population == first.population);
            last.followed == followed
                && ids == (true, true)
                && (Arc::ptr_eq(&last.terms, &terms) || last.terms == terms)
        };
        if !(self.last.replace(second.clone()).is_some_and(same) && repeated) {
            tasks.push(Task { repeated, ..first });
        }
        tasks.push(second);
        self.intervals[0] += 1;
    }

    fn bulk(&mut self, model: Model, followed: bool, stretch: &[Seen], bulks: &mut Vec<Bulk>) -> bool {
        let (first, last) = (&stretch[0], &stretch[stretch.len() - 1]);
        let need = stretch.iter().fold(first.need, |need, seen| need.and(seen.need));
        let Some(mut terms) =
            self.terms(model, first, need, followed).filter(|terms| terms.suit_bulk()).map(Arc::unwrap_or_clone)
        else {
            return false;
        };
        if model.confinement != Confinement::General {
            terms.field.modes.truncate(terms.field.periodic.len());
        }
        let dt = (last.frame.time - first.frame.time) / (stretch.len() - 1) as f64;
        let alike = |bulk: &Bulk| bulk.particles() == first.frame.len() && is_same(bulk.dt, dt) && *bulk.terms == terms;
        let at = bulks.iter().position(alike).unwrap_or_else(|| {
            bulks.push(Bulk { terms: Arc::new(terms), dt, kinds: Default::default(), repeated: 0 });
            bulks.len() - 1
        });
        bulks[at].add(stretch);
        bulks[at].repeated += u64::from(self.reached.replace((last.run, last.index)) == Some((first.run, first.index)));
        self.intervals[1] += stretch.len() as u64 - 1;
        self.last = None;
        true
    }

    /// `None` if there is nothing to learn: no pair, or none apart.
    fn terms(&mut self, model: Model, seen: &Seen, need: Need, followed: bool) -> Option<Arc<Terms>> {
        if seen.frame.len() < 2 {
            return None;
        }
        match self.terms.iter().position(|terms| need.is_met_by(terms, &seen.extent.centre)) {
            Some(found) => self.terms[..=found].rotate_right(1),
            None => self.terms.insert(0, Arc::new(need.terms(model, &seen.frame, &seen.extent.centre, followed)?)),
        }
        Some(Arc::clone(&self.terms[0]))
    }
}

fn task(terms: Arc<Terms>, Seen { run, index, counted, frame, extent, .. }: Seen, followed: bool) -> Task {
    Task {
        population: frame.len(),
        frame,
        extent,
        terms,
        run,
        index,
        counted,
        followed,
        continues: false,
        repeated: false,
    }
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

fn is_same(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-7 * a
}
