//! The pair force between particles or agents, from snapshots.

mod error;
mod frame;

pub use error::{Error, Result};
pub use frame::{Cell, Frame, MAX_DIMENSION, MAX_PARTICLES};
