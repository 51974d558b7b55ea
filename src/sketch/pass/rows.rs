//! Builds the rows of one particle after another, and multiplies them into A = Σ F Fᵀ.

use std::f64::consts::GOLDEN_RATIO;
use std::ops::Range;

use fearless_simd::prelude::*;

use super::Roles;
use super::tapered::ProductRule;
use crate::base::Symmetric;
use crate::basis::CellSums;
use crate::frame::pick;
use crate::pairs::{Aligned, LANES, PartnerList, Receiver, SplineLoop};
use crate::terms::{Columns, Design, Move, Role, Row, Span, Totals};

/// Rows of F that are multiplied at once: enough for a fast product, few enough for single precision.
pub(super) const ROWS: usize = 396;

/// What some of a frame's particles, all of one species, add to its sums. Pairs are ordered.
pub(super) struct Gathered {
    pub gram: Symmetric,
    /// For each span of the layout: as a force, and as a test function if that has columns of its own.
    pub forces: Vec<Totals>,
    pub tests: Vec<Totals>,
    /// If there are masses, the distances from each source, with the receiver's mass squared.
    pub squared: Vec<CellSums>,
    pub pairs: u64,
    pub particles: f64,
    /// Where the force is divided by n neighbours, the sums of n and of (1 + 1/n)² over them.
    pub neighbours: f64,
    pub with_themselves: f64,
    /// For a general kernel, one displacement of each particle, after the number of its partners.
    pub displacements: Vec<[f64; 4]>,
    /// The tracked particles, each with its force columns.
    pub tracked: Vec<(usize, Vec<f32>)>,
}

impl Gathered {
    pub fn zeros(design: &Design) -> Self {
        let totals = || design.layout.spans().iter().map(|span| Totals::zeros(design.term(span))).collect();
        Self {
            gram: Symmetric::zeros(design.layout.width()),
            forces: totals(),
            tests: if design.layout.has_tests() { totals() } else { Vec::new() },
            squared: Vec::new(),
            pairs: 0,
            particles: 0.0,
            neighbours: 0.0,
            with_themselves: 0.0,
            displacements: Vec::new(),
            tracked: Vec::new(),
        }
    }

    pub fn join(mut self, other: Self) -> Self {
        self.gram.add(&other.gram, 1.0);
        let theirs = other.forces.iter().chain(&other.tests);
        self.forces.iter_mut().chain(&mut self.tests).zip(theirs).for_each(|(ours, theirs)| ours.add(theirs, 1.0));
        self.squared.iter_mut().zip(&other.squared).for_each(|(ours, theirs)| ours.add(theirs, 1.0));
        self.particles += other.particles;
        self.neighbours += other.neighbours;
        self.with_themselves += other.with_themselves;
        self.pairs += other.pairs;
        self.displacements.extend(other.displacements);
        self.tracked.extend(other.tracked);
        self
    }
}

/// Where the spline loop adds up E and D.
#[derive(Clone, Copy)]
enum Account {
    /// Of the forces from a source, and of its test functions where the taper is flat.
    Force(usize),
    Test(usize),
    /// See [`Gathered::squared`].
    Squared(usize),
    /// Of one particle at a time.
    One,
}

/// What writes the columns of one span.
struct Writer<'a> {
    number: usize,
    span: &'a Span,
    columns: Box<dyn Columns + 'a>,
}

/// What the rows need of their particles, in the order in which those come. A search takes them from all over a frame,
/// and fetching them one by one would wait for memory each time.
struct Fetched {
    positions: Vec<f64>,
    /// `[move][particle][axis]`.
    moves: Vec<Vec<f32>>,
    masses: Vec<f64>,
    /// How many have been started.
    started: usize,
}

pub(super) struct Rows<'a, S: Simd> {
    roles: Roles<'a>,
    fetched: Fetched,
    splines: SplineLoop<S>,
    /// For each source its first column and the writers of its other pair terms, and the writers of all other terms.
    sources: Vec<(usize, Vec<Writer<'a>>)>,
    outside: Vec<Writer<'a>>,
    taper: Option<ProductRule<'a>>,
    /// For each term, the sums of one particle.
    scratch: Vec<Totals>,
    /// F, with `stride` numbers for each column and a row for each particle and axis.
    waiting: Aligned,
    stride: usize,
    rows: usize,
    /// The pair columns that are not zero in those rows.
    active: Range<usize>,
    /// The present particle, and how much it counts, which is zero unless its motion is used.
    particle: usize,
    mass: f64,
    /// Its partners so far, and their mass if the force is divided by that.
    partners: usize,
    neighbours: f64,
    sums: Gathered,
}

