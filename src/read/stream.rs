//! Frames that a program hands over when it is asked for them. They are read like the file of a simulator.

use std::sync::Arc;

use super::ReadOptions;
use super::feed::{Kind, Pushed, layout};
use super::source::{Layout, RawFrame, Source, Stamp};
use super::warnings::Warnings;
use crate::{Attribute, Result, Units};

/// The frames of a trajectory that another library reads, or of a simulation that runs meanwhile.
#[derive(Clone)]
pub struct Stream {
    /// Their units, if the program knows them.
    pub units: Option<Units>,
    /// Whether their times are surely no numbers of steps.
    pub is_timed: bool,
    /// Gives the frames from the start, on any thread.
    pub open: Arc<dyn Fn() -> Result<Streamed> + Send + Sync>,
}

/// Frames, each with the number of its run.
pub type Streamed = Box<dyn Iterator<Item = Result<(u64, Pushed)>> + Send>;

struct Frames {
    stream: Stream,
    frames: std::iter::Fuse<Streamed>,
    wanted: Vec<Attribute>,
    /// That of the first frame.
    kind: Option<Kind>,
    count: u64,
}

impl Stream {
    pub(super) fn source(&self, options: &ReadOptions) -> Result<Box<dyn Source>> {
        let (frames, wanted) = ((self.open)()?.fuse(), options.wanted().collect());
        Ok(Box::new(Frames { stream: self.clone(), frames, wanted, kind: None, count: 0 }))
    }
}

impl Source for Frames {
    fn next(&mut self, _: &mut Warnings) -> Result<Option<RawFrame>> {
        while let Some((run, mut frame)) = self.frames.next().transpose()? {
            let count = self.count;
            self.count += 1;
            if frame.positions.is_empty() {
                continue;
            }
            frame.attributes.retain(|(attribute, _)| self.wanted.contains(attribute));
            let first = *self.kind.get_or_insert(frame.kind());
            let raw = frame.check_like(first).and_then(|()| frame.raw(run, count));
            return raw.map(Some).map_err(|error| error.at(format_args!("frame {count}")));
        }
        Ok(None)
    }

    fn layout(&self) -> Layout {
        let (kind @ (dimension, [has_time, has_ids, _]), stream) = (self.kind.unwrap_or_default(), &self.stream);
        let own = layout(kind);
        let parts = [(has_time, ", times"), (has_ids, ", ids")].map(|(has, name)| if has { name } else { "" });
        Layout {
            format: "stream",
            summary: format!("positions with {dimension} axes{}", parts.concat()),
            stamp: if has_time && stream.is_timed { Stamp::Time } else { own.stamp },
            system: stream.units,
            ..own
        }
    }
}
