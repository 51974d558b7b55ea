//! How large an input may be. Each limit is far above real use, and is checked before memory is taken.

use crate::{Error, MAX_DIMENSION, MAX_PARTICLES, Result};

/// The longest line of a text format.
pub const MAX_LINE_BYTES: usize = 64 << 20;
/// The most columns of a table.
pub(super) const MAX_COLUMNS: usize = 1 << 20;
/// The most memory for the coordinates of one frame, and for whatever must be loaded whole to be put in order.
pub(super) const MAX_HELD_BYTES: u64 = 4 << 30;
/// The most that is copied to a temporary file, when a format that needs seeking comes compressed or through a pipe.
pub(super) const MAX_COPIED_BYTES: u64 = 16 << 30;

/// For `what` must be loaded whole.
pub(super) fn check_held(bytes: u64, what: &str) -> Result<()> {
    if bytes <= MAX_HELD_BYTES {
        return Ok(());
    }
    Err(Error::new(
        format!("{what} must be loaded whole, and the limit is {} GiB", MAX_HELD_BYTES >> 30),
        "Split it by time, or save it as a table that is sorted by time, with a common time in each frame",
    ))
}

pub(super) fn check_frame(particles: u64, axes: u64) -> Result<()> {
    let (cause, remedy) = if axes > MAX_DIMENSION as u64 {
        (
            format!("particles have {axes} coordinates, and the limit is {MAX_DIMENSION}"),
            "Put the axis last, or reduce the dimension, to principal components for example",
        )
    } else if particles > MAX_PARTICLES as u64 {
        (format!("a frame has {particles} particles, and the limit is {MAX_PARTICLES}"), "Fit a smaller system")
    } else if particles * axes * 8 > MAX_HELD_BYTES {
        let cause =
            format!("a frame of {particles} × {axes} numbers is above the limit of {} GiB", MAX_HELD_BYTES >> 30);
        (cause, "Fit a smaller system")
    } else {
        return Ok(());
    };
    Err(Error::new(cause, remedy))
}
