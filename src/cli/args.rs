//! The command line.

use std::num::NonZeroU16;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use pairlaw::read::{Columns, ReadOptions, Selection};
use pairlaw::{Confinement, Coupling, Given, Model, Sampling};

const EXAMPLES: &str = "Examples:
  pairlaw fit liquid.lammpstrj --equilibrium --kt 1.2    the force in a liquid, from positions alone
  pairlaw fit tracks.csv --csv kernel.csv                moving particles; ν is estimated
  pairlaw fit swarm.npy --dt 0.1 --nu 0.05 --no-ids      snapshots without identities
  pairlaw inspect tracks.csv                             check how a file is understood";

/// The pair force between particles or agents, from snapshots, with error bands.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
pub struct Call {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Estimate the pair force φ(r)
    #[command(after_help = EXAMPLES, allow_negative_numbers = true)]
    Fit(FitArgs),
    /// Say what was read and how it was understood
    #[command(allow_negative_numbers = true)]
    Inspect(InspectArgs),
}

#[derive(Args)]
pub struct FitArgs {
    #[command(flatten)]
    pub input: InputArgs,
    /// The diffusion constant [default: estimated]
    #[arg(long, value_name = "V", value_parser = not_negative, conflicts_with = "equilibrium", help_heading = "Model")]
    nu: Option<f64>,
    /// The thermal energy of an equilibrium [default: forces are in units of kT]
    #[arg(long, value_name = "V", value_parser = positive, requires = "equilibrium", help_heading = "Model")]
    kt: Option<f64>,
    /// Every frame is a fresh sample of a larger population; the coupling is then mean
    #[arg(long, conflicts_with = "equilibrium", help_heading = "Model")]
    independent: bool,
    /// An outside force, fitted together with the pair force
    #[arg(long, default_value = "none", help_heading = "Model")]
    confinement: Confinement,
    /// The weight of the pair sum [default: sum with a cutoff or a periodic box, otherwise mean]
    #[arg(long, help_heading = "Model")]
    coupling: Option<Coupling>,
    /// The force is zero from this distance on [default: none, or in a periodic box one from the data]
    #[arg(long, value_name = "R", value_parser = positive, help_heading = "Model")]
    cutoff: Option<f64>,
    /// Write the fit as JSON; with -, print it instead of the text
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub json: Option<PathBuf>,
    /// Write the force as a table; with -, print it instead of the text
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub csv: Option<PathBuf>,
    /// Which partners of each particle to use
    #[arg(long, default_value = "all", help_heading = "Work")]
    partners: Partners,
    /// The result does not depend on it [default: all cores]
    #[arg(long, value_name = "N", help_heading = "Work")]
    pub threads: Option<NonZeroU16>,
}

#[derive(Args)]
pub struct InspectArgs {
    #[command(flatten)]
    pub input: InputArgs,
    /// Write the summary as JSON; with -, print it instead of the text
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub json: Option<PathBuf>,
}

#[derive(Args)]
pub struct InputArgs {
    /// Files or folders of snapshots, each with its own runs; - is standard input
    #[arg(required = true, value_name = "INPUT")]
    pub paths: Vec<PathBuf>,
    /// The time between successive frames; overrides the file
    #[arg(long, value_name = "T", value_parser = positive, help_heading = "Input")]
    dt: Option<f64>,
    /// The time per count of the file's step number
    #[arg(long, value_name = "T", value_parser = positive, help_heading = "Input")]
    timestep: Option<f64>,
    /// Use only these frames of each run, counted from 0 and without B; any part may be left out
    #[arg(long, value_name = "A:B:STEP", help_heading = "Input")]
    frames: Option<Selection>,
    /// Column roles, by name or by number from 1: time=NAME,id=NAME,run=NAME,pos=NAME+NAME
    #[arg(long, value_name = "ROLES", help_heading = "Input")]
    columns: Option<Columns>,
    /// Ignore identities
    #[arg(long, help_heading = "Input")]
    no_ids: bool,
    /// Periodic sides; one stands for all axes, and inf is an open axis
    #[arg(long = "box", value_name = "L", value_delimiter = ',', value_parser = side, help_heading = "Input")]
    sides: Option<Vec<f64>>,
    /// The frames are samples of an equilibrium, so positions are enough
    #[arg(long, help_heading = "Model")]
    equilibrium: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Partners {
    All,
}

impl FitArgs {
    pub fn model(&self) -> Model {
        let sampling = match (self.input.equilibrium, self.independent) {
            (true, _) => Sampling::Equilibrium,
            (_, true) => Sampling::Independent,
            _ => Sampling::Trajectory,
        };
        Model::default().sampling(sampling).coupling(self.coupling).cutoff(self.cutoff).confinement(self.confinement)
    }

    pub fn given(&self) -> Given {
        Given::default().nu(self.nu).kt(self.kt)
    }
}

impl InputArgs {
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            dt: self.dt,
            timestep: self.timestep,
            frames: self.frames.clone().unwrap_or_default(),
            columns: self.columns.clone().unwrap_or_default(),
            no_ids: self.no_ids,
            sides: self.sides.clone(),
            timeless: self.equilibrium,
        }
    }
}

fn number(text: &str, allowed: impl Fn(f64) -> bool, wanted: &str) -> Result<f64, String> {
    text.trim().parse().ok().filter(|&value| allowed(value)).ok_or_else(|| format!("give {wanted}"))
}

fn positive(text: &str) -> Result<f64, String> {
    number(text, |value| value > 0.0 && value.is_finite(), "a number above zero, such as 0.5")
}

fn not_negative(text: &str) -> Result<f64, String> {
    number(text, |value| value >= 0.0 && value.is_finite(), "zero or a number above it, such as 0.5")
}

fn side(text: &str) -> Result<f64, String> {
    number(text, |value| value > 0.0, "a length above zero, or inf for an open axis")
}
