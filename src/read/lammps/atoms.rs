//! The columns of `ITEM: ATOMS`, which the user chooses, and the rows under them.

use std::array::from_fn;

use super::WRITE_AGAIN;
use crate::read::ReadOptions;
use crate::read::plain::Fields;
use crate::read::region::Region;
use crate::read::source::RawFrame;
use crate::read::table::Field;
use crate::read::text::{exact, list, not_used};
use crate::read::types::Types;
use crate::read::words::Words;
use crate::{Attribute, Error, Result};

pub(super) struct Atoms {
    names: Vec<String>,
    id: Option<usize>,
    pub species: Option<usize>,
    axes: Vec<Axis>,
    /// Those that are wanted and have any column, with the column of each component.
    attributes: Vec<(Attribute, Vec<Option<usize>>)>,
    /// Whether coordinates are fractions of the box's edges.
    scaled: bool,
}

struct Axis {
    column: usize,
    /// The column of image flags, if the coordinate is wrapped.
    image: Option<usize>,
}

/// The values of one atom, as text or as numbers.
pub(super) trait Row {
    fn len(&self) -> usize;
    fn field(&self, column: usize) -> Field<'_>;
    fn number(&self, column: usize) -> Option<f64>;
    fn whole(&self, column: usize) -> Option<u64>;
}

impl Row for Words {
    #[inline(always)]
    fn len(&self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn field(&self, column: usize) -> Field<'_> {
        Field::Text(self.word(column))
    }

    #[inline(always)]
    fn number(&self, column: usize) -> Option<f64> {
        self.number(column)
    }

    #[inline(always)]
    fn whole(&self, column: usize) -> Option<u64> {
        self.whole(column)
    }
}

impl Row for [f64] {
    fn len(&self) -> usize {
        self.len()
    }

    fn field(&self, column: usize) -> Field<'_> {
        Field::Number(self[column])
    }

    fn number(&self, column: usize) -> Option<f64> {
        Some(self[column])
    }

    fn whole(&self, column: usize) -> Option<u64> {
        exact(self[column])
    }
}

impl Atoms {
    pub fn new(names: &[&str], options: &ReadOptions) -> Result<Self> {
        let find = |name: &str| names.iter().position(|&found| found == name);
        let axes_of = |style: &str| -> Vec<Axis> {
            let axis = |letter| match find(&format!("{letter}{style}u")) {
                Some(column) => Some(Axis { column, image: None }),
                None => Some(Axis { column: find(&format!("{letter}{style}"))?, image: find(&format!("i{letter}")) }),
            };
            ['x', 'y', 'z'].into_iter().map_while(axis).collect()
        };
        let (lengths, fractions) = (axes_of(""), axes_of("s"));
        let scaled = fractions.len() > lengths.len();
        let axes = if scaled { fractions } else { lengths };
        let has = |letter: &char| ["", "u", "s", "su"].iter().any(|style| find(&format!("{letter}{style}")).is_some());
        if axes.is_empty() || ['x', 'y', 'z'][axes.len()..].iter().any(has) {
            return Err(Error::new(
                format!(
                    "the columns '{}' do not hold positions in one style, such as x y z or xs ys zs",
                    list(names, " ")
                ),
                WRITE_AGAIN,
            ));
        }
        let columns_of = |attribute: Attribute| {
            let named = attribute.row().columns;
            let columns: Vec<_> = (0..attribute.width(axes.len())).map(|at| find(named.get(at)?)).collect();
            columns.iter().any(Option::is_some).then_some((attribute, columns))
        };
        let names: Vec<String> = names.iter().map(|&name| name.to_owned()).collect();
        let of = |own: Attribute| {
            let given = options.columns_of(own, &names)?;
            let each = |given: Vec<usize>| (0..own.width(axes.len())).map(|at| given.get(at).copied()).collect();
            Ok(given.map(|given| (own, each(given))).or_else(|| columns_of(own)))
        };
        let attributes = options.wanted().filter_map(|own| of(own).transpose()).collect::<Result<_>>()?;
        Ok(Self {
            id: find("id").filter(|_| !options.no_ids),
            // Unless the user has named the elements, LAMMPS calls them all C.
            species: options.species.find_or(&names, || ["type", "typelabel", "element"].into_iter().find_map(find))?,
            names,
            attributes,
            axes,
            scaled,
        })
    }

    pub fn dimension(&self) -> usize {
        self.axes.len()
    }

    pub fn has_ids(&self) -> bool {
        self.id.is_some()
    }

    pub fn agrees_with(&self, other: &Self) -> bool {
        self.dimension() == other.dimension() && self.has_ids() == other.has_ids()
    }

    pub fn species_name(&self) -> Option<String> {
        self.species.map(|column| self.names[column].clone())
    }

    pub fn empty_frame(&self) -> RawFrame {
        RawFrame {
            ids: self.id.map(|_| Vec::new()),
            types: self.species.map(|_| Types::default()),
            attributes: self.attributes.iter().map(|(attribute, _)| (*attribute, Vec::new())).collect(),
            ..RawFrame::default()
        }
    }

