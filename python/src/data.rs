//! Python's data as inputs of a job. `pairlaw/_data.py` has brought it into these few forms.

use std::path::PathBuf;
use std::sync::Arc;

use pairlaw::job;
use pairlaw::read::memory::{Chunk, Chunks, Lent, Memory, Value, Variable};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyFloat, PyInt, PyList, PyString};

use crate::frames::Frames;
use crate::sketch::Sketch;
use crate::work::{Errands, Work};

#[derive(FromPyObject)]
pub enum Input {
    Path(PathBuf),
    Sketch(String, Py<Sketch>),
    Data(String, Data),
    Frames(String, Frames),
}

#[derive(FromPyObject)]
pub struct Data {
    kind: String,
    arrays: Vec<Array>,
    counts: Vec<u64>,
}

#[derive(FromPyObject)]
pub struct Array {
    name: String,
    shape: Vec<u64>,
    is_text: bool,
    /// Returns an iterator of chunks.
    chunks: Py<PyAny>,
    indices: Vec<String>,
    unit: String,
    is_date: bool,
}

/// The inputs, whose arrays are fetched from Python for as long as the work runs.
pub fn lend(inputs: Vec<Input>, work: &Work) -> Vec<job::Input> {
    let convert = |input| match input {
        Input::Path(path) => job::Input::Path(path),
        Input::Sketch(name, sketch) => job::Input::Sketch(name, sketch.get().0.clone()),
        Input::Data(name, data) => job::Input::Memory(name, data.lend(&work.errands)),
        Input::Frames(name, frames) => job::Input::Memory(name, frames.lend(work.errands.clone())),
    };
    inputs.into_iter().map(convert).collect()
}

impl Data {
    fn lend(self, errands: &Errands) -> Memory {
        let variables = self.arrays.into_iter().map(|array| array.lend(errands.clone()));
        if self.kind == "xarray" {
            return Memory::Dataset(variables.collect());
        }
        let mut arrays: Vec<Lent> = variables.map(|variable| variable.array).collect();
        match self.kind.as_str() {
            "array" => Memory::Array(arrays.remove(0)),
            "frames" => Memory::Frames(arrays.remove(0), self.counts),
            "arrays" => Memory::Arrays(arrays),
            "AnnData" => Memory::AnnData(arrays),
            _ => Memory::Table(arrays),
        }
    }
}

impl Array {
    fn lend(self, errands: Errands) -> Variable {
        let Self { name, shape, is_text, chunks, indices, unit, is_date } = self;
        let start = Arc::new(chunks);
        let open = move || Ok(Box::new(errands.iterate(start.clone(), chunk)?) as Chunks);
        Variable { array: Lent { name, lengths: shape, is_text, open: Arc::new(open) }, indices, unit, is_date }
    }
}

fn chunk(chunk: &Bound<PyAny>) -> PyResult<Chunk> {
    if chunk.is_instance_of::<PyList>() { values(chunk).map(Chunk::Values) } else { numbers(chunk).map(Chunk::Numbers) }
}

/// The last length of an array of the shape [particle, axis].
pub fn axes(array: &Bound<PyAny>) -> PyResult<usize> {
    array.getattr("shape")?.get_item(1)?.extract()
}

/// The elements of an array of 64-bit floats in this machine's byte order. NumPy puts them in C order, whatever their
/// strides and alignment are.
pub fn numbers(array: &Bound<PyAny>) -> PyResult<Vec<f64>> {
    Ok(floats(array.call_method0("tobytes")?.extract()?))
}

pub fn floats(bytes: &[u8]) -> Vec<f64> {
    bytes.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes)).collect()
}

/// The items of a list.
pub fn values(items: &Bound<PyAny>) -> PyResult<Vec<Value>> {
    items.try_iter()?.map(|item| value(&item?, 0)).collect()
}

fn value(item: &Bound<PyAny>, depth: usize) -> PyResult<Value> {
    /// A list may hold itself.
    const DEEPEST: usize = 8;
    Ok(if item.is_none() {
        Value::MISSING
    } else if let Ok(x) = item.cast::<PyFloat>() {
        Value::Number(x.value())
    } else if let Ok(text) = item.cast::<PyString>() {
        Value::Text(text.to_string_lossy().into_owned().into())
    } else if let Ok(bytes) = item.cast::<PyBytes>() {
        Value::Text(bytes.as_bytes().into())
    } else if item.is_instance_of::<PyInt>()
        && !item.is_instance_of::<PyBool>()
        && let Ok(n) = item.extract()
    {
        Value::integer(n)
    } else if depth < DEEPEST && item.hasattr("tolist")? {
        value(&item.call_method0("tolist")?, depth + 1)?
    } else if depth < DEEPEST
        && let Ok(items) = item.extract::<Vec<Bound<PyAny>>>()
    {
        Value::List(items.iter().map(|item| value(item, depth + 1)).collect::<PyResult<_>>()?)
    } else {
        Value::Text(item.str()?.to_string_lossy().into_owned().into())
    })
}
