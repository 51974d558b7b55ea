//! One fixed position that stands for "not seen", such as 0,0 or −1,−1.

use super::{Clip, Fault, Found};

/// Such a value comes at least so often in a clip, and this many times as often as any other like it. Tuned: see
/// `tests/fit/repairs.rs`.
const OFTEN: usize = 3;
const OUTSTANDING: usize = 5;

/// Adds a position whose coordinates are all the same, if it is far more common than chance would make it.
pub(super) fn learn(clip: &Clip, known: &mut Vec<Vec<f64>>) {
    let dimension = clip.dimension();
    // All particles may well start on one spot.
    let frames = &clip.frames[usize::from(clip.starts_run())..];
    let positions = || frames.iter().flat_map(|frame| frame.particles());
    let mut values = Vec::new();
    for frame in frames.iter().filter(|_| dimension > 1) {
        values.extend(frame.particles().filter(|x| x[0] == x[1] && is_diagonal(x)).map(|x| x[0]));
    }
    values.retain(|&value| known.iter().all(|spot| spot[0] != value));
    values.sort_by(f64::total_cmp);
    let mut groups = Vec::from_iter(values.chunk_by(|a, b| a == b));
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    let (Some(top), next) = (groups.first(), groups.get(1).map_or(0, |group| group.len())) else { return };
    // One particle that is always there is pinned. And walls that stop particles hold more of them than their corner.
    let is_pinned =
        frames.iter().all(|frame| frame.particles().filter(|x| x[0] == top[0] && is_diagonal(x)).count() == 1);
    let on_edge = positions().filter(|x| x[0] == top[0]).count() - top.len();
    if top.len() >= OFTEN.max(OUTSTANDING * next).max(on_edge) && !is_pinned {
        known.push(vec![top[0]; dimension]);
    }
}

/// Any other position on which many of the jumps end exactly.
pub(super) fn among_jumps(clip: &Clip, found: &[Found]) -> Option<Vec<f64>> {
    let jumps = found.iter().filter(|own| matches!(own.fault, Fault::Swapped | Fault::Stray | Fault::Jump));
    let mut ends = Vec::from_iter(jumps.map(|own| clip.frames[own.frame].position(own.row)));
    ends.sort_by(|a, b| a.partial_cmp(b).expect("positions are finite"));
    let top = ends.chunk_by(|a, b| a == b).max_by_key(|group| group.len())?;
    (top.len() >= OFTEN && OUTSTANDING * top.len() >= ends.len()).then(|| top[0].to_vec())
}

pub(super) fn find(clip: &Clip, known: &[Vec<f64>]) -> Vec<Found> {
    let mut found = Vec::new();
    for (spot, (frame, own)) in known.iter().flat_map(|spot| clip.frames.iter().enumerate().map(move |own| (spot, own)))
    {
        let rows = own.particles().enumerate().filter(|(_, x)| x == spot);
        found.extend(rows.map(|(row, _)| Found { frame, row, fault: Fault::Unseen }));
    }
    found
}

fn is_diagonal(x: &[f64]) -> bool {
    x.iter().all(|own| *own == x[0])
}
