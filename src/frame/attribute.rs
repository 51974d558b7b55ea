//! The values that a particle may carry beside its position. A new one is a row of the table here, which every reader,
//! the checkpoint and `push` go by.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Makes [`Attribute`] from its table, so that no variant can lack its row.
macro_rules! attributes {
    ($($(#[doc = $doc:literal])* $variant:ident => $row:expr,)*) => {
        /// A value that each particle of a [`Frame`](crate::Frame) may have. It keeps the units of its file.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Attribute {
            $($(#[doc = $doc])* $variant,)*
        }

        impl Attribute {
            /// Every attribute.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub(crate) fn row(self) -> &'static Row {
                match self {
                    $(Self::$variant => &$row,)*
                }
            }
        }
    };
}

// The fingerprint in a checkpoint goes by this order, so new rows come last.
attributes! {
    /// The velocity, which order 2 uses.
    Velocity => Row {
        name: "velocities",
        role: "velocity",
        is_vector: true,
        unit: "length/time",
        keys: "velocities velocity velo vel v vs",
        columns: &["vx", "vy", "vz"],
        gsd: Some("particles/velocity"),
    },
    /// The whole force on the particle. Where frames have it, it is fitted in place of their motion.
    Force => Row {
        name: "forces",
        role: "force",
        is_vector: true,
        unit: "force",
        keys: "forces force",
        columns: &["fx", "fy", "fz"],
        gsd: None,
    },
    /// How much the particle counts: as a partner, and in every sum.
    Weight => Row {
        name: "weights",
        role: "weight",
        is_vector: false,
        unit: "particles",
        keys: "weights",
        columns: &[],
        gsd: None,
    },
    /// The electric charge.
    Charge => Row {
        name: "charges",
        role: "charge",
        is_vector: false,
        unit: "charge",
        keys: "charges charge initialcharges",
        columns: &["q"],
        gsd: Some("particles/charge"),
    },
    /// The number of the particle's molecule. A particle whose number no other has is a molecule of its own.
    Molecule => Row {
        name: "molecules",
        role: "molecule",
        is_vector: false,
        unit: "number",
        keys: "molecules molecule mol molid moleculeid moleculeidentifier residuenumbers resids resid",
        columns: &["mol"],
        gsd: None,
    },
    /// The mass, which places the centre of a molecule.
    Mass => Row {
        name: "masses",
        role: "mass",
        is_vector: false,
        unit: "mass",
        keys: "masses mass",
        columns: &["mass"],
        gsd: Some("particles/mass"),
    },
}

/// All that is known of an attribute.
pub(crate) struct Row {
    /// In the plural, for messages and as a keyword in Python.
    pub name: &'static str,
    /// In the singular, as `--columns` calls it.
    pub role: &'static str,
    /// Whether it has a number for each axis, and is turned with the box. Otherwise it is one number.
    pub is_vector: bool,
    pub unit: &'static str,
    /// The names of a column, an array or a property of extended XYZ that holds it, best first, in lower case and
    /// without punctuation. In a table, each may also go with an axis, as in `vel_x`, `xvel` and `v0`.
    pub keys: &'static str,
    /// Its columns in a LAMMPS dump, in the order of the axes. Tables may use these names too.
    pub columns: &'static [&'static str],
    /// Its chunk in a GSD file.
    pub gsd: Option<&'static str>,
}

impl Attribute {
    /// What messages and Python call it, such as `velocities`.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// Whether it has a number for each axis, rather than a single one.
    pub fn is_vector(self) -> bool {
        self.row().is_vector
    }

    /// How many numbers it has for a particle with so many coordinates.
    pub fn width(self, dimension: usize) -> usize {
        if self.is_vector() { dimension } else { 1 }
    }

    /// Its physical dimension, such as `length/time`.
    pub fn unit(self) -> &'static str {
        self.row().unit
    }

    /// Refuses so many numbers, unless they are one value for each of the particles.
    pub(crate) fn check_count(self, given: usize, particles: usize, dimension: usize) -> Result<()> {
        let wanted = particles * self.width(dimension);
        if given != wanted {
            let parts = if self.is_vector() { "components of " } else { "" };
            let cause = format!("{given} {parts}{} were given for {particles} particles", self.name());
            return Err(Error::new(cause, format!("Give {wanted}")));
        }
        Ok(())
    }
}

/// The attributes that some particles have, in the order of the table. Each holds the numbers of one particle after
/// another. Without any, it takes no more room than one slice, and allocates nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Attributes(Box<[(Attribute, Vec<f64>)]>);

impl Attributes {
    pub fn get(&self, attribute: Attribute) -> Option<&[f64]> {
        self.iter().find(|&(own, _)| own == attribute).map(|(_, values)| values)
    }

    /// Its numbers, which start empty if it is not there yet.
    #[inline]
    pub fn entry(&mut self, attribute: Attribute) -> &mut Vec<f64> {
        let at = self.0.iter().take_while(|(own, _)| *own < attribute).count();
        if self.0.get(at).is_none_or(|(own, _)| *own != attribute) {
            self.edit(|all| all.insert(at, (attribute, Vec::new())));
        }
        &mut self.0[at].1
    }

    pub fn remove(&mut self, attribute: Attribute) -> Option<Vec<f64>> {
        let at = self.0.iter().position(|(own, _)| *own == attribute)?;
        Some(self.edit(|all| all.remove(at).1))
    }

    fn edit<T>(&mut self, edit: impl FnOnce(&mut Vec<(Attribute, Vec<f64>)>) -> T) -> T {
        let mut all = std::mem::take(&mut self.0).into_vec();
        let result = edit(&mut all);
        self.0 = all.into();
        result
    }

    pub fn iter(&self) -> impl Iterator<Item = (Attribute, &[f64])> {
        self.0.iter().map(|(attribute, values)| (*attribute, &values[..]))
    }

    /// Those that have a number for each axis.
    pub fn vectors_mut(&mut self) -> impl Iterator<Item = &mut Vec<f64>> {
        self.0.iter_mut().filter(|(attribute, _)| attribute.is_vector()).map(|(_, values)| values)
    }

    /// Those of these particles, in this order.
    pub fn select(&self, rows: &[usize], dimension: usize) -> Self {
        Self(self.iter().map(|(own, values)| (own, pick(values, own.width(dimension), rows))).collect())
    }
}

impl FromIterator<(Attribute, Vec<f64>)> for Attributes {
    fn from_iter<I: IntoIterator<Item = (Attribute, Vec<f64>)>>(all: I) -> Self {
        let mut attributes = Self::default();
        all.into_iter().for_each(|(attribute, values)| *attributes.entry(attribute) = values);
        attributes
    }
}

impl IntoIterator for Attributes {
    type Item = (Attribute, Vec<f64>);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_vec().into_iter()
    }
}

/// These rows, of `width` values each.
pub(crate) fn pick<T: Copy>(values: &[T], width: usize, rows: &[usize]) -> Vec<T> {
    // Rows of a known length make a loop so short that many of its scattered reads are under way at once.
    fn short<T: Copy, const WIDTH: usize>(values: &[T], rows: &[usize]) -> Vec<T> {
        let (values, _) = values.as_chunks::<WIDTH>();
        Vec::from_iter(rows.iter().map(|&row| values[row])).into_flattened()
    }
    match width {
        1 => short::<T, 1>(values, rows),
        2 => short::<T, 2>(values, rows),
        3 => short::<T, 3>(values, rows),
        _ => Vec::from_iter(rows.iter().map(|&row| &values[row * width..][..width])).concat(),
    }
}
