//! AnnData (.h5ad): a table with a row for each cell. Its columns are those of `obs`, the entries of `obsm`, and `X`.

use std::collections::BTreeSet;

use rust_hdf5::H5Attribute;

use super::hdf5::Hdf5;
use super::member::row;
use crate::read::ReadOptions;
use crate::read::input::damaged;
use crate::read::limits::check_frame;
use crate::read::names::{self, among};
use crate::read::source::Source;
use crate::read::table::{self, Batches, Columnar, Heading, Value};
use crate::read::text::{list, printable};
use crate::read::warnings::Warnings;
use crate::{Attribute, Error, Result};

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
    // A column of a DataFrame in `obsm` is one of the table, if it is asked for.
    let named = || options.wanted().filter_map(|own| options.columns.of(own)).flatten().map(String::as_str);
    let inner = |path: &String| match path.split('/').collect::<Vec<_>>()[..] {
        ["obsm", frame, own, ..] if named().chain(options.species.name()).any(|name| name == own) => {
            Some(format!("obsm/{frame}/{own}"))
        }
        _ => None,
    };
    paths.extend(BTreeSet::from_iter(datasets.iter().filter_map(inner)));
    let heading = heading(&paths, in_folder, options)?;
    let records = Columnar::new(move |at| {
        values(&file, &paths[at], &datasets).map_err(|error| Error { place: None, ..error }.at(name(&paths[at])))
    });
    table::open(records, heading, options, warnings)
}

fn name(path: &str) -> String {
    printable(path.rsplit('/').next().unwrap_or_default().as_bytes())
}

/// Chooses the positions among the columns at these paths.
pub(super) fn heading(paths: &[String], in_folder: bool, options: &ReadOptions) -> Result<Heading> {
    let mut heading = Heading::new("AnnData", paths.iter().map(|path| name(path)).collect(), in_folder);
    let is_attribute = |at: usize| {
        let is_named = |own| options.columns.of(own).is_some_and(|names| names.contains(&heading.names[at]));
        Attribute::ALL.iter().any(|&own| own.name() == heading.keys[at] || is_named(own))
    };
    let is_matrix =
        |&at: &usize| !paths[at].starts_with("obs/") && paths[at].matches('/').count() < 2 && !is_attribute(at);
    let matrices: Vec<usize> = (0..paths.len()).filter(is_matrix).collect();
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
    if let Some(columns) = file.attribute(path, "column-order", H5Attribute::read_strings_lossy) {
        return frame(file, path, &columns);
    }
    // Before version 0.8, the categories of all columns were kept in one group.
    let old_categories =
        Some(path.replacen("obs/", "obs/__categories/", 1)).filter(|old| old != path && datasets.contains(old));
    if let Some(codes) = part("codes").or_else(|| old_categories.as_ref().map(|_| path.to_owned())) {
        let categories = values(file, &old_categories.unwrap_or(format!("{path}/categories")), datasets)?;
        return file.member(&codes).decoded((0..).zip(categories.collect::<Result<Vec<_>>>()?.concat())).values();
    }
    if let (Some(values), Some(mask)) = (part("values"), part("mask")) {
        let mut mask = file.member(&mask).all_values()?.into_iter();
        let mut hide = move |value| match mask.next().and_then(|mask| mask.field().truth()) {
            Some(false) => value,
            _ => Value::MISSING,
        };
        return Ok(Box::new(
            file.member(&values).rows()?.map(move |values| Ok(values?.into_iter().map(&mut hide).collect())),
        ));
    }
    if part("indptr").is_some() { sparse(file, path) } else { file.member(path).rows() }
}

/// A DataFrame as a matrix: of its coordinates, if some columns are named as such, and otherwise of all.
fn frame(file: &Hdf5, path: &str, columns: &[String]) -> Result<Batches> {
    let mut axes: Vec<_> =
        columns.iter().filter_map(|name| Some((names::coordinate(&names::key(name))?, name))).collect();
    axes.sort();
    let is_one_family = axes.len() > 1 && axes.windows(2).all(|pair| pair[0].0.0 == pair[1].0.0);
    let columns =
        if is_one_family { axes.into_iter().map(|(_, name)| name).collect() } else { Vec::from_iter(columns) };
    check_frame(1, columns.len() as u64)?;
    let mut rows: Vec<Vec<Value>> = Vec::new();
    for name in columns {
        let column = file.member(&format!("{path}/{name}")).all_values()?;
        rows.resize_with(column.len(), Vec::new);
        rows.iter_mut().zip(column).for_each(|(row, value)| row.push(value));
    }
    Ok(Box::new([Ok(rows.into_iter().map(Value::List).collect())].into_iter()))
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
    let part = |name| file.member(&format!("{path}/{name}")).elements();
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
