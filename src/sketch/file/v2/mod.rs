//! Opens the sketches and checkpoints of format 2, which were the program's own types in bincode.
//!
//! [`types`] has frozen copies of those. Here their sums are put in today's layout, and [`stream`] does the same for
//! the working state of a checkpoint.

mod stream;
mod types;

use std::sync::Arc;

use faer::Mat;

use super::saved::{Matrix, Saved};
use super::{Checkpointed, config, damaged};
use crate::base::Symmetric;
use crate::basis::Splines;
use crate::frame::motion::Motion;
use crate::sketch::{
    Block, Coefficients, Histograms, MomentCounts, PLANES, Rates, Record, Residual, Segment, StepCounts, StepMoments,
    Steps, Tally,
};
use crate::terms::{Angular, AnyTerm, Design, Field, Friction, Move, Radial, Taper, Tracking, Well};
use crate::{Census, Confinement, Frame, Model, Result, Sketch};

pub(super) fn sketch(body: &[u8]) -> Result<Sketch> {
    match decode(body)? {
        types::Body::Sketch(sketch) => sketch.live(),
        types::Body::Checkpoint(sketcher, _) => Ok(sketcher.live()?.finish()),
    }
}

/// `None` for a finished sketch.
pub(super) fn checkpoint(body: &[u8]) -> Result<Option<(Checkpointed, Vec<u8>)>> {
    let types::Body::Checkpoint(sketcher, label) = decode(body)? else { return Ok(None) };
    // Its sums are of all species together, and new frames would tell them apart.
    let pooled = sketcher.sketch.model.general && sketcher.census.species.len() > 1;
    let sketcher = sketcher.live()?;
    Ok(Some((
        if pooled {
            Checkpointed::Finished(sketcher.finish().into())
        } else {
            Checkpointed::Resumable(sketcher.into())
        },
        label,
    )))
}

fn decode(body: &[u8]) -> Result<types::Body> {
    bincode::serde::decode_from_slice(body, config()).map(|(body, _)| body).map_err(damaged)
}

impl types::Sketch {
    fn live(self) -> Result<Sketch> {
        let types::Model {
            sampling, coupling, cutoff, confinement, general, partners, seed, inertial, stepping, ..
        } = self.model;
        let (walls, window) = (self.model.walls.live()?, self.model.window.live()?);
        let model = Model {
            sampling,
            coupling,
            cutoff,
            confinement,
            general,
            partners,
            seed,
            inertial,
            stepping,
            walls,
            window,
            ..Model::default()
        };
        let segments =
            self.segments.into_iter().map(|segment| segment.live(confinement)).collect::<Result<Vec<_>>>()?;
        let mut sketch = Sketch {
            recognised: self.recognised,
            census: self.census.live()?,
            blocking: self.blocking.live()?,
            records: self.records.map(|record| record.live(&segments))?,
            places: self.places.map(|frame| frame.live(false))?,
            displacements: self.displacements.map(Ok)?,
            longer_cutoff: self.longer_cutoff.map(|longer| longer.live().map(Box::new)).transpose()?,
            notes: self.notes,
            origins: self.origins.live()?,
            periodic: self.periodic,
            pairs: self.pairs,
            bulks: self.bulks,
            previews: self.previews.live()?,
            segments,
            ..Sketch::new(model)
        };
        if general && sketch.census.species.len() > 1 {
            sketch.note(
                "the species are pooled, because the release that made this sketch pooled those of a general kernel",
            );
        }
        Ok(sketch)
    }
}

impl<T> types::Thinned<T> {
    fn map<L>(self, live: impl Fn(T) -> Result<L>) -> Result<crate::sketch::Thinned<L>> {
        let items = self.items.into_iter().map(|(rank, size, item)| Ok((rank, size, live(item)?)));
        Ok(crate::sketch::Thinned::of(items.collect::<Result<_>>()?, self.lowest, self.room))
    }
}

