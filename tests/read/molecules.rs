//! Molecules, charges and masses: from columns, from topologies, and as the centres of molecules.

use pairlaw::Attribute::{Charge, Force, Mass, Molecule};
use pairlaw::read::memory::{Lent, Memory};
use pairlaw::read::{ReadOptions, Reader};
use pairlaw::{Frame, Result};

use crate::species::dump;
use crate::trajectories::{assert_images, assert_near, file, path};
use crate::{Reading, finish, options, read, refused};

/// For each particle, the first one of its molecule.
fn firsts(frame: &Frame) -> Vec<usize> {
    let numbers = frame.attribute(Molecule).unwrap();
    numbers.iter().map(|own| numbers.iter().position(|number| number == own).unwrap()).collect()
}

fn species(frame: &Frame) -> Vec<&str> {
    let species = frame.species().unwrap();
    species.kinds().iter().map(|&kind| species.names()[usize::from(kind)].as_str()).collect()
}

/// A trajectory among the fixtures, with a topology of this content.
fn with(trajectory: &str, topology: impl AsRef<[u8]>, flags: &str) -> Result<Reading> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("topology"), topology).unwrap();
    let options = ReadOptions { topology: Some(folder.path().join("topology")), ..options(flags) };
    finish(Reader::open(&path(trajectory), &options)?)
}

const WATERS: [usize; 14] = [0, 0, 0, 3, 3, 3, 6, 6, 6, 9, 9, 9, 12, 13];
const MIXTURE: [usize; 18] = [0, 0, 0, 0, 4, 4, 4, 7, 7, 7, 10, 10, 10, 13, 13, 13, 16, 17];

#[test]
fn mol_0_is_no_molecule_in_lammps() {
    let reading = read(file("lammps.dump"), "");
    assert_eq!(firsts(reading.frames()[0]), WATERS);
    assert_eq!(reading.frames()[0].attribute(Molecule), reading.frames()[2].attribute(Molecule));
    assert_eq!(reading.frames()[0].attribute(Charge).unwrap()[..3], [-0.8, 0.4, 0.4]);
    let plain = read(file("lammps.dump"), "columns=molecule=none,charge=None");
    assert!(plain.frames()[0].attribute(Molecule).or(plain.frames()[0].attribute(Charge)).is_none());
    assert!(plain.description.layout.contains("not used: mol, q"));
    let one = read(dump(0, "id mol x y z", "1 1 1 2 3\n2 1 2 3 4\n"), "");
    assert!(one.frames()[0].attribute(Molecule).is_none());
    one.warns("all particles are in one molecule");
}

#[test]
fn any_column_can_be_given_any_attribute() {
    let flags = "dt=1 forces columns=molecule=chain,charge=z1,mass=m";
    for (text, force) in [
        ("t,x,y,chain,z1,m,a,b\n0,1,2,A,3,4,5,6\n0,2,3,B,1,1,1,1\n0,3,5,A,1,1,1,1\n", "a+b,pos=x+y"),
        (
            "{\"x\":[1,2,3],\"y\":[2,3,5],\"chain\":[\"A\",\"B\",\"A\"],\"z1\":[3,1,1],\"m\":[4,1,1],\"a\":[[5,6],[1,1],[1,1]]}",
            "a,pos=x+y",
        ),
        (&dump(0, "x y chain z1 m c_a[1] c_a[2]", "1 2 A 3 4 5 6\n2 3 B 1 1 1 1\n3 5 A 1 1 1 1\n"), "c_a[1]+c_a[2]"),
        ("3\nProperties=pos:R:2:chain:S:1:z1:R:1:m:R:1:a:R:2\n1 2 A 3 4 5 6\n2 3 B 1 1 1 1\n3 5 A 1 1 1 1\n", "a"),
    ] {
        let reading = read(text, &format!("{flags},force={force}"));
        let frame = reading.frames()[0];
        assert_eq!(firsts(frame), [0, 1, 0], "{text}");
        assert_eq!([Charge, Mass].map(|own| frame.attribute(own).unwrap()[0]), [3.0, 4.0], "{text}");
        assert_eq!(frame.attribute(Force).unwrap()[..2], [5.0, 6.0], "{text}");
    }
    refused("t,x\n0,1\n0,2\n", "columns=charge=z", &["'z'"]);
    refused(file("gromacs.xtc"), "columns=charge=q", &["'q' does not give each particle a charge"]);
}

