use crate::{read, refused};

const CUBE: &str = "pp pp pp\n-5 5\n-5 5\n-5 5";

pub fn frame(step: u64, bounds: &str, atoms: &str) -> String {
    let count = atoms.lines().count() - 1;
    format!("ITEM: TIMESTEP\n{step}\nITEM: NUMBER OF ATOMS\n{count}\nITEM: BOX BOUNDS {bounds}\nITEM: ATOMS {atoms}\n")
}

/// Two atoms in a cube, at these steps.
pub fn dump(steps: impl IntoIterator<Item = u64>) -> String {
    steps.into_iter().map(|step| frame(step, CUBE, "id type x y z\n2 1 4 3 2.125\n1 1 1 2 3.125")).collect()
}

#[test]
fn every_style_of_coordinates_gives_the_same_positions() {
    // The edges are (8, 0, 0), (-2, 4, 0) and (1, 2, 16), from the origin (1, 2, 3).
    let tilted = "xy xz yz pp pp pp\n-1 10 -2\n2 8 1\n3 19 2";
    for atoms in [
        "id xu yu zu\n2 13.25 1 7\n1 1 2 3",
        "z ix y vx iy x iz id\n7 1 5 9 -1 3.25 0 2\n3 0 2 9 0 1 0 1",
        "id xs ys zs ix iy iz\n2 0.40625 0.625 0.25 1 -1 0\n1 0 0 0 0 0 0",
        "id xsu ysu zsu ix iy iz\n2 1.40625 -0.375 0.25 1 -1 0\n1 0 0 0 0 0 0",
    ] {
        let reading = read(frame(0, tilted, atoms), "");
        assert_eq!(reading.positions(), [[1.0, 2.0, 3.0, 13.25, 1.0, 7.0]], "{atoms}");
        let cell = reading.frames()[0].cell().unwrap();
        assert_eq!((cell.sides(), cell.tilt()), (&[8.0, 4.0, 16.0][..], [-2.0, 1.0, 2.0]));
    }
}

#[test]
fn a_box_that_points_anywhere_is_turned() {
    let reading = read(frame(0, "abc origin pp pp pp\n0 8 0 0\n-4 1 0 0\n0 0 2 0", "x y z\n-1 2 1\n0 0 0"), "");
    assert_eq!(reading.positions(), [[2.0, 1.0, 1.0, 0.0, 0.0, 0.0]]);
    let frame = reading.frames()[0];
    let cell = frame.cell().unwrap();
    assert_eq!((cell.sides(), cell.tilt(), frame.ids()), (&[8.0, 4.0, 2.0][..], [1.0, 0.0, 0.0], None));
}

#[test]
fn boxes_may_be_open_flat_changing_or_replaced() {
    let text = frame(0, "pp fs pp\n0 4\n0 5\n-0.5 0.5", "id x y z\n1 1 2 0\n2 3 4 0")
        + &frame(10, "pp fs pp\n0 6\n0 5\n-0.5 0.5", "id x y z\n2 3 4 0");
    let sides = |flags| -> Vec<_> {
        read(&text, flags).frames().iter().map(|frame| frame.cell().map(|cell| cell.sides().to_vec())).collect()
    };
    assert_eq!(sides(""), [Some(vec![4.0, f64::INFINITY]), Some(vec![6.0, f64::INFINITY])]);
    assert_eq!(sides("box=9")[1], Some(vec![9.0, 9.0]));
    assert_eq!(sides("box=inf")[1], None);
    assert_eq!(sides("columns=pos=x+z")[0], Some(vec![4.0, 1.0]));
}

#[test]
fn a_time_item_is_used_unless_a_timestep_is_given() {
    let text = format!("ITEM: UNITS\nlj\nITEM: TIME\n0\n{}ITEM: TIME\n0.25\n{}", dump([0]), dump([100]));
    assert_eq!(read(&text, "").times(), [0.0, 0.25]);
    assert_eq!(read(&text, "timestep=0.5").times(), [0.0, 50.0]);
}

