//! What an output may replace.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::command::{Folder, table};
use crate::world::*;

/// Each call that writes a file, up to the file's name. They are of different kinds, but for `sketch` and `merge`.
const WRITERS: [&str; 10] = [
    "fit small.csv --json",
    "fit small.csv --csv",
    "fit small.csv --arrays",
    "fit small.csv --report",
    "fit small.csv --lammps-table",
    "inspect small.csv --json",
    "check fit.json small.csv --repeats 8 --json",
    "simulate --phi r --particles 5 --frames 3 --format csv -o",
    "sketch small.csv -o",
    "merge small.sketch -o",
];

impl Folder {
    /// Also holds `small.csv`, with its fit and its sketch.
    fn with_results() -> Self {
        let folder = Self::new();
        folder.write("small.csv", &table(&World { particles: 20, frames: 12, ..SWARM }.run(1)));
        folder.writes("sketch small.csv -o small.sketch");
        folder.writes("fit small.sketch --json fit.json");
        folder
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    #[track_caller]
    fn writes(&self, call: &str) {
        let done = self.run(call);
        assert_eq!(done.status, 0, "{call}: {}", done.err);
    }

    /// The call is refused, and no file changes.
    #[track_caller]
    fn keeps(&self, call: &str, cause: &str) {
        let before = contents(self.0.path());
        self.refuses(call, 1, &[cause, "would overwrite", "--force"]);
        assert!(contents(self.0.path()) == before, "{call}");
    }
}

fn contents(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| contents(&entry.unwrap().path())).collect(),
        Err(_) => [(path.into(), fs::read(path).unwrap())].into(),
    }
}

#[test]
fn an_output_replaces_an_empty_file_and_its_own_kind_but_no_other() {
    let folder = Folder::with_results();
    for (k, writer) in WRITERS.iter().enumerate() {
        folder.write(&k.to_string(), "");
        (0..2).for_each(|_| folder.writes(&format!("{writer} {k}")));
    }
    for (k, writer) in WRITERS.iter().enumerate() {
        for other in (0..WRITERS.len()).filter(|&other| other != k && other.min(k) < 8) {
            folder.keeps(&format!("{writer} {other}"), &format!("{other}: this file"));
        }
    }
    folder.writes("sketch small.csv --frames :5 -o 9");
    folder.writes("merge small.sketch -o 8");
    folder.writes("fit swarm.csv --json 0 --csv 1 --arrays 2 --report 3 --lammps-table 4");
}

#[test]
fn data_and_files_that_cannot_be_understood_are_replaced_only_by_force() {
    let folder = Folder::with_results();
    let fit = folder.read("fit.json");
    let texts = [
        ("unknown.csv", "when,fish,east,north\n0,1,0.5,0.5\n"),
        ("polar.csv", "r,phi\n1,0.5\n"),
        ("own.json", r#"{"data": [1, 2], "warnings": [], "format": 1, "verdict": "guilty"}"#),
        ("history.jsonl", &fit.repeat(2)),
        ("page.html", "<!DOCTYPE html><title>On pairlaw</title>"),
        ("blank.txt", "\n"),
    ];
    texts.iter().for_each(|(name, text)| folder.write(name, text));
    fs::copy(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/samples/mixture.npz"), folder.file("own.npz")).unwrap();
    folder.writes("sketch small.csv --checkpoint saved -o small.sketch");
    for writer in WRITERS {
        for name in texts.map(|(name, _)| name).into_iter().chain(["swarm.csv", "own.npz", "saved"]) {
            folder.keeps(&format!("{writer} {name}"), &format!("{name}: this file"));
        }
        folder.write("forced", "mine");
        folder.writes(&format!("{writer} forced --force"));
        assert_ne!(fs::read(folder.file("forced")).unwrap(), b"mine");
    }
}

#[test]
fn nothing_that_the_call_reads_is_replaced() {
    let folder = Folder::with_results();
    fs::create_dir(folder.file("run")).unwrap();
    for k in 0..3 {
        folder.writes(&format!("simulate --phi r --particles 9 --frames 1 -o run/f_{k}.csv"));
    }
    folder.write("points.csv", "x,y\n1,0\n0,1\n");
    folder.writes("fit small.sketch --csv force.csv");
    folder.writes("sketch swarm.csv --frames :3 -o more.sketch");
    for call in [
        "fit small.csv --csv ./small.csv",
        "fit run --json run/f_1.csv",
        "inspect run --json run/../run/f_2.csv",
        "fit small.csv --at points.csv --arrays points.csv",
        "fit force.csv --columns time=rho,pos=r --csv force.csv",
        "fit small.csv --checkpoint saved --json saved",
        "sketch small.csv --checkpoint saved -o ./saved",
        "sketch small.sketch swarm.csv -o small.sketch",
        "merge small.sketch more.sketch -o small.sketch",
        "check fit.json small.csv --json fit.json",
        "simulate fit.json --format csv -o fit.json",
        "simulate --phi r --start run/f_0.csv -o run/f_0.csv",
        "simulate --phi r --start run -o run/f_0.csv",
    ] {
        folder.keeps(call, "this call reads this file");
    }
    (0..2).for_each(|_| folder.writes("inspect run --json run/summary.json"));
    (0..2).for_each(|_| folder.writes("sketch small.csv --checkpoint saved -o out"));
    folder.writes("merge small.sketch more.sketch -o small.sketch --force");
    assert_eq!(folder.json("inspect small.sketch")["data"]["frames"], 15);
}

#[test]
fn a_sketch_is_not_lost_when_the_name_of_the_output_is_forgotten() {
    let folder = Folder::new();
    for (k, frames) in [":3", "3:6", "6:9"].into_iter().enumerate() {
        folder.writes(&format!("sketch swarm.csv --frames {frames} -o run{k}"));
    }
    for call in ["merge -o run0 run1 run2", "merge run1 --output run0 run2", "sketch -o run0 run1 run2"] {
        folder.keeps(call, "run0: this sketch holds frames that the inputs do not");
    }
    ["run0 run1", "run0 run1", "run0 run1 run2"].iter().for_each(|runs| folder.writes(&format!("merge -o all {runs}")));
    folder.keeps("merge -o all run0 run1", "holds frames");
    folder.writes("merge run0 run1 -o all");
    folder.writes("merge --force -o run0 run1 run2");
    folder.writes("sketch -o run0 swarm.csv --frames :2");
}

#[test]
fn a_simulated_species_is_no_formula_in_a_spreadsheet() {
    let out = Folder::new().run("simulate --phi r --species =1+1=1,-1=1,@A=1 --frames 1").out;
    let mut reader = csv::Reader::from_reader(out.as_bytes());
    let mut names = Vec::from_iter(reader.records().map(|row| row.unwrap()[3].to_owned()));
    names.sort();
    assert_eq!(names, ["'=1+1", "'@A", "-1"]);
}

#[cfg(unix)]
#[test]
fn links_and_redirection_hide_no_file() {
    let folder = Folder::with_results();
    std::os::unix::fs::symlink("small.sketch", folder.file("soft")).unwrap();
    fs::hard_link(folder.file("small.sketch"), folder.file("hard")).unwrap();
    for call in ["soft -o small.sketch", "small.sketch -o soft", "hard -o small.sketch", "soft -o hard"] {
        folder.keeps(&format!("merge {call}"), "this call reads this file");
    }
    folder.writes("sketch small.csv --frames :5 -o soft");
    assert!(folder.file("soft").is_symlink() && folder.json("inspect small.sketch")["data"]["frames"] == 5);

    folder.writes("fit small.csv --csv force.csv");
    let done = Command::new(env!("CARGO_BIN_EXE_pairlaw"))
        .current_dir(folder.0.path())
        .args("fit - --columns time=rho,pos=r --csv force.csv".split(' '))
        .stdin(File::open(folder.file("force.csv")).unwrap())
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&done.stderr).contains("force.csv: this call reads this file"));
}

