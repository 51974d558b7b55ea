//! The time integral over one interval, from the frames about it.
//!
//! It is the trapezoid less h³/12 times the curvature, which is taken at the interval's two ends wherever a like
//! interval adjoins. On even times the corrections cancel inside a run, and leave Gregory's end weights.

use crate::sketch::segment::alike;

/// Weights of the frame before the interval, its own two, and the one after, given the lengths of the intervals.
pub(super) fn weights(before: Option<f64>, length: f64, after: Option<f64>) -> [f64; 4] {
    let mut weights = [0.0, length / 2.0, length / 2.0, 0.0];
    let joints = [before.map(|before| (before, length)), after.map(|after| (length, after))];
    // A much shorter neighbour would magnify the frames' noise, and could make a weight negative.
    let joints = joints.map(|joint| joint.filter(|&(left, right)| alike(left, right)));
    let share = length.powi(2) / 6.0 / joints.iter().flatten().count() as f64;
    for (first, joint) in joints.into_iter().enumerate() {
        let Some((left, right)) = joint else { continue };
        let (early, late) = (share / left * length / (left + right), share / right * length / (left + right));
        weights[first] -= early;
        weights[first + 1] += early + late;
        weights[first + 2] -= late;
    }
    weights
}

#[cfg(test)]
mod tests {
    use super::*;

    fn integral(weights: [f64; 4], times: [f64; 4], f: impl Fn(f64) -> f64) -> f64 {
        weights.iter().zip(times).map(|(weight, t)| weight * f(t)).sum()
    }

    #[test]
    fn exact_for_cubics_on_even_times() {
        let found = integral(weights(Some(1.0), 1.0, Some(1.0)), [0.0, 1.0, 2.0, 3.0], |t| t.powi(3));
        assert!((found - 15.0 / 4.0).abs() < 1e-14);
    }

    #[test]
    fn exact_for_parabolas_on_uneven_times_and_at_the_ends() {
        for (before, after) in [(Some(0.6), Some(1.7)), (None, Some(1.7)), (Some(0.6), None)] {
            let found = integral(weights(before, 1.0, after), [0.4, 1.0, 2.0, 3.7], |t| t * t);
            assert!((found - 7.0 / 3.0).abs() < 1e-14);
        }
    }

    #[test]
    fn a_gap_between_bursts_is_a_plain_trapezoid() {
        assert_eq!(weights(Some(0.1), 4.0, Some(0.1)), [0.0, 2.0, 2.0, 0.0]);
    }
}
