//! PDB: records in fixed columns. The atoms are those of the first model, and `CONECT` gives bonds.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Atom, Text, Topology, label};
use crate::Result;
use crate::read::names::among;

const RECORDS: &str = "ATOM HETATM HEADER TITLE REMARK CRYST1 COMPND MODEL";
/// The format takes the bonds between these for granted, and lists none: the amino acids, with the names that force
/// fields give to their charged forms and caps, and the nucleotides.
const LINKED: &str = "ALA ARG ASN ASP CYS GLN GLU GLY HIS ILE LEU LYS MET PHE PRO SER THR TRP TYR VAL ASH GLH CYX CYM LYN \
                      HID HIE HIP HSD HSE HSP ACE NME NH2 A C G U DA DC DG DT";
/// The names of the second oxygen, which only the last amino acid of a chain has.
const LAST: &str = "OXT OC2 OT2 O2";

pub(super) fn recognises(head: &str) -> bool {
    head.lines().any(|line| among(RECORDS, line.get(..6).unwrap_or(line).trim_end()))
}

pub(super) fn read(text: &mut Text) -> Result<Topology> {
    let (mut topology, mut ids) = (Topology::default(), HashMap::<Arc<str>, Option<u64>>::new());
    // The chain that the next residue may continue, and how many `TER` there have been.
    let (mut chain, mut ends, mut is_first_model) = (None, 0_u64, true);
    while text.next()?.is_some() {
        let row = &text.line.text;
        let field = |start: usize, end: usize| row.get(start..end.min(row.len())).unwrap_or_default();
        match field(0, 6).trim_ascii() {
            b"ENDMDL" | b"END" => is_first_model = false,
            b"TER" => (chain, ends) = (None, ends + 1),
            b"ATOM" | b"HETATM" if is_first_model => {
                let [name, residue, element] = [field(12, 16), field(17, 21), field(76, 78)].map(label);
                // Of the residue, its name, chain, number and segment.
                let key = [field(17, 27), field(72, 76), &ends.to_le_bytes()].concat();
                let own = (among(LINKED, &residue)).then(|| [field(21, 22), field(72, 76)].concat());
                let (id, goes_on) =
                    (topology.atoms.len() as u64 + 1, key != topology.residue && own.is_some() && own == chain);
                topology.bonds.extend(goes_on.then_some([id - 1, id]));
                if key != topology.residue {
                    chain = own;
                }
                // A nucleotide may have an O2 anywhere.
                chain.take_if(|_| residue.len() == 3 && among(LAST, &name));
                // Serial numbers start again in a large system, and then name no atom.
                ids.entry(label(field(6, 11))).and_modify(|twice| *twice = None).or_insert(Some(id));
                topology.add_to_residue(&key, Atom { name, residue, element, ..Atom::default() });
            }
            b"CONECT" => {
                let id = |at: usize| *ids.get(&label(field(6 + 5 * at, 11 + 5 * at)))?;
                topology.bonds.extend((1..=4).filter_map(|at| Some([id(0)?, id(at)?])));
            }
            _ => {}
        }
    }
    Ok(topology)
}
