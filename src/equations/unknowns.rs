//! The unknowns of one group of kernels, and the test functions whose equations determine them.

use std::sync::Arc;

use faer::{Col, Mat};

use super::basis::{CommonBasis, Total, density};
use crate::base::Tiles;
use crate::basis::PairDensity;
use crate::terms::{Coulomb, Design, Layout, Span, Support, Term};
use crate::{Error, Result, Sketch};

/// The work on a group grows with the cube of the cells of all its kernels. Derived from the time to solve.
const CELLS: usize = 1800;

pub(crate) struct Unknowns {
    pub basis: Arc<CommonBasis>,
    /// The species that the kernels pull; `None` if the group has those of all.
    pub receiver: Option<String>,
    pub kernels: Vec<Pairing>,
    /// Its sources are the kernels.
    pub layout: Layout,
    /// The column of each test function. The leading ones give the fit, and the others are probes of it.
    pub rows: Vec<usize>,
    pub fitted: usize,
    /// The coefficients of the known part of the force, if there is one.
    pub known: Option<Col<f64>>,
}

/// The pairs of one kernel.
#[derive(Clone)]
pub(crate) struct Pairing {
    /// Who is pulled, and who pulls.
    pub between: Option<[String; 2]>,
    pub density: PairDensity,
    /// Their share of the pairs of all kernels.
    pub share: f64,
}

impl Unknowns {
    /// One group for each species that is pulled, or one for all if the kernels are reciprocal.
    pub(super) fn groups(all: &[Total], sketch: &Sketch) -> Result<Vec<Arc<Self>>> {
        let (pairs, reciprocal) = (CommonBasis::pairs(all, sketch)?, sketch.is_reciprocal());
        let kernels = pairings(all, &pairs, &sketch.census.species, reciprocal)?;
        let receiver = |kernel: &Pairing| kernel.between.as_ref().filter(|_| !reciprocal).map(|[a, _]| a.clone());
        let groups: Vec<&[Pairing]> = kernels.chunk_by(|a, b| receiver(a) == receiver(b)).collect();
        let largest = groups.iter().map(|group| group.len()).max().unwrap_or(1);
        let basis = Arc::new(CommonBasis::new(all, sketch, pairs, CELLS / largest));
        groups.into_iter().map(|group| Self::new(&basis, receiver(&group[0]), group.to_vec()).map(Arc::new)).collect()
    }

    fn new(basis: &Arc<CommonBasis>, receiver: Option<String>, kernels: Vec<Pairing>) -> Result<Self> {
        let layout = Layout::new(&basis.terms, kernels.len(), &basis.moves, false);
        let unknowns =
            Self { basis: Arc::clone(basis), receiver, kernels, layout, rows: Vec::new(), fitted: 0, known: None };
        let (mut rows, mut probes) = (Vec::new(), Vec::new());
        for span in unknowns.layout.spans() {
            let tests = unknowns.term(span).tests(unknowns.support(span));
            rows.extend(tests.fitted.iter().map(|column| span.columns.start + column));
            probes.extend(tests.probes.iter().map(|column| span.columns.start + column));
        }
        Ok(Self { fitted: rows.len(), rows: [rows, probes].concat(), known: unknowns.nearest_to_known()?, ..unknowns })
    }

    pub fn term(&self, span: &Span) -> &dyn Term {
        &*self.basis.terms[span.term]
    }

