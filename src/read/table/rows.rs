//! Parses a table row by row.

use std::collections::HashMap;
use std::ops::Range;

use super::fields::{comment, is_missing, number, split};
use super::header::Header;
use super::roles::Roles;
use crate::read::ReadOptions;
use crate::read::input::Input;
use crate::read::text::{Ending, Line, Lines, MAX_LINE_BYTES, quote, whole};
use crate::read::warnings::{Species, Warnings};
use crate::{Error, Result};

/// The header is looked for in this many lines; comments do not count.
const SAMPLE_LINES: usize = 200;
/// The most lines that a quoted field may span.
const MAX_QUOTED_LINES: usize = 100;
/// Set in the identities that are made from text, to keep them apart from those that are numbers.
const LABEL: u64 = 1 << 63;

#[derive(Clone, Copy)]
pub(super) struct Row {
    /// Runs are numbered as they first appear.
    pub run: u64,
    pub stamp: f64,
    pub id: u64,
    pub line: u64,
}

struct Run {
    number: u64,
    /// The line of its row, while it has just one.
    only_line: Option<u64>,
}

pub(super) struct Rows {
    pub roles: Roles,
    /// The line on which the table was found to be cut short.
    pub cut: Option<u64>,
    header: Header,
    sample: std::vec::IntoIter<Line>,
    lines: Lines,
    line: Line,
    fields: Vec<Range<usize>>,
    runs: HashMap<Vec<u8>, Run>,
    /// The decimal mark, once a number has had one.
    mark: Option<u8>,
    species: Species,
    ending: Ending,
}

impl Rows {
    pub fn open(input: Input, options: &ReadOptions, warnings: &mut Warnings) -> Result<Self> {
        let (mut lines, mut line) = (Lines::new(input), Line::default());
        let (mut sample, mut count, mut bytes) = (Vec::new(), 0, 0);
        while count < SAMPLE_LINES && bytes < 2 * MAX_LINE_BYTES && lines.next(&mut line)? {
            count += usize::from(comment(&line.text).is_none());
            bytes += line.text.len() + size_of::<Line>();
            sample.push(line.clone());
        }
        let header = Header::find(&sample, &options.columns)?;
        let place = header.line.as_ref().unwrap_or(&sample[header.first_row]);
        let roles = Roles::assign(&header, options).map_err(|error| place.blame(error))?;
        let sample = sample.split_off(header.first_row);
        if roles.id.is_none() && !options.no_ids {
            warn_of_labels(&sample, header.separator, &roles, warnings);
        }
        Ok(Self {
            roles,
            cut: None,
            header,
            sample: sample.into_iter(),
            lines,
            line,
            fields: Vec::new(),
            runs: HashMap::new(),
            mark: None,
            species: Species::default(),
            ending: Ending::default(),
        })
    }

    /// The next row, whose coordinates are added to `positions`.
    pub fn next(&mut self, positions: &mut Vec<f64>, warnings: &mut Warnings) -> Result<Option<Row>> {
        while self.advance()? {
            let repeats_header = self.header.line.as_ref().is_some_and(|header| header.text == self.line.text);
            if repeats_header || self.fields.iter().all(Range::is_empty) {
                continue;
            }
            let before = positions.len();
            match self.row(positions, warnings) {
                Ok(Some(row)) => return Ok(Some(row)),
                Ok(None) => {
                    positions.truncate(before);
                    self.cut = Some(self.line.number);
                }
                Err(error) => return Err(self.line.blame(error)),
            }
        }
        // A misspelt label or a row of totals would otherwise pass for a run.
        let single = self.runs.iter().filter_map(|(label, run)| Some((run.only_line?, label))).min();
        match single.filter(|_| self.cut.is_none()) {
            None => Ok(None),
            Some((line, label)) => Err(Error::new(
                format!("no other row belongs to the run {}", quote(label)),
                "Correct the label or remove this line; if another column holds the runs, give --columns run=NAME",
            )
            .at(format_args!("line {line}"))),
        }
    }

    /// Moves to the next line that is not a comment, and splits it.
    fn advance(&mut self) -> Result<bool> {
        loop {
            match self.sample.next() {
                Some(line) => self.line = line,
                None if self.lines.next(&mut self.line)? => {}
                None => return Ok(false),
            }
            if comment(&self.line.text).is_none() {
                break;
            }
        }
        for _ in 0..MAX_QUOTED_LINES {
            if split(&self.line.text, self.header.separator, &mut self.fields) || self.line.unfinished {
                return Ok(true);
            }
            self.line.text.push(b' ');
            match self.sample.next() {
                Some(line) => self.line.text.extend(line.text),
                None => self.lines.append(&mut self.line)?,
            }
            if self.line.unfinished && !split(&self.line.text, self.header.separator, &mut self.fields) {
                break;
            }
        }
        Err(self.line.blame(Error::new("a quote is opened but not closed", "Close or remove it")))
    }

