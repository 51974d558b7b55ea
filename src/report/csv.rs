//! The force as a table for other programs.

use super::words::{Pair, printable};
use crate::{Fit, Kernel};

/// The first line of [`Kernel::to_csv`], and the start of that of [`Fit::to_csv`].
pub const CSV_HEADER: &str = "r,phi,low,high,potential,rho,observed";

impl Fit {
    /// Every kernel as CSV. With species, two more columns say what a `partner` does to a `species`, and a reciprocal
    /// pair is listed once.
    pub fn to_csv(&self) -> String {
        let header = header(self.kernel().between.iter().flat_map(|_| ["species", "partner"]));
        let named = |Pair { kernel, .. }| {
            let names: Vec<String> = kernel.between.iter().flatten().map(|name| as_text(name)).collect();
            kernel.rows().map(move |row| [row, names.clone()].concat())
        };
        table(header, self.pairs().into_iter().flat_map(named))
    }
}

impl Kernel {
    /// The table as CSV. Values that are not known are empty.
    pub fn to_csv(&self) -> String {
        table(header([]), self.rows())
    }

    fn rows(&self) -> impl Iterator<Item = Vec<String>> {
        (0..self.r.len()).map(|k| {
            [Some(self.r[k]), self.phi[k], self.low[k], self.high[k], self.potential[k], Some(self.rho[k])]
                .into_iter()
                .map(|value| value.map(|value| format!("{value:?}")).unwrap_or_default())
                .chain([self.observed[k].to_string()])
                .collect()
        })
    }
}

fn header<'a>(more: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    CSV_HEADER.split(',').chain(more).map(String::from).collect()
}

fn table(header: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut bytes = Vec::new();
    let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(&mut bytes);
    [header].into_iter().chain(rows).for_each(|row| writer.write_record(row).expect("memory takes any row"));
    drop(writer);
    String::from_utf8_lossy(&bytes).into()
}

/// A spreadsheet runs a cell that starts like a formula, quoted or not, unless an apostrophe comes first.
/// Signed whole numbers, such as charges, are harmless and stay as they are.
fn as_text(name: &str) -> String {
    let formula = name.trim_start().starts_with(['=', '+', '-', '@']) && name.parse::<i64>().is_err();
    format!("{}{}", if formula { "'" } else { "" }, printable(name))
}
