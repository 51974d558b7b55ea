//! Cross-checks on single steps: every part of them must show the same ν, and the same force as the fit.

use std::collections::BTreeMap;

use super::steps::{Step, Steps};
use super::{Case, Finding, Remedy, SURE};
use crate::Confinement;
use crate::base::rounded;
use crate::base::statistics::Heterogeneity;

/// The standard deviation between parts from which they disagree, as a share of ν or of the force. Single particles and
/// frames get twice as much, since they err both ways.
const UNEVEN: f64 = 0.15;
/// A way of cutting is named if its parts differ at least this share as much as those of any other.
const MAIN_CAUSE: f64 = 0.6;
/// A part needs so many steps.
const FEWEST: f64 = 12.0;
/// The noise matters if it is this share of the steps. With less, most of it may be the error of the time rule.
const NOISY: f64 = 0.3;
/// Time and space are cut into so many parts.
const PARTS: usize = 4;
/// The steps may show a force that is off by this share.
const OTHER_STRENGTH: f64 = 0.2;
/// The kurtosis from which tails are heavy. It is 3 for Gaussian noise.
const HEAVY: f64 = 4.5;

/// What the noise of a step is multiplied by to show the force.
type Instrument = fn(&Step) -> f64;

/// A way to cut the steps into parts.
struct Partition {
    /// The words after "differs", and the name of a part before its number, if there are few.
    between: String,
    name: &'static str,
    label: Box<dyn Fn(&Step) -> u64>,
    tolerance: f64,
    remedies: Vec<Remedy>,
    otherwise: &'static str,
}

/// Over the steps of one part.
#[derive(Clone, Copy, Default)]
struct Sums {
    count: f64,
    squares: f64,
    fourths: f64,
    /// Of an instrument times the noise, of the square of that, and of the instrument times the drift.
    residual: f64,
    spread: f64,
    drift: f64,
}

impl Sums {
    fn add(mut self, step: &Step, instrument: f64) -> Self {
        let (square, residual) = (step.noise * step.noise, instrument * step.noise);
        (self.count, self.squares, self.fourths) =
            (self.count + 1.0, self.squares + square, self.fourths + square * square);
        (self.residual, self.spread) = (self.residual + residual, self.spread + residual * residual);
        Self { drift: self.drift + instrument * step.drift, ..self }
    }

    /// How much stronger the steps show the force than it was fitted, and the variance of that.
    fn excess(self) -> [f64; 2] {
        [self.residual / self.drift, self.spread / (self.drift * self.drift)]
    }
}

