//! The sums that frames leave behind. They are all that the solver sees, and their size does not grow with the
//! number of frames or particles.
//!
//! A sketch is a short list of *segments*. Each has its own design and time spacing, so a cloud may grow or shrink
//! without bound, and splits its sums into *blocks* of time, whose scatter measures the noise.

mod block;
mod blocking;
mod centre;
mod composition;
mod content;
mod excerpt;
mod file;
mod footage;
mod meter;
mod origin;
mod panel;
mod partings;
mod pass;
mod previews;
mod records;
mod samples;
mod seams;
mod segment;
mod steps;
mod stream;
mod structure;
mod thinned;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use block::{Block, Histograms, Rates, Tally};
pub(crate) use blocking::{Blocking, Key};
pub(crate) use composition::Composition;
use excerpt::Excerpt;
pub(crate) use file::Checkpointed;
pub use file::SKETCH_MAGIC;
pub(crate) use footage::Shot;
pub(crate) use meter::Meter;
use origin::Origin;
pub(crate) use panel::{Observation, STRETCH};
pub(crate) use partings::Partings;
pub(crate) use previews::{Picture, Previews};
pub(crate) use records::{Coefficients, Record, Residual};
pub(crate) use samples::{Sample, Samples};
pub(crate) use seams::Seam;
pub(crate) use segment::{ALIKE, Segment, Windows};
pub(crate) use steps::{MomentCounts, PLANES, StepCounts, StepLayout, StepMoments, Steps};
pub use stream::sketcher::Sketcher;
pub(crate) use structure::{Products, Structure};
use thinned::Thinned;

use crate::repair::Repairs;
use crate::terms::{Design, Tracking};
use crate::{Census, Coupling, Data, Error, Frame, Known, Model, Point, Result, Sampling, Stepping};

/// Rows of residuals that are kept, which give ν to about 1% without identities.
const RECORDED_ROWS: usize = 1 << 14;
/// Displacements that are kept, which give the weighted spectrum of a general kernel to a few percent.
const DISPLACEMENTS: usize = 1 << 15;
/// Remarks that are kept.
const NOTES: usize = 100;
/// Positions that are kept, at which a general confinement is reported.
const PLACES: usize = 1 << 10;

/// What a [`Sketcher`] has gathered: ready to [merge](Self::merge) with others, or to [solve](Self::solve).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sketch {
    pub(crate) model: Model,
    /// Whether the frames were found to be fresh samples, though the model did not say so.
    pub(crate) recognised: bool,
    /// Whether each frame is one update of a stepped model, if the files say.
    pub(crate) is_stepped: Option<bool>,
    pub(crate) census: Census,
    pub(crate) composition: Composition,
    /// The signs of molecules and charges that the frames do not name.
    pub(crate) partings: Partings,
    pub(crate) structure: Structure,
    /// The parts of the force that the study in hand knows.
    #[serde(skip)]
    pub(crate) known: Vec<Known>,
    /// Where the centre of a radial confinement was found, unless that is the origin.
    centre: Option<Point>,
    pub(crate) repairs: Repairs,
    pub(crate) segments: Vec<Segment>,
    pub(crate) seams: Vec<Seam>,
    pub(crate) blocking: Blocking,
    pub(crate) records: Thinned<Record>,
    pub(crate) panel: Thinned<Observation>,
    pub(crate) places: Thinned<Frame>,
    /// For a general kernel, a sample of the pairs: a weight, and up to three coordinates.
    pub(crate) displacements: Thinned<Vec<[f64; 4]>>,
    /// For agents, the frames themselves. Such a sketch has no segments.
    pub(crate) footage: Thinned<Shot>,
    /// For a time course, cells of each frame. Such a sketch has no segments either.
    pub(crate) samples: Samples,
    /// The first frames again with a longer cutoff, to see whether the user's is too short.
    pub(crate) longer_cutoff: Option<Box<Self>>,
    /// What the user was told while the frames were read. A fit repeats it.
    notes: Vec<String>,
    origins: Vec<Origin>,
    periodic: bool,
    pairs: u64,
    bulks: u64,
    pub(crate) previews: Previews,
    pub(crate) excerpt: Excerpt,
}

