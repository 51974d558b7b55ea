//! The frames of the data that are kept, and the state from which a simulation of them starts.

use crate::{Frame, Stepping};

/// Between so many frames are kept, the more the smaller they are.
const KEPT: [usize; 2] = [32, 256];
const KEPT_PARTICLES: usize = 200_000;

#[derive(Default)]
pub(super) struct Run {
    /// Every 2^`halvings`-th frame.
    pub frames: Vec<Frame>,
    halvings: u32,
    seen: u64,
    /// The first three.
    head: Vec<Frame>,
}

impl Run {
    pub fn push(&mut self, frame: Frame) {
        self.head.extend((self.seen < 3).then(|| frame.clone()));
        self.frames.extend(self.seen.is_multiple_of(1 << self.halvings).then_some(frame));
        self.seen += 1;
        if self.frames.len() > (KEPT_PARTICLES / self.frames[0].len().max(1)).clamp(KEPT[0], KEPT[1]) {
            self.frames = std::mem::take(&mut self.frames).into_iter().step_by(2).collect();
            self.halvings += 1;
        }
    }

    /// The first frame. At order 2 without stored velocities it is the second, with velocities from the frames around
    /// it.
    pub fn start(&self, inertial: bool, stepping: Stepping) -> Frame {
        let (before, middle, after) = match &self.head[..] {
            [before, middle, after] if inertial && before.velocities().is_none() && before.ids.is_some() => {
                (before, middle, if stepping == Stepping::Discrete { middle } else { after })
            }
            _ => return self.head[0].clone(),
        };
        let (mut step, mut velocities) = (vec![0.0; middle.dimension], vec![0.0; middle.positions.len()]);
        for (i, v) in velocities.chunks_mut(middle.dimension).enumerate() {
            let mut span = 0.0;
            for (other, sign) in [(before, 1.0), (after, -1.0)] {
                if let Some(row) = middle.row_in(other, i) {
                    middle.step(i, other.position(row), &mut step);
                    v.iter_mut().zip(&step).for_each(|(v, step)| *v += sign * step);
                    span += sign * (middle.time - other.time);
                }
            }
            v.iter_mut().filter(|_| span > 0.0).for_each(|v| *v /= span);
        }
        let mut start = middle.clone();
        *start.attributes.entry(crate::Attribute::Velocity) = velocities;
        start
    }
}
