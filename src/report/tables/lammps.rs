//! A fit as a file for LAMMPS's `pair_style table`.

use std::fmt::Write;

use super::{Coulomb, Pair, ROWS, Simulator, Table, comments};
use crate::{Fit, Result, Units};

/// How [`Fit::to_lammps_table`] begins.
pub const LAMMPS_HEADER: &str = "# A pair force fitted by pairlaw";

const LAMMPS: Simulator = Simulator {
    name: "LAMMPS",
    units: |own| if matches!(own, Units::Gromacs | Units::Mdanalysis) { Units::Real } else { own },
    brownian: "fix brownian with gamma_t 1",
    exclusion: "leave those pairs out with special_bonds, or with neigh_modify exclude molecule/intra all",
};

impl Fit {
    /// The force and its potential, with a section for each pair of species and the commands that use them.
    ///
    /// The force is continued where it was not observed, as in a [`Simulation`](crate::Simulation). A fit that
    /// LAMMPS cannot express is refused.
    pub fn to_lammps_table(&self) -> Result<String> {
        let Table { units, mut notes, coulomb, names, pairs } = Table::of(self, &LAMMPS)?;
        // Names that are numbers are LAMMPS's own types. Any other name is only quoted, in a comment.
        let number = |name: &String| name.parse::<u32>().ok().filter(|&n| n > 0 && n.to_string() == *name);
        let numbers = names.iter().map(number).collect::<Option<Vec<u32>>>();
        let numbers = numbers.unwrap_or_else(|| (1..).take(names.len()).collect());
        notes.extend(numbers.iter().zip(&names).map(|(number, name)| super::stands_for("Type", number, name)));

        let (mut commands, mut sections) = (String::new(), String::new());
        let _ = match coulomb {
            None => writeln!(commands, "#   pair_style table linear 10000"),
            Some(Coulomb { permittivity, .. }) => {
                notes.extend(permittivity.is_none().then(|| "The command dielectric sets s.".into()));
                let end = pairs.iter().map(Pair::end).fold(0.0, f64::max);
                let dielectric = permittivity.map(|own| format!("#   dielectric {own:.6}\n")).unwrap_or_default();
                write!(
                    commands,
                    "#   pair_style hybrid/overlay table linear 10000 coul/long {end:?}\n\
                     #   kspace_style pppm 1e-5\n{dielectric}#   pair_coeff * * coul/long\n"
                )
            }
        };
        let style = if coulomb.is_some() { " table" } else { "" };
        for pair in &pairs {
            let (types, keyword) = match pair.between.map(|both| both.map(|species| numbers[species])) {
                None => ("* *".into(), "PAIR".into()),
                Some([a, b]) => (format!("{} {}", a.min(b), a.max(b)), format!("PAIR_{}_{}", a.min(b), a.max(b))),
            };
            let _ = writeln!(commands, "#   pair_coeff {types}{style} FILE {keyword}");
            // The first row is so close to zero that no pair ever falls off the table.
            let rows = pair.rows(1..=ROWS, ROWS);
            let _ =
                writeln!(sections, "\n# {}\n{keyword}\nN {ROWS} R {:?} {:?}\n", pair.note(), rows[0][0], pair.end());
            for (row, [r, energy, force]) in rows.into_iter().enumerate() {
                let _ = writeln!(sections, "{} {r:.10e} {energy:.10e} {force:.10e}", row + 1);
            }
        }
        // LAMMPS looks for this in the first line, and converts the table or refuses it if a run has other units.
        let tag = units.map(|units| format!(" UNITS: {units}")).unwrap_or_default();
        Ok(format!("{LAMMPS_HEADER}{tag}\n{}#\n{commands}{sections}", comments(&notes)))
    }
}
