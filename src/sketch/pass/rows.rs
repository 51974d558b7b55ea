//! Builds the rows of one particle after another, and multiplies them into A = Σ F Fᵀ.

use std::f64::consts::GOLDEN_RATIO;
use std::ops::Range;

use faer::MatRef;
use fearless_simd::prelude::*;

use super::Roles;
use super::tapered::ProductRule;
use crate::base::Symmetric;
use crate::pairs::{PartnerList, Receiver, SplineLoop};
use crate::terms::{Columns, Design, Move, Role, Row, Span, Totals};

/// Rows of F that are multiplied at once: enough for a fast product, few enough for single precision.
const ROWS: usize = 192;

/// What some of a frame's particles, all of one species, add to its sums. Pairs are ordered.
pub(super) struct Gathered {
    pub gram: Symmetric,
    /// For each span of the layout: as a force, and as a test function if that has columns of its own.
    pub forces: Vec<Totals>,
    pub tests: Vec<Totals>,
    pub pairs: u64,
    pub particles: f64,
    /// The sum of (1 + 1/n)² over them, where the force is divided by n neighbours.
    pub with_themselves: f64,
    /// For a general kernel, one displacement of each particle, after the number of its partners.
    pub displacements: Vec<[f64; 4]>,
    /// The tracked particles, and their force columns in the same order.
    pub tracked: Vec<usize>,
    pub tracked_rows: Vec<f32>,
}

impl Gathered {
    pub fn zeros(design: &Design) -> Self {
        let totals = || design.layout.spans().iter().map(|span| Totals::zeros(design.term(span))).collect();
        Self {
            gram: Symmetric::zeros(design.layout.width()),
            forces: totals(),
            tests: if design.layout.has_tests() { totals() } else { Vec::new() },
            pairs: 0,
            particles: 0.0,
            with_themselves: 0.0,
            displacements: Vec::new(),
            tracked: Vec::new(),
            tracked_rows: Vec::new(),
        }
    }

    pub fn join(mut self, other: Self) -> Self {
        self.gram.add(&other.gram, 1.0);
        let theirs = other.forces.iter().chain(&other.tests);
        self.forces.iter_mut().chain(&mut self.tests).zip(theirs).for_each(|(ours, theirs)| ours.add(theirs));
        self.pairs += other.pairs;
        self.particles += other.particles;
        self.with_themselves += other.with_themselves;
        self.displacements.extend(other.displacements);
        self.tracked.extend(other.tracked);
        self.tracked_rows.extend(other.tracked_rows);
        self
    }
}

/// Where the spline loop adds up E and D.
#[derive(Clone, Copy)]
enum Account {
    /// Of the forces from a source, and of its test functions where the taper is flat.
    Force(usize),
    Test(usize),
    /// Of one particle at a time, and of those that are only tracked.
    One,
    Unwanted,
}

/// What writes the columns of one span.
struct Writer<'a> {
    number: usize,
    span: &'a Span,
    columns: Box<dyn Columns + 'a>,
}

pub(super) struct Rows<'a, S: Simd> {
    roles: Roles<'a>,
    splines: SplineLoop<S>,
    /// For each source its first column and the writers of its other pair terms, and the writers of all other terms.
    sources: Vec<(usize, Vec<Writer<'a>>)>,
    outside: Vec<Writer<'a>>,
    taper: Option<ProductRule<'a>>,
    /// For each term, the sums of one particle.
    scratch: Vec<Totals>,
    /// F, with `stride` numbers for each column and a row for each particle and axis.
    waiting: Vec<f32>,
    stride: usize,
    rows: usize,
    /// The pair columns that are not zero in those rows.
    active: Range<usize>,
    /// The present particle, whether its motion is used, and its partners so far.
    particle: usize,
    inside: bool,
    partners: usize,
    sums: Gathered,
}

impl Account {
    fn number(self, sources: usize) -> usize {
        match self {
            Self::Force(source) => source,
            Self::Test(source) => sources + source,
            Self::One => 2 * sources,
            Self::Unwanted => 2 * sources + 1,
        }
    }
}

impl<'a, S: Simd> Rows<'a, S> {
    pub fn new(simd: S, roles: Roles<'a>, groups: usize, particles: usize) -> Self {
        let (pass, design) = (roles.pass, roles.pass.design);
        let (layout, dimension) = (&design.layout, pass.frame.dimension);
        let writers = |source: Option<usize>| {
            let spans = layout.spans().iter().enumerate().filter(|(_, span)| span.source == source);
            let writer =
                |(number, span)| Some(Writer { number, span, columns: design.term(span).columns(pass.scene())? });
            spans.filter_map(writer).collect()
        };
        let stride = dimension * (ROWS / dimension).clamp(1, particles.max(1)) + 3;
        let accounts = Account::Unwanted.number(design.kinds()) + 1;
        Self {
            roles,
            splines: SplineLoop::new(simd, design.splines(), dimension, groups, accounts),
            sources: (0..design.kinds()).map(|source| (layout.source(source).start, writers(Some(source)))).collect(),
            outside: writers(None),
            taper: layout.has_tests().then(|| ProductRule::new(pass)),
            scratch: design.taper.iter().flat_map(|_| &design.terms).map(|term| Totals::zeros(&**term)).collect(),
            waiting: vec![0.0; stride * layout.width()],
            stride,
            rows: 0,
            active: 0..0,
            particle: 0,
            inside: true,
            partners: 0,
            sums: Gathered::zeros(design),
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
        let (moments, account) = (&mut self.splines.moments, account.number(self.sources.len()));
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
            let totals = if self.inside { &mut self.sums.forces[*number] } else { &mut self.scratch[span.term] };
            columns.add_partners(
                partners,
                false,
                row(&mut self.waiting[self.rows..], self.stride, span.columns.start),
                totals,
            );
        }
        let design = self.roles.pass.design;
        self.activate(self.sources[source].0 + design.splines().len()..design.layout.source(source).end);
        if self.inside && design.is_directed() && partners.len() > 0 {
            let displacement = sample(partners, self.sums.displacements.len(), self.roles.cloud.unit);
            self.sums.displacements.push(displacement);
        }
    }

