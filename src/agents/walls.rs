//! The edges of the space that the agents move in. At a wall their density ends sharply, and they turn inwards more than
//! the model says. At the edge of a view their tracks end.

use faer::Mat;
use rand::RngExt;

use super::Tracks;
use super::candidate::Candidate;
use super::forecast::{COARSE, Forecast};
use super::rules::Setting;
use super::sample::Sample;
use crate::base::linalg::least_squares;
use crate::base::statistics::quantile;
use crate::base::vector::{dot, unit};
use crate::base::{stream, tidy};
use crate::{Bounds, Circle, Model, Result, Walls};

// All of these are tuned: see `tests/fit/flocks.rs`.

/// The rows and the pairs from which a margin is found.
const SIZE: (usize, usize) = (1 << 15, 1 << 21);
/// An edge is sharp if the outermost position in 2000, and that in 100, lie within this share of the width.
const SHARP: f64 = 0.06;
/// The layer next to an edge is this share of the width, or two long steps.
const SHELL: f64 = 0.03;
const OUTERMOST: [f64; 2] = [0.0005, 0.01];
/// No position is left farther beyond an edge than this share of the width, which the options allow.
const BEYOND: f64 = 0.04;
/// A shape is round if its reach in so many directions differs by less than this share of its radius.
const DIRECTIONS: usize = 48;
const ROUND: f64 = 0.02;
/// Standard deviations by which particles turn inwards at a wall, and in each layer that it still acts on.
const TURNING: f64 = 4.5;
const FELT: f64 = 3.0;
/// The layers, each with as many rows. The inner half is never left out.
const LAYERS: usize = 32;
/// At the edge of a view, so many tracks end at least, and this share of all that do.
const ENDING: (usize, f64) = (10, 0.1);

impl Candidate {
    /// With the margin within which its walls act.
    pub fn with_margin(self, tracks: &Tracks) -> Result<Self> {
        if self.model.all_walls().is_none() {
            return Ok(self);
        }
        let setting = Setting { tracks, sample: &Sample::affording(tracks, &self, SIZE.0, SIZE.1), candidate: self };
        Ok(Self { margin: setting.margin(&setting.forecast(COARSE)?), ..self })
    }
}

impl Setting<'_> {
    /// The model with any walls or window that it lacks, by what it leaves of the `live` rows.
    pub fn enclosed(self, residuals: &[f32], live: &[bool]) -> Model {
        let (tracks, mut model) = (self.tracks, self.candidate.model);
        if tracks.dimension > 3 || model.all_walls().is_some() || model.window.is_some() {
            return model;
        }
        let is_wall = |walls: Walls, width: f64| {
            // A false attraction takes up much of the push in a thick layer, but not that on those about to cross.
            let rows = self.inwards(residuals, live, walls);
            let within = |depth: f64| deviations(rows.iter().filter(|own| own.0 < depth).map(|own| own.1));
            [0.0, tracks.unit / 2.0, shell(tracks, width)].into_iter().any(|depth| within(depth) > TURNING)
        };
        if let Some(circle) = circle(tracks).filter(|&own| is_wall(Walls::Circle(own), 2.0 * own.radius)) {
            return model.arena(circle);
        }
        let open = vec![[f64::NEG_INFINITY, f64::INFINITY]; tracks.dimension];
        let (mut walls, mut window) = (open.clone(), open.clone());
        let is_periodic =
            |axis: usize| tracks.frames[0].cell.as_ref().is_some_and(|cell| cell.sides()[axis].is_finite());
        for (axis, side) in
            (0..tracks.dimension).filter(|&axis| !is_periodic(axis)).flat_map(|axis| [(axis, 0), (axis, 1)])
        {
            let sign = [-1.0, 1.0][side];
            let Some([end, width]) = sharp_end(tracks, |x| sign * x[axis]) else { continue };
            let mut alone = open.clone();
            alone[axis][side] = sign * end;
            let Ok(edge) = Bounds::new(&alone).map(Walls::Rectangle) else { continue };
            if ends_tracks(tracks, |x| edge.room(x) < shell(tracks, width)) {
                window[axis][side] = sign * end;
            } else if is_wall(edge, width) {
                walls[axis][side] = sign * end;
            }
        }
        model.walls = Bounds::new(&walls).ok().filter(|_| walls != open);
        // A window that is open on one side has no scale.
        model.window = Bounds::new(&window).ok().filter(|own| own.narrowest().is_finite());
        model
    }

    /// How far from its walls the residuals point inwards, or outwards, as when animals avoid or follow a wall.
    fn margin(self, forecast: &Forecast) -> f64 {
        let mut rows = self
            .candidate
            .model
            .all_walls()
            .map(|walls| self.inwards(&forecast.residuals, &forecast.live, walls))
            .unwrap_or_default();
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        let layers = Vec::from_iter(rows.chunks(rows.len().div_ceil(LAYERS).max(1)).take(LAYERS / 2));
        // A wall may attract from afar and repel from close by, so two layers are judged at once as well.
        let is_felt = |k: usize| {
            let two = layers[k..].iter().take(2).flat_map(|layer| layer.iter());
            [deviations(layers[k].iter().map(|own| own.1)), deviations(two.map(|own| own.1))]
                .iter()
                .any(|own| own.abs() > FELT)
        };
        (0..layers.len()).take_while(|&k| is_felt(k)).last().map_or(0.0, |k| layers[k][layers[k].len() - 1].0)
    }

    /// For each live row, the distance from the walls that it would coast to, and its residual away from them.
    fn inwards(self, residuals: &[f32], live: &[bool], walls: Walls) -> Vec<(f64, f64)> {
        let (tracks, d) = (self.tracks, self.tracks.dimension);
        let coasting = if self.candidate.model.inertial { tracks.unit } else { 0.0 };
        let of_row = |row: usize| {
            let slot = self.sample.slot(row);
            let (x, residual) = (tracks.position(slot), &residuals[row * d..][..d]);
            let moved = Vec::from_iter(x.iter().zip(residual).map(|(x, &own)| x + 1e-3 * tracks.unit * f64::from(own)));
            let ahead = x.iter().zip(tracks.step(slot.max(1) - 1)).map(|(x, step)| x + coasting * step);
            (walls.room(&Vec::from_iter(ahead)), walls.room(&moved) - walls.room(x))
        };
        self.sample.all().filter(|&row| live[row]).map(of_row).collect()
    }
}

