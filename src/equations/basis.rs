//! The terms that cover all segments of a sketch, and where they were seen.

use crate::basis::{Grid, Histogram, PairDensity};
use crate::sketch::{Block, Composition};
use crate::terms::{AnyTerm, Design, Move, Setting, Taper, Tracking};
use crate::{Coupling, Error, Known, Result, Sketch};

/// A segment's design, and the sum of its blocks.
pub(super) type Total<'a> = (&'a Design, &'a Block);

pub(crate) struct CommonBasis {
    pub terms: Vec<AnyTerm>,
    pub moves: Vec<Move>,
    pub tracking: Tracking,
    pub setting: Setting,
    pub cutoff: Option<f64>,
    pub coupling: Coupling,
    pub taper: Option<Taper>,
    pub dimension: usize,
    /// ρ̄_T of all pairs, and the share of them that lie within the span.
    pub pairs: PairDensity,
    pub within: f64,
    /// For each term of one particle that is made of splines, the law of its distance.
    pub distances: Vec<Option<PairDensity>>,
    /// Whether what one species does to another is what that does to it.
    pub reciprocal: bool,
    pub composition: Composition,
    pub known: Vec<Known>,
}

impl CommonBasis {
    /// ρ̄_T, or an error if no pair was seen.
    pub(super) fn pairs(all: &[Total], sketch: &Sketch) -> Result<PairDensity> {
        let pairs = density(all, |(design, total)| Some((design.splines().grid, total.histograms.pairs().clone())));
        pairs.ok_or_else(|| match sketch.model.is_bounded() {
            true => Error::new(
                "no two particles come within the cutoff away from the edges",
                "Check --walls, --window and --cutoff against the units of the positions",
            ),
            false => Error::new(
                "no two particles ever come within the cutoff",
                "Give a longer --cutoff, in the units of the positions, or leave it out",
            ),
        })
    }

    /// No term gets more than so many `cells`.
    pub(super) fn new(all: &[Total], sketch: &Sketch, pairs: PairDensity, cells: usize) -> Self {
        let each = all.iter().flat_map(|(design, total)| design.terms.iter().map(|term| (term, total.tally.samples)));
        let mut terms = AnyTerm::covering(&Vec::from_iter(each), Grid::with_cells(cells).octaves);
        terms.iter_mut().for_each(|term| term.adapt(&pairs));
        let distances = |term: &AnyTerm| {
            density(all, |(design, total)| {
                let own = design.terms.iter().position(|own| own.is_like(term) && !own.is_pair())?;
                Some((design.terms[own].splines()?.grid, total.histograms.by_term[own].clone()))
            })
        };
        let seen = |(design, total): &Total| {
            total.histograms.pairs().0.iter().take(design.splines().grid.cells()).map(|[count, ..]| count).sum::<f64>()
        };
        let designs = || all.iter().map(|(design, _)| *design);
        let richest = designs().max_by_key(|design| design.layout.moves().len()).expect("there are pairs");
        let (usual, _) =
            all.iter().max_by(|a, b| a.1.tally.samples.total_cmp(&b.1.tally.samples)).expect("there are pairs");
        Self {
            distances: terms.iter().map(distances).collect(),
            terms,
            moves: richest.layout.own_moves(),
            tracking: richest.tracking,
            setting: Setting { tracked: sketch.is_tracked(), tapered: usual.layout.has_tests() },
            cutoff: designs().filter_map(|design| design.cutoff).reduce(f64::max),
            coupling: sketch.coupling(),
            taper: usual.taper.clone(),
            dimension: sketch.data().dimension,
            pairs,
            within: all.iter().map(seen).sum::<f64>() / all.iter().map(|(_, total)| total.tally.all_pairs).sum::<f64>(),
            reciprocal: sketch.is_reciprocal(),
            composition: sketch.composition.clone(),
            known: sketch.known.clone(),
        }
    }

    /// Those of the radial pair force.
    pub fn splines(&self) -> &crate::basis::Splines {
        self.terms[0].splines().expect("the first term is radial")
    }

    pub fn is_directed(&self) -> bool {
        self.terms.iter().any(|term| term.is_directed())
    }
}

/// The law of some distances over all segments; `None` if there are none.
pub(super) fn density(all: &[Total], histogram: impl Fn(&Total) -> Option<(Grid, Histogram)>) -> Option<PairDensity> {
    let part = |part: &Total| histogram(part).map(|(grid, own)| (grid, own, part.1.tally.samples / part.1.tally.time));
    Some(PairDensity::new(all.iter().filter_map(part).collect())).filter(|density| !density.nodes.is_empty())
}
