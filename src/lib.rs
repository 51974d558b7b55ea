//! The pair force between particles or agents, from snapshots, with error bands.
//!
//! ```text
//! dX_i = −w Σ_{j≠i} φ(r_ij) u_ij dt + √(2ν) dB_i        r_ij = |X_i − X_j|,  u_ij = (X_i − X_j) / r_ij
//! ```
//!
//! φ > 0 attracts. Push [`Frame`]s into a [`Sketcher`], [merge](Sketch::merge) the [`Sketch`]es of separate runs,
//! and [solve](Sketch::solve) for a [`Fit`]. The [`read`] module turns files into frames, and a [`job`] does
//! all that a command does. Without the default feature `cli`, the crate is the library alone.
//!
//! Two particles on a spring, φ(r) = r, close their gap as e⁻ᵗ:
//!
//! ```
//! use pairlaw::{Frame, Given, Known, Model, Sketcher};
//!
//! let run = |gap: f64| {
//!     let mut sketcher = Sketcher::new(Model::default())?;
//!     for step in 0..1000 {
//!         let time = 0.001 * f64::from(step);
//!         sketcher.push(Frame::new(time, 2, vec![0.0, 0.0, gap * (-time).exp(), 0.0])?)?;
//!     }
//!     Ok::<_, pairlaw::Error>(sketcher.finish())
//! };
//! let mut sketch = run(2.0)?;
//! sketch.merge(&run(3.0)?)?;
//! let fit = sketch.solve(Given::default().nu(0.0))?;
//! assert!((fit.kernel().at(1.5).unwrap() - 1.5).abs() < 0.01);
//! # Ok::<_, pairlaw::Error>(())
//! ```

// Each of these uses only those before it, which `tests/layers.rs` checks.
mod base;

mod frame;

pub mod read;

mod model;

mod repair;

mod basis;

mod pairs;

mod terms;

mod sketch;

mod fit;

mod equations;

mod rules;

mod solve;

mod choose;

mod identify;

mod agents;

mod verdict;

mod simulate;

mod course;

mod check;

mod report;

pub mod job;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub use base::{Error, Formula, Result};
pub use check::{Agreement, Check, Checker, Comparison, Stage};
pub use course::{HeldOut, Prediction};
pub use fit::{
    Alignment, Allowance, Array, Axes, Cause, Charge, Compared, Course, Diagnostics, Diffusion, Drive, Electrostatics,
    Estimate, Experiment, Explained, Fit, Fitted, ForceMap, Forces, Horizon, Interaction, Kernel, Landscape, Method,
    Molecules, Norm, Norms, Outside, Propulsion, Solved, SpeciesDiffusion, Spectrum, Status, Tested, Vector, Verdict,
};
pub use frame::{
    Attribute, Cell, Census, Counts, Data, Frame, MAX_DIMENSION, MAX_PARTICLES, MAX_SPECIES, Species, Units,
};
pub use identify::{Basis, Knots, Space, Study};
pub use model::{
    Bounds, Circle, Confinement, Coupling, Given, Known, Model, Partners, Point, Sampling, Stepping, Walls,
};
pub use report::{CSV_HEADER, LAMMPS_HEADER, npz};
pub use simulate::{Example, Format, Law, Recording, Simulation, Start, System, Writer};
pub use sketch::{SKETCH_MAGIC, Sketch, Sketcher};
