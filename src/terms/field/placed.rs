//! The modes of a field at the positions of one frame, with their derivatives.

use std::f64::consts::TAU;

use faer::c64;

use super::Field;
use super::modes::ORDERS;
use crate::Cell;

/// A field placed in one frame, ready to be evaluated at one position after another.
pub(super) struct Placed<'a> {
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
pub(super) struct Sample<'a> {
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
    #[inline(always)]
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
    use crate::terms::Mode;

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
        let field = Field {
            modes: Mode::list(&periodic, 200),
            forces: 0,
            periodic,
            centre: Some(vec![0.0, 0.0, centre, -centre]),
            scale,
            boltzmann: false,
        };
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
