//! The table for LAMMPS. `benches/lammps_table.py` runs LAMMPS itself with it.

use pairlaw::{Coupling, Fit, Kernel, Simulation};

use crate::checks::with_force;
use crate::command::Folder;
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
