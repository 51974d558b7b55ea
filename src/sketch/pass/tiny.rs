//! The sums over many tiny frames at once.

use fearless_simd::Simd;

use super::Pass;
use super::rows::Gathered;
use crate::Frame;
use crate::frame::Extent;
use crate::pairs::{LANES, Tiny};
use crate::terms::{Move, Row};

/// The frames have one size, and the design suits bulk. The pass's moves are the steps of one frame after another.
#[inline(always)]
pub(super) fn gather<S: Simd>(simd: S, pass: Pass, frames: &[(&Frame, &Extent)]) -> Gathered {
    let (design, size) = (pass.design, pass.frame.positions.len());
    // The loop keeps the other columns before its splines.
    let (layout, other) = (&design.layout, |column: usize| column - design.splines().len());
    let (mut tiny, mut sums) =
        (Tiny::new(simd, design.splines(), pass.frame, other(layout.len()), pass.weight), Gathered::zeros(design));
    let mut writers: Vec<_> = layout.spans().iter().map(|span| design.term(span).columns(pass.scene())).collect();
    let (width, steps) = (tiny.width, pass.moves.zip(layout.of(Move::Step)));
    for (batch, some) in frames.chunks(LANES).enumerate() {
        for (lane, &(frame, extent)) in some.iter().enumerate() {
            let rows = tiny.load(lane, frame, &extent.centre);
            for ((writer, span), totals) in writers.iter_mut().zip(layout.spans()).zip(&mut sums.forces) {
                if let Some(writer) = writer {
                    let values = &mut rows[other(span.columns.start)..];
                    writer.add_frame(frame, extent, Row { values, per_column: 1, per_axis: width }, totals);
                }
            }
            if let Some((moves, column)) = steps {
                let (values, column) = (&moves.values[(batch * LANES + lane) * size..], other(column));
                rows.chunks_exact_mut(width).zip(values).for_each(|(row, value)| row[column] = *value);
            }
        }
        tiny.add(some.len(), &mut sums.forces[0].distances);
    }
    let particles = pass.frame.len() * frames.len();
    Gathered {
        gram: tiny.gram(),
        pairs: (particles * (pass.frame.len() - 1)) as u64,
        particles: particles as f64,
        ..sums
    }
}
