//! A solution, as the tables of values that users see.

use faer::Mat;

use super::Solution;
use super::band::Query;
use crate::base::linalg::side_by_side;
use crate::base::statistics::Z;
use crate::base::vector::length;
use crate::basis::potentials;
use crate::equations::{Pairing, Unknowns};
use crate::rules::Problem;
use crate::terms::{Coulomb, Field, Friction, Span, Term, Well};
use crate::{Charge, Confinement, Electrostatics, Error, Estimate, Forces, Kernel, Outside, Result, Sketch, Vector};

/// Points in each cell: enough that linear interpolation errs less than the splines do.
const PER_CELL: usize = 8;
/// Displacements at which a general kernel is given, unless others are asked for.
const SHOWN: usize = 500;

/// One of the kernels that a fit lists. A reciprocal one is listed for both orders of its species.
#[derive(Clone, Copy)]
pub(crate) struct Listed<'a> {
    pub unknowns: &'a Unknowns,
    pub group: usize,
    /// Its place among the group's kernels.
    pub number: usize,
    reversed: bool,
}

impl<'a> Listed<'a> {
    /// In the order of [`Fit::kernels`](crate::Fit::kernels).
    pub fn all(problem: &'a Problem) -> Vec<Self> {
        let mut all = Vec::new();
        for (group, unknowns) in problem.groups.iter().map(|own| own.unknowns()).enumerate() {
            for (number, kernel) in unknowns.kernels.iter().enumerate() {
                let mutual = unknowns.basis.reciprocal && kernel.between.as_ref().is_some_and(|[a, b]| a != b);
                all.extend([false, true][..=usize::from(mutual)].iter().map(|&reversed| Self {
                    unknowns,
                    group,
                    number,
                    reversed,
                }));
            }
        }
        all
    }

    pub fn pairing(self) -> &'a Pairing {
        &self.unknowns.kernels[self.number]
    }

    pub fn between(self) -> Option<[String; 2]> {
        self.pairing().between.clone().map(|[a, b]| if self.reversed { [b, a] } else { [a, b] })
    }

    /// That of its splines.
    fn span(self) -> &'a Span {
        &self.unknowns.layout.spans()[self.unknowns.layout.first_span(self.number)]
    }

    /// Puts the known part itself in the place of the splines that stood for it, which round off its jumps.
    fn sharpen_known(self, Kernel { r, phi, low, high, .. }: &mut Kernel) {
        let (Some(c), basis) = (&self.unknowns.known, &self.unknowns.basis) else { return };
        let smooth = |r: f64| basis.splines().combine(r, |k| c[self.span().columns.start + k]);
        let rest = |&r: &f64| Some(self.pairing().known(&basis.known, r) - smooth(r)).filter(|rest| rest.is_finite());
        for values in [phi, low, high] {
            values
                .iter_mut()
                .zip(r.iter().map(rest))
                .for_each(|(value, rest)| *value = value.zip(rest).map(|(a, b)| a + b));
        }
    }

    /// A `design` of its own columns at some displacements, widened to take in Coulomb's force between the mean charges
    /// of its species. A displacement has `axes` coordinates.
    fn with_coulomb(self, mut design: Mat<f64>, points: &[f64], axes: usize) -> Mat<f64> {
        let Some((coulomb, column)) = self.unknowns.coulomb() else { return design };
        let (between, first) = (self.pairing().between.as_ref(), column - self.span().columns.start);
        let [a, b] = [0, 1].map(|end| self.unknowns.basis.composition.charge(between.map(|pair| &pair[end]))[0]);
        design.resize_with(design.nrows(), first + coulomb.len(), |_, _| 0.0);
        design.subcols_mut(first, coulomb.len()).copy_from(a * b * coulomb.design(points, axes, None));
        design
    }
}

pub(crate) fn kernels(problem: &Problem, solution: &Solution) -> Result<Vec<Kernel>> {
    listed(problem, solution, |own, r| own.with_coulomb(problem.basis().splines().design(r), r, 1))
}

/// The same without Coulomb's force, which the cutoff does not end.
pub(crate) fn short_kernels(problem: &Problem, solution: &Solution) -> Result<Vec<Kernel>> {
    listed(problem, solution, |_, r| problem.basis().splines().design(r))
}