impl Account {
    fn number(self, sources: usize) -> usize {
        match self {
            Self::Force(source) => source,
            Self::Test(source) => sources + source,
            Self::Squared(source) => 2 * sources + source,
            Self::One => 3 * sources,
        }
    }
}

impl<'a, S: Simd> Rows<'a, S> {
    pub fn new(simd: S, roles: Roles<'a>, groups: usize, particles: &[usize]) -> Self {
        let (pass, design) = (roles.pass, roles.pass.design);
        let (layout, dimension) = (&design.layout, pass.frame.dimension);
        let writers = |source: Option<usize>| {
            let spans = layout.spans().iter().enumerate().filter(|(_, span)| span.source == source);
            let writer = |(number, span)| Some(Writer { number, span, columns: roles.columns(span)? });
            spans.filter_map(writer).collect()
        };
        let stride = (dimension * (ROWS / dimension).clamp(1, particles.len().max(1)) + 3).next_multiple_of(LANES);
        let accounts = Account::One.number(design.kinds()) + 1;
        let mut splines = SplineLoop::new(simd, design.splines(), dimension, groups, accounts);
        splines.masses = pass.mass_lane();
        let squared =
            vec![CellSums::zeros(design.splines().grid.cells()); splines.masses.map_or(0, |_| design.kinds())];
        let moves = pass.moves.into_iter().flat_map(|own| own.values.chunks(pass.frame.positions.len()));
        let fetched = Fetched {
            positions: pick(&pass.frame.positions, dimension, particles),
            moves: moves.map(|own| pick(own, dimension, particles)).collect(),
            masses: particles.iter().map(|&own| if roles.is_inside(own) { pass.share(own) } else { 0.0 }).collect(),
            started: 0,
        };
        Self {
            roles,
            fetched,
            splines,
            sources: (0..design.kinds()).map(|source| (layout.source(source).start, writers(Some(source)))).collect(),
            outside: writers(None),
            taper: layout.has_tests().then(|| ProductRule::new(pass)),
            scratch: design.terms.iter().map(|term| Totals::zeros(&**term)).collect(),
            waiting: Aligned::zeros(stride * layout.width()),
            stride,
            rows: 0,
            active: 0..0,
            particle: 0,
            mass: 1.0,
            partners: 0,
            neighbours: 0.0,
            sums: Gathered { squared, ..Gathered::zeros(design) },
        }
    }

    #[inline(always)]
    pub fn finish(mut self) -> Gathered {
        self.multiply();
        self.sums
    }

    #[inline(always)]
    fn activate(&mut self, columns: Range<usize>) {
        if self.active.is_empty() {
            self.active = columns;
        } else if !columns.is_empty() {
            self.active = self.active.start.min(columns.start)..self.active.end.max(columns.end);
        }
    }

    /// Writes the splines that the loop has summed from this column on. Returns those that are not zero.
    #[inline(never)]
    fn take_splines(&mut self, first: usize, account: Account) -> Range<usize> {
        let (forces, weight) = (&mut self.waiting[first * self.stride + self.rows..], self.roles.pass.weight as f32);
        let mass = if matches!(account, Account::One) { 1.0 } else { self.mass as f32 };
        let (moments, account) = (&mut self.splines.moments, (account.number(self.sources.len()), mass));
        let written = moments.simd.vectorize(
            #[inline(always)]
            || moments.take_forces(forces, self.stride, weight, account),
        );
        first + written.start..first + written.end
    }

    /// The pair terms beyond the splines.
    #[inline(never)]
    fn add_other_pairs(&mut self, source: usize, partners: &PartnerList) {
        for Writer { number, span, columns } in &mut self.sources[source].1 {
            let forces = row(&mut self.waiting[self.rows..], self.stride, span.columns.start);
            self.sums.forces[*number].add_with(self.mass, &mut self.scratch[span.term], |totals| {
                columns.add_partners(partners, self.splines.masses, forces, totals);
            });
        }
        let design = self.roles.pass.design;
        self.activate(self.sources[source].0 + design.splines().len()..design.layout.source(source).end);
        if self.mass > 0.0 && design.is_directed() && partners.len() > 0 {
            let (number, unit) = (self.sums.displacements.len(), self.roles.cloud.unit);
            let mut displacement = sample(partners, self.splines.masses, number, unit);
            displacement[0] *= self.mass;
            self.sums.displacements.push(displacement);
        }
    }

