//! Which particle of one frame is which of the next, in every format.

use std::collections::HashSet;

use super::ReadOptions;
use super::source::{Layout, RawFrame, UNLINKED};
use super::warnings::Warnings;

/// Made-up ids start here: above the ids that are numbers, and below those that are made from text.
const MADE_UP: u64 = 1 << 62;

pub(super) struct Identities {
    used: bool,
    /// The coordinates in a row, where rows are identities.
    width: Option<usize>,
    /// The ids of the rows of the frame before.
    rows: std::ops::Range<u64>,
    next_unused: u64,
}

impl Identities {
    pub fn settle(ahead: &[RawFrame], layout: &Layout, options: &ReadOptions, warnings: &mut Warnings) -> Self {
        let has_ids = !options.no_ids && (layout.rows_are_ids || ahead.iter().any(|raw| raw.ids.is_some()));
        let used = has_ids && is_linked(ahead);
        if has_ids && !used && !options.timeless {
            let cause = if layout.rows_are_ids { "the number of rows always changes" } else { "no id recurs" };
            warnings.once("unlinked", format_args!("{cause} from frame to frame, so there are no identities"));
        }
        let width = layout.rows_are_ids.then_some(layout.axes.len());
        Self { used, width, rows: 0..0, next_unused: MADE_UP }
    }

    /// What to add to the description.
    pub fn remark(&self) -> &'static str {
        if self.used && self.width.is_some() { "; the row is the identity" } else { "" }
    }

    pub fn assign(&mut self, raw: &mut RawFrame, warnings: &mut Warnings) {
        if !self.used {
            raw.ids = None;
        } else if let Some(width) = self.width {
            let count = (raw.positions.len() / width) as u64;
            if raw.index == 0 || self.rows.is_empty() {
                self.rows = 0..count;
            } else if count != self.rows.end - self.rows.start {
                warnings.once(
                    "rows",
                    format_args!(
                        "the number of particles changes (first in frame {}), and without ids none is followed across \
                         such a change",
                        raw.index
                    ),
                );
                self.rows = self.next_unused..self.next_unused + count;
                self.next_unused += count;
            }
            raw.ids = Some(self.rows.clone().collect());
        } else {
            for id in raw.ids.iter_mut().flatten().filter(|id| **id == UNLINKED) {
                *id = self.next_unused;
                self.next_unused += 1;
            }
        }
    }
}

/// Whether any particle can be followed from one frame to a later one, or there are no two frames to try.
fn is_linked(ahead: &[RawFrame]) -> bool {
    let (mut seen, mut tried) = (HashSet::new(), false);
    for pair in ahead.windows(2).filter(|pair| pair[1].index > 0 && pair.iter().all(|raw| !raw.positions.is_empty())) {
        tried = true;
        seen.extend(pair[0].ids.iter().flatten().filter(|&&id| id != UNLINKED).map(|&id| (pair[0].run, id)));
        let recurs = |ids: &Vec<u64>| ids.iter().any(|&id| seen.contains(&(pair[1].run, id)));
        if pair[1].ids.as_ref().map_or(pair[0].positions.len() == pair[1].positions.len(), recurs) {
            return true;
        }
    }
    !tried
}
