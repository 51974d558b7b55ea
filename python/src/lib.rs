//! `pairlaw._native`: the commands as functions. Each takes the words of a command line, and the data that stands
//! behind the names among them.

mod data;
mod sketch;
mod work;

use std::collections::HashMap;
use std::ffi::OsString;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, Command};
use pairlaw::cli::args::{FitArgs, GatherArgs, InspectArgs};
use pairlaw::cli::{self, Caller};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use data::Input;
use sketch::{Recorder, Sketch};
use work::Work;

pyo3::create_exception!(pairlaw, Error, PyValueError, "Data or options that cannot be used, and what to do about it.");

fn exception(error: impl Into<anyhow::Error>) -> PyErr {
    Error::new_err(match error.into().downcast::<clap::Error>() {
        // The usage and the hint after the first paragraph are for a shell.
        Ok(error) => error.to_string().trim_start_matches("error: ").split("\n\n").take(1).collect(),
        Err(error) => format!("{error:#}"),
    })
}

fn command<A: Args>() -> Command {
    A::augment_args(Command::new("pairlaw").no_binary_name(true).disable_help_flag(true))
}

fn parse<A: Args>(words: Vec<OsString>) -> PyResult<A> {
    command::<A>().try_get_matches_from(words).and_then(|matches| A::from_arg_matches(&matches)).map_err(exception)
}

type Inputs = HashMap<PathBuf, Input>;

fn run<T: Send + 'static>(
    py: Python,
    inputs: Inputs,
    threads: Option<NonZeroU16>,
    command: impl FnOnce(Caller) -> anyhow::Result<T> + Send + 'static,
) -> PyResult<T> {
    let work = Work::new();
    let held = inputs.into_iter().map(|(name, input)| (name, input.hold(&work.errands))).collect();
    let caller = Caller { held: Arc::new(held), interrupted: work.interrupted.clone(), ..Caller::default() };
    work.run(py, threads, || command(caller))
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

    /// The long options of a command, and whether each takes a value.
    #[pyfunction]
    fn options(name: &str) -> HashMap<String, bool> {
        let command = match name {
            "fit" => command::<FitArgs>(),
            "inspect" => command::<InspectArgs>(),
            _ => command::<GatherArgs>(),
        };
        let option = |arg: &clap::Arg| Some((arg.get_long()?.to_owned(), arg.get_action().takes_values()));
        command.get_arguments().filter_map(option).collect()
    }

    /// The fit, and its text.
    #[pyfunction]
    fn fit(py: Python, words: Vec<OsString>, inputs: Inputs, call: String) -> PyResult<(Fit, String)> {
        let args: FitArgs = parse(words)?;
        let threads = args.gather.threads;
        let (fit, text) = run(py, inputs, threads, move |caller| cli::fit(&Caller { call, ..caller }, &args))?;
        Ok((Fit(fit), text))
    }

    /// The JSON, and the text.
    #[pyfunction]
    fn inspect(py: Python, words: Vec<OsString>, inputs: Inputs) -> PyResult<(String, String)> {
        let args: InspectArgs = parse(words)?;
        run(py, inputs, Some(NonZeroU16::MIN), move |caller| cli::inspect(&caller, &args))
    }

    #[pyfunction]
    fn sketch(py: Python, words: Vec<OsString>, inputs: Inputs) -> PyResult<Sketch> {
        let args: GatherArgs = parse(words)?;
        run(py, inputs, args.threads, move |caller| cli::sketch(&caller, &args)).map(Sketch::from)
    }

    #[pyfunction]
    fn merge(py: Python, names: Vec<PathBuf>, inputs: Inputs) -> PyResult<Sketch> {
        run(py, inputs, Some(NonZeroU16::MIN), move |caller| cli::merge(&caller, &names)).map(Sketch::from)
    }

    /// The `pairlaw` command, which takes over the process.
    #[pyfunction]
    fn main(py: Python, words: Vec<OsString>) -> u8 {
        py.detach(|| cli::main(words))
    }
}
