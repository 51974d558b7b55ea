//! The second line of an XYZ frame: the `key=value` pairs of extended XYZ, or free text that may hold a step or a time.

use std::array::from_fn;

use super::WRITE_AGAIN;
use crate::read::region::Region;
use crate::read::text::{number, printable, quote};
use crate::{Error, Result};

/// Words and quoted or bracketed groups. A key is followed by its value, whether `=`, `:` or a blank parts them.
pub(super) struct Comment(Vec<String>);

impl Comment {
    pub fn new(line: &[u8]) -> Self {
        let (mut words, mut word) = (Vec::new(), String::new());
        let (mut quoted, mut escaped, mut depth) = (false, false, 0_usize);
        for c in printable(line).chars().chain([' ']) {
            match c {
                _ if std::mem::take(&mut escaped) => word.push(c),
                '\\' if quoted => escaped = true,
                '"' => quoted = !quoted,
                '[' | '{' if !quoted => depth += 1,
                ']' | '}' if !quoted => depth = depth.saturating_sub(1),
                ',' if quoted || depth > 0 => word.push(' '),
                ' ' | '=' | ',' | ';' if !quoted && depth == 0 => {
                    words.extend(Some(std::mem::take(&mut word)).filter(|word| !word.is_empty() && word != ":"));
                }
                _ => word.push(c),
            }
        }
        Self(words)
    }

    fn values(&self, key: &str) -> impl Iterator<Item = &str> {
        // T is a temperature, not a time.
        let is_key = move |word: &str| word != "T" && word.eq_ignore_ascii_case(key);
        self.0.windows(2).filter(move |pair| is_key(pair[0].trim_end_matches(':'))).map(|pair| pair[1].as_str())
    }

    fn number(&self, keys: &[&str], wanted: impl Fn(f64) -> bool) -> Option<f64> {
        let values = keys.iter().flat_map(|key| self.values(key));
        values.filter_map(|value| number(value.as_bytes())).find(|&x| wanted(x))
    }

    pub fn time(&self) -> Option<f64> {
        self.number(&["time", "t"], f64::is_finite)
    }

    pub fn step(&self) -> Option<f64> {
        self.number(&["step", "timestep", "frame"], |x| x.fract() == 0.0)
    }

    /// The value of `Properties`, if the word is not just free text.
    pub fn properties(&self) -> Option<&str> {
        self.values("properties").find(|value| value.contains(':'))
    }

    pub fn region(&self) -> Result<Option<Region>> {
        let Some(lattice) = self.values("lattice").find(|value| value.trim().contains(' ')) else { return Ok(None) };
        let edges: [f64; 9] = items("Lattice", lattice, "nine numbers", finite)?;
        let origin = self.values("origin").find_map(|origin| items("Origin", origin, "", finite).ok());
        let periodic = match self.values("pbc").next() {
            Some(flag) if let Some(all) = truth(flag) => [all; 3],
            Some(flags) => items("pbc", flags, "three of T and F", truth)?,
            None => [true; 3],
        };
        let edges = from_fn(|edge| from_fn(|axis| edges[3 * edge + axis]));
        // An edge of no length cannot repeat.
        let periodic: [bool; 3] = from_fn(|edge| periodic[edge] && edges[edge] != [0.0; 3]);
        let edges = if periodic.contains(&true) { edges } else { [[0.0; 3]; 3] };
        Ok(Some(Region::general(origin.unwrap_or_default(), edges, periodic)))
    }
}

fn items<T, const N: usize>(key: &str, value: &str, wanted: &str, parse: fn(&str) -> Option<T>) -> Result<[T; N]> {
    let items: Option<Vec<T>> = value.split_whitespace().map(parse).collect();
    (items.and_then(|items| items.try_into().ok()))
        .ok_or_else(|| Error::new(format!("{key} is {}, and should be {wanted}", quote(value.as_bytes())), WRITE_AGAIN))
}

fn finite(word: &str) -> Option<f64> {
    number(word.as_bytes()).filter(|x| x.is_finite())
}

fn truth(word: &str) -> Option<bool> {
    match word.to_lowercase().as_str() {
        "t" | "true" | "1" => Some(true),
        "f" | "false" | "0" => Some(false),
        _ => None,
    }
}
