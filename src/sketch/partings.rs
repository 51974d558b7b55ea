//! Whether neighbours part. In a liquid they soon do, and in a solid they stay without turning. Pairs that tumble and
//! still stay together, while the other neighbours leave, are bonded.

use serde::{Deserialize, Serialize};

use crate::Frame;
use crate::base::vector::{dot, length};

// All of these are tuned: see `tests/fit/molecules.rs`.

/// So many particles are watched, in the middle of a patch of so many, in frames of at least so many.
const WATCHED: usize = 128;
const PATCH: usize = 640;
const FEWEST: usize = 64;
/// Of each, so many nearest neighbours may be bonded, and so many for each axis beyond the first show whether others part.
const NEAREST: usize = 4;
const AROUND: usize = 12;
/// A pair has parted once its distance has changed by this factor.
const STRETCHED: f64 = 1.6;

/// Counts of the nearest pairs of the first frame.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Partings {
    pub pairs: u64,
    pub parted: u64,
    /// Where most other neighbours parted: the pairs that had turned by a right angle after a third of the run, without
    /// parting, and those of them that lasted to its end.
    pub turned: u64,
    pub lasted: u64,
}

/// For each watched particle, its neighbours in the first frame from the nearest on.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Neighbours(Vec<Vec<Pair>>);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Pair {
    ids: [u64; 2],
    gap: [f64; 3],
    /// The frames by which it had turned, and parted.
    turned: Option<u64>,
    parted: Option<u64>,
}

impl Partings {
    pub(super) fn add(&mut self, other: Self) {
        (self.pairs, self.parted) = (self.pairs + other.pairs, self.parted + other.parted);
        (self.turned, self.lasted) = (self.turned + other.turned, self.lasted + other.lasted);
    }
}

impl Neighbours {
    /// Atoms that are known to share a molecule are left out.
    pub fn of(frame: &Frame) -> Self {
        let is_usable = (2..=3).contains(&frame.dimension) && frame.len() >= FEWEST && !frame.is_density();
        let Some(ids) = frame.ids().filter(|_| is_usable) else { return Self::default() };
        let (patch, molecules) = (nearest(frame, frame.len() / 2, 0..frame.len(), PATCH), frame.molecules());
        let around = |&i: &usize| {
            let is_other = |&j: &usize| j != i && molecules.as_ref().is_none_or(|own| own.of[i] != own.of[j]);
            let near = nearest(frame, i, patch.iter().copied().filter(is_other), AROUND * (frame.dimension - 1));
            let pair = |j: usize| Pair { ids: [ids[i], ids[j]], gap: gap(frame, i, j), turned: None, parted: None };
            near.into_iter().map(pair).collect()
        };
        Self(patch.iter().take(WATCHED).map(around).collect())
    }

    /// Looks at the frame of this number.
    pub fn follow(&mut self, number: u64, frame: &Frame) {
        for pair in self.0.iter_mut().flatten().filter(|pair| pair.parted.is_none()) {
            let [i, j] = pair.ids.map(|id| frame.ids()?.binary_search(&id).ok());
            let is_kept = |now: &[f64; 3]| (STRETCHED.recip()..STRETCHED).contains(&(length(now) / length(&pair.gap)));
            match i.zip(j).map(|(i, j)| gap(frame, i, j)).filter(is_kept) {
                Some(now) => pair.turned = pair.turned.or((dot(&now, &pair.gap) < 0.0).then_some(number)),
                None => pair.parted = Some(number),
            }
        }
    }

    /// After the frame of this number.
    pub fn count(&self, last: u64) -> Partings {
        let mut counts = Partings::default();
        for around in &self.0 {
            let is_fluid = 2 * around.iter().filter(|pair| pair.parted.is_some()).count() >= around.len();
            for Pair { turned, parted, .. } in around.iter().take(NEAREST) {
                let [has_turned, has_parted] = [turned, parted].map(|own| own.is_some_and(|own| own <= last / 3));
                let turned = u64::from(is_fluid && has_turned && !has_parted);
                let parted = u64::from(parted.is_some());
                counts.add(Partings { pairs: 1, parted, turned, lasted: turned * (1 - parted) });
            }
        }
        counts
    }
}

fn gap(frame: &Frame, i: usize, j: usize) -> [f64; 3] {
    let mut gap = [0.0; 3];
    frame.step(i, frame.position(j), &mut gap[..frame.dimension]);
    gap
}

/// So many of some `others` that are nearest to a particle, from the nearest on.
fn nearest(frame: &Frame, particle: usize, others: impl Iterator<Item = usize>, count: usize) -> Vec<usize> {
    // The bits of a number that is not negative are in its order.
    let square = |gap: [f64; 3]| gap.iter().map(|x| x * x).sum::<f64>().to_bits();
    let mut all = Vec::from_iter(others.map(|other| (square(gap(frame, particle, other)), other)));
    if all.len() > count {
        all.select_nth_unstable(count);
        all.truncate(count);
    }
    all.sort_unstable();
    all.into_iter().map(|(_, other)| other).collect()
}
