//! Keeps an observer informed while one piece of work takes long: a huge frame, or a solve.

use std::sync::Mutex;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use super::observer::{Activity, Interruption, Observer, Progress};
use crate::sketch::Meter;

const BEAT: Duration = Duration::from_millis(200);

/// Passes on the progress of the reading, held back to the frames that have been worked off.
struct Paced<'a> {
    observer: &'a dyn Observer,
    meter: Meter,
    read: Mutex<Progress>,
}

/// Runs `work`, which reads frames under the observer that it is given, and then finishes their sketch.
pub(super) fn gathering<T>(observer: &dyn Observer, meter: Meter, work: impl FnOnce(&dyn Observer) -> T) -> T {
    let read = Mutex::new(Progress { activity: Activity::Reading, frames: 0, share: None });
    let paced = Paced { observer, meter, read };
    beating(observer, || paced.now(), || work(&paced))
}

pub(super) fn solving<T>(observer: &dyn Observer, frames: u64, work: impl FnOnce() -> T) -> T {
    let progress = Progress { activity: Activity::Solving, frames, share: None };
    observer.progress(progress);
    beating(observer, || progress, work)
}

fn beating<T>(observer: &dyn Observer, now: impl Fn() -> Progress + Sync, work: impl FnOnce() -> T) -> T {
    let ((working, ended), now) = (channel::<()>(), &now);
    let result = thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout) {
                observer.progress(now());
            }
        });
        let _working = working;
        work()
    });
    observer.progress_ended();
    result
}

impl Paced<'_> {
    fn now(&self) -> Progress {
        let read = *self.read.lock().expect("nothing that holds it can panic");
        let done = self.meter.done().min(read.frames as f64);
        let share = read.share.map(|share| share * done / (read.frames as f64).max(1.0));
        Progress { frames: done.round() as u64, share, ..read }
    }
}

impl Observer for Paced<'_> {
    fn progress(&self, progress: Progress) {
        *self.read.lock().expect("nothing that holds it can panic") = progress;
        self.observer.progress(self.now());
    }

    fn interruption(&self) -> Option<Interruption> {
        self.observer.interruption()
    }
}
