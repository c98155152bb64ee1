//! Sums pair by pair, in tiles that fit the cache.
//!
//! A [`Cloud`] packs points into blocks. `schedule` walks over pairs of blocks, `tile` adds one
//! pair's sums: in one `sweep` for few dimensions, and otherwise as a `panel` of kernel values
//! and its `product` with the points.

mod cloud;
mod panel;
mod product;
mod schedule;
mod sweep;
mod tile;
mod turn;

pub use tile::is_fused;

use cloud::Cloud;
use schedule::Schedule;

use crate::exp2::Real;
use crate::plan::direct_nanos;
use crate::problem::{Job, Samples, Sums};

/// How points are packed, and which tiles are skipped.
#[derive(Clone, Copy)]
pub struct Layout {
    /// The most points in a block.
    pub block: usize,
    /// If given, points are ordered in space, and tiles farther apart than this are skipped.
    pub reach: Option<f64>,
}

/// The indices of the points that the lattice leaves to pairs.
#[derive(Default)]
pub struct Leftover {
    /// Those that are not on the lattice.
    pub sparse: Vec<u32>,
    /// Those that are, but may be within reach of one that is not.
    pub border: Vec<u32>,
}

/// Adds the sums over all pairs to `sums`, and returns the bound on what was dropped.
pub fn solve(job: &Job, layout: Layout, sums: Sums) -> f64 {
    let divide = job.options.divide;
    let all = |samples: Samples| Leftover {
        sparse: (divide as u32..samples.len() as u32).collect(),
        border: (0..divide as u32).collect(),
    };
    // One tile is one thread's work, and is soon over.
    let nanos = if job.is_one_tile(layout.block) { 0.0 } else { direct_nanos(job) };
    job.runner
        .run(nanos, || solve_leftover(job, layout, all(job.sources), job.targets.map(all), sums))
}

/// Like [`solve`], over the pairs that have at least one sparse point.
pub fn solve_leftover(
    job: &Job,
    layout: Layout,
    sources: Leftover,
    targets: Option<Leftover>,
    sums: Sums,
) -> f64 {
    let solve = if job.options.single { solve_in::<f32> } else { solve_in::<f64> };
    solve(job, layout, sources, targets, sums)
}

fn solve_in<T: Real>(
    job: &Job,
    layout: Layout,
    sources: Leftover,
    targets: Option<Leftover>,
    mut sums: Sums,
) -> f64 {
    let schedule = Schedule::new(job, layout);
    let pack = |samples, part: Leftover| {
        [part.sparse, part.border].map(|indices| Cloud::<T>::pack(job, samples, indices, layout))
    };
    let [sparse, border] = pack(job.sources, sources);
    if let Some(targets) = targets {
        let [at_sparse, at_border] = pack(job.at(), targets);
        for (at, sources) in [(at_sparse, &[&sparse, &border][..]), (at_border, &[&sparse])] {
            let mut totals = at.totals(job);
            sources.iter().for_each(|sources| schedule.onto(&at, &mut totals, sources));
            at.unpack(job, &totals, &mut sums);
        }
    } else {
        let (mut sparse_totals, mut border_totals) = (sparse.totals(job), border.totals(job));
        if job.options.divide == 0 {
            schedule.within(&sparse, &mut sparse_totals);
        }
        schedule.between(&sparse, &mut sparse_totals, &border, &mut border_totals);
        sparse.unpack(job, &sparse_totals, &mut sums);
        border.unpack(job, &border_totals, &mut sums);
    }
    let cutoff = layout.reach.map_or(f64::INFINITY, |reach| reach * reach).min(T::CUTOFF.widen());
    (-cutoff).exp2() * job.sources.len() as f64 * job.frame.heaviest_weight()
}
