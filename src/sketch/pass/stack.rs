//! Puts what was gathered for each species together into the sums of the frame.

use faer::Mat;

use super::rows::Gathered;
use super::{FrameSums, Pass};
use crate::basis::Histogram;
use crate::sketch::{Histograms, Rates};
use crate::terms::{Move, Role};

/// Displacements of a frame that are kept for a general kernel.
const DISPLACEMENTS: usize = 256;

impl Pass<'_> {
    pub(super) fn stack(self, mut receivers: Vec<Gathered>) -> FrameSums {
        let (design, layout) = (self.design, &self.design.layout);
        let seen: Vec<_> = receivers.iter().flat_map(|own| &own.displacements).collect();
        let size = self.frame.dimension * layout.forces().len();
        let mut tracked: Vec<_> =
            receivers.iter().flat_map(|own| own.tracked.iter().zip(own.tracked_rows.chunks(size))).collect();
        tracked.sort_unstable_by_key(|&(particle, _)| particle);
        let mut sums = FrameSums {
            rates: Rates { gram: Vec::new(), laplacian: Mat::zeros(layout.width(), design.kinds()) },
            energy: Mat::zeros(layout.width(), design.kinds()),
            histograms: Histograms { by_term: vec![Histogram::default(); design.terms.len()], between: Vec::new() },
            pairs: receivers.iter().map(|own| own.pairs).sum::<u64>() / 2,
            displacements: seen.iter().step_by(seen.len().div_ceil(DISPLACEMENTS).max(1)).map(|z| **z).collect(),
            forces: tracked.into_iter().map(|(_, rows)| rows).collect::<Vec<_>>().concat(),
        };
        receivers.iter_mut().enumerate().for_each(|(receiver, own)| self.add_receiver(own, receiver, &mut sums));
        sums.rates.gram = receivers.into_iter().map(|own| own.gram).collect();
        layout.spans().iter().for_each(|span| design.term(span).complete(&mut sums.rates.gram, span.columns.start));
        sums
    }

    fn add_receiver(self, own: &mut Gathered, receiver: usize, sums: &mut FrameSums) {
        let (design, layout, dimension) = (self.design, &self.design.layout, self.frame.dimension);
        // D of an average is known only roughly, which does for the small corrections that use it.
        let averaging = if design.averaged { own.particles / (own.pairs as f64).max(1.0) } else { 1.0 };
        for (role, totals) in [(Role::Force, &mut own.forces), (Role::Test, &mut own.tests)] {
            for (span, totals) in layout.spans().iter().zip(totals) {
                let (term, first) = (design.term(span), layout.column(span.columns.start, role));
                let weight = if term.is_pair() && role == Role::Force { averaging } else { 1.0 };
                // Each of its two ends has half of a pair, and of its E.
                let share = if term.is_pair() { 0.5 } else { 1.0 };
                let histogram = totals.contract(term, dimension, self.weight).scaled(share);
                for (column, (energy, laplacian)) in (first..).zip(totals.energy.iter().zip(&totals.laplacian)) {
                    sums.energy[(column, receiver)] = weight * share * energy;
                    sums.rates.laplacian[(column, receiver)] = weight * laplacian;
                }
                if role == Role::Force {
                    sums.histograms.by_term[span.term].add(&histogram, 1.0);
                    sums.histograms.between.extend((span.term == 0 && design.kinds() > 1).then_some(histogram));
                }
            }
        }
        for (&(kind, column), &scale) in layout.moves().iter().zip(self.moves.iter().flat_map(|moves| &moves.scales)) {
            own.gram.scale(column, scale);
            let movers = if kind == Move::StepPerNeighbour { own.with_themselves } else { own.particles };
            sums.rates.laplacian[(column, receiver)] = dimension as f64 * movers;
        }
    }
}
