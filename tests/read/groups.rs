//! Several recordings in one table.

use crate::read;

/// Two groups of three particles on the same stretch of a line, over `frames` frames. The ids of the second start at
/// `second`, and it is moved by `shift`.
fn table(name: &str, labels: [&str; 2], (second, shift): (u32, u32), frames: u32) -> String {
    let row = |k: u32| {
        let (frame, group, particle) = (k / 6, k % 2, k % 6 / 2);
        let (id, x) = (particle + group * second, 2 * particle + group * (1 + shift));
        format!("{frame}.5,{id},{x}.{frame},{}\n", labels[group as usize])
    };
    format!("time,id,x,{name}\n{}", String::from_iter((0..6 * frames).map(row)))
}

fn runs(reading: &crate::Reading) -> usize {
    reading.starts().into_iter().filter(|&starts| starts).count()
}

#[test]
fn wells_and_movies_are_runs() {
    for (name, labels) in [("well", ["B1", "A1"]), ("Metadata_Site", ["7", "2"]), ("movieID", ["0", "1"])] {
        // The long table takes the quick way through rows.
        for (second, frames) in [(10, 2), (0, 2), (10, 500)] {
            let reading = read(table(name, labels, (second, 0), frames), "");
            assert_eq!((runs(&reading), &reading.warnings[..]), (2, &[][..]), "{name}");
            assert_eq!(reading.positions()[frames as usize + 1], [1.1, 3.1, 5.1]);
            assert!(reading.frames().iter().all(|frame| frame.len() == 3));
            assert_eq!(reading.description.layout, format!("time=time, id=id, run={name}, pos=x"));
        }
    }
    assert_eq!(runs(&read(table("well", ["a", "b"], (10, 0), 2), "no-ids")), 2);
    assert_eq!(runs(&read(table("well", ["a", "b"], (10, 0), 2), "columns=run=none")), 1);
}

#[test]
fn several_columns_may_name_a_recording() {
    let plate = |name: &str| table("well,plate", [&format!("a,{name}"), &format!("b,{name}")], (0, 0), 2);
    let reading = read(plate("p") + &plate("q"), "");
    assert_eq!(runs(&reading), 4);
    assert!(reading.description.layout.contains("run=well+plate"));
}

#[test]
fn groups_that_may_be_species_are_named() {
    let unknown = table("condition", ["fed", "starved"], (10, 0), 2);
    assert_eq!(runs(&read(&unknown, "")), 2);
    read(&unknown, "")
        .warns("separate runs; if they are species, or otherwise of one recording, give --species condition");
    assert_eq!(runs(&read(&unknown, "species=condition")), 1);
    for (name, labels) in [("sex", ["m", "f"]), ("infected", ["0", "1"]), ("fed", ["True", "False"])] {
        let reading = read(table(name, labels, (10, 0), 2), "");
        assert_eq!(runs(&reading), 1);
        reading.warns(&format!("give --species {name} or --columns run={name}"));
    }
}

#[test]
fn tiles_states_and_names_of_species_part_nothing() {
    let changing = "time,id,x,mood\n0.5,1,1,a\n0.5,2,2,b\n0.5,3,3,a\n0.5,4,4,b\n1,1,1,b\n1,2,2,b\n1,3,3,a\n1,4,5,a\n";
    let named = table("type,name", ["1,wolf", "2,sheep"], (10, 0), 2);
    for text in [&table("fov", ["1", "2"], (10, 9), 2), changing, &named] {
        let reading = read(text, "");
        assert_eq!((runs(&reading), &reading.warnings[..]), (1, &[][..]), "{text}");
    }
}

#[test]
fn a_table_too_large_to_hold_as_a_rule_is_still_parted() {
    let reading = read(table("well", ["a", "b"], (10, 0), 110_000), "box=inf");
    assert_eq!((runs(&reading), reading.snapshots.len()), (2, 220_000));
}
