//! What the ordinary steps of a clip are like, from a sample of them, in ways that a few wild ones do not change.

use std::f64::consts::GOLDEN_RATIO;

use super::clip::Clip;
use crate::base::statistics::quantile;
use crate::base::vector::dot;

// All of these are tuned: see `tests/fit/repairs.rs`.

/// Fewer steps than this have no usual size.
const FEWEST: usize = 40;
/// In steady motion, nine steps in ten are shorter than this many median ones. A system that comes to rest, with a few
/// particles still on their way, has no usual step to judge those by.
const STEADY: f64 = 8.0;
/// Noise turns half of all steps back from the one before, and smooth motion none. From this share on, it is noise.
const TURNING: f64 = 0.25;
/// Two steps are straight if the square of their difference is below this share of that of their sum.
const STRAIGHT: f64 = 1e-4;

pub(super) struct Steps {
    /// The median length of a step, and the length that nine in ten stay below.
    pub median: f64,
    pub long: f64,
    /// The median time of a step.
    pub dt: f64,
    /// For each step that follows another of the same length of time: the squares of their difference and of their sum.
    pub bends: Vec<[f64; 2]>,
    /// How many steps were looked at.
    pub count: usize,
}

impl Steps {
    /// `None` without identities, with too few steps, or if the motion is not steady.
    pub fn of(clip: &Clip, wanted: usize) -> Option<Self> {
        let (intervals, dimension) = (clip.frames.len() - 1, clip.dimension());
        // An odd stride, because a fault may come in every second frame.
        let stride = (intervals / wanted) | 1;
        let each = wanted.div_ceil(intervals.div_ceil(stride).max(1));
        let (mut step, mut before) = (vec![0.0; dimension], vec![0.0; dimension]);
        let [mut squares, mut times] = [(); 2].map(|()| Vec::with_capacity(2 * wanted));
        let mut bends = Vec::with_capacity(2 * wanted);
        for frame in (0..intervals).step_by(stride) {
            let (all, dt) = (clip.frames[frame].len(), clip.interval(frame));
            let (count, first) = (each.min(all), (frame as f64 * GOLDEN_RATIO * all as f64) as usize);
            let is_even = frame > 0 && (clip.interval(frame - 1) - dt).abs() < 0.01 * dt;
            times.push(dt);
            for row in (0..count).map(|k| (first + k * all / count) % all) {
                if clip.step_after(frame, row, &mut step).is_none() {
                    continue;
                }
                squares.push(dot(&step, &step));
                if is_even && clip.step_before(frame, row, &mut before).is_some() {
                    let (both, along) = (dot(&step, &step) + dot(&before, &before), 2.0 * dot(&step, &before));
                    bends.extend((both > 0.0).then_some([both - along, both + along]));
                }
            }
        }
        if squares.len() < FEWEST {
            return None;
        }
        let [median, long] = [0.5, 0.9].map(|share| quantile(&mut squares, share).sqrt());
        (median > 0.0 && long < STEADY * median).then(|| Self {
            median,
            long,
            dt: quantile(&mut times, 0.5),
            bends,
            count: squares.len(),
        })
    }

    /// Whether the steps are mostly noise. No particle can then rest, or go straight.
    pub fn is_noisy(&self) -> bool {
        let turns = self.bends.iter().filter(|[apart, along]| apart > along).count();
        // Where a tracker has filled in, the steps are straight whatever the motion is.
        let bent = self.bends.iter().filter(|[apart, along]| *apart > STRAIGHT * along).count();
        2 * bent >= FEWEST && turns as f64 > TURNING * bent as f64 && bent as f64 > TURNING * self.bends.len() as f64
    }
}