#[cfg(unix)]
#[test]
fn a_checkpoint_does_not_replace_a_pipe() {
    let folder = Folder::new();
    assert!(Command::new("mkfifo").arg(folder.file("pipe")).status().unwrap().success());
    folder.refuses("fit swarm.csv --checkpoint pipe", 1, &["pipe: this is a pipe or a device"]);
}

/// The label says whether a checkpoint is of this call. It has a fingerprint of the frames, with their velocities.
#[test]
fn a_checkpoint_has_the_label_that_the_first_release_gave_it() {
    let folder = Folder::new();
    let row = |t: i32, id: i32| format!("{t},{id},{}.5,{}.25\n", id * id + t * id, t - id);
    let rows: String = (0..8).flat_map(|t| (1..4).map(move |id| row(t, id))).collect();
    folder.write("moving.csv", &format!("t,id,x,vx\n{rows}"));
    (0..2).for_each(|_| folder.writes("sketch moving.csv --order 2 --frames 1:7 --checkpoint saved -o out"));
    let (_, label) = pairlaw::Sketcher::read(File::open(folder.file("saved")).unwrap()).unwrap();
    assert_eq!(label, br#"[[8,16050228055407774189]," Selection { start: 1, end: 7, step: 1 } true"]"#);
}

#[test]
fn a_simulation_replaces_only_frames_that_it_writes_again() {
    let folder = Folder::new();
    for name in ["run.csv", "run.xyz"] {
        let call = |rest: &str| format!("simulate --phi r --particles 300 -o {name} {rest}");
        ["--frames 5", "--frames 5", "--frames 7"].into_iter().for_each(|rest| folder.writes(&call(rest)));
        assert_eq!(folder.json(&format!("inspect {name}"))["data"]["frames"], 7);
        for rest in ["--frames 6", "--frames 7 --seed 1", "--frames 7 --nu 0.2"] {
            folder.keeps(&call(rest), "does not hold the frames of this simulation");
        }
        let edited = folder.read(name).trim_end().to_owned() + "1\n";
        folder.write(name, &edited);
        folder.keeps(&call("--frames 7"), "does not hold the frames of this simulation");
    }
}

/// Never make the fixture again. Its arrays lack the two large matrices.
#[test]
fn outputs_of_the_first_release_count_as_earlier_outputs() {
    let folder = Folder::with_results();
    let saved = File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/formats/outputs-2.zip")).unwrap();
    zip::ZipArchive::new(saved).unwrap().extract(folder.0.path()).unwrap();
    folder.writes("fit small.csv --json fit --csv csv --arrays arrays --report report --lammps-table table");
    folder.writes("inspect small.csv --json inspect");
    folder.writes("check fit.json small.csv --repeats 8 --json check");
    folder.writes("sketch small.csv -o sketch");
}
