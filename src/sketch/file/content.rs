//! The sections of a sketch. A new one is a line in the list below.

use super::saved::{self, Saved};
use super::sections::{Reader, Writer};
use crate::{Confinement, Coupling, Model, Partners, Result, Sampling, Sketch, Stepping};

/// Before the names of the sections of the sketch with a longer cutoff.
const LONGER_CUTOFF: &str = "longer_cutoff.";

/// Each section has its name, the field of the sketch that it holds, and its saved type. Its default is that of an
/// empty sketch. It is then left out, so that releases from before the section can still read the file.
macro_rules! sections {
    ($($name:literal: $($field:ident).+ as $type:ty,)*) => {
        pub(super) fn write(sketch: &Sketch, writer: &mut Writer) {
            let empty = Sketch::new(Model::default());
            $({
                let [saved, default] = [sketch, &empty].map(|sketch| <$type>::of(&sketch.$($field).+));
                if saved != default {
                    writer.put($name, &saved);
                }
            })*
            if let Some(longer) = &sketch.longer_cutoff {
                writer.within(LONGER_CUTOFF, |writer| write(longer, writer));
            }
        }

        pub(super) fn read(reader: &mut Reader) -> Result<Sketch> {
            let mut sketch = Sketch::new(Model::default());
            $(
                if let Some(saved) = reader.take::<$type>($name)? {
                    sketch.$($field).+ = saved.live()?;
                }
            )*
            sketch.longer_cutoff = reader.within(LONGER_CUTOFF, read)?.map(Box::new);
            Ok(sketch)
        }
    };
}

sections! {
    "model.sampling": model.sampling as Sampling,
    "model.coupling": model.coupling as Option<Coupling>,
    "model.cutoff": model.cutoff as Option<f64>,
    "model.confinement": model.confinement as Confinement,
    "model.general": model.general as bool,
    "model.partners": model.partners as Partners,
    "model.seed": model.seed as u64,
    "model.inertial": model.inertial as bool,
    "model.stepping": model.stepping as Option<Stepping>,
    "model.walls": model.walls as Option<saved::Bounds>,
    "model.window": model.window as Option<saved::Bounds>,
    "model.arena": model.arena as Option<saved::Circle>,
    "model.centre": model.centre as Option<Vec<f64>>,
    "model.alignment": model.alignment as bool,
    "model.propulsion": model.propulsion as bool,
    "model.nearest": model.nearest as Option<usize>,
    "model.view": model.view as Option<f64>,
    "model.auto": model.auto as bool,
    "model.overdamped": model.overdamped as bool,
    "model.growth": model.growth as bool,
    "model.unconfined": model.unconfined as bool,
    "census.data": census.data as saved::Data,
    "census.spacings": census.spacings as Vec<(i64, u64)>,
    "census.species": census.species as Vec<String>,
    "census.density": census.density as bool,
    "census.motion": census.motion as saved::Motion,
    "census.edges": census.edges as saved::Edges,
    "census.corners": census.corners as saved::Edges,
    "census.attendance": census.attendance.rolls as Vec<(String, saved::Roll)>,
    "composition": composition as saved::Composition,
    "partings": partings as saved::Partings,
    "structure": structure as saved::Structure,
    "centre": centre as Option<Vec<f64>>,
    "is_stepped": is_stepped as Option<bool>,
    "repairs": repairs as saved::Repairs,
    "seams": seams as Vec<saved::Seam>,
    "recognised": recognised as bool,
    "periodic": periodic as bool,
    "pairs": pairs as u64,
    "bulks": bulks as u64,
    "notes": notes as Vec<String>,
    "origins": origins as Vec<saved::Origin>,
    "blocking": blocking as saved::Blocking,
    "blocking.apart": blocking.apart as u32,
    "segments": segments as Vec<saved::Segment>,
    "records": records as saved::Thinned<saved::Record>,
    "panel": panel as saved::Thinned<saved::Observation>,
    "places": places as saved::Thinned<saved::Places>,
    "displacements": displacements as saved::Thinned<Vec<[f64; 4]>>,
    "footage": footage as saved::Thinned<saved::Shot>,
    "samples": samples.all as Vec<saved::Sample>,
    "previews": previews as saved::Previews,
}
