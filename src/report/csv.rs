//! The force as a table for other programs.

use super::words::{Pair, printable};
use crate::simulate::as_text;
use crate::{Alignment, Drive, Estimate, Fit, ForceMap, Kernel, Propulsion};

/// How [`Kernel::to_csv`] and [`Fit::to_csv`] begin.
pub const CSV_HEADER: &str = "r,phi,low,high,potential,rho,observed";
/// These come after all other numbers of a kernel, whose places programs may rely on.
const POTENTIAL_BAND: [&str; 2] = ["potential_low", "potential_high"];

/// Some columns, with the rows that fill them.
struct Block {
    columns: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Fit {
    /// Every kernel as CSV. With species, two more columns say what a `partner` does to a `species`, and a reciprocal
    /// pair is listed once. The alignment, the band of the potential and the names of the units, if they are known,
    /// follow in the same rows. The propulsion, the drive and the force map each
    /// have columns and rows of their own, and leave the others empty.
    pub fn to_csv(&self) -> String {
        let blocks = [
            Some(self.pair_block()),
            self.propulsion.as_ref().map(Propulsion::block),
            self.drive.map(Drive::block),
            self.force_map.as_ref().map(ForceMap::block),
        ];
        table(&Vec::from_iter(blocks.into_iter().flatten()))
    }

    fn pair_block(&self) -> Block {
        let species = self.kernel().between.iter().flat_map(|_| ["species", "partner"]);
        let mut block = Block::new(CSV_HEADER.split(',').chain(species), []);
        block.columns.extend(self.alignment.first().into_iter().flat_map(|_| banded("psi")));
        let units = Vec::from_iter(self.unit_names().into_iter().flatten());
        let named = ["r_unit", "phi_unit", "potential_unit"].into_iter().take(units.len());
        block.columns.extend(POTENTIAL_BAND.into_iter().chain(named).map(String::from));
        for Pair { kernel, alignment, .. } in self.pairs() {
            let names: Vec<String> = kernel.between.iter().flatten().map(|name| as_text(&printable(name))).collect();
            let psi = alignment.map(Alignment::table);
            for (k, (row, &r)) in kernel.rows().zip(&kernel.r).enumerate() {
                let psi = psi
                    .iter()
                    .flat_map(|psi| [psi.at(r), psi.band(r).map(|band| band.0), psi.band(r).map(|band| band.1)]);
                let band = kernel.potential_band(k);
                block.rows.push([row, names.clone(), psi.chain(band).map(number).collect(), units.clone()].concat());
            }
        }
        block
    }
}

impl Kernel {
    /// The table as CSV. Values that are not known are empty.
    pub fn to_csv(&self) -> String {
        let rows = self.rows().enumerate().map(|(k, row)| [row, self.potential_band(k).map(number).into()].concat());
        table(&[Block::new(CSV_HEADER.split(',').chain(POTENTIAL_BAND), rows)])
    }

    /// The fits of earlier releases have none.
    fn potential_band(&self, row: usize) -> [Option<f64>; 2] {
        [&self.potential_low, &self.potential_high].map(|edge| edge.get(row).copied().flatten())
    }

    fn rows(&self) -> impl Iterator<Item = Vec<String>> {
        (0..self.r.len()).map(|k| {
            let numbers =
                [Some(self.r[k]), self.phi[k], self.low[k], self.high[k], self.potential[k], Some(self.rho[k])];
            numbers.into_iter().map(number).chain([self.observed[k].to_string()]).collect()
        })
    }
}

impl Propulsion {
    fn block(&self) -> Block {
        let row = |k: usize| {
            let numbers = [Some(self.speed[k]), self.value[k], self.low[k], self.high[k], Some(self.rho[k])];
            numbers.into_iter().map(number).chain([self.observed[k].to_string()]).collect()
        };
        Block::new(["speed", "f", "f_low", "f_high", "speed_rho", "speed_observed"], (0..self.speed.len()).map(row))
    }
}

impl Drive {
    fn block(self) -> Block {
        let row = [self.speed, self.persistence].map(|own| cells(Some(own))).concat();
        Block::new(["drive", "persistence"].map(banded).concat(), [row])
    }
}

impl ForceMap {
    fn block(&self) -> Block {
        let middles =
            |edges: &[f64]| Vec::from_iter(edges.windows(2).map(|ends| number(Some(ends[0].midpoint(ends[1])))));
        let places = ["ahead", "aside"].map(String::from).into_iter();
        let mut block = Block::new(places.chain(["speeding", "turning"].map(banded).concat()), []);
        for (i, ahead) in middles(&self.ahead).into_iter().enumerate() {
            for (j, aside) in middles(&self.aside).into_iter().enumerate() {
                let values = [&self.speeding, &self.turning].map(|all| cells(all.get(i).and_then(|row| *row.get(j)?)));
                block.rows.push([vec![ahead.clone(), aside], values.concat()].concat());
            }
        }
        block
    }
}

impl Block {
    fn new(columns: impl IntoIterator<Item: Into<String>>, rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        Self { columns: columns.into_iter().map(Into::into).collect(), rows: rows.into_iter().collect() }
    }
}

/// The columns of a value and its 95% band.
fn banded(name: &str) -> [String; 3] {
    ["", "_low", "_high"].map(|end| format!("{name}{end}"))
}

/// What they hold.
fn cells(estimate: Option<Estimate>) -> [String; 3] {
    estimate.map_or([None; 3], |own| [own.value, own.band()[0], own.band()[1]].map(Some)).map(number)
}

fn number(value: Option<f64>) -> String {
    value.map(|value| format!("{value:?}")).unwrap_or_default()
}

fn table(blocks: &[Block]) -> String {
    let (header, mut bytes, mut before) = (Vec::from_iter(blocks.iter().flat_map(|own| &own.columns)), Vec::new(), 0);
    let mut writer = csv::Writer::from_writer(&mut bytes);
    writer.write_record(&header).expect("memory takes any row");
    for Block { columns, rows } in blocks {
        for row in rows {
            let cell =
                |column: usize| column.checked_sub(before).and_then(|own| row.get(own)).map_or("", String::as_str);
            writer.write_record((0..header.len()).map(cell)).expect("memory takes any row");
        }
        before += columns.len();
    }
    drop(writer);
    String::from_utf8_lossy(&bytes).into()
}
