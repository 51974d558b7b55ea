//! Whether charges and molecules are what their names say. In a table of cells or robots, `q`, `charge` or `mol` may be
//! anything, and must not change the fit.

use std::collections::HashMap;

use crate::Attribute;
use crate::frame::squared_distance;
use crate::read::source::{Layout, RawFrame};
use crate::read::warnings::Warnings;
use crate::read::{ReadOptions, names};

/// Charges are neutral if their sum is at most this share of the sum of their sizes. Tuned to charges that are printed
/// with three decimals.
pub(super) const NEUTRAL: f64 = 2e-3;
/// Successive atoms of a molecule are nearer than this share of the distance between any two particles. Tuned: it is
/// about 0.1 in a liquid of a thousand atoms, and 1 for labels that have nothing to do with place.
const BONDED: f64 = 0.5;

fn sizes(numbers: &[f64]) -> HashMap<u64, usize> {
    let mut sizes = HashMap::new();
    numbers.iter().for_each(|number| *sizes.entry(number.to_bits()).or_default() += 1);
    sizes
}

/// LAMMPS gives the number 0 to atoms that are in no molecule. A column of its name in another format may instead count
/// from 0, and then molecule 0 is as large as some other.
pub(super) fn zero_is_none(first: &RawFrame, layout: &Layout, warnings: &mut Warnings) -> bool {
    let name = layout.column_of(Attribute::Molecule).filter(|name| names::among("mol molid", &names::key(name)));
    let (false, Some(name), Some(numbers)) = (layout.counts_from_one, name, first.attributes.get(Attribute::Molecule))
    else {
        return layout.counts_from_one;
    };
    let mut sizes = sizes(numbers);
    let zeros = sizes.remove(&0).filter(|zeros| *zeros > 1 && !sizes.values().any(|size| size == zeros));
    if let Some(zeros) = zeros.filter(|_| !sizes.is_empty()) {
        let text = "as in LAMMPS; if they are a molecule, count from 1";
        warnings.once(
            "zero",
            format_args!("the {zeros} particles whose '{name}' is 0 are taken to be in no molecule, {text}"),
        );
    }
    zeros.is_some()
}

/// The attributes that are not to be used.
pub(super) fn unlikely(
    first: &RawFrame,
    layout: &mut Layout,
    options: &ReadOptions,
    warnings: &mut Warnings,
) -> Vec<Attribute> {
    let mut dropped = Vec::new();
    for attribute in [Attribute::Charge, Attribute::Molecule] {
        let Some(values) = first.attributes.get(attribute) else { continue };
        let (plural, role) = (attribute.name(), attribute.row().role);
        // The files of simulators have no gaps, and mean what they say.
        let guessed = layout.column_of(attribute).filter(|name| layout.has_gaps && options.is_guess(attribute, name));
        let is_one = || values.len() > 1 && values.iter().all(|number| *number == values[0]);
        if attribute == Attribute::Molecule && !options.centres && is_one() {
            let text = "all particles are in one molecule, which would leave no pairs, so they are taken to be free";
            warnings.once(plural, format_args!("{text}"));
            dropped.push(attribute);
        } else if let Some(name) = guessed.map(String::from) {
            let (is_likely, doubt) = match attribute {
                Attribute::Charge => (is_neutral(values), "its values do not add up to zero"),
                _ => {
                    (are_molecules(values, first, layout.axes.len()), "particles that share a value are not neighbours")
                }
            };
            if is_likely {
                warnings.once(
                    plural,
                    format_args!("'{name}' is taken for {plural}; if it is something else, give --columns {role}=none"),
                );
            } else {
                let remedy = format!("if it holds {plural}, give --columns {role}={name}");
                warnings.once(plural, format_args!("'{name}' is not used, since {doubt}; {remedy}"));
                layout.summary += &format!("; {name} is not taken for {plural}");
                dropped.push(attribute);
            }
        }
    }
    dropped
}

fn is_neutral(charges: &[f64]) -> bool {
    let size: f64 = charges.iter().map(|charge| charge.abs()).sum();
    size > 0.0 && charges.iter().sum::<f64>().abs() <= NEUTRAL * size
}

/// Medians make light of the molecules that the edge of a periodic box cuts.
fn are_molecules(numbers: &[f64], raw: &RawFrame, width: usize) -> bool {
    let position = |row: usize| &raw.positions[row * width..][..width];
    let median = |pairs: Vec<(usize, usize)>| {
        let mut squares = Vec::from_iter(pairs.iter().map(|&(a, b)| squared_distance(position(a), position(b))));
        squares.sort_by(f64::total_cmp);
        squares.get(squares.len() / 2).copied()
    };
    let mut last = HashMap::new();
    let inside = numbers.iter().zip(0..).filter_map(|(number, row)| Some((last.insert(number.to_bits(), row)?, row)));
    let count = numbers.len();
    let apart = (0..count).map(|row| (row, (row + count / 2 + row * row % count.div_ceil(3)) % count));
    let are_whole = numbers.iter().all(|number| *number < 0.0 || number.fract() == 0.0);
    are_whole
        && median(inside.collect()).zip(median(apart.collect())).is_some_and(|(near, far)| near < BONDED * BONDED * far)
}
