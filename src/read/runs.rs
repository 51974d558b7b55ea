//! Numbers the runs and their frames, and mends what restarts leave behind: repeated frames and jumps back in time.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::source::{Layout, RawFrame, Source};
use super::warnings::Warnings;
use crate::Result;

pub(super) struct Runs {
    source: Box<dyn Source>,
    timeless: bool,
    last: Option<Last>,
}

#[derive(Clone, Copy)]
struct Last {
    label: u64,
    run: u64,
    index: u64,
    stamp: f64,
    fingerprint: u64,
}

impl Runs {
    pub fn new(source: Box<dyn Source>, timeless: bool) -> Self {
        Self { source, timeless, last: None }
    }

    pub fn layout(&self) -> Layout {
        self.source.layout()
    }

    pub fn held(&self) -> usize {
        self.source.held()
    }

    pub fn next(&mut self, warnings: &mut Warnings) -> Result<Option<RawFrame>> {
        while let Some(raw) = self.source.next(warnings)? {
            let (label, stamp) = (raw.run, raw.stamp);
            let fingerprint = if self.timeless { fingerprint(&raw.positions) } else { 0 };
            let (run, index) = match self.last {
                None => (0, 0),
                Some(last) if label != last.label => (last.run + 1, 0),
                Some(last) if stamp < last.stamp => {
                    warnings.once(
                        "backwards",
                        format_args!(
                            "the step or time goes back from {} to {stamp}; each such jump starts a new run",
                            last.stamp
                        ),
                    );
                    (last.run + 1, 0)
                }
                Some(last) if stamp == last.stamp && fingerprint == last.fingerprint => {
                    warnings.once(
                        "repeat",
                        format_args!("the step or time {stamp} is repeated, as after a restart; repeats are left out"),
                    );
                    continue;
                }
                Some(last) => (last.run, last.index + 1),
            };
            self.last = Some(Last { label, run, index, stamp, fingerprint });
            return Ok(Some(RawFrame { run, index, ..raw }));
        }
        Ok(None)
    }
}

/// A sum of hashes, because a restart may write the same particles in another order.
fn fingerprint(positions: &[f64]) -> u64 {
    positions.iter().fold(0, |sum, x| {
        let mut hasher = DefaultHasher::new();
        x.to_bits().hash(&mut hasher);
        sum.wrapping_add(hasher.finish())
    })
}
