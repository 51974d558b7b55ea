//! Random draws that are the same on every machine.

use rand::RngExt;
use rand::seq::SliceRandom;

pub(crate) type Rng = rand_xoshiro::Xoshiro256PlusPlus;

/// So many normal numbers, by Marsaglia's polar method.
pub(crate) fn normals(count: usize, sd: f64, rng: &mut Rng) -> Vec<f64> {
    if sd == 0.0 {
        return vec![0.0; count];
    }
    let mut draws = Vec::with_capacity(count + 1);
    while draws.len() < count {
        let [u, v] = [(); 2].map(|()| 2.0 * rng.random::<f64>() - 1.0);
        let square = u * u + v * v;
        if square > 0.0 && square < 1.0 {
            let scale = sd * (-2.0 * square.ln() / square).sqrt();
            draws.extend([scale * u, scale * v]);
        }
    }
    draws.truncate(count);
    draws
}

/// At most `count` different numbers below `total`, in random order.
pub(crate) fn subset(count: usize, total: usize, rng: &mut Rng) -> Vec<usize> {
    let mut all: Vec<usize> = (0..total).collect();
    all.shuffle(rng);
    all.truncate(count);
    all
}

/// `count` numbers below `total`, drawn with replacement.
pub(crate) fn resample(count: usize, total: usize, rng: &mut Rng) -> Vec<usize> {
    (0..count).map(|_| rng.random_range(0..total)).collect()
}
