//! DeepLabCut's header, which has a row for each level: the scorer, the individuals, the body parts and the axes.

use super::fields::split;
use super::header::{Header, SEPARATORS};
use crate::read::text::{Line, printable};

/// The levels below the scorer are joined with slashes, as in `mouse1/snout/x`.
pub(super) fn header(sample: &[Line]) -> Option<Header> {
    let starts = |line: &Line, word: &[u8]| {
        let start = line.text.strip_prefix(b"\"").unwrap_or(&line.text).get(..word.len());
        start.is_some_and(|start| start.eq_ignore_ascii_case(word))
    };
    let first = sample.iter().position(|line| starts(line, b"scorer"))?;
    let last = (first + 2..sample.len().min(first + 4)).find(|&at| starts(&sample[at], b"coords"))?;
    let separator = SEPARATORS.into_iter().find(|separator| sample[last].text.contains(separator))?;
    let (mut names, mut fields) = (Vec::<String>::new(), Vec::new());
    for line in &sample[first + 1..=last] {
        split(&line.text, separator, &mut fields);
        names.resize(names.len().max(fields.len()), String::new());
        for (name, field) in names.iter_mut().zip(&fields) {
            name.extend([if name.is_empty() { "" } else { "/" }, &printable(&line.text[field.clone()]).to_lowercase()]);
        }
    }
    names[0] = "frame".to_owned();
    (last + 1 < sample.len()).then(|| Header::known(separator, names, sample[last].clone(), last + 1))
}
