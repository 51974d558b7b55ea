//! trackpy, TrackMate, idtracker.ai, PeTrack, DeepLabCut and SLEAP.

use pairlaw::read::Timing;

use crate::{read, refused, sample};

pub const TRACKMATE: &str = "LABEL,ID,TRACK_ID,QUALITY,POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME
Label,Spot ID,Track ID,Quality,X,Y,Z,T,Frame
Label,Spot ID,Track ID,Quality,X,Y,Z,T,Frame
,,,(quality),(micron),(micron),(micron),(sec),
ID13,13,0,9.5,5,6,0.0,0.5,1
ID11,11,0,8.5,1.5,2,0.0,0.0,0
ID12,12,1,7.5,3,-4.25,0.0,0.0,0
ID14,14,1,6.5,7,8,0.0,0.5,1
";

pub const PETRACK: &str = "# framerate: 2 fps
# id frame x/m y/m z/m
1 0 1.5 2 1.78
1 1 5 6 1.78
2 0 3 -4.25 1.62
2 1 7 8 1.62
";

#[test]
fn tracks_that_skip_frames_keep_their_gaps() {
    // Sorted by particle. No track has two successive frames, and frame 13 is missing from all.
    let table = "frame,y,x,mass,frame,particle\n10,2,1,9.5,10,0\n12,4,3,8.5,12,0\n14,6,5,7.5,14,0\n11,8,7,6.5,11,5\n14,1,9,5.5,14,5\n";
    let reading = read(table, "dt=0.5");
    assert_eq!(reading.times(), [5.0, 5.5, 6.0, 7.0]);
    assert_eq!(reading.positions(), [&[1.0, 2.0][..], &[7.0, 8.0], &[3.0, 4.0], &[5.0, 6.0, 9.0, 1.0]]);
    assert_eq!(reading.ids()[3], Some(&[0, 5][..]));
}

#[test]
fn trackmate_spots_are_followed_by_their_track() {
    let reading = read(TRACKMATE, "");
    reading.is_clean();
    assert_eq!(reading.ids(), [Some(&[0, 1][..]); 2]);
}

#[test]
fn unlinked_spots_and_daughters_are_neighbours_only() {
    let followed = |rows: &str, warning| {
        let reading = read(format!("{TRACKMATE}{rows}"), "");
        assert!(reading.warnings.iter().any(|line| line.contains(warning)), "{:?}", reading.warnings);
        let [before, after] = [0, 1].map(|frame| reading.ids()[frame].unwrap());
        (before.len() + after.len(), before.iter().copied().filter(|id| after.contains(id)).collect::<Vec<_>>())
    };
    for none in ["", "None", "-1"] {
        assert_eq!(
            followed(&format!("a,15,{none},1,0,0,0,0,0\nb,16,{none},1,1,1,0,0.5,1\n"), "without an id"),
            (6, vec![0, 1])
        );
    }
    assert_eq!(followed("a,15,1,1,9,9,0,0.5,1\n", "division"), (5, vec![0]));
}

#[test]
fn ids_that_never_recur_are_no_identities() {
    let reading = read(TRACKMATE.replace("TRACK_ID", "OTHER").replace("Track ID", "Other"), "");
    assert_eq!(reading.ids(), [None, None]);
    reading.warns("no id recurs");
}

#[test]
fn petrack_has_its_frame_rate_in_a_comment_and_a_height_for_z() {
    for text in [
        PETRACK.to_owned(),
        PETRACK
            .replace("2 fps", "2.00\n#geometry: geometry.xml\n")
            .replace("id frame x/m y/m z/m", "PersID Frame X Y Z")
            .replace(' ', "\t"),
        PETRACK.replace("# id frame x/m y/m z/m\n", ""),
    ] {
        let reading = read(&text, "");
        reading.is_clean();
        assert_eq!((reading.description.format, reading.description.timing), ("PeTrack table", Timing::Timestep(0.5)));
    }
    assert_eq!(read(PETRACK, "columns=pos=3+4+5").frames()[0].dimension(), 3);
    assert_eq!(read(PETRACK, "dt=3").times(), [0.0, 3.0]);
    assert_eq!(read(PETRACK.replace("# id", "id"), "").frames()[0].dimension(), 3);
}

#[test]
fn idtrackerai_files_give_the_same_frames() {
    read(sample("idtrackerai.h5"), "").is_clean();
    let wide = read("time,x1,y1,x2,y2,x3,y3\n0.000,1.5,2,nan,nan,3,-4.25\n0.500,5,6,7,8,nan,nan\n", "");
    wide.is_clean();
    assert_eq!(wide.ids(), [&[1, 3][..], &[1, 2]].map(Some));
}

pub const DEEPLABCUT: &str = "scorer,n,n,n,n,n,n,n,n,n,n,n,n,n,n,n
individuals,a,a,a,a,a,a,b,b,b,b,b,b,single,single,single
bodyparts,head,head,head,tail,tail,tail,head,head,head,tail,tail,tail,food,food,food
coords,x,y,likelihood,x,y,likelihood,x,y,likelihood,x,y,likelihood,x,y,likelihood
0,2.5,2,1,0.5,2,1,4,-4.25,1,2,-4.25,1,9,9,1
1,6,6,1,4,6,0.9,8,8,1,6,8,1,9,9,1
";

#[test]
fn an_animal_is_at_the_mean_of_its_body_parts_or_at_one() {
    let sleap = "track,frame_idx,instance.score,head.x,head.y,head.score,tail.x,tail.y,tail.score
0,0,1,2.5,2,1,0.5,2,1\n1,0,1,4,-4.25,1,2,-4.25,1\n0,1,1,6,6,1,4,6,1\n1,1,1,8,8,1,6,8,1\n";
    for table in [DEEPLABCUT, sleap] {
        read(table, "dt=0.5").is_clean();
        assert_eq!(read(table, "columns=pos=head").positions()[1], [6.0, 6.0, 8.0, 8.0]);
        assert_eq!(read(table.replace("tail", "thorax"), "").positions()[1], [4.0, 6.0, 6.0, 8.0]);
        refused(table, "columns=pos=ear", &["'ear'", "head, tail"]);
    }
    let doubtful = read(DEEPLABCUT.replace("0.9", "0.1"), "");
    assert_eq!(doubtful.positions()[1], [6.0, 6.0, 7.0, 8.0]);
    assert!(doubtful.warnings[0].contains("likelihood") && doubtful.warnings[1].contains("pos=PART"));
    refused("scorer,n,n\nbodyparts,head,head\ncoords,x,y\n0,1,2\n1,3,4\n", "", &["a single animal"]);
}
