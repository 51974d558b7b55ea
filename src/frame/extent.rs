//! Where a cloud of particles is and how large, in a way that neither order, rotation nor a stray particle changes.

use super::Frame;

/// Particles this many times farther out than the median one do not count towards the size.
const STRAY: f64 = 16.0;

#[derive(Debug, Clone)]
pub(crate) struct Extent {
    pub centre: Vec<f64>,
    /// No two particles, strays aside, are farther apart.
    pub diameter: f64,
}

impl Extent {
    pub fn of(frame: &Frame) -> Self {
        let mut radii = vec![0.0; frame.len()];
        let mut limit = f64::INFINITY;
        let mut centre = vec![0.0; frame.dimension];
        if frame.is_empty() {
            return Self { centre, diameter: 0.0 };
        }
        // One stray among N drags the mean, and the median radius with it, by 1/N of its distance. So it stands
        // out at once, and each round without it leaves the others clearer.
        for _ in 0..4 {
            centre.fill(0.0);
            let count = radii.iter().filter(|&&radius| radius <= limit).count() as f64;
            for (x, _) in frame.particles().zip(&radii).filter(|&(_, &radius)| radius <= limit) {
                centre.iter_mut().zip(x).for_each(|(centre, x)| *centre += x);
            }
            centre.iter_mut().for_each(|centre| *centre /= count);
            for (radius, x) in radii.iter_mut().zip(frame.particles()) {
                *radius = x.iter().zip(&centre).map(|(x, centre)| (x - centre).powi(2)).sum::<f64>().sqrt();
            }
            let median = *radii.clone().select_nth_unstable_by(frame.len() / 2, f64::total_cmp).1;
            // A crowd on one spot says nothing about the scale of the others.
            if median > 1e-9 * centre.iter().fold(0.0, |most, x| x.abs().max(most)) {
                limit = STRAY * median;
            }
            if radii.iter().filter(|&&radius| radius <= limit).count() as f64 == count {
                break;
            }
        }
        let radius = radii.into_iter().filter(|&radius| radius <= limit).fold(0.0, f64::max);
        let together = frame.particles().all(|x| x == frame.position(0));
        Self { centre, diameter: if together { 0.0 } else { 2.0 * radius } }
    }
}
