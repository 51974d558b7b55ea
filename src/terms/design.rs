//! A model as the list of terms with which some frames are measured.

use serde::{Deserialize, Serialize};

use super::{AnyTerm, Bonds, Coulomb, Field, Layout, Move, Scales, Setting, Span, Taper, Term, Tracking};
use crate::base::Symmetric;
use crate::basis::Splines;
use crate::{Frame, Model, Point};

/// Frames that need new terms.
pub(crate) struct Request<'a> {
    pub model: Model,
    pub scales: Scales,
    /// One of them, and its centre of mass.
    pub frame: &'a Frame,
    pub centre: &'a [f64],
    pub tracking: Tracking,
    pub species: &'a [String],
}

/// With several species, the particles of each have the whole row to themselves, and so their own A, D and E.
/// A molecule may hold several species, so all molecules share one row, with columns for each two species.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Design {
    /// The first is the radial pair force.
    pub terms: Vec<AnyTerm>,
    pub cutoff: Option<f64>,
    /// Empty if the particles have none.
    pub species: Vec<String>,
    pub tracking: Tracking,
    /// Particles where it is zero exert forces, but their own motion is not used.
    pub taper: Option<Taper>,
    /// Whether the pair force is divided by the number of neighbours. There is then a taper too, if only a flat one.
    pub averaged: bool,
    /// That of a well, if it is not the origin. Only measuring needs it, so a sketch does not save it here.
    pub centre: Option<Point>,
    pub layout: Layout,
}

impl Request<'_> {
    /// Whether the forces cannot be their own test functions.
    pub fn is_tapered(&self) -> bool {
        self.model.is_bounded() || self.model.is_averaged()
    }
}

impl Design {
    /// `None` if there is no distance to cover.
    pub fn new(request: &Request) -> Option<Self> {
        let Request { model, scales, frame, tracking, .. } = *request;
        let taper = request.is_tapered().then(|| Taper::new(model, frame.dimension, scales.cutoff, scales.diameter));
        let of = |terms| Self::of(terms, scales.cutoff, request.species.to_vec(), tracking, taper, model.is_averaged());
        (scales.span() > 0.0).then(|| Self { centre: model.centre, ..of(AnyTerm::all(request)) })
    }

    /// With the moves that these terms need.
    pub fn of(
        terms: Vec<AnyTerm>,
        cutoff: Option<f64>,
        species: Vec<String>,
        tracking: Tracking,
        taper: Option<Taper>,
        averaged: bool,
    ) -> Self {
        let (kinds, is_molecular) = (species.len().max(1), terms.iter().any(|term| term.get::<Bonds>().is_some()));
        let sources = if is_molecular { Symmetric::entries_of(kinds) } else { kinds };
        let layout = Layout::new(&terms, sources, &[], taper.is_some() && !tracking.stands_alone());
        let design = Self { terms, cutoff, species, tracking, taper, averaged, centre: None, layout };
        let needs_work = design.kinds() > 1 || !design.without_energy().is_empty();
        design.with_moves(&tracking.moves(averaged, needs_work))
    }

    pub fn with_moves(self, moves: &[Move]) -> Self {
        Self { layout: Layout::new(&self.terms, self.layout.sources(), moves, self.layout.has_tests()), ..self }
    }

    pub fn without_probes(mut self) -> Self {
        self.terms.iter_mut().for_each(|term| term.drop_probes());
        let moves = self.layout.own_moves();
        self.with_moves(&moves)
    }

    /// Whether it still serves frames of these scales, about this centre.
    pub fn covers(&self, scales: Scales, centre: &[f64]) -> bool {
        let own = scales.under(self.cutoff);
        scales.accepts(self.cutoff) && self.terms.iter().all(|term| term.covers(&own, centre))
    }

    /// Whether it has the terms that the molecules and the charges of a frame call for, and no others.
    pub fn suits(&self, model: Model, frame: &Frame) -> bool {
        self.has::<Bonds>() == frame.molecules().is_some() && self.has::<Coulomb>() == Coulomb::serves(model, frame)
    }

    pub fn has<T: Term>(&self) -> bool {
        self.terms.iter().any(|term| term.get::<T>().is_some())
    }

    /// How many species it tells apart.
    #[inline]
    pub fn kinds(&self) -> usize {
        self.species.len().max(1)
    }

    /// How many rows there are, each with sums of its own.
    pub fn receivers(&self) -> usize {
        if self.has::<Bonds>() { 1 } else { self.kinds() }
    }

    /// For molecules, the source that holds the pairs of two species.
    #[inline]
    pub fn source_between(&self, [a, b]: [usize; 2]) -> usize {
        Symmetric::entries_of(a.max(b)) + a.min(b)
    }

    /// The species that is pulled and the one that pulls, in a source of a receiver's row.
    pub fn between(&self, receiver: usize, source: usize) -> [usize; 2] {
        let mut pairs = (0..self.kinds()).flat_map(|b| (0..=b).map(move |a| [a, b]));
        pairs.nth(source).filter(|_| self.has::<Bonds>()).unwrap_or([receiver, source])
    }

    pub fn term(&self, span: &Span) -> &dyn Term {
        &*self.terms[span.term]
    }

    /// Those of the radial pair force.
    pub fn splines(&self) -> &Splines {
        self.terms[0].splines().expect("the first term is radial")
    }

    /// The field, and its first column.
    pub fn field(&self) -> Option<(&Field, usize)> {
        self.layout.spans().iter().find_map(|span| Some((self.terms[span.term].get()?, span.columns.start)))
    }

    pub fn is_directed(&self) -> bool {
        self.terms.iter().any(|term| term.is_directed())
    }

    pub fn setting(&self) -> Setting {
        Setting { tracked: self.tracking != Tracking::None, tapered: self.layout.has_tests() }
    }

    /// The force columns whose test function is no gradient.
    pub fn without_energy(&self) -> Vec<usize> {
        let of = |span: &Span| {
            let (term, first) = (self.term(span), span.columns.start);
            span.columns.clone().filter(move |column| !term.has_energy(column - first, self.setting()))
        };
        self.layout.spans().iter().flat_map(of).collect()
    }

    /// Whether some random partners can stand for all.
    pub fn may_sample_partners(&self) -> bool {
        self.cutoff.is_none() && !self.layout.has_tests() && !self.is_directed() && !self.has::<Bonds>()
    }

    /// Whether tiny frames can be added in bulk, which knows only the splines of all pairs of one species.
    pub fn suits_bulk(&self) -> bool {
        self.cutoff.is_none() && self.taper.is_none() && self.layout.pairs().len() == self.splines().len()
    }

    /// How many numbers A has, by which memory goes.
    pub fn entries(&self) -> usize {
        self.receivers() * Symmetric::entries_of(self.layout.width())
    }
}
