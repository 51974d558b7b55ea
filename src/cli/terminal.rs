//! The observer of a job at a shell: results go to standard output, all else to standard error, and Ctrl-C interrupts.

use std::io::{self, Write};
use std::path::Path;
use std::process::exit;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::progress::ProgressBar;
use crate::job::{Interruption, Observer, Progress, printable};

/// The exit status that a shell gives to a program that Ctrl-C has ended.
const INTERRUPTED: i32 = 130;

#[derive(Default)]
pub struct Terminal {
    bar: ProgressBar,
    interrupted: Arc<AtomicBool>,
}

impl Terminal {
    /// The first Ctrl-C ends the reading, and a second the program.
    pub fn end_reading_on_ctrl_c(&self) -> Result<(), ctrlc::Error> {
        let interrupted = self.interrupted.clone();
        ctrlc::set_handler(move || {
            if interrupted.swap(true, Relaxed) {
                exit(INTERRUPTED);
            }
        })
    }
}

impl Observer for Terminal {
    fn progress(&self, progress: Progress) {
        self.bar.show(progress);
    }

    fn progress_ended(&self) {
        self.bar.clear();
    }

    fn note(&self, remark: &str) {
        say(remark);
    }

    fn warn(&self, warning: &str) {
        say(&format!("warning: {warning}"));
    }

    fn print(&self, bytes: &[u8]) -> io::Result<()> {
        io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())
    }

    /// One frame of a simulation may take long, so Ctrl-C does not wait for the job to notice.
    fn drafting(&self, draft: &Path) {
        let draft = draft.to_owned();
        // Without a handler, Ctrl-C still ends the program, and only leaves the draft behind.
        let _ = ctrlc::set_handler(move || {
            let _ = std::fs::remove_file(&draft);
            exit(INTERRUPTED);
        });
    }

    fn interruption(&self) -> Option<Interruption> {
        self.interrupted.load(Relaxed).then_some(Interruption::EndReading)
    }
}

/// A line on standard error. If that is closed, there is nobody to tell.
pub fn say(message: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(message));
}
