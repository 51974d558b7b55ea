//! The terms of an agent's force, and their columns. Lengths are in typical steps, and times in frames.

use std::ops::Range;
use std::sync::Mutex;

use faer::Col;

use super::Tracks;
use super::candidate::Candidate;
use super::knots::Knots;
use super::sample::Sample;
use super::scene::{Neighbourhood, Scene, State};
use super::sums::PairSums;
use super::survey::{Survey, density};
use super::table::Table;
use crate::base::vector::length;
use crate::basis::PairDensity;
use crate::{Confinement, Error, Result};

/// The most cells that a curve of the speed or of the distance from a centre has.
const OWN_CELLS: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Term {
    /// φ and ψ, for the species of the one that feels and of the one that is felt.
    Force([usize; 2]),
    Alignment([usize; 2]),
    /// f(|V|).
    Speed,
    /// V′ about a centre.
    Well,
}

/// A term that is made of splines.
pub(super) struct Curve {
    pub term: Term,
    pub knots: Knots,
    pub density: PairDensity,
    pub columns: Range<usize>,
}

pub(super) struct Layout {
    pub neighbourhood: Neighbourhood,
    /// Those of pairs come first.
    pub curves: Vec<Curve>,
    /// The columns after those of the curves: of the friction, and the first of the drift.
    pub friction: Option<usize>,
    pub drift: Option<usize>,
    pub width: usize,
    pub centre: Vec<f64>,
    /// How many an agent feels, on average.
    pub partners: f64,
}

impl Curve {
    /// Its value under the coefficients of all columns.
    pub fn at(&self, r: f64, coefficients: &Col<f64>) -> f64 {
        let (first, values) = self.knots.values(r);
        (0..4).map(|k| values[k] * coefficients[self.columns.start + first + k]).sum()
    }
}

impl Layout {
    /// With so many cells for each curve of pairs.
    pub fn new(tracks: &Tracks, candidate: &Candidate, survey: &Survey, cells: usize) -> Result<Self> {
        let (model, neighbourhood, kinds) = (candidate.model, candidate.neighbourhood, tracks.kinds());
        let (partners, longest) = (survey.partners, survey.distances.iter().flatten().copied().fold(0.0, f64::max));
        if longest == 0.0 {
            return Err(Error::new("no particle ever feels another", "Give a longer --cutoff or a wider --view"));
        }
        // Cells widen from about the distance of the nearest few, towards that of the typical partner.
        let knee = 2.0 * (survey.radius(partners.min(2.0) / 2.0) * survey.radius(partners / 2.0)).sqrt();
        let top = neighbourhood.cutoff.filter(|_| neighbourhood.nearest.is_none()).unwrap_or(longest);
        // Few cells must be nearly even, or they could not hold a straight line.
        let radial = Knots { top, knee: knee.max(2.0 * top / cells as f64), cells };
        let centre = model
            .centre
            .or(model.arena.map(|own| own.centre))
            .map_or_else(|| middle(tracks), |own| own.coordinates().to_vec());

        let mut curves = Vec::<Curve>::new();
        let mut add = |term: Term, knots: Option<Knots>, values: &[f64], factor: f64| {
            let Some(density) = density(values, knots.map(|own| own.top), factor) else { return };
            let top = density.quantile(0.9999);
            let knots = knots.unwrap_or(Knots { top, knee: 10.0 * density.quantile(0.5), cells: cells.min(OWN_CELLS) });
            let first = curves.last().map_or(0, |own| own.columns.end);
            curves.push(Curve { term, knots, density, columns: first..first + knots.len() });
        };
        for term in [Term::Force, Term::Alignment].into_iter().take(1 + usize::from(model.alignment)) {
            for (pair, distances) in survey.distances.iter().enumerate() {
                add(term([pair / kinds, pair % kinds]), Some(radial), distances, survey.factor);
            }
        }
        let mut add_own = |term: Term, value: &dyn Fn(usize) -> f64| {
            let values = Vec::from_iter(tracks.spread([0, 1]).map(value));
            add(term, None, &values, tracks.len() as f64 / values.len() as f64);
        };
        let changes_speed = model.inertial && candidate.speed.is_none();
        if changes_speed && model.propulsion {
            add_own(Term::Speed, &|slot| length(tracks.step(slot)));
        }
        if model.confinement == Confinement::Radial {
            add_own(Term::Well, &|slot| crate::frame::squared_distance(tracks.position(slot), &centre).sqrt());
        }

        let end = curves.last().map_or(0, |own| own.columns.end);
        let friction = (changes_speed && !model.propulsion).then_some(end);
        let drift = (model.confinement == Confinement::Drift).then_some(end + friction.iter().len());
        let width = end + friction.iter().len() + drift.iter().len() * tracks.dimension;
        Ok(Self { neighbourhood, curves, friction, drift, width, centre, partners })
    }

