//! Where each term's columns lie in a particle's row. This is the only code that adds offsets.
//!
//! ```text
//! | pair terms of source 0 | of source 1 | … | the other terms | moves | the test functions, in the same order |
//! ```
//!
//! Most forces are their own test functions, and the row ends after the moves. Those that cannot be have a second set
//! of columns: tapered at the edges, and not divided by the neighbours.

use std::ops::Range;

use faer::Mat;

use serde::{Deserialize, Serialize};

use super::{AnyTerm, Move};

/// What a column is used for: as a part of the force, or to test the equations with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Force,
    Test,
}

/// The force columns of one term, and for a pair term of one source.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Span {
    /// Its place in the list of terms.
    pub term: usize,
    pub source: Option<usize>,
    pub columns: Range<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layout {
    spans: Vec<Span>,
    /// With their columns. Those that a term reads lie among the forces.
    moves: Vec<(Move, usize)>,
    sources: usize,
    /// Where the pair terms end, all terms, and the moves.
    pairs: usize,
    forces: usize,
    len: usize,
    has_tests: bool,
}

impl Layout {
    /// A source is a species of partner, or for molecules and in the solver a kernel.
    pub fn new(terms: &[AnyTerm], sources: usize, moves: &[Move], has_tests: bool) -> Self {
        let (mut spans, mut read, mut end, mut pairs) = (Vec::new(), Vec::new(), 0, 0);
        let has_span = |term: &AnyTerm, source: Option<usize>| term.len() > 0 && term.is_pair() == source.is_some();
        for source in (0..sources).map(Some).chain([None]) {
            pairs = end;
            for (term, own) in terms.iter().enumerate().filter(|(_, term)| has_span(term, source)) {
                spans.push(Span { term, source, columns: end..end + own.len() });
                read.extend(own.reads().map(|read| (read, end)));
                end += own.len();
            }
        }
        let (len, moves) = (end + moves.len(), read.into_iter().chain(moves.iter().copied().zip(end..)).collect());
        Self { spans, moves, sources, pairs, forces: end, len, has_tests }
    }

    /// In the order of their columns.
    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// The span that a force column lies in, and its number there.
    pub fn locate(&self, column: usize) -> Option<(&Span, usize)> {
        let span = self.spans.iter().find(|span| span.columns.contains(&column))?;
        Some((span, column - span.columns.start))
    }

    /// The place among the spans of the first pair term of a source.
    #[inline]
    pub fn first_span(&self, source: usize) -> usize {
        source * self.spans.partition_point(|span| span.source == Some(0))
    }

    /// The columns of one term. The source matters only for a pair term.
    pub fn term(&self, term: usize, source: usize) -> Range<usize> {
        let own = |span: &&Span| span.term == term && span.source.is_none_or(|own| own == source);
        self.spans.iter().find(own).map_or(0..0, |span| span.columns.clone())
    }

    pub fn sources(&self) -> usize {
        self.sources
    }

    /// The columns of all pair terms of one source.
    #[inline]
    pub fn source(&self, source: usize) -> Range<usize> {
        source * self.pairs / self.sources..(source + 1) * self.pairs / self.sources
    }

    /// Those of all sources.
    #[inline]
    pub fn pairs(&self) -> Range<usize> {
        0..self.pairs
    }

    /// Those of the other terms.
    pub fn outside(&self) -> Range<usize> {
        self.pairs..self.forces
    }

    /// Those of all terms.
    pub fn forces(&self) -> Range<usize> {
        0..self.forces
    }

    /// Each move with its column. Its entry of D counts the coordinates that move.
    #[inline]
    pub fn moves(&self) -> &[(Move, usize)] {
        &self.moves
    }

    /// The moves that no term reads.
    pub fn own_moves(&self) -> Vec<Move> {
        self.moves.iter().filter(|(_, column)| *column >= self.forces).map(|&(own, _)| own).collect()
    }

    pub fn of(&self, wanted: Move) -> Option<usize> {
        self.moves.iter().find(|(own, _)| *own == wanted).map(|&(_, column)| column)
    }

    /// The forces and the moves.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The whole row.
    pub fn width(&self) -> usize {
        self.len + if self.has_tests { self.forces } else { 0 }
    }

    /// Whether the test functions have columns of their own.
    #[inline]
    pub fn has_tests(&self) -> bool {
        self.has_tests
    }

    /// Where a force column is found in this role.
    #[inline]
    pub fn column(&self, column: usize, role: Role) -> usize {
        if self.has_tests && role == Role::Test { column + self.len } else { column }
    }

    /// For each of some columns, the mean weight that its test function in some role gives to a pair, judged by the
    /// entries of A. Close pairs share their weight, and so have more than distant ones.
    pub fn tested_shares(&self, gram: impl Fn(usize, usize) -> f64, columns: Range<usize>, role: Role) -> Vec<f64> {
        let share = |k: usize| if gram(k, k) > 0.0 { gram(self.column(k, role), k) / gram(k, k) } else { 1.0 };
        columns.map(|k| share(k).clamp(0.0, 1.0)).collect()
    }

    /// Products of the splines of one source, with the first of each made a test function in some role.
    pub fn tested(
        &self,
        products: &Mat<f64>,
        gram: impl Fn(usize, usize) -> f64,
        source: usize,
        role: Role,
    ) -> Mat<f64> {
        let shares = self.tested_shares(gram, self.term(0, source), role);
        Mat::from_fn(products.nrows(), products.ncols(), |k, l| (shares[k] * shares[l]).sqrt() * products[(k, l)])
    }

    /// Whether any column of the row belongs to a pair term.
    pub fn is_pair(&self, column: usize) -> bool {
        column % self.len < self.pairs
    }
}
