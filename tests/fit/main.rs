//! The estimator against answers from outside it, through the library and the command.

mod command;
mod equilibrium;
mod exact;
mod invariance;
mod refusals;
mod streams;
mod world;
