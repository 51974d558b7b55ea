//! A folder with a file for each particle, as TRex and GPS collars write them.

use std::collections::BTreeMap;
use std::path::Path;

use super::input::Input;
use super::limits::check_held;
use super::source::{Layout, RawFrame, Source, Stamp};
use super::warnings::Warnings;
use super::{ReadOptions, formats};
use crate::{Error, Result};

struct Animals {
    frames: std::vec::IntoIter<RawFrame>,
    layout: Layout,
}

impl Source for Animals {
    fn next(&mut self, _: &mut Warnings) -> Result<Option<RawFrame>> {
        Ok(self.frames.next())
    }

    fn layout(&self) -> Layout {
        self.layout.clone()
    }

    fn held(&self) -> usize {
        self.frames.len()
    }
}

/// Joins the files by their times, with the place of each among the `names` as its id. `None` unless the first follows
/// one particle through several times.
pub(super) fn open(
    folder: &Path,
    names: &[String],
    options: &ReadOptions,
    warnings: &mut Warnings,
) -> Result<Option<Box<dyn Source>>> {
    let (mut joined, mut common, mut bytes) = (BTreeMap::<(u64, i64), RawFrame>::new(), None::<Layout>, 0);
    for (name, id) in names.iter().zip(0..) {
        let track = track(&folder.join(name), options, warnings).map_err(|error| error.at(name))?;
        let (frames, layout) = match (track, &common) {
            (Some((frames, layout)), None) if frames.len() > 1 => (frames, common.insert(layout)),
            (_, None) => return Ok(None),
            (Some((frames, own)), Some(first)) if (&own.axes, own.stamp) == (&first.axes, first.stamp) => {
                (frames, common.insert(own))
            }
            (_, Some(first)) => {
                let cause = format!("this file does not follow one particle with '{}', as others do", first.summary);
                return Err(Error::new(cause, "Keep only the tracks of one recording in a folder").at(name));
            }
        };
        for raw in frames.iter().filter(|raw| !raw.positions.is_empty()) {
            let empty = || RawFrame { run: raw.run, stamp: raw.stamp, ..RawFrame::default() };
            joined.entry((raw.run, rank(raw.stamp))).or_insert_with(empty).add(id, &raw.positions, raw, 0);
        }
        bytes += 8 * frames.len() * (layout.axes.len() + 1);
        check_held((bytes + joined.len() * size_of::<RawFrame>()) as u64, "a folder with a file for each particle")?;
    }
    Ok(common.map(|layout| {
        // No file needs a column of ids.
        warnings.retract("labels");
        let summary = format!("a folder of {} files, one for each particle; {}", names.len(), layout.summary);
        let layout = Layout { summary: summary.replace(", no ids", ""), rows_are_ids: false, ..layout };
        Box::new(Animals { frames: Vec::from_iter(joined.into_values()).into_iter(), layout }) as Box<dyn Source>
    }))
}

/// The frames of a file, unless they lack times or some has several particles.
fn track(path: &Path, options: &ReadOptions, warnings: &mut Warnings) -> Result<Option<(Vec<RawFrame>, Layout)>> {
    let mut input = Input::open(path)?;
    input.in_folder = true;
    let (mut source, mut frames, mut width) = (formats::open(input, options, warnings)?, Vec::new(), None);
    while let Some(raw) = source.next(warnings)? {
        if raw.positions.len() > *width.get_or_insert_with(|| source.layout().axes.len()) {
            return Ok(None);
        }
        frames.push(raw);
    }
    Ok(Some((frames, source.layout())).filter(|(_, layout)| layout.stamp != Stamp::Order))
}

/// An integer that sorts as the time does.
fn rank(time: f64) -> i64 {
    time.abs().to_bits() as i64 * if time < 0.0 { -1 } else { 1 }
}
