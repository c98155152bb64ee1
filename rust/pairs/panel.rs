//! A tile's kernel values written out, with the columns' stride.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::cloud::Block;
use super::turn::{MAX_LANES, read_turned, turn, write};
use crate::exp2::{Real, decay_minus_one};
use crate::simd::{lanes, load, roomy, splat, store, vectorize};

/// A panel has room for a whole multiple of this many rows.
pub const ROW_GRAIN: usize = MAX_LANES;
const HEIGHT: usize = 4;
const MAX_VECTORS: usize = 4;

/// How a panel's values come about. A const generic cannot be an enum.
pub type Form = u8;
/// The kernel, from differences.
pub const GAPS: Form = 0;
/// The kernel, from norms and dot products. That saves a subtraction for each dimension, but
/// loses digits with the square of the distance from the centre: see `Block::is_central`.
pub const DOTS: Form = 1;
/// The kernel less 1, from differences.
pub const MINUS_ONE: Form = 2;

/// Writes the kernel over `dims`, which are the span of this number in `Job::spans`.
#[inline(never)]
#[expect(
    clippy::needless_range_loop,
    reason = "counted loops over small arrays unroll into registers"
)]
pub fn fill<S: Simd, T: Real, const FORM: Form>(
    simd: S,
    (rows, columns): (&Block<T>, &Block<T>),
    (span, dims): (usize, Range<usize>),
    panel: &mut [T],
) {
    let row_planes = rows.planes(dims.start).chunks_exact(rows.stride).take(dims.len());
    let column_planes = columns.planes(dims.start).chunks_exact(columns.stride);
    let is_symmetric = std::ptr::eq(rows, columns);
    vectorize!(simd, {
        let (lanes, vectors) = (lanes::<S, T>(), if roomy::<S>() { MAX_VECTORS } else { 2 });
        let width = vectors * lanes;
        for left in (0..columns.len).step_by(width) {
            let bottom = if is_symmetric { rows.len.min(left + width) } else { rows.len };
            for top in (0..bottom).step_by(HEIGHT) {
                let mut sums = [[splat(simd, T::default()); MAX_VECTORS]; HEIGHT];
                for (row, column) in row_planes.clone().zip(column_planes.clone()) {
                    let (row, column) = (&row[top..][..HEIGHT], &column[left..][..width]);
                    for r in 0..HEIGHT {
                        for v in 0..vectors {
                            let (a, b) = (splat(simd, row[r]), load(simd, column, v * lanes));
                            let (a, b) = if FORM == DOTS { (a, b) } else { (a - b, a - b) };
                            sums[r][v] = a.mul_add(b, sums[r][v]);
                        }
                    }
                }
                for r in 0..HEIGHT {
                    let out = &mut panel[(top + r) * columns.stride + left..][..width];
                    for v in 0..vectors {
                        let mut square = sums[r][v];
                        if FORM == DOTS {
                            let norms = splat(simd, rows.norms[span * rows.stride + top + r])
                                + load(
                                    simd,
                                    &columns.norms,
                                    span * columns.stride + left + v * lanes,
                                );
                            square = square.mul_add(splat(simd, T::narrow(-2.0)), norms);
                        }
                        let k = if FORM == MINUS_ONE {
                            decay_minus_one::<S, T>(simd, square)
                        } else {
                            T::decay(simd, square)
                        };
                        store::<S, T>(k, out, v * lanes);
                    }
                }
            }
            if is_symmetric {
                let stride = columns.stride;
                for below in (left..bottom).step_by(lanes) {
                    for top in (0..left).step_by(lanes) {
                        let square = read_turned(simd, &panel[top * stride + below..], stride);
                        write::<S, T>(square, &mut panel[below * stride + top..], stride);
                    }
                }
            }
        }
    })
}

/// Writes `panel` to `out` with rows and columns exchanged.
#[inline(never)]
pub fn transpose<S: Simd, T: Real>(
    simd: S,
    (rows, columns): (&Block<T>, &Block<T>),
    panel: &[T],
    out: &mut [T],
) {
    vectorize!(simd, {
        let lanes = lanes::<S, T>();
        let (height, width) = (rows.len.next_multiple_of(lanes), columns.stride);
        for left in (0..columns.len).step_by(lanes) {
            let mut outs = out[left * rows.stride..].chunks_exact_mut(rows.stride);
            let outs: [&mut [T]; ROW_GRAIN] = std::array::from_fn(
                #[inline(always)]
                |r| if r < lanes { &mut outs.next().unwrap()[..height] } else { &mut [] },
            );
            for (band, top) in panel.chunks_exact(lanes * width).zip((0..height).step_by(lanes)) {
                let mut square = [splat(simd, T::default()); ROW_GRAIN];
                for r in 0..lanes {
                    square[r] = load(simd, &band[r * width..][..width], left);
                }
                turn::<S, T>(&mut square);
                for r in 0..lanes {
                    store::<S, T>(square[r], outs[r], top);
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

/// From each factor's panel of `k`, writes their product, or as `Options::offsets` says, what one
/// `factor`'s differences are weighted by in the field.
#[inline(never)]
pub fn blend<S: Simd, T: Real>(
    simd: S,
    (rows, columns): (&Block<T>, &Block<T>),
    factors: &[T],
    factor: Option<usize>,
    panel: &mut [T],
) {
    let (size, own) = (panel.len(), factor.unwrap_or(0));
    let across = &columns.offsets[own * columns.stride..][..columns.len];
    vectorize!(simd, {
        for (r, &down) in rows.offsets[own * rows.stride..][..rows.len].iter().enumerate() {
            let row = |factor: usize| &factors[factor * size + r * columns.stride..][..columns.len];
            let out = &mut panel[r * columns.stride..][..columns.len];
            let mut others = (0..factors.len() / size).filter(|&other| other != own).map(row);
            let (first, mine) = (others.next().unwrap_or(row(own)), row(own));
            for (out, (&k, &other)) in out.iter_mut().zip(mine.iter().zip(first)) {
                *out = k * other;
            }
            for other in others {
                out.iter_mut().zip(other).for_each(|(out, &k)| *out *= k);
            }
            if factor.is_some() {
                for ((out, &k), &across) in out.iter_mut().zip(mine).zip(across) {
                    *out += k * (down + across);
                }
            }
        }
    })
}
