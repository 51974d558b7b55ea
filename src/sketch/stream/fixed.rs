//! A pass for the tracked particles alone, where the frame's own pass samples the pairs or weighs the particles.
//!
//! Their partners are the same in every frame. New ones would change the force, which would pass for a change of the
//! drift over a step.

use super::task::Task;
use crate::Coupling;
use crate::sketch::pass::{FrameSums, PartnerWeight, Pass};

/// There are at least so many partners, beside the tracked particles. Tuned: see `tests/fit/crowds.rs`.
const PARTNERS: usize = 2048;

/// For every `stride`-th particle, with `all` others as partners or some.
pub(super) fn pass(task: &Task, coupling: Coupling, stride: usize, all: bool) -> (FrameSums, PartnerWeight) {
    let Task { frame, extent, design, population, .. } = task;
    let every = if all { 1 } else { (frame.len() / PARTNERS).max(1) };
    let tracked = Vec::from_iter((0..frame.len()).step_by(stride));
    let others = (0..frame.len()).step_by(every).filter(|particle| !particle.is_multiple_of(stride));
    let rows = Vec::from_iter(tracked.iter().copied().chain(others));
    let pulls = |particle: &usize| particle.is_multiple_of(every);
    let pulling = frame.select(&Vec::from_iter(rows.iter().copied().filter(pulls)));
    let (partners, own) =
        (PartnerWeight::new(coupling, pulling.len() - 1, &pulling, Some(*population)), pulling.masses());
    let mass = |particle: &usize| frame.weights().map_or(1.0, |weights| weights[*particle] / own.unit);
    let masses = &Vec::from_iter(rows.iter().map(|particle| f64::from(pulls(particle)) * mass(particle)));
    let (few, counted) =
        (frame.select(&rows), &Vec::from_iter((0..rows.len()).map(|row| f64::from(row < tracked.len()))));
    let pass = Pass { masses, counted, ..Pass::new(&few, extent, design, partners.weight) };
    (Pass { track_every: Some(1), track_below: tracked.len(), ..pass }.run_unlevelled(), partners)
}
