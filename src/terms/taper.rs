//! A weight χ(x) that is one well inside a rectangle, and falls smoothly to zero before its edges.
//!
//! Walls push, and particles outside a window pull, by forces that are not in the model. Test functions that carry χ
//! for each of their particles do not feel them.

use serde::{Deserialize, Serialize};

use crate::{Frame, Model};

/// At a wall χ is zero for this share of the width, or of the cutoff if that is less, and then rises over this share.
/// The gap keeps out steps that were reflected or cut short. Tuned: see `tests/fit/edges.rs`.
const GAP: [f64; 2] = [0.03, 0.5];
const RISE: [f64; 2] = [0.2, 2.0];

/// χ along one axis.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ramp {
    pub axis: usize,
    /// It is zero outside these.
    pub ends: [f64; 2],
    pub rise: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Taper(pub Vec<Ramp>);

impl Taper {
    /// `diameter` stands for the width where there is only one wall.
    pub fn new(model: Model, dimension: usize, cutoff: Option<f64>, diameter: f64) -> Self {
        let reach = cutoff.unwrap_or(f64::INFINITY);
        let wall = |(axis, [low, high]): (usize, [f64; 2])| {
            let width = if (high - low).is_finite() { high - low } else { diameter };
            let [gap, rise] = [GAP, RISE].map(|shares| (shares[0] * width).min(shares[1] * reach));
            Ramp { axis, ends: [low + gap, high - gap], rise }
        };
        // A particle's partners are all seen if it is a cutoff inside.
        let edge = |(axis, [low, high]): (usize, [f64; 2])| Ramp {
            axis,
            ends: [low + reach, high - reach],
            rise: reach.min((high - low - 2.0 * reach) / 4.0),
        };
        let [walls, window] = [model.walls, model.window]
            .map(|bounds| bounds.into_iter().flat_map(move |bounds| bounds.closed(dimension)));
        Self(walls.map(wall).chain(window.map(edge)).collect())
    }

    /// χ of a particle.
    pub fn weight(&self, frame: &Frame, particle: usize) -> f64 {
        self.factors(frame, particle).map(|(_, [value, ..])| value).product()
    }

    /// χ and its Laplacian. It writes the gradient.
    pub fn sample(&self, frame: &Frame, particle: usize, gradient: &mut [f64]) -> [f64; 2] {
        gradient.fill(0.0);
        self.factors(frame, particle).fold([1.0, 0.0], |[weight, laplacian], (axis, [value, slope, bend])| {
            let laplacian = laplacian * value + 2.0 * gradient[axis] * slope + weight * bend;
            gradient.iter_mut().for_each(|gradient| *gradient *= value);
            gradient[axis] += weight * slope;
            [weight * value, laplacian]
        })
    }

    /// Whether χ is zero all over the plane where an axis has this coordinate.
    pub fn excludes(&self, axis: usize, x: f64) -> bool {
        self.0.iter().any(|ramp| ramp.axis == axis && !(ramp.ends[0]..ramp.ends[1]).contains(&x))
    }

    /// The axis of each ramp, and its value with two derivatives.
    fn factors(&self, frame: &Frame, particle: usize) -> impl Iterator<Item = (usize, [f64; 3])> {
        self.0.iter().map(move |&Ramp { axis, ends: [low, high], rise }| {
            let mut x = frame.position(particle)[axis];
            if let Some(cell) = frame.cell().filter(|_| frame.is_periodic(axis)) {
                x = low + (x - low).rem_euclid(cell.sides()[axis]);
            }
            let (t, inwards) = if x - low < high - x { ((x - low) / rise, 1.0) } else { ((high - x) / rise, -1.0) };
            let factor = match t {
                ..=0.0 => [0.0; 3],
                1.0.. => [1.0, 0.0, 0.0],
                _ => [t * t * (3.0 - 2.0 * t), inwards * 6.0 * t * (1.0 - t) / rise, (6.0 - 12.0 * t) / (rise * rise)],
            };
            (axis, factor)
        })
    }
}
