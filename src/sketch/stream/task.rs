//! A frame on its way to the pair loop: queued, seen, and then a task.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::frame::{Extent, Reel};
use crate::terms::{Design, Scales};
use crate::{Frame, Model};

/// A frame to be measured.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(in crate::sketch) struct Task {
    pub frame: Arc<Frame>,
    pub extent: Arc<Extent>,
    pub design: Arc<Design>,
    pub run: u64,
    /// The frame's number in its run.
    pub index: u64,
    /// How many particles interact, including those that are left out of the frame.
    pub population: usize,
    /// Whether the frame, and the interval after it, belong to the sketch. Others serve only the time rule.
    pub counted: bool,
    /// Whether its identities are used.
    pub followed: bool,
    /// Whether the task before it is the other end of an interval.
    pub continues: bool,
    /// Whether the frame was measured already, at the end of another stretch.
    pub repeated: bool,
    /// The frames just before and after it, where its particles are followed into them.
    pub before: Vec<Arc<Frame>>,
    pub after: Vec<Arc<Frame>>,
    /// Whether the interval before it gets its [`StepMoments`](crate::sketch::StepMoments).
    pub with_moments: bool,
}

impl Task {
    pub fn new(design: Arc<Design>, Seen { run, index, counted, frame, extent, .. }: Seen, followed: bool) -> Self {
        Self {
            population: frame.len(),
            frame,
            extent,
            design,
            run,
            index,
            counted,
            followed,
            continues: false,
            repeated: false,
            before: Vec::new(),
            after: Vec::new(),
            with_moments: false,
        }
    }
}

/// A frame as it was repaired.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(in crate::sketch) struct Queued {
    pub run: u64,
    pub index: u64,
    pub counted: bool,
    pub frame: Arc<Frame>,
    /// The frames from the one that was queued before up to this one, if there are any between them.
    pub reel: Option<Arc<Reel>>,
}

/// The same, with its extent and its scales.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(in crate::sketch) struct Seen {
    pub run: u64,
    pub index: u64,
    pub counted: bool,
    pub frame: Arc<Frame>,
    pub extent: Arc<Extent>,
    pub scales: Scales,
    pub reel: Option<Arc<Reel>>,
}

impl Seen {
    pub fn new(Queued { run, index, counted, frame, reel }: Queued, model: Model) -> Self {
        let extent = Arc::new(Extent::of(&frame));
        Self { run, index, counted, scales: Scales::of(&frame, &extent, model), frame, extent, reel }
    }

    pub fn shared_with(&self, other: &Self) -> Self {
        match self.frame.shared_with(&other.frame) {
            Some(frame) => Self { extent: Arc::new(Extent::of(&frame)), frame: Arc::new(frame), reel: None, ..*self },
            None => self.clone(),
        }
    }

    /// The `k`-th frame of a reel that begins with this one.
    pub fn along(&self, reel: &Reel, k: usize, model: Model) -> Self {
        let (index, frame) = (self.index + k as u64, Arc::new(reel.frame(k)));
        Self::new(Queued { run: self.run, index, counted: true, frame, reel: None }, model)
    }

    pub fn is_followed_by(&self, next: &Self) -> bool {
        (self.run, self.index + 1) == (next.run, next.index)
    }
}
