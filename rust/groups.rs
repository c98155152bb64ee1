//! Sums within groups: each group is a problem of its own.

use crate::gauss_sums;
use crate::plan::pair_nanos;
use crate::pool::{Runner, map};
use crate::problem::{Error, Problem, Samples, Sums};

/// Small groups are handed to a thread together, until they hold this many points.
const BATCH_POINTS: usize = 256;

pub fn solve(
    problem: &Problem,
    labels: &[usize],
    runner: &Runner,
    sums: Sums,
) -> Result<f64, Error> {
    let points = problem.points;
    let (order, bounds) =
        counting_sort(labels.iter().copied(), labels.iter().max().map_or(0, |l| l + 1));
    let (per_potential, per_field) = (points.n_weights, sums.field.len() / points.len());

    let solve_batch = |bounds: &[u32]| {
        let members = &order[bounds[0] as usize..bounds[bounds.len() - 1] as usize];
        let coords = gather(points.coords, points.dims, members);
        let weights = points.weights.map(|weights| gather(weights, per_potential, members));
        let batch = Samples { coords: &coords, weights: weights.as_deref(), ..points };
        let mut potential = vec![0.0; members.len() * per_potential];
        let mut field = vec![0.0; members.len() * per_field];
        let mut error = 0.0f64;
        for group in bounds.windows(2).filter(|group| group[1] - group[0] > 1) {
            let rows = |width| {
                (group[0] - bounds[0]) as usize * width..(group[1] - bounds[0]) as usize * width
            };
            let points = batch.rows(rows(1));
            let sums = Sums {
                potential: &mut potential[rows(per_potential)],
                field: &mut field[rows(per_field)],
            };
            error =
                error.max(gauss_sums(&Problem { points, groups: None, ..*problem }, runner, sums)?);
        }
        Ok((members, potential, field, error))
    };

    let mut batches = Vec::new();
    let mut first = 0;
    for last in 1..bounds.len() {
        if (bounds[last] - bounds[first]) as usize >= BATCH_POINTS || last + 1 == bounds.len() {
            batches.push(&bounds[first..=last]);
            first = last;
        }
    }
    // However small a group is, setting it up costs as much as a few thousand pairs.
    let pairs = bounds.windows(2).map(|group| f64::from(group[1] - group[0]).powi(2) / 2.0 + 3e3);
    let nanos = pairs.sum::<f64>() * pair_nanos(points, &problem.options);
    runner.run(nanos, || {
        let mut worst = 0.0f64;
        for batch in map(batches, solve_batch) {
            let (members, potential, field, error) = batch?;
            scatter(&potential, per_potential, members, sums.potential);
            scatter(&field, per_field, members, sums.field);
            worst = worst.max(error);
        }
        Ok(worst)
    })
}

/// The positions of `keys`, each below `distinct`, in stable order, and the bounds of each key's run.
pub fn counting_sort(
    keys: impl Iterator<Item = usize> + Clone,
    distinct: usize,
) -> (Vec<u32>, Vec<u32>) {
    // Counting two places ahead leaves the bounds in place once every position is placed.
    let mut bounds = vec![0u32; distinct + 2];
    keys.clone().for_each(|key| bounds[key + 2] += 1);
    for key in 2..bounds.len() {
        bounds[key] += bounds[key - 1];
    }
    let mut order = vec![0; bounds[distinct + 1] as usize];
    keys.enumerate().for_each(|(position, key)| {
        order[bounds[key + 1] as usize] = position as u32;
        bounds[key + 1] += 1;
    });
    bounds.pop();
    (order, bounds)
}

fn gather(table: &[f64], width: usize, rows: &[u32]) -> Vec<f64> {
    let mut gathered = Vec::with_capacity(rows.len() * width);
    for &row in rows {
        gathered.extend((0..width).map(|column| table[row as usize * width + column]));
    }
    gathered
}

fn scatter(values: &[f64], width: usize, rows: &[u32], table: &mut [f64]) {
    for (i, &row) in rows.iter().enumerate() {
        for column in 0..width {
            table[row as usize * width + column] = values[i * width + column];
        }
    }
}
