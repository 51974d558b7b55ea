//! Makes frames of fixes that each particle takes by a clock of its own, as GPS collars do.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use super::source::{Layout, RawFrame, UNLINKED};
use super::warnings::Warnings;
use crate::base::rounded;
use crate::{Error, Result};

/// Frames are too close for one clock if they are within this share of a particle's shorter intervals. Derived: two
/// particles that take turns give a half.
const CLOSE: f64 = 0.6;
/// The longest gap that is bridged, in intervals. Derived: it lies midway between one interval and two.
const BRIDGED: f64 = 1.5;
/// Paths are smooth if successive steps are correlated by more than this. Derived: it lies midway between diffusion
/// and a straight line.
const SMOOTH: f64 = 0.5;

#[derive(Clone, Copy)]
struct Fix<'a> {
    time: f64,
    position: &'a [f64],
    frame: &'a RawFrame,
    row: usize,
}

/// The fixes of each particle, by its run and its id.
type Tracks<'a> = BTreeMap<(u64, u64), Vec<Fix<'a>>>;

/// Whether frames that have no particle in common often follow each other sooner than a particle's own fixes do.
pub(super) fn is_staggered(frames: &[RawFrame], layout: &Layout) -> bool {
    if layout.stamp.counts() {
        return false;
    }
    // The frames of a table are sorted by id.
    let is_apart = |pair: &&[RawFrame]| match (&pair[0].ids, &pair[1].ids) {
        (Some(old), Some(new)) => pair[1].index > 0 && new.iter().all(|id| old.binary_search(id).is_err()),
        _ => false,
    };
    let apart: Vec<f64> = frames.windows(2).filter(is_apart).map(|pair| pair[1].stamp - pair[0].stamp).collect();
    let is_often = |count: usize| count > 1 && 50 * count > frames.len();
    is_often(apart.len()) && {
        let gaps = gaps(&tracks(frames, layout.axes.len()));
        gaps.get(gaps.len() / 10)
            .is_some_and(|short| is_often(apart.iter().filter(|&&gap| gap < CLOSE * short).count()))
    }
}

/// Frames at the particles' usual interval, from all the frames of an input that [`is_staggered`].
pub(super) fn align(frames: &[RawFrame], width: usize, warnings: &mut Warnings) -> Result<Vec<RawFrame>> {
    let tracks = tracks(frames, width);
    let (interval, is_smooth) = (interval(&gaps(&tracks)), is_smooth(&tracks));
    let origins = origins(&tracks, interval);
    let mut aligned: BTreeMap<(u64, i64), RawFrame> = BTreeMap::new();
    for (&(run, id), track) in &tracks {
        let slot = |fix: &Fix| ((fix.time - origins[&run]) / interval).round() as i64;
        let mut next = 0;
        for fixes in track.chunk_by(|a, b| slot(a) == slot(b)) {
            let stamp = origins[&run] + slot(&fixes[0]) as f64 * interval;
            let off = |fix: &Fix| (fix.time - stamp).abs();
            let nearest = fixes.iter().fold(&fixes[0], |best, fix| if off(fix) < off(best) { fix } else { best });
            next += track[next..].partition_point(|fix| fix.time <= stamp);
            let around = track.get(next.wrapping_sub(1)).zip(track.get(next));
            let position: Vec<f64> = match around.filter(|(a, b)| is_smooth && b.time - a.time <= BRIDGED * interval) {
                Some((a, b)) => {
                    let share = (stamp - a.time) / (b.time - a.time);
                    a.position.iter().zip(b.position).map(|(a, b)| a + share * (b - a)).collect()
                }
                None if is_smooth && off(nearest) > 0.01 * interval => continue,
                None => nearest.position.to_vec(),
            };
            let empty = || RawFrame { run, stamp, ..RawFrame::default() };
            aligned.entry((run, slot(nearest))).or_insert_with(empty).add(id, &position, nearest.frame, nearest.row);
        }
    }
    let how = if is_smooth { "its position interpolated between its fixes" } else { "its nearest fix" };
    let cause = "the particles are seen at different times";
    warnings.once(
        "staggered",
        format_args!("{cause}, so frames were made every {}, with each particle at {how}", rounded(interval, 4)),
    );
    let mut aligned: Vec<RawFrame> = aligned.into_values().collect();
    for run in aligned.chunk_by_mut(|a, b| a.run == b.run) {
        run.iter_mut().zip(0..).for_each(|(raw, index)| raw.index = index);
    }
    let apart = || Error::new("no fixes are close enough in time to make a frame", "Interpolate them to common times");
    if aligned.is_empty() { Err(apart()) } else { Ok(aligned) }
}

fn tracks(frames: &[RawFrame], width: usize) -> Tracks<'_> {
    let mut tracks = Tracks::new();
    for frame in frames {
        for (row, (&id, position)) in frame.ids.iter().flatten().zip(frame.positions.chunks_exact(width)).enumerate() {
            // A third axis may be empty throughout.
            if id != UNLINKED && position.iter().take(2).all(|x| x.is_finite()) {
                tracks.entry((frame.run, id)).or_default().push(Fix { time: frame.stamp, position, frame, row });
            }
        }
    }
    tracks
}

/// The times between the successive fixes of each particle, ascending.
fn gaps(tracks: &Tracks) -> Vec<f64> {
    let pairs = tracks.values().flat_map(|track| track.windows(2));
    let mut gaps: Vec<f64> = pairs.map(|pair| pair[1].time - pair[0].time).filter(|&gap| gap > 0.0).collect();
    gaps.sort_by(f64::total_cmp);
    gaps
}

/// The median would drift from a schedule by its own error in every round. In a sum of gaps, the delays cancel.
fn interval(gaps: &[f64]) -> f64 {
    let median = gaps[gaps.len() / 2];
    let usual = || gaps.iter().filter(|&&gap| (0.5..4.5).contains(&(gap / median)));
    usual().sum::<f64>() / usual().map(|gap| (gap / median).round()).sum::<f64>()
}

/// For each run, the time of a frame, chosen so that the frames lie near as many fixes as they can.
fn origins(tracks: &Tracks, interval: f64) -> BTreeMap<u64, f64> {
    let mut sums: BTreeMap<u64, [f64; 3]> = BTreeMap::new();
    for (&(run, _), track) in tracks {
        let [first, sines, cosines] = sums.entry(run).or_insert([track[0].time, 0.0, 0.0]);
        for (sine, cosine) in track.iter().map(|fix| (TAU * (fix.time - *first) / interval).sin_cos()) {
            (*sines, *cosines) = (*sines + sine, *cosines + cosine);
        }
    }
    sums.into_iter()
        .map(|(run, [first, sines, cosines])| (run, first + interval * sines.atan2(cosines) / TAU))
        .collect()
}

/// Interpolating a path that diffuses would shrink its steps and tie each to the next, so that is left alone.
fn is_smooth(tracks: &Tracks) -> bool {
    let (mut products, mut squares) = (0.0, 0.0);
    for fixes in tracks.values().flat_map(|track| track.windows(3)) {
        for axis in 0..fixes[0].position.len().min(2) {
            let [a, b] = [0, 1].map(|at| fixes[at + 1].position[axis] - fixes[at].position[axis]);
            (products, squares) = (products + a * b, squares + 0.5 * (a * a + b * b));
        }
    }
    products > SMOOTH * squares
}
