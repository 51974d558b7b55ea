//! Which attributes are used. None is made up, so one that some particle lacks is dropped for all. Weights cannot be
//! dropped without changing the answer, so to lack one is an error.

use super::ReadOptions;
use super::source::RawFrame;
use super::text::list;
use super::warnings::Warnings;
use crate::{Attribute, Error, Result};

/// The attributes that every particle so far has had.
pub(super) struct Complete {
    attributes: Vec<Attribute>,
    /// The axes that count, of the `stored` ones in the file.
    kept: Vec<usize>,
    stored: usize,
}

impl Complete {
    pub fn settle(
        ahead: &[RawFrame],
        kept: &[usize],
        stored: usize,
        options: &ReadOptions,
        warnings: &mut Warnings,
    ) -> Result<Self> {
        let mut complete = Self { attributes: Vec::new(), kept: kept.to_vec(), stored };
        let is_stored = |attribute: &Attribute| ahead.iter().any(|raw| raw.attributes.get(*attribute).is_some());
        for attribute in Attribute::ALL.iter().copied().filter(is_stored) {
            if ahead.iter().all(|raw| complete.is_in(raw, attribute)) {
                complete.attributes.push(attribute);
            } else {
                let name = may_lack(attribute)?;
                warnings.once(name, format_args!("only some particles or frames have {name}, so none is used"));
            }
        }
        for attribute in options.wanted().filter(|attribute| !complete.attributes.contains(attribute)) {
            // Some single numbers are used up in finding the centres of molecules.
            if let Some(names) = options.columns.of(attribute).filter(|_| !options.centres || attribute.is_vector()) {
                let cause = format!("'{}' does not give each particle a {}", list(names, "+"), attribute.row().role);
                let remedy = "Name a column, or an array that is laid out like the positions; a single number may have \
                              the shape [particle] or [frame, particle]";
                return Err(Error::new(cause, remedy));
            }
        }
        Ok(complete)
    }

    /// What to add to the description.
    pub fn remark(&self) -> String {
        let names = list(self.attributes.iter().map(|attribute| attribute.name()), ", ");
        if names.is_empty() { names } else { format!("; with {names}") }
    }

    /// Takes all other attributes out of the frame.
    pub fn sift(&mut self, raw: &mut RawFrame, warnings: &mut Warnings) -> Result<()> {
        for &attribute in Attribute::ALL {
            if !self.attributes.contains(&attribute) && raw.attributes.get(attribute).is_some() {
                may_lack(attribute)?;
            }
            if self.attributes.contains(&attribute) && !self.is_in(raw, attribute) {
                self.attributes.retain(|&other| other != attribute);
                let (index, name) = (raw.index, may_lack(attribute)?);
                warnings.once(
                    name,
                    format_args!("frame {index} or some of its particles lack {name}, so none is used from there on"),
                );
            }
            if !self.attributes.contains(&attribute) {
                raw.attributes.remove(attribute);
            }
        }
        Ok(())
    }

    /// Whether each particle that was seen has it, along the axes that are kept.
    fn is_in(&self, raw: &RawFrame, attribute: Attribute) -> bool {
        let Some(values) = raw.attributes.get(attribute) else { return raw.positions.is_empty() };
        let is_whole = |row: &[f64], places: &[usize]| places.iter().all(|&at| row[at].is_finite());
        let places = if attribute.is_vector() { &self.kept[..] } else { &[0] };
        let mut rows = values.chunks_exact(attribute.width(self.stored)).zip(raw.positions.chunks_exact(self.stored));
        rows.all(|(value, position)| is_whole(value, places) || !is_whole(position, &self.kept))
    }
}

/// Its name, if particles may do without it.
fn may_lack(attribute: Attribute) -> Result<&'static str> {
    let lacking = || Error::new("some particles have a weight, and others none", "Give each one a finite weight");
    if attribute == Attribute::Weight { Err(lacking()) } else { Ok(attribute.name()) }
}

