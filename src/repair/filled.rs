//! Gaps that a tracker filled in along a straight line. Such positions have no noise of their own, which lowers ν.

use super::clip::{Clip, Found};
use super::{Fault, Steps};
use crate::frame::squared_distance;

/// Two steps are the same if they differ by less than this share of the median one, which leaves room for positions
/// that were printed with few digits. Tuned: see `tests/fit/repairs.rs`.
const SAME: f64 = 0.03;

/// Under noise a step is as likely to undo the one before exactly as to repeat it, whatever the dimension and the
/// rounding. So the first kind says how many of the second are chance.
pub(super) fn find(clip: &Clip, steps: &Steps) -> Vec<Found> {
    let (limit, mut found) = ((SAME * steps.median).powi(2), Vec::new());
    let [repeated, undone] = [0, 1].map(|k| steps.bends.iter().filter(|own| own[k] < limit).count() as f64);
    if !steps.is_noisy() || repeated < 3.0 * undone + 5.0 * undone.sqrt() + (steps.count as f64).log10() {
        return found;
    }
    let [mut before, mut after] = [(); 2].map(|()| vec![0.0; clip.dimension()]);
    for frame in 1..clip.frames.len() - 1 {
        let stretch = clip.interval(frame - 1) / clip.interval(frame);
        for row in 0..clip.frames[frame].len() {
            if clip.step_before(frame, row, &mut before).and(clip.step_after(frame, row, &mut after)).is_some() {
                after.iter_mut().for_each(|x| *x *= stretch);
                let is_straight = squared_distance(&before, &after) < limit && before.iter().any(|&x| x != 0.0);
                found.extend(is_straight.then_some(Found { frame, row, fault: Fault::Filled }));
            }
        }
    }
    found
}
