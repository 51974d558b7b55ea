//! Spots that never move among particles that diffuse, such as dirt on the glass. They feel no force, and so dilute it.

use std::collections::HashSet;

use super::clip::{Clip, Found};
use super::{Fault, Steps};
use crate::base::statistics::quantile;
use crate::base::vector::dot;

/// A spot stays within so many median steps of where it was, and within this share of how far the median particle gets.
/// Tuned: see `tests/fit/repairs.rs`.
const STEPS: f64 = 1.5;
const OF_THE_OTHERS: f64 = 0.2;
/// About the chance that a particle that diffuses stays that close. It narrows the limit for short tracks.
const CHANCE: f64 = 1e-12;
const FEWEST_STEPS: usize = 3;
const MOST_PLACES: usize = 256;

pub(super) fn find(clip: &Clip, steps: &Steps) -> Vec<Found> {
    if !steps.is_noisy() {
        return Vec::new();
    }
    let (dimension, mut step) = (clip.dimension(), vec![0.0; clip.dimension()]);
    // The rows of a track from one of its frames on, each with the square of its distance from there.
    let mut follow = |first: usize, row: usize, limit: f64| {
        let (start, mut track) = (&clip.frames[first], Vec::new());
        for (frame, own) in clip.frames.iter().enumerate().skip(first + 1) {
            let Some(later) = start.row_in(own, row) else { continue };
            own.step(later, start.position(row), &mut step);
            if dot(&step, &step) > limit * limit {
                return None;
            }
            track.push((frame, later, dot(&step, &step)));
        }
        Some(track)
    };
    let closest = |count: usize| STEPS * steps.median * CHANCE.powf(((count * dimension) as f64).recip());
    let (widest, mut spots) = (closest(clip.frames.len() - 1), Vec::new());
    for (first, row) in starts(clip, steps.count) {
        let Some(track) = follow(first, row, widest).filter(|track| track.len() >= FEWEST_STEPS) else { continue };
        let farthest = track.iter().map(|own| own.2).fold(0.0, f64::max).sqrt();
        spots.extend((farthest <= closest(track.len())).then_some((first, row, farthest, track)));
    }
    if spots.is_empty() {
        return Vec::new();
    }
    // A species that is pinned as a whole, or far slower than the others, was meant to be so.
    let species = |first: usize, row: usize| clip.frames[first].species().map(|own| own.of(row));
    let mut ways = Vec::new();
    for (first, row) in starts(clip, steps.count) {
        let end = follow(first, row, f64::INFINITY).and_then(|track| Some(track.last()?.2.sqrt()));
        ways.extend(end.map(|end| (species(first, row), end)));
    }
    ways.sort_by_key(|own| own.0);
    let median = |alike: &[(_, f64)]| (alike[0].0, quantile(&mut Vec::from_iter(alike.iter().map(|own| own.1)), 0.5));
    let medians = Vec::from_iter(ways.chunk_by(|a, b| a.0 == b.0).map(median));
    spots.retain(|&(first, row, farthest, _)| {
        medians.iter().any(|&(own, way)| own == species(first, row) && farthest < OF_THE_OTHERS * way)
    });
    let rows = spots.into_iter().flat_map(|(first, row, _, track)| track.into_iter().chain([(first, row, 0.0)]));
    rows.map(|(frame, row, _)| Found { frame, row, fault: Fault::Still }).collect()
}

/// The places of the spots that were found in the first frame that has any, up to a limit.
pub(super) fn places(clip: &Clip, found: &[Found]) -> Vec<Vec<f64>> {
    let spots = || found.iter().filter(|own| own.fault == Fault::Still);
    let first = spots().map(|own| own.frame).min();
    let place = |own: &Found| clip.frames[own.frame].position(own.row).to_vec();
    spots().filter(|own| Some(own.frame) == first).take(MOST_PLACES).map(place).collect()
}

/// The frame and the row at which each track is first seen. A small sample of the steps asks for only some of them.
fn starts(clip: &Clip, sample: usize) -> Vec<(usize, usize)> {
    let every =
        if sample < super::SAMPLES[1] / 8 { clip.frames[0].len().div_ceil(super::SAMPLES[1]).max(1) } else { 1 };
    if clip.is_closed() {
        return (0..clip.frames[0].len()).step_by(every).map(|row| (0, row)).collect();
    }
    let mut seen = HashSet::new();
    let ids = clip.frames.iter().enumerate().flat_map(|(frame, own)| {
        own.ids().unwrap_or_default().iter().enumerate().map(move |(row, &id)| (id, (frame, row)))
    });
    ids.filter(|(id, _)| id.is_multiple_of(every as u64) && seen.insert(*id)).map(|(_, place)| place).collect()
}