/// Vectors are tested as velocities, through the public interface. These are the tests of single numbers.
#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use crate::Attribute::{Charge, Velocity};
    use crate::read::memory::{Feed, Lent, Memory, Pushed, Value};
    use crate::read::{ReadOptions, Reader};

    fn options() -> ReadOptions {
        ReadOptions { attributes: vec![Charge, Velocity], dt: Some(1.0), ..ReadOptions::default() }
    }

    /// Those of each frame, and the warnings.
    fn charges(mut reader: Reader) -> (Vec<Option<Vec<f64>>>, String) {
        let all = reader.by_ref().map(|snapshot| snapshot.unwrap().frame.attribute(Charge).map(<[f64]>::to_vec));
        (all.collect(), reader.warnings().concat())
    }

    fn text(text: &str) -> Reader {
        Reader::new("in", Cursor::new(text.to_owned()), &options()).unwrap()
    }

    #[test]
    fn every_text_format_gives_them_in_the_order_of_the_ids() {
        let dump = "ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n2\nITEM: BOX BOUNDS pp pp pp\n0 9\n0 9\n0 9\nITEM: ATOMS";
        for file in [
            "t,id,x,y,z,charge,vx,vy\n0,2,3,4,0,-0.5,1,1\n0,1,1,2,0,7,1,1\n",
            "t,pos,q\n0,[1 2],7\n0,[3 4],-0.5\n",
            "{\"x\":[1,3],\"y\":[2,4],\"charges\":[7,-0.5]}\n",
            "{\"positions\":[[3,4],[1,2]],\"id\":[2,1],\"charges\":[-0.5,7]}\n",
            &format!("{dump} id q x y z\n2 -0.5 3 4 0\n1 7 1 2 0\n"),
            "2\nLattice=\"0 9 0 -9 0 0 0 0 9\" Properties=pos:R:3:charge:R:1\n1 2 3 7\n2 3 4 -0.5\n",
        ] {
            assert_eq!(charges(text(file)), (vec![Some(vec![7.0, -0.5])], String::new()), "{file}");
        }
    }

    #[test]
    fn a_long_table_keeps_each_with_its_particle() {
        let rows: String = (0..3000).map(|k| format!("{},{},{k}.5,{k}.25\n", k / 1000, 999 - k % 1000)).collect();
        for snapshot in text(&format!("t,id,x,q\n{rows}")) {
            let frame = snapshot.unwrap().frame;
            let expected: Vec<f64> = frame.positions().iter().map(|x| x - 0.25).collect();
            assert_eq!(frame.attribute(Charge), Some(&expected[..]));
        }
    }

    #[test]
    fn none_is_made_up_and_the_others_stay() {
        let mut reader = text("t,x,q,vx\n0,1,2,5\n0,2,,6\n");
        let frame = reader.next().unwrap().unwrap().frame;
        assert_eq!((frame.attribute(Charge), frame.velocities()), (None, Some(&[5.0, 6.0][..])));
        assert!(reader.warnings()[0].contains("only some particles or frames have charges"));
        assert_eq!(charges(text("t,x,y,q\n0,1,2,3\n0,,,\n0,2,3,4\n")).0, [Some(vec![3.0, 4.0])]);
        for file in ["{\"x\":[1,3],\"y\":[2,4],\"q\":7}\n", "2\nProperties=pos:R:2:charge:R:2\n1 2 3 7\n2 3 4 5\n"] {
            let (all, warnings) = charges(text(file));
            assert!(all == [None] && warnings.contains("not laid out like the positions"), "{file}");
        }
    }

    #[test]
    fn binary_files_give_them_for_every_frame() {
        for (name, last) in [("mixture.npz", [-1.0, -1.0]), ("mixture.gsd", [1.0, -1.0])] {
            let path = format!("{}/fixtures/samples/{name}", env!("CARGO_MANIFEST_DIR"));
            let (all, _) = charges(Reader::open(path.as_ref(), &options()).unwrap());
            assert_eq!(all, [Some(vec![1.0, -1.0]), Some(last.to_vec())], "{name}");
        }
    }

    #[test]
    fn an_array_may_give_them_once_for_all_frames() {
        let array = |name: &str, lengths: &[u64]| {
            Lent::numbers(name, lengths.to_vec(), (1..=lengths.iter().product()).map(|k: u64| k as f64).collect())
        };
        let read = |arrays| charges(Reader::from_memory("in", &Memory::Arrays(arrays), &options()).unwrap());
        for positions in [vec![array("pos", &[3, 2, 2])], vec![array("x", &[3, 2]), array("y", &[3, 2])]] {
            let with = |lengths| read([positions.clone(), vec![array("charge", lengths)]].concat()).0;
            assert_eq!(with(&[2]), vec![Some(vec![1.0, 2.0]); 3]);
            assert_eq!(with(&[3, 2])[2], Some(vec![5.0, 6.0]));
        }
        let (all, warnings) = read(vec![array("pos", &[3, 2, 2]), array("charge", &[5])]);
        assert!(all[0].is_none() && warnings.contains("'charge' has another shape"));
    }

    #[test]
    fn they_can_be_pushed() {
        let pushed = |charges: &[f64]| Pushed {
            dimension: 2,
            positions: vec![3.0, 4.0, 1.0, 2.0],
            ids: Some(vec![Value::integer(2), Value::integer(1)]),
            attributes: vec![(Charge, charges.to_vec())],
            ..Pushed::default()
        };
        let mut feed = Feed::new(ReadOptions::default());
        assert_eq!(feed.push(pushed(&[1.0])).err().unwrap().cause, "1 charges were given for 2 particles");
        let frame = feed.push(pushed(&[-0.5, 7.0])).unwrap().unwrap().frame;
        assert_eq!(frame.attribute(Charge), Some(&[7.0, -0.5][..]));
    }
}
