//! The units of length that the names of columns give, where they differ between axes.

use super::names::among;
use crate::{Error, Result};

/// The spellings of each unit in lower case, and its size in metres. A text that is not UTF-8 has lost its µ.
const METRIC: [(&str, f64); 7] = [
    ("km", 1e3),
    ("m meter meters metre metres", 1.0),
    ("cm", 1e-2),
    ("mm", 1e-3),
    ("µm μm um \u{fffd}m micron microns micrometer micrometers micrometre micrometres", 1e-6),
    ("nm nanometer nanometers nanometre nanometres", 1e-9),
    ("å angstrom angstroms", 1e-10),
];
/// Those whose size only the camera knows.
const OTHERS: [&str; 2] = ["px pix pixel pixels", "slice slices plane planes"];

/// A unit of length, by its place among all that are known.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Unit(usize);

impl Unit {
    pub const METRE: Self = Self(1);

    pub fn new(word: &str) -> Option<Self> {
        let word = word.trim_matches(|c: char| c.is_whitespace() || "()[]".contains(c)).to_lowercase();
        METRIC.iter().map(|unit| unit.0).chain(OTHERS).position(|words| among(words, &word)).map(Self)
    }

    /// That of a column such as `x (µm)`, `x/cm` or `z_nm`. Of `vx (mm/s)` it is the length.
    pub fn of(name: &str) -> Option<Self> {
        name.split(['(', '[', '/', '_', ' ', '.', ')', ']']).skip(1).find_map(Self::new)
    }

    pub fn name(self) -> &'static str {
        let words = METRIC.get(self.0).map_or_else(|| OTHERS[self.0 - METRIC.len()], |unit| unit.0);
        words.split(' ').next().unwrap_or(words)
    }
}

/// What the axes must be multiplied by to be in the first one's unit, and that unit. `None` if they agree already.
pub(super) fn factors(axes: &[(&str, Option<Unit>)]) -> Result<Option<(Vec<f64>, Unit)>> {
    let Some((first, common)) = axes.iter().find_map(|&(name, unit)| Some((name, unit?))) else { return Ok(None) };
    let factor = |&(name, unit): &(&str, Option<Unit>)| match unit.filter(|&unit| unit != common) {
        None => Ok(1.0),
        Some(unit) if let (Some(own), Some(base)) = (METRIC.get(unit.0), METRIC.get(common.0)) => Ok(own.1 / base.1),
        Some(unit) => Err(Error::new(
            format!("'{first}' is in {}, but '{name}' in {}", common.name(), unit.name()),
            "Convert all coordinates to one unit, or leave an axis out with --columns pos=NAME+NAME",
        )),
    };
    let factors: Vec<f64> = axes.iter().map(factor).collect::<Result<_>>()?;
    Ok(factors.iter().any(|&factor| factor != 1.0).then_some((factors, common)))
}
