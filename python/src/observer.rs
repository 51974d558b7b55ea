//! The observer of a job that Python has called. The text is kept for the result, which also holds the warnings.

use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pairlaw::cli::{ProgressBar, say};
use pairlaw::job::{Interruption, Observer, Progress};

#[derive(Default)]
pub struct Call {
    bar: ProgressBar,
    text: Mutex<String>,
    is_cancelled: AtomicBool,
}

impl Call {
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    /// What the command would have printed.
    pub fn text(&self) -> String {
        self.text.lock().map(|text| text.clone()).unwrap_or_default()
    }
}

impl Observer for Call {
    fn progress(&self, progress: Progress) {
        self.bar.show(progress);
    }

    fn progress_ended(&self) {
        self.bar.clear();
    }

    fn note(&self, remark: &str) {
        say(remark);
    }

    fn print(&self, bytes: &[u8]) -> io::Result<()> {
        if let Ok(mut text) = self.text.lock() {
            *text += &String::from_utf8_lossy(bytes);
        }
        Ok(())
    }

    fn interruption(&self) -> Option<Interruption> {
        self.is_cancelled.load(Relaxed).then_some(Interruption::Cancel)
    }
}
