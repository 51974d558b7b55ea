//! The options that choose among the paper's spaces and solvers.

use std::path::PathBuf;

use clap::Args;

use super::args::not_negative;
use crate::job::{BasisKind, Points, StudyOptions};
use crate::{Formula, Knots, Method, Norm};

#[derive(Args)]
pub struct StudyArgs {
    /// The solver
    #[arg(long, default_value = "auto", help_heading = "Solver")]
    method: Method,
    /// The norm of tikhonov, or the singular values of tsvd
    #[arg(long, default_value = "weighted", help_heading = "Solver")]
    norm: Norm,
    /// For tikhonov [default: from the L-curve]
    #[arg(long, value_name = "X", value_parser = not_negative, help_heading = "Solver")]
    lambda: Option<f64>,
    /// For tsvd [default: from the L-curve]
    #[arg(long, value_name = "K", help_heading = "Solver")]
    rank: Option<usize>,
    /// The hypothesis space [default: spline]
    #[arg(long, help_heading = "Solver")]
    basis: Option<BasisKind>,
    /// The degree of the splines [default: 3]
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..=3), help_heading = "Solver")]
    degree: Option<u8>,
    /// The number of basis functions [default: from the data]
    #[arg(long, value_name = "K", help_heading = "Solver")]
    size: Option<usize>,
    /// Where the pieces meet [default: quantile]
    #[arg(long, help_heading = "Solver")]
    knots: Option<Knots>,
    /// Test a kernel against the data, such as '3*r^2 - exp(-r)'
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true, help_heading = "Solver")]
    hypothesis: Option<Formula>,
    /// A part of φ that is known, as a formula or a table of r and φ; A,B: before it names two species. It may be repeated
    #[arg(long, value_name = "[A,B:]FORMULA|FILE", allow_hyphen_values = true, help_heading = "Solver")]
    known: Vec<String>,
    /// Also give K at these [point, axis] displacements
    #[arg(long, value_name = "FILE.npy", help_heading = "Output")]
    at: Option<PathBuf>,
}

impl StudyArgs {
    pub fn options(self) -> StudyOptions {
        let Self { method, norm, lambda, rank, basis, degree, size, knots, hypothesis, known, at } = self;
        StudyOptions {
            method,
            norm,
            lambda,
            rank,
            basis,
            degree,
            size,
            knots,
            hypothesis,
            known,
            at: at.map(Points::Path),
        }
    }
}
