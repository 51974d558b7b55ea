//! The tables for simulators, and their units. `benches/tables.py` runs the simulators themselves with them.

use pairlaw::{Coupling, Fit, Kernel, Simulation, Units};
use serde_json::{Value, json};

use crate::checks::with_force;
use crate::command::Folder;
use crate::report::edited;
use crate::world::assert_below;

/// r, the energy and the force.
fn rows(table: &str, keyword: &str) -> Vec<[f64; 3]> {
    let mut lines = table.lines().skip_while(|line| *line != keyword).skip(1);
    let count = lines.next().unwrap().split(' ').nth(1).unwrap().parse().unwrap();
    lines.skip(1).take(count).map(|line| [1, 2, 3].map(|k| line.split(' ').nth(k).unwrap().parse().unwrap())).collect()
}

#[test]
fn the_table_holds_the_fitted_force_with_a_safe_core() {
    let folder = Folder::new();
    folder.write("lj.table", &format!("{}\n1 2 3\n4 5 6\n", pairlaw::LAMMPS_HEADER));
    let fit: Fit =
        serde_json::from_value(folder.json("fit LIQUID --equilibrium --kt 1.2 --lammps-table lj.table")).unwrap();
    let (table, law) =
        (rows(&folder.read("lj.table"), "PAIR"), Simulation::from_fit(&fit, None).unwrap().system.kernels);
    assert_eq!((table.len(), table[1999][1]), (2000, 0.0));
    for pair in table.windows(2) {
        let ([r, energy, force], [next, lower, weaker]) = (pair[0], pair[1]);
        assert_below(((energy - lower) / (next - r) - force.midpoint(weaker)).abs(), 5e-3 * (1.0 + force.abs()));
        assert_below((force + law[0].1.at(&[r])[0]).abs(), 1e-3 * (1.0 + force.abs()));
        assert!(r > 1.05 || force > weaker, "the core weakens at {r}");
        assert!(r < 0.95 || (force + fit.kernel().at(r).unwrap()).abs() < 1e-6);
    }
    assert!(table[0][0] < 0.01 && table[0][1] > 100.0 * 1.2);

    // Species: a section for each pair, and names that cannot end their comment.
    let pairs = [["a\nquit", "a\nquit"], ["a\nquit", "b"], ["b", "a\nquit"], ["b", "b"]];
    let mut mixed = fit.clone();
    mixed.kernels = Vec::new();
    for (pair, size) in pairs.into_iter().zip([1.0, 2.0, 2.0, 3.0]) {
        mixed.kernels.extend(with_force(fit.clone(), |r| size * r).kernels);
        mixed.kernels.last_mut().unwrap().between = Some(pair.map(String::from));
    }
    mixed.model.coupling = Coupling::Mean;
    let table = mixed.to_lammps_table().unwrap();
    assert!(!table.contains("\nquit") && !table.contains("PAIR_2_1") && table.contains("pair_coeff 1 2 FILE PAIR_1_2"));
    for (keyword, size) in [("PAIR_1_1", 1.0), ("PAIR_1_2", 2.0), ("PAIR_2_2", 3.0)] {
        let [r, _, force] = rows(&table, keyword)[1000];
        assert_below((256.0 * force + size * r).abs(), 1e-6);
    }

    let set = |kernel: &mut Kernel, size: f64| {
        let line = |size: f64| Vec::from_iter(kernel.r.iter().map(|r| Some(size * r)));
        (kernel.low, kernel.phi, kernel.high) = (line(size - 0.2), line(size), line(size + 0.2));
    };
    set(&mut mixed.kernels[1], 2.0);
    set(&mut mixed.kernels[2], 2.2);
    let [r, _, force] = rows(&mixed.to_lammps_table().unwrap(), "PAIR_1_2")[1000];
    assert_below((256.0 * force + 2.1 * r).abs(), 1e-6);
    set(&mut mixed.kernels[2], 2.5);
    assert!(mixed.to_lammps_table().unwrap_err().to_string().contains("not reciprocal. Fit with --no-ids"));
    mixed.model.coupling = Coupling::Neighbours;
    assert!(mixed.to_lammps_table().unwrap_err().to_string().contains("--coupling sum"));
}

