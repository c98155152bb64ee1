//! The coordinates that all sums work in: centred, and scaled so that the kernel is `2^-d²`.

use std::f64::consts::{LN_2, LOG2_E};

use fearless_simd::Simd;

use crate::problem::{Error, Samples, require};
use crate::simd::{Isa, dispatch, vectorize};

/// A column no wider than this, once scaled, is centred on its midpoint. That keeps `f32`
/// coordinates within 2e-6, and saves ordinary data the search for a median.
const COMPACT: f64 = 80.0;
/// A median is taken over at most this many points.
const MEDIAN_SAMPLE: usize = 1023;
/// Scaled coordinates stay below these, and so well short of the padding at `Real::FAR`.
const DOUBLE_LIMIT: f64 = 1e300;
const SINGLE_LIMIT: f64 = 1e37;

pub struct Frame {
    pub centre: Vec<f64>,
    pub scale: Vec<f64>,
    /// The largest scaled coordinate, in magnitude.
    extent: f64,
    /// The largest magnitude in each column of weights.
    pub heaviest: Vec<f64>,
}

impl Frame {
    pub fn new(
        points: Samples,
        at: Option<Samples>,
        width: &[f64],
        isa: Isa,
    ) -> Result<Self, Error> {
        let column_ranges = |table, columns| dispatch!(isa, simd => vectorize!(simd, column_ranges(table, columns)));
        let scale: Vec<f64> = width.iter().map(|width| (LOG2_E / 2.0).sqrt() / width).collect();
        let usable = scale.iter().all(|&scale| scale > 0.0 && scale < DOUBLE_LIMIT);
        require(usable, "the kernel size must be finite and above 1e-300")?;

        let mut ranges = column_ranges(points.coords, points.dims)?;
        if let Some(at) = at {
            for (range, other) in ranges.iter_mut().zip(column_ranges(at.coords, at.dims)?) {
                *range = (range.0.min(other.0), range.1.max(other.1));
            }
        }
        let mut extent = 0.0f64;
        let mut centre = Vec::with_capacity(points.dims);
        for (d, &(low, high)) in ranges.iter().enumerate() {
            let compact = (high - low) * scale[d] <= COMPACT;
            centre.push(if compact { low + (high - low) / 2.0 } else { median(points, d) });
            extent = extent.max((high - centre[d]).max(centre[d] - low) * scale[d]);
        }
        require(extent < DOUBLE_LIMIT, "the samples span more than 1e300 kernel sizes")?;

        let heaviest = match points.weights {
            Some(weights) => {
                let ranges = column_ranges(weights, points.n_weights)?;
                ranges.iter().map(|&(low, high)| high.max(-low)).collect()
            }
            None => vec![1.0],
        };
        Ok(Self { centre, scale, extent, heaviest })
    }

    pub fn fits_single(&self) -> bool {
        self.extent < SINGLE_LIMIT
    }

    #[inline(always)]
    pub fn place(&self, value: f64, dim: usize) -> f64 {
        (value - self.centre[dim]) * self.scale[dim]
    }

    /// `place` of each coordinate.
    #[inline(always)]
    pub fn placed(&self, point: &[f64]) -> impl Iterator<Item = f64> {
        let columns = point.iter().zip(&self.centre).zip(&self.scale);
        columns.map(|((value, centre), scale)| (value - centre) * scale)
    }

    /// Turns `Σ k · (target - source)` in this frame into a gradient in the caller's units.
    #[inline(always)]
    pub fn gradient_factor(&self, dim: usize) -> f64 {
        -2.0 * LN_2 * self.scale[dim]
    }

    /// The largest magnitude among all weights.
    pub fn heaviest_weight(&self) -> f64 {
        self.heaviest.iter().copied().fold(0.0, f64::max)
    }
}

/// The least and greatest value of each column of a row-major table.
#[inline(always)]
fn column_ranges(table: &[f64], columns: usize) -> Result<Vec<(f64, f64)>, Error> {
    // Several rows side by side give the compiler a loop long enough to vectorise.
    let width = if table.len() < 1024 { columns } else { columns * (128 / columns).max(1) };
    let mut low = vec![f64::INFINITY; width];
    let mut high = vec![f64::NEG_INFINITY; width];
    let mut finite = true;
    for rows in table.chunks(width) {
        for ((low, high), &value) in low.iter_mut().zip(&mut high).zip(rows) {
            *low = if value < *low { value } else { *low };
            *high = if value > *high { value } else { *high };
            finite &= value.abs() <= f64::MAX;
        }
    }
    require(finite, "points and weights must be finite")?;
    let range = |column: usize| {
        let lanes = (column..width).step_by(columns);
        lanes.fold((low[column], high[column]), |(a, b), i| (a.min(low[i]), b.max(high[i])))
    };
    Ok((0..columns).map(range).collect())
}

fn median(points: Samples, dim: usize) -> f64 {
    let rows = spread_sample(points.len(), MEDIAN_SAMPLE);
    let mut values: Vec<f64> = rows.map(|row| points.point(row)[dim]).collect();
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}

/// All of `0..len` if `count` allows, else `count` indices spread evenly over it.
///
/// Steps of the golden ratio, unlike a fixed stride, fall in with no period of the data.
pub fn spread_sample(len: usize, count: usize) -> impl Iterator<Item = usize> {
    const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;
    (0..len.min(count)).map(move |i| {
        let fraction = u128::from((i as u64).wrapping_mul(GOLDEN));
        if len <= count { i } else { ((fraction * len as u128) >> 64) as usize }
    })
}
