//! A product of small row-major matrices that are already in cache, so nothing is packed.

use fearless_simd::prelude::*;

use crate::simd::{lanes, load, roomy, splat, store, vectorize};

/// Vectors across a register block. The number of columns must be a multiple of this many.
pub const VECTORS: usize = 2;

/// A matrix's values from its first on, and the distance between its rows.
pub type Matrix<'a> = (&'a [f64], usize);

/// `c = a · b`, or with `ADD`, `c += a · b`, for sizes `(rows, depth, columns)`.
#[inline(never)]
pub fn matmul<S: Simd, const ADD: bool>(
    simd: S,
    (rows, depth, columns): (usize, usize, usize),
    (a, a_stride): Matrix,
    (b, b_stride): Matrix,
    (c, c_stride): (&mut [f64], usize),
) {
    vectorize!(simd, {
        for left in (0..columns).step_by(VECTORS * lanes::<S, f64>()) {
            let mut top = 0;
            while top < rows {
                let (a, b) = ((&a[top * a_stride..], a_stride), (&b[left..], b_stride));
                let c = (&mut c[top * c_stride + left..], c_stride);
                top += match rows - top {
                    8.. if roomy::<S>() => block::<S, 8, ADD>(simd, depth, a, b, c),
                    4.. => block::<S, 4, ADD>(simd, depth, a, b, c),
                    _ => block::<S, 1, ADD>(simd, depth, a, b, c),
                };
            }
        }
    })
}

/// Computes `ROWS` rows of one register block, and returns that number.
#[inline(always)]
#[expect(
    clippy::needless_range_loop,
    reason = "counted loops over small arrays unroll into registers"
)]
fn block<S: Simd, const ROWS: usize, const ADD: bool>(
    simd: S,
    depth: usize,
    (a, a_stride): Matrix,
    (b, b_stride): Matrix,
    (c, c_stride): (&mut [f64], usize),
) -> usize {
    let lanes = lanes::<S, f64>();
    let mut a_rows = [&a[..depth]; ROWS];
    let mut sums = [[splat(simd, 0.0); VECTORS]; ROWS];
    for r in 0..ROWS {
        a_rows[r] = &a[r * a_stride..][..depth];
    }
    for k in 0..depth {
        let b_row = &b[k * b_stride..][..VECTORS * lanes];
        for r in 0..ROWS {
            for v in 0..VECTORS {
                sums[r][v] =
                    splat(simd, a_rows[r][k]).mul_add(load(simd, b_row, v * lanes), sums[r][v]);
            }
        }
    }
    for r in 0..ROWS {
        let c_row = &mut c[r * c_stride..][..VECTORS * lanes];
        for v in 0..VECTORS {
            let sum = if ADD { sums[r][v] + load(simd, c_row, v * lanes) } else { sums[r][v] };
            store::<S, f64>(sum, c_row, v * lanes);
        }
    }
    ROWS
}
