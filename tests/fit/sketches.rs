//! Sketch files, slices, checkpoints and live streams, through the command.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use pairlaw::{Fit, Given, Model, Sketch};

use crate::command::{Folder, table};
use crate::world::*;

impl Folder {
    fn fit(&self, call: &str) -> Fit {
        serde_json::from_value(self.json(&format!("fit {call}"))).unwrap()
    }

    #[track_caller]
    fn succeeds(&self, call: &str) {
        let done = self.run(call);
        assert_eq!(done.status, 0, "{}", done.err);
    }

    /// A fit that has been given some frames on a pipe, and waits for more.
    fn live(&self, options: &str, frames: usize) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pairlaw"));
        command.current_dir(self.0.path()).args(["fit", "-"]).args(options.split(' '));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        child.stdin.as_mut().unwrap().write_all(table(&SWARM.run(1)[..frames]).as_bytes()).unwrap();
        child
    }
}

fn next_fit(lines: &mut impl BufRead) -> Fit {
    serde_json::from_str(&lines.lines().next().unwrap().unwrap()).unwrap()
}

#[test]
fn a_saved_sketch_gives_the_same_fit() {
    let folder = Folder::new();
    for (input, given) in
        [("swarm.csv --confinement radial", "--nu 0.002"), ("LIQUID --equilibrium --cutoff 2.5", "--kt 1.2")]
    {
        folder.succeeds(&format!("sketch {input} -o a.sketch"));
        assert_eq!(folder.fit(&format!("a.sketch {given}")), folder.fit(&format!("{input} {given}")));
    }
    assert_eq!(folder.json("inspect a.sketch")["data"]["frames"], 61);
}

#[test]
fn slices_of_one_run_merge_into_the_whole_in_any_order() {
    let folder = Folder::new();
    for (input, step) in [("swarm.csv", ""), ("swarm.csv", ":2"), ("LIQUID --equilibrium", "")] {
        for (name, frames) in [("a", ":14"), ("b", "14:30"), ("c", "30:")] {
            folder.succeeds(&format!("sketch {input} --frames {frames}{step} -o {name}"));
        }
        folder.succeeds("merge c a -o a --force");
        let (merged, whole) = (folder.fit("a b"), folder.fit(&format!("{input} --frames :{step}")));
        assert_below(error(&merged, force(&whole)), 1e-4);
        assert_eq!((merged.data.runs, merged.data.frames, merged.data.pairs), (1, whole.data.frames, whole.data.pairs));
        assert_below((merged.data.duration - whole.data.duration).abs(), 1e-9);
    }
}

#[test]
fn sketches_that_do_not_go_together_are_refused() {
    let folder = Folder::new();
    for call in ["--frames :20 -o a", "--frames 15: -o b", "--cutoff 2 -o c"] {
        folder.succeeds(&format!("sketch swarm.csv {call}"));
    }
    folder.refuses("merge a b -o out", 1, &["b:", "same frames", "without overlap"]);
    folder.refuses("merge a c -o out", 1, &["c:", "cutoff", "same model"]);
    folder.refuses("merge a swarm.csv -o out", 1, &["swarm.csv", "not a sketch"]);
    folder.refuses("fit a --cutoff 2", 1, &["sketch the data again"]);
    folder.refuses("fit a --dt 2", 1, &["sketch the data again"]);
    folder.refuses("fit a --json a", 1, &["would overwrite"]);
    assert!(!folder.0.path().join("out").exists());
}

#[test]
fn damage_is_always_noticed() {
    let bytes = sketch(Model::default(), &[SWARM.run(1)[..3].to_vec()]).to_bytes().unwrap();
    for at in (0..40).chain((40..bytes.len()).step_by(9973)) {
        let mut flipped = bytes.clone();
        flipped[at] ^= 0x40;
        assert!(Sketch::read(&flipped[..]).is_err() && Sketch::read(&bytes[..at]).is_err(), "at {at}");
    }
    assert!(Sketch::read(&bytes[..100]).unwrap_err().to_string().contains("damaged: it ends early"));
}

#[test]
fn a_checkpoint_survives_a_kill_and_knows_its_data() {
    let folder = Folder::new();
    let mut child = folder.live("--checkpoint saved --every 100", 25);
    for _ in (0..600).take_while(|_| !folder.0.path().join("saved").exists()) {
        std::thread::sleep(Duration::from_millis(100));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(folder.fit("saved").data.frames, 24);

    let before = fs::read(folder.0.path().join("saved")).unwrap();
    folder.write("other.csv", &table(&SWARM.run(2)));
    folder.write("short.csv", &table(&SWARM.run(1)[..9]));
    folder.refuses("fit other.csv --checkpoint saved", 1, &["other data"]);
    folder.refuses("fit short.csv --checkpoint saved", 1, &["other data"]);
    folder.refuses("fit swarm.csv --checkpoint saved --cutoff 3", 1, &["other options"]);
    folder.refuses("fit swarm.csv --checkpoint other.csv", 1, &["not a sketch"]);
    assert_eq!(fs::read(folder.0.path().join("saved")).unwrap(), before);
    for _ in 0..2 {
        assert_eq!(folder.fit("swarm.csv --checkpoint saved"), fit(SWARM.run(1), Given::default()));
    }
}

#[cfg(unix)]
#[test]
fn fits_come_while_the_pipe_is_open_and_after_ctrl_c() {
    let folder = Folder::new();
    let mut child = folder.live("--every 10", 21);
    let mut lines = BufReader::new(child.stdout.take().unwrap());
    assert_eq!([next_fit(&mut lines).data.frames, next_fit(&mut lines).data.frames], [10, 20]);
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    let last = next_fit(&mut lines);
    assert_eq!((last.data.frames, last.warnings.concat().contains("interrupted")), (20, true));
    assert!(child.wait().unwrap().success());
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_leaves_the_earlier_file_whole() {
    let folder = Folder::new();
    folder.succeeds("sketch swarm.csv --frames :3 -o a");
    let (before, limited) =
        (fs::read(folder.0.path().join("a")).unwrap(), "trap '' XFSZ; ulimit -f 16; \"$0\" sketch swarm.csv -o a");
    let done = Command::new("sh")
        .current_dir(folder.0.path())
        .args(["-c", limited, env!("CARGO_BIN_EXE_pairlaw")])
        .output()
        .unwrap();
    assert!(done.status.code() == Some(1) && String::from_utf8_lossy(&done.stderr).contains("cannot write"));
    assert_eq!(
        (fs::read(folder.0.path().join("a")).unwrap(), fs::read_dir(folder.0.path()).unwrap().count()),
        (before, 2)
    );
}
