//! A fit as something to run.

use super::law::{General, Radial};
use super::scattered::{Grid, Spline};
use super::{Law, Recording, Simulation, Start, System};
use crate::base::vector::dot;
use crate::fit::Curve;
use crate::{
    Alignment, Bounds, Cell, Coupling, Error, Fit, Frame, Kernel, Outside, Result, Sampling, SpeciesDiffusion, Stepping,
};

/// Fewer samples of a general kernel than this do not show its shape.
const FEWEST_SAMPLES: usize = 50;
/// Of an equilibrium: a frame lets a particle diffuse over about this share of its spacing, and so many frames pass
/// before the first.
const DIFFUSED: f64 = 0.3;
const SETTLING: usize = 20;

impl Kernel {
    /// The root mean square of the distances seen, or of the speeds.
    fn typical(&self) -> f64 {
        let moment = |power| {
            let cells = self.r.windows(2).zip(&self.rho);
            cells.map(|(r, rho)| rho * (r[1] - r[0]) * r[0].powi(power)).sum::<f64>()
        };
        (moment(2) / moment(0)).sqrt()
    }
}

impl System {
    /// The fitted equation, for particles in this cell. Where ν is unknown, it is the unit of the forces.
    pub(crate) fn from_fit(fit: &Fit, cell: Option<&Cell>, dimension: usize) -> Result<Self> {
        if dimension != fit.data.dimension {
            return Err(Error::new(
                format!("the particles have {dimension} coordinates, and those of the fit {}", fit.data.dimension),
                "Read them with the same options as for the fit",
            ));
        }
        let model = &fit.model;
        if model.molecules.is_some() {
            return Err(Error::new(
                "this fit is of molecules, and the forces inside them are not known, so it cannot be run",
                "Write its table with `pairlaw fit --lammps-table`, and run that with your own bonds",
            ));
        }
        if fit.coulomb.is_some() {
            return Err(Error::new(
                "this fit has Coulomb's force, which pairlaw's simulator cannot sum",
                "Write its table with `pairlaw fit --lammps-table`, and run that with Ewald's sum",
            ));
        }
        let law = |kernel| {
            let curve = Curve::new(kernel, model.cutoff)?;
            let general = model.general.then(|| angular_part(fit, kernel, &curve)).transpose()?;
            Ok((kernel.between.clone(), Law::new(Radial::Fitted(curve), general)))
        };
        let level = |table: Kernel, fades| Ok(Law::new(Radial::Fitted(Curve::level(&table, fades)?), None));
        let alignment = |own: &Alignment| Ok((own.between.clone(), level(own.table(), false)?));
        let (drift, confinement) = match &fit.confinement {
            None => (Vec::new(), None),
            Some(Outside::Drift { velocity }) => (velocity.value.clone(), None),
            Some(Outside::Radial { pull, .. }) => {
                (Vec::new(), Some(Law::new(Radial::Fitted(Curve::new(pull, None)?), None)))
            }
            Some(Outside::General { points, force }) => {
                let slopes = force.iter().map(|force| force.value.iter().map(|force| -force).collect());
                let samples: Vec<_> = points.iter().map(Vec::as_slice).zip(slopes).collect();
                (
                    Vec::new(),
                    Some(Law::new(Radial::Zero, Some(General::Spline(Spline::new(&samples, dimension, cell)?)))),
                )
            }
        };
        let nu_factor =
            |own: &SpeciesDiffusion| Some((own.species.clone(), own.value / fit.nu.value.filter(|&nu| nu > 0.0)?));
        let mut system = Self {
            kernels: fit.kernels.iter().map(law).collect::<Result<_>>()?,
            alignment: fit.alignment.iter().map(alignment).collect::<Result<_>>()?,
            propulsion: fit.propulsion.as_ref().map(|own| level(own.table(), true)).transpose()?,
            drive: fit.drive,
            speed: model.speed,
            strength: 1.0,
            coupling: Some(model.coupling),
            counts_self: model.counts_self,
            cutoff: model.cutoff,
            nearest: model.nearest,
            view: model.view,
            nu: if fit.is_timeless() { model.kt.unwrap_or(1.0) } else { fit.nu.value.unwrap_or(0.0).max(0.0) },
            nu_factors: fit.nu_by_species.iter().filter_map(nu_factor).collect(),
            drift,
            confinement,
            centre: fit.centre(),
            friction: (model.order == 2 && model.sampling != Sampling::Equilibrium)
                .then(|| fit.friction.map_or(0.0, |friction| friction.value)),
            stepping: if model.is_stepped() { Stepping::Discrete } else { Stepping::Continuous },
            walls: model.walls.as_deref().map(|walls| Bounds::padded(walls, 0.0)).transpose()?,
            arena: model.arena,
        };
        // A fit has no kernel for species that never met, such as a lone hunter and its own kind.
        let (names, none) = (system.species(), Law::new(Radial::Zero, None));
        let pairs = names.iter().flat_map(|&a| names.iter().map(move |&b| [a, b].map(String::from)));
        let unmet: Vec<_> = pairs.map(|pair| (Some(pair), none.clone())).collect();
        if !system.alignment.is_empty() {
            system.alignment.splice(..0, unmet.clone());
        }
        system.kernels.splice(..0, unmet);
        Ok(system)
    }
}

