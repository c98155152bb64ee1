"""Chapter 7's limits, ranges and curves, and limits that tie one measure to another."""

import itlrs
import numpy as np
import pytest
from itlrs.plots import plot_curves
from matplotlib import pyplot
from numpy.testing import assert_allclose

pytestmark = pytest.mark.filterwarnings("ignore::itlrs.SaturationWarning")
RNG = np.random.default_rng(0)
X, TIED = RNG.random((200, 2)), RNG.integers(0, 4, (200, 3)) * np.array([1.0, -1.0, 1.0])


@pytest.mark.parametrize("x", [X, TIED])
@pytest.mark.parametrize("weights", [None, RNG.random(200)])
def test_the_estimators_reach_their_limits(x, weights):
    wide, narrow = ({"sigma": sigma, "weights": weights} for sigma in (1e6, 1e-9))
    assert itlrs.renyi_entropy(x, **wide) == pytest.approx(itlrs.entropy_limits(x, **wide).low)
    assert itlrs.renyi_entropy(x, **narrow) == pytest.approx(itlrs.entropy_limits(x, **narrow).high)
    for kind in ("cs", "ed"):
        assert itlrs.qmi(*x.T, kind=kind, **narrow) == pytest.approx(
            itlrs.qmi_limit(*x.T, kind=kind, **narrow)
        )
        assert itlrs.relative_qmi(*x.T, kind=kind, **narrow) == pytest.approx(1)


def test_the_printed_limits_for_distinct_rows():
    n, sigma, columns = 200, 0.01, (X[:, 0], X[:, 1], X[::-1, 0])
    assert itlrs.qmi_limit(*columns) == pytest.approx(2 * np.log(n))
    printed = (1 - n**-2) / (n * (4 * np.pi * sigma**2) ** 1.5)
    assert itlrs.qmi_limit(*columns, sigma=sigma, kind="ed") == pytest.approx(printed)


@pytest.mark.parametrize("m", [1, 2, 8, 60])
def test_the_kernel_range_spans_the_transition(m):
    x = np.random.default_rng(m).random((300, m))
    limits = itlrs.kernel_range(x)
    assert itlrs.relative_entropy(x, sigma=limits.low) > 0.97
    assert itlrs.relative_entropy(x, sigma=limits.high) < 0.03


def test_the_kernel_range_of_unequal_variables():
    both, few, many = (
        itlrs.kernel_range(X[:, 0], X),
        itlrs.kernel_range(X[:, 0]),
        itlrs.kernel_range(X),
    )
    assert_allclose([both.low[0], *both.high[1:]], [*few.low, *many.high])


def test_the_equivalent_size_puts_the_limit_at_the_uniform_entropy():
    sigma = itlrs.equivalent_kernel_size(200, 2, extent=[3, 5])
    assert itlrs.entropy_limits(X, sigma=sigma).high == pytest.approx(np.log(15))


def test_scale_translation():
    translated = itlrs.translated_entropy(itlrs.renyi_entropy(X, sigma=0.1), -4, 2)
    assert translated == pytest.approx(itlrs.renyi_entropy(-4 * X, sigma=0.4))


def test_compensation_is_repetition():
    sigma = itlrs.compensated_kernel_size(0.2, 2, 6)
    repeated = itlrs.qmi(np.tile(X, 3), TIED, sigma=0.2)
    assert itlrs.qmi(X, TIED, sigma=[sigma, 0.2]) == pytest.approx(repeated)


@pytest.mark.parametrize("measure", [itlrs.renyi_entropy, itlrs.matrix_entropy])
def test_entropy_falls_smoothly_with_its_order(measure):
    orders = [0.5, 1 - 1e-10, 1, 1 + 1e-10, 2 - 1e-10, 2, 50, 1e6]
    steps = np.diff([measure(X, alpha=alpha) for alpha in orders])
    assert (steps < 1e-13).all()
    assert_allclose(steps[[1, 2, 4]], 0, atol=1e-9)


def test_wide_kernels_give_second_order_statistics():
    x, y = X[:, 0], X.sum(axis=1)
    pearson = np.corrcoef(x, y)[0, 1]
    assert itlrs.correntropy_coefficient(x, y, sigma=1e6) == pytest.approx(pearson)
    assert itlrs.normalized_qmi(x, y, sigma=1e6) == pytest.approx(pearson**2)


def test_eigenvalues_have_a_stated_limit():
    x = np.arange(10_001)
    assert 0 < itlrs.matrix_entropy(x) < np.log(len(x))
    with pytest.raises(ValueError, match="at most 10,000 samples"):
        itlrs.matrix_entropy(x, alpha=1)


def test_curves_run_between_their_limits_and_are_drawn():
    entropy = itlrs.entropy_curves(X, sizes=[20, 200], random_state=0)
    assert_allclose(entropy.values[:, 0], entropy.high[:, 0], atol=0.03)
    assert_allclose(entropy.values[:, -1], entropy.low[:, -1], atol=0.1)
    assert entropy.values[1, 9] == itlrs.renyi_entropy(X, sigma=entropy.sigmas[9])
    for curves in (entropy, itlrs.qmi_curves(X, X, kind="ed", sizes=[20, 200])):
        ax = plot_curves(curves)
        assert_allclose(ax.lines[2].get_ydata(), curves.values[1])
        pyplot.close(ax.figure)
