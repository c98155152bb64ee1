"""Every measure against its dense formula, finite differences and its invariances."""

import inspect

import itlrs
import numpy as np
import pytest
from cases import CASES
from hypothesis import given, settings
from hypothesis import strategies as st
from itlrs.measures.differentiable import DEFINITIONS
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.filterwarnings("ignore::itlrs.SaturationWarning")
seeds = st.integers(0, 2**32 - 1)


def assert_close(case, found, exact, bound):
    scale = np.abs(exact).max() if case.has_units else 1
    assert_allclose(found, exact, rtol=bound, atol=bound * scale)


def test_the_table_has_every_measure():
    assert {case.measure for case in CASES} == set(DEFINITIONS)


def test_shared_arguments(case):
    parameters = inspect.signature(case.measure).parameters
    assert {"sigma", "weights", "method", "tolerance"} <= set(parameters)
    assert "wanted" not in parameters


@settings(max_examples=8)
@given(seed=seeds, n=st.integers(8, 150), m=st.integers(1, 6), weighted=st.booleans())
def test_values_match_the_dense_formula(case, simd, seed, n, m, weighted):
    rng, data = np.random.default_rng(seed), case.data(n, m, seed)
    options = {"sigma": rng.uniform(0.2, 1.5, m)}
    if weighted:
        options["weights"] = case.weights(data, rng.random)
    assert_close(case, case.value(data, **options), case.exact(data, **options), 1e-11)


@pytest.mark.parametrize("sigma", [0.15, 0.6, 6.0])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("m", [2, 17])
def test_gradients_match_finite_differences(case, sigma, weighted, m):
    if m > 2 and case.name in ("dependence_matrix", "integrated_squared_error"):
        m = 4  # they take columns or pairs one at a time
    rng, data = np.random.default_rng(1), case.data(m=m)
    options = {"sigma": sigma * np.linspace(1, 1.3, m) * np.sqrt(m / 2)}
    if weighted:
        options["weights"] = case.weights(data, rng.random)
    value, gradients = case.both(data, **options)
    assert_close(case, value, case.exact(data, **options), 1e-8)
    for at, gradient in enumerate(gradients):
        direction = rng.normal(size=gradient.shape) + np.sign(gradient)

        def moved(step, at=at, direction=direction):
            tables = [*data[:at], data[at] + step * direction, *data[at + 1 :]]
            return np.sum(case.value(tables, **options))

        h = 1e-3 * min(sigma, 1)
        slope = (8 * (moved(h) - moved(-h)) - (moved(2 * h) - moved(-2 * h))) / (12 * h)
        assert (gradient * direction).sum() == pytest.approx(slope, rel=2e-6)


@pytest.mark.parametrize("name", ["hsic", "qmi", "cs_divergence"])
@pytest.mark.parametrize("shape", [(70, 8), (203, 19), (900, 37)])
@pytest.mark.parametrize(("dtype", "bound"), [(np.float64, 1e-10), (np.float32, 1e-4)])
def test_one_pass_for_all_gradients_is_a_pass_for_each(name, shape, dtype, bound, simd):
    x, noise = np.random.default_rng(0).normal(size=(2, *shape))
    x[0] += 40  # so that one block is far from the centre
    y, sigma, measure = x + noise, np.sqrt(shape[1]) / 2, getattr(itlrs, name)
    value, found = itlrs.value_and_grad(measure, x.astype(dtype), y.astype(dtype), sigma=sigma)
    for at in 0, 1:
        exact = itlrs.value_and_grad(measure, x, y, sigma=sigma, wrt=at, method="neighbors")
        assert value == pytest.approx(exact[0], rel=bound)
        assert_allclose(found[at], exact[1], atol=bound * abs(exact[1]).max())


def test_one_gradient_alone_is_the_same(case):
    data = case.data()
    args, kwargs = case.arguments(data)
    for at, gradient in enumerate(case.both(data)[1]):
        alone = itlrs.value_and_grad(case.measure, *args, wrt=at, **kwargs)[1]
        assert_allclose(alone, gradient, rtol=1e-10, atol=1e-14)


