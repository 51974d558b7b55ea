use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::{agents, attempt, compressed, jsonl, lammps, npy, sample, table, tracking, trajectories, xyz};

#[test]
fn damaged_text_is_refused_or_keeps_the_guarantees() {
    let texts = [
        table::CLEAN,
        "# run step x0 x1\na 0 1,5 2\na 0 3 4\nb 0 5 6\nb 0 7 8\nb 5 9 1\n",
        "day,x1,y1,x2,y2\nday 1,1,2,3,4\nday 2,5,6,,8\n",
        "Step,AgentID,pos\n0,1,\"(np.float64(1.5), 2)\"\n0,2,[3 4]\n1,1,\n1,2,[5. 6.]\n",
        &agents::behaviorspace("[(list who xcor ycor)] of turtles", ["[[2 3 4] [1 1.5 2]]", "[[1 5 6]]"]),
        agents::WORLD,
        tracking::TRACKMATE,
        tracking::PETRACK,
        tracking::DEEPLABCUT,
        "time,id,lon,lat,well\n2024-01-01 10:00:01,1,5,50,a\n2024-01-01 10:00:02,2,6,51,a\n2024-01-01 11:00:01,1,5,52,b\n2024-01-01 11:00:03,2,7,51,b\n",
        jsonl::FRAMES,
        jsonl::AGENTS,
        xyz::PLAIN,
        xyz::EXTENDED,
        &lammps::dump([0, 10, 20]),
        &(lammps::frame(0, "xy xz yz pp pp pp\n0 9 1\n0 9 1\n0 9 1", "xs ys zs ix\n0 1 2 3\n4 5 6 7")
            + &lammps::frame(1, "abc origin pp pp pp\n0 8 0 0\n-4 1 0 0\n0 0 2 0", "x y z\n1 2 3")),
    ];
    damage(&texts.map(|text| text.as_bytes().to_vec()), 2000);
}

#[test]
fn damaged_large_files_are_refused_or_keep_the_guarantees() {
    let rows = |row: fn(u32) -> String| (0..600).map(row).collect::<String>();
    let atoms = format!("x y id{}", rows(|id| format!("\n{id}.25 -{id}.5 {id}")));
    let texts = [
        format!("t,x,id\n{}", rows(|row| format!("{},{row}.125,{}\n", row / 50, row % 50))),
        lammps::frame(0, "pp pp pp\n0 9\n0 9\n0 9", &atoms).repeat(2),
        format!("600\n\n{}", rows(|row| format!("A  {row}.5 1 -{row}\r\n"))).repeat(2),
    ];
    damage(&texts.map(String::into_bytes), 300);
}

#[test]
fn damaged_binary_data_is_refused_or_keeps_the_guarantees() {
    damage(&[npy::array("2, 2, 3, 2", 0..24), compressed::gzip(table::CLEAN), compressed::zstd(table::CLEAN)], 1000);
    let names = [
        "hoomd.gsd",
        "arrays.npz",
        "columns.npz",
        "long.parquet",
        "agents.parquet",
        "nested.parquet",
        "idtrackerai.h5",
        "cells.h5ad",
        "sheets.xlsx",
        "packed.nc",
        "sleap.h5",
        "records.h5",
    ];
    damage(&names.map(sample), 200);
}

#[test]
fn damaged_trajectories_are_refused_or_keep_the_guarantees() {
    let names = ["gromacs.xtc", "finest.xtc", "gromacs.trr", "gromacs.gro", "lammps.dcd", "lammps.bin", "bonded.gsd"];
    damage(&names.map(trajectories::file), 1000);
}

/// Reads each original `rounds` times, with random damage. `FUZZ=N` makes that N times as often.
fn damage(originals: &[Vec<u8>], rounds: usize) {
    let rounds = rounds * std::env::var("FUZZ").map_or(1, |factor| factor.parse().unwrap());
    let pieces = [
        "\n",
        "\"",
        ",",
        ";",
        " ",
        "#",
        "-",
        "0",
        "9",
        "e308",
        "nan",
        "µ",
        "[",
        "]",
        "(",
        ")",
        "{",
        ":",
        "=",
        "null",
        "\0",
        "ITEM: TIME",
        "18446744073709551615",
    ];
    let flags = [
        "",
        "",
        "dt=0.1",
        "timestep=2",
        "no-ids box=3",
        "frames=1:",
        "timeless",
        "centres",
        "columns=time=1,pos=2+3",
        "columns=pos=X",
    ];
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut accepted = 0;
    for original in originals.iter().cycle().take(rounds * originals.len()) {
        let mut bytes = original.clone();
        for _ in 0..random.random_range(1..4) {
            let at = random.random_range(0..=bytes.len());
            let end = bytes.len().min(at + random.random_range(0..3));
            match random.random_range(0..8) {
                0 => bytes.truncate(at),
                1 => drop(bytes.drain(at..end)),
                2..=4 => random.fill(&mut bytes[at..end]),
                _ => drop(bytes.splice(at..end, pieces[random.random_range(0..pieces.len())].bytes())),
            }
        }
        let flags = flags[random.random_range(0..flags.len())];
        match attempt(&bytes, flags) {
            Err(error) => assert!(error.to_string().starts_with("in"), "{error}"),
            Ok(reading) => {
                accepted += 1;
                assert!(reading.snapshots[0].starts_run);
                for pair in reading.snapshots.windows(2) {
                    assert_eq!(pair[0].frame.dimension(), pair[1].frame.dimension());
                    assert!(flags == "timeless" || pair[1].starts_run || pair[0].frame.time() < pair[1].frame.time());
                }
            }
        }
    }
    assert!(20 * accepted > rounds * originals.len(), "{accepted}");
}
