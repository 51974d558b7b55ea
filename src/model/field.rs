//! Smooth functions of one particle's position: Hermite polynomials along open axes, times plane waves along
//! periodic ones.
//!
//! Their gradients are the basis of an outside force. Where none is fitted, the slowest of them are still gathered:
//! the noise in their sums gives ν without identities, and a trend in them shows a force that was left out.

use std::f64::consts::TAU;

use faer::{Mat, c64};
use serde::{Deserialize, Serialize};

use crate::Cell;

/// The highest polynomial that single precision keeps apart from the lower ones.
const MAX_ORDER: i32 = 10;

/// A product of one factor for each of a few axes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mode {
    /// The axis, and the order of its polynomial or the number of its waves in the cell.
    factors: Vec<(usize, i32)>,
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Field {
    /// By rising degree, and so the linear ones first, axis by axis.
    pub modes: Vec<Mode>,
    /// For each axis that has modes.
    pub periodic: Vec<bool>,
    /// Where the polynomials are centred; `None` if they follow the centre of mass.
    pub centre: Option<Vec<f64>>,
    /// The unit of length of the polynomials.
    pub scale: f64,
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
    /// Whether a mode is the square of an open coordinate. Those add up to a harmonic well.
    pub fn is_harmonic(&self, mode: usize) -> bool {
        matches!(self.modes[mode].factors[..], [(axis, 2)] if !self.periodic[axis])
    }

    /// Column k holds the coefficients here of mode k of `other`, on the same axes. It is exact, constants
    /// aside, if this field has as many modes, because a shifted and stretched polynomial is a sum of those of no higher order.
    pub fn projection(&self, other: &Self) -> Mat<f64> {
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

const ORDERS: usize = MAX_ORDER as usize + 1;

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

/// A field placed in one frame, ready to be evaluated at one position after another.
pub(crate) struct Placed<'a> {
    field: &'a Field,
    centre: &'a [f64],
    /// For each periodic axis, the wave vector with one wave along its edge and none along the others.
    reciprocal: Vec<Vec<f64>>,
    /// `[axis][order]`: the polynomials with their two derivatives, or the powers of the wave.
    hermite: Vec<[[f64; 3]; ORDERS]>,
    waves: Vec<Vec<c64>>,
    /// The highest order or number of waves in any mode.
    highest: usize,
    gradient: Vec<f64>,
}

/// One mode at one position.
pub(crate) struct Sample<'a> {
    pub value: f64,
    /// Along the field's axes.
    pub gradient: &'a [f64],
    /// The parts of the Laplacian along the open and the periodic axes.
    pub laplacian: [f64; 2],
}

impl<'a> Placed<'a> {
    pub fn new(field: &'a Field, cell: Option<&Cell>, centre_of_mass: &'a [f64]) -> Self {
        let axes = field.periodic.len();
        let highest =
            field.modes.iter().flat_map(|mode| &mode.factors).map(|(_, n)| n.unsigned_abs()).max().unwrap_or(0)
                as usize;
        let reciprocal = |axis| cell.map(|cell| cell.reciprocal(axis).iter().take(axes).map(|k| TAU * k).collect());
        Self {
            field,
            centre: field.centre.as_deref().unwrap_or(centre_of_mass),
            reciprocal: (0..axes).filter_map(reciprocal).collect(),
            hermite: vec![[[1.0, 0.0, 0.0]; ORDERS]; axes],
            waves: vec![vec![c64::ONE; highest + 1]; axes],
            highest,
            gradient: vec![0.0; axes],
        }
    }

