//! The part that each particle of a frame plays in a pass.

use super::Pass;

/// What the particles' own motion puts in the last columns of F.
pub(crate) struct Moves {
    /// `[column][particle][axis]`, in multiples of each column's scale.
    pub values: Vec<f32>,
    pub scales: Vec<f64>,
    /// Whose motion is known; empty if that of all is.
    pub known: Vec<bool>,
}

pub(super) struct Cast {
    /// The set of pair splines that each particle pulls by; empty if there is one.
    kinds: Vec<u8>,
    /// The taper at each particle; empty if there is none.
    pub weights: Vec<f64>,
}

impl Cast {
    pub fn of(Pass { frame, terms, .. }: Pass) -> Self {
        let weights = terms.taper.as_ref().map(|taper| (0..frame.len()).map(|i| taper.weight(frame, i)).collect());
        Self { kinds: frame.kinds_among(&terms.sources), weights: weights.unwrap_or_default() }
    }

    #[inline(always)]
    pub fn kind(&self, particle: usize) -> usize {
        self.kinds.get(particle).map_or(0, |&kind| kind.into())
    }

    /// Whether the particle's motion enters the sums.
    #[inline(always)]
    pub fn is_inside(&self, particle: usize) -> bool {
        self.weights.get(particle).is_none_or(|&weight| weight > 0.0)
    }

    /// Whether the force on the particle is wanted.
    pub fn receives(&self, pass: Pass, particle: usize) -> bool {
        let known = pass.moves.and_then(|moves| moves.known.get(particle)) != Some(&false);
        known && (self.is_inside(particle) || pass.tracks(particle))
    }
}
