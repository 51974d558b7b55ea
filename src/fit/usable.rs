//! A fit that was read from JSON may have been edited, or damaged. This refuses one that cannot be run.

use super::{FORMAT, Fit, Kernel, Outside};
use crate::frame::MAX_MAGNITUDE;
use crate::{Error, MAX_DIMENSION, MAX_PARTICLES, MAX_SPECIES, Result};

impl Fit {
    pub(crate) fn check_usable(&self) -> Result<()> {
        if self.format > FORMAT {
            return Err(Error::new(format!("this fit has the format {}", self.format), "Update pairlaw"));
        }
        let (data, model, dimension) = (&self.data, &self.model, self.data.dimension);
        let is_finite = |value: f64| value.abs() <= MAX_MAGNITUDE;
        let positive = |values: &[Option<f64>]| {
            values.iter().flatten().all(|value| (1.0 / MAX_MAGNITUDE..=MAX_MAGNITUDE).contains(value))
        };
        let not_negative =
            |values: &[Option<f64>]| values.iter().flatten().all(|value| (0.0..=MAX_MAGNITUDE).contains(value));
        let is_rectangle = |ends: &Option<Vec<[Option<f64>; 2]>>| {
            let is_axis = |[low, high]: &[Option<f64>; 2]| {
                low.iter().chain(high).all(|&end| is_finite(end)) && low.zip(*high).is_none_or(|(low, high)| low < high)
            };
            ends.as_ref().is_none_or(|ends| ends.len() == dimension && ends.iter().all(is_axis))
        };
        let are_vectors = |all: Vec<&Vec<f64>>| {
            all.into_iter().all(|own| own.len() == dimension && own.iter().all(|&x| is_finite(x)))
        };
        let is_table = |kernel: &Kernel| {
            kernel.r.iter().chain(&kernel.rho).all(|x| (0.0..=MAX_MAGNITUDE).contains(x))
                && kernel.phi.iter().flatten().all(|&x| is_finite(x))
        };
        let is_outside = match &self.confinement {
            None => true,
            Some(Outside::Drift { velocity }) => are_vectors(vec![&velocity.value]),
            Some(Outside::Radial { pull }) => is_table(pull),
            Some(Outside::General { points, force }) => {
                points.len() == force.len()
                    && are_vectors(points.iter().chain(force.iter().map(|own| &own.value)).collect())
            }
        };
        let fields = [
            ("data.dimension", (1..=MAX_DIMENSION).contains(&dimension)),
            (
                "data.particles",
                data.particles.min <= data.particles.max && (2..=MAX_PARTICLES).contains(&data.particles.max),
            ),
            ("data.frames", (1..=data.frames).contains(&data.runs)),
            ("data.spacing", self.is_timeless() || positive(&data.spacing.map_or([None; 2], |own| own.map(Some)))),
            ("data.box", data.sides.as_ref().is_none_or(|sides| sides.len() == dimension && positive(sides))),
            ("model.cutoff", positive(&[model.cutoff])),
            ("model.order", (1..=2).contains(&model.order)),
            ("model.kt", positive(&[model.kt])),
            ("model.walls", is_rectangle(&model.walls)),
            ("model.window", is_rectangle(&model.window)),
            ("nu", not_negative(&[self.nu.value, self.nu.sd])),
            ("nu_by_species", self.nu_by_species.iter().all(|own| not_negative(&[Some(own.value)]))),
            ("friction", self.friction.is_none_or(|own| is_finite(own.value) && not_negative(&[Some(own.sd)]))),
            ("localisation", not_negative(&[self.localisation.map(|own| own.value)])),
            (
                "kernels",
                (1..=MAX_SPECIES * MAX_SPECIES).contains(&self.kernels.len()) && self.kernels.iter().all(is_table),
            ),
            ("at", self.at.as_ref().is_none_or(|at| are_vectors(at.points.iter().chain(&at.force).collect()))),
            ("confinement", is_outside),
        ];
        let Some((field, _)) = fields.into_iter().find(|(_, is_usable)| !is_usable) else { return Ok(()) };
        Err(Error::new(
            format!("this fit is damaged: its {field} is out of range"),
            "Write it again with pairlaw fit --json",
        ))
    }
}
