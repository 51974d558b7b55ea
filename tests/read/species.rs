//! The types of particles.

use std::fmt::Write;

use pairlaw::Frame;
use pairlaw::read::Reader;

use crate::{Reading, finish, options, read, refused, sample};

/// For each frame, the species of its particles in turn.
fn species(reading: &Reading) -> Vec<String> {
    let names = |frame: &Frame| {
        let Some(species) = frame.species() else { return String::new() };
        species.kinds().iter().map(|&kind| &*species.names()[usize::from(kind)]).collect::<Vec<_>>().join(" ")
    };
    reading.frames().into_iter().map(names).collect()
}

pub fn dump(step: usize, columns: &str, rows: &str) -> String {
    let (count, bounds) = (rows.lines().count(), "0 9\n".repeat(3));
    format!(
        "ITEM: TIMESTEP\n{step}\nITEM: NUMBER OF ATOMS\n{count}\nITEM: BOX BOUNDS pp pp pp\n{bounds}ITEM: ATOMS {columns}\n{rows}"
    )
}

#[test]
fn every_format_gives_its_types() {
    let texts = [
        "t,id,breed,x\n0,2,sheep,2\n0.5,1,wolf,3\n0,1,wolf,1\n0.5,2,sheep,4\n".to_owned(),
        "t,id,type,pos\n0,1,wolf,[1 2]\n0,2,sheep,[3 4]\n0.5,1,wolf,[5 6]\n0.5,2,sheep,[7 8]\n".to_owned(),
        "types,x,y\n\"['wolf', 'sheep']\",[1 2],[3 4]\n\"['wolf', 'sheep']\",[5 6],[7 8]\n".to_owned(),
        "{\"agents\":[{\"id\":2,\"kind\":\"sheep\",\"x\":1},{\"id\":1,\"kind\":\"wolf\",\"x\":2}]}\n".repeat(2),
        "[step],[(list who breed xcor ycor)] of turtles\n0,[[1 sheep 1 2] [0 wolf 3 4]]\n1,[[0 wolf 1 2] [1 sheep 3 4]]\n"
            .to_owned(),
        [0, 1].map(|step| dump(step, "id element x", "2 sheep 1\n1 wolf 2\n")).concat(),
        "2\n\nwolf 1 2 3\nsheep 4 5 6\n".repeat(2),
        "2\nProperties=pos:R:2:species:S:1:id:I:1\n1 2 sheep 2\n3 4 wolf 1\n".repeat(2),
    ];
    let files = ["mixture.npz", "mixture_axes.npz", "mixture.h5", "mixture.parquet", "mixture.gsd"].map(sample);
    for (case, bytes) in texts.map(String::into_bytes).into_iter().chain(files).enumerate() {
        let reading = read(&bytes, "dt=0.5 columns=charge=none");
        assert_eq!(species(&reading), ["wolf sheep"; 2], "{case}");
        assert!(reading.description.layout.ends_with("(sheep, wolf)"), "{}", reading.description.layout);
        assert!(reading.warnings.is_empty(), "{case}: {:?}", reading.warnings);
        assert_eq!(species(&read(&bytes, "dt=0.5 species=none")), [""; 2], "{case}");
        refused(&bytes, "species=colour", &["--species names 'colour'"]);
    }
}

#[test]
fn any_column_can_be_named() {
    let table = "t,id,type,cell,x\n0,1,a,u,1\n0,2,a,v,2\n";
    for (flags, names) in [("", "a a"), ("species=CELL", "u v"), ("species=4", "u v"), ("species=id", "1 2")] {
        assert_eq!(species(&read(table, flags)), [names]);
    }
    assert_eq!(read("t,id,x\n0,1,1\n0,2,2\n", "species=id").ids(), [Some(&[1, 2][..])]);
    assert_eq!(species(&read(dump(0, "type q x", "1 -0.50 1\n1 1.0 2\n"), "species=q")), ["-0.5 1"]);
    assert_eq!(species(&read("2\n\nC 1 2 3 u\nC 4 5 6 v\n", "species=5")), ["u v"]);
    assert_eq!(
        species(&read("2\nProperties=species:S:1:pos:R:2:tags:I:1\nC 1 2 7\nC 4 5 8\n", "species=tags")),
        ["7 8"]
    );
    assert_eq!(species(&read(sample("mixture.npz"), "species=charge")), ["1 -1", "-1 -1"]);
    assert_eq!(species(&read(sample("mixture.npz"), "species=is_wolf")), ["true false"; 2]);
    assert_eq!(species(&read(sample("mixture.gsd"), "species=charge")), ["1 -1"; 2]);
    assert_eq!(species(&read(sample("cells.h5ad"), "species=day")), ["day 3 day 3", "day 10 day 10"]);
}

