//! What a stream of frames holds, found without looking at any pair.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Frame;
use crate::{Error, Result};

/// Particles of a frame whose steps are compared with the size of the cloud.
const FOLLOWED: usize = 512;
/// Steps at least this share of the mean square distance between strangers are not steps of one particle.
const UNRELATED: f64 = 0.7;

/// A summary of the frames.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Data {
    /// How many runs there are.
    pub runs: u64,
    /// The frames of all runs together.
    pub frames: u64,
    /// How many particles a frame has.
    pub particles: Counts,
    /// How many coordinates a particle has.
    pub dimension: usize,
    /// The time from first frame to last, added over the runs.
    pub duration: f64,
    /// Whether there are identities, and they link each frame to the next.
    pub ids: bool,
    /// The shortest and the longest time between successive frames.
    pub spacing: Option<[f64; 2]>,
    /// The periodic sides of the first frame; `None` for an open axis.
    #[serde(rename = "box")]
    pub sides: Option<Vec<Option<f64>>>,
    /// The unordered pairs used, over all frames. Only a fit has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pairs: Option<u64>,
}

/// The range of a count.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// The smallest.
    pub min: usize,
    /// The largest.
    pub max: usize,
}

/// Gathers a [`Data`] summary frame by frame.
#[derive(Debug, Clone, Default)]
pub struct Census {
    data: Data,
    previous: Option<Arc<Frame>>,
    moved: bool,
    /// For each axis, the squared steps and what they would be between strangers.
    squares: Vec<[f64; 2]>,
}

impl Census {
    /// Counts the next frame of the current run.
    pub fn push(&mut self, frame: impl Into<Arc<Frame>>) -> Result<()> {
        let frame = frame.into();
        let mut one = Self::of(&frame);
        if let Some(previous) = self.previous.as_ref().filter(|previous| previous.dimension == frame.dimension) {
            let dt = frame.time - previous.time;
            (one.data.runs, one.data.duration, one.data.spacing) = (0, dt, Some([dt; 2]));
            one.moved = self.moved || fingerprint(previous) != fingerprint(&frame);
            one.squares = squared_steps(previous, &frame);
        }
        self.merge(&one)?;
        self.previous = Some(frame);
        Ok(())
    }

    /// The next frame begins another run.
    pub fn end_run(&mut self) {
        self.previous = None;
    }

    /// The summary so far.
    pub fn data(&self) -> Data {
        Data { ids: self.data.ids && !self.ids_are_false(), ..self.data.clone() }
    }

    /// What a user should know about the frames so far.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.data.ids && self.ids_are_false() {
            warnings.push(
                "identities are not used: a particle's steps are as long as the cloud is wide, so the rows were \
                 reordered or the frames are far apart"
                    .into(),
            );
        }
        if self.is_frozen() {
            warnings.push("every frame is the same: nothing moves".into());
        }
        warnings
    }

    pub(crate) fn previous(&self) -> Option<&Arc<Frame>> {
        self.previous.as_ref()
    }

    pub(crate) fn runs(&self) -> u64 {
        self.data.runs
    }

    pub(crate) fn is_periodic(&self) -> bool {
        self.data.sides.is_some()
    }

    pub(crate) fn is_frozen(&self) -> bool {
        self.data.frames > self.data.runs && !self.moved
    }

    pub(crate) fn merge(&mut self, other: &Self) -> Result<()> {
        let (ours, theirs) = (&mut self.data, &other.data);
        if ours.frames == 0 {
            *self = other.clone();
        } else if theirs.frames > 0 {
            if ours.dimension != theirs.dimension {
                return Err(Error::new(
                    format!("particles have {} coordinates here and {} before", theirs.dimension, ours.dimension),
                    "Fit data of different dimensions separately",
                ));
            }
            if ours.sides.is_some() != theirs.sides.is_some() {
                return Err(Error::new(
                    "some frames have a periodic box and others have none",
                    "Give the box of all with --box, or fit them separately",
                ));
            }
            ours.runs += theirs.runs;
            ours.frames += theirs.frames;
            ours.duration += theirs.duration;
            ours.particles.min = ours.particles.min.min(theirs.particles.min);
            ours.particles.max = ours.particles.max.max(theirs.particles.max);
            ours.ids &= theirs.ids;
            ours.spacing =
                ours.spacing.into_iter().chain(theirs.spacing).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
            self.moved |= other.moved;
            for (ours, theirs) in self.squares.iter_mut().zip(&other.squares) {
                *ours = [ours[0] + theirs[0], ours[1] + theirs[1]];
            }
        }
        Ok(())
    }

    fn of(frame: &Frame) -> Self {
        let sides =
            frame.cell().map(|cell| cell.sides().iter().map(|&side| side.is_finite().then_some(side)).collect());
        let data = Data {
            runs: 1,
            frames: 1,
            particles: Counts { min: frame.len(), max: frame.len() },
            dimension: frame.dimension,
            ids: frame.ids.is_some(),
            sides,
            ..Data::default()
        };
        Self { data, squares: vec![[0.0; 2]; frame.dimension], ..Self::default() }
    }

    /// One axis is enough: rows sorted by x in every frame keep their x and lose their y.
    fn ids_are_false(&self) -> bool {
        self.squares.iter().any(|[steps, strangers]| *steps > UNRELATED * strangers)
    }
}

/// The same for the same positions in any order.
fn fingerprint(frame: &Frame) -> u64 {
    let hash = |x: &[f64]| {
        let mut hasher = DefaultHasher::new();
        x.iter().for_each(|x| x.to_bits().hash(&mut hasher));
        hasher.finish()
    };
    frame.particles().map(hash).fold(0, u64::wrapping_add)
}

/// For each axis, the scatter of the steps about their mean, with the true partners and with wrong ones.
fn squared_steps(before: &Frame, now: &Frame) -> Vec<[f64; 2]> {
    let mut squares = vec![[0.0; 2]; now.dimension];
    let (Some(old), Some(new)) = (before.ids(), now.ids()) else { return squares };
    let followed = (0..new.len()).step_by(new.len().div_ceil(FOLLOWED).max(1));
    let rows: Vec<(usize, usize)> = followed.filter_map(|i| Some((old.binary_search(&new[i]).ok()?, i))).collect();
    // With two particles the only wrong pairing is a swap, which a small pair in a box makes look like no step.
    if rows.len() < 3 {
        return squares;
    }
    let mut step = vec![0.0; now.dimension];
    for (kind, offset) in [0, rows.len() / 2].into_iter().enumerate() {
        let mut totals = vec![0.0; now.dimension];
        for (k, &(_, i)) in rows.iter().enumerate() {
            now.step(i, before.position(rows[(k + offset) % rows.len()].0), &mut step);
            for ((squares, total), step) in squares.iter_mut().zip(&mut totals).zip(&step) {
                squares[kind] += step * step;
                *total += step;
            }
        }
        for (squares, total) in squares.iter_mut().zip(totals) {
            squares[kind] -= total * total / rows.len() as f64;
        }
    }
    squares
}