    /// The curves of pairs.
    pub fn pairs(&self) -> impl Iterator<Item = &Curve> {
        self.curves.iter().filter(|own| matches!(own.term, Term::Force(_) | Term::Alignment(_)))
    }

    pub fn aligns(&self) -> bool {
        self.pairs().any(|own| matches!(own.term, Term::Alignment(_)))
    }

    /// The first column after theirs.
    pub fn pairs_end(&self) -> usize {
        self.pairs().last().map_or(0, |own| own.columns.end)
    }

    /// The first column after all curves.
    pub fn curves_end(&self) -> usize {
        self.curves.last().map_or(0, |own| own.columns.end)
    }

    /// Without its other terms.
    pub fn of_pairs(mut self) -> Self {
        self.curves.truncate(self.pairs().count());
        Self { friction: None, drift: None, width: self.pairs_end(), ..self }
    }

    pub fn curve(&self, term: Term) -> Option<&Curve> {
        self.curves.iter().find(|own| own.term == term)
    }

    /// What each column adds to the motion of each row, in this state.
    pub fn columns(&self, tracks: &Tracks, sample: &Sample, state: State) -> Table {
        let (d, aligns) = (tracks.dimension, self.aligns());
        let starts =
            self.curves[1..].iter().map(|own| own.columns.start).chain(self.friction).chain(self.drift).collect();
        let mut table = Table { starts, ..Table::zeros(sample.len(), d, self.width) };
        // Each row is written once, by whichever thread has its frame.
        let rows = Vec::from_iter(table.values.chunks_exact_mut(d * self.width).map(Mutex::new));
        let start = || PairSums::new(self.curves[0].knots, if aligns { 2 * d } else { d }, tracks.kinds());
        sample.visit(tracks, (state, self.neighbourhood), start, |sums, row, scene, around| {
            sums.gather(scene, around);
            let weight = self.neighbourhood.weight(around.squares().len(), scene.frame.len()) as f32;
            self.write(scene, around.particle, sums, weight, &mut rows[row].lock().expect("no writer panics"));
        });
        drop(rows);
        table
    }

    fn write(&self, scene: &Scene, particle: usize, sums: &PairSums, weight: f32, row: &mut [f32]) {
        let (velocity, kind) = (scene.velocity(particle), usize::from(scene.kinds[particle]));
        let along = |curve: &Curve, vector: &[f64], row: &mut [f32]| {
            let size = length(vector);
            let (first, values) = curve.knots.values(size);
            for (line, x) in row.chunks_exact_mut(self.width).zip(vector).filter(|_| size > 0.0) {
                (0..4).for_each(|k| line[curve.columns.start + first + k] = (values[k] * x / size) as f32);
            }
        };
        for curve in &self.curves {
            match curve.term {
                Term::Force([own, other]) | Term::Alignment([own, other]) if own == kind => {
                    let first = if matches!(curve.term, Term::Force(_)) { 0 } else { velocity.len() };
                    for (channel, line) in (first..).zip(row.chunks_exact_mut(self.width)) {
                        sums.copy(channel, other, weight, &mut line[curve.columns.clone()]);
                    }
                }
                Term::Force(_) | Term::Alignment(_) => {}
                Term::Speed => along(curve, velocity, row),
                Term::Well => {
                    let offsets = self.centre.iter().zip(scene.frame.position(particle)).map(|(centre, x)| centre - x);
                    let mut inwards = Vec::from_iter(offsets);
                    scene.frame.cell().inspect(|cell| cell.wrap(&mut inwards));
                    along(curve, &inwards, row);
                }
            }
        }
        for (axis, line) in row.chunks_exact_mut(self.width).enumerate() {
            self.friction.inspect(|&column| line[column] = -velocity[axis] as f32);
            self.drift.inspect(|column| line[column + axis] = 1.0);
        }
    }
}

/// The mean position.
pub(super) fn middle(tracks: &Tracks) -> Vec<f64> {
    let slots = tracks.spread([0, 0]);
    let mean = |axis| slots.clone().map(|slot| tracks.position(slot)[axis]).sum::<f64>() / slots.clone().count() as f64;
    (0..tracks.dimension).map(mean).collect()
}
