"""`gauss_sums` and the forces, by every method, against the dense formula and each other."""

import dense
import itlrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.filterwarnings("ignore::itlrs.SaturationWarning")
seeds = st.integers(0, 2**32 - 1)
#: On both sides of lane, register block and tile boundaries.
sizes = st.sampled_from([1, 2, 3, 7, 8, 9, 31, 32, 33, 63, 65, 127, 129, 255, 257, 511, 513, 700])

SHAPES = {
    "normal": lambda rng, n, m: rng.normal(size=(n, m)),
    "cauchy": lambda rng, n, m: rng.standard_cauchy((n, m)),
    "clustered": lambda rng, n, m: (
        rng.normal(0, 0.1, (n, m)) + rng.normal(0, 9, (5, m))[np.arange(n) % 5]
    ),
    "lattice": lambda rng, n, m: rng.integers(0, 9, (n, m)) / 4,
    "duplicated": lambda rng, n, m: rng.normal(size=(7, m))[rng.integers(0, 7, n)],
    "outlier": lambda rng, n, m: np.vstack([np.full((1, m), 1e12), rng.normal(size=(n - 1, m))]),
}


def assert_forces_close(found, exact, sigma, value_bound, force_bound):
    potential, forces = exact
    assert found[0] == pytest.approx(potential, rel=value_bound, abs=0)
    scale = max(np.abs(forces).max(), potential / (len(forces) * sigma))
    assert_allclose(found[1], forces, rtol=0, atol=force_bound * scale)


def dense_forces(x, sigma):
    potential, field = dense.gauss_sums(x, np.sqrt(2) * sigma)
    height = dense.height(x, sigma) / len(x) ** 2
    return height * potential.sum(), 2 * height * field


@pytest.mark.parametrize(("dtype", "bound"), [(np.float64, 1e-12), (np.float32, 1e-5)])
@given(
    seed=seeds, n=sizes, m=st.sampled_from([1, 2, 3, 4, 5, 8, 9, 17, 40]), reach=st.floats(-1, 2)
)
def test_direct_forces_match_the_dense_formula(simd, dtype, bound, seed, n, m, reach):
    rng = np.random.default_rng(seed)
    centres = rng.uniform(-1, 1, (3, m)) * 10**reach / np.sqrt(m)
    x = (centres[np.arange(n) % 3] + rng.normal(size=(n, m)) / np.sqrt(m)).astype(dtype)
    found = itlrs.potential_and_forces(x, sigma=1.0, method="direct")
    assert_forces_close(found, dense_forces(x.astype(float), 1.0), 1.0, bound, bound)


@pytest.mark.parametrize("method", ["auto", "direct", "neighbors", "grid"])
@given(seed=seeds, n=sizes, m=st.integers(1, 20), columns=st.integers(0, 9), apart=st.booleans())
def test_weights_groups_and_targets(simd, method, seed, n, m, columns, apart):
    rng, m = np.random.default_rng(seed), 1 + m % 3 if method == "grid" else m
    x, width = rng.normal(size=(n, m)), rng.uniform(0.5, 1, m) * np.sqrt(m)
    weights = rng.normal(size=(n, columns)) if columns else rng.normal(size=n)
    at, groups = (
        (rng.normal(size=(45, m)), None) if apart else (None, rng.integers(0, 9, n) ** 2 % 7)
    )
    sums = itlrs.gauss_sums(
        x, width, at=at, weights=weights, groups=groups, field=True, method=method
    )
    found = [sums.potential, sums.field, sums.group_potential, sums.group_field]
    exact = [
        *dense.gauss_sums(x, width, at, weights),
        *dense.gauss_sums(x, width, at, weights, groups),
    ]
    bound = (1e-12 if method == "direct" else 1e-10) * np.abs(weights).sum(axis=0).max()
    for values, wanted in zip(found[: 2 if apart else 4], exact, strict=False):
        assert_allclose(values, wanted, rtol=0, atol=bound)


def test_sums_without_self_pairs_keep_their_digits(simd):
    sums = itlrs.gauss_sums([0.0, 30.0], 1.0, self_pairs=False, method="direct")
    assert_allclose(sums.potential, np.exp(-450), rtol=1e-12)
    assert sums.field is None


