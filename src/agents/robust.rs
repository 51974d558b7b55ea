//! Lets wild turns count less. An agent that gains or loses a neighbour within a step turns far more than the others, as
//! happens all the time where agents are moved one by one. A turn is as often left as right, so the weights bias nothing.

use faer::Col;

use super::equations::Equations;
use super::forecast::squares;
use crate::base::statistics::quantile;

/// Tails are heavy if the mean square is this many times the median one. Derived: it is 2.2 for a normal law.
const HEAVY: f64 = 4.0;
/// The weights are those of Student's law, and halve at this many median squares, or this share of the mean one. Tuned:
/// see `benches/flocks.py`.
const HALVING: (f64, f64) = (9.0, 1.0);

impl Equations {
    /// Weighs the rows by their residuals under `c`, if those have heavy tails, and says whether they have. Equations
    /// that are `last` get the slope that their band needs.
    pub fn tame(&mut self, c: &Col<f64>, last: bool) -> bool {
        let left = self.residuals(c, self.all());
        let sizes = Vec::from_iter(left.chunks_exact(self.x.axes).map(squares));
        let live = Vec::from_iter(sizes.iter().zip(&self.live).filter(|own| *own.1).map(|own| *own.0));
        let (median, total) = (quantile(&mut live.clone(), 0.5), live.iter().sum::<f64>());
        if total <= HEAVY * median * live.len() as f64 {
            return false;
        }
        let halving = (HALVING.0 * median).max(HALVING.1 * total / live.len() as f64);
        let weight = |size: f64| halving / (halving + size);
        let sum = |term: fn(f64, f64) -> f64| live.iter().map(|&size| term(weight(size), size)).sum::<f64>();
        if last {
            // The weights move with the coefficients too, so the equations say less than if they were fixed.
            let slope = (sum(|w, _| w * (2.0 * w - 1.0)) / sum(|w, _| w)) as f32;
            self.x.values.iter_mut().for_each(|own| *own *= slope);
            self.y.iter_mut().zip(&left).for_each(|(y, left)| *y = slope * (*y - left) + left);
        }
        // The weighted residuals keep their mean square, which gives ν.
        let scale = total / sum(|w, size| w * size);
        self.weigh(&Vec::from_iter(sizes.iter().map(|&size| (scale * weight(size)).sqrt() as f32)));
        true
    }
}
