//! Long tables, with a row for each particle and time: CSV, TSV and aligned text.
//!
//! Rows may come in any order, so they are held and sorted. A large table that starts in order is streamed instead.

mod fields;
mod header;
mod names;
mod roles;
mod rows;

use std::cmp::Ordering;
use std::collections::VecDeque;

use super::ReadOptions;
use super::formats::Format;
use super::input::Input;
use super::source::{Layout, RawFrame, Source};
use super::text::list;
use super::warnings::Warnings;
use crate::{Error, MAX_PARTICLES, Result};
use rows::{Row, Rows};

pub(super) const FORMAT: Format = Format { name: "table", recognises: |head| !head.text.contains('\0'), open };

/// A table that is still in order when its rows take this much memory is trusted to remain so.
const STREAM_AFTER_BYTES: usize = 32 << 20;
/// The most memory that rows may take while they wait to be sorted.
const MAX_HELD_BYTES: u64 = 4 << 30;
const SORT: &str = "Sort the rows by run and then by time";

struct Table {
    rows: Rows,
    /// Rows that are not yet in a frame, and their coordinates.
    held: Vec<Row>,
    positions: Vec<f64>,
    ready: VecDeque<RawFrame>,
    streaming: bool,
}

fn open(input: Input, options: &ReadOptions, warnings: &mut Warnings) -> Result<Box<dyn Source>> {
    let rows = Rows::open(input, options, warnings)?;
    let mut table = Table { rows, held: Vec::new(), positions: Vec::new(), ready: VecDeque::new(), streaming: false };
    table.fill(warnings)?;
    let Layout { axes, .. } = table.layout();
    let lonely = table.ready.len() > 1 && table.ready.iter().all(|raw| raw.positions.len() == axes.len());
    if lonely && options.columns.pos.is_empty() {
        return Err(Error::new(
            "no two rows have the same time, as in a wide table with a whole frame in each row",
            format!(
                "Reshape it to a row for each particle and time (time,id,x,y). If it does follow one particle, say so \
                 with --columns pos={}",
                list(axes, "+")
            ),
        ));
    }
    Ok(Box::new(table))
}

impl Source for Table {
    fn next(&mut self, warnings: &mut Warnings) -> Result<Option<RawFrame>> {
        if self.ready.is_empty() && !self.held.is_empty() {
            self.fill(warnings)?;
        }
        Ok(self.ready.pop_front())
    }

    fn layout(&self) -> Layout {
        let roles = &self.rows.roles;
        let axes = roles.pos.iter().map(|&column| roles.names[column].clone()).collect();
        Layout { summary: roles.summary(), axes, stamp: roles.stamp, has_roles: true, has_gaps: true }
    }

    fn held(&self) -> usize {
        self.ready.len()
    }
}

impl Table {
    /// Reads until some frames are known to be complete.
    fn fill(&mut self, warnings: &mut Warnings) -> Result<()> {
        let mut in_order = true;
        while let Some(row) = self.rows.next(&mut self.positions, warnings)? {
            let order = self.held.last().map_or(Ordering::Equal, |last| by_frame(&row, last));
            self.held.push(row);
            in_order &= order.is_ge();
            let bytes = size_of_val(&self.held[..]) + size_of_val(&self.positions[..]);
            let refuse = |cause: &str, remedy| Err(Error::new(cause, remedy).at(format_args!("line {}", row.line)));
            if !in_order && self.streaming {
                return refuse("this row belongs to an earlier frame, in a large table that began in order", SORT);
            } else if !in_order && bytes as u64 > MAX_HELD_BYTES {
                return refuse("the table is not in order, and too large to sort in memory", SORT);
            } else if in_order && self.held.len() > MAX_PARTICLES + 1 {
                return refuse(&format!("a frame has more than {MAX_PARTICLES} particles"), "Fit a smaller system");
            } else if in_order && order.is_gt() && (self.streaming || bytes > STREAM_AFTER_BYTES) {
                self.streaming = true;
                return self.release(self.held.len() - 1);
            }
        }
        self.release(self.held.len())?;
        if let Some(line) = self.rows.cut {
            // In a table in order, the rows that are lost belong to the last frame.
            let lost = if in_order && (self.streaming || self.ready.len() > 1) {
                self.ready.pop_back();
                "it and the last frame are"
            } else {
                "it is"
            };
            warnings.once("cut", format_args!("the file is cut short in line {line}; {lost} left out"));
        }
        Ok(())
    }

    /// Sorts the first `count` rows into frames.
    fn release(&mut self, count: usize) -> Result<()> {
        let (rows, dimension, has_ids) = (&self.held, self.rows.roles.pos.len(), self.rows.roles.id.is_some());
        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by(|&a, &b| by_frame(&rows[a], &rows[b]).then(rows[a].id.cmp(&rows[b].id)));
        for frame in order.chunk_by(|&a, &b| by_frame(&rows[a], &rows[b]).is_eq()) {
            if let Some(twice) = frame.windows(2).find(|pair| has_ids && rows[pair[0]].id == rows[pair[1]].id) {
                let (first, second) = (rows[twice[0]], rows[twice[1]]);
                return Err(Error::new(
                    format!("this particle already has a row for the time {}, on line {}", first.stamp, first.line),
                    "Remove one of the two. If the table holds several runs, name their column with --columns run=NAME; \
                     if the ids are not identities, give --no-ids",
                )
                .at(format_args!("line {}", second.line)));
            }
            self.ready.push_back(RawFrame {
                run: rows[frame[0]].run,
                stamp: rows[frame[0]].stamp,
                line: frame.iter().map(|&row| rows[row].line).min(),
                positions: frame
                    .iter()
                    .flat_map(|&row| &self.positions[row * dimension..][..dimension])
                    .copied()
                    .collect(),
                ids: has_ids.then(|| frame.iter().map(|&row| rows[row].id).collect()),
                ..RawFrame::default()
            });
        }
        self.held = self.held.split_off(count);
        self.positions = self.positions.split_off(count * dimension);
        Ok(())
    }
}

fn by_frame(a: &Row, b: &Row) -> Ordering {
    a.run.cmp(&b.run).then(a.stamp.total_cmp(&b.stamp))
}