@pytest.mark.parametrize("method", ["auto", "neighbors", "grid"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("m", [1, 2, 3])
def test_fast_methods_match_direct(method, shape, m):
    x = SHAPES[shape](np.random.default_rng(m), 12_000, m)
    for sigma in (0.02, 0.3):
        found, exact = (
            itlrs.potential_and_forces(x, sigma=sigma, method=way) for way in (method, "direct")
        )
        assert_forces_close(found, exact, sigma, 1e-11, 1e-10)


@given(
    seed=seeds,
    shape=st.sampled_from(list(SHAPES)),
    n=st.integers(1, 3000),
    m=st.integers(1, 3),
    log_sigma=st.floats(-3, 2),
)
def test_the_grid_matches_direct_at_any_size(simd, seed, shape, n, m, log_sigma):
    x, sigma = SHAPES[shape](np.random.default_rng(seed), n, m), 10**log_sigma
    found, exact = (
        itlrs.potential_and_forces(x, sigma=sigma, method=way) for way in ("grid", "direct")
    )
    assert_forces_close(found, exact, sigma, 1e-11, 1e-10)


@pytest.mark.parametrize("tolerance", [1e-3, 1e-5, 1e-7, 1e-9, 1e-12])
@pytest.mark.parametrize("method", ["neighbors", "grid"])
@pytest.mark.parametrize("m", [1, 2, 3])
def test_tolerance_bounds_the_error(tolerance, method, m):
    x = np.random.default_rng(0).normal(size=(4000, m))
    exact = itlrs.gauss_sums(x, 0.2, method="direct").potential
    found = itlrs.gauss_sums(x, 0.2, method=method, tolerance=tolerance)
    assert np.abs(found.potential - exact).max() <= 2 * tolerance * exact.max()


@pytest.mark.parametrize("method", ["direct", "neighbors", "grid"])
def test_threads_change_no_bit(method):
    x = np.random.default_rng(0).standard_t(2, (20_000, 2))
    results = []
    for threads in (1, 2, 7):
        with itlrs.using(threads=threads):
            results.append(itlrs.gauss_sums(x, 0.1, groups=x[:, 0] > 0, field=True, method=method))
    for other in results[1:]:
        assert_array_equal(other.field, results[0].field)
        assert_array_equal(other.group_potential, results[0].group_potential)


@pytest.mark.parametrize(
    ("n", "m", "width", "method"),
    [
        (50, 2, 1, "direct"),
        (100_000, 2, 0.3, "grid"),
        (20_000, 6, 0.01, "neighbors"),
        (20_000, 6, 2, "direct"),
    ],
)
def test_auto_says_what_it_picks(n, m, width, method):
    x = np.random.default_rng(0).normal(size=(n, m))
    assert itlrs.chosen_method(x, width) == method
    found, named = (itlrs.gauss_sums(x, width, method=way) for way in ("auto", method))
    assert_allclose(found.potential, named.potential, rtol=1e-10)


@pytest.mark.parametrize("method", ["auto", "grid"])
def test_an_isolated_point_keeps_its_digits(method):
    x = np.append(np.random.default_rng(0).normal(size=30_000), [5.0, 6.5, 9.0, 40.0])
    found = itlrs.sample_potentials(x, sigma=0.2, self_pairs=False, log=True, method=method)
    for i in [0, *range(-4, 0)]:
        exponents = -((np.delete(x, i) - x[i]) ** 2) / 0.16
        exact = np.logaddexp.reduce(exponents) - np.log((len(x) - 1) * np.sqrt(0.16 * np.pi))
        assert found[i] == pytest.approx(exact, rel=1e-11, abs=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at": [[1.0, 2.0]]}, "points has 4, at has 2"),
        ({"at": np.ones((3, 4)), "groups": [0, 1, 2]}, "cannot be combined"),
        ({"weights": [1.0]}, "points has 3, weights has 1"),
        ({"method": "grid"}, "at most 3 columns"),
        ({"method": "fast"}, "choose from 'auto'"),
        ({"tolerance": 2}, "tolerance is 2"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        itlrs.gauss_sums(np.ones((3, 4)), 1.0, **options)
