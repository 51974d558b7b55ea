//! Runs Rust on other threads, while the calling thread stays free to notice Ctrl-C.
//!
//! Only the calling thread touches Python. The others send it errands when they need data, so Python's own exceptions
//! reach the caller as they are, and work that is left behind after Ctrl-C cannot meet an interpreter that is closing.

use std::cell::Cell;
use std::fmt::Display;
use std::num::NonZeroU16;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::exception;
use crate::observer::Call;

/// Between looks for Ctrl-C.
const PATIENCE: Duration = Duration::from_millis(50);

type Errand = Box<dyn FnOnce(Python) -> PyResult<()> + Send>;

thread_local! {
    /// The pool of this thread's last call, with its process and the number of threads that was asked for.
    static POOL: Cell<Option<(u32, usize, ThreadPool)>> = const { Cell::new(None) };
}

/// One call.
pub struct Work {
    pub errands: Errands,
    inbox: Receiver<Option<Errand>>,
}

/// Takes errands, and then `None` when the work is done.
#[derive(Clone)]
pub struct Errands(Sender<Option<Errand>>);

impl Errands {
    /// Waits for the calling thread to run this. If it raises, so does the call, and nobody sees the error given here.
    pub fn ask<T: Send + 'static>(
        &self,
        errand: impl FnOnce(Python) -> PyResult<T> + Send + 'static,
    ) -> pairlaw::Result<T> {
        let (reply, answer) = channel();
        let _ = self.0.send(Some(Box::new(move |py| errand(py).map(|value| drop(reply.send(value))))));
        answer.recv().map_err(|_| pairlaw::read::memory::withdrawn())
    }

    /// The items of the iterator that `start` returns, each converted.
    pub fn iterate<T: Send + 'static>(
        &self,
        start: Arc<Py<PyAny>>,
        convert: fn(&Bound<PyAny>) -> PyResult<T>,
    ) -> pairlaw::Result<impl Iterator<Item = pairlaw::Result<T>> + Send + use<T>> {
        let (items, errands) =
            (Arc::new(self.ask(move |py| Ok(start.bind(py).call0()?.try_iter()?.unbind()))?), self.clone());
        Ok(std::iter::from_fn(move || {
            let items = items.clone();
            errands.ask(move |py| items.bind(py).clone().next().map(|next| convert(&next?)).transpose()).transpose()
        }))
    }
}

impl Work {
    pub fn new() -> Self {
        let (sender, inbox) = channel();
        Self { errands: Errands(sender), inbox }
    }

    /// After an exception, the job is told to end, but not waited for.
    pub fn run<T: Send + 'static, E: Display + Send + 'static>(
        self,
        py: Python,
        threads: Option<NonZeroU16>,
        job: impl FnOnce(&Call) -> Result<T, E> + Send + 'static,
    ) -> PyResult<T> {
        let Self { errands, mut inbox } = self;
        let call = Arc::new(Call::default());
        let observer = call.clone();
        let threads = threads.map_or(0, |threads| threads.get().into());
        let (pool, (reply, answer)) = (pool(threads)?, channel());
        pool.spawn(move || {
            let _ = reply.send(catch_unwind(AssertUnwindSafe(|| job(&observer))));
            let _ = errands.0.send(None);
        });
        loop {
            let message;
            (message, inbox) = py.detach(move || (inbox.recv_timeout(PATIENCE), inbox));
            let served = match message {
                Ok(None) => break,
                Ok(Some(errand)) => errand(py),
                Err(_) => Ok(()),
            };
            served.and_then(|()| py.check_signals()).inspect_err(|_| call.cancel())?;
        }
        POOL.set(Some((std::process::id(), threads, pool)));
        match answer.recv() {
            Ok(Ok(result)) => result.map_err(exception),
            _ => Err(PyRuntimeError::new_err("pairlaw has a fault; standard error says where")),
        }
    }
}

fn pool(threads: usize) -> PyResult<ThreadPool> {
    match POOL.take() {
        // After a fork its threads are gone, and its locks may be held for ever.
        Some((process, _, pool)) if process != std::process::id() => std::mem::forget(pool),
        Some((_, count, pool)) if count == threads => return Ok(pool),
        _ => {}
    }
    ThreadPoolBuilder::new().num_threads(threads).build().map_err(|error| PyRuntimeError::new_err(error.to_string()))
}
