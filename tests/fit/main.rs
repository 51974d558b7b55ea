//! The estimator against answers from outside it, through the library and the command.

mod bands;
mod checks;
mod command;
mod edges;
mod equilibrium;
mod exact;
mod formats;
mod fresh;
mod inertia;
mod invariance;
mod lammps;
mod outputs;
mod outside;
mod refusals;
mod report;
mod scale;
mod simulation;
mod sketches;
mod society;
mod species;
mod stepped;
mod streams;
mod theory;
mod tracks;
mod verdicts;
mod world;
