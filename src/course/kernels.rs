//! The pair force as tables, in the units of the data.

use faer::Mat;

use super::estimate::Estimate;
use super::interaction::Modes;
use crate::Kernel;
use crate::base::statistics::Z;

/// The rows of a table, and those in one bin of the histogram of the distances.
const ROWS: usize = 240;
const BIN: usize = 6;
/// A distance is observed if so many of the sampled pairs lie in its bin. Tuned, as for other fits.
const ENOUGH: f64 = 5.0;

impl Estimate {
    /// The distances at which cells of the first species have partners of the second, or else those of all pairs.
    pub fn distances_of(&self, [kind, source]: [usize; 2]) -> Vec<f64> {
        let within = |r: &f64| self.law.ranges.cutoff.is_none_or(|cutoff| *r < cutoff);
        let own = Vec::from_iter(self.distances[kind * self.dynamics.kinds() + source].iter().copied().filter(within));
        if own.is_empty() { self.distances.concat() } else { own }
    }

    /// A row for each distance, with a column for each pair coefficient of a species. Those of the `source` hold a `value`
    /// of their function.
    pub fn pair_rows(&self, source: usize, r: &[f64], value: impl Fn(usize, f64) -> f64) -> Mat<f64> {
        let count = self.law.ranges.count;
        let entry = |row: usize, k: usize| if k / count == source { value(k % count, r[row]) } else { 0.0 };
        Mat::from_fn(r.len(), self.dynamics.layout.pair.len(), entry)
    }

    /// The unit of φ.
    pub fn speed(&self) -> f64 {
        self.axes.radius / self.law.duration
    }

    pub fn between(&self, pair: [usize; 2]) -> Option<[String; 2]> {
        (!self.law.species.is_empty()).then(|| pair.map(|kind| self.law.species[kind].clone()))
    }

    /// Each receiver with each source.
    pub fn pairs(&self) -> impl Iterator<Item = [usize; 2]> + use<> {
        let kinds = self.dynamics.kinds();
        (0..kinds * kinds).map(move |pair| [pair / kinds, pair % kinds])
    }

    /// One for each of the [`pairs`](Self::pairs), with the amplitudes of the data but the `modes` of each species.
    pub fn kernels(&self, modes: &[Modes]) -> Vec<Kernel> {
        self.pairs().map(|pair| self.kernel(pair, &modes[pair[0]])).collect()
    }

    /// The root mean square of the standard deviation of φ that such `modes` leave, whatever their estimates are.
    pub fn width(&self, modes: &[Modes]) -> f64 {
        let kernels = self.kernels(&Vec::from_iter(modes.iter().cloned().map(Modes::without_data)));
        kernels.iter().map(|own| own.mean_square(|_, _, sd| sd)).sum::<f64>().sqrt().max(f64::MIN_POSITIVE)
    }

    fn kernel(&self, pair @ [kind, source]: [usize; 2], modes: &Modes) -> Kernel {
        let (ranges, radius, distances) = (self.law.ranges, self.axes.radius, self.distances_of(pair));
        let longest = distances.iter().fold(ranges.longest, |most, &r| most.max(r));
        let end = ranges.cutoff.map_or(longest, |cutoff| longest.min((1.0 - 1e-9) * cutoff));
        let r = Vec::from_iter((0..=ROWS).map(|row| end * row as f64 / ROWS as f64));

        let (bins, mut counts) = (ROWS / BIN, [0.0; ROWS / BIN]);
        distances
            .iter()
            .filter(|&&r| r <= end)
            .for_each(|r| counts[((r / end * bins as f64) as usize).min(bins - 1)] += 1.0);
        let (total, count) = (counts.iter().sum::<f64>().max(1.0), |row: usize| counts[(row / BIN).min(bins - 1)]);

        let amplitudes = self.modes[kind].amplitudes();
        let banded = |unit: f64, value: &dyn Fn(usize, f64) -> f64| {
            let [mean, sd] = modes.band(self.pair_rows(source, &r, value).as_ref(), &amplitudes);
            [0.0, -Z, Z].map(|z| mean.iter().zip(&sd).map(|(mean, sd)| Some(unit * (mean + z * sd))).collect())
        };
        let [phi, low, high] = banded(self.speed(), &|k, r| r * ranges.strength(k, r));
        let [potential, potential_low, potential_high] =
            banded(self.speed() * radius, &|k, r| ranges.potential(k, r) - ranges.potential(k, end));
        let rho = (0..=ROWS).map(|row| count(row) / total * bins as f64 / (end * radius)).collect();
        let (observed, r) =
            ((0..=ROWS).map(|row| count(row) >= ENOUGH).collect(), r.iter().map(|r| r * radius).collect());
        let table = Kernel::of_curve(r, [phi, low, high], rho, observed);
        Kernel { between: self.between(pair), potential, potential_low, potential_high, ..table }
    }
}
