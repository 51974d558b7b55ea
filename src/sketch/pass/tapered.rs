//! The tapered test functions: χ(X_i) χ(X_j) Ψ(X_i − X_j) for a pair, and χ(X_i) f(X_i) for one particle.
//!
//! The pair loops weigh each partner by its χ. Here the product rule adds that of the particle itself.

use super::Pass;
use crate::terms::{Row, Span, Totals};

pub(super) struct ProductRule<'a> {
    pass: Pass<'a>,
    /// How much the present particle counts.
    mass: f64,
    /// For each force column, whether it is the gradient of some E.
    has_energy: Vec<bool>,
    /// χ of the present particle, its gradient and its Laplacian.
    value: f64,
    gradient: Vec<f64>,
    laplacian: f64,
}

impl<'a> ProductRule<'a> {
    pub fn new(pass: Pass<'a>) -> Self {
        let mut has_energy = vec![true; pass.design.layout.forces().end];
        pass.design.without_energy().into_iter().for_each(|column| has_energy[column] = false);
        Self { pass, mass: 1.0, has_energy, value: 0.0, gradient: vec![0.0; pass.frame.dimension], laplacian: 0.0 }
    }

    pub fn turn_to(&mut self, particle: usize) {
        self.mass = self.pass.share(particle);
        if let Some(taper) = &self.pass.design.taper {
            [self.value, self.laplacian] = taper.sample(self.pass.frame, particle, &mut self.gradient);
        }
    }

    /// Where χ is one, the particle adds nothing of its own.
    pub fn is_flat(&self) -> bool {
        self.value == 1.0
    }

    /// Turns the gradients of a span's functions into those of χ times them, and adds their E and D to the `totals`.
    /// `own` holds those of this particle without its χ. A column without energy is just multiplied by χ.
    pub fn apply(&self, span: &Span, mut row: Row, own: &mut Totals, totals: &mut Totals) {
        own.contract(self.pass.design.term(span), self.gradient.len(), self.pass.weight);
        for (k, &has_energy) in self.has_energy[span.columns.clone()].iter().enumerate() {
            let (energy, crossings) = if has_energy { (own.energy[k], 2.0) } else { (0.0, 1.0) };
            totals.energy[k] += self.mass * self.value * energy;
            totals.laplacian[k] += self.mass * (self.value * own.laplacian[k] + self.laplacian * energy);
            for (axis, slope) in self.gradient.iter().enumerate() {
                let force = f64::from(*row.at(k, axis));
                totals.laplacian[k] += self.mass * crossings * slope * force;
                *row.at(k, axis) = (self.value * force + slope * energy) as f32;
            }
        }
    }
}
