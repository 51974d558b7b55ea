//! A kernel that the user types, such as `3*r^2 - exp(-r)` or `-r*(r<3)`.

use std::str::FromStr;

use crate::{Error, Result};

const LONGEST: usize = 2000;
const DEEPEST: usize = 100;

/// A function of `r`, made of numbers, `pi`, `+ - * / ^`, comparisons (which give 0 or 1), `min`, `max`, and `exp`,
/// `log`, `sqrt`, `abs`, `sin`, `cos` and `tanh`. As in mathematics, `-r^2` is −(r²).
#[derive(Debug, Clone)]
pub struct Formula {
    text: String,
    /// In postfix order.
    steps: Vec<Step>,
}

#[derive(Debug, Clone, Copy)]
enum Step {
    Number(f64),
    Distance,
    Axis(usize),
    Unary(fn(f64) -> f64),
    Binary(Operation),
}

type Operation = fn(f64, f64) -> f64;

/// The sign, how tightly it binds to its left and to its right, and what it does. Longer signs come first.
const OPERATORS: [(&str, u8, u8, Operation); 10] = [
    ("**", 6, 5, f64::powf),
    ("^", 6, 5, f64::powf),
    ("*", 3, 4, |a, b| a * b),
    ("/", 3, 4, |a, b| a / b),
    ("+", 2, 3, |a, b| a + b),
    ("-", 2, 3, |a, b| a - b),
    ("<=", 1, 2, |a, b| f64::from(a <= b)),
    (">=", 1, 2, |a, b| f64::from(a >= b)),
    ("<", 1, 2, |a, b| f64::from(a < b)),
    (">", 1, 2, |a, b| f64::from(a > b)),
];
const NEGATION: u8 = 5;
const FUNCTIONS: [(&str, Step); 9] = [
    ("exp", Step::Unary(f64::exp)),
    ("log", Step::Unary(f64::ln)),
    ("sqrt", Step::Unary(f64::sqrt)),
    ("abs", Step::Unary(f64::abs)),
    ("sin", Step::Unary(f64::sin)),
    ("cos", Step::Unary(f64::cos)),
    ("tanh", Step::Unary(f64::tanh)),
    ("min", Step::Binary(f64::min)),
    ("max", Step::Binary(f64::max)),
];

impl Formula {
    /// The formula as it was typed.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Its value at a distance.
    pub fn at(&self, r: f64) -> f64 {
        self.at_point(r, &[])
    }

    /// A formula that may also use the coordinates `x`, `y` and `z`.
    pub(crate) fn of_point(text: &str) -> Result<Self> {
        Self::parse(text, "r", &["x", "y", "z"])
    }

    /// A formula with `v` in the place of `r`.
    pub(crate) fn of_speed(text: &str) -> Result<Self> {
        Self::parse(text, "v", &[])
    }

    /// How many coordinates it needs.
    pub(crate) fn axes(&self) -> usize {
        self.steps.iter().map(|step| if let Step::Axis(axis) = step { axis + 1 } else { 0 }).max().unwrap_or(0)
    }

    /// Its value at a point that is `r` from the origin.
    pub(crate) fn at_point(&self, r: f64, point: &[f64]) -> f64 {
        // Each level of nesting leaves at most one value waiting.
        let (mut stack, mut height) = ([0.0; DEEPEST + 1], 0);
        for step in &self.steps {
            let (taken, value) = match *step {
                Step::Number(number) => (0, number),
                Step::Distance => (0, r),
                Step::Axis(axis) => (0, point.get(axis).copied().unwrap_or(0.0)),
                Step::Unary(function) => (1, function(stack[height - 1])),
                Step::Binary(operation) => (2, operation(stack[height - 2], stack[height - 1])),
            };
            height = height + 1 - taken;
            stack[height - 1] = value;
        }
        stack[0]
    }

