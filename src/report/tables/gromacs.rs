//! A fit as the user tables of GROMACS, whose potential is q_i q_j f(r)/(4πε₀) + C6 g(r) + C12 h(r). The fit is h.

use std::collections::HashSet;
use std::fmt::Write;

use super::{Coulomb, Pair, ROWS, Simulator, Table, comments};
use crate::report::units::Measure;
use crate::{Error, Fit, Result, Units};

pub(crate) const GROMACS_HEADER: &str = "# A table for GROMACS, fitted by pairlaw";
/// A table must reach 1 nm beyond the neighbour list, which may itself reach beyond the cutoff.
const EXTENSION: f64 = 1.5;
/// In nm: the spacing of GROMACS's own tables in double precision.
const FINEST: f64 = 0.0005;
/// In nm. Below it, f and g are left at zero, since they would overflow.
const CLOSEST: f64 = 0.04;

const GROMACS: Simulator = Simulator {
    name: "GROMACS",
    units: |own| if own == Units::Lj { own } else { Units::Gromacs },
    brownian: "the integrator bd with bd-fric 1",
    exclusion: "leave those pairs out with nrexcl or [ exclusions ]",
};

impl Fit {
    /// The force for `vdwtype = user`, in nm and kJ/mol. Each table comes with what its file's name has before `.xvg`:
    /// nothing for the first, and with species `_A_B` for the energy groups A and B.
    pub fn to_gromacs_tables(&self) -> Result<Vec<(String, String)>> {
        let Table { mut notes, coulomb, names, pairs, .. } = Table::of(self, &GROMACS)?;
        match self.model.units {
            None => {
                let remedy = "Name them with --units; with --units lj, the numbers are written as they are";
                return Err(Error::new("GROMACS needs nm and kJ/mol, and the units of the data are not known", remedy));
            }
            Some(Units::Lj) => notes.push("The units are reduced. In GROMACS, kT = 1 is then 120.272 K.".into()),
            Some(units) if units != Units::Gromacs && self.measure() == Measure::Motion => {
                let cause = format!("this φ is no force, so it cannot be converted from the units {units} for GROMACS");
                return Err(Error::new(cause, "Fit with --equilibrium and --temperature, or fit stored forces"));
            }
            Some(_) => {}
        }
        let groups = groups(&names);
        notes.extend(groups.iter().zip(&names).map(|(group, name)| super::stands_for("The group", group, name)));
        let of = |pair: &Pair, mark| pair.between.map(|[a, b]| format!("{mark}{}{mark}{}", groups[a], groups[b]));
        let end = pairs.iter().map(Pair::end).fold(0.0, f64::max);
        let mut settings = vec!["cutoff-scheme = group".into(), "vdwtype = user".into(), format!("rvdw = {end:.6}")];
        if let Some(Coulomb { strength, .. }) = coulomb {
            // GROMACS has its own constant whatever the numbers stand for, and C12 does not multiply it.
            let permittivity = Units::Gromacs.coulomb().unwrap_or_default() / strength;
            notes.extend((self.measure() == Measure::Thermal).then(|| "Divide epsilon-r by kT in kJ/mol.".into()));
            settings.extend(["coulombtype = PME".into(), format!("epsilon-r = {permittivity:.6}")]);
        }
        if !groups.is_empty() {
            let listed = String::from_iter(pairs.iter().filter_map(|pair| of(pair, ' ')));
            settings.extend([format!("energygrps = {}", groups.join(" ")), format!("energygrp-table ={listed}")]);
        }
        let strength = if self.measure() == Measure::Thermal { "kT in kJ/mol" } else { "1" };
        notes.extend([
            "GROMACS reads such tables up to version 2019. Name this one with mdrun -table.".into(),
            format!("Use the combination rule 1, and give every atom type C6 = 0 and C12 = {strength}."),
            "The columns are r, f, -f', g, -g', h and -h'. The fitted potential is h. In the .mdp file:".into(),
        ]);
        let settings = String::from_iter(settings.iter().map(|line| format!("#   {line}\n")));
        let head = format!("{GROMACS_HEADER}\n{}{settings}", comments(&notes));

        let own = pairs.iter().map(|pair| (of(pair, '_').unwrap_or_default(), text(&head, Some(pair), end)));
        // GROMACS wants a table for the pairs that are not listed, even if there are none.
        Ok((!groups.is_empty()).then(|| (String::new(), text(&head, None, end))).into_iter().chain(own).collect())
    }
}

/// The species' own names, if they can be parts of file names and GROMACS, which ignores case, tells them apart.
fn groups(names: &[String]) -> Vec<String> {
    let is_plain = |name: &String| (1..=32).contains(&name.len()) && name.bytes().all(|c| c.is_ascii_alphanumeric());
    let distinct = HashSet::<String>::from_iter(names.iter().map(|name| name.to_lowercase()));
    match names.iter().all(is_plain) && distinct.len() == names.len() {
        true => names.to_vec(),
        false => (1..=names.len()).map(|number| format!("S{number}")).collect(),
    }
}

/// `longest` is the end of the longest table.
fn text(head: &str, pair: Option<&Pair>, longest: f64) -> String {
    let end = pair.map_or(longest, Pair::end);
    let steps = ((end / FINEST).ceil() as usize).clamp(2, ROWS);
    let (spacing, rows) = (end / steps as f64, pair.map(|pair| pair.rows(0..=steps, steps)).unwrap_or_default());
    let mut text = format!("{head}# {}\n", pair.map_or("This one is for pairs of no group.".into(), Pair::note));
    for row in 0..=((longest + EXTENSION) / spacing).ceil() as usize {
        let ([_, energy, force], r) = (rows.get(row).copied().unwrap_or_default(), row as f64 * spacing);
        let inverse = if r < CLOSEST { 0.0 } else { r.recip() };
        let columns = [inverse, inverse.powi(2), -inverse.powi(6), -6.0 * inverse.powi(7), energy, force];
        let _ = writeln!(text, "{r:.10e}{}", String::from_iter(columns.map(|x| format!(" {:.10e}", x + 0.0))));
    }
    text
}