    pub fn support(&self, span: &Span) -> Support<'_> {
        let own = span.source.map(|kernel| &self.kernels[kernel].density).or(self.basis.distances[span.term].as_ref());
        Support { distances: own.unwrap_or(&self.basis.pairs), setting: self.basis.setting }
    }

    /// Each kernel, with the first column of its splines.
    pub fn curves(&self) -> impl Iterator<Item = (usize, &Pairing)> {
        self.kernels.iter().enumerate().map(|(number, kernel)| (self.layout.source(number).start, kernel))
    }

    /// The span of the first term of this kind.
    pub fn span_of<T: Term>(&self) -> Option<&Span> {
        self.layout.spans().iter().find(|span| self.basis.terms[span.term].get::<T>().is_some())
    }

    /// Coulomb's term, and its first column.
    pub fn coulomb(&self) -> Option<(&Coulomb, usize)> {
        self.layout.spans().iter().find_map(|span| Some((self.basis.terms[span.term].get()?, span.columns.start)))
    }

    /// P of (5.4): the mean over all pairs of the products of the radial splines. It is zero for the other columns.
    pub fn mass(&self) -> Tiles {
        let mut mass = Tiles::zeros(self.layout.len(), self.layout.len());
        for (first, kernel) in self.curves() {
            mass.place(first, first, kernel.share * self.basis.splines().products(&kernel.density.nodes));
        }
        mass
    }

    /// What the group adds to the mean square of the pair force.
    pub fn mean_square(&self, c: &Col<f64>) -> f64 {
        c.transpose() * self.mass().apply(c.as_ref())
    }

    /// Some functions, given by their coefficients from a column on, as columns of the test functions.
    pub fn as_tests(&self, first: usize, functions: &Mat<f64>) -> Mat<f64> {
        let own = |row: usize| self.rows[row].checked_sub(first).filter(|&k| k < functions.nrows());
        Mat::from_fn(self.rows.len(), functions.ncols(), |row, l| own(row).map_or(0.0, |k| functions[(k, l)]))
    }

    /// The rows of the test functions of some columns, which are all fitted.
    pub fn rows_of(&self, columns: &std::ops::Range<usize>) -> std::ops::Range<usize> {
        let before = |column: usize| self.rows[..self.fitted].partition_point(|&own| own < column);
        before(columns.start)..before(columns.end)
    }

    /// The species of a segment whose sums belong to this group.
    pub(super) fn receivers(&self, design: &Design) -> Vec<usize> {
        let belongs = |&kind: &usize| self.receiver.as_ref().is_none_or(|name| *name == design.species[kind]);
        (0..design.receivers()).filter(belongs).collect()
    }

    /// The kernel for a source in the row of a segment's receiver; `None` if the group has none.
    pub(super) fn kernel_of(&self, design: &Design, receiver: usize, source: usize) -> Option<usize> {
        let [receiver, source] = design.between(receiver, source);
        self.kernels.iter().position(|kernel| {
            kernel.between.as_ref().is_none_or(|[a, b]| {
                let names = (&design.species[receiver], &design.species[source]);
                names == (a, b) || (self.basis.reciprocal && names == (b, a))
            })
        })
    }
}

/// Runs that each have a single species share one kernel, whatever they call it.
fn pairings(all: &[Total], pairs: &PairDensity, species: &[String], reciprocal: bool) -> Result<Vec<Pairing>> {
    if all.iter().all(|(design, _)| design.kinds() == 1) {
        return Ok(vec![Pairing { between: None, density: pairs.clone(), share: 1.0 }]);
    }
    if all.iter().any(|(design, _)| design.species.is_empty()) {
        return Err(Error::new(
            "some frames have several species, and others do not say which they have",
            "Give the species of all, or pool them with --species none",
        ));
    }
    let ordered = (0..species.len()).flat_map(|a| (if reciprocal { a } else { 0 }..species.len()).map(move |b| [a, b]));
    let pairing = |pair: [usize; 2]| {
        let density = density(all, |(design, total)| {
            let [a, b] = pair.map(|k| design.species.iter().position(|name| *name == species[k]));
            Some((design.splines().grid, total.histograms.of_species([a?, b?], design.kinds())))
        })?;
        let share = density.total() / pairs.total() / if reciprocal || pair[0] == pair[1] { 1.0 } else { 2.0 };
        Some(Pairing { between: Some(pair.map(|k| species[k].clone())), density, share })
    };
    Ok(ordered.filter_map(pairing).collect())
}
