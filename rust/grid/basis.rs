//! The lattice's geometry, and the taps `g(t) ∝ 2^(-2t²)` as polynomials over a cell.

use std::f64::consts::{LN_2, PI};
use std::sync::LazyLock;

use crate::simd::{Aligned, filled};

/// The distance between nodes. Summing in place of integrating is then off by
/// `2 exp(-π² / (4 ln 2 · SPACING²))`, or 6e-13. Its few bits keep every cell's centre exact.
const SPACING: f64 = 45.0 / 128.0;
const CELL_NODES: usize = 4;
pub const CELL: f64 = CELL_NODES as f64 * SPACING;
/// Cells along a tile's side. A tile is wider than the kernel's reach at any tolerance offered.
pub const SIDE: usize = 6;
/// Nodes along a tile's side.
pub const BLOCK: usize = SIDE * CELL_NODES;
/// Nodes that a tile's points touch along one axis: half a tile more on each side.
pub const PATCH: usize = 2 * BLOCK;
/// Nodes that a cell touches along one axis, rounded up to whole vectors.
pub const WINDOW: usize = 32;
/// The most terms of a polynomial, and the stride of all rows of terms.
pub const MAX_TERMS: usize = 16;
/// The vectors across a matrix product's register block: the most that a row of terms fills.
pub const VECTORS: usize = 2;

/// The first node of the window of a tile's `cell`. Two cells share one, which keeps it aligned.
pub const fn window_start(cell: usize) -> usize {
    cell / 2 * 2 * CELL_NODES
}

pub struct Basis {
    pub terms: usize,
    /// The error of a sum, relative to the largest potential nearby.
    pub error: f64,
    /// For even and odd cells, `(WINDOW, MAX_TERMS)`: each node's tap in powers of the position.
    pub by_node: [Aligned<f64>; 2],
    /// The same, transposed.
    pub by_term: [Aligned<f64>; 2],
}

impl Basis {
    /// The cheapest basis that meets `tolerance`, or else the finest.
    pub fn within(tolerance: f64) -> &'static Self {
        static BASES: LazyLock<[Basis; 3]> = LazyLock::new(|| {
            [Basis::new(8, 1e-4), Basis::new(12, 2e-8), Basis::new(MAX_TERMS, 1e-12)]
        });
        BASES.iter().find(|basis| basis.error <= tolerance).unwrap_or(&BASES[2])
    }

    /// The height of `g` that makes the kernel's height 1.
    fn height() -> f64 {
        (SPACING * (4.0 * LN_2 / PI).sqrt()).sqrt()
    }

    /// The sum of one point's taps along an axis.
    pub fn gain() -> f64 {
        Self::height() * (PI / (2.0 * LN_2)).sqrt() / SPACING
    }

    fn new(terms: usize, error: f64) -> Self {
        let table = || filled(0.0, WINDOW * MAX_TERMS);
        let (mut by_node, mut by_term) = ([table(), table()], [table(), table()]);
        for cell in 0..2 {
            let centre = (BLOCK / 2 + cell * CELL_NODES) as f64 + CELL_NODES as f64 / 2.0;
            for node in 0..WINDOW {
                let offset = (node as f64 + 0.5 - centre) * SPACING;
                let tap =
                    |u: f64| Self::height() * (-2.0 * (u * CELL / 2.0 - offset).powi(2)).exp2();
                for (term, coefficient) in interpolate(tap, terms).into_iter().enumerate() {
                    by_node[cell][node * MAX_TERMS + term] = coefficient;
                    by_term[cell][term * WINDOW + node] = coefficient;
                }
            }
        }
        Self { terms, error, by_node, by_term }
    }
}

/// The coefficients, from the constant up, of the polynomial that meets `f` on `[-1, 1]`.
///
/// It interpolates at Chebyshev's extrema, where the slope errs far less than at his zeros, by
/// the algorithm of Björck and Pereyra.
fn interpolate(f: impl Fn(f64) -> f64, terms: usize) -> Vec<f64> {
    let nodes: Vec<f64> = (0..terms).map(|i| (PI * i as f64 / (terms - 1) as f64).cos()).collect();
    let mut series: Vec<f64> = nodes.iter().map(|&u| f(u)).collect();
    for order in 1..terms {
        for i in (order..terms).rev() {
            series[i] = (series[i] - series[i - 1]) / (nodes[i] - nodes[i - order]);
        }
    }
    for order in (0..terms - 1).rev() {
        for i in order..terms - 1 {
            series[i] -= nodes[order] * series[i + 1];
        }
    }
    series
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn taps_multiply_out_to_the_kernel() {
        for basis in [1e-4, 2e-8, 1e-12].map(Basis::within) {
            let taps = |x: f64| {
                let cell = (x / CELL) as usize;
                let u = 2.0 * (x / CELL - cell as f64) - 1.0;
                let mut patch = [0.0; PATCH];
                let rows = basis.by_node[cell % 2].chunks(MAX_TERMS);
                for (tap, series) in patch[window_start(cell)..].iter_mut().zip(rows) {
                    *tap = series.iter().rev().fold(0.0, |sum, term| sum * u + term);
                }
                patch
            };
            let positions = (0..200).map(|i| f64::from(i) / 200.0 * SIDE as f64 * CELL);
            for a in positions.clone() {
                for b in positions.clone() {
                    let found: f64 = taps(a).iter().zip(taps(b)).map(|(a, b)| a * b).sum();
                    let error = (found - (-(a - b).powi(2)).exp2()).abs();
                    assert!(
                        error < 1.5 * basis.error,
                        "{} terms, {a}, {b}: {error:e}",
                        basis.terms
                    );
                }
            }
        }
    }
}
