//! Python's keywords as the fields of a job. `pairlaw/_options.py` has checked their names, and made the values plain.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::str::FromStr;

use pairlaw::job::{
    CheckJob, FitJob, Gather, Input, InspectJob, MergeJob, ModelOptions, Points, PredictJob, SketchJob, StudyOptions,
    Watch,
};
use pairlaw::read::{Columns, ReadOptions, Selection};
use pairlaw::{Bounds, Frame, Point, Sampling, Stepping, Walls};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use crate::data::{axes, numbers};
use crate::{Error, exception};

/// Those that have not been taken yet.
pub struct Keywords<'py>(Bound<'py, PyDict>);

impl<'py> Keywords<'py> {
    /// What `build` makes of the options. It must take them all, so that none is ignored in silence.
    pub fn fill<T>(options: &Bound<'py, PyDict>, build: impl FnOnce(&Self) -> PyResult<T>) -> PyResult<T> {
        let keywords = Self(options.copy()?);
        let built = build(&keywords)?;
        match keywords.0.keys().iter().next() {
            Some(name) => Err(PyTypeError::new_err(format!("this release has no option '{name}'."))),
            None => Ok(built),
        }
    }

    pub fn fit(&self, inputs: Vec<Input>, call: String, watch: Option<Watch>) -> PyResult<FitJob> {
        Ok(FitJob {
            gather: self.gather(inputs)?,
            nu: self.get("nu")?,
            kt: self.get("kt")?,
            temperature: self.get("temperature")?,
            units: self.get("units")?,
            study: self.study()?,
            every: self.get("every")?,
            until: self.get("until")?,
            watch,
            json: self.path("json")?,
            csv: self.path("csv")?,
            arrays: self.path("arrays")?,
            report: self.path("report")?,
            lammps_table: self.path("lammps_table")?,
            gromacs_table: self.path("gromacs_table")?,
            hoomd_table: self.path("hoomd_table")?,
            force: self.flag("force")?,
            call,
        })
    }

    pub fn check(&self, fit: PathBuf, inputs: Vec<Input>) -> PyResult<CheckJob> {
        let repeats = self.get("repeats")?.unwrap_or(CheckJob::REPEATS as u16);
        if !CheckJob::ALLOWED_REPEATS.contains(&repeats) {
            let (fewest, most) = CheckJob::ALLOWED_REPEATS.into_inner();
            return Err(Error::new_err(format!("--repeats is out of range. Give from {fewest} to {most}.")));
        }
        Ok(CheckJob {
            fit,
            inputs,
            read: ReadOptions { timeless: self.flag("equilibrium")?, ..self.read()? },
            repeats: repeats.into(),
            seed: self.get("seed")?.unwrap_or_default(),
            json: self.path("json")?,
            force: self.flag("force")?,
        })
    }

    pub fn predict(&self, fit: PathBuf, inputs: Vec<Input>, [from, to]: [f64; 2]) -> PyResult<PredictJob> {
        Ok(PredictJob {
            fit,
            inputs,
            read: ReadOptions { timeless: self.flag("equilibrium")?, ..self.read()? },
            from,
            to,
            model_only: self.flag("model_only")?,
            seed: self.get("seed")?.unwrap_or_default(),
            output: self.path("output")?,
            force: self.flag("force")?,
        })
    }

    pub fn inspect(&self, inputs: Vec<Input>) -> PyResult<InspectJob> {
        let read = ReadOptions { timeless: self.flag("equilibrium")?, ..self.read()? };
        Ok(InspectJob { inputs, read, json: self.path("json")?, force: self.flag("force")? })
    }

    pub fn sketch(&self, inputs: Vec<Input>) -> PyResult<SketchJob> {
        Ok(SketchJob { gather: self.gather(inputs)?, output: self.path("output")?, force: self.flag("force")? })
    }

    pub fn merge(&self, inputs: Vec<Input>) -> PyResult<MergeJob> {
        Ok(MergeJob { inputs, output: self.path("output")?, force: self.flag("force")? })
    }

    pub fn gather(&self, inputs: Vec<Input>) -> PyResult<Gather> {
        Ok(Gather {
            inputs,
            read: self.read()?,
            model: self.model()?,
            no_forces: self.flag("no_forces")?,
            checkpoint: self.path("checkpoint")?,
        })
    }

