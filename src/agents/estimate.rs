//! The posterior of all terms of one model.

use faer::{Col, Mat};

use super::Tracks;
use super::candidate::Candidate;
use super::equations::Equations;
use super::layout::{Curve, Layout, Term};
use super::noise::Noise;
use super::rules::Setting;
use super::sample::Sample;
use super::survey::Survey;
use crate::Result;
use crate::base::Tiles;
use crate::equations::Whitened;
use crate::solve::{Posterior, curves};
use crate::terms::priors::{Curves, Part};

/// The cells of each curve of pairs: at order 1, for steps of order 2, and for continuous motion of order 2, whose noise
/// hides finer detail. Tuned: see `benches/flocks.py`.
const CELLS: [usize; 3] = [64, 40, 20];
/// The most entries of a table, of which up to four are held at once, and the most pairs in one pass. Derived: they take
/// about a gigabyte and a few seconds.
const ENTRIES: usize = 1 << 26;
const PAIRS: usize = 1 << 29;
/// The rows of the survey that gives ρ̄.
const SURVEYED: usize = 1 << 12;
/// The rounds in which nonlinear equations are solved.
const ROUNDS: usize = 4;
/// A friction that is there is taken to be of about so many times its standard deviation. Tuned likewise.
const FRICTION: f64 = 3.0;
/// The noise is measured again if a fit changes its variance by this factor.
const CHANGED: f64 = 1.2;

pub(super) struct Estimate<'a> {
    pub setting: Setting<'a>,
    pub layout: &'a Layout,
    pub equations: Equations,
    /// Of all columns, and of each curve's alone with all its priors.
    pub joint: Posterior,
    pub curves: Vec<Posterior>,
    pub residuals: Vec<f32>,
    pub noise: Noise,
    /// The variance of each species' noise, over that of all.
    pub variances: Vec<f64>,
    /// The chance of so strong a sign of pair terms if there were none.
    pub p_value: f64,
}

/// The columns and the rows of a full fit.
pub(super) fn plan(tracks: &Tracks, candidate: &Candidate) -> Result<(Layout, Sample)> {
    let survey = Survey::new(tracks, candidate.neighbourhood, SURVEYED);
    let cells = CELLS[if candidate.model.inertial { 2 - usize::from(candidate.is_stepped()) } else { 0 }];
    let layout = Layout::new(tracks, candidate, &survey, (cells / tracks.kinds()).max(CELLS[2] / 2))?;
    let rows = (ENTRIES / (layout.width * tracks.dimension)).min((PAIRS as f64 / survey.partners.max(1.0)) as usize);
    Ok((layout, Sample::new(tracks, rows)))
}

impl<'a> Estimate<'a> {
    pub fn new(mut setting: Setting<'a>, layout: &'a Layout) -> Result<Self> {
        let mut equations = setting.linearised(setting.exact(layout), ROUNDS, true, 0)?;
        if equations.count() == 0 {
            return Err(crate::Error::new(
                "no particle is seen in enough evenly spaced frames in a row, away from the walls",
                "Give longer tracks, with few frames missing",
            ));
        }
        let (sample, all) = (setting.sample, equations.all());
        let variances = equalise(setting, &mut equations)?;
        let normal = equations.normal(all.clone());
        let free = setting.tracks.dimension - usize::from(setting.candidate.speed.is_some());
        let left_by = |c: &Col<f64>| {
            let residuals = equations.residuals(c, all.clone());
            (Noise::of(sample, &equations.live, &residuals, free), residuals)
        };

        // The priors are on the values of each curve at its sites.
        let (mut coefficients, end) = (Tiles::zeros(layout.width, layout.width), layout.curves_end());
        layout
            .curves
            .iter()
            .for_each(|own| coefficients.place(own.columns.start, own.columns.start, own.knots.interpolation()));
        coefficients.place(end, end, Mat::identity(layout.width - end, layout.width - end));
        let parts = Vec::from_iter(layout.curves.iter().map(|own| own.part(layout.neighbourhood.cutoff)));
        let solve = |(noise, residuals): &(Noise, Vec<f32>)| -> Result<_> {
            let white = noise.whitener((sample, &equations), residuals, &normal.square, setting.candidate.lags())?;
            let (design, data) = (coefficients.after((&white * &normal.gram).as_ref()), &white * &normal.data);
            let problem = Whitened { design, by_nu: Col::zeros(data.nrows()), count: data.nrows(), data };
            let (joint, each) = posteriors(&problem, &parts, layout)?;
            let joint = joint.mapped(&coefficients);
            Ok((left_by(&joint.mean), joint, each, problem))
        };
        let rough = left_by(&normal.rough(0)?);
        let mut found = solve(&rough)?;
        if CHANGED * found.0.0.variance() < rough.0.variance() {
            found = solve(&found.0)?;
        }
        let ((noise, residuals), joint, each, problem) = found;
        let own = |(curve, posterior): (&Curve, &Posterior)| {
            posterior.mapped(&Tiles::side_by_side(curve.columns.len(), [(0, curve.knots.interpolation())]))
        };
        let p_value = curves::p_value(&problem, &parts, layout.pairs().count())?;
        let curves = layout.curves.iter().zip(&each).map(own).collect();
        Ok(Self { setting, layout, equations, joint, curves, residuals, noise, variances, p_value })
    }

