//! The sums of all segments of a sketch, in the columns of one group. They are not yet the equations of any time rule.

use std::collections::BTreeMap;
use std::sync::Arc;

use faer::{Col, Mat};
use rayon::prelude::*;

use super::map::{Map, Projections};
use super::sampling::Seen;
use super::views::Viewed;
use super::{Equations, Missed, SamplingNoise, Unknowns, Variation, View};
use crate::Result;
use crate::base::Tiles;
use crate::sketch::{Block, Key, MomentCounts, Rates, StepCounts, StepLayout, Tally, Windows};
use crate::terms::{Design, Move, Role};

/// What the sums of all groups have in common.
pub(crate) struct Overall {
    /// The mean time between frames, and how many intervals or frames there are.
    pub dt: f64,
    pub samples: f64,
    /// The time integral of the number of coordinates.
    pub coordinates: f64,
    /// What divides ∫A dt into the Ā of the paper, which is for the coupling `mean`.
    pub mean_field: f64,
    /// Σ 4w³·dt² over the pairs of all frames, and Σ 4w²·dt.
    pub stiffness: f64,
    pub pair_weight: f64,
    pub steps: StepCounts,
    pub moments: Option<MomentCounts>,
    pub windows: Windows,
    /// The entry of ∫D dt for the first move, which counts the coordinates whose motion is used.
    moving: f64,
}

pub(crate) struct Sums {
    pub unknowns: Arc<Unknowns>,
    pub overall: Arc<Overall>,
    /// The group's share of the particles.
    pub share: f64,
    pub blocks: BTreeMap<Key, Equations>,
    pub total: Equations,
    pub variation: Arc<Variation>,
    pub sampling: Vec<SamplingNoise>,
    /// ∫ A dt between all columns.
    pub square: Arc<Mat<f64>>,
    /// ∫ D dt of the same. For a move, it counts the coordinates.
    pub laplacian: Col<f64>,
    /// The products of the steps, and where there are moments, theirs and their D.
    pub steps: Arc<Mat<f64>>,
    pub moments: Option<(Mat<f64>, Col<f64>)>,
    /// For each segment of the sketch that is used, and each of its species in the group.
    pub maps: BTreeMap<usize, Vec<Map>>,
}

impl Overall {
    pub(super) fn new<'a>(all: impl Iterator<Item = &'a Viewed<'a>> + Clone, dimension: usize, coupling: f64) -> Self {
        let sum = |term: fn(Tally) -> f64| all.clone().map(|own| own.part.weight * term(own.total.tally)).sum::<f64>();
        let stiffness = |own: Tally| {
            4.0 * own.sampling * (own.sampling / own.pairs.max(f64::MIN_POSITIVE)).sqrt() * own.samples / own.time
        };
        let mut overall = Self {
            dt: sum(|own| own.time) / sum(|own| own.samples),
            samples: all.clone().map(|own| own.total.tally.samples).sum(),
            coordinates: sum(|own| own.particles) * dimension as f64,
            mean_field: sum(|own| own.mean_field) * coupling * coupling,
            stiffness: all.clone().map(|own| stiffness(own.total.tally)).sum(),
            pair_weight: sum(|own| 4.0 * own.sampling * own.samples / own.time),
            steps: StepCounts::default(),
            moments: None,
            windows: Windows::default(),
            moving: 0.0,
        };
        for Viewed { part, total, .. } in all {
            let (segment, layout) = (part.segment, &part.segment.design.layout);
            overall.steps.add(segment.steps.counts);
            segment.steps.moments.iter().for_each(|own| overall.moments.get_or_insert_default().add(own.counts));
            overall.windows.add(&segment.windows);
            let moving = layout.moves().first().map_or(0.0, |&(_, column)| total.integrals.laplacian.row(column).sum());
            overall.moving += part.weight * moving;
        }
        overall
    }
}

