//! A first look at the distances and speeds in some tracks, which places the splines.

use super::Tracks;
use super::sample::Sample;
use super::scene::{Neighbourhood, State};
use crate::base::statistics::quantile;
use crate::basis::{Grid, Histogram, PairDensity};

/// The rows of a survey, unless that would make more than so many pairs for each.
const FEWEST: usize = 16;
const PAIRS_PER_ROW: usize = 256;

/// The distances at which some particles feel others.
pub(super) struct Survey {
    /// For each species of the one that feels and then of the one that is felt.
    pub distances: Vec<Vec<f64>>,
    /// The mean number of partners.
    pub partners: f64,
    /// The particles of the tracks for each that was looked at.
    pub factor: f64,
}

impl Survey {
    pub fn new(tracks: &Tracks, neighbourhood: Neighbourhood, rows: usize) -> Self {
        // How many partners there are is not known at first, and they may be all particles.
        let first = Self::of(tracks, neighbourhood, (PAIRS_PER_ROW * rows / tracks.crowd()).clamp(FEWEST, rows));
        let allowed = ((PAIRS_PER_ROW * rows) as f64 / first.partners.max(1.0)).min(rows as f64);
        if allowed * first.factor > 4.0 * tracks.len() as f64 && first.factor > 1.0 {
            return Self::of(tracks, neighbourhood, allowed as usize);
        }
        first
    }

    fn of(tracks: &Tracks, neighbourhood: Neighbourhood, rows: usize) -> Self {
        let (sample, kinds) = (Sample::scattered(tracks, rows), tracks.kinds());
        let start = || vec![Vec::new(); kinds * kinds];
        let parts = sample.visit(tracks, (State::NOW, neighbourhood), start, |lists, _, scene, around| {
            let own = usize::from(scene.kinds[around.particle]) * kinds;
            for (partner, square) in around.partners().zip(around.squares()) {
                lists[own + usize::from(scene.kinds[partner])].push(square.sqrt());
            }
        });
        let of_pair = |pair: usize| Vec::from_iter(parts.iter().flat_map(|lists| &lists[pair]).copied());
        let (distances, rows) = (Vec::from_iter((0..kinds * kinds).map(of_pair)), sample.len().max(1) as f64);
        let partners = distances.iter().map(Vec::len).sum::<usize>() as f64 / rows;
        Self { distances, partners, factor: tracks.len() as f64 / rows }
    }

    /// The distance within which a particle has so many partners on average, or all.
    pub fn radius(&self, partners: f64) -> f64 {
        quantile(&mut self.distances.concat(), partners / self.partners)
    }
}

/// The law of some values up to `top`, or the largest of them. Each stands for `factor` of its kind.
pub(super) fn density(values: &[f64], top: Option<f64>, factor: f64) -> Option<PairDensity> {
    let largest = values.iter().copied().fold(0.0, f64::max);
    // It resolves the closest one in a thousand.
    let grid = Grid::resolving(top.unwrap_or(largest), 256.0);
    (largest > 0.0).then(|| PairDensity::new(vec![(grid, Histogram::of(grid, values), factor)]))
}