    pub fn threads(&self) -> PyResult<Option<NonZeroU16>> {
        self.get("threads")
    }

    fn read(&self) -> PyResult<ReadOptions> {
        Ok(ReadOptions {
            dt: self.get("dt")?,
            timestep: self.get("timestep")?,
            frames: self.shaped("frames", selection)?.unwrap_or_default(),
            columns: self.shaped("columns", columns)?.unwrap_or_default(),
            species: self.get("species")?.unwrap_or_default(),
            no_ids: self.flag("no_ids")?,
            sides: self.lengths("box")?,
            density: self.lengths("density")?,
            topology: self.path("topology")?,
            centres: self.flag("centres")?,
            ..ReadOptions::default()
        })
    }

    fn model(&self) -> PyResult<ModelOptions> {
        let walls = self.shaped("walls", |value| bounds(value).map(Walls::Rectangle))?;
        let wish = |name| self.flag(name).map(|is_set| is_set.then_some(true));
        Ok(ModelOptions {
            sampling: self.either([("equilibrium", Sampling::Equilibrium), ("independent", Sampling::Independent)])?,
            kernel: self.get("kernel")?,
            confinement: self.get("confinement")?,
            coupling: self.get("coupling")?,
            cutoff: self.get("cutoff")?,
            order: self.get("order")?,
            stepping: self.either([("discrete", Stepping::Discrete), ("continuous", Stepping::Continuous)])?,
            walls: walls.and_then(Walls::rectangle),
            arena: walls.and_then(Walls::circle),
            centre: self.shaped("centre", point)?,
            alignment: wish("alignment")?,
            propulsion: wish("propulsion")?,
            nearest: self.get("nearest")?,
            view: self.get("view")?,
            growth: wish("growth")?,
            auto: wish("auto")?,
            window: self.shaped("window", bounds)?,
            partners: self.get("partners")?,
            seed: self.get("seed")?,
        })
    }

    fn study(&self) -> PyResult<StudyOptions> {
        Ok(StudyOptions {
            method: self.get("method")?.unwrap_or_default(),
            norm: self.get("norm")?.unwrap_or_default(),
            lambda: self.get("lambda_")?,
            rank: self.get("rank")?,
            basis: self.get("basis")?,
            degree: self.get("degree")?,
            size: self.get("size")?,
            knots: self.get("knots")?,
            hypothesis: self.get("hypothesis")?,
            known: self.texts("known")?,
            at: self.take("at")?.as_ref().map(points).transpose()?,
        })
    }

    /// `None` stands for the default.
    fn take(&self, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        Ok(Some(self.0.call_method1("pop", (name, self.0.py().None()))?).filter(|value| !value.is_none()))
    }

    fn flag(&self, name: &str) -> PyResult<bool> {
        self.take(name)?.map_or(Ok(false), |value| value.extract())
    }

    /// The choice whose flag is set.
    fn either<T>(&self, [(one, first), (other, second)]: [(&str, T); 2]) -> PyResult<Option<T>> {
        match (self.flag(one)?, self.flag(other)?) {
            (true, true) => Err(Error::new_err(format!("--{one} cannot be used with --{other}. Leave one out."))),
            (is_first, is_second) => Ok(is_first.then_some(first).or(is_second.then_some(second))),
        }
    }

    /// A number or a name.
    fn get<T: FromStr<Err: Display>>(&self, name: &str) -> PyResult<Option<T>> {
        self.take(name)?.map(|value| parse(name, &value)).transpose()
    }

    /// A value with parts: the command's text, or what `convert` makes of Python's own form.
    fn shaped<T: FromStr<Err: Display>>(&self, name: &str, convert: Convert<T>) -> PyResult<Option<T>> {
        let read = |value: Bound<PyAny>| match value.is_instance_of::<PyString>() {
            true => parse(name, &value),
            false => convert(&value).map_err(|fault| invalid(name, &value, fault)),
        };
        self.take(name)?.map(read).transpose()
    }

