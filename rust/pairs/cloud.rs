//! Points packed for the tile kernel: in blocks, one contiguous plane per column.

use fearless_simd::Simd;

use super::turn::{read_turned, write};
use super::{Layout, is_fused};
use crate::exp2::Real;
use crate::frame::Frame;
use crate::order::{self, Boxes};
use crate::pool::map;
use crate::problem::{Job, Samples, Sums};
use crate::simd::{Aligned, dispatch, filled, lanes, load, splat, store, vectorize};

/// Blocks hold whole multiples of this many bytes per plane: four of the widest vectors.
const GRAIN_BYTES: usize = 256;
/// Added to each plane, so that a block's planes do not all fall in the same sets of the cache.
const SKEW_BYTES: usize = 64;

pub struct Block<T> {
    pub len: usize,
    /// The distance between planes. Each is padded with points that contribute nothing.
    pub stride: usize,
    /// The coordinates' planes, then the weights'.
    planes: Aligned<T>,
    /// If tiles are taken through panels, a plane for each span: squared distances from the centre.
    pub norms: Vec<T>,
    /// A plane for each factor that has offsets.
    pub offsets: Vec<T>,
    is_central: bool,
}

impl<T: Real> Block<T> {
    fn pack(job: &Job, samples: Samples, indices: &[u32]) -> Self {
        let (len, dims, n_weights) = (indices.len(), samples.dims, job.sources.n_weights);
        let stride =
            len.next_multiple_of(GRAIN_BYTES / size_of::<T>()) + SKEW_BYTES / size_of::<T>();
        let mut planes = filled(T::FAR, (dims + n_weights) * stride);
        let (coords, weights) = planes.split_at_mut(dims * stride);
        let turned = dispatch!(job.options.isa, simd => {
            pack_squares(simd, &job.frame, samples, indices, (coords, stride))
        });
        for (i, &index) in indices.iter().enumerate() {
            let done = if i < turned.0 { turned.1 } else { 0 };
            for (d, &value) in samples.point(index as usize).iter().enumerate().skip(done) {
                coords[d * stride + i] = T::narrow(job.frame.place(value, d));
            }
        }
        for (w, plane) in weights.chunks_exact_mut(stride).enumerate() {
            let gain = weight_unit(job, w).recip();
            for (slot, &index) in plane.iter_mut().zip(indices) {
                *slot = T::narrow(
                    samples.weights.map_or(1.0, |_| samples.weight(index as usize, w) * gain),
                );
            }
            plane[len..].fill(T::default());
        }
        let mut norms = Vec::new();
        if !is_fused(job.sources, &job.options) {
            norms.resize(job.spans().count() * stride, T::default());
            dispatch!(job.options.isa, simd => vectorize!(simd, for (span, norms) in job.spans().zip(norms.chunks_exact_mut(stride)) {
                for plane in planes[span.start * stride..span.end * stride].chunks_exact(stride) {
                    norms.iter_mut().zip(&plane[..len]).for_each(|(norm, &x)| *norm += x * x);
                }
            }));
        }
        let count = job.options.offsets.len() / job.sources.len();
        let mut offsets = vec![T::default(); count * stride];
        for (factor, plane) in offsets.chunks_exact_mut(stride).enumerate() {
            for (slot, &index) in plane.iter_mut().zip(indices) {
                *slot = T::narrow(job.options.offsets[index as usize * count + factor]);
            }
        }
        let is_central = norms.iter().all(|norm| norm.widen() <= T::CENTRAL.widen());
        Self { len, stride, planes, norms, offsets, is_central }
    }

    /// Whether all points are so near the centre that dot products give accurate distances.
    pub fn is_central(&self) -> bool {
        self.is_central
    }

    /// The planes from `first` on.
    #[inline(always)]
    pub fn planes(&self, first: usize) -> &[T] {
        &self.planes[first * self.stride..]
    }
}

/// Packs the points and dimensions that fill whole squares of vectors, and returns their numbers.
fn pack_squares<S: Simd, T: Real>(
    simd: S,
    frame: &Frame,
    samples: Samples,
    indices: &[u32],
    (coords, stride): (&mut [T], usize),
) -> (usize, usize) {
    vectorize!(simd, {
        let lanes = lanes::<S, T>();
        let (len, dims) = (indices.len() / lanes * lanes, samples.dims / lanes * lanes);
        let mut rows = vec![T::default(); lanes * dims];
        for top in (0..if dims > 0 { len } else { 0 }).step_by(lanes) {
            for (row, &index) in rows.chunks_exact_mut(dims).zip(&indices[top..]) {
                for (slot, value) in row.iter_mut().zip(frame.placed(samples.point(index as usize)))
                {
                    *slot = T::narrow(value);
                }
            }
            for d in (0..dims).step_by(lanes) {
                let square = read_turned(simd, &rows[d..], dims);
                write::<S, T>(square, &mut coords[d * stride + top..], stride);
            }
        }
        (len, dims)
    })
}

