//! GRO of GROMACS: each frame is a title, a count, a row of fixed columns for each atom, and the box.

use std::sync::Arc;

use super::ReadOptions;
use super::formats::Format;
use super::input::{Input, cut_short};
use super::limits::check_frame;
use super::region::Region;
use super::source::{Layout, RawFrame, Source, Stamp, xyz};
use super::text::{Line, Lines, printable, quote, whole};
use super::topology::{Atom, Topology, label};
use super::warnings::Warnings;
use super::words::warn_of_cut;
use crate::frame::Units;
use crate::{Attribute, Error, Result};

pub(super) const FORMAT: Format =
    Format { recognises: |head| is_gro(head.text), open: |input, options, _| Ok(Box::new(Gro::new(input, options))) };

const WRITE_AGAIN: &str = "Mend or remove this frame, or write it again with gmx trjconv, which keeps the columns";
/// The number and the name of the residue, and the name and the number of the atom, take five columns each.
const LABELS: usize = 20;

struct Gro {
    lines: Lines,
    line: Line,
    options: ReadOptions,
    /// From the first frame.
    first: Option<(Arc<Topology>, Stamp)>,
    frames: u64,
    /// That of the last line that held a box.
    box_length: usize,
}

pub(super) fn is_gro(head: &str) -> bool {
    let mut lines = head.lines().skip(1);
    let is_atom = |row: &[u8]| {
        let is_count = |at: usize| row.get(at..at + 5).is_some_and(|field| whole(field.trim_ascii()).is_some());
        is_count(0) && is_count(15) && row[5..15].iter().any(u8::is_ascii_alphanumeric) && vectors(row).is_some()
    };
    lines.next().is_some_and(|count| count.trim().parse::<u64>().is_ok())
        && lines.next().is_some_and(|row| is_atom(row.as_bytes()))
}

/// That of the first frame.
pub(super) fn topology(input: Input) -> Result<Topology> {
    let mut gro = Gro::new(input, &ReadOptions::default());
    gro.next(&mut Warnings::new(""))?;
    gro.first.and_then(|(topology, _)| Arc::into_inner(topology)).ok_or_else(cut_short)
}

/// The position of a row, and its velocity if it has one. The decimal points tell how wide the numbers are.
fn vectors(row: &[u8]) -> Option<([f64; 3], Option<[f64; 3]>)> {
    let numbers = row.get(LABELS..)?;
    let mut points = memchr::memchr_iter(b'.', numbers);
    let (first, second) = (points.next()?, points.next()?);
    let mut fields = numbers.chunks_exact(second - first).map(|field| fast_float2::parse(field.trim_ascii()).ok());
    let mut vector = || Some([fields.next()??, fields.next()??, fields.next()??]);
    Some((vector()?, vector()))
}

impl Source for Gro {
    fn next(&mut self, warnings: &mut Warnings) -> Result<Option<RawFrame>> {
        // The title may be blank, and so may the last lines of the file.
        self.line.text.clear();
        self.lines.append(&mut self.line)?;
        let (title, start) = (printable(&self.line.text), self.line.number + 1);
        let has_count = self.lines.next(&mut self.line)?;
        if !has_count && title.trim().is_empty() {
            self.lines.broken_at().into_iter().for_each(|line| warn_of_cut(line, warnings));
            return Ok(None);
        }
        match self.frame(&title) {
            Ok(raw) => {
                if self.line.unfinished && self.frames == 1 {
                    warnings
                        .once("ending", format_args!("no line break follows the box; check that it is not cut short"));
                }
                Ok(Some(RawFrame { origin: Some(format!("line {start}")), ..raw }))
            }
            Err(_) if self.first.is_some() && self.line.unfinished => {
                warn_of_cut(start, warnings);
                Ok(None)
            }
            Err(error) => Err(self.line.blame_end(error)),
        }
    }

    fn layout(&self) -> Layout {
        let Some((topology, stamp)) = &self.first else { return Layout::default() };
        Layout {
            format: "GRO",
            summary: "pos=x+y+z".into(),
            axes: xyz(3),
            stamp: *stamp,
            system: Some(Units::Gromacs),
            topology: Some(Arc::clone(topology)),
            rows_are_ids: true,
            is_stepped: Some(false),
            ..Layout::default()
        }
    }
}

