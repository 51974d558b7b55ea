//! The systems of units in which simulators work.

use std::fmt::{self, Display, Formatter};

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

/// Exact in the SI.
const BOLTZMANN: f64 = 1.380_649e-23;
const AVOGADRO: f64 = 6.022_140_76e23;
const ELECTRONVOLT: f64 = 1.602_176_634e-19;
/// e²/(4πε₀), in joule metres.
const COULOMB: f64 = 2.307_077_55e-28;

/// The names of a system's units, with its length in metres and its energy in joules.
#[derive(Clone, Copy)]
pub struct Measures {
    pub length: (&'static str, f64),
    pub time: &'static str,
    pub energy: (&'static str, f64),
}

impl Units {
    /// The warning that a fit has if its times are in no system.
    pub(crate) const PER_FRAME: &str =
        "time is counted in frames, so φ and ν are per frame; give --dt or --timestep for real units";

    /// `None` for reduced units.
    pub(crate) fn measures(self) -> Option<Measures> {
        let (angstrom, nanometre, kilojoule) = (("Å", 1e-10), ("nm", 1e-9), ("kJ/mol", 1e3 / AVOGADRO));
        let (length, time, energy) = match self {
            Self::Lj => return None,
            Self::Real => (angstrom, "fs", ("kcal/mol", 4184.0 / AVOGADRO)),
            Self::Metal => (angstrom, "ps", ("eV", ELECTRONVOLT)),
            Self::Si => (("m", 1.0), "s", ("J", 1.0)),
            Self::Cgs => (("cm", 1e-2), "s", ("erg", 1e-7)),
            Self::Electron => (("bohr", 5.291_772_105e-11), "fs", ("hartree", 4.359_744_722e-18)),
            Self::Micro => (("µm", 1e-6), "µs", ("fJ", 1e-15)),
            Self::Nano => (nanometre, "ns", ("zJ", 1e-21)),
            Self::Gromacs => (nanometre, "ps", kilojoule),
            Self::Mdanalysis => (angstrom, "ps", kilojoule),
        };
        Some(Measures { length, time, energy })
    }

    /// The strength of Coulomb's force in a vacuum, for the systems that count charges in e.
    pub(crate) fn coulomb(self) -> Option<f64> {
        let own = self.measures().filter(|_| !matches!(self, Self::Si | Self::Cgs | Self::Micro))?;
        Some(COULOMB / (own.energy.1 * own.length.1))
    }

    /// Boltzmann's constant, as their energy per kelvin. Reduced units have no kelvin.
    ///
    /// ```
    /// let kt = 300.0 * pairlaw::Units::Real.boltzmann().unwrap();
    /// assert!((kt - 0.59616).abs() < 1e-5);
    /// ```
    pub fn boltzmann(self) -> Option<f64> {
        self.measures().map(|own| BOLTZMANN / own.energy.1)
    }
}

impl Display for Units {
    /// As `--units` spells it.
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
