//! A sketch that a program feeds frame by frame, under the options of `pairlaw sketch`.

use anyhow::{Result, ensure};
use pairlaw::read::memory::{Feed, Pushed};
use pairlaw::{Model, Sketch, Sketcher};

use super::args::GatherArgs;
use super::inputs::warn_of_timing;

pub struct Recorder {
    feed: Feed,
    sketcher: Sketcher,
    is_timeless: bool,
}

impl Recorder {
    pub fn new(args: &GatherArgs) -> Result<Self> {
        ensure!(args.checkpoint.is_none(), "--checkpoint needs input that can be read again. Save the sketch instead.");
        let (options, sketcher) = (args.input.options(), Sketcher::new(args.model(Model::default()))?);
        Ok(Self { is_timeless: options.timeless, feed: Feed::new(options), sketcher })
    }

    /// After an error the frame is left out, and the recorder can go on.
    pub fn push(&mut self, frame: Pushed) -> Result<()> {
        let Some(snapshot) = self.feed.push(frame)? else { return Ok(()) };
        if snapshot.starts_run {
            self.sketcher.end_run();
        }
        Ok(self.sketcher.push(snapshot.frame).map_err(|error| error.at(snapshot.place))?)
    }

    /// Whether pushing this frame starts no work on the pairs.
    pub fn has_room(&self, frame: &Pushed) -> bool {
        self.sketcher.has_room(frame.positions.len())
    }

    pub fn end_run(&mut self) {
        self.feed.end_run();
    }

    /// The sketch so far.
    pub fn sketch(&mut self) -> Sketch {
        self.sketcher.catch_up();
        let mut sketch = self.sketcher.clone().finish();
        if let Some(reader) = self.feed.reader() {
            let timing = warn_of_timing(reader.description()).filter(|_| !self.is_timeless);
            reader.warnings().iter().chain(&timing).for_each(|warning| sketch.note(warning));
        }
        sketch
    }
}
