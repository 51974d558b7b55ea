//! PSF of CHARMM and NAMD: sections that each start with a count and a name, such as `12 !NATOM`.

use super::{Atom, Text, Topology, parse};
use crate::Result;
use crate::read::input::cut_short;

pub(super) fn recognises(head: &str) -> bool {
    head.trim_start().starts_with("PSF")
}

pub(super) fn read(text: &mut Text) -> Result<Topology> {
    let mut topology = Topology::default();
    while let Some(line) = text.next()? {
        let words: Vec<&str> = line.split_whitespace().collect();
        let count = || parse::<u64>(words.first(), "a count");
        match words.get(1).map(|name| name.trim_end_matches(':')) {
            Some("!NATOM") => {
                (0..count()?).try_for_each(|_| add_atom(&text.next()?.ok_or_else(cut_short)?, &mut topology))?
            }
            Some("!NBOND") => {
                let (count, mut ends) = (count()?, Vec::new());
                while (ends.len() as u64) / 2 < count {
                    for word in text.next()?.ok_or_else(cut_short)?.split_whitespace() {
                        ends.push(parse(Some(&word), "the number of an atom")?);
                    }
                }
                topology.bonds = ends.as_chunks().0.to_vec();
                return Ok(topology);
            }
            _ => {}
        }
    }
    Err(cut_short())
}

/// A row is the number, segment, residue's number and name, name, type, charge and mass. The segment may be blank.
fn add_atom(row: &str, topology: &mut Topology) -> Result<()> {
    let mut words: Vec<&str> = row.split_whitespace().collect();
    // Then the mass is followed by a whole number, or by nothing, where it would be the charge.
    if words.get(5).is_some_and(|word| word.contains('.')) && words.get(7).is_none_or(|word| !word.contains('.')) {
        words.insert(1, "");
    }
    let (charge, mass) = (Some(parse(words.get(6), "a charge")?), Some(parse(words.get(7), "a mass")?));
    let [residue, name, kind] = [3, 4, 5].map(|at| words[at].into());
    topology.add_to_residue(
        words[1..4].join(" ").as_bytes(),
        Atom { name, kind, residue, charge, mass, ..Atom::default() },
    );
    Ok(())
}
