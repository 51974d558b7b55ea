//! AnnData (.h5ad): a table with a row for each cell. Its columns are those of `obs`, the entries of `obsm`, and `X`.

use super::archive::{BATCH, row, rows};
use super::hdf5::Hdf5;
use crate::read::ReadOptions;
use crate::read::input::damaged;
use crate::read::limits::check_frame;
use crate::read::names::{self, among};
use crate::read::source::Source;
use crate::read::table::{self, Batches, Columnar, Heading, Value};
use crate::read::text::{list, printable};
use crate::read::warnings::Warnings;
use crate::{Error, Result};

/// Embeddings that keep distances. Those of UMAP and t-SNE do not, and are used only when asked for.
const FAITHFUL: &str = "xpca pca spatial xspatial pos position positions coords coordinates";

pub(super) fn open(
    file: Hdf5,
    datasets: Vec<String>,
    in_folder: bool,
    options: &ReadOptions,
    warnings: &mut Warnings,
) -> Result<Box<dyn Source>> {
    // A column is a dataset, or a group of the datasets that encode it.
    let column = |path: &String| match path.split('/').collect::<Vec<_>>()[..] {
        ["X", ..] => Some("X".to_owned()),
        [group @ ("obs" | "obsm"), name, ..] if !name.starts_with('_') => Some(format!("{group}/{name}")),
        _ => None,
    };
    let mut paths: Vec<String> = datasets.iter().filter_map(column).collect();
    paths.dedup();
    let heading = heading(&paths, in_folder, options)?;
    let records =
        Columnar::new(move |at| values(&file, &paths[at], &datasets).map_err(|error| error.at(name(&paths[at]))));
    table::open(records, heading, options, warnings)
}

fn name(path: &str) -> String {
    printable(path.rsplit('/').next().unwrap_or_default().as_bytes())
}

/// Chooses the positions among the columns at these paths.
pub(super) fn heading(paths: &[String], in_folder: bool, options: &ReadOptions) -> Result<Heading> {
    let mut heading = Heading::new("AnnData", paths.iter().map(|path| name(path)).collect(), in_folder);
    let matrices: Vec<usize> = (0..paths.len()).filter(|&at| !paths[at].starts_with("obs/")).collect();
    let faithful: Vec<usize> = matrices.iter().copied().filter(|&at| among(FAITHFUL, &heading.keys[at])).collect();
    matrices.iter().for_each(|&at| heading.keys[at].clear());
    let in_obs = heading.keys.iter().filter(|key| names::coordinate(key).is_some()).count() > 1;
    match if faithful.is_empty() { &matrices[..] } else { &faithful[..] } {
        _ if !options.columns.pos.is_empty() => {}
        _ if in_obs && faithful.is_empty() => {}
        [] => {}
        &[only] => heading.keys[only] = "pos".to_owned(),
        several => {
            return Err(Error::new(
                format!("any of {} could be the positions", list(several.iter().map(|&at| &heading.names[at]), ", ")),
                format!("Choose with --columns pos={}", heading.names[several[0]]),
            ));
        }
    }
    Ok(heading)
}

fn values(file: &Hdf5, path: &str, datasets: &[String]) -> Result<Batches> {
    let part = |name: &str| Some(format!("{path}/{name}")).filter(|part| datasets.contains(part));
    // Before version 0.8, the categories of all columns were kept in one group.
    let old_categories =
        Some(path.replacen("obs/", "obs/__categories/", 1)).filter(|old| old != path && datasets.contains(old));
    if let Some(codes) = part("codes").or_else(|| old_categories.as_ref().map(|_| path.to_owned())) {
        let categories = values(file, &old_categories.unwrap_or(format!("{path}/categories")), datasets)?;
        let categories: Vec<Value> = categories.collect::<Result<Vec<_>>>()?.concat();
        let decode = move |code: Value| code.field().whole().and_then(|code| categories.get(code as usize).cloned());
        let decode =
            move |codes: Vec<Value>| codes.into_iter().map(|code| decode(code).unwrap_or(Value::MISSING)).collect();
        return Ok(Box::new(plain(file, &codes)?.map(move |codes| codes.map(&decode))));
    }
    if let (Some(values), Some(mask)) = (part("values"), part("mask")) {
        check_frame(file.lengths(&mask)?.into_iter().fold(1, u64::saturating_mul), 1)?;
        let mut mask = file.with(|file| file.dataset(&mask)?.read_raw_bytes())?.into_iter();
        let mut hide = move |value| if mask.next() == Some(0) { value } else { Value::MISSING };
        return Ok(Box::new(plain(file, &values)?.map(move |values| Ok(values?.into_iter().map(&mut hide).collect()))));
    }
    if part("indptr").is_some() { sparse(file, path) } else { plain(file, path) }
}

pub(super) fn plain(file: &Hdf5, path: &str) -> Result<Batches> {
    let lengths = file.lengths(path)?;
    let (&[count], false) = (&lengths[..], file.holds_numbers(path)) else {
        return rows(file.elements(path)?, &lengths);
    };
    let (file, path) = (file.clone(), path.to_owned());
    Ok(Box::new((0..count).step_by(BATCH as usize).map(move |start| {
        let texts = file.with(|file| file.dataset(&path)?.read_strings_slice(&[start], &[BATCH.min(count - start)]))?;
        Ok(texts.into_iter().map(|text| Value::Text(text.into_bytes())).collect())
    })))
}

/// A matrix in compressed sparse rows.
fn sparse(file: &Hdf5, path: &str) -> Result<Batches> {
    let (encoding, shape) = file.with(|file| {
        let group = path.split('/').try_fold(file.root_group(), |group, name| group.group(name))?;
        Ok((group.attr_string("encoding-type")?, group.attr("shape")?.read_numeric_as::<u64>()?))
    })?;
    let ("csr_matrix", &[count, width @ (1..)]) = (encoding.as_str(), &shape[..]) else {
        return Err(Error::new("this sparse matrix is not stored by rows", "Save it after .tocsr() or .toarray()"));
    };
    check_frame(1, width)?;
    let part = |name| file.elements(&format!("{path}/{name}"));
    let (mut bounds, mut indices, mut data) = (part("indptr")?, part("indices")?, part("data")?);
    let mut start = bounds.take(1)?[0];
    Ok(Box::new((0..count).map(move |_| {
        let end = bounds.take(1)?[0];
        let filled = end - std::mem::replace(&mut start, end);
        let malformed = || damaged("a row of a sparse matrix does not fit its shape");
        let filled = (0.0..=width as f64).contains(&filled).then_some(filled as u64).ok_or_else(malformed)?;
        let mut dense = vec![0.0; width as usize];
        for (at, x) in indices.take(filled)?.into_iter().zip(data.take(filled)?) {
            *dense.get_mut(at as usize).ok_or_else(malformed)? += x;
        }
        Ok(vec![row(&dense)])
    })))
}
