//! Puts what was gathered for each species together into the sums of the frame.

use faer::{Col, Mat};

use super::gather::Gathered;
use super::{FrameSums, Pass, outside};
use crate::basis::Histogram;

/// Displacements of a frame that are kept for a general kernel.
const DISPLACEMENTS: usize = 256;

impl Pass<'_> {
    pub(super) fn sums(self, receivers: Vec<Gathered>) -> FrameSums {
        let (terms, (rows, width)) = (self.terms, self.terms.shape());
        let seen = &receivers[0].turning.displacements;
        let mut sums = FrameSums {
            gram: Mat::zeros(rows, width),
            laplacian: Col::zeros(rows),
            energy: Col::zeros(rows),
            histograms: Default::default(),
            pairs: receivers.iter().map(|own| own.pairs).sum::<u64>() / 2,
            displacements: seen.iter().step_by(seen.len().div_ceil(DISPLACEMENTS).max(1)).copied().collect(),
            forces: Vec::new(),
            between: Vec::new(),
        };
        terms.receivers().zip(&receivers).for_each(|(first, own)| self.add_receiver(own, first, &mut sums));
        sums.between.iter().for_each(|histogram| sums.histograms[0].add(histogram, 1.0));
        if terms.kinds() == 1 {
            sums.between.clear();
        }
        outside::follow_centre(terms, &mut sums.gram);

        let size = self.frame.dimension * terms.len();
        let mut tracked: Vec<_> =
            receivers.iter().flat_map(|own| own.tracked.iter().zip(own.forces.chunks(size))).collect();
        tracked.sort_unstable_by_key(|&(particle, _)| particle);
        FrameSums { forces: tracked.into_iter().map(|(_, rows)| rows).collect::<Vec<_>>().concat(), ..sums }
    }

    /// Adds one species, whose rows begin at `first`.
    fn add_receiver(self, own: &Gathered, first: usize, sums: &mut FrameSums) {
        let (terms, dimension, moves) = (self.terms, self.frame.dimension, self.terms.move_columns());
        let mut gram = sums.gram.subrows_mut(first, terms.width());
        gram.copy_from(&own.gram);
        for (column, &scale) in moves.clone().zip(self.moves.iter().flat_map(|moves| &moves.scales)) {
            (0..terms.width()).for_each(|k| gram[(column, k)] *= scale);
            (0..terms.width()).for_each(|k| gram[(k, column)] *= scale);
        }
        for column in moves.clone() {
            let averaged = column == moves.start + 1 && !terms.is_inertial();
            sums.laplacian[first + column] = dimension as f64 * own.movers[usize::from(averaged)];
        }

        // Each of its two ends has half of a pair's E.
        let mut add = |column: usize, weight: f64, energy: &Col<f64>, laplacian: &Col<f64>| {
            for (k, column) in (column..).take(energy.nrows()).enumerate() {
                let of_pairs = column % terms.len() < terms.between_columns().end;
                sums.energy[first + column] += weight * energy[k] / if of_pairs { 2.0 } else { 1.0 };
                sums.laplacian[first + column] += weight * laplacian[k];
            }
        };
        for (account, distances) in own.distances.iter().enumerate() {
            let (pair, column) =
                (distances.contract(&terms.pair, dimension), terms.source_columns(account % terms.kinds()).start);
            if account < terms.kinds() {
                // D of an average is known only roughly, which does for the small corrections that use it.
                let share = if terms.averaged { own.movers[0] / (own.pairs as f64).max(1.0) } else { 1.0 };
                add(column, share * self.coupling, &pair.energy, &pair.laplacian);
                sums.between.push(Histogram::scaled(pair.histogram, 0.5));
            } else {
                add(terms.to_test() + column, self.coupling, &pair.energy, &pair.laplacian);
            }
        }
        add(terms.pair_columns().end, self.coupling, &own.turning.energy, &own.turning.laplacian);
        if let Some(radial) = terms.radial.as_ref().map(|radial| own.outside.radial.contract(radial, dimension)) {
            add(terms.radial_columns().start, 1.0, &radial.energy, &radial.laplacian);
            sums.histograms[1].add(&radial.histogram, 1.0);
        }
        add(terms.field_columns().start, 1.0, &own.outside.energy, &own.outside.laplacian);
        add(terms.to_test(), 1.0, &own.twins.energy, &own.twins.laplacian);
    }
}
