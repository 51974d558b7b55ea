//! Shows that long work is going on: a bar on a terminal, and a plain line now and then in a log.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressFinish, ProgressStyle};

use super::terminal::say;
use crate::job::{Activity, Progress};

/// Work that ends sooner shows nothing.
const QUIET: Duration = Duration::from_millis(500);
const BETWEEN_DRAWINGS: Duration = Duration::from_millis(100);
const BETWEEN_LINES: Duration = Duration::from_secs(30);
/// The steps of a full bar.
const STEPS: u64 = 10_000;

/// The bar of the current activity, if there is one, and when it is next to be shown.
#[derive(Default)]
pub struct ProgressBar(Mutex<Option<(indicatif::ProgressBar, Instant)>>);

impl ProgressBar {
    /// The first call of an activity starts its clock.
    pub fn show(&self, Progress { activity, frames, share }: Progress) {
        let Ok(mut current) = self.0.lock() else { return };
        let now = Instant::now();
        let (bar, due) = current.get_or_insert_with(|| {
            let bar = indicatif::ProgressBar::new(STEPS).with_finish(ProgressFinish::AndClear);
            let wait = if bar.is_hidden() { BETWEEN_LINES } else { QUIET };
            (bar, now + wait)
        });
        if now < *due {
            return;
        }
        if bar.is_hidden() {
            let seconds = bar.elapsed().as_secs();
            let done = share.map(|share| format!(" ({:.0}%)", 100.0 * share)).unwrap_or_default();
            say(&match activity {
                Activity::Reading => format!("{frames} frames read in {seconds} s{done}"),
                Activity::Simulating => format!("{frames} frames simulated in {seconds} s{done}"),
                Activity::Solving => format!("solving for {seconds} s"),
            });
            *due = now + BETWEEN_LINES;
            return;
        }
        let template =
            if share.is_some() { "{wide_bar} {percent}%  {msg}, {eta} left" } else { "{spinner} {msg}, {elapsed}" };
        bar.set_style(ProgressStyle::with_template(template).expect("the templates are fixed"));
        bar.set_position((STEPS as f64 * share.unwrap_or(0.0)) as u64);
        bar.set_message(if activity == Activity::Solving { "solving".into() } else { format!("{frames} frames") });
        bar.tick();
        *due = now + BETWEEN_DRAWINGS;
    }

    /// Takes the bar off the terminal.
    pub fn clear(&self) {
        if let Ok(mut current) = self.0.lock() {
            *current = None;
        }
    }
}
