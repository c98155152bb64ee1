//! Ordering points in space, as a k-d tree whose leaves are runs of the order.

use std::ops::Range;

use crate::frame::{Frame, spread_sample};
use crate::pool::{Runner, join};
use crate::problem::Samples;

/// The widest axis of a node is judged on this many of its points.
const AXIS_SAMPLE: usize = 32;

/// Where a run of leaves splits. Every walk over the tree agrees on this.
pub fn halves(leaves: &Range<usize>) -> [Range<usize>; 2] {
    let middle = leaves.start + leaves.len() / 2;
    [leaves.start..middle, middle..leaves.end]
}

/// Reorders `indices` so that each leaf, `bounds[i]..bounds[i + 1]`, is compact in space.
///
/// An axis is split again and again until its slabs are `reach` thick, and only then is another
/// taken: a slab has two neighbours where a cube has `3^dims - 1`.
pub fn sort(
    (samples, frame): (Samples, &Frame),
    indices: &mut [u32],
    bounds: &[usize],
    reach: f64,
    runner: &Runner,
) {
    let mut keyed: Vec<(f64, u32)> = indices.iter().map(|&index| (0.0, index)).collect();
    let sorter = Sorter { samples, frame, bounds, reach, runner };
    sorter.split(&mut keyed, 0..bounds.len() - 1, 0.0);
    indices.iter_mut().zip(keyed).for_each(|(index, (_, sorted))| *index = sorted);
}

struct Sorter<'a> {
    samples: Samples<'a>,
    frame: &'a Frame,
    bounds: &'a [usize],
    reach: f64,
    runner: &'a Runner<'a>,
}

impl Sorter<'_> {
    /// `thickness` is the extent of the keys that `keyed` already carries.
    fn split(&self, keyed: &mut [(f64, u32)], leaves: Range<usize>, thickness: f64) {
        if leaves.len() < 2 || self.runner.stopped() {
            return;
        }
        if thickness <= self.reach {
            let axis = self.widest_axis(keyed);
            keyed.iter_mut().for_each(|item| item.0 = self.coordinate(item.1, axis));
        }
        let [first, second] = halves(&leaves);
        let cut = self.bounds[second.start] - self.bounds[first.start];
        keyed.select_nth_unstable_by(cut, |a, b| a.0.total_cmp(&b.0));
        let (low, high) = keyed.split_at_mut(cut);
        let descend = |keyed: &mut [(f64, u32)], leaves| {
            let keys = spread_sample(keyed.len(), AXIS_SAMPLE).map(|i| keyed[i].0);
            self.split(keyed, leaves, extent(keys));
        };
        join(|| descend(low, first), || descend(high, second));
    }

    fn coordinate(&self, index: u32, axis: usize) -> f64 {
        self.frame.place(self.samples.point(index as usize)[axis], axis)
    }

    fn widest_axis(&self, keyed: &[(f64, u32)]) -> usize {
        let width = |axis| {
            let sample = spread_sample(keyed.len(), AXIS_SAMPLE);
            extent(sample.map(|i| self.coordinate(keyed[i].1, axis)))
        };
        let widths = (0..self.samples.dims).map(|axis| (width(axis), axis));
        widths.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, axis)| axis)
    }
}

pub fn range(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
        (if value < low { value } else { low }, if value > high { value } else { high })
    })
}

fn extent(values: impl Iterator<Item = f64>) -> f64 {
    let (low, high) = range(values);
    high - low
}

/// The bounding box of every node of the tree.
pub struct Boxes {
    dims: usize,
    /// `dims` ranges per node, with the nodes in order from left to right.
    ranges: Vec<(f64, f64)>,
}

impl Boxes {
    /// `leaves` holds `dims` ranges for each leaf.
    pub fn new(leaves: &[(f64, f64)], dims: usize) -> Self {
        let mut boxes = Self { dims, ranges: vec![(0.0, 0.0); 2 * leaves.len() - dims] };
        boxes.fill(leaves, 0..leaves.len() / dims);
        boxes
    }

    fn fill(&mut self, leaves: &[(f64, f64)], node: Range<usize>) {
        let (dims, start) = (self.dims, self.start(&node));
        if node.len() == 1 {
            return self.ranges[start..][..dims]
                .copy_from_slice(&leaves[node.start * dims..][..dims]);
        }
        let [first, second] = halves(&node).map(|half| {
            self.fill(leaves, half.clone());
            self.start(&half)
        });
        for d in 0..dims {
            let (a, b) = (self.ranges[first + d], self.ranges[second + d]);
            self.ranges[start + d] = (a.0.min(b.0), a.1.max(b.1));
        }
    }

    fn start(&self, node: &Range<usize>) -> usize {
        self.dims * if node.len() == 1 { 2 * node.start } else { 2 * halves(node)[0].end - 1 }
    }

    pub fn of(&self, node: &Range<usize>) -> &[(f64, f64)] {
        &self.ranges[self.start(node)..][..self.dims]
    }
}

/// The squared distance between the nearest points of two boxes.
pub fn squared_gap(a: &[(f64, f64)], b: impl Iterator<Item = (f64, f64)>) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a.0 - b.1).max(b.0 - a.1).max(0.0).powi(2)).sum()
}