    /// Calls `take` with the number and the sample of each mode that is not linear.
    #[inline]
    pub fn visit(&mut self, x: &[f64], mut take: impl FnMut(usize, Sample<'_>)) {
        let Field { modes, periodic, scale, .. } = self.field;
        if modes.len() == periodic.len() {
            return;
        }
        self.tabulate(x);
        for (number, mode) in modes.iter().enumerate().skip(periodic.len()) {
            // The product rule, one factor at a time. The wave vector builds up in the periodic axes' places.
            let (mut polynomial, mut curvature, mut wave) = (1.0, 0.0, c64::new(*scale, 0.0));
            self.gradient.fill(0.0);
            for &(axis, n) in mode.factors.iter().filter(|(axis, _)| !periodic[*axis]) {
                let [value, slope, bend] = self.hermite[axis][n as usize];
                self.gradient[..axis].iter_mut().for_each(|gradient| *gradient *= value);
                self.gradient[axis] = polynomial * slope;
                (polynomial, curvature) = (polynomial * value, curvature * value + polynomial * bend);
            }
            for &(axis, n) in mode.factors.iter().filter(|(axis, _)| periodic[*axis]) {
                let power = self.waves[axis][n.unsigned_abs() as usize];
                wave *= if n > 0 { power } else { power.conj() };
                self.gradient.iter_mut().zip(&self.reciprocal[axis]).for_each(|(sum, k)| *sum += f64::from(n) * k);
            }
            let (height, slope) = if mode.is_sine() { (wave.im, wave.re) } else { (wave.re, -wave.im) };
            let mut squared = 0.0;
            for (gradient, &periodic) in self.gradient.iter_mut().zip(periodic) {
                squared += if periodic { gradient.powi(2) } else { 0.0 };
                *gradient *= if periodic { polynomial * slope } else { height };
            }
            let value = polynomial * height;
            take(number, Sample { value, gradient: &self.gradient, laplacian: [curvature * height, -squared * value] });
        }
    }

    fn tabulate(&mut self, x: &[f64]) {
        let scale = self.field.scale;
        for (axis, &periodic) in self.field.periodic.iter().enumerate() {
            if periodic {
                let wave = c64::cis(self.reciprocal[axis].iter().zip(x).map(|(k, x)| k * x).sum());
                (1..=self.highest).for_each(|n| self.waves[axis][n] = self.waves[axis][n - 1] * wave);
                continue;
            }
            let (s, table) = ((x[axis] - self.centre[axis]) / scale, &mut self.hermite[axis]);
            for n in 1..=self.highest.min(ORDERS - 1) {
                let (root, [below, slope, _]) = ((n as f64).sqrt(), table[n - 1]);
                let value = (s * below - ((n - 1) as f64).sqrt() * table[n.saturating_sub(2)][0]) / root;
                table[n] = [value, root * below / scale, root * slope / scale];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Value, Laplacian and gradient of every mode.
    fn samples(field: &Field, cell: &Cell, x: &[f64]) -> Vec<(f64, f64, Vec<f64>)> {
        let axes = 0..x.len();
        let mut all: Vec<_> =
            axes.clone().map(|a| (x[a], 0.0, axes.clone().map(|b| f64::from(a == b)).collect())).collect();
        Placed::new(field, Some(cell), &[])
            .visit(x, |_, at| all.push((at.value, at.laplacian.iter().sum(), at.gradient.to_vec())));
        all
    }

    fn slab(centre: f64, scale: f64) -> (Field, Cell) {
        let periodic = vec![true, true, false, false];
        let field =
            Field { modes: Mode::list(&periodic, 200), periodic, centre: Some(vec![0.0, 0.0, centre, -centre]), scale };
        (field, Cell::tilted(vec![3.0, 4.0, f64::INFINITY, f64::INFINITY], [1.1, 0.0, 0.0]).unwrap())
    }

    const X: [f64; 4] = [0.3, 1.7, 0.9, -0.4];

    #[test]
    fn derivatives_match_finite_differences_and_waves_fit_the_cell() {
        let ((field, cell), h) = (slab(0.2, 0.8), 1e-4);
        let moved = |axis: usize, by: f64| {
            samples(&field, &cell, &std::array::from_fn::<_, 4, _>(|a| X[a] + by * f64::from(a == axis)))
        };
        let (sides, image) = (
            [0, 1, 2, 3].map(|axis| (moved(axis, -h), moved(axis, h))),
            samples(&field, &cell, &[1.4, 5.7, 0.9, -0.4]),
        );
        assert!(field.modes.len() > 100);
        for (k, (value, laplacian, gradient)) in samples(&field, &cell, &X).into_iter().enumerate().skip(4) {
            let second: f64 = sides.iter().map(|(low, high)| (low[k].0 - 2.0 * value + high[k].0) / (h * h)).sum();
            assert!((second - laplacian).abs() < 1e-5 && (image[k].0 - value).abs() < 1e-12);
            assert!(
                sides
                    .iter()
                    .zip(gradient)
                    .all(|((low, high), slope)| ((high[k].0 - low[k].0) / (2.0 * h) - slope).abs() < 1e-6)
            );
        }
    }

    #[test]
    fn projection_keeps_every_gradient() {
        let ((ours, cell), (theirs, _)) = (slab(0.2, 0.8), slab(-0.5, 1.9));
        let (map, here) = (ours.projection(&theirs), samples(&ours, &cell, &X));
        for (column, (_, _, gradient)) in samples(&theirs, &cell, &X).into_iter().enumerate() {
            let rebuilt = |axis: usize| {
                here.iter().enumerate().map(|(row, (_, _, part))| map[(row, column)] * part[axis]).sum::<f64>()
            };
            assert!((0..4).all(|axis| (rebuilt(axis) - gradient[axis]).abs() < 1e-12), "mode {column}");
        }
    }
}