    /// The test functions of all pair terms. Each partner is weighted by its χ, and the product rule adds that of the
    /// particle itself.
    #[inline(never)]
    fn add_pair_tests(&mut self, source: usize, partners: &PartnerList) {
        let (layout, flat) = (&self.roles.pass.design.layout, self.taper.as_ref().is_some_and(ProductRule::is_flat));
        let (number, first) = (layout.first_span(source), layout.column(self.sources[source].0, Role::Test));
        let lane = self.roles.pass.test_lane();
        self.splines.add_weighted(partners, lane);
        self.take_splines(first, if flat { Account::Test(source) } else { Account::One });
        let (Some(taper), waiting) = (&self.taper, &mut self.waiting[self.rows..]) else { return };
        if !flat {
            let own = &mut self.scratch[0];
            own.clear();
            self.splines.moments.take_totals(Account::One.number(self.sources.len()), &mut own.distances);
            taper.apply(&layout.spans()[number], row(waiting, self.stride, first), own, &mut self.sums.tests[number]);
        }
        for Writer { number, span, columns } in &mut self.sources[source].1 {
            let (own, first) = (&mut self.scratch[span.term], layout.column(span.columns.start, Role::Test));
            own.clear();
            columns.add_partners(partners, Some(lane), row(waiting, self.stride, first), own);
            taper.apply(span, row(waiting, self.stride, first), own, &mut self.sums.tests[*number]);
        }
    }

    /// The terms of one particle, as forces and as test functions.
    #[inline(always)]
    fn add_outside(&mut self) {
        let (pass, stride) = (self.roles.pass, self.stride);
        let x = &self.fetched.positions[(self.fetched.started - 1) * pass.frame.dimension..][..pass.frame.dimension];
        let waiting = &mut self.waiting[self.rows..];
        for Writer { number, span, columns } in &mut self.outside {
            let forces = row(waiting, stride, span.columns.start);
            columns.turn_to(self.particle);
            if self.mass == 1.0 && self.taper.is_none() {
                columns.add_particle(x, pass.extent, forces, &mut self.sums.forces[*number]);
                continue;
            }
            let own = &mut self.scratch[span.term];
            own.clear();
            columns.add_particle(x, pass.extent, forces, own);
            self.sums.forces[*number].add(own, self.mass);
            if let Some(taper) = self.taper.as_ref().filter(|_| self.mass > 0.0) {
                let test = |column: usize| pass.design.layout.column(column, Role::Test);
                for column in span.columns.clone() {
                    waiting.copy_within(column * stride..column * stride + x.len(), test(column) * stride);
                }
                taper.apply(span, row(waiting, stride, test(span.columns.start)), own, &mut self.sums.tests[*number]);
            }
        }
    }

    #[inline(always)]
    fn add_row(&mut self) {
        self.add_outside();
        let Self { roles: Roles { pass, .. }, particle, stride, rows, .. } = *self;
        let (layout, dimension, forces) = (&pass.design.layout, pass.frame.dimension, &mut self.waiting[rows..]);
        for ((_, column), values) in layout.moves().iter().zip(&self.fetched.moves) {
            let first = (self.fetched.started - 1) * dimension;
            (0..dimension).for_each(|axis| forces[column * stride + axis] = values[first + axis]);
        }
        let share = if self.neighbours > 0.0 { (self.neighbours as f32).recip() } else { 0.0 };
        let own_share = share * self.mass as f32;
        if pass.design.averaged {
            let own = layout.of(Move::StepPerNeighbour).map(|column| (column, own_share));
            for (column, share) in layout.pairs().map(|column| (column, share)).chain(own) {
                forces[column * stride..][..dimension].iter_mut().for_each(|force| *force *= share);
            }
        }
        if pass.tracks(particle) {
            let mut row = Vec::with_capacity(dimension * layout.forces().end);
            for axis in 0..dimension {
                row.extend((0..layout.forces().end).map(|column| forces[column * stride + axis]));
            }
            self.sums.tracked.push((particle, row));
        }
        if self.mass != 1.0 {
            let root = self.mass.sqrt() as f32;
            forces.chunks_mut(stride).flat_map(|column| &mut column[..dimension]).for_each(|force| *force *= root);
        }
        if self.mass > 0.0 {
            self.rows += dimension;
            self.sums.pairs += self.partners as u64;
            self.sums.particles += self.mass;
            self.sums.neighbours += self.mass * self.neighbours;
            self.sums.with_themselves += self.mass * f64::from(1.0 + own_share).powi(2);
        }
    }

