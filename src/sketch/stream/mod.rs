//! The one pass over the frames, and all its working state. None of it is part of a finished [`Sketch`](super::Sketch).
//!
//! The `sketcher` has frames repaired and puts them in a `queue`, the `plan` makes `task`s of them, those are `measured` on all cores, and the `stretch`
//! adds them to the sketch by the time rule.

mod budget;
pub(super) mod bulk;
mod change;
mod fixed;
pub(super) mod fresh;
pub(super) mod inertial;
mod intervals;
pub(super) mod longer_cutoff;
pub(super) mod measured;
mod moves;
mod observe;
pub(super) mod plan;
mod quadrature;
pub(super) mod queue;
mod residuals;
pub(super) mod sketcher;
pub(super) mod stretch;
pub(super) mod task;
pub(super) mod watch;
