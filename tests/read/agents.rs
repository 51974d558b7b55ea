//! Mesa, Agents.jl and NetLogo.

use std::fmt::Write;

use crate::npy::array;
use crate::{read, refused};

const POSITIONS: [[&str; 2]; 4] = [["1.5", "2.0"], ["3.0", "-4.25"], ["5.0", "6.0"], ["7.0", "8.0"]];

/// `form` is a position with X and Y in place of the coordinates.
fn mesa(form: &str) -> String {
    POSITIONS.iter().enumerate().fold("Step,AgentID,pos\n".to_owned(), |text, (row, [x, y])| {
        format!("{text}{},{},{}\n", row / 2, row % 2 + 1, form.replace('X', x).replace('Y', y))
    })
}

pub fn behaviorspace(reporters: &str, frames: [&str; 2]) -> String {
    format!(
        "\"BehaviorSpace results (NetLogo 6.4.0)\",\"Table version 2.0\"\n\"a.nlogo\"\n\"all\"\n\"01/05/2026 06:37:48:683 +0000\"\n\
         \"min-pxcor\",\"max-pxcor\",\"min-pycor\",\"max-pycor\"\n\"-16\",\"16\",\"0\",\"20\"\n\
         \"[run number]\",\"population\",\"[step]\",\"{reporters}\"\n\"1\",\"2\",\"0\",\"{}\"\n\"1\",\"2\",\"1\",\"{}\"\n",
        frames[0], frames[1]
    )
}

pub const WORLD: &str = r#""export-world data (NetLogo 6.4.0)"

"GLOBALS"
"min-pxcor","max-pxcor","min-pycor","max-pycor","ticks"
"-16","16","-16","16","0"

"TURTLES"
"who","color","xcor","ycor","shape"
"0","5","1.5","2","""default"""
"1","5","3","-4.25","""default"""

"PATCHES"
"pxcor","pycor","pcolor"
"-16","16","0"
"#;

#[test]
fn positions_are_read_as_each_language_prints_them() {
    for form in [
        "\"(X, Y)\"",
        "(X, Y)",
        "\"[X,Y]\"",
        "[ X  Y ]",
        "\"[X\n Y 0.]\"",
        "\"(np.float64(X), np.float64(Y))\"",
        "\"array([X, Y], dtype=float32)\"",
        "\"Point(x=X, y=Y)\"",
        "\"Float32[Xf0, Yf0]\"",
        "\"SVector{2, Float64}(X, Y)\"",
    ] {
        let reading = read(mesa(form), "dt=0.5");
        reading.is_clean();
        assert_eq!((reading.ids()[1], &reading.warnings[..]), (Some(&[1, 2][..]), &[][..]), "{form}");
    }
    read(mesa("[X Y],7").replace("pos", "pos,unique_id"), "dt=0.5").is_clean();
    read(mesa("(X|Y)").replace(',', ";").replace('.', ",").replace('|', "; "), "dt=0.5").is_clean();
}

#[test]
fn the_axes_of_a_list_can_be_chosen() {
    read(mesa("[X Y Y]").replace("pos", "state"), "dt=0.5 columns=pos=state[1]+state[3]").is_clean();
    read(mesa("[X Y 0]").replace("pos", "state"), "dt=0.5 columns=pos=state").is_clean();
}

#[test]
fn an_agent_without_a_position_is_unseen() {
    let reading = read(mesa("[X Y]").replace("pos\n", "pos\n0,8,\n") + "1,9,None\n", "dt=0.5");
    reading.is_clean();
    reading.warns("not seen");
}

#[test]
fn lists_that_cannot_be_trusted_are_refused() {
    refused(mesa("[X ... Y]"), "", &["line 2", "tolist()"]);
    refused(mesa("[X Y]").replace(',', ";").replace('.', ","), "", &["line 2", "decimal marks"]);
    refused(mesa("[X Y]") + "1,3,[1 2 3]\n", "", &["line 6", "'[1 2 3]' in the column 'pos' has another length"]);
    refused(mesa("[X Y]") + "1,3,7\n", "", &["line 6", "is not a list"]);
}

#[test]
fn a_list_that_is_cut_short_loses_its_frame() {
    for last in ["2,1,\"(1.5, 2", "2,1,[1.5 2"] {
        let reading = read(mesa("[X Y]") + "2,2,[0 0]\n" + last, "dt=0.5");
        reading.is_clean();
        reading.warns("cut short in line 7");
    }
}

#[test]
fn behaviorspace_reporters_say_what_the_lists_hold() {
    let with_who = ["[[1 3 -4.25] [0 1.5 2]]", "[[0 5 6] [1 7 8]]"];
    for (reporters, frames) in [
        ("[(list who xcor ycor)] of turtles", with_who),
        ("[(list who precision xcor 2 precision ycor 2)] of boids", with_who),
        ("[(list ycor heading xcor who)] of turtles", ["[[-4.25 9 3 1] [2 8 1.5 0]]", "[[6 7 5 0] [8 6 7 1]]"]),
        ("map [t -> [list xcor ycor] of t] sort turtles", ["[[1.5 2] [3 -4.25]]", "[[5 6] [7 8]]"]),
        (
            "map [t -> [xcor] of t] sort turtles\",\"map [t -> [ycor] of t] sort turtles",
            ["[1.5 3]\",\"[2 -4.25]", "[5 7]\",\"[6 8]"],
        ),
        ("positions", [with_who[0], with_who[1]]),
    ] {
        let reading = read(behaviorspace(reporters, frames), "dt=0.5");
        reading.is_clean();
        assert_eq!((reading.description.format, reading.ids()[0]), ("NetLogo table", Some(&[0, 1][..])), "{reporters}");
    }
    read(behaviorspace("[(list who xcor ycor)] of turtles", with_who).replace('"', ""), "dt=0.5").is_clean();
    let shuffled =
        read(behaviorspace("[list xcor ycor] of turtles", ["[[1.5 2] [3 -4.25]]", "[[5 6] [7 8]]"]), "dt=0.5");
    shuffled.is_clean();
    assert_eq!(shuffled.ids(), [None, None]);
    for reporters in ["[xcor] of turtles\",\"[ycor] of turtles", "sort [xcor] of turtles\",\"sort [ycor] of turtles"] {
        refused(behaviorspace(reporters, ["[1 3]\",\"[2 4]"; 2]), "", &["do not pair up", "(list who xcor ycor)"]);
    }
    refused(behaviorspace("[reporter]", with_who), "", &["Choose the Table output"]);
}

#[test]
fn a_jump_across_the_world_asks_for_its_box() {
    let frame = |last: f64| (0..20).map(|who| f64::from(who) - 3.25).chain([last]).zip(0..);
    let list = |last| frame(last).fold("[".to_owned(), |text, (x, who)| format!("{text}[{who} {x} {who}] ")) + "]";
    let table = behaviorspace("[(list who xcor ycor)] of turtles", [&list(16.25), &list(-16.25)]);
    read(&table, "").warns("from 16.25 to -16.25, across all others, as in a periodic world; if it is one, give its sides with --box 33,21");
    assert!(read(&table, "box=33,21").warnings.is_empty());
    assert!(read(&table, "box=inf").warnings.is_empty());

    let mut plain = String::new();
    for last in [16.25, -16.25] {
        plain += "21\n\n";
        frame(last).for_each(|(x, y)| writeln!(plain, "A {x} {y} 0").unwrap());
    }
    read(plain, "").warns("--box L");
    let positions = [16.25, -16.25].into_iter().flat_map(frame).map(|(x, _)| x);
    read(array("2, 21, 1", positions), "").warns("--box L");
}
