//! Finds the columns that tell several recordings in one table apart, so that their particles are not paired.
//!
//! Such a column parts the tracks into groups that share times and space. So may a trait of the particles, and only the
//! name and the labels can say which is more likely.

use std::collections::HashMap;

use super::frames::Rows;
use crate::MAX_SPECIES;
use crate::read::names;
use crate::read::source::UNLINKED;
use crate::read::text::code;
use crate::read::warnings::Warnings;

/// After so many rows, a frame with the ids and labels of the one before is not looked at.
const WATCHED_ROWS: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Parting {
    Runs,
    /// Runs, though they may be species.
    LikelyRuns,
    /// One population, though they may be runs.
    Unlikely,
}

#[derive(Default)]
struct Group {
    frames: usize,
    /// The most particles that it has in one frame.
    most: usize,
    /// The last frame that it was in, its particles there, and the type of the first of them.
    last: Option<(usize, usize, u8)>,
    has_company: bool,
    has_several_types: bool,
    bounds: Vec<[f64; 2]>,
}

struct Track {
    label: u64,
    frame: usize,
    /// Whether its id is in several groups, and whether it is so within one frame.
    is_split: bool,
    collides: bool,
}

/// What one column does to the rows.
#[derive(Default)]
pub(super) struct Groups {
    groups: HashMap<u64, Group>,
    tracks: HashMap<(u64, u64), Track>,
    /// Whether some id comes twice in one frame of one group.
    has_doubles: bool,
    has_types: bool,
}

impl Groups {
    /// What the labels number `at` of these frames are, and how many groups they make. `None` if they part nothing.
    pub fn judge(frames: &[Rows], at: usize, name: &str, dimension: usize) -> Option<(Parting, usize)> {
        let is_mixed = |rows: &Rows| rows.labels(at).windows(2).any(|pair| pair[0] != pair[1]);
        if !frames.iter().any(is_mixed) {
            return None;
        }
        let (mut own, mut watched, is_place) = (Self::default(), 0, names::is_place(name));
        for (frame, rows) in frames.iter().enumerate() {
            let is_like =
                |other: &Rows| (other.run, &other.ids, other.labels(at)) == (rows.run, &rows.ids, rows.labels(at));
            if watched > WATCHED_ROWS && frame > 1 && is_like(&frames[frame - 1]) {
                continue;
            }
            watched += rows.labels(at).len();
            own.see_groups(frame, rows, at, dimension);
            // A state that particles change is the commonest label, and shows itself early.
            if own.see_tracks(frame, rows, at) && !is_place && !own.tracks.values().any(|track| track.collides) {
                return None;
            }
        }
        let parting = if is_place { own.of_places() } else { own.of_others(name) };
        parting.filter(|_| own.overlap()).map(|parting| (parting, own.groups.len()))
    }

    fn see_groups(&mut self, frame: usize, rows: &Rows, at: usize, dimension: usize) {
        let (labels, types) = (rows.labels(at), rows.types.as_ref().map_or(&[][..], |types| types.places()));
        let has_company = labels.iter().any(|&label| label != labels[0]);
        self.has_types |= types.iter().any(|&kind| kind != types[0]);
        for (row, (&label, position)) in labels.iter().zip(rows.positions.chunks_exact(dimension)).enumerate() {
            let (group, kind) = (self.groups.entry(label).or_default(), types.get(row).copied().unwrap_or(0));
            let (_, count, first) = group.last.filter(|last| last.0 == frame).unwrap_or((frame, 0, kind));
            group.last = Some((frame, count + 1, first));
            group.frames += usize::from(count == 0);
            group.most = group.most.max(count + 1);
            group.has_company |= has_company;
            group.has_several_types |= kind != first;
            group.bounds.resize(dimension.min(3), [f64::INFINITY, f64::NEG_INFINITY]);
            for ([low, high], &x) in group.bounds.iter_mut().zip(position).filter(|(_, x)| x.is_finite()) {
                (*low, *high) = (low.min(x), high.max(x));
            }
        }
    }

