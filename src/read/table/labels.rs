//! The fields that place a record: its time, its run and its particle.

use std::collections::HashMap;

use super::dates::Dates;
use super::lists::{Fault, NOT_A_NUMBER, wrapped_number};
use super::value::{Field, Value};
use crate::Error;
use crate::read::names::{among, numbers_in};
use crate::read::source::UNLINKED;
use crate::read::text::{composed, hashed, printable, same};
use crate::read::warnings::Warnings;

/// Reads numbers, and sees that all have one decimal mark.
#[derive(Default)]
pub(super) struct Numbers {
    mark: Option<u8>,
}

impl Numbers {
    #[inline(always)]
    pub fn read(&mut self, field: Field) -> Result<f64, Fault> {
        match field {
            Field::Number(x) => Ok(x),
            Field::Text(text) if let (Some(b'.'), Ok(x)) = (self.mark, fast_float2::parse(text)) => Ok(x),
            Field::Text(text) => self.read_with_care(text),
            Field::List(_) => Err(NOT_A_NUMBER),
        }
    }

    fn read_with_care(&mut self, text: &[u8]) -> Result<f64, Fault> {
        let x = Field::Text(text).number().or_else(|| wrapped_number(text)).ok_or(NOT_A_NUMBER)?;
        match text.iter().find(|byte| matches!(byte, b'.' | b',')) {
            Some(found) if self.mark.get_or_insert(*found) != found => Err((
                "has another decimal mark than the numbers before it, so one of them may separate thousands",
                "Write all numbers with one decimal mark, and without separators of thousands",
            )),
            _ => Ok(x),
        }
    }
}

/// The spellings of each unit of time in a label, in the singular, with its name and its seconds.
const UNITS: [(&str, &str, f64); 5] = [
    ("s sec second", "seconds", 1.0),
    ("min minute", "minutes", 60.0),
    ("h hr hour hpf hpi", "hours", 3600.0),
    ("w wk week", "weeks", 604_800.0),
    ("d day dpf dpi", "days", 86400.0),
];

/// Its place among the units. Labels of several are given in the last, which is the day if any label is in days.
fn unit(letters: &str) -> Option<usize> {
    UNITS.iter().position(|(words, ..)| among(words, letters))
}

/// Reads times that are numbers, dates, or labels with one number in them: `day 3`, `E7.5`, `24h`.
#[derive(Default)]
pub(super) struct Times {
    /// The letters of the first label; all must have the same, unless each names a known unit.
    pub letters: Option<String>,
    pub dates: Dates,
    last: Option<(Vec<u8>, f64)>,
    /// Once labels have differed in their units: that of the first, in which all are read, and the one they are given in.
    mixed: Option<[usize; 2]>,
    /// Whether some times have been given out, so that their unit can no longer change.
    is_settled: bool,
}

impl Times {
    pub fn are_numbers(&self) -> bool {
        self.letters.as_deref() == Some("")
    }

    /// What becomes of a time that was read.
    pub fn finish(&mut self, time: f64) -> f64 {
        self.is_settled = true;
        self.mixed
            .filter(|[first, common]| first != common)
            .map_or(time, |[first, common]| time * UNITS[first].2 / UNITS[common].2)
    }

    pub fn warn_of_units(&self, warnings: &mut Warnings) {
        if let Some([_, common]) = self.mixed {
            warnings.once(
                "time units",
                format_args!("the times have different units, and are all converted to {}", UNITS[common].1),
            );
        }
    }

    pub fn are_dates(&self) -> bool {
        matches!(self.letters.as_deref(), Some("date" | "clock"))
    }

    #[inline(always)]
    pub fn read(&mut self, field: Field, numbers: &mut Numbers) -> Result<f64, Fault> {
        match (field, &self.last) {
            (Field::Number(x), _) if x.is_finite() && self.letters.as_ref().is_some_and(String::is_empty) => {
                Ok(x + 0.0)
            }
            (Field::Text(text), Some((last, time))) if same(text, last) => Ok(*time),
            _ => self.read_new(field, numbers),
        }
    }

