//! `pairlaw._native`: the library's jobs as functions. Each takes its inputs, and a dict of keywords.

mod data;
mod frames;
mod keywords;
mod observer;
mod simulate;
mod sketch;
mod work;

use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt::Display;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::sync::Arc;

use pairlaw::{Attribute, cli, job};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use data::{Input, lend};
use keywords::Keywords;
use simulate::Simulated;
use sketch::{Recorder, Sketch};
use work::Work;

pyo3::create_exception!(pairlaw, Error, PyValueError, "Data or options that cannot be used, and what to do about it.");

/// For the jobs that have no work on pairs.
const ONE_THREAD: Option<NonZeroU16> = Some(NonZeroU16::MIN);

fn exception(error: impl Display) -> PyErr {
    Error::new_err(format!("{error:#}"))
}

#[pyclass(frozen, module = "pairlaw._native")]
struct Fit(pairlaw::Fit);

#[pymethods]
impl Fit {
    #[new]
    fn new(json: &str) -> PyResult<Self> {
        serde_json::from_str(json).map(Self).map_err(|error| Error::new_err(format!("this is not a fit: {error}")))
    }

    fn to_json(&self) -> PyResult<String> {
        serde_json::to_string(&self.0).map_err(exception)
    }

    fn to_html(&self, call: &str) -> String {
        self.0.to_html(call)
    }

    fn unit_names(&self) -> Option<[String; 3]> {
        self.0.unit_names()
    }

    fn kelvin(&self) -> Option<f64> {
        self.0.kelvin()
    }

    fn band_share(&self) -> f64 {
        self.0.band_share()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
}

#[pymodule]
mod _native {
    use super::*;
    #[pymodule_export]
    use super::{Error, Fit, Recorder, Sketch};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The name of each, and whether it is a vector.
    #[pyfunction]
    fn attributes() -> HashMap<&'static str, bool> {
        Attribute::ALL.iter().map(|attribute| (attribute.name(), attribute.is_vector())).collect()
    }

    /// The fit, and its text. `watch` is called with each fit that is made while reading.
    #[pyfunction]
    fn fit(inputs: Vec<Input>, options: &Bound<PyDict>, call: String, watch: Py<PyAny>) -> PyResult<(Fit, String)> {
        let work = Work::new();
        let (errands, watch) = (work.errands.clone(), Arc::new(watch));
        let watch = Arc::new(move |fit: &pairlaw::Fit| {
            let (watch, fit) = (watch.clone(), Fit(fit.clone()));
            errands.ask(move |py| watch.call1(py, (fit,)).map(drop))
        });
        let fill = |all: &Keywords| Ok((all.fit(lend(inputs, &work), call, Some(watch))?, all.threads()?));
        let (job, threads) = Keywords::fill(options, fill)?;
        work.run(options.py(), threads, move |call| job.run(call).map(|fit| (Fit(fit), call.text())))
    }

    /// The JSON, and the text.
    #[pyfunction]
    fn inspect(inputs: Vec<Input>, options: &Bound<PyDict>) -> PyResult<(String, String)> {
        let work = Work::new();
        let job = Keywords::fill(options, |all| all.inspect(lend(inputs, &work)))?;
        let (found, text) =
            work.run(options.py(), ONE_THREAD, move |call| job.run(call).map(|found| (found, call.text())))?;
        Ok((serde_json::to_string(&found).map_err(exception)?, text))
    }

    #[pyfunction]
    fn sketch(inputs: Vec<Input>, options: &Bound<PyDict>) -> PyResult<Sketch> {
        let work = Work::new();
        let (job, threads) = Keywords::fill(options, |all| Ok((all.sketch(lend(inputs, &work))?, all.threads()?)))?;
        work.run(options.py(), threads, move |call| job.run(call)).map(Sketch::from)
    }

    #[pyfunction]
    fn merge(inputs: Vec<Input>, options: &Bound<PyDict>) -> PyResult<Sketch> {
        let work = Work::new();
        let job = Keywords::fill(options, |all| all.merge(lend(inputs, &work)))?;
        work.run(options.py(), ONE_THREAD, move |call| job.run(call)).map(Sketch::from)
    }

    /// The JSON, the text and the warnings. `path` is that of the fit, or the name of one that is `held`.
    #[pyfunction]
    fn check(
        path: PathBuf,
        held: Option<Py<Fit>>,
        inputs: Vec<Input>,
        options: &Bound<PyDict>,
    ) -> PyResult<(String, String, Vec<String>)> {
        let work = Work::new();
        let (job, threads) =
            Keywords::fill(options, |all| Ok((all.check(path, lend(inputs, &work))?, all.threads()?)))?;
        let (found, text, warnings) = work.run(options.py(), threads, move |call| {
            let held = held.as_ref().map(|fit| &fit.get().0).inspect(|fit| job::warn_of_misfit(fit, call));
            let found = held.map_or_else(|| job.run(call), |fit| job.run_with(fit, call));
            found.map(|found| (found, call.text(), call.warnings()))
        })?;
        Ok((serde_json::to_string(&found).map_err(exception)?, text, warnings))
    }

    /// The bytes of the `.npz` file, the text and the warnings. The fit is given as for `check`.
    #[pyfunction]
    fn predict(
        path: PathBuf,
        held: Option<Py<Fit>>,
        inputs: Vec<Input>,
        times: [f64; 2],
        options: &Bound<PyDict>,
    ) -> PyResult<(Vec<u8>, String, Vec<String>)> {
        let work = Work::new();
        let (job, threads) =
            Keywords::fill(options, |all| Ok((all.predict(path, lend(inputs, &work), times)?, all.threads()?)))?;
        let (found, text, warnings) = work.run(options.py(), threads, move |call| {
            let held = held.as_ref().map(|fit| &fit.get().0).inspect(|fit| job::warn_of_misfit(fit, call));
            let found = held.map_or_else(|| job.run(call), |fit| job.run_with(fit, call));
            found.map(|found| (found, call.text(), call.warnings()))
        })?;
        Ok((pairlaw::npz(&job::PredictJob::arrays(&found)).map_err(exception)?, text, warnings))
    }

    /// The frames, unless the words name a file for them, and the warnings.
    #[pyfunction]
    fn simulate(
        words: Vec<OsString>,
        held: Option<Py<Fit>>,
        start: Vec<Input>,
        options: &Bound<PyDict>,
    ) -> PyResult<(Option<Simulated>, Vec<String>)> {
        let work = Work::new();
        let held = cli::Held { fit: held.map(|fit| fit.get().0.clone()), start: lend(start, &work).pop() };
        work.run(options.py(), Keywords::fill(options, Keywords::threads)?, move |call| {
            let job = cli::simulation(words, held, call).map_err(|error| format!("{error:#}"))?;
            Simulated::of(&job, call).map(|frames| (frames, call.warnings()))
        })
    }

    /// The `pairlaw` command, which takes over the process.
    #[pyfunction]
    fn main(py: Python, words: Vec<OsString>) -> u8 {
        py.detach(|| cli::main(words))
    }
}
