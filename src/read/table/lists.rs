//! Lists that are written out in a field: `(1.0, 2.0)`, `[ 1. 22.5]`, `(np.float64(1.0), np.float64(2.0))`,
//! `[[0 1.5 2] [1 3 4]]`.

use std::borrow::Cow;

use super::value::{Field, Value};
use crate::read::text::number;

const MAX_DEPTH: usize = 8;

/// What is wrong with a field, and what to do.
pub(super) type Fault = (&'static str, &'static str);

pub(super) const NOT_A_NUMBER: Fault =
    ("is not a number", "Write a plain number, or choose other columns with --columns");
const MALFORMED: Fault = ("is not a list of numbers", "Write it like [1.5, 2], or give each coordinate a column");
const ABRIDGED: Fault = ("has lost its middle to '...'", "Save x.tolist() in place of the array, which NumPy abridges");
const COMMAS: Fault = ("has commas that could be decimal marks", "Write decimal points inside lists");

/// Whether a text is a list that holds numbers.
pub(in crate::read) fn is_list(text: &[u8]) -> bool {
    matches!(parse(text), Ok(Value::List(items)) if items.iter().any(|item| !matches!(item, Value::Text(_))))
}

/// The items of a field that holds a list; `None` if it holds something else.
pub(super) fn items(field: Field<'_>) -> Result<Option<Cow<'_, [Value]>>, Fault> {
    Ok(match field {
        Field::List(items) => Some(items.into()),
        Field::Text(text) if text.iter().any(|&byte| opens(byte)) => match parse(text)? {
            Value::List(items) => Some(items.into()),
            _ => None,
        },
        _ => None,
    })
}

/// A number in the form `np.float64(1.5)`.
pub(super) fn wrapped_number(text: &[u8]) -> Option<f64> {
    parse(text).ok()?.field().number()
}

fn opens(byte: u8) -> bool {
    matches!(byte, b'(' | b'[')
}

fn parse(text: &[u8]) -> Result<Value, Fault> {
    let mut parser = Parser { rest: text, semicolons: text.contains(&b';') };
    let value = parser.value(0)?;
    if parser.rest.trim_ascii().is_empty() { Ok(value) } else { Err(MALFORMED) }
}

struct Parser<'a> {
    rest: &'a [u8],
    /// If they separate the items, commas are decimal marks.
    semicolons: bool,
}

impl<'a> Parser<'a> {
    fn take_while(&mut self, mut wanted: impl FnMut(u8) -> bool) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(self.rest.iter().take_while(|&&byte| wanted(byte)).count());
        self.rest = rest;
        taken
    }

    fn separates(semicolons: bool, byte: u8) -> bool {
        byte.is_ascii_whitespace() || byte == if semicolons { b';' } else { b',' }
    }

    fn value(&mut self, depth: usize) -> Result<Value, Fault> {
        // Julia names a type as in SVector{2, Float64}(1.0, 2.0).
        let (semicolons, mut in_braces) = (self.semicolons, false);
        let word = self.take_while(|byte| {
            in_braces = byte == b'{' || in_braces && byte != b'}';
            in_braces || !(opens(byte) || matches!(byte, b')' | b']') || Self::separates(semicolons, byte))
        });
        match self.rest {
            [bracket, rest @ ..]
                if opens(*bracket) && depth < MAX_DEPTH && !word.first().is_some_and(u8::is_ascii_digit) =>
            {
                self.rest = rest;
                let mut items = self.items(depth)?;
                // np.float64(1.5) and array([1, 2]) stand for what is inside.
                let is_call = *bracket == b'(' && !word.is_empty() && items.len() == 1;
                Ok(if is_call { items.swap_remove(0) } else { Value::List(items) })
            }
            [bracket, ..] if opens(*bracket) => Err(MALFORMED),
            _ if word == b"..." => Err(ABRIDGED),
            _ if word.is_empty() => Err(MALFORMED),
            _ => {
                // A named tuple has x=1.5.
                let value = word.rsplit(|&byte| byte == b'=').next().unwrap_or(word);
                Ok(number(value).map_or_else(|| Value::Text(word.to_vec()), Value::Number))
            }
        }
    }

    /// Up to and with the closing bracket.
    fn items(&mut self, depth: usize) -> Result<Vec<Value>, Fault> {
        let (mut items, semicolons) = (Vec::new(), self.semicolons);
        let (mut tight, mut loose) = (false, false);
        loop {
            let gap = self.take_while(|byte| Self::separates(semicolons, byte));
            if let [b')' | b']', rest @ ..] = self.rest {
                self.rest = rest;
                return if tight && loose { Err(COMMAS) } else { Ok(items) };
            }
            let item = self.value(depth + 1)?;
            if let (Some(Value::Number(_)), Value::Number(_)) = (items.last(), &item) {
                *if gap == b"," { &mut tight } else { &mut loose } = true;
            }
            if !matches!(&item, Value::Text(word) if word.starts_with(b"dtype=")) {
                items.push(item);
            }
        }
    }
}