    /// Gives whether a track was first seen in another group here.
    fn see_tracks(&mut self, frame: usize, rows: &Rows, at: usize) -> bool {
        let mut is_new = false;
        for (&id, &label) in rows.ids.iter().zip(rows.labels(at)).filter(|(id, _)| **id != UNLINKED) {
            let first = Track { label, frame: usize::MAX, is_split: false, collides: false };
            let track = self.tracks.entry((rows.run, id)).or_insert(first);
            let (is_other, is_now) = (track.label != label, track.frame == frame);
            is_new |= is_other && !track.is_split;
            self.has_doubles |= is_now && !is_other;
            *track = Track {
                label,
                frame,
                is_split: track.is_split || is_other,
                collides: track.collides || is_other && is_now,
            };
        }
        is_new
    }

    /// How many tracks are in several groups, and how many of them are so at one time.
    fn split(&self) -> (usize, usize) {
        let count = |test: fn(&Track) -> bool| self.tracks.values().filter(|track| test(track)).count();
        (count(|track| track.is_split), count(|track| track.collides))
    }

    fn most(&self, test: impl Fn(&Group) -> bool) -> bool {
        2 * self.groups.values().filter(|group| test(group)).count() >= self.groups.len()
    }

    /// Whether the groups share times and space. The tiles of a mosaic lie side by side, and do not.
    fn overlap(&self) -> bool {
        let Some((_, largest)) = self.groups.iter().max_by_key(|&(label, group)| (group.most, *label)) else {
            return false;
        };
        let meet = |([a, b], [c, d]): (&[f64; 2], &[f64; 2])| b.min(*d) - a.max(*c) >= 0.5 * (b - a).min(d - c);
        let others = || self.groups.values().filter(|&group| !std::ptr::eq(group, largest));
        let shares_space = others().any(|group| group.bounds.iter().zip(&largest.bounds).all(meet));
        // Ids that come twice at one time cannot be of one recording, wherever they are.
        self.most(|group| group.has_company) && (shares_space || self.split().1 > 0)
    }

    /// For a column that is named like a well or a movie.
    fn of_places(&self) -> Option<Parting> {
        let (split, colliding) = self.split();
        let are_runs = (colliding > 0 || 10 * split <= self.tracks.len()) && self.most(|group| group.frames > 1);
        self.most(|group| group.most > 1).then_some(if are_runs { Parting::Runs } else { Parting::Unlikely })
    }

    fn of_others(&self, name: &str) -> Option<Parting> {
        let (split, colliding) = self.split();
        let repeats_species = self.has_types && !self.groups.values().any(|group| group.has_several_types);
        let parts_tracks = split == 0 || 4 * colliding >= split && !self.has_doubles;
        if self.tracks.is_empty() || !parts_tracks || repeats_species || !self.most(|group| group.most > 1) {
            return None;
        }
        let are_whole = self.groups.values().all(|group| group.most > 1 && group.frames > 1);
        match are_whole && !names::is_trait(name) && (colliding > 1 || self.are_names()) {
            true => Some(Parting::LikelyRuns),
            false => (self.groups.len() <= MAX_SPECIES).then_some(Parting::Unlikely),
        }
    }

    /// Whether the labels are words or a count, unlike truth values, signs and sizes.
    fn are_names(&self) -> bool {
        let has = |text: &str| self.groups.contains_key(&code(text.as_bytes()));
        let is_flag = ["", "-1", "true", "True", "TRUE", "yes", "Yes", "NA"].into_iter().any(has);
        let count = self.groups.len() as u64;
        let counts_from = |first: u64| self.groups.keys().all(|label| (first..first + count).contains(label));
        !is_flag && (counts_from(1) || count > 2 && counts_from(0) || self.groups.keys().all(|label| label >> 63 == 1))
    }
}

impl Parting {
    pub fn tell(self, name: &str, count: usize, warnings: &mut Warnings) {
        let cause = format!("'{name}' parts the particles into {count} groups that share times and space");
        let species = if count > MAX_SPECIES { String::new() } else { format!("--species {name} or ") };
        match self {
            Self::Runs => {}
            Self::LikelyRuns => warnings.once(
                "runs",
                format_args!(
                    "{cause}, which are taken for separate runs; if they are species, or otherwise of one recording, give \
                     {species}--columns run=none"
                ),
            ),
            Self::Unlikely => warnings.once(
                "groups",
                format_args!(
                    "{cause}, which are taken for one population; if they are species or separate recordings, give \
                     {species}--columns run={name}"
                ),
            ),
        }
    }
}
