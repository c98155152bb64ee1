//! Sums in linear time, through a lattice, for up to three dimensions.
//!
//! The kernel is a narrower Gaussian `g` convolved with itself, and on a fine enough lattice that
//! integral is a sum: `k(a, b) = Σ_z g(a - z) g(b - z)`. So weights are spread onto the nodes `z`
//! and read back with the same taps.
//!
//! Space is cut into tiles, and tiles into cells. Within a cell `g` is a polynomial (`basis`), so
//! points meet the lattice only through their cell's moments (`cell`), and cells through small
//! matrix products (`patch`). Only crowded tiles take this path (`census`, `cost`); the points of
//! the others are summed pair by pair.

mod basis;
mod cell;
mod census;
mod cost;
mod lattice;
mod patch;

use basis::{Basis, PATCH};
use census::{Census, Chunk, Role};
use cost::Costs;
use lattice::Lattice;
use patch::Transform;

use crate::pairs::{self, Layout};
use crate::plan::{NARROW_BLOCK, reach};
use crate::pool::map;
use crate::problem::{Job, Sums};
use crate::simd::dispatch;

/// Patches wait to be merged into the lattice until they fill this many nodes, or four per thread.
const BATCH_NODES: usize = 1 << 18;

/// A problem's points, counted into tiles, with the tiles to grid picked out.
pub trait Grid: Send + Sync {
    /// Writes the sums and returns their error.
    fn solve(&self, job: &Job, sums: Sums) -> f64;
}

/// Plans a grid, unless it would miss the tolerance or cost more than `budget` nanoseconds.
///
/// Without a budget the fullest tiles are gridded whatever they cost.
pub fn plan(job: &Job, budget: Option<f64>) -> Option<Box<dyn Grid>> {
    match job.sources.dims {
        1 => Planned::<1>::boxed(job, budget),
        2 => Planned::<2>::boxed(job, budget),
        3 => Planned::<3>::boxed(job, budget),
        _ => None,
    }
}

struct Planned<const M: usize> {
    basis: &'static Basis,
    census: Census<M>,
    roles: Vec<Role>,
    nanos: f64,
}

impl<const M: usize> Planned<M> {
    fn boxed(job: &Job, budget: Option<f64>) -> Option<Box<dyn Grid>> {
        let basis = Basis::within(job.options.tolerance);
        let costs = Costs::<M>::new(job, basis.terms);
        if budget.is_some_and(|budget| {
            basis.error > job.options.tolerance || !costs.is_promising(budget)
        }) {
            return None;
        }
        let (census, (gridded, nanos, without)) = job.runner.run(costs.census(), || {
            let census = Census::<M>::take(job);
            let choice = costs.choose(&census, budget.is_none());
            (census, choice)
        });
        let pays =
            gridded.contains(&true) && budget.is_none_or(|budget| nanos < budget.min(without));
        pays.then(|| Box::new(Self { basis, roles: census.roles(&gridded), census, nanos }) as _)
    }

    fn spread(&self, job: &Job, chunks: &[Chunk<M>], weight: usize) -> Lattice<M> {
        // The longest runs go first, so that each batch keeps all threads equally busy.
        let mut runs: Vec<_> = chunks.iter().flat_map(Chunk::runs).collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.members().len()));
        let mut lattice = Lattice::default();
        let batch = (BATCH_NODES / PATCH.pow(M as u32)).max(4 * job.runner.threads());
        for runs in runs.chunks(batch).take_while(|_| !job.runner.stopped()) {
            let patches = map(
                runs,
                |run| dispatch!(job.options.isa, simd => Transform::new(simd, job, self.basis, run).spread(weight)),
            );
            runs.iter().zip(patches).for_each(|(run, patch)| lattice.add(run.key, &patch));
        }
        lattice
    }

    /// Writes the sums at one chunk's points to that chunk's rows.
    fn gather(&self, job: &Job, lattice: &Lattice<M>, chunk: &Chunk<M>, weight: usize, sums: Sums) {
        let runs: Vec<_> = chunk.runs().collect();
        let values = map(&runs, |run| {
            if job.runner.stopped() {
                return Vec::new();
            }
            dispatch!(job.options.isa, simd => Transform::new(simd, job, self.basis, run).gather(lattice.patch(run.key)))
        });
        let n_weights = job.sources.n_weights;
        for (run, values) in runs.iter().zip(values) {
            for (&member, (potential, field)) in run.members().iter().zip(values) {
                let row = member as usize * n_weights + weight;
                let own = if job.targets.is_none() {
                    run.samples.weight(member as usize, weight)
                } else {
                    0.0
                };
                sums.potential[row] = potential - own;
                if job.options.field {
                    sums.field[row * M..][..M].copy_from_slice(&field);
                }
            }
        }
    }
}

impl<const M: usize> Grid for Planned<M> {
    fn solve(&self, job: &Job, sums: Sums) -> f64 {
        job.runner.run(self.nanos, || {
            let (census, roles, n_weights) = (&self.census, &self.roles, job.sources.n_weights);
            let sources = census.chunks(&census.sources, job.sources, roles);
            let targets =
                census.targets.as_ref().map(|slabs| census.chunks(slabs, job.at(), roles));
            let mut peak = 0.0f64;
            for weight in 0..n_weights {
                let lattice = self.spread(job, &sources, weight);
                peak = peak.max(lattice.peak());
                let (mut potential, mut field) = (&mut *sums.potential, &mut *sums.field);
                let parts = targets.as_ref().unwrap_or(&sources).iter().map(|chunk| {
                    let rows = chunk.samples.len() * n_weights;
                    let potential = potential.split_off_mut(..rows).unwrap();
                    (
                        chunk,
                        Sums {
                            potential,
                            field: field.split_off_mut(..rows * job.field_dims()).unwrap(),
                        },
                    )
                });
                map(parts, |(chunk, sums)| self.gather(job, &lattice, chunk, weight, sums));
            }
            let layout = Layout { block: NARROW_BLOCK, reach: Some(reach(job)) };
            let leftover = |slabs: &Vec<_>| census::leftover(slabs, roles);
            let (sources, targets) =
                (leftover(&census.sources), census.targets.as_ref().map(leftover));
            let dropped = pairs::solve_leftover(job, layout, sources, targets, sums);
            dropped + self.basis.error * peak * Basis::gain().powi(M as i32)
        })
    }
}
