//! What the user should know about an input that could still be read.

use std::fmt::Arguments;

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

    /// Takes back a warning that has turned out to be needless.
    pub fn retract(&mut self, kind: &'static str) {
        if let Some(at) = self.kinds.iter().position(|&own| own == kind) {
            self.kinds.remove(at);
            self.lines.remove(at);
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
