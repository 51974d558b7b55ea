//! The array that gives each particle its type: once for all, for each run, or for each frame.

use crate::Result;
use crate::read::input::cut_short;
use crate::read::table::{Batches, Value};
use crate::read::types::Types;

pub(super) struct Labels {
    batches: Batches,
    batch: std::vec::IntoIter<Value>,
    /// For how many frames a set of types holds.
    period: u64,
    current: Types,
}

impl Labels {
    /// For how many frames each row of an array of these lengths holds, if it fits positions of this shape.
    pub fn period(lengths: &[u64], [runs, frames, particles, _]: [u64; 4]) -> Option<u64> {
        match *lengths.strip_suffix(&[1]).filter(|_| particles > 1).unwrap_or(lengths).strip_suffix(&[particles])? {
            [] => Some(u64::MAX),
            [count] if count == runs => Some(frames),
            [count] if runs == 1 && count == frames => Some(1),
            [first, second] if [first, second] == [runs, frames] => Some(1),
            _ => None,
        }
    }

    pub fn new(batches: Batches, period: u64) -> Self {
        Self { batches, batch: Vec::new().into_iter(), period, current: Types::default() }
    }

    /// Asked for each frame in turn.
    pub fn types(&mut self, frame: u64, particles: u64) -> Result<Types> {
        if frame.is_multiple_of(self.period) {
            self.current = Types::default();
            while (self.current.places().len() as u64) < particles {
                match self.batch.next() {
                    Some(value) => value.field().add_to(&mut self.current),
                    None => self.batch = self.batches.next().ok_or_else(cut_short)??.into_iter(),
                }
            }
        }
        Ok(self.current.clone())
    }
}
