//! Sums over some of a particle's partners, as estimates of those over all.
//!
//! That covers Monte Carlo partners, particles that were missed, and samples of an endless population. With m partners
//! of N − 1, F, E and D scale by (N − 1)/m. The terms of A in which both factors use the same partner scale by that
//! once, and the others by (N − 1)(N − 2)/(m(m − 1)).

use std::ops::Range;

use faer::{Col, Mat};
use serde::{Deserialize, Serialize};

use super::{FrameSums, Pass};
use crate::Coupling;
use crate::base::Symmetric;
use crate::pairs::{Around, fold_around};
use crate::terms::{Role, Taper};

/// Parts of a cell between whose ends the pairs of a tapered sample are shared out.
const PARTS: usize = 4;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct PartnerWeight {
    /// What each partner's force is multiplied by: the coupling w, over the share of the partners that is used.
    pub weight: f64,
    pub partners: usize,
    /// The particles of the frame.
    pub particles: usize,
    /// What the terms of A are multiplied by beyond the square of the weight: those with the same partner in both
    /// factors, which is m/(N − 1), and the others.
    same: f64,
    distinct: f64,
}

impl PartnerWeight {
    /// `population` is the number of particles that interact; `None` for an endless one.
    pub fn new(coupling: Coupling, partners: usize, particles: usize, population: Option<usize>) -> Self {
        let same = population.map_or(0.0, |population| partners as f64 / (population - 1) as f64);
        let weight = population.map_or(1.0 / partners as f64, |population| coupling.weight(population) / same);
        let distinct = if partners > 1 { (partners as f64 - same) / (partners as f64 - 1.0) } else { same };
        Self { weight, partners, particles, same, distinct }
    }

    /// For all pairs of a sample whose size is left to chance, as that in a window is.
    pub fn poisson(weight: f64, particles: usize) -> Self {
        Self { weight, partners: particles.saturating_sub(1), particles, same: 0.0, distinct: 1.0 }
    }

    /// The share of the frame's own pairs that is used.
    pub fn used(self) -> f64 {
        self.partners as f64 / (self.particles - 1) as f64
    }

    /// What one partner adds to the variance of the mean force at the two ends of a step, over its own square. Missed
    /// particles are the same at both ends, and random partners are not.
    pub fn scatter(self) -> f64 {
        self.weight.powi(2) * (1.0 - self.same) * self.used().midpoint(1.0)
    }

    /// Makes A of this pass unbiased.
    pub fn correct(self, sums: &mut FrameSums, pass: Pass) {
        if self.same == 1.0 {
            return;
        }
        let (layout, splines, kinds) = (&pass.design.layout, pass.design.splines(), pass.design.kinds());
        let histogram = |pair: usize| sums.histograms.between.get(pair).unwrap_or(sums.histograms.pairs());
        let plain = (0..kinds * kinds).map(|pair| 2.0 * splines.products(&histogram(pair).nodes(splines.grid)));
        // Those of a few missed particles are too small to pay for another pass.
        let taper = pass.design.taper.as_ref().filter(|_| layout.has_tests() && self.same == 0.0);
        let tapered = taper.map(|taper| (Role::Test, tapered_products(pass, taper)));
        for (role, products) in [(Role::Force, plain.collect())].into_iter().chain(tapered) {
            let first = layout.column(0, role);
            for (gram, products) in sums.rates.gram.iter_mut().zip(products.chunks(kinds)) {
                change(gram, first, layout.pairs(), |_, _, entry| *entry *= self.distinct);
                for (source, products) in products.iter().enumerate() {
                    let weight = (self.same - self.distinct) * self.weight.powi(2);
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

/// For each receiver and source, the sum over ordered pairs of a tapered test function times the force of the same
/// pair: χ_i χ_j B_k B_l + χ_j (∇χ_i · u) Ψ_k B_l.
fn tapered_products(Pass { frame, design, .. }: Pass, taper: &Taper) -> Vec<Mat<f64>> {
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
                *sums = [sums[0] + share * weights[partner] * own, sums[1] + share * weights[partner] * along];
            }
        }
    };
    let pieces = fold_around(frame, design.cutoff, || vec![[0.0; 2]; count * count * nodes], add);
    let place = |node: usize| grid.edge(node / PARTS) + grid.width(node / PARTS) * (node % PARTS) as f64 / PARTS as f64;
    let distances: Vec<f64> = (0..nodes).map(place).collect();
    let (values, potentials) = (splines.design(&distances), splines.potentials(&distances));
    let products = |pair: usize| {
        let [level, sloped] = [0, 1].map(|part| {
            Col::from_fn(nodes, |node| pieces.iter().map(|sums| sums[pair * nodes + node][part]).sum::<f64>())
        });
        (level.as_diagonal() * &values + sloped.as_diagonal() * &potentials).transpose() * &values
    };
    (0..count * count).map(products).collect()
}
