//! The pair loop for few dimensions: rows held in registers against a stream of column vectors.

use fearless_simd::prelude::*;

use super::cloud::Block;
use crate::exp2::Real;
use crate::simd::{Vector, lanes, load, roomy, splat, store, vectorize};

/// The most dimensions that one sweep holds in registers.
pub const MAX_DIMS: usize = 4;
const MAX_ROWS: usize = 4;

const fn rows_at_once<S: Simd>() -> usize {
    if roomy::<S>() { MAX_ROWS } else { MAX_ROWS / 2 }
}

/// Who receives a pair's term. A const generic cannot be an enum.
pub type Sides = u8;
/// Both points, with weights of 1.
pub const BOTH: Sides = 0;
pub const BOTH_WEIGHTED: Sides = 1;
/// The row only.
pub const ROWS: Sides = 2;

/// One pass over a tile whose points have one weight each.
pub struct Sweep<'a, T> {
    pub rows: &'a Block<T>,
    pub columns: &'a Block<T>,
    /// Whether rows and columns are one block, of which only the upper triangle counts.
    pub diagonal: bool,
    /// The planes that this sweep adds to: the potential's, then the field's.
    pub row_sums: &'a mut [f64],
    pub column_sums: &'a mut [T],
}

/// Adds the potential, and the `FIELD`, of points in `D` dimensions.
#[inline(never)]
pub fn sweep<S: Simd, T: Real, const D: usize, const FIELD: bool, const SIDES: Sides>(
    simd: S,
    sweep: Sweep<T>,
) {
    let Sweep { rows, columns, diagonal, row_sums, column_sums } = sweep;
    vectorize!(simd, {
        let (lanes, height) = (lanes::<S, T>(), rows_at_once::<S>());
        let len = columns.len.next_multiple_of(lanes);
        let mut sums = column_sums.chunks_exact_mut(columns.stride);
        let mut stream = Stream::<T, D> {
            coords: std::array::from_fn(|d| &columns.planes(d)[..len]),
            weights: &columns.planes(D)[..len],
            potential: &mut sums.next().unwrap()[..len],
            field: std::array::from_fn(|_| {
                if FIELD { &mut sums.next().unwrap()[..len] } else { &mut [] }
            }),
        };
        for top in (0..rows.len).step_by(height) {
            let mut held = Held::<S, T, D>::new(simd, rows, top);
            let mut vector = 0;
            if SIDES != ROWS && diagonal {
                vector = top / lanes;
                while vector * lanes < top + height && vector < len / lanes {
                    held.add::<FIELD, SIDES>(simd, &mut stream, vector * lanes, Some(top));
                    vector += 1;
                }
            }
            for vector in vector..len / lanes {
                held.add::<FIELD, SIDES>(simd, &mut stream, vector * lanes, None);
            }
            held.finish::<FIELD>(&mut row_sums[top..], rows.stride);
        }
    })
}

/// The columns' planes, all of one length so that the loop needs no bounds checks.
struct Stream<'a, T, const D: usize> {
    coords: [&'a [T]; D],
    weights: &'a [T],
    potential: &'a mut [T],
    field: [&'a mut [T]; D],
}

/// The rows in registers, and their sums lane by lane.
struct Held<S: Simd, T: Real, const D: usize> {
    coords: [[Vector<S, T>; D]; MAX_ROWS],
    weights: [Vector<S, T>; MAX_ROWS],
    potential: [Vector<S, T>; MAX_ROWS],
    field: [[Vector<S, T>; D]; MAX_ROWS],
}

#[expect(
    clippy::needless_range_loop,
    reason = "counted loops over small arrays unroll into registers"
)]
impl<S: Simd, T: Real, const D: usize> Held<S, T, D> {
    #[inline(always)]
    fn new(simd: S, rows: &Block<T>, top: usize) -> Self {
        let zero = splat(simd, T::default());
        let (column, table) = ([zero; MAX_ROWS], [[zero; D]; MAX_ROWS]);
        let mut held = Self { coords: table, weights: column, potential: column, field: table };
        for r in 0..rows_at_once::<S>() {
            held.weights[r] = splat(simd, rows.planes(D)[top + r]);
            for d in 0..D {
                held.coords[r][d] = splat(simd, rows.planes(d)[top + r]);
            }
        }
        held
    }

    /// Adds the pairs with the vector of columns at `j`; given the `top` row, only those above the diagonal.
    #[inline(always)]
    fn add<const FIELD: bool, const SIDES: Sides>(
        &mut self,
        simd: S,
        stream: &mut Stream<T, D>,
        j: usize,
        top: Option<usize>,
    ) {
        let zero = splat(simd, T::default());
        let (mut coords, mut field) = ([zero; D], [zero; D]);
        for d in 0..D {
            coords[d] = load(simd, stream.coords[d], j);
            if FIELD && SIDES != ROWS {
                field[d] = load(simd, stream.field[d], j);
            }
        }
        let weight = load(simd, stream.weights, j);
        let mut potential = load(simd, stream.potential, j);

        for r in 0..rows_at_once::<S>() {
            let mut gap = coords;
            for d in 0..D {
                gap[d] = self.coords[r][d] - coords[d];
            }
            let mut square = gap[0] * gap[0];
            for d in 1..D {
                square = gap[d].mul_add(gap[d], square);
            }
            let mut k = T::decay(simd, square);
            if let Some(top) = top {
                let lane = Vector::<S, T>::from_fn(simd, |lane| T::narrow(lane as f64));
                let own = T::narrow((top + r) as f64 - j as f64);
                k = lane.simd_gt(splat(simd, own)).select(k, zero);
            }
            let (to_row, to_column) =
                if SIDES == BOTH { (k, k) } else { (k * weight, k * self.weights[r]) };
            self.potential[r] += to_row;
            potential += to_column;
            for d in 0..D {
                self.field[r][d] = to_row.mul_add(gap[d], self.field[r][d]);
                field[d] = (-to_column).mul_add(gap[d], field[d]);
            }
        }

        if SIDES != ROWS {
            store::<S, T>(potential, stream.potential, j);
        }
        if SIDES != ROWS && FIELD {
            for d in 0..D {
                store::<S, T>(field[d], stream.field[d], j);
            }
        }
    }

    #[inline(always)]
    fn finish<const FIELD: bool>(&self, sums: &mut [f64], stride: usize) {
        for r in 0..rows_at_once::<S>() {
            sums[r] += self.potential[r].reduce_sum().widen();
            for d in 0..if FIELD { D } else { 0 } {
                sums[(1 + d) * stride + r] += self.field[r][d].reduce_sum().widen();
            }
        }
    }
}
