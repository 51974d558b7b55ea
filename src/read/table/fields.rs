//! Splits a line into fields, and reads numbers as people write them.

use std::ops::Range;

/// Stands for any run of blanks and tabs.
pub(super) const BLANKS: u8 = b' ';

/// Finds the fields, without their quotes and the blanks around them. False if a quote is left open.
pub(super) fn split(text: &[u8], separator: u8, fields: &mut Vec<Range<usize>>) -> bool {
    let ends_field = |byte: u8| byte == separator || (separator == BLANKS && byte == b'\t');
    let is_padding = |byte: u8| matches!(byte, b' ' | b'\t') && (separator == BLANKS || byte != separator);
    fields.clear();
    let mut at = 0;
    while at <= text.len() {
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
            at = scan(text, start, ends_field);
            if separator != BLANKS || start < at {
                fields.push(start..start + text[start..at].trim_ascii_end().len());
            }
        }
        at += 1;
    }
    true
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

/// A number, with a decimal point or comma; NaN where the field says that there is none.
pub(super) fn number(field: &[u8]) -> Option<f64> {
    fast_float2::parse(field).ok().or_else(|| {
        if is_missing(field) {
            return Some(f64::NAN);
        }
        // Fortran writes D for the exponent, and word processors have their own minus.
        str::from_utf8(field).ok()?.trim().replace(',', ".").replace(['D', 'd'], "e").replace('−', "-").parse().ok()
    })
}

pub(super) fn is_missing(field: &[u8]) -> bool {
    ["", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "missing"]
        .iter()
        .any(|word| field.eq_ignore_ascii_case(word.as_bytes()))
}
