//! A fit as the parameters of HOOMD-blue's `hoomd.md.pair.Table`. HOOMD has no file for them, so they are JSON.

use serde_json::json;

use super::{Pair, ROWS, Simulator, Table};
use crate::{Fit, Result};

pub(crate) const HOOMD_HEADER: &str = r#"{"title": "A table for HOOMD-blue, fitted by pairlaw","#;
const USE: [&str; 4] = [
    "table = hoomd.md.pair.Table(nlist)",
    "for pair in json.load(open(FILE))['pairs']:",
    "    types = tuple(pair['types'] or [simulation.state.particle_types] * 2)",
    "    table.params[types], table.r_cut[types] = pair['params'], pair['r_cut']",
];

const HOOMD: Simulator = Simulator {
    name: "HOOMD",
    units: |own| own,
    brownian: "the method Brownian with gamma 1",
    exclusion: "leave those pairs out with the exclusions of the neighbour list",
};

impl Fit {
    /// The force and its potential for each pair of species, in the units of the data, with the lines that load them.
    pub fn to_hoomd_table(&self) -> Result<String> {
        let Table { mut notes, coulomb, names, pairs, .. } = Table::of(self, &HOOMD)?;
        let pppm = "Use hoomd.md.long_range.pppm.make_pppm_coulomb_forces, and multiply each charge by charge_factor.";
        notes.extend(coulomb.map(|_| pppm.into()));
        let factor = json!(coulomb.map(|own| own.strength.sqrt()));
        let entry = |pair: &Pair| {
            // HOOMD leaves out the row at the cutoff.
            let rows = &pair.rows(0..=ROWS, ROWS)[..ROWS];
            let [energy, force] = [1, 2].map(|column| Vec::from_iter(rows.iter().map(|row| row[column])));
            let types = pair.between.map(|both| both.map(|species| &names[species]));
            let params = json!({"r_min": 0.0, "U": energy, "F": force});
            json!({"types": types, "note": pair.note(), "r_cut": pair.end(), "params": params}).to_string()
        };
        let (notes, lines, pairs) = (json!(notes), json!(USE), Vec::from_iter(pairs.iter().map(entry)).join(",\n"));
        Ok(format!(
            "{HOOMD_HEADER}\n\"notes\": {notes:#},\n\"use\": {lines:#},\n\"charge_factor\": {factor},\n\"pairs\": [\n{pairs}\n]}}\n"
        ))
    }
}
