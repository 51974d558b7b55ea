//! Agents: particles that align, propel themselves, or feel only some neighbours.
//!
//! ```text
//! dV_i = { w Σ_j [φ(r_ij) (X_j − X_i)/r_ij + ψ(r_ij) (V_j − V_i)] + f(|V_i|) V_i/|V_i| } dt + √(2ν) dB_i
//! ```
//!
//! Their equations cannot be summed in one pass: the reach, the headings and the drives depend on the solution. So they
//! are fitted from the frames that the sketch keeps.
//!
//! The frames become `tracks`, and a `sample` of those becomes the rows of a `table`, with the columns of a `layout`. The
//! `rules` make `equations` of it, whose `estimate` the `judge` tests. A quick `forecast` of held-out rows finds the
//! `edge` of a neighbourhood and the `walls`, makes the choices of `auto`, and shows a `rival` to any fit.

mod auto;
mod candidate;
mod caveats;
mod drive;
mod edge;
mod equations;
mod estimate;
mod explained;
mod forecast;
mod judge;
mod knots;
mod layout;
mod map;
mod noise;
mod result;
mod rival;
mod robust;
mod rules;
mod sample;
mod scene;
mod screen;
mod sequence;
mod sums;
mod survey;
mod table;
mod tables;
mod timing;
mod tracks;
mod walls;

pub(crate) use auto::{Choice, choose};
pub(crate) use result::fit;
pub(crate) use rival::{Rival, rival};
pub(crate) use tracks::Tracks;
