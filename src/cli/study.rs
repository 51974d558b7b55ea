//! The options that choose among the paper's spaces and solvers.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use pairlaw::{Basis, Formula, Frame, Knots, Method, Norm, Space, Study};

use super::args::not_negative;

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
    /// Also give K at these [point, axis] displacements
    #[arg(long, value_name = "FILE.npy", help_heading = "Output")]
    pub at: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum BasisKind {
    Spline,
    Constant,
    Polynomial,
    Eigen,
}

impl StudyArgs {
    pub fn points(&self) -> Result<Option<Frame>> {
        Ok(self.at.as_deref().map(pairlaw::read::points).transpose()?)
    }

    /// For data of this dimension.
    pub fn study(&self, points: Option<&Frame>, dimension: usize) -> Result<Study> {
        let axes = points.map_or(dimension, Frame::dimension);
        ensure!(
            axes == dimension,
            "--at has {axes} axes, and the data {dimension}. Give an array of the shape [point, {dimension}]."
        );
        let basis = match self.basis.unwrap_or(BasisKind::Spline) {
            BasisKind::Spline => Basis::Spline(self.degree.unwrap_or(3).into()),
            BasisKind::Constant => Basis::Spline(0),
            BasisKind::Polynomial => Basis::Polynomial,
            BasisKind::Eigen => Basis::Eigen,
        };
        let chosen = self.basis.is_some() || self.degree.is_some() || self.size.is_some() || self.knots.is_some();
        Ok(Study {
            method: self.method,
            norm: self.norm,
            lambda: self.lambda,
            rank: self.rank,
            space: chosen.then_some(Space { basis, size: self.size, knots: self.knots.unwrap_or_default() }),
            formula: self.hypothesis.clone(),
            at: points.map(|points| points.positions().to_vec()),
        })
    }
}
