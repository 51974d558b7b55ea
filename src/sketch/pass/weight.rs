//! Sums over some of a particle's partners, as estimates of those over all.
//!
//! That covers Monte Carlo partners, particles that were missed, and samples of an endless population. With m partners
//! of N − 1, F, E and D scale by (N − 1)/m. The terms of A in which both factors use the same partner scale by that
//! once, and the others by (N − 1)(N − 2)/(m(m − 1)).

use std::ops::Range;

use faer::{Col, Mat};
use serde::{Deserialize, Serialize};

use super::{FrameSums, Pass};
use crate::base::Symmetric;
use crate::basis::Histogram;
use crate::pairs::{Around, Pick, fold_around_each};
use crate::terms::{Role, Taper};
use crate::{Coupling, Frame};

/// Parts of a cell between whose ends the pairs of a tapered sample are shared out.
const PARTS: usize = 4;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct PartnerWeight {
    /// What each partner's force is multiplied by: the coupling w, over the share of the partners that is used.
    pub weight: f64,
    /// The particles of the frame, as an effective number, and the share of its pairs that is used.
    pub particles: f64,
    pub used: f64,
    /// What the terms of A are multiplied by beyond the square of the weight: those with the same partner in both
    /// factors, which is m/(N − 1), and the others.
    same: f64,
    distinct: f64,
    /// The share of the terms with the same partner that a stratified sample has too many.
    surplus: f64,
    /// The variance that a pair adds by being chosen, over its own square.
    pub variance: f64,
}

impl PartnerWeight {
    /// Each particle of a frame has so many `partners`. `population` is the number of particles that interact; `None`
    /// for an endless one.
    pub fn new(coupling: Coupling, partners: usize, frame: &Frame, population: Option<usize>) -> Self {
        let ([particles, total], count) = (frame.effective_count(), frame.len() as f64);
        let used = partners as f64 / (count - 1.0);
        let (partners, population) = (used * (particles - 1.0), population.map(|all| all as f64 / count * particles));
        let same = population.map_or(0.0, |population| partners / (population - 1.0));
        let same = if same > 1.0 - 1e-12 { 1.0 } else { same };
        let weight = match (population, coupling) {
            (None, _) => partners.recip(),
            (Some(population), Coupling::Mean) => (population * same).recip(),
            (_, Coupling::Sum) => total / particles / same,
            (_, Coupling::Neighbours) => same.recip(),
        };
        let distinct = if partners > 1.5 { (partners - same) / (partners - 1.0) } else { same };
        Self { weight, particles, used, same, distinct, surplus: 0.0, variance: 1.0 - used }
    }

    /// For all pairs of a sample whose size is left to chance, as that in a window is.
    pub fn poisson(weight: f64, frame: &Frame) -> Self {
        let [particles, total] = frame.effective_count();
        let weight = weight * total / particles.max(1.0);
        Self { weight, particles, used: 1.0, same: 0.0, distinct: 1.0, surplus: 0.0, variance: 0.0 }
    }

    /// From that for all pairs of a frame, that for some picks of it, each with this share of the other half.
    pub(super) fn of_strata(self, share: f64, picks: &[Pick], frame: &Frame) -> Self {
        let (used, partners) = (share / 2.0, share * (picks.len() - 1) as f64);
        let mass = picks.iter().map(|pick| pick.mass.powi(2)).sum::<f64>() / self.particles;
        let (distinct, same) = ((partners - share) / (partners - 1.0), share);
        // Half of the particles have twice their share of terms with the same partner.
        let surplus = if frame.is_density() { 0.0 } else { used * (2.0 - self.same) };
        Self {
            weight: self.weight / used,
            used,
            same,
            distinct,
            surplus,
            variance: mass * mass * (1.0 - share) + used,
            ..self
        }
    }

    /// What the partners that are lacking add to Σ F·F over so many of the particles, over the mean B·B of a pair.
    pub fn scatter(self, sums: &FrameSums, particles: f64) -> f64 {
        self.weight.powi(2) * (1.0 - self.same) * 2.0 * sums.pair_mass * particles / self.particles
    }