type Label = fn(usize) -> String;

/// 300 dimers along a line, with one more column.
fn dimers(name: &str, value: impl Fn(usize) -> String) -> String {
    let row = |k: usize| format!("0,{k},{}.5,{}.25,{}\n", k / 2 * 10 + k % 2, k % 2, value(k));
    format!("t,id,x,y,{name}\n{}", String::from_iter((0..600).map(row)))
}

#[test]
fn a_column_that_only_has_the_name_changes_nothing() {
    let plain = read(dimers("other", |k| k.to_string()), "");
    let cases: [(&str, Label, &str); 8] = [
        ("q", |k| format!("[0 0 {k} 1]"), ""),
        ("q", |k| if k < 500 { "0.5" } else { "unknown" }.into(), ""),
        ("q", |k| format!("0.{k}"), "--columns charge=q"),
        ("charge", |_| "100".into(), "--columns charge=charge"),
        ("charge", |k| ["low", "high"][k % 2].into(), ""),
        ("mol", |k| format!("0.{k}1"), "--columns molecule=mol"),
        ("mol", |k| (k * 7 % 300).to_string(), "--columns molecule=mol"),
        ("molecule", |_| "GFP".into(), ""),
    ];
    for (name, value, remedy) in cases {
        let reading = read(dimers(name, value), "");
        assert_eq!(reading.frames(), plain.frames(), "{name}");
        assert!(reading.warnings.concat().contains(remedy), "{name}: {:?}", reading.warnings);
    }
    assert_eq!(read("t,q,p\n0,1,2\n0,-1,3\n", "columns=pos=q+p").positions(), [[1.0, 2.0, -1.0, 3.0]]);
    let frame = read("{\"x\":[1,2],\"y\":[3,5],\"q\":[[0,1],[1,0]],\"mol\":[7]}", "");
    assert!(frame.frames()[0].attribute(Charge).is_none() && frame.frames()[0].len() == 2);
    let columns = [("x", 2), ("y", 2), ("q", 3)]
        .map(|(name, count)| Lent::numbers(name, vec![1, count], (0..count).map(|k| k as f64).collect()));
    assert_eq!(
        finish(Reader::from_memory("in", &Memory::Arrays(columns.into()), &options("")).unwrap()).unwrap().frames()[0]
            .len(),
        2
    );
    let array = |name| Lent::numbers(name, vec![1, 2, 2], vec![1.0, 2.0, 3.0, 5.0]);
    for arrays in [vec![array("q"), array("p")], vec![array("pos"), array("q")]] {
        let reading = finish(Reader::from_memory("in", &Memory::Arrays(arrays), &options("")).unwrap()).unwrap();
        assert_eq!((reading.positions(), reading.warnings.len()), (vec![&[1.0, 2.0, 3.0, 5.0][..]], 0));
    }
}

#[test]
fn a_column_that_also_looks_the_part_is_used_with_a_word() {
    let salt = read(dimers("q", |k| ["1", "-1"][k % 2].into()), "");
    assert_eq!(salt.frames()[0].attribute(Charge).unwrap()[598..], [1.0, -1.0]);
    salt.warns("--columns charge=none");
    let pairs = Vec::from_iter((0..600).map(|k| k / 2 * 2));
    for labels in [|k| (k / 2).to_string(), |k| format!("m{}", k / 2)] as [Label; 2] {
        let reading = read(dimers("mol", labels), "");
        assert_eq!(firsts(reading.frames()[0]), pairs);
        reading.warns("--columns molecule=none");
    }
    let solvent = read(dimers("mol", |k| if k < 4 { 0 } else { k / 2 }.to_string()), "");
    assert_eq!(firsts(solvent.frames()[0])[..6], [0, 1, 2, 3, 4, 4]);
    assert!(read(dimers("molecules", |k| (k / 2).to_string()), "").warnings.is_empty());
}

