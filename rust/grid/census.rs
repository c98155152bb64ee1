//! Which tile and cell each point is in. Only occupied tiles are ever stored.

use rustc_hash::FxHashMap;

use super::basis::{CELL, SIDE};
use crate::frame::Frame;
use crate::groups::counting_sort;
use crate::pairs::Leftover;
use crate::pool::map;
use crate::problem::{Job, Samples};
use crate::simd::{dispatch, vectorize};
use fearless_simd::Simd;

/// A tile's position.
pub type Key<const M: usize> = [i64; M];

/// Points are counted in slabs of this many, each with a table of its own.
const SLAB: usize = 1 << 14;
/// Points are sorted by cell only within chunks, which keeps the work in cache. A chunk has this
/// many points for each occupied cell, since each chunk pays for its cells again.
const POINTS_PER_CELL: usize = 192;
/// Cell numbers are clamped to this, beyond which a cell's centre would not be exact.
const LAST_CELL: f64 = (1u64 << 46) as f64;
/// Added to cell numbers to put the frame's centre in the middle of a tile.
const SHIFT: i64 = SIDE as i64 / 2;

/// The tile of `point`, and its cell there in row-major order.
#[inline(always)]
pub fn locate<const M: usize>(frame: &Frame, point: &[f64]) -> (Key<M>, usize) {
    let (mut key, mut cell) = ([0; M], 0);
    for d in 0..M {
        let number = (frame.place(point[d], d) * CELL.recip()).floor().clamp(-LAST_CELL, LAST_CELL)
            as i64
            + SHIFT;
        key[d] = number.div_euclid(SIDE as i64);
        cell = cell * SIDE + (number - key[d] * SIDE as i64) as usize;
    }
    (key, cell)
}

/// The points of one set in one tile.
#[derive(Clone, Copy, Default)]
pub struct Occupancy {
    pub points: usize,
    cells: [u64; 4],
}

impl Occupancy {
    pub fn cells(&self) -> usize {
        self.cells.iter().map(|bits| bits.count_ones() as usize).sum()
    }
}

pub struct Tile<const M: usize> {
    pub key: Key<M>,
    /// The sources', then the targets' if they are a separate set.
    pub sets: [Occupancy; 2],
}

impl<const M: usize> Tile<M> {
    /// Whether it holds clamped points, and so cannot be gridded.
    pub fn is_remote(&self) -> bool {
        self.key.iter().any(|key| key.abs() >= LAST_CELL as i64 / SIDE as i64 - 1)
    }
}

pub struct Slab {
    /// For each point, its tile's place in `tiles` above the eight bits of its cell.
    codes: Vec<u32>,
    /// Indices into the census's tiles.
    tiles: Vec<usize>,
}

/// How a tile's points are summed.
#[derive(Clone, Copy)]
pub enum Role {
    Sparse,
    /// On the lattice, as the `rank`-th such tile; a `border` tile adjoins a sparse one.
    Gridded {
        rank: usize,
        border: bool,
    },
}

#[derive(Default)]
pub struct Census<const M: usize> {
    pub tiles: Vec<Tile<M>>,
    index: FxHashMap<Key<M>, usize>,
    pub sources: Vec<Slab>,
    pub targets: Option<Vec<Slab>>,
}

impl<const M: usize> Census<M> {
    pub fn take(job: &Job) -> Self {
        let mut census = Self::default();
        census.sources = census.count(job, job.sources, 0);
        census.targets = job.targets.map(|targets| census.count(job, targets, 1));
        census
    }

    fn count(&mut self, job: &Job, samples: Samples, set: usize) -> Vec<Slab> {
        let counted = map(
            samples.coords.chunks(SLAB * M),
            |coords| dispatch!(job.options.isa, simd => vectorize!(simd, count_slab::<M>(&job.frame, coords))),
        );
        let mut merge = |(key, found): (Key<M>, Occupancy)| {
            let tile = *self.index.entry(key).or_insert_with(|| {
                self.tiles.push(Tile { key, sets: Default::default() });
                self.tiles.len() - 1
            });
            let total = &mut self.tiles[tile].sets[set];
            total.points += found.points;
            total.cells.iter_mut().zip(found.cells).for_each(|(bits, more)| *bits |= more);
            tile
        };
        let slab = |(codes, tiles): (_, Vec<_>)| Slab {
            codes,
            tiles: tiles.into_iter().map(&mut merge).collect(),
        };
        counted.into_iter().map(slab).collect()
    }

    /// The occupied tiles that touch `tile`, and itself.
    pub fn around(&self, tile: usize) -> impl Iterator<Item = usize> {
        let key = self.tiles[tile].key;
        (0..3i64.pow(M as u32)).filter_map(move |step| {
            let neighbor: Key<M> =
                std::array::from_fn(|d| key[d] + step / 3i64.pow(d as u32) % 3 - 1);
            self.index.get(&neighbor).copied()
        })
    }

    pub fn roles(&self, gridded: &[bool]) -> Vec<Role> {
        let mut roles = vec![Role::Sparse; gridded.len()];
        for (rank, tile) in (0..gridded.len()).filter(|&tile| gridded[tile]).enumerate() {
            roles[tile] =
                Role::Gridded { rank, border: self.around(tile).any(|other| !gridded[other]) };
        }
        roles
    }

