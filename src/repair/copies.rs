//! Tracks that are listed twice. Each would pull double, and make a pair at a distance of zero.

use std::sync::Arc;

use super::{Clip, Fault, Found};
use crate::Frame;

/// Frames in a row in which two particles must coincide as they move. Derived: on pixels, chance gives one or two.
const TOGETHER: usize = 3;
/// More particles than this on one spot were put there.
const MOST_LISTED: usize = 4;

/// Particles also coincide when they reach a consensus, or start on one spot. But noise would part them again, and
/// without noise only those count that are together from the start. On a line, that is common too.
pub(super) fn are_listed(clip: &Clip, is_noisy: bool, has_grid: bool) -> bool {
    let watched = match (is_noisy, clip.starts_run()) {
        (true, _) if !clip.is_closed() => clip.frames.len(),
        (_, true) if is_noisy || clip.dimension() > 1 => TOGETHER.min(clip.frames.len()),
        _ => 0,
    };
    let lasts = |frames: &[Arc<Frame>]| {
        let first = &frames[0];
        let goes_on = |[a, b]: [usize; 2], later: &Frame| match first.row_in(later, a).zip(first.row_in(later, b)) {
            Some((one, other)) => {
                later.position(one) == later.position(other) && later.position(one) != first.position(a)
            }
            // Without identities, any two will do.
            None => {
                first.ids.is_none()
                    && !has_grid
                    && coinciding(later).iter().any(|own| later.position(own[0]) != first.position(a))
            }
        };
        first.weights().is_none()
            && coinciding(first).into_iter().any(|pair| frames[1..].iter().all(|later| goes_on(pair, later)))
    };
    clip.frames[..watched].windows(TOGETHER).any(lasts)
}

pub(super) fn find(clip: &Clip) -> Vec<Found> {
    let of = |(frame, own): (usize, &Arc<Frame>)| {
        coinciding(own).into_iter().map(move |[_, row]| Found { frame, row, fault: Fault::Copy })
    };
    clip.frames.iter().enumerate().flat_map(of).collect()
}

/// Each row whose position an earlier one has, after that one.
fn coinciding(frame: &Frame) -> Vec<[usize; 2]> {
    // Hashes alone sort faster, and nearly always show that there is nothing to find.
    let mut hashes = Vec::from_iter(frame.particles().map(crate::frame::hash));
    hashes.sort_unstable();
    if hashes.windows(2).all(|pair| pair[0] != pair[1]) {
        return Vec::new();
    }
    let mut rows = Vec::from_iter(frame.particles().map(crate::frame::hash).zip(0..));
    rows.sort_unstable();
    let few = rows.chunk_by(|a, b| a.0 == b.0).filter(|alike| alike.len() <= MOST_LISTED);
    let alike = few.flat_map(|alike| alike.windows(2)).map(|pair| [pair[0].1, pair[1].1]);
    alike.filter(|&[a, b]| frame.position(a) == frame.position(b)).collect()
}
