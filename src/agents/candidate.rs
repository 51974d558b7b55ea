//! A model of agents, with all that the tracks have settled about it so far.

use super::Tracks;
use super::drive::Drive;
use super::scene::{Neighbourhood, State};
use super::survey::Survey;
use crate::base::statistics::quantile;
use crate::base::vector::length;
use crate::frame::squared_distance;
use crate::{Coupling, Model, Stepping, Walls};

/// The speed is constant if it changes by less than this share of what the velocity does. Derived: continuous turns of
/// up to 0.6 radians in a frame shorten the chord by less.
const STEADY: f64 = 0.05;
/// A cutoff that nobody gave holds so many partners, or this share of a window's width.
const GENEROUS: f64 = 256.0;
const OF_WINDOW: f64 = 1.0 / 6.0;
/// The rows of a quick survey.
pub(super) const GLANCE: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Candidate {
    /// The terms, the order and the walls.
    pub model: Model,
    pub neighbourhood: Neighbourhood,
    pub stepping: Stepping,
    /// Whether the positions were measured with error.
    pub is_blurred: bool,
    /// At order 2, the constant speed in typical steps, if there is one.
    pub speed: Option<f64>,
    pub drive: Option<Drive>,
    /// Within this distance a wall turns particles away before they touch it.
    pub margin: f64,
    /// No cutoff is longer. Within this distance of a window's edge, some partners are out of view.
    pub limit: f64,
}

impl Candidate {
    pub fn new(tracks: &Tracks, model: Model) -> Self {
        let is_periodic = tracks.largest_cutoff().is_finite();
        let in_window = model.window.map(|own| model.cutoff.unwrap_or(OF_WINDOW * own.narrowest()));
        let limit = tracks.largest_cutoff().min(in_window.unwrap_or(f64::INFINITY));
        let generous = || Survey::new(tracks, Neighbourhood::ALL, GLANCE).radius(GENEROUS).min(limit);
        let neighbourhood = Neighbourhood {
            coupling: model.coupling_in(is_periodic),
            counts_self: false,
            cutoff: model.cutoff.or_else(|| (limit.is_finite() && model.nearest.is_none()).then(generous)),
            nearest: model.nearest,
            view: model.view,
        };
        let stepping = model.stepping.unwrap_or(Stepping::Either);
        Self { model, neighbourhood, stepping, is_blurred: false, speed: None, drive: None, margin: 0.0, limit }
            .of_order(tracks, model.inertial)
    }

    pub fn of_order(self, tracks: &Tracks, inertial: bool) -> Self {
        let speed = inertial.then(|| constant_speed(tracks)).flatten();
        Self { model: self.model.inertial(inertial), speed, ..self }
    }

    pub fn feeling(self, neighbourhood: Neighbourhood) -> Self {
        Self { neighbourhood, ..self }
    }

    pub fn is_driven(&self) -> bool {
        self.model.propulsion && !self.model.inertial
    }

    pub fn has_heading(&self) -> bool {
        self.model.inertial || self.model.propulsion
    }

    pub fn is_stepped(&self) -> bool {
        self.stepping.is_stepped(self.neighbourhood.coupling == Coupling::Neighbours)
    }

    /// How many frames apart the noise of two equations is still correlated.
    pub fn lags(&self) -> usize {
        match (self.model.inertial, self.is_blurred) {
            (true, true) => 2,
            (true, false) => usize::from(!self.is_stepped()),
            (false, is_blurred) => usize::from(is_blurred),
        }
    }

    /// The latest state that knows nothing of an equation's noise.
    pub fn past(&self) -> State {
        let lags = self.lags() as u8;
        if self.model.inertial { State::Carried { back: lags, span: lags.max(1) } } else { State::NOW }
    }

    /// Whether nothing but the model acts on a particle during so many steps from here.
    pub fn is_clear(&self, tracks: &Tracks, x: &[f64], steps: usize) -> bool {
        self.model.all_walls().is_none_or(|walls| walls.room(x) > self.margin + steps as f64 * tracks.stride)
            && self.model.window.is_none_or(|window| Walls::Rectangle(window).room(x) > self.limit)
    }
}

/// The speed of agents that only ever turn.
pub(super) fn constant_speed(tracks: &Tracks) -> Option<f64> {
    let [speeding, turning] = changes(tracks);
    let mut speeds = Vec::from_iter(tracks.spread([0, 1]).map(|slot| length(tracks.step(slot))));
    (tracks.dimension > 1 && speeding < STEADY * turning).then(|| quantile(&mut speeds, 0.5))
}

/// What nine in ten changes of the speed stay below, and of the velocity.
pub(super) fn changes(tracks: &Tracks) -> [f64; 2] {
    let usual = |change: fn(&[f64], &[f64]) -> f64| {
        let all = tracks.spread([1, 1]).map(|slot| change(tracks.step(slot - 1), tracks.step(slot)));
        quantile(&mut Vec::from_iter(all), 0.9)
    };
    [usual(|a, b| (length(a) - length(b)).abs()), usual(|a, b| squared_distance(a, b).sqrt())]
}
