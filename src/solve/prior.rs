//! Gaussian-process priors on φ. Each is a correlation times an envelope, with scales taken from the pair distances.

use faer::{Col, Mat};

use super::density::Density;

#[derive(Debug, Clone, Copy)]
enum Smoothness {
    SquaredExponential,
    Matern,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Correlation {
    smoothness: Smoothness,
    /// Distances are compared as log(r + offset), in units of the bulk of the pairs.
    offset: f64,
    length: f64,
}

/// The standard deviation of φ(r), up to a factor.
#[derive(Debug, Clone, Copy)]
pub(super) struct Envelope {
    /// φ rises from zero over this distance.
    onset: f64,
    /// It falls as (1 + r/scale) to this power.
    power: f64,
    scale: f64,
}

pub(super) struct Priors {
    sites: Vec<f64>,
    hull: [f64; 2],
    bulk: [f64; 2],
    pub correlations: Vec<Correlation>,
    pub envelopes: Vec<Envelope>,
}

impl Priors {
    pub fn full(sites: Vec<f64>, density: &Density) -> Self {
        let mut priors = Self::pilot(sites, density);
        let [near, far] = priors.bulk;
        priors.correlations.clear();
        for smoothness in [Smoothness::SquaredExponential, Smoothness::Matern] {
            for offset in [100.0 * far, 0.05 * far] {
                priors.correlations.extend([0.06, 0.12, 0.25, 0.5, 1.0, 2.0].map(|length| Correlation {
                    smoothness,
                    offset,
                    length,
                }));
            }
        }
        priors.envelopes.clear();
        for onset in [0.0, 0.2 * far] {
            priors.envelopes.extend(
                [(0.0, far), (8.0, 2.0 * far), (6.0, near.max(0.05 * far))].map(|(power, scale)| Envelope {
                    onset,
                    power,
                    scale,
                }),
            );
        }
        priors.envelopes.push(Envelope { onset: 0.0, power: 8.0, scale: 0.01 * far });
        priors
    }

    /// A few flexible priors, enough for residuals and ν.
    pub fn pilot(sites: Vec<f64>, density: &Density) -> Self {
        let hull = density.hull();
        let far = density.quantile(0.995).max(hull[0].midpoint(hull[1]) / 4.0);
        let bulk = [density.quantile(0.001).min(0.8 * far), far];
        let correlations = vec![Correlation { smoothness: Smoothness::Matern, offset: 0.05 * far, length: 0.5 }];
        let envelopes = [0.0, 6.0].map(|power| Envelope { onset: 0.0, power, scale: bulk[0].max(0.05 * far) }).to_vec();
        Self { sites, hull, bulk, correlations, envelopes }
    }

    /// L with LLᵀ equal to the correlation at the sites, to within `tolerance` where there are pairs. It is a pivoted
    /// Cholesky factor, which for smooth priors has few columns.
    pub fn factor(&self, correlation: Correlation, tolerance: f64) -> Mat<f64> {
        let warp = |r: f64| (r / correlation.offset).ln_1p();
        let scale = correlation.length * (warp(self.bulk[1]) - warp(self.bulk[0]));
        let places: Vec<f64> = self.sites.iter().map(|&r| warp(r) / scale).collect();
        let [first, last] = self.hull.map(|edge| self.sites.partition_point(|&r| r < edge));
        let wanted = first.saturating_sub(2)..(last + 2).min(places.len());

        let (mut factor, mut left, mut rank) = (Mat::zeros(places.len(), wanted.len()), vec![1.0; places.len()], 0);
        while let Some(pivot) =
            wanted.clone().max_by(|&a, &b| f64::total_cmp(&left[a], &left[b])).filter(|&k| left[k] > tolerance)
        {
            let known = factor.subcols(0, rank);
            let exact = Col::from_fn(places.len(), |k| correlation.smoothness.at((places[k] - places[pivot]).abs()));
            let column = (exact - known * known.row(pivot).transpose()) / left[pivot].sqrt();
            left.iter_mut().zip(column.iter()).for_each(|(left, x)| *left -= x * x);
            left[pivot] = 0.0;
            factor.col_mut(rank).copy_from(column);
            rank += 1;
        }
        factor.subcols(0, rank).to_owned()
    }

    /// The envelope at the sites, with a mean square of one over the pairs.
    pub fn deviations(&self, envelope: Envelope, density: &Density) -> Col<f64> {
        let at = |r: f64| {
            let rise = if envelope.onset > 0.0 { r / r.hypot(envelope.onset) } else { 1.0 };
            rise * (1.0 + r.max(0.8 * self.hull[0]) / envelope.scale).powf(-envelope.power)
        };
        let norm = density.nodes.iter().map(|node| node.weight * at(node.r).powi(2)).sum::<f64>().sqrt();
        Col::from_fn(self.sites.len(), |k| at(self.sites[k]) / norm)
    }
}

impl Smoothness {
    fn at(self, gap: f64) -> f64 {
        match self {
            Self::SquaredExponential => (-gap * gap / 2.0).exp(),
            Self::Matern => {
                let x = 5f64.sqrt() * gap;
                (1.0 + x + x * x / 3.0) * (-x).exp()
            }
        }
    }
}
