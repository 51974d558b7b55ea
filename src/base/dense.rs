//! Serde for faer's matrices and columns: `#[serde(with = "crate::base::dense")]`.

use faer::{Col, Mat};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) trait Dense: Sized {
    /// The number of rows, and the entries column by column.
    fn flatten(&self) -> (usize, Vec<f64>);
    fn rebuild(rows: usize, entries: &[f64]) -> Self;
}

impl Dense for Mat<f64> {
    fn flatten(&self) -> (usize, Vec<f64>) {
        (self.nrows(), (0..self.ncols()).flat_map(|column| self.col_as_slice(column)).copied().collect())
    }

    fn rebuild(rows: usize, entries: &[f64]) -> Self {
        faer::MatRef::from_column_major_slice(entries, rows, entries.len() / rows.max(1)).to_owned()
    }
}

impl Dense for Col<f64> {
    fn flatten(&self) -> (usize, Vec<f64>) {
        (self.nrows(), self.iter().copied().collect())
    }

    fn rebuild(_: usize, entries: &[f64]) -> Self {
        entries.iter().copied().collect()
    }
}

pub(crate) fn serialize<S: Serializer>(dense: &impl Dense, serializer: S) -> Result<S::Ok, S::Error> {
    dense.flatten().serialize(serializer)
}

pub(crate) fn deserialize<'de, T: Dense, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    let (rows, entries): (usize, Vec<f64>) = Deserialize::deserialize(deserializer)?;
    entries
        .len()
        .is_multiple_of(rows)
        .then(|| T::rebuild(rows, &entries))
        .ok_or_else(|| D::Error::custom("a ragged matrix"))
}