    /// Makes A of this pass unbiased.
    pub fn correct(self, sums: &mut FrameSums, pass: Pass) {
        if self.same == 1.0 && self.surplus == 0.0 {
            return;
        }
        let (layout, splines, kinds) = (&pass.design.layout, pass.design.splines(), pass.design.kinds());
        let histogram = |pair: usize| sums.histograms.between.get(pair).unwrap_or(sums.histograms.pairs());
        let products = |histogram: &Histogram| 2.0 * splines.products(&histogram.nodes(splines.grid));
        let plain = (0..kinds * kinds).map(|pair| {
            // The square of the partner's mass is that of the receiver's, as seen from the other end.
            let squared = sums.squared.get(pair % kinds * kinds + pair / kinds).unwrap_or(histogram(pair));
            let mut both = squared.clone().scaled(self.distinct - self.same);
            both.add(histogram(pair), self.surplus);
            products(&both)
        });
        let plain = Vec::from_iter(plain);
        let tapered = pass.design.taper.as_ref().filter(|_| layout.has_tests()).map(|taper| {
            // Those of a few missed particles are too small to pay for another pass, and get the mean taper.
            let tested = |(pair, own): (usize, _)| {
                layout.tested(own, |k, l| sums.rates.gram[pair / kinds][(k, l)], pair % kinds, Role::Test)
            };
            let rough = || plain.iter().enumerate().map(tested).collect();
            (Role::Test, if self.same == 0.0 { tapered_products(pass, taper, self.distinct) } else { rough() })
        });
        for (role, products) in [(Role::Force, plain)].into_iter().chain(tapered) {
            let first = layout.column(0, role);
            for (gram, products) in sums.rates.gram.iter_mut().zip(products.chunks(kinds)) {
                change(gram, first, layout.pairs(), |_, _, entry| *entry *= self.distinct);
                for (source, products) in products.iter().enumerate() {
                    let weight = -self.weight.powi(2);
                    change(gram, first, layout.term(0, source), |k, l, entry| *entry += weight * products[(k, l)]);
                }
            }
        }
    }
}

/// Visits once each entry between some columns and the same ones `shift` later, with its place among them.
fn change(gram: &mut Symmetric, shift: usize, columns: Range<usize>, visit: impl Fn(usize, usize, &mut f64)) {
    for (l, column) in columns.clone().enumerate() {
        for (k, row) in columns.clone().enumerate().skip(if shift == 0 { l } else { 0 }) {
            visit(k, l, &mut gram[(row + shift, column)]);
        }
    }
}

/// For each receiver and source, a `factor` times the sum over ordered pairs of a tapered test function times the force of the same
/// pair: χ_i χ_j B_k B_l + χ_j (∇χ_i · u) Ψ_k B_l.
fn tapered_products(pass @ Pass { frame, design, .. }: Pass, taper: &Taper, factor: f64) -> Vec<Mat<f64>> {
    let (splines, grid, count) = (design.splines(), design.splines().grid, design.kinds());
    let (kinds, nodes) = (frame.kinds_among(&design.species), PARTS * grid.cells() + 1);
    let kind = |particle: usize| kinds.get(particle).map_or(0, |&kind| usize::from(kind));
    let weights: Vec<f64> = (0..frame.len()).map(|particle| taper.weight(frame, particle)).collect();
    let add = |sums: &mut Vec<[f64; 2]>, around: &Around| {
        let mut gradient = vec![0.0; frame.dimension];
        let [own, _] = taper.sample(frame, around.particle, &mut gradient);
        for (k, (partner, square)) in around.partners().zip(around.squares()).enumerate().filter(|_| own > 0.0) {
            let r = square.sqrt().max(f64::MIN_POSITIVE);
            let along: f64 = gradient.iter().enumerate().map(|(axis, slope)| slope * around.gaps(axis)[k] / r).sum();
            let (cell, t) = grid.locate(r);
            let part = ((t * PARTS as f64) as usize).min(PARTS - 1);
            let (node, late) = (
                (kind(around.particle) * count + kind(partner)) * nodes + cell * PARTS + part,
                t * PARTS as f64 - part as f64,
            );
            for (sums, share) in sums[node..].iter_mut().zip([1.0 - late, late]) {
                let share = share * weights[partner] * pass.mass(around.particle) * pass.mass(partner).powi(2);
                *sums = [sums[0] + share * own, sums[1] + share * along];
            }
        }
    };
    let pieces = fold_around_each(frame, design.cutoff, || vec![[0.0; 2]; count * count * nodes], add);
    let place = |node: usize| grid.edge(node / PARTS) + grid.width(node / PARTS) * (node % PARTS) as f64 / PARTS as f64;
    let distances: Vec<f64> = (0..nodes).map(place).collect();
    let (values, potentials) = (splines.design(&distances), splines.potentials(&distances));
    let products = |pair: usize| {
        let [level, sloped] = [0, 1].map(|part| {
            Col::from_fn(nodes, |node| pieces.iter().map(|sums| sums[pair * nodes + node][part]).sum::<f64>())
        });
        factor * (level.as_diagonal() * &values + sloped.as_diagonal() * &potentials).transpose() * &values
    };
    (0..count * count).map(products).collect()
}
