//! The pull of particles that were there but were not seen, as far as the pass over the frames has not made up for it.
//!
//! The pass scales tracked particles up to their population, all species alike, and as if every gap lasted one frame.
//! Here each species of partner gets the factor that is still lacking. A has terms in which the force and the test function share a partner, and those lack nothing.

use std::collections::BTreeMap;

use faer::Mat;

use crate::frame::{Gaps, Roll};
use crate::sketch::Block;
use crate::terms::{Design, Role};
use crate::{Coupling, Sampling, Sketch};

/// Fewer missed particles than this share change the force by about a percent at most. Derived.
const NEGLIGIBLE: f64 = 0.002;
/// A count that flickers more than this share of missed particles would make it has other causes. Tuned: see
/// `tests/fit/missed.rs`.
const MOST: f64 = 0.6;

pub(crate) struct Missed {
    /// For each species of partner, what its forces are to be multiplied by.
    factors: BTreeMap<String, f64>,
    /// The weight that the terms with a shared partner have, and should have, over the square of that of a pair.
    shared: [f64; 2],
    /// The share of all particles that is missed.
    pub share: f64,
    /// Whether identities show that they were there. Otherwise only the count flickers, as it also does if particles
    /// are exchanged with a reservoir.
    pub is_sure: bool,
}

impl Missed {
    /// `None` if there is nothing to make up for.
    pub fn of(sketch: &Sketch) -> Option<Self> {
        let (model, is_sure) = (sketch.model, sketch.census.is_followed());
        // The force on a molecule that lacks some atoms cannot be made up for.
        if sketch.composition.molecules > 0 {
            return None;
        }
        if model.sampling == Sampling::Independent || model.is_averaged() || (model.window.is_some() && !is_sure) {
            return None;
        }
        let gaps = |roll: &Roll| match (is_sure, model.window) {
            (false, _) => Gaps {
                seen: roll.all.seen,
                missed: roll.flicker.max(0.0) / (1.0 - MOST).max(1.0 - roll.flicker / roll.all.seen),
                ..Gaps::default()
            },
            (true, None) => roll.all,
            (true, Some(_)) => roll.interior,
        };
        let each = Vec::from_iter(sketch.census.attendance.rolls.iter().map(|(name, roll)| (name, gaps(roll))));
        let sum = |part: &dyn Fn(Gaps) -> f64| {
            each.iter().filter(|(_, own)| own.seen > 0.0).map(|(_, own)| part(*own)).sum::<f64>()
        };
        let is_scaled = sketch.is_tracked() && !sketch.has_forces();
        // An interval of order 1 holds the particles that both of its frames have.
        let held = |own: Gaps| own.seen - if is_scaled && !model.inertial { own.gaps } else { 0.0 };
        let (seen, all) = (sum(&|own| own.seen), sum(&|own| own.seen + own.missed));
        // The share of the particles that the pass took those for. It knew only of the frames next to each.
        let assumed = match (sketch.coupling(), is_scaled, model.inertial) {
            (Coupling::Mean, ..) => sum(&held) / all,
            (_, false, _) => 1.0,
            (_, true, false) => (sum(&held) / seen).powi(2),
            (_, true, true) => {
                (1.0 + sum(&|own| own.single) / sum(&|own| (own.seen - own.gaps).powi(2) / own.seen)).recip()
            }
        };
        let factor = |&(name, own): &(&String, Gaps)| {
            (held(own) > 0.0).then(|| (name.clone(), assumed * (own.seen + own.missed) / held(own)))
        };
        let contained = match (is_scaled, model.inertial) {
            (false, _) => 1.0,
            (true, false) => (sum(&held) / seen).powi(2),
            (true, true) => assumed,
        };
        let (factors, share) = (each.iter().filter_map(factor).collect(), 1.0 - seen / all);
        (share > NEGLIGIBLE).then_some(Self { factors, shared: [contained, assumed], share, is_sure })
    }

    pub fn warning(&self) -> String {
        let share = 100.0 * self.share;
        match self.is_sure {
            true => format!("{share:.1}% of the particles are missed in a frame; the fit makes up for their pull"),
            false => format!(
                "the count flickers as if {share:.1}% of the particles were missed; the fit makes up for their pull, and \
                 its band also covers that they were not there"
            ),
        }
    }

    /// The share of the mean square change of a force over one step that comes from which partners the step lacks.
    pub(super) fn scatter_of_changes(&self) -> f64 {
        1.0 - self.shared[0]
    }

    /// Corrects A of one receiver in a block, as `[test function, force]`.
    pub(super) fn correct(&self, gram: &mut Mat<f64>, design: &Design, block: &Block, receiver: usize, tests: Role) {
        let layout = &design.layout;
        for (source, own) in shared_terms(design, block, receiver).enumerate() {
            let own = layout.tested(&own, |k, l| gram[(k, l)], source, tests);
            let factor = *self.factors.get(design.species.get(source).map_or("", |own| own)).unwrap_or(&1.0);
            let (all, first) = (layout.source(source), layout.source(source).start);
            let mut forces = gram.subcols_mut(first, all.len());
            forces *= factor;
            let mut splines = gram.submatrix_mut(layout.column(first, tests), first, own.nrows(), own.ncols());
            splines -= (factor * self.shared[0] - self.shared[1]) * own;
        }
    }

    /// The pass has made A that of all particles. But the noise goes with the test functions as they are, which scatter
    /// more. This adds that to A between those.
    pub(super) fn add_noise(&self, gram: &mut Mat<f64>, design: &Design, block: &Block, receiver: usize, tests: Role) {
        let layout = &design.layout;
        for (source, own) in shared_terms(design, block, receiver).enumerate() {
            let own = layout.tested(&own, |k, l| gram[(k, l)], source, tests);
            let first = layout.column(layout.source(source).start, tests);
            let mut splines = gram.submatrix_mut(first, first, own.nrows(), own.ncols());
            splines += (1.0 - self.shared[0]) * own;
        }
    }
}

/// For each source, the terms of A in which both splines have the same partner.
fn shared_terms<'a>(design: &'a Design, block: &'a Block, receiver: usize) -> impl Iterator<Item = Mat<f64>> + 'a {
    let (Block { histograms, tally, .. }, splines) = (block, design.splines());
    let weight = tally.sampling / tally.pairs.max(f64::MIN_POSITIVE) * (tally.samples / tally.time).powi(2);
    (0..design.kinds()).map(move |source| {
        let distances = histograms.between.get(receiver * design.kinds() + source).unwrap_or(histograms.pairs());
        2.0 * weight * splines.products(&distances.nodes(splines.grid))
    })
}
