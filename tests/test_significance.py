"""The permutation tests."""

import itlrs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

TESTS = [itlrs.independence_test, itlrs.two_sample_test]


@pytest.mark.parametrize("test", TESTS)
def test_null_pvalues_are_uniform(test):
    rng = np.random.default_rng(0)
    pvalues = [
        test(*rng.normal(size=(2, 20)), n_permutations=49, random_state=rng).pvalue
        for _ in range(300)
    ]
    assert stats.kstest(pvalues, "uniform").pvalue > 0.01


@pytest.mark.parametrize("test", TESTS)
def test_a_seed_fixes_the_result_at_any_thread_count(test):
    x, y = np.random.default_rng(0).normal(size=(2, 1200, 2))
    with itlrs.using(threads=1):
        result = test(x, y, n_permutations=20, random_state=3)
    assert_array_equal(
        result.null_distribution, test(x, y, n_permutations=20, random_state=3).null_distribution
    )
    assert result.pvalue == (1 + (result.null_distribution >= result.statistic).sum()) / 21


@pytest.mark.parametrize("test", TESTS)
def test_units_and_shifts_do_not_matter(test):
    x, y = np.random.default_rng(0).normal(size=(2, 60, 2))
    pvalue = test(x, y, random_state=0).pvalue
    assert test(x * [1, 1000] + 1e9, y * [1, 1000] + 1e9, random_state=0).pvalue == pvalue


@pytest.mark.parametrize("test", TESTS)
def test_ties_count_as_hits(test):
    x, y = np.arange(40) % 2, np.arange(40) // 20
    assert test(x, y, n_permutations=200).pvalue == 1
    assert test(np.ones(40), np.ones(40), n_permutations=200).pvalue == 1


@pytest.mark.filterwarnings("ignore::itlrs.SaturationWarning")
@pytest.mark.parametrize("m", [1, 30])
@pytest.mark.parametrize("sigma", [2.0, 1e5])
def test_the_null_distribution_is_the_statistic_on_permuted_data(m, sigma):
    x, y = np.random.default_rng(0).normal(size=(2, 30, m))
    options, rng = (
        {"sigma": sigma, "n_permutations": 5, "random_state": 1},
        np.random.default_rng(1),
    )
    exact = [itlrs.hsic(x, y[rng.permutation(30)], sigma=sigma) for _ in range(5)]
    assert_allclose(itlrs.independence_test(x, y, **options).null_distribution, exact, rtol=1e-8)

    pool, rng = np.vstack([x, y[:10]]), np.random.default_rng(1)
    firsts = [rng.permutation(np.arange(40) < 30) for _ in range(5)]
    exact = [itlrs.squared_mmd(pool[first], pool[~first], sigma=sigma) for first in firsts]
    assert_allclose(itlrs.two_sample_test(x, y[:10], **options).null_distribution, exact, rtol=1e-8)


def test_dependence_without_correlation_and_a_change_of_spread_are_found():
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 150)
    assert itlrs.independence_test(np.cos(angles), np.sin(angles), random_state=0).pvalue < 0.01
    assert itlrs.two_sample_test(angles, 2 * angles[:70] - np.pi, random_state=0).pvalue < 0.01


@pytest.mark.parametrize("test", TESTS)
def test_bad_arguments_are_named(test):
    with pytest.raises(ValueError, match="n_permutations is 0"):
        test([1, 2], [1, 2], n_permutations=0)
    with pytest.raises(ValueError, match=r"Y\[1\] is nan"):
        test([1, 2], [1, np.nan])