impl Sketch {
    fn new(model: Model) -> Self {
        Self {
            model,
            recognised: false,
            is_stepped: None,
            census: Census::default(),
            composition: Composition::default(),
            partings: Partings::default(),
            structure: Structure::default(),
            known: Vec::new(),
            centre: None,
            repairs: Repairs::default(),
            seams: Vec::new(),
            segments: Vec::new(),
            blocking: Blocking::default(),
            records: Thinned::new(RECORDED_ROWS),
            panel: Thinned::new(panel::ROOM),
            places: Thinned::new(PLACES),
            displacements: Thinned::new(DISPLACEMENTS),
            footage: Thinned::footage(),
            samples: Samples::default(),
            longer_cutoff: None,
            notes: Vec::new(),
            origins: Vec::new(),
            periodic: false,
            pairs: 0,
            bulks: 0,
            previews: Previews::default(),
            excerpt: Excerpt::default(),
        }
    }

    /// A summary of the frames behind the sketch.
    pub fn data(&self) -> Data {
        Data {
            pairs: (!self.model.is_of_agents() && self.samples.is_empty()).then_some(self.pairs),
            ..self.census.data()
        }
    }

    /// The model that it was gathered for.
    pub fn model(&self) -> Model {
        self.model
    }

    /// Says what happens between two frames, in place of the model. The sums serve either way.
    pub fn assume(&mut self, stepping: Stepping) {
        self.model.stepping = Some(stepping);
    }

    /// Whether this model gathers the same sums, Monte Carlo error aside.
    pub fn is_of(&self, model: Model) -> bool {
        self.model.agrees_with(model, self.periodic)
            && (self.samples.is_empty() || self.model.unconfined == model.unconfined)
    }

    /// What a user should know about the frames behind the sketch.
    pub fn warnings(&self) -> Vec<String> {
        let fresh = "every frame looks like a fresh sample, so they were fitted as with --independent";
        let recognised = Vec::from_iter(self.recognised.then(|| fresh.into()));
        let unused = self.composition.has_unsummed.then(|| "Coulomb's force is not fitted beside the kernels".into());
        [
            self.notes.clone(),
            self.repairs.warnings().collect(),
            self.census.warnings(),
            Vec::from_iter(unused),
            recognised,
        ]
        .concat()
    }

    /// Keeps a remark on the data, such as a reader's warning, for the warnings of its fits.
    pub fn note(&mut self, remark: &str) {
        if self.notes.len() < NOTES && !self.notes.iter().any(|note| note == remark) {
            self.notes.push(remark.into());
        }
    }

