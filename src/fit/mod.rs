//! The result of a fit. Its JSON form is what `pairlaw fit --json` writes.

mod agents;
mod coulomb;
mod course;
mod curve;
mod kernel;
mod spectrum;
mod usable;

use serde::{Deserialize, Serialize};

pub use agents::{Alignment, Compared, Drive, ForceMap, Horizon, Propulsion};
pub use coulomb::{Charge, Electrostatics, Molecules};
pub use course::{Axes, Course, Experiment, Landscape};
pub(crate) use course::{Function, Law, POLYNOMIALS, RESOLVED, Ranges, leading};
pub(crate) use curve::Curve;
pub use kernel::{Allowance, Cause, Forces, Kernel};
pub use spectrum::{Array, Diagnostics, Method, Norm, Norms, Solved, Spectrum, Tested};

use crate::base::statistics::Z;
use crate::sketch::Previews;
use crate::{Bounds, Circle, Coupling, Data, Model, Point, Sampling, Stepping, Units};

/// The version of the JSON form. Raise it, and migrate the old one, when a field changes its meaning or goes.
pub(crate) const FORMAT: u32 = 1;

/// Above this p-value no pair force was found. By convention.
pub(crate) const NO_FORCE: f64 = 0.01;
/// A fit is weak if its standard deviation is more than this share of its size. Tuned: see `tests/fit/verdicts.rs`.
pub(crate) const VAGUE: f64 = 0.3;

/// A pair force with its band, and what it was found from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fit {
    /// The version of the JSON form.
    pub format: u32,
    /// What was read.
    pub data: Data,
    /// The equation that was fitted.
    pub model: Fitted,
    /// The diffusion constant.
    pub nu: Diffusion,
    /// With several species and a known ν, that of each. They differ only where the steps show so.
    #[serde(default)]
    pub nu_by_species: Vec<SpeciesDiffusion>,
    /// The friction γ of order 2, where dV_i = (−w Σ_j φ u_ij − γV_i) dt + √(2ν) dB_i.
    pub friction: Option<Estimate>,
    /// The standard deviation of the error in each recorded coordinate, where the tracks show one.
    pub localisation: Option<Estimate>,
    /// The pair force, or one for each ordered pair of species. Of a general kernel, it is the mean over the
    /// directions.
    pub kernels: Vec<Kernel>,
    /// Coulomb's force, if the particles have charges. The kernels include it.
    #[serde(default)]
    pub coulomb: Option<Electrostatics>,
    /// The alignment ψ, if it was fitted: one curve for each of the kernels.
    #[serde(default)]
    pub alignment: Vec<Alignment>,
    /// The control of speed f at order 2, if it was fitted. It takes the place of the friction.
    #[serde(default)]
    pub propulsion: Option<Propulsion>,
    /// The drive of each particle at order 1, if one was fitted.
    #[serde(default)]
    pub drive: Option<Drive>,
    /// The pair force in the agent's own frame, for agents that have a heading.
    #[serde(default)]
    pub force_map: Option<ForceMap>,
    /// The models that `--auto` compared, the best first.
    #[serde(default)]
    pub compared: Vec<Compared>,
    /// What the bands allow for beyond the noise of the data, cause by cause.
    #[serde(default)]
    pub allowances: Vec<Allowance>,
    /// K at the displacements that were asked for, or for a general kernel at some of those seen.
    pub at: Option<Forces>,
    /// The solver.
    pub solver: Solved,
    /// What the data can determine.
    pub spectrum: Spectrum,
    /// The test of a typed kernel, if one was given.
    pub hypothesis: Option<Tested>,
    /// The outside force, if one was fitted.
    pub confinement: Option<Outside>,
    /// The landscape and the growth of a time course.
    #[serde(default)]
    pub course: Option<Course>,
    /// Whether there is any pair force. Fits of earlier releases lack it.
    #[serde(default)]
    pub interaction: Option<Interaction>,
    /// How much of the motion the fit predicts, where each particle's own is known.
    #[serde(default)]
    pub explained: Option<Explained>,
    /// Whether the result can be trusted.
    pub verdict: Verdict,
    /// What was left out or assumed.
    pub warnings: Vec<String>,
    /// The leading eigenfunctions, and their residuals over time.
    pub diagnostics: Diagnostics,
    /// Frames for the report. They are the user's data and no result, so the JSON leaves them out.
    #[serde(skip)]
    pub(crate) previews: Previews,
}

