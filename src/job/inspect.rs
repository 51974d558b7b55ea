//! `pairlaw inspect`.

use std::path::PathBuf;

use serde::Serialize;

use super::guard::Guard;
use super::input::{Input, merged, paths};
use super::kind::Kind;
use super::observer::{Observer, warn_of};
use super::output::{Outputs, json_line};
use super::reading::{self, Sink};
use crate::read::{Place, ReadOptions, Snapshot};
use crate::{Census, Data, Result};

/// Says what a fit would read, and how it understands that.
#[derive(Clone, Default)]
pub struct InspectJob {
    /// Frames, or else only sketches.
    pub inputs: Vec<Input>,
    /// How the frames are read.
    pub read: ReadOptions,
    /// Where to write the [`Inspection`] as JSON.
    pub json: Option<PathBuf>,
    /// Lets it replace [any file](super#files).
    pub force: bool,
}

/// What was read. Its JSON form is what `pairlaw inspect --json` writes.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// The frames and their particles.
    pub data: Data,
    /// What was left out or assumed.
    pub warnings: Vec<String>,
}

impl InspectJob {
    /// Reads and writes.
    pub fn run(&self, observer: &dyn Observer) -> Result<Inspection> {
        let outputs = Outputs::check(&[(Kind::Inspection, &self.json)], &Guard::new(paths(&self.inputs), self.force))?;
        let (description, found) = if self.inputs.iter().all(Input::is_sketch) {
            let sketch = merged(&self.inputs)?;
            (String::new(), Inspection { data: sketch.data(), warnings: sketch.warnings() })
        } else {
            let mut census = Census::default();
            let read = reading::read(&self.inputs, &self.read, &mut census, observer)?.whole()?;
            (
                read.description,
                Inspection { data: census.data(), warnings: [read.warnings, census.warnings()].concat() },
            )
        };
        warn_of(observer, &found.warnings);
        outputs.write(
            &format!("{description}{}", found.data),
            |_| Ok(json_line(&serde_json::json!(found)).into()),
            observer,
        )?;
        Ok(found)
    }
}

impl Sink for Census {
    fn take(&mut self, snapshot: Snapshot<Place>) -> Result<()> {
        if snapshot.starts_run {
            self.end_run();
        }
        self.push(snapshot.frame).map_err(|error| error.at(snapshot.place))
    }
}