@pytest.mark.parametrize("method", ["neighbors", "grid"])
def test_methods_agree(case, method):
    data = case.data(700, 1)
    exact, exact_gradients = case.both(data, sigma=0.05, method="direct")
    value, gradients = case.both(data, sigma=0.05, method=method)
    assert_close(case, value, exact, 1e-9 if np.ndim(value) else 1e-10)
    for found, wanted in zip(gradients, exact_gradients, strict=True):
        assert_allclose(found, wanted, rtol=0, atol=1e-8 * np.abs(wanted).max() + 1e-12)


def test_single_precision(case, simd):
    single = [table.astype(np.float32) for table in case.data(100)]
    double = [table.astype(float) for table in single]
    (value, gradients), (exact, exact_gradients) = case.both(single), case.both(double)
    assert_close(case, value, exact, 1e-5)
    for found, wanted in zip(gradients, exact_gradients, strict=True):
        assert_allclose(found, wanted, rtol=0, atol=1e-4 * np.abs(wanted).max())


def test_weights_are_repeats(case):
    if "self_pairs" in case.options or case.name == "sample_potentials":
        pytest.skip("a copy is not left out with its original, and has a value of its own")
    data = case.data()
    counts = [np.arange(len(table)) % 3 for table in data]
    weights = (counts[0], counts[-1]) if case.two_weights else counts[0]
    repeated = [np.repeat(table, n, axis=0) for table, n in zip(data, counts, strict=True)]
    if case.signature == "at":
        repeated[1] = data[1]
    labels = np.arange(40) % 5
    weighted, gradients = case.both(data, weights=weights, labels=labels)
    assert_close(case, weighted, case.value(repeated, labels=np.repeat(labels, counts[0])), 1e-11)
    assert_allclose(gradients[0][counts[0] == 0], 0, atol=1e-15)


@settings(max_examples=3)
@given(seed=seeds)
def test_order_of_rows_does_not_matter(case, seed):
    data, labels = case.data(seed=seed), np.arange(40) % 3
    orders = [np.random.default_rng(seed).permutation(len(table)) for table in data]
    shuffled = [table[order] for table, order in zip(data, orders, strict=True)]
    found = case.value(shuffled, sigma=None, labels=labels[orders[0]])
    assert_close(case, np.sum(found), np.sum(case.value(data, sigma=None, labels=labels)), 1e-11)


@settings(max_examples=3)
@given(seed=seeds, angle=st.floats(0, 6))
def test_rotation_does_not_matter(case, seed, angle):
    if case.name in ("dependence_matrix", "integrated_squared_error"):
        pytest.skip("it is defined by the axes")
    data = case.data(seed=seed)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    assert_close(case, case.value([table @ turn for table in data]), case.value(data), 1e-11)


def test_threads_change_no_bit(case):
    data = case.data(400 if "alpha" in case.options and "matrix" in case.name else 1500)
    results = []
    for threads in (1, 3):
        with itlrs.using(threads=threads):
            results.append(case.both(data))
    assert_array_equal(results[0][0], results[1][0])
    assert_array_equal(np.concatenate(results[0][1]), np.concatenate(results[1][1]))


def test_gradients_take_their_arguments_shapes():
    x, y = np.arange(5.0), np.arange(10.0).reshape(5, 2)
    assert itlrs.value_and_grad(itlrs.renyi_entropy, X=x)[1].shape == (5,)
    assert itlrs.value_and_grad(itlrs.class_qmi, y, x % 2)[1].shape == (5, 2)
    assert [g.shape for g in itlrs.value_and_grad(itlrs.qmi, x, Y=y)[1]] == [(5,), (5, 2)]
    assert len(itlrs.value_and_grad(itlrs.qmi, x, y, x)[1]) == 3


def test_value_and_grad_names_what_is_wrong():
    with pytest.raises(TypeError, match="one of itlrs's measures"):
        itlrs.value_and_grad(np.sum, [1.0])
    with pytest.raises(ValueError, match="wrt is 1; it must be from 0 to 0"):
        itlrs.value_and_grad(itlrs.class_qmi, [1.0], [0], wrt=1)
