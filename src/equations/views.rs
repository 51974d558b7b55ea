//! The sums of a sketch as each time rule reads them.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use rayon::prelude::*;

use super::map::Projections;
use super::select::Part;
use super::sums::{Overall, Sums};
use super::{Missed, Unknowns};
use crate::frame::GAP;
use crate::sketch::{Block, Key, Rates};
use crate::terms::{Design, Move, Role, Tracking};
use crate::{Error, Result, Sampling, Sketch};

/// Rounding aside, A has at least a good part of what each pair adds on its own. With less than this share, the forces
/// cancel. Derived from single precision.
const CANCELLED: f64 = 1e-5;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum View {
    /// A and D integrated over time, or added over frames that stand alone.
    Integrals,
    /// At the start of each step. With identities the forces are then their own test functions.
    Starts,
    /// E changes along a straight step. To first order that weighs A at its start by 3/4, and at its end by 1/4.
    AlongSteps,
    /// Like `Integrals`, with the last step for the velocity.
    SteppedVelocity,
}

/// Makes the sums of each view when they are first asked for.
pub(crate) struct Views<'a> {
    sketch: &'a Sketch,
    /// The parts that hold anything, and how each stands in for the common basis.
    parts: Vec<(&'a Part<'a>, Projections)>,
    groups: Vec<Arc<Unknowns>>,
    missed: Option<&'a Missed>,
    /// What the pair sums are still to be multiplied by.
    coupling: f64,
    made: [OnceCell<Vec<Arc<Sums>>>; 4],
}

/// The blocks of a part that a view can read, and their sum in that view.
pub(super) struct Viewed<'a> {
    pub part: &'a Part<'a>,
    pub blocks: Vec<(Key, &'a Block)>,
    pub total: Block,
}

impl View {
    pub(super) fn tests(self) -> Role {
        if self == Self::Starts { Role::Force } else { Role::Test }
    }

    pub fn velocity(self) -> Move {
        if self == Self::SteppedVelocity { Move::LastStep } else { Move::Velocity }
    }

    /// The block must have what the view needs.
    pub(super) fn rates(self, block: &Block) -> Cow<'_, Rates> {
        match (self, &block.starts) {
            (Self::Starts, Some(starts)) => Cow::Borrowed(starts),
            (Self::AlongSteps, Some(starts)) => {
                let mut rates = Rates::zeros(block.change.nrows(), block.change.ncols());
                [starts, &block.integrals].into_iter().for_each(|end| rates.add(end, 0.5));
                Cow::Owned(Rates { laplacian: block.integrals.laplacian.clone(), ..rates })
            }
            _ => Cow::Borrowed(&block.integrals),
        }
    }

    fn of<'a>(self, part: &'a Part<'a>, sampling: Sampling) -> Viewed<'a> {
        let needs_starts = matches!(self, Self::Starts | Self::AlongSteps);
        let blocks =
            Vec::from_iter(part.blocks.iter().copied().filter(|(_, block)| !needs_starts || block.starts.is_some()));
        let mut total = Block::zeros(&part.segment.design);
        for (_, block) in blocks.iter().filter(|(key, _)| is_plain(*key, sampling)) {
            total.integrals.add(&self.rates(block), 1.0);
            total.change += &block.change;
            total.histograms.add(&block.histograms, 1.0, 1.0);
            total.tally.add(block.tally);
        }
        Viewed { part, blocks, total }
    }
}

/// Of fresh samples, only the first block is a plain sum over time.
fn is_plain(key: Key, sampling: Sampling) -> bool {
    sampling != Sampling::Independent || key == Key { slot: 0, lane: 0 }
}

