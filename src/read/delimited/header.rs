//! Finds the separator and the header among the first lines, which may include a title, comments and units.

use std::cmp::Reverse;

use super::fields::{comment, split};
use crate::read::Columns;
use crate::read::limits::MAX_COLUMNS;
use crate::read::names::is_known;
use crate::read::plain::BLANKS;
use crate::read::table::is_list;
use crate::read::text::{Line, number, printable, quote};
use crate::{Error, Result};

/// Commas come late because they may be decimal marks, and blanks last because any text may hold them.
pub(super) const SEPARATORS: [u8; 5] = [b'\t', b';', b'|', b',', BLANKS];

pub(super) struct Header {
    pub separator: u8,
    /// Numbers from 1, if no line names the columns.
    pub names: Vec<String>,
    pub line: Option<Line>,
    /// Where in the sample the rows start.
    pub first_row: usize,
    /// How many of the names suggest a role, by which the separator is chosen.
    known: usize,
    /// Whether some do, and there are as many names as fields.
    fits: bool,
}

/// A line of the sample, split by one separator.
struct Cells {
    /// Up to the last one that is not empty.
    texts: Vec<String>,
    /// How many there are with the empty ones.
    fields: usize,
    numbers: usize,
    comment: bool,
    /// Whether it ends inside quotes.
    open: bool,
}

impl Cells {
    fn new(line: &Line, separator: u8) -> Self {
        let text = comment(&line.text);
        let (comment, text) = (text.is_some(), text.unwrap_or(&line.text));
        let mut fields = Vec::new();
        // NumPy breaks a long vector over several lines, inside quotes.
        let open = !split(text, separator, &mut fields) && !comment;
        let mut texts: Vec<String> = fields.into_iter().map(|field| printable(&text[field])).collect();
        if separator == BLANKS {
            texts.retain(|text| !is_unit(text));
        }
        let fields = texts.len();
        while texts.pop_if(|text| text.is_empty()).is_some() {}
        let is_number =
            |text: &&String| number(text.as_bytes()).map_or_else(|| is_list(text.as_bytes()), |x| !x.is_nan());
        let numbers = texts.iter().filter(is_number).count();
        Self { texts, fields, numbers, comment, open }
    }

    fn is_row(&self) -> bool {
        !self.comment && self.numbers > 0 && (self.texts.len() > 1 || self.open)
    }
}

impl Header {
    /// One that a format has found by marks of its own.
    pub fn known(separator: u8, names: Vec<String>, line: Line, first_row: usize) -> Self {
        Self { separator, known: names.len(), names, line: Some(line), first_row, fits: true }
    }

    pub fn find(sample: &[Line], columns: &Columns) -> Result<Self> {
        let readings = SEPARATORS.into_iter().filter_map(|separator| Self::with(separator, sample, columns));
        // Names that are torn apart may well hold more known words than whole ones.
        let is_torn = |header: &Self| header.names.iter().any(|name| name.starts_with('"'));
        let best =
            readings.min_by_key(|header| (is_torn(header), !header.fits, Reverse(header.known), header.line.is_none()));
        if best.as_ref().is_some_and(|header| header.names.len() > MAX_COLUMNS) {
            let cause = format!("the table has more than {MAX_COLUMNS} columns");
            return Err(Error::new(cause, "Write a row for each particle and time, such as time,id,x,y"));
        }
        best.ok_or_else(|| {
            let start = sample.first().map_or("nothing".to_owned(), |line| quote(&line.text));
            Error::new(
                format!("there are no rows of numbers in this text, which starts with {start}"),
                "Give a table with a row for each particle and time, such as time,id,x,y, or a file in another format that is read",
            )
        })
    }

    /// The reading with this separator, if it turns enough of the later lines into rows; quoted text may fill others.
    fn with(separator: u8, sample: &[Line], columns: &Columns) -> Option<Self> {
        let mut lines: Vec<Cells> = sample.iter().map(|line| Cells::new(line, separator)).collect();
        for at in 0..lines.len() {
            let close =
                (at + 1..lines.len()).take_while(|_| lines[at].open).find(|&next| sample[next].text.contains(&b'"'));
            for line in &mut lines[at + 1..close.unwrap_or(at) + 1] {
                (line.texts, line.open) = (Vec::new(), false);
            }
        }
        let filled: Vec<&Cells> = lines.iter().filter(|line| !line.comment && !line.texts.is_empty()).collect();
        let later = &filled[filled.len() / 2..];
        let rows: Vec<&Cells> = later.iter().copied().filter(|line| line.is_row()).collect();
        if 4 * rows.len() < later.len() {
            return None;
        }
        let width = rows.iter().map(|row| row.texts.len()).max()?;
        let first_row = lines.iter().position(Cells::is_row)?;

        let wanted = |name: &str| columns.named().any(|wanted| wanted.eq_ignore_ascii_case(name));
        let candidates = lines.iter().enumerate().filter_map(|(at, line)| {
            let words = line.texts.iter().filter(|text| number(text.as_bytes()).is_none());
            let known = words.filter(|name| is_known(name) || wanted(name)).count();
            let fits = line.texts.len() == width;
            let plausible = match line.comment {
                true => fits && known >= 2,
                false => known >= 2 && known >= line.numbers || fits && line.numbers == 0 && at < first_row,
            };
            plausible.then_some((Reverse((!line.comment && fits, known)), at))
        });
        let Some((Reverse((_, known)), at)) = candidates.min() else {
            let names = (1..=width).map(|column| column.to_string()).collect();
            return Some(Self { separator, names, line: None, first_row, known: 0, fits: false });
        };

        let mut names = lines[at].texts.clone();
        // R and pandas can write row numbers with no name above them.
        let first = |row: &Cells| row.texts[0].parse::<u32>().ok().map(u64::from);
        let numbered =
            rows.len() > 1 && rows.windows(2).all(|pair| first(pair[0]).is_some_and(|n| first(pair[1]) == Some(n + 1)));
        if names.len() + 1 == width && numbered {
            names.insert(0, String::new());
        }
        let first_row = at + 1 + lines[at + 1..].iter().position(Cells::is_row)?;
        // The last columns may have no names either.
        names.resize(width.clamp(names.len(), lines[at].fields.max(names.len())), String::new());
        let fits = known > 0 && names.len() == width;
        Some(Self { separator, names, line: Some(sample[at].clone()), first_row, known, fits })
    }
}

/// Between blanks, the unit in `x (µm)` would otherwise count as a column.
fn is_unit(text: &str) -> bool {
    let inside = text.strip_prefix(['(', '[']).and_then(|rest| rest.strip_suffix([')', ']']));
    inside.is_some_and(|inside| number(inside.as_bytes()).is_none())
}
