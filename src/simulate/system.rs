//! The equation of motion.

use super::Law;
use crate::base::check_positive;
use crate::terms::check_frame;
use crate::{Bounds, Coupling, Error, Frame, Model, Result, Stepping};

/// The equation of motion, with F_i = −w Σ_j K(X_i − X_j) − ∇V(X_i) + drift:
///
/// ```text
/// order 1    dX = F dt + √(2ν) dB
/// order 2    dX = V dt,  dV = (F − γV) dt + √(2ν) dB
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct System {
    /// The pair forces. `[A, B]` is what a B does to an A, and also the reverse unless that is listed. `None` serves
    /// all other pairs. A later entry replaces an earlier one.
    pub kernels: Vec<(Option<[String; 2]>, Law)>,
    /// A factor on all pair forces.
    pub strength: f64,
    /// By default `Sum` with a cutoff or in a periodic cell, and otherwise `Mean`.
    pub coupling: Option<Coupling>,
    /// Under the coupling `Neighbours`, whether a particle counts as one of its own, so that w = 1/(n + 1).
    pub counts_self: bool,
    /// The pair forces are zero from here on. In a periodic cell it is by default half the shortest side.
    pub cutoff: Option<f64>,
    /// The diffusion constant.
    pub nu: f64,
    /// The species whose diffusion constant is another, each with the factor on `nu`.
    pub nu_factors: Vec<(String, f64)>,
    /// A constant outside force, if it is not empty.
    pub drift: Vec<f64>,
    /// ∇V of an outside force.
    pub confinement: Option<Law>,
    /// γ at order 2; `None` at order 1.
    pub friction: Option<f64>,
    /// `Either` runs as `Continuous`.
    pub stepping: Stepping,
    /// Reflecting walls.
    pub walls: Option<Bounds>,
}

impl Default for System {
    fn default() -> Self {
        Self {
            kernels: Vec::new(),
            strength: 1.0,
            coupling: None,
            counts_self: false,
            cutoff: None,
            nu: 0.1,
            nu_factors: Vec::new(),
            drift: Vec::new(),
            confinement: None,
            friction: None,
            stepping: Stepping::Continuous,
            walls: None,
        }
    }
}

impl System {
    /// The species that the kernels name, in order of appearance.
    pub fn species(&self) -> Vec<&str> {
        let all: Vec<&str> = self.kernels.iter().flat_map(|(pair, _)| pair).flatten().map(String::as_str).collect();
        (0..all.len()).filter(|&k| !all[..k].contains(&all[k])).map(|k| all[k]).collect()
    }

    /// What each of these species does to each, row by row. There is one law if the kernels name no species.
    pub(crate) fn laws(&self, names: Option<&[String]>) -> Result<Vec<Law>> {
        let find = |pair: Option<[&str; 2]>| {
            let named = |between: &Option<[String; 2]>| between.as_ref().map(|[a, b]| [&a[..], &b[..]]) == pair;
            self.kernels.iter().rev().find(|(between, _)| named(between)).map(|(_, law)| law.clone())
        };
        let Some(names) = names.filter(|_| !self.species().is_empty()) else {
            return find(None).map(|law| vec![law]).ok_or_else(|| match &self.species()[..] {
                [] => Error::new("there is no pair force", "Give one with --phi; 0 means free particles"),
                names => Error::new(
                    format!("the forces are between the species {}, but the particles have none", names.join(", ")),
                    "Name their column with --species",
                ),
            });
        };
        let law = |(a, b): (&String, &String)| {
            find(Some([a, b])).or_else(|| find(Some([b, a]))).or_else(|| find(None)).ok_or_else(|| {
                Error::new(
                    format!("there is no force between the species {a} and {b}"),
                    format!("Use only the species of the model, or give one, as in --phi '{a},{b}:0'"),
                )
            })
        };
        names.iter().flat_map(|a| names.iter().map(move |b| (a, b))).map(law).collect()
    }

    /// The factor on ν for each coordinate of a frame. Empty if there are none.
    pub(super) fn nu_factors_in(&self, frame: &Frame) -> Vec<f64> {
        let Some(species) = frame.species().filter(|_| !self.nu_factors.is_empty()) else { return Vec::new() };
        let factor = |name: &String| self.nu_factors.iter().find(|(own, _)| own == name).map_or(1.0, |own| own.1);
        let factors: Vec<f64> = species.names().iter().map(factor).collect();
        species
            .kinds()
            .iter()
            .flat_map(|&kind| std::iter::repeat_n(factors[usize::from(kind)], frame.dimension))
            .collect()
    }

    pub(crate) fn cutoff_in(&self, frame: &Frame) -> Option<f64> {
        self.cutoff.or(frame.cell().map(|cell| cell.largest_cutoff()))
    }

    pub(crate) fn coupling_in(&self, frame: &Frame) -> Coupling {
        Model::default().coupling(self.coupling).cutoff(self.cutoff).coupling_in(frame.cell().is_some())
    }

    /// The walls of each axis, which may be at infinity.
    pub(crate) fn walls_in(&self, dimension: usize) -> Result<Vec<[f64; 2]>> {
        self.walls.map_or(Ok(vec![[f64::NEG_INFINITY, f64::INFINITY]; dimension]), |walls| walls.ends(dimension))
    }

    pub(super) fn check(&self, frame: &Frame) -> Result<()> {
        let d = frame.dimension;
        check_positive("the cutoff", self.cutoff)?;
        for factor in self.nu_factors.iter().map(|own| own.1).chain([1.0]) {
            check_positive("ν", Some(factor * self.nu).filter(|&nu| nu != 0.0))?;
        }
        check_frame(Model::default().cutoff(self.cutoff), frame, None)?;
        self.kernels.iter().map(|(_, law)| law).chain(&self.confinement).try_for_each(|law| law.check(d))?;
        let walls = self.walls_in(d)?;
        let (cause, remedy): (String, _) =
            if !self.drift.iter().chain(&self.friction).chain([&self.strength]).all(|x| x.is_finite()) {
                ("the drift, friction or strength is not finite".into(), "Give finite numbers")
            } else if ![0, d].contains(&self.drift.len()) {
                (format!("the drift has {} axes, and the particles {d}", self.drift.len()), "Give one number for each")
            } else if (0..d).any(|axis| frame.is_periodic(axis) && walls[axis].iter().any(|end| end.is_finite())) {
                (
                    "an axis is periodic and has a wall".into(),
                    "Open it in one of them, as in --box 10,inf --walls :,0:5",
                )
            } else if self.cutoff_in(frame).is_some() {
                return Ok(());
            } else if self.coupling == Some(Coupling::Neighbours) {
                ("the coupling neighbours has no range".into(), "Give --cutoff")
            } else {
                return Ok(());
            };
        Err(Error::new(cause, remedy))
    }
}
