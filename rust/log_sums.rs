//! Logarithms of sums to relative accuracy, however far the nearest point is.
//!
//! Each target takes its largest term out of the exponent, and searches a k-d tree for the terms
//! that matter beside it. That is slower than `gauss_sums`, and meant for the few targets whose
//! potential drowns in its error.

use std::f64::consts::LN_2;
use std::ops::Range;

use fearless_simd::Simd;
use rustc_hash::FxHashMap;

use crate::exp2::Real;
use crate::frame::Frame;
use crate::order::{self, Boxes, halves, squared_gap};
use crate::pool::{Runner, map};
use crate::problem::{Error, Samples, require};
use crate::simd::{Isa, dispatch, vectorize};

const LEAF: usize = 32;
/// Leaves that one thread packs at a time.
const PACKED: usize = 256;
/// Terms are dropped if all of them together stay this many bits below the largest.
const BITS: f64 = 45.0;
/// Targets are shared out in this many parts, whatever the number of threads.
const PARTS: usize = 16;

pub struct LogProblem<'a> {
    /// With at most one weight each, which is not negative.
    pub points: Samples<'a>,
    pub at: Samples<'a>,
    pub width: &'a [f64],
    /// For each target, a point to leave out of its sum.
    pub omit: Option<&'a [usize]>,
    /// For each target, the coefficient of its logarithm in [`LogSums::reaction`].
    pub pull: Option<&'a [f64]>,
    pub isa: Isa,
}

pub struct LogSums {
    /// The natural logarithm of each target's potential.
    pub log: Vec<f64>,
    /// `(targets, dims)`: the gradient of each logarithm with respect to its target.
    pub slope: Vec<f64>,
    /// `(points, dims)`: the gradient of `Σ pull · log` with respect to the points, given `pull`.
    pub reaction: Vec<f64>,
}

pub fn log_sums(problem: &LogProblem, runner: &Runner) -> Result<LogSums, Error> {
    let LogProblem { points, at, omit, pull, width, .. } = *problem;
    points.check(width.len())?;
    at.check(width.len())?;
    let lengths = [omit.map(<[_]>::len), pull.map(<[_]>::len)];
    require(
        lengths.iter().flatten().all(|&len| len == at.len()),
        "omit and pull need one entry per target",
    )?;
    require(points.n_weights == 1, "logarithms take one weight per point")?;
    let frame = Frame::new(points, Some(at), width, problem.isa)?;

    let nanos = points.len() as f64 * (100.0 + (at.len() * at.dims) as f64);
    let sums = runner.run(nanos, || {
        let tree = Tree::new(points, &frame, runner);
        let size = at.len().div_ceil(PARTS);
        let parts = (0..at.len()).step_by(size).map(|start| start..at.len().min(start + size));
        let parts = map(parts, |rows| tree.sums(problem, rows, runner));
        let mut sums = LogSums {
            log: parts.iter().flat_map(|part| &part.log).copied().collect(),
            slope: parts.iter().flat_map(|part| &part.slope).copied().collect(),
            reaction: vec![0.0; pull.map_or(0, |_| points.coords.len())],
        };
        for (leaf, reaction) in parts.iter().flat_map(|part| &part.reactions) {
            for (&index, more) in tree.indices[leaf * LEAF..].iter().zip(reaction.chunks(at.dims)) {
                let sum = &mut sums.reaction[index as usize * at.dims..];
                sum.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
            }
        }
        sums
    });
    runner.outcome(sums)
}

/// Some targets' share of [`LogSums`], with the reaction only on the leaves that they reach.
struct Part {
    log: Vec<f64>,
    slope: Vec<f64>,
    reactions: FxHashMap<usize, Vec<f64>>,
}

struct Tree<'a> {
    points: Samples<'a>,
    frame: &'a Frame,
    indices: Vec<u32>,
    /// For each leaf, a plane of coordinates per dimension.
    planes: Vec<[f64; LEAF]>,
    /// The base-2 logarithm of each weight over the heaviest, in the tree's order.
    log_weights: Vec<f64>,
    boxes: Boxes,
}

/// One target's search: the terms found so far, as place in the tree and base-2 logarithm.
struct Search<'a> {
    target: &'a [f64],
    omit: Option<usize>,
    largest: f64,
    terms: &'a mut Vec<(usize, f64)>,
}