impl types::Census {
    fn live(self) -> Result<Census> {
        let types::Motion { axes, recent, anchors, wander, index, watching, watched, frames, moved, kept, lost } =
            self.motion;
        Ok(Census {
            density: false,
            corners: Default::default(),
            attendance: Default::default(),
            data: self.data.live()?,
            previous: self.previous.map(|frame| frame.live(false).map(Arc::new)).transpose()?,
            spacings: self.spacings.live()?,
            motion: Motion {
                axes: axes.live()?,
                recent,
                anchors,
                wander,
                index,
                watching,
                watched,
                frames,
                moved,
                kept,
                lost,
            },
            edges: self.edges.live()?,
            species: self.species,
        })
    }
}

impl types::Frame {
    fn live(self, pooled: bool) -> Result<Frame> {
        let mut frame = Frame::new(self.time, self.dimension, self.positions)?;
        frame = self
            .species
            .filter(|_| !pooled)
            .into_iter()
            .try_fold(frame, |frame, own| frame.with_species(own.live()?))?;
        frame = self.velocities.into_iter().try_fold(frame, Frame::with_velocities)?;
        frame = self.ids.into_iter().try_fold(frame, Frame::with_ids)?;
        self.cell.into_iter().try_fold(frame, |frame, cell| frame.with_cell(cell.live()?))
    }
}

/// Today's design for some old terms, and how its sums come from theirs.
struct Columns {
    design: Arc<Design>,
    /// For each column of the row, the old one. A move that was not gathered then has none, and no rule reads it.
    old: Vec<Option<usize>>,
    /// The old row: its forces and moves, and all of it.
    len: usize,
    width: usize,
}

impl types::Terms {
    fn live(self, confinement: Confinement) -> Result<Columns> {
        let tracking =
            [Tracking::None, Tracking::Steps, Tracking::Positions, Tracking::Velocities][self.tracking as usize];
        let types::Field { modes, periodic, centre, scale } = self.field;
        let forces = Field::forces_of(confinement, modes.len(), periodic.len());
        let angular =
            |(dimension, span, scale, ends_flat)| AnyTerm::Angular(Angular { dimension, span, scale, ends_flat });
        let terms = [
            Some(AnyTerm::Radial(Radial(Splines::new(self.pair.grid)))),
            self.angular.map(angular),
            self.well.map(|well| AnyTerm::Well(Well(Splines::new(well.grid)))),
            Some(AnyTerm::Field(Field { modes, forces, periodic, centre, scale, boltzmann: false })),
            tracking.stands_alone().then_some(AnyTerm::Friction(Friction { scale })),
        ];
        let (terms, taper) = (terms.into_iter().flatten().collect(), self.taper.live()?.map(Taper));
        let design = Design::of(terms, self.cutoff, self.species, tracking, taper, self.averaged);
        let moves = match tracking {
            Tracking::Steps if design.kinds() == 1 && !design.averaged => vec![Move::Step],
            Tracking::Steps => vec![Move::Step, Move::StepPerNeighbour, Move::LastStep],
            _ => design.layout.own_moves(),
        };
        let (new, old) = (&design.layout, design.clone().with_moves(&moves).layout);
        let moves = new.own_moves().into_iter().map(|own| old.of(own));
        let columns = old.forces().map(Some).chain(moves).chain((old.len()..old.width()).map(Some)).collect();
        Ok(Columns { old: columns, len: old.len(), width: old.width(), design: Arc::new(design) })
    }
}

impl Columns {
    /// Those of a segment without identities, which has no moves and so has kept its columns.
    fn untracked(segments: &[Segment], number: usize) -> Result<Self> {
        let design = Arc::clone(&segments.get(number).ok_or_else(|| damaged("a segment is missing"))?.design);
        let (len, width) = (design.layout.len(), design.layout.width());
        Ok(Self { design, old: (0..width).map(Some).collect(), len, width })
    }

    /// The matrices of the species lay one above the other.
    fn grams(&self, stacked: Matrix, size: usize, old: &[Option<usize>]) -> Result<Vec<Symmetric>> {
        let stacked: Mat<f64> = stacked.live()?;
        if stacked.shape() != (self.design.kinds() * size, size) {
            return Err(damaged("its sums do not fit its terms"));
        }
        let entry = |first: usize, k: usize, l: usize| old[k].zip(old[l]).map_or(0.0, |(k, l)| stacked[(first + k, l)]);
        Ok((0..stacked.nrows())
            .step_by(size)
            .map(|first| Symmetric::from_fn(old.len(), |k, l| entry(first, k, l)))
            .collect())
    }

