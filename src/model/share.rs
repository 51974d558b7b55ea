//! Sums over some of a particle's partners, as estimates of those over all.
//!
//! That covers Monte Carlo partners, particles that were missed, and samples of an endless population. With m partners
//! of N − 1, F, E and D scale by (N − 1)/m. The terms of A in which both factors use the same partner scale by that
//! once, and the others by (N − 1)(N − 2)/(m(m − 1)).

use serde::{Deserialize, Serialize};

use super::{Coupling, Terms};
use crate::pairs::FrameSums;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Share {
    /// What each partner's force is multiplied by: the coupling w, over the share of the partners that is used.
    pub weight: f64,
    pub partners: usize,
    /// The particles of the frame.
    pub particles: usize,
    /// m/(N − 1).
    seen: f64,
}

impl Share {
    /// `population` is the number of particles that interact; `None` for an endless one.
    pub fn new(coupling: Coupling, partners: usize, particles: usize, population: Option<usize>) -> Self {
        let seen = population.map_or(0.0, |population| partners as f64 / (population - 1) as f64);
        let weight = population.map_or(1.0 / partners as f64, |population| coupling.weight(population) / seen);
        Self { weight, partners, particles, seen }
    }

    /// The share of the frame's own pairs that is used.
    pub fn used(self) -> f64 {
        self.partners as f64 / (self.particles - 1) as f64
    }

    /// What one partner adds to the variance of the mean force at the two ends of a step, over its own square. Missed
    /// particles are the same at both ends, and random partners are not.
    pub fn scatter(self) -> f64 {
        self.weight.powi(2) * (1.0 - self.seen) * self.used().midpoint(1.0)
    }

    /// Makes A unbiased. It comes with every term scaled by the square of the weight.
    pub fn correct(self, sums: &mut FrameSums, terms: &Terms) {
        if self.seen == 1.0 {
            return;
        }
        let (partners, size) = (self.partners as f64, terms.pair.len());
        let distinct = if self.partners > 1 { (partners - self.seen) / (partners - 1.0) } else { self.seen };
        let (all, kinds) = (terms.pair_columns().end, terms.kinds());
        for (receiver, first) in terms.receivers().enumerate() {
            let mut pairs = sums.gram.submatrix_mut(first, 0, all, all);
            pairs *= distinct;
            for source in 0..kinds {
                let histogram = sums.between.get(receiver * kinds + source).unwrap_or(&sums.histograms[0]);
                let same = 2.0 * self.weight.powi(2) * terms.pair.products(&histogram.nodes(terms.pair.grid));
                let mut own = sums.gram.submatrix_mut(first + source * size, source * size, size, size);
                own += (self.seen - distinct) * same;
            }
        }
    }
}
