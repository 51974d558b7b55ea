//! The DataFrames that pandas saves with `to_hdf`, in its formats `fixed` and `table`. DeepLabCut and trackpy use them.

use std::collections::HashMap;

use rust_hdf5::{DatatypeMessage as Type, H5Attribute};

use super::Hdf5;
use super::records::Records;
use crate::read::ReadOptions;
use crate::read::array::member::Member;
use crate::read::array::{archive, columns};
use crate::read::input::damaged;
use crate::read::source::Source;
use crate::read::table::{self, Batches, Columnar};
use crate::read::text::{list, printable};
use crate::read::warnings::Warnings;
use crate::{Error, Result};

/// Reads the longest DataFrame, or all those that trackpy has saved frame by frame. `None` if there is none.
pub(super) fn open(
    file: &Hdf5,
    paths: &[String],
    in_folder: bool,
    options: &ReadOptions,
    warnings: &mut Warnings,
) -> Result<Option<Box<dyn Source>>> {
    let mut frames = Vec::new();
    for (group, name) in paths.iter().filter_map(|path| path.rsplit_once('/')) {
        let is = |kind: &str| file.text(group, "pandas_type").is_some_and(|own| own == kind);
        match name {
            "table" if is("frame_table") => frames.push((group, appendable(file, group)?)),
            "block0_values" if is("frame") => frames.push((group, fixed(file, group)?)),
            _ => {}
        }
    }
    frames.retain(|(_, members)| !members.is_empty());
    frames.sort_by_key(|(_, members)| std::cmp::Reverse(members[0].count()));
    let Some((first, members)) = frames.first().cloned() else { return Ok(None) };
    let is_part = |(group, own): &(&str, Vec<Member>)| {
        let is_alike = own.iter().map(|member| &member.name).eq(members.iter().map(|member| &member.name));
        *group == first || is_alike && [group, &first].iter().all(|group| group.starts_with("Frame_"))
    };
    let (parts, others): (Vec<_>, Vec<_>) = frames.into_iter().partition(is_part);
    if !others.is_empty() {
        let others = list(others.iter().map(|(group, _)| group), ", ");
        warnings.once("tables", format_args!("only the table '{first}' is read, and not {others}"));
    }
    archive::warn_of_unread(&members, warnings);
    let mut heading = columns::heading("pandas table", &members, in_folder);
    heading.has_levels = members.iter().any(|member| member.name.ends_with("/x"));
    let parts: Vec<Vec<Member>> = parts.into_iter().map(|(_, members)| members).collect();
    let records = Columnar::new(move |at| {
        let columns: Vec<Batches> = parts.iter().map(|members| members[at].rows()).collect::<Result<_>>()?;
        Ok(Box::new(columns.into_iter().flatten()) as Batches)
    });
    table::open(records, heading, options, warnings).map(Some)
}

/// The levels of a column's name as one, in the way of a text table. DeepLabCut's first is the scorer.
fn joined(levels: &[String]) -> String {
    if levels.len() > 2 { levels[1..].join("/") } else { levels.join("_") }
}

/// A matrix for each type of column, with the names beside it. The index comes first.
fn fixed(file: &Hdf5, group: &str) -> Result<Vec<Member>> {
    let mut members = index(file, &format!("{group}/axis1"))?;
    for block in (0..).map(|block| format!("{group}/block{block}")) {
        let path = format!("{block}_values");
        let Ok((lengths, kind)) = file.about(&path) else { break };
        let levels = index(file, &format!("{block}_items"))?;
        let levels = levels.iter().map(Member::all_values).collect::<Result<Vec<_>>>()?;
        let (size, time) = (u64::from(kind.element_size()), file.text(&path, "value_type").unwrap_or_default());
        let records = match lengths[..] {
            [rows, columns] => Some(Records::new(file, &path, vec![rows], columns.saturating_mul(size))),
            _ => None,
        };
        for at in 0..levels.iter().map(Vec::len).min().unwrap_or(0) {
            let name = joined(&Vec::from_iter(levels.iter().map(|level| printable(&level[at].field().text()))));
            members.push(match &records {
                Some(records) => records.field(&name, at as u64 * size, &kind).dated(&time),
                None => Member::unread(&name, Error::new("this is a pickle", "Save it with to_hdf(…, format='table')")),
            });
        }
    }
    Ok(members)
}

