//! The principal axes of the cells. Everything else works on them, in units of the cloud's radius.

use faer::{Mat, MatRef};

use crate::base::linalg::{eigen, gram};
use crate::base::stream;
use crate::simulate::random::normals;
use crate::{Axes, Error, Frame, Result};

/// Up to so many coordinates are all kept. Of more, only the second number of axes is, as is usual for genes.
const KEPT: (usize, usize) = (100, 50);
/// The cells that the axes are found from.
const CELLS: usize = 1 << 13;
/// The spare vectors and the rounds of the power iteration. By convention.
const POWER: (usize, usize) = (14, 3);
/// Along an axis with a smaller share of the variance, the cells differ only by rounding.
const FLAT: f64 = 1e-10;

impl Axes {
    /// The cells of each frame are in random order.
    pub(super) fn of(frames: &[&Frame]) -> Result<Self> {
        let (dimension, each) = (frames[0].dimension(), CELLS.div_ceil(frames.len()));
        let cells = Vec::from_iter(frames.iter().flat_map(|frame| frame.particles().take(each)));
        let mut centre = vec![0.0; dimension];
        cells.iter().for_each(|x| centre.iter_mut().zip(*x).for_each(|(sum, x)| *sum += x / cells.len() as f64));
        let x = Mat::from_fn(dimension, cells.len(), |axis, cell| cells[cell][axis] - centre[axis]);

        let (space, most) = match dimension <= KEPT.0 {
            true => (Mat::identity(dimension, dimension), dimension),
            false => (leading_space(x.as_ref()), KEPT.1),
        };
        let (variances, vectors) = eigen(gram((x.transpose() * &space).as_ref()).as_ref())?;
        let (vectors, total) = (space * vectors, x.squared_norm_l2());
        let kept = Vec::from_iter((0..variances.len()).rev().take(most).filter(|&k| variances[k] > FLAT * total));
        if kept.is_empty() {
            return Err(Error::new("all cells are at one place", "Check with `pairlaw inspect` how the file was read"));
        }
        // The largest component is made positive, so that a picture does not flip from one fit to the next.
        let signed = |&k: &usize| {
            let largest = vectors.col(k).iter().fold(0.0, |most: f64, &x| if x.abs() > most.abs() { x } else { most });
            vectors.col(k).iter().map(|x| x * largest.signum()).collect()
        };
        Ok(Self {
            centre,
            vectors: kept.iter().map(signed).collect(),
            shares: kept.iter().map(|&k| variances[k] / total).collect(),
            radius: (kept.iter().map(|&k| variances[k]).sum::<f64>() / cells.len() as f64).sqrt(),
        })
    }

    /// A row for each axis.
    pub(super) fn matrix(&self) -> Mat<f64> {
        Mat::from_fn(self.vectors.len(), self.centre.len(), |axis, k| self.vectors[axis][k])
    }

    /// A row for each of these cells. `matrix` is [`Self::matrix`].
    pub(super) fn coordinates(&self, matrix: &Mat<f64>, frame: &Frame, rows: &[usize]) -> Mat<f32> {
        let offset = |k: usize, cell: usize| (frame.position(rows[cell])[k] - self.centre[k]) / self.radius;
        let along = matrix * Mat::from_fn(self.centre.len(), rows.len(), offset);
        Mat::from_fn(rows.len(), along.nrows(), |cell, axis| along[(axis, cell)] as f32)
    }
}

/// Orthonormal vectors that nearly span the leading axes of cells, which are the columns of `x`.
fn leading_space(x: MatRef<'_, f64>) -> Mat<f64> {
    let (dimension, count) = (x.nrows(), KEPT.1 + POWER.0);
    let start = normals(dimension * count, 1.0, &mut stream([0; 3]));
    let start = MatRef::from_column_major_slice(&start, dimension, count).to_owned();
    (0..POWER.1).fold(start, |space, _| (x * (x.transpose() * space)).qr().compute_thin_Q())
}
