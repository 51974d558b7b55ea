//! Errors that say what is wrong, where, and what to do about it.

use std::fmt::Display;

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Input or options that cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}{cause}. {remedy}.", place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default())]
#[non_exhaustive]
pub struct Error {
    /// The file and the line or frame, where one is to blame.
    pub place: Option<String>,
    /// What was found.
    pub cause: String,
    /// What to do next.
    pub remedy: String,
}

impl Error {
    /// The cause starts in lower case and the remedy is a sentence; neither ends in a full stop.
    pub(crate) fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { place: None, cause: cause.into(), remedy: remedy.into() }
    }

    /// Says where it happened. Call it from the inside out: `error.at("line 7").at("run.csv")`.
    #[must_use]
    pub fn at(mut self, place: impl Display) -> Self {
        self.place = Some(match self.place {
            Some(inner) => format!("{place}, {inner}"),
            None => place.to_string(),
        });
        self
    }
}

/// Refuses a constant that is not positive, or so extreme that its powers overflow.
pub(crate) fn check_positive(name: &str, value: Option<f64>) -> Result<()> {
    match value {
        Some(value) if !(1e-60..=1e60).contains(&value) => {
            Err(Error::new(format!("{name} is {value:e}"), "Give a positive number, between 1e-60 and 1e60"))
        }
        _ => Ok(()),
    }
}
