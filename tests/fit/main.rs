//! The estimator against answers from outside it, through the library and the command.

mod bands;
mod command;
mod equilibrium;
mod exact;
mod formats;
mod fresh;
mod invariance;
mod outside;
mod refusals;
mod report;
mod scale;
mod sketches;
mod streams;
mod theory;
mod verdicts;
mod world;
