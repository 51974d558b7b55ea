//! Steps far longer than any other: swapped identities, stray positions, and a tracker that jumps to something else.
//!
//! The position at the end of such a step is left out, and with it the step. Five of them in 15,000 would double ν.

use super::clip::{Clip, Found};
use super::{Fault, Steps};
use crate::base::statistics::quantile;
use crate::base::vector::dot;

/// A step is wild if it is this many times as long as nine in ten are: on a line, and in more dimensions. Derived: that
/// is six standard deviations.
const WILD: [f64; 2] = [3.7, 3.0];
/// It must also be this many times the particle's own median step, and no step next to it may go on in its direction,
/// by this cosine, for this share of its length. Those spare particles that are fast in their own right. Tuned: see
/// `tests/fit/repairs.rs`.
const OWN: f64 = 5.0;
const STRAIGHT: f64 = 0.9;
const GOING_ON: f64 = 0.25;
/// No particle runs this many times as fast as it usually moves.
const BURST: f64 = 20.0;
/// A step along one axis over about the width of the frame may be through the seam of a box that was not declared. It
/// is kept, for the verdict to name.
const ACROSS: std::ops::Range<f64> = 0.8..1.25;
/// So many particles span their box in every frame. Fewer often span no more than a jump from one to another does.
const FILLING: usize = 20;
/// In so many first frames, all particles may be faster than later on. Each is then judged by its own median step.
const RELAXING: u64 = 8;
/// Coordinates that are screened at once.
const CHUNK: usize = 32;
/// Among more jumps in one frame, swaps are not told from the others.
const COMPARED: usize = 1000;

pub(super) fn find(clip: &Clip, steps: &Steps) -> Vec<Found> {
    let dimension = clip.dimension();
    // The usual step is known less well from few.
    let usual = WILD[usize::from(dimension > 1)] * steps.long * (1.0 + 2.0 / (steps.count as f64).sqrt());
    let (mut found, mut rows, mut step) = (Vec::<Found>::new(), Vec::new(), vec![0.0; dimension]);
    // Smooth motion may start with a few violent steps, as the forces undo a random start.
    let mut last = 0..0;
    for frame in usize::from(clip.starts_run() && !steps.is_noisy())..clip.frames.len() - 1 {
        let mut wild = usual * (clip.interval(frame) / steps.dt).max(1.0);
        screen(clip, frame, wild / (dimension as f64).sqrt(), &mut rows);
        if clip.numbers[frame] < RELAXING && !rows.is_empty() {
            wild = wild.max(usual * median_step(clip, frame) / steps.median);
        }
        // A step from a position that was left out is gone already.
        rows.retain(|row| found[last.clone()].binary_search_by_key(row, |own| own.row).is_err());
        let (mut jumps, mut widths) = (Vec::new(), None);
        for &row in &rows {
            let Some(later) = clip.step_after(frame, row, &mut step).filter(|_| dot(&step, &step) > wild * wild) else {
                continue;
            };
            let widths = widths.get_or_insert_with(|| open_widths(clip, frame));
            let is_seam = |(along, width): (&f64, &f64)| {
                let is_exact = clip.frames[frame].len() >= FILLING || along.abs() > width - wild / 2.0;
                ACROSS.contains(&(along.abs() / width)) && is_exact && dot(&step, &step) - along * along < wild * wild
            };
            if !step.iter().zip(&*widths).any(is_seam) {
                jumps.extend(judge(clip, [frame, row, later], &step).map(|fault| (row, later, fault)));
            }
        }
        let (now, next) = (&clip.frames[frame], &clip.frames[frame + 1]);
        let takes_over = |later: usize, from: usize| {
            let mut step = vec![0.0; dimension];
            next.step(later, now.position(from), &mut step);
            dot(&step, &step) < wild * wild
        };
        last = found.len()..found.len() + jumps.len();
        found.extend(jumps.iter().map(|&(row, later, fault)| {
            let swaps = |&(other, theirs, _): &(usize, usize, _)| takes_over(later, other) && takes_over(theirs, row);
            let is_swapped = jumps.len() <= COMPARED && jumps.iter().any(swaps);
            Found { frame: frame + 1, row: later, fault: if is_swapped { Fault::Swapped } else { fault } }
        }));
    }
    found
}