#[test]
fn gsd_gives_molecules_by_its_bonds_and_bodies() {
    let reading = read(file("bonded.gsd"), "");
    assert!(reading.frames().into_iter().all(|frame| firsts(frame) == [0, 0, 0, 3, 3, 5, 6, 6]));
    assert!(read(file("bonded.gsd"), "columns=molecule=none").frames()[0].attribute(Molecule).is_none());
}

#[test]
fn every_topology_gives_the_molecules_and_what_else_it_has() {
    for (name, first, has_charges) in
        [("gromacs.pdb", "C1", false), ("parmed.psf", "OPLS_0", true), ("mix.top", "CH3", true)]
    {
        let options = ReadOptions { topology: Some(path(name)), attributes: vec![Mass], ..options("") };
        let reading = finish(Reader::open(&path("gromacs.xtc"), &options).unwrap()).unwrap();
        let frame = reading.frames()[2];
        assert_eq!((firsts(frame), species(frame)[0]), (MIXTURE.to_vec(), first), "{name}");
        assert_eq!(frame.attribute(Charge).map(|all| [all[4], all[17]]), has_charges.then_some([-0.8476, -1.0]));
        let carbon = if has_charges { 15.035 } else { 12.011 };
        assert_near(&[0, 4, 16].map(|at| frame.attribute(Mass).unwrap()[at]), &[carbon, 15.999, 22.99], 1e-3);
    }
    // GRO has no bonds, so each residue is a molecule.
    for reading in [
        with("gromacs.xtc", file("gromacs.gro"), "species=element").unwrap(),
        read(file("gromacs.gro"), "species=element"),
    ] {
        assert_eq!(firsts(reading.frames()[0]), [&[0, 0, 2, 2], &MIXTURE[4..]].concat());
        assert_eq!(species(reading.frames()[0])[14..], ["H", "H", "Na", "Cl"]);
    }
    // The data file and the dump are not in the order of the ids.
    let dump = read(file("lammps.dump"), "");
    for trajectory in ["lammps.dcd", "atom.bin", "lammps.h5md.gz"] {
        let reading = with(trajectory, file("lammps.data"), "").unwrap();
        let (ours, theirs) = (reading.frames()[2], dump.frames()[2]);
        assert_eq!(
            (firsts(ours), species(ours), ours.attribute(Charge)),
            (WATERS.to_vec(), species(theirs), theirs.attribute(Charge))
        );
        assert!(reading.warnings.is_empty());
    }
}

#[test]
fn the_residues_of_a_protein_are_joined_without_conect() {
    let residues = [
        "ALA A   1",
        "GLY A   2",
        "GLY A   3",
        "ALA A   4",
        "ALA B   4",
        "SER B   5",
        "HOH B   6",
        "HOH B   7",
        "ALA B   8",
    ];
    let row = |k: usize| format!("ATOM  {:5}  {:3} {}\n", k + 1, if k == 5 { "OXT" } else { "CA" }, residues[k / 2]);
    let reading = with("gromacs.xtc", String::from_iter((0..18).map(row)), "").unwrap();
    assert_eq!(firsts(reading.frames()[0]), [0, 0, 0, 0, 0, 0, 6, 6, 8, 8, 8, 8, 12, 12, 14, 14, 16, 16]);
}

