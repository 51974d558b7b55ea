//! The equation of motion.

use super::Law;
use crate::base::check_positive;
use crate::terms::check_frame;
use crate::{Bounds, Circle, Coupling, Drive, Error, Frame, Model, Point, Result, Stepping};

/// The equation of motion, with F_i = −w Σ_j K(X_i − X_j) − ∇V(X_i) + drift:
///
/// ```text
/// order 1    dX = (F + U) dt + √(2ν) dB
/// order 2    dX = V dt,  dV_i = (F_i + w Σ_j ψ(r_ij)(V_j − V_i) + f(|V_i|) V_i/|V_i| − γV_i) dt + √(2ν) dB_i
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct System {
    /// The pair forces. `[A, B]` is what a B does to an A, and also the reverse unless that is listed. `None` serves
    /// all other pairs. A later entry replaces an earlier one.
    pub kernels: Vec<(Option<[String; 2]>, Law)>,
    /// ψ at order 2, listed like the kernels. It is zero if there is none.
    pub alignment: Vec<(Option<[String; 2]>, Law)>,
    /// f at order 2: see [`Law::of_speed`].
    pub propulsion: Option<Law>,
    /// U at order 1.
    pub drive: Option<Drive>,
    /// At order 2, the speed that every particle keeps. The force and the noise then only turn it.
    pub speed: Option<f64>,
    /// A factor on all pair forces and on the alignment.
    pub strength: f64,
    /// By default `Neighbours` with `nearest`, `Sum` with a cutoff or in a periodic cell, and otherwise `Mean`.
    pub coupling: Option<Coupling>,
    /// Under the coupling `Neighbours`, whether a particle counts as one of its own, so that w = 1/(n + 1).
    pub counts_self: bool,
    /// The pair forces are zero from here on. In a periodic cell it is by default half the shortest side.
    pub cutoff: Option<f64>,
    /// Each particle feels only so many nearest ones.
    pub nearest: Option<usize>,
    /// Each feels only those within so many degrees, half of them to either side of its velocity. At order 1 that is
    /// its last step.
    pub view: Option<f64>,
    /// The diffusion constant.
    pub nu: f64,
    /// The species whose diffusion constant is another, each with the factor on `nu`.
    pub nu_factors: Vec<(String, f64)>,
    /// A constant outside force, if it is not empty.
    pub drift: Vec<f64>,
    /// ∇V of an outside force.
    pub confinement: Option<Law>,
    /// Where that has its origin.
    pub centre: Option<Point>,
    /// γ at order 2; `None` at order 1.
    pub friction: Option<f64>,
    /// `Either` runs as `Continuous`.
    pub stepping: Stepping,
    /// Reflecting walls.
    pub walls: Option<Bounds>,
    /// A reflecting circle or sphere, in their place.
    pub arena: Option<Circle>,
}

impl Default for System {
    fn default() -> Self {
        Self {
            kernels: Vec::new(),
            alignment: Vec::new(),
            propulsion: None,
            drive: None,
            speed: None,
            strength: 1.0,
            coupling: None,
            counts_self: false,
            cutoff: None,
            nearest: None,
            view: None,
            nu: 0.1,
            nu_factors: Vec::new(),
            drift: Vec::new(),
            confinement: None,
            centre: None,
            friction: None,
            stepping: Stepping::Continuous,
            walls: None,
            arena: None,
        }
    }
}

impl System {
    /// The species that the kernels and the alignment name, in order of appearance.
    pub fn species(&self) -> Vec<&str> {
        let pairs = self.kernels.iter().chain(&self.alignment).flat_map(|(pair, _)| pair);
        let all: Vec<&str> = pairs.flatten().map(String::as_str).collect();
        (0..all.len()).filter(|&k| !all[..k].contains(&all[k])).map(|k| all[k]).collect()
    }

    /// What each of these species does to each, row by row. There is one law if the kernels name no species.
    pub(crate) fn laws(&self, names: Option<&[String]>) -> Result<Vec<Law>> {
        self.by_species(&self.kernels, names, ["force", "--phi"])
    }

