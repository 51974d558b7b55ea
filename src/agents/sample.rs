//! The slots whose equations are written down, one *row* for each. Large tracks have more than there is time or memory
//! for, so stretches of frames are picked evenly, and particles within them at random. All particles remain partners.

use std::ops::Range;

use rayon::prelude::*;

use super::Tracks;

/// The frames that are picked hold at most so many particles for each row, but there are at least so many of them.
const SCENERY: usize = 16;
const FEWEST_FRAMES: usize = 6;
/// The frames of a stretch, which are many more than the noise remembers.
const STRETCH: usize = 256;
/// Rows are put into up to so many blocks whose noise is independent: by time if each then has so many frames, and
/// beyond that by particle.
pub(super) const BLOCKS: usize = 128;
const BLOCK_FRAMES: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub slot: u32,
    frame: u32,
    /// Its place among the slots of that frame.
    member: u32,
    pub block: u8,
    /// How many of the rows before it are the frames before it on its track, up to 255.
    pub behind: u8,
}

pub(super) struct Sample {
    /// In the order of the slots.
    pub rows: Vec<Row>,
    /// Each frame that has rows, with the place among its slots and the number of each.
    pub frames: Vec<(usize, Vec<[u32; 2]>)>,
}

impl Sample {
    /// About so many rows, or all.
    pub fn new(tracks: &Tracks, rows: usize) -> Self {
        Self::in_stretches(tracks, rows, STRETCH)
    }

    /// The same from frames that are spread singly over all the time.
    pub fn scattered(tracks: &Tracks, rows: usize) -> Self {
        Self::in_stretches(tracks, rows, 1)
    }

    fn in_stretches(tracks: &Tracks, rows: usize, longest: usize) -> Self {
        let all = tracks.frames.len();
        let wanted = (SCENERY * rows / tracks.crowd()).max(FEWEST_FRAMES.min(longest)).min(all);
        let stretches = wanted.div_ceil(longest);
        let stretch = |k: usize| {
            let (part, length) = (k * all / stretches..(k + 1) * all / stretches, wanted.div_ceil(stretches));
            let spare = part.len().saturating_sub(length);
            (part.start + spare / 2..part.end - spare.div_ceil(2)).map(move |frame| (k as u32, frame))
        };
        let frames = Vec::from_iter((0..stretches).flat_map(stretch));
        let share = rows as f64 / frames.iter().map(|own| tracks.frames[own.1].slots.len()).sum::<usize>() as f64;
        let times = (frames.len() / BLOCK_FRAMES).clamp(1, BLOCKS);
        let mut picked = Vec::new();
        for (number, &(stretch, frame)) in frames.iter().enumerate() {
            for (member, &slot) in (0..).zip(&tracks.frames[frame].slots) {
                let own = tracks.slots[slot as usize];
                let lot = own.name.wrapping_add(stretch.wrapping_mul(0x6a09_e667));
                if own.is_seen && f64::from(lot) < share * 2f64.powi(32) {
                    let block = (number * times / frames.len() + times * (own.name as usize % (BLOCKS / times))) as u8;
                    picked.push(Row { slot, frame: frame as u32, member, block, behind: 0 });
                }
            }
        }
        picked.par_sort_unstable_by_key(|row| row.slot);
        Self::of(tracks, picked)
    }

    fn of(tracks: &Tracks, mut rows: Vec<Row>) -> Self {
        let mut frames = Vec::from_iter((0..tracks.frames.len()).map(|frame| (frame, Vec::new())));
        for number in 0..rows.len() {
            let Row { slot, frame, member, .. } = rows[number];
            let earlier = number.checked_sub(1).map(|earlier| rows[earlier]);
            let earlier = earlier.filter(|own| own.slot + 1 == slot && tracks.slots[slot as usize].seen[0] > 0);
            rows[number].behind = earlier.map_or(0, |own| own.behind.saturating_add(1));
            frames[frame as usize].1.push([member, number as u32]);
        }
        frames.retain(|(_, rows)| !rows.is_empty());
        Self { rows, frames }
    }

    /// About so many of its rows, with the number that each has here.
    pub fn part(&self, tracks: &Tracks, rows: usize) -> (Self, Vec<usize>) {
        let every = self.len().div_ceil(rows).max(1);
        let numbers = Vec::from_iter((0..self.len()).filter(|row| (row / STRETCH).is_multiple_of(every)));
        (Self::of(tracks, numbers.iter().map(|&row| self.rows[row]).collect()), numbers)
    }

    /// The same rows in other tracks of the same slots.
    pub fn within(&self, tracks: &Tracks) -> Self {
        let mut rows = self.rows.clone();
        for (frame, own) in (0..).zip(&tracks.frames) {
            for (member, slot) in (0..).zip(&own.slots) {
                if let Ok(row) = rows.binary_search_by_key(slot, |row| row.slot) {
                    (rows[row].frame, rows[row].member) = (frame, member);
                }
            }
        }
        Self::of(tracks, rows)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn all(&self) -> Range<usize> {
        0..self.len()
    }

    pub fn slot(&self, row: usize) -> usize {
        self.rows[row].slot as usize
    }

    pub fn frame(&self, row: usize) -> usize {
        self.rows[row].frame as usize
    }

    /// Whether so many rows before and after this one are of the frames around it.
    pub fn has(&self, row: usize, [before, after]: [usize; 2]) -> bool {
        self.rows.get(row + after).is_some_and(|last| usize::from(last.behind) >= before + after)
    }

    /// The sum of a value of each row, and its standard error from the scatter of the blocks.
    pub fn total(&self, values: impl Iterator<Item = f64>) -> [f64; 2] {
        let mut blocks = [[0.0; 2]; BLOCKS];
        for (row, value) in self.rows.iter().zip(values) {
            let [sum, count] = &mut blocks[usize::from(row.block)];
            (*sum, *count) = (*sum + value, *count + 1.0);
        }
        let sum: f64 = blocks.iter().map(|own| own[0]).sum();
        let squares: f64 = blocks.iter().map(|[own, count]| (own - sum * count / self.len() as f64).powi(2)).sum();
        let used = blocks.iter().filter(|own| own[1] > 0.0).count() as f64;
        // Few blocks may agree by chance.
        [sum, if used > 4.0 { (squares * used / (used - 4.0)).sqrt() } else { f64::INFINITY }]
    }
}
