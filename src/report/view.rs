//! The part of a kernel that is worth drawing.

use super::{rounded, ticks};
use crate::base::statistics::Z;
use crate::{Fit, Kernel};

/// This share of the pairs at either extreme of a curve may fall off the plot, so that a steep core does not
/// flatten the rest.
const CLIPPED: f64 = 0.002;
/// A force acts between these shares of the gap between its band and zero, summed over the pairs. A short table has at
/// least so many rows there. Both are tuned.
const ACTING: [f64; 2] = [0.02, 0.9];
const FEWEST_ROWS: usize = 3;

impl Fit {
    /// The whole width of the 95% band as a share of the force, both as root mean squares over the pairs. It is infinite
    /// where nothing was observed.
    pub fn band_share(&self) -> f64 {
        let sum = |part: fn(f64, f64, f64) -> f64| self.kernels.iter().map(|own| own.mean_square(part)).sum::<f64>();
        Some((sum(|_, _, sd| 2.0 * Z * sd) / sum(|_, phi, _| phi)).sqrt())
            .filter(|share| *share >= 0.0)
            .unwrap_or(f64::INFINITY)
    }
}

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

    /// r, φ and the edges of the band, at a few round distances, which are closer where a short force acts.
    pub(super) fn excerpt(&self) -> impl Iterator<Item = [String; 4]> {
        let row = |r: f64| {
            let (phi, (low, high)) = self.at(r).zip(self.band(r))?;
            Some([r, phi, low, high].map(|value| rounded(value, 4)))
        };
        let mut distances = self.reach().map(|[near, far]| ticks(near, far, 12.0)).unwrap_or_default();
        if let Some([near, far]) = self.acting()
            && distances.iter().filter(|r| (near..=far).contains(r)).count() < FEWEST_ROWS
        {
            distances.extend(ticks(near, far, 2.5 * FEWEST_ROWS as f64));
            distances.sort_by(f64::total_cmp);
            distances.dedup_by_key(|r| rounded(*r, 4));
        }
        distances.into_iter().filter_map(row)
    }

    /// The distances between which the force mostly acts; `None` if its band always holds zero.
    fn acting(&self) -> Option<[f64; 2]> {
        let area =
            |k: usize| Some(self.low[k]?.max(-self.high[k]?).max(0.0) * self.rho[k] * (self.r[k] - self.r[k - 1]));
        let mut sum = 0.0;
        let sums = Vec::from_iter(self.seen().map(|k| {
            sum += area(k).unwrap_or(0.0);
            (self.r[k], sum)
        }));
        let [near, far] = ACTING.map(|share| sums.iter().find(|(_, own)| *own > share * sum).map(|(r, _)| *r));
        Some([near?, far?]).filter(|[near, far]| near < far)
    }

    fn seen(&self) -> impl DoubleEndedIterator<Item = usize> {
        (1..self.r.len()).filter(|&k| self.observed[k])
    }
}
