//! Gaussian sums over all pairs of samples, with their gradients.
//!
//! [`gauss_sums`] is the one operation under every measure in itlrs. It visits pairs in tiles
//! (`pairs`), or goes through a lattice in linear time (`grid`), as `plan` finds cheaper.
//! [`log_sums`] gives sums that are too small for either. [`image`] has the filters for sonar.

#![forbid(unsafe_code)]

mod exp2;
mod frame;
mod grid;
mod groups;
pub mod image;
mod log_sums;
mod matmul;
mod order;
mod pairs;
mod plan;
mod pool;
mod problem;
#[cfg(feature = "python")]
mod python;
mod simd;

pub use log_sums::{LogProblem, LogSums, log_sums};
pub use pool::Runner;
pub use problem::{Error, Method, Options, Problem, Samples, Sums};
pub use simd::Isa;

use plan::Plan;
use problem::Job;

/// Writes the sums of `problem` to `sums`, which must arrive zeroed.
///
/// Returns an estimate of the largest error that is not relative to each potential: what
/// underflow, skipped tiles or the lattice may have cost any one of them.
pub fn gauss_sums(problem: &Problem, runner: &Runner, sums: Sums) -> Result<f64, Error> {
    problem.check()?;
    let error = match problem.groups {
        Some(labels) => groups::solve(problem, labels, runner, sums)?,
        None => {
            let job = Job::new(problem, runner)?;
            match Plan::choose(&job) {
                Plan::Pairs(layout) => pairs::solve(&job, layout, sums),
                Plan::Grid(grid) => grid.solve(&job, sums),
            }
        }
    };
    runner.outcome(error)
}

/// The method that [`gauss_sums`] would use on `problem`, were it not split into groups.
pub fn chosen_method(problem: &Problem, runner: &Runner) -> Result<Method, Error> {
    problem.check()?;
    runner.outcome(Plan::choose(&Job::new(problem, runner)?).method())
}
