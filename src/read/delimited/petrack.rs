//! PeTrack's text: id, frame, x, y, z and perhaps more, with the frame rate and the names only in comments.

use super::fields::comment;
use crate::read::names::{among, key};
use crate::read::table::Heading;
use crate::read::text::{Line, number, printable};

const COLUMNS: [&str; 5] = ["id", "frame", "x", "y", "z"];

/// Takes the frame rate from the comments of any table, and returns whether this one is from PeTrack.
/// `named` says whether any line names its columns.
pub(super) fn explain(heading: &mut Heading, preamble: &[Line], named: bool) -> bool {
    let comments: Vec<String> =
        preamble.iter().filter_map(|line| comment(&line.text)).map(|text| printable(text).to_lowercase()).collect();
    let rate = comments.iter().find_map(|text| {
        let (_, rest) = text.split_once("framerate").or_else(|| text.split_once("frame rate"))?;
        let word = rest.split([' ', ':', '=']).find(|word| !word.is_empty())?;
        number(word.trim_end_matches(|c: char| !c.is_ascii_digit()).as_bytes())
            .filter(|rate| rate.is_normal() && *rate > 0.0)
    });
    heading.timestep = rate.map(f64::recip);

    let marked = rate.is_some() || comments.iter().any(|text| text.contains("petrack"));
    let header_is_comment =
        preamble.iter().any(|line| Some(line.number) == heading.line && comment(&line.text).is_some());
    let is_ours = match &heading.keys[..] {
        [id, frame, _, _, ..] if named => {
            header_is_comment && (marked || id == "persid") && among("id persid", id) && among("frame fr", frame)
        }
        keys => marked && keys.len() >= 4,
    };
    if is_ours {
        heading.format = "PeTrack table";
        if !named {
            heading.names.iter_mut().zip(COLUMNS).for_each(|(name, usual)| *name = usual.to_owned());
            heading.keys = heading.names.iter().map(|name| key(name)).collect();
        }
        // z is usually the height of the person.
        heading.keys.iter_mut().filter(|key| *key == "z").for_each(String::clear);
    }
    is_ours
}
