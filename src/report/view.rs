//! The part of a kernel that is worth drawing.

use super::{rounded, ticks};
use crate::Kernel;

/// This share of the pairs at either extreme of a curve may fall off the plot, so that a steep core does not
/// flatten the rest.
const CLIPPED: f64 = 0.002;

impl Kernel {
    /// The ends of the observed distances; `None` if there are none.
    pub(super) fn reach(&self) -> Option<[f64; 2]> {
        Some([self.r[self.seen().next()?], self.r[self.seen().next_back()?]]).filter(|[near, far]| near < far)
    }

    /// Ends for an axis that shows zero, and the two columns at nearly all pairs.
    pub(super) fn range(&self, low: &[Option<f64>], high: &[Option<f64>]) -> [f64; 2] {
        let extreme = |values: &[Option<f64>], sign: f64| {
            let weighted = |k: usize| Some((sign * values[k]?, self.rho[k] * (self.r[k] - self.r[k - 1])));
            let mut points: Vec<(f64, f64)> = self.seen().filter_map(weighted).collect();
            points.sort_by(|a, b| b.0.total_cmp(&a.0));
            let mut allowed = CLIPPED * points.iter().map(|(_, weight)| weight).sum::<f64>();
            let kept = points.into_iter().find(|(_, weight)| {
                allowed -= weight;
                allowed < 0.0
            });
            sign * kept.map_or(0.0, |(value, _)| value.max(0.0))
        };
        let (low, high) = (extreme(low, -1.0), extreme(high, 1.0));
        let margin = 0.06 * (high - low);
        [low - margin, high + margin]
    }

    /// r, φ and the edges of the band, at a few round distances.
    pub(super) fn excerpt(&self) -> impl Iterator<Item = [String; 4]> {
        let row = |r: f64| {
            let (phi, (low, high)) = self.at(r).zip(self.band(r))?;
            Some([r, phi, low, high].map(|value| rounded(value, 4)))
        };
        self.reach().into_iter().flat_map(|[near, far]| ticks(near, far, 12.0)).filter_map(row)
    }

    fn seen(&self) -> impl DoubleEndedIterator<Item = usize> {
        (1..self.r.len()).filter(|&k| self.observed[k])
    }
}
