//! A fitted force at every distance: what a simulation and a LAMMPS table both need.
//!
//! The observed part is kept, and gaps in it are bridged. A repulsive core goes on inwards along a straight line that
//! never weakens, and anything else fades to zero at r = 0. Beyond the last distance the force is constant, as the fit
//! assumes, or fades to zero at the cutoff.

use crate::{Error, Kernel, Result};

/// This share of the closest pairs may be passed over in search of a force whose sign is certain. Tuned.
const INNERMOST: f64 = 1e-3;
/// The slope of a core is taken between its edge and this multiple of it.
const CHORD: f64 = 1.03;

pub(crate) struct Curve {
    /// (r, φ), ascending from r = 0.
    points: Vec<[f64; 2]>,
    /// The distances between which it rests on data.
    pub observed: [f64; 2],
}

impl Curve {
    /// The rows that were observed, of which there must be two.
    fn seen(kernel: &Kernel) -> Result<Vec<usize>> {
        let Kernel { r, phi, low, high, rho, observed, .. } = kernel;
        let lengths = [phi.len(), low.len(), high.len(), rho.len(), observed.len()];
        if lengths != [r.len(); 5] || !r.is_sorted_by(|a, b| 0.0 <= *a && a < b) {
            return Err(Error::new("the table of the force is damaged", "Write it again with pairlaw fit --json"));
        }
        let seen: Vec<usize> = (0..r.len()).filter(|&k| observed[k] && phi[k].is_some()).collect();
        if seen.len() < 2 {
            let pair = kernel.between.as_ref().map_or(String::new(), |[a, b]| format!(" between {a} and {b}"));
            return Err(Error::new(
                format!("no force{pair} was observed at any distance"),
                "Fit more frames, or pool the species with --species none",
            ));
        }
        Ok(seen)
    }

    /// Of ψ or f, which have no core: it is constant beyond what was observed, and so it is below unless it `fades`.
    pub fn level(kernel: &Kernel, fades: bool) -> Result<Self> {
        let point = |k: usize| Some([kernel.r[k], kernel.phi[k]?]);
        let mut points: Vec<[f64; 2]> = Self::seen(kernel)?.into_iter().filter_map(point).collect();
        let ([near, edge], far) = (points[0], points[points.len() - 1][0]);
        points.splice(..0, (near > 0.0).then_some([0.0, if fades { 0.0 } else { edge }]));
        Ok(Self { points, observed: [near, far] })
    }

    pub fn new(kernel: &Kernel, cutoff: Option<f64>) -> Result<Self> {
        let (Kernel { r, phi, low, high, rho, .. }, seen) = (kernel, Self::seen(kernel)?);
        let mut below = 0.0;
        let innermost = seen.windows(2).take_while(|pair| {
            below += rho[pair[0]] * (r[pair[1]] - r[pair[0]]);
            below < INNERMOST && r[seen[0]] > 0.0
        });
        let certain = |k: usize| low[k].zip(high[k]).is_some_and(|(low, high)| low * high > 0.0);
        let first = innermost.map(|pair| pair[0]).position(certain).unwrap_or(0);
        let points: Vec<[f64; 2]> = seen[first..].iter().filter_map(|&k| Some([r[k], phi[k]?])).collect();

        let ([near, edge], far) = (points[0], points[points.len() - 1][0]);
        let mut curve = Self { points, observed: [near, far] };
        if near > 0.0 {
            let rise = (curve.at(CHORD * near) - edge).max(0.0) / (CHORD - 1.0);
            curve.points.insert(0, [0.0, if edge < 0.0 { edge - rise } else { 0.0 }]);
        }
        curve.points.extend(cutoff.filter(|&cutoff| cutoff > far).map(|cutoff| [cutoff, 0.0]));
        Ok(curve)
    }

    pub fn at(&self, r: f64) -> f64 {
        let right = self.points.partition_point(|point| point[0] <= r).clamp(1, self.points.len() - 1);
        let ([a, from], [b, to]) = (self.points[right - 1], self.points[right]);
        from + (to - from) * ((r - a) / (b - a)).min(1.0)
    }
}
