//! A LAMMPS data file: a title, a header of counts, and sections such as `Masses`, `Atoms` and `Bonds`.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Atom, MEND, Text, Topology, parse};
use crate::read::input::cut_short;
use crate::read::text::quote;
use crate::{Error, Result};

/// For each style of atom, its columns before x, y and z.
const STYLES: [(&str, &str); 10] = [
    ("atomic", "id type"),
    ("charge", "id type q"),
    ("molecular", "id mol type"),
    ("full", "id mol type q"),
    ("bond", "id mol type"),
    ("angle", "id mol type"),
    ("dipole", "id type q"),
    ("sphere", "id type diameter density"),
    ("ellipsoid", "id type flag density"),
    ("template", "id type mol index atom"),
];

pub(super) fn recognises(head: &str) -> bool {
    head.lines().skip(1).any(|line| matches!(words(line)[..], [count, "atoms"] if count.parse::<u64>().is_ok()))
}

fn words(line: &str) -> Vec<&str> {
    line.split('#').next().unwrap_or_default().split_whitespace().collect()
}

pub(super) fn read(text: &mut Text) -> Result<Topology> {
    let (mut topology, mut section, mut columns) = (Topology::default(), String::new(), None);
    let (mut counts, mut masses, mut labels) = ([0_u64; 2], HashMap::new(), HashMap::<Arc<str>, Arc<str>>::new());
    let mut left = 0;
    while let Some(line) = text.next()? {
        let words = words(&line);
        match (section.as_str(), &words[..]) {
            _ if text.line.number == 1 || words.is_empty() => {}
            ("", [_, "atoms"]) => counts[0] = parse(words.first(), "a count")?,
            ("", [_, "bonds"]) => counts[1] = parse(words.first(), "a count")?,
            // A row starts with a number, or with the label of a type and then a number.
            (_, [_, rest @ ..])
                if line.trim_start().starts_with(char::is_alphabetic)
                    && rest.iter().all(|word| word.parse::<f64>().is_err()) =>
            {
                section = words.join(" ");
                if section == "Atoms" {
                    let style = line.split_once('#').and_then(|(_, style)| style.split_whitespace().next());
                    (columns, left) = (style.map(columns_of).transpose()?, counts[0]);
                }
            }
            ("Atom Type Labels", [number, label]) => drop(labels.insert((*number).into(), (*label).into())),
            ("Masses", [kind, ..]) => {
                masses.insert(Arc::<str>::from(*kind), parse::<f64>(words.get(1), "a mass")?);
            }
            ("Atoms", _) if left > 0 => {
                let columns = *columns.get_or_insert(columns.map_or_else(|| guess(&words, counts[1] > 0), Ok)?);
                topology.atoms.push(atom(&words, columns)?);
                left -= 1;
            }
            ("Bonds", _) => topology.bonds.push([parse(words.get(2), "an id")?, parse(words.get(3), "an id")?]),
            _ => {}
        }
    }
    if [topology.atoms.len() as u64, topology.bonds.len() as u64] != counts {
        return Err(cut_short());
    }
    for atom in &mut topology.atoms {
        let label = labels.get(&atom.kind).cloned().unwrap_or_else(|| atom.kind.clone());
        let number = labels.iter().find(|(_, own)| **own == label).map_or(&label, |(number, _)| number);
        atom.mass = masses.get(&label).or_else(|| masses.get(number)).copied();
        atom.kind = label;
    }
    // LAMMPS writes trajectories without ids in the order of the ids.
    topology.atoms.sort_by_key(|atom| atom.id);
    Ok(topology)
}

fn columns_of(style: &str) -> Result<&'static str> {
    STYLES.iter().find(|(name, _)| *name == style).map(|(_, columns)| *columns).ok_or_else(|| {
        let cause = format!("the style {} of the atoms is not read", quote(style.as_bytes()));
        Error::new(cause, "Write 'Atoms # full' or another plain style, or dump mol, q and mass with the positions")
    })
}

/// Without the name of the style, the length of a row tells it. Image flags may follow the position.
fn guess(row: &[&str], has_bonds: bool) -> Result<&'static str> {
    match row.len() {
        5 | 8 => columns_of("atomic"),
        7 | 10 if row[2].parse::<u64>().is_ok() || row[2].parse::<f64>().is_err() => columns_of("full"),
        6 | 9 if has_bonds => columns_of("molecular"),
        6 | 9 if row[2].contains(['.', '-']) => columns_of("charge"),
        _ => Err(Error::new(
            "nothing says what the columns of the atoms are",
            "Name their style, as in 'Atoms # molecular'",
        )),
    }
}

fn atom(row: &[&str], columns: &str) -> Result<Atom> {
    if row.len() < columns.split(' ').count() + 3 {
        return Err(Error::new(format!("the row does not have the columns {columns} x y z"), MEND));
    }
    let find = |name| columns.split(' ').position(|own| own == name).map(|at| row.get(at));
    Ok(Atom {
        id: parse(row.first(), "an id")?,
        group: find("mol").map(|word| parse(word, "the number of a molecule")).transpose()?.filter(|&mol| mol > 0),
        kind: find("type").flatten().copied().unwrap_or_default().into(),
        charge: find("q").map(|word| parse(word, "a charge")).transpose()?,
        ..Atom::default()
    })
}
