//! `pairlaw inspect`.

use std::collections::HashSet;
use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

use serde::Serialize;

use super::guard::Guard;
use super::input::{Input, merged, paths};
use super::kind::Kind;
use super::observer::{Observer, warn_of};
use super::output::{Outputs, json_line};
use super::reading::{self, Sink};
use crate::base::rounded;
use crate::read::{Place, ReadOptions, Snapshot};
use crate::{Census, Data, Frame, Result};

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
    /// How far they reach. A sketch does not keep that.
    pub extent: Option<Extent>,
    /// What was left out or assumed.
    pub warnings: Vec<String>,
}

/// How far the frames reach.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Extent {
    /// How many particles have an identity, added over the runs.
    pub tracks: Option<u64>,
    /// The earliest and the latest time of a frame.
    pub times: [f64; 2],
    /// The lowest and the highest coordinate along each axis.
    pub bounds: Vec<[f64; 2]>,
}

#[derive(Default)]
struct Survey {
    census: Census,
    extent: Extent,
    /// Those of the current run.
    ids: HashSet<u64>,
}

impl InspectJob {
    /// Reads and writes.
    pub fn run(&self, observer: &dyn Observer) -> Result<Inspection> {
        let outputs = Outputs::check(&[(Kind::Inspection, &self.json)], &Guard::new(paths(&self.inputs), self.force))?;
        let (description, found) = if self.inputs.iter().all(Input::is_sketch) {
            let sketch = merged(&self.inputs)?;
            (String::new(), Inspection { data: sketch.data(), extent: None, warnings: sketch.warnings() })
        } else {
            let mut survey = Survey::default();
            let read = reading::read(&self.inputs, &self.read, &mut survey, observer)?.whole()?;
            let Survey { census, extent, .. } = survey;
            (
                read.description,
                Inspection {
                    data: census.data(),
                    extent: Some(extent),
                    warnings: [read.warnings, census.warnings()].concat(),
                },
            )
        };
        warn_of(observer, &found.warnings);
        let extent = found.extent.as_ref().map(Extent::to_string).unwrap_or_default();
        outputs.write(
            &format!("{description}{}{extent}", found.data),
            |_| Ok(json_line(&serde_json::json!(found)).into()),
            observer,
        )?;
        Ok(found)
    }
}

impl Sink for Survey {
    fn take(&mut self, snapshot: Snapshot<Place>) -> Result<()> {
        if snapshot.starts_run {
            self.census.end_run();
            self.ids.clear();
        }
        self.widen(&snapshot.frame);
        self.census.push(snapshot.frame).map_err(|error| error.at(snapshot.place))
    }
}

impl Survey {
    fn widen(&mut self, frame: &Frame) {
        let Extent { tracks, times, bounds } = &mut self.extent;
        let widen = |[low, high]: [f64; 2], x: f64| [if x < low { x } else { low }, if x > high { x } else { high }];
        if bounds.is_empty() {
            (*times, *bounds) = ([frame.time(); 2], frame.position(0).iter().map(|&x| [x; 2]).collect());
        }
        *times = widen(*times, frame.time());
        for (axis, bound) in bounds.iter_mut().enumerate().take(frame.dimension()) {
            *bound = frame.particles().map(|x| x[axis]).fold(*bound, widen);
        }
        // Most frames have the particles of the one before.
        let before = self.census.previous().and_then(|frame| frame.ids());
        if let Some(ids) = frame.ids().filter(|&ids| Some(ids) != before) {
            *tracks.get_or_insert(0) += ids.iter().filter(|&&id| self.ids.insert(id)).count() as u64;
        }
    }
}

impl Display for Extent {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        const SHOWN_AXES: usize = 4;
        let range = |[low, high]: [f64; 2], digits| format!("{} to {}", rounded(low, digits), rounded(high, digits));
        self.tracks.iter().try_for_each(|tracks| writeln!(f, "tracks      {tracks}"))?;
        writeln!(f, "times       {}", range(self.times, 12))?;
        let bounds: Vec<String> = self.bounds.iter().take(SHOWN_AXES).map(|&bound| range(bound, 6)).collect();
        writeln!(f, "bounds      {}{}", bounds.join(", "), if self.bounds.len() > SHOWN_AXES { ", ..." } else { "" })
    }
}
