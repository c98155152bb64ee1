"""The rules for the kernel size, and the warning about one that saturates."""

import re

import itlrs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

RULES = ["auto", "silverman", "median", "likelihood"]
X = np.random.default_rng(0).normal(size=(300, 2))


@pytest.mark.parametrize("rule", RULES)
def test_rules_follow_units_and_ignore_outliers(rule):
    sigma, spoilt = itlrs.kernel_size(X, rule=rule), X.copy()
    spoilt[5, 0] = 1e12
    assert_allclose(
        itlrs.kernel_size(X * [1e-200, 1e200], rule=rule), sigma * [1e-200, 1e200], rtol=1e-6
    )
    assert_allclose(itlrs.kernel_size(spoilt, rule=rule), sigma, rtol=0.02)


@pytest.mark.parametrize("rule", RULES)
def test_rules_ignore_constant_columns_and_weightless_rows(rule):
    sigma = itlrs.kernel_size(X, rule=rule)
    assert_allclose(itlrs.kernel_size(np.column_stack([X, np.ones(300)]), rule=rule)[:2], sigma)
    weights = np.arange(600) < 300
    assert_allclose(itlrs.kernel_size(np.vstack([X, 3 * X]), rule=rule, weights=weights), sigma)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("x", [[3.0], [3.0] * 9, [0, 1], [0] * 90 + [1] * 10, np.round(X[:, 0])])
def test_rules_give_a_usable_size_for_ties(rule, x):
    assert 0.01 < itlrs.kernel_size(x, rule=rule)[0] < 2


@pytest.mark.parametrize("rule", RULES)
def test_the_size_shown_is_the_one_used(rule):
    x, y = X, X[:, 0] ** 2
    assert itlrs.renyi_entropy(x, sigma=rule) == itlrs.renyi_entropy(
        x, sigma=itlrs.kernel_size(x, rule=rule)
    )
    assert itlrs.qmi(x, y, sigma=rule) == itlrs.qmi(x, y, sigma=itlrs.kernel_size(x, y, rule=rule))
    pooled = itlrs.kernel_size(np.vstack([x, x[:50] + 1]), rule=rule)
    assert itlrs.cs_divergence(x, x[:50] + 1, sigma=rule) == itlrs.cs_divergence(
        x, x[:50] + 1, sigma=pooled
    )


def test_the_default_is_silvermans_in_few_dimensions():
    assert_array_equal(itlrs.kernel_size(X), itlrs.kernel_size(X, rule="silverman"))


def test_the_median_heuristic():
    median = np.median(pdist(X[:, :1]))
    assert_allclose(np.sqrt(2) * itlrs.kernel_size(X[:, 0], rule="median"), median, rtol=1e-3)


def test_one_entry_for_each_variable_or_column():
    x, y = X, X[:, 0] ** 2
    assert itlrs.qmi(x, y, sigma=[[0.3, 0.4], 0.5]) == itlrs.qmi(x, y, sigma=[0.3, 0.4, 0.5])
    chosen = itlrs.kernel_size(x, y)[0]
    assert itlrs.qmi(x, y, sigma=[None, 0.5]) == itlrs.qmi(x, y, sigma=[chosen, 0.5])


@pytest.mark.parametrize(("sigma", "fault"), [(1e-7, "small"), (1e3, "large")])
def test_a_saturating_size_gets_a_useful_range(case, sigma, fault):
    data = case.data()
    with pytest.warns(itlrs.SaturationWarning, match=f"sigma is so {fault}") as caught:
        case.value(data, sigma=sigma)
    assert {warning.filename.rsplit("/")[-1] for warning in caught} <= {"cases.py"}
    for size in re.search(r"range is (\S+) to (\S+);", str(caught[0].message)).groups():
        case.value(data, sigma=float(size))  # any warning is an error here