/// Adds the fields of `members` that fill whole squares of vectors, and returns their numbers.
fn unpack_squares<S: Simd>(
    simd: S,
    (planes, stride): (&[f64], usize),
    (unit, factors): (f64, &[f64]),
    members: &[u32],
    (field, row_len): (&mut [f64], usize),
) -> (usize, usize) {
    vectorize!(simd, {
        let lanes = lanes::<S, f64>();
        let dims = factors.len() / lanes * lanes;
        for (top, members) in (0..).step_by(lanes).zip(members.chunks_exact(lanes)) {
            for d in (0..dims).step_by(lanes) {
                let square = read_turned(simd, &planes[d * stride + top..], stride);
                for (&sums, &index) in square.iter().zip(members) {
                    let at = index as usize * row_len + d;
                    let own = sums * splat(simd, unit) * load(simd, factors, d);
                    store::<S, f64>(load(simd, field, at) + own, field, at);
                }
            }
        }
        (members.len() / lanes * lanes, dims)
    })
}

/// The power of two that a column of weights is divided by, to keep it in the range of `f32`.
fn weight_unit(job: &Job, column: usize) -> f64 {
    const EXPONENT_BITS: u64 = 0x7FF << 52;
    f64::from_bits(job.frame.heaviest[column].max(f64::MIN_POSITIVE).to_bits() & EXPONENT_BITS)
}

/// A block's running sums, with its stride. Per weight: the potential's plane, then the field's.
pub type Totals = Aligned<f64>;

pub struct Cloud<T> {
    indices: Vec<u32>,
    pub blocks: Vec<Block<T>>,
    /// Present if the points are ordered in space.
    pub boxes: Option<Boxes>,
}

impl<T: Real> Cloud<T> {
    pub fn pack(job: &Job, samples: Samples, mut indices: Vec<u32>, layout: Layout) -> Self {
        if indices.is_empty() {
            return Self { indices, blocks: Vec::new(), boxes: None };
        }
        // A power of two of even blocks gives both sides of every split the same work.
        let grain = GRAIN_BYTES / size_of::<T>();
        let grains = indices.len().div_ceil(grain);
        let count = indices.len().div_ceil(layout.block).next_power_of_two().min(grains);
        let bounds: Vec<usize> =
            (0..=count).map(|b| (b * grains / count * grain).min(indices.len())).collect();
        if let Some(reach) = layout.reach {
            order::sort((samples, &job.frame), &mut indices, &bounds, reach, job.runner);
        }
        let blocks =
            map(bounds.windows(2), |run| Block::<T>::pack(job, samples, &indices[run[0]..run[1]]));
        let boxes = layout.reach.map(|_| {
            let ranges = map(&blocks, |block| {
                let range =
                    |d| order::range(block.planes(d)[..block.len].iter().map(|x| x.widen()));
                (0..samples.dims).map(range).collect::<Vec<_>>()
            });
            Boxes::new(&ranges.concat(), samples.dims)
        });
        Self { indices, blocks, boxes }
    }

    pub fn totals(&self, job: &Job) -> Vec<Totals> {
        let planes = job.sources.n_weights * (1 + job.field_dims());
        map(&self.blocks, |block| filled(0.0, planes * block.stride))
    }

    /// Adds `totals` to `sums`, in the caller's order and units.
    pub fn unpack(&self, job: &Job, totals: &[Totals], sums: &mut Sums) {
        let (n_weights, dims) = (job.sources.n_weights, job.field_dims());
        let factors = Vec::from_iter((0..dims).map(|d| job.frame.gradient_factor(d)));
        let mut indices = &self.indices[..];
        for (block, totals) in self.blocks.iter().zip(totals) {
            let members = indices.split_off(..block.len).unwrap_or_default();
            for (w, planes) in totals.chunks_exact((1 + dims) * block.stride).enumerate() {
                let unit = weight_unit(job, w);
                let turned = dispatch!(job.options.isa, simd => {
                    let field = (&mut sums.field[w * dims..], n_weights * dims);
                    let planes = (&planes[block.stride..], block.stride);
                    unpack_squares(simd, planes, (unit, &factors), members, field)
                });
                for (i, &index) in members.iter().enumerate() {
                    let row = index as usize * n_weights + w;
                    sums.potential[row] += planes[i] * unit;
                    for d in if i < turned.0 { turned.1 } else { 0 }..dims {
                        sums.field[row * dims + d] +=
                            planes[(1 + d) * block.stride + i] * unit * factors[d];
                    }
                }
            }
        }
    }
}
