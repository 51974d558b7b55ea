use pairlaw::Result;
use pairlaw::read::Reader;

use crate::agents::WORLD;
use crate::lammps::dump;
use crate::npy::array;
use crate::{Reading, finish, options};

const FIRST: &[u8] = b"id,x,y\n1,1.5,2\n2,3,-4.25\n";
const SECOND: &[u8] = b"y,x,id\n8,7,2\n6,5,1\n";

/// Names and contents.
type Files<'a> = &'a [(&'a str, &'a [u8])];

fn folder(files: Files, flags: &str) -> Result<Reading> {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    finish(Reader::open(folder.path(), &options(flags))?)
}

#[test]
fn the_number_of_a_file_is_its_step() {
    let files = [("a1_10.csv", SECOND), ("a1_2.csv", FIRST), ("a1_26.csv", FIRST), (".hidden_3", b""), ("README", b"")];
    let reading = folder(&files, "timestep=0.5").unwrap();
    assert_eq!((reading.times(), reading.starts()), (vec![1.0, 5.0, 13.0], vec![true, false, false]));
    assert_eq!(reading.positions()[1], [5.0, 6.0, 7.0, 8.0]);
    assert!(reading.warnings.is_empty());
    folder(&[("t0.csv", FIRST), ("t0.5.csv", SECOND)], "").unwrap().is_clean();
}

#[test]
fn a_file_of_any_format_can_be_a_frame() {
    let (first, second) = (array("2, 2", [1.5, 2.0, 3.0, -4.25]), array("2, 2", 5..9));
    folder(&[("0.npy", &first), ("1.npy", &second)], "dt=0.5").unwrap().is_clean();
    let later = WORLD.replace("\"1.5\",\"2\"", "5,6").replace("\"3\",\"-4.25\"", "7,8");
    folder(&[("w0.csv", WORLD.as_bytes()), ("w1.csv", later.as_bytes())], "dt=0.5").unwrap().is_clean();
    let parts = folder(&[("a.1", dump([0, 10]).as_bytes()), ("a.2", dump([10, 30]).as_bytes())], "timestep=1").unwrap();
    assert_eq!(parts.times(), [0.0, 10.0, 30.0]);
    let chunk = array("2, 2, 1", 0..4);
    let joined = folder(&[("0.npy", &chunk), ("7.npy", &chunk)], "").unwrap();
    assert_eq!(joined.times(), [0.0, 1.0, 2.0, 3.0]);
    joined.warns("joined as one run");
}

#[test]
fn a_last_file_that_is_cut_short_is_left_out() {
    for last in [&b""[..], b"id,x,y\n1,2,3\n2,1"] {
        let reading = folder(&[("0.csv", FIRST), ("1.csv", SECOND), ("2.csv", last)], "dt=0.5").unwrap();
        reading.is_clean();
        reading.warns("2.csv, is cut short");
    }
}

#[test]
fn files_that_are_not_one_series_are_refused() {
    let cases: [(Files, &str); 7] = [
        (&[("a1_0", FIRST), ("a2_1", FIRST)], "more than one number varies"),
        (&[("a0", FIRST), ("a1", FIRST), ("b0", FIRST), ("b1", FIRST)], "not of one series"),
        (&[("a1", FIRST), ("a01", FIRST)], "the same number"),
        (&[("a0", FIRST), ("a1", b"id,x\n1,2\n2,3\n")], "a1: this file has"),
        (
            &[("a0", b"t,id,x\n0,1,2\n0,2,3\n"), ("a1", b"t,id,x\n0,3,4\n0,4,5\n")],
            "other particles of the step or time 0",
        ),
        (&[("a0", b""), ("a1", FIRST)], "a0: there is nothing in it"),
        (&[("a0", FIRST), ("a1", b"id,x,y\n1,2,3\n2,one,3\n")], "a1, line 3: 'one'"),
    ];
    for (files, cause) in cases {
        let message = folder(files, "").err().unwrap().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_file_may_be_the_track_of_one_animal() {
    let trex = "frame,time,X (cm),Y (cm),X#wcentroid (cm),Y#wcentroid (cm),missing\n";
    let first = format!("{trex}0,0,9,9,1.5,2,0\n1,0.5,9,9,5,6,0\n2,inf,inf,inf,inf,inf,1\n");
    let second = format!("{trex}1,0.5,9,9,7,8,0\n0,0,9,9,3,-4.25,0\n2,1,9,9,1,1,1\n");
    for [a, b] in [["v_fish2.csv", "v_fish10.csv"], ["Ann.csv", "Bo.csv"], ["Ann.csv", "Bo2.csv"]] {
        let reading = folder(&[(a, first.as_bytes()), (b, second.as_bytes())], "").unwrap();
        reading.is_clean();
        assert_eq!(reading.ids(), [Some(&[0, 1][..]); 2]);
        reading.warns("'missing' is true");
    }
    let message = folder(&[("a0", first.as_bytes()), ("a1", FIRST)], "").err().unwrap().to_string();
    assert!(message.contains("a1: this file does not follow one particle"), "{message}");
    crate::refused(first, "", &["If each particle has a file, give their folder"]);
}