/// The depth of the layer next to an edge.
fn shell(tracks: &Tracks, width: f64) -> f64 {
    (2.0 * tracks.stride).max(SHELL * width)
}

/// The sum of some values over its standard deviation, if their signs were chance.
fn deviations(values: impl Iterator<Item = f64>) -> f64 {
    let [sum, squares] = values.fold([0.0; 2], |[sum, squares], own| [sum + own, squares + own * own]);
    sum / squares.sqrt().max(f64::MIN_POSITIVE)
}

/// Where a coordinate ends, as a round number, and its range, if it ends sharply.
fn sharp_end(tracks: &Tracks, coordinate: impl Fn(&[f64]) -> f64) -> Option<[f64; 2]> {
    let mut values = Vec::from_iter(tracks.spread([0, 0]).map(|slot| coordinate(tracks.position(slot))));
    let [outer, inner] = OUTERMOST.map(|share| quantile(&mut values, 1.0 - share));
    let width = outer - quantile(&mut values, OUTERMOST[0]);
    let farthest = (0..tracks.len()).map(|slot| coordinate(tracks.position(slot))).fold(outer, f64::max);
    (outer - inner < SHARP * width).then(|| [rounded_to(outer.max(farthest - BEYOND * width), width), width])
}

/// To about a thousandth of a width.
fn rounded_to(value: f64, width: f64) -> f64 {
    let unit = 10f64.powf(width.log10().floor() - 2.0);
    tidy((value / unit).round() * unit, 12)
}

/// The circle that the positions fill, if they do. In the direction u it reaches to centre·u + radius.
fn circle(tracks: &Tracks) -> Option<Circle> {
    let (d, mut rng) = (tracks.dimension, stream([0; 3]));
    if d == 1 || tracks.largest_cutoff().is_finite() {
        return None;
    }
    let directions = Vec::from_iter((0..DIRECTIONS).map(|_| unit((0..d).map(|_| rng.random_range(-1.0..1.0)))));
    let design = Mat::from_fn(DIRECTIONS, d + 1, |k, axis| directions[k].get(axis).copied().unwrap_or(1.0));
    let reach = |k: usize| {
        tracks.spread([0, 0]).map(|slot| dot(tracks.position(slot), &directions[k])).fold(f64::MIN, f64::max)
    };
    let reaches = Mat::from_fn(DIRECTIONS, 1, |k, _| reach(k));
    let found = least_squares(design.as_ref(), reaches.as_ref(), 0.0);
    let (misfit, radius) = ((design * &found - reaches).norm_l2() / (DIRECTIONS as f64).sqrt(), found[(d, 0)]);
    let centre = Vec::from_iter((0..d).map(|axis| rounded_to(found[(axis, 0)], radius)));
    let [radius, _] = sharp_end(tracks, |x| crate::frame::squared_distance(x, &centre).sqrt())?;
    Circle::new(&centre, radius).ok().filter(|_| misfit < ROUND * radius)
}

/// Whether many tracks begin or end in some region while the others go on.
fn ends_tracks(tracks: &Tracks, is_near: impl Fn(&[f64]) -> bool) -> bool {
    let mut ends = Vec::new();
    for (frame, side) in tracks.frames.iter().flat_map(|frame| [(frame, 0), (frame, 1)]) {
        let own = frame.slots.iter().map(|&slot| slot as usize).filter(|&slot| tracks.slots[slot].extent[side] == 0);
        ends.extend(own.clone().filter(|_| 2 * own.clone().count() < frame.slots.len()).take(ENDING.0));
    }
    let near = ends.iter().filter(|&&slot| is_near(tracks.position(slot))).count();
    near >= ENDING.0 && near as f64 > ENDING.1 * ends.len() as f64
}
