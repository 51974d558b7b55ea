//! What the commands do, as plain values to fill in and run. The `pairlaw` command and the Python package fill them.
//!
//! A job reads its [`Input`]s, works on the threads of the current rayon pool, writes the files that were asked for,
//! and returns the result. It prints nothing: progress, warnings and text go to an [`Observer`], and `()` ignores them.
//!
//! ```
//! use pairlaw::Sampling;
//! use pairlaw::job::{FitJob, Gather, Input, ModelOptions};
//!
//! let gather = Gather {
//!     inputs: vec![Input::Path("fixtures/liquid.lammpstrj".into())],
//!     model: ModelOptions { sampling: Some(Sampling::Equilibrium), ..Default::default() },
//!     ..Default::default()
//! };
//! let fit = FitJob { gather, kt: Some(1.2), ..Default::default() }.run(&())?;
//! assert!(fit.kernel().at(1.0).unwrap() < -20.0);
//! # Ok::<_, pairlaw::Error>(())
//! ```
//!
//! # Files
//!
//! A file is replaced at once or not at all. Unless a job has `force`, an output replaces only an empty file, or an
//! earlier output of its own kind that the job does not read; that is checked before the work. An output whose path is
//! `-` goes to [`Observer::print`] in place of the text.
//!
//! Later releases add fields, so end the literal of a job with `..Default::default()`.

mod agents;
mod check;
mod checkpoint;
mod fit;
mod gather;
mod guard;
mod input;
mod inspect;
mod kind;
mod known;
mod live;
mod observer;
mod options;
mod output;
mod pace;
mod predict;
mod reading;
mod recorder;
mod simulate;
mod sketch;
mod solve;
mod text;
mod thermal;

pub use check::{CheckJob, read_fit, warn_of_misfit};
pub use fit::{FitJob, Watch};
pub use gather::Gather;
pub use input::Input;
pub use inspect::{Extent, InspectJob, Inspection};
pub use observer::{Activity, Interruption, Observer, Progress};
pub use options::{BasisKind, KernelKind, ModelOptions, Points, StudyOptions};
#[cfg(feature = "cli")]
pub(crate) use output::{print, printable};
pub use predict::PredictJob;
pub use recorder::Recorder;
pub use simulate::{SimulateJob, first_frames};
pub use sketch::{MergeJob, SketchJob};
