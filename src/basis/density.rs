//! ρ̄_T, the law of the pair distances averaged over time: (2.10) of Lang and Lu. Its support is their 𝒳, and it is the
//! measure in which a kernel can be learned. Here it is made of histograms, each on its own grid.

use super::{Grid, Histogram, Node};

/// A distance is observed if this many pairs lie within two cells of it, where its splines are. Tuned.
const ENOUGH: f64 = 10.0;
/// The quantiles between which nearly all distances lie. Tuned, with the priors.
const BULK: [f64; 2] = [0.001, 0.995];

#[derive(Clone)]
pub(crate) struct PairDensity {
    /// Each histogram, with the pairs that a unit of its weight stands for.
    parts: Vec<(Grid, Histogram, f64)>,
    /// Ascending, with weights that add up to one.
    pub nodes: Vec<Node>,
}

impl PairDensity {
    pub fn new(parts: Vec<(Grid, Histogram, f64)>) -> Self {
        let mut nodes: Vec<Node> = parts.iter().flat_map(|(grid, histogram, _)| histogram.nodes(*grid)).collect();
        let total: f64 = nodes.iter().map(|node| node.weight).sum();
        nodes.iter_mut().for_each(|node| node.weight /= total);
        nodes.sort_by(|a, b| a.r.total_cmp(&b.r));
        Self { parts, nodes }
    }

    pub fn quantile(&self, share: f64) -> f64 {
        let mut below = 0.0;
        for pair in self.nodes.windows(2) {
            // Between nodes it is linear, so that a small change of the data moves it little.
            let (start, rise) = (below + pair[0].weight / 2.0, pair[0].weight.midpoint(pair[1].weight));
            if start + rise > share {
                return pair[0].r + (pair[1].r - pair[0].r) * ((share - start) / rise).max(0.0);
            }
            below += pair[0].weight;
        }
        self.hull()[1]
    }

    /// The probability of the stretch up to each site, from the one before.
    pub fn masses(&self, sites: &[f64]) -> Vec<f64> {
        let mut masses = vec![0.0; sites.len()];
        self.nodes
            .iter()
            .for_each(|node| masses[sites.partition_point(|&r| r < node.r).min(sites.len() - 1)] += node.weight);
        masses
    }

    /// Two distances between which nearly all lie, and which are apart even if all distances are the same.
    pub fn bulk(&self) -> [f64; 2] {
        let far = self.quantile(BULK[1]).max(0.02 * self.hull()[1]);
        [self.quantile(BULK[0]).min(0.8 * far), far]
    }

    pub fn distances(&self) -> Vec<f64> {
        self.nodes.iter().map(|node| node.r).collect()
    }

    /// From the start of the first occupied cell to the end of the last.
    pub fn hull(&self) -> [f64; 2] {
        let occupied = self.parts.iter().flat_map(|(grid, histogram, _)| {
            (0..grid.cells())
                .filter(|&cell| histogram.0[cell][0] > 0.0)
                .map(|cell| [grid.edge(cell), grid.edge(cell + 1)])
        });
        occupied.fold([f64::INFINITY, 0.0], |hull, cell| [hull[0].min(cell[0]), hull[1].max(cell[1])])
    }

    /// The density at `r`, linear between the middles of the cells.
    pub fn at(&self, r: f64) -> f64 {
        let part = |(grid, histogram, _): &(Grid, Histogram, f64)| {
            let (cell, t) = grid.locate(r);
            let other = if t < 0.5 { cell.saturating_sub(1) } else { (cell + 1).min(grid.cells() - 1) };
            let height = |cell: usize| histogram.0[cell][0] / grid.width(cell);
            let lean = (t - 0.5).abs() * grid.width(cell) / grid.width(cell).midpoint(grid.width(other));
            height(cell) + lean * (height(other) - height(cell))
        };
        self.covering(r).map(part).sum::<f64>() / self.total()
    }

    pub fn total(&self) -> f64 {
        self.parts.iter().map(|(_, histogram, _)| histogram.total()).sum()
    }

    pub fn is_observed(&self, r: f64) -> bool {
        let near = |(grid, histogram, pairs): &(Grid, Histogram, f64)| {
            let cell = grid.locate(r).0;
            pairs * (cell.saturating_sub(2)..grid.cells().min(cell + 3)).map(|cell| histogram.0[cell][0]).sum::<f64>()
        };
        let [low, high] = self.hull();
        (low..=high).contains(&r) && self.covering(r).map(near).sum::<f64>() >= ENOUGH
    }

    fn covering(&self, r: f64) -> impl Iterator<Item = &(Grid, Histogram, f64)> {
        self.parts.iter().filter(move |(grid, ..)| r <= grid.span)
    }
}