fn listed(problem: &Problem, solution: &Solution, design: impl Fn(Listed, &[f64]) -> Mat<f64>) -> Result<Vec<Kernel>> {
    let kernel = |own: Listed| {
        let mut table = curve(solution, own.unknowns, own.group, own.span(), |r| design(own, r))?;
        own.sharpen_known(&mut table);
        Ok(Kernel { between: own.between(), ..table })
    };
    Listed::all(problem).into_iter().map(kernel).collect()
}

/// The table of a span that is made of splines. `design` gives the columns from its first on at some distances.
fn curve(
    solution: &Solution,
    unknowns: &Unknowns,
    group: usize,
    span: &Span,
    design: impl Fn(&[f64]) -> Mat<f64>,
) -> Result<Kernel> {
    let (splines, density) = (unknowns.term(span).splines().expect("it is a curve"), unknowns.support(span).distances);
    let (grid, [near, far]) = (splines.grid, density.hull());
    let within = |cell| (0..PER_CELL).map(move |k| grid.edge(cell) + grid.width(cell) * k as f64 / PER_CELL as f64);
    let r: Vec<f64> = (0..grid.cells()).flat_map(within).take_while(|&r| r < far * (1.0 - 1e-9)).chain([far]).collect();
    let places = r.iter().map(|&r| (r, 1.0)).collect();
    let Vector { value, low, high } = solution.band(Query { unknowns, group, span, design: design(&r), places });
    if !low.iter().chain(&high).all(|value| value.is_finite()) {
        return Err(Error::new(
            "the equations have no finite solution",
            "Check --nu, --kt and --dt against the units of the data",
        ));
    }
    // An allowance may err the same way at all distances, and so add up from the last one inwards.
    let (design, places) = (potentials(&r, design), r.iter().map(|&r| (far, far - r)).collect());
    let potential = solution.band(Query { unknowns, group, span, design, places });
    let seen = |values: Vec<f64>| {
        r.iter().zip(values).map(|(&r, value)| (r >= near * (1.0 - 1e-9)).then_some(value)).collect()
    };
    Ok(Kernel {
        between: None,
        phi: seen(value),
        low: seen(low),
        high: seen(high),
        potential: seen(potential.value),
        potential_low: seen(potential.low),
        potential_high: seen(potential.high),
        rho: r.iter().map(|&r| density.at(r)).collect(),
        observed: r.iter().map(|&r| density.is_observed(r)).collect(),
        r,
    })
}

/// The columns of one kernel at some displacements: a row for each point and axis.
pub(crate) fn kernel_design(unknowns: &Unknowns, points: &[f64]) -> Mat<f64> {
    let (basis, d) = (&unknowns.basis, unknowns.basis.dimension);
    let parts =
        Vec::from_iter(basis.terms.iter().filter(|term| term.is_pair()).map(|term| term.design(points, d, None)));
    let mut design = side_by_side(points.len(), &Vec::from_iter(parts.iter().map(Mat::as_ref)));
    for (first, _) in
        (0..).step_by(d).zip(points.chunks(d)).filter(|(_, z)| basis.cutoff.is_some_and(|own| length(z) >= own))
    {
        design.subrows_mut(first, d).fill(0.0);
    }
    design
}

