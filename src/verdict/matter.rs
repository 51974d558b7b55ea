//! Misfits from molecules and charges that the model lacks. No pair force can stand for them, though one may well fit.

use faer::Mat;

use super::{Case, Finding};
use crate::base::linalg::modes_in_range;
use crate::sketch::{Partings, Products};
use crate::terms::Coulomb;

/// Pairs are bonded if so many last to the end, and they are this share of those that had turned.
const LASTING: u64 = 10;
const UNBROKEN: f64 = 0.75;
/// A well of so many kT keeps its pairs together for a whole run.
const BINDING: f64 = 4.0;
/// The particles are a liquid if this share of the nearest pairs has parted.
const FLUID: f64 = 0.25;
/// The structure factor takes so many frames. Charges and dipoles leave a wave less than these shares of its size in a
/// gas, and it changes by more than this share of itself between the frames.
const FEWEST_FRAMES: u64 = 6;
const SMOOTHED: [f64; 2] = [0.3, 0.15];
const CHANGING: f64 = 0.5;
/// Under Coulomb's force, waves half as long have four times the structure factor. This much of that is enough.
const RISING: f64 = 2.5;

impl Case<'_> {
    pub(super) fn bonded(&self) -> Option<Finding> {
        let Partings { turned, lasted, .. } = self.sketch.partings;
        // Motion shows the depth of a well even if no pair climbs out of it, and an equilibrium does not.
        let mut potentials = self.kernels.iter().flat_map(|kernel| kernel.potential.iter().flatten());
        let is_explained = self.is_moving() && potentials.any(|&own| own < -BINDING * self.solution.nu);
        (lasted >= LASTING && lasted as f64 >= UNBROKEN * turned as f64 && !is_explained).then(|| {
            Finding::new("Some pairs tumble together and never part, while their other neighbours do: they are bonded.")
                .otherwise(match self.sketch.composition.molecules {
                    0 => "Name the molecules, with `mol` in a LAMMPS dump, --topology or --columns molecule=NAME.",
                    _ => "They lie in different molecules. Give all atoms that are bonded to each other one number.",
                })
        })
    }

    pub(super) fn incomplete(&self) -> Option<Finding> {
        let (census, has_molecules) = (&self.sketch.census, self.sketch.composition.molecules > 0);
        let has_gaps = census.is_followed() && census.attendance.rolls.values().any(|roll| roll.all.missed > 0.0);
        (has_molecules && has_gaps).then(|| {
            Finding::new("Some atoms are missing from some frames, so the forces inside their molecules do not cancel.")
                .otherwise("Write every atom in every frame.")
        })
    }

    /// A force of finite range leaves the longest waves all alike, and in a dense liquid smooths only those of the
    /// density. Charges smooth theirs as k², and dipoles a second kind of wave. A mixture that was set up in order also
    /// lacks long waves, but changes them only slowly, and a crystal is held in order by short forces.
    pub(super) fn screened(&self) -> Option<Finding> {
        let (structure, Partings { pairs, parted, .. }) = (&self.sketch.structure, self.sketch.partings);
        if structure.frames < FEWEST_FRAMES || parted as f64 <= FLUID * pairs as f64 {
            return None;
        }
        let kinds = structure.species.len();
        let matrix =
            |part: fn(&Products) -> f64| Mat::from_fn(kinds, kinds, |a, b| part(&structure.products[a * kinds + b]));
        let (sizes, modes) =
            modes_in_range(matrix(|own| own.whole[0]).as_ref(), matrix(|own| own.alone[0]).as_ref()).ok()?;
        let is_screened = |(number, &size): (usize, &f64)| {
            let along = |part| modes.col(number).transpose() * matrix(part) * modes.col(number);
            let is_rising = along(|own| own.whole[1]) > RISING * size * along(|own| own.alone[1]);
            let is_polar = number > 0 && self.sketch.composition.molecules > 0;
            let is_contrast = modes.col(number).min() < Some(0.0) && modes.col(number).max() > Some(0.0);
            let is_smoothed = (is_rising && size < SMOOTHED[0]) || (is_polar && size < SMOOTHED[1]);
            is_contrast && is_smoothed && along(|own| own.changes) > CHANGING * size
        };
        sizes.iter().enumerate().any(is_screened).then(|| {
            Finding::new(
                "The longest waves are screened, as by charges: the force has a long range, which no cutoff holds.",
            )
            .otherwise("Give the charges, with `q` in a LAMMPS dump, --topology or --columns charge=NAME.")
        })
    }

    /// Without a cutoff, the kernels hold Coulomb's force themselves if each has one pair of charges.
    pub(super) fn unsummed(&self) -> Option<Finding> {
        let is_lost = self.problem.basis().cutoff.is_some() || self.has_mixed_charges();
        (self.sketch.composition.has_unsummed && is_lost).then(|| {
            Finding::new(
                "The particles have charges, whose force is summed only in a box that is periodic along three axes, under \
                 the coupling sum, and without walls, window or weights.",
            )
            .otherwise("If the charges exert no force of long range, give --columns charge=none.")
        })
    }

    /// The splines mend the smearing only if it is the same for all pairs of a kernel.
    pub(super) fn smeared(&self) -> Option<Finding> {
        let (coulomb, _) = self.problem.groups[0].unknowns().coulomb().filter(|(own, _)| own.is_smeared)?;
        let mut all =
            self.sketch.segments.iter().flat_map(|own| &own.design.terms).filter_map(|own| own.get::<Coulomb>());
        (self.has_mixed_charges() || all.any(|own| own.core != coulomb.core)).then(|| {
            Finding::new("The charges come so close that their force there is fitted as a part of each kernel.")
                .otherwise("That needs one charge for each species, and frames of about one density.")
        })
    }

    fn has_mixed_charges(&self) -> bool {
        self.kernels.iter().any(|own| self.sketch.composition.charge(own.between.as_ref().map(|[a, _]| a))[1] > 0.0)
    }
}
