//! What a field of a table holds, whichever format it is from.

use std::borrow::Cow;

use crate::read::text::{code, exact, is_missing, molecule, number, quote, whole};
use crate::read::types::Types;

/// A number, a label or a list.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// NaN where there is none.
    Number(f64),
    /// Also a number or a list that is written out.
    Text(Vec<u8>),
    /// Such as a whole position.
    List(Vec<Value>),
}

/// A borrowed [`Value`].
#[derive(Clone, Copy)]
pub(in crate::read) enum Field<'a> {
    Number(f64),
    Text(&'a [u8]),
    List(&'a [Value]),
}

impl Value {
    /// An empty field.
    pub const MISSING: Self = Self::Number(f64::NAN);

    /// Integers beyond 2⁵³ would share a float, so they stay text.
    pub fn integer(n: i64) -> Self {
        if n.unsigned_abs() < 1 << 53 { Self::Number(n as f64) } else { Self::Text(n.to_string().into_bytes()) }
    }

    pub(in crate::read) fn field(&self) -> Field<'_> {
        match self {
            Self::Number(x) => Field::Number(*x),
            Self::Text(text) => Field::Text(text),
            Self::List(items) => Field::List(items),
        }
    }
}

impl<'a> Field<'a> {
    #[inline]
    pub fn number(self) -> Option<f64> {
        match self {
            Self::Number(x) => Some(x),
            Self::Text(text) => number(text),
            Self::List(_) => None,
        }
    }

    #[inline(always)]
    pub fn whole(self) -> Option<u64> {
        match self {
            Self::Number(x) => exact(x),
            Self::Text(text) => whole(text),
            Self::List(_) => None,
        }
    }

    /// A number that stands for it as a label.
    #[inline]
    pub fn code(self) -> u64 {
        match self {
            Self::Number(x) if let Some(whole) = exact(x) => whole,
            _ => code(&self.text()),
        }
    }

    /// As the label of a molecule. NaN if it is empty.
    pub fn molecule(self) -> f64 {
        if let Self::Number(x) = self { x } else { molecule(&self.text()) }
    }

    pub fn truth(self) -> Option<bool> {
        match self {
            Self::Text(text) if text.eq_ignore_ascii_case(b"true") => Some(true),
            Self::Text(text) if text.eq_ignore_ascii_case(b"false") => Some(false),
            _ => self.whole().filter(|&whole| whole < 2).map(|whole| whole == 1),
        }
    }

    pub fn is_missing(self) -> bool {
        match self {
            Self::Number(x) => x.is_nan(),
            Self::Text(text) => is_missing(text),
            Self::List(items) => items.is_empty(),
        }
    }

    /// As text, for labels and messages.
    #[inline]
    pub fn text(self) -> Cow<'a, [u8]> {
        match self {
            Self::Text(text) => text.into(),
            Self::Number(x) if x.is_nan() => Cow::Borrowed(b""),
            Self::Number(x) => x.to_string().into_bytes().into(),
            Self::List(items) => {
                let items: Vec<Cow<[u8]>> = items.iter().take(8).map(|item| item.field().text()).collect();
                [&b"["[..], &items.join(&b' '), b"]"].concat().into()
            }
        }
    }

    /// Adds it as the type of a particle.
    #[inline]
    pub fn add_to(self, types: &mut Types) {
        match self {
            // Most types are digits, and printing a float is slow.
            Self::Number(x) if let Some(digit @ 0..10) = exact(x) => types.push(&[b'0' + digit as u8]),
            _ => types.push(&self.text()),
        }
    }

    pub fn quoted(self) -> String {
        quote(&self.text())
    }
}
