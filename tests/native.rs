//! The crate against a plain double loop, at every SIMD level, with no Python involved.

use itlrs::{Error, Isa, LogProblem, Method, Options, Problem, Runner, Samples, Sums};

const METHODS: [Method; 4] = [Method::Auto, Method::Direct, Method::Neighbors, Method::Grid];

fn uniform(seed: u64, len: usize) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| 4.0 * rng.f64() - 2.0).collect()
}

fn plain<'a>(coords: &'a [f64], width: &'a [f64], method: Method, isa: Isa) -> Problem<'a> {
    let options = Options { field: true, method, ..Options::new(1e-12, isa) };
    Problem {
        points: Samples::unweighted(coords, width.len()),
        at: None,
        width,
        groups: None,
        options,
    }
}

/// The potentials, then the field.
fn solve(problem: &Problem, runner: &Runner) -> Result<Vec<f64>, Error> {
    let at = problem.at.unwrap_or(problem.points);
    let rows = at.coords.len() / at.dims * problem.points.n_weights;
    let mut values = vec![0.0; rows * (1 + at.dims)];
    let (potential, field) = values.split_at_mut(rows);
    itlrs::gauss_sums(problem, runner, Sums { potential, field })?;
    Ok(values)
}

fn dense(problem: &Problem) -> Vec<f64> {
    let Samples { coords, dims, weights, n_weights } = problem.points;
    let at = problem.at.unwrap_or(problem.points).coords;
    let rows = at.len() / dims * n_weights;
    let mut values = vec![0.0; rows * (1 + dims)];
    for (i, a) in at.chunks(dims).enumerate() {
        for (j, b) in coords.chunks(dims).enumerate() {
            if (problem.at.is_none() && i == j)
                || problem.groups.is_some_and(|labels| labels[i] != labels[j])
            {
                continue;
            }
            let gap = |d: usize| (a[d] - b[d]) / problem.width[d];
            let k = (-(0..dims).map(|d| gap(d).powi(2)).sum::<f64>() / 2.0).exp();
            for w in 0..n_weights {
                let (row, term) =
                    (i * n_weights + w, k * weights.map_or(1.0, |all| all[j * n_weights + w]));
                values[row] += term;
                (0..dims).for_each(|d| {
                    values[rows + row * dims + d] -= term * gap(d) / problem.width[d]
                });
            }
        }
    }
    values
}

fn assert_matches_dense(problem: &Problem, bound: f64) {
    let (found, exact) = (solve(problem, &Runner::new(2, &|| false)).unwrap(), dense(problem));
    let scale = exact.iter().fold(1.0, |largest, value| value.abs().max(largest));
    let Options { method, isa, .. } = problem.options;
    for (found, exact) in found.iter().zip(exact) {
        assert!(
            (found - exact).abs() <= bound * scale,
            "{method:?}, {isa:?}: {found} is not {exact}"
        );
    }
}

#[test]
fn every_method_matches_the_double_loop() {
    for (n, dims) in [(1, 1), (2, 3), (33, 2), (515, 1), (300, 3), (257, 4), (130, 5), (260, 11)] {
        let (coords, at, weights) =
            (uniform(1, n * dims), uniform(2, 37 * dims), uniform(3, 2 * n));
        let width: Vec<f64> = (0..dims).map(|d| 0.3 + 0.2 * d as f64).collect();
        let labels: Vec<usize> = (0..n).map(|i| i * i % 5 % n).collect();
        for isa in Isa::available() {
            for method in METHODS.into_iter().filter(|&method| method != Method::Grid || dims <= 3)
            {
                let problem = plain(&coords, &width, method, isa);
                let points = Samples { weights: Some(&weights), n_weights: 2, ..problem.points };
                let single = Options { single: true, ..problem.options };
                let bound = if method == Method::Direct { 1e-12 } else { 1e-10 };
                assert_matches_dense(&problem, bound);
                assert_matches_dense(&Problem { options: single, ..problem }, 1e-5);
                assert_matches_dense(&Problem { points, groups: Some(&labels), ..problem }, bound);
                assert_matches_dense(
                    &Problem { points, at: Some(Samples::unweighted(&at, dims)), ..problem },
                    bound,
                );
            }
        }
    }
}

#[test]
fn threads_change_no_bit() {
    let coords = uniform(4, 2 * 5000);
    for method in METHODS {
        let problem = plain(&coords, &[0.05, 0.1], method, Isa::available()[0]);
        let [one, five] =
            [1, 5].map(|threads| solve(&problem, &Runner::new(threads, &|| false)).unwrap());
        assert!(one == five, "{method:?}");
    }
}

#[test]
fn a_long_call_stops_when_asked() {
    let coords = uniform(5, 1_000_000);
    let problem = plain(&coords, &[1.0], Method::Direct, Isa::available()[0]);
    assert_eq!(solve(&problem, &Runner::new(1, &|| true)), Err(Error::Interrupted));
}

#[test]
fn bad_input_is_an_error() {
    for (coords, width) in
        [(&[f64::NAN][..], 1.0), (&[1.0], 0.0), (&[], 1.0), (&[-1e300, 1e300], 1e-9)]
    {
        let result = solve(
            &plain(coords, &[width], Method::Auto, Isa::available()[0]),
            &Runner::new(1, &|| false),
        );
        assert!(matches!(result, Err(Error::Invalid(_))), "{coords:?}, {width}");
    }
}

#[test]
fn logarithms_outlast_underflow() {
    let [points, at] =
        [&[0.0, 0.0, -50.0][..], &[1000.0]].map(|coords| Samples::unweighted(coords, 1));
    let problem = LogProblem {
        points,
        at,
        width: &[1.0],
        omit: None,
        pull: Some(&[1.0]),
        isa: Isa::available()[0],
    };
    let sums = itlrs::log_sums(&problem, &Runner::new(1, &|| false)).unwrap();
    let found = [sums.log[0], sums.slope[0], sums.reaction[0], sums.reaction[2]];
    for (found, exact) in found.into_iter().zip([2f64.ln() - 5e5, -1000.0, 500.0, 0.0]) {
        assert!((found - exact).abs() < 1e-9, "{found} is not {exact}");
    }
}
