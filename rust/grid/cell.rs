//! Between a cell's points and its polynomial, in each point's position `u` from -1 to 1.
//!
//! A polynomial is stored by powers of the first axis, then the second, with the last axis
//! running fastest and padded to `MAX_TERMS`.

use fearless_simd::prelude::*;

use super::basis::{CELL, MAX_TERMS, VECTORS};
use super::census::Run;
use crate::matmul::matmul;
use crate::problem::Job;
use crate::simd::{Aligned, Vector, filled, lanes, load, splat, store, vectorize};

/// Points whose powers are in the first-level cache together.
const BATCH: usize = 96;
/// Rows of a polynomial evaluated side by side, to hide the latency of Horner's rule.
const CHAINS: usize = 4;

/// A potential and its field.
pub type Value<const M: usize> = (f64, [f64; M]);

pub struct Cells<'a, S, const M: usize> {
    pub simd: S,
    pub job: &'a Job<'a>,
    pub run: &'a Run<'a, M>,
    pub terms: usize,
}

#[expect(
    clippy::needless_range_loop,
    reason = "counted loops over small arrays unroll into registers"
)]
impl<S: Simd, const M: usize> Cells<'_, S, M> {
    pub fn padded_terms(&self) -> usize {
        self.terms.next_multiple_of(VECTORS * lanes::<S, f64>())
    }

    /// Room for [`Self::moments`].
    pub fn scratch(&self) -> Aligned<f64> {
        let batch = self.run.members().len().next_multiple_of(lanes::<S, f64>()).min(BATCH);
        filled(0.0, (2 * MAX_TERMS + 1) * batch)
    }

    /// The positions of up to a vector of `members`, with the last repeated to fill it.
    #[inline(always)]
    fn positions(&self, members: &[u32], centre: &[f64; M]) -> [Vector<S, f64>; M] {
        let (simd, frame) = (self.simd, &self.job.frame);
        let points = self.run.samples.coords.as_chunks::<M>().0;
        let mut u = [splat(simd, 0.0); M];
        for d in 0..M {
            let raw = Vector::<S, f64>::from_fn(
                simd,
                #[inline(always)]
                |lane| points[members[lane.min(members.len() - 1)] as usize][d],
            );
            u[d] = ((raw - frame.centre[d]) * frame.scale[d] - centre[d]) * (2.0 / CELL);
        }
        u
    }

    /// Adds the weighted sum of each product of powers, over the points of `cell`.
    ///
    /// That is a matrix product over the points: the powers of the last axis, point by point,
    /// times the weighted powers of the others, power by power.
    #[inline(never)]
    pub fn moments(&self, cell: usize, weight: usize, moments: &mut [f64], scratch: &mut [f64]) {
        let (simd, terms) = (self.simd, self.terms);
        let (centre, samples) = (self.run.centre_of(cell), self.run.samples);
        let room = scratch.len() / (2 * MAX_TERMS + 1);
        let (first_axis, scratch) = scratch.split_at_mut(room);
        let (leading, last) = scratch.split_at_mut(room * MAX_TERMS);
        vectorize!(
            simd,
            for batch in self.run.members_of(cell, 1).chunks(room) {
                let (lanes, rows) = (lanes::<S, f64>(), if M == 1 { 1 } else { terms });
                if self.job.runner.stopped() {
                    return;
                }
                for (number, members) in batch.chunks(lanes).enumerate() {
                    let (at, u) = (number * lanes, self.positions(members, &centre));
                    let mut power = Vector::<S, f64>::from_fn(
                        simd,
                        #[inline(always)]
                        |lane| {
                            samples.weight(members[lane.min(members.len() - 1)] as usize, weight)
                        },
                    );
                    for row in 0..rows {
                        store::<S, f64>(power, leading, row * room + at);
                        power *= u[M.saturating_sub(2)];
                    }
                    store::<S, f64>(u[0], first_axis, at);
                    for (&u, powers) in u[M - 1]
                        .as_slice()
                        .iter()
                        .zip(last[at * MAX_TERMS..].chunks_exact_mut(MAX_TERMS))
                    {
                        write_powers(simd, u, powers);
                    }
                }
                for (power, moments) in moments
                    .chunks_mut(rows * MAX_TERMS)
                    .take(if M == 3 { terms } else { 1 })
                    .enumerate()
                {
                    for at in (0..if power > 0 { batch.len() } else { 0 }).step_by(lanes) {
                        let u = load(simd, first_axis, at);
                        for row in leading.chunks_exact_mut(room).take(rows) {
                            store::<S, f64>(load(simd, row, at) * u, row, at);
                        }
                    }
                    let sizes = (rows, batch.len(), self.padded_terms());
                    matmul::<S, f64, VECTORS, true>(
                        simd,
                        sizes,
                        (leading, room),
                        (last, MAX_TERMS),
                        (moments, MAX_TERMS),
                    );
                }
            }
        )
    }

    /// Appends the value and gradient of `polynomial` at each point of `cell`.
    pub fn evaluate(&self, cell: usize, polynomial: &[f64], values: &mut Vec<Value<M>>) {
        let rows = polynomial.as_chunks::<MAX_TERMS>().0;
        match self.job.options.field {
            true => self.evaluate_rows::<true>(cell, rows, values),
            false => self.evaluate_rows::<false>(cell, rows, values),
        }
    }

    #[inline(never)]
    fn evaluate_rows<const FIELD: bool>(
        &self,
        cell: usize,
        rows: &[[f64; MAX_TERMS]],
        values: &mut Vec<Value<M>>,
    ) {
        let (simd, terms, centre) = (self.simd, self.terms, self.run.centre_of(cell));
        vectorize!(
            simd,
            for members in self.run.members_of(cell, 1).chunks(lanes::<S, f64>()) {
                if self.job.runner.stopped() {
                    return;
                }
                let u = self.positions(members, &centre);
                let mut jet = Jet::<S, M>::zero(simd);
                match M {
                    1 => [jet] = self.lines(&[rows[0]], &u),
                    2 => jet = self.plane(&rows[..terms], &u),
                    _ => {
                        for rows in rows[..terms * terms].rchunks_exact(terms) {
                            jet.step(0, &u, &self.plane(rows, &u));
                        }
                    }
                }
                let mut field = [splat(simd, 0.0); M];
                for d in 0..if FIELD { M } else { 0 } {
                    field[d] = jet.slope[d] * (self.job.frame.scale[d] * 2.0 / CELL);
                }
                let value = |lane: usize| {
                    (jet.value.as_slice()[lane], field.map(|field| field.as_slice()[lane]))
                };
                values.extend((0..members.len()).map(value));
            }
        )
    }

    /// Evaluates a polynomial in the last two axes.
    #[inline(always)]
    fn plane(&self, rows: &[[f64; MAX_TERMS]], u: &[Vector<S, f64>; M]) -> Jet<S, M> {
        let mut jet = Jet::zero(self.simd);
        for rows in rows.as_chunks::<CHAINS>().0.iter().rev() {
            let lines = self.lines(rows, u);
            for line in (0..CHAINS).rev() {
                jet.step(M.saturating_sub(2), u, &lines[line]);
            }
        }
        jet
    }

    /// Evaluates `N` polynomials in the last axis.
    #[inline(always)]
    fn lines<const N: usize>(
        &self,
        rows: &[[f64; MAX_TERMS]; N],
        u: &[Vector<S, f64>; M],
    ) -> [Jet<S, M>; N] {
        let (zero, last) = (Jet::<S, M>::zero(self.simd), self.terms.clamp(1, MAX_TERMS) - 1);
        let mut jets = [zero; N];
        for line in 0..N {
            jets[line].value = splat(self.simd, rows[line][last]);
        }
        for term in (0..last).rev() {
            for line in 0..N {
                jets[line].step(
                    M - 1,
                    u,
                    &Jet { value: splat(self.simd, rows[line][term]), ..zero },
                );
            }
        }
        jets
    }
}

