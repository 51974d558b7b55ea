//! A periodic box or walls that were not declared.

use super::limits::CUT_OFF;
use super::{Case, Finding, Remedy};
use crate::base::tidy;
use crate::{Confinement, Sampling};

/// A step over this share of the width is through a seam.
const ACROSS: f64 = 0.7;
/// An edge is sharp if no particle ever gets this many times as far as the outermost ones usually show.
const SHARP: f64 = 1.02;

impl Case<'_> {
    pub(super) fn edges(&self) -> Option<Finding> {
        let (census, data) = (&self.sketch.census, self.sketch.data());
        // Where stored forces are explained, the edges add nothing to them.
        if self.found.matched.is_some_and(|own| own.unexplained < CUT_OFF) {
            return None;
        }
        let mixed =
            self.found.per_nu || self.found.matched.is_some() || self.sketch.model.sampling == Sampling::Equilibrium;
        let diffused = if mixed || self.sketch.model.inertial {
            f64::INFINITY
        } else {
            (2.0 * self.solution.nu * data.duration / data.runs as f64).sqrt()
        };
        let side = |axis: usize| data.sides.as_ref().and_then(|sides| sides[axis]);
        let taper = self.problem.basis().taper.as_ref();
        let known = |axis: usize| {
            taper.is_some_and(|taper| census.edges.reached(axis).iter().all(|&x| taper.excludes(axis, x)))
        };
        // What a particle does while it is out of view does not matter.
        let is_in_view = |axis: usize| !(known(axis) && self.sketch.model.window.is_some());
        // Between frames that are far apart, a particle may also cross a narrow arena.
        let may_cross = |axis: usize| known(axis) && self.sketch.model.sampling == Sampling::Equilibrium;
        let jumps = |&(axis, width): &(usize, f64)| {
            data.ids && is_in_view(axis) && !may_cross(axis) && census.motion.jumps_across(axis, width)
        };
        // An outside force of any shape could hold the corners, and fresh samples do not say how far they diffuse.
        let is_rectangle = self.sketch.model.confinement != Confinement::General
            && self.sketch.model.sampling != Sampling::Independent
            && census.edges.is_rectangle(&census.corners, data.particles.max, diffused);
        let is_hard =
            |axis: usize| !known(axis) && (is_rectangle || census.edges.is_hard(axis, data.particles.max, diffused));
        let open = census.edges.widths().enumerate().filter(|&(axis, _)| side(axis).is_none());
        let hard = Vec::from_iter(open.filter(|edge| jumps(edge) || is_hard(edge.0)));
        let width = |axis: usize| hard.iter().find(|edge| edge.0 == axis || (axis >= 3 && hard.len() == 3));
        hard.first()?;

        let sides = (0..data.dimension).map(|axis| side(axis).or(width(axis).map(|&edge| self.period(edge))));
        let periodic = Remedy::Periodic(sides.map(|side| side.unwrap_or(f64::INFINITY)).collect());
        if hard.iter().any(jumps) {
            let cause = "Particles jump from one edge to the other, as in a periodic box.";
            return Some(Finding::new(cause).trying([periodic]).otherwise("Give the exact sides with --box."));
        }
        let ends = |axis: usize| {
            let [low, high] = census.edges.reached(axis);
            let unit = 10f64.powf((high - low).max(1e-100).log10().floor() - 2.0);
            let ends = [low, high].map(|end| tidy((end / unit).round() * unit, 12));
            if width(axis).is_some() { ends } else { [f64::NEG_INFINITY, f64::INFINITY] }
        };
        let ends = Vec::from_iter((0..if data.dimension > 3 { 1 } else { data.dimension }).map(ends));
        // A periodic fit is tried first, because walls would pass for a box too, while a box does not pass for walls.
        let remedies = (!data.ids || mixed)
            .then_some(periodic)
            .into_iter()
            .chain([Remedy::Walls(ends.clone()), Remedy::Window(ends)]);
        Some(Finding::new("Particles never pass certain edges, which reads as a false attraction.").trying(remedies))
    }

    /// The side of a box along an axis that has this width. Particles that are wrapped only now and then reach beyond
    /// it, and their jumps show it better.
    fn period(&self, (axis, width): (usize, f64)) -> f64 {
        let mut jumps = Vec::new();
        for ends in self.sketch.excerpt.runs.iter().flat_map(|run| run.windows(2)) {
            let step =
                |row: usize| Some(ends[1].position(ends[0].row_in(&ends[1], row)?)[axis] - ends[0].position(row)[axis]);
            jumps.extend((0..ends[0].len()).filter_map(step).map(f64::abs).filter(|&step| step > ACROSS * width));
        }
        let is_wrapped = jumps.iter().all(|&jump| jump <= width) && jumps.iter().any(|&jump| jump > 0.99 * width);
        let (edges, count) = (&self.sketch.census.edges, self.sketch.data().particles.max as f64);
        // The outermost of N particles lie one part in N + 1 inside.
        let filled = edges.usual_width(axis) * (count + 1.0) / (count - 1.0);
        let side = match jumps.len() {
            _ if is_wrapped => width,
            0 if width < SHARP * filled => width,
            0 => filled,
            count => jumps.iter().sum::<f64>() / count as f64,
        };
        tidy(side, 3)
    }
}
