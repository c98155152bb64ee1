//! The pair kernel on one thread, in pairs per second: `cargo bench`.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use itlrs::{Isa, Method, Options, Problem, Runner, Samples, Sums, gauss_sums};

const POINTS: usize = 4096;

fn potential_and_field(criterion: &mut Criterion) {
    let runner = Runner::new(1, &|| false);
    let mut rng = fastrand::Rng::with_seed(0);
    let mut group = criterion.benchmark_group("pairs");
    group.throughput(Throughput::Elements((POINTS * (POINTS - 1) / 2) as u64));
    for dims in [1, 2, 3, 4, 8, 16, 60] {
        let coords: Vec<f64> = (0..POINTS * dims).map(|_| rng.f64()).collect();
        let width = vec![0.15 * (dims as f64).sqrt(); dims];
        let kernel = |other: &[f64]| {
            let squares = other.iter().zip(&coords).map(|(a, b)| ((a - b) / width[0]).powi(2));
            (-squares.sum::<f64>() / 2.0).exp()
        };
        let first: f64 = coords.chunks(dims).skip(1).map(kernel).sum();
        for isa in Isa::available() {
            for (precision, single, bound) in [("f64", false, 1e-12), ("f32", true, 1e-5)] {
                let options = Options {
                    field: true,
                    method: Method::Direct,
                    single,
                    ..Options::new(0.0, isa)
                };
                let points = Samples::unweighted(&coords, dims);
                let problem = Problem { points, at: None, width: &width, groups: None, options };
                let run = || {
                    let (mut potential, mut field) = (vec![0.0; POINTS], vec![0.0; POINTS * dims]);
                    gauss_sums(
                        &problem,
                        &runner,
                        Sums { potential: &mut potential, field: &mut field },
                    )
                    .unwrap();
                    potential[0]
                };
                assert!((run() / first - 1.0).abs() < bound);
                group.bench_function(format!("{}/{precision}/{dims}", isa.name()), |bencher| {
                    bencher.iter(run)
                });
            }
        }
    }
}

criterion_group!(benches, potential_and_field);
criterion_main!(benches);
