//! What the tables of DeepLabCut, SLEAP and TRex need beyond a plain table: each gives several points of an animal.

use std::collections::HashMap;

use super::Heading;
use super::coordinates::Coordinates;
use crate::read::body::Body;
use crate::read::names::{self, among};

/// The columns of all body parts, if the heading is that of a tracker of poses.
pub(super) fn explain(heading: &mut Heading) -> Option<(Coordinates, Body)> {
    trex(heading);
    deeplabcut(heading).or_else(|| sleap(heading))
}

/// A name joins the levels of the header with slashes: `mouse1/snout/x`, or `snout/x` for a single animal.
fn deeplabcut(heading: &mut Heading) -> Option<(Coordinates, Body)> {
    let has = |level: &str| heading.names.iter().any(|name| name.ends_with(level));
    let (has_likelihoods, has_z) = (has("/likelihood"), has("/z"));
    if !heading.has_levels || !has("/x") {
        return None;
    }
    let coords = [("x", true), ("y", true), ("z", has_z), ("likelihood", has_likelihoods)];
    let (mut animals, mut parts) = (Vec::new(), Vec::new());
    for point in heading.names.iter().filter_map(|name| name.strip_suffix("/x")) {
        let (animal, part) = point.split_at(point.rfind('/').map_or(0, |slash| slash + 1));
        // The animal called single holds the landmarks of the arena.
        if animal != "single/" {
            animals.extend((!animals.contains(&animal)).then_some(animal));
            parts.extend((!parts.contains(&part)).then_some(part));
        }
    }
    let places: HashMap<&str, usize> = heading.names.iter().map(String::as_str).zip(0..).collect();
    let columns = |animal: &str| -> Option<Vec<usize>> {
        let wanted = parts.iter().flat_map(|part| coords.iter().filter(|own| own.1).map(move |own| (part, own.0)));
        wanted.map(|(part, coord)| places.get(&*format!("{animal}{part}/{coord}")).copied()).collect()
    };
    let wide: Vec<_> = (0..).zip(&animals).map(|(id, animal)| Some((id, columns(animal)?))).collect::<Option<_>>()?;
    wide.first()?;
    let body = Body { parts: parts.into_iter().map(String::from).collect(), has_likelihoods };
    heading.format = "DeepLabCut table";
    heading.keys.iter_mut().for_each(String::clear);
    heading.keys[0] = "frame".to_owned();
    Some((Coordinates::Wide(wide), body))
}

/// A row is an animal, with the columns `head.x`, `head.y`, `head.score` and so on.
fn sleap(heading: &mut Heading) -> Option<(Coordinates, Body)> {
    if !["frameidx", "track"].iter().all(|wanted| heading.keys.iter().any(|key| key == wanted)) {
        return None;
    }
    let names: Vec<String> = heading.names.iter().map(|name| name.to_lowercase()).collect();
    let find = |wanted: &str| names.iter().position(|name| name == wanted);
    let parts: Vec<String> = names.iter().filter_map(|name| Some(name.strip_suffix(".x")?.to_owned())).collect();
    let columns = parts.iter().flat_map(|part| ["x", "y"].map(|axis| find(&format!("{part}.{axis}"))));
    let columns = columns.collect::<Option<Vec<_>>>().filter(|columns| !columns.is_empty())?;
    heading.format = "SLEAP table";
    Some((Coordinates::Columns(columns), Body { parts, has_likelihoods: false }))
}

/// After a `#`, a name says which point of the body is meant. A plain `X` is the head, which swings.
fn trex(heading: &mut Heading) {
    let is_of = |name: &str, point: &str| name.contains('#') && name.to_lowercase().contains(&format!("#{point}"));
    let has = |point: &&str| {
        heading.keys.iter().zip(&heading.names).any(|(key, name)| key.starts_with('x') && is_of(name, point))
    };
    let Some(point) = ["wcentroid", "centroid", "pcentroid"].into_iter().find(has) else { return };
    for (key, name) in heading.keys.iter_mut().zip(&heading.names) {
        match names::key(name.split('#').next().unwrap_or_default()) {
            stem if among("x y vx vy", &stem) => *key = if is_of(name, point) { stem } else { String::new() },
            stem if among("time frame missing", &stem) => *key = stem,
            _ => {}
        }
    }
}