/// K of each kernel at the `asked` displacements, or for a general kernel at a sample of those seen.
pub(crate) fn forces(sketch: &Sketch, problem: &Problem, solution: &Solution, asked: Option<&[f64]>) -> Option<Forces> {
    let (basis, d) = (problem.basis(), problem.basis().dimension);
    let (seen, count) =
        (sketch.displacements.iter().flatten(), sketch.displacements.iter().map(Vec::len).sum::<usize>());
    let sample = || seen.step_by(count.div_ceil(SHOWN).max(1)).flat_map(|z| &z[1..=d]).copied().collect();
    let points: Vec<f64> = asked.map(<[f64]>::to_vec).or_else(|| basis.is_directed().then(sample))?;
    // An error of φ acts along the pair, and that of a general kernel in any direction.
    let places = |z: &'_ [f64]| {
        let (r, within) = (length(z), basis.cutoff.is_none_or(|cutoff| length(z) < cutoff));
        let share = |x: f64| if basis.is_directed() { 1.0 } else { x.abs() / r.max(f64::MIN_POSITIVE) };
        Vec::from_iter(z.iter().map(|&x| (r, f64::from(within) * share(x))))
    };
    let mut all = Forces::default();
    for (own, some) in
        Listed::all(problem).into_iter().flat_map(|own| points.chunks(SHOWN * d).map(move |some| (own, some)))
    {
        let design = own.with_coulomb(kernel_design(own.unknowns, some), some, d);
        let places = some.chunks(d).flat_map(places).collect();
        let band = solution.band(Query { unknowns: own.unknowns, group: own.group, span: own.span(), design, places });
        for (rows, values) in [
            (&mut all.points, some),
            (&mut all.force, &band.value),
            (&mut all.low, &band.low),
            (&mut all.high, &band.high),
        ] {
            rows.extend(values.chunks(d).map(<[f64]>::to_vec));
        }
        all.observed.extend(some.chunks(d).map(|z| own.pairing().density.is_observed(length(z))));
        all.between.extend(some.chunks(d).filter_map(|_| own.between()));
    }
    Some(all)
}

/// The friction, if one was fitted.
pub(crate) fn friction(problem: &Problem, solution: &Solution) -> Option<Estimate> {
    constant::<Friction>(problem, solution, 1.0)
}

/// Coulomb's force, if it was fitted.
pub(crate) fn coulomb(problem: &Problem, solution: &Solution) -> Option<Electrostatics> {
    let (unknowns, composition) = (problem.groups[0].unknowns(), &problem.basis().composition);
    let strength = constant::<Coulomb>(problem, solution, unknowns.coulomb()?.0.unit.recip())?;
    let charge = |species: Option<&String>| {
        let [mean, sd] = composition.charge(species);
        Charge { species: species.cloned(), mean, sd }
    };
    let charges = match unknowns.kernels[0].between {
        Some(_) => composition.charges.keys().map(Some).map(charge).collect(),
        None => vec![charge(None)],
    };
    Some(Electrostatics { strength, charges })
}

/// The first coefficient of a term, times a factor.
fn constant<T: Term>(problem: &Problem, solution: &Solution, factor: f64) -> Option<Estimate> {
    let unknowns = problem.groups[0].unknowns();
    let (span, design) = (unknowns.span_of::<T>()?, Mat::full(1, 1, factor));
    let Vector { value, low, high } = solution.band(Query { unknowns, group: 0, span, design, places: Vec::new() });
    Some(Estimate { value: value[0], sd: (high[0] - value[0]).max(value[0] - low[0]) / Z })
}

/// The outside force, if one was fitted.
pub(crate) fn outside(sketch: &Sketch, problem: &Problem, solution: &Solution) -> Result<Option<Outside>> {
    let unknowns = problem.groups[0].unknowns();
    if let Some(span) = unknowns.span_of::<Well>() {
        let splines = unknowns.term(span).splines().expect("a well is a curve");
        return Ok(Some(Outside::Radial {
            pull: curve(solution, unknowns, 0, span, |r| splines.design(r))?,
            centre: sketch.centre(),
        }));
    }
    let Some(span) = unknowns.span_of::<Field>() else { return Ok(None) };
    // −∇V from the gradients of the modes, a row for each axis.
    let force =
        |gradients: Mat<f64>| solution.band(Query { unknowns, group: 0, span, design: -gradients, places: Vec::new() });
    let d = unknowns.basis.dimension;
    Ok(match sketch.model.confinement {
        Confinement::Drift => Some(Outside::Drift { velocity: force(Mat::identity(d, d)) }),
        Confinement::General => {
            let places = sketch.places.iter().flat_map(|frame| frame.particles().map(|x| (x, frame.cell())));
            let (points, force) =
                places.map(|(x, cell)| (x.to_vec(), force(unknowns.term(span).design(x, d, cell)))).unzip();
            Some(Outside::General { points, force })
        }
        Confinement::None | Confinement::Radial => None,
    })
}