impl Sums {
    pub(super) fn new(
        unknowns: &Arc<Unknowns>,
        overall: &Arc<Overall>,
        all: &[(&Viewed, &Projections)],
        view: View,
        missed: Option<&Missed>,
    ) -> Result<Self> {
        let (rows, columns, z) = (unknowns.rows.len(), unknowns.layout.len(), StepLayout::of(&unknowns.layout));
        let (mut variation, mut square) = (Mat::<f64>::zeros(rows, rows), Mat::<f64>::zeros(columns, columns));
        let (mut total, mut laplacian) = (Equations::zeros(rows, columns), Col::<f64>::zeros(columns));
        let (mut steps, mut moments) = (Mat::<f64>::zeros(z.len(), z.len()), None);
        let (mut blocks, mut all_maps) = (BTreeMap::<Key, Equations>::new(), BTreeMap::new());
        for (Viewed { part, blocks: own_blocks, total: own_total }, projections) in all {
            let (design, own_steps) = (&*part.segment.design, &part.segment.steps);
            let map = |receiver| projections.map(design, receiver, unknowns, view, part.weight);
            let (maps, own_z) =
                (Vec::from_iter(unknowns.receivers(design).into_iter().map(map)), StepLayout::of(&design.layout));
            let equations = |rates: &Rates, block: &Block| {
                let gram = |receiver: usize| {
                    let mut gram = rates.gram[receiver].to_dense();
                    missed.inspect(|missed| missed.correct(&mut gram, design, block, receiver, view.tests()));
                    gram
                };
                equations(&maps, gram, &rates.laplacian, block, [rows, columns])
            };
            let mapped = |&(key, block): &(Key, &Block)| (key, equations(&view.rates(block), block));
            for (key, equations) in own_blocks.par_iter().map(mapped).collect::<Vec<_>>() {
                blocks.entry(key).and_modify(|sum| sum.add(&equations)).or_insert(equations);
            }
            total.add(&equations(&own_total.integrals, own_total));
            for map in &maps {
                let mut gram = own_total.integrals.gram[map.receiver].to_dense();
                square += part.weight * map.trial.between(gram.as_ref(), &map.trial);
                missed.inspect(|missed| missed.add_noise(&mut gram, design, own_total, map.receiver, view.tests()));
                variation += map.test.between(gram.as_ref(), &map.test);
                laplacian += part.weight * map.trial.project(own_total.integrals.laplacian.col(map.receiver));
                if unknowns.basis.tracking == crate::terms::Tracking::Steps {
                    steps += map.steps(&own_steps.products[map.receiver], own_z, z);
                }
                if let Some(own) = own_steps.moments.as_ref().filter(|_| view == View::Integrals) {
                    let zeros = || (Mat::<f64>::zeros(z.width(), z.width()), Col::<f64>::zeros(z.forces().end));
                    let (products, curvature) = moments.get_or_insert_with(zeros);
                    *products += map.steps(&own.products[map.receiver], own_z, z);
                    *curvature +=
                        map.trial.corner(own_z.forces().end, z.forces().end).project(own.laplacian.col(map.receiver));
                }
            }
            all_maps.insert(part.number, maps);
        }
        let mut pairs = steps.submatrix_mut(0, 0, z.forces().end, z.forces().end);
        pairs -= overall.steps.scatter * unknowns.mass().corner(z.forces().end, z.forces().end).to_dense();
        // That was the scatter of the force in one frame. The mean of two frames has less, by a quarter of its change.
        if let Some(((missed, (products, _)), counts)) = missed.zip(moments.as_ref()).zip(overall.moments) {
            let changes = products.submatrix(z.change(0), z.change(0), pairs.nrows(), pairs.ncols());
            pairs += missed.scatter_of_changes() / 4.0 * overall.steps.free / counts.rows.max(1.0) * changes;
        }

        let moving = unknowns.layout.moves().first().filter(|_| unknowns.receiver.is_some());
        let share = moving.map_or(1.0, |&(_, column)| laplacian[column] / overall.moving.max(f64::MIN_POSITIVE));
        let mut sampling = Vec::new();
        for (own, _) in all {
            for map in &all_maps[&own.part.number] {
                sampling.extend(sampling_noise(
                    unknowns,
                    &own.part.segment.design,
                    &own.total,
                    map,
                    view.tests(),
                    share,
                )?);
            }
        }
        let (unknowns, overall, variation) = (Arc::clone(unknowns), Arc::clone(overall), Variation::new(variation));
        let (square, steps, maps) = (Arc::new(square), Arc::new(steps), all_maps);
        Ok(Self {
            unknowns,
            overall,
            share,
            blocks,
            total,
            variation,
            sampling,
            square,
            laplacian,
            steps,
            moments,
            maps,
        })
    }

