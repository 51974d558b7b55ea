//! What NetLogo's exports need beyond a plain table.

use super::fields::split;
use crate::read::names::{self, among};
use crate::read::table::Heading;
use crate::read::text::{Line, number, printable};
use crate::{Error, Result};

fn is_behaviorspace(sample: &[Line]) -> bool {
    sample.first().is_some_and(|line| printable(&line.text).contains("BehaviorSpace results"))
}

/// Of the layouts that BehaviorSpace can write, only the table has a frame in each row.
pub(super) fn check(sample: &[Line]) -> Result<()> {
    let has = |mark: &[u8]| sample.iter().any(|line| memchr::memmem::find(&line.text, mark).is_some());
    if is_behaviorspace(sample) && (has(b"[reporter]") || has(b"[all run data]") || has(b"[final value]")) {
        return Err(Error::new(
            "this is the Spreadsheet, Stats or Lists output of BehaviorSpace",
            "Choose the Table output, and report [(list who xcor ycor)] of turtles at every step",
        ));
    }
    Ok(())
}

/// Whether a line is the title of this part of a file from `export-world`.
pub(super) fn is_section(line: &Line, title: &str) -> bool {
    line.text.len() < 100 && printable(&line.text).trim_matches(|c: char| !c.is_alphanumeric()) == title
}

/// In BehaviorSpace's table, the name of a column is the code that reports it.
pub(super) fn explain(heading: &mut Heading, preamble: &[Line], separator: u8) {
    for (column, name) in heading.names.iter().enumerate() {
        let code = name.to_lowercase();
        let words: Vec<&str> =
            code.split(|c: char| c.is_whitespace() || "[]()".contains(c)).filter(|word| !word.is_empty()).collect();
        let Some(of) = words.iter().position(|&word| word == "of").filter(|_| code.contains('[')) else { continue };
        let is_variable = |word: &&str| !among("precision of list t ?", word) && number(word.as_bytes()).is_none();
        // A sorted list of agents is mapped; sorting the values themselves would tear x from y.
        let sorted = words[0] == "map" && words[of..].iter().any(|word| word.starts_with("sort"));
        let start =
            words.iter().position(|&word| word == "->").map_or(usize::from(words[0] == "map"), |arrow| arrow + 1);
        let variables: Vec<&str> =
            words.get(start..of).unwrap_or_default().iter().copied().filter(is_variable).collect();
        heading.keys[column] = match (&variables[..], &words[of + 1..]) {
            ([variable], [_, who]) if who.parse::<u32>().is_ok() => format!("{}{who}", names::key(variable)),
            ([variable], _) | (["sort", variable], _) => names::key(variable),
            _ if words[..of].contains(&"list") && variables.iter().any(|word| word.ends_with("xcor")) => {
                heading.items.insert(
                    column,
                    variables.iter().map(|&word| word.replace("pxcor", "xcor").replace("pycor", "ycor")).collect(),
                );
                "pos".to_owned()
            }
            _ => String::new(),
        };
        heading.shuffled.extend((!sorted).then_some(column));
        heading.format = "NetLogo table";
    }
    // The world reaches half a patch beyond the middle of its outer patches.
    if let Some(pair) = preamble.windows(2).find(|pair| printable(&pair[0].text).contains("min-pxcor")) {
        let [names, values] = [&pair[0].text, &pair[1].text].map(|text| {
            let mut fields = Vec::new();
            split(text, separator, &mut fields);
            fields.into_iter().map(|field| &text[field]).collect::<Vec<_>>()
        });
        let limits =
            names.iter().zip(values).filter(|(name, _)| name.ends_with(b"cor")).filter_map(|(_, value)| number(value));
        heading.world = limits.collect::<Vec<_>>().chunks_exact(2).map(|limits| limits[1] - limits[0] + 1.0).collect();
        heading.format = "NetLogo table";
    }
}
