//! The frames of the data that are kept, and the state from which a simulation of them starts.

use crate::{Fit, Frame, Stepping, System};

/// Between so many frames are kept, the more the smaller they are.
const KEPT: [usize; 2] = [32, 256];
const KEPT_PARTICLES: usize = 200_000;
/// A drive is taken from a move whose mean square is this many times that of the noise, unless it is forgotten first.
const CLEAR: f64 = 4.0;

#[derive(Default)]
pub(super) struct Run {
    /// Every 2^`halvings`-th frame. Agents that have headings get the velocities of their last steps.
    pub frames: Vec<Frame>,
    halvings: u32,
    seen: u64,
    /// The first three.
    head: Vec<Frame>,
    /// For agents that have headings, the last frame; and the one that shows their first drives.
    last: Option<Frame>,
    driven: Option<Frame>,
}

impl Run {
    pub fn push(&mut self, mut frame: Frame, fit: &Fit) {
        self.head.extend((self.seen < 3).then(|| frame.clone()));
        if let Some(drive) = fit.drive.filter(|_| self.seen > 0) {
            let noise = 2.0 * fit.nu.value.unwrap_or(0.0) * frame.dimension as f64;
            let span = (CLEAR * noise / drive.speed.value.powi(2)).min(drive.persistence.value / 2.0);
            if self.seen == 1 || frame.time - self.head[0].time <= span {
                self.driven = Some(frame.clone());
            }
        }
        if let Some(last) = fit.has_headings().then(|| self.last.replace(frame.clone())).flatten() {
            let span = frame.time - last.time;
            frame = frame.moving_as(&last, span);
        }
        self.frames.extend(self.seen.is_multiple_of(1 << self.halvings).then_some(frame));
        self.seen += 1;
        if self.frames.len() > (KEPT_PARTICLES / self.frames[0].len().max(1)).clamp(KEPT[0], KEPT[1]) {
            self.frames = std::mem::take(&mut self.frames).into_iter().step_by(2).collect();
            self.halvings += 1;
        }
    }

    /// The first frame. At order 2 without stored velocities it is the second, with velocities from the frames around
    /// it; so it is for a field of view. Drives are given as velocities too.
    pub fn start(&self, system: &System) -> Frame {
        if let Some(later) = &self.driven {
            return self.head[0].clone().moving_as(later, self.head[0].time - later.time);
        }
        let moves = system.friction.is_some() || system.view.is_some();
        let is_last_step = system.stepping == Stepping::Discrete || system.friction.is_none();
        let (before, middle, after) = match &self.head[..] {
            [before, middle, after] if moves && before.velocities().is_none() && before.ids.is_some() => {
                (before, middle, if is_last_step { middle } else { after })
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