    fn lengths(&self, name: &str) -> PyResult<Option<Vec<f64>>> {
        let Some(value) = self.take(name)? else { return Ok(None) };
        let sides =
            if value.is_instance_of::<PyList>() { value } else { value.str()?.call_method1("split", (",",))? };
        sides.try_iter()?.map(|side| parse(name, &side?)).collect::<PyResult<_>>().map(Some)
    }

    /// One, or a list of them.
    fn texts(&self, name: &str) -> PyResult<Vec<String>> {
        let each = |value: Bound<PyAny>| {
            value
                .cast::<PyList>()
                .map_or_else(|_| vec![value.to_string()], |all| all.iter().map(|own| own.to_string()).collect())
        };
        Ok(self.take(name)?.map(each).unwrap_or_default())
    }

    fn path(&self, name: &str) -> PyResult<Option<PathBuf>> {
        self.take(name)?.map(|value| path(name, &value)).transpose()
    }
}

/// What is wrong with a value, or which form it should have.
type Fault = Box<dyn std::error::Error>;
type Convert<T> = fn(&Bound<PyAny>) -> Result<T, Fault>;

fn selection(value: &Bound<PyAny>) -> Result<Selection, Fault> {
    let part = |name| value.getattr(name)?.extract::<Option<u64>>();
    match ["start", "stop", "step"].map(part) {
        [Ok(start), Ok(stop), Ok(step)] => Ok(Selection::new(start, stop, step)?),
        _ => Err("give a slice of frames counted from 0, such as slice(100, None, 2)".into()),
    }
}

fn columns(value: &Bound<PyAny>) -> Result<Columns, Fault> {
    let form = r#"give a dict of roles, such as {"time": "t", "pos": ["u", "v"]}"#;
    let roles: BTreeMap<String, Bound<PyAny>> = value.extract().map_err(|_| form)?;
    roles.into_iter().try_fold(Columns::default(), |columns, (role, names)| {
        let names = names.cast::<PyList>().map_or_else(|_| vec![names.clone()], |list| list.iter().collect());
        Ok(columns.with(&role, names.iter().map(ToString::to_string).collect())?)
    })
}

fn bounds(value: &Bound<PyAny>) -> Result<Bounds, Fault> {
    let pairs = value.extract::<[Option<f64>; 2]>().map(|pair| vec![pair]).or_else(|_| value.extract());
    let pairs = pairs.map_err(|_| "give (low, high) for all axes, or a list with a pair for each")?;
    let ends = |&[low, high]: &[Option<f64>; 2]| [low.unwrap_or(f64::NEG_INFINITY), high.unwrap_or(f64::INFINITY)];
    Ok(Bounds::new(&pairs.iter().map(ends).collect::<Vec<_>>())?)
}

fn point(value: &Bound<PyAny>) -> Result<Point, Fault> {
    let coordinates = value.extract::<f64>().map(|x| vec![x]).or_else(|_| value.extract());
    Ok(Point::new(&coordinates.map_err(|_| "give a number for each axis, such as (5, 5)")?)?)
}

fn points(value: &Bound<PyAny>) -> PyResult<Points> {
    if value.is_instance_of::<PyString>() {
        return path("at", value).map(Points::Path);
    }
    Frame::new(0.0, axes(value)?, numbers(value)?).map(Points::Memory).map_err(|error| exception(error.at("--at")))
}

fn path(name: &str, value: &Bound<PyAny>) -> PyResult<PathBuf> {
    match value.str()?.extract::<PathBuf>()? {
        path if path.as_os_str() == "-" => {
            Err(Error::new_err("- stands for the terminal. Name a file, or use the result."))
        }
        path if path.as_os_str().is_empty() => Err(invalid(name, value, "give the name of a file")),
        path => Ok(path),
    }
}

/// Python writes a float with every digit, so a number and the command's text for it can go the same way.
fn parse<T: FromStr<Err: Display>>(name: &str, value: &Bound<PyAny>) -> PyResult<T> {
    value.to_string().trim().parse().map_err(|error| invalid(name, value, error))
}

fn invalid(name: &str, value: &Bound<PyAny>, fault: impl Display) -> PyErr {
    let option = name.trim_end_matches('_').replace('_', "-");
    Error::new_err(format!("invalid value '{value}' for '--{option}': {fault}"))
}
