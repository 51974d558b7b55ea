//! The choices of model and solver, as a user gives them: any may be left unsaid.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::{
    Basis, Bounds, Circle, Confinement, Coupling, Error, Formula, Frame, Knots, Method, Model, Norm, Partners, Point,
    Result, Sampling, Space, Stepping, Study,
};

/// Changes to a [`Model`], whose methods say what each means. `None` leaves the model as it is.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct ModelOptions {
    /// How the frames are related.
    pub sampling: Option<Sampling>,
    /// Whether the force may depend on the direction.
    pub kernel: Option<KernelKind>,
    /// An outside force, fitted together with the pair force.
    pub confinement: Option<Confinement>,
    /// The weight of the pair sum.
    pub coupling: Option<Coupling>,
    /// The force is zero from this distance on.
    pub cutoff: Option<f64>,
    /// 1 is overdamped, and 2 has inertia and friction.
    pub order: Option<u8>,
    /// What happens between two frames.
    pub stepping: Option<Stepping>,
    /// The particles are shut in this rectangle.
    pub walls: Option<Bounds>,
    /// This rectangle is all that is seen of a larger system.
    pub window: Option<Bounds>,
    /// The particles are shut in this circle.
    pub arena: Option<Circle>,
    /// The centre of a radial confinement.
    pub centre: Option<Point>,
    /// Whether alignment is fitted too.
    pub alignment: Option<bool>,
    /// Whether speed control, or at order 1 a drive, is fitted too.
    pub propulsion: Option<bool>,
    /// Each particle feels so many nearest ones.
    pub nearest: Option<usize>,
    /// The field of view, in degrees.
    pub view: Option<f64>,
    /// Whether a rate of growth is fitted too, for fresh samples.
    pub growth: Option<bool>,
    /// Whether what is left unsaid is chosen from the data.
    pub auto: Option<bool>,
    /// The Monte Carlo partners of each particle.
    pub partners: Option<Partners>,
    /// Seeds the choice of partners.
    pub seed: Option<u64>,
}

/// The symmetry of the pair force.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum KernelKind {
    /// It depends on the distance alone.
    Radial,
    /// K = ∇Φ with no symmetry.
    General,
}

impl ModelOptions {
    /// The model with these changes.
    pub fn over(&self, mut model: Model) -> Result<Model> {
        if let Some(order) = self.order.filter(|order| !(1..=2).contains(order)) {
            return Err(Error::new(format!("--order is {order}"), "Give 1 or 2"));
        }
        if self.order == Some(1) && self.alignment == Some(true) {
            return Err(Error::new("--alignment acts on velocities, which order 1 lacks", "Leave out --order 1"));
        }
        model = self.sampling.into_iter().fold(model, Model::sampling);
        model = self.coupling.into_iter().fold(model, Model::coupling);
        model = self.cutoff.into_iter().fold(model, Model::cutoff);
        model = self.confinement.into_iter().fold(model, Model::confinement);
        model = self.kernel.into_iter().fold(model, |model, kernel| model.general(kernel == KernelKind::General));
        model = self.order.into_iter().fold(model, |model, order| model.inertial(order == 2));
        model = self.stepping.into_iter().fold(model, Model::stepping);
        model = self.walls.into_iter().fold(model, Model::walls);
        model = self.window.into_iter().fold(model, Model::window);
        model = self.arena.into_iter().fold(model, Model::arena);
        model = self.centre.into_iter().fold(model, Model::centre);
        model = self.alignment.into_iter().fold(model, Model::alignment);
        model = self.propulsion.into_iter().fold(model, Model::propulsion);
        model = self.nearest.into_iter().fold(model, Model::nearest);
        model = self.view.into_iter().fold(model, Model::view);
        model = self.growth.into_iter().fold(model, Model::growth);
        model = self.auto.into_iter().fold(model, Model::auto);
        model.overdamped |= model.auto && self.order == Some(1);
        if model.centre.is_some() && model.confinement != Confinement::Radial {
            return Err(Error::new("--centre needs --confinement radial", "Add it, or leave out --centre"));
        }
        model = self.partners.into_iter().fold(model, Model::partners);
        Ok(self.seed.into_iter().fold(model, Model::seed))
    }
}