fn median_step(clip: &Clip, frame: usize) -> f64 {
    let (count, mut step) = (clip.frames[frame].len(), vec![0.0; clip.dimension()]);
    let square = |row: usize| clip.step_after(frame, row, &mut step).map(|_| dot(&step, &step));
    let mut squares = Vec::from_iter((0..count).step_by(count.div_ceil(COMPARED)).filter_map(square));
    if squares.is_empty() { 0.0 } else { quantile(&mut squares, 0.5).sqrt() }
}

/// The rows of a frame in which some coordinate may change by more than the `limit`, in ascending order.
fn screen(clip: &Clip, frame: usize, limit: f64, rows: &mut Vec<usize>) {
    let (now, next) = (&clip.frames[frame], &clip.frames[frame + 1]);
    rows.clear();
    if !now.has_ids_of(next) {
        return rows.extend(0..now.len());
    }
    for (chunk, (now, next)) in now.positions.chunks(CHUNK).zip(next.positions.chunks(CHUNK)).enumerate() {
        let is_long = now.iter().zip(next).map(|(now, next)| (next - now).abs() > limit);
        if is_long.clone().fold(false, |any, own| any | own) {
            rows.extend((chunk * CHUNK..).zip(is_long).filter(|own| own.1).map(|(at, _)| at / clip.dimension()));
        }
    }
    rows.dedup();
}

/// What kind of fault a wild step is, if it is one. It goes from a row of a frame to a row of the next.
fn judge(clip: &Clip, [frame, row, later]: [usize; 3], step: &[f64]) -> Option<Fault> {
    let (square, mut other) = (dot(step, step), step.to_vec());
    let continues =
        |other: &[f64]| dot(step, other) > (GOING_ON * square).max(STRAIGHT * (square * dot(other, other)).sqrt());
    let went_on = clip.step_before(frame, row, &mut other).is_some() && continues(&other);
    let after = clip.step_after(frame + 1, later, &mut other);
    let goes_on = went_on || (after.is_some() && continues(&other));
    // Half a box there and half a box on is a way back too.
    after.inspect(|&last| clip.frames[frame + 2].step(last, clip.frames[frame].position(row), &mut other));
    let is_undone = after.is_some() && dot(&other, &other) < square / 4.0;
    let mut own = Vec::new();
    for k in (0..clip.frames.len() - 1).filter(|&k| k != frame && !(is_undone && k == frame + 1)) {
        let row = clip.frames[frame].row_in(&clip.frames[k], row);
        own.extend(row.and_then(|row| clip.step_after(k, row, &mut other)).map(|_| dot(&other, &other)));
    }
    let times = (!own.is_empty()).then(|| (square / quantile(&mut own, 0.499)).sqrt());
    let is_fast = times.is_some_and(|times| times < OWN);
    let is_a_run = goes_on && !is_undone && times.is_none_or(|times| times < BURST);
    (!is_fast && !is_a_run).then_some(if is_undone { Fault::Stray } else { Fault::Jump })
}

/// How far the particles spread along the first axes; without end along a periodic one. A few particles fill their box
/// only in the course of time, so for those the whole clip counts.
fn open_widths(clip: &Clip, frame: usize) -> Vec<f64> {
    let (own, all) = (&clip.frames[frame], &clip.frames[..]);
    let frames = if own.len() < FILLING { all } else { &all[frame..=frame] };
    let width = |axis: usize| {
        let along = || frames.iter().flat_map(|frame| frame.particles().map(|x| x[axis]));
        if own.is_periodic(axis) {
            f64::INFINITY
        } else {
            along().fold(f64::MIN, f64::max) - along().fold(f64::MAX, f64::min)
        }
    };
    (0..own.dimension.min(3)).map(width).collect()
}
