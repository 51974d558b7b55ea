//! A fit as a table that a simulator runs. What all of them need is settled here, and each has a file for its format.

mod gromacs;
mod hoomd;
mod lammps;

use std::fmt::Display;
use std::ops::RangeInclusive;

pub(crate) use gromacs::GROMACS_HEADER;
pub(crate) use hoomd::HOOMD_HEADER;
pub use lammps::LAMMPS_HEADER;

use super::rounded;
use super::units::Measure;
use crate::basis::potential;
use crate::fit::Curve;
use crate::{Coupling, Error, Fit, Kernel, Result, Units};

/// The rows from zero to the end of a force.
const ROWS: usize = 2000;
/// Two species are reciprocal unless their bands are apart for this share of the pairs.
const APART: f64 = 0.2;

struct Simulator {
    name: &'static str,
    /// Its units for data that are in these.
    units: fn(Units) -> Units,
    /// How it runs overdamped motion with the friction 1.
    brownian: &'static str,
    /// How it leaves out the pairs inside a molecule.
    exclusion: &'static str,
}

struct Table {
    /// Those of its lengths and energies, if both are in a known system.
    units: Option<Units>,
    /// What it holds, and what a run must do to be the fitted model.
    notes: Vec<String>,
    /// The force that the simulator must add itself.
    coulomb: Option<Coulomb>,
    /// Of the species.
    names: Vec<String>,
    /// Each pair of them once.
    pairs: Vec<Pair>,
}

#[derive(Clone, Copy)]
struct Coulomb {
    /// In the table's energy times its length.
    strength: f64,
    /// The strength in a vacuum over that, if the units tell.
    permittivity: Option<f64>,
}

struct Pair {
    /// Places among the names; `None` when one force serves all particles.
    between: Option<[usize; 2]>,
    curve: Curve,
    /// In the fit's lengths, as the curve is.
    reach: f64,
    /// What the fit's lengths and energies are multiplied by.
    factors: [f64; 2],
}

impl Table {
    fn of(fit: &Fit, simulator: &Simulator) -> Result<Self> {
        fit.check_expressible(simulator.name)?;
        let (own, measure) = (fit.model.units, fit.measure());
        let units = own.map(|own| if measure == Measure::Motion { own } else { (simulator.units)(own) });
        let [length, energy] = match own.and_then(Units::measures).zip(units.and_then(Units::measures)) {
            Some((from, to)) => [from.length.1 / to.length.1, from.energy.1 / to.energy.1],
            None => [1.0; 2],
        };
        let energy = if measure == Measure::Force { energy } else { 1.0 };
        let factors = [length, energy * fit.model.coupling.weight(fit.data.particles.max)];

        // A table ends at the cutoff, and Coulomb's force does not.
        let strength = fit.coulomb.as_ref().map(|own| own.strength).filter(|own| own.band()[0] > 0.0);
        let coulomb = strength.map(|own| {
            let vacuum = units.filter(|_| measure == Measure::Force).and_then(Units::coulomb);
            let strength = own.value * factors[0] * factors[1];
            Coulomb { strength, permittivity: vacuum.map(|vacuum| vacuum / strength) }
        });
        let fit = &if coulomb.is_some() { fit.short_ranged() } else { fit.clone() };

        let names = Vec::from_iter(fit.species_names().into_iter().cloned());
        let place = |name: &String| names.iter().take_while(|&other| other != name).count();
        let mut pairs = Vec::new();
        for kernel in &fit.kernels {
            let between = kernel.between.as_ref().map(|both| both.each_ref().map(place));
            if between.is_none_or(|[a, b]| a <= b) {
                let curve = Curve::new(&mutual(kernel, fit.reverse(kernel)), fit.model.cutoff)?;
                pairs.push(Pair {
                    between,
                    curve,
                    reach: fit.model.cutoff.unwrap_or(kernel.r[kernel.r.len() - 1]),
                    factors,
                });
            }
        }
        let notes = fit.table_notes(simulator, units, coulomb);
        Ok(Self { units: units.filter(|_| measure == Measure::Force), notes, coulomb, names, pairs })
    }
}

impl Pair {
    /// The distance at which the force ends.
    fn end(&self) -> f64 {
        self.factors[0] * self.reach
    }

    /// The distance, the energy and the force, positive if it repels, at these of so many `steps` to the end.
    fn rows(&self, rows: RangeInclusive<usize>, steps: usize) -> Vec<[f64; 3]> {
        let ([length, energy], phi) = (self.factors, |r| self.curve.at(r));
        let r = Vec::from_iter(rows.map(|row| self.reach * (row as f64 / steps as f64)));
        r.iter()
            .zip(potential(&r, phi))
            .map(|(&r, own)| [length * r, energy * own, -energy / length * phi(r)])
            .collect()
    }

    fn note(&self) -> String {
        let [near, far] = self.curve.observed.map(|r| rounded(self.factors[0] * r, 4));
        format!("Observed from {near} to {far}, and continued elsewhere.")
    }
}

fn comments(notes: &[String]) -> String {
    notes.iter().map(|note| format!("# {note}\n")).collect()
}

/// The name is quoted, so that it cannot end a comment.
fn stands_for(kind: &str, label: impl Display, name: &str) -> String {
    format!("{kind} {label} is the species {:?}.", name.chars().take(60).collect::<String>())
}

