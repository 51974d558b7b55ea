//! Where a cloud of particles is and how large, in a way that neither order, rotation nor a stray particle changes.

use serde::{Deserialize, Serialize};

use super::Frame;

/// Particles this many times farther out than the median one are strays.
const STRAY: f64 = 16.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Extent {
    /// The centre of mass. Like all that follows, it leaves out the strays.
    pub centre: Vec<f64>,
    pub count: usize,
    /// The largest distance from the centre, and the root mean square.
    pub radius: f64,
    pub spread: f64,
    limit: f64,
}

impl Extent {
    pub fn of(frame: &Frame) -> Self {
        let centre = frame.particles().next().map_or_else(|| vec![0.0; frame.dimension], <[f64]>::to_vec);
        let mut extent = Self { centre, count: frame.len(), radius: 0.0, spread: 0.0, limit: f64::INFINITY };
        if frame.particles().all(|x| x == extent.centre) {
            return extent;
        }
        // One stray among N drags the mean, and the median radius with it, by 1/N of its distance. So it stands
        // out at once, and each round without it leaves the others clearer.
        let mut radii = vec![0.0; frame.len()];
        for _ in 0..4 {
            extent.centre.fill(0.0);
            for (x, _) in frame.particles().zip(&radii).filter(|&(_, &radius)| radius <= extent.limit) {
                extent.centre.iter_mut().zip(x).for_each(|(centre, x)| *centre += x);
            }
            extent.centre.iter_mut().for_each(|centre| *centre /= extent.count as f64);
            radii.iter_mut().zip(frame.particles()).for_each(|(radius, x)| *radius = extent.distance(x));
            extent.radius = radii.iter().copied().fold(0.0, f64::max);
            // In a periodic cell nothing is far, and the median is within the limit if most particles are.
            let far_enough = radii.iter().filter(|&&radius| STRAY * radius >= extent.radius).count();
            if frame.cell.is_some() || (extent.count == frame.len() && 2 * far_enough > frame.len()) {
                break;
            }
            let median = *radii.clone().select_nth_unstable_by(frame.len() / 2, f64::total_cmp).1;
            // A crowd on one spot says nothing about the scale of the others.
            if median > 1e-9 * extent.centre.iter().fold(0.0, |most, x| x.abs().max(most)) {
                extent.limit = STRAY * median;
            }
            let kept = radii.iter().filter(|&&radius| radius <= extent.limit).count();
            if std::mem::replace(&mut extent.count, kept) == kept {
                break;
            }
        }
        radii.retain(|&radius| radius <= extent.limit);
        extent.radius = radii.iter().copied().fold(0.0, f64::max);
        extent.spread = (radii.iter().map(|radius| radius * radius).sum::<f64>() / radii.len() as f64).sqrt();
        extent
    }

    /// From the centre.
    pub fn distance(&self, x: &[f64]) -> f64 {
        x.iter().zip(&self.centre).map(|(x, centre)| (x - centre).powi(2)).sum::<f64>().sqrt()
    }

    pub fn is_stray(&self, x: &[f64]) -> bool {
        self.limit.is_finite() && self.distance(x) > self.limit
    }
}
