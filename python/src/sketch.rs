//! Sketches: finished ones, and those that take frames.

use std::ffi::OsString;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::anyhow;
use pairlaw::cli::args::GatherArgs;
use pairlaw::cli::{self, Caller, Guard};
use pairlaw::read::memory::Pushed;
use pyo3::prelude::*;

use crate::data::{numbers, values};
use crate::work::Work;
use crate::{exception, parse};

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

    fn save(&self, py: Python, path: PathBuf, force: bool) -> PyResult<()> {
        let sketch = || Ok(pairlaw::Sketch::clone(&self.0));
        py.detach(|| cli::write_sketch(&Caller::default(), &path, &Guard { read: Vec::new(), force }, sketch))
            .map_err(exception)
    }
}

#[pyclass(frozen, module = "pairlaw._native")]
pub struct Recorder {
    /// Work that Ctrl-C has left behind holds the lock until its frame is in.
    recorder: Arc<Mutex<cli::Recorder>>,
    threads: Option<NonZeroU16>,
}

impl Recorder {
    fn with<T: Send + 'static>(
        &self,
        py: Python,
        job: impl FnOnce(&mut cli::Recorder) -> anyhow::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let recorder = self.recorder.clone();
        let broken = || anyhow!("an earlier fault has damaged this sketch. Start another.");
        Work::new().run(py, self.threads, move || job(&mut *recorder.lock().map_err(|_| broken())?))
    }
}

#[pymethods]
impl Recorder {
    #[new]
    fn new(words: Vec<OsString>) -> PyResult<Self> {
        let args: GatherArgs = parse(words)?;
        let recorder = cli::Recorder::new(&args).map_err(exception)?;
        Ok(Self { recorder: Arc::new(Mutex::new(recorder)), threads: args.threads })
    }

    fn push(
        &self,
        positions: &Bound<PyAny>,
        time: Option<f64>,
        ids: Option<&Bound<PyAny>>,
        species: Option<&Bound<PyAny>>,
        velocities: Option<&Bound<PyAny>>,
        region: Option<([Vec<f64>; 2], [f64; 3])>,
    ) -> PyResult<()> {
        let frame = Pushed {
            time,
            dimension: positions.getattr("shape")?.get_item(1)?.extract()?,
            positions: numbers(positions)?,
            ids: ids.map(values).transpose()?,
            species: species.map(values).transpose()?,
            attributes: Vec::from_iter(velocities.map(numbers).transpose()?.map(|v| (pairlaw::Attribute::Velocity, v))),
            region,
        };
        // Waking another thread would take ten times as long as a small frame does.
        if let Ok(mut recorder) = self.recorder.try_lock()
            && recorder.has_room(&frame)
        {
            return recorder.push(frame).map_err(exception);
        }
        self.with(positions.py(), |recorder| recorder.push(frame))
    }

    fn end_run(&self, py: Python) -> PyResult<()> {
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