    /// Adds another sketch of the same model: other runs, or other slices of the same runs. After an error, this sketch
    /// is unchanged.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        if !self.model.agrees_with(other.model, self.periodic || other.periodic) {
            return Err(Error::new(
                "the sketches differ in their sampling, order, terms, kernel, coupling, cutoff, confinement, walls or window",
                "Gather both with the same model, and with --independent if the frames are fresh samples",
            ));
        }
        if self.model.stepping.zip(other.model.stepping).is_some_and(|(ours, theirs)| ours != theirs) {
            return Err(Error::new("one sketch is of steps and the other of continuous motion", "Fit them separately"));
        }
        let [ours, theirs] = [&*self, other].map(|own| (own.census.frames() > 0).then(|| own.samples.is_empty()));
        if ours.zip(theirs).is_some_and(|(ours, theirs)| ours != theirs) {
            return Err(Error::new(
                "one sketch keeps the cells of a time course, and the other only sums",
                "Gather both with --confinement none, or both without it and from frames of 30 cells or more",
            ));
        }
        let shared = origin::shared_runs(&self.origins, &other.origins)?;
        let earlier_runs = self.census.runs() - shared;
        let was_empty = self.census.frames() == 0;
        self.census.merge(&other.census, shared)?;
        self.merge_centre(other);
        self.composition.merge(&other.composition);
        self.partings.add(other.partings);
        self.structure.merge(&other.structure);
        if was_empty {
            (self.is_stepped, self.excerpt) = (other.is_stepped, other.excerpt.clone());
        } else if self.is_stepped != other.is_stepped && other.census.frames() > 0 {
            self.is_stepped = None;
        }
        if self.origins.first().is_none_or(|ours| other.origins.first().is_some_and(|new| new.source == ours.source)) {
            self.previews.merge(&other.previews);
        }
        self.origins.extend_from_slice(&other.origins);
        self.model.stepping = self.model.stepping.or(other.model.stepping);
        self.model.unconfined &= other.model.unconfined;
        self.periodic |= other.periodic;
        self.recognised |= other.recognised;
        other.notes.iter().for_each(|note| self.note(note));
        self.repairs.merge(&other.repairs);
        self.seams.extend_from_slice(&other.seams);
        self.pairs += other.pairs;
        self.bulks += other.bulks;
        self.reblock(self.blocking.and(other.blocking).and(Blocking::for_runs(self.census.runs())));
        let mut numbers = Vec::new();
        for theirs in &other.segments {
            let at = self.segment(&theirs.design, theirs.pace, theirs.turnover);
            // The blocks of fresh samples are windows and replicates, which mean the same in every run.
            let fresh = self.model.sampling == Sampling::Independent;
            self.segments[at]
                .add(theirs, |key| if fresh { key } else { self.blocking.rekey(key, other.blocking, earlier_runs) });
            numbers.push(at);
        }
        self.records.merge(&other.records, |record| Record { segment: numbers[record.segment], ..record.clone() });
        let renumber = |own: &Observation| Observation {
            segment: numbers[own.segment],
            run: own.run + earlier_runs,
            ..own.clone()
        };
        self.panel.merge(&other.panel, renumber);
        self.footage.merge(&other.footage, |own| Shot { run: own.run + earlier_runs, ..own.clone() });
        self.samples.merge(&other.samples, earlier_runs);
        self.places.merge(&other.places, Clone::clone);
        self.displacements.merge(&other.displacements, Clone::clone);
        match (&mut self.longer_cutoff, &other.longer_cutoff) {
            (Some(ours), Some(theirs)) if ours.model.agrees_with(theirs.model, self.periodic) => ours.merge(theirs)?,
            (None, theirs) => self.longer_cutoff.clone_from(theirs),
            _ => {}
        }
        Ok(())
    }

    pub(crate) fn knowing(self, known: &[Known]) -> Self {
        Self { known: known.to_vec(), ..self }
    }

    /// Whether it was begun with exactly this model.
    fn is_for(&self, model: Model) -> bool {
        // Sums are the same whether or not the user has said that there is no outside force.
        let model = Model {
            unconfined: if self.segments.is_empty() { model.unconfined } else { self.model.unconfined },
            ..model
        };
        self.model == if self.recognised { model.sampling(Sampling::Independent) } else { model }
    }

    pub(crate) fn coupling(&self) -> Coupling {
        self.model.coupling_in(self.periodic || self.has_forces())
    }

    /// Whether it holds stored forces. They are then all that is fitted.
    pub(crate) fn has_forces(&self) -> bool {
        self.segments.iter().any(|segment| segment.design.tracking == Tracking::Forces)
    }

    /// Whether each particle's own motion or force is known, and need not be that of an equilibrium.
    pub(crate) fn is_tracked(&self) -> bool {
        (self.census.is_followed() || self.has_forces()) && self.model.sampling == Sampling::Trajectory
    }

    /// Whether what one species does to another must be taken for what that does to it.
    pub(crate) fn is_reciprocal(&self) -> bool {
        !self.is_tracked() || self.composition.molecules > 0
    }

    /// Whether the slots of the blocks are stretches of time.
    pub(crate) fn is_timed(&self) -> bool {
        self.model.sampling != Sampling::Independent && self.bulks == 0
    }

    /// The segment for frames of this kind, which is new if none takes them.
    fn segment(&mut self, design: &Arc<Design>, pace: f64, turnover: bool) -> usize {
        let found = self.segments.iter().position(|segment| segment.takes(design, pace, turnover));
        found.unwrap_or_else(|| {
            self.segments.push(Segment::new(design, pace, turnover));
            self.segments.len() - 1
        })
    }

    /// The block for the `index`-th frame or interval of a run.
    fn block(&mut self, segment: usize, run: u64, index: u64) -> &mut Block {
        self.reblock(self.blocking.and(Blocking::holding(run, index, &self.segments[segment].design)));
        self.segments[segment].block(self.blocking.key(run, index))
    }

    fn add_bulk(&mut self, design: &Arc<Design>, dt: f64, block: &Block, pairs: u64) {
        let segment = self.segment(design, dt, false);
        self.segments[segment].block(self.blocking.any(self.bulks)).add(block);
        (self.bulks, self.pairs) = (self.bulks + 1, self.pairs + pairs);
    }

    fn reblock(&mut self, coarser: Blocking) {
        let finer = std::mem::replace(&mut self.blocking, coarser);
        if finer != coarser {
            self.segments.iter_mut().for_each(|segment| segment.rekey(|key| coarser.rekey(key, finer, 0)));
        }
    }
}
