//! The tapered test functions: χ(X_i) χ(X_j) Ψ(r_ij) for a pair, and χ(X_i) f(X_i) for one particle.
//!
//! The pair loop weighs each partner by its χ. Here the product rule adds that of the particle itself.

use faer::Col;

use super::Pass;
use super::outside::Outside;
use crate::basis::CellSums;

/// Of the twin columns: E over ordered pairs, and D.
pub(super) struct TwinSums {
    pub energy: Col<f64>,
    pub laplacian: Col<f64>,
}

pub(super) struct Twins<'a> {
    pass: Pass<'a>,
    /// χ of the present particle with its Laplacian, and its gradient.
    weight: [f64; 2],
    gradient: Vec<f64>,
    /// The sums of one particle at a time.
    pub distances: CellSums,
    outside: Outside<'a>,
    pub sums: TwinSums,
}

impl TwinSums {
    pub fn zeros(columns: usize) -> Self {
        Self { energy: Col::zeros(columns), laplacian: Col::zeros(columns) }
    }
}

impl<'a> Twins<'a> {
    pub fn new(pass: Pass<'a>) -> Self {
        Self {
            pass,
            weight: [0.0; 2],
            gradient: vec![0.0; pass.frame.dimension],
            distances: CellSums::zeros(pass.terms.pair.grid.cells()),
            outside: Outside::new(pass.terms, pass.frame, pass.extent),
            sums: TwinSums::zeros(pass.terms.field_columns().end),
        }
    }

    pub fn turn_to(&mut self, particle: usize) {
        if let Some(taper) = &self.pass.terms.taper {
            self.weight = taper.sample(self.pass.frame, particle, &mut self.gradient);
        }
    }

    /// Where χ is one, the particle adds nothing of its own.
    pub fn is_flat(&self) -> bool {
        self.weight[0] == 1.0
    }

    /// Tapers the forces from one source, whose sums are in `distances`.
    pub fn taper_pairs(&mut self, source: usize, forces: &mut [f32], stride: usize) {
        let (terms, coupling) = (self.pass.terms, self.pass.coupling);
        let own = self.distances.take().contract(&terms.pair, self.gradient.len());
        for (k, column) in terms.source_columns(source).enumerate() {
            self.taper(column, coupling * own.energy[k], coupling * own.laplacian[k], &mut forces[column * stride..]);
        }
    }

    /// Adds the particle's own columns.
    pub fn add_outside(&mut self, particle: usize, forces: &mut [f32], stride: usize) {
        let (terms, first) = (self.pass.terms, self.pass.terms.field_columns().start);
        self.outside.add(particle, |column, axis, force| forces[column * stride + axis] = force);
        let sums = self.outside.take();
        if let Some(radial) = &terms.radial {
            let own = sums.radial.contract(radial, self.gradient.len());
            for (k, column) in terms.radial_columns().enumerate() {
                self.taper(column, own.energy[k], own.laplacian[k], &mut forces[column * stride..]);
            }
        }
        for (mode, column) in terms.field_columns().enumerate() {
            let (value, laplacian) = (sums.energy[mode], sums.laplacian[mode]);
            let forces = &mut forces[column * stride..];
            match terms.field.centre.as_ref().filter(|_| mode < terms.field.periodic.len()) {
                // With identities a drift is tested by χ along its axis. That is no gradient, and its divergence has
                // the slope of χ once.
                Some(_) if self.pass.moves.is_some() => {
                    self.sums.laplacian[first + mode] += f64::from(forces[mode]) * self.gradient[mode];
                    forces[mode] *= self.weight[0] as f32;
                }
                Some(centre) => self.taper(column, value - f64::from(forces[mode]) * centre[mode], 0.0, forces),
                None => self.taper(column, value, laplacian, forces),
            }
        }
    }

    /// Turns the gradient of a function into that of χ times it.
    fn taper(&mut self, column: usize, value: f64, laplacian: f64, gradient: &mut [f32]) {
        let [weight, bend] = self.weight;
        self.sums.energy[column] += weight * value;
        self.sums.laplacian[column] += weight * laplacian + bend * value;
        for (force, slope) in gradient.iter_mut().zip(&self.gradient) {
            self.sums.laplacian[column] += 2.0 * slope * f64::from(*force);
            *force = (weight * f64::from(*force) + slope * value) as f32;
        }
    }
}