    /// So did their vectors.
    fn vectors(&self, Matrix(_, stacked): Matrix, size: usize, old: &[Option<usize>]) -> Mat<f64> {
        let entry = |k: usize, kind: usize| old[k].and_then(|k| stacked.get(kind * size + k)).copied().unwrap_or(0.0);
        Mat::from_fn(old.len(), self.design.kinds(), entry)
    }

    fn rates(&self, gram: Matrix, laplacian: Matrix) -> Result<Rates> {
        Ok(Rates {
            gram: self.grams(gram, self.width, &self.old)?,
            laplacian: self.vectors(laplacian, self.width, &self.old),
        })
    }

    fn block(&self, block: types::Block) -> Result<Block> {
        let [samples, time, pairs, sampling, thinning, ends, particles, mean_field, all_pairs] = block.tally;
        let histogram = |term: &AnyTerm| match term.splines() {
            Some(_) => block.histograms[usize::from(!term.is_pair())].clone(),
            None => Vec::new(),
        };
        let by_term = Vec::from_iter(self.design.terms.iter().map(histogram)).live()?;
        Ok(Block {
            integrals: self.rates(block.gram, block.laplacian)?,
            starts: block.starts.map(|(gram, laplacian)| self.rates(gram, laplacian)).transpose()?,
            change: self.vectors(block.change, self.width, &self.old),
            histograms: Histograms { by_term, between: block.between.live()? },
            tally: Tally { samples, time, pairs, sampling, thinning, ends, particles, mean_field, all_pairs },
        })
    }

    /// Their rows had the moves too, which nothing read.
    fn steps(&self, steps: types::Steps) -> Result<Steps> {
        let (forces, size) = (self.design.layout.forces(), self.len + PLANES.len() + 1);
        let plain: Vec<_> = forces.clone().chain(self.len..size).map(Some).collect();
        let later = forces.clone().chain([self.len]).map(|k| Some(size + k));
        let whole: Vec<_> = plain.iter().copied().chain(later).collect();
        let moments = |(products, laplacian, [rows, lagged, lagged_per_time], doubt): (_, _, [f64; 3], _)| {
            Ok(StepMoments {
                products: self.grams(products, size + self.len + 1, &whole)?,
                laplacian: self.vectors(laplacian, self.len, &plain[forces.clone()]),
                counts: MomentCounts { rows, lagged, lagged_per_time, doubt },
            })
        };
        Ok(Steps {
            products: self.grams(steps.products, size, &plain)?,
            counts: StepCounts {
                free: steps.free,
                jerks: steps.jerks[0],
                jerk_count: steps.jerks[1],
                scatter: steps.scatter,
            },
            moments: steps.moments.map(moments).transpose()?,
        })
    }
}

impl types::Segment {
    fn live(self, confinement: Confinement) -> Result<Segment> {
        let columns = self.terms.live(confinement)?;
        let blocks = self.blocks.into_iter().map(|(key, block)| Ok((key.live()?, columns.block(block)?)));
        Ok(Segment {
            pace: self.pace,
            turnover: self.turnover,
            blocks: blocks.collect::<Result<_>>()?,
            steps: columns.steps(self.steps)?,
            windows: self.windows.live()?,
            design: columns.design,
        })
    }
}

impl types::Record {
    /// Each column held the coefficients of all species, that of ν, the change and the degree.
    fn live(self, segments: &[Segment]) -> Result<Record> {
        let (all, segment): (Mat<f64>, _) = (self.residuals.live()?, segments.get(self.segment));
        let design =
            segment.map(|segment| &segment.design).filter(|own| own.kinds() * own.layout.width() + 3 == all.nrows());
        let width = design.ok_or_else(|| damaged("its residuals do not fit its terms"))?.layout.width();
        let (by_c, more) = all.split_at_row(all.nrows() - 3);
        Ok(Record {
            segment: self.segment,
            by_c: (0..by_c.nrows())
                .step_by(width)
                .map(|first| Coefficients(by_c.subrows(first, width).to_owned()))
                .collect(),
            modes: more.col_iter().map(|own| Residual { by_nu: own[0], change: own[1], degree: own[2] }).collect(),
        })
    }
}
