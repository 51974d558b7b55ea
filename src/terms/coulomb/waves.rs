//! The test function of the longest waves of the charge density, ρ_k = Σ_i q_i exp(ik·X_i):
//!
//! ```text
//! E = Σ_k |ρ_k|² / (2k²Q_k)        D = Σ_k (1 − |ρ_k|²/Q_k)
//! ```
//!
//! Q_k is what |ρ_k|² would be on average if the molecules lay anywhere: the sum of its value for each on its own. It
//! does not change when one is moved, so it is a constant here.

use faer::c64;

use crate::Frame;
use crate::base::vector::dot;
use crate::basis::{Reciprocal, Wave};

/// A wave is left out if the charges within each molecule cancel to this share. Derived from single precision.
const CANCELLED: f64 = 1e-10;

pub(super) struct Test {
    pub gradients: Vec<[f64; 3]>,
    pub energy: f64,
    pub laplacian: f64,
}

/// The `atoms` are in the order of their molecules.
pub(super) fn test(waves: &[Wave], frame: &Frame, charges: &[f64], atoms: &[(u32, usize)]) -> Test {
    let reciprocal = Reciprocal::of(frame.whole_cell().expect("charges are summed only in such a cell"));
    let mut own = vec![c64::ZERO; waves.len()];
    let (mut densities, mut alone) = (own.clone(), vec![0.0; waves.len()]);
    for atoms in atoms.chunk_by(|a, b| a.0 == b.0) {
        for &(_, atom) in atoms {
            let phases = reciprocal.phases(waves, frame.position(atom));
            own.iter_mut().zip(phases).for_each(|(sum, phase)| *sum += charges[atom] * phase);
        }
        for ((density, alone), own) in densities.iter_mut().zip(&mut alone).zip(&mut own) {
            (*density, *alone, *own) = (*density + *own, *alone + own.norm_sqr(), c64::ZERO);
        }
    }

    let (least, mut energy, mut laplacian) = (CANCELLED * dot(charges, charges), 0.0, 0.0);
    let pull = |((&wave, density), &alone): ((&Wave, &c64), &f64)| {
        let (k, inverse) = (reciprocal.wavevector(wave), if alone > least { alone.recip() } else { 0.0 });
        energy += inverse * density.norm_sqr() / (2.0 * dot(&k, &k));
        laplacian += inverse * (alone - density.norm_sqr());
        (density.conj(), k.map(|part| -inverse * part / dot(&k, &k)))
    };
    let pulls = Vec::from_iter(waves.iter().zip(&densities).zip(&alone).map(pull));
    let gradient = |(x, q): (&[f64], &f64)| {
        reciprocal.phases(waves, x).zip(&pulls).fold([0.0; 3], |sum, (phase, (density, direction))| {
            let size = q * (density * phase).im;
            [0, 1, 2].map(|axis| sum[axis] + size * direction[axis])
        })
    };
    Test { gradients: frame.particles().zip(charges).map(gradient).collect(), energy, laplacian }
}