    /// The current line as a row; `None` if the file was cut inside it.
    fn row(&mut self, positions: &mut Vec<f64>, warnings: &mut Warnings) -> Result<Option<Row>> {
        let Self { roles, line, fields, mark, .. } = self;
        let field = |column: usize| &line.text[fields[column].clone()];
        let width = roles.names.len();
        if line.unfinished && fields.len() < width {
            return Ok(None);
        }
        if fields.len() < width || !fields[width..].iter().all(Range::is_empty) {
            return Err(Error::new(
                format!("{} has {} fields, but the table has {width} columns", quote(&line.text), fields.len()),
                "Mend or remove this line; a field that holds the separator needs quotes",
            ));
        }
        if roles.pos.contains(&(fields.len() - 1)) && self.ending.is_cut(line, field(width - 1), warnings) {
            return Ok(None);
        }

        let unusable = |column: usize, fault: &str, remedy: &str| {
            Error::new(format!("{} in the column '{}' {fault}", quote(field(column)), roles.names[column]), remedy)
        };
        let mut value = |column: usize| {
            let x = number(field(column)).ok_or_else(|| {
                unusable(column, "is not a number", "Write a plain number, or choose other columns with --columns")
            })?;
            match field(column).iter().find(|byte| matches!(byte, b'.' | b',')) {
                Some(found) if mark.get_or_insert(*found) != found => Err(unusable(
                    column,
                    "has another decimal mark than the numbers before it, so one of them may separate thousands",
                    "Write all numbers with one decimal mark, and without separators of thousands",
                )),
                _ => Ok(x),
            }
        };
        // Adding zero turns -0 into 0, which sorts as the same time.
        let stamp = value(roles.time)? + 0.0;
        if !stamp.is_finite() {
            return Err(unusable(roles.time, "is not a time", "Give every row its time, or remove this line"));
        }
        for &column in &roles.pos {
            positions.push(value(column)?);
        }

        let run = match roles.run.map(|column| (column, field(column))) {
            None => 0,
            Some((column, b"")) => return Err(unusable(column, "names no run", "Give every row its run")),
            Some((_, label)) => match self.runs.get_mut(label) {
                Some(run) => {
                    run.only_line = None;
                    run.number
                }
                None => {
                    let number = self.runs.len() as u64;
                    self.runs.insert(label.to_vec(), Run { number, only_line: Some(line.number) });
                    number
                }
            },
        };
        let id = roles.id.map_or(0, |column| identity(field(column), line.number, warnings));
        if let Some(column) = roles.species {
            self.species.see(&roles.names[column], field(column), warnings);
        }
        Ok(Some(Row { run, stamp, id, line: line.number }))
    }
}

/// Text is hashed (FNV-1a), so that a label is the same particle in any order of rows, and needs no memory.
fn identity(label: &[u8], line: u64, warnings: &mut Warnings) -> u64 {
    whole(label).unwrap_or_else(|| {
        if is_missing(label) {
            warnings.once(
                "no id",
                format_args!("rows without an id (first on line {line}) count as particles that are seen only once"),
            );
            return LABEL - line;
        }
        LABEL
            | label
                .iter()
                .fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
    })
}

/// Without identities, nothing else would show that a column of particles or runs was overlooked.
fn warn_of_labels(sample: &[Line], separator: u8, roles: &Roles, warnings: &mut Warnings) {
    let mut labels: Vec<usize> = roles.unused().filter(|&column| Some(column) != roles.species).collect();
    let mut fields = Vec::new();
    for line in sample.iter().filter(|line| comment(&line.text).is_none()) {
        split(&line.text, separator, &mut fields);
        let value = |column: usize| number(&line.text[fields.get(column)?.clone()]);
        labels.retain(|&column| value(column).is_none_or(|x| x.fract() == 0.0));
    }
    if let Some(name) = labels.first().map(|&column| &roles.names[column]) {
        warnings.once(
            "labels",
            format_args!("no column is named as an id; if '{name}' labels particles or runs, give --columns id={name} or run={name}"),
        );
    }
}
