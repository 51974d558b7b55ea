use crate::{read, refused};

pub const FRAMES: &str = r#"{"settings": {"particles": 2}}
{"time": 0, "positions": [[1.5, 2], [3, -4.25], [NaN, NaN]]}
{"time": 0.5, "positions": [[5, 6], [7, 8], null]}
"#;

pub const AGENTS: &str = r#"{"t": 0, "agents": [{"id": 2, "pos": [3, -4.25]}, {"id": 1, "pos": [1.5, 2]}]}
{"t": 0.5, "agents": [{"pos": [5, 6], "id": 1}, {"id": 2, "pos": [7, 8]}]}
"#;

#[test]
fn a_line_is_a_particle_or_a_frame() {
    let rows = r#"{"time":0.5,"id":2,"pos":{"x":7,"y":8}}
{"time":0,"id":1,"pos":{"y":2,"x":1.5}}

{"time":0,"id":2,"pos":{"x":3,"y":-4.25},"note":"a"}
{"time":0.5,"id":1,"pos":{"x":"5","y":6}}"#;
    let lists = r#"{"t":0,"id":[9007199254740993,9007199254740992],"x":[3,1.5],"y":[-4.25,2]}
{"t":0.5,"id":[9007199254740992,9007199254740993],"x":[5,7],"y":[6,8]}"#;
    for text in [rows, lists, FRAMES, AGENTS] {
        let reading = read(text, "");
        reading.is_clean();
        assert!(reading.ids()[0].is_some() && reading.ids()[0] == reading.ids()[1], "{text}");
    }
    read("{\"x\":[[1.5,2],[3,-4.25]]}\n{\"x\":[[5,6],[7,8]]}\n", "dt=0.5").is_clean();
}

#[test]
fn a_start_on_whole_numbers_is_not_taken_for_ids() {
    let line = |shift: f64| {
        format!("{{\"x\":{:?}}}\n", (0..20).map(|k| [f64::from(k) + shift, shift, shift]).collect::<Vec<_>>())
    };
    assert_eq!(read(line(0.0) + &line(0.25), "").positions()[1][3..6], [1.25, 0.25, 0.25]);
}

#[test]
fn a_last_line_cut_anywhere_is_left_out() {
    let last = r#"{"t": 1, "agents": [{"id": 1, "pos": [-1.5e1, NaN]}, null]}"#;
    for end in 1..last.len() {
        let reading = read(format!("{AGENTS}{}", &last[..end]), "");
        reading.is_clean();
        reading.warns("cut short in line 3");
    }
}

#[test]
fn other_json_is_refused() {
    refused("[{\"t\":0,\"x\":1},{\"t\":0,\"x\":2}]", "", &["line 1", "not an object", "lines=True"]);
    refused("{\n  \"t\": 0\n}\n", "", &["line 1", "lines=True"]);
    refused(r#"{"data":{"frames":3},"kernels":[{"r":[1,2],"phi":[3,4]}]}"#, "", &["named as a coordinate"]);
    refused("{\"id\":1,\"x\":[1,2],\"y\":[3,4]}\n", "", &["line 1", "named as a time"]);
    refused("{\"t\":0,\"x\":[1,2],\"y\":[3]}\n", "", &["line 1", "column 'y' has another length"]);
    refused(format!("{FRAMES}{}", FRAMES.replace('5', "9")), "", &["line 5", "on line 2", "run=NAME"]);
}
