//! What a fit says of molecules and charges.

use serde::{Deserialize, Serialize};

use super::{Estimate, Fit, Kernel};

/// The molecules of the data. The kernels act only between atoms of different ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Molecules {
    /// How many a frame has, at most.
    pub count: usize,
    /// The atoms of the largest.
    pub largest: usize,
}

/// Coulomb's force φ(r) = −s q_i q_j / r², which has no cutoff and acts between all periodic images.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Electrostatics {
    /// The strength s, which is 1/(4πε) in the units of the data.
    pub strength: Estimate,
    /// The charge of each species, or of all particles. The kernels include the force between their means.
    pub charges: Vec<Charge>,
}

/// The charges of one species.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Charge {
    /// `None` when one kernel serves all particles.
    pub species: Option<String>,
    /// Their mean.
    pub mean: f64,
    /// Their standard deviation, which is zero if they are alike.
    pub sd: f64,
}

impl Electrostatics {
    /// The product of the mean charges that a kernel acts between.
    pub fn product(&self, kernel: &Kernel) -> f64 {
        let mean = |end: usize| {
            let species = kernel.between.as_ref().map(|pair| &pair[end]);
            self.charges.iter().find(|own| own.species.as_ref() == species).map_or(0.0, |own| own.mean)
        };
        mean(0) * mean(1)
    }
}

impl Fit {
    /// The same fit with Coulomb's force taken out of its kernels, for a program that adds that itself. The bands keep
    /// their widths.
    #[must_use]
    pub fn short_ranged(&self) -> Self {
        let mut fit = self.clone();
        let Some(coulomb) = &self.coulomb else { return fit };
        for kernel in &mut fit.kernels {
            let (size, far) =
                (coulomb.strength.value * coulomb.product(kernel), kernel.r.last().copied().unwrap_or(0.0));
            let Kernel { r, phi, low, high, potential, potential_low, potential_high, .. } = kernel;
            let add = |values: &mut Vec<Option<f64>>, more: &dyn Fn(f64) -> f64| {
                let own = values.iter_mut().zip(r.iter()).filter(|(_, r)| **r > 0.0);
                own.for_each(|(value, &r)| *value = value.map(|value| value + more(r)));
            };
            [phi, low, high].into_iter().for_each(|own| add(own, &|r| size / (r * r)));
            [potential, potential_low, potential_high].into_iter().for_each(|own| add(own, &|r| size / far - size / r));
        }
        fit
    }
}
