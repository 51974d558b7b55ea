//! The sums over a large frame, from a stratified sample of its particles.
//!
//! Each pick feels only the picks of the other half, all of them or random ones. What needs no pairs is summed over all
//! particles.

use rand::RngExt;
use rayon::prelude::*;

use super::rows::Gathered;
use super::{FrameSums, Moves, PartnerWeight, Pass};
use crate::Frame;
use crate::base::stream;
use crate::frame::pick;
use crate::pairs::{Half, Pick, Population};
use crate::terms::{Field, Row, Span, Totals};

/// Particles whose outside terms are added up in one piece of work.
const PIECE: usize = 1 << 14;

impl Pass<'_> {
    /// With about `count` picks, each with so many `partners`, or all. `whole` is the weight for all pairs of the frame,
    /// and the one returned is that of these sums.
    pub fn run_on_strata(
        self,
        (count, partners): (usize, Option<usize>),
        whole: PartnerWeight,
        key: [u64; 3],
    ) -> (FrameSums, PartnerWeight) {
        let (frame, kinds) = (self.frame, self.frame.kinds_among(&self.design.species));
        let halves = Population { frame, extent: self.extent, kinds: &kinds, masses: self.masses }.sample(count, key);
        let picks = Vec::from_iter(halves.iter().flat_map(|half| &half.picks).copied());
        let masses = [false, true].map(|is_second| {
            let own = |half: &'_ Half| {
                Vec::from_iter(half.picks.iter().map(|pick| pick.mass * f64::from(half.is_second == is_second)))
            };
            halves.iter().flat_map(own).collect::<Vec<f64>>()
        });
        // Half of a window of partners is of the other half.
        let window = partners.map(|count| 2 * count).filter(|&window| window + 1 < picks.len());
        let weight = whole.of_strata(window.map_or(1.0, |own| own as f64 / (picks.len() - 1) as f64), &picks, frame);
        let (sample, moves) = (self.frame_of(&picks, key), self.moves.map(|moves| self.moves_of(&halves, moves)));
        let (partners, moves) = (window.map(|window| (window, key)), moves.as_ref());
        let pass = Pass { frame: &sample, weight: weight.weight, partners, moves, track_every: None, ..self };
        let half = |own: usize| Pass { counted: &masses[own], masses: &masses[1 - own], ..pass }.gather();
        let (first, second) = rayon::join(|| half(0), || half(1));
        let mut sums = Vec::from_iter(first.into_iter().zip(second).map(|(first, second)| first.join(second)));
        self.level_counts(&mut sums, weight.used);
        if !frame.is_density() {
            self.take_outside_from_all(&kinds, &mut sums);
            self.moves.into_iter().for_each(|moves| self.take_moves_from_all(moves, &kinds, &mut sums));
        }
        let mut sums = Pass { masses: &masses[0], ..pass }.stack(sums);
        weight.correct(&mut sums, pass);
        (sums, weight)
    }

    /// A pick of a density lies anywhere in its box.
    fn frame_of(self, picks: &[Pick], key: [u64; 3]) -> Frame {
        let mut frame = self.frame.select(&Vec::from_iter(picks.iter().map(|pick| pick.particle)));
        if let Some(widths) = &self.frame.widths {
            let mut random = stream(key.map(|part| !part));
            for (x, pick) in frame.positions.chunks_exact_mut(frame.dimension).zip(picks) {
                let shares = [pick.through, random.random(), random.random()];
                x.iter_mut().zip(widths.iter().zip(shares)).for_each(|(x, (width, own))| *x += width * (own - 0.5));
            }
        }
        frame
    }

    /// A pick's own step would bring its own noise, times all the particles that it stands for. So the moves of a
    /// stratum's picks are shifted, until they add up to those of all its particles.
    fn moves_of(self, halves: &[Half], moves: &Moves) -> Moves {
        let (d, mut values) = (self.frame.dimension, Vec::new());
        for all in moves.values.chunks_exact(self.frame.positions.len()) {
            for half in halves {
                let (members, picked) = (half.members(), Vec::from_iter(half.picks.iter().map(|pick| pick.particle)));
                let (theirs, mut own) = (pick(all, d, &members), pick(all, d, &picked));
                for [range, picks] in &half.strata {
                    let mass = half.picks[picks.clone()].iter().map(|pick| pick.mass).sum::<f64>();
                    for axis in 0..d {
                        let wanted = range.clone().map(|k| self.mass(members[k]) * f64::from(theirs[k * d + axis]));
                        let found = picks.clone().map(|k| half.picks[k].mass * f64::from(own[k * d + axis]));
                        let shift = (wanted.sum::<f64>() - found.sum::<f64>()) / mass;
                        picks.clone().for_each(|k| own[k * d + axis] += shift as f32);
                    }
                }
                values.append(&mut own);
            }
        }
        Moves { values, scales: moves.scales.clone(), known: Vec::new() }
    }

    /// Their products with one another give ν.
    fn take_moves_from_all(self, moves: &Moves, kinds: &[u8], sums: &mut [Gathered]) {
        let (size, d, columns) = (self.frame.positions.len(), self.frame.dimension, self.design.layout.moves());
        for (k, l) in (0..columns.len()).flat_map(|k| (0..=k).map(move |l| (k, l))) {
            let [ours, theirs] = [k, l].map(|own| moves.values[own * size..][..size].chunks_exact(d));
            let mut products = vec![0.0; sums.len()];
            for (particle, (ours, theirs)) in ours.zip(theirs).enumerate() {
                let product: f32 = ours.iter().zip(theirs).map(|(a, b)| a * b).sum();
                products[kinds.get(particle).map_or(0, |&kind| kind.into())] +=
                    self.mass(particle) * f64::from(product);
            }
            sums.iter_mut().zip(products).for_each(|(own, product)| own.gram[(columns[k].1, columns[l].1)] = product);
        }
    }

    /// Without identities, ν is read off the smallest changes of their E.
    fn take_outside_from_all(self, kinds: &[u8], sums: &mut [Gathered]) {
        let (frame, design) = (self.frame, self.design);
        // With identities, a field that is no force only looks for a gross misfit.
        let is_probe = |span: &Span| design.terms[span.term].get::<Field>().is_some_and(|field| field.forces == 0);
        let matters = |span: &Span| span.source.is_none() && !(self.moves.is_some() && is_probe(span));
        for (number, span) in design.layout.spans().iter().enumerate().filter(|(_, span)| matters(span)) {
            let zeros = || Totals::zeros(design.term(span));
            let piece = |first: usize| {
                let (mut totals, mut scratch) = (vec![zeros(); design.kinds()], zeros());
                let Some(mut columns) = design.term(span).columns(self.scene()) else { return totals };
                let mut values = vec![0.0; span.columns.len() * frame.dimension];
                for particle in first..frame.len().min(first + PIECE) {
                    let row = Row { values: &mut values, per_column: frame.dimension, per_axis: 1 };
                    totals[kinds.get(particle).map_or(0, |&kind| kind.into())].add_with(
                        self.mass(particle),
                        &mut scratch,
                        |totals| columns.add_particle(frame.position(particle), self.extent, row, totals),
                    );
                }
                totals
            };
            let pieces: Vec<_> = (0..frame.len()).into_par_iter().step_by(PIECE).map(piece).collect();
            sums.iter_mut().for_each(|own| own.forces[number] = zeros());
            for piece in pieces {
                sums.iter_mut().zip(piece).for_each(|(sum, own)| sum.forces[number].add(&own, 1.0));
            }
        }
    }
}
