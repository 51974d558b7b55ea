//! A frame with its sums.

use fearless_simd::Level;

use super::plan::Task;
use super::{Block, Steps, fresh};
use crate::pairs::{FrameSums, Pass};
use crate::{Coupling, Sampling};

#[derive(Debug)]
pub(super) struct Measured {
    pub task: Task,
    pub sums: FrameSums,
    /// The weight w of this frame's pair sums.
    pub coupling: f64,
    /// For a fresh sample: the population's sums, then replicates of their sampling error.
    pub population: Vec<Block>,
}

impl Measured {
    pub fn new(task: Task, sampling: Sampling, coupling: Coupling) -> Self {
        let (frame, fresh) = (&*task.frame, sampling == Sampling::Independent);
        let coupling = coupling.weight(frame.len() - usize::from(fresh));
        let track_every = (task.followed && sampling == Sampling::Trajectory).then(|| Steps::stride(frame));
        let pass = Pass { frame, extent: &task.extent, terms: &task.terms, coupling, track_every, level: Level::new() };
        let sums = pass.run();
        let population = if fresh { fresh::population(pass, &sums, task.index) } else { Vec::new() };
        Self { task, sums, coupling, population }
    }
}
