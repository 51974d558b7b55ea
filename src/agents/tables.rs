//! An estimate in the user's units: its curves with their bands, and its constants.

use super::estimate::Estimate;
use super::layout::Term;
use crate::base::statistics::Z;
use crate::basis::potentials;
use crate::{Drive, Kernel, Vector};

/// The points of a table, at least.
const POINTS: usize = 320;
/// No curve is known to better than this share of its size, for single precision and the time rule. Tuned: see
/// `benches/flocks.py`.
const EXACT: f64 = 2e-3;
/// A spline misses a jump by about this share of its own kink there, as in the fine basis.
const UNRESOLVED: f64 = 0.05;

impl Estimate<'_> {
    /// The unit of a force: a velocity at order 1, and an acceleration at order 2.
    pub fn force_unit(&self) -> f64 {
        let tracks = self.setting.tracks;
        tracks.unit / tracks.dt.powi(1 + i32::from(self.setting.candidate.model.inertial))
    }

    /// The table of each curve, if the law itself is in `doubt` by some share.
    pub fn tables(&self, doubt: f64) -> Vec<(Term, Kernel)> {
        (0..self.curves.len()).map(|number| (self.layout.curves[number].term, self.table(number, doubt))).collect()
    }

    fn table(&self, number: usize, doubt: f64) -> Kernel {
        let (curve, posterior, tracks) = (&self.layout.curves[number], &self.curves[number], self.setting.tracks);
        let (knots, density, c) = (curve.knots, &curve.density, Vec::from_iter(posterior.mean.iter().copied()));
        let (across, up, pair) = match curve.term {
            Term::Force(pair) => (1.0, self.force_unit(), Some(pair)),
            Term::Alignment(pair) => (1.0, tracks.dt.recip(), Some(pair)),
            Term::Speed => (tracks.unit / tracks.dt, self.force_unit(), None),
            Term::Well => (1.0, self.force_unit(), None),
        };
        let ([near, far], each) = (density.hull(), POINTS.div_ceil(knots.cells));
        let places = (0..each * knots.cells).map(|k| knots.distance(k as f64 / each as f64));
        let r = Vec::from_iter(places.take_while(|&r| r < far * (1.0 - 1e-9)).chain([far]));
        let design = knots.design(&r);
        let (spread, value) = (&design * &posterior.covariance, |r: f64| knots.combine(r, &c));
        let size = density.nodes.iter().map(|node| node.weight * value(node.r).powi(2)).sum::<f64>().sqrt();
        let width = |k: usize| {
            let allowed = (EXACT * size).hypot(doubt * value(r[k])).hypot(UNRESOLVED * knots.kink(r[k], &c));
            Z * ((spread.row(k) * design.row(k).transpose()).max(0.0) + allowed * allowed).sqrt()
        };
        let seen = |of: &dyn Fn(usize) -> f64| (0..r.len()).map(|k| (r[k] >= near).then(|| up * of(k))).collect();
        let integrals = potentials(&r, |r| knots.design(r));
        let (potential, spread) = (&integrals * &posterior.mean, &integrals * &posterior.covariance);
        let potential_width = |k: usize| {
            let allowed = (EXACT * size * (far - r[k])).hypot(doubt * potential[k]);
            Z * ((spread.row(k) * integrals.row(k).transpose()).max(0.0) + allowed * allowed).sqrt()
        };
        Kernel {
            between: pair.filter(|_| tracks.kinds() > 1).map(|pair| pair.map(|kind| tracks.species[kind].clone())),
            phi: seen(&|k| value(r[k])),
            low: seen(&|k| value(r[k]) - width(k)),
            high: seen(&|k| value(r[k]) + width(k)),
            potential: seen(&|k| potential[k]),
            potential_low: seen(&|k| potential[k] - potential_width(k)),
            potential_high: seen(&|k| potential[k] + potential_width(k)),
            rho: r.iter().map(|&r| density.at(r) / across).collect(),
            observed: r.iter().map(|&r| density.is_observed(r)).collect(),
            r: r.iter().map(|r| across * r).collect(),
        }
    }

    fn constant(&self, column: usize, unit: f64) -> crate::Estimate {
        let sd = self.joint.covariance[(column, column)].max(0.0).sqrt();
        crate::Estimate { value: unit * self.joint.mean[column], sd: unit * sd }
    }

    pub fn friction(&self) -> Option<crate::Estimate> {
        self.layout.friction.map(|column| self.constant(column, self.setting.tracks.dt.recip()))
    }

    pub fn drift(&self) -> Option<Vector> {
        let columns = self.layout.drift?..self.layout.width;
        let edge = |side: f64| {
            columns
                .clone()
                .map(|own| self.constant(own, self.force_unit()))
                .map(|own| own.value + side * Z * own.sd)
                .collect()
        };
        Some(Vector { value: edge(0.0), low: edge(-1.0), high: edge(1.0) })
    }

    pub fn drive(&self) -> Option<Drive> {
        let (drive, tracks) =
            (self.setting.candidate.drive.filter(|_| self.setting.candidate.is_driven())?, self.setting.tracks);
        let with = |value: f64, relative: f64| crate::Estimate { value, sd: value * relative };
        Some(Drive {
            speed: with(drive.logs[0].exp() * tracks.unit / tracks.dt, drive.doubts[0]),
            persistence: with(drive.persistence() * tracks.dt, drive.doubts[1]),
            fixed_length: drive.fixed_length,
        })
    }

    /// ν, and the standard deviation of the errors in the positions if there are any. The `timing` module has the
    /// covariances that they come from.
    pub fn diffusion(&self) -> (crate::Estimate, Option<crate::Estimate>) {
        let (candidate, tracks) = (self.setting.candidate, self.setting.tracks);
        let ([whole, next, ..], doubt) = (self.noise.covariances, self.noise.variance() / self.noise.count.sqrt());
        let own = if candidate.model.inertial && !candidate.is_stepped() { 0.25 } else { 0.0 };
        let (blur, adds) = match (candidate.is_blurred, candidate.model.inertial) {
            (false, _) => (0.0, 0.0),
            (true, false) => (-next, 2.0),
            (true, true) => ((own * whole - next) / (4.0 + 6.0 * own), 6.0),
        };
        let whole = candidate.drive.filter(|_| candidate.is_driven()).map_or(whole, |own| own.logs[2].exp());
        // A second difference of continuous motion holds two thirds of the noise of a step.
        let share = if own > 0.0 { 2.0 / 3.0 } else { 1.0 };
        let unit = self.force_unit().powi(2) * tracks.dt / (2.0 * share);
        let nu = crate::Estimate { value: unit * (whole - adds * blur).max(0.0), sd: unit * doubt * 2f64.sqrt() };
        let error = |sd: f64| crate::Estimate { value: tracks.unit * sd, sd: tracks.unit * doubt / (2.0 * sd) };
        (nu, (blur > 0.0).then(|| error(blur.sqrt())))
    }
}