    /// Sorts the points of `slabs`, which are `samples`, by gridded tile and cell.
    pub fn chunks<'a>(
        &self,
        slabs: &[Slab],
        samples: Samples<'a>,
        roles: &[Role],
    ) -> Vec<Chunk<'a, M>> {
        let gridded =
            self.tiles.iter().zip(roles).filter(|(_, role)| !matches!(role, Role::Sparse));
        let keys: Vec<_> = gridded.clone().map(|(tile, _)| tile.key).collect();
        let occupied: usize =
            gridded.map(|(tile, _)| tile.sets[0].cells().max(tile.sets[1].cells())).sum();
        let per_chunk = (occupied * POINTS_PER_CELL).div_ceil(SLAB);
        let cells = SIDE.pow(M as u32);
        map(slabs.chunks(per_chunk).enumerate(), |(number, slabs)| {
            // Sparse points sort into a spare tile after the last.
            let first_cell = |&tile: &usize| match roles[tile] {
                Role::Gridded { rank, .. } => rank * cells,
                Role::Sparse => keys.len() * cells,
            };
            let firsts: Vec<Vec<usize>> =
                slabs.iter().map(|slab| slab.tiles.iter().map(first_cell).collect()).collect();
            let codes = slabs.iter().zip(&firsts).flat_map(|(slab, firsts)| {
                slab.codes.iter().map(|&code| firsts[code as usize >> 8] + (code as usize & 0xFF))
            });
            let (order, bounds) = counting_sort(codes, (keys.len() + 1) * cells);
            let start = number * per_chunk * SLAB;
            Chunk {
                samples: samples.rows(start..start + order.len()),
                keys: keys.clone(),
                order,
                bounds,
            }
        })
    }
}

#[inline(always)]
fn count_slab<const M: usize>(
    frame: &Frame,
    coords: &[f64],
) -> (Vec<u32>, Vec<(Key<M>, Occupancy)>) {
    let mut index = FxHashMap::<Key<M>, u32>::default();
    let mut tiles = Vec::new();
    let mut codes = vec![0; coords.len() / M];
    for (code, point) in codes.iter_mut().zip(coords.as_chunks::<M>().0) {
        let (key, cell) = locate::<M>(frame, point);
        let tile = index.get(&key).copied().unwrap_or_else(|| {
            index.insert(key, tiles.len() as u32);
            tiles.push((key, Occupancy::default()));
            tiles.len() as u32 - 1
        });
        let occupancy = &mut tiles[tile as usize].1;
        occupancy.points += 1;
        occupancy.cells[cell / 64 % 4] |= 1 << (cell % 64);
        *code = tile << 8 | cell as u32;
    }
    (codes, tiles)
}

/// The points of `slabs` that have pairs to sum.
pub fn leftover(slabs: &[Slab], roles: &[Role]) -> Leftover {
    let mut leftover = Leftover::default();
    let is_inner = |&tile: &usize| matches!(roles[tile], Role::Gridded { border: false, .. });
    for (number, slab) in
        slabs.iter().enumerate().filter(|(_, slab)| !slab.tiles.iter().all(is_inner))
    {
        for (index, code) in (number * SLAB..).zip(&slab.codes) {
            match roles[slab.tiles[*code as usize >> 8]] {
                Role::Sparse => leftover.sparse.push(index as u32),
                Role::Gridded { border: true, .. } => leftover.border.push(index as u32),
                Role::Gridded { .. } => {}
            }
        }
    }
    leftover
}

/// Consecutive points, with their order by gridded tile and cell.
pub struct Chunk<'a, const M: usize> {
    pub samples: Samples<'a>,
    keys: Vec<Key<M>>,
    order: Vec<u32>,
    bounds: Vec<u32>,
}

impl<const M: usize> Chunk<'_, M> {
    pub fn runs(&self) -> impl Iterator<Item = Run<'_, M>> {
        let cells = SIDE.pow(M as u32);
        let run = move |(rank, &key)| Run {
            key,
            samples: self.samples,
            order: &self.order,
            bounds: &self.bounds[rank * cells..=(rank + 1) * cells],
        };
        self.keys.iter().enumerate().map(run).filter(|run| !run.members().is_empty())
    }
}

/// A chunk's points in one tile.
pub struct Run<'a, const M: usize> {
    pub key: Key<M>,
    /// The whole chunk, which members index.
    pub samples: Samples<'a>,
    order: &'a [u32],
    bounds: &'a [u32],
}

impl<'a, const M: usize> Run<'a, M> {
    pub fn members(&self) -> &'a [u32] {
        self.members_of(0, self.bounds.len() - 1)
    }

    /// The members of `count` consecutive cells.
    pub fn members_of(&self, first: usize, count: usize) -> &'a [u32] {
        &self.order[self.bounds[first] as usize..self.bounds[first + count] as usize]
    }

    pub fn centre_of(&self, cell: usize) -> [f64; M] {
        std::array::from_fn(|d| {
            let within = cell / SIDE.pow((M - 1 - d) as u32) % SIDE;
            ((self.key[d] * SIDE as i64 + within as i64 - SHIFT) as f64 + 0.5) * CELL
        })
    }
}
