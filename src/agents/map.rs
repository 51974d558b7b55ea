//! The force of one neighbour in the agent's own frame: the fitted φ, plus what the residuals show in each cell.
//!
//! All cells are fitted at once. A plain mean of the acceleration over the neighbours in one cell would hold the forces
//! of all the others, and of the walls.

use std::sync::Mutex;

use faer::{Col, Mat};

use super::drive::{Drive, Series};
use super::equations::Equations;
use super::estimate::Estimate;
use super::forecast::squares;
use super::rules::Setting;
use super::sample::Sample;
use super::scene::{Neighbourhood, Scene, State};
use super::table::Table;
use crate::base::linalg::{Cholesky, gram};
use crate::base::statistics::deviations;
use crate::base::vector::{dot, length, unit};
use crate::pairs::Around;
use crate::{Coupling, ForceMap, Result};

/// The cells to the side. There are twice as many from behind to ahead.
const ASIDE: usize = 4;
const CELLS: usize = 2 * ASIDE * ASIDE;
/// The map reaches to where an agent has so many neighbours, unless its neighbourhood ends sooner.
const NEIGHBOURS: f64 = 6.0;
const ROWS: usize = 1 << 16;
/// A cell is shown if so many neighbours were seen in it.
const ENOUGH: usize = 30;
/// Points along each side of a cell, at which φ is averaged.
const POINTS: usize = 6;

/// How far the force depends on the direction.
pub(super) struct Anisotropy {
    /// Beyond chance, in standard deviations.
    pub deviations: f64,
    /// Its mean square, over that of the fitted pair terms and itself.
    pub share: f64,
}

