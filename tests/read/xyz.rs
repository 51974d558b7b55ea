use pairlaw::read::Timing;

use crate::{read, refused};

pub const PLAIN: &str = "2\n\nAr 1.5 2 0\nAr 3 -4.25 0\n2\n\nAr 5 6 0\nAr 0.7D+01 8 0\n";

pub const EXTENDED: &str = r#"2
Lattice="20 0 0 5 30 0 0 0 0" Properties=id:I:1:species:S:1:vel:R:2:pos:R:3 note="time=7 \" a" Time = 0 pbc="T T F"
2 Ar 9 9 3 -4.25 0
1 Ar 9 9 1.5 2 0
2
Lattice=[[20, 0, 0], [5, 30, 0], [0, 0, 0]] Properties=id:I:1:species:S:1:pos:R:3 Time=0.5 pbc=[True, True, False]
1 Ar 5 6 0
2 Ar 7 8 0
"#;

fn commented(first: &str, second: &str) -> String {
    PLAIN.replacen("\n\n", &format!("\n{first}\n"), 1).replacen("\n\n", &format!("\n{second}\n"), 1)
}

#[test]
fn the_comment_may_hold_a_step_or_a_time() {
    let plain = read(PLAIN, "dt=0.5");
    plain.is_clean();
    assert_eq!(plain.ids(), [Some(&[0, 1][..]); 2]);
    for (first, second, flags) in [
        ("Atoms. Timestep: 0", "Atoms. Timestep: 100", "timestep=0.005"),
        ("Atoms. Timestep: 0 Time: 0", "Atoms. Timestep: 100 Time: 0.5", ""),
        (" i =  0, time =  0.000, E = -1.5", " i =  1, time =  0.500, E = -1.5", ""),
        ("# T = 300 t=0", "# T = 301 t=0.5", ""),
        ("a lattice of argon, properties unknown", "frame of mind", "dt=0.5"),
    ] {
        read(commented(first, second), flags).is_clean();
    }
    assert_eq!(read(commented("step=0", "step=100"), "").description.timing, Timing::Frames);
    refused(commented("time=0", "later"), "", &["line 6", "lacks the time"]);
}

#[test]
fn extended_xyz_lays_out_columns_and_cell() {
    let reading = read(EXTENDED, "");
    reading.is_clean();
    assert_eq!(reading.ids(), [Some(&[1, 2][..]); 2]);
    for frame in reading.frames() {
        assert_eq!((frame.cell().unwrap().sides(), frame.cell().unwrap().tilt()), (&[20.0, 30.0][..], [5.0, 0.0, 0.0]));
    }
    let sides = |comment: &str| {
        let reading = read(format!("2\n{comment}\nA 1 2 3\nA 4 5 6\n"), "");
        reading.frames()[0].cell().map(|cell| cell.sides().to_vec())
    };
    assert_eq!(sides("Lattice=\"7 0 0 0 8 0 0 0 9\""), Some(vec![7.0, 8.0, 9.0]));
    assert_eq!(sides("Lattice=\"0 7 0 8 0 0 0 0 9\" pbc=\"F T T\""), Some(vec![f64::INFINITY, 8.0, 9.0]));
    assert_eq!(sides("Lattice=\"7 0 0 0 8 0 0 0 9\" pbc=\"F F F\""), None);
}

#[test]
fn rows_are_not_followed_across_a_change_of_their_number() {
    let three = "3\n\nAr 1 1 0\nAr 2 2 0\nAr 3 3 0\n";
    let reading = read(format!("{PLAIN}{three}{three}"), "");
    let ids: Vec<&[u64]> = reading.ids().into_iter().flatten().collect();
    assert!(ids[0] == ids[1] && ids[2] == ids[3] && ids[1].iter().all(|id| !ids[2].contains(id)));
    reading.warns("number of particles changes");
}

#[test]
fn a_last_frame_cut_anywhere_is_left_out() {
    let frame = "2\nargon\nAr 1.125 2.125 3.125\nAr 4.125 5.125 6.125\n";
    for end in 1..frame.len() - 1 {
        let reading = read(frame.repeat(30) + &frame[..end], "");
        assert_eq!(reading.snapshots.len(), 30, "{end}");
        reading.warns("line 121 is cut short");
    }
}

#[test]
fn faults_are_blamed() {
    refused(PLAIN.replace("5 6", "5 six"), "", &["line 7", "'six' is not a number"]);
    refused(PLAIN.replacen('2', "1", 1), "", &["line 4", "not a number of atoms"]);
    refused(PLAIN.replacen('2', "3", 1), "", &["line 5", "not a row of 4 values"]);
    refused("100000001\n\nAr 1 2 3\n", "", &["line 1", "limit is 100000000"]);
    refused("99999999\n\nAr 1 2 3\n", "", &["ends before the data"]);
    refused("1\n\n1 2 3\n", "", &["line 3", "Properties=pos:R:3"]);
    refused(EXTENDED.replace(":pos:", ":force:"), "", &["line 2", "does not lay out positions"]);
    refused(EXTENDED.replace("5 30 0 ", ""), "", &["line 2", "nine numbers"]);
}

#[test]
fn properties_without_a_role_are_listed() {
    let reading = read("2\nProperties=species:S:1:pos:R:2:mass:R:1\nA 1 2 3\nA 2 3 4\n", "");
    assert!(reading.description.layout.contains("; not used: mass;"), "{}", reading.description.layout);
}
