//! A named array of any format, and what a file may say about how its numbers are to be taken.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::Elements;
use crate::read::input::cut_short;
use crate::read::limits::{check_frame, check_held};
use crate::read::names;
use crate::read::source::UNLINKED;
use crate::read::table::{Batches, Value, identity};
use crate::read::text::as_float;
use crate::read::units::Unit;
use crate::{Error, Result};

/// About this many elements are read at a time.
pub(super) const BATCH: u64 = 1 << 18;

type Open<T> = Arc<dyn Fn() -> Result<T> + Send + Sync>;

#[derive(Clone)]
pub(super) struct Member {
    pub name: String,
    pub lengths: Vec<u64>,
    /// The name of each index, if the file gives them.
    pub indices: Vec<String>,
    pub unit: Option<Unit>,
    /// Whether it holds dates or durations, which are given in seconds.
    pub is_date: bool,
    pub content: Content,
}

/// Each gives the elements from the start, in C order.
#[derive(Clone)]
pub(super) enum Content {
    Numbers(Open<Box<dyn Elements>>),
    Texts(Open<Batches>),
    /// Why it cannot be read.
    Unread(Error),
}

impl Content {
    pub fn numbers(open: impl Fn() -> Result<Box<dyn Elements>> + Send + Sync + 'static) -> Self {
        Self::Numbers(Arc::new(open))
    }

    pub fn texts(open: impl Fn() -> Result<Batches> + Send + Sync + 'static) -> Self {
        Self::Texts(Arc::new(open))
    }
}

impl Member {
    pub fn new(name: &str, lengths: Vec<u64>, content: Content) -> Self {
        Self { name: name.to_owned(), lengths, indices: Vec::new(), unit: None, is_date: false, content }
    }

    pub fn unread(name: &str, error: Error) -> Self {
        Self::new(name, Vec::new(), Content::Unread(error))
    }