impl Fit {
    /// `units` are the table's.
    fn table_notes(&self, simulator: &Simulator, units: Option<Units>, coulomb: Option<Coulomb>) -> Vec<String> {
        let (model, short) = (&self.model, |value: f64| rounded(value, 6));
        let (nu, measures) = (self.nu.value.map_or("1".into(), short), units.and_then(Units::measures));
        let energies = match (self.measure(), measures, model.kt) {
            (Measure::Force, Some(own), _) => format!("Energies are in {}.", own.energy.0),
            _ if model.stored_forces => "Forces are in the units of the stored ones.".into(),
            (.., Some(kt)) => format!("Energies are in the units of kT = {}. Run at that temperature.", short(kt)),
            (Measure::Thermal, ..) => "Energies are in units of kT. Run at kT = 1.".into(),
            _ if model.order == 2 => format!(
                "Forces are accelerations. Run with mass 1, the friction {} and kT = {nu} / friction.",
                short(self.friction.map_or(0.0, |friction| friction.value))
            ),
            _ => format!("Forces are velocities. Run {} at kT = {nu}.", simulator.brownian),
        };
        let count = self.data.particles.max;
        let charges = self.coulomb.as_ref().map(|_| match coulomb {
            Some(Coulomb { strength, .. }) => format!(
                "Coulomb's force is not included. Add the energy s q q'/r of the data's charges by Ewald's sum, with s = {}.",
                short(strength)
            ),
            None => "The charges showed no force of long range. The table is the whole force, so run without them.".into(),
        });
        let notes = [
            measures.map(|own| format!("Lengths are in {}.", own.length.0)),
            Some(energies),
            self.kelvin().filter(|_| !model.stored_forces).map(|kelvin| format!("Run at {} K.", short(kelvin))),
            model
                .units
                .filter(|_| model.units != units)
                .map(|own| format!("The numbers were converted from the units {own}.")),
            (model.coupling == Coupling::Mean).then(|| format!("The weight 1/N is included, for N = {count}.")),
            model
                .cutoff
                .is_none()
                .then(|| "The fit has no cutoff. The table ends at the longest distance seen.".into()),
            charges,
            model.molecules.map(|_| {
                format!(
                    "The table acts only between molecules. Keep your own forces inside them, and {}.",
                    simulator.exclusion
                )
            }),
            self.confinement.is_some().then(|| "The fitted outside force is not included.".into()),
            model.is_stepped().then(|| "The fit is of a stepped model: one time step is one frame.".into()),
        ];
        notes.into_iter().flatten().collect()
    }

    fn reverse<'a>(&'a self, kernel: &'a Kernel) -> &'a Kernel {
        let reverse = kernel.between.clone().map(|[a, b]| [b, a]);
        self.kernels.iter().find(|other| other.between == reverse).unwrap_or(kernel)
    }

    fn check_expressible(&self, simulator: &str) -> Result<()> {
        let (what, remedy) = if self.model.general {
            ("depends on the direction", "Fit with --kernel radial")
        } else if !self.alignment.is_empty() || self.propulsion.is_some() || self.drive.is_some() {
            ("comes with alignment or propulsion", "Fit without --alignment, --propulsion and --auto")
        } else if self.model.speed.is_some() {
            ("only turns agents of constant speed", "Fit particles that change their speed")
        } else if self.model.nearest.is_some() || self.model.view.is_some() {
            ("only some of the neighbours exert", "Fit without --nearest, --view and --auto")
        } else if self.model.coupling == Coupling::Neighbours {
            ("is averaged over the neighbours", "Fit with --coupling sum")
        } else if self.kernels.iter().any(|kernel| differ(kernel, self.reverse(kernel))) {
            ("is not reciprocal", "Fit with --no-ids or --equilibrium, which give each pair of species one force")
        } else if self.data.dimension > 3 {
            ("acts in more than three dimensions", "Fit at most three coordinates")
        } else {
            return Ok(());
        };
        Err(Error::new(
            format!("a {simulator} table cannot hold a force that {what}"),
            format!("{remedy}, or run this fit with pairlaw simulate"),
        ))
    }
}

/// With identities, each direction has its own estimate, even where they are one force.
fn differ(kernel: &Kernel, reverse: &Kernel) -> bool {
    let apart = |r: f64| {
        kernel.band(r).zip(reverse.band(r)).is_some_and(|(ours, theirs)| ours.0 > theirs.1 || theirs.0 > ours.1)
    };
    let masses = || kernel.r.windows(2).zip(&kernel.rho).map(|(r, rho)| (r[0], rho * (r[1] - r[0])));
    masses().filter(|&(r, _)| apart(r)).map(|(_, mass)| mass).sum::<f64>()
        > APART * masses().map(|(_, mass)| mass).sum::<f64>()
}

/// The mean of the two directions.
fn mutual(kernel: &Kernel, reverse: &Kernel) -> Kernel {
    let mean = |(&r, phi): (&f64, &Option<f64>)| phi.map(|phi| phi.midpoint(reverse.at(r).unwrap_or(phi)));
    Kernel { phi: kernel.r.iter().zip(&kernel.phi).map(mean).collect(), ..kernel.clone() }
}
