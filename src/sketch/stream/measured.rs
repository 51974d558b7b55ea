//! A frame with its sums.

use serde::{Deserialize, Serialize};

use super::task::Task;
use super::{fresh, intervals, moves};
use crate::sketch::Block;
use crate::sketch::pass::{FrameSums, PartnerWeight, Pass};
use crate::terms::Tracking;
use crate::{Coupling, Model, Partners, Sampling};

/// The two ends of a stretch get this many times the partners, because their error in E does not average out. Tuned:
/// see `benches/partners.py`.
const AT_ENDS: usize = 4;

#[derive(Debug, Serialize, Deserialize)]
pub(in crate::sketch) struct Measured {
    pub task: Task,
    pub sums: FrameSums,
    pub partners: PartnerWeight,
    /// For a fresh sample: the population's sums, then replicates of their sampling error.
    pub population: Vec<Block>,
}

impl Measured {
    /// `last` says that no frame follows in its stretch.
    pub fn new(task: Task, model: Model, coupling: Coupling, last: bool) -> Self {
        let (frame, design, key) = (&*task.frame, &*task.design, [model.seed, task.run, task.index]);
        let is_end =
            model.sampling == Sampling::Trajectory && !design.tracking.stands_alone() && (last || !task.continues);
        let wanted = if design.may_sample_partners() { model.partners } else { Partners::All };
        let count = wanted.among(frame.len(), if is_end { AT_ENDS } else { 1 });
        let fresh = model.sampling == Sampling::Independent;
        let partners = match model.counts_matter() {
            true => PartnerWeight::poisson(1.0, frame.len()),
            false => PartnerWeight::new(coupling, count, frame.len(), (!fresh).then_some(task.population)),
        };
        let moves = moves::of(&task);
        let pass = Pass {
            partners: (count + 1 < frame.len()).then_some((count, key)),
            track_every: (design.tracking == Tracking::Steps).then(|| intervals::stride(frame)),
            moves: moves.as_ref(),
            ..Pass::new(frame, &task.extent, design, partners.weight)
        };
        let mut sums = pass.run();
        partners.correct(&mut sums, pass);
        let population = if fresh { fresh::population(model, pass, &sums, key) } else { Vec::new() };
        Self { task, sums, partners, population }
    }
}