#[test]
fn a_fit_that_lammps_cannot_express_is_still_saved() {
    let folder = Folder::new();
    let done = folder.run("fit swarm.csv --frames :8 --kernel general --json fit.json --lammps-table no.table");
    assert!(done.status == 1 && done.err.contains("Fit with --kernel radial"), "{}", done.err);
    assert!(folder.read("fit.json").contains("\"general\":true") && !folder.0.path().join("no.table").exists());
}

/// The liquid as a dump that names these units, from a frame on that is stationary.
fn dump(folder: &Folder, units: &str) -> String {
    let liquid = include_str!("../../fixtures/liquid.lammpstrj");
    let frames = String::from_iter(liquid.split_inclusive('\n').skip(30 * 265).take(8 * 265));
    folder.write(units, &format!("ITEM: UNITS\n{units}\n{frames}"));
    format!("{units} --equilibrium --cutoff 2.5")
}

#[test]
fn a_temperature_is_an_energy_in_the_units_of_the_data() {
    let folder = Folder::new();
    let real = dump(&folder, "real");
    let done = folder.run(&format!("fit {real} --temperature 144 --json j --csv c --report r --lammps-table t"));
    assert!(
        done.out.contains("real: r in Å, φ in kcal/mol/Å, its potential in kcal/mol; kT = 0.2862 kcal/mol is 144 K")
    );
    assert!(folder.read("c").lines().nth(9).unwrap().ends_with(",Å,kcal/mol/Å,kcal/mol"));
    assert!(
        folder.read("r").contains("force φ(r) in kcal/mol/Å") && folder.read("t").contains("pairlaw UNITS: real\n")
    );

    assert_eq!(folder.run(&format!("sketch {real} -o sketch")).status, 0);
    folder.refuses("fit sketch --temperature 144", 1, &["--units"]);
    let (named, plain): (Fit, Fit) =
        (serde_json::from_str(&folder.read("j")).unwrap(), serde_json::from_value(folder.json("fit sketch")).unwrap());
    assert_below((named.kernel().at(1.0).unwrap() / plain.kernel().at(1.0).unwrap() - 0.286_157).abs(), 1e-5);
    assert_eq!(folder.json("fit sketch --temperature 144 --units real")["kernels"], json!(named.kernels));

    // Boltzmann's constant, as LAMMPS's and GROMACS's own sources have it.
    let constants = [
        (Units::Real, 0.001_987_206_7),
        (Units::Metal, 8.617_343e-5),
        (Units::Cgs, 1.380_650_4e-16),
        (Units::Electron, 3.166_815_34e-6),
        (Units::Micro, 1.380_650_4e-8),
        (Units::Nano, 0.013_806_504),
        (Units::Gromacs, 0.008_314_462_6),
    ];
    constants.iter().for_each(|(units, own)| assert_below((units.boltzmann().unwrap() / own - 1.0).abs(), 1e-5));
}

#[test]
fn a_slip_of_units_does_not_pass_in_silence() {
    let folder = Folder::new();
    let [real, metal, lj] = ["real", "metal", "lj"].map(|units| dump(&folder, units));
    folder.refuses(&format!("fit {real} --kt 144"), 1, &["72463.6 K", "--temperature 144"]);
    folder.refuses(&format!("fit {lj} --temperature 1.2"), 1, &["kelvin", "--kt"]);
    folder.refuses(&format!("fit real {metal}"), 1, &["real, and others in metal"]);
    folder.refuses("fit real --temperature 144", 2, &["--equilibrium"]);
    folder.refuses(&format!("fit {real} --temperature 144 --kt 1"), 2, &["--kt"]);
    let warnings = folder.run(&format!("fit {real} --kt 1.2 --units metal")).err;
    assert!(warnings.contains("name the units real") && warnings.contains("13925.4 K"), "{warnings}");
    let warnings = folder.run("fit LIQUID --frames 30:34 --equilibrium --cutoff 2.5 --kt 144").err;
    assert!(warnings.contains("if 144 is in kelvin"), "{warnings}");
}

