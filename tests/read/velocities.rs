//! Stored velocities and forces.

use pairlaw::read::{ReadOptions, Reader};
use pairlaw::{Attribute, Frame};

use crate::species::dump;
use crate::{Reading, read, refused, sample};

fn velocities(reading: &Reading) -> Vec<Option<&[f64]>> {
    reading.frames().into_iter().map(Frame::velocities).collect()
}

#[test]
fn every_format_gives_them_when_asked() {
    let texts = [
        "t,id,v_y,x,y,z,v_x\n0,2,-8.5,3,-4.25,0,6\n0,1,4,1.5,2,0,3\n".to_owned(),
        "t,x0,x1,v0,v1\n0,1.5,2,3,4\n0,3,-4.25,6,-8.5\n".to_owned(),
        "t,pos,velocity\n0,[1.5 2],[3 4]\n0,[3 -4.25],[6 -8.5]\n".to_owned(),
        "t,pos,vx,vy\n0,[1.5 2],3,4\n0,[3 -4.25],6,-8.5\n".to_owned(),
        "{\"positions\":[[1.5,2],[3,-4.25]],\"velocities\":[[3,4],[6,-8.5]]}\n".to_owned(),
        dump(0, "id x y z vx vy", "2 3 -4.25 0 6 -8.5\n1 1.5 2 0 3 4\n"),
        "2\nProperties=species:S:1:pos:R:3:velo:R:3\nA 1.5 2 0 3 4 0\nA 3 -4.25 0 6 -8.5 0\n".to_owned(),
    ];
    let files = ["mixture.npz", "mixture_axes.npz", "mixture.h5", "mixture.parquet", "mixture.gsd"].map(sample);
    for (case, bytes) in texts.map(String::into_bytes).into_iter().chain(files).enumerate() {
        let reading = read(&bytes, "dt=0.5 velocities columns=charge=none");
        for frame in reading.frames() {
            let twice: Vec<f64> = frame.positions().iter().map(|x| 2.0 * x).collect();
            assert_eq!((frame.dimension(), frame.velocities()), (2, Some(&twice[..])), "{case}");
        }
        assert!(reading.warnings.is_empty(), "{case}: {:?}", reading.warnings);
        assert_eq!(velocities(&read(&bytes, ""))[0], None, "{case}");
    }
}

#[test]
fn forces_come_from_dumps_tables_and_extended_xyz() {
    let texts = [
        "t,id,fy,x,y,fx\n0,2,-8.5,3,-4.25,6\n0,1,4,1.5,2,3\n".to_owned(),
        "t,x,y,Force_X,Force_Y\n0,1.5,2,3,4\n0,3,-4.25,6,-8.5\n".to_owned(),
        "{\"positions\":[[1.5,2],[3,-4.25]],\"forces\":[[3,4],[6,-8.5]]}\n".to_owned(),
        dump(0, "id x y z vx fx fy fz", "2 3 -4.25 0 9 6 -8.5 0\n1 1.5 2 0 9 3 4 0\n"),
        "2\nProperties=species:S:1:pos:R:3:forces:R:3\nA 1.5 2 0 3 4 0\nA 3 -4.25 0 6 -8.5 0\n".to_owned(),
    ];
    for text in texts {
        let reading = read(&text, "forces");
        assert_eq!(reading.frames()[0].attribute(Attribute::Force), Some(&[3.0, 4.0, 6.0, -8.5][..]), "{text}");
    }
}

#[test]
fn they_are_an_attribute_like_any_other() {
    let options = ReadOptions { attributes: vec![Attribute::Velocity; 2], velocities: true, ..ReadOptions::default() };
    let read = |options| Reader::new("in", &b"t,id,x,vx\n0,2,1,5\n0,1,2,6\n"[..], &options).unwrap().next().unwrap();
    let built = Frame::new(0.0, 1, vec![1.0, 2.0]).unwrap().with_attribute(Attribute::Velocity, vec![5.0, 6.0]);
    let built = built.unwrap().with_ids(vec![2, 1]).unwrap();
    assert_eq!(built.attribute(Attribute::Velocity), Some(&[6.0, 5.0][..]));
    for options in [options.clone(), ReadOptions { velocities: false, ..options }] {
        assert_eq!(read(options).unwrap().frame, built);
    }
    for (values, cause) in [(vec![1.0], "for 2 particles"), (vec![1.0, f64::NAN], "particle 1 has NaN")] {
        assert!(built.clone().with_velocities(values).unwrap_err().cause.contains(cause));
    }
}

/// The time for tiny frames goes with it.
#[test]
fn a_frame_stays_small() {
    assert!(size_of::<Frame>() <= 96);
}

#[test]
fn they_go_with_the_axes_and_particles_that_are_kept() {
    let table = "t,x,y,z,vx,vy,vz\n0,1,2,3,4,5,6\n0,,,,,,\n0,2,3,4,7,8,9\n";
    assert_eq!(velocities(&read(table, "velocities columns=pos=z+x")), [Some(&[6.0, 4.0, 9.0, 7.0][..])]);
    let turned = "2\nLattice=\"0 9 0 -9 0 0 0 0 9\" Properties=pos:R:3:vel:R:3\n1 2 3 2 4 6\n2 3 4 4 6 8\n";
    let turned = read(turned, "velocities");
    assert_eq!(turned.positions(), [[2.0, -1.0, 3.0, 3.0, -2.0, 4.0]]);
    assert_eq!(velocities(&turned), [Some(&[4.0, -2.0, 6.0, 6.0, -4.0, 8.0][..])]);
}

#[test]
fn none_is_made_up() {
    for (table, warning) in [
        ("t,x,vx\n0,1,2\n0,2,\n", "only some"),
        ("t,x,y,vx\n0,1,2,3\n0,2,3,4\n", "only some"),
        ("t,x,y,velocity\n0,1,2,3.5\n0,2,3,4\n", "not laid out like the positions"),
    ] {
        let reading = read(table, "velocities");
        assert_eq!(velocities(&reading), [None]);
        reading.warns(warning);
    }
    let frame = |step| if step == 70 { dump(step, "x", "1\n2\n") } else { dump(step, "x vx", "1 3\n2 4\n") };
    let reading = read((0..72).map(frame).collect::<String>(), "velocities");
    assert_eq!(velocities(&reading)[69..], [Some(&[3.0, 4.0][..]), None, None]);
    reading.warns("frame 70");
    refused("t,x,vx\n0,1,2\n0,2,fast\n", "velocities", &["line 3", "'fast' in the column 'vx'"]);
}