    #[inline(never)]
    fn multiply(&mut self) {
        self.splines.moments.simd.vectorize(
            #[inline(always)]
            || self.multiply_inlined(),
        );
    }

    #[inline(always)]
    fn multiply_inlined(&mut self) {
        // The other columns move up behind the active ones, so that one product takes in all that is not zero.
        let (layout, sources) = (&self.roles.pass.design.layout, self.sources.len());
        let (active, others) = (std::mem::take(&mut self.active), layout.pairs().end..layout.width());
        self.waiting.copy_within(others.start * self.stride.., active.end * self.stride);
        let (simd, used) = (self.splines.moments.simd, &self.waiting[active.start * self.stride..]);
        self.sums.gram.add_columns(simd, [active.clone(), others], used, [self.rows, self.stride]);
        for source in 0..sources {
            let (moments, number) = (&mut self.splines.moments, layout.first_span(source));
            moments.take_totals(Account::Force(source).number(sources), &mut self.sums.forces[number].distances);
            if let Some(squared) = self.sums.squared.get_mut(source) {
                moments.take_totals(Account::Squared(source).number(sources), squared);
            }
            if let Some(tests) = self.sums.tests.get_mut(number) {
                moments.take_totals(Account::Test(source).number(sources), &mut tests.distances);
            }
        }
        self.waiting[active.start * self.stride..].fill(0.0);
        self.rows = 0;
    }
}

impl<S: Simd> Receiver<S> for Rows<'_, S> {
    #[inline(always)]
    fn start_particle(&mut self, particle: usize) {
        if self.rows + self.roles.pass.frame.dimension + 3 > self.stride {
            self.multiply();
        }
        self.mass = self.fetched.masses[self.fetched.started];
        self.fetched.started += 1;
        (self.particle, self.partners, self.neighbours) = (particle, 0, 0.0);
        self.taper.iter_mut().for_each(|taper| taper.turn_to(particle));
    }

    #[inline(always)]
    fn splines(&mut self) -> &mut SplineLoop<S> {
        &mut self.splines
    }

    #[inline(always)]
    fn end_source(&mut self, source: usize, partners: &PartnerList) {
        self.partners += partners.len();
        if self.roles.pass.design.averaged {
            self.neighbours += mass_of(partners, self.splines.masses);
        }
        if self.splines.masses.is_some() {
            let account = Account::Squared(source).number(self.sources.len());
            self.splines.moments.copy_scalars(account, self.mass.powi(2) as f32);
        }
        let written = self.take_splines(self.sources[source].0, Account::Force(source));
        self.activate(written);
        if !self.sources[source].1.is_empty() {
            self.add_other_pairs(source, partners);
        }
        if self.mass > 0.0 && self.taper.is_some() {
            self.add_pair_tests(source, partners);
        }
    }

    #[inline(never)]
    fn end_particle(&mut self) {
        self.splines.moments.simd.vectorize(
            #[inline(always)]
            || self.add_row(),
        );
    }
}

/// The present particle's row, from a column on.
#[inline(always)]
fn row(waiting: &mut [f32], stride: usize, first: usize) -> Row<'_> {
    Row { values: &mut waiting[first * stride..], per_column: stride, per_axis: 1 }
}

fn mass_of(partners: &PartnerList, masses: Option<usize>) -> f64 {
    let others = partners.range.clone().filter(|&partner| partner != partners.skip);
    masses.map_or(partners.len() as f64, |_| others.map(|partner| partners.lane(masses, partner)).sum())
}

/// The mass that one of the partners stands for, and the displacement from it. The golden ratio spreads the choice as
/// `number` rises.
fn sample(partners: &PartnerList, masses: Option<usize>, number: usize, unit: f64) -> [f64; 4] {
    let PartnerList { centre, points, ref range, skip } = *partners;
    let share = ((number + skip) as f64 * (GOLDEN_RATIO - 1.0) + f64::from(centre[0].abs())).fract();
    let chosen = range.start + (share * partners.len() as f64) as usize;
    let chosen = chosen + usize::from(range.contains(&skip) && chosen >= skip);
    let (mut x, mut displacement) = ([0.0; 3], [partners.len() as f64 * partners.lane(masses, chosen), 0.0, 0.0, 0.0]);
    points.get(chosen, &mut x[..centre.len()]);
    (0..centre.len()).for_each(|axis| displacement[axis + 1] = unit * f64::from(centre[axis] - x[axis]));
    displacement
}