impl Case<'_> {
    /// The first way of cutting the steps under which ν or the force differs.
    pub(super) fn uneven_steps(&self) -> Option<Finding> {
        let steps = self.steps.as_ref()?;
        let (instrument, slack) = (self.instrument(), self.slack(steps));
        let mut all =
            Vec::from_iter(partitions(steps, self.problem.basis().dimension).into_iter().filter_map(|partition| {
                let mut parts = BTreeMap::<u64, Sums>::new();
                for step in &steps.all {
                    let sums = parts.entry((partition.label)(step)).or_default();
                    *sums = sums.add(step, instrument(step));
                }
                parts.retain(|_, own| own.count >= FEWEST);
                let kurtosis = parts
                    .values()
                    .map(|own| own.fourths * (own.count / own.squares).powi(2))
                    .filter(|own| own.is_finite());
                let kurtosis = kurtosis.sum::<f64>() / parts.values().map(|own| own.count).sum::<f64>();
                let noise = |own: &Sums| {
                    let variance = (own.squares / own.count).max(1e-3 * steps.variance);
                    [variance.ln() + own.count.recip(), (kurtosis - 1.0).max(2.0) / (own.count - 1.0)]
                };
                let differs = |values: Vec<[f64; 2]>, tolerance: f64| {
                    Some(Heterogeneity::of(values)).filter(|own| own.deviations() > SURE && own.sd() > tolerance)
                };
                let noise =
                    differs(parts.values().map(noise).collect(), partition.tolerance).filter(|_| steps.share > NOISY);
                let pulled = Vec::from_iter(parts.iter().filter(|(_, own)| own.drift > 0.0 && own.spread > 0.0));
                let force = differs(pulled.iter().map(|(_, own)| own.excess()).collect(), partition.tolerance + slack);
                let (what, sd, mut values): (_, _, Vec<(u64, f64)>) = match (noise, force) {
                    (Some(own), _) => {
                        ("ν", own.sd(), parts.iter().map(|(&k, own)| (k, own.squares / own.count / 2.0)).collect())
                    }
                    (None, own) => {
                        ("The force", own?.sd(), pulled.iter().map(|&(&k, own)| (k, 1.0 + own.excess()[0])).collect())
                    }
                };
                values.sort_by(|a, b| a.1.total_cmp(&b.1));
                let unit = if what == "ν" { "" } else { " times the fit" };
                let [low, high] = [values[0], values[values.len() - 1]]
                    .map(|(number, value)| format!("{}{unit} in {} {}", rounded(value, 2), partition.name, number + 1));
                let size = if partition.name.is_empty() {
                    format!(", by about {:.0}%", 100.0 * sd)
                } else {
                    format!(": it is {low}, and {high}")
                };
                let finding = Finding::new(format!("{what} differs {}{size}.", partition.between));
                Some((sd, finding.trying(partition.remedies).otherwise(partition.otherwise)))
            }));
        // Particles that differ make any parts differ a little, as runs or times that differ make the particles.
        let largest = all.iter().map(|(sd, _)| *sd).fold(0.0, f64::max);
        all.iter().position(|(sd, _)| *sd > MAIN_CAUSE * largest).map(|first| all.swap_remove(first).1)
    }

    /// The fit rests on how the pair distances change, which needs no identities. Each particle's own steps must show
    /// the same force: in the next frame, and in the one after.
    pub(super) fn other_strength(&self) -> Option<Finding> {
        let (steps, whole) = (self.steps.as_ref()?, self.force_squared());
        let of_fit = self.problem.groups.iter().zip(&self.solution.groups).map(|(equations, posterior)| {
            let pull = &*equations.square * &posterior.mean;
            pull.transpose() * &posterior.covariance * &pull
        });
        let (of_fit, allowed) = (of_fit.sum::<f64>() / (whole * whole), OTHER_STRENGTH + self.slack(steps));
        let instruments: [(Instrument, _); 2] =
            [(self.instrument(), "steps"), (|step| step.earlier, "steps one frame later")];
        instruments.into_iter().find_map(|(instrument, which)| {
            let sums = steps.all.iter().fold(Sums::default(), |sums, step| sums.add(step, instrument(step)));
            let [excess, variance] = sums.excess();
            (sums.drift > 0.0 && excess.abs() > allowed.max(SURE * (variance + of_fit).sqrt())).then(|| {
                let cause = format!(
                    "The particles' own {which} show {} times the force that the changes of their distances do.",
                    rounded(1.0 + excess, 2)
                );
                Finding::new(cause).trying([Remedy::UnknownNu, Remedy::Outside(Confinement::General)]).vague()
            })
        })
    }

    /// Itô's formula is for noise that comes in many small parts. A stepped model is fitted by regression, which is not.
    pub(super) fn tails(&self) -> Option<Finding> {
        let steps = self
            .steps
            .as_ref()
            .filter(|own| own.share > NOISY && !self.found.stepping.is_stepped(self.sketch.model.is_averaged()))?;
        // Where the force changes as much as the noise moves a particle, the time rule adds tails of its own.
        let gentle = steps.all.iter().filter(|own| (2.0 * (own.drift - own.start)).powi(2) < steps.variance);
        let Sums { count, squares, fourths, .. } = gentle.fold(Sums::default(), |sums, step| sums.add(step, 0.0));
        let kurtosis = count * fourths / (squares * squares);
        (kurtosis > HEAVY + SURE * (24.0 / count).sqrt()).then(|| {
            let cause = format!(
                "The steps have heavy tails, with a kurtosis of {} in place of 3: particles jump, or rest and start again.",
                rounded(kurtosis, 2)
            );
            Finding::new(cause).trying([Remedy::Every(5)]).otherwise("Check the tracks for false links.")
        })
    }

    /// The error of a position is in both the step from it
    /// and the force there, and so the force one frame earlier serves if there is such an error.
    fn instrument(&self) -> Instrument {
        if self.found.localisation.is_some() { |step| step.earlier } else { |step| step.start }
    }

    /// The share by which single steps may show another force though all is well: where it changes within a step, where
    /// partners are missed, and where the band allows for a bias. A force from a sample of the partners is too rough to
    /// judge single steps by.
    fn slack(&self, steps: &Steps) -> f64 {
        if self.problem.is_thinned() {
            return f64::INFINITY;
        }
        let motion = &self.sketch.census.motion;
        let [change, start] = [2.0, 0.0].map(|part| {
            steps.all.iter().map(|own| (part * own.drift - f64::max(part, 1.0) * own.start).powi(2)).sum::<f64>()
        });
        let missed = motion.lost as f64 / (motion.lost + motion.kept).max(1) as f64;
        change / start.max(f64::MIN_POSITIVE) / 2.0 + 2.0 * missed + 2.0 * self.solution.relative_allowance()
    }
}

/// From the one that says most about the cause.
fn partitions(steps: &Steps, dimension: usize) -> Vec<Partition> {
    let partition = |between: &str, name, label: Box<dyn Fn(&Step) -> u64>, otherwise| Partition {
        between: between.into(),
        name,
        label,
        tolerance: UNEVEN,
        remedies: Vec::new(),
        otherwise,
    };
    let quantiles = |value: Box<dyn Fn(&Step) -> f64>| -> Box<dyn Fn(&Step) -> u64> {
        let mut values = Vec::from_iter(steps.all.iter().step_by(steps.all.len().div_ceil(512)).map(&value));
        values.sort_by(f64::total_cmp);
        let limits = Vec::from_iter((1..PARTS).map(|k| values[k * values.len() / PARTS]));
        Box::new(move |step| limits.partition_point(|&limit| limit <= value(step)) as u64)
    };
    let in_time = partition(
        "as time goes on",
        "quarter",
        quantiles(Box::new(|step| step.index as f64)),
        "Something changes during the run: fit its parts one by one, with --frames.",
    );
    let mut all = vec![
        partition(
            "between the axes",
            "axis",
            Box::new(|step| step.axis as u64),
            "Check that all axes have the same unit.",
        ),
        partition(
            "between the runs",
            "run",
            Box::new(|step| step.run),
            "Check their units and their times, or fit them one by one.",
        ),
        Partition { remedies: vec![Remedy::LaterHalf], ..in_time },
    ];
    all.extend((0..dimension.min(3)).map(|axis| {
        let label = quantiles(Box::new(move |step| step.place[axis]));
        partition(&format!("along axis {}", axis + 1), "quarter", label, "Fit a part of the space, with --window.")
    }));
    let particles = partition(
        "between the particles",
        "",
        Box::new(|step| step.track),
        "If they are of several kinds, name those with --species.",
    );
    let frames = partition(
        "from frame to frame",
        "",
        Box::new(|step| step.run << 40 | step.index),
        "Check the times: frames may have been dropped.",
    );
    all.extend([particles, frames].map(|own| Partition { tolerance: 2.0 * UNEVEN, ..own }));
    all
}
