//! Snapshots from tables, NumPy arrays and LAMMPS dumps, read in one pass from a file or a pipe.
//!
//! A format only parses. What is common to all happens here, once: frames are put into runs, given a time, cleared
//! of unused axes and selected.
//!
//! ```
//! use pairlaw::read::{ReadOptions, Reader};
//!
//! let table = "time,id,x,y\n0,a,0,0\n0,b,1,2\n0.5,a,0.1,0.2\n0.5,b,0.9,1.8\n";
//! let mut reader = Reader::new("run.csv", table.as_bytes(), &ReadOptions::default())?;
//! let last = reader.nth(1).unwrap()?.frame;
//! assert_eq!((last.time(), last.len(), last.dimension()), (0.5, 2, 2));
//! # Ok::<(), pairlaw::Error>(())
//! ```

mod axes;
mod clock;
mod formats;
mod input;
mod lammps;
mod npy;
mod options;
mod runs;
mod source;
mod table;
mod text;
mod warnings;

use std::collections::VecDeque;
use std::io::Read;
use std::path::Path;

pub use clock::Timing;
pub use options::{Columns, ReadOptions, Selection};
pub use text::MAX_LINE_BYTES;

use crate::{Error, Frame, Result};
use axes::Axes;
use clock::Clock;
use input::{Input, Meter};
use runs::Runs;
use source::RawFrame;
use warnings::Warnings;

/// The spacing of frames and the unused axes are settled from this many frames.
const LOOK_AHEAD_FRAMES: usize = 64;
/// Large frames end the look-ahead early, at this many coordinates, but never before the third frame.
const LOOK_AHEAD_NUMBERS: usize = 1 << 21;

/// A frame, and where it stands in the input.
#[derive(Debug, Clone, PartialEq)]
pub struct Snapshot {
    /// The particles.
    pub frame: Frame,
    /// Whether this is the first snapshot of its run.
    pub starts_run: bool,
    /// For messages: `run.csv, frame 3`. Runs and frames are counted from 0, before any selection.
    pub place: String,
}

/// How an input was understood.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Description {
    /// The name of the format.
    pub format: &'static str,
    /// One line on the roles of the columns or the axes of the array, and on any axis that was dropped.
    pub layout: String,
    /// Where the times come from.
    pub timing: Timing,
}

/// The snapshots of one input.
///
/// Runs come one after another, times increase within a run (unless [`ReadOptions::timeless`] is set), and all frames
/// have one dimension and at least one particle. There is at least one item, and none after an error.
pub struct Reader {
    name: String,
    description: Description,
    runs: Runs,
    ahead: VecDeque<RawFrame>,
    clock: Clock,
    axes: Axes,
    selection: Selection,
    warnings: Warnings,
    meter: Meter,
    /// Frames taken so far, and those of them that were selected.
    taken: u64,
    selected: u64,
    /// The run of the last snapshot.
    run: Option<u64>,
    ended: bool,
}