impl Gro {
    fn new(input: Input, options: &ReadOptions) -> Self {
        Self {
            lines: Lines::new(input),
            line: Line::default(),
            options: options.clone(),
            first: None,
            frames: 0,
            box_length: 0,
        }
    }

    fn expect_line(&mut self) -> Result<()> {
        if self.lines.next(&mut self.line)? { Ok(()) } else { Err(cut_short()) }
    }

    fn is_not(&self, wanted: &str) -> Error {
        Error::new(format!("{} is not {wanted}", quote(&self.line.text)), WRITE_AGAIN)
    }

    /// Reads the frame whose count is the current line.
    fn frame(&mut self, title: &str) -> Result<RawFrame> {
        let count = whole(self.line.text.trim_ascii()).ok_or_else(|| self.is_not("a number of atoms"))?;
        check_frame(count, 3)?;
        let (kind, stamp) = self.stamp(title)?;
        let (mut raw, mut topology) = (RawFrame { stamp, ..RawFrame::default() }, Topology::default());
        let wants_velocities = self.options.wants(Attribute::Velocity);
        let mut velocities = Vec::new();
        for _ in 0..count {
            self.expect_line()?;
            let row = &self.line.text;
            let (x, v) = vectors(row).ok_or_else(|| self.is_not("an atom, with its position in fixed columns"))?;
            raw.positions.extend(x);
            velocities.extend(v.into_iter().flatten().filter(|_| wants_velocities));
            if self.first.is_none() {
                topology.add_to_residue(
                    &row[..10],
                    Atom { name: label(&row[10..15]), residue: label(&row[5..10]), ..Atom::default() },
                );
            }
        }
        if !velocities.is_empty() {
            velocities.resize(raw.positions.len(), f64::NAN);
            *raw.attributes.entry(Attribute::Velocity) = velocities;
        }
        let edges = self.edges()?;
        raw.region = Region::around(&mut raw.positions, &edges);
        self.first.get_or_insert_with(|| (Arc::new(topology), kind));
        self.frames += 1;
        Ok(raw)
    }

    fn edges(&mut self) -> Result<[f64; 9]> {
        self.expect_line()?;
        let text = printable(&self.line.text);
        let numbers: Option<Vec<f64>> = text.split_whitespace().map(|word| word.parse().ok()).collect();
        match numbers.as_deref() {
            // Without its line break, it may have lost digits or tilts.
            _ if self.line.unfinished && self.line.text.len() < self.box_length => Err(cut_short()),
            Some(&[ax, by, cz]) => Ok([ax, 0.0, 0.0, 0.0, by, 0.0, 0.0, 0.0, cz]),
            Some(&[ax, by, cz, ay, az, bx, bz, cx, cy]) => Ok([ax, ay, az, bx, by, bz, cx, cy, cz]),
            _ => Err(self.is_not("a box of three or nine numbers")),
        }
        .inspect(|_| self.box_length = text.trim_end().len())
    }

    /// A title may end in `t= 0.5 step= 250`.
    fn stamp(&self, title: &str) -> Result<(Stamp, f64)> {
        let title = format!(" {title}");
        let after =
            |key| title.rsplit_once(key)?.1.split_whitespace().next()?.parse().ok().filter(|x: &f64| x.is_finite());
        let stamps =
            [(Stamp::Time, after(" t=")), (Stamp::Step, after(" step=")), (Stamp::Order, Some(self.frames as f64))];
        let is_wanted = |kind| match &self.first {
            Some((_, first)) => kind == *first,
            None => kind != Stamp::Time || !(self.options.prefers_steps() && stamps[1].1.is_some()),
        };
        (stamps.into_iter().find_map(|(kind, stamp)| stamp.filter(|_| is_wanted(kind)).map(|stamp| (kind, stamp))))
            .ok_or_else(|| Error::new("the title lacks the time or step that the first frame has", WRITE_AGAIN))
    }
}
