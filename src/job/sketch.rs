//! `pairlaw sketch` and `pairlaw merge`.

use std::path::{Path, PathBuf};

use super::gather::Gather;
use super::guard::Guard;
use super::input::{Input, merged, paths};
use super::kind::{Kind, is_sketch};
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
        self.run_unless_lost(false, observer)
    }

    /// If the output `may_be_input`, it is replaced only by a sketch that holds its frames.
    pub(crate) fn run_unless_lost(&self, may_be_input: bool, observer: &dyn Observer) -> Result<Sketch> {
        let outputs = Outputs::check(&[(Kind::Sketch, &self.output)], &Guard::new(self.gather.paths(), self.force))?;
        let gathered = self.gather.run(true, &(), observer)?;
        if gathered.is_interrupted {
            let remedy = "With --checkpoint, the same command goes on";
            return Err(Error::new("interrupted, so the sketch was not written", remedy));
        }
        if gathered.sketch.data().frames == 0 {
            let remedy = "Start lower: frames are counted from 0 in each run";
            return Err(Error::new("--frames selects none of the frames", remedy));
        }
        let is_at_stake = may_be_input && !self.force && self.gather.inputs.iter().any(Input::is_sketch);
        check_kept(self.output.as_deref().filter(|_| is_at_stake), &gathered.sketch)?;
        write(gathered.sketch, outputs, observer)
    }
}

impl MergeJob {
    /// Reads and writes.
    pub fn run(&self, observer: &dyn Observer) -> Result<Sketch> {
        self.run_unless_lost(false, observer)
    }

    /// If the output `may_be_input`, it is replaced only by a sketch that holds its frames.
    pub(crate) fn run_unless_lost(&self, may_be_input: bool, observer: &dyn Observer) -> Result<Sketch> {
        let outputs = Outputs::check(&[(Kind::Sketch, &self.output)], &Guard::new(paths(&self.inputs), self.force))?;
        let sum = merged(&self.inputs)?;
        check_kept(self.output.as_deref().filter(|_| may_be_input && !self.force), &sum)?;
        write(sum, outputs, observer)
    }
}

/// Refuses to lose frames that an earlier sketch holds, and the new one does not.
fn check_kept(earlier: Option<&Path>, new: &Sketch) -> Result<()> {
    let Some(path) = earlier.filter(|path| is_sketch(path)) else { return Ok(()) };
    let is_kept = |old: Sketch| {
        let is_repeated = new.clone().merge(&old).is_err_and(|error| error.cause.contains("the same frames"));
        is_repeated && old.data().frames <= new.data().frames
    };
    if merged(&[Input::Path(path.into())]).is_ok_and(is_kept) {
        return Ok(());
    }
    let cause = "this sketch holds frames that the inputs do not, and the result would overwrite it";
    let remedy = "If it is an input, name the output after -o. To replace it, put -o FILE last, or give --force";
    Err(Error::new(cause, remedy).at(path.display()))
}

fn write(sketch: Sketch, outputs: Outputs, observer: &dyn Observer) -> Result<Sketch> {
    unless_cancelled(observer)?;
    warn_of(observer, &sketch.warnings());
    outputs.write(&sketch.data().to_string(), |_| sketch.to_bytes().map(Into::into), observer)?;
    Ok(sketch)
}
