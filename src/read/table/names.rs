//! What the names of columns mean.

/// The names of a role, in ranks: a column of an earlier rank wins, and two of one rank are ambiguous.
pub(super) type Ranks = &'static [&'static str];

pub(super) const TIME: Ranks = &["time", "t times positiont simtime", "timestamp timepoint seconds sec"];
pub(super) const STEP: Ranks = &[
    "step steps timestep stepnumber tick ticks",
    "frame frames frameid frameno framenumber frameindex frameidx snapshot",
    "iteration iter",
];
/// In tracking tables `id` numbers the detections, and the track is the identity.
pub(super) const ID: Ranks = &[
    "trackid particleid agentid atomid",
    "particle track",
    "id",
    "ids pid agent atom who cellid objectid animalid individual identity",
    "trajectory trajectoryid traj cell animal",
];
pub(super) const RUN: Ranks = &[
    "run runid runnumber runno",
    "replicate replica rep trial realization realisation simulation sim simid experiment episode",
    "seed",
];
pub(super) const SPECIES: Ranks = &["species", "type", "particletype agenttype celltype atomtype breed kind element"];

/// What may stand before or after x, y or z in the name of a coordinate.
const AFFIXES: &str = "pos position coord coordinate cor loc location centroid center centre";
/// What else may stand before the number of a coordinate.
const STEMS: &str = "x y z q r pc dim axis umap tsne latent";
const UNITS: &str = "s sec ms us ns ps fs min h m cm mm um µm μm nm km px pixel pixels";

pub(super) fn among(words: &str, key: &str) -> bool {
    words.split(' ').any(|word| word == key)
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

/// Whether a name suggests any role, which makes its line likely to be the header.
pub(super) fn is_known(name: &str) -> bool {
    let key = key(name);
    coordinate(&key).is_some() || [TIME, STEP, ID, RUN, SPECIES].concat().iter().any(|rank| among(rank, &key))
}
