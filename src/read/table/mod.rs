//! Tables of any format: records with named fields, each record a particle or a whole frame.
//!
//! Records may come in any order, so they are held. A large table that starts in order is streamed instead.

mod attributes;
mod columnar;
mod coordinates;
mod frames;
mod labels;
mod lists;
mod particles;
mod record;
mod roles;
mod shape;
mod species;
mod value;

use std::collections::{HashMap, VecDeque};

use super::limits::MAX_HELD_BYTES;
use super::plain::Fields;
use super::source::{Layout, RawFrame, Source};
use super::text::list;
use super::types::Types;
use super::warnings::Warnings;
use super::{ReadOptions, names};
use crate::{Error, Result};
pub(super) use columnar::{Batches, Columnar};
use frames::{Finish, Frames};
pub(super) use labels::identity;
pub(super) use lists::is_list;
use particles::Particles;
pub(super) use roles::{Free, Roles};
use shape::Shape;
pub(super) use value::Field;
pub use value::Value;

/// A table that is still in order when its rows take this much memory is trusted to remain so.
const STREAM_AFTER_BYTES: usize = 32 << 20;

/// What a format of tables has to provide.
pub(super) trait Records: Send + 'static {
    /// What messages call a record.
    const UNIT: &'static str;

    /// Told once, before the first record, which columns will be asked for.
    fn select(&mut self, roles: &Roles) -> Result<()>;

    /// Moves to the next record; false from the end on.
    fn advance(&mut self, warnings: &mut Warnings) -> Result<bool>;

    fn field(&self, column: usize) -> Field<'_>;

    /// Moves past the next records, if they differ from the current one only in id, type, position and attributes,
    /// and the numbers among these are at hand. Adds their `types`, and gives how many there were, and the fields that
    /// hold them.
    fn skip_alike(&mut self, _types: Option<&mut Types>) -> Option<(usize, &Fields)> {
        None
    }

    /// The number of the current record, from 1.
    fn place(&self) -> u64;

    /// The record in which the file was found to be cut short, once it has ended.
    fn cut(&self) -> Option<u64> {
        None
    }
}

/// What a table says about its columns.
#[derive(Default)]
pub(super) struct Heading {
    pub format: &'static str,
    pub names: Vec<String>,
    /// What each name means, in the form that [`names::key`] gives.
    pub keys: Vec<String>,
    /// The line that holds the names.
    pub line: Option<u64>,
    /// Whether the table is one file of a folder, and so may be a single frame.
    pub in_folder: bool,
    /// Columns that hold only whole numbers or text at the start.
    pub labels: Vec<usize>,
    /// For a column that has a list for each particle, the names of its items.
    pub items: HashMap<usize, Vec<String>>,
    /// Columns whose lists are in random order.
    pub shuffled: Vec<usize>,
    /// As in [`Layout`].
    pub timestep: Option<f64>,
    pub world: Vec<f64>,
}

impl Heading {
    pub fn new(format: &'static str, names: Vec<String>, in_folder: bool) -> Self {
        Self { format, keys: names.iter().map(|name| names::key(name)).collect(), names, in_folder, ..Self::default() }
    }
}

struct Table<R> {
    records: R,
    particles: Particles,
    held: Frames,
    max_held_bytes: u64,
    ready: VecDeque<RawFrame>,
    streaming: bool,
}

pub(super) fn open(
    records: impl Records,
    heading: Heading,
    options: &ReadOptions,
    warnings: &mut Warnings,
) -> Result<Box<dyn Source>> {
    Ok(Box::new(Table::open(records, heading, options, MAX_HELD_BYTES, warnings)?))
}

impl<R: Records> Source for Table<R> {
    fn next(&mut self, warnings: &mut Warnings) -> Result<Option<RawFrame>> {
        if self.ready.is_empty() && self.held.len() > 0 {
            self.fill(warnings)?;
        }
        Ok(self.ready.pop_front())
    }

    fn layout(&self) -> Layout {
        self.particles.layout()
    }

    fn held(&self) -> usize {
        self.ready.len()
    }
}

impl<R: Records> Table<R> {
    fn open(
        mut records: R,
        heading: Heading,
        options: &ReadOptions,
        max_held_bytes: u64,
        warnings: &mut Warnings,
    ) -> Result<Self> {
        let line = heading.line;
        let particles = Particles::new(heading, options)
            .map_err(|error| line.into_iter().fold(error, |error, line| error.at(format_args!("line {line}"))))?;
        records.select(&particles.roles)?;
        let (held, ready) = Default::default();
        let mut table = Self { records, particles, held, max_held_bytes, ready, streaming: options.live };
        table.fill(warnings)?;

        let axes = table.layout().axes;
        let lonely = table.ready.len() > 1 && table.ready.iter().all(|raw| raw.positions.len() == axes.len());
        if lonely && options.columns.pos.is_empty() {
            let names =
                table.particles.roles.pos.columns().into_iter().map(|column| &table.particles.heading.names[column]);
            return Err(Error::new(
                "no two rows have the same time, as in a wide table of particles on a line",
                format!(
                    "Reshape it to a row for each particle and time (time,id,x). If it does follow one particle, say so \
                     with --columns pos={}",
                    list(names, "+")
                ),
            ));
        }
        Ok(table)
    }

