//! Dates, clock times and durations that are written out, as seconds.

use chrono::{Datelike, FixedOffset, NaiveDate};

use super::lists::Fault;

const HOUR: f64 = 3600.0;
const DAY: f64 = 24.0 * HOUR;
/// The forms that allow one reading only.
const PLAIN: [&str; 7] = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d-%b-%Y", "%d %b %Y", "%b %d, %Y"];
/// The forms with the day first, and those with the month first.
const ORDERS: [[&str; 2]; 2] = [["%d/%m/%Y", "%d-%m-%Y"], ["%m/%d/%Y", "%m-%d-%Y"]];

const AMBIGUOUS: Fault = ("may have the day or the month first", "Write dates like 2024-02-01");
const MIDNIGHT: Fault =
    ("follows a time before midnight, and may be of the next day", "Write the date too, like 2024-02-01 00:00:05");

#[derive(Default)]
pub(super) struct Dates {
    /// Whether another column gives the day of a clock time.
    pub has_days: bool,
    /// Whether a time such as 12:30 was taken for hours and minutes, though no date came before it.
    pub has_guessed: bool,
    /// The readings of the first date that was in one of the `ORDERS`.
    first: Option<[Option<NaiveDate>; 2]>,
    last_clock: f64,
}

impl Dates {
    /// The name of the form, and the seconds since 1970 or since midnight. `None` if the text is something else.
    pub fn read(&mut self, text: &str) -> Result<Option<(&'static str, f64)>, Fault> {
        let text = text.trim();
        if let Some((date, rest)) = self.date(text)? {
            let days = date.signed_duration_since(NaiveDate::default()).num_days() as f64;
            let time = if rest.is_empty() { Some(0.0) } else { zoned(rest.trim_start_matches(['T', ' ', '_', ','])) };
            return Ok(time.map(|time| ("date", days * DAY + time)));
        }
        // pandas writes a duration as 1 days 00:00:05, and Python as 1 day, 0:00:05.
        let (days, rest) = match text.split_once(" day") {
            Some((days, rest)) => (days.parse::<i32>().ok(), rest.trim_start_matches(['s', ',', ' ', '+'])),
            None => (Some(0), text),
        };
        let (Some(days), Some(clock)) = (days, zoned(rest)) else { return Ok(None) };
        let time = f64::from(days) * DAY + clock;
        let is_late = (21.0 * HOUR..DAY).contains(&std::mem::replace(&mut self.last_clock, time));
        if is_late && time < 3.0 * HOUR && rest == text && !self.has_days {
            return Err(MIDNIGHT);
        }
        self.has_guessed |= !self.has_days && text.matches([':', '.', ',']).count() == 1;
        Ok(Some(("clock", time)))
    }

    /// The date that a text starts with, and the rest.
    fn date<'a>(&mut self, text: &'a str) -> Result<Option<(NaiveDate, &'a str)>, Fault> {
        if let Some(found) = PLAIN.iter().find_map(|form| parse(text, form)) {
            return Ok(Some(found));
        }
        let found = ORDERS.map(|forms| forms.iter().find_map(|form| parse(text, form)));
        let dates = found.map(|found| found.map(|(date, _)| date));
        if dates == [None; 2] {
            return Ok(None);
        }
        match *self.first.get_or_insert(dates) {
            [None, _] => Ok(found[1]),
            [_, None] => Ok(found[0]),
            // While all rows are of one day, it does not matter which.
            first if first == dates => Ok(found[0]),
            _ => Err(AMBIGUOUS),
        }
    }
}

/// A year of two digits could stand in any place.
fn parse<'a>(text: &'a str, form: &str) -> Option<(NaiveDate, &'a str)> {
    NaiveDate::parse_and_remainder(text, form).ok().filter(|(date, _)| date.year() >= 1000)
}

/// A clock time that may be followed by AM or PM and a time zone.
fn zoned(text: &str) -> Option<f64> {
    let (digits, rest) = text.split_at(text.find(|c| !matches!(c, '0'..='9' | ':' | '.' | ',')).unwrap_or(text.len()));
    let (time, rest) = (clock(digits)?, rest.trim_start().to_ascii_uppercase());
    let (time, zone) = match rest.split_at_checked(2) {
        Some(("AM", zone)) => (time % (12.0 * HOUR), zone),
        Some(("PM", zone)) => (time % (12.0 * HOUR) + 12.0 * HOUR, zone),
        _ => (time, &rest[..]),
    };
    let offset = match zone.trim_start().trim_start_matches("UTC").trim_start_matches("GMT") {
        "" | "Z" => return Some(time),
        hours if hours.len() == 3 => format!("{hours}:00"),
        offset => offset.to_owned(),
    };
    Some(time - f64::from(offset.parse::<FixedOffset>().ok()?.local_minus_utc()))
}

/// The hours may go past 24, as those of a stopwatch do.
fn clock(text: &str) -> Option<f64> {
    let parts: Vec<f64> = text.replace(',', ".").split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let (hours, minutes, seconds) = match parts[..] {
        [hours, minutes, seconds] => (hours, minutes, seconds),
        [minutes, seconds] if text.contains(['.', ',']) => (0.0, minutes, seconds),
        [hours, minutes] => (hours, minutes, 0.0),
        _ => return None,
    };
    (seconds < 61.0).then_some(hours * HOUR + minutes * 60.0 + seconds)
}
