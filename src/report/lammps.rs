//! A fit as a file for LAMMPS's `pair_style table`.

use std::fmt::Write;

use super::rounded;
use crate::basis::potential;
use crate::fit::Curve;
use crate::{Coupling, Error, Fit, Kernel, Result, Sampling};

/// How [`Fit::to_lammps_table`] begins.
pub const LAMMPS_HEADER: &str = "# A pair force fitted by pairlaw";
/// The rows of a section. The first is at this share of the last, so that no pair ever falls off the table.
const ROWS: usize = 2000;
/// Two species are reciprocal unless their bands are apart for this share of the pairs.
const APART: f64 = 0.2;

impl Fit {
    /// The force and its potential, with a section for each pair of species and the commands that use them.
    ///
    /// The force is continued where it was not observed, as in a [`Simulation`](crate::Simulation). A fit that
    /// LAMMPS cannot express is refused.
    pub fn to_lammps_table(&self) -> Result<String> {
        self.check_expressible()?;
        let names = self.species_names();
        // Names that are numbers are LAMMPS's own types. Any other name is only quoted, in a comment.
        let number = |name: &String| name.parse::<u32>().ok().filter(|&n| n > 0 && n.to_string() == *name);
        let numbers = names.iter().map(|name| number(name)).collect::<Option<Vec<u32>>>();
        let numbers = numbers.unwrap_or_else(|| (1..).take(names.len()).collect());
        let type_of = |name: &String| numbers[names.iter().position(|other| *other == name).unwrap_or(0)];

        let (mut head, mut commands, mut sections) = (format!("{LAMMPS_HEADER}\n"), String::new(), String::new());
        for note in self.lammps_notes() {
            let _ = writeln!(head, "# {note}");
        }
        for name in &names {
            let _ = writeln!(
                head,
                "# Type {} is the species {:?}.",
                type_of(name),
                name.chars().take(60).collect::<String>()
            );
        }
        for kernel in &self.kernels {
            let (types, keyword) = match kernel.between.as_ref().map(|pair| pair.each_ref().map(type_of)) {
                None => ("* *".into(), "PAIR".into()),
                Some([a, b]) if a <= b => (format!("{a} {b}"), format!("PAIR_{a}_{b}")),
                Some(_) => continue,
            };
            let _ = writeln!(commands, "#   pair_coeff {types} FILE {keyword}");
            self.section(&mutual(kernel, self.reverse(kernel)), &keyword, &mut sections)?;
        }
        Ok(format!("{head}#\n#   pair_style table linear 10000\n{commands}{sections}"))
    }

    fn section(&self, kernel: &Kernel, keyword: &str, table: &mut String) -> Result<()> {
        let curve = Curve::new(kernel, self.model.cutoff)?;
        let end = self.model.cutoff.unwrap_or(kernel.r[kernel.r.len() - 1]);
        let weight = self.model.coupling.weight(self.data.particles.max);
        let r: Vec<f64> = (1..=ROWS).map(|row| end * (row as f64 / ROWS as f64)).collect();
        let [near, far] = curve.observed.map(|r| rounded(r, 4));
        let _ = writeln!(table, "\n# Observed from {near} to {far}, and continued elsewhere.");
        let _ = writeln!(table, "{keyword}\nN {ROWS} R {:?} {end:?}\n", r[0]);
        for (row, (&r, energy)) in r.iter().zip(potential(&r, |r| curve.at(r))).enumerate() {
            let _ = writeln!(table, "{} {r:.10e} {:.10e} {:.10e}", row + 1, weight * energy, -weight * curve.at(r));
        }
        Ok(())
    }

    /// What a run must do to be the fitted model.
    fn lammps_notes(&self) -> Vec<String> {
        let (model, short) = (&self.model, |value: f64| rounded(value, 6));
        let nu = self.nu.value.map_or("1".into(), short);
        let units = match model.kt {
            _ if model.stored_forces => "Forces are in the units of the stored ones.".into(),
            Some(kt) => format!("Energies are in the units of kT = {}. Run at that temperature.", short(kt)),
            None if model.sampling == Sampling::Equilibrium => "Energies are in units of kT. Run at kT = 1.".into(),
            None if model.order == 2 => format!(
                "Forces are accelerations. Run with mass 1, the friction {} and kT = {nu} / friction.",
                short(self.friction.map_or(0.0, |friction| friction.value))
            ),
            None => format!("Forces are velocities. Run fix brownian with gamma_t 1 at kT = {nu}."),
        };
        let count = self.data.particles.max;
        let more = [
            (model.coupling == Coupling::Mean, format!("The weight 1/N is included, for N = {count}.")),
            (model.cutoff.is_none(), "The fit has no cutoff. The table ends at the longest distance seen.".into()),
            (self.confinement.is_some(), "The fitted outside force is not included.".into()),
            (model.is_stepped(), "The fit is of a stepped model: one time step is one frame.".into()),
        ];
        [units].into_iter().chain(more.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note)).collect()
    }

    fn reverse<'a>(&'a self, kernel: &'a Kernel) -> &'a Kernel {
        let reverse = kernel.between.clone().map(|[a, b]| [b, a]);
        self.kernels.iter().find(|other| other.between == reverse).unwrap_or(kernel)
    }

    fn check_expressible(&self) -> Result<()> {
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
            format!("a LAMMPS table cannot hold a force that {what}"),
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