    fn read_new(&mut self, field: Field, numbers: &mut Numbers) -> Result<f64, Fault> {
        let (letters, mut time) = match numbers.read(field) {
            Err(NOT_A_NUMBER) => {
                let text = printable(&field.text());
                let date = self.dates.read(&text)?.map(|(form, time)| (form.to_owned(), time));
                date.or_else(|| label(&text)).ok_or((
                    "is not a number, nor a date such as 2024-02-01 13:05:00, nor a label with one number such as 'day 3'",
                    "Write times in one of these ways, or choose another column with --columns time=NAME",
                ))?
            }
            other => (String::new(), other?),
        };
        if !time.is_finite() {
            return Err(("is not a time", "Give every row its time, or remove this row"));
        }
        let first = self.letters.get_or_insert_with(|| letters.clone());
        if !same(first.as_bytes(), letters.as_bytes()) {
            let (first, own) = unit(first).zip(unit(&letters)).ok_or((
                "is not in the form or the unit of the first time",
                "Write all times as numbers in one unit, or each with one of s, min, h, d and w",
            ))?;
            if own != first {
                let [_, common] = self.mixed.get_or_insert([first; 2]);
                *common = if self.is_settled { *common } else { own.max(*common) };
                time = time * UNITS[own].2 / UNITS[first].2;
            }
        }
        // Adding zero turns -0 into 0, which sorts as the same time.
        let time = time + 0.0;
        if let Field::Text(text) = field {
            let last = self.last.get_or_insert_default();
            text.clone_into(&mut last.0);
            last.1 = time;
        }
        Ok(time)
    }
}

/// A whole array of times, and whether they were written as dates. Numbers pass as they are.
pub(in crate::read) fn times(values: &[Value], warnings: &mut Warnings) -> crate::Result<(Vec<f64>, bool)> {
    let (mut times, mut numbers) = <(Times, Numbers)>::default();
    let read = |value: &Value| match value.field() {
        Field::Number(x) => Ok(x),
        field => times
            .read(field, &mut numbers)
            .map_err(|(fault, remedy)| Error::new(format!("{} {fault}", field.quoted()), remedy)),
    };
    let stamps: Vec<f64> = values.iter().map(read).collect::<crate::Result<_>>()?;
    times.warn_of_units(warnings);
    Ok((stamps.into_iter().map(|stamp| times.finish(stamp)).collect(), times.are_dates()))
}

fn label(text: &str) -> Option<(String, f64)> {
    let (pattern, numbers) = numbers_in(text);
    let (&[number], (before, after)) = (&numbers[..], pattern.split_once('\0')?) else { return None };
    let letters: String = pattern.chars().filter(|c| c.is_alphabetic()).flat_map(char::to_lowercase).collect();
    let is_plain = |part: &str| part.chars().all(|c| c.is_alphabetic() || " _-=".contains(c));
    // In day-3 the dash is a hyphen, and in day -3 a minus.
    let negative = before.strip_suffix('-').is_some_and(|rest| !rest.ends_with(char::is_alphabetic));
    let singular = letters.strip_suffix('s').filter(|stem| stem.len() > 1).unwrap_or(&letters).to_owned();
    (!letters.is_empty() && is_plain(before) && is_plain(after))
        .then_some((singular, if negative { -number } else { number }))
}

/// Numbers the runs as they first appear.
#[derive(Default)]
pub(super) struct RunLabels {
    runs: HashMap<Vec<u8>, Run>,
    is_new: bool,
    /// The bits of the last established label that was a number, and its run. Printing a number is slow.
    last: Option<(u64, u64)>,
}

struct Run {
    number: u64,
    /// The place of its record, while it has just one.
    only: Option<u64>,
}

impl RunLabels {
    pub fn read(&mut self, field: Field, place: u64) -> Result<u64, Fault> {
        let own = if let Field::Number(x) = field { Some(x.to_bits()) } else { None };
        if let Some((_, number)) = self.last.filter(|&(last, _)| own == Some(last)) {
            self.is_new = false;
            return Ok(number);
        }
        let label = field.text();
        let label = composed(&label);
        if let Some(run) = self.runs.get_mut(&*label) {
            (run.only, self.is_new, self.last) = (None, false, own.map(|own| (own, run.number)));
            return Ok(run.number);
        }
        if label.is_empty() {
            return Err(("names no run", "Give every row its run"));
        }
        let number = self.runs.len() as u64;
        self.is_new = true;
        self.runs.insert(label.into_owned(), Run { number, only: Some(place) });
        Ok(number)
    }

    /// Whether the run that was read last is known to have several records.
    pub fn is_established(&self) -> bool {
        !self.is_new
    }

    /// The place and the label of the first run that has a single record.
    pub fn single(&self) -> Option<(u64, &[u8])> {
        self.runs.iter().filter_map(|(label, run)| Some((run.only?, &label[..]))).min()
    }
}

/// Text is hashed, so that a label is the same particle in any order of rows, and needs no memory.
#[inline(always)]
pub(in crate::read) fn identity(field: Field) -> u64 {
    #[inline(never)]
    fn other(field: Field) -> u64 {
        // Trackers give -1 to a spot that is in no track.
        if field.is_missing() || field.number() == Some(-1.0) {
            return UNLINKED;
        }
        hashed(&field.text())
    }
    field.whole().unwrap_or_else(|| other(field))
}
