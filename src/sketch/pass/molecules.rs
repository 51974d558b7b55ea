//! Builds the rows of one molecule after another: the sums of those of its atoms. See [`Bonds`](crate::terms::Bonds).

use fearless_simd::{Simd, dispatch};

use super::Roles;
use super::rows::{Gathered, ROWS};
use crate::pairs::{Aligned, Job, LANES, PartnerList, Receiver, Search, SplineLoop};
use crate::terms::{Columns, Row};

/// E and D are moved into double precision after so many atoms.
const ATOMS: usize = 128;
/// Stands for no cutoff: no two coordinates can be so far apart.
const BEYOND_ALL: f64 = 1e100;

struct ByMolecule<'a>(Roles<'a>);

struct MoleculeRows<'a, S: Simd> {
    roles: Roles<'a>,
    splines: SplineLoop<S>,
    /// For each term that is no pair force: the number of its span, its first column, and its writer.
    outside: Vec<(usize, usize, Box<dyn Columns + 'a>)>,
    /// The row of the present atom, and the sum of those of its molecule so far. Each column takes `axes` numbers.
    atom: Vec<f32>,
    molecule: Vec<f32>,
    axes: usize,
    /// The rows of whole molecules, with `stride` numbers for each column.
    waiting: Aligned,
    stride: usize,
    rows: usize,
    /// The present atom, and how many have begun.
    particle: usize,
    started: usize,
    sums: Gathered,
}

pub(super) fn gather(roles: Roles) -> Gathered {
    roles.cloud.search_within(roles.pass.design.cutoff.unwrap_or(BEYOND_ALL), false, ByMolecule(roles))
}

impl Job for ByMolecule<'_> {
    type Output = Gathered;

    /// The molecules come in the order of their first places, which keeps neighbours together.
    fn run_with(self, search: &impl Search) -> Gathered {
        let (molecules, mut places) = (self.0.cloud.molecules, Vec::from_iter(search.places()));
        let mut first = vec![u32::MAX; molecules.len()];
        places.iter().rev().for_each(|&(place, atom)| first[molecules[atom as usize] as usize] = place);
        places.sort_by_cached_key(|&(_, atom)| (first[molecules[atom as usize] as usize], atom));
        let molecule = |&(_, atom): &(u32, u32)| molecules[atom as usize];
        self.0.gather_whole(search, &Vec::from_iter(places.chunk_by(|a, b| molecule(a) == molecule(b))))
    }
}

impl Roles<'_> {
    fn gather_whole(self, search: &impl Search, molecules: &[&[(u32, u32)]]) -> Gathered {
        let atoms: usize = molecules.iter().map(|own| own.len()).sum();
        if molecules.len() > 1 && self.is_too_long(atoms) {
            let (early, late) = molecules.split_at(molecules.len() / 2);
            let (first, second) = rayon::join(|| self.gather_whole(search, early), || self.gather_whole(search, late));
            return first.join(second);
        }
        let places = Vec::from_iter(molecules.iter().copied().flatten().map(|&(place, _)| place));
        let sums = dispatch!(self.pass.level, simd => {
            let mut rows = MoleculeRows::new(simd, self, search.groups(), molecules.len());
            search.feed(simd, &places, &mut rows);
            rows.finish()
        });
        self.pass.meter.inspect(|meter| meter.add(atoms as f64 / self.pass.frame.len() as f64));
        sums
    }
}

impl<'a, S: Simd> MoleculeRows<'a, S> {
    fn new(simd: S, roles: Roles<'a>, groups: usize, molecules: usize) -> Self {
        let (design, dimension) = (roles.pass.design, roles.pass.frame.dimension);
        let spans = design.layout.spans().iter().enumerate().filter(|(_, span)| span.source.is_none());
        let outside = spans.filter_map(|(number, span)| Some((number, span.columns.start, roles.columns(span)?)));
        let (axes, width) = (dimension.next_multiple_of(4), design.layout.width());
        let stride = (dimension * (ROWS / dimension).clamp(1, molecules)).next_multiple_of(LANES);
        Self {
            roles,
            splines: SplineLoop::new(simd, design.splines(), dimension, groups, design.layout.sources()),
            outside: outside.collect(),
            atom: vec![0.0; axes * width],
            molecule: vec![0.0; axes * width],
            axes,
            waiting: Aligned::zeros(stride * width),
            stride,
            rows: 0,
            particle: 0,
            started: 0,
            sums: Gathered::zeros(design),
        }
    }

