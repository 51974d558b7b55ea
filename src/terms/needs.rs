//! What the parts of a model need of the time rule and of the frames. Every refusal of a model follows from these.

use super::{AnyTerm, Bonds};
use crate::base::check_positive;
use crate::{Confinement, Coupling, Error, Frame, Model, Result, Sampling, Stepping};

/// Who needs what, in the user's words, and what to do where it is not to be had.
pub(crate) struct Need {
    who: &'static str,
    what: Requirement,
    remedy: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Requirement {
    /// The same particles, moving on from frame to frame.
    Motion,
    Identities,
    /// That every particle counts once.
    EqualWeights,
    /// No general kernel, and no general outside force.
    PlainForces,
    /// That the frames hold the whole system, not a sample of a larger one.
    WholeSystem,
    /// That the frames say how many particles there are.
    Count,
    /// At most so many.
    Dimensions(usize),
    Species(usize),
}

impl Requirement {
    pub fn of(self, who: &'static str, remedy: &'static str) -> Need {
        Need { who, what: self, remedy }
    }

    /// That it is needed, and why it is not met, if the model alone shows so.
    fn unmet_by(self, model: Model) -> Option<String> {
        let fresh = model.sampling == Sampling::Independent;
        let (unmet, words) = match self {
            Self::Motion => {
                (model.sampling != Sampling::Trajectory, "the motion from frame to frame, which samples do not show")
            }
            Self::PlainForces => (
                model.general || model.confinement == Confinement::General,
                "a kernel and an outside force that are not general",
            ),
            Self::WholeSystem => (fresh, "the whole system, and these are fresh samples of a larger population"),
            Self::Count => {
                (model.window.is_some() && !fresh, "the number of all particles, and a window shows only some")
            }
            _ => return None,
        };
        unmet.then(|| format!("needs {words}"))
    }