impl Fit {
    /// With nothing but what every fit has.
    pub(crate) fn bare(
        data: Data,
        model: Fitted,
        nu: Diffusion,
        kernels: Vec<Kernel>,
        spectrum: Spectrum,
        verdict: Verdict,
    ) -> Self {
        Self {
            format: FORMAT,
            data,
            model,
            nu,
            nu_by_species: Vec::new(),
            friction: None,
            localisation: None,
            kernels,
            alignment: Vec::new(),
            propulsion: None,
            drive: None,
            force_map: None,
            compared: Vec::new(),
            allowances: Vec::new(),
            at: None,
            solver: Solved::default(),
            spectrum,
            hypothesis: None,
            confinement: None,
            coulomb: None,
            course: None,
            interaction: None,
            explained: None,
            verdict,
            warnings: Vec::new(),
            diagnostics: Diagnostics::default(),
            previews: Previews::default(),
        }
    }

    /// Whether ν is unknown, so that only the stationary law can be simulated and not its pace.
    pub fn is_timeless(&self) -> bool {
        self.model.sampling == Sampling::Equilibrium || self.nu.value.is_none()
    }

    /// Whether the particles are agents that head somewhere: they align, propel themselves, or look ahead.
    pub fn has_headings(&self) -> bool {
        let Fitted { speed, view, .. } = self.model;
        !self.alignment.is_empty() || self.propulsion.is_some() || self.drive.is_some() || speed.or(view).is_some()
    }

    /// The centre of a radial confinement. It is the origin in fits that name none.
    pub fn centre(&self) -> Option<Point> {
        let Some(Outside::Radial { centre, .. }) = self.confinement else { return None };
        centre.or_else(|| Point::origin(self.data.dimension))
    }

    /// The pair force; with several species, the first of [`kernels`](Self::kernels).
    pub fn kernel(&self) -> &Kernel {
        &self.kernels[0]
    }
}

/// A model with every default settled.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fitted {
    /// How the frames are related.
    pub sampling: Sampling,
    /// The weight of the pair sum.
    pub coupling: Coupling,
    /// Under the coupling `Neighbours`, whether a particle counts as one of its own, so that w = 1/(n + 1).
    pub counts_self: bool,
    /// φ is taken to be zero from here on.
    pub cutoff: Option<f64>,
    /// The order of the equation of motion: 1, overdamped, or 2, inertial. At order 2 the kernel is an acceleration.
    pub order: u8,
    /// What happens between two frames.
    pub stepping: Stepping,
    /// The ends of each axis of the rectangle that shuts the particles in; `None` for an open end.
    pub walls: Option<Vec<[Option<f64>; 2]>>,
    /// The same for the part of a larger system that was seen.
    pub window: Option<Vec<[Option<f64>; 2]>>,
    /// Whether the kernel is general, not radial.
    pub general: bool,
    /// The thermal energy, as given or as stored forces show it. Without it, an equilibrium's forces are in units of
    /// kT.
    pub kt: Option<f64>,
    /// The frames at the start of each run that were left out of an equilibrium.
    pub unsettled: u64,
    /// Whether the data fix only φ/ν. All forces are then in units of ν.
    pub per_nu: bool,
    /// Whether stored forces were fitted, and not the positions or their motion. φ is then in their units.
    #[serde(default)]
    pub stored_forces: bool,
    /// Under the coupling `Neighbours`, each particle feels so many nearest ones.
    #[serde(default)]
    pub nearest: Option<usize>,
    /// The field of view in degrees, about the heading. `None` is all round.
    #[serde(default)]
    pub view: Option<f64>,
    /// The speed of agents that keep theirs. The force then only turns them, and ν is that of the turns.
    #[serde(default)]
    pub speed: Option<f64>,
    /// The round arena that shuts the particles in.
    #[serde(default)]
    pub arena: Option<Circle>,
    /// The options that repeat the choice of `--auto`.
    #[serde(default)]
    pub options: Option<String>,
    /// The molecules, if the frames name any.
    #[serde(default)]
    pub molecules: Option<Molecules>,
    /// The units of the data, where the file or the user names them.
    #[serde(default)]
    pub units: Option<Units>,
}

impl Fitted {
    /// What a model says by itself, for particles of this dimension.
    pub(crate) fn of(model: Model, dimension: usize) -> Self {
        let ends = |bounds: Option<Bounds>| {
            let ends = bounds?.ends(dimension).ok()?;
            Some(ends.into_iter().map(|ends| ends.map(|end| end.is_finite().then_some(end))).collect())
        };
        Self {
            sampling: model.sampling,
            coupling: model.coupling_in(false),
            counts_self: false,
            cutoff: model.cutoff,
            order: 1 + u8::from(model.inertial),
            stepping: model.stepping.unwrap_or_default(),
            walls: ends(model.walls),
            window: ends(model.window),
            general: model.general,
            kt: None,
            unsettled: 0,
            per_nu: false,
            stored_forces: false,
            nearest: model.nearest,
            view: model.view,
            speed: None,
            arena: model.arena,
            options: None,
            molecules: None,
            units: None,
        }
    }

