//! JSON Lines: an object on each line, for a particle or for a whole frame.
//!
//! Nested objects become columns such as `pos.x`, and a list of objects becomes a list for each of their keys.

use std::collections::{BTreeMap, VecDeque};

use serde_json::Value as Json;

use super::ReadOptions;
use super::formats::{Format, Head};
use super::input::Input;
use super::limits::MAX_COLUMNS;
use super::source::Source;
use super::table::{self, Field, Heading, Records, Roles, Value};
use super::text::{Line, Lines, printable};
use super::warnings::Warnings;
use crate::{Error, Result};

pub(super) const FORMAT: Format = Format { recognises, open };

/// The columns are the keys of the first lines: this many, or fewer if they are long.
const SAMPLE_LINES: usize = 200;
const SAMPLE_BYTES: usize = 1 << 20;
const ONE_A_LINE: &str =
    "Write one object on each line, as pandas does with to_json(FILE, orient='records', lines=True)";

fn recognises(head: &Head) -> bool {
    let start: String = head.text.split_whitespace().take(2).collect();
    // With a stray line at the top, the error should still be about JSON.
    let mut lines = head.text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).take(2);
    ["{\"", "[{", "[["].iter().any(|mark| start.starts_with(mark)) || lines.any(|line| line.starts_with("{\""))
}

type Record = BTreeMap<String, Value>;

struct Objects {
    lines: Lines,
    line: Line,
    sample: VecDeque<(u64, Record)>,
    names: Vec<String>,
    used: Vec<usize>,
    groups: Vec<usize>,
    place: u64,
    values: Vec<Value>,
    cut: Option<u64>,
}

fn open(input: Input, options: &ReadOptions, warnings: &mut Warnings) -> Result<Box<dyn Source>> {
    let in_folder = input.in_folder;
    let (line, sample, names, used, groups, values) = Default::default();
    let mut objects =
        Objects { lines: Lines::new(input), line, sample, names, used, groups, place: 0, values, cut: None };
    let mut bytes = 0;
    while objects.sample.len() < SAMPLE_LINES
        && bytes < SAMPLE_BYTES
        && let Some(record) = objects.parse()?
    {
        bytes += objects.line.text.len();
        objects.sample.push_back(record);
    }
    let mut names: Vec<String> = objects.sample.iter().flat_map(|(_, record)| record.keys().cloned()).collect();
    names.sort_unstable();
    names.dedup();
    names.truncate(MAX_COLUMNS);
    let heading = Heading::new("JSON Lines", names.iter().map(|name| printable(name.as_bytes())).collect(), in_folder);
    objects.values = vec![Value::MISSING; names.len()];
    objects.names = names;
    table::open(objects, heading, options, warnings)
}

impl Objects {
    /// The next line and its number.
    fn parse(&mut self) -> Result<Option<(u64, Record)>> {
        loop {
            if !self.lines.next(&mut self.line)? {
                return Ok(None);
            }
            if !self.line.text.starts_with(b"#") {
                break;
            }
        }
        // Python's json writes a bare NaN, which JSON does not have.
        let lenient = |_| serde_json::from_str(&String::from_utf8_lossy(&self.line.text).replace("NaN", "null"));
        let cause = match serde_json::from_slice(&self.line.text).or_else(lenient) {
            Ok(object @ Json::Object(_)) => {
                let mut record = Record::new();
                flatten(String::new(), object, &mut record);
                return Ok(Some((self.line.number, record)));
            }
            Err(error)
                if self.line.unfinished
                    && self.line.number > 1
                    && (error.is_eof() || error.column() + 2 >= self.line.text.len()) =>
            {
                self.cut = Some(self.line.number);
                return Ok(None);
            }
            Ok(_) => "this is JSON, but not an object".to_owned(),
            Err(error) => format!("this is not a whole JSON object, from character {} on", error.column()),
        };
        Err(self.line.blame(Error::new(cause, ONE_A_LINE)))
    }
}

fn flatten(name: String, json: Json, record: &mut Record) {
    match json {
        Json::Object(members) => {
            for (key, member) in members {
                flatten(if name.is_empty() { key } else { format!("{name}.{key}") }, member, record);
            }
        }
        Json::Array(items) if items.iter().any(Json::is_object) => {
            let mut lists: BTreeMap<String, Vec<Value>> = BTreeMap::new();
            let count = items.len();
            for (at, item) in items.into_iter().enumerate().filter(|(_, item)| item.is_object()) {
                let mut inner = Record::new();
                flatten(String::new(), item, &mut inner);
                // Objects that all have keys of their own would take memory for keys times objects.
                for (key, value) in inner {
                    if lists.len() < 64 || lists.contains_key(&key) {
                        lists.entry(key).or_insert_with(|| vec![Value::MISSING; count])[at] = value;
                    }
                }
            }
            record.extend(lists.into_iter().map(|(key, list)| (key, Value::List(list))));
        }
        other => drop(record.entry(name).or_insert_with(|| value(other))),
    }
}

fn value(json: Json) -> Value {
    match json {
        Json::Number(number) => {
            number.as_i64().map_or(Value::Number(number.as_f64().unwrap_or(f64::NAN)), Value::integer)
        }
        Json::String(text) => Value::Text(text.into_bytes()),
        Json::Bool(truth) => Value::Text(truth.to_string().into_bytes()),
        Json::Array(items) => Value::List(items.into_iter().map(value).collect()),
        Json::Null | Json::Object(_) => Value::MISSING,
    }
}

impl Records for Objects {
    const UNIT: &'static str = "line";

    fn sample(&mut self, column: usize) -> Vec<Value> {
        self.sample.iter().filter_map(|(_, record)| record.get(&self.names[column]).cloned()).collect()
    }

    fn select(&mut self, roles: &Roles) -> Result<()> {
        (self.used, self.groups) = (roles.needed(), roles.groups.clone());
        Ok(())
    }

    fn advance(&mut self, warnings: &mut Warnings) -> Result<bool> {
        while let Some((place, mut record)) =
            self.sample.pop_front().map_or_else(|| self.parse(), |next| Ok(Some(next)))?
        {
            // A line with none of the keys is about something else, such as the settings of the run.
            if self.used.iter().any(|&column| record.contains_key(&self.names[column])) {
                if let Some(key) = record.keys().find(|key| self.names.binary_search(key).is_err()) {
                    let key = printable(key.as_bytes());
                    warnings.once("keys", format_args!("'{key}' first appears in line {place}, and is not used"));
                }
                for &column in self.used.iter().chain(&self.groups) {
                    self.values[column] = record.remove(&self.names[column]).unwrap_or(Value::MISSING);
                }
                self.place = place;
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn field(&self, column: usize) -> Field<'_> {
        self.values[column].field()
    }

    fn place(&self) -> u64 {
        self.place
    }

    fn cut(&self) -> Option<u64> {
        self.cut.or_else(|| self.lines.broken_at())
    }
}
