//! Shows that long work is going on: a bar on a terminal, and a plain line now and then in a log.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::output::say;

/// Work that ends sooner shows nothing.
const QUIET: Duration = Duration::from_millis(500);
const BETWEEN_LINES: Duration = Duration::from_secs(30);
/// The bar's steps for one input.
const STEPS: u64 = 1000;

pub struct Progress {
    bar: ProgressBar,
    inputs_done: u64,
    frames: u64,
    next_update: Instant,
    verb: &'static str,
}

impl Progress {
    pub fn new(inputs: usize) -> Self {
        let bar = ProgressBar::new(STEPS * inputs as u64).with_finish(ProgressFinish::AndClear);
        let next_update = Instant::now() + if bar.is_hidden() { BETWEEN_LINES } else { QUIET };
        Self { bar, inputs_done: 0, frames: 0, next_update, verb: "read" }
    }

    pub fn simulating() -> Self {
        Self { verb: "simulated", ..Self::new(1) }
    }

    /// Counts some frames, given the work done on the current input and its total, which a pipe does not know.
    pub fn advance(&mut self, frames: usize, (done, total): (u64, Option<u64>)) {
        self.frames += frames as u64;
        let now = Instant::now();
        if now < self.next_update {
            return;
        }
        if self.bar.is_hidden() {
            say(&format!("{} frames {} in {} s", self.frames, self.verb, self.bar.elapsed().as_secs()));
            self.next_update = now + BETWEEN_LINES;
            return;
        }
        let template =
            if total.is_some() { "{wide_bar} {percent}%  {msg}, {eta} left" } else { "{spinner} {msg} in {elapsed}" };
        self.bar.set_style(ProgressStyle::with_template(template).expect("the templates are fixed"));
        let share = total.map_or(0.0, |total| done as f64 / total.max(1) as f64);
        self.bar.set_position(STEPS * self.inputs_done + (STEPS as f64 * share) as u64);
        self.bar.set_message(format!("{} frames", self.frames));
        self.next_update = now + Duration::from_millis(100);
    }

    pub fn next_input(&mut self) {
        self.inputs_done += 1;
    }
}