    /// Whether the curve is that of a stepped model.
    pub fn is_stepped(&self) -> bool {
        self.stepping.is_stepped(self.coupling == Coupling::Neighbours)
    }
}

/// The diffusion constant ν.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diffusion {
    /// `None` in an equilibrium, and where only φ/ν is known.
    pub value: Option<f64>,
    /// The standard deviation of an estimate.
    pub sd: Option<f64>,
    /// Whether it came from the data.
    pub estimated: bool,
}

/// The diffusion constant of one species.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SpeciesDiffusion {
    /// Its name.
    pub species: String,
    /// Its ν.
    pub value: f64,
    /// The standard deviation of that, unless it was given.
    pub sd: Option<f64>,
}

/// A constant that came from the data.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The estimate.
    pub value: f64,
    /// Its standard deviation.
    pub sd: f64,
}

impl Estimate {
    pub(crate) const ZERO: Self = Self { value: 0.0, sd: 0.0 };
}

/// An outside force, with 95% bands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "a fit has at most one")]
pub enum Outside {
    /// One velocity for all particles.
    Drift {
        /// That velocity.
        velocity: Vector,
    },
    /// A force along the line to a centre.
    Radial {
        /// V′ against the distance from the centre; positive pulls inwards.
        #[serde(flatten)]
        pull: Kernel,
        /// `None` is the origin.
        #[serde(default)]
        centre: Option<Point>,
    },
    /// Any smooth force.
    General {
        /// A sample of the places where particles were.
        points: Vec<Vec<f64>>,
        /// −∇V at each of them.
        force: Vec<Vector>,
    },
}

/// A number for each axis, with its 95% band.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Vector {
    /// The estimate.
    pub value: Vec<f64>,
    /// The lower edge of the band.
    pub low: Vec<f64>,
    /// Its upper edge.
    pub high: Vec<f64>,
}

/// The test of "no pair force at all".
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interaction {
    /// The chance of so strong a sign of pair forces, if there were none and the model were otherwise right.
    pub p_value: f64,
    /// If that is above 1%: the band holds no force that is larger than this, as a root mean square over the pairs.
    pub ruled_out: Option<f64>,
    /// Whether "none" stands for the same tracks, each shifted in time. What all agents share, such as a flow or a
    /// wall, then does not count as an interaction.
    #[serde(default)]
    pub shifted: bool,
}

impl Interaction {
    /// With what the bands of these kernels rule out, if no force was found.
    pub(crate) fn of(p_value: f64, kernels: &[Kernel]) -> Self {
        let edge = |own: &Kernel| own.mean_square(|_, phi, sd| phi.abs() + Z * sd).sqrt();
        let ruled_out = (p_value > NO_FORCE).then(|| kernels.iter().map(edge).fold(0.0, f64::max));
        Self { p_value, ruled_out, shifted: false }
    }
}

/// Shares of the mean square of motion that was held out: of the steps, the accelerations or the stored forces.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Explained {
    /// What the whole model predicts.
    pub total: f64,
    /// What the pair force adds to the other terms.
    pub pairs: f64,
    /// The same over a longer time, for agents of order 2.
    #[serde(default)]
    pub longer: Option<Horizon>,
}

/// Whether a fit can be trusted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    /// The worst finding.
    pub status: Status,
    /// Each finding, with what to try next.
    pub reasons: Vec<String>,
}

impl Verdict {
    pub(crate) fn of(misfits: Vec<String>, weak: Vec<String>) -> Self {
        let status = match (misfits.is_empty(), weak.is_empty()) {
            (false, _) => Status::Misfit,
            (true, false) => Status::Weak,
            (true, true) => Status::Good,
        };
        // More data would not mend a misfit, and its band may well be wide because of it.
        Self { status, reasons: if misfits.is_empty() { weak } else { misfits } }
    }

    pub(crate) fn add_misfit(&mut self, reason: String) {
        self.reasons.retain(|_| self.status == Status::Misfit);
        self.reasons.push(reason);
        self.status = Status::Misfit;
    }
}

/// From best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Nothing speaks against the fit.
    Good,
    /// The data hold too little information. The band is still right.
    Weak,
    /// The data contradict the model, so neither the curve nor its band can be relied on.
    Misfit,
}
