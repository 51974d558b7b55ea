//! `pairlaw fit`.

use std::num::NonZeroU64;
use std::path::PathBuf;

use super::gather::{Every, Gather};
use super::guard::Guard;
use super::input::{Input, listed};
use super::kind::Kind;
use super::observer::{Observer, unless_cancelled, warn_of};
use super::options::{Points, StudyOptions};
use super::output::{Outputs, json_line, print};
use crate::{Error, Fit, Given, Result, Sketch, npz};

/// Estimates the pair force.
#[derive(Clone, Default)]
pub struct FitJob {
    /// The data and the model.
    pub gather: Gather,
    /// The diffusion constant, which is otherwise estimated.
    pub nu: Option<f64>,
    /// The thermal energy of an equilibrium.
    pub kt: Option<f64>,
    /// The solver.
    pub study: StudyOptions,
    /// While reading, the fit so far is printed as a line of JSON every so many frames, and so is the last.
    pub every: Option<NonZeroU64>,
    /// Where to write the fit as JSON.
    pub json: Option<PathBuf>,
    /// Where to write [`Fit::to_csv`].
    pub csv: Option<PathBuf>,
    /// Where to write the arrays of [`Sketch::export`], as an `.npz` file.
    pub arrays: Option<PathBuf>,
    /// Where to write [`Fit::to_html`].
    pub report: Option<PathBuf>,
    /// Where to write [`Fit::to_lammps_table`].
    pub lammps_table: Option<PathBuf>,
    /// Lets these replace [any file](super#files).
    pub force: bool,
    /// The call as the user typed it, for the report.
    pub call: String,
}

impl FitJob {
    /// Refuses options that are wrong whatever the data is. [`run`](Self::run) does so too, before it reads.
    pub fn check(&self) -> Result<()> {
        let is_negative = |value: Option<f64>| value.is_some_and(|value| !(0.0..f64::INFINITY).contains(&value));
        let equilibrium = self.gather.is_of_equilibrium();
        // A sketch knows by itself whether it is of an equilibrium.
        let has_sketch = || self.gather.inputs.iter().any(Input::is_sketch);
        let (cause, remedy) = if is_negative(self.nu) {
            ("--nu is out of range", "Give zero or a number above it")
        } else if is_negative(self.study.lambda) {
            ("--lambda is out of range", "Give zero or a number above it")
        } else if is_negative(self.kt) || self.kt == Some(0.0) {
            ("--kt is out of range", "Give a number above zero")
        } else if self.study.degree.is_some_and(|degree| !(1..=3).contains(&degree)) {
            ("--degree is out of range", "Give 1, 2 or 3")
        } else if self.nu.is_some() && equilibrium {
            ("--nu cannot be used with --equilibrium", "Give --kt instead")
        } else if self.kt.is_some() && !equilibrium && !has_sketch() {
            ("--kt needs --equilibrium", "Add it, or give --nu")
        } else {
            return Ok(());
        };
        Err(Error::new(cause, remedy))
    }

    /// Reads, solves and writes. A fit that LAMMPS cannot express is an error, once the other files are written.
    pub fn run(&self, observer: &dyn Observer) -> Result<Fit> {
        self.check()?;
        let outputs = self.outputs()?;
        let (given, points) =
            (Given::default().nu(self.nu).kt(self.kt), self.study.at.as_ref().map(Points::read).transpose()?);
        let study = |sketch: &Sketch| self.study.study(points.as_ref(), sketch.data().dimension);
        let show = |sketch: Sketch| match sketch.study(given, &study(&sketch)?) {
            Ok(fit) => print(observer, json_line(&fit).as_bytes()),
            Err(error) => {
                observer.warn(&format!("no fit yet: {}", error.cause));
                Ok(())
            }
        };
        // ν belongs to the motion, which is then what the user wants fitted.
        let no_forces =
            self.gather.no_forces || (self.nu.is_some() && !self.gather.inputs.iter().any(Input::is_sketch));
        let gathered = Gather { no_forces, ..self.gather.clone() }.run(
            false,
            self.every.map(|every| -> Every { (every.get(), &show) }),
            observer,
        )?;

        let (sketch, study) = (&gathered.sketch, study(&gathered.sketch)?);
        let found = super::pace::solving(observer, sketch.data().frames, || match self.arrays {
            Some(_) => sketch.export(given, &study),
            None => sketch.study(given, &study).map(|fit| (fit, Vec::new())),
        });
        let (fit, arrays) = found.map_err(|error| error.at(listed(&self.gather.inputs)))?;
        unless_cancelled(observer)?;
        warn_of(observer, &fit.warnings);
        // A stream of JSON lines ends with one more.
        let text = match self.every {
            Some(_) => json_line(&fit),
            None => fit.to_string().replacen("\n\n", &format!("\n\n{}", gathered.description), 1),
        };
        let content = |kind| match kind {
            Kind::Csv => Ok(fit.to_csv().into()),
            Kind::Arrays => npz(&arrays)
                .map_err(|error| Error::new(format!("the arrays cannot be packed: {error}"), "Give a smaller --size")),
            Kind::Report => Ok(fit.to_html(&self.call).into()),
            Kind::LammpsTable => fit.to_lammps_table().map(Vec::from),
            _ => Ok(json_line(&fit).into()),
        };
        outputs.write(&text, content, observer)?;
        Ok(fit)
    }

    fn outputs(&self) -> Result<Outputs> {
        let read = self.gather.paths().chain(self.study.at.as_ref().and_then(Points::path));
        let wanted = [
            (Kind::Fit, &self.json),
            (Kind::Csv, &self.csv),
            (Kind::Arrays, &self.arrays),
            (Kind::Report, &self.report),
            (Kind::LammpsTable, &self.lammps_table),
        ];
        Outputs::check(&wanted, &Guard::new(read, self.force))
    }
}
