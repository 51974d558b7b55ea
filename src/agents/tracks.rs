//! Frames as tracks. Each position has a *slot*, and those of one track follow one another, so that a particle's past
//! and future are next to its present.

use std::collections::HashMap;
use std::sync::Arc;

use crate::base::statistics::quantile;
use crate::base::vector::length;
use crate::{Cell, Error, Frame, Result};

/// An interval that differs from the usual one by more than this share ends all tracks. Tuned.
const EVEN: f64 = 0.1;
/// A particle that is missed for up to so many frames is still felt by the others, on the straight line across the gap.
const BRIDGED: usize = 8;
/// All steps but this share are ordinary ones.
const RARE: f64 = 0.005;
/// The steps from which their sizes are taken.
const MEASURED: usize = 1 << 14;

#[derive(Clone)]
pub(crate) struct Tracks {
    pub dimension: usize,
    /// The time between frames, and the share of the intervals that differ from it.
    pub dt: f64,
    pub uneven: f64,
    /// The length of a typical step, which is the unit of all equations, and that of a long one.
    pub unit: f64,
    pub stride: f64,
    /// Empty unless there are several.
    pub species: Vec<String>,
    pub(super) frames: Vec<Members>,
    pub(super) slots: Arc<[Slot]>,
    positions: Arc<[f64]>,
    /// To the next slot, in units of a typical step, as if the interval were `dt`.
    steps: Arc<[f64]>,
}

/// The slots of one frame.
#[derive(Clone)]
pub(super) struct Members {
    pub slots: Vec<u32>,
    pub cell: Option<Box<Cell>>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Slot {
    /// Stands for the identity, and is spread evenly over its range.
    pub name: u32,
    pub kind: u8,
    /// False within a gap that was bridged.
    pub is_seen: bool,
    /// The slots of the track before and after it, up to 255.
    pub extent: [u8; 2],
    /// The same up to the first that was not seen.
    pub seen: [u8; 2],
}

/// A frame, and a row of it.
type Sighting = (usize, usize);

impl Tracks {
    /// The frames of each run come together and in order, with the number of their run.
    pub fn new(frames: &[(u64, &Arc<Frame>)], species: &[String]) -> Result<Self> {
        let interval = |pair: &[(u64, &Arc<Frame>)]| (pair[0].0 == pair[1].0).then(|| pair[1].1.time - pair[0].1.time);
        let mut intervals = Vec::from_iter(frames.windows(2).filter_map(interval));
        let dt = quantile(&mut intervals, 0.5);
        let is_even = |own: f64| (own - dt).abs() <= EVEN * dt;
        let continues = Vec::from_iter(frames.windows(2).map(|pair| interval(pair).is_some_and(is_even)));
        let frames = Vec::from_iter(frames.iter().map(|own| &**own.1));
        let sightings = follow(&frames, &continues);

        let mut lengths = step_lengths(&frames, &sightings);
        lengths.retain(|&length| length > 0.0);
        if lengths.is_empty() {
            let cause = "no particle moves between two evenly spaced frames";
            return Err(Error::new(cause, "Check with `pairlaw inspect` how the file was read"));
        }
        let [unit, stride] = [0.5, 1.0 - RARE].map(|share| quantile(&mut lengths, share));
        let empty = Self {
            dimension: frames[0].dimension,
            dt,
            uneven: intervals.iter().filter(|&&own| !is_even(own)).count() as f64 / intervals.len() as f64,
            unit,
            stride,
            species: if species.len() > 1 { species.to_vec() } else { Vec::new() },
            frames: frames.iter().map(|frame| Members { slots: Vec::new(), cell: frame.cell.clone() }).collect(),
            slots: Arc::default(),
            positions: Arc::default(),
            steps: Arc::default(),
        };
        Ok(empty.filled(&frames, &sightings))
    }