#[test]
fn restarts_are_mended() {
    let repeated = read(dump([0, 10, 10, 20]), "");
    assert_eq!(repeated.times(), [0.0, 1.0, 2.0]);
    repeated.warns("10 is repeated");
    let backwards = read(dump([0, 10, 20, 10, 20]), "");
    assert_eq!(backwards.starts(), [true, false, false, true, false]);
    backwards.warns("back from 20 to 10");

    let killed = dump([0, 10]);
    let resumed = read(format!("{}{}", &killed[..killed.len() - 4], dump([10, 20])), "");
    assert_eq!(resumed.snapshots, read(dump([0, 10, 20]), "").snapshots);
    resumed.warns("line 12 is cut short");
}

#[test]
fn frames_that_all_share_a_step_are_counted_if_they_differ() {
    let text = dump([0])
        + &frame(0, CUBE, "id x y z\n1 1 2 3.125\n2 4 3 2.125")
        + &frame(0, CUBE, "id x y z\n1 0 0 0\n2 1 1 1");
    assert_eq!(read(&text, "timeless").snapshots.len(), 2);
    let counted = read(&text, "dt=2");
    assert_eq!(counted.times(), [0.0, 2.0]);
    assert!(counted.warnings[0].contains("all have the step or time 0"), "{:?}", counted.warnings);
    refused(&text, "timestep=2", &["all have the step or time 0", "--dt"]);
    // Where steps do advance, a repeat is a restart's, even if rounding has moved it.
    assert_eq!(read(text + &dump([10]), "").times(), [0.0, 1.0]);
}

#[test]
fn a_last_frame_cut_anywhere_is_left_out() {
    let (text, start) = (dump(0..40), dump(0..39).len());
    let whole = read(&text, "").snapshots;
    assert_eq!(read(text.trim_end(), "").snapshots, whole);
    for end in start + 1..text.len() - 1 {
        let cut = read(&text[..end], "");
        assert_eq!(cut.snapshots, whole[..39], "{}", &text[start..end]);
        cut.warns("cut short");
    }
}

#[test]
fn faults_are_blamed() {
    let with = |atoms| dump([0]) + &frame(10, CUBE, atoms);
    refused(with("id x y z\n1 1 two 3"), "", &["in, line 21", "'two' in the column 'y'"]);
    refused(with("id x y z\n1 1 2"), "", &["line 21", "3 values"]);
    refused(with("id x y z\n1 1 2 -nan"), "", &["frame 1 (from line 12)", "NaN", "blew up"]);
    refused(with("id x y z\n1 1 2 3\n1 1 2 3"), "", &["frame 1", "appears twice"]);
    refused(with("id vx vy\n1 1 2"), "", &["line 20", "do not hold positions"]);
    refused(with("id x y\n1 1 2"), "", &["columns change"]);
    refused(dump([0]).replace("ATOMS\n2", "ATOMS\n1e12"), "", &["line 4", "not a number of atoms"]);
    refused(dump([0]).replace("ATOMS\n2", "ATOMS\n100000001"), "", &["line 4", "limit is 100000000"]);
    refused(dump([0]).replace("ATOMS\n2", "ATOMS\n99999999"), "", &["ends before the data"]);
    refused(dump([0]).replace("OF ATOMS", "OF ENTRIES"), "", &["line 3", "dump of atoms"]);
}

#[test]
fn the_units_are_those_that_the_dump_names() {
    let frame = "ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n1\nITEM: BOX BOUNDS\n0 9\n0 9\n0 9\nITEM: ATOMS x y\n1 2\n";
    for (head, units) in [("", "None"), ("ITEM: UNITS\nreal\n", "Some(Real)"), ("ITEM: UNITS\nnew\n", "None")] {
        let text = std::io::Cursor::new(format!("{head}{frame}"));
        let reader = pairlaw::read::Reader::new("in", text, &Default::default()).unwrap();
        assert_eq!(format!("{:?}", reader.units()), units);
    }
}
