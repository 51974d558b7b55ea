//! Vectors that turn: the velocities of agents that keep their speed, and the drives of order 1.

use rand::RngExt;

use super::random::{Rng, normals};
use crate::base::vector::dot;
use crate::{Drive, Frame};

/// A drive of fixed length turns in parts of at most this share of its persistence, which makes that right to 1%.
const PART: f64 = 0.02;
/// After so many times its persistence, nothing is left of a drive.
const LONGEST: f64 = 20.0;

/// A vector that has no direction gets that of the first axis.
pub(super) fn rescale(vector: &mut [f64], length: f64) {
    match dot(vector, vector).sqrt() {
        0.0 => vector[0] = length,
        own => vector.iter_mut().for_each(|part| *part *= length / own),
    }
}

/// Keeps the part of a vector that is across a heading.
pub(super) fn across(vector: &mut [f64], heading: &[f64]) {
    let along = dot(vector, heading) / dot(heading, heading);
    vector.iter_mut().zip(heading).for_each(|(part, heading)| *part -= along * heading);
}

/// Turns each vector towards its kick, along an arc as long as the part of the kick that is across it.
pub(super) fn turn(vectors: &mut [f64], mut kicks: Vec<f64>, dimension: usize) {
    for (vector, kick) in vectors.chunks_exact_mut(dimension).zip(kicks.chunks_exact_mut(dimension)) {
        across(kick, vector);
        let angle = (dot(kick, kick) / dot(vector, vector)).sqrt();
        if angle > 0.0 {
            let (sine, cosine) = angle.sin_cos();
            vector.iter_mut().zip(kick).for_each(|(part, kick)| *part = cosine * *part + sine / angle * *kick);
        }
    }
}

/// Vectors along the velocities of a frame, and in random directions for particles that have none.
pub(super) fn of_length(frame: &Frame, length: f64, rng: &mut Rng) -> Vec<f64> {
    let mut vectors = given_or_normal(frame, 1.0, rng);
    vectors.chunks_exact_mut(frame.dimension).for_each(|vector| rescale(vector, length));
    vectors
}

fn given_or_normal(frame: &Frame, sd: f64, rng: &mut Rng) -> Vec<f64> {
    let (mut vectors, d) = (normals(frame.positions.len(), sd, rng), frame.dimension);
    let given = vectors.chunks_exact_mut(d).zip(frame.velocities().unwrap_or_default().chunks_exact(d));
    given.filter(|(_, v)| dot(v, v) > 0.0).for_each(|(vector, v)| vector.copy_from_slice(v));
    vectors
}

impl Drive {
    /// The drives at the start: the frame's velocities, or else a sample of their stationary law.
    pub(super) fn first(self, frame: &Frame, rng: &mut Rng) -> Vec<f64> {
        match self.fixed_length {
            true => of_length(frame, self.speed.value, rng),
            false => given_or_normal(frame, self.speed.value / (frame.dimension as f64).sqrt(), rng),
        }
    }

    /// Lets some time pass.
    pub(super) fn wander(self, drives: &mut [f64], dimension: usize, span: f64, rng: &mut Rng) {
        let (speed, span) = (self.speed.value, (span / self.persistence.value).min(LONGEST));
        let kept = (-span).exp();
        if !self.fixed_length {
            let noise = normals(drives.len(), speed * ((1.0 - kept * kept) / dimension as f64).sqrt(), rng);
            drives.iter_mut().zip(noise).for_each(|(drive, noise)| *drive = kept * *drive + noise);
        } else if dimension == 1 {
            // On a line it can only reverse.
            drives.iter_mut().filter(|_| rng.random::<f64>() > kept.midpoint(1.0)).for_each(|drive| *drive *= -1.0);
        } else {
            let parts = (span / PART).ceil();
            let sd = speed * (2.0 * span / parts / (dimension - 1) as f64).sqrt();
            (0..parts as usize).for_each(|_| turn(drives, normals(drives.len(), sd, rng), dimension));
        }
    }
}
