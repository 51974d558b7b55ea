//! A fit that was read from JSON may have been edited, or damaged. This refuses one that cannot be run.

use super::{Alignment, Drive, Estimate, FORMAT, Fit, ForceMap, Kernel, Outside};
use crate::frame::MAX_MAGNITUDE;
use crate::{Error, MAX_DIMENSION, MAX_PARTICLES, MAX_SPECIES, Point, Result};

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
        let is_place = |point: Point| point.coordinates().len() == dimension;
        let is_estimate = |own: &Estimate| is_finite(own.value) && not_negative(&[Some(own.sd)]);
        let is_alignment =
            |(own, kernel): (&Alignment, &Kernel)| own.between == kernel.between && is_table(&own.table());
        let is_drive = |Drive { speed, persistence, .. }: Drive| {
            not_negative(&[speed.value, speed.sd, persistence.sd].map(Some)) && positive(&[Some(persistence.value)])
        };
        let is_map = |ForceMap { ahead, aside, speeding, turning }: &ForceMap| {
            let are_edges = |edges: &[f64]| {
                edges.len() > 1 && edges.is_sorted_by(|a, b| a < b) && edges.iter().all(|&x| is_finite(x))
            };
            let is_row =
                |row: &Vec<Option<Estimate>>| row.len() + 1 == aside.len() && row.iter().flatten().all(is_estimate);
            let is_grid =
                |rows: &[Vec<_>]| rows.is_empty() || (rows.len() + 1 == ahead.len() && rows.iter().all(is_row));
            are_edges(ahead) && are_edges(aside) && aside[0] >= 0.0 && is_grid(speeding) && is_grid(turning)
        };
        let (inertial, longer) = (model.order == 2, self.explained.and_then(|own| own.longer));
        let is_outside = match &self.confinement {
            None => true,
            Some(Outside::Drift { velocity }) => are_vectors(vec![&velocity.value]),
            Some(Outside::Radial { pull, centre }) => is_table(pull) && centre.is_none_or(is_place),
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
            ("model.nearest", model.nearest.is_none_or(|count| (1..=MAX_PARTICLES).contains(&count))),
            ("model.view", positive(&[model.view]) && model.view.is_none_or(|degrees| degrees <= 360.0)),
            ("model.speed", positive(&[model.speed]) && (inertial || model.speed.is_none())),
            ("model.arena", model.arena.is_none_or(|own| is_place(own.centre) && positive(&[Some(own.radius)]))),
            ("nu", not_negative(&[self.nu.value, self.nu.sd])),
            ("nu_by_species", self.nu_by_species.iter().all(|own| not_negative(&[Some(own.value)]))),
            ("friction", self.friction.as_ref().is_none_or(is_estimate)),
            ("localisation", not_negative(&[self.localisation.map(|own| own.value)])),
            (
                "kernels",
                (1..=MAX_SPECIES * MAX_SPECIES).contains(&self.kernels.len()) && self.kernels.iter().all(is_table),
            ),
            (
                "alignment",
                self.alignment.is_empty()
                    || (inertial
                        && self.alignment.len() == self.kernels.len()
                        && self.alignment.iter().zip(&self.kernels).all(is_alignment)),
            ),
            ("propulsion", self.propulsion.as_ref().is_none_or(|own| inertial && is_table(&own.table()))),
            ("drive", self.drive.is_none_or(|own| !inertial && is_drive(own))),
            ("force_map", self.force_map.as_ref().is_none_or(is_map)),
            ("compared", self.compared.iter().all(|own| not_negative(&[Some(own.error)]) && is_finite(own.behind))),
            (
                "explained.longer",
                longer.is_none_or(|own| positive(&[Some(own.time)]) && is_finite(own.total) && is_finite(own.pairs)),
            ),
            ("at", self.at.as_ref().is_none_or(|at| are_vectors(at.points.iter().chain(&at.force).collect()))),
            ("confinement", is_outside),
            ("course", self.course.as_ref().is_none_or(|own| own.is_usable(dimension))),
        ];
        let Some((field, _)) = fields.into_iter().find(|(_, is_usable)| !is_usable) else { return Ok(()) };
        Err(Error::new(
            format!("this fit is damaged: its {field} is out of range"),
            "Write it again with pairlaw fit --json",
        ))
    }
}