/// The levels of an index.
fn index(file: &Hdf5, path: &str) -> Result<Vec<Member>> {
    let level = |path: &str| {
        // That is the pickle of None.
        let name = file.text(path, "name").filter(|name| name != "N.").unwrap_or("index".to_owned());
        Member {
            name: printable(name.as_bytes()),
            ..file.member(path).dated(&file.text(path, "kind").unwrap_or_default())
        }
    };
    if file.about(path).is_ok() {
        return Ok(vec![level(path)]);
    }
    let levels = (0..).take_while(|at| file.about(&format!("{path}_level{at}")).is_ok());
    let decode = |at: u32| {
        let labels = level(&format!("{path}_level{at}"));
        let codes = file.member(&format!("{path}_label{at}")).decoded((0..).zip(labels.all_values()?));
        Ok(Member { name: labels.name, is_date: labels.is_date, ..codes })
    };
    levels.map(decode).collect()
}

/// One dataset of records, whose fields are the index and blocks of columns.
fn appendable(file: &Hdf5, group: &str) -> Result<Vec<Member>> {
    let path = format!("{group}/table");
    let (lengths, Type::Compound { size, members: fields }) = file.about(&path)? else {
        return Err(damaged("a table of pandas holds no records"));
    };
    let (records, mut members) = (Records::new(file, &path, lengths, size.into()), Vec::new());
    let pickle = |path: &str, name: &str| items(&file.attribute(path, name, H5Attribute::read_raw).unwrap_or_default());
    for field in fields {
        let about = |what: &str| file.text(&path, &format!("{}_{what}", field.name)).unwrap_or_default();
        let (names, time) = if field.name == "index" {
            let name = pickle(group, "info").concat().into_iter().skip_while(|word| word != "index_name").nth(1);
            (vec![vec![name.filter(|name| !name.is_empty()).unwrap_or("index".to_owned())]], about("kind"))
        } else {
            (pickle(&path, &format!("{}_kind", field.name)), about("dtype"))
        };
        let kind = if let Type::Array { base, .. } = &field.datatype { base } else { &field.datatype };
        for (levels, at) in names.iter().filter(|levels| !levels.is_empty()).zip(0..) {
            let offset = u64::from(field.offset) + at * u64::from(kind.element_size());
            let mut member = records.field(&joined(levels), offset, kind).dated(&time);
            if about("meta") == "category" {
                let categories = appendable_values(file, &format!("{group}/meta/{}/meta/table", field.name))?;
                member = member.decoded((0..).zip(categories.all_values()?));
            }
            members.push(member);
        }
    }
    Ok(members)
}

/// The last field of a dataset of records.
fn appendable_values(file: &Hdf5, path: &str) -> Result<Member> {
    let (lengths, kind) = file.about(path)?;
    let fields = Records::new(file, path, lengths, kind.element_size().into()).fields(path, 0, &kind);
    fields.into_iter().last().ok_or_else(|| damaged("a column of categories has none"))
}

/// The words of each item in a pickle of protocol 0, which is text. Nothing in it is run.
fn items(mut pickle: &[u8]) -> Vec<Vec<String>> {
    let (mut items, mut words, mut memo) = (Vec::new(), Vec::<String>::new(), HashMap::new());
    while let Some((&code, rest)) = pickle.split_first() {
        let lines = if code == b'c' { 2 } else { usize::from(b"VSILFpg".contains(&code)) };
        let length: usize = rest.split_inclusive(|&byte| byte == b'\n').take(lines).map(<[u8]>::len).sum();
        let line: String = rest[..length].trim_ascii_end().iter().map(|&byte| char::from(byte)).collect();
        match code {
            b'V' | b'S' | b'I' | b'L' | b'F' | b'N' => words.push(printable(line.trim_matches('\'').as_bytes())),
            b'p' => drop(memo.insert(line, words.last().cloned())),
            b'g' => words.extend(memo.get(&line).cloned().flatten()),
            b'a' | b'.' => items.push(std::mem::take(&mut words)),
            _ => {}
        }
        pickle = &rest[length..];
    }
    items
}
