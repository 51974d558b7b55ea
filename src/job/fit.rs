//! `pairlaw fit`.

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::sync::Arc;

use super::gather::Gather;
use super::guard::Guard;
use super::input::{Input, listed};
use super::kind::Kind;
use super::live::{self, Live};
use super::observer::{Observer, unless_cancelled, warn_of};
use super::options::{Points, StudyOptions};
use super::output::{Content, Outputs, json_line};
use super::thermal::{Settled, Thermal};
use crate::{Array, Error, Fit, Frame, Given, Result, Sketch, Units, npz};

/// An error from it ends the job.
pub type Watch = Arc<dyn Fn(&Fit) -> Result<()> + Send + Sync>;

/// Estimates the pair force.
#[derive(Clone, Default)]
pub struct FitJob {
    /// The data and the model.
    pub gather: Gather,
    /// The diffusion constant, which is otherwise estimated.
    pub nu: Option<f64>,
    /// The thermal energy of an equilibrium.
    pub kt: Option<f64>,
    /// In its place, the temperature in kelvin. That needs the units.
    pub temperature: Option<f64>,
    /// The units of the data, whatever its files say. Nothing is converted.
    pub units: Option<Units>,
    /// The solver.
    pub study: StudyOptions,
    /// While reading, the fit so far is printed as a line of JSON every so many frames, and so is the last. The
    /// files are then written each time too, and the report reloads itself until the fit is final.
    pub every: Option<NonZeroU64>,
    /// The reading ends once [`Fit::band_share`] is below this.
    pub until: Option<f64>,
    /// Takes each fit that is made while reading, in place of the lines of JSON.
    pub watch: Option<Watch>,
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
    /// Where to write the first of [`Fit::to_gromacs_tables`]. Any others go beside it.
    pub gromacs_table: Option<PathBuf>,
    /// Where to write [`Fit::to_hoomd_table`].
    pub hoomd_table: Option<PathBuf>,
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
        } else if is_negative(self.temperature) || self.temperature == Some(0.0) {
            ("--temperature is out of range", "Give kelvin above zero")
        } else if self.until.is_some_and(|until| !(until > 0.0 && until < 1.0)) {
            ("--until is out of range", "Give a share between 0 and 1, such as 0.05 for 5%")
        } else if self.kt.is_some() && self.temperature.is_some() {
            ("--kt cannot be used with --temperature", "Leave one out")
        } else if self.temperature.is_some() && !equilibrium && !has_sketch() {
            ("--temperature needs --equilibrium", "Add it, or leave the temperature out")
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

    /// Reads, solves and writes. A fit that a simulator cannot express is an error, once the other files are written.
    pub fn run(&self, observer: &dyn Observer) -> Result<Fit> {
        self.check()?;
        let (outputs, points) = (self.outputs()?, self.study.at.as_ref().map(Points::read).transpose()?);
        let live = Live { job: self, points: points.as_ref(), outputs: &outputs, observer, seen: Default::default() };
        let (fit, arrays, description) = self.find(&live).inspect_err(|error| live.abandon(&error.cause))?;
        warn_of(observer, &fit.warnings);
        // A stream of JSON lines ends with one more.
        let text = match (self.every, &self.watch) {
            (Some(_), None) => json_line(&fit),
            _ => fit.to_string().replacen("\n\n", &format!("\n\n{description}"), 1),
        };
        outputs.write(&text, |kind| self.content(kind, &fit, &arrays, || fit.to_html(&self.call)), observer)?;
        Ok(fit)
    }

    /// The final fit, its arrays, and the lines that describe the input.
    fn find(&self, live: &Live) -> Result<(Fit, Vec<Array>, String)> {
        // ν belongs to the motion, which is then what the user wants fitted.
        let no_forces =
            self.gather.no_forces || (self.nu.is_some() && !self.gather.inputs.iter().any(Input::is_sketch));
        let gathered = Gather { no_forces, ..self.gather.clone() }.run(false, live, live.observer)?;
        let (sketch, points) = (&gathered.sketch, live.points);
        self.study.study(points, sketch.data().dimension)?;
        let found =
            super::pace::solving(live.observer, sketch.data().frames, || self.solve(sketch, &gathered.units, points));
        let (mut fit, arrays) = found.map_err(|error| error.at(listed(&self.gather.inputs)))?;
        unless_cancelled(live.observer)?;
        fit.warnings.extend(self.until.and_then(|until| live::remark(until, &fit, gathered.has_stopped)));
        Ok((fit, arrays, gathered.description))
    }

    pub(super) fn thermal(&self) -> Thermal {
        Thermal { kt: self.kt, temperature: self.temperature, units: self.units }
    }

    /// `named` are the units that the inputs name.
    pub(super) fn solve(&self, sketch: &Sketch, named: &[Units], points: Option<&Frame>) -> Result<(Fit, Vec<Array>)> {
        let Settled { kt, units, warnings } = self.thermal().settle(named)?;
        let (given, study) = (Given::default().nu(self.nu).kt(kt), self.study.study(points, sketch.data().dimension)?);
        let (mut fit, arrays) = match self.arrays {
            Some(_) => sketch.export(given, &study)?,
            None => (sketch.study(given, &study)?, Vec::new()),
        };
        fit.model.units = units;
        fit.warnings.extend(warnings);
        Ok((fit, arrays))
    }

    pub(super) fn content(
        &self,
        kind: Kind,
        fit: &Fit,
        arrays: &[Array],
        report: impl Fn() -> String,
    ) -> Result<Content> {
        let unpacked = |error| Error::new(format!("the arrays cannot be packed: {error}"), "Give a smaller --size");
        Ok(match kind {
            Kind::Csv => fit.to_csv().into(),
            Kind::Arrays => npz(arrays).map_err(unpacked)?.into(),
            Kind::Report => report().into(),
            Kind::LammpsTable => fit.to_lammps_table()?.into(),
            Kind::GromacsTable => {
                let mut tables = fit.to_gromacs_tables()?;
                Content(tables.remove(0).1.into(), tables)
            }
            Kind::HoomdTable => fit.to_hoomd_table()?.into(),
            _ => json_line(fit).into(),
        })
    }

    fn outputs(&self) -> Result<Outputs<'_>> {
        let read = self.gather.paths().chain(self.study.paths());
        let wanted = [
            (Kind::Fit, &self.json),
            (Kind::Csv, &self.csv),
            (Kind::Arrays, &self.arrays),
            (Kind::Report, &self.report),
            (Kind::LammpsTable, &self.lammps_table),
            (Kind::GromacsTable, &self.gromacs_table),
            (Kind::HoomdTable, &self.hoomd_table),
        ];
        Outputs::check(&wanted, &Guard::new(read, self.force))
    }
}
