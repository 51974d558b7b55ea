//! How much of the motion a model predicts, and whether its pair terms stand for more than what all agents share.

use super::Tracks;
use super::estimate::Estimate;
use super::forecast::{COARSE, gain, held_out, squares};
use super::layout::Layout;
use super::rules::Setting;
use super::scene::State;
use super::table::Table;
use crate::base::statistics::beyond;
use crate::frame::squared_distance;
use crate::{Explained, Horizon, Result, Stepping};

/// The rows and pairs that are predicted.
const ROWS: usize = 1 << 15;
const PAIRS: f64 = (1 << 21) as f64;
/// The horizon ends where the velocity has changed by this share of its mean square, within so many frames.
const CHANGE: f64 = 0.5;
const LONGEST: u8 = 16;
/// Shorter tracks cannot be shifted far enough to part the agents.
const SHIFTABLE: usize = 64;
/// Standard errors from which shifted tracks show an interaction too.
const SHARED: f64 = 2.0;

/// The sum of squares of some motion, and what is left of it with and without the pair terms.
struct Left {
    motion: f64,
    all: Vec<f32>,
    own: Vec<f32>,
}

impl Left {
    fn shares(&self) -> [f64; 2] {
        let share = |left: &[f32]| (1.0 - squares(left) / self.motion.max(f64::MIN_POSITIVE)).max(0.0);
        [share(&self.all), (share(&self.all) - share(&self.own)).max(0.0)]
    }
}

impl Estimate<'_> {
    /// Also gives, for agents with a heading, the chance that the pair terms would add as much if they added no more
    /// than they do for tracks that are shifted in time. It is zero if they add nothing there.
    pub fn explained(&self) -> Result<(Explained, Option<f64>)> {
        let Setting { tracks, sample, mut candidate } = self.setting;
        let (sample, _) = &sample.part(tracks, ROWS.min((PAIRS / self.layout.partners.max(1.0)) as usize + 1));
        let state = match (candidate.is_blurred, candidate.model.inertial || candidate.neighbourhood.view.is_some()) {
            (true, false) => State::Carried { back: 1, span: 0 },
            _ => candidate.past(),
        };
        candidate.stepping = if candidate.speed.is_some() { Stepping::Discrete } else { candidate.stepping };
        let setting = Setting { tracks, sample, candidate };
        let layout = setting.layout(COARSE)?;
        let columns = layout.columns(tracks, sample, state);
        let (history, has_heading) = (
            if state == State::NOW { candidate.model.inertial.into() } else { state.history() },
            candidate.has_heading(),
        );
        let next = setting.left(&layout, &columns, history, 1)?;

        let longer = horizon(tracks).filter(|_| candidate.model.inertial && candidate.speed.is_none()).map(|frames| {
            let [total, pairs] = setting.left(&layout, &columns, history, frames)?.shares();
            Ok(Horizon { time: f64::from(frames) * tracks.dt, total, pairs })
        });
        let shifted = (has_heading && tracks.frames.len() >= SHIFTABLE).then(|| {
            let tracks = &tracks.shifted();
            let moved = Setting { tracks, sample: &sample.within(tracks), candidate };
            let null = moved.left(&layout, &layout.columns(tracks, moved.sample, state), history, 1)?;
            let ([shared, doubt], [lead, sd]) =
                (gain(&null.all, &null.own, sample), gain(&next.all, &null.all, sample));
            Ok(if shared > SHARED * doubt { beyond(lead / sd) } else { 0.0 })
        });
        let [total, pairs] = next.shares();
        Ok((Explained { total, pairs, longer: longer.transpose()? }, shifted.transpose()?))
    }
}

impl Setting<'_> {
    /// Of the motion over so many frames.
    fn left(self, layout: &Layout, columns: &Table, history: u8, frames: u8) -> Result<Left> {
        let plain = self.predicting(columns.clone(), history, frames);
        let left = |first: usize| Ok(held_out(&{ self }.linearised(plain.clone(), 2, false, first)?, first)?.0);
        Ok(Left { motion: squares(&plain.y), all: left(0)?, own: left(layout.pairs_end())? })
    }
}

/// In frames, if the tracks are long enough for one.
fn horizon(tracks: &Tracks) -> Option<u8> {
    let has_changed = |frames: u8| {
        let square = |slot: usize| squared_distance(tracks.step(slot - 1), tracks.step(slot + usize::from(frames) - 1));
        let (sum, count) =
            tracks.spread([1, frames]).fold((0.0, 0.0), |(sum, count), slot| (sum + square(slot), count + 1.0));
        (count > 0.0).then_some(sum > CHANGE * count || frames == LONGEST)
    };
    (2..=LONGEST).find(|&frames| has_changed(frames) == Some(true))
}
