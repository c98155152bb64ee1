//! A product of small row-major matrices that are already in cache, so nothing is packed.

use fearless_simd::prelude::*;

use crate::exp2::Real;
use crate::simd::{lanes, load, roomy, splat, store, vectorize};

/// A matrix's values from its first on, and the distance between its rows.
pub type Matrix<'a, T> = (&'a [T], usize);

/// `c = a · b`, or with `ADD`, `c += a · b`, for sizes `(rows, depth, columns)`.
///
/// Columns are taken `VECTORS` vectors at a time, so `b` and `c` must be padded to that.
#[inline(never)]
pub fn matmul<S: Simd, T: Real, const VECTORS: usize, const ADD: bool>(
    simd: S,
    (rows, depth, columns): (usize, usize, usize),
    (a, a_stride): Matrix<T>,
    (b, b_stride): Matrix<T>,
    (c, c_stride): (&mut [T], usize),
) {
    vectorize!(simd, {
        // Three quarters of the registers hold sums.
        let tallest = (if roomy::<S>() { 24 } else { 12 } / VECTORS).min(8);
        let blocks = rows.div_ceil(tallest);
        let (short, taller) = (rows / blocks.max(1), rows % blocks.max(1));
        for left in (0..columns).step_by(VECTORS * lanes::<S, T>()) {
            let mut top = 0;
            for number in 0..blocks {
                let (a, b) = ((&a[top * a_stride..], a_stride), (&b[left..], b_stride));
                let c = (&mut c[top * c_stride + left..], c_stride);
                top += match (short + usize::from(number < taller)).min(tallest) {
                    8 => block::<S, T, 8, VECTORS, ADD>(simd, depth, a, b, c),
                    7 => block::<S, T, 7, VECTORS, ADD>(simd, depth, a, b, c),
                    6 => block::<S, T, 6, VECTORS, ADD>(simd, depth, a, b, c),
                    5 => block::<S, T, 5, VECTORS, ADD>(simd, depth, a, b, c),
                    4 => block::<S, T, 4, VECTORS, ADD>(simd, depth, a, b, c),
                    3 => block::<S, T, 3, VECTORS, ADD>(simd, depth, a, b, c),
                    2 => block::<S, T, 2, VECTORS, ADD>(simd, depth, a, b, c),
                    _ => block::<S, T, 1, VECTORS, ADD>(simd, depth, a, b, c),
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
fn block<S: Simd, T: Real, const ROWS: usize, const VECTORS: usize, const ADD: bool>(
    simd: S,
    depth: usize,
    (a, a_stride): Matrix<T>,
    (b, b_stride): Matrix<T>,
    (c, c_stride): (&mut [T], usize),
) -> usize {
    let lanes = lanes::<S, T>();
    let mut a_rows = [&a[..depth]; ROWS];
    let mut sums = [[splat(simd, T::default()); VECTORS]; ROWS];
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
            store::<S, T>(sum, c_row, v * lanes);
        }
    }
    ROWS
}
