//! Which molecule each particle is in, in every format: from a topology or from the file, and on request with each
//! molecule replaced by its centre.

mod centres;
mod doubts;
mod elements;
mod known;

use super::ReadOptions;
use super::source::{Layout, RawFrame};
use super::topology::Topology;
use super::warnings::Warnings;
use crate::{Attribute, Result};
use centres::Centres;
use known::Known;

pub(super) struct Molecules {
    known: Option<Known>,
    /// Attributes that are not what their names suggest.
    dropped: Vec<Attribute>,
    zero_is_none: bool,
    centres: Option<Centres>,
}

impl Molecules {
    /// Settles it from the first frames, and applies it to them. `None` if there is nothing to do.
    pub fn settle(
        ahead: &mut [RawFrame],
        layout: &mut Layout,
        options: &ReadOptions,
        warnings: &mut Warnings,
    ) -> Result<Option<Self>> {
        let given = options.topology.as_deref().map(Topology::open).transpose()?;
        let own = layout.topology.take();
        let mut known = given
            .as_ref()
            .or(own.as_deref())
            .map(|topology| Known::new(topology, layout, options, warnings))
            .transpose()?;
        if let Some(known) = &mut known {
            ahead.iter_mut().try_for_each(|raw| known.describe(raw))?;
        } else if layout.is_nameless && !options.centres {
            let text = "names neither molecules nor types, so all atoms are taken to be alike and free; if they are not, \
                        give --topology FILE";
            warnings.once("nameless", format_args!("{} {text}", layout.format));
        }
        let first = ahead.iter().position(|raw| !raw.positions.is_empty()).unwrap_or(0);
        let has = |attribute| ahead[first].attributes.get(attribute).is_some();
        if known.is_none() && !options.centres && !has(Attribute::Molecule) && !has(Attribute::Charge) {
            return Ok(None);
        }
        let zero_is_none = doubts::zero_is_none(&ahead[first], layout, warnings);
        let mut molecules = Self { known, dropped: Vec::new(), zero_is_none, centres: None };
        ahead.iter_mut().for_each(|raw| molecules.free(raw));
        molecules.dropped = doubts::unlikely(&ahead[first], layout, options, warnings);
        ahead.iter_mut().for_each(|raw| molecules.sift(raw));
        if options.centres {
            let centres = molecules.centres.insert(Centres::settle(&ahead[first], layout, options, warnings)?);
            ahead.iter_mut().try_for_each(|raw| centres.replace(raw, warnings))?;
        }
        Ok(Some(molecules))
    }

    /// For each later frame.
    pub fn apply(&mut self, raw: &mut RawFrame, warnings: &mut Warnings) -> Result<()> {
        self.known.iter_mut().try_for_each(|known| known.describe(raw))?;
        self.sift(raw);
        self.free(raw);
        self.centres.iter_mut().try_for_each(|centres| centres.replace(raw, warnings))
    }

    fn sift(&self, raw: &mut RawFrame) {
        self.dropped.iter().for_each(|&attribute| drop(raw.attributes.remove(attribute)));
    }

    /// Gives each particle that is in no molecule a negative number of its own, which is the same in every frame.
    fn free(&self, raw: &mut RawFrame) {
        if raw.attributes.get(Attribute::Molecule).is_some() {
            for (row, number) in raw.attributes.entry(Attribute::Molecule).iter_mut().enumerate() {
                if number.is_nan() || *number < 0.0 || self.zero_is_none && *number == 0.0 {
                    let id = raw.ids.as_ref().map(|ids| ids[row]).filter(|&id| id != super::source::UNLINKED);
                    *number = id.map_or(-0.5 - row as f64, |id| -1.0 - super::text::as_float(id));
                }
            }
        }
    }
}
