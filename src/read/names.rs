//! What the names of columns mean.

use super::ReadOptions;
use super::source::Stamp;
use crate::Attribute;

/// The names of a role, in ranks: a column of an earlier rank wins, and two of one rank are ambiguous.
pub(super) type Ranks = &'static [&'static str];

const TIME: Ranks = &["time", "t times ts positiont simtime", "timestamp timestamps timepoint timepoints seconds sec"];
const STEP: Ranks = &[
    "step steps timestep timesteps stepnumber tick ticks",
    "frame frames frameid frameno framenumber frameindex frameidx snapshot",
    "iteration iter fr",
];
/// These may also say when a whole recording was made.
const CALENDAR: Ranks = &["day days hour hours hpf week weeks"];
/// In tracking tables `id` numbers the detections, and the track is the identity.
pub(super) const ID: Ranks = &[
    "trackid particleid agentid atomid persid",
    "particle track",
    "id",
    "ids pid uniqueid agent atom who cellid objectid animalid individual identity",
    "trajectory trajectoryid traj cell animal",
    "individuallocalidentifier individualid individuals animalname fishid birdid personid pedestrianid vehicleid",
    "taglocalidentifier collarid",
    "tagid",
    "deviceid",
];
pub(super) const RUN: Ranks = &[
    "run runid runnumber runno",
    "replicate replica rep trial realization realisation simulation sim simid experiment episode ensemble",
    "seed",
];
pub(super) const SPECIES: Ranks = &[
    "species",
    "type",
    "particletype agenttype celltype atomtype breed kind element",
    "types typeid typeids typelabel",
    "individualtaxoncanonicalname",
];
/// Words in the name of a column that may tell recordings apart.
const PLACES: &str = "well movie video film clip field fov view site position pos scene series plate dish chamber tank arena \
                      recording session file filename image stack batch sample dataset exp";
/// Words in the name of a column that is rather about the particles themselves.
const TRAITS: &str = "is has sex gender genotype phenotype strain mutant age stage class category cluster leiden louvain \
                      type state status role team color colour channel size radius diameter mass charge direction \
                      generation lineage parent clone family leader phase length part bodypart bodyparts keypoint \
                      keypoints node track particle cell";

pub(super) const LONGITUDE: Ranks =
    &["longitude lon long lng locationlong", "decimallongitude gpslongitude longitudedeg londeg longx"];
pub(super) const LATITUDE: Ranks = &["latitude lat locationlat", "decimallatitude gpslatitude latitudedeg latdeg laty"];

/// Of a column that holds whole positions.
pub(super) const VECTORS: Ranks = &["pos position positions", "coords coordinates xy xyz location loc points"];
/// What else an array of whole frames may be called.
pub(super) const ARRAYS: Ranks = &["trajectories trajectory traj", "x xs r q"];

/// What may stand before the number of a particle in a wide table.
const PARTICLES: &str = "p id particle agent atom turtle boid bird fish animal ind individual cell track obj object";
/// What may stand before or after x, y or z in the name of a coordinate.
const AFFIXES: &str = "pos position coord coordinate cor loc location centroid center centre";
/// What else may stand before the number of a coordinate.
const STEMS: &str = "x y z q r pc dim axis umap tsne latent";
const UNITS: &str = "s sec ms us ns ps fs min h m cm mm um µm μm nm km px pixel pixels micron microns";

pub(super) fn among(words: &str, key: &str) -> bool {
    words.split(' ').any(|word| word == key)
}

pub(super) fn is_among(ranks: Ranks, key: &str) -> bool {
    ranks.iter().any(|rank| among(rank, key))
}

/// The kinds of name that may order the frames, best first.
pub(super) fn clocks(options: &ReadOptions) -> [Ranks; 3] {
    if options.prefers_steps() { [STEP, TIME, CALENDAR] } else { [TIME, STEP, CALENDAR] }
}

/// The words of a name in lower case: `Metadata_WellID2` has `metadata`, `well` and `id`.
fn words(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let goes_on =
        |a: &char, b: &char| a.is_alphabetic() && b.is_alphabetic() && !(a.is_lowercase() && b.is_uppercase());
    letters.chunk_by(goes_on).map(|word| String::from_iter(word).to_lowercase()).collect()
}

/// Whether a column is named like one that tells wells, movies or other recordings apart.
pub(super) fn is_place(name: &str) -> bool {
    let is_one = |word: &str| among(PLACES, word) || is_among(RUN, word);
    !is_trait(name) && words(name).iter().any(|word| is_one(word) || word.strip_suffix("id").is_some_and(is_one))
}

pub(super) fn is_trait(name: &str) -> bool {
    words(name).iter().any(|word| among(TRAITS, word))
}

/// Whether a column that is named like the time may be the temperature, and whether its unit says that it is.
pub(super) fn temperature(name: &str) -> Option<bool> {
    let unit = name.strip_prefix('T')?.trim_matches(|c: char| !c.is_alphanumeric());
    if unit.is_empty() { Some(false) } else { among("K C F degC", unit).then_some(true) }
}

/// The first column of the best rank among those that are named as types.
pub(super) fn species(keys: &[String]) -> Option<usize> {
    SPECIES.iter().find_map(|rank| keys.iter().position(|key| among(rank, key)))
}

