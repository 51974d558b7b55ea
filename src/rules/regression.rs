//! The rules that regress each particle's own motion on the forces: stepped models, order 2, and stored forces.
//!
//! They all have the form ν·L − change = A·c + noise, with the change a sum of forces times moves. What would bias
//! such a sum is noise that both factors share. That of the motion goes into L, and that of localisation is taken off.

use std::sync::Arc;

use faer::{Col, Mat};

use super::{Covariance, Rule};
use crate::equations::{NormalEquations, StepResiduals, Sums, View};
use crate::terms::{AROUND, Move, Tracking};

#[derive(Clone, Copy)]
pub(crate) struct Regression {
    view: View,
    /// The moves whose sum the forces explain.
    response: &'static [Move],
    /// The mean product of the response's noise with a force, over 2ν·dt·D, and with the velocity, over ν.
    with_force: f64,
    with_velocity: f64,
    /// The variance of that noise, over 2ν/dt.
    variance: f64,
    /// The variance of the error in a position.
    pub localisation: f64,
    /// As in [`Ito`](super::Ito).
    pub persistent: f64,
}

impl Regression {
    /// For a response whose noise comes after the forces are taken, and so shares nothing with them.
    pub fn of(view: View, response: &'static [Move]) -> Self {
        Self { view, response, with_force: 0.0, with_velocity: 0.0, variance: 1.0, localisation: 0.0, persistent: 0.0 }
    }

    /// x ← x + dt·force + noise. If a particle is its own neighbour, its step times 1 + 1/n is what the mean over the n
    /// others explains.
    pub fn steps(counts_self: bool) -> Self {
        Self::of(View::Starts, if counts_self { &[Move::Step, Move::StepPerNeighbour] } else { &[Move::Step] })
    }

    /// The constants are derived from the weight that each acceleration gives to the noise at each time. `overlap` is
    /// the correlation of that noise between successive changes of a stored velocity.
    pub fn accelerations(tracking: Tracking, stepped: bool, overlap: f64) -> Self {
        if stepped {
            return Self::of(View::SteppedVelocity, &[Move::StepAcceleration]);
        }
        let (with_force, variance) = match tracking {
            Tracking::Velocities => (1.0 / 6.0, (50.0 + 35.0 * overlap) / 72.0 / (1.0 + 2.0 * overlap)),
            _ => (1.0 / 9.0, 23.0 / 27.0),
        };
        Self { with_force, with_velocity: 1.0, variance, ..Self::of(View::Integrals, &[Move::Acceleration]) }
    }

    /// What an error of unit variance in the positions adds to the ν of the residuals.
    pub fn nu_of_localisation(&self, tracking: Tracking, dt: f64) -> f64 {
        self.response[0].stencil(tracking, dt).iter().map(|weight| weight * weight).sum::<f64>() * dt
            / (2.0 * self.variance)
    }

    /// Takes what the localisation error adds off the products between some columns and all. `laplacian` is D for each
    /// test function, and `count` that of a move.
    fn sharpen(&self, sums: &Sums, gram: &mut Arc<Mat<f64>>, columns: &[usize], laplacian: &Col<f64>, count: f64) {
        if self.localisation == 0.0 {
            return;
        }
        let (unknowns, layout) = (&sums.unknowns, &sums.unknowns.layout);
        let (mut stencils, mut curvatures) = (vec![None; layout.len()], vec![0.0; layout.len()]);
        unknowns.rows.iter().zip(laplacian.iter()).for_each(|(&column, &own)| curvatures[column] = own);
        for (place, kind) in [(Move::Velocity, self.view.velocity()), (self.response[0], self.response[0])] {
            let stencil = kind.stencil(unknowns.basis.tracking, sums.overall.dt);
            layout.of(place).into_iter().for_each(|column| stencils[column] = Some(stencil));
        }
        let gram = Arc::make_mut(gram);
        for (l, (row, &k)) in (0..layout.len()).flat_map(|l| columns.iter().enumerate().map(move |own| (l, own))) {
            gram[(row, l)] -= self.localisation
                * match (stencils[k], stencils[l]) {
                    (Some(a), Some(b)) => count * a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>(),
                    (Some(a), None) => curvatures[l] * a[AROUND[0]],
                    (None, Some(b)) => curvatures[k] * b[AROUND[0]],
                    (None, None) => 0.0,
                };
        }
    }
}

impl Rule for Regression {
    fn view(&self) -> View {
        self.view
    }

    fn equations(&self, sums: &Arc<Sums>, _: usize) -> NormalEquations {
        let (layout, rows, dt) = (&sums.unknowns.layout, &sums.unknowns.rows, sums.overall.dt);
        let response =
            Col::from_fn(layout.len(), |k| f64::from(self.response.iter().any(|&own| layout.of(own) == Some(k))));
        let friction = rows.iter().position(|&column| Some(column) == layout.of(Move::Velocity));
        let equations = NormalEquations::plain(sums).changed(|own| {
            let count = friction.map_or(0.0, |row| own.laplacian[row]);
            self.sharpen(sums, &mut own.gram, rows, &own.laplacian, count);
            own.change = &*own.gram * &response;
            for (row, laplacian) in own.laplacian.iter_mut().enumerate() {
                *laplacian *= if Some(row) == friction { self.with_velocity } else { 2.0 * dt * self.with_force };
            }
        });
        let (mut square, all) = (Arc::clone(&sums.square), Vec::from_iter(0..layout.len()));
        self.sharpen(sums, &mut square, &all, &sums.total.laplacian, sums.moving(self.response[0]));
        // ν is found from the residuals of every particle.
        let count = self.variance * sums.moving(self.response[self.response.len() - 1]) / dt;
        let residuals = StepResiduals { products: Arc::clone(&square), response, count, rotations: 0..0 };
        NormalEquations { square, residuals, ..equations }
    }

    /// It has neither D nor E, and owes nothing to the time between the frames.
    fn covariance(&self, equations: &NormalEquations, nu: f64, c: &Col<f64>) -> Covariance {
        let partners = Covariance::of_partners(equations, [0.0, 2.0 * nu / equations.sums.overall.dt], c, false);
        Covariance {
            motion: 2.0 * nu + self.persistent + partners.motion,
            has_memory: self.persistent > 0.0,
            ..partners
        }
    }
}
