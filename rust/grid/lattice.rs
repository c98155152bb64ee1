//! The lattice's values, stored in blocks and only where a gridded tile reaches.
//!
//! Blocks are as large as tiles and offset by half of one, so a tile's patch is `2^M` whole blocks.

use rustc_hash::FxHashMap;

use super::basis::{BLOCK, PATCH};
use super::census::Key;
use crate::simd::{Aligned, filled};

#[derive(Default)]
pub struct Lattice<const M: usize> {
    blocks: FxHashMap<Key<M>, Vec<f64>>,
}

impl<const M: usize> Lattice<M> {
    pub fn add(&mut self, tile: Key<M>, patch: &[f64]) {
        for (key, starts) in Self::corners(tile) {
            let block = self.blocks.entry(key).or_insert_with(|| vec![0.0; BLOCK.pow(M as u32)]);
            for (row, start) in block.chunks_exact_mut(BLOCK).zip(starts) {
                row.iter_mut().zip(&patch[start..][..BLOCK]).for_each(|(node, more)| *node += more);
            }
        }
    }

    pub fn patch(&self, tile: Key<M>) -> Aligned<f64> {
        let mut patch = filled(0.0, PATCH.pow(M as u32));
        for (key, starts) in Self::corners(tile) {
            let rows =
                self.blocks.get(&key).into_iter().flat_map(|block| block.chunks_exact(BLOCK));
            rows.zip(starts).for_each(|(row, start)| patch[start..][..BLOCK].copy_from_slice(row));
        }
        patch
    }

    /// The largest value, in magnitude.
    pub fn peak(&self) -> f64 {
        // Magnitudes order as their bits do, and a maximum of integers vectorises.
        let peak = |block: &Vec<f64>| block.iter().map(|node| node.abs().to_bits()).max();
        self.blocks.values().filter_map(peak).max().map_or(0.0, f64::from_bits)
    }

    /// Each block of a tile's patch, and where in the patch each of its rows starts.
    fn corners(tile: Key<M>) -> impl Iterator<Item = (Key<M>, impl Iterator<Item = usize>)> {
        (0..1usize << M).map(move |corner| {
            let step = move |d: usize| corner >> d & 1;
            let origin = (0..M).fold(0, |start, d| start * PATCH + step(d) * BLOCK);
            let starts = (0..).map(move |row| origin + (row / BLOCK * PATCH + row % BLOCK) * PATCH);
            (std::array::from_fn(|d| tile[d] + step(d) as i64), starts)
        })
    }
}
