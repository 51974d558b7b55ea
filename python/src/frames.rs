//! Single frames, which are pushed into a sketch or streamed to a job. `pairlaw/_frames.py` has packed them.

use std::sync::Arc;

use pairlaw::read::memory::{Memory, Pushed, Stream, Streamed};
use pairlaw::{Attribute, Units};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::data::{floats, numbers, values};
use crate::exception;
use crate::work::Errands;

/// All that a frame may have beside its positions and its time.
#[derive(FromPyObject)]
pub struct Details<'py> {
    ids: Option<Bound<'py, PyAny>>,
    species: Option<Bound<'py, PyAny>>,
    attributes: Vec<(String, Bound<'py, PyAny>)>,
    region: Option<([Vec<f64>; 2], [f64; 3])>,
    lattice: Option<([[f64; 3]; 3], [bool; 3])>,
}

#[derive(FromPyObject)]
pub struct Frames {
    #[pyo3(from_py_with = units)]
    units: Option<Units>,
    is_timed: bool,
    /// Returns an iterator of lists of frames.
    batches: Py<PyAny>,
}

impl Frames {
    pub fn lend(self, errands: Errands) -> Memory {
        let start = Arc::new(self.batches);
        let open = move || {
            let frames = errands.iterate(start.clone(), batch)?.flat_map(|batch| match batch {
                Ok(frames) => frames.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            });
            Ok(Box::new(frames) as Streamed)
        };
        Memory::Stream(Stream { units: self.units, is_timed: self.is_timed, open: Arc::new(open) })
    }
}

pub fn pushed(positions: &[u8], dimension: usize, time: Option<f64>, details: Option<Details>) -> PyResult<Pushed> {
    let bare = Pushed { time, dimension, positions: floats(positions), ..Pushed::default() };
    let Some(Details { ids, species, attributes, region, lattice }) = details else { return Ok(bare) };
    let attribute = |(name, array): &(String, Bound<PyAny>)| {
        let found = Attribute::ALL.iter().copied().find(|attribute| attribute.name() == name);
        Ok((found.ok_or_else(|| PyTypeError::new_err(format!("push has no option '{name}'.")))?, numbers(array)?))
    };
    Ok(Pushed {
        ids: ids.as_ref().map(values).transpose()?,
        species: species.as_ref().map(values).transpose()?,
        attributes: attributes.iter().map(attribute).collect::<PyResult<_>>()?,
        region,
        lattice,
        ..bare
    })
}

fn batch(frames: &Bound<PyAny>) -> PyResult<Vec<(u64, Pushed)>> {
    let frame = |frame: PyResult<Bound<PyAny>>| {
        let (run, (positions, dimension, time, details)): (_, (Bound<PyBytes>, _, _, _)) = frame?.extract()?;
        Ok((run, pushed(positions.as_bytes(), dimension, time, details)?))
    };
    frames.try_iter()?.map(frame).collect()
}

fn units(name: &Bound<PyAny>) -> PyResult<Option<Units>> {
    name.extract::<Option<String>>()?.map(|name| name.parse().map_err(exception)).transpose()
}
