//! Excel workbooks. A sheet is written out as text, and read by the rules of any other table.

use std::fmt::Write;
use std::io::{BufReader, Cursor, Read, Seek};

use calamine::{DataRef, ExcelDateTime, Reader, Xlsx, XlsxError};

use super::formats::{Format, Head};
use super::guard::guarded;
use super::input::Input;
use super::limits::{MAX_HELD_BYTES, check_held};
use super::source::Source;
use super::text::list;
use super::warnings::Warnings;
use super::{ReadOptions, delimited};
use crate::{Error, Result};

pub(super) const FORMAT: Format = Format { recognises, open };

/// A sheet can have no more rows and columns than these.
const SIZE: (u32, u32) = (1 << 20, 1 << 14);

/// A zip archive, whose first name starts at byte 30.
fn recognises(head: &Head) -> bool {
    let is_first = |name: &&str| head.bytes.get(30..).is_some_and(|rest| rest.starts_with(name.as_bytes()));
    head.bytes.starts_with(b"PK\x03\x04") && ["[Content_Types].xml", "_rels/", "docProps/", "xl/"].iter().any(is_first)
}

/// Reads the first sheet that holds a table. Notes and summaries often come before it.
fn open(input: Input, options: &ReadOptions, warnings: &mut Warnings) -> Result<Box<dyn Source>> {
    let (in_folder, stored) = (input.in_folder, input.store()?);
    let file = BufReader::new(stored.open()?);
    let mut workbook = guarded(|| Xlsx::new(file))?;
    // If none can be read, the largest is the one that was meant.
    let mut refusal = (0, Error::new("this workbook has no cells", "Save the table as .xlsx or CSV"));
    let sheets = workbook.sheet_names();
    for sheet in &sheets {
        let text = guarded(|| text(&mut workbook, sheet))?;
        check_held(text.len() as u64, "a sheet")?;
        let size = text.len();
        let mut input = Input::new(Cursor::new(text))?;
        input.in_folder = in_folder;
        match delimited::open_as("workbook", input, options, warnings) {
            Ok(source) if sheets.len() == 1 => return Ok(source),
            Ok(source) => {
                let others = list(sheets.iter().filter(|&other| other != sheet), ", ");
                warnings.once("sheets", format_args!("only the sheet '{sheet}' is read, and not {others}"));
                return Ok(source);
            }
            Err(error) if size > refusal.0 => refusal = (size, error.at(format_args!("sheet '{sheet}'"))),
            Err(_) => {}
        }
    }
    Err(refusal.1)
}

/// A line for each row, with tabs between the cells.
fn text(workbook: &mut Xlsx<impl Read + Seek>, sheet: &str) -> std::result::Result<String, XlsxError> {
    let mut cells = match workbook.worksheet_cells_reader(sheet) {
        Err(XlsxError::NotAWorksheet(_)) => return Ok(String::new()),
        other => other?,
    };
    let (mut lines, mut width, mut bytes) = (Vec::<(usize, String)>::new(), 0, 0);
    while let Some(cell) = cells.next_cell()?.filter(|_| bytes <= MAX_HELD_BYTES) {
        let ((row, column), value) = (cell.get_position(), cell.get_value());
        if *value == DataRef::Empty || row >= SIZE.0 || column >= SIZE.1 {
            continue;
        }
        lines.resize_with(lines.len().max(row as usize + 1), Default::default);
        let (tabs, line) = &mut lines[row as usize];
        let before = line.len();
        line.extend((*tabs..column as usize).map(|_| '\t'));
        write(value, line);
        (*tabs, width, bytes) = (column as usize, width.max(column as usize), bytes + (line.len() - before) as u64);
    }
    // Empty cells at the end of a row are not stored.
    let mut text = String::new();
    for (tabs, line) in lines {
        if !line.is_empty() && text.len() as u64 <= MAX_HELD_BYTES {
            text.extend([line, "\t".repeat(width - tabs)]);
        }
        text.push('\n');
    }
    Ok(text)
}

fn write(value: &DataRef, line: &mut String) {
    let mut words = |text: &str| line.extend(text.chars().map(|c| if c.is_control() || c == '"' { ' ' } else { c }));
    let _ = match value {
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => return words(text),
        DataRef::SharedString(text) => return words(text),
        DataRef::Int(n) => write!(line, "{n}"),
        DataRef::Float(x) => write!(line, "{x}"),
        DataRef::Bool(truth) => write!(line, "{truth}"),
        DataRef::Error(error) => write!(line, "{error}"),
        DataRef::DateTime(time) => write!(line, "{}", date(time)),
        DataRef::Empty => Ok(()),
    };
}

/// Excel counts days from 1900, so a small count is a clock time or a duration.
fn date(time: &ExcelDateTime) -> String {
    let millis = (time.as_f64() * 864e5).round() as u64;
    let clock = |millis: u64| {
        format!("{}:{:02}:{:06.3}", millis / 3_600_000, millis / 60_000 % 60, (millis % 60_000) as f64 / 1e3)
    };
    if time.is_duration() || time.as_f64() < 1000.0 {
        return clock(millis);
    }
    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    format!("{year}-{month:02}-{day:02} {hour}:{minute:02}:{second:02}.{milli:03}")
}
