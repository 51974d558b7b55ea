//! The partners of a particle in a large frame without a cutoff, after Barnes and Hut: the near ones as they are, and
//! each far cell of a k-d tree as two points.
//!
//! The two are a member of the cell and its mirror image in the centre of mass. So the cell keeps its mass and its
//! centre, and on average its second moments. Each batch of particles sees other members, and their errors average out.

use std::ops::Range;

use crate::Frame;
use crate::frame::squared_distance;

/// Particles that share their partners.
pub(super) const BATCH: usize = 64;
const LEAF: usize = 8;
/// A cell is far if its radius is below this share of its distance. However far, it holds at most this share of the
/// particles, and about that of the volume, since a force may vary at any distance. Tuned: see `tests/fit/simulation.rs`.
const OPENING: f64 = 0.5;
const LARGEST: usize = 512;
/// In more dimensions every cell is about as wide as the cloud, and no particle is near another. The cells are then
/// a mere sample of the partners, so there are more of them.
const MOST_WITH_NEAR: usize = 3;
const LARGEST_WITHOUT_NEAR: usize = 2048;

pub(super) struct Tree<'a> {
    frame: &'a Frame,
    /// Species by species, and within each cell by cell.
    pub order: Vec<u32>,
    roots: Vec<Node>,
    /// The largest radius of a far cell.
    widest: f64,
}

struct Node {
    members: Range<usize>,
    mass: f64,
    centre: Vec<f64>,
    radius: f64,
    children: Option<Box<[Node; 2]>>,
}

impl<'a> Tree<'a> {
    pub fn new(frame: &'a Frame) -> Self {
        let kind = |particle: &u32| frame.species().map(|species| species.kinds()[*particle as usize]);
        let (mut order, mut first) = (Vec::from_iter(0..frame.len() as u32), 0);
        order.sort_by_key(kind);
        let root = |members: &mut [u32]| {
            first += members.len();
            Node::new(frame, first - members.len(), members)
        };
        let roots = Vec::from_iter(order.chunk_by_mut(|a, b| kind(a) == kind(b)).map(root));
        let width = 2.0 * roots.iter().map(|root| root.radius).fold(0.0, f64::max);
        Self { frame, order, roots, widest: width / (LARGEST as f64).powf(1.0 / frame.dimension as f64) }
    }

    /// Gives `take` each partner of the particles at these places of the order: its position, the number of a particle
    /// of its species, and its weight.
    pub fn visit(&self, batch: Range<usize>, mut take: impl FnMut(&[f64], usize, f64)) {
        let (frame, own) = (self.frame, Node::leaf(self.frame, batch.start, &self.order[batch.clone()]));
        let (mut waiting, mut mirrored) = (Vec::from_iter(&self.roots), vec![0.0; frame.dimension]);
        while let Some(node) = waiting.pop() {
            let members = &self.order[node.members.clone()];
            let gap = squared_distance(&node.centre, &own.centre).sqrt() - own.radius;
            let is_apart = node.members.end <= batch.start || batch.end <= node.members.start;
            let (is_far, fewest) = match frame.dimension {
                ..=MOST_WITH_NEAR => (node.radius < self.widest.min(OPENING * gap), LARGEST),
                _ => (is_apart, LARGEST_WITHOUT_NEAR),
            };
            if is_far && members.len() * fewest <= frame.len() {
                let share =
                    ((batch.start / BATCH + node.members.start) as f64 * std::f64::consts::GOLDEN_RATIO).fract();
                let chosen = choose(frame, members, share * node.mass);
                let x = frame.position(chosen);
                mirrored
                    .iter_mut()
                    .zip(x.iter().zip(&node.centre))
                    .for_each(|(to, (x, centre))| *to = 2.0 * centre - x);
                [x, &mirrored].into_iter().for_each(|x| take(x, chosen, node.mass / 2.0));
            } else if let Some(children) = &node.children {
                waiting.extend(&**children);
            } else {
                members
                    .iter()
                    .map(|&own| own as usize)
                    .for_each(|own| take(frame.position(own), own, frame.weight(own)));
            }
        }
    }
}

/// The member that has so much mass before it.
fn choose(frame: &Frame, members: &[u32], mut before: f64) -> usize {
    let last = members.len() - 1;
    let passes = |own: &u32| {
        before -= frame.weight(*own as usize);
        before < 0.0
    };
    let at = if frame.weights().is_some() { members.iter().position(passes).unwrap_or(last) } else { before as usize };
    members[at.min(last)] as usize
}

impl Node {
    /// Cuts the widest axis near its median, so that no batch lies across a cut.
    fn new(frame: &Frame, first: usize, members: &mut [u32]) -> Self {
        let node = Self::leaf(frame, first, members);
        if members.len() <= LEAF {
            return node;
        }
        let along = |own: &u32, axis: usize| frame.position(*own as usize)[axis];
        let variance =
            |axis: usize| members.iter().map(|own| (along(own, axis) - node.centre[axis]).powi(2)).sum::<f64>();
        let axis =
            (0..frame.dimension).map(variance).zip(0..).max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |own| own.1);
        let half = members.len() / 2;
        let middle = if half >= BATCH { (first + half).next_multiple_of(BATCH) - first } else { half };
        members.select_nth_unstable_by(middle, |a, b| along(a, axis).total_cmp(&along(b, axis)));
        let (lower, upper) = members.split_at_mut(middle);
        let children = rayon::join(|| Self::new(frame, first, lower), || Self::new(frame, first + middle, upper));
        Self { children: Some(Box::new(children.into())), ..node }
    }

    fn leaf(frame: &Frame, first: usize, members: &[u32]) -> Self {
        let all = || members.iter().map(|&own| (frame.position(own as usize), frame.weight(own as usize)));
        let (mass, mut centre) =
            (all().map(|(_, weight)| weight).sum::<f64>(), frame.position(members[0] as usize).to_vec());
        for (axis, centre) in centre.iter_mut().enumerate().filter(|_| mass > 0.0) {
            *centre = all().map(|(x, weight)| weight / mass * x[axis]).sum();
        }
        let radius = all().map(|(x, _)| squared_distance(x, &centre)).fold(0.0, f64::max).sqrt();
        Self { members: first..first + members.len(), mass, centre, radius, children: None }
    }
}