    pub fn ends_in_position(&self) -> bool {
        let last = self.names.len() - 1;
        self.axes.iter().any(|axis| axis.column == last) || self.attribute_columns().any(|column| column == last)
    }

    fn attribute_columns(&self) -> impl Iterator<Item = usize> {
        self.attributes.iter().flat_map(|(_, columns)| columns).flatten().copied()
    }

    pub fn summary(&self) -> String {
        let positions = list(self.axes.iter().map(|axis| &self.names[axis.column]), "+");
        let images = list(self.axes.iter().filter_map(|axis| Some(&self.names[axis.image?])), "+");
        let images = if images.is_empty() { images } else { format!(", unwrapped with {images}") };
        let axes = self.axes.iter().flat_map(|axis| [Some(axis.column), axis.image]);
        let used: Vec<usize> = axes.chain([self.id, self.species]).flatten().chain(self.attribute_columns()).collect();
        let unused = not_used((0..self.names.len()).filter(|at| !used.contains(at)).map(|at| &self.names[at]));
        format!("{}, pos={positions}{images}{unused}", if self.has_ids() { "id=id" } else { "no ids" })
    }

    pub fn announce(&self, words: &mut Words) {
        let numbers =
            self.axes.iter().flat_map(|axis| [Some(axis.column), axis.image]).flatten().chain(self.attribute_columns());
        words.expect(self.names.len(), numbers, self.id);
    }

    /// Adds the atom of a row to the frame.
    #[inline(always)]
    pub fn read(&self, row: &(impl Row + ?Sized), region: &Region, raw: &mut RawFrame) -> Result<()> {
        if row.len() != self.names.len() {
            let cause = format!("the row has {} values, but ITEM: ATOMS names {} columns", row.len(), self.names.len());
            return Err(Error::new(cause, WRITE_AGAIN));
        }
        let (mut coordinates, mut images) = ([0.0; 3], [0.0; 3]);
        for (k, axis) in self.axes.iter().enumerate() {
            coordinates[k] = row.number(axis.column).ok_or_else(|| self.unreadable(row, axis.column, "a number"))?;
            if let Some(column) = axis.image {
                images[k] = row.number(column).ok_or_else(|| self.unreadable(row, column, "a number"))?;
            }
        }
        raw.positions.extend_from_slice(&region.position(coordinates, self.scaled, images)[..self.axes.len()]);
        if let (Some(column), Some(ids)) = (self.id, &mut raw.ids) {
            ids.push(row.whole(column).ok_or_else(|| self.unreadable(row, column, "a whole number"))?);
        }
        if let (Some(column), Some(types)) = (self.species, &mut raw.types) {
            row.field(column).add_to(types);
        }
        for (attribute, columns) in &self.attributes {
            let values = raw.attributes.entry(*attribute);
            for column in columns {
                let label = |column| (*attribute == Attribute::Molecule).then(|| row.field(column).molecule());
                let read = |column| {
                    row.number(column).or_else(|| label(column)).ok_or_else(|| self.unreadable(row, column, "a number"))
                };
                values.push(column.map_or(Ok(f64::NAN), read)?);
            }
        }
        Ok(())
    }

    /// Adds the atoms of `count` rows whose numbers are at hand, and whose types have been added.
    pub fn read_alike(&self, fields: &Fields, count: usize, region: &Region, raw: &mut RawFrame) {
        if count == 0 {
            return;
        }
        let start = raw.positions.len();
        fields.interleave(&self.axes.iter().map(|axis| axis.column).collect::<Vec<_>>(), count, &mut raw.positions);
        let images: [_; 3] = from_fn(|k| Some(fields.taken(self.axes.get(k)?.image?, count)));
        if self.scaled || region.is_turned() || images.iter().any(Option::is_some) {
            for (row, x) in raw.positions[start..].chunks_exact_mut(self.axes.len()).enumerate() {
                let images = images.map(|images| images.map_or(0.0, |images| images[row]));
                let position = region.position(from_fn(|k| x.get(k).copied().unwrap_or(0.0)), self.scaled, images);
                x.iter_mut().zip(position).for_each(|(x, placed)| *x = placed);
            }
        }
        if let (Some(column), Some(ids)) = (self.id, &mut raw.ids) {
            ids.extend(fields.taken(column, count).iter().map(|&id| id as i64 as u64));
        }
        for (attribute, columns) in &self.attributes {
            fields.interleave(columns, count, raw.attributes.entry(*attribute));
        }
    }

    #[cold]
    fn unreadable(&self, row: &(impl Row + ?Sized), column: usize, wanted: &str) -> Error {
        let cause = format!("{} in the column '{}' is not {wanted}", row.field(column).quoted(), self.names[column]);
        Error::new(cause, WRITE_AGAIN)
    }
}
