//! The types of format 2, field by field in the order of the file. They must never change.
//!
//! A tuple stands for a struct, which bincode writes alike. What can be worked out again is read and dropped.

use std::ops::Range;

use serde::Deserialize;

use crate::basis::Grid;
use crate::sketch::file::saved::{self, Histogram, Matrix};
use crate::terms::Mode;
use crate::{Confinement, Coupling, Partners, Sampling, Stepping};

#[derive(Deserialize)]
pub enum Body {
    Sketch(Box<Sketch>),
    Checkpoint(Box<Sketcher>, Vec<u8>),
}

macro_rules! structs {
    ($($name:ident $(<$item:ident>)? { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Deserialize)]
        pub struct $name $(<$item>)? {
            $(pub(in crate::sketch::file) $field: $type),*
        }
    )*};
}

structs! {
    Sketch {
        model: Model, recognised: bool, census: Census, segments: Vec<Segment>, blocking: saved::Blocking,
        records: Thinned<Record>, places: Thinned<Frame>, displacements: Thinned<Vec<[f64; 4]>>,
        longer_cutoff: Option<Box<Sketch>>, notes: Vec<String>, origins: Vec<saved::Origin>, periodic: bool,
        pairs: u64, bulks: u64, previews: saved::Previews,
    }
    Model {
        sampling: Sampling, coupling: Option<Coupling>, cutoff: Option<f64>, confinement: Confinement, general: bool,
        partners: Partners, seed: u64, inertial: bool, stepping: Option<Stepping>,
        walls: Option<saved::Bounds>, window: Option<saved::Bounds>,
    }
    Census {
        data: saved::Data, previous: Option<Frame>, spacings: Vec<(i64, u64)>, motion: Motion, edges: saved::Edges,
        species: Vec<String>,
    }
    Motion {
        axes: Vec<saved::Axis>, recent: Vec<(f64, Vec<[f64; 2]>)>, anchors: Vec<(f64, Vec<[f64; 2]>)>,
        wander: Vec<[f64; 2]>, index: usize, watching: bool, watched: u64, frames: u64, moved: bool, kept: u64, lost: u64,
    }
    Frame {
        time: f64, dimension: usize, positions: Vec<f64>, ids: Option<Vec<u64>>, cell: Option<saved::Cell>,
        species: Option<saved::Species>, velocities: Option<Vec<f64>>,
    }
    Thinned<T> { items: Vec<(u32, usize, T)>, lowest: u32, room: usize }
    Record { segment: usize, residuals: Matrix }
    Segment {
        terms: Terms, pace: f64, turnover: bool, blocks: Vec<(saved::Key, Block)>, steps: Steps, windows: saved::Windows,
    }
    Terms {
        pair: Splines, cutoff: Option<f64>, angular: Option<(usize, f64, f64, bool)>, well: Option<Splines>, field: Field,
        species: Vec<String>, tracking: Tracking, taper: Option<Vec<saved::Ramp>>, averaged: bool,
    }
    Splines { grid: Grid, _pieces: Vec<[[f64; 4]; 4]> }
    Field { modes: Vec<Mode>, periodic: Vec<bool>, centre: Option<Vec<f64>>, scale: f64 }
    Block {
        gram: Matrix, laplacian: Matrix, change: Matrix, histograms: [Histogram; 2], tally: [f64; 9],
        between: Vec<Histogram>, starts: Option<(Matrix, Matrix)>,
    }
    Steps {
        products: Matrix, free: f64, jerks: [f64; 2], moments: Option<(Matrix, Matrix, [f64; 3], f64)>, scatter: f64,
    }
}

#[derive(Clone, Copy, Deserialize)]
pub enum Tracking {
    None,
    Steps,
    Positions,
    Velocities,
}

// The working state of a checkpoint.
structs! {
    Sketcher {
        sketch: Sketch, slice: Range<u64>, census: Census, index: u64, source: u64, queue: Vec<Queued>, queued: usize,
        planner: Planner, tasks: Vec<Task>, bulks: Vec<Bulk>, measured: Vec<Measured>, held: Vec<Held>,
        held_segment: usize, longer_cutoff: Option<Box<Sketcher>>, allowance: usize,
    }
    Queued { run: u64, index: u64, counted: bool, frame: Frame }
    Seen { queued: Queued, _extent: Extent, _scales: (f64, Option<f64>, [f64; 4]) }
    Planner {
        terms: Vec<Terms>, previous: Option<Seen>, last: Option<Task>, reached: Option<(u64, u64)>, intervals: [u64; 2],
        waiting: Option<Task>, earlier: Option<Seen>, tracked: [u64; 2], species: Vec<String>,
        lookback: Vec<Seen>, stored: Option<bool>,
    }
    Task {
        frame: Frame, _extent: Extent, terms: Terms, run: u64, index: u64, population: usize, counted: bool,
        followed: bool, continues: bool, repeated: bool, before: Vec<Frame>, after: Vec<Frame>, with_moments: bool,
    }
    Bulk { terms: Terms, dt: f64, kinds: [Vec<Seen>; 5], repeated: u64, next: [Vec<Frame>; 5] }
    Measured { task: Task, _sums: FrameSums, _partners: (f64, usize, usize, f64), _population: Vec<Block> }
    Held { frames: f64, time: f64, variance: f64, blocks: Vec<Block> }
}

type Extent = (Vec<f64>, usize, [f64; 3]);
type FrameSums = ([Matrix; 3], [Histogram; 2], u64, Vec<[f64; 4]>, Vec<f32>, Vec<Histogram>);
