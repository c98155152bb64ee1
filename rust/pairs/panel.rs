//! A tile's kernel values written out, for sweeps that cannot compute their own.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::cloud::Block;
use super::sweep::{MAX_ROWS, rows_at_once};
use crate::exp2::{Real, decay_minus_one};
use crate::simd::{lanes, load, splat, store, vectorize};

/// Column vectors per register block.
const VECTORS: usize = 4;

/// Writes the kernel over `dims`, or the kernel `MINUS_ONE`, with the columns' stride.
///
/// On the `diagonal`, entries well below it are left as they were.
#[inline(never)]
#[expect(
    clippy::needless_range_loop,
    reason = "counted loops over small arrays unroll into registers"
)]
pub fn fill<S: Simd, T: Real, const MINUS_ONE: bool>(
    simd: S,
    (rows, columns): (&Block<T>, &Block<T>),
    diagonal: bool,
    dims: Range<usize>,
    panel: &mut [T],
) {
    let (lanes, height) = (lanes::<S, T>(), rows_at_once::<S>());
    let width = VECTORS * lanes;
    let row_planes = &rows.planes(dims.start)[..dims.len() * rows.stride];
    let column_planes = columns.planes(dims.start);
    vectorize!(simd, {
        for left in (0..columns.len).step_by(width) {
            let bottom = if diagonal { rows.len.min(left + width) } else { rows.len };
            for top in (0..bottom).step_by(height) {
                let mut squares = [[splat(simd, T::default()); VECTORS]; MAX_ROWS];
                for d in 0..dims.len() {
                    let row = &row_planes[d * rows.stride + top..][..height];
                    let column = &column_planes[d * columns.stride + left..][..width];
                    for r in 0..height {
                        for v in 0..VECTORS {
                            let gap = splat(simd, row[r]) - load(simd, column, v * lanes);
                            squares[r][v] = gap.mul_add(gap, squares[r][v]);
                        }
                    }
                }
                for r in 0..height {
                    let out = &mut panel[(top + r) * columns.stride + left..][..width];
                    for v in 0..VECTORS {
                        let square = squares[r][v];
                        let k = if MINUS_ONE {
                            decay_minus_one::<S, T>(simd, square)
                        } else {
                            T::decay(simd, square)
                        };
                        store::<S, T>(k, out, v * lanes);
                    }
                }
            }
        }
    })
}

/// From each factor's panel of `E = k - 1`, writes the kernel of `Options::factors`.
///
/// Given a `factor`, writes instead what its dimensions' differences are weighted by in the field.
#[inline(never)]
pub fn combine<S: Simd, T: Real>(simd: S, factors: &[T], factor: Option<usize>, panel: &mut [T]) {
    let count = factors.len() / panel.len();
    vectorize!(simd, {
        let (zero, one) = (splat(simd, T::default()), splat(simd, T::narrow(1.0)));
        for at in (0..panel.len()).step_by(lanes::<S, T>()) {
            // Π(1 + E) - 1 over the other factors, and the same without its linear terms.
            let (mut excess, mut higher) = (zero, zero);
            for other in (0..count).filter(|&other| Some(other) != factor) {
                let e = load(simd, factors, other * panel.len() + at);
                higher = excess.mul_add(e, higher);
                excess = excess.mul_add(e, excess + e);
            }
            let value = match factor {
                None if count == 1 => excess,
                None => higher,
                Some(factor) => {
                    let k = one + load(simd, factors, factor * panel.len() + at);
                    if count == 1 { k } else { k * excess }
                }
            };
            store::<S, T>(value, panel, at);
        }
    })
}
