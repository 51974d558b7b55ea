//! Decides, frame by frame, which particles to take and on which grid.
//!
//! E can be differenced only between frames that hold the same particles on the same grid. A run therefore falls
//! into *stretches* in which neither changes. Where one does, the frame at the joint is measured once for each side.

use std::sync::Arc;

use super::Scope;
use super::scope::Need;
use crate::basis::Splines;
use crate::{Frame, Sampling};

/// A frame to be measured.
#[derive(Debug, Clone)]
pub(super) struct Task {
    pub frame: Arc<Frame>,
    pub scope: Scope,
    pub splines: Arc<Splines>,
    pub run: u64,
    /// The frame's number in its run.
    pub index: u64,
    /// Whether the task before it is the other end of an interval.
    pub continues: bool,
    /// Whether the frame was measured already, at the end of another stretch.
    pub repeated: bool,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Planner {
    /// Every scope so far, the one used last at the front.
    scopes: Vec<(Scope, Arc<Splines>)>,
    previous: Option<Seen>,
    last: Option<Task>,
}

#[derive(Debug, Clone)]
struct Seen {
    run: u64,
    index: u64,
    frame: Arc<Frame>,
    need: Need,
}

impl Planner {
    pub fn plan(&mut self, sampling: Sampling, run: u64, frame: Arc<Frame>, need: Need, tasks: &mut Vec<Task>) {
        let previous = self.previous.take().filter(|previous| previous.run == run);
        let now = Seen { run, index: previous.as_ref().map_or(0, |previous| previous.index + 1), frame, need };
        match (sampling, previous) {
            (Sampling::Equilibrium, _) => tasks.extend(self.task(&now, Arc::clone(&now.frame), need)),
            (Sampling::Trajectory, Some(previous)) => self.interval(&previous, &now, tasks),
            (Sampling::Trajectory, None) => {}
        }
        self.previous = Some(now);
    }

    fn interval(&mut self, before: &Seen, now: &Seen, tasks: &mut Vec<Task>) {
        let shared = |a: &Seen, b: &Seen| a.frame.shared_with(&b.frame).map_or_else(|| Arc::clone(&a.frame), Arc::new);
        let need = before.need.and(now.need);
        let ends = self.task(before, shared(before, now), need).zip(self.task(now, shared(now, before), need));
        let Some((first, second)) = ends else { return };
        let last = self.last.as_ref().filter(|last| (last.run, last.index) == (first.run, first.index));
        if !last.is_some_and(|last| last.scope == first.scope && last.frame.ids() == first.frame.ids()) {
            tasks.push(Task { repeated: last.is_some(), ..first });
        }
        tasks.push(Task { continues: true, ..second });
        self.last = tasks.last().cloned();
    }

    /// `None` if there is nothing to learn: no pair, or none apart.
    fn task(&mut self, seen: &Seen, frame: Arc<Frame>, need: Need) -> Option<Task> {
        if frame.len() < 2 {
            return None;
        }
        match self.scopes.iter().position(|&(scope, _)| need.is_met_by(scope)) {
            Some(found) => self.scopes[..=found].rotate_right(1),
            None => self.scopes.insert(0, need.scope().map(|scope| (scope, Arc::new(Splines::new(scope.grid))))?),
        }
        let (scope, splines) = self.scopes[0].clone();
        Some(Task { frame, scope, splines, run: seen.run, index: seen.index, continues: false, repeated: false })
    }
}
