//! What the first rows say about columns whose names leave doubt.

use super::Heading;
use super::dates::Dates;
use super::value::{Field, Value};
use crate::read::text::printable;

/// The first values of a column, if the format has them at hand.
pub(in crate::read) type Sample<'a> = &'a mut dyn FnMut(usize) -> Vec<Value>;

/// Whether the values grow in proportion to the steps, as times do and temperatures do not.
pub(super) fn keeps_pace(values: &[Value], steps: &[Value]) -> bool {
    let number = |value: &Value| value.field().number().filter(|x| x.is_finite());
    let rows: Vec<(f64, f64)> = steps.iter().zip(values).filter_map(|(a, b)| number(a).zip(number(b))).collect();
    let by_step = |a: &&(f64, f64), b: &&(f64, f64)| a.0.total_cmp(&b.0);
    let (Some(first), Some(last)) = (rows.iter().min_by(by_step), rows.iter().max_by(by_step)) else { return false };
    let pace = (last.1 - first.1) / (last.0 - first.0);
    // Steps may be counted from 0 or from 1.
    let starts_at_zero = (first.0 - first.1 / pace).abs() < 1.5 + 0.05 * first.0;
    let is_on_line = |&(step, value): &(f64, f64)| ((value - first.1) / pace - (step - first.0)).abs() < 0.25;
    pace > 0.0 && starts_at_zero && rows.iter().all(is_on_line)
}

/// Among the free columns, one of dates or clock times under a name such as `GMT Time`.
pub(super) fn dated(heading: &Heading, free: &[String], has_id: bool, sample: Sample) -> Option<usize> {
    let named = |word: &'static str| (0..free.len()).filter(move |&column| free[column].contains(word));
    named("time").chain(named("date")).chain(heading.dates.iter().copied()).find(|&column| {
        let values = sample(column);
        // Where rows or files may be counted, a single date only says when the recording was made.
        let tells = has_id && !heading.in_folder || values.windows(2).any(|pair| pair[0] != pair[1]);
        tells && (heading.dates.contains(&column) || form(&values).is_some())
    })
}

/// The column of dates that goes with a column of clock times.
pub(super) fn days(heading: &Heading, time: usize, sample: Sample) -> Option<usize> {
    let wanted = heading.keys[time].replace("time", "date");
    let find = |wanted: &str| (0..heading.keys.len()).find(|&at| at != time && heading.keys[at] == wanted);
    let column = find(&wanted).or_else(|| find("date"))?;
    let times = sample(time);
    let is_early = |value: &Value| value.field().number().is_some_and(|x| x < 86400.0);
    let is_clock = form(&times) == Some("clock") || heading.dates.contains(&time) && times.iter().all(is_early);
    (is_clock && (heading.dates.contains(&column) || form(&sample(column)) == Some("date"))).then_some(column)
}

fn form(values: &[Value]) -> Option<&'static str> {
    Some(Dates::default().read(&printable(&values.first()?.field().text())).ok()??.0)
}

/// A column that marks the rows whose positions are made up or wrong, and the value that does. TRex has `missing`, and
/// Movebank has `visible`.
pub(super) fn flag(free: &[String], sample: Sample) -> Option<(usize, bool)> {
    [("missing", true), ("visible", false)].into_iter().find_map(|(name, mark)| {
        let column = free.iter().position(|key| key == name)?;
        sample(column).iter().all(|value| value.field().truth().is_some()).then_some((column, mark))
    })
}

/// Whether the values are whole numbers or text, and recur as the names of groups do.
pub(super) fn are_labels(values: &[Value]) -> bool {
    let is_label = |field: Field| match field {
        Field::List(_) => false,
        _ => field.number().is_none_or(|x| x.is_nan() || x.fract() == 0.0),
    };
    let mut codes: Vec<u64> = values.iter().map(|value| value.field().code()).collect();
    codes.sort_unstable();
    codes.dedup();
    codes.len() < values.len() && values.iter().all(|value| is_label(value.field()))
}
