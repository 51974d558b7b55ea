//! A force as a table of values with their band, and what that band allows for.

use serde::{Deserialize, Serialize};

use crate::base::statistics::Z;

/// φ(r) as a table, from zero to the longest distance seen. Values are `None` below the shortest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Kernel {
    /// `[A, B]` is what a B does to an A; `None` when one kernel serves all particles.
    pub between: Option<[String; 2]>,
    /// Ascending distances, fine enough for linear interpolation.
    pub r: Vec<f64>,
    /// The force; positive attracts.
    pub phi: Vec<Option<f64>>,
    /// The lower edge of the pointwise 95% band.
    pub low: Vec<Option<f64>>,
    /// Its upper edge.
    pub high: Vec<Option<f64>>,
    /// The integral of φ that is zero at the last distance.
    pub potential: Vec<Option<f64>>,
    /// The lower edge of its pointwise 95% band. Fits of earlier releases leave it empty.
    #[serde(default)]
    pub potential_low: Vec<Option<f64>>,
    /// Its upper edge.
    #[serde(default)]
    pub potential_high: Vec<Option<f64>>,
    /// The density of the pair distances.
    pub rho: Vec<f64>,
    /// False where too few pairs lie to say anything.
    pub observed: Vec<bool>,
}

impl Kernel {
    /// The table of a curve that has no potential.
    pub(crate) fn of_curve(
        r: Vec<f64>,
        [phi, low, high]: [Vec<Option<f64>>; 3],
        rho: Vec<f64>,
        observed: Vec<bool>,
    ) -> Self {
        let [potential, potential_low, potential_high] = [(); 3].map(|()| vec![None; r.len()]);
        Self { between: None, r, phi, low, high, potential, potential_low, potential_high, rho, observed }
    }

    /// φ at any distance; `None` outside the distances seen.
    pub fn at(&self, r: f64) -> Option<f64> {
        self.interpolate(&self.phi, r)
    }

    /// The 95% band of φ at any distance; `None` outside the distances seen.
    pub fn band(&self, r: f64) -> Option<(f64, f64)> {
        self.interpolate(&self.low, r).zip(self.interpolate(&self.high, r))
    }

    /// Takes another estimate's values. The band grows to hold them, since it says where the truth is likely to be.
    pub(crate) fn replace(&mut self, values: &[f64]) {
        let mut potential = 0.0;
        for k in (0..values.len()).rev().take_while(|&k| self.low[k].is_some()).collect::<Vec<_>>() {
            potential -= values.get(k + 1).map_or(0.0, |next| next.midpoint(values[k]) * (self.r[k + 1] - self.r[k]));
            (self.phi[k], self.potential[k]) = (Some(values[k]), Some(potential));
            (self.low[k], self.high[k]) =
                (self.low[k].map(|low| low.min(values[k])), self.high[k].map(|high| high.max(values[k])));
            self.potential_low[k] = self.potential_low[k].map(|low| low.min(potential));
            self.potential_high[k] = self.potential_high[k].map(|high| high.max(potential));
        }
    }

    /// Stretches the band by how far another estimate at the same distances lies. Returns the root mean square of that.
    pub(crate) fn stretch_to(&mut self, other: &Self) -> f64 {
        let stretch = |[ours, theirs]: [&[Option<f64>]; 2], low: &mut [Option<f64>], high: &mut [Option<f64>]| {
            let shifts = Vec::from_iter(theirs.iter().zip(ours).map(|(theirs, ours)| Some((*theirs)? - (*ours)?)));
            for ((low, high), shift) in low.iter_mut().zip(high).zip(shifts.iter().map(|own| own.unwrap_or(0.0))) {
                (*low, *high) = (low.map(|low| low + shift.min(0.0)), high.map(|high| high + shift.max(0.0)));
            }
            shifts
        };
        stretch([&self.potential, &other.potential], &mut self.potential_low, &mut self.potential_high);
        let shifts = stretch([&self.phi, &other.phi], &mut self.low, &mut self.high);
        Self { phi: shifts, ..self.clone() }.mean_square(|_, shift, _| shift).sqrt()
    }