/// The choices among the paper's spaces and solvers, which make a [`Study`].
#[derive(Debug, Clone, Default)]
pub struct StudyOptions {
    /// The solver.
    pub method: Method,
    /// The norm of `Tikhonov`, or the singular values of `Tsvd`.
    pub norm: Norm,
    /// Tikhonov's λ.
    pub lambda: Option<f64>,
    /// The rank of `Tsvd`.
    pub rank: Option<usize>,
    /// The functions of the hypothesis space. Giving this or any of the next three asks for one.
    pub basis: Option<BasisKind>,
    /// The degree of splines, from 1 to 3.
    pub degree: Option<u8>,
    /// The number of basis functions.
    pub size: Option<usize>,
    /// Where the pieces of splines meet.
    pub knots: Option<Knots>,
    /// A kernel to test against the data.
    pub hypothesis: Option<Formula>,
    /// Displacements at which to evaluate K.
    pub at: Option<Points>,
    /// Known parts of the force. Each is a formula or the path of a table, after `A,B:` if it acts only between those
    /// species.
    pub known: Vec<String>,
}

/// A [`Basis`], apart from its degree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum BasisKind {
    /// B-splines.
    Spline,
    /// Piecewise constant functions.
    Constant,
    /// Orthonormal polynomials.
    Polynomial,
    /// The leading eigenfunctions.
    Eigen,
}

/// Points in the space of the data.
#[derive(Debug, Clone)]
pub enum Points {
    /// An array of the shape [point, axis], or a table of coordinates.
    Path(PathBuf),
    /// The positions of this frame.
    Memory(Frame),
}

impl Points {
    fn path(&self) -> Option<&Path> {
        if let Self::Path(path) = self { Some(path) } else { None }
    }

    pub(super) fn read(&self) -> Result<Frame> {
        match self {
            Self::Path(path) => crate::read::points(path),
            Self::Memory(frame) if frame.is_empty() => Err(Error::new("--at has no points", "Give at least one")),
            Self::Memory(frame) => Ok(frame.clone()),
        }
    }
}

impl StudyOptions {
    /// The files that it reads.
    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        let tables = self.known.iter().filter_map(|text| super::known::path(text));
        self.at.as_ref().and_then(Points::path).into_iter().chain(tables)
    }

    /// For data of this dimension, with the `points` that were read from `at`.
    pub(super) fn study(&self, points: Option<&Frame>, dimension: usize) -> Result<Study> {
        if let Some(axes) = points.map(Frame::dimension).filter(|&axes| axes != dimension) {
            return Err(Error::new(
                format!("--at has {axes} axes, and the data {dimension}"),
                format!("Give an array of the shape [point, {dimension}]"),
            ));
        }
        let basis = match self.basis.unwrap_or(BasisKind::Spline) {
            BasisKind::Spline => self.degree.map_or(Basis::default(), |degree| Basis::Spline(degree.into())),
            BasisKind::Constant => Basis::Spline(0),
            BasisKind::Polynomial => Basis::Polynomial,
            BasisKind::Eigen => Basis::Eigen,
        };
        let chosen = self.basis.is_some() || self.degree.is_some() || self.size.is_some() || self.knots.is_some();
        Ok(Study {
            method: self.method,
            norm: self.norm,
            lambda: self.lambda,
            rank: self.rank,
            space: chosen.then_some(Space { basis, size: self.size, knots: self.knots.unwrap_or_default() }),
            formula: self.hypothesis.clone(),
            at: points.map(|points| points.positions().to_vec()),
            known: self.known.iter().map(|text| super::known::parse(text)).collect::<Result<_>>()?,
        })
    }
}
