//! A frame with its sums.

use serde::{Deserialize, Serialize};

use super::budget::Budget;
use super::task::Task;
use super::{fixed, fresh, intervals, moves};
use crate::sketch::pass::{FrameSums, PartnerWeight, Pass};
use crate::sketch::{Block, Meter, Rates};
use crate::terms::Tracking;
use crate::{Coupling, Model, Sampling};

#[derive(Debug, Serialize, Deserialize)]
pub(in crate::sketch) struct Measured {
    pub task: Task,
    pub sums: FrameSums,
    pub partners: PartnerWeight,
    /// What the partners that the tracked particles lack add to the sum of their F·F, over the mean B·B of a pair.
    pub scatter: f64,
    /// A and D of the tracked particles alone, if they had a pass of their own.
    pub tracked: Option<Rates>,
    /// For a fresh sample: the population's sums, then replicates of their sampling error.
    pub population: Vec<Block>,
}

impl Measured {
    /// `last` says that no frame follows in its stretch.
    pub fn new(task: Task, model: Model, coupling: Coupling, last: bool, meter: Option<&Meter>) -> Self {
        let (frame, design, key) = (&*task.frame, &*task.design, [model.seed, task.run, task.index]);
        let is_end =
            model.sampling == Sampling::Trajectory && !design.tracking.stands_alone() && (last || !task.continues);
        let (fresh, budget) = (model.sampling == Sampling::Independent, Budget::of(model, design, frame, is_end));
        let count = budget.partners.filter(|_| budget.picks.is_none());
        let mut partners = match model.counts_matter() {
            true => PartnerWeight::poisson(1.0, frame),
            false => PartnerWeight::new(
                coupling,
                count.unwrap_or(frame.len() - 1),
                frame,
                (!fresh).then_some(task.population),
            ),
        };
        let (moves, masses) = (moves::of(&task), frame.masses());
        let stride = (design.tracking == Tracking::Steps).then(|| intervals::stride(&task));
        let is_plain = budget.is_exact() && masses.values.is_empty();
        let pass = Pass {
            partners: count.map(|count| (count, key)),
            track_every: stride.filter(|_| is_plain),
            moves: moves.as_ref(),
            meter,
            ..Pass::new(frame, &task.extent, design, partners.weight).with_masses(&masses.values)
        };
        let mut sums;
        if let Some(picks) = budget.picks {
            (sums, partners) = pass.run_on_strata((picks, budget.partners), partners, key);
        } else {
            sums = pass.run();
            partners.correct(&mut sums, pass);
        }
        let mut scatter = stride.map_or(0.0, |stride| partners.scatter(&sums, frame.len() as f64 / stride as f64));
        let mut tracked = None;
        if let Some(stride) = stride.filter(|_| !is_plain) {
            let (own, partners) = fixed::pass(&task, coupling, stride, budget.is_exact());
            scatter = partners.scatter(&own, partners.particles);
            (sums.forces, tracked) = (own.forces, Some(own.rates));
        }
        let population =
            if fresh { fresh::population(model, Pass { meter: None, ..pass }, &sums, key) } else { Vec::new() };
        Self { task, sums, partners, scatter, tracked, population }
    }
}
