//! One pair of blocks: how its sums are taken, and where they go.

use std::any::Any;
use std::cell::Cell;
use std::ops::Range;

use fearless_simd::Simd;

use super::cloud::Block;
use super::panel::{self, DOTS, GAPS, MINUS_ONE, ROW_GRAIN};
use super::product::{MAX_PLANES, Product};
use super::sweep::{BOTH, BOTH_WEIGHTED, MAX_DIMS, ROWS, Sides, Sweep, sweep};
use crate::exp2::Real;
use crate::problem::{Job, Options, Samples};
use crate::simd::{Aligned, dispatch, filled, vectorize};

/// Whether a single sweep does a whole tile, with no panel in between.
pub fn is_fused(sources: Samples, options: &Options) -> bool {
    sources.dims <= MAX_DIMS && sources.n_weights == 1 && options.factors.is_empty()
}

/// The totals that a tile adds to.
pub enum Target<'a> {
    /// A block with itself.
    Diagonal(&'a mut [f64]),
    /// The rows', then the columns'.
    Both(&'a mut [f64], &'a mut [f64]),
    Rows(&'a mut [f64]),
}

thread_local! {
    /// A megabyte or so, which takes as long to clear as a small batch takes to sum.
    static SCRATCH: Cell<Option<Box<dyn Any>>> = const { Cell::new(None) };
}

/// Adds the sums of the pairs between two blocks to `target`.
pub fn add<T: Real>(job: &Job, rows: &Block<T>, columns: &Block<T>, target: Target) {
    let stride = rows.stride.max(columns.stride);
    let is_fused = is_fused(job.sources, &job.options);
    let panel_len = rows.len.max(columns.len).next_multiple_of(ROW_GRAIN) * stride;
    let len = match is_fused {
        true => (1 + MAX_DIMS) * stride,
        false => 2 * MAX_PLANES * stride + (2 + job.options.factors.len()) * panel_len,
    };
    let kept = SCRATCH.take().and_then(|kept| kept.downcast::<Aligned<T>>().ok());
    let kept = kept.filter(|kept| kept.len() >= len);
    let mut scratch = kept.unwrap_or_else(|| Box::new(filled(T::default(), len)));

    let mut tile = Tile { job, rows, columns, target };
    dispatch!(job.options.isa, simd => match tile.target {
        _ if !is_fused => tile.by_panel(simd, panel_len, &mut scratch),
        Target::Rows(_) => tile.fused::<_, ROWS>(simd, &mut scratch),
        _ if job.sources.weights.is_some() => tile.fused::<_, BOTH_WEIGHTED>(simd, &mut scratch),
        _ => tile.fused::<_, BOTH>(simd, &mut scratch),
    });
    SCRATCH.set(Some(scratch));
}

struct Tile<'a, 'b, T> {
    job: &'a Job<'a>,
    rows: &'a Block<T>,
    columns: &'a Block<T>,
    target: Target<'b>,
}

impl<T: Real> Tile<'_, '_, T> {
    /// The columns' sums are taken in `T`, in `scratch`, before they join the totals in `f64`.
    fn fused<S: Simd, const SIDES: Sides>(&mut self, simd: S, scratch: &mut [T]) {
        let (rows, columns, diagonal) = (self.rows, self.columns, self.is_diagonal());
        let (Target::Diagonal(row_sums) | Target::Both(row_sums, _) | Target::Rows(row_sums)) =
            &mut self.target;
        let column_sums = &mut scratch[..(1 + self.job.field_dims()) * columns.stride];
        column_sums.fill(T::default());
        let kernel = match self.job.options.field {
            true => compiled::<S, T, true, SIDES>(self.job.sources.dims),
            false => compiled::<S, T, false, SIDES>(self.job.sources.dims),
        };
        kernel(simd, Sweep { rows, columns, diagonal, row_sums, column_sums });
        if let Target::Diagonal(totals) | Target::Both(_, totals) = &mut self.target {
            vectorize!(
                simd,
                for (total, sum) in totals.iter_mut().zip(&*column_sums) {
                    *total += sum.widen();
                }
            );
        }
    }

    fn is_diagonal(&self) -> bool {
        matches!(self.target, Target::Diagonal(_))
    }

    /// The panel has a column for each of the tile's rows, which is all that one side needs.
    fn by_panel<S: Simd>(&mut self, simd: S, panel_len: usize, scratch: &mut [T]) {
        let (job, blocks) = (self.job, (self.columns, self.rows));
        let (panel, scratch) = scratch.split_at_mut(panel_len);
        let (singles, scratch) = scratch.split_at_mut(job.options.factors.len() * panel_len);
        let fill = match self.rows.is_central() && self.columns.is_central() {
            _ if job.options.is_minus_one() => panel::fill::<S, T, MINUS_ONE>,
            true => panel::fill::<S, T, DOTS>,
            false => panel::fill::<S, T, GAPS>,
        };
        if singles.is_empty() {
            fill(simd, blocks, (0, 0..job.sources.dims), panel);
            return self.multiply(simd, panel, true, 0..job.field_dims(), scratch);
        }
        for (span, single) in job.spans().enumerate().zip(singles.chunks_exact_mut(panel_len)) {
            fill(simd, blocks, span, single);
        }
        let combine = |factor, panel: &mut [T]| match job.options.is_minus_one() {
            true => panel::combine(simd, singles, factor, panel),
            false => panel::blend(simd, blocks, singles, factor, panel),
        };
        combine(None, panel);
        self.multiply(simd, panel, true, 0..0, scratch);
        for (factor, span) in job.spans().enumerate().filter(|_| job.options.field) {
            combine(Some(factor), panel);
            self.multiply(simd, panel, false, span, scratch);
        }
    }

    /// Adds the field over `dims`, and the `potential`, to each side that receives them.
    fn multiply<S: Simd>(
        &mut self,
        simd: S,
        panel: &mut [T],
        potential: bool,
        dims: Range<usize>,
        scratch: &mut [T],
    ) {
        let (job, rows, columns) = (self.job, self.rows, self.columns);
        let (turned, scratch) = scratch.split_at_mut(panel.len());
        if self.is_diagonal() {
            panel.iter_mut().step_by(rows.stride + 1).for_each(|own| *own = T::default());
        }
        let (Target::Diagonal(totals) | Target::Both(totals, _) | Target::Rows(totals)) =
            &mut self.target;
        let product = Product { job, sources: columns, targets: rows, panel, totals };
        product.add(simd, potential, dims.clone(), scratch);
        if let Target::Both(_, totals) = &mut self.target {
            panel::transpose(simd, (columns, rows), panel, turned);
            let product = Product { job, sources: rows, targets: columns, panel: turned, totals };
            product.add(simd, potential, dims, scratch);
        }
    }
}

fn compiled<S: Simd, T: Real, const FIELD: bool, const SIDES: Sides>(
    dims: usize,
) -> fn(S, Sweep<T>) {
    match dims {
        1 => sweep::<S, T, 1, FIELD, SIDES>,
        2 => sweep::<S, T, 2, FIELD, SIDES>,
        3 => sweep::<S, T, 3, FIELD, SIDES>,
        _ => sweep::<S, T, 4, FIELD, SIDES>,
    }
}
