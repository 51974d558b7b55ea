//! The command, as a user or a script runs it.

use std::fmt::Write;
use std::fs;

use assert_cmd::cargo::cargo_bin_cmd;
use pairlaw::{Fit, Frame, Given};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::world::*;

const LIQUID: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/liquid.lammpstrj");

pub struct Folder(pub TempDir);

pub struct Outcome {
    pub status: i32,
    pub out: String,
    pub err: String,
}

pub fn table(frames: &[Frame]) -> String {
    let mut table = String::from("time,id,x,y\n");
    for frame in frames {
        for (id, x) in frame.ids().unwrap().iter().zip(frame.positions().chunks(2)) {
            writeln!(table, "{},{id},{},{}", frame.time(), x[0], x[1]).unwrap();
        }
    }
    table
}

impl Folder {
    /// Holds `swarm.csv`.
    pub fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("swarm.csv", &table(&SWARM.run(1)));
        folder
    }

    pub fn write(&self, name: &str, content: &str) {
        fs::write(self.0.path().join(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn pipe(&self, call: &str, input: impl Into<Vec<u8>>) -> Outcome {
        let words = call.split(' ').map(|word| if word == "LIQUID" { LIQUID } else { word });
        let done =
            cargo_bin_cmd!("pairlaw").current_dir(self.0.path()).args(words).write_stdin(input).output().unwrap();
        let [out, err] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: done.status.code().unwrap(), out, err }
    }

    pub fn run(&self, call: &str) -> Outcome {
        self.pipe(call, "")
    }

    #[track_caller]
    pub fn json(&self, call: &str) -> Value {
        let done = self.run(&format!("{call} --json -"));
        assert_eq!(done.status, 0, "{}", done.err);
        serde_json::from_str(&done.out).unwrap()
    }

    #[track_caller]
    pub fn refuses(&self, call: &str, status: i32, words: &[&str]) {
        let done = self.run(call);
        assert_eq!((done.status, done.out.as_str()), (status, ""), "{}", done.err);
        assert!(words.iter().all(|word| done.err.contains(word)), "{}", done.err);
    }
}

#[test]
fn the_first_command_of_the_readme_prints_the_force() {
    let done = Folder::new().run("fit LIQUID --equilibrium --kt 1.2");
    assert!(done.out.starts_with("p(X) ∝ exp(−Σ_{i<j} Ψ(r_ij) / kT)"), "{}", done.out);
    assert!(
        ["256 in 3-D", "61 in 1 run", "not yet stationary", "95% band"].iter().all(|words| done.out.contains(words))
    );
    let row = done.out.lines().find_map(|line| line.trim_start().strip_prefix("1  ")).unwrap();
    assert_below((row.split_whitespace().next().unwrap().parse::<f64>().unwrap() + 24.0).abs(), 1.5);
}

#[test]
fn json_is_the_fit_of_the_library_from_a_file_or_a_pipe() {
    let (folder, library) = (Folder::new(), fit(SWARM.run(1), Given::default()));
    let json = folder.json("fit swarm.csv --partners all --threads 1");
    assert_eq!(json, serde_json::to_value(&library).unwrap());
    assert_eq!(
        (&json["data"]["pairs"], &json["data"]["particles"]),
        (&json!(41 * 1770), &json!({"min": 60, "max": 60}))
    );
    assert_eq!((&json["model"]["coupling"], &json["model"]["cutoff"]), (&json!("mean"), &Value::Null));
    let piped = folder.pipe("fit - --json -", folder.read("swarm.csv"));
    assert_eq!(serde_json::from_str::<Fit>(&piped.out).unwrap(), library);
}

#[test]
fn options_reach_the_fit() {
    let json = Folder::new()
        .json("fit swarm.csv swarm.csv --frames 10:30:2 --dt 1 --no-ids --nu 1e-4 --box 50 --cutoff 9 --coupling mean");
    assert_eq!(
        (&json["data"]["runs"], &json["data"]["frames"], &json["data"]["ids"]),
        (&json!(2), &json!(20), &json!(false))
    );
    assert_eq!((&json["data"]["duration"], &json["data"]["box"]), (&json!(36.0), &json!([50.0, 50.0])));
    assert_eq!((&json["model"]["coupling"], &json["model"]["cutoff"]), (&json!("mean"), &json!(9.0)));
    assert_eq!(json["nu"], json!({"value": 1e-4, "sd": null, "estimated": false}));
}

#[test]
fn files_are_written_beside_the_text_and_may_be_written_again() {
    let folder = Folder::new();
    for _ in 0..2 {
        let done = folder.run("fit swarm.csv --json fit.json --csv fit.csv");
        assert!(done.status == 0 && done.out.starts_with("dX_i = −(1/N) Σ_j φ(r_ij)"), "{}", done.err);
    }
    let (fit, csv): (Fit, _) = (serde_json::from_str(&folder.read("fit.json")).unwrap(), folder.read("fit.csv"));
    let (kernel, row): (_, Vec<&str>) = (fit.kernel(), csv.lines().nth(200).unwrap().split(',').collect());
    assert!(csv.starts_with("r,phi,low,high,potential,rho,observed,potential_low,potential_high\n"));
    assert_eq!([7, 8].map(|k| row[k].parse().ok()), [kernel.potential_low[199], kernel.potential_high[199]]);
    assert_eq!((row[0].parse().ok(), row[1].parse().ok(), row[6]), (Some(kernel.r[199]), kernel.phi[199], "true"));
}

#[test]
fn inspect_says_what_was_read() {
    let folder = Folder::new();
    let json = folder.json("inspect LIQUID --timestep 0.005");
    assert_eq!(
        (&json["data"]["frames"], &json["data"]["duration"], &json["warnings"]),
        (&json!(61), &json!(90.0), &json!([]))
    );
    let text = folder.run("inspect swarm.csv").out;
    assert!(
        ["time=time", "60 in 2-D, with identities", "0.05 apart", "open"].iter().all(|words| text.contains(words)),
        "{text}"
    );
}

#[test]
fn bad_input_is_status_one_and_a_wrong_call_two() {
    let folder = Folder::new();
    folder.write("bad.csv", "time,id,x,y\n0,1,0.5,0.5\n0,2,oops,1\n");
    folder.refuses("fit bad.csv", 1, &["bad.csv", "line 3", "oops"]);
    folder.refuses("fit missing.csv", 1, &["missing.csv"]);
    folder.refuses("fit LIQUID --equilibrium --cutoff 5", 1, &["liquid.lammpstrj, frame 0", "--cutoff 3.57"]);
    folder.refuses("fit swarm.csv --frames :1", 1, &["swarm.csv", "single frame"]);
    folder.refuses("fit swarm.csv --json nowhere/fit.json", 1, &["nowhere/fit.json", "cannot write"]);
    for call in
        ["fit", "fit swarm.csv --nu -1", "fit swarm.csv --dt nan", "fit swarm.csv --kt 1", "fit swarm.csv --frames x"]
    {
        folder.refuses(call, 2, &["error"]);
    }
}

#[test]
fn every_command_has_examples_and_completions() {
    let folder = Folder::new();
    for command in ["fit", "inspect", "sketch", "merge", "simulate", "check", "completions"] {
        let help = folder.run(&format!("{command} --help")).out;
        assert!(help.split_once("Examples:").unwrap().1.contains(&format!("pairlaw {command} ")), "{help}");
    }
    for shell in ["bash", "zsh", "fish"] {
        assert!(folder.run(&format!("completions {shell}")).out.contains("no-ids"));
    }
}

/// Its frames are 300 steps of the simulation apart, and their steps look like the noise of a stepped model.
#[test]
fn a_liquid_is_no_stepped_model_when_the_equilibrium_is_forgotten() {
    let verdict = &Folder::new().json("fit LIQUID")["verdict"];
    assert!(verdict["status"] == "misfit" && verdict["reasons"].to_string().contains("--equilibrium"), "{verdict}");
}