    /// Reads until some frames are known to be complete.
    fn fill(&mut self, warnings: &mut Warnings) -> Result<()> {
        let at = |place: u64| move |error: Error| error.at(format_args!("{} {place}", R::UNIT));
        while self.records.advance(warnings)? {
            let read = self.particles.read(&self.records, &mut self.held, warnings);
            read.map_err(at(self.records.place()))?;
            self.particles.read_alike(&mut self.records, &mut self.held);
            let large = self.streaming || self.held.bytes() as u64 > self.max_held_bytes.min(STREAM_AFTER_BYTES as u64);
            if large && self.must_release().map_err(at(self.records.place()))? {
                self.streaming = true;
                return self.release(true, warnings);
            }
        }
        let in_order = self.held.in_order() && (self.streaming || self.held.len() > 1);
        match self.records.cut() {
            Some(place) => {
                // In a table in order, the rows that are lost belong to the last frame.
                let loses_frame = in_order && !self.particles.shape.as_ref().is_some_and(Shape::is_frame);
                if self.particles.heading.in_folder && self.held.len() == 1 && !self.streaming {
                    return Err(at(place)(super::input::cut_short()));
                }
                self.release(loses_frame, warnings)?;
                self.held = Frames::default();
                let lost = if loses_frame { "it and the last frame are" } else { "it is" };
                warnings.once("cut", format_args!("the file is cut short in {} {place}; {lost} left out", R::UNIT));
                Ok(())
            }
            None if let Some((place, error)) = self.particles.stray_run() => Err(at(place)(error)),
            None => self.release(false, warnings),
        }
    }

    /// For a table that takes much memory, whether it has frames to give away.
    fn must_release(&self) -> Result<bool> {
        let sort = "Sort the rows by run and then by time, or split the table into a file for each run";
        let (cause, remedy) = match (self.held.in_order(), self.held.bytes() as u64 > self.max_held_bytes) {
            (false, _) if self.streaming => {
                ("this row belongs to an earlier frame, in a table that is read as a stream", sort)
            }
            (false, true) => ("the table is not in order, and too large to sort in memory", sort),
            (true, true) if self.held.len() == 1 => ("a frame is too large to hold in memory", "Fit a smaller system"),
            (in_order, _) => return Ok(in_order && self.held.len() > 1),
        };
        Err(Error::new(cause, remedy))
    }

    fn release(&mut self, but_last: bool, warnings: &mut Warnings) -> Result<()> {
        let Particles { heading, roles, shape, .. } = &self.particles;
        let how = Finish {
            dimension: shape.as_ref().map_or(1, Shape::dimension),
            keeps_ids: !self.particles.rows_are_ids()
                && (roles.id.is_some() || shape.as_ref().is_some_and(Shape::is_frame)),
            branches: roles.tracks_spots(&heading.keys),
            unit: R::UNIT,
        };
        for rows in self.held.take(but_last) {
            self.ready.push_back(rows.finish(&how, warnings)?);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads 1000 rows with room for about 300.
    fn frames(time: fn(u32) -> u32) -> Result<usize> {
        let column = |value: fn(u32) -> u32| -> Batches {
            Box::new([Ok((0..1000).map(|row| Value::Number(value(row).into())).collect())].into_iter())
        };
        let records = Columnar::new(move |at| Ok(column(if at == 0 { time } else { |row| row })));
        let (heading, warnings) = (Heading::new("", vec!["t".into(), "x".into()], false), &mut Warnings::new(""));
        let mut table = Table::open(records, heading, &ReadOptions::default(), 4000, warnings)?;
        std::iter::from_fn(|| table.next(warnings).transpose()).try_fold(0, |count, raw| raw.map(|_| count + 1))
    }

    #[test]
    fn a_table_that_is_larger_than_memory_must_be_in_order() {
        assert_eq!(frames(|row| row / 100), Ok(10));
        assert!(frames(|row| row % 10).unwrap_err().to_string().contains("too large to sort in memory. Sort the rows"));
        assert!(frames(|_| 0).unwrap_err().cause.contains("a frame is too large"));
    }
}
