//! The options of `pairlaw fit`.

use std::num::NonZeroU64;
use std::path::PathBuf;

use clap::Args;

use super::args::{Force, GatherArgs, not_negative, positive};
use super::study::StudyArgs;
use crate::Units;
use crate::job::FitJob;

#[derive(Args)]
pub struct FitArgs {
    #[command(flatten)]
    pub gather: GatherArgs,
    /// The diffusion constant [default: estimated]
    #[arg(long, value_name = "V", value_parser = not_negative, conflicts_with = "equilibrium", help_heading = "Model")]
    nu: Option<f64>,
    /// The thermal energy of an equilibrium, in the data's unit of energy [default: forces are in units of kT]
    #[arg(long, value_name = "V", value_parser = positive, help_heading = "Model")]
    kt: Option<f64>,
    /// In its place, the temperature in kelvin, which needs the units
    #[arg(long, value_name = "K", value_parser = positive, conflicts_with = "kt", help_heading = "Model")]
    temperature: Option<f64>,
    /// The units of the data; nothing is converted [default: those that the file names]
    #[arg(long, help_heading = "Input")]
    units: Option<Units>,
    #[command(flatten)]
    study: StudyArgs,
    /// Write the pair-distance density, the eigenfunctions and the integral kernels as NumPy arrays
    #[arg(long, value_name = "FILE.npz", help_heading = "Output")]
    arrays: Option<PathBuf>,
    /// Write the fit as JSON; with -, print it instead of the text
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    json: Option<PathBuf>,
    /// Write the force as a table; with -, print it instead of the text
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    csv: Option<PathBuf>,
    /// Write the fit as a web page with plots, which needs no network
    #[arg(long, value_name = "FILE.html", help_heading = "Output")]
    report: Option<PathBuf>,
    /// Write the force for LAMMPS's pair_style table
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    lammps_table: Option<PathBuf>,
    /// Write the force for GROMACS's user tables; with species, a file for each pair goes beside it
    #[arg(long, value_name = "FILE.xvg", help_heading = "Output")]
    gromacs_table: Option<PathBuf>,
    /// Write the force for HOOMD-blue's md.pair.Table
    #[arg(long, value_name = "FILE.json", help_heading = "Output")]
    hoomd_table: Option<PathBuf>,
    /// Stop reading once the band is narrower than this share of the force, such as 0.05
    #[arg(long, value_name = "SHARE", value_parser = positive, help_heading = "Input")]
    until: Option<f64>,
    /// While reading, print the current fit as one JSON line every K frames, and rewrite the files
    #[arg(long, value_name = "K", help_heading = "Output")]
    every: Option<NonZeroU64>,
    #[command(flatten)]
    force: Force,
}

impl FitArgs {
    /// `call` is the command line, for the report.
    pub fn job(self, call: String) -> FitJob {
        FitJob {
            gather: self.gather.gather(),
            nu: self.nu,
            kt: self.kt,
            temperature: self.temperature,
            units: self.units,
            study: self.study.options(),
            every: self.every,
            until: self.until,
            watch: None,
            json: self.json,
            csv: self.csv,
            arrays: self.arrays,
            report: self.report,
            lammps_table: self.lammps_table,
            gromacs_table: self.gromacs_table,
            hoomd_table: self.hoomd_table,
            force: self.force.force,
            call,
        }
    }
}
