//! The terms that cover all segments, with one set of pair splines for each kernel.

use std::ops::Range;

use faer::Mat;

use super::density::Density;
use super::linalg::block_diagonal;
use super::noises::Noises;
use crate::basis::{Grid, Histogram, Splines};
use crate::model::Terms;
use crate::sketch::Block;
use crate::{Confinement, Error, Result, Sampling, Sketch};

/// The finest common grid, in doublings. It is reached when a cloud changes its size some ten-thousandfold.
const MAX_OCTAVES: u32 = 16;
/// The work grows with the cube of the cells of all kernels, and so many take about a minute.
const MAX_CELLS: usize = 1800;

pub(super) struct Common {
    pub terms: Terms,
    /// The laws of the pair distances, and of the distances from the origin under a radial confinement.
    pub pairs: Density,
    pub radii: Option<Density>,
    pub kernels: Vec<Pairing>,
    /// Whether what one species does to another is what that does to it.
    pub reciprocal: bool,
    /// The share of all pairs that lie within the span.
    pub within: f64,
    /// The column of each test function. The first and last spline are not among them: test functions must vanish at
    /// both ends of their span, or D gains boundary terms. φ need not.
    pub rows: Vec<usize>,
    /// The leading rows give the fit, and the others are probes of it.
    pub fitted: usize,
    /// The columns of the outside force.
    pub outside: Range<usize>,
    pub noises: Noises,
}

/// The pairs of one kernel.
pub(super) struct Pairing {
    /// Who is pulled, and who pulls.
    pub between: Option<[String; 2]>,
    pub density: Density,
    /// Their share of the pairs of all kernels.
    pub share: f64,
}

/// A segment's terms, and the sum of its blocks.
type Total<'a> = (&'a Terms, &'a Block);

impl Common {
    pub fn new(all: &[Total], sketch: &Sketch, noises: Noises) -> Result<Self> {
        let pairs =
            density(all, |(terms, total)| Some((terms.pair.grid, total.histograms[0].clone()))).ok_or_else(|| {
                let (cause, remedy) = match sketch.model.is_bounded() {
                    true => (
                        "no two particles come within the cutoff away from the edges",
                        "Check --walls, --window and --cutoff against the units of the positions",
                    ),
                    false => (
                        "no two particles ever come within the cutoff",
                        "Give a longer --cutoff, in the units of the positions, or leave it out",
                    ),
                };
                Error::new(cause, remedy)
            })?;
        let radii = density(all, |(terms, total)| Some((terms.radial.as_ref()?.grid, total.histograms[1].clone())));
        let seen = |(terms, total): &Total| {
            total.histograms[0].0.iter().take(terms.pair.grid.cells()).map(|[count, ..]| count).sum::<f64>()
        };
        let within = all.iter().map(seen).sum::<f64>() / all.iter().map(|(_, total)| total.sizes[2]).sum::<f64>();
        let steps_tell = sketch.census.is_followed() && sketch.model.sampling == Sampling::Trajectory;
        let kernels = pairings(all, &pairs, &sketch.census.species, !steps_tell)?;
        let terms = covering(all, &kernels);

        let occupied = |((first, splines), density): ((usize, &Splines), &Density)| {
            let [low, high] = density.hull().map(|r| splines.grid.locate(r).0);
            first + low.max(1)..first + (high + 4).min(splines.len() - 1)
        };
        let densities = kernels.iter().map(|kernel| &kernel.density).chain(&radii);
        let mut rows: Vec<usize> = terms.curves().zip(densities).flat_map(occupied).collect();
        let odd: Vec<usize> = terms.odd_columns().collect();
        rows.extend(
            (terms.pair_columns().end..terms.between_columns().end)
                .filter(|column| steps_tell || !odd.contains(column)),
        );
        rows.extend(terms.is_inertial().then_some(terms.move_columns().start));
        let (curves, field) = (rows.len(), terms.field_columns());
        let unknown = |column: &usize| terms.field.periodic.get(column - field.start) == Some(&true) && !steps_tell;
        rows.extend(field.clone().filter(|column| !unknown(column)));

        let linear = field.start..field.start + terms.field.periodic.len();
        let (fitted, outside) = match sketch.model.confinement {
            Confinement::None => (curves, field.start..field.start),
            Confinement::Radial => (curves, terms.radial_columns()),
            // Without identities, a drift along a periodic axis or under a taper shows only in the other modes.
            Confinement::Drift
                if linear.clone().any(|column| unknown(&column)) || (terms.has_twins() && !steps_tell) =>
            {
                (rows.len(), linear)
            }
            Confinement::Drift => (curves + linear.len(), linear),
            Confinement::General => (rows.len(), field),
        };
        Ok(Self { terms, pairs, radii, kernels, reciprocal: !steps_tell, within, rows, fitted, outside, noises })
    }

    /// The terms made of splines, each with its first column and the law of its distances: the kernels, and then any
    /// radial confinement.
    pub fn curves(&self) -> impl Iterator<Item = ((usize, &Splines), &Density)> {
        self.terms.curves().zip(self.kernels.iter().map(|kernel| &kernel.density).chain(&self.radii))
    }

    pub fn radial(&self) -> Option<((usize, &Splines), &Density)> {
        self.curves().nth(self.kernels.len())
    }

    /// P: the mean over all pairs of the products of the pair splines. It is zero for angular columns.
    pub fn mass(&self) -> Mat<f64> {
        let parts = self.kernels.iter().map(|kernel| kernel.share * self.terms.pair.products(&kernel.density.nodes));
        let angular = self.terms.angular.map(|angular| Mat::zeros(angular.len(), angular.len()));
        block_diagonal(&parts.chain(angular).collect::<Vec<_>>())
    }

