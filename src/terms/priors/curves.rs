//! All the priors of one curve: smooth ones, and those that jump.

use faer::{Col, Mat};
use rayon::prelude::*;

use super::{Evidence, Prior, Priors, Smooth, zones};
use crate::Result;
use crate::basis::PairDensity;

/// Correlations in the family of smooth priors. Tuned: see `benches/accuracy.py`.
const CORRELATIONS: usize = 30;
/// The probability of each polynomial that the rules of agents are often made of: a constant, a line through zero, any
/// line, and any cubic. Tuned: see `benches/flocks.py`.
const POLYNOMIALS: [(&[i32], f64); 4] = [(&[0], 0.05), (&[1], 0.03), (&[0, 1], 0.03), (&[0, 1, 2, 3], 0.02)];

/// A force is cut off no sooner than at this multiple of the near distances, and keeps this share of its prior beyond.
/// Tuned: see `benches/molecules.py`.
const EARLIEST: f64 = 1.5;
const BEYOND: f64 = 0.2;

pub(crate) struct Curves<'a> {
    smooth: Smooth<'a>,
    is_of_agents: bool,
    is_cut_off: bool,
}

impl<'a> Curves<'a> {
    pub(in crate::terms) fn new(smooth: Smooth<'a>, is_cut_off: bool) -> Self {
        Self { smooth, is_of_agents: false, is_cut_off }
    }

    /// For a curve of pairs of agents, whose values at the `sites` are the unknowns. Only a force may have a core.
    pub fn of_agents(sites: Vec<f64>, density: &'a PairDensity, cutoff: Option<f64>, is_force: bool) -> Self {
        let smooth = Smooth::new(sites, density, cutoff, is_force).adding_up(true);
        Self { smooth: smooth.beginning_level(if is_force { 0.5 } else { 0.9 }), is_of_agents: true, is_cut_off: false }
    }

    /// For a curve of one agent's own speed or place.
    pub fn of_one(sites: Vec<f64>, density: &'a PairDensity) -> Self {
        Self {
            smooth: Smooth::new(sites, density, None, false).beginning_level(0.5),
            is_of_agents: true,
            is_cut_off: false,
        }
    }

    fn polynomials(&self) -> impl Iterator<Item = Prior> {
        let (sites, nodes) = (&self.smooth.sites, &self.smooth.density.nodes);
        let size = |power: i32| nodes.iter().map(|node| node.weight * node.r.powi(2 * power)).sum::<f64>().sqrt();
        POLYNOMIALS.into_iter().filter(|_| self.is_of_agents).map(move |(powers, weight)| {
            let sizes = Vec::from_iter(powers.iter().map(|&power| size(power) * (powers.len() as f64).sqrt()));
            Prior {
                factor: Mat::from_fn(sites.len(), powers.len(), |k, p| sites[k].powi(powers[p]) / sizes[p]),
                weight,
            }
        })
    }
}

impl Priors for Curves<'_> {
    fn pilots(&self, tolerance: f64) -> Result<Vec<Mat<f64>>> {
        Ok(self.smooth.pilots(tolerance))
    }

    fn linear(&self) -> Option<Mat<f64>> {
        Some(self.smooth.linear())
    }

    fn endings(&self) -> Vec<Col<f64>> {
        let (sites, [near, far]) = (&self.smooth.sites, self.smooth.density.bulk());
        let ends = (0..sites.len()).filter(|&k| self.is_cut_off && (EARLIEST * near..far).contains(&sites[k]));
        ends.map(|end| Col::from_fn(sites.len(), |k| if k < end { 1.0 } else { BEYOND })).collect()
    }

    fn family(&self, evidence: Evidence) -> Result<Vec<Prior>> {
        let Smooth { sites, density, is_short, .. } = &self.smooth;
        let zones = evidence.equations.map(|(design, data)| zones(sites, density, design, data)).unwrap_or_default();
        // Short forces take half of the family, and the other half must not get too small.
        let share = if *is_short { (2.0 * evidence.share).min(1.0) } else { evidence.share };
        let count = (CORRELATIONS as f64 * share).round() as usize;
        let fading = self.is_of_agents.then(|| self.smooth.fading(evidence.tolerance)).into_iter().flatten();
        let others = Vec::from_iter(zones.into_iter().chain(self.polynomials()).chain(fading));
        Ok(self.smooth.family(count, evidence.tolerance).chain(others).collect())
    }
}