    fn parse(text: &str, length: &str, axes: &[&str]) -> Result<Self> {
        let plain = text.replace('−', "-");
        let mut parser = Parser { rest: &plain, length, axes, steps: Vec::new() };
        if text.len() <= LONGEST && parser.expression(0, 0).is_some() && parser.rest.trim().is_empty() {
            return Ok(Self { text: text.into(), steps: parser.steps });
        }
        let rest: String = parser.rest.trim().chars().take(20).collect();
        Err(Error::new(
            if rest.is_empty() {
                "the formula ends early".into()
            } else {
                format!("the formula cannot be read at '{rest}'")
            },
            format!(
                "Write a function of {length} of at most {LONGEST} characters with every * spelt out, such as \
                 3*{length}^2 - exp(-{length})*({length}<2)"
            ),
        ))
    }
}

impl FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text, "r", &[])
    }
}

struct Parser<'a> {
    rest: &'a str,
    /// The names of the variable, and of the coordinates.
    length: &'a str,
    axes: &'a [&'a str],
    steps: Vec<Step>,
}

impl Parser<'_> {
    fn take(&mut self, sign: &str) -> Option<()> {
        self.rest.trim_start().strip_prefix(sign).map(|rest| self.rest = rest)
    }

    fn expression(&mut self, binding: u8, depth: usize) -> Option<()> {
        self.operand((depth < DEEPEST).then_some(depth + 1)?)?;
        let next = |rest: &str| OPERATORS.into_iter().find(|(sign, ..)| rest.trim_start().starts_with(sign));
        while let Some((sign, _, right, operation)) = next(self.rest).filter(|(_, left, ..)| *left >= binding) {
            self.take(sign)?;
            self.expression(right, depth + 1)?;
            self.steps.push(Step::Binary(operation));
        }
        Some(())
    }

    fn operand(&mut self, depth: usize) -> Option<()> {
        if self.take("(").is_some() {
            return self.expression(0, depth).and_then(|()| self.take(")"));
        }
        if self.take("-").is_some() {
            return self.expression(NEGATION, depth).map(|()| self.steps.push(Step::Unary(|x| -x)));
        }
        let text = self.rest.trim_start();
        let (word, after) = text.split_at(text.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(text.len()));
        let (step, rest) = match word {
            _ if word == self.length => (Step::Distance, after),
            "pi" => (Step::Number(std::f64::consts::PI), after),
            _ if let Some(axis) = self.axes.iter().position(|name| *name == word) => (Step::Axis(axis), after),
            "" => {
                fast_float2::parse_partial(text).ok().map(|(number, length)| (Step::Number(number), &text[length..]))?
            }
            _ => {
                let (_, step) = FUNCTIONS.into_iter().find(|(name, _)| *name == word)?;
                self.rest = after;
                for opening in &["(", ","][..if matches!(step, Step::Binary(_)) { 2 } else { 1 }] {
                    self.take(opening).and_then(|()| self.expression(0, depth))?;
                }
                self.take(")").map(|()| (step, self.rest))?
            }
        };
        self.rest = rest;
        self.steps.push(step);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn binds_as_mathematics_does() {
        let cases = [
            ("-r^2", -4.0),
            ("2^3^r", 512.0),
            ("r^-1*4", 2.0),
            ("1 - r - 3", -4.0),
            ("8/r/2", 2.0),
            ("-r*(r<3) + 1e-1", -1.9),
            ("max(r, 3)**2 − exp(0)", 8.0),
            ("1 + r >= 3", 1.0),
        ];
        for (text, value) in cases {
            assert!((text.parse::<Formula>().unwrap().at(2.0) - value).abs() < 1e-12, "{text}");
        }
    }

    #[test]
    fn names_the_place_of_a_fault() {
        for (text, words) in [
            ("3r", "at 'r'"),
            ("exp(x)", "at 'x)'"),
            ("(r", "ends early"),
            ("", "ends early"),
            (&"(".repeat(999), "at '(("),
        ] {
            assert!(text.parse::<Formula>().unwrap_err().to_string().contains(words), "{text}");
        }
    }
}