impl Estimate<'_> {
    /// `None` for agents without a heading, and with species.
    pub fn force_map(&self) -> Result<Option<(ForceMap, Anisotropy)>> {
        let Setting { tracks, candidate, .. } = self.setting;
        if !candidate.has_heading() || tracks.dimension == 1 || tracks.kinds() > 1 {
            return Ok(None);
        }
        let is_averaged = candidate.neighbourhood.coupling == Coupling::Neighbours;
        let share = if is_averaged { 0.99 } else { NEIGHBOURS / self.layout.partners };
        let range = self.layout.curves[0].density.quantile(share);
        let (sample, numbers) = &self.setting.sample.part(tracks, ROWS);
        let (equations, counts) = self.in_cells(sample, numbers, range);

        let normal = equations.normal(equations.all());
        let white = self.noise.whitener((sample, &equations), &equations.y, &normal.square, candidate.lags())?;
        let (seen, data) = (&white * &normal.gram, &white * &normal.data);
        let covariance =
            Cholesky::new(gram(seen.as_ref()).as_ref())?.solve(Mat::identity(2 * CELLS, 2 * CELLS).as_ref());
        let more = &covariance * (seen.transpose() * &data);
        let picture = |part: usize| {
            let at = |cell: usize| {
                let (k, unit) = (part * CELLS + cell, self.force_unit());
                let (value, sd) = (unit * (self.fitted(cell, part, range) + more[k]), unit * covariance[(k, k)].sqrt());
                (counts[cell] >= ENOUGH && sd.is_finite()).then_some(crate::Estimate { value, sd })
            };
            (0..2 * ASIDE).map(|ahead| (0..ASIDE).map(|aside| at(ahead * ASIDE + aside)).collect()).collect()
        };
        let edges = |from: i32| (from..=ASIDE as i32).map(|k| range * f64::from(k) / ASIDE as f64).collect();
        let speeding = if candidate.speed.is_none() { picture(0) } else { Vec::new() };
        let map = ForceMap { ahead: edges(-(ASIDE as i32)), aside: edges(0), speeding, turning: picture(1) };

        let (chi, freedom) = (data.squared_norm_l2(), data.nrows().max(1) as f64);
        let mean_square = |own: &Equations, c: &Col<f64>| squares(&own.x.times(c, own.all())) / own.live.len() as f64;
        let size = mean_square(&equations, &more) * (1.0 - freedom / chi).max(0.0);
        let share = size / (size + mean_square(&self.equations, &self.of_pairs()));
        Ok(Some((map, Anisotropy { deviations: deviations(chi, freedom), share })))
    }

    /// The residuals of the rows with these `numbers`, against a unit force from each cell: first along the heading, and
    /// then across it. Also counts the neighbours in each cell.
    fn in_cells(&self, sample: &Sample, numbers: &[usize], range: f64) -> (Equations, [usize; CELLS]) {
        let (Setting { tracks, candidate, .. }, own) = (self.setting, self.layout.neighbourhood);
        let near =
            if own.coupling == Coupling::Neighbours { own } else { Neighbourhood { cutoff: Some(range), ..own } };
        // The steps of order 1 are noisy, and several give a better heading.
        let state = if candidate.model.inertial { candidate.past() } else { State::Carried { back: 0, span: 4 } };
        let has_past = |row: usize| tracks.slots[sample.slot(row)].seen[0] >= state.history();
        let live = Vec::from_iter(sample.all().map(|row| self.equations.live[numbers[row]] && has_past(row)));

        let (d, place) = (tracks.dimension, |x: f64| (ASIDE as f64 * x / range) as usize);
        let mut table = Table::zeros(sample.len(), d, 2 * CELLS);
        let rows = Vec::from_iter(table.values.chunks_exact_mut(d * 2 * CELLS).map(Mutex::new));
        let write = |counts: &mut [usize; CELLS], row: usize, scene: &Scene, around: &Around| {
            let heading = unit(scene.velocity(around.particle).iter().copied());
            let weight = own.weight(around.squares().len(), scene.frame.len());
            let (mut values, mut side) = (rows[row].lock().expect("no writer panics"), vec![0.0; d]);
            for k in (0..around.squares().len()).filter(|&k| live[row] && around.squares()[k] < range * range) {
                (0..d).for_each(|axis| side[axis] = -around.gaps(axis)[k]);
                let ahead = dot(&side, &heading);
                side.iter_mut().zip(&heading).for_each(|(side, x)| *side -= ahead * x);
                let aside = length(&side).max(f64::MIN_POSITIVE);
                let cell = place(ahead + range).min(2 * ASIDE - 1) * ASIDE + place(aside).min(ASIDE - 1);
                counts[cell] += 1;
                for (axis, line) in values.chunks_exact_mut(2 * CELLS).enumerate() {
                    line[cell] += if candidate.speed.is_none() { (weight * heading[axis]) as f32 } else { 0.0 };
                    line[CELLS + cell] += (weight * side[axis] / aside) as f32;
                }
            }
        };
        let counts = sample.visit(tracks, (state, near), || [0; CELLS], write);
        drop(rows);
        let residuals = Vec::from_iter(numbers.iter().flat_map(|row| &self.residuals[row * d..][..d]).copied());
        if let Some(drive) = candidate.drive.filter(|_| candidate.is_driven()) {
            let series = Series { sample, live: &live, residuals: &residuals };
            table = Drive { fixed_length: false, ..drive }.filter(series).apply(&table, sample, &live);
        }
        (
            Equations::new(table, None, residuals, live),
            std::array::from_fn(|cell| counts.iter().map(|own| own[cell]).sum()),
        )
    }

    /// The mean of the fitted φ over the neighbours in a cell, along the heading or across it.
    fn fitted(&self, cell: usize, part: usize, range: f64) -> f64 {
        let (force, d, step) = (&self.layout.curves[0], self.setting.tracks.dimension as i32, range / ASIDE as f64);
        let along = |first: usize| (0..POINTS).map(move |k| step * (first as f64 + (k as f64 + 0.5) / POINTS as f64));
        let points = along(cell / ASIDE).flat_map(|x| along(cell % ASIDE).map(move |y| [x - range, y]));
        let (mut sum, mut total) = (0.0, f64::MIN_POSITIVE);
        for (z, r) in points.map(|z| (z, length(&z))).filter(|own| own.1 < range) {
            let weight = force.density.at(r) * (z[1] / r).powi(d - 2) / r;
            (sum, total) = (sum + weight * force.at(r, &self.joint.mean) * z[part] / r, total + weight);
        }
        sum / total
    }
}
