//! What an observer makes of the particles.

use rand::RngExt;

use super::random::{Rng, normals};
use crate::{Bounds, Error, Frame, Result};

/// What is lost between the particles and the data. It does not change their motion.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Recording {
    /// Only the particles in this rectangle are seen.
    pub window: Option<Bounds>,
    /// The standard deviation of the error in each coordinate.
    pub localisation: f64,
    /// The chance that a particle is missing from a frame.
    pub missed: f64,
}

impl Recording {
    pub(super) fn check(self, dimension: usize) -> Result<()> {
        if !(0.0..1.0).contains(&self.missed) || !(0.0..1e50).contains(&self.localisation) {
            return Err(Error::new(
                format!("the chance of a miss is {} and the localisation error {}", self.missed, self.localisation),
                "Give a chance from 0 to below 1, and a finite error that is not negative",
            ));
        }
        self.window.map_or(Ok(()), |window| window.ends(dimension).map(drop))
    }

    pub(crate) fn record(self, mut frame: Frame, rng: &mut Rng) -> Result<Frame> {
        let errors = normals(frame.positions.len(), self.localisation, rng);
        frame.positions.iter_mut().zip(errors).for_each(|(x, error)| *x += error);
        let found: Vec<usize> = (0..frame.len()).filter(|_| rng.random::<f64>() >= self.missed).collect();
        self.crop(&frame.select(&found))
    }

    /// The particles in the window.
    pub(crate) fn crop(self, frame: &Frame) -> Result<Frame> {
        let ends = self.window.map_or(Ok(Vec::new()), |window| window.ends(frame.dimension))?;
        let inside = |&i: &usize| frame.position(i).iter().zip(&ends).all(|(x, [low, high])| low <= x && x <= high);
        Ok(frame.select(&(0..frame.len()).filter(inside).collect::<Vec<_>>()))
    }
}