impl<'a> Views<'a> {
    pub fn new(sketch: &'a Sketch, parts: &'a [Part<'a>], missed: Option<&'a Missed>) -> Result<Self> {
        let mut viewed = Vec::from_iter(parts.iter().map(|part| View::Integrals.of(part, sketch.model.sampling)));
        viewed.retain(|own| own.total.tally.samples > 0.0);
        let totals: Vec<_> = viewed.iter().map(|own| (&*own.part.segment.design, &own.total)).collect();
        let groups = Unknowns::groups(&totals, sketch)?;
        if sketch.model.sampling != Sampling::Independent && groups[0].basis.taper.is_none() && cancel(&totals) {
            return Err(Error::new(
                "the pair forces cancel on every particle, as on a perfect lattice, so nothing shows their size",
                "Give frames in which the particles have left the lattice",
            ));
        }
        let [time, particles] = [|own: &Block| own.tally.time, |own: &Block| own.tally.particles]
            .map(|part| totals.iter().map(|(_, total)| part(total)).sum::<f64>());
        let coupling = if sketch.model.counts_matter() { time / particles } else { 1.0 };
        let project =
            |own: &Viewed<'a>| (own.part, Projections::new(&own.part.segment.design, &groups[0].basis, coupling));
        let views = Self {
            sketch,
            parts: viewed.iter().map(project).collect(),
            groups,
            missed,
            coupling,
            made: Default::default(),
        };
        let all = Vec::from_iter(viewed.iter().zip(views.parts.iter().map(|(_, projections)| projections)));
        let _ = views.made[View::Integrals as usize].set(Self::gather(&views, &all, View::Integrals)?);
        Ok(views)
    }

    /// The plain sums of each group.
    pub fn integrals(&self) -> &[Arc<Sums>] {
        self.made[View::Integrals as usize].get().expect("they were made at once")
    }

    pub fn sums(&self, view: View) -> Result<&[Arc<Sums>]> {
        if let Some(made) = self.made[view as usize].get() {
            return Ok(made);
        }
        // Across a missing frame, a stepped model has taken two steps.
        let shortest = self.parts.iter().map(|(part, _)| part.segment.pace).fold(f64::INFINITY, f64::min);
        let is_stepwise =
            |part: &Part| part.segment.design.tracking != Tracking::None && part.segment.pace < GAP * shortest;
        let usable = self.parts.iter().filter(|(part, _)| view != View::Starts || is_stepwise(part));
        let viewed =
            Vec::from_iter(usable.map(|(part, projections)| (view.of(part, self.sketch.model.sampling), projections)));
        let all = Vec::from_iter(
            viewed
                .iter()
                .map(|(own, projections)| (own, *projections))
                .filter(|(own, _)| own.total.tally.samples > 0.0),
        );
        if all.is_empty() {
            return Err(Error::new(
                "no two frames in a row are one step of a stepped model apart",
                "Leave out --discrete",
            ));
        }
        let sums = self.gather(&all, view)?;
        Ok(self.made[view as usize].get_or_init(|| sums))
    }

    fn gather(&self, all: &[(&Viewed, &Projections)], view: View) -> Result<Vec<Arc<Sums>>> {
        let mut overall = Overall::new(all.iter().map(|(own, _)| *own), self.groups[0].basis.dimension, self.coupling);
        overall.windows.join(&self.sketch.seams);
        let (overall, missed) = (Arc::new(overall), self.missed);
        self.groups.par_iter().map(|unknowns| Sums::new(unknowns, &overall, all, view, missed).map(Arc::new)).collect()
    }
}

fn cancel(totals: &[(&Design, &Block)]) -> bool {
    let alone: f64 =
        totals.iter().map(|(_, total)| total.tally.sampling * total.tally.samples / total.tally.time).sum();
    let diagonal = |(design, total): &(&Design, &Block)| {
        let splines = || (0..design.layout.sources()).flat_map(|source| design.layout.term(0, source));
        total.integrals.gram.iter().flat_map(|gram| splines().map(|k| gram[(k, k)])).sum::<f64>()
    };
    totals.iter().map(diagonal).sum::<f64>() < CANCELLED * alone
}
