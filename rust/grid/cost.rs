//! Which tiles are cheaper on the lattice than pair by pair, in the units of `plan`.

use rustc_hash::FxHashMap;

use super::basis::{PATCH, SIDE, WINDOW};
use super::census::{Census, locate};
use crate::frame::spread_sample;
use crate::plan::{NARROW_BLOCK, pair_nanos, slowdown, sort_nanos};
use crate::problem::Job;

/// One multiply-add, when eight lanes do two per cycle.
const FLOP_NANOS: f64 = 0.019;
/// Locating a point, sorting it and moving its sums.
const POINT_NANOS: f64 = 8.0;
const CELL_NANOS: f64 = 70.0;
const TILE_NANOS: f64 = 300.0;
const SETUP_NANOS: f64 = 2500.0;
/// Along each axis, the share of three tiles that lies within the kernel's reach.
const WITHIN_REACH: f64 = 0.78;
/// Clearing and copying one node of a patch.
const NODE_NANOS: f64 = 0.8;
/// Tiles with fewer points are not counted as anyone's neighbours, which spares lone points
/// the search for theirs.
const FEW: usize = 4;
/// How many of the fullest tiles are gridded, whatever they cost, when the grid is asked for.
const FORCED_TILES: usize = 8;

pub struct Costs<'a, const M: usize> {
    job: &'a Job<'a>,
    terms: f64,
    /// What a pair of points in adjoining tiles costs, on average.
    pair: f64,
    /// What a point costs by pairs before it has any neighbours.
    lone_point: f64,
}

impl<'a, const M: usize> Costs<'a, M> {
    pub fn new(job: &'a Job<'a>, terms: usize) -> Self {
        let pair = pair_nanos(job.sources, &job.options);
        let sort = sort_nanos(job.sources.len() as f64, M, NARROW_BLOCK);
        Self {
            job,
            terms: terms as f64,
            pair: pair * WITHIN_REACH.powi(M as i32),
            lone_point: sort + (0.5 + M as f64) * NARROW_BLOCK as f64 * pair,
        }
    }

    pub fn census(&self) -> f64 {
        POINT_NANOS * (self.job.sources.len() + self.job.targets.map_or(0, |at| at.len())) as f64
    }

    /// Taking one tile's `points`, in so many `cells`, to the lattice or back.
    fn transform(&self, points: f64, cells: f64, back: bool) -> f64 {
        if points == 0.0 {
            return 0.0;
        }
        let job = self.job;
        let passes = if back && job.options.field { 2.0 } else { 1.0 };
        let mut flops = (points + 4.0 * cells) * passes * self.terms.powi(M as i32);
        for axis in 1..=M as i32 {
            let products = cells.min((SIDE as f64).powi(axis));
            flops += products
                * self.terms.powi(axis)
                * WINDOW as f64
                * (PATCH as f64).powi(M as i32 - axis);
        }
        let upkeep = points * POINT_NANOS
            + cells * CELL_NANOS
            + TILE_NANOS
            + NODE_NANOS * (PATCH as f64).powi(M as i32);
        (flops * FLOP_NANOS * slowdown(&job.options) + upkeep) * job.sources.n_weights as f64
    }

    /// Whether a small sample suggests that a census is worth taking.
    pub fn is_promising(&self, budget: f64) -> bool {
        let (sources, targets) = (self.job.sources, self.job.at());
        let floor = self.transform(sources.len() as f64, 1.0, false)
            + self.transform(targets.len() as f64, 1.0, true);
        if SETUP_NANOS + floor > budget {
            return false;
        }
        // Counting pairs that share a tile finds even a small clump in a sample of this size.
        let (mut shared, mut sampled) = (0.0, 0.0);
        let mut counts = FxHashMap::default();
        for index in spread_sample(sources.len(), 3 * sources.len().isqrt()) {
            let count =
                counts.entry(locate::<M>(&self.job.frame, sources.point(index)).0).or_insert(0.0);
            (shared, sampled) = (shared + *count, sampled + 1.0);
            *count += 1.0;
        }
        let crowd = 1.0 + sources.len() as f64 * 2.0 * shared / (sampled * sampled);
        let visitors = crowd * targets.len() as f64 / sources.len() as f64;
        let by_pairs = crowd.max(visitors) * self.lone_point
            + crowd * visitors * 3f64.powi(M as i32) / 2.0 * self.pair;
        self.transform(crowd, 1.0, false) + self.transform(visitors, 1.0, true) < by_pairs
    }

    /// For each tile whether to grid it, the cost of the whole, and the cost with no lattice.
    pub fn choose(&self, census: &Census<M>, forced: bool) -> (Vec<bool>, f64, f64) {
        let targets = usize::from(census.targets.is_some());
        let counts =
            |tile: usize| [0, targets].map(|set| census.tiles[tile].sets[set].points as f64);
        let size =
            |tile: usize| census.tiles[tile].sets.iter().map(|set| set.points).sum::<usize>();
        let tiles = 0..census.tiles.len();

        let mut nearby = vec![[0.0; 2]; tiles.len()];
        for tile in tiles.clone().filter(|&tile| size(tile) >= FEW) {
            for other in census.around(tile) {
                nearby[other] = [0, 1].map(|set| nearby[other][set] + counts(tile)[set]);
            }
        }
        let mut fullest: Vec<usize> = if forced { tiles.clone().collect() } else { Vec::new() };
        fullest.sort_by_key(|&tile| std::cmp::Reverse(size(tile)));
        fullest.truncate(FORCED_TILES);

        let (mut total, mut without) = (SETUP_NANOS, 0.0);
        let gridded = tiles.map(|index| {
            let (tile, [sources, visitors], [near_sources, near_visitors]) =
                (&census.tiles[index], counts(index), nearby[index]);
            let on_lattice = self.transform(sources, tile.sets[0].cells() as f64, false)
                + self.transform(visitors, tile.sets[targets].cells() as f64, true);
            // A sparse tile also draws its neighbours' points into the pair sums.
            let drawn = (near_sources + near_visitors) / 2.0 / 3f64.powi(M as i32 - 1);
            let own = size(index) as f64 * self.lone_point
                + (visitors * near_sources + sources * near_visitors) / 4.0 * self.pair;
            let by_pairs = own + drawn * self.lone_point;
            without += own;
            let gridded = !tile.is_remote() && (on_lattice < by_pairs || fullest.contains(&index));
            total += if gridded { on_lattice } else { by_pairs };
            gridded
        });
        (gridded.collect(), total, without)
    }
}
