//! A sketch that a program feeds frame by frame, under the options of `pairlaw sketch`.

use super::gather::Gather;
use super::reading::{Sink, note, warn_of_timing};
use crate::read::memory::{Feed, Pushed};
use crate::{Attribute, Error, Model, Result, Sketch, Sketcher};

/// Takes the frames of a running simulation. Unlike a [`Sketcher`], it reads them as it would a file: it gives them
/// times, identities and a box by the options, and drops unused axes.
pub struct Recorder {
    feed: Feed,
    sketcher: Sketcher,
    is_timeless: bool,
    no_forces: bool,
}

impl Recorder {
    /// An empty recorder. `gather` must have no inputs and no checkpoint.
    pub fn new(gather: &Gather) -> Result<Self> {
        if gather.checkpoint.is_some() {
            return Err(Error::new("--checkpoint needs input that can be read again", "Save the sketch instead"));
        }
        if !gather.inputs.is_empty() {
            return Err(Error::new(
                "a recorder takes only frames that are pushed",
                "Sketch the inputs, and merge the two",
            ));
        }
        let model = gather.model.over(Model::default())?;
        let options = gather.read_for(model);
        options.check()?;
        let (is_timeless, no_forces) = (options.timeless, gather.no_forces);
        Ok(Self { is_timeless, no_forces, feed: Feed::new(options), sketcher: Sketcher::new(model)? })
    }

    /// Adds the next frame. After an error the frame is left out, and the recorder can go on.
    pub fn push(&mut self, mut frame: Pushed) -> Result<()> {
        frame.attributes.retain(|(attribute, _)| !(self.no_forces && *attribute == Attribute::Force));
        self.feed.push(frame)?.map_or(Ok(()), |snapshot| self.sketcher.take(snapshot))
    }

    /// Whether pushing this frame starts no work on the pairs, and so is quick.
    pub fn has_room(&self, frame: &Pushed) -> bool {
        self.sketcher.has_room(frame.positions.len())
    }

    /// The next frame begins another run: the same law, from another start.
    pub fn end_run(&mut self) {
        self.feed.end_run();
    }

    /// The sketch so far.
    pub fn sketch(&mut self) -> Sketch {
        self.sketcher.catch_up();
        let mut sketch = self.sketcher.clone().finish();
        if let Some(reader) = self.feed.reader() {
            let timing = warn_of_timing(reader.description()).filter(|_| !self.is_timeless);
            reader.warnings().iter().chain(&timing).for_each(|warning| note(&mut sketch, warning));
        }
        sketch
    }
}
