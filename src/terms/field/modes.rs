//! The modes of a field: Hermite polynomials along open axes, times plane waves along periodic ones.

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::Field;

/// The highest polynomial that single precision keeps apart from the lower ones.
const MAX_ORDER: i32 = 10;

/// A product of one factor for each of a few axes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mode {
    /// The axis, and the order of its polynomial or the number of its waves in the cell.
    pub(super) factors: Vec<(usize, i32)>,
    shape: Shape,
    /// About how often it changes sign across the cloud.
    pub degree: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Shape {
    /// The coordinate itself, whose gradient is a common drift. On a periodic axis only its changes have a meaning.
    Linear,
    Cosine,
    Sine,
}

impl Mode {
    pub fn is_linear(&self) -> bool {
        self.shape == Shape::Linear
    }

    pub fn is_sine(&self) -> bool {
        self.shape == Shape::Sine
    }

    /// Of its polynomial along an axis, or the number of its waves.
    pub fn order(&self, axis: usize) -> i32 {
        self.factors.iter().find(|factor| factor.0 == axis).map_or(0, |factor| factor.1)
    }

    /// The linear modes of these axes, and as many whole degrees more as fit in `budget` modes.
    pub fn list(periodic: &[bool], budget: usize) -> Vec<Self> {
        let linear =
            (0..periodic.len()).map(|axis| Self { factors: vec![(axis, 1)], shape: Shape::Linear, degree: 1.0 });
        let mut modes = Vec::new();
        for degree in 2..=4 * MAX_ORDER {
            let mut more = Vec::new();
            let room = budget.saturating_sub(periodic.len());
            extend(&mut Vec::new(), periodic, f64::from(degree), room, &mut more);
            if more.len() > room {
                break;
            }
            modes = more;
        }
        modes.sort_by(|a, b| a.degree.total_cmp(&b.degree));
        linear.chain(modes).collect()
    }
}

/// Adds the modes up to `limit` that begin with `factors`, and stops once there are more than `room`.
fn extend(factors: &mut Vec<(usize, i32)>, periodic: &[bool], limit: f64, room: usize, modes: &mut Vec<Mode>) {
    let part = |waves: bool| factors.iter().filter(move |(axis, _)| periodic[*axis] == waves).map(|&(_, n)| n);
    let (order, waves) = (part(false).sum::<i32>(), part(true).map(|n| n * n).sum::<i32>());
    let degree = f64::from(order) + 2.0 * f64::from(waves).sqrt();
    // A wave and its reverse are the same pair of modes.
    if degree > limit || order > MAX_ORDER || part(true).next().is_some_and(|n| n < 0) || modes.len() > room {
        return;
    }
    let shapes = [(Shape::Cosine, degree > 1.0), (Shape::Sine, waves > 0)];
    modes.extend(shapes.iter().filter(|(_, exists)| *exists).map(|&(shape, _)| Mode {
        factors: factors.clone(),
        shape,
        degree,
    }));
    for axis in factors.last().map_or(0, |&(axis, _)| axis + 1)..periodic.len() {
        for n in (if periodic[axis] { -limit as i32 } else { 1 }..=limit as i32).filter(|&n| n != 0) {
            factors.push((axis, n));
            extend(factors, periodic, limit, room, modes);
            factors.pop();
        }
    }
}

impl Field {
    /// Column k holds the coefficients here of mode k of `other`, on the same axes. It is exact, constants
    /// aside, if this field has as many modes, because a shifted and stretched polynomial is a sum of those of no
    /// higher order.
    pub(super) fn projection(&self, other: &Self) -> Mat<f64> {
        let shift =
            |axis: usize| self.centre.as_ref().zip(other.centre.as_ref()).map_or(0.0, |(a, b)| a[axis] - b[axis]);
        let tables: Vec<_> =
            (0..self.periodic.len()).map(|a| hermite_map(self.scale / other.scale, shift(a) / other.scale)).collect();
        Mat::from_fn(self.modes.len(), other.modes.len(), |row, column| {
            let (ours, theirs) = (&self.modes[row], &other.modes[column]);
            if theirs.is_linear() {
                return f64::from(row == column);
            }
            // Modes that follow the centre of mass have no linear part.
            let kept = if ours.is_linear() { self.centre.is_some() && !self.periodic[row] } else { true };
            if !kept || ours.is_sine() != theirs.is_sine() {
                return 0.0;
            }
            let factor = |(axis, &periodic): (usize, &bool)| match (ours.order(axis), theirs.order(axis)) {
                (a, b) if periodic => f64::from(a == b),
                (a, b) => tables[axis][b as usize][a as usize],
            };
            other.scale / self.scale * self.periodic.iter().enumerate().map(factor).product::<f64>()
        })
    }
}

pub(super) const ORDERS: usize = MAX_ORDER as usize + 1;

/// `[n][m]`: the coefficient of h_m(s) in h_n(stretch·s + shift), where h are the orthonormal Hermite polynomials.
fn hermite_map(stretch: f64, shift: f64) -> [[f64; ORDERS]; ORDERS] {
    let (mut map, root) = ([[0.0; ORDERS]; ORDERS], |n: usize| (n as f64).sqrt());
    map[0][0] = 1.0;
    for n in 1..ORDERS {
        for m in 0..=n {
            let at = |m: usize| map[n - 1].get(m).copied().unwrap_or(0.0);
            let times_s = root(m) * at(m.wrapping_sub(1)) + root(m + 1) * at(m + 1);
            map[n][m] = (stretch * times_s + shift * at(m) - root(n - 1) * map[n.saturating_sub(2)][m]) / root(n);
        }
    }
    map
}
