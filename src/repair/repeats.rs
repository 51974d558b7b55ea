//! Frames that repeat the one before, as when a camera falls behind or a video is converted.

use super::{Clip, Fault};

/// A system that has come to rest, or in which few particles move at a time, repeats frames of its own accord. So a
/// frame is left out only if most coordinates change in the next one that differs.
pub(super) fn drop(clip: &mut Clip) {
    let mut moves_on = false;
    for k in (1..clip.frames.len()).rev() {
        let [before, now] = [k - 1, k].map(|k| &clip.frames[k].positions);
        if before != now {
            moves_on = k > 1 && *before == clip.frames[k - 2].positions && mostly_differ(before, now);
        } else if moves_on {
            clip.drop_frame(k, Fault::Repeated);
        }
    }
}

fn mostly_differ(before: &[f64], now: &[f64]) -> bool {
    2 * before.iter().zip(now).filter(|(before, now)| before == now).count() < now.len()
}
