//! The changes to a call that may mend a misfit: their words, and what they do.

use std::sync::Arc;

use crate::base::rounded;
use crate::{Bounds, Cell, Confinement, Frame, Given, Model, Result, Sampling};

/// What a fit is made from.
#[derive(Clone, PartialEq)]
pub(super) struct Call {
    pub model: Model,
    pub given: Given,
    pub runs: Vec<Vec<Arc<Frame>>>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Remedy {
    /// The side of each axis, and the ends of each.
    Periodic(Vec<f64>),
    Walls(Vec<[f64; 2]>),
    Window(Vec<[f64; 2]>),
    Cutoff(f64),
    Inertia(bool),
    Sampling(Sampling),
    Outside(Confinement),
    /// Every so many frames, or the later half of each run.
    Every(usize),
    LaterHalf,
    UnknownNu,
    NoForces,
}

impl Remedy {
    /// Any outside force, from the simplest on.
    pub const OUTSIDE: [Self; 3] =
        [Self::Outside(Confinement::Drift), Self::Outside(Confinement::Radial), Self::Outside(Confinement::General)];

    /// Whether it only says what shape the world has. That is worth saying even if other faults remain.
    pub fn is_geometry(&self) -> bool {
        matches!(self, Self::Periodic(_) | Self::Walls(_) | Self::Window(_))
    }

    /// Whether it changes the frames, and not the options of the model.
    pub fn changes_frames(&self) -> bool {
        matches!(self, Self::Periodic(_) | Self::Every(_) | Self::LaterHalf | Self::NoForces)
    }

    pub fn apply(&self, Call { mut model, mut given, mut runs }: Call) -> Result<Call> {
        let frames = runs.iter_mut().flatten();
        match *self {
            Self::Periodic(ref sides) => {
                let cell = Cell::new(sides.clone())?;
                frames.for_each(|frame| Arc::make_mut(frame).cell = Some(cell.clone().into()));
            }
            Self::Walls(ref ends) => model = model.walls(Bounds::new(ends)?),
            Self::Window(ref ends) => model = model.walls(None).window(Bounds::new(ends)?),
            Self::Cutoff(cutoff) => model = model.cutoff(cutoff),
            Self::Inertia(inertial) => model = model.inertial(inertial),
            Self::Sampling(sampling) if sampling != model.sampling => {
                model = model.sampling(sampling).confinement(model.confinement).inertial(false).stepping(None);
                given = Given::default().nu(given.nu.filter(|_| sampling != Sampling::Equilibrium));
            }
            Self::Sampling(_) => {}
            // A simpler one would not help.
            Self::Outside(wider) if wider as u8 > model.confinement as u8 => model = model.confinement(wider),
            Self::Outside(_) => {}
            Self::Every(step) => runs.iter_mut().for_each(|run| *run = run.iter().step_by(step).cloned().collect()),
            Self::LaterHalf => runs.iter_mut().for_each(|run| drop(run.drain(..run.len() / 2))),
            Self::UnknownNu => given = given.nu(None),
            Self::NoForces => {
                frames.for_each(|frame| drop(Arc::make_mut(frame).attributes.remove(crate::Attribute::Force)))
            }
        }
        Ok(Call { model, given, runs })
    }

    /// What to type, for a call with this model and these constants.
    pub fn words(&self, model: Model, given: Given) -> String {
        let rectangle = |ends: &[[f64; 2]]| Bounds::new(ends).map(Bounds::words).unwrap_or_default();
        match self {
            Self::Periodic(sides) => {
                let mut sides = Vec::from_iter(
                    sides.iter().map(|&side| if side.is_finite() { rounded(side, 6) } else { "inf".into() }),
                );
                sides.truncate(if sides.iter().all(|side| *side == sides[0]) { 1 } else { sides.len() });
                format!("--box {}, or the exact sides", sides.join(","))
            }
            Self::Walls(ends) => format!("--walls {}", rectangle(ends)),
            Self::Window(ends) => format!("--window {}, as for the edges of a view or a round arena", rectangle(ends)),
            Self::Cutoff(cutoff) => format!("a longer --cutoff, such as {}", rounded(*cutoff, 6)),
            Self::Inertia(true) => "--order 2".into(),
            Self::Inertia(false) => "leaving out --order 2".into(),
            Self::Sampling(Sampling::Trajectory) => {
                format!("leaving out --equilibrium{}", if given.kt.is_some() { " and --kt" } else { "" })
            }
            Self::Sampling(sampling) => {
                let is_equilibrium = *sampling == Sampling::Equilibrium;
                let refused = [
                    (model.inertial, "--order 2"),
                    (model.stepping == Some(crate::Stepping::Discrete), "--discrete"),
                    (given.nu.is_some() && is_equilibrium, "--nu"),
                ];
                let refused =
                    Vec::from_iter(refused.into_iter().filter_map(|(is_given, option)| is_given.then_some(option)));
                let without =
                    if refused.is_empty() { String::new() } else { format!(" in place of {}", refused.join(" and ")) };
                match is_equilibrium {
                    true => format!("--equilibrium{without}, if the system is thermal"),
                    false => format!("--independent{without}, if each frame is a fresh sample"),
                }
            }
            Self::Outside(confinement) => format!("--confinement {confinement:?}").to_lowercase(),
            Self::Every(step) => format!("one frame in {step}, as with --frames ::{step}"),
            Self::LaterHalf => "the later half of each run, with --frames".into(),
            Self::UnknownNu => "leaving out --nu".into(),
            Self::NoForces => "--no-forces".into(),
        }
    }
}