#[test]
fn each_simulator_gets_the_same_force_in_its_own_units() {
    let folder = Folder::new();
    let call = format!("fit {} --temperature 144 --gromacs-table t.xvg --hoomd-table t.json", dump(&folder, "real"));
    let mut fit: Fit = serde_json::from_value(folder.json(&call)).unwrap();
    let numbers = |line: &str| Vec::from_iter(line.split(' ').map(|word| word.parse::<f64>().unwrap()));
    let gromacs = Vec::from_iter(folder.read("t.xvg").lines().filter(|line| !line.starts_with('#')).map(numbers));
    assert!(gromacs[0][0] == 0.0 && gromacs.iter().all(|row| row.len() == 7) && gromacs.last().unwrap()[0] > 1.25);
    assert!(gromacs.iter().filter(|row| row[0] > 0.2501).all(|row| row[5..] == [0.0; 2]));
    let row = gromacs.iter().find(|row| row[0] > 0.0999).unwrap();
    assert_below((row[6] / fit.kernel().at(10.0 * row[0]).unwrap() + 41.84).abs(), 1e-6);

    let hoomd: Value = serde_json::from_str(&folder.read("t.json")).unwrap();
    let (pair, lammps) = (&hoomd["pairs"][0], rows(&fit.to_lammps_table().unwrap(), "PAIR"));
    assert_eq!((&pair["r_cut"], pair["params"]["F"].as_array().unwrap().len()), (&json!(2.5), 2000));
    let [r, energy, force] = lammps[799];
    assert_eq!(r, 1.0);
    assert_below((row[5] / energy - 4.184).abs(), 0.01);
    assert_below((pair["params"]["U"][800].as_f64().unwrap() - energy).abs(), 1e-9);
    assert_below((pair["params"]["F"][800].as_f64().unwrap() - force).abs(), 1e-9);

    // Coulomb's force is left to the simulator: here that between charges of 0.1 e, in half of a vacuum's strength.
    let charged = edited(&fit, |json| {
        let charges = json!([{"species": null, "mean": 0.1, "sd": 0.0}]);
        json["coulomb"] = json!({"strength": {"value": 332.0637 / 2.0, "sd": 1.0}, "charges": charges});
    });
    let table = charged.to_lammps_table().unwrap();
    assert_below((rows(&table, "PAIR")[799][2] - (force - 1.660_318)).abs(), 1e-3);
    assert!(table.contains("dielectric 2.00000") && table.contains("pair_coeff * * table FILE PAIR"));
    assert!(charged.to_gromacs_tables().unwrap()[0].1.contains("epsilon-r = 2.00000"));

    // LAMMPS has no nm and kJ/mol.
    fit.model.units = Some(Units::Gromacs);
    let converted = rows(&fit.to_lammps_table().unwrap(), "PAIR")[799];
    assert_below((converted[0] - 10.0).abs() + (converted[2] * 41.84 - force).abs(), 1e-8);
    fit.model.units = None;
    assert!(fit.to_gromacs_tables().unwrap_err().to_string().contains("--units"));
}

#[test]
fn gromacs_gets_a_file_for_each_pair_of_species() {
    let folder = Folder::new();
    let tracks = folder.run("simulate --phi r --species Na=8,Cl=8 --frames 12").out;
    folder.write("salt.csv", &tracks);
    folder.write("t_Cl_Cl.xvg", "mine");
    let call = "fit salt.csv --no-ids --nu 0.1 --units lj --gromacs-table";
    assert!(folder.run(&format!("{call} t.xvg")).err.contains("t_Cl_Cl.xvg: this file is not an earlier output"));
    assert_eq!(folder.read("t_Cl_Cl.xvg"), "mine");
    assert!(folder.run(&format!("{call} -")).err.contains("a file for each pair"));
    assert_eq!(folder.run(&format!("{call} u.xvg")).status, 0);
    let head = folder.read("u.xvg");
    let listed = head.lines().find_map(|line| line.strip_prefix("#   energygrp-table = ")).unwrap();
    let groups = Vec::from_iter(listed.split(' '));
    assert_eq!(groups.len(), 6);
    groups.chunks(2).for_each(|pair| assert!(folder.read(&format!("u_{}.xvg", pair.join("_"))).contains("Observed")));
}
