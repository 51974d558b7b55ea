//! Positions and velocities, of any dimension.

/// Four sums, so that each addition need not wait for the last.
#[inline]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((fours, rest), (others, last)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let sums = fours.iter().zip(others).fold([0.0; 4], |sums, (a, b)| std::array::from_fn(|k| sums[k] + a[k] * b[k]));
    sums.iter().sum::<f64>() + rest.iter().zip(last).map(|(a, b)| a * b).sum::<f64>()
}

#[inline]
pub(crate) fn length(x: &[f64]) -> f64 {
    dot(x, x).sqrt()
}

/// The direction of a vector; zero if it has none.
pub(crate) fn unit(vector: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut unit = Vec::from_iter(vector);
    let size = length(&unit).max(f64::MIN_POSITIVE);
    unit.iter_mut().for_each(|own| *own /= size);
    unit
}
