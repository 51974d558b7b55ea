//! A part of the pair force that the user knows.

use crate::{Error, Formula, Result};

/// A part of φ(r) that is known beforehand. The priors then describe only the rest, and the kernels include both.
///
/// ```
/// use pairlaw::{Known, Study};
///
/// let core = Known::formula("-48/r^13".parse()?).between("1", "2");
/// let study = Study { known: vec![core], ..Study::default() };
/// # Ok::<(), pairlaw::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Known {
    pub(crate) between: Option<[String; 2]>,
    force: Force,
}

#[derive(Debug, Clone)]
enum Force {
    Formula(Formula),
    Table(Vec<[f64; 2]>),
}

impl Known {
    /// In the units and with the sign of φ: positive attracts.
    pub fn formula(formula: Formula) -> Self {
        Self { between: None, force: Force::Formula(formula) }
    }

    /// Rows of r and φ, joined by straight lines. It is level before the first, and zero after the last.
    pub fn table(rows: Vec<[f64; 2]>) -> Result<Self> {
        if rows.len() < 2
            || !rows.is_sorted_by(|a, b| a[0] < b[0])
            || rows.as_flattened().iter().any(|x| !x.is_finite())
        {
            return Err(Error::new(
                "a table of the known force needs two or more rows of finite numbers, with rising distances",
                "Give r and φ of one pair of species",
            ));
        }
        Ok(Self { between: None, force: Force::Table(rows) })
    }

    /// Makes it act only between these two species, both ways.
    #[must_use]
    pub fn between(self, a: &str, b: &str) -> Self {
        Self { between: Some([a.into(), b.into()]), ..self }
    }

    /// Whether it is a part of the kernel between these species.
    pub(crate) fn is_in(&self, kernel: Option<&[String; 2]>) -> bool {
        self.between.as_ref().is_none_or(|[a, b]| kernel.is_some_and(|[c, d]| [a, b] == [c, d] || [a, b] == [d, c]))
    }

    pub(crate) fn at(&self, r: f64) -> f64 {
        match &self.force {
            Force::Formula(formula) => formula.at(r),
            Force::Table(rows) => match rows.partition_point(|row| row[0] < r) {
                0 => rows[0][1],
                after => rows.get(after).map_or(0.0, |&[end, to]| {
                    let [start, from] = rows[after - 1];
                    from + (to - from) * (r - start) / (end - start)
                }),
            },
        }
    }
}
