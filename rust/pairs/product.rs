//! A panel's sums as one matrix product, for any number of dimensions and weights.
//!
//! The field `Σ k w (x - y)` is taken as `x Σ k w - Σ k w y`. That loses digits only in
//! proportion to the distance from the centre, as the coordinates themselves already have.

use std::ops::Range;

use fearless_simd::Simd;

use super::cloud::Block;
use crate::exp2::Real;
use crate::matmul::matmul;
use crate::problem::Job;
use crate::simd::{roomy, vectorize};

/// The most planes in one product, which keeps its operands in cache.
pub const MAX_PLANES: usize = 72;

/// What `sources` add at `targets`, through a panel with a row for each source.
pub struct Product<'a, T> {
    pub job: &'a Job<'a>,
    pub sources: &'a Block<T>,
    pub targets: &'a Block<T>,
    pub panel: &'a [T],
    pub totals: &'a mut [f64],
}

impl<T: Real> Product<'_, T> {
    /// Adds the field over `dims`, and the `potential`. `scratch` holds `MAX_PLANES` of each block.
    pub fn add<S: Simd>(self, simd: S, potential: bool, dims: Range<usize>, scratch: &mut [T]) {
        let Self { job, sources, targets, panel, totals } = self;
        let (terms, sums) = scratch.split_at_mut(MAX_PLANES * sources.stride);
        let (n_weights, per_weight) = (job.sources.n_weights, 1 + job.field_dims());
        for span in even_parts(dims.clone(), MAX_PLANES - 1) {
            // Each weight has a plane of its own, and one for its product with each dimension.
            let planes = 1 + span.len();
            for weights in even_parts(0..n_weights, MAX_PLANES / planes) {
                let weight_planes = sources.planes(job.sources.dims + weights.start);
                let terms = if span.is_empty() {
                    weight_planes
                } else {
                    let weight_planes = weight_planes.chunks(sources.stride).take(weights.len());
                    vectorize!(simd, {
                        for (w, out) in weight_planes.zip(terms.chunks_mut(planes * sources.stride))
                        {
                            let (own, products) = out.split_at_mut(sources.stride);
                            own.copy_from_slice(w);
                            for (d, out) in span.clone().zip(products.chunks_mut(sources.stride)) {
                                for ((out, &w), &y) in out.iter_mut().zip(w).zip(sources.planes(d))
                                {
                                    *out = w * y;
                                }
                            }
                        }
                    });
                    &*terms
                };
                let multiply = match const { roomy::<S>() } {
                    true => matmul::<S, T, 4, false>,
                    false => matmul::<S, T, 2, false>,
                };
                multiply(
                    simd,
                    (weights.len() * planes, sources.len, targets.len),
                    (terms, sources.stride),
                    (panel, targets.stride),
                    (sums, targets.stride),
                );
                for (w, sums) in weights.zip(sums.chunks(planes * targets.stride)) {
                    let totals = &mut totals[w * per_weight * targets.stride..];
                    let potential = potential && span.start == dims.start;
                    vectorize!(simd, finish(targets, sums, potential, span.clone(), totals));
                }
            }
        }
    }
}

/// Adds one weight's `sums` to its `totals`.
#[inline(always)]
fn finish<T: Real>(
    targets: &Block<T>,
    sums: &[T],
    potential: bool,
    dims: Range<usize>,
    totals: &mut [f64],
) {
    let (plain, moments) = (&sums[..targets.len], sums.chunks(targets.stride).skip(1));
    if potential {
        totals.iter_mut().zip(plain).for_each(|(total, sum)| *total += sum.widen());
    }
    for (d, moments) in dims.zip(moments) {
        let totals = totals[(1 + d) * targets.stride..].iter_mut().zip(targets.planes(d));
        for ((total, x), (sum, moment)) in totals.zip(plain.iter().zip(moments)) {
            *total += x.widen() * sum.widen() - moment.widen();
        }
    }
}

/// `range` in at least one part, each of at most `most`.
fn even_parts(range: Range<usize>, most: usize) -> impl Iterator<Item = Range<usize>> {
    let count = range.len().div_ceil(most).max(1);
    let bound = move |part: usize| range.start + part * range.len() / count;
    (0..count).map(move |part| bound(part)..bound(part + 1))
}