    /// The same for ψ; empty if there is none.
    pub(super) fn alignments(&self, names: Option<&[String]>) -> Result<Vec<Law>> {
        if self.alignment.is_empty() {
            Ok(Vec::new())
        } else {
            self.by_species(&self.alignment, names, ["alignment", "--alignment"])
        }
    }

    fn by_species(
        &self,
        laws: &[(Option<[String; 2]>, Law)],
        names: Option<&[String]>,
        [what, option]: [&str; 2],
    ) -> Result<Vec<Law>> {
        let find = |pair: Option<[&str; 2]>| {
            let named = |between: &Option<[String; 2]>| between.as_ref().map(|[a, b]| [&a[..], &b[..]]) == pair;
            laws.iter().rev().find(|(between, _)| named(between)).map(|(_, law)| law.clone())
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
                    format!("there is no {what} between the species {a} and {b}"),
                    format!("Use only the species of the model, or give one, as in {option} '{a},{b}:0'"),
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
        Model::default()
            .coupling(self.coupling)
            .nearest(self.nearest)
            .cutoff(self.cutoff)
            .coupling_in(frame.cell().is_some())
    }

    /// The walls of each axis, which may be at infinity.
    pub(crate) fn walls_in(&self, dimension: usize) -> Result<Vec<[f64; 2]>> {
        self.walls.map_or(Ok(vec![[f64::NEG_INFINITY, f64::INFINITY]; dimension]), |walls| walls.ends(dimension))
    }

    fn check_agents(&self) -> Result<()> {
        check_positive("the constant speed", self.speed)?;
        check_positive("the speed of the drive", self.drive.map(|drive| drive.speed.value).filter(|&own| own != 0.0))?;
        check_positive("the persistence of the drive", self.drive.map(|drive| drive.persistence.value))?;
        let steers = !self.alignment.is_empty() || self.propulsion.is_some() || self.speed.is_some();
        let mut laws = self.alignment.iter().map(|(_, law)| law).chain(&self.propulsion);
        let (cause, remedy) = if laws.any(Law::is_general) {
            (
                "the alignment or the propulsion depends on a direction",
                "Give one formula in r for ψ, and one in v for f",
            )
        } else if steers && self.friction.is_none() {
            ("alignment, propulsion and a constant speed need order 2", "Leave out --order 1, or give --drive")
        } else if self.drive.is_some() && self.friction.is_some() {
            ("a drive belongs to order 1", "Give --propulsion in its place, or leave out what needs order 2")
        } else if self.speed.is_some() && (self.propulsion.is_some() || self.friction != Some(0.0)) {
            ("a constant speed leaves nothing for friction or propulsion to change", "Leave out one of them")
        } else if self.nearest == Some(0) {
            ("--nearest is 0", "Give at least 1")
        } else if self.view.is_some_and(|degrees| !(degrees > 0.0 && degrees <= 360.0)) {
            ("the field of view is out of range", "Give more than 0 degrees, and at most 360")
        } else {
            return Ok(());
        };
        Err(Error::new(cause, remedy))
    }

    pub(super) fn check(&self, frame: &Frame) -> Result<()> {
        let d = frame.dimension;
        self.check_agents()?;
        self.centre.map(|centre| centre.check("the centre", d)).transpose()?;
        self.arena.map(|arena| arena.centre.check("the centre of the arena", d)).transpose()?;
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
            } else if self.arena.is_some() && (frame.cell().is_some() || self.walls.is_some()) {
                ("a round arena can be neither periodic nor between other walls".into(), "Leave out --box, or --walls")
            } else if self.centre.is_some() && self.confinement.is_none() {
                ("there is a centre, but no confinement".into(), "Give --confinement, or leave out --centre")
            } else if self.cutoff_in(frame).is_some() || self.nearest.is_some() {
                return Ok(());
            } else if self.coupling == Some(Coupling::Neighbours) {
                ("the coupling neighbours has no range".into(), "Give --cutoff or --nearest")
            } else {
                return Ok(());
            };
        Err(Error::new(cause, remedy))
    }
}
