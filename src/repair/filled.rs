//! Gaps that a tracker filled in along a straight line. Such positions have no noise of their own, which lowers ν.

use super::clip::{Clip, Found};
use super::{Fault, Steps};
use crate::base::statistics::quantile;
use crate::frame::squared_distance;

/// Two steps are the same if they differ by less than this share of the median one, which leaves room for positions
/// that were printed with few digits. Tuned: see `tests/fit/repairs.rs`.
const SAME: f64 = 0.03;
/// A frame is left out whole if the share of it that is filled in is this much more than twice that of the cleanest ones.
const MOSTLY: f64 = 0.25;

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

/// Leaves out the frames that have far more of the `found` positions than others do, as when every second one was
/// interpolated. Their neighbours then make one interval with all particles, which says more than two with few.
pub(super) fn drop_frames(clip: &mut Clip, found: &mut Vec<Found>) {
    let mut shares = vec![0.0; clip.frames.len()];
    for own in found.iter().filter(|own| own.fault == Fault::Filled) {
        shares[own.frame] += 1.0 / clip.frames[own.frame].len() as f64;
    }
    let limit = MOSTLY + 2.0 * quantile(&mut shares.clone(), 0.2);
    let kept = Vec::from_iter((0..shares.len()).filter(|&frame| shares[frame] <= limit));
    found.retain_mut(|own| kept.binary_search(&own.frame).map(|frame| own.frame = frame).is_ok());
    (0..shares.len())
        .rev()
        .filter(|&frame| shares[frame] > limit)
        .for_each(|frame| clip.drop_frame(frame, Fault::FilledFrame));
}
