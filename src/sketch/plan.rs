//! Decides, frame by frame, which particles to take and with which terms.
//!
//! E can be differenced only between frames that hold the same particles on the same grid. A run therefore falls
//! into *stretches* in which neither changes. Where one does, the frame at the joint is measured once for each side.

use std::sync::Arc;

use super::fresh;
use super::need::Need;
use crate::frame::Extent;
use crate::model::Terms;
use crate::{Frame, Model, Sampling};

/// A frame to be measured.
#[derive(Debug, Clone)]
pub(super) struct Task {
    pub frame: Arc<Frame>,
    pub extent: Arc<Extent>,
    pub terms: Arc<Terms>,
    pub run: u64,
    /// The frame's number in its run.
    pub index: u64,
    /// Whether its identities are used.
    pub followed: bool,
    /// Whether the task before it is the other end of an interval.
    pub continues: bool,
    /// Whether the frame was measured already, at the end of another stretch.
    pub repeated: bool,
}

/// A frame as it came, and what it needs.
#[derive(Debug, Clone)]
pub(super) struct Seen {
    run: u64,
    index: u64,
    frame: Arc<Frame>,
    extent: Arc<Extent>,
    need: Need,
}

impl Seen {
    pub fn new(run: u64, frame: Arc<Frame>, model: Model) -> Self {
        let extent = Arc::new(Extent::of(&frame));
        Self { run, index: 0, need: Need::of(&frame, &extent, model), frame, extent }
    }

    fn shared_with(&self, other: &Self) -> Self {
        match self.frame.shared_with(&other.frame) {
            Some(frame) => Self { extent: Arc::new(Extent::of(&frame)), frame: Arc::new(frame), ..*self },
            None => self.clone(),
        }
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct Planner {
    /// All terms so far, those used last at the front.
    terms: Vec<Arc<Terms>>,
    previous: Option<Seen>,
    last: Option<Task>,
}

impl Planner {
    pub fn plan(&mut self, model: Model, followed: bool, mut now: Seen, tasks: &mut Vec<Task>) {
        if model.sampling == Sampling::Independent && now.frame.len() < fresh::SMALLEST {
            return;
        }
        let previous = self.previous.take().filter(|previous| previous.run == now.run);
        now.index = previous.as_ref().map_or(0, |previous| previous.index + 1);
        if model.sampling == Sampling::Equilibrium {
            tasks.extend(self.task(model, followed, now.clone(), now.need));
        } else if let Some(before) = previous {
            let (need, followed) = (before.need.and(now.need), followed && model.sampling == Sampling::Trajectory);
            let ends =
                if followed { [before.shared_with(&now), now.shared_with(&before)] } else { [before, now.clone()] };
            let [first, second] = ends.map(|end| self.task(model, followed, end, need));
            if let Some((first, second)) = first.zip(second) {
                self.interval(first, second, tasks);
            }
        }
        self.previous = Some(now);
    }

    fn interval(&mut self, first: Task, second: Task, tasks: &mut Vec<Task>) {
        // A general confinement is centred by the first frame, and the second keeps its terms.
        let second = Task { continues: true, terms: Arc::clone(&first.terms), ..second };
        let last = self.last.replace(second.clone()).filter(|last| (last.run, last.index) == (first.run, first.index));
        let same = |last: &Task| {
            Arc::ptr_eq(&last.terms, &first.terms)
                && last.followed == first.followed
                && last.frame.ids() == first.frame.ids()
        };
        if !last.as_ref().is_some_and(same) {
            tasks.push(Task { repeated: last.is_some(), ..first });
        }
        tasks.push(second);
    }

    /// `None` if there is nothing to learn: no pair, or none apart.
    fn task(
        &mut self,
        model: Model,
        followed: bool,
        Seen { run, index, frame, extent, .. }: Seen,
        need: Need,
    ) -> Option<Task> {
        if frame.len() < 2 {
            return None;
        }
        match self.terms.iter().position(|terms| need.is_met_by(terms, &extent.centre)) {
            Some(found) => self.terms[..=found].rotate_right(1),
            None => self.terms.insert(0, Arc::new(need.terms(model, &frame, &extent.centre, followed)?)),
        }
        let terms = Arc::clone(&self.terms[0]);
        Some(Task { frame, extent, terms, run, index, followed, continues: false, repeated: false })
    }
}
