//! Which coordinates count, and in what box. A 2-D run is often stored with a constant z in a thin periodic box.

use super::ReadOptions;
use super::options::find_column;
use super::source::{Bounds, Layout, RawFrame};
use super::text::list;
use super::warnings::Warnings;
use crate::{Cell, Error, Frame, Result};

pub(super) struct Axes {
    names: Vec<String>,
    /// Ascending.
    kept: Vec<usize>,
    /// Dropped because they were constant, which they must remain.
    flat: Vec<usize>,
    /// The user's box.
    cell: Option<Cell>,
    has_gaps: bool,
    remark: String,
}

impl Axes {
    pub fn settle(ahead: &[RawFrame], layout: &Layout, options: &ReadOptions, warnings: &mut Warnings) -> Result<Self> {
        let (names, columns) = (&layout.axes, &options.columns);
        let mut kept: Vec<usize> = (0..names.len()).collect();
        let (mut flat, mut remark) = (Vec::new(), String::new());
        let named = |axes: &[usize]| list(axes.iter().map(|&axis| &names[axis]), ", ");
        if columns.pos.is_empty() {
            let constant = |&axis: &usize| is_constant(ahead.iter().flat_map(|raw| along(raw, axis, names.len())));
            let (unused, used): (Vec<usize>, Vec<usize>) = kept.iter().copied().partition(constant);
            if !unused.is_empty() && !used.is_empty() {
                remark = format!("; dropped as constant: axis {}", named(&unused));
                let is_empty = |&&axis: &&usize| ahead.iter().all(|raw| along(raw, axis, names.len()).next().is_none());
                if let Some(&axis) = unused.iter().find(is_empty) {
                    warnings.once("empty", format_args!("axis {} has no values, and is left out", names[axis]));
                }
                (flat, kept) = (unused, used);
            }
        } else if !layout.has_roles {
            kept = columns.pos.iter().map(|name| find_column(names, name)).collect::<Result<_>>()?;
            kept.sort_unstable();
            kept.dedup();
            remark = format!("; used: axis {}", named(&kept));
        }
        if !layout.has_roles && columns.named().count() > columns.pos.len() {
            warnings.once("roles", format_args!("time, id and run in --columns apply only to tables, and are ignored"));
        }
        let cell = options.sides.as_ref().map(|sides| user_cell(sides, &kept, names.len())).transpose()?;
        Ok(Self { names: names.clone(), kept, flat, cell, has_gaps: layout.has_gaps, remark })
    }

    /// What to add to the description.
    pub fn remark(&self) -> &str {
        &self.remark
    }

    pub fn frame(&self, mut raw: RawFrame, time: f64, warnings: &mut Warnings) -> Result<Frame> {
        let (stored, dimension) = (self.names.len(), self.kept.len());
        if let Some(&axis) = self.flat.iter().find(|&&axis| !is_constant(along(&raw, axis, stored))) {
            return Err(Error::new(
                format!("axis {} was dropped as constant in the first frames, but varies here", self.names[axis]),
                format!("Keep it with --columns pos={}", list(&self.names, "+")),
            ));
        }
        if dimension < stored {
            let rows = raw.positions.chunks_exact(stored);
            raw.positions = rows.flat_map(|row| self.kept.iter().map(|&axis| row[axis])).collect();
        }
        if self.has_gaps && raw.positions.iter().fold(false, |any, x| any | x.is_nan()) {
            drop_unseen(&mut raw, dimension);
            warnings.once(
                "unseen",
                format_args!(
                    "particles with an empty or NaN coordinate count as not seen, and are left out of that frame \
                     (first in frame {})",
                    raw.index
                ),
            );
        }
        let mut frame = Frame::new(time, dimension, raw.positions)?;
        if let Some(ids) = raw.ids {
            frame = frame.with_ids(ids)?;
        }
        match (&self.cell, &raw.bounds) {
            (Some(cell), _) => frame.with_cell(cell.clone()),
            (None, Some(bounds)) => frame.with_cell(self.file_cell(bounds)?),
            (None, None) => Ok(frame),
        }
    }

    fn file_cell(&self, bounds: &Bounds) -> Result<Cell> {
        // The tilt of the axes a < b is number a + b - 1 of [xy, xz, yz]. It belongs to the edge b, if that repeats.
        let tilt = [(0, 1), (0, 2), (1, 2)].map(|(a, b)| match (self.kept.get(a), self.kept.get(b)) {
            (Some(a), Some(&b)) if bounds.sides[b].is_finite() => bounds.tilt[a + b - 1],
            _ => 0.0,
        });
        Cell::tilted(self.kept.iter().map(|&axis| bounds.sides[axis]).collect(), tilt)
    }
}

/// The values of one coordinate, where it has one.
fn along(raw: &RawFrame, axis: usize, stored: usize) -> impl Iterator<Item = f64> {
    raw.positions.chunks_exact(stored).map(move |row| row[axis]).filter(|x| !x.is_nan())
}

fn is_constant(mut values: impl Iterator<Item = f64>) -> bool {
    values.next().is_none_or(|first| values.all(|x| x == first))
}

fn drop_unseen(raw: &mut RawFrame, dimension: usize) {
    let seen = |row: &&[f64]| !row.iter().any(|x| x.is_nan());
    if let Some(ids) = &mut raw.ids {
        let mut rows = raw.positions.chunks_exact(dimension);
        ids.retain(|_| rows.next().as_ref().is_some_and(seen));
    }
    raw.positions = raw.positions.chunks_exact(dimension).filter(seen).flatten().copied().collect();
}

/// The user may give one side, one for each axis that is kept, or one for each axis of the file.
fn user_cell(sides: &[f64], kept: &[usize], stored: usize) -> Result<Cell> {
    Cell::new(match sides.len() {
        1 => vec![sides[0]; kept.len()],
        count if count == kept.len() => sides.to_vec(),
        count if count == stored => kept.iter().map(|&axis| sides[axis]).collect(),
        count => {
            return Err(Error::new(
                format!("--box has {count} sides, but particles have {} coordinates", kept.len()),
                "Give one side for all axes or one for each, with inf for an open axis",
            ));
        }
    })
}
