//! Reflecting walls, straight or round.

use super::System;
use crate::base::vector::dot;
use crate::frame::squared_distance;
use crate::{Circle, Result};

pub(super) struct Enclosure {
    /// Of each axis; they may be at infinity.
    ends: Vec<[f64; 2]>,
    arena: Option<Circle>,
}

impl Enclosure {
    pub fn new(system: &System, dimension: usize) -> Result<Self> {
        Ok(Self { ends: system.walls_in(dimension)?, arena: system.arena })
    }

    /// Infinite in open space.
    pub fn narrowest(&self) -> f64 {
        let widths = self.ends.iter().map(|[low, high]| high - low);
        widths.chain(self.arena.map(|arena| 2.0 * arena.radius)).fold(f64::INFINITY, f64::min)
    }

    /// Folds the positions back inside, and mirrors these vectors of each particle with it.
    pub fn fold<const N: usize>(&self, positions: &mut [f64], mut vectors: [&mut [f64]; N]) {
        let d = self.ends.len();
        let Some(Circle { centre, radius }) = self.arena else {
            for ((k, x), &ends) in positions.iter_mut().enumerate().zip(self.ends.iter().cycle()) {
                let sign = mirror(x, ends);
                vectors.iter_mut().for_each(|vector| vector[k] *= sign);
            }
            return;
        };
        let centre = centre.coordinates();
        for (i, x) in positions.chunks_exact_mut(d).enumerate() {
            let mut r = squared_distance(x, centre).sqrt();
            if r <= radius {
                continue;
            }
            let normal: Vec<f64> = x.iter().zip(centre).map(|(x, centre)| (x - centre) / r).collect();
            let sign = mirror(&mut r, [-radius, radius]);
            (0..d).for_each(|axis| x[axis] = centre[axis] + r * normal[axis]);
            for vector in vectors.iter_mut().map(|all| &mut all[i * d..][..d]) {
                let change = (sign - 1.0) * dot(vector, &normal);
                vector.iter_mut().zip(&normal).for_each(|(part, normal)| *part += change * normal);
            }
        }
    }

    /// Takes Brownian steps, which the walls push back. There is a dip for each coordinate: see [`reflected`].
    pub fn diffuse(&self, positions: &mut [f64], steps: &[f64], dips: &[f64]) {
        let d = self.ends.len();
        let Some(Circle { centre, radius }) = self.arena else {
            for ((k, x), &ends) in positions.iter_mut().enumerate().zip(self.ends.iter().cycle()) {
                *x = dips.get(k).map_or(*x + steps[k], |&dip| reflected(*x, steps[k], dip, ends));
            }
            return;
        };
        let centre = centre.coordinates();
        for ((x, step), dip) in positions.chunks_exact_mut(d).zip(steps.chunks_exact(d)).zip(dips.chunks_exact(d)) {
            let before = squared_distance(x, centre).sqrt();
            x.iter_mut().zip(step).for_each(|(x, step)| *x += step);
            let free = squared_distance(x, centre).sqrt().max(f64::MIN_POSITIVE);
            let share = reflected(before, free - before, dip[0], [f64::NEG_INFINITY, radius]) / free;
            x.iter_mut().zip(centre).for_each(|(x, centre)| *x = centre + share * (*x - centre));
        }
    }
}

/// Folds a coordinate back between the walls. Returns −1 if that reverses its direction, and otherwise 1.
fn mirror(x: &mut f64, [low, high]: [f64; 2]) -> f64 {
    if (low..=high).contains(x) {
        return 1.0;
    }
    let (wall, inwards, width) = if *x < low { (low, 1.0, high - low) } else { (high, -1.0, high - low) };
    let depth = (*x - wall).abs() % (2.0 * width);
    *x = wall + inwards * depth.min(2.0 * width - depth);
    if depth <= width { -1.0 } else { 1.0 }
}

/// The end of a Brownian step that the walls push back by as much as its path went through them (Lépingle's scheme).
/// Unlike a mirror it is exact under a constant force. `dip` is −4νh·ln U, which draws the farthest point of the path.
fn reflected(x: f64, step: f64, dip: f64, [low, high]: [f64; 2]) -> f64 {
    let (middle, reach) = (x + step / 2.0, (step * step + dip).sqrt() / 2.0);
    (x + step + (low - middle + reach).max(0.0) - (middle + reach - high).max(0.0)).clamp(low, high)
}
