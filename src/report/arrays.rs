//! Arrays as a NumPy `.npz` archive.

use std::io::{self, Cursor, Write};

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::Array;

/// What `numpy.load` reads as these arrays, by their names.
pub fn npz(arrays: &[Array]) -> io::Result<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for Array { name, shape, values } in arrays {
        let shape: String = shape.iter().map(|length| format!("{length},")).collect();
        // With the ten bytes before it, the header fills two lines of 64.
        let header = format!("{:<117}\n", format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({shape})}}"));
        archive.start_file(format!("{name}.npy"), SimpleFileOptions::default())?;
        archive.write_all(&[b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes()].concat())?;
        archive.write_all(&values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>())?;
    }
    Ok(archive.finish()?.into_inner())
}
