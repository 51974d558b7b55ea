//! The options that say how to read an input.

use std::path::PathBuf;

use clap::Args;

use super::args::{positive, side};
use crate::job::Input;
use crate::read::{Columns, ReadOptions, Selection, SpeciesColumn};

#[derive(Args)]
pub struct InputArgs {
    /// Files, folders or sketches, each with its own runs; - is standard input
    #[arg(required = true, value_name = "INPUT")]
    paths: Vec<PathBuf>,
    /// The time between successive frames; overrides the file
    #[arg(long, value_name = "T", value_parser = positive, help_heading = "Input")]
    dt: Option<f64>,
    /// The time per count of the file's step number
    #[arg(long, value_name = "T", value_parser = positive, help_heading = "Input")]
    timestep: Option<f64>,
    /// Use only these frames of each run, counted from 0 and without B; any part may be left out
    #[arg(long, value_name = "A:B:STEP", help_heading = "Input")]
    frames: Option<Selection>,
    /// Column roles, by name or by number from 1: time=NAME,id=NAME,run=NAME,pos=NAME+NAME, and weight, molecule,
    /// charge, mass, velocity or force, each =NAME or =none
    #[arg(long, value_name = "ROLES", help_heading = "Input")]
    columns: Option<Columns>,
    /// The column of species, or none to fit one kernel to all [default: the file's own types]
    #[arg(long, value_name = "COLUMN|none", help_heading = "Input")]
    species: Option<SpeciesColumn>,
    /// The molecules, species, charges and masses of the atoms: a GRO, PDB, PSF, LAMMPS data or GROMACS .top file
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    topology: Option<PathBuf>,
    /// Replace each molecule by one particle at its centre of mass
    #[arg(long, alias = "centers", help_heading = "Input")]
    centres: bool,
    /// Ignore identities
    #[arg(long, help_heading = "Input")]
    no_ids: bool,
    /// Periodic sides; one stands for all axes, and inf is an open axis
    #[arg(long = "box", value_name = "L", value_delimiter = ',', value_parser = side, help_heading = "Input")]
    sides: Option<Vec<f64>>,
    /// The array [time, x, …] is a density on a grid with these spacings; one stands for all axes
    #[arg(long, value_name = "H", value_delimiter = ',', value_parser = positive, help_heading = "Input")]
    density: Option<Vec<f64>>,
    /// The frames are samples of an equilibrium, so positions are enough
    #[arg(long, help_heading = "Model")]
    pub equilibrium: bool,
}

impl InputArgs {
    pub fn inputs(&self) -> Vec<Input> {
        self.paths.iter().cloned().map(Input::Path).collect()
    }

    pub fn options(self) -> ReadOptions {
        ReadOptions {
            dt: self.dt,
            timestep: self.timestep,
            frames: self.frames.unwrap_or_default(),
            columns: self.columns.unwrap_or_default(),
            species: self.species.unwrap_or_default(),
            topology: self.topology,
            centres: self.centres,
            no_ids: self.no_ids,
            sides: self.sides,
            density: self.density,
            timeless: self.equilibrium,
            ..ReadOptions::default()
        }
    }
}
