//! Sketches: finished ones, and those that take frames.

use std::num::NonZeroU16;
use std::sync::{Arc, Mutex};

use pairlaw::job;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::exception;
use crate::frames::{Details, pushed};
use crate::keywords::Keywords;
use crate::work::Work;

#[pyclass(frozen, module = "pairlaw._native")]
pub struct Sketch(pub Arc<pairlaw::Sketch>);

impl From<pairlaw::Sketch> for Sketch {
    fn from(sketch: pairlaw::Sketch) -> Self {
        Self(Arc::new(sketch))
    }
}

#[pymethods]
impl Sketch {
    /// From the content of a sketch file.
    #[new]
    fn new(py: Python, bytes: &[u8]) -> PyResult<Self> {
        py.detach(|| pairlaw::Sketch::read(bytes)).map(Self::from).map_err(exception)
    }

    fn to_bytes(&self, py: Python) -> PyResult<Vec<u8>> {
        py.detach(|| self.0.to_bytes()).map_err(exception)
    }
}

#[pyclass(frozen, module = "pairlaw._native")]
pub struct Recorder {
    /// Work that Ctrl-C has left behind holds the lock until its frame is in.
    recorder: Arc<Mutex<job::Recorder>>,
    threads: Option<NonZeroU16>,
}

impl Recorder {
    fn with<T: Send + 'static>(
        &self,
        py: Python,
        step: impl FnOnce(&mut job::Recorder) -> pairlaw::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let recorder = self.recorder.clone();
        let done = Work::new()
            .run(py, self.threads, move |_| recorder.lock().ok().map(|mut own| step(&mut own)).transpose())?;
        done.ok_or_else(|| exception("an earlier fault has damaged this sketch. Start another."))
    }
}

#[pymethods]
impl Recorder {
    #[new]
    fn new(options: &Bound<PyDict>) -> PyResult<Self> {
        let (gather, threads) = Keywords::fill(options, |all| Ok((all.gather(Vec::new())?, all.threads()?)))?;
        let recorder = job::Recorder::new(&gather).map_err(exception)?;
        Ok(Self { recorder: Arc::new(Mutex::new(recorder)), threads })
    }

    #[pyo3(signature = (positions, dimension, time, details = None))]
    fn push(
        &self,
        py: Python,
        positions: &[u8],
        dimension: usize,
        time: Option<f64>,
        details: Option<Details>,
    ) -> PyResult<()> {
        let frame = pushed(positions, dimension, time, details)?;
        // Waking another thread would take ten times as long as a small frame does.
        if let Ok(mut recorder) = self.recorder.try_lock()
            && recorder.has_room(&frame)
        {
            return recorder.push(frame).map_err(exception);
        }
        self.with(py, |recorder| recorder.push(frame))
    }

    fn end_run(&self, py: Python) -> PyResult<()> {
        if let Ok(mut recorder) = self.recorder.try_lock() {
            recorder.end_run();
            return Ok(());
        }
        self.with(py, |recorder| {
            recorder.end_run();
            Ok(())
        })
    }

    /// `None` while there is no frame.
    fn sketch(&self, py: Python) -> PyResult<Option<Sketch>> {
        self.with(py, |recorder| {
            Ok(Some(recorder.sketch()).filter(|sketch| sketch.data().frames > 0).map(Sketch::from))
        })
    }
}
