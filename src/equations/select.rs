//! Which of a sketch's blocks enter the fit, and with what weight.

use super::Missed;
use super::settle::first_settled;
use crate::sketch::{ALIKE, Block, Key, Segment, StepLayout};
use crate::terms::Tracking;
use crate::{Sampling, Sketch};

/// An interval this many times the usual one is a pause between bursts, unless some lie between the two. No time rule
/// bridges it, unless the particles keep their course, and so spread this many times as fast as within a burst. Both are
/// tuned: see `tests/fit/repairs.rs`.
const PAUSE: f64 = 6.0;
const ON_COURSE: f64 = 3.0;

/// The blocks of a segment that are used, and the weight of their equations.
pub(crate) struct Part<'a> {
    pub number: usize,
    pub segment: &'a Segment,
    pub blocks: Vec<(Key, &'a Block)>,
    pub weight: f64,
}

pub(crate) struct Selection<'a> {
    pub parts: Vec<Part<'a>>,
    /// Frames left out at the start of each run.
    pub unsettled: u64,
    /// Whether an equilibrium seems not to have settled even then.
    pub restless: bool,
    pub missed: Option<Missed>,
    pub warnings: Vec<String>,
}

impl<'a> Selection<'a> {
    pub fn of(sketch: &'a Sketch) -> Self {
        let equilibrium = sketch.model.sampling == Sampling::Equilibrium;
        let (first, restless) = if equilibrium { first_settled(&sketch.segments) } else { (0, false) };
        let earliest = sketch.segments.iter().filter_map(|segment| Some(segment.blocks.keys().next()?.slot)).min();
        let unsettled = first.saturating_sub(earliest.unwrap_or(0)) * sketch.blocking.width();
        let mut warnings = Vec::new();
        if sketch.model.counts_matter() {
            warnings.push(
                "in a window, every frame is taken to sample the population at the same rate, and N is the mean count of \
                 a frame: divide φ by the share of the population that this is"
                    .into(),
            );
        }
        if unsettled > 0 {
            let frames = if unsettled == 1 { "frame".into() } else { format!("{unsettled} frames") };
            warnings.push(format!("left out the first {frames} of each run: the start is not yet stationary"));
        }

        // A particle that comes or goes makes E jump. If that is rare, such intervals are best left out. If it is
        // the rule, as with missed detections, the jumps cancel from one interval to the next, and all must stay.
        let all: f64 = sketch.segments.iter().map(samples).sum();
        let turnover: f64 = sketch.segments.iter().filter(|segment| segment.turnover).map(samples).sum();
        let keep_turnover = turnover > all / 2.0;
        let missed = Missed::of(sketch);
        warnings.extend(missed.as_ref().map(Missed::warning));
        if keep_turnover && missed.is_none() {
            warnings.push(
                "the number of particles keeps changing and there are no identities: the fit assumes that those which \
                 come and go are like the rest"
                    .into(),
            );
        } else if turnover > 0.0 && !keep_turnover {
            warnings.push(format!("left out {turnover} of {all} intervals, in which the number of particles changes"));
        }

        // A long gap is seen only at its ends, so it tells no more than a usual interval does.
        let usual = median_pace(&sketch.segments);
        let is_pause =
            |segment: &Segment| segment.pace > PAUSE * usual && sketch.model.sampling == Sampling::Trajectory;
        let pauses = between_bursts(&sketch.segments, usual, is_pause);
        let in_bursts = pauses > 0.0;
        if in_bursts {
            warnings.push(format!(
                "the frames come in bursts: left out the {pauses} of {all} intervals that lie between those"
            ));
        }
        let part = |(number, segment): (usize, &'a Segment)| Part {
            number,
            segment,
            blocks: segment
                .blocks
                .iter()
                .filter(|(key, _)| key.slot >= first)
                .map(|(&key, block)| (key, block))
                .collect(),
            weight: if sketch.has_forces() { 1.0 } else { (ALIKE * usual / segment.pace).min(1.0) },
        };
        // Stored values make another rule, so the frames with them and those without cannot be joined.
        let with = |tracking| sketch.segments.iter().filter(|own| own.design.tracking == tracking).map(samples).sum();
        let (with_velocities, with_forces): (f64, f64) = (with(Tracking::Velocities), with(Tracking::Forces));
        let use_stored = with_velocities > all / 2.0;
        if with_velocities > 0.0 && with_velocities < all {
            let (left, which) = if use_stored { (all - with_velocities, "lack") } else { (with_velocities, "have") };
            warnings.push(format!("left out {left} of {all} frames, which {which} stored velocities unlike the rest"));
        }
        let frames = sketch.data().frames as f64;
        if with_forces > 0.0 && with_forces < frames {
            warnings.push(format!("fitted the stored forces, which only {with_forces} of {frames} frames have"));
        }
        let is_used = |segment: &Segment| match segment.design.tracking {
            tracking if with_forces > 0.0 => tracking == Tracking::Forces,
            _ if in_bursts && is_pause(segment) => false,
            tracking => (keep_turnover || !segment.turnover) && (tracking == Tracking::Velocities) == use_stored,
        };
        let parts = sketch.segments.iter().enumerate().filter(|(_, segment)| is_used(segment)).map(part).collect();
        Self { parts, unsettled, restless, missed, warnings }
    }
}

fn samples(segment: &Segment) -> f64 {
    segment.blocks.values().map(|block| block.tally.samples).sum()
}

/// How many intervals are pauses between bursts of frames at the `usual` pace. Zero if the frames come in no bursts.
fn between_bursts(segments: &[Segment], usual: f64, is_pause: impl Fn(&Segment) -> bool) -> f64 {
    let [pauses, others] = [true, false].map(|is| Vec::from_iter(segments.iter().filter(|own| is_pause(own) == is)));
    let is_bridged = spreading(&pauses) > ON_COURSE * spreading(&others);
    let in_bursts = !is_bridged && others.iter().all(|own| own.pace <= ALIKE * usual);
    if in_bursts { pauses.into_iter().map(samples).sum() } else { 0.0 }
}

/// The mean square of a step over its time, or zero if none was followed.
fn spreading(segments: &[&Segment]) -> f64 {
    let (mut squares, mut count) = (0.0, 0.0);
    for Segment { design, steps, .. } in segments.iter().filter(|own| own.design.tracking == Tracking::Steps) {
        let step = StepLayout::of(&design.layout).step();
        squares += steps.products.iter().map(|own| own[(step, step)]).sum::<f64>();
        count += steps.counts.free;
    }
    squares / f64::max(count, 1.0)
}

fn median_pace(segments: &[Segment]) -> f64 {
    let half = segments.iter().map(samples).sum::<f64>() / 2.0;
    let faster = |pace: f64| segments.iter().filter(|segment| segment.pace <= pace).map(samples).sum::<f64>();
    segments.iter().map(|segment| segment.pace).filter(|&pace| faster(pace) >= half).fold(f64::INFINITY, f64::min)
}
