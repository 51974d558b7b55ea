//! Dates, degrees and clocks of their own, as GPS collars have them.

use crate::{read, refused};

fn at(times: &[&str]) -> String {
    times.iter().fold("time,id,x\n".to_owned(), |table, time| table + &format!("\"{time}\",1,1\n\"{time}\",2,2\n"))
}

#[test]
fn dates_and_clock_times_are_seconds() {
    for (times, gap) in [
        (["2024-02-28 23:59:59.5", "2024-03-01 00:00:00"], 86400.5),
        (["2024-03-31T01:59:00+01:00", "2024-03-31T03:01:00+02:00"], 120.0),
        (["2024-01-01T10:00:00Z", "2024-01-01 06:00:00-05"], 3600.0),
        (["2023-12-31", "2024-01-01"], 86400.0),
        (["31.12.2023 23:00", "01.01.2024 01:00"], 7200.0),
        (["1/31/2024 11:30:00 PM", "2/1/2024 12:30:00 AM"], 3600.0),
        (["01/02/2024 10:00", "01/02/2024 10:05"], 300.0),
        (["09:59:59,75", "10:00:00"], 0.25),
        (["59:59.5", "25:00:00"], 86400.5),
        (["0 days 23:00:00", "1 days 00:30:00"], 5400.0),
    ] {
        let reading = read(at(&times), "");
        assert_eq!((reading.times()[1] - reading.times()[0], &reading.warnings[..]), (gap, &[][..]), "{times:?}");
    }
    assert_eq!(read(at(&["1970-01-02"]), "").times(), [86400.0]);
    let apart = "UTC Date,UTC Time,id,x\n1970-01-01,23:00:00,1,1\n1970-01-01,23:00:00,2,2\n1970-01-02,01:00:00,1,3\n";
    assert_eq!(read(apart, "").times(), [82800.0, 90000.0]);
}

#[test]
fn times_with_two_readings_are_named() {
    refused(at(&["01/02/2024", "02/02/2024"]), "", &["line 4", "day or the month first", "2024-02-01"]);
    refused(at(&["23:59:00", "00:01:00"]), "", &["line 4", "midnight"]);
    refused(at(&["2024-01-01", "10:00:00"]), "", &["line 4", "form or the unit"]);
    refused(at(&["2024-02-30"]), "", &["line 2", "nor a date"]);
    read(at(&["10:00", "10:01"]), "").warns("hours and minutes");
}

#[test]
fn dates_that_were_rounded_are_put_back_on_their_grid() {
    let times: Vec<String> = (0..31).map(|k| format!("2024-01-01 10:00:{:06.3}", f64::from(k) / 30.0)).collect();
    let times = read(at(&Vec::from_iter(times.iter().map(String::as_str))), "").times();
    assert!(times.windows(2).all(|pair| (pair[1] - pair[0] - 1.0 / 30.0).abs() < 1e-6), "{times:?}");
}

#[test]
fn degrees_become_metres() {
    // On WGS 84 at 60° north, a degree of latitude is 111,412 m and one of longitude 55,800 m.
    for (header, west, east) in [("lat,lon", 5.0, 5.01), ("location-lat,location-long", 179.995, -179.995)] {
        let reading = read(format!("t,{header}\n0,60,{west}\n0,60,{east}\n0,60.01,{west}\n0,0,0\n"), "");
        let x = reading.positions()[0];
        assert!((x[2] - x[0] - 558.0).abs() < 0.1 && (x[5] - x[1] - 1114.12).abs() < 0.1, "{x:?}");
        assert_eq!(x.len(), 6);
    }
    refused("t,lon,lat\n0,5,95\n0,6,96\n", "", &["line 2", "decimal degrees"]);
    read("t,lon,lat\n0,5,50\n0,5,51\n0,60,52\n", "").warns("1000 km");
    assert_eq!(read("t,lon,lat,x,y\n0,5,50,1,2\n0,6,51,3,4\n", "").positions(), [[1.0, 2.0, 3.0, 4.0]]);
}

/// Three particles with a fix every 60, the second 3 later than the first and the third 3 earlier.
fn staggered(path: fn(i32, i32) -> i32) -> crate::Reading {
    let row = |k: i32| {
        let (id, round) = (k / 20, k % 20);
        let time = 60 * round + [3, 6, 0][id as usize];
        format!("{time}.5,{id},{}\n", 1000 * id + path(round, time))
    };
    read(format!("time,id,x\n{}", String::from_iter((0..60).map(row))), "")
}

#[test]
fn fixes_at_different_times_make_frames() {
    let is_near = |found: &[f64], wanted: &[f64]| {
        found.len() == wanted.len() && found.iter().zip(wanted).all(|(a, b)| (a - b).abs() < 1e-9)
    };
    let straight = staggered(|_, time| 2 * time);
    straight.warns("every 60, with each particle at its position interpolated");
    assert!(is_near(&straight.times()[..3], &[3.5, 63.5, 123.5]));
    assert!(is_near(straight.positions()[2], &[246.0, 1246.0, 2246.0]));
    let rough = staggered(|round, _| round % 2);
    rough.warns("its nearest fix");
    assert_eq!((rough.snapshots.len(), rough.positions()[1]), (20, &[1.0, 1001.0, 2001.0][..]));
}

#[test]
fn movebank_tables_are_read_as_they_are_downloaded() {
    let header =
        "event-id,visible,timestamp,location-long,location-lat,tag-local-identifier,individual-local-identifier";
    let row = |k: u32| {
        let (name, hour) = (["Ann", "Bo"][k as usize / 6], k % 6);
        format!("{k},{},2020-05-01 0{hour}:00:{:02}.000,8.0{},47.{},{},{name}\n", k != 3, 3 * k, k % 2, k / 6, k / 6)
    };
    let reading = read(format!("{header}\n{}", String::from_iter((0..12).map(row))), "");
    assert_eq!(Vec::from_iter(reading.frames().iter().map(|frame| frame.len())), [2, 2, 2, 1, 2, 2]);
    assert!(reading.description.layout.contains("id=individual-local-identifier"));
}