/// What a column that orders the frames measures.
pub(super) fn stamp(key: &str) -> Stamp {
    match key {
        _ if is_among(STEP, key) => Stamp::Step,
        _ if is_among(CALENDAR, key) => Stamp::Time,
        _ => Stamp::NamedTime,
    }
}

/// A name in lower case, without its unit and punctuation: `Pos_X (µm)` becomes `posx`.
pub(super) fn key(name: &str) -> String {
    let name = name.to_lowercase();
    let name = name.trim_start_matches(|c: char| !c.is_alphanumeric());
    let (name, bracket) = name.split_once(['(', '[', '/']).unwrap_or((name, ""));
    let mut words: Vec<&str> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.pop_if(|last| last.len() < name.trim().len() && among(UNITS, last));
    // In pos[0] the bracket holds an index, not a unit.
    words.extend(Some(bracket.trim_end_matches([')', ']'])).filter(|index| index.parse::<u32>().is_ok()));
    words.concat()
}

/// The family of a coordinate's name and its place in it: `posy` is (`pos*`, 1), and `pc12` is (`pc#`, 12).
pub(super) fn coordinate(key: &str) -> Option<(String, u32)> {
    let stem = key.trim_end_matches(|c: char| c.is_ascii_digit());
    if let Ok(number) = key[stem.len()..].parse() {
        return (among(STEMS, stem) || among(AFFIXES, stem)).then(|| (format!("{stem}#"), number));
    }
    ['x', 'y', 'z'].into_iter().zip(0..).find_map(|(letter, place)| {
        let after = key.strip_prefix(letter).filter(|&rest| among(AFFIXES, rest) || matches!(rest, "" | "u"));
        let before = key.strip_suffix(letter).filter(|&rest| among(AFFIXES, rest) || matches!(rest, "r" | "q"));
        Some((format!("{}*", after.or(before)?), place))
    })
}

/// Whether it is the name of a column or an array that holds whole values of an attribute.
pub(super) fn is_attribute(attribute: Attribute, key: &str) -> bool {
    rank(attribute, key).is_some()
}

/// Its place among the names of an attribute, which come best first.
pub(super) fn rank(attribute: Attribute, key: &str) -> Option<usize> {
    attribute
        .row()
        .keys
        .split(' ')
        .position(|own| own == key)
        .or((attribute.row().columns == [key]).then_some(usize::MAX))
}

/// For a component of a vector, whether its axis is numbered, and its place: of a velocity, `vy` and `yvel` are
/// (false, 1), and `v2` is (true, 2).
pub(super) fn component(attribute: Attribute, key: &str) -> Option<(bool, u32)> {
    if let Some(place) = attribute.row().columns.iter().position(|&column| column == key) {
        return Some((false, place as u32));
    }
    let words = attribute.row().keys.split(' ');
    words.filter_map(|word| key.strip_prefix(word).or_else(|| key.strip_suffix(word))).find_map(|axis| match axis {
        "x" => Some((false, 0)),
        "y" => Some((false, 1)),
        "z" => Some((false, 2)),
        _ => Some((true, axis.parse().ok()?)),
    })
}

/// The particle and the axis that a column of a wide table is for: `y12` and `fish12y` are both (12, 1).
pub(super) fn numbered_axis(key: &str) -> Option<(u64, u32)> {
    let (start, end) = (key.find(|c: char| c.is_ascii_digit())?, key.rfind(|c: char| c.is_ascii_digit())? + 1);
    let before = if among(PARTICLES, &key[..start]) { "" } else { &key[..start] };
    let (_, axis) = coordinate(&[before, &key[end..]].concat())?;
    Some((key[start..end].parse::<u32>().ok()?.into(), axis))
}

/// The numbers in a name, and the name with a zero byte in place of each.
pub(super) fn numbers_in(name: &str) -> (String, Vec<f64>) {
    take_apart(name, true)
}

/// The same where a point parts two whole numbers.
pub(super) fn counts_in(name: &str) -> (String, Vec<f64>) {
    take_apart(name, false)
}

fn take_apart(mut name: &str, has_decimals: bool) -> (String, Vec<f64>) {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let (mut pattern, mut numbers) = (String::new(), Vec::new());
    while let Some(start) = name.find(|c: char| c.is_ascii_digit()) {
        let point = start + digits(&name[start..]);
        let decimals = name[point..].strip_prefix('.').filter(|_| has_decimals).map_or(0, digits);
        let end = point + decimals + usize::from(decimals > 0);
        numbers.extend(name[start..end].parse::<f64>());
        pattern.extend([&name[..start], "\0"]);
        name = &name[end..];
    }
    (pattern + name, numbers)
}

pub(super) fn is_axis(key: &str) -> bool {
    coordinate(key).is_some() || numbered_axis(key).is_some() || is_among(LONGITUDE, key) || is_among(LATITUDE, key)
}

/// Whether it is the name of ids or of types.
pub(super) fn is_label(key: &str) -> bool {
    is_among(ID, key) || is_among(SPECIES, key)
}

pub(super) fn is_clock(key: &str) -> bool {
    [TIME, STEP, CALENDAR].iter().any(|ranks| is_among(ranks, key))
}

/// Whether a name suggests any role, which makes its line likely to be the header.
pub(super) fn is_known(name: &str) -> bool {
    let key = key(name);
    is_axis(&key) || is_clock(&key) || [ID, RUN, SPECIES, VECTORS].iter().any(|ranks| is_among(ranks, &key))
}