    /// The mean over the pairs of the square of a function of r, φ and its standard deviation.
    pub(crate) fn mean_square(&self, part: impl Fn(f64, f64, f64) -> f64) -> f64 {
        let term = |k: usize| {
            let (r, phi) = (self.r[k], self.phi[k].filter(|_| self.observed[k])?);
            Some(self.rho[k] * (r - self.r[k - 1]) * part(r, phi, (self.high[k]? - self.low[k]?) / (2.0 * Z)).powi(2))
        };
        (1..self.r.len()).filter_map(term).sum()
    }

    fn interpolate(&self, values: &[Option<f64>], r: f64) -> Option<f64> {
        let right = self.r.partition_point(|&x| x <= r).min(self.r.len().checked_sub(1)?);
        let left = right.checked_sub(1)?;
        let t = (r - self.r[left]) / (self.r[right] - self.r[left]);
        (t <= 1.0).then_some((1.0 - t) * (*values.get(left)?)? + t * (*values.get(right)?)?)
    }
}

/// K(z), where dX_i = −w Σ_j K(X_i − X_j) dt. Each list has a row for each displacement. With species, the
/// kernels follow one another, each with all the displacements.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Forces {
    /// The displacements z.
    pub points: Vec<Vec<f64>>,
    /// The estimate.
    pub force: Vec<Vec<f64>>,
    /// The lower edge of the pointwise 95% band.
    pub low: Vec<Vec<f64>>,
    /// Its upper edge.
    pub high: Vec<Vec<f64>>,
    /// False where too few pairs lie at that distance.
    pub observed: Vec<bool>,
    /// The kernel of each row, as in [`Kernel::between`]. Empty when one kernel serves all particles.
    #[serde(default)]
    pub between: Vec<[String; 2]>,
}

impl Forces {
    /// The rows of one kernel.
    pub fn rows_of<'a>(&'a self, kernel: &'a Kernel) -> impl Iterator<Item = usize> {
        let rows = self.points.len().min(self.force.len()).min(self.observed.len());
        (0..rows).filter(|&row| self.between.get(row) == kernel.between.as_ref())
    }

    /// Takes the values of another estimate where it has any, as in [`Kernel::replace`].
    pub(crate) fn replace(&mut self, kernel: &Kernel) {
        for row in Vec::from_iter(self.rows_of(kernel)) {
            let r = self.points[row].iter().map(|x| x * x).sum::<f64>().sqrt();
            let Some(phi) = kernel.at(r).filter(|_| r > 0.0) else { continue };
            for (axis, value) in self.points[row].iter().map(|x| phi * x / r).enumerate() {
                self.force[row][axis] = value;
                (self.low[row][axis], self.high[row][axis]) =
                    (self.low[row][axis].min(value), self.high[row][axis].max(value));
            }
        }
    }
}

/// An error that the band allows for, beyond the noise of the data.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Allowance {
    /// Where it comes from.
    pub cause: Cause,
    /// What it alone would add to the half-width of the band, as a root mean square over the pairs, in the units of φ.
    pub width: f64,
}

/// Why a band is wider than the noise alone would make it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// The pair loop works in single precision.
    Rounding,
    /// Splines cannot follow a jump.
    Resolution,
    /// Some particles were not seen.
    Missed,
    /// The positions were measured with error.
    Localisation,
    /// The force changes much from one frame to the next.
    FrameSpacing,
    /// Steps cannot be told from continuous motion, or are corrected for only roughly.
    Stepping,
    /// A particle may or may not count itself among its neighbours.
    CountsSelf,
    /// A thermostat's drag, if it is in the stored forces, makes them a little stronger.
    Thermostat,
    /// The curve is that of another solver or space, and the band holds the default one too.
    Solver,
}
