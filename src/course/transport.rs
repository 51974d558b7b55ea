//! Optimal transport between small clouds, whose cells are the rows of a matrix.

use faer::{Col, Mat, MatRef};

use super::cloud::resample;

/// The blur of a soft plan, as a share of the mean cost of the best assignment, and the rounds that find it. Tuned: see
/// `benches/cells.py`.
const SOFT: (f64, usize) = (0.1, 60);

/// The squared distances, with a column for each cell of `x`.
pub(super) fn squares(x: MatRef<'_, f32>, y: MatRef<'_, f32>) -> Mat<f64> {
    let [ours, theirs] = [x, y].map(|own| Vec::from_iter(own.row_iter().map(|row| row.squared_norm_l2())));
    let products = y * x.transpose();
    Mat::from_fn(y.nrows(), x.nrows(), |j, i| f64::from(ours[i] + theirs[j] - 2.0 * products[(j, i)]).max(0.0))
}

/// The Wasserstein distance W1 between two clouds of equally many cells.
pub(super) fn distance(x: MatRef<'_, f32>, y: MatRef<'_, f32>) -> f64 {
    let squares = squares(x, y);
    let costs = Mat::from_fn(y.nrows(), x.nrows(), |j, i| squares[(j, i)].sqrt());
    mean_cost(&costs, &assign(&costs))
}

/// For each cell of `x`, its own one among equally many of `y`, so that the squared moves are least.
pub(super) fn matched(x: MatRef<'_, f32>, y: MatRef<'_, f32>) -> Vec<usize> {
    assign(&squares(x, y))
}

/// The same, where a group of cells may grow or shrink rather than send some far away. Partners may then repeat.
pub(super) fn partners(x: MatRef<'_, f32>, y: MatRef<'_, f32>) -> Vec<usize> {
    let (costs, count) = (squares(x, y), x.nrows());
    let usual = mean_cost(&costs, &assign(&costs)) + 1e-12;
    // The second bound keeps the kernel within the range of floating point.
    let blur = (SOFT.0 * usual).max(costs.norm_max() / 300.0);
    let kernel = Mat::from_fn(count, count, |j, i| (-costs[(j, i)] / blur).exp());
    let scaled = |sums: Col<f64>, power: f64| Col::from_iter(sums.iter().map(|sum| sum.powf(-power)));
    // Sinkhorn's iteration. With a power below one, the marginals are only preferred.
    let power = usual / (usual + blur);
    let round = |v: Col<f64>, _| scaled(&kernel * scaled(kernel.transpose() * v, power), power);
    let v = (0..SOFT.1).fold(Col::ones(count), round);
    let reached = &kernel * scaled(kernel.transpose() * &v, 1.0);
    let kept = resample(&Vec::from_iter((0..count).map(|j| v[j] * reached[j])), count, 0.5);
    assign(&Mat::from_fn(count, count, |j, i| costs[(kept[j], i)])).into_iter().map(|j| kept[j]).collect()
}

fn mean_cost(costs: &Mat<f64>, chosen: &[usize]) -> f64 {
    chosen.iter().enumerate().map(|(i, &j)| costs[(j, i)]).sum::<f64>() / chosen.len().max(1) as f64
}

/// The row for each column of a square matrix that makes the sum least, by shortest augmenting paths.
fn assign(costs: &Mat<f64>) -> Vec<usize> {
    let count = costs.ncols();
    let (mut prices, mut owners, mut chosen) = (vec![0.0; count], vec![None; count], vec![0; count]);
    for newcomer in 0..count {
        let (mut lengths, mut before) = (vec![f64::INFINITY; count], vec![newcomer; count]);
        let (mut open, mut closed, mut column, mut base) = (Vec::from_iter(0..count), Vec::new(), newcomer, 0.0);
        let mut end = loop {
            let (own, mut best) = (costs.col_as_slice(column), (0, f64::INFINITY));
            for (place, &row) in open.iter().enumerate() {
                let length = base + own[row] - prices[row];
                if length < lengths[row] {
                    (lengths[row], before[row]) = (length, column);
                }
                if lengths[row] < best.1 {
                    best = (place, lengths[row]);
                }
            }
            let row = open.swap_remove(best.0);
            let Some(owner) = owners[row] else { break row };
            closed.push(row);
            (column, base) = (owner, lengths[row] - costs[(row, owner)] + prices[row]);
        };
        closed.into_iter().for_each(|row| prices[row] += lengths[row] - lengths[end]);
        loop {
            let column = before[end];
            owners[end] = Some(column);
            end = std::mem::replace(&mut chosen[column], end);
            if column == newcomer {
                break;
            }
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::stream;
    use crate::simulate::random::normals;

    #[test]
    fn on_a_line_the_distance_is_that_of_the_sorted_cells() {
        let [mut a, mut b] = [1.0, 2.0].map(|sd| normals(150, sd, &mut stream([sd as u64, 0, 0])));
        let [x, y] = [&a, &b].map(|own| Mat::from_fn(150, 1, |cell, _| own[cell] as f32));
        [&mut a, &mut b].into_iter().for_each(|own| own.sort_by(f64::total_cmp));
        let exact = a.iter().zip(&b).map(|(a, b)| (a - b).abs()).sum::<f64>() / 150.0;
        assert!((distance(x.as_ref(), y.as_ref()) - exact).abs() < 1e-3);
    }

    #[test]
    fn a_group_that_grew_is_not_fed_from_afar() {
        let noise = normals(200, 0.1, &mut stream([1; 3]));
        let cloud = |left: usize, first: usize| {
            Mat::from_fn(100, 1, |cell, _| noise[first + cell] as f32 + if cell < left { 0.0 } else { 5.0 })
        };
        let (x, y) = (cloud(50, 0), cloud(40, 100));
        let far = |chosen: Vec<usize>| (0..100).filter(|&i| (x[(i, 0)] - y[(chosen[i], 0)]).abs() > 2.0).count();
        assert_eq!([far(matched(x.as_ref(), y.as_ref())), far(partners(x.as_ref(), y.as_ref()))], [10, 0]);
    }
}