impl<'a> Tree<'a> {
    fn new(points: Samples<'a>, frame: &'a Frame, runner: &Runner) -> Self {
        let mut indices: Vec<u32> = (0..points.len() as u32).collect();
        let bounds: Vec<usize> = (0..points.len()).step_by(LEAF).chain([points.len()]).collect();
        order::sort((points, frame), &mut indices, &bounds, f64::INFINITY, runner);
        let dims = points.dims;
        let mut planes = vec![[f64::FAR; LEAF]; (bounds.len() - 1) * dims];
        let mut log_weights = vec![0.0; indices.len()];
        let shares = indices.chunks(PACKED * LEAF).zip(planes.chunks_mut(PACKED * dims));
        let ranges =
            map(shares.zip(log_weights.chunks_mut(PACKED * LEAF)), |((indices, planes), logs)| {
                for (log, &index) in
                    logs.iter_mut().zip(indices).filter(|_| points.weights.is_some())
                {
                    *log = points.weight(index as usize, 0).log2() - frame.heaviest[0].log2();
                }
                let mut ranges = Vec::with_capacity(planes.len());
                for (leaf, planes) in indices.chunks(LEAF).zip(planes.chunks_mut(dims)) {
                    for (d, plane) in planes.iter_mut().enumerate() {
                        for (x, &index) in plane.iter_mut().zip(leaf) {
                            *x = frame.place(points.point(index as usize)[d], d);
                        }
                        ranges.push(order::range(plane[..leaf.len()].iter().copied()));
                    }
                }
                ranges
            });
        Self {
            points,
            frame,
            indices,
            planes,
            log_weights,
            boxes: Boxes::new(&ranges.concat(), dims),
        }
    }

    fn sums(&self, problem: &LogProblem, rows: Range<usize>, runner: &Runner) -> Part {
        let (frame, dims) = (self.frame, self.points.dims);
        let mut sums = Part {
            log: vec![f64::NEG_INFINITY; rows.len()],
            slope: vec![0.0; rows.len() * dims],
            reactions: FxHashMap::default(),
        };
        let mut terms = Vec::new();
        for (i, row) in rows.enumerate().take_while(|_| !runner.stopped()) {
            let target: Vec<f64> =
                (0..dims).map(|d| frame.place(problem.at.point(row)[d], d)).collect();
            let omit = problem.omit.map(|omit| omit[row]);
            let mut search = Search { target: &target, omit, largest: f64::MIN, terms: &mut terms };
            search.terms.clear();
            dispatch!(problem.isa, simd => self.search(simd, 0..self.planes.len() / dims, &mut search));

            let (largest, floor) = (search.largest, self.floor(search.largest));
            terms.retain(|term| term.1 >= floor);
            terms.iter_mut().for_each(|term| term.1 = (term.1 - largest).exp2());
            let total: f64 = terms.iter().map(|term| term.1).sum();
            sums.log[i] = largest * LN_2 + total.ln() + frame.heaviest[0].ln();
            for terms in terms.chunk_by(|a, b| a.0 / LEAF == b.0 / LEAF) {
                let leaf = terms[0].0 / LEAF;
                let mut reaction = problem.pull.map(|pull| {
                    let zeros = || vec![0.0; LEAF * dims];
                    (pull[row], sums.reactions.entry(leaf).or_insert_with(zeros))
                });
                for (d, plane) in self.planes[leaf * dims..][..dims].iter().enumerate() {
                    let (factor, mut sum) = (frame.gradient_factor(d) / total, 0.0);
                    for &(place, term) in terms {
                        let slope = term * (target[d] - plane[place % LEAF]) * factor;
                        sum += slope;
                        if let Some((pull, reaction)) = &mut reaction {
                            reaction[place % LEAF * dims + d] -= *pull * slope;
                        }
                    }
                    sums.slope[i * dims + d] += sum;
                }
            }
        }
        sums
    }

    /// The logarithm below which a term does not matter beside the `largest`.
    fn floor(&self, largest: f64) -> f64 {
        largest - BITS - f64::from(self.indices.len().ilog2() + 1)
    }

    fn search<S: Simd>(&self, simd: S, node: Range<usize>, search: &mut Search) {
        if node.len() == 1 {
            return vectorize!(simd, self.scan(node.start, search));
        }
        let mut halves = halves(&node).map(|half| {
            (squared_gap(self.boxes.of(&half), search.target.iter().map(|&x| (x, x))), half)
        });
        if halves[1].0 < halves[0].0 {
            halves.reverse();
        }
        for (gap, half) in halves {
            if -gap >= self.floor(search.largest) {
                self.search(simd, half, search);
            }
        }
    }

    #[inline(always)]
    fn scan(&self, leaf: usize, search: &mut Search) {
        let mut squares = [0.0; LEAF];
        for (plane, x) in self.planes[leaf * self.points.dims..].iter().zip(search.target) {
            squares.iter_mut().zip(plane).for_each(|(square, y)| *square += (x - y) * (x - y));
        }
        let members = self.indices[leaf * LEAF..].iter().zip(&self.log_weights[leaf * LEAF..]);
        for (lane, (square, (&index, log_weight))) in squares.into_iter().zip(members).enumerate() {
            let term = log_weight - square;
            if term >= self.floor(search.largest) && search.omit != Some(index as usize) {
                search.largest = search.largest.max(term);
                search.terms.push((leaf * LEAF + lane, term));
            }
        }
    }
}