    fn filled(mut self, frames: &[&Frame], sightings: &[Vec<Sighting>]) -> Self {
        let kinds = Vec::from_iter(frames.iter().map(|frame| frame.kinds_among(&self.species)));
        let (mut slots, mut positions, mut steps) = (Vec::<Slot>::new(), Vec::new(), Vec::new());
        let (mut way, mut is_linked) = (vec![0.0; self.dimension], Vec::new());
        for (track, (k, &(frame, row))) in
            sightings.iter().flat_map(|own| own.iter().enumerate().map(move |k| (own, k)))
        {
            let x = frames[frame].position(row);
            // No particle crosses a gap faster than it ever moves. Its identity has then passed to another.
            let next = track.get(k + 1).filter(|&&(later, there)| {
                frames[later].step(there, x, &mut way);
                later == frame + 1 || length(&way) <= (later - frame) as f64 * self.stride
            });
            let (count, pace) = next.map_or((1, 0.0), |&(later, _)| {
                (later - frame, self.dt / (frames[later].time - frames[frame].time) / self.unit)
            });
            let name = (frames[frame].ids().map_or(0, |ids| ids[row]).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32;
            let kind = kinds[frame].get(row).copied().unwrap_or(0);
            for part in 0..count {
                self.frames[frame + part].slots.push(slots.len() as u32);
                slots.push(Slot { name, kind, is_seen: part == 0, ..Slot::default() });
                is_linked.push(next.is_some());
                positions.extend(x.iter().zip(&way).map(|(x, way)| x + way * part as f64 / count as f64));
                steps.extend(way.iter().map(|way| way * pace));
            }
        }
        let links = || (1..slots.len()).filter(|&later| is_linked[later - 1]);
        let (forth, back) = (links().map(|k| (0, k, k - 1)), links().rev().map(|k| (1, k - 1, k)));
        for (side, own, other) in Vec::from_iter(forth.chain(back)) {
            let are_seen = slots[own].is_seen && slots[other].is_seen;
            slots[own].extent[side] = slots[other].extent[side].saturating_add(1);
            slots[own].seen[side] = if are_seen { slots[other].seen[side].saturating_add(1) } else { 0 };
        }
        Self { slots: slots.into(), positions: positions.into(), steps: steps.into(), ..self }
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// The mean number of particles in a frame.
    pub fn crowd(&self) -> usize {
        self.len().div_ceil(self.frames.len())
    }

    pub fn kinds(&self) -> usize {
        self.species.len().max(1)
    }

    pub fn largest_cutoff(&self) -> f64 {
        self.frames.iter().flat_map(|own| &own.cell).map(|cell| cell.largest_cutoff()).fold(f64::INFINITY, f64::min)
    }

    pub fn position(&self, slot: usize) -> &[f64] {
        &self.positions[slot * self.dimension..][..self.dimension]
    }

    /// The step that begins at a slot; zero at the end of a track.
    pub fn step(&self, slot: usize) -> &[f64] {
        &self.steps[slot * self.dimension..][..self.dimension]
    }

    /// Slots from all over the tracks, with at least so many seen before and after each.
    pub fn spread(&self, [before, after]: [u8; 2]) -> impl Iterator<Item = usize> + Clone {
        let is_inner = move |&slot: &usize| self.slots[slot].seen[0] >= before && self.slots[slot].seen[1] >= after;
        (0..self.len()).step_by((self.len() / MEASURED) | 1).filter(is_inner)
    }

    /// The same tracks, each moved in time by an offset of its own, so that no two particles answer each other.
    pub fn shifted(&self) -> Self {
        let mut shifted = self.clone();
        shifted.frames.iter_mut().for_each(|frame| frame.slots.clear());
        for (frame, &slot) in
            self.frames.iter().enumerate().flat_map(|(k, own)| own.slots.iter().map(move |own| (k, own)))
        {
            let offset = (u64::from(self.slots[slot as usize].name) * self.frames.len() as u64) >> 32;
            shifted.frames[(frame + offset as usize) % self.frames.len()].slots.push(slot);
        }
        shifted
    }
}

/// The sightings of each track. It ends at a long gap, and where one frame does not continue into the next.
fn follow(frames: &[&Frame], continues: &[bool]) -> Vec<Vec<Sighting>> {
    let (mut tracks, mut open, mut of_rows) = (Vec::<Vec<Sighting>>::new(), HashMap::new(), Vec::new());
    for (number, frame) in frames.iter().enumerate() {
        let goes_on = number > 0 && continues[number - 1];
        if !goes_on {
            open.clear();
        }
        if !(goes_on && frame.has_ids_of(frames[number - 1])) {
            let track = |&id: &u64| {
                let is_recent = |&own: &usize| tracks[own].last().is_some_and(|last| number - last.0 <= BRIDGED + 1);
                open.get(&id).copied().filter(is_recent).unwrap_or_else(|| {
                    open.insert(id, tracks.len());
                    tracks.push(Vec::new());
                    tracks.len() - 1
                })
            };
            of_rows = frame.ids().unwrap_or_default().iter().map(track).collect();
        }
        of_rows.iter().enumerate().for_each(|(row, &track)| tracks[track].push((number, row)));
    }
    tracks
}

fn step_lengths(frames: &[&Frame], tracks: &[Vec<Sighting>]) -> Vec<f64> {
    let steps = tracks.iter().flat_map(|track| track.windows(2)).filter(|ends| ends[1].0 == ends[0].0 + 1);
    let measure = |ends: &[Sighting]| {
        let (mut way, [(from, row), (to, there)]) = (vec![0.0; frames[0].dimension], [ends[0], ends[1]]);
        frames[to].step(there, frames[from].position(row), &mut way);
        length(&way)
    };
    steps.step_by((tracks.iter().map(Vec::len).sum::<usize>() / MEASURED) | 1).map(measure).collect()
}
