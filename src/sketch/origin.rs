//! Which frames a sketch stands for, so that slices of one run join, and no frame is counted twice.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// A fingerprint of the first two frames. Replicas often share the first.
    pub source: u64,
    /// Of each run.
    pub frames: Range<u64>,
    pub runs: u64,
}

/// How many of the runs of `new` are in `old` already, as other slices.
pub(super) fn shared_runs(old: &[Origin], new: &[Origin]) -> Result<u64> {
    let mut shared = 0;
    for (number, origin) in new.iter().enumerate() {
        let same = |other: &&Origin| other.source == origin.source;
        if old
            .iter()
            .filter(same)
            .any(|other| other.frames.start < origin.frames.end && origin.frames.start < other.frames.end)
        {
            return Err(Error::new(
                "the sketches hold the same frames, which would count twice",
                "Give each sketch once, and slices that meet without overlap, such as --frames 0:100 and --frames 100:200",
            ));
        }
        if !new[..number].iter().any(|other| same(&other)) {
            let runs = |origins: &[Origin]| origins.iter().filter(same).map(|origin| origin.runs).max().unwrap_or(0);
            shared += runs(old).min(runs(new));
        }
    }
    Ok(shared)
}
