//! k-means, which places bumps and names the parts of a cloud.

use faer::MatRef;

use crate::base::stream;
use crate::simulate::random::subset;

const ROUNDS: usize = 12;

pub(super) struct Clusters {
    /// The centre of each, and a length that spans its cells and the gap to the next centre.
    pub parts: Vec<(Vec<f32>, f32)>,
    /// That of each cell.
    pub owners: Vec<usize>,
}

impl Clusters {
    /// No span is shorter, in radii. Cells that coincide would otherwise leave none.
    pub const NARROWEST: f32 = 0.02;

    /// `z` has a row for each cell.
    pub fn of(z: MatRef<'_, f32>, count: usize) -> Self {
        let cells = Vec::from_iter(z.row_iter().map(|row| Vec::from_iter(row.iter().copied())));
        let first = subset(count, cells.len(), &mut stream([count as u64, 0, 0]));
        let mut centres = Vec::from_iter(first.into_iter().map(|cell| cells[cell].clone()));
        let (mut owners, mut spreads) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let mut sums = vec![(0.0, 0.0, vec![0.0; z.ncols()]); centres.len()];
            owners.clear();
            for cell in &cells {
                let (owner, square) = nearest(cell, centres.iter());
                let (members, squares, total) = &mut sums[owner];
                (*members, *squares) = (*members + 1.0, *squares + square);
                total.iter_mut().zip(cell).for_each(|(sum, x)| *sum += x);
                owners.push(owner);
            }
            for (centre, (members, _, total)) in centres.iter_mut().zip(&sums).filter(|own| own.1.0 > 0.0) {
                *centre = total.iter().map(|sum| sum / members).collect();
            }
            spreads = sums.iter().map(|&(members, squares, _)| squares / f32::max(members, 1.0)).collect();
        }
        let span = |k: usize| {
            let (_, gap) = nearest(&centres[k], centres[..k].iter().chain(&centres[k + 1..]));
            (spreads[k] + gap).sqrt().max(Self::NARROWEST)
        };
        Self { parts: (0..centres.len()).map(|k| (centres[k].clone(), span(k))).collect(), owners }
    }
}

/// Its number, and the square of its distance.
fn nearest<'a>(cell: &[f32], centres: impl Iterator<Item = &'a Vec<f32>>) -> (usize, f32) {
    let squares = centres.map(|centre| centre.iter().zip(cell).map(|(a, b)| (a - b).powi(2)).sum::<f32>());
    squares.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((0, 1.0))
}
