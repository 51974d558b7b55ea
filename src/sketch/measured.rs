//! A frame with its sums.

use serde::{Deserialize, Serialize};

use super::task::Task;
use super::{Block, Steps, fresh, moves};
use crate::model::Share;
use crate::pairs::{FrameSums, Pass};
use crate::{Coupling, Model, Sampling};

/// The two ends of a stretch get this many times the partners, because their error in E does not average out.
const AT_ENDS: usize = 4;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Measured {
    pub task: Task,
    pub sums: FrameSums,
    pub share: Share,
    /// For a fresh sample: the population's sums, then replicates of their sampling error.
    pub population: Vec<Block>,
}

impl Measured {
    /// `last` says that no frame follows in its stretch.
    pub fn new(task: Task, model: Model, coupling: Coupling, last: bool) -> Self {
        let (frame, moving) = (&*task.frame, model.sampling == Sampling::Trajectory && !model.inertial);
        let more = if moving && (last || !task.continues) { AT_ENDS } else { 1 };
        let partners = model.partners_among(frame.len(), more, task.terms.cutoff.is_some());
        let fresh = model.sampling == Sampling::Independent;
        let share = Share::new(coupling, partners, frame.len(), (!fresh).then_some(task.population));
        let moves = moves::of(&task);
        let pass = Pass {
            partners: (partners + 1 < frame.len()).then_some((partners, [model.seed, task.run, task.index])),
            track_every: (task.followed && moving).then(|| Steps::stride(frame, &task.terms)),
            moves: moves.as_ref(),
            ..Pass::new(frame, &task.extent, &task.terms, share.weight)
        };
        let mut sums = pass.run();
        share.correct(&mut sums, &task.terms);
        let population =
            if fresh { fresh::population(pass, &sums, [model.seed, task.run, task.index]) } else { Vec::new() };
        Self { task, sums, share, population }
    }
}
