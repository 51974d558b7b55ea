//! Makes one position of the body parts that a tracker of poses gives for each animal.

use super::ReadOptions;
use super::names::{self, among};
use super::options::find_column;
use super::source::{Layout, RawFrame, Source, xyz};
use super::text::list;
use super::warnings::Warnings;
use crate::Result;

/// The parts that stand for the whole animal, best first.
const CENTRAL: [&str; 2] = ["centroid center centre bodycenter bodycentre", "body thorax trunk torso"];
/// DeepLabCut's own default for the likelihood below which a part is not drawn.
const LIKELY: f64 = 0.6;

/// What the coordinates of a particle are: those of each part in turn.
#[derive(Clone)]
pub(super) struct Body {
    pub parts: Vec<String>,
    /// Whether each part has a likelihood after its coordinates.
    pub has_likelihoods: bool,
}

struct Centres {
    source: Box<dyn Source>,
    body: Body,
    chosen: Vec<usize>,
    /// The numbers of one part, and the coordinates among them.
    width: usize,
    dimension: usize,
}

impl Body {
    /// Reads the mean of the parts that `wanted` names; by default that is the central one, or else all.
    pub fn centres(self, source: Box<dyn Source>, wanted: &[String]) -> Result<Box<dyn Source>> {
        let central = |words: &&str| self.parts.iter().position(|part| among(words, &names::key(part)));
        let chosen = match wanted {
            [] => CENTRAL.iter().find_map(central).map_or_else(|| (0..self.parts.len()).collect(), |part| vec![part]),
            _ => wanted.iter().map(|part| find_column(&self.parts, part)).collect::<Result<_>>()?,
        };
        let width = source.layout().axes.len() / self.parts.len();
        let dimension = width - usize::from(self.has_likelihoods);
        Ok(Box::new(Centres { source, body: self, chosen, width, dimension }))
    }
}

/// The options for reading all the parts, of which `--columns pos=…` chooses some later.
pub(super) fn whole(options: &ReadOptions) -> ReadOptions {
    let mut options = options.clone();
    options.columns.pos.clear();
    options
}

impl Source for Centres {
    fn next(&mut self, warnings: &mut Warnings) -> Result<Option<RawFrame>> {
        let Some(mut raw) = self.source.next(warnings)? else { return Ok(None) };
        for vectors in raw.attributes.vectors_mut().chain([&mut raw.positions]) {
            *vectors = self.means(vectors, warnings);
        }
        Ok(Some(raw))
    }

    fn layout(&self) -> Layout {
        let (layout, parts) = (self.source.layout(), &self.body.parts);
        let chosen = list(self.chosen.iter().map(|&part| &parts[part]), "+");
        let mean = if self.chosen.len() > 1 { "the mean of " } else { "" };
        let others = list((0..parts.len()).filter(|part| !self.chosen.contains(part)).map(|part| &parts[part]), ", ");
        let others = if others.is_empty() { others } else { format!(", not at {others}") };
        let summary = format!("{}; each animal is at {mean}{chosen}{others}", layout.summary);
        Layout { summary, axes: xyz(self.dimension), units: Vec::new(), ..layout }
    }

    fn held(&self) -> usize {
        self.source.held()
    }
}

impl Centres {
    fn means(&self, vectors: &[f64], warnings: &mut Warnings) -> Vec<f64> {
        let (mut means, mut seen) = (Vec::new(), Vec::new());
        for animal in vectors.chunks_exact(self.width * self.body.parts.len()) {
            seen.clear();
            for part in self.chosen.iter().map(|part| &animal[part * self.width..][..self.width]) {
                let (position, likelihood) = part.split_at(self.dimension);
                if likelihood.iter().any(|&likelihood| likelihood < LIKELY) {
                    let text = format_args!("body parts with a likelihood below {LIKELY} count as not seen");
                    warnings.once("unlikely", text);
                } else if position.iter().all(|x| x.is_finite()) {
                    seen.push(position);
                }
            }
            if (1..self.chosen.len()).contains(&seen.len()) {
                let text = "some body parts are not always seen, which makes the mean of the others jump; choose one \
                            with --columns pos=PART";
                warnings.once("parts", format_args!("{text}"));
            }
            means.extend((0..self.dimension).map(|axis| seen.iter().map(|x| x[axis]).sum::<f64>() / seen.len() as f64));
        }
        means
    }
}