#[test]
fn a_topology_that_does_not_fit_is_refused() {
    let data = String::from_utf8(file("lammps.data")).unwrap();
    let cases: [(&str, &[u8], &str); 9] = [
        ("gromacs.xtc", data.as_bytes(), "has 18 atoms, but the topology has 14"),
        ("atom.bin", b"ATOM      1  OW  SOL     1\n", "the topology has no atom"),
        ("lammps.dcd", &data.as_bytes()[..data.find("Velocities").unwrap()], "ends before"),
        ("lammps.dcd", &data.replace("-0.8 9", "minus 9").into_bytes(), "line 38: 'minus' is not a charge"),
        ("lammps.dcd", &file("parmed.psf")[..1580], "ends before"),
        ("lammps.dcd", &file("gromacs.trr"), "none of the topologies"),
        ("lammps.dcd", b"#include \"absent.itp\"\n", "grompp -pp"),
        ("lammps.dcd", b"#include \"topology\"\n", "include each other"),
        ("lammps.dcd", b"[moleculetype]\nA 1\n[atoms]\n1 A 1 A A\n[molecules]\nA 999999999999\n", "the limit is"),
    ];
    for (trajectory, topology, words) in cases {
        let message = with(trajectory, topology, "").err().expect(words).to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn centres_are_those_that_lammps_computes() {
    // Each row is a molecule's centre, its velocity and the force on it, from `compute chunk/atom`.
    let text = String::from_utf8(file("centres.txt")).unwrap();
    let rows =
        text.lines().rev().take(4).map(|row| Vec::from_iter(row.split_whitespace().map(|x| x.parse::<f64>().unwrap())));
    let mut rows = Vec::from_iter(rows);
    rows.reverse();
    let column = |at: usize| Vec::from_iter(rows.iter().flat_map(|row| &row[at..at + 3]).copied());

    let reading = read(file("lammps.dump"), "centres velocities forces");
    let last = reading.frames()[2];
    assert_near(&last.positions()[..12], &column(1), 1e-6);
    assert_near(&last.velocities().unwrap()[..12], &column(4), 1e-6);
    assert_near(&last.attribute(Force).unwrap()[..12], &column(7), 1e-5);
    assert_eq!(
        (species(last)[3..].to_vec(), last.ids()),
        (vec!["HW*2+OW", "Ar", "Ar"], Some(&[1, 4, 7, 10, 13, 14][..]))
    );
    assert!([Charge, Mass, Molecule].iter().all(|&own| last.attribute(own).is_none()) && reading.warnings.is_empty());
    // These are wrapped atom by atom, so that the box cuts molecules.
    for trajectory in ["lammps.dcd", "atom.bin"] {
        let reading = with(trajectory, file("lammps.data"), "centres species=none no-ids").unwrap();
        assert_images(reading.positions()[2], last, 1e-5);
        assert!(reading.frames()[2].species().is_none() && reading.ids()[2].is_none());
    }
}

#[test]
fn centres_have_the_kinds_and_the_charges_of_their_molecules() {
    let reading = with("gromacs.trr", file("parmed.psf"), "centres").unwrap();
    let first = reading.frames()[0];
    assert_eq!(species(first), ["ETA+ETB", "SOL", "SOL", "SOL", "SOL", "NA", "CL"]);
    assert_eq!(first.attribute(Charge), Some(&[0.0, 0.0, 0.0, 0.0, 0.0, 1.0, -1.0][..]));
    assert_near(&first.positions()[..1], &[2.06], 1e-4);
    let guessed = read(file("gromacs.gro"), "centres");
    assert_near(&guessed.positions()[0][6..], &first.positions()[3..], 1e-3);
    guessed.warns("the masses are those of the elements");
}

#[test]
fn a_chain_may_be_longer_than_the_box() {
    let rows = String::from_iter((0..8).rev().map(|k| format!("{} 1 1 {} 0.1 0.7\n", k + 1, (1 + 2 * k) % 9)));
    let text = crate::lammps::frame(0, "pp pp pp\n0 9\n0 9\n0 9", &format!("id mol type x y z\n{rows}9 2 1 4 0.1 0.7"));
    assert_eq!(read(text, "centres").positions(), [[8.0, 4.0]]);
}

#[test]
fn centres_say_what_they_lack() {
    let atoms = dump(0, "id mol type x y z", "1 1 1 1 1 1\n2 1 2 2 1 1\n3 2 1 3 3 3\n");
    refused(&atoms, "centres", &["needs masses", "--columns mass=none"]);
    assert_eq!(read(&atoms, "centres columns=mass=none").positions(), [[1.5, 1.0, 1.0, 3.0, 3.0, 3.0]]);
    refused(file("gromacs.xtc"), "centres", &["needs molecules", "--topology"]);
    refused("t,x,mol,mass\n0,1,1,0\n0,2,2,1\n", "centres", &["a molecule has no mass"]);
    let water = read("3\nProperties=species:S:1:pos:R:1:residuenumbers:I:1\nO 0 1\nH 17.007 1\nCl 5 2\n", "centres");
    assert_near(water.positions()[0], &[1.008, 5.0], 1e-12);
    water.warns("the masses are those of the elements");
}
