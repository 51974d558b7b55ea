//! From the inputs to one sketch: saved sketches are merged, and everything else is read frame by frame.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result, bail};
use pairlaw::read::{ReadOptions, Snapshot};
use pairlaw::{Sketch, Sketcher};

use super::args::GatherArgs;
use super::caller::Caller;
use super::checkpoint::Checkpoint;
use super::inputs::{self, Sink, listed};

/// After how many frames to show the sketch so far, and how.
pub type Every<'a> = (u64, &'a dyn Fn(Sketch) -> Result<()>);

pub struct Gathered {
    pub sketch: Sketch,
    /// Lines for the text output.
    pub description: String,
    /// False after Ctrl-C.
    pub whole: bool,
}

struct Gatherer<'a> {
    sketcher: Sketcher,
    checkpoint: Option<Checkpoint>,
    every: Option<Every<'a>>,
    frames: u64,
    interrupted: &'a AtomicBool,
}

/// `None` if there are no paths.
pub fn merged(caller: &Caller, paths: &[PathBuf]) -> Result<Option<Sketch>> {
    paths.iter().try_fold(None, |sum: Option<Sketch>, path| {
        let sketch = caller.sketch(path)?;
        let Some(mut sum) = sum else { return Ok(Some(sketch)) };
        sum.merge(&sketch).map_err(|error| error.at(path.display()))?;
        Ok(Some(sum))
    })
}

pub fn use_threads(threads: Option<std::num::NonZeroU16>) -> Result<()> {
    let threads = threads.map_or(0, |threads| usize::from(threads.get()));
    // This thread is one of the pool's, so that --threads 1 means one.
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global()?)
}

/// With `as_slice`, `--frames` makes a slice that merges with its neighbours.
pub fn gather(caller: &Caller, args: &GatherArgs, as_slice: bool, every: Option<Every>) -> Result<Gathered> {
    caller.prepare(args)?;
    let (sketches, paths): (Vec<PathBuf>, Vec<PathBuf>) =
        args.input.paths.iter().cloned().partition(|path| caller.is_sketch(path));
    let names: Vec<String> = sketches.iter().map(|path| path.display().to_string()).collect();
    let (mut saved, mut description) = (merged(caller, &sketches)?, String::new());
    let model = args.model(saved.as_ref().map(Sketch::model).unwrap_or_default());
    if let Some(saved) = &mut saved {
        args.stepping().into_iter().for_each(|stepping| saved.assume(stepping));
        description = format!("input       {} (sketch)\n", listed(&names));
        if !saved.is_of(model) || (paths.is_empty() && args.input.changes_frames()) {
            bail!(
                "{}: a sketch keeps the frames and the model that it was made with. Leave those options out, or sketch the data again.",
                listed(&names)
            );
        }
    }
    if paths.is_empty() {
        return Ok(Gathered { sketch: saved.context("there are no inputs")?, description, whole: true });
    }

    let (mut options, mut sketcher) = (
        ReadOptions { live: every.is_some(), velocities: model.is_inertial(), ..args.input.options() },
        Sketcher::new(model)?,
    );
    let label = format!(" {:?} {as_slice}", options.frames);
    if as_slice {
        let (frames, slice) = options.frames.as_slice();
        (options.frames, sketcher) = (frames, sketcher.slice(slice));
    }
    let checkpoint =
        args.checkpoint.as_deref().map(|path| Checkpoint::open(path, model, label, &mut sketcher)).transpose()?;

    let mut gatherer = Gatherer { sketcher, checkpoint, every, frames: 0, interrupted: &caller.interrupted };
    let read = inputs::read(caller, &paths, &options, &mut gatherer)?;
    let whole = !caller.interrupted.load(Relaxed);
    gatherer.checkpoint.map(|checkpoint| checkpoint.close(&gatherer.sketcher, whole)).transpose()?;
    caller.go_on()?;
    let mut sketch = gatherer.sketcher.finish();
    read.warnings.iter().for_each(|warning| sketch.note(warning));
    if !whole {
        sketch.note(&format!("interrupted after {} frames", sketch.data().frames));
    }
    saved.map(|saved| sketch.merge(&saved).map_err(|error| error.at(listed(&names)))).transpose()?;
    Ok(Gathered { sketch, description: description + &read.description, whole })
}

impl Sink for Gatherer<'_> {
    fn take(&mut self, snapshot: Snapshot) -> Result<()> {
        self.frames += 1;
        if self.checkpoint.as_mut().map_or(Ok(false), |checkpoint| checkpoint.skips(&snapshot))? {
            return Ok(());
        }
        if snapshot.starts_run {
            self.sketcher.end_run();
        }
        self.sketcher.push(snapshot.frame).map_err(|error| error.at(snapshot.place))?;
        if let Some((_, show)) = self.every.filter(|(every, _)| self.frames.is_multiple_of(*every)) {
            self.sketcher.catch_up();
            show(self.sketcher.clone().finish())?;
        }
        Ok(())
    }

    fn tick(&mut self) -> Result<bool> {
        self.checkpoint.as_mut().map(|checkpoint| checkpoint.save_if_due(&self.sketcher)).transpose()?;
        Ok(self.interrupted.load(Relaxed))
    }
}
