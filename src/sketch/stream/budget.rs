//! How many of a frame's pairs are looked at. Under a cutoff, and in small frames, all are.
//!
//! Random partners err only by what is peculiar to each pair, since every particle has as many. That error falls as the
//! root of all pairs used, so the more particles there are, the fewer partners each needs. In up to three dimensions a
//! stratified sample can stand for the particles too. On a line a small one is nearly exact, and takes all partners.
//!
//! Every number here is tuned: see `benches/crowds.py`.

use crate::terms::Design;
use crate::{Frame, Model, Partners, Sampling};

/// Up to so many particles take all pairs.
const SMALL: usize = 4096;
/// Larger frames take this many ordered pairs, but no fewer and no more partners than these.
const PAIRS: usize = 1 << 25;
const PARTNERS: (usize, usize) = (256, 1024);
/// The two ends of a stretch get this many times the partners, because their error in E does not average out.
const AT_ENDS: usize = 4;
/// The picks of a sample that takes all partners.
const FEW_PICKS: usize = 8192;
/// One that takes random partners has this many, or one for so many particles. It is taken if that halves the work.
const MANY_PICKS: (usize, usize) = (1 << 17, 8);

#[derive(Clone, Copy)]
pub(super) struct Budget {
    /// The size of a stratified sample; `None` for all particles.
    pub picks: Option<usize>,
    /// An even number of random partners for each; `None` for all.
    pub partners: Option<usize>,
}

impl Budget {
    pub fn of(model: Model, design: &Design, frame: &Frame, is_end: bool) -> Self {
        let (count, may_sample) = (frame.len(), design.may_sample_partners());
        let wanted = match model.partners {
            Partners::Random(wanted) => Some(wanted.clamp(2, count)),
            Partners::Enough if frame.dimension > 3 => (count > SMALL).then_some(PARTNERS.1),
            Partners::Enough => (count > SMALL).then_some((PAIRS / count).clamp(PARTNERS.0, PARTNERS.1)),
            Partners::All => None,
        };
        let partners = wanted.map(|wanted| wanted.next_multiple_of(2) * if is_end { AT_ENDS } else { 1 });
        let partners = partners.filter(|&partners| may_sample && partners + 1 < count);
        // Fresh samples are noisier than any partners, and a regression needs each particle's own motion.
        let is_whole = model.sampling != Sampling::Independent && !design.tracking.stands_alone();
        let has_strata = may_sample && is_whole && model.partners == Partners::Enough && frame.dimension <= 3;
        let many = MANY_PICKS.0.max(count / MANY_PICKS.1);
        match frame.dimension {
            1 if frame.is_density() || (has_strata && count > SMALL) => Self { picks: Some(FEW_PICKS), partners: None },
            _ if frame.is_density() && partners.is_none() => Self { picks: Some(FEW_PICKS), partners },
            _ => Self { picks: (frame.is_density() || (has_strata && count > 2 * many)).then_some(many), partners },
        }
    }

    pub fn is_exact(self) -> bool {
        self.picks.or(self.partners).is_none()
    }
}
