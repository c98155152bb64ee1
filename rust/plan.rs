//! Choosing a method by its estimated cost.
//!
//! The estimates are nanoseconds on one core, fitted to an AVX-512 processor. They depend on the
//! problem and the vector width alone, never on a clock or the thread count, so the choice and
//! with it every bit of the result can be repeated.

use crate::frame::spread_sample;
use crate::grid::{self, Grid};
use crate::order::range;
use crate::pairs::{Layout, is_fused};
use crate::problem::{Job, Method, Options, Samples};

/// Below this cost of all pairs, looking for a better method costs more than it can save.
const TRIVIAL_NANOS: f64 = 6e3;
/// Ordering is tried whenever it costs less than this share of all pairs and some are out of
/// reach: across several axes at once, more tiles are skipped than any one axis shows.
const CHEAP_SORT: f64 = 0.08;
/// The block size when few tiles survive: smaller blocks fit the reach more closely.
pub const NARROW_BLOCK: usize = 64;
/// What finishing a row of a tile costs, in pairs.
const ROW_OVERHEAD: f64 = 24.0;

pub enum Plan {
    Pairs(Layout),
    Grid(Box<dyn Grid>),
}

impl Plan {
    pub fn choose(job: &Job) -> Self {
        let direct = Layout { block: widest_block(job), reach: None };
        let cost = direct_nanos(job);
        match job.options.method {
            _ if !job.options.factors.is_empty() => Self::Pairs(direct),
            Method::Direct => Self::Pairs(direct),
            Method::Neighbors => Self::Pairs(neighbors(job).0),
            Method::Grid => grid::plan(job, None).map_or(Self::Pairs(direct), Self::Grid),
            Method::Auto if cost < TRIVIAL_NANOS => Self::Pairs(direct),
            // Past the grid's columns, one tile has nothing to skip.
            Method::Auto if job.sources.dims > 3 && job.is_one_tile(direct.block) => {
                Self::Pairs(direct)
            }
            Method::Auto => {
                let grid = (job.options.divide == 0).then(|| grid::plan(job, Some(cost)));
                grid.flatten().map(Self::Grid).unwrap_or_else(|| {
                    let (layout, pays) = neighbors(job);
                    Self::Pairs(if pays { layout } else { direct })
                })
            }
        }
    }

    pub fn method(&self) -> Method {
        match self {
            Self::Pairs(Layout { reach: None, .. }) => Method::Direct,
            Self::Pairs(_) => Method::Neighbors,
            Self::Grid(_) => Method::Grid,
        }
    }
}

/// The largest block whose tile stays in cache.
fn widest_block(job: &Job) -> usize {
    let doubles = match job.sources.dims {
        _ if is_fused(job.sources, &job.options) => 512,
        _ => 192,
    };
    if job.options.single { 2 * doubles } else { doubles }
}

/// How much longer arithmetic takes than with eight lanes.
pub fn slowdown(options: &Options) -> f64 {
    8.0 / options.isa.lanes() as f64
}

pub fn pair_nanos(sources: Samples, options: &Options) -> f64 {
    let (dims, weights) = (sources.dims as f64, sources.n_weights as f64);
    let field = if options.field { dims } else { 0.0 };
    let nanos = match is_fused(sources, options) {
        true => 0.17 + 0.035 * dims + 0.06 * field,
        false => 0.42 + 0.023 * dims + 0.045 * weights * (1.0 + field),
    };
    nanos * slowdown(options) * if options.single { 0.5 } else { 1.0 }
}

pub fn direct_nanos(job: &Job) -> f64 {
    let sources = job.sources.len() as f64;
    let pairs = match (job.targets, job.options.divide as f64) {
        (Some(targets), _) => sources * targets.len() as f64,
        (None, 0.0) => sources * sources / 2.0,
        (None, before) => before * (sources - before),
    };
    pairs * pair_nanos(job.sources, &job.options)
}

/// The distance beyond which all points together add less than the tolerance to a self-pair.
pub fn reach(job: &Job) -> f64 {
    // The field's terms are larger than the potential's by up to twice the distance.
    const FIELD_MARGIN: f64 = 16.0;
    (FIELD_MARGIN * job.sources.len() as f64 / job.options.tolerance).log2().sqrt()
}

/// What it costs to put each of `count` points in order.
pub fn sort_nanos(count: f64, dims: usize, block: usize) -> f64 {
    let level = 2.5 + 1.5 * dims.min(8) as f64;
    level * (1.0 + (count / block as f64).max(1.0).log2())
}

/// The best layout for skipping tiles, and whether it promises to beat visiting them all.
fn neighbors(job: &Job) -> (Layout, bool) {
    let (reach, direct) = (reach(job), direct_nanos(job));
    let points = (job.sources.len() + job.targets.map_or(0, |targets| targets.len())) as f64;
    let near = near_shares(job, reach);
    let sorting = |block| points * sort_nanos(points, job.sources.dims, block);
    let estimate = |block: usize| {
        // Follow `order::sort`: each axis in turn is cut into slabs as thick as the reach.
        let mut leaves = (job.sources.len().min(job.at().len()) as f64 / block as f64).max(1.0);
        let mut share = 1.0 + ROW_OVERHEAD / block as f64;
        for &near in &near {
            let slabs = leaves.min(2.0 / near);
            share *= (near + 2.0 / slabs).min(1.0);
            leaves /= slabs;
        }
        (Layout { block, reach: Some(reach) }, sorting(block) + share * direct)
    };
    let candidates = [NARROW_BLOCK, 2 * NARROW_BLOCK, widest_block(job)].map(estimate);
    let (layout, nanos) = candidates.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
    let cheap = sorting(layout.block) < CHEAP_SORT * direct && near.iter().any(|&near| near < 0.9);
    (layout, cheap || nanos < direct)
}

/// For each axis, widest first, the share of sampled pairs within `reach` along it.
fn near_shares(job: &Job, reach: f64) -> Vec<f64> {
    let (sources, targets) = (job.sources, job.at());
    let count = (sources.len().min(targets.len()) / 16).clamp(1, 1024);
    let rows = spread_sample(targets.len(), count);
    let pairs: Vec<_> =
        rows.zip(spread_sample(sources.len(), 2 * count).skip(count / 2 + 1)).collect();
    let axis = |d: usize| {
        let gaps = pairs
            .iter()
            .map(|&(i, j)| (targets.point(i)[d] - sources.point(j)[d]).abs() * job.frame.scale[d]);
        let near = gaps.clone().filter(|&gap| gap < reach).count();
        (range(gaps).1, (near as f64 + 0.1) / (pairs.len() as f64 + 0.1))
    };
    let mut axes: Vec<_> = (0..sources.dims).map(axis).collect();
    axes.sort_by(|a, b| b.0.total_cmp(&a.0));
    axes.into_iter().map(|(_, near)| near).collect()
}