impl Reader {
    /// Opens a file or a named pipe; `-` is standard input. The format is told from the content.
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        if path == Path::new("-") {
            return Self::new("standard input", std::io::stdin(), options);
        }
        Self::start(&path.display().to_string(), Input::open(path), options)
    }

    /// Reads from any source of bytes, which messages call `name`.
    pub fn new(name: &str, source: impl Read + Send + 'static, options: &ReadOptions) -> Result<Self> {
        Self::start(name, Input::new(source, None), options)
    }

    /// What messages call the input.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How the input was understood.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// What the user should know, at most one line of each kind. Complete once iteration has ended.
    pub fn warnings(&self) -> &[String] {
        self.warnings.lines()
    }

    /// The work done, and the total if it is known, in bytes. Frames that wait in memory do not count as done.
    pub fn progress(&self) -> (u64, Option<u64>) {
        let waiting = (self.ahead.len() + self.runs.held()) as f64;
        let share = self.taken as f64 / (self.taken as f64 + waiting).max(1.0);
        ((self.meter.bytes_read() as f64 * share) as u64, self.meter.size())
    }

    fn start(name: &str, input: Result<Input>, options: &ReadOptions) -> Result<Self> {
        options.check()?;
        input.and_then(|input| Self::look_ahead(name, input, options)).map_err(|error| error.at(name))
    }

    fn look_ahead(name: &str, input: Input, options: &ReadOptions) -> Result<Self> {
        let meter = input.meter();
        let mut warnings = Warnings::new(name);
        let (format, source) = formats::open(input, options, &mut warnings)?;
        let mut runs = Runs::new(source, options.timeless);
        let (mut ahead, mut numbers) = (Vec::new(), 0);
        while ahead.len() < 3 || (ahead.len() < LOOK_AHEAD_FRAMES && numbers < LOOK_AHEAD_NUMBERS) || runs.held() > 0 {
            let Some(raw) = runs.next(&mut warnings)? else { break };
            numbers += raw.positions.len();
            ahead.push(raw);
        }
        if ahead.is_empty() {
            return Err(Error::new("there is no complete frame", "Check that the program that wrote it has finished"));
        }
        let layout = runs.layout();
        let clock = Clock::settle(&ahead, layout.stamp, options, &mut warnings)?;
        let axes = Axes::settle(&ahead, &layout, options, &mut warnings)?;
        Ok(Self {
            name: name.to_owned(),
            description: Description { format, layout: layout.summary + axes.remark(), timing: clock.timing() },
            runs,
            ahead: ahead.into(),
            clock,
            axes,
            selection: options.frames.clone(),
            warnings,
            meter,
            taken: 0,
            selected: 0,
            run: None,
            ended: false,
        })
    }

    fn next_snapshot(&mut self) -> Result<Option<Snapshot>> {
        while let Some(raw) = self.next_raw()? {
            self.taken += 1;
            let (run, index, line) = (raw.run, raw.index, raw.line);
            let place = match run {
                0 => format!("{}, frame {index}", self.name),
                _ => format!("{}, run {run}, frame {index}", self.name),
            };
            let frame = self.frame(raw).map_err(|error| match line {
                Some(line) => error.at(format_args!("{place} (from line {line})")),
                None => error.at(&place),
            })?;
            if let Some(frame) = frame {
                return Ok(Some(Snapshot { frame, starts_run: self.run.replace(run) != Some(run), place }));
            }
        }
        let (cause, remedy) = match (self.run, self.selected) {
            (Some(_), _) => return Ok(None),
            (None, 0) => (
                format!("--frames selects none of the {} frames", self.taken),
                "Start lower: frames are counted from 0 in each run",
            ),
            (None, _) => (
                "no frame has a particle with all its coordinates".to_owned(),
                "If one coordinate is always empty or NaN, name the others with --columns pos=NAME+NAME",
            ),
        };
        Err(Error::new(cause, remedy).at(&self.name))
    }

    fn next_raw(&mut self) -> Result<Option<RawFrame>> {
        match self.ahead.pop_front() {
            Some(raw) => Ok(Some(raw)),
            None => self.runs.next(&mut self.warnings).map_err(|error| error.at(&self.name)),
        }
    }

    /// The finished frame, unless it is empty or not selected. The clock sees every frame.
    fn frame(&mut self, raw: RawFrame) -> Result<Option<Frame>> {
        let time = self.clock.time(&raw)?;
        if !self.selection.contains(raw.index) {
            return Ok(None);
        }
        self.selected += 1;
        let frame = self.axes.frame(raw, time, &mut self.warnings)?;
        Ok((!frame.is_empty()).then_some(frame))
    }
}

impl Iterator for Reader {
    type Item = Result<Snapshot>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ended {
            return None;
        }
        let item = self.next_snapshot().transpose();
        self.ended = !matches!(item, Some(Ok(_)));
        item
    }
}