    /// Its name, without the groups that it is in.
    pub fn leaf(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    pub fn key(&self) -> String {
        names::key(self.leaf())
    }

    pub fn count(&self) -> u64 {
        self.lengths.iter().copied().fold(1, u64::saturating_mul)
    }

    pub fn holds_numbers(&self) -> bool {
        matches!(self.content, Content::Numbers(_))
    }

    pub fn elements(&self) -> Result<Box<dyn Elements>> {
        match &self.content {
            Content::Numbers(open) => open(),
            Content::Texts(open) => open().map(|batches| buffered(batches.map(|batch| numbers(&batch?)))),
            Content::Unread(error) => Err(error.clone()),
        }
        .map_err(|error| error.at(&self.name))
    }

    pub fn values(&self) -> Result<Batches> {
        match &self.content {
            Content::Texts(open) => open().map_err(|error| error.at(&self.name)),
            _ => rows(self.elements()?, &[self.count()]),
        }
    }

    pub fn all_values(&self) -> Result<Vec<Value>> {
        check_frame(self.count(), 1).map_err(|error| error.at(&self.name))?;
        Ok(self.values()?.collect::<Result<Vec<_>>>()?.concat())
    }

    /// As a column, which holds lists if it has two indices.
    pub fn rows(&self) -> Result<Batches> {
        match (&self.content, &self.lengths[..]) {
            (Content::Texts(_), &[_, width @ (1..)]) => {
                let lists = self.all_values()?.chunks(width as usize).map(|row| Value::List(row.to_vec())).collect();
                Ok(Box::new([Ok(lists)].into_iter()))
            }
            (Content::Texts(_), _) => self.values(),
            _ => rows(self.elements()?, &self.lengths).map_err(|error| error.at(&self.name)),
        }
    }

    /// As identities. A text becomes as much of its hash as a float holds.
    pub fn ids(&self) -> Result<Box<dyn Elements>> {
        let id = |value: &Value| match identity(value.field()) {
            UNLINKED => f64::NAN,
            id => as_float(id),
        };
        match self.holds_numbers() {
            true => self.elements(),
            false => Ok(buffered(self.values()?.map(move |batch| Ok(batch?.iter().map(id).collect())))),
        }
    }

    /// With each number changed.
    pub fn map(self, change: impl Fn(f64) -> f64 + Clone + Send + Sync + 'static) -> Self {
        let Content::Numbers(open) = self.content.clone() else { return self };
        Self { content: Content::numbers(move || Ok(Box::new(Mapped(open()?, change.clone())))), ..self }
    }

    /// In seconds, if a type such as `datetime64[ms]` or `<m8[s]` says that it holds dates or durations.
    pub fn dated(self, kind: &str) -> Self {
        let Some(seconds) = seconds(kind) else { return self };
        // The least integer stands for no time.
        Self {
            is_date: true,
            ..self.map(move |ticks| if ticks == i64::MIN as f64 { f64::NAN } else { seconds(ticks) })
        }
    }

    /// With each code replaced by its label.
    pub fn decoded(self, labels: impl IntoIterator<Item = (i64, Value)>) -> Self {
        let (codes, labels) = (self.clone(), Arc::new(HashMap::<i64, Value>::from_iter(labels)));
        let open = move || {
            let labels = labels.clone();
            let label = move |code: Value| {
                let code = code.field().number().filter(|code| code.is_finite());
                code.and_then(|code| labels.get(&(code as i64)).cloned()).unwrap_or(Value::MISSING)
            };
            Ok(Box::new(codes.values()?.map(move |batch| Ok(batch?.into_iter().map(&label).collect()))) as Batches)
        };
        Self { content: Content::texts(open), ..self }
    }

    /// With its indices in another order, as `numpy.transpose` takes it. That scatters every frame, so it is held whole.
    pub fn transposed(self, order: &[usize]) -> Self {
        let Content::Numbers(open) = self.content.clone() else { return self };
        let stride = |&at: &usize| self.lengths[at + 1..].iter().copied().fold(1, u64::saturating_mul);
        let (lengths, count) = (Vec::from_iter(order.iter().map(|&at| self.lengths[at])), self.count());
        let steps: Vec<(u64, u64)> = lengths.iter().copied().zip(order.iter().map(stride)).rev().collect();
        let open = move || {
            check_held(count.saturating_mul(8), "an array whose first index is not the time")?;
            let (all, steps) = (open()?.take(count)?, steps.clone());
            let next =
                |(rest, stored), &(length, stride): &(u64, u64)| (rest / length, stored + rest % length * stride);
            let element = move |at: u64| all[steps.iter().fold((at, 0), next).1 as usize];
            Ok(buffered(batches(count).map(move |range| Ok(range.map(&element).collect()))))
        };
        let indices = order.iter().map(|&at| self.indices[at].clone()).collect();
        Self { lengths, indices, content: Content::numbers(open), ..self }
    }
}

/// What turns the ticks of one of NumPy's types of time into seconds. Months and years have no fixed length.
pub(in crate::read) fn seconds(kind: &str) -> Option<impl Fn(f64) -> f64 + Copy + Send + Sync + use<>> {
    let (name, unit) = kind.split_once('[').unwrap_or((kind, "ns"));
    let (times, over) = match unit.split([']', ',']).next()? {
        _ if !names::among("datetime64 timedelta64 M8 m8", name.trim_start_matches(['<', '>'])) => return None,
        "W" => (604_800.0, 1.0),
        "D" => (86400.0, 1.0),
        "h" => (3600.0, 1.0),
        "m" => (60.0, 1.0),
        unit => (1.0, 1e3_f64.powi(["s", "ms", "us", "ns", "ps", "fs"].iter().position(|&own| own == unit)? as i32)),
    };
    Some(move |ticks| ticks * times / over)
}

/// The places of so many elements, a batch at a time.
pub(super) fn batches(count: u64) -> impl Iterator<Item = Range<u64>> {
    (0..count).step_by(BATCH as usize).map(move |start| start..count.min(start + BATCH))
}

pub(super) fn numbers(values: &[Value]) -> Result<Vec<f64>> {
    let number = |value: &Value| match value {
        Value::Number(x) => Ok(*x),
        other => Err(Error::new(
            format!("{} is not a number", other.field().quoted()),
            "Give an array of numbers, or a table",
        )),
    };
    values.iter().map(number).collect()
}

struct Mapped<F>(Box<dyn Elements>, F);

impl<F: Fn(f64) -> f64 + Send> Elements for Mapped<F> {
    fn take(&mut self, count: u64) -> Result<Vec<f64>> {
        Ok(self.0.take(count)?.into_iter().map(&self.1).collect())
    }
}

/// Elements that come in chunks of any size.
pub(super) fn buffered(chunks: impl Iterator<Item = Result<Vec<f64>>> + Send + 'static) -> Box<dyn Elements> {
    Box::new(Buffered { chunks, chunk: Vec::new(), taken: 0 })
}

struct Buffered<I> {
    chunks: I,
    chunk: Vec<f64>,
    taken: usize,
}

impl<I: Iterator<Item = Result<Vec<f64>>> + Send> Elements for Buffered<I> {
    fn take(&mut self, count: u64) -> Result<Vec<f64>> {
        let (count, mut numbers) = (count as usize, Vec::new());
        while numbers.len() < count {
            if self.taken == self.chunk.len() {
                let chunk = self.chunks.next().ok_or_else(cut_short)??;
                // A large frame comes as a chunk of its own, and need not be copied.
                if numbers.is_empty() && chunk.len() == count {
                    return Ok(chunk);
                }
                (self.chunk, self.taken) = (chunk, 0);
            }
            let end = self.chunk.len().min(self.taken + count - numbers.len());
            numbers.extend_from_slice(&self.chunk[std::mem::replace(&mut self.taken, end)..end]);
        }
        Ok(numbers)
    }
}

/// Elements as a column, which holds numbers if they have one index and lists if they have two.
fn rows(mut elements: Box<dyn Elements>, lengths: &[u64]) -> Result<Batches> {
    let (count, width) = match *lengths {
        [count] => (count, 1),
        [count, width @ (1..)] => (count, width),
        _ => {
            let cause = format!("an array of the shape {lengths:?} cannot be a column");
            return Err(Error::new(
                cause,
                "Join the axes with numpy.stack([x, y], -1), or choose others with --columns",
            ));
        }
    };
    check_frame(width, 1)?;
    let step = BATCH.div_ceil(width);
    Ok(Box::new((0..count).step_by(step as usize).map(move |start| {
        let numbers = elements.take(step.min(count - start) * width)?;
        Ok(numbers.chunks_exact(width as usize).map(row).collect())
    })))
}

pub(super) fn row(numbers: &[f64]) -> Value {
    match numbers {
        [only] => Value::Number(*only),
        _ => Value::List(numbers.iter().copied().map(Value::Number).collect()),
    }
}
