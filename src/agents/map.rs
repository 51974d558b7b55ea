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
use super::layout::Term;
use super::rules::{Setting, unit};
use super::scene::{Neighbourhood, State};
use super::table::Table;
use super::tracks::{dot, length};
use crate::base::linalg::{Cholesky, gram};
use crate::base::statistics::deviations;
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
        let (Some(force), d) = (self.layout.curve(Term::Force([0, 0])), tracks.dimension) else { return Ok(None) };
        if !candidate.has_heading() || d == 1 || tracks.kinds() > 1 {
            return Ok(None);
        }
        let own = candidate.neighbourhood;
        let is_averaged = own.coupling == Coupling::Neighbours;
        let range = force.density.quantile(if is_averaged { 0.99 } else { NEIGHBOURS / self.layout.partners });
        let near = if is_averaged { own } else { Neighbourhood { cutoff: Some(range), ..own } };
        let (sample, numbers) = &self.setting.sample.part(tracks, ROWS);
        // The steps of order 1 are noisy, and several give a better heading.
        let state = if candidate.model.inertial { candidate.past() } else { State::Carried { back: 0, span: 4 } };
        let has_past = |row: usize| tracks.slots[sample.slot(row)].seen[0] >= state.history();
        let live = Vec::from_iter(sample.all().map(|row| self.equations.live[numbers[row]] && has_past(row)));

        let mut table = Table::zeros(sample.len(), d, 2 * CELLS);
        let rows = Vec::from_iter(table.values.chunks_exact_mut(d * 2 * CELLS).map(Mutex::new));
        let counts = sample.visit(
            tracks,
            (state, near),
            || [0; CELLS],
            |counts, row, scene, around| {
                let heading = unit(scene.velocity(around.particle).iter().copied());
                let weight = own.weight(around.squares().len(), scene.frame.len());
                let (mut values, mut side) = (rows[row].lock().expect("no writer panics"), vec![0.0; d]);
                for k in (0..around.squares().len()).filter(|&k| live[row] && around.squares()[k] < range * range) {
                    (0..d).for_each(|axis| side[axis] = -around.gaps(axis)[k]);
                    let ahead = dot(&side, &heading);
                    side.iter_mut().zip(&heading).for_each(|(side, x)| *side -= ahead * x);
                    let (aside, place) =
                        (length(&side).max(f64::MIN_POSITIVE), |x: f64| (ASIDE as f64 * x / range) as usize);
                    let cell = place(ahead + range).min(2 * ASIDE - 1) * ASIDE + place(aside).min(ASIDE - 1);
                    counts[cell] += 1;
                    for (axis, line) in values.chunks_exact_mut(2 * CELLS).enumerate() {
                        line[cell] += if candidate.speed.is_none() { (weight * heading[axis]) as f32 } else { 0.0 };
                        line[CELLS + cell] += (weight * side[axis] / aside) as f32;
                    }
                }
            },
        );
        drop(rows);
        let residuals = Vec::from_iter(numbers.iter().flat_map(|row| &self.residuals[row * d..][..d]).copied());
        if let Some(drive) = candidate.drive.filter(|_| candidate.is_driven()) {
            let series = Series { sample, live: &live, residuals: &residuals };
            table = Drive { fixed_length: false, ..drive }.filter(series).apply(&table, sample, &live);
        }

        let equations = Equations::new(table, None, residuals, live);
        let normal = equations.normal(equations.all());
        let white = self.noise.whitener((sample, &equations), &equations.y, &normal.square, candidate.lags())?;
        let (seen, data) = (&white * &normal.gram, &white * &normal.data);
        let solver = Cholesky::new(gram(seen.as_ref()).as_ref())?;
        let (more, covariance) = (
            solver.solve((seen.transpose() * &data).as_mat()),
            solver.solve(Mat::identity(2 * CELLS, 2 * CELLS).as_ref()),
        );
        let is_shown = |cell: usize| counts.iter().map(|own| own[cell]).sum::<usize>() >= ENOUGH;

        let fitted = |cell: usize, part: usize| {
            let along = |first: usize| {
                (0..POINTS).map(move |k| range / ASIDE as f64 * (first as f64 + (k as f64 + 0.5) / POINTS as f64))
            };
            let points = along(cell / ASIDE).flat_map(|x| along(cell % ASIDE).map(move |y| [x - range, y]));
            let weight = |z: &[f64; 2]| {
                if length(z) < range {
                    force.density.at(length(z)) * z[1].powi(d as i32 - 2) / length(z).powi(d as i32 - 1)
                } else {
                    0.0
                }
            };
            let value = |z: &[f64; 2]| force.at(length(z), &self.joint.mean) * z[part] / length(z);
            points.clone().map(|z| weight(&z) * value(&z)).sum::<f64>()
                / points.map(|z| weight(&z)).sum::<f64>().max(f64::MIN_POSITIVE)
        };
        let picture = |part: usize| {
            let at = |cell: usize| {
                let k = part * CELLS + cell;
                let [value, sd] =
                    [fitted(cell, part) + more[(k, 0)], covariance[(k, k)].sqrt()].map(|own| own * self.force_unit());
                (is_shown(cell) && sd.is_finite()).then_some(crate::Estimate { value, sd })
            };
            (0..2 * ASIDE).map(|ahead| (0..ASIDE).map(|aside| at(ahead * ASIDE + aside)).collect()).collect()
        };
        let edges = |from: i32| (from..=ASIDE as i32).map(|k| range * f64::from(k) / ASIDE as f64).collect();
        let map = ForceMap {
            ahead: edges(-(ASIDE as i32)),
            aside: edges(0),
            speeding: if candidate.speed.is_none() { picture(0) } else { Vec::new() },
            turning: picture(1),
        };
        let (chi, freedom) = (data.squared_norm_l2(), data.nrows().max(1) as f64);
        let more: Col<f64> = more.col(0).to_owned();
        let size =
            squares(&equations.x.times(&more, equations.all())) / sample.len() as f64 * (1.0 - freedom / chi).max(0.0);
        let pairs =
            squares(&self.equations.x.times(&self.of_pairs(), self.equations.all())) / self.setting.sample.len() as f64;
        Ok(Some((map, Anisotropy { deviations: deviations(chi, freedom), share: size / (size + pairs) })))
    }
}