/// A polynomial's value and slopes at a vector of points.
#[derive(Clone, Copy)]
struct Jet<S: Simd, const M: usize> {
    value: Vector<S, f64>,
    slope: [Vector<S, f64>; M],
}

impl<S: Simd, const M: usize> Jet<S, M> {
    #[inline(always)]
    fn zero(simd: S) -> Self {
        Self { value: splat(simd, 0.0), slope: [splat(simd, 0.0); M] }
    }

    /// One step of Horner's rule along `axis`, whose `coefficient` depends on the later axes.
    #[inline(always)]
    fn step(&mut self, axis: usize, u: &[Vector<S, f64>; M], coefficient: &Self) {
        for d in axis + 1..M {
            self.slope[d] = self.slope[d].mul_add(u[axis], coefficient.slope[d]);
        }
        self.slope[axis] = self.slope[axis].mul_add(u[axis], self.value);
        self.value = self.value.mul_add(u[axis], coefficient.value);
    }
}

/// Writes `1, u, u², …`: by squaring within the first vector, then a vector at a time.
#[inline(always)]
fn write_powers<S: Simd>(simd: S, u: f64, out: &mut [f64]) {
    let lanes = lanes::<S, f64>();
    let (mut powers, mut square) = (splat(simd, 1.0), splat(simd, u));
    for bit in 0..lanes.ilog2() {
        let has_bit = Vector::<S, f64>::from_fn(simd, |lane| (lane >> bit & 1) as f64).simd_gt(0.0);
        powers = has_bit.select(powers * square, powers);
        square *= square;
    }
    for at in (0..MAX_TERMS).step_by(lanes) {
        store::<S, f64>(powers, out, at);
        powers *= square;
    }
}
