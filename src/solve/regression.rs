//! The rules that regress each particle's own motion on the forces: stepped models, and order 2.
//!
//! They all have the form ν·L − change = A·c + noise, with the change a sum of forces times moves. What would bias
//! such a sum is noise that both factors share. That of the motion goes into L, and that of measurement is taken off.

use faer::{Col, Mat};

use super::system::System;
use crate::model::Tracking;
use crate::sketch::{Steps, TURNS};

/// Weights of the positions from three frames before to two after.
type Stencil = [f64; 6];
const NOW: usize = 3;

pub(super) struct Rule {
    /// The moves whose sum the forces explain.
    response: &'static [usize],
    /// The mean product of the response's noise with a force, over 2ν·dt·D, and with the velocity, over ν.
    shared: [f64; 2],
    /// The variance of that noise, over 2ν/dt.
    variance: f64,
    /// How the leading moves depend on measured positions, and on which power of dt.
    stencils: &'static [(Stencil, i32)],
}

impl Rule {
    /// x ← x + dt·force + noise. If a particle is its own neighbour, its step times 1 + 1/n is what the mean over the n
    /// others explains.
    pub fn steps(counts_self: bool) -> Self {
        let response: &[usize] = if counts_self { &[0, 1] } else { &[0] };
        Self { response, shared: [0.0; 2], variance: 1.0, stencils: &[([0.0, 0.0, 0.0, -1.0, 1.0, 0.0], 1)] }
    }

    /// The constants follow from the weight that each acceleration gives to the noise at each time.
    /// `overlap` is the correlation of that noise between successive changes of a stored velocity.
    pub fn accelerations(tracking: Tracking, stepped: bool, overlap: f64) -> Self {
        const NONE: (Stencil, i32) = ([0.0; 6], 0);
        let (shared, variance, stencils): (_, _, &[_]) = match (tracking == Tracking::Velocities, stepped) {
            (true, true) => ([0.0; 2], 1.0, &[]),
            (true, false) => ([1.0 / 6.0, 1.0], (50.0 + 35.0 * overlap) / 72.0 / (1.0 + 2.0 * overlap), &[]),
            (false, true) => {
                ([0.0; 2], 1.0, &[([0.0, 0.0, -1.0, 1.0, 0.0, 0.0], 1), NONE, ([0.0, 0.0, 1.0, -2.0, 1.0, 0.0], 2)])
            }
            (false, false) => (
                [1.0 / 9.0, 1.0],
                23.0 / 27.0,
                &[
                    ([0.0, 1.0 / 12.0, -2.0 / 3.0, 0.0, 2.0 / 3.0, -1.0 / 12.0], 1),
                    NONE,
                    ([0.0, -1.0 / 12.0, 4.0 / 3.0, -2.5, 4.0 / 3.0, -1.0 / 12.0], 2),
                ],
            ),
        };
        Self { response: &[2], shared, variance, stencils }
    }

    /// What an error of unit variance in the positions adds to the ν of the residuals.
    pub fn nu_of_blur(&self, dt: f64) -> f64 {
        let squares =
            |(weights, power): &(Stencil, i32)| weights.iter().map(|w| w * w).sum::<f64>() / dt.powi(2 * power);
        self.stencils.get(self.response[0]).map_or(0.0, squares) * dt / (2.0 * self.variance)
    }

    /// Turns plain sums into this rule's equations. `blur` is the variance of the error in a position.
    pub fn apply(&self, mut system: System, blur: f64) -> System {
        let (common, dt) = (system.common.clone(), system.dt);
        let (first, size, rows) = (common.terms.move_columns().start, common.terms.len(), &common.rows);
        let response = Col::from_fn(size, |k| f64::from(self.response.iter().any(|&m| first + m == k)));
        // `laplacian` is D by row, and `count` the same for a move.
        let sharpen = |gram: &mut Mat<f64>, columns: &[usize], laplacian: &Col<f64>, count: f64| {
            let stencil = |k: usize| {
                Some(self.stencils.get(k.checked_sub(first)?)?)
                    .map(|(weights, power)| weights.map(|w| w / dt.powi(*power)))
            };
            let of = |k: usize| {
                rows.iter().position(|&row| row == k).filter(|_| k < first).map_or(0.0, |row| laplacian[row])
            };
            for (row, &k) in columns.iter().enumerate().filter(|_| blur > 0.0) {
                for l in if k < first { first } else { 0 }..size {
                    gram[(row, l)] -= blur
                        * match (stencil(k), stencil(l)) {
                            (Some(a), Some(b)) => count * a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>(),
                            (Some(a), None) => of(l) * a[NOW],
                            (None, Some(b)) => of(k) * b[NOW],
                            (None, None) => 0.0,
                        };
                }
            }
        };
        sharpen(&mut system.square, &Vec::from_iter(0..size), &system.total.laplacian, system.moves[0]);
        let friction = rows.iter().position(|&column| column == first);
        for equations in system.blocks.values_mut().chain([&mut system.total]) {
            let count = friction.map_or(0.0, |row| equations.laplacian[row]);
            sharpen(&mut equations.gram, rows, &equations.laplacian, count);
            equations.change = &equations.gram * &response;
            for (row, laplacian) in equations.laplacian.iter_mut().enumerate() {
                *laplacian *= if Some(row) == friction { self.shared[1] } else { 2.0 * dt * self.shared[0] };
            }
        }

        // ν is found from the residuals of every particle, in the layout of the steps.
        let last = size + TURNS.len();
        let extend = Mat::from_fn(size, last + 1, |k, l| if l == last { response[k] } else { f64::from(k == l) });
        let count = self.variance * system.moves[usize::from(self.response.len() > 1)] / dt;
        system.steps = Steps { moments: extend.transpose() * &system.square * extend, count, ..system.steps };
        System { regressed: true, ..system }
    }
}