    /// The coefficients of the pair terms, and zeros for the others.
    pub fn of_pairs(&self) -> Col<f64> {
        Col::from_fn(self.layout.width, |k| if k < self.layout.pairs_end() { self.joint.mean[k] } else { 0.0 })
    }
}

/// In a flock at rest, friction and a constant in ψ do the same. Many flocks have no friction at all, so the posteriors
/// with and without it are averaged. Their odds are Savage and Dickey's ratio of its densities at zero.
fn posteriors(problem: &Whitened, parts: &[Part], layout: &Layout) -> Result<(Posterior, Vec<Posterior>)> {
    let (joint, each) = curves::posteriors(problem, parts)?;
    let Some(friction) = layout.friction.filter(|_| layout.aligns()) else { return Ok((joint, each)) };
    let odds = FRICTION * (-joint.mean[friction].powi(2) / (2.0 * joint.covariance[(friction, friction)])).exp();
    if odds.is_nan() || odds < 0.01 {
        return Ok((joint, each));
    }
    let mut without = Whitened {
        design: problem.design.clone(),
        data: problem.data.clone(),
        by_nu: problem.by_nu.clone(),
        ..*problem
    };
    without.design.col_mut(friction).fill(0.0);
    let ((other, others), share) = (curves::posteriors(&without, parts)?, odds / (1.0 + odds));
    Ok((joint.mixed(&other, share), each.iter().zip(&others).map(|(ours, theirs)| ours.mixed(theirs, share)).collect()))
}

impl Curve {
    fn part(&self, cutoff: Option<f64>) -> Part<'_> {
        let sites = self.knots.sites();
        let priors = match self.term {
            Term::Force(_) => Curves::of_agents(sites, &self.density, cutoff, true),
            Term::Alignment(_) => Curves::of_agents(sites, &self.density, cutoff, false),
            Term::Speed | Term::Well => Curves::of_one(sites, &self.density),
        };
        Part { columns: self.columns.clone(), priors: Box::new(priors) }
    }
}

/// Weighs the rows of each species so that all have the same noise, and returns the variances that they had.
fn equalise(Setting { tracks, sample, .. }: Setting, equations: &mut Equations) -> Result<Vec<f64>> {
    if tracks.kinds() == 1 {
        return Ok(vec![1.0]);
    }
    let residuals = equations.residuals(&equations.normal(equations.all()).rough(0)?, equations.all());
    let kind = |row: usize| usize::from(tracks.slots[sample.slot(row)].kind);
    let variance = |wanted: Option<usize>| {
        let live =
            Vec::from_iter(sample.all().map(|row| equations.live[row] && wanted.is_none_or(|own| own == kind(row))));
        Noise::of(sample, &live, &residuals, 1).variance()
    };
    // A species without noise must not drown the others in rounding.
    let variances = Vec::from_iter((0..tracks.kinds()).map(|own| (variance(Some(own)) / variance(None)).max(1e-4)));
    equations.weigh(&Vec::from_iter(sample.all().map(|row| variances[kind(row)].sqrt().recip() as f32)));
    Ok(variances)
}
