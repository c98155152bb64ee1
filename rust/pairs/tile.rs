//! One pair of blocks: which sweeps it takes, and where their sums go.

use std::ops::Range;
use std::sync::Mutex;

use fearless_simd::Simd;

use super::cloud::Block;
use super::panel;
use super::sweep::{BOTH, BOTH_WEIGHTED, MAX_DIMS, MAX_ROWS, ROWS, Sides, Sweep, sweep};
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

pub struct Tiles<'a, T> {
    job: &'a Job<'a>,
    /// Scratch space that no thread is using.
    spare: Mutex<Vec<Aligned<T>>>,
}

impl<'a, T: Real> Tiles<'a, T> {
    pub fn new(job: &'a Job<'a>) -> Self {
        Self { job, spare: Mutex::default() }
    }

    pub fn add(&self, rows: &Block<T>, columns: &Block<T>, target: Target) {
        let job = self.job;
        let panels =
            if is_fused(job.sources, &job.options) { 0 } else { 1 + job.options.factors.len() };
        let sums_len = (1 + MAX_DIMS) * columns.stride;
        let panel_len = rows.len.next_multiple_of(MAX_ROWS) * columns.stride;
        let len = sums_len + panels * panel_len;
        let spare = self.spare.lock().unwrap().pop().filter(|spare| spare.len() >= len);
        let mut scratch = spare.unwrap_or_else(|| filled(T::default(), len));

        let (column_sums, panels) = scratch[..len].split_at_mut(sums_len);
        let weighted = job.sources.weights.is_some() || !job.options.factors.is_empty();
        let mut tile = Tile { job, rows, columns, target, column_sums };
        dispatch!(job.options.isa, simd => match tile.target {
            Target::Rows(_) => tile.add::<_, ROWS>(simd, panels),
            _ if weighted => tile.add::<_, BOTH_WEIGHTED>(simd, panels),
            _ => tile.add::<_, BOTH>(simd, panels),
        });
        self.spare.lock().unwrap().push(scratch);
    }
}

struct Tile<'a, 'b, T> {
    job: &'a Job<'a>,
    rows: &'a Block<T>,
    columns: &'a Block<T>,
    target: Target<'b>,
    /// One sweep's sums for the columns, in `T`, before they join the totals in `f64`.
    column_sums: &'a mut [T],
}

/// A sweep, compiled for what it computes.
type Kernel<S, T> = fn(S, Sweep<T>);

impl<T: Real> Tile<'_, '_, T> {
    fn add<S: Simd, const SIDES: Sides>(&mut self, simd: S, panels: &mut [T]) {
        let (dims, factors) = (self.job.sources.dims, self.job.options.factors);
        let (blocks, diagonal) = ((self.rows, self.columns), self.is_diagonal());
        let field = 0..self.job.field_dims();
        if panels.is_empty() {
            let kernel = match self.job.options.field {
                true => fused::<S, T, true, SIDES>(dims),
                false => fused::<S, T, false, SIDES>(dims),
            };
            self.sweep(simd, kernel, &[], 0, true, field);
        } else if factors.is_empty() {
            panel::fill::<S, T, false>(simd, blocks, diagonal, 0..dims, panels);
            self.sweep_panel::<S, SIDES>(simd, panels, true, field);
        } else {
            let (combined, singles) = panels.split_at_mut(panels.len() / (1 + factors.len()));
            let spans = factors.iter().scan(0, |end, size| {
                *end += size;
                Some(*end - size..*end)
            });
            for (span, single) in spans.clone().zip(singles.chunks_exact_mut(combined.len())) {
                panel::fill::<S, T, true>(simd, blocks, diagonal, span, single);
            }
            panel::combine(simd, singles, None, combined);
            self.sweep_panel::<S, SIDES>(simd, combined, true, 0..0);
            for (factor, span) in spans.enumerate().filter(|_| !field.is_empty()) {
                panel::combine(simd, singles, Some(factor), combined);
                self.sweep_panel::<S, SIDES>(simd, combined, false, span);
            }
        }
    }

    fn is_diagonal(&self) -> bool {
        matches!(self.target, Target::Diagonal(_))
    }

    /// Adds the field over `dims`, a few at a time, and the `potential` along with the first.
    fn sweep_panel<S: Simd, const SIDES: Sides>(
        &mut self,
        simd: S,
        panel: &[T],
        potential: bool,
        dims: Range<usize>,
    ) {
        for weight in 0..self.job.sources.n_weights {
            for first in (dims.start..dims.end.max(dims.start + 1)).step_by(MAX_DIMS) {
                let chunk = first..dims.end.min(first + MAX_DIMS);
                let potential = potential && first == dims.start;
                let kernel = match potential {
                    true => unfused::<S, T, true, SIDES>(chunk.len()),
                    false => unfused::<S, T, false, SIDES>(chunk.len()),
                };
                self.sweep(simd, kernel, panel, weight, potential, chunk);
            }
        }
    }

    fn sweep<S: Simd>(
        &mut self,
        simd: S,
        kernel: Kernel<S, T>,
        panel: &[T],
        weight: usize,
        potential: bool,
        field: Range<usize>,
    ) {
        let (rows, columns, diagonal) = (self.rows, self.columns, self.is_diagonal());
        let first_plane =
            weight * (1 + self.job.field_dims()) + if potential { 0 } else { 1 + field.start };
        let len = (usize::from(potential) + field.len()) * columns.stride;
        let (Target::Diagonal(totals) | Target::Both(totals, _) | Target::Rows(totals)) =
            &mut self.target;
        self.column_sums[..len].fill(T::default());
        kernel(
            simd,
            Sweep {
                rows,
                columns,
                diagonal,
                first_dim: field.start,
                weight_plane: self.job.sources.dims + weight,
                panel,
                row_sums: &mut totals[first_plane * rows.stride..],
                column_sums: self.column_sums,
            },
        );
        if let Target::Diagonal(totals) | Target::Both(_, totals) = &mut self.target {
            let totals = &mut totals[first_plane * columns.stride..][..len];
            vectorize!(
                simd,
                for (total, sum) in totals.iter_mut().zip(&*self.column_sums) {
                    *total += sum.widen();
                }
            );
        }
    }
}

fn fused<S: Simd, T: Real, const FIELD: bool, const SIDES: Sides>(dims: usize) -> Kernel<S, T> {
    match dims {
        1 => sweep::<S, T, 1, true, true, FIELD, SIDES>,
        2 => sweep::<S, T, 2, true, true, FIELD, SIDES>,
        3 => sweep::<S, T, 3, true, true, FIELD, SIDES>,
        _ => sweep::<S, T, 4, true, true, FIELD, SIDES>,
    }
}

fn unfused<S: Simd, T: Real, const POTENTIAL: bool, const SIDES: Sides>(
    dims: usize,
) -> Kernel<S, T> {
    match dims {
        0 => sweep::<S, T, 0, false, true, true, SIDES>,
        1 => sweep::<S, T, 1, false, POTENTIAL, true, SIDES>,
        2 => sweep::<S, T, 2, false, POTENTIAL, true, SIDES>,
        3 => sweep::<S, T, 3, false, POTENTIAL, true, SIDES>,
        _ => sweep::<S, T, 4, false, POTENTIAL, true, SIDES>,
    }
}
