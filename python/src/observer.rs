//! The observer of a job that Python has called. The text and the warnings are kept for the result.

use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pairlaw::cli::{ProgressBar, say};
use pairlaw::job::{Interruption, Observer, Progress};

#[derive(Default)]
pub struct Call {
    bar: ProgressBar,
    text: Mutex<String>,
    warnings: Mutex<Vec<String>>,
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

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.lock().map(|warnings| warnings.clone()).unwrap_or_default()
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

    fn warn(&self, warning: &str) {
        self.warnings.lock().iter_mut().for_each(|warnings| warnings.push(warning.into()));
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
