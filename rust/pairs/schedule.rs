//! The walk over pairs of blocks.
//!
//! The triangle of pairs splits recursively into quadrants that share no rows and no columns.
//! Threads therefore need neither locks nor copies of the sums, and each sum receives its terms
//! in one order whatever the number of threads.

use std::ops::Range;

use super::Layout;
use super::cloud::{Block, Cloud, Totals};
use super::tile::{self, Target};
use crate::exp2::Real;
use crate::order::{halves, squared_gap};
use crate::pool::join;
use crate::problem::Job;

/// A node of a cloud's tree: a run of its blocks.
#[derive(Clone)]
struct Node<'a, T> {
    cloud: &'a Cloud<T>,
    blocks: Range<usize>,
}

impl<'a, T> Node<'a, T> {
    fn root(cloud: &'a Cloud<T>) -> Self {
        Self { cloud, blocks: 0..cloud.blocks.len() }
    }

    fn leaf(&self) -> Option<&'a Block<T>> {
        (self.blocks.len() == 1).then(|| &self.cloud.blocks[self.blocks.start])
    }

    /// A leaf splits into nothing and itself.
    fn halves(&self) -> [Self; 2] {
        halves(&self.blocks).map(|blocks| Self { cloud: self.cloud, blocks })
    }
}

pub struct Schedule<'a> {
    job: &'a Job<'a>,
    reach: Option<f64>,
}

impl<'a> Schedule<'a> {
    pub fn new(job: &'a Job<'a>, layout: Layout) -> Self {
        Self { job, reach: layout.reach }
    }

    /// Adds each pair within `cloud` to the sums of both its points.
    pub fn within<T: Real>(&self, cloud: &Cloud<T>, totals: &mut [Totals]) {
        self.triangle(&Node::root(cloud), totals);
    }

    /// Adds each pair of a point of `a` and a point of `b` to the sums of both.
    pub fn between<T: Real>(
        &self,
        a: &Cloud<T>,
        a_totals: &mut [Totals],
        b: &Cloud<T>,
        b_totals: &mut [Totals],
    ) {
        self.rectangle(&Node::root(a), a_totals, &Node::root(b), b_totals);
    }

    /// Adds the contribution of `sources` to the sums at `targets`.
    pub fn onto<T: Real>(&self, targets: &Cloud<T>, totals: &mut [Totals], sources: &Cloud<T>) {
        self.one_sided(&Node::root(targets), totals, &Node::root(sources));
    }

    fn skips<T: Real>(&self, a: &Node<T>, b: &Node<T>) -> bool {
        if a.blocks.is_empty() || b.blocks.is_empty() || self.job.runner.stopped() {
            return true;
        }
        let (Some(reach), Some(a_boxes), Some(b_boxes)) =
            (self.reach, &a.cloud.boxes, &b.cloud.boxes)
        else {
            return false;
        };
        squared_gap(a_boxes.of(&a.blocks), b_boxes.of(&b.blocks).iter().copied()) > reach * reach
    }

    fn triangle<T: Real>(&self, node: &Node<T>, totals: &mut [Totals]) {
        if self.skips(node, node) {
            return;
        }
        if let Some(block) = node.leaf() {
            return tile::add(self.job, block, block, Target::Diagonal(&mut totals[0]));
        }
        let [a, b] = node.halves();
        let (a_totals, b_totals) = totals.split_at_mut(a.blocks.len());
        join(|| self.triangle(&a, a_totals), || self.triangle(&b, b_totals));
        self.rectangle(&a, a_totals, &b, b_totals);
    }

    fn rectangle<T: Real>(
        &self,
        a: &Node<T>,
        a_totals: &mut [Totals],
        b: &Node<T>,
        b_totals: &mut [Totals],
    ) {
        if self.skips(a, b) {
            return;
        }
        if let (Some(rows), Some(columns)) = (a.leaf(), b.leaf()) {
            return tile::add(
                self.job,
                rows,
                columns,
                Target::Both(&mut a_totals[0], &mut b_totals[0]),
            );
        }
        let ([a0, a1], [b0, b1]) = (a.halves(), b.halves());
        let (a0_totals, a1_totals) = a_totals.split_at_mut(a0.blocks.len());
        let (b0_totals, b1_totals) = b_totals.split_at_mut(b0.blocks.len());
        join(
            || self.rectangle(&a0, a0_totals, &b0, b0_totals),
            || self.rectangle(&a1, a1_totals, &b1, b1_totals),
        );
        join(
            || self.rectangle(&a0, a0_totals, &b1, b1_totals),
            || self.rectangle(&a1, a1_totals, &b0, b0_totals),
        );
    }

    fn one_sided<T: Real>(&self, targets: &Node<T>, totals: &mut [Totals], sources: &Node<T>) {
        if self.skips(targets, sources) {
            return;
        }
        match (targets.leaf(), sources.leaf()) {
            (Some(rows), Some(columns)) => {
                tile::add(self.job, rows, columns, Target::Rows(&mut totals[0]))
            }
            (Some(_), None) => {
                sources.halves().iter().for_each(|half| self.one_sided(targets, totals, half))
            }
            (None, _) => {
                let [a, b] = targets.halves();
                let (a_totals, b_totals) = totals.split_at_mut(a.blocks.len());
                join(
                    || self.one_sided(&a, a_totals, sources),
                    || self.one_sided(&b, b_totals, sources),
                );
            }
        }
    }
}
