//! No circles between the folders of the source: each uses only those that `lib.rs` names before it.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// What follows each `crate::`: one name, or the first of each path in braces.
fn used(code: &str) -> Vec<&str> {
    let paths = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list[..list.find('}').unwrap()].split(',').collect(),
        None => vec![rest],
    });
    paths.filter_map(|path| words(path).next()).collect()
}

#[test]
fn each_folder_uses_only_those_before_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = fs::read_to_string(source.join("lib.rs")).unwrap();
    let layers = Vec::from_iter(root.lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';')));
    let mut ranks: HashMap<&str, usize> = layers.iter().copied().zip(0..).collect();
    for export in root.split("pub use ").skip(1) {
        let names = Vec::from_iter(words(&export[..export.find(';').unwrap()]));
        let rank = ranks[names[0]];
        ranks.extend(names.into_iter().map(|name| (name, rank)));
    }
    let (mut uses, mut circles) = (0, Vec::new());
    for (rank, path) in (0..)
        .zip(&layers)
        .flat_map(|(rank, layer)| files(&source.join(layer)).into_iter().map(move |path| (rank, path)))
    {
        let text = fs::read_to_string(&path).unwrap();
        // Comments may point anywhere.
        let code = String::from_iter(text.lines().filter(|line| !line.trim_start().starts_with("//")));
        for name in used(&code) {
            uses += 1;
            circles.extend((ranks[name] > rank).then(|| format!("{} uses {name}", path.display())));
        }
    }
    assert!(uses > layers.len() && circles.is_empty(), "{circles:#?}");
}