    /// The test functions of all pair terms. Each partner is weighted by its χ, and the product rule adds that of the
    /// particle itself.
    #[inline(never)]
    fn add_pair_tests(&mut self, source: usize, partners: &PartnerList) {
        let (layout, flat) = (&self.roles.pass.design.layout, self.taper.as_ref().is_some_and(ProductRule::is_flat));
        let (number, first) = (layout.first_span(source), layout.column(self.sources[source].0, Role::Test));
        self.splines.add_weighted(partners);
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
            columns.add_partners(partners, true, row(waiting, self.stride, first), own);
            taper.apply(span, row(waiting, self.stride, first), own, &mut self.sums.tests[*number]);
        }
    }

    /// The terms of one particle, as forces and as test functions.
    #[inline(always)]
    fn add_outside(&mut self) {
        let (pass, stride) = (self.roles.pass, self.stride);
        let (x, waiting) = (pass.frame.position(self.particle), &mut self.waiting[self.rows..]);
        for Writer { number, span, columns } in &mut self.outside {
            let forces = row(waiting, stride, span.columns.start);
            if self.inside && self.taper.is_none() {
                columns.add_particle(x, pass.extent, forces, &mut self.sums.forces[*number]);
                continue;
            }
            let own = &mut self.scratch[span.term];
            own.clear();
            columns.add_particle(x, pass.extent, forces, own);
            if let Some(taper) = self.taper.as_ref().filter(|_| self.inside) {
                self.sums.forces[*number].add(own);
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
        if let Some(own) = pass.moves {
            for (k, (_, column)) in layout.moves().iter().enumerate() {
                let first = k * pass.frame.positions.len() + particle * dimension;
                (0..dimension).for_each(|axis| forces[column * stride + axis] = own.values[first + axis]);
            }
        }
        let share = if pass.design.averaged && self.partners > 0 { (self.partners as f32).recip() } else { 0.0 };
        if pass.design.averaged {
            for column in layout.pairs().chain(layout.of(Move::StepPerNeighbour)) {
                forces[column * stride..][..dimension].iter_mut().for_each(|force| *force *= share);
            }
        }
        if pass.tracks(particle) {
            self.sums.tracked.push(particle);
            for axis in 0..dimension {
                self.sums
                    .tracked_rows
                    .extend(forces.chunks(stride).take(layout.forces().end).map(|column| column[axis]));
            }
        }
        if self.inside {
            self.rows += dimension;
            self.sums.pairs += self.partners as u64;
            self.sums.particles += 1.0;
            self.sums.with_themselves += f64::from(1.0 + share).powi(2);
        } else {
            forces.chunks_mut(stride).for_each(|column| column[..dimension].fill(0.0));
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
        let (used, count) = (&self.waiting[active.start * self.stride..], active.len() + others.len());
        let forces = MatRef::from_column_major_slice_with_stride(used, self.rows, count, self.stride);
        self.sums.gram.add_product([active.clone(), others], forces, 1.0);
        for source in 0..sources {
            let (moments, number) = (&mut self.splines.moments, layout.first_span(source));
            moments.take_totals(Account::Force(source).number(sources), &mut self.sums.forces[number].distances);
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
        (self.particle, self.inside, self.partners) = (particle, self.roles.is_inside(particle), 0);
        self.taper.iter_mut().for_each(|taper| taper.turn_to(particle));
    }

    #[inline(always)]
    fn splines(&mut self) -> &mut SplineLoop<S> {
        &mut self.splines
    }

    #[inline(always)]
    fn end_source(&mut self, source: usize, partners: &PartnerList) {
        self.partners += partners.len();
        let account = if self.inside { Account::Force(source) } else { Account::Unwanted };
        let written = self.take_splines(self.sources[source].0, account);
        self.activate(written);
        if !self.sources[source].1.is_empty() {
            self.add_other_pairs(source, partners);
        }
        if self.inside && self.taper.is_some() {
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

/// The number of partners, and the displacement from one of them. The golden ratio spreads the choice as `number`
/// rises.
fn sample(partners: &PartnerList, number: usize, unit: f64) -> [f64; 4] {
    let PartnerList { centre, points, ref range, skip } = *partners;
    let share = ((number + skip) as f64 * (GOLDEN_RATIO - 1.0) + f64::from(centre[0].abs())).fract();
    let chosen = range.start + (share * partners.len() as f64) as usize;
    let (mut x, mut displacement) = ([0.0; 3], [partners.len() as f64, 0.0, 0.0, 0.0]);
    points.get(chosen + usize::from(range.contains(&skip) && chosen >= skip), &mut x[..centre.len()]);
    (0..centre.len()).for_each(|axis| displacement[axis + 1] = unit * f64::from(centre[axis] - x[axis]));
    displacement
}
