//! Between a tile's cells and its patch of the lattice, one axis at a time.
//!
//! At level `l` the first `l` axes are still in powers of the position and the rest in nodes.
//! Level 0 is the patch, and level `M` is one cell's polynomial.

use fearless_simd::Simd;

use super::basis::{Basis, MAX_TERMS, PATCH, SIDE, VECTORS, WINDOW, window_start};
use super::cell::{Cells, Value};
use super::census::Run;
use crate::matmul::matmul;
use crate::problem::Job;
use crate::simd::{Aligned, filled};

pub struct Transform<'a, S, const M: usize> {
    simd: S,
    basis: &'a Basis,
    run: &'a Run<'a, M>,
    cells: Cells<'a, S, M>,
}

impl<'a, S: Simd, const M: usize> Transform<'a, S, M> {
    pub fn new(simd: S, job: &'a Job<'a>, basis: &'a Basis, run: &'a Run<'a, M>) -> Self {
        Self { simd, basis, run, cells: Cells { simd, job, run, terms: basis.terms } }
    }

    /// The patch that the run's points spread one of their weights on.
    pub fn spread(&self, weight: usize) -> Aligned<f64> {
        let mut patch = filled(0.0, PATCH.pow(M as u32));
        self.spread_level(0, &mut patch, &mut self.levels(), weight, &mut self.cells.scratch());
        patch
    }

    /// The sums at the run's points, in the order of its members.
    pub fn gather(&self, patch: Aligned<f64>) -> Vec<Value<M>> {
        let mut values = Vec::with_capacity(self.run.members().len());
        self.gather_level(0, &patch, &mut self.levels(), &mut values);
        values
    }

    /// Room for levels 1 to `M`.
    fn levels(&self) -> [Aligned<f64>; M] {
        std::array::from_fn(|above| {
            let (outer, inner) = self.shape(above);
            filled(0.0, outer * MAX_TERMS * inner)
        })
    }

    /// The numbers of entries before and after the axis that `level` transforms.
    fn shape(&self, level: usize) -> (usize, usize) {
        (self.basis.terms.pow(level as u32), PATCH.pow((M - 1 - level) as u32))
    }

    /// The occupied slices along the axis of `level`, from cell `first`: place and first cell.
    fn slices(&self, level: usize, first: usize) -> impl Iterator<Item = (usize, usize)> {
        let cells = SIDE.pow((M - 1 - level) as u32);
        let slices = (0..SIDE).map(move |place| (place, first + place * cells));
        slices.filter(move |&(_, first)| !self.run.members_of(first, cells).is_empty())
    }

    fn spread_level(
        &self,
        first: usize,
        out: &mut [f64],
        levels: &mut [Aligned<f64>],
        weight: usize,
        scratch: &mut [f64],
    ) {
        let (level, terms) = (M - levels.len(), self.basis.terms);
        let [child, deeper @ ..] = levels else {
            return self.cells.moments(first, weight, out, scratch);
        };
        let (outer, inner) = self.shape(level);
        for (place, first) in self.slices(level, first) {
            child.fill(0.0);
            self.spread_level(first, child, deeper, weight, scratch);
            let out = &mut out[window_start(place) * inner..];
            if inner == 1 {
                let taps = (&self.basis.by_term[place % 2][..], WINDOW);
                matmul::<S, f64, VECTORS, true>(
                    self.simd,
                    (outer, terms, WINDOW),
                    (child, MAX_TERMS),
                    taps,
                    (out, PATCH),
                );
                continue;
            }
            for i in 0..outer {
                let taps = (&self.basis.by_node[place % 2][..], MAX_TERMS);
                let (child, out) = (&child[i * terms * inner..], &mut out[i * PATCH * inner..]);
                matmul::<S, f64, VECTORS, true>(
                    self.simd,
                    (WINDOW, terms, inner),
                    taps,
                    (child, inner),
                    (out, inner),
                );
            }
        }
    }

    fn gather_level(
        &self,
        first: usize,
        nodes: &[f64],
        levels: &mut [Aligned<f64>],
        values: &mut Vec<Value<M>>,
    ) {
        let (level, terms) = (M - levels.len(), self.basis.terms);
        let [child, deeper @ ..] = levels else { return self.cells.evaluate(first, nodes, values) };
        let (outer, inner) = self.shape(level);
        for (place, first) in self.slices(level, first) {
            let nodes = &nodes[window_start(place) * inner..];
            if inner == 1 {
                let taps = (&self.basis.by_node[place % 2][..], MAX_TERMS);
                matmul::<S, f64, VECTORS, false>(
                    self.simd,
                    (outer, WINDOW, self.cells.padded_terms()),
                    (nodes, PATCH),
                    taps,
                    (child, MAX_TERMS),
                );
            } else {
                for i in 0..outer {
                    let taps = (&self.basis.by_term[place % 2][..], WINDOW);
                    let (nodes, child) =
                        (&nodes[i * PATCH * inner..], &mut child[i * terms * inner..]);
                    matmul::<S, f64, VECTORS, false>(
                        self.simd,
                        (terms, WINDOW, inner),
                        taps,
                        (nodes, inner),
                        (child, inner),
                    );
                }
            }
            self.gather_level(first, child, deeper, values);
        }
    }
}
