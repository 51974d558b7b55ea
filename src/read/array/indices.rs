//! The order of an array's indices: what their names say, and whether the positions belie the usual one.

use super::member::Member;
use crate::read::ReadOptions;
use crate::read::body::Body;
use crate::read::limits::check_frame;
use crate::read::names::{self, among, is_among};
use crate::read::source::{Layout, RawFrame, Stamp};
use crate::read::text::printable;
use crate::{Error, Result};

/// Neighbours along another index are taken for one particle if they are so much closer than those in time. Tuned: in
/// a shuffled array the ratio is 1, and in one that is sorted along an axis about a half.
const CLOSER: f64 = 0.25;
/// So many rows show that, and more than so many are not looked at.
const FEWEST: usize = 8;
const MOST: usize = 200;

/// In the order in which they are read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Index {
    Run,
    Frame,
    Particle,
    Part,
    Axis,
}

impl Index {
    fn of(name: &str) -> Self {
        match names::key(name) {
            key if is_among(names::RUN, &key) => Self::Run,
            key if names::is_clock(&key) => Self::Frame,
            key if among("node nodes keypoint keypoints bodypart bodyparts", &key) => Self::Part,
            key if among("space spatial axis axes xy xyz dim dimension coord coords coordinate component", &key) => {
                Self::Axis
            }
            _ => Self::Particle,
        }
    }
}

/// Puts the indices in the usual order, if their names tell each from the others.
pub(super) fn arrange(member: Member) -> Member {
    let kinds: Vec<Index> = member.indices.iter().map(|name| Index::of(name)).collect();
    let mut order: Vec<usize> = (0..kinds.len()).collect();
    order.sort_by_key(|&at| kinds[at]);
    let are_distinct = order.windows(2).all(|pair| kinds[pair[0]] != kinds[pair[1]]);
    if are_distinct && kinds.contains(&Index::Frame) && !order.is_sorted() { member.transposed(&order) } else { member }
}

/// Whether its last two indices are the body part and the axis.
pub(super) fn has_parts(member: &Member) -> bool {
    matches!(&member.indices[..], [_, _, .., part, axis] if (Index::of(part), Index::of(axis)) == (Index::Part, Index::Axis))
}

/// The body parts of the array `at`, if it has any. All arrays that have them get one index for part and axis.
pub(super) fn join_parts(members: &mut [Member], at: usize) -> Result<Option<Body>> {
    let own = &members[at];
    let (true, [.., index, _], &[.., count, axes]) = (has_parts(own), &own.indices[..], &own.lengths[..]) else {
        return Ok(None);
    };
    check_frame(1, count.saturating_mul(axes.max(1)))?;
    let is_list = |other: &&Member| {
        other.lengths == [count] && [index, &format!("{index}_names")].contains(&&other.leaf().to_owned())
    };
    let parts = match members.iter().find(is_list) {
        Some(names) => names.all_values()?.iter().map(|name| printable(&name.field().text())).collect(),
        None => (1..=count).map(|part| format!("part {part}")).collect(),
    };
    for member in members.iter_mut().filter(|member| has_parts(member)) {
        let joined = member.lengths.split_off(member.lengths.len() - 2);
        member.lengths.push(joined[0].saturating_mul(joined[1]));
    }
    Ok(Some(Body { parts, has_likelihoods: false }))
}

/// Refuses an array without names or times whose positions move smoothly along another index than that of the frames.
pub(in crate::read) fn check(frames: &[RawFrame], layout: &Layout, options: &ReadOptions) -> Result<()> {
    let width = layout.axes.len();
    if !layout.is_bare || layout.stamp != Stamp::Order || width < 2 || options.timeless || options.no_ids {
        return Ok(());
    }
    let median = |pairs: Vec<(&[f64], &[f64])>| {
        let rows = pairs.into_iter().flat_map(|(a, b)| a.chunks_exact(width).zip(b.chunks_exact(width)).take(MOST));
        let distance = |(a, b): (&[f64], &[f64])| a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt();
        let mut distances: Vec<f64> = rows.map(distance).filter(|&distance| distance > 0.0).collect();
        distances.sort_by(f64::total_cmp);
        distances.get(distances.len() / 2).copied().filter(|_| distances.len() >= FEWEST).unwrap_or(f64::NAN)
    };
    let apart = |count: usize, is_pair: fn(&RawFrame, &RawFrame) -> bool| {
        let pairs = frames.iter().zip(frames.iter().skip(count)).filter(|(a, b)| is_pair(a, b));
        median(pairs.map(|(a, b)| (&a.positions[..], &b.positions[..])).collect())
    };
    let steps = apart(1, |a, b| a.run == b.run);
    let rows =
        median(frames.iter().filter_map(|raw| Some((&raw.positions[..], raw.positions.get(width..)?))).collect());
    let runs = apart(frames.partition_point(|raw| raw.run == 0), |a, b| a.index == b.index);
    let (cause, remedy) = if runs < CLOSER * steps && rows < steps {
        (
            "the positions change little from run to run and much from frame to frame, as if the shape were [frame, \
             animal, body part, axis]",
            "Save one part or their mean, such as x.mean(2), in the shape [frame, particle, axis]",
        )
    } else if rows < CLOSER * steps && frames[0].positions.len() >= FEWEST * width {
        (
            "the positions change little from row to row and much from frame to frame, as if the shape were \
             [particle, frame, axis]",
            "Swap those indices with numpy.swapaxes(x, -3, -2)",
        )
    } else {
        return Ok(());
    };
    Err(Error::new(cause, format!("{remedy}. If the order is right, give --no-ids or --equilibrium")))
}