    fn finish(mut self) -> Gathered {
        self.end_molecule();
        self.multiply();
        self.take_totals();
        self.sums
    }

    /// Adds these columns of the atom's row to the molecule's.
    #[inline(always)]
    fn add(&mut self, first: usize, end: usize) {
        let own = first * self.axes..end * self.axes;
        self.molecule[own.clone()].iter_mut().zip(&self.atom[own]).for_each(|(sum, own)| *sum += own);
    }

    /// Those that the loop has summed over the partners of this species.
    #[inline(always)]
    fn add_splines(&mut self, kind: usize) {
        let (pass, axes) = (self.roles.pass, self.axes);
        let source = pass.design.source_between([self.roles.cloud.kind(self.particle), kind]);
        let first = pass.design.layout.source(source).start;
        let forces = &mut self.atom[first * axes..];
        let written = self.splines.moments.take_forces(forces, axes, pass.weight as f32, (source, 1.0));
        self.add(first + written.start, first + written.end);
    }

    #[inline(never)]
    fn end_molecule(&mut self) {
        let dimension = self.roles.pass.frame.dimension;
        if self.rows + dimension > self.stride {
            self.multiply();
        }
        for (column, own) in self.waiting.chunks_exact_mut(self.stride).zip(self.molecule.chunks_exact(self.axes)) {
            (0..dimension).for_each(|axis| column[self.rows + axis] = own[axis]);
        }
        self.molecule.fill(0.0);
        self.rows += dimension;
        self.sums.particles += 1.0;
    }

    #[inline(never)]
    fn multiply(&mut self) {
        let (simd, columns) = (self.splines.moments.simd, [0..self.sums.gram.size(), 0..0]);
        simd.vectorize(
            #[inline(always)]
            || self.sums.gram.add_columns(simd, columns, &self.waiting, [self.rows, self.stride]),
        );
        self.waiting.fill(0.0);
        self.rows = 0;
    }

    #[inline(never)]
    fn take_totals(&mut self) {
        let layout = &self.roles.pass.design.layout;
        for source in 0..layout.sources() {
            self.splines.moments.take_totals(source, &mut self.sums.forces[layout.first_span(source)].distances);
        }
    }
}

impl<S: Simd> Receiver<S> for MoleculeRows<'_, S> {
    #[inline(never)]
    fn start_particle(&mut self, particle: usize) {
        let molecules = self.roles.cloud.molecules;
        if self.started > 0 && molecules[particle] != molecules[self.particle] {
            self.end_molecule();
        }
        (self.particle, self.started) = (particle, self.started + 1);
        if self.started.is_multiple_of(ATOMS) {
            self.take_totals();
        }
    }

    #[inline(always)]
    fn splines(&mut self) -> &mut SplineLoop<S> {
        &mut self.splines
    }

    #[inline(never)]
    fn end_source(&mut self, kind: usize, partners: &PartnerList) {
        self.sums.pairs += partners.len() as u64;
        self.splines.moments.simd.vectorize(
            #[inline(always)]
            || self.add_splines(kind),
        );
    }

    #[inline(never)]
    fn end_particle(&mut self) {
        let (pass, axes, particle) = (self.roles.pass, self.axes, self.particle);
        let (layout, x) = (&pass.design.layout, pass.frame.position(particle));
        self.atom[layout.pairs().end * axes..].fill(0.0);
        for (number, first, columns) in &mut self.outside {
            let row = Row { values: &mut self.atom[*first * axes..], per_column: axes, per_axis: 1 };
            columns.turn_to(particle);
            columns.add_particle(x, pass.extent, row, &mut self.sums.forces[*number]);
        }
        let moves = pass.moves.into_iter().flat_map(|own| own.values.chunks(pass.frame.positions.len()));
        for ((_, column), values) in layout.moves().iter().zip(moves) {
            self.atom[column * axes..][..x.len()].copy_from_slice(&values[particle * x.len()..][..x.len()]);
        }
        self.add(layout.pairs().end, layout.width());
    }
}