    /// A warning for each pair of species that has no kernel.
    pub fn unmet(&self, species: &[String]) -> Vec<String> {
        let pairs = species.iter().enumerate().flat_map(|(k, a)| species[k..].iter().map(move |b| [a, b]));
        let serves = |kernel: &Pairing, pair| kernel.between.as_ref().is_none_or(|own| own.each_ref() == pair);
        let unmet = pairs.filter(|&pair| !self.kernels.iter().any(|kernel| serves(kernel, pair)));
        unmet.map(|[a, b]| format!("{a:?} never meets {b:?}, so there is no kernel between them")).collect()
    }

    /// The column of the friction, at order 2.
    pub fn friction(&self) -> Option<usize> {
        self.terms.is_inertial().then_some(self.terms.move_columns().start)
    }

    /// The kernel for two of a segment's species; `None` if they never meet.
    pub fn kernel_of(&self, own: &Terms, receiver: usize, source: usize) -> Option<usize> {
        self.kernels.iter().position(|kernel| {
            kernel.between.as_ref().is_none_or(|[a, b]| {
                let names = (&own.sources[receiver], &own.sources[source]);
                names == (a, b) || (self.reciprocal && names == (b, a))
            })
        })
    }
}

/// The distances between two of a segment's species, whichever is pulled.
pub(super) fn between(terms: &Terms, total: &Block, [a, b]: [usize; 2]) -> Histogram {
    let mut both = total.between.get(a * terms.kinds() + b).unwrap_or(&total.histograms[0]).clone();
    total.between.get(b * terms.kinds() + a).filter(|_| a != b).into_iter().for_each(|other| both.add(other, 1.0));
    both
}

fn density(all: &[Total], histogram: impl Fn(&Total) -> Option<(Grid, Histogram)>) -> Option<Density> {
    let part = |part: &Total| histogram(part).map(|(grid, histogram)| (grid, histogram, part.1.samples / part.1.time));
    Some(Density::new(all.iter().filter_map(part).collect())).filter(|density| !density.nodes.is_empty())
}

/// Runs that each have a single species share one kernel, whatever they call it.
fn pairings(all: &[Total], pairs: &Density, species: &[String], reciprocal: bool) -> Result<Vec<Pairing>> {
    if all.iter().all(|(terms, _)| terms.kinds() == 1) {
        return Ok(vec![Pairing { between: None, density: pairs.clone(), share: 1.0 }]);
    }
    if all.iter().any(|(terms, _)| terms.sources.is_empty()) {
        return Err(Error::new(
            "some frames have several species, and others do not say which they have",
            "Give the species of all, or pool them with --species none",
        ));
    }
    let ordered = (0..species.len()).flat_map(|a| (if reciprocal { a } else { 0 }..species.len()).map(move |b| [a, b]));
    let pairing = |pair: [usize; 2]| {
        let density = density(all, |(terms, total)| {
            let [a, b] = pair.map(|k| terms.sources.iter().position(|name| *name == species[k]));
            Some((terms.pair.grid, between(terms, total, [a?, b?])))
        })?;
        let share = density.total() / pairs.total() / if reciprocal || pair[0] == pair[1] { 1.0 } else { 2.0 };
        Some(Pairing { between: Some(pair.map(|k| species[k].clone())), density, share })
    };
    Ok(ordered.filter_map(pairing).collect())
}

fn covering(all: &[Total], kernels: &[Pairing]) -> Terms {
    let (each, samples) =
        (|| all.iter().map(|(terms, _)| *terms), all.iter().map(|(_, total)| total.samples).sum::<f64>());
    let fits = |&octaves: &u32| kernels.len() * Grid { span: 1.0, octaves }.cells() <= MAX_CELLS;
    let finest = (1..=MAX_OCTAVES).rfind(fits).unwrap_or(1);
    let common = |grid: fn(&Terms) -> Option<Grid>| {
        // A rare segment must be covered, but need not be resolved.
        let usual = all
            .iter()
            .filter(|(_, total)| total.samples >= samples / (10 * all.len()) as f64)
            .filter_map(|(terms, _)| grid(terms));
        let (span, unit) =
            (each().filter_map(grid).map(|grid| grid.span).reduce(f64::max)?, usual.map(Grid::unit).reduce(f64::min)?);
        Some(Splines::new(Grid { span, octaves: Grid::resolving(span, span / unit).octaves.min(finest) }))
    };
    let (fullest, _) = all
        .iter()
        .max_by(|a, b| a.0.field.modes.len().cmp(&b.0.field.modes.len()).then(a.1.samples.total_cmp(&b.1.samples)))
        .expect("there are pairs");
    Terms {
        pair: common(|terms| Some(terms.pair.grid)).expect("there are pairs"),
        cutoff: each().filter_map(|terms| terms.cutoff).reduce(f64::max),
        angular: each().filter_map(|terms| terms.angular).max_by(|a, b| a.span.total_cmp(&b.span)),
        radial: common(|terms| Some(terms.radial.as_ref()?.grid)),
        sources: kernels.iter().filter_map(|kernel| Some(kernel.between.as_ref()?.join(" from "))).collect(),
        tracking: each()
            .max_by_key(|terms| terms.move_columns().len())
            .map_or(fullest.tracking, |terms| terms.tracking),
        ..Terms::clone(fullest)
    }
}
