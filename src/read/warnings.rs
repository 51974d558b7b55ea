//! What the user should know about an input that could still be read.

use std::fmt::Arguments;

use super::text::same;

/// One line for each kind of warning, so that an endless input cannot pile them up.
pub(super) struct Warnings {
    file: String,
    kinds: Vec<&'static str>,
    lines: Vec<String>,
}

impl Warnings {
    pub fn new(file: &str) -> Self {
        Self { file: file.to_owned(), kinds: Vec::new(), lines: Vec::new() }
    }

    pub fn once(&mut self, kind: &'static str, text: Arguments) {
        if !self.kinds.contains(&kind) {
            self.kinds.push(kind);
            self.lines.push(format!("{}: {text}", self.file));
        }
    }

    pub fn repeat(&mut self, stamp: f64) {
        self.once(
            "repeat",
            format_args!("the step or time {stamp} is repeated, as after a restart; repeats are left out"),
        );
    }

    pub fn lines(&self) -> &[String] {
        &self.lines
    }
}

/// Watches a column of types for a second value.
#[derive(Default)]
pub(super) struct Species {
    first: Option<Vec<u8>>,
    several: bool,
}

impl Species {
    pub fn is_single(&self) -> bool {
        !self.several
    }

    #[inline(always)]
    pub fn see(&mut self, column: &str, value: &[u8], warnings: &mut Warnings) {
        if !self.several && !same(self.first.get_or_insert_with(|| value.to_vec()), value) {
            self.several = true;
            warnings.once(
                "species",
                format_args!("the column '{column}' holds several types of particle; one kernel is fitted to all"),
            );
        }
    }
}
