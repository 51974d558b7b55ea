//! `pairlaw sketch` and `pairlaw merge`.

use std::path::PathBuf;

use super::gather::Gather;
use super::guard::Guard;
use super::input::{Input, merged, paths};
use super::kind::Kind;
use super::observer::{Observer, unless_cancelled, warn_of};
use super::output::Outputs;
use crate::{Error, Result, Sketch};

/// Only gathers the sums, to merge or fit later. With a selection of frames, it is a slice that joins its neighbours.
#[derive(Clone, Default)]
pub struct SketchJob {
    /// The data and the model.
    pub gather: Gather,
    /// Where to write the sketch.
    pub output: Option<PathBuf>,
    /// Lets it replace [any file](super#files).
    pub force: bool,
}

/// Joins sketches of separate runs, or of slices of one run.
#[derive(Clone, Default)]
pub struct MergeJob {
    /// Sketches or their files, all of one model.
    pub inputs: Vec<Input>,
    /// Where to write their sum.
    pub output: Option<PathBuf>,
    /// Lets it replace [any file](super#files).
    pub force: bool,
}

impl SketchJob {
    /// Reads and writes.
    pub fn run(&self, observer: &dyn Observer) -> Result<Sketch> {
        let outputs = Outputs::check(&[(Kind::Sketch, &self.output)], &Guard::new(self.gather.paths(), self.force))?;
        let gathered = self.gather.run(true, None, observer)?;
        if gathered.is_interrupted {
            let remedy = "With --checkpoint, the same command goes on";
            return Err(Error::new("interrupted, so the sketch was not written", remedy));
        }
        if gathered.sketch.data().frames == 0 {
            let remedy = "Start lower: frames are counted from 0 in each run";
            return Err(Error::new("--frames selects none of the frames", remedy));
        }
        write(gathered.sketch, outputs, observer)
    }
}

impl MergeJob {
    /// Reads and writes.
    pub fn run(&self, observer: &dyn Observer) -> Result<Sketch> {
        let outputs = Outputs::check(&[(Kind::Sketch, &self.output)], &Guard::new(paths(&self.inputs), self.force))?;
        write(merged(&self.inputs)?, outputs, observer)
    }
}

fn write(sketch: Sketch, outputs: Outputs, observer: &dyn Observer) -> Result<Sketch> {
    unless_cancelled(observer)?;
    warn_of(observer, &sketch.warnings());
    outputs.write(&sketch.data().to_string(), |_| sketch.to_bytes(), observer)?;
    Ok(sketch)
}
