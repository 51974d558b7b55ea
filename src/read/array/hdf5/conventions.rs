//! What the attributes of a dataset say about its numbers and its indices, by the conventions of NetCDF and of SLEAP.

use rust_hdf5::{DatatypeMessage as Type, FillValue, H5Attribute};

use super::dataset::number;
use super::records::Records;
use super::{Hdf5, numbers};
use crate::read::array::member::Member;
use crate::read::names::among;
use crate::read::text::printable;
use crate::read::units::Unit;

/// The words for each unit of time, and NumPy's.
const TIME_UNITS: [(&str, &str); 7] = [
    ("days day d", "D"),
    ("hours hour hr h", "h"),
    ("minutes minute min", "m"),
    ("seconds second sec s", "s"),
    ("milliseconds millisecond msec ms", "ms"),
    ("microseconds microsecond us", "us"),
    ("nanoseconds nanosecond ns", "ns"),
];

/// The arrays that a dataset stands for, among those at all `paths`.
pub(super) fn members(file: &Hdf5, path: &str, paths: &[String]) -> Vec<Member> {
    // NetCDF stores each dimension as a dataset, even one that has no values.
    if file.text(path, "NAME").is_some_and(|name| name.starts_with("This is a netCDF dimension but not")) {
        return Vec::new();
    }
    let kind = match file.about(path) {
        Ok((lengths, kind @ Type::Compound { size, .. })) => {
            return Records::new(file, path, lengths, size.into()).fields(&printable(path.as_bytes()), 0, &kind);
        }
        Ok((_, kind)) => kind,
        Err(_) => return vec![file.member(path)],
    };
    let mut member = unpacked(file, path, &kind);
    let unit = file.text(path, "units").unwrap_or_default();
    // A plain unit of time is left as it is, unless xarray says that it chose that unit itself.
    let is_duration = || file.text(path, "dtype").is_some_and(|kind| kind.starts_with("timedelta"));
    let tick = unit.split_once(" since ").map(|(tick, _)| tick).or_else(|| is_duration().then_some(&unit));
    if let Some((_, tick)) = TIME_UNITS.iter().find(|(words, _)| tick.is_some_and(|tick| among(words, tick))) {
        member = member.dated(&format!("m8[{tick}]"));
    }
    let indices = indices(file, path, paths).filter(|names| names.len() == member.lengths.len());
    vec![Member { unit: Unit::new(&unit), indices: indices.unwrap_or_default(), ..member }]
}

/// With NaN for the values that stand for none, and the others scaled back.
fn unpacked(file: &Hdf5, path: &str, kind: &Type) -> Member {
    let attribute = |name| file.attribute(path, name, numbers).unwrap_or_default();
    let (scale, offset) = (attribute("scale_factor").first().copied(), attribute("add_offset").first().copied());
    let mut missing = [attribute("_FillValue"), attribute("missing_value")].concat();
    // HDF5's own fill value marks what was never written, unless it may as well be a label.
    let is_measure = matches!(kind, Type::FloatingPoint { .. }) || scale.is_some();
    missing.extend(fill(file, path).filter(|&fill| fill < 0.0 || is_measure && fill > 0.0));
    missing.retain(|value| !value.is_nan());
    let is_unsigned = file.text(path, "_Unsigned").is_some_and(|text| text == "true");
    let wrap = if is_unsigned { 256_f64.powi(kind.element_size().min(8) as i32) } else { 0.0 };
    if missing.is_empty() && scale.or(offset).is_none() && !is_unsigned {
        return file.member(path);
    }
    file.member(path).map(move |x| match missing.contains(&x) {
        true => f64::NAN,
        false => (if x < 0.0 { x + wrap } else { x }) * scale.unwrap_or(1.0) + offset.unwrap_or(0.0),
    })
}

/// HDF5's own fill value, if the file sets one.
pub(super) fn fill(file: &Hdf5, path: &str) -> Option<f64> {
    let FillValue::UserDefined(bytes) = file.with(|file| file.dataset(path)?.fill_value()).ok()? else { return None };
    (number(&file.about(path).ok()?.1)?.convert)(&bytes).first().copied()
}

fn indices(file: &Hdf5, path: &str, paths: &[String]) -> Option<Vec<String>> {
    let of_sleap = || {
        let own = file.text(path, "dims").and_then(|list| serde_json::from_str(&list).ok());
        let is_analysis = path == "tracks" && paths.iter().any(|path| path == "node_names");
        own.or_else(|| is_analysis.then(|| ["track", "xy", "node", "frame"].map(String::from).to_vec()))
    };
    // NetCDF numbers its dimensions, and the dataset of each has its number.
    let of_netcdf = || {
        let is_scale = |path: &&String| file.text(path, "CLASS").is_some_and(|class| class == "DIMENSION_SCALE");
        let name = |id: &f64| {
            let has_id = |path: &&String| file.attribute(path, "_Netcdf4Dimid", numbers) == Some(vec![*id]);
            Some(paths.iter().filter(is_scale).find(has_id)?.rsplit('/').next()?.to_owned())
        };
        file.attribute(path, "_Netcdf4Coordinates", numbers).filter(|ids| ids.len() > 1)?.iter().map(name).collect()
    };
    of_sleap().or_else(of_netcdf).or_else(|| file.attribute(path, "DIMENSION_LABELS", H5Attribute::read_strings_lossy))
}