/// What a general kernel has beyond its mean over the directions.
fn angular_part(fit: &Fit, kernel: &Kernel, mean: &Curve) -> Result<General> {
    let length = |z: &[f64]| dot(z, z).sqrt();
    let seen = fit
        .at
        .iter()
        .flat_map(|at| at.rows_of(kernel).map(|row| ((&at.points[row], &at.force[row]), &at.observed[row])));
    let samples: Vec<(&[f64], Vec<f64>)> = seen
        .filter(|&((z, _), &observed)| observed && length(z) > 0.0)
        .map(|((z, force), _)| {
            (&z[..], z.iter().zip(force).map(|(x, k)| k - mean.at(length(z)) * x / length(z)).collect())
        })
        .collect();
    if samples.len() < FEWEST_SAMPLES || fit.data.dimension > 3 {
        return Err(Error::new(
            format!("the fit does not give its general kernel at {FEWEST_SAMPLES} or more observed displacements"),
            "Fit again without --at, or pool rare species with --species none",
        ));
    }
    let radius = samples.iter().map(|(z, _)| length(z)).fold(0.0, f64::max);
    Ok(General::Grid(Grid::new(&Spline::new(&samples, fit.data.dimension, None)?, radius)))
}

impl Bounds {
    /// The rectangle of a fit, with each closed end moved outwards by `margin`.
    pub(crate) fn padded(ends: &[[Option<f64>; 2]], margin: f64) -> Result<Self> {
        let pad = |[low, high]: &[Option<f64>; 2]| {
            [low.unwrap_or(f64::NEG_INFINITY) - margin, high.unwrap_or(f64::INFINITY) + margin]
        };
        let mut ends: Vec<[f64; 2]> = ends.iter().map(pad).collect();
        if ends.iter().all(|axis| *axis == ends[0]) {
            ends.truncate(1);
        }
        Self::new(&ends)
    }
}

impl Simulation {
    /// The fitted model, with the particles, the box and the frames of one run of its data.
    ///
    /// A fit does not hold the first frame. Without `start`, the particles fill the box or the walls, or form one
    /// Gaussian cloud of the size that was seen. Around a window, walls are put a quarter of its longest side away.
    pub fn from_fit(fit: &Fit, start: Option<Frame>) -> Result<Self> {
        fit.check_usable()?;
        if fit.course.is_some() {
            return Err(Error::new(
                "in a time course the cells divide, and carry weights",
                "Use pairlaw predict, or fit with --confinement none if there is no outside force or growth",
            ));
        }
        let (data, model) = (&fit.data, &fit.model);
        let sides = data.sides.as_ref().map(|sides| sides.iter().map(|side| side.unwrap_or(f64::INFINITY)).collect());
        let cell = start.as_ref().and_then(Frame::cell).cloned().map(Ok).or(sides.map(Cell::new)).transpose()?;
        let cell = cell.filter(|cell| cell.sides().len() == data.dimension);
        let d = start.as_ref().map_or(data.dimension, Frame::dimension);
        let (mut system, mut particles) = (System::from_fit(fit, cell.as_ref(), d)?, data.particles.max);

        let window = model.window.as_deref().map(|window| Bounds::padded(window, 0.0)).transpose()?;
        if let Some((ends, window)) = model.window.as_ref().zip(window).filter(|_| cell.is_none() && start.is_none()) {
            let widths: Vec<f64> =
                window.ends(d)?.iter().map(|[low, high]| high - low).filter(|w| w.is_finite()).collect();
            let margin = widths.iter().copied().fold(0.0, f64::max) / 4.0;
            let more: f64 = widths.iter().map(|width| 1.0 + 2.0 * margin / width).product();
            system.walls = system.walls.or(Some(Bounds::padded(ends, margin)?));
            system.strength = if model.coupling == Coupling::Mean { more } else { 1.0 };
            particles = (more * data.particles.min.midpoint(particles) as f64) as usize;
        }

        let walls = system.walls_in(d)?;
        let width = |axis: usize| {
            let side = cell.as_ref().map_or(f64::INFINITY, |cell| cell.sides()[axis]);
            model.arena.map_or(side.min(walls[axis][1] - walls[axis][0]), |arena| 2.0 * arena.radius)
        };
        let volume: f64 = (0..d).map(width).product();
        let sd = fit.kernel().typical() / (2.0 * d as f64).sqrt();
        let spacing = if volume.is_finite() { (volume / particles as f64).powf((d as f64).recip()) } else { sd };
        let timeless = fit.is_timeless();
        let speed = fit.propulsion.as_ref().map(|own| own.table().typical() / (d as f64).sqrt());
        let speed = speed.filter(|speed| speed.is_finite() && start.as_ref().and_then(Frame::velocities).is_none());
        let middle = system.centre.map_or(Vec::new(), Vec::from);
        let start = match start {
            Some(frame) => Start::Frame(frame),
            None if (0..d).all(|axis| width(axis).is_infinite()) => Start::Clumps(vec![(middle, sd)]),
            None if timeless || system.friction.is_some() => Start::Lattice,
            None => Start::Uniform,
        };
        Ok(Self {
            dt: data.spacing.filter(|_| !timeless).map_or((DIFFUSED * spacing).powi(2) / (2.0 * system.nu), |dt| dt[0]),
            frames: (data.frames / data.runs.max(1)) as usize,
            warmup: if timeless { SETTLING } else { 0 },
            population: (model.sampling == Sampling::Independent).then_some(particles.saturating_mul(Self::SAMPLES)),
            recording: Recording { window, localisation: fit.localisation.map_or(0.0, |sd| sd.value), missed: 0.0 },
            system,
            start,
            particles,
            dimension: d,
            cell,
            speed,
            ..Self::default()
        })
    }

    /// The usual size of a [`population`](Self::population), in samples.
    pub const SAMPLES: usize = 6;
}
