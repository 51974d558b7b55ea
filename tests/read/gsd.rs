use crate::{read, refused, sample};

#[test]
fn what_a_frame_lacks_is_taken_from_the_first() {
    let reading = read(sample("hoomd.gsd"), "timestep=0.005");
    assert_eq!(reading.times(), [0.0, 0.5, 1.0]);
    assert_eq!(reading.positions(), [[1.5, 2.0, 3.0, -4.25], [5.0, 6.0, 7.0, 8.0], [1.5, 2.0, 3.0, -4.25]]);
    let cells = reading.frames().into_iter().map(|frame| frame.cell().unwrap());
    let cells: Vec<_> = cells.map(|cell| (cell.sides(), cell.tilt()[0])).collect();
    assert_eq!(cells, [(&[20.0, 20.0][..], 5.0), (&[24.0, 20.0], 5.0), (&[20.0, 20.0], 5.0)]);
}

#[test]
fn a_file_that_is_cut_short_gives_its_whole_frames() {
    let bytes = sample("hoomd.gsd");
    let reading = read(&bytes[..bytes.len() - 1], "timestep=0.005");
    reading.is_clean();
    reading.warns("cut short in frame 2");
    refused(&bytes[..300], "", &["header", "ends before"]);
}

#[test]
fn other_schemas_are_refused() {
    let mut bytes = sample("hoomd.gsd");
    bytes[112..117].copy_from_slice(b"other");
    refused(bytes, "", &["header", "'other'"]);
}

#[test]
fn velocities_that_are_left_out_are_zero() {
    let reading = read(sample("rest.gsd"), "velocities");
    let velocities: Vec<_> = reading.frames().iter().map(|frame| frame.velocities()).collect();
    assert_eq!(velocities, [Some(&[0.0; 4][..]), Some(&[10.0, 12.0, 14.0, 16.0])]);
    assert!(read(sample("rest.gsd"), "").description.layout.contains("not used: particles/velocity"));
}
