//! Forces that jump: two or three zones of distance, each with a rule of its own, as in many agent-based models.
//!
//! There are thousands of ways to place the borders. Least squares screens them all, and the best become priors.

use faer::{Col, ColRef, Mat, MatRef};

use super::Prior;
use crate::basis::PairDensity;

/// The probability of all such forces together. It is small because they have so few parameters that they would
/// otherwise win over smooth curves whenever the data are poor. Tuned: see `benches/accuracy.py`.
const PROBABILITY: f64 = 0.003;
/// Placings kept for each kind of rule, with one border and with two.
const KEPT: [usize; 2] = [4, 12];
/// The powers of r in a zone's rule: a constant, a spring, or both.
const RULES: [&[usize]; 3] = [&[0], &[1], &[0, 1]];

/// A power of r on the sites from one to before another.
type Piece = (usize, usize, usize);

/// `design` takes values at the sites to `data`.
pub(super) fn zones(
    sites: &[f64],
    density: &PairDensity,
    design: MatRef<'_, f64>,
    data: ColRef<'_, f64>,
) -> Vec<Prior> {
    let [near, far] = density.bulk();
    let (size, power) = (sites.len(), |k: usize, power: usize| (sites[k] / far).powi(power as i32));
    let borders: Vec<usize> = (1..size - 1).filter(|&k| sites[k] > near && sites[k] < far).collect();
    // Borders are uniform in √r.
    let chance = |k: usize| (sites[k].sqrt() - sites[k - 1].sqrt()) / (far.sqrt() - near.sqrt());

    // Column (power, k) is what that power of r does on the sites below k. A piece is the difference of two.
    let below = design
        * Mat::from_fn(size, 2 * (size + 1), |k, at| if k < at % (size + 1) { power(k, at / (size + 1)) } else { 0.0 });
    let (products, seen) = (below.transpose() * &below, below.transpose() * data);
    let masses = density.masses(sites);

    let singles: Vec<Vec<usize>> = borders.iter().map(|&a| vec![0, a, size]).collect();
    let doubles = borders
        .iter()
        .flat_map(|&a| borders.iter().filter(move |&&b| b > a + 1).map(move |&b| vec![0, a, b, size]))
        .collect();
    let mut priors = Vec::new();
    for (placings, kept) in [singles, doubles].iter().zip(KEPT) {
        for (rule, ends) in RULES.into_iter().flat_map(|rule| [(rule, false), (rule, true)]) {
            // A force that ends has nothing in its last zone.
            let pieces = |edges: &[usize], pieces: &mut Vec<Piece>| {
                pieces.clear();
                for zone in edges[..edges.len() - usize::from(ends)].windows(2) {
                    pieces.extend(rule.iter().map(|&power| (power, zone[0], zone[1])));
                }
            };
            let mut used = Vec::new();
            let score = |edges| {
                pieces(edges, &mut used);
                (explained(&used, size + 1, &products, &seen), edges)
            };
            let mut scored: Vec<(f64, &[usize])> = placings.iter().map(Vec::as_slice).map(score).collect();
            if scored.len() > kept {
                scored.select_nth_unstable_by(kept, |a, b| b.0.total_cmp(&a.0));
            }
            for (_, edges) in scored.into_iter().take(kept) {
                pieces(edges, &mut used);
                let factor = Mat::from_fn(size, used.len(), |k, p| {
                    if (used[p].1..used[p].2).contains(&k) { power(k, used[p].0) } else { 0.0 }
                });
                let norm = (0..size).map(|k| masses[k] * factor.row(k).squared_norm_l2()).sum::<f64>().max(1e-9).sqrt();
                let inner = &edges[1..edges.len() - 1];
                let placing = inner.len() as f64 * inner.iter().map(|&k| chance(k)).product::<f64>();
                priors.push(Prior { factor: factor / norm, weight: PROBABILITY * placing / (4 * RULES.len()) as f64 });
            }
        }
    }
    priors
}

/// The sum of squares that least squares on the pieces explains, by Gaussian elimination.
fn explained(pieces: &[Piece], stride: usize, products: &Mat<f64>, seen: &Col<f64>) -> f64 {
    let ends = |&(power, from, to): &Piece| (power * stride + from, power * stride + to);
    let (count, mut normal) = (pieces.len(), [[0.0; 7]; 6]);
    for (i, (a, b)) in pieces.iter().map(ends).enumerate() {
        let (low, high) = (products.col_as_slice(a), products.col_as_slice(b));
        pieces
            .iter()
            .map(ends)
            .enumerate()
            .skip(i)
            .for_each(|(j, (c, d))| normal[i][j] = high[d] - high[c] - low[d] + low[c]);
        normal[i][count] = seen[b] - seen[a];
    }
    let (mut explained, whole) = (0.0, std::array::from_fn::<f64, 6, _>(|i| normal[i][i]));
    for i in 0..count {
        let row = normal[i];
        if row[i] > 1e-9 * whole[i].abs() {
            explained += row[count] * row[count] / row[i];
            for (j, later) in normal.iter_mut().enumerate().take(count).skip(i + 1) {
                let share = row[j] / row[i];
                (j..=count).for_each(|k| later[k] -= share * row[k]);
            }
        }
    }
    explained
}
