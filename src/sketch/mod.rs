//! The sums that frames leave behind. They are all that the solver sees, and their size does not grow with the
//! number of frames or particles.
//!
//! A sketch is a short list of *segments*. Each has its own grid and time spacing, so a cloud may grow or shrink
//! without bound, and splits its sums into *blocks* of time, whose scatter measures the noise.

mod block;
mod plan;
mod quadrature;
mod scope;
mod segment;
mod sketcher;
mod steps;
mod stretch;

pub(crate) use block::{Block, Blocking, Key};
pub(crate) use scope::Scope;
pub(crate) use segment::Segment;
pub use sketcher::Sketcher;
pub(crate) use steps::Steps;

use crate::{Census, Coupling, Data, Error, Model, Result};

/// What a [`Sketcher`] has gathered: ready to [merge](Self::merge) with others, or to [solve](Self::solve).
#[derive(Debug, Clone)]
pub struct Sketch {
    pub(crate) model: Model,
    pub(crate) census: Census,
    pub(crate) segments: Vec<Segment>,
    pub(crate) blocking: Blocking,
    pairs: u64,
}

impl Sketch {
    fn new(model: Model) -> Self {
        Self { model, census: Census::default(), segments: Vec::new(), blocking: Blocking::default(), pairs: 0 }
    }

    /// A summary of the frames behind the sketch.
    pub fn data(&self) -> Data {
        Data { pairs: Some(self.pairs), ..self.census.data() }
    }

    /// Adds the runs of another sketch of the same model. After an error, this sketch is unchanged.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        if self.model != other.model {
            return Err(Error::new(
                "the sketches differ in their sampling, coupling or cutoff",
                "Gather both with the same model",
            ));
        }
        let earlier_runs = self.census.runs();
        self.census.merge(&other.census)?;
        self.pairs += other.pairs;
        self.reblock(self.blocking.max(other.blocking));
        for theirs in &other.segments {
            let at = self.segment(theirs.scope, theirs.pace, theirs.turnover);
            self.segments[at].add(theirs, |key| self.blocking.rekey(key, other.blocking, earlier_runs));
        }
        Ok(())
    }

    pub(crate) fn coupling(&self) -> Coupling {
        self.model.coupling_in(self.census.is_periodic())
    }

    /// The segment for frames of this kind, which is new if none takes them.
    fn segment(&mut self, scope: Scope, pace: f64, turnover: bool) -> usize {
        let found = self.segments.iter().position(|segment| segment.takes(scope, pace, turnover));
        found.unwrap_or_else(|| {
            self.segments.push(Segment::new(scope, pace, turnover));
            self.segments.len() - 1
        })
    }

    /// The block for the `index`-th frame or interval of a run.
    fn block(&mut self, segment: usize, run: u64, index: u64) -> &mut Block {
        self.reblock(self.blocking.max(Blocking::holding(index)));
        self.segments[segment].block(self.blocking.key(run, index))
    }

    fn reblock(&mut self, coarser: Blocking) {
        let finer = std::mem::replace(&mut self.blocking, coarser);
        if finer != coarser {
            self.segments.iter_mut().for_each(|segment| segment.rekey(|key| coarser.rekey(key, finer, 0)));
        }
    }
}