    /// The same for a frame.
    fn unmet_in(self, frame: &Frame) -> Option<String> {
        let (most, there_are, what) = match self {
            Self::Identities => return frame.ids().is_none().then(|| UNTRACKED.into()),
            Self::EqualWeights => return frame.weights().map(|_| "needs particles without weights".into()),
            Self::Dimensions(most) => (most, frame.dimension, "dimensions"),
            Self::Species(most) => (most, frame.species()?.names().len(), "species"),
            _ => return None,
        };
        (there_are > most).then(|| format!("is limited to {most} {what}, and there are {there_are}"))
    }
}

/// Of agents. Derived from time and memory: the columns grow with the square of their number.
const MOST_SPECIES: usize = 4;
/// Derived likewise.
const MOST_NEAREST: usize = 1000;

const UNTRACKED: &str = "needs identities that link one frame to the next";

/// What anything needs that follows each particle.
pub(super) fn tracks(who: &'static str) -> Vec<Need> {
    vec![
        Requirement::Motion.of(who, "Leave it out, or leave out --equilibrium and --independent"),
        Requirement::Identities
            .of(who, "Name their column with --columns id=NAME, or use --equilibrium for a thermal system"),
    ]
}

/// What a model of agents needs, in the name of the first option that makes it one.
fn agents(model: Model) -> Vec<Need> {
    let Some(who) = model.option_of_agents() else { return Vec::new() };
    let more = [
        Requirement::PlainForces.of(who, "Leave out --kernel general and --confinement general"),
        Requirement::EqualWeights.of(who, "Leave out the weights"),
        Requirement::Species(MOST_SPECIES).of(who, "Pool them with --species none"),
    ];
    tracks(who).into_iter().chain(more).collect()
}

/// Those of the coupling, the stepping and each term.
fn needs(model: Model) -> impl Iterator<Item = Need> {
    let coupling = match model.coupling {
        Some(Coupling::Mean) => {
            vec![Requirement::Count.of("--coupling mean", "Leave out --coupling, and multiply φ by their number")]
        }
        Some(Coupling::Sum) => {
            vec![Requirement::WholeSystem.of("--coupling sum", "Leave it out: their coupling is mean")]
        }
        Some(Coupling::Neighbours) => tracks("--coupling neighbours"),
        None => Vec::new(),
    };
    let stepping = (model.stepping == Some(Stepping::Discrete)).then(|| tracks("--discrete").swap_remove(0));
    agents(model).into_iter().chain(coupling).chain(stepping).chain(AnyTerm::all_needs(model))
}

fn refuse(model: Model, unmet: impl Fn(Requirement) -> Option<String>) -> Result<()> {
    let refusal = |Need { who, what, remedy }| Some(Error::new(format!("{who} {}", unmet(what)?), remedy));
    needs(model).find_map(refusal).map_or(Ok(()), Err)
}

/// Refuses a model that no frames could serve.
pub(crate) fn check_model(model: Model) -> Result<()> {
    refuse(model, |what| what.unmet_by(model))?;
    check_positive("the cutoff", model.cutoff)?;
    let (cause, remedy) = if model.nearest.is_some_and(|own| !(1..=MOST_NEAREST).contains(&own)) {
        ("--nearest is out of range", format!("Give a number from 1 to {MOST_NEAREST}"))
    } else if model.view.is_some_and(|own| !(own > 0.0 && own <= 360.0)) {
        ("--view is out of range", "Give the whole angle in degrees, above 0 and up to 360".into())
    } else if model.growth && model.sampling != Sampling::Independent {
        ("--growth is for fresh samples of a population", "Add --independent, or leave it out".into())
    } else if model.growth && matches!(model.confinement, Confinement::Drift | Confinement::Radial) {
        ("--growth goes with any landscape or with none", "Give --confinement general or none".into())
    } else if model.growth && (model.general || model.is_bounded()) {
        ("--growth needs a radial kernel and open space", "Leave out --kernel general, --walls and --window".into())
    } else if model.arena.is_some() && model.walls.is_some() {
        ("the walls are both a circle and a rectangle", "Give one of them".into())
    } else {
        return Ok(());
    };
    Err(Error::new(cause, remedy))
}

/// Refuses a frame that cannot serve the model. It takes less time after an `earlier` frame that could.
pub(crate) fn check_frame(model: Model, frame: &Frame, earlier: Option<&Frame>) -> Result<()> {
    if let Some(cutoff) = model.cutoff.filter(|&cutoff| cutoff > frame.largest_cutoff()) {
        return Err(Error::new(
            format!("the cutoff {cutoff} is more than half the shortest periodic side, so a pair would count twice"),
            format!("Give --cutoff {} or less, or leave it out", frame.largest_cutoff()),
        ));
    }
    if frame.is_density() && model.sampling == Sampling::Independent {
        return Err(Error::new("a density is no sample of particles", "Leave out --independent"));
    }
    Bonds::check(model, frame)?;
    if model.growth && frame.cell().is_some() {
        return Err(Error::new(
            "--growth needs open space, and there is a periodic box",
            "Leave it out, or give --box inf",
        ));
    }
    model.walls.map(|walls| walls.check_walls(frame)).transpose()?;
    model.arena.map(|arena| arena.check(frame)).transpose()?;
    model.window.map(|window| window.check_window(frame, model.cutoff)).transpose()?;
    let kind = |frame: &Frame| (frame.dimension, frame.ids().is_some(), frame.species().map(|own| own.names().len()));
    if earlier.map(kind) == Some(kind(frame)) || model.is_course(frame) {
        Ok(())
    } else {
        refuse(model, |what| what.unmet_in(frame))
    }
}

/// Refuses identities that turned out not to follow the particles, if the model needs them.
pub(crate) fn check_tracks(model: Model, followed: bool) -> Result<()> {
    refuse(model, |what| (what == Requirement::Identities && !followed).then(|| UNTRACKED.into()))
}