#[test]
fn a_species_has_one_name_however_it_is_written() {
    let reading = read("t,type,x\n0,1,1\n0,1.0,2\n0, 1,3\n0,10,4\n0,2,5\n0,1e3,6\n0,Na,7\n", "");
    assert_eq!(species(&reading), ["1 1 1 10 2 1e3 Na"]);
    assert!(reading.warnings.is_empty());
    read("t,type,x\n0,wolf,1\n0,Wolf,2\n", "").warns("'wolf' and 'Wolf' count as two species");
}

#[test]
fn particles_without_a_type_are_a_species_unless_they_were_not_seen() {
    let untyped = read("t,type,x\n0,A,1\n0,,2\n0,NA,3\n", "");
    assert_eq!(species(&untyped), ["A unknown unknown"]);
    untyped.warns("'unknown'");
    let unseen = read("t,type,x\n0,B,1\n0,,\n0,A,3\n", "");
    assert_eq!(species(&unseen), ["B A"]);
    assert_eq!(unseen.frames()[0].species().unwrap().names(), ["A", "B"]);
    unseen.warns("not seen");
}

#[test]
fn species_come_and_go() {
    let frames = |late: &str| "2\n\nA 1 2 3\nA 4 5 6\n".repeat(70) + late;
    let reading = read(frames("2\n\nB 1 2 3\nA 4 5 6\n2\n\nB 1 2 3\nB 4 5 6\n"), "");
    assert_eq!(species(&reading)[69..], ["A A", "B A", "B B"]);
    assert_eq!(reading.frames()[71].species().unwrap().names(), ["A", "B"]);
    reading.warns("'B', appears in frame 70");
    let many: String = ('B'..='K').map(|name| format!("2\n\n{name} 1 2 3\nA 4 5 6\n")).collect();
    refused(frames(&many), "", &["frame 79", "more than 10", "--species none"]);
}

#[test]
fn too_many_types_are_pooled_unless_they_were_asked_for() {
    for count in [11, 300] {
        let table = (0..count).fold("t,type,x\n".to_owned(), |table, row| format!("{table}0,c{row},{row}\n"));
        let pooled = read(&table, "");
        assert_eq!(species(&pooled), [""]);
        pooled.warns("more than 10 types");
        refused(&table, "species=type", &["'type' holds more than 10"]);
    }
}

#[test]
fn what_does_not_pair_up_with_the_particles_is_not_used() {
    let tagged = read("{\"type\":\"frame\",\"x\":[1,2],\"y\":[3,4]}\n", "");
    assert_eq!((species(&tagged), tagged.warnings.len()), (vec![String::new()], 0));
    let shuffled = "[step],[(list who xcor ycor)] of turtles,[breed] of turtles\n0,[[1 1 2] [0 3 4]],[a b]\n";
    read(shuffled, "").warns("random order");
    refused(shuffled, "species=3", &["random order"]);
    refused(sample("mixture.npz"), "species=velocities", &["'velocities' has the shape"]);
}

#[test]
fn the_files_of_a_folder_agree() {
    let folder = tempfile::tempdir().unwrap();
    for (name, rows) in [("1.csv", "2,1\n1,2\n"), ("2.csv", "1.0,1\n3.0,2\n")] {
        std::fs::write(folder.path().join(name), format!("type,x\n{rows}")).unwrap();
    }
    let reading = finish(Reader::open(folder.path(), &options("")).unwrap()).unwrap();
    assert_eq!(species(&reading), ["2 1", "1 3"]);
    assert_eq!(reading.frames()[0].species().unwrap().names(), ["1", "2", "3"]);
}

#[test]
fn large_frames_keep_types_and_velocities_with_their_particles() {
    const COUNT: usize = 3000;
    let name = |id: usize, step: usize| ["1", "2", "10", "axa", "aya"][(id * id / 7 + step) % 5];
    let (mut table, mut atoms) = ("step id type x vx\n".to_owned(), String::new());
    for step in 0..2 {
        let mut rows = String::new();
        for id in (0..COUNT).map(|row| row * 7 % COUNT) {
            // Now and then a number that the quick way leaves to the general code.
            let row = format!("{id} {} {id}.5 -{id}{}", name(id, step), if id % 97 == 0 { "e0" } else { "" });
            writeln!(rows, "{row}").and(writeln!(table, "{step} {row}")).unwrap();
        }
        atoms += &dump(step, "id type x vx", &rows);
    }
    let names = [0, 1].map(|step| (0..COUNT).map(|id| name(id, step)).collect::<Vec<_>>().join(" "));
    let velocities: Vec<f64> = (0..COUNT).map(|id| -(id as f64)).collect();
    for text in [table.replace(' ', ","), table, atoms] {
        let reading = read(text, "velocities");
        assert!(species(&reading) == names);
        assert!(reading.frames().iter().all(|frame| frame.velocities() == Some(&velocities)));
    }
}
