//! The systems of units in which simulators work.

use serde::{Deserialize, Serialize};

/// A system of units. All but the last two are those of LAMMPS's `units` command.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Units {
    /// Reduced units.
    Lj,
    /// Å, fs and kcal/mol, as also in NAMD and CHARMM.
    Real,
    /// Å, ps and eV.
    Metal,
    /// Metres, seconds and joules.
    Si,
    /// Centimetres, seconds and ergs.
    Cgs,
    /// Bohr radii, fs and hartrees.
    Electron,
    /// Micrometres, microseconds and picograms.
    Micro,
    /// Nanometres, nanoseconds and attograms.
    Nano,
    /// Nanometres, ps and kJ/mol.
    Gromacs,
    /// Å, ps and kJ/mol, to which MDAnalysis converts what it reads.
    Mdanalysis,
}
