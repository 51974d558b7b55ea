//! Puts what was gathered for each species together into the sums of the frame.

use faer::Mat;

use super::rows::Gathered;
use super::{FrameSums, Pass};
use crate::basis::{CellSums, Histogram};
use crate::sketch::{Histograms, Rates};
use crate::terms::{Bonds, Move, Role};

/// Displacements of a frame that are kept for a general kernel.
const DISPLACEMENTS: usize = 256;

impl Pass<'_> {
    /// Scales the distances between each two species to the share `used` of their pairs, where the number of those is
    /// known. Rounding and sampling leave it a little off, and the Ψ of a long distance is a large constant at all others.
    pub(super) fn level_counts(self, sums: &mut [Gathered], used: f64) {
        let design = self.design;
        if design.cutoff.is_some() || design.taper.is_some() || design.has::<Bonds>() {
            return;
        }
        let (kinds, mut masses) = (self.frame.kinds_among(&design.species), vec![[0.0; 2]; design.kinds()]);
        for particle in 0..self.frame.len() {
            let (sums, mass) = (&mut masses[kinds.get(particle).map_or(0, |&kind| kind.into())], self.mass(particle));
            *sums = [sums[0] + mass, sums[1] + mass * mass * f64::from(!self.frame.is_density())];
        }
        for (receiver, own) in sums.iter_mut().enumerate() {
            for (source, [partners, squares]) in masses.iter().enumerate() {
                let pairs = used * own.particles * (partners - f64::from(receiver == source) * squares / partners);
                let distances = &mut own.forces[design.layout.first_span(source)].distances;
                if distances.total() > 0.0 {
                    distances.add(&distances.clone(), pairs / distances.total() - 1.0);
                }
            }
        }
    }

    pub(super) fn stack(self, mut receivers: Vec<Gathered>) -> FrameSums {
        let (design, layout) = (self.design, &self.design.layout);
        let seen: Vec<_> = receivers.iter().flat_map(|own| &own.displacements).collect();
        let mut tracked: Vec<_> = receivers.iter().flat_map(|own| &own.tracked).collect();
        tracked.sort_unstable_by_key(|(particle, _)| *particle);
        let histogram = |own: &CellSums| own.contract(design.splines(), self.frame.dimension).histogram.scaled(0.5);
        let ordered: u64 = receivers.iter().map(|own| own.pairs).sum();
        let mut sums = FrameSums {
            rates: Rates { gram: Vec::new(), laplacian: Mat::zeros(layout.width(), design.receivers()) },
            energy: Mat::zeros(layout.width(), design.receivers()),
            histograms: Histograms { by_term: vec![Histogram::default(); design.terms.len()], between: Vec::new() },
            pairs: ordered / 2,
            pair_mass: 0.0,
            squared: receivers.iter().flat_map(|own| &own.squared).map(histogram).collect(),
            displacements: seen.iter().step_by(seen.len().div_ceil(DISPLACEMENTS).max(1)).map(|z| **z).collect(),
            forces: tracked.into_iter().map(|(_, rows)| &rows[..]).collect::<Vec<_>>().concat(),
        };
        receivers.iter_mut().enumerate().for_each(|(receiver, own)| self.add_receiver(own, receiver, &mut sums));
        if design.kinds() > design.receivers() {
            let by_source = std::mem::take(&mut sums.histograms.between);
            let pairs = (0..design.kinds()).flat_map(|a| (0..design.kinds()).map(move |b| [a, b]));
            let share = |[a, b]: [usize; 2]| if a == b { 1.0 } else { 0.5 };
            let own = |pair| by_source[design.source_between(pair)].clone().scaled(share(pair));
            sums.histograms.between = pairs.map(own).collect();
        }
        sums.pair_mass = if self.masses.is_empty() { ordered as f64 / 2.0 } else { sums.histograms.pairs().total() };
        sums.rates.gram = receivers.into_iter().map(|own| own.gram).collect();
        layout.spans().iter().for_each(|span| design.term(span).complete(&mut sums.rates.gram, span.columns.start));
        sums
    }

    fn add_receiver(self, own: &mut Gathered, receiver: usize, sums: &mut FrameSums) {
        let (design, layout, dimension) = (self.design, &self.design.layout, self.frame.dimension);
        // D of an average is known only roughly, which does for the small corrections that use it.
        let averaging = if design.averaged { own.particles / own.neighbours.max(1.0) } else { 1.0 };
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
