//! Weighted sums over boxes, at a cost that does not depend on their size.

use std::ops::Range;

use fearless_simd::Simd;

use super::{Image, accumulate};
use crate::simd::{Isa, dispatch, vectorize};

/// One box of a stencil.
pub struct Zone {
    /// The columns of the result that it adds to, so that a stencil can change across the image.
    pub columns: Range<usize>,
    /// The columns that it covers, counted from the result's.
    pub offsets: Range<isize>,
    pub weight: f64,
}

/// Adds to `sums` each zone's weighted sum over the rows within `reach`. Outside the image is 0.
pub fn box_sums(image: Image, reach: usize, zones: &[Zone], isa: Isa, sums: &mut [f32]) {
    dispatch!(isa, simd => vectorize!(simd, slide(image, reach, zones, sums)));
}

#[inline(always)]
fn slide(image: Image, reach: usize, zones: &[Zone], sums: &mut [f32]) {
    let (height, width) = (image.height(), image.width);
    let reach = reach.min(height);
    let ends = zones.iter().flat_map(|zone| [zone.offsets.start, zone.offsets.end]);
    let margin = ends.map(isize::unsigned_abs).max().unwrap_or(0).min(width);
    let place = |offset: isize| margin.saturating_add_signed(offset).min(2 * margin);

    let mut columns = vec![0.0; width];
    let mut totals = vec![0.0; width + 2 * margin + 1];
    for entering in 0..height + reach {
        if entering < height {
            add(image.row(entering), 1.0, &mut columns);
        }
        let Some(row) = entering.checked_sub(reach) else { continue };
        accumulate(&columns, &mut totals[margin..]);
        let whole = totals[margin + width];
        totals[margin + width..].fill(whole);
        for zone in zones {
            let (start, end) = (zone.columns.start.min(width), zone.columns.end.min(width));
            let out = &mut sums[row * width..][start..end.max(start)];
            let before = &totals[start + place(zone.offsets.start)..];
            let after = &totals[start + place(zone.offsets.end)..];
            for ((sum, after), before) in out.iter_mut().zip(after).zip(before) {
                *sum += (zone.weight * (after - before)) as f32;
            }
        }
        if let Some(leaving) = row.checked_sub(reach) {
            add(image.row(leaving), -1.0, &mut columns);
        }
    }
}

#[inline(always)]
fn add(row: &[f32], sign: f64, columns: &mut [f64]) {
    for (column, &value) in columns.iter_mut().zip(row) {
        *column += sign * f64::from(value);
    }
}