    /// The time integral of the number of the group's coordinates.
    pub fn coordinates(&self) -> f64 {
        self.share * self.overall.coordinates
    }

    /// The same for those that have this move.
    pub fn moving(&self, kind: Move) -> f64 {
        self.unknowns.layout.of(kind).map_or(0.0, |column| self.laplacian[column])
    }

    /// ∫ D dt of a force, where its columns are test functions and no moves.
    pub fn curvature(&self, c: &Col<f64>) -> f64 {
        let (rows, friction) = (self.unknowns.rows.iter(), self.unknowns.layout.of(Move::Velocity));
        rows.zip(self.total.laplacian.iter()).filter(|(k, _)| Some(**k) != friction).map(|(&k, own)| c[k] * own).sum()
    }

    /// Whether only some random partners were used.
    pub fn is_thinned(&self) -> bool {
        self.sampling.iter().any(SamplingNoise::is_thinned)
    }

    /// The sum of a quadratic form on the test functions over the segments' terms.
    pub fn sampled(&self, form: impl Fn(&SamplingNoise) -> Mat<f64>) -> Tiles {
        let mut sum = Tiles::zeros(self.unknowns.rows.len(), self.unknowns.rows.len());
        self.sampling.iter().for_each(|noise| sum.place(noise.first, noise.first, form(noise)));
        sum
    }
}

/// What one block of a segment says, given its A of each receiver and its D in some view.
fn equations(
    maps: &[Map],
    gram: impl Fn(usize) -> Mat<f64>,
    laplacian: &Mat<f64>,
    block: &Block,
    [rows, columns]: [usize; 2],
) -> Equations {
    let of_species = |map: &Map| Equations {
        gram: Arc::new(map.test.between(gram(map.receiver).as_ref(), &map.trial)),
        laplacian: map.test.project(laplacian.col(map.receiver)),
        change: map.test.project(block.change.col(map.receiver)),
        samples: 0.0,
    };
    let sum = maps.iter().map(of_species).reduce(|mut sum, own| {
        sum.add(&own);
        sum
    });
    Equations { samples: block.tally.samples, ..sum.unwrap_or_else(|| Equations::zeros(rows, columns)) }
}

/// That of each term of a distance which one species of a segment has. One that several share is counted with the
/// first.
fn sampling_noise(
    unknowns: &Unknowns,
    design: &Design,
    total: &Block,
    map: &Map,
    role: Role,
    share: f64,
) -> Result<Vec<SamplingNoise>> {
    let (receiver, apart, mut found) = (map.receiver, unknowns.receiver.is_some(), Vec::new());
    let tests = map.test.to_dense();
    for span in design.layout.spans().iter().filter(|span| apart || span.source.unwrap_or(0) >= receiver) {
        let kernel = span.source.map_or(Some(0), |source| unknowns.kernel_of(design, receiver, source));
        let (term, dimension) = (design.term(span), unknowns.basis.dimension);
        let splines = term.splines().or(term.is_pair().then(|| design.splines()));
        let Some((splines, kernel)) = splines.zip(kernel) else { continue };
        let rows = unknowns.rows_of(&unknowns.layout.term(span.term, kernel));
        let first = design.layout.column(span.columns.start, role);
        let tests = (rows.start, tests.submatrix(first, rows.start, term.len(), rows.len()));
        let seen = |distances| Seen { term, dimension, grid: splines.grid, distances };
        found.extend(match span.source {
            Some(source) => {
                let seen = seen(total.histograms.of_species(design.between(receiver, source), design.kinds()));
                SamplingNoise::of_pairs(seen, total.tally, tests, apart && source != receiver)?
            }
            None => {
                let seen = seen(total.histograms.by_term[span.term].clone().scaled(share));
                SamplingNoise::of_particles(seen, total.tally, tests)?
            }
        });
    }
    Ok(found)
}
