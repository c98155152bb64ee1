//! Exchanging rows and columns, a square of vectors at a time.

use fearless_simd::prelude::*;

use crate::exp2::Real;
use crate::simd::{Vector, lanes, load, splat, store};

/// The lanes of the widest vector.
pub const MAX_LANES: usize = 16;

/// Turns over the first `lanes` vectors.
#[inline(always)]
pub fn turn<S: Simd, T: Real>(square: &mut [Vector<S, T>; MAX_LANES]) {
    let lanes = lanes::<S, T>();
    // As many perfect shuffles as an index has bits do it.
    for _ in 0..lanes.ilog2() {
        let before = *square;
        for r in 0..lanes / 2 {
            (square[2 * r], square[2 * r + 1]) = before[r].interleave(before[r + lanes / 2]);
        }
    }
}

/// The square that starts `values`, whose rows are `stride` apart, turned over.
#[inline(always)]
pub fn read_turned<S: Simd, T: Real>(
    simd: S,
    values: &[T],
    stride: usize,
) -> [Vector<S, T>; MAX_LANES] {
    let mut square = [splat(simd, T::default()); MAX_LANES];
    for (r, row) in square.iter_mut().enumerate().take(lanes::<S, T>()) {
        *row = load(simd, values, r * stride);
    }
    turn::<S, T>(&mut square);
    square
}

#[inline(always)]
pub fn write<S: Simd, T: Real>(square: [Vector<S, T>; MAX_LANES], values: &mut [T], stride: usize) {
    for (r, &row) in square.iter().enumerate().take(lanes::<S, T>()) {
        store::<S, T>(row, values, r * stride);
    }
}
