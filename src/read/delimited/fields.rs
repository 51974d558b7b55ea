//! Splits a line into fields.

use std::ops::Range;

use crate::read::limits::MAX_COLUMNS;
use crate::read::plain::BLANKS;
use crate::read::text::number;

/// Finds the fields, without their quotes and the blanks around them. False if a quote is left open.
///
/// It stops one field past the most columns that a table may have.
pub(super) fn split(text: &[u8], separator: u8, fields: &mut Vec<Range<usize>>) -> bool {
    let ends_field = |byte: u8| byte == separator || (separator == BLANKS && byte == b'\t');
    let is_padding = |byte: u8| matches!(byte, b' ' | b'\t') && (separator == BLANKS || byte != separator);
    fields.clear();
    let (mut at, mut bracketed) = (0, true);
    while at <= text.len() && fields.len() <= MAX_COLUMNS {
        let start = scan(text, at, |byte| !is_padding(byte));
        if text.get(start) == Some(&b'"') {
            let mut close = scan(text, start + 1, |byte| byte == b'"');
            while text.get(close + 1) == Some(&b'"') {
                close = scan(text, close + 2, |byte| byte == b'"');
            }
            if close == text.len() {
                return false;
            }
            at = scan(text, close, ends_field);
            // Text after the closing quote stays in the field, where it is noticed.
            fields.push(if text[close + 1..at].trim_ascii().is_empty() { start + 1..close } else { start..at });
        } else {
            // A list may hold the separator without being quoted.
            let inside = if bracketed { closing_bracket(&text[start..]) } else { Some(0) };
            bracketed = inside.is_some();
            at = scan(text, start + inside.unwrap_or(0), ends_field);
            if separator != BLANKS || start < at {
                fields.push(start..start + text[start..at].trim_ascii_end().len());
            }
        }
        at += 1;
    }
    true
}

/// Where the bracket that a text starts with is closed; 0 if it starts with none.
fn closing_bracket(text: &[u8]) -> Option<usize> {
    let mut depth = 0;
    let close = text.iter().position(|byte| {
        depth += i64::from(matches!(byte, b'(' | b'[')) - i64::from(matches!(byte, b')' | b']'));
        depth <= 0
    });
    close.or(text.is_empty().then_some(0))
}

/// Whether a field is the start of a list or of a number, and no more.
pub(super) fn is_unfinished(field: &[u8]) -> bool {
    let count = |brackets: &[u8]| field.iter().filter(|byte| brackets.contains(byte)).count();
    count(b"([") > count(b")]") || number(field).is_none() && number(&[field, b"0"].concat()).is_some()
}

/// The first place from `start` on whose byte is wanted, or the end.
fn scan(text: &[u8], start: usize, wanted: impl Fn(u8) -> bool) -> usize {
    text[start..].iter().position(|&byte| wanted(byte)).map_or(text.len(), |at| start + at)
}

/// What follows the `#` of a comment line. A spreadsheet's error in the first cell does not make a row a comment.
pub(super) fn comment(text: &[u8]) -> Option<&[u8]> {
    let errors = ["N/A", "DIV/0!", "VALUE!", "REF!", "NUM!", "NAME?", "NULL!"];
    let rest = text.trim_ascii_start().strip_prefix(b"#")?;
    (!errors.iter().any(|error| rest.starts_with(error.as_bytes()))).then_some(rest)
}
