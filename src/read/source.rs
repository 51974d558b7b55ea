//! What a format has to provide.

use super::warnings::Warnings;
use crate::Result;

/// A parser of one format.
pub(super) trait Source: Send {
    /// The next frame of the file; `None` from the end on.
    fn next(&mut self, warnings: &mut Warnings) -> Result<Option<RawFrame>>;

    /// Asked once the first frame has been read.
    fn layout(&self) -> Layout;

    /// How many frames are parsed and waiting. The look-ahead takes them all, since they cost no more memory.
    fn held(&self) -> usize {
        0
    }
}

/// What is the same in all frames of a file.
pub(super) struct Layout {
    /// One line for the user.
    pub summary: String,
    /// The name of each coordinate.
    pub axes: Vec<String>,
    pub stamp: Stamp,
    /// Whether the format has applied `--columns` itself.
    pub has_roles: bool,
    /// Whether NaN stands for a particle that was not seen, rather than for a simulation that blew up.
    pub has_gaps: bool,
}

/// What the stamp of a frame measures.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stamp {
    /// Time, by the rules of the format.
    Time,
    /// Time, going by a name that some programs also give to their count of steps.
    NamedTime,
    /// A count of steps or frames.
    Step,
}

/// A frame as the file has it.
#[derive(Default)]
pub(super) struct RawFrame {
    /// A format gives any label that changes from run to run; `Runs` turns it into a count.
    pub run: u64,
    /// The frame's number within its run, filled in by `Runs`.
    pub index: u64,
    /// The line on which it starts, in a text.
    pub line: Option<u64>,
    /// A finite time or step number.
    pub stamp: f64,
    pub positions: Vec<f64>,
    pub ids: Option<Vec<u64>>,
    pub bounds: Option<Bounds>,
}

/// A box, unchecked as yet because the side of an unused axis may be anything.
pub(super) struct Bounds {
    /// Infinite along open axes.
    pub sides: [f64; 3],
    /// `[xy, xz, yz]`
    pub tilt: [f64; 3],
}
