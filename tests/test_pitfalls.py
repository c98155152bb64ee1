"""Awkward inputs, for every measure that they can reach."""

import itlrs
import mpmath
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.filterwarnings("ignore::itlrs.SaturationWarning")
DEPENDENCE = ("two", "three", "labels")


def boxed(case, low, high):
    return {"box": (low, high)} if case.name == "integrated_squared_error" else {}


def assert_finite(result):
    value, gradients = result
    assert np.isfinite(value).all()
    assert all(np.isfinite(gradient).all() for gradient in gradients)


@pytest.mark.parametrize("sigma", [0.4, None])
def test_a_shift_of_1e9(case, sigma):
    data = [np.round(table * 1024) / 1024 for table in case.data()]
    value, gradients = case.both(data, sigma=sigma)
    found = case.both([table + 1e9 for table in data], sigma=sigma, **boxed(case, 1e9 - 1, 1e9 + 1))
    assert_allclose(found[0], value, rtol=1e-10, atol=1e-12)
    assert_allclose(np.concatenate(found[1]), np.concatenate(gradients), rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("scale", [1e-150, 1e150])
@pytest.mark.parametrize("automatic", [False, True])
def test_a_scale_of_1e150(case, scale, automatic):
    data, invariant = case.data(m=1), case.name == "scale_invariant_entropy"
    value = case.value(data, sigma=None if automatic else 0.4)
    sigma = None if automatic else 0.4 * (1 if invariant else scale)
    found, gradients = case.both(
        [t * scale for t in data], sigma=sigma, **boxed(case, -scale, scale)
    )
    assert not any(np.isnan(gradient).any() for gradient in gradients)
    if case.has_units and case.signature == "three":
        assert found == (0 if scale > 1 else np.inf)
    elif case.has_units:
        assert_allclose(found * scale ** (2 if case.signature == "two" else 1), value, rtol=1e-10)
    else:
        constant = (case.name == "renyi_entropy") - case.options.get("log", 0)
        assert_allclose(found - constant * np.log(scale), value, rtol=1e-10, atol=1e-10)


def test_one_column_in_other_units(case):
    if case.has_units or case.name == "scale_invariant_entropy":
        pytest.skip("its value depends on the units")
    data = case.data()
    found = case.value([table * [1, 1000] for table in data], sigma=None)
    constant = (case.name == "renyi_entropy") - case.options.get("log", 0)
    assert_allclose(found - constant * np.log(1000), case.value(data, sigma=None), atol=1e-10)


@pytest.mark.parametrize("method", ["direct", "auto"])
def test_one_cell_of_1e12(case, method):
    if "self_pairs" in case.options or case.name in (
        "scale_invariant_entropy",
        "conditional_cs_divergence",
    ):
        data = case.data(300)
        data[0][0, 0] = 1e12
        assert_finite(case.both(data, sigma=None, method=method))
        return
    results = []
    for cell in (1e12, 50.0):
        data = case.data(300)
        data[0][0, 0] = cell
        results.append(case.both(data, sigma=None, method=method))
    assert_allclose(results[0][0], results[1][0], rtol=1e-10, atol=1e-12)
    assert_allclose(*(np.concatenate(result[1]) for result in results), rtol=1e-8, atol=1e-12)


def misaligned(table):
    return np.frombuffer(b"\0" + table.tobytes(), offset=1).reshape(table.shape)


def record_field(table):
    records = np.zeros(len(table), [("flag", "u1"), ("values", "f8", table.shape[1])])
    records["values"] = table
    return records["values"]


CONTAINERS = {
    "int": lambda table: table.astype(int),
    "uint8": lambda table: table.astype(np.uint8),
    "half": lambda table: table.astype(np.float16),
    "object": lambda table: table.astype(object),
    "fortran": np.asfortranarray,
    "strided": lambda table: np.repeat(table[::-1], 2, axis=0)[::-2],
    "misaligned and read-only": misaligned,
    "big-endian": lambda table: table.astype(">f8"),
    "record field": record_field,
    "unmasked": np.ma.masked_array,
    "list": np.ndarray.tolist,
    "pandas": lambda table: pd.DataFrame(table, np.random.default_rng().permutation(len(table))),
    "nullable pandas": lambda table: pd.DataFrame(table).convert_dtypes(),
    "polars": lambda table: pl.DataFrame(table, orient="row"),
}


def test_any_container(case):
    data = [np.round(20 * table + 100) for table in case.data()]
    value, gradients = case.both(data, sigma=None)
    for name, container in CONTAINERS.items():
        found = case.both(list(map(container, data)), sigma=None)
        assert_array_equal(found[0], value, name)
        assert_array_equal(np.concatenate(found[1]), np.concatenate(gradients), name)


def test_bool_columns(case):
    data = [table > 0 for table in case.data()]
    assert_array_equal(case.value(data), case.value([1.0 * table for table in data]))


def test_arguments_are_left_as_they_were(case):
    data = case.data()
    weights = case.weights(data, np.random.default_rng(0).random)
    for array in [*data, *(weights if case.two_weights else [weights])]:
        array.flags.writeable = False
    assert_finite(case.both(data, sigma=None, weights=weights))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_column_names_are_kept(frame):
    matrix = itlrs.dependence_matrix(frame({"a": [1, 2, 4], "b": [0.5, 0.1, 0.3]}))
    assert isinstance(matrix, frame)
    assert list(matrix.columns) == ["a", "b"]


def test_constant_and_mostly_zero_columns(case):
    data = case.data(100)
    for table in data:
        table[:, 0], table[10:, 1] = 7, 0
    assert_finite(case.both(data, sigma=None))


@pytest.mark.parametrize("n", [40, 5000])
def test_a_constant_depends_on_nothing(case, n):
    if case.signature not in ("two", "labels") or ("matrix" in case.name and n > 40):
        pytest.skip("it is no measure of dependence between two, or a slow one")
    data = case.data(n, 1)
    data[0][:] = 0.1
    value, gradients = case.both(data, sigma=None)
    assert 0 <= value < 1e-11
    assert_allclose(np.concatenate(gradients), 0, atol=1e-11)


def test_no_force_between_copies():
    assert not itlrs.potential_and_forces(np.full((9, 3), 0.1), sigma=1.0)[1].any()


@pytest.mark.parametrize("sigma", [None, 0.05, 20.0])
def test_more_columns_than_rows(case, sigma):
    if case.name == "dependence_matrix":
        pytest.skip("it takes columns one by one")
    value, gradients = case.both(case.data(20, 1000), sigma=sigma)
    if case.has_units:
        assert not np.isnan(value).any()
        assert not np.isnan(np.concatenate(gradients)).any()
    else:
        assert_finite((value, gradients))


@pytest.mark.parametrize("m", [20, 100, 1000])
def test_the_default_keeps_pairs_interacting(m):
    x = np.random.default_rng(0).normal(size=(500, m))
    assert 1 / itlrs.gauss_sums(x, np.sqrt(2) * itlrs.kernel_size(x)).potential.mean() < 0.1


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("n", "m", "gap"), [(60, 2, 100), (60, 30, 100), (3000, 1, 100), (3000, 1, 16)]
)
def test_samples_far_apart(dtype, n, m, gap):
    rng = np.random.default_rng(0)
    x, y = (rng.normal(size=(size, m)).astype(dtype) for size in (n, n // 2))
    y[:, 0] += gap
    value, (dx, dy) = itlrs.value_and_grad(itlrs.cs_divergence, x, y, sigma=1.0)

    def log_mean(a, b):
        exponents = -((a[:, None].astype(float) - b) ** 2).sum(-1) / 4
        return exponents.max() + np.log(np.exp(exponents - exponents.max()).mean())

    exact = log_mean(x, x) + log_mean(y, y) - 2 * log_mean(x, y)
    assert value == pytest.approx(exact, rel=1e-12 if dtype is np.float64 else 1e-6)
    assert dy[:, 0].sum() == pytest.approx(-dx[:, 0].sum())
    assert dy[:, 0].sum() > gap / 2


def precise_kernel(x, y, sigma):
    kernel = np.frompyfunc(
        lambda a, b: mpmath.exp(-((mpmath.mpf(a) - b) ** 2) / (4 * sigma**2)), 2, 1
    )
    return kernel.outer(x, y)


@pytest.mark.parametrize("sigma", [30.0, 1e3, 1e6])
@mpmath.workdps(60)
def test_a_very_wide_kernel(sigma):
    rng = np.random.default_rng(0)
    x, labels = rng.normal(size=25), np.arange(25) % 3
    y = x + rng.normal(size=25)
    a, b, cross = (precise_kernel(*pair, sigma) for pair in ((x, x), (y, y), (x, y)))
    same = (labels[:, None] == labels) * mpmath.mpf(1)

    def terms(a, b):
        return (a * b).mean(), a.mean() * b.mean(), (a.mean(1) * b.mean(1)).mean()

    def ed(a, b):
        joint, marginal, mixed = terms(a, b)
        return joint + marginal - 2 * mixed

    joint, marginal, mixed = terms(a, b)
    height = 1 / np.sqrt(4 * np.pi * sigma**2)
    centred = cross.diagonal().mean() - cross.mean()
    for found, exact in [
        (itlrs.qmi(x, y, sigma=sigma, kind="ed"), ed(a, b) * height**2),
        (itlrs.qmi(x, y, sigma=sigma), mpmath.log(joint * marginal / mixed**2)),
        (itlrs.class_qmi(x, labels, sigma=sigma, kind="ed"), ed(a, same) * height),
        (itlrs.normalized_qmi(x, y, sigma=sigma), ed(a, b) / mpmath.sqrt(ed(a, a) * ed(b, b))),
        (itlrs.squared_mmd(x, y, sigma=sigma), a.mean() + b.mean() - 2 * cross.mean()),
        (itlrs.centered_correntropy(x, y, sigma=sigma), centred * height),
    ]:
        assert found == pytest.approx(float(exact), rel=1e-9, abs=0)


@pytest.mark.parametrize("sigma", [1e-6, 0.5, 1e3, 1e9])
def test_nothing_falls_below_zero_by_rounding(case, sigma):
    if case.is_signed:
        pytest.skip("it can be negative")
    # Every pair of values occurs once, so the variables are exactly independent.
    x, y = (axis.reshape(-1, 1) for axis in np.meshgrid(np.arange(6) / 7, np.arange(6) ** 0.5))
    data = [x, x[::-1]] if case.signature == "samples" else [x, y, 0 * x][: len(case.data())]
    assert np.min(case.value(data, sigma=sigma, labels=y[:, 0])) >= 0


@pytest.mark.parametrize("labels", [np.arange(40), np.zeros(40), np.arange(40) == 0])
def test_degenerate_labels(case, labels):
    if case.signature != "labels":
        pytest.skip("it takes no labels")
    if "self_pairs" in case.options and len(set(labels)) == 40:
        with pytest.raises(ValueError, match="all labels differ"):
            case.value(case.data(), labels=labels)
        return
    result = case.both(case.data(), labels=labels)
    assert_finite(result)
    assert labels.any() or result[0] == pytest.approx(0, abs=1e-14)


def test_labels_of_any_type():
    x, codes = np.arange(12.0), np.arange(12) // 4
    words = np.array(["b", "a", "c"])[codes]
    for labels in (
        words,
        list(words),
        pd.Categorical(words),
        pl.Series(words),
        codes - 9.5,
        codes[:, None],
    ):
        assert itlrs.class_qmi(x, labels) == pytest.approx(itlrs.class_qmi(x, codes), rel=1e-14)


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_a_missing_label(missing):
    with pytest.raises(ValueError, match=r"labels\[1\] is"):
        itlrs.class_qmi([1, 2, 3], ["a", missing, "b"])


def with_cell(value):
    def spoil(table):
        table = table.astype(float if isinstance(value, float) else object)
        table[3, 1] = value
        return table

    return spoil


SPOILERS = [
    (with_cell(np.nan), r"\[3, 1\] is nan"),
    (with_cell(-np.inf), r"\[3, 1\] is -inf"),
    (with_cell("7"), r"\[3, 1\] is '7'"),
    (with_cell(None), r"\[3, 1\] is None"),
    (lambda table: np.ma.masked_equal(table, table[3, 1]), r"\[3, 1\] is masked"),
    (lambda table: table + 0j, " holds complex"),
    (lambda table: table.astype(str), " holds text"),
    (lambda table: table[:0], r" has shape \(0, 2\)"),
    (lambda table: table[None], r" has shape \(1, "),
    (lambda table: [[1.0], [1.0, 2.0]], " is not a rectangular array"),
]


def test_bad_values_are_named(case):
    data = case.data()
    for at in range(len(data)):
        for spoil, message in SPOILERS:
            with pytest.raises(
                (ValueError, TypeError), match=r"^(X\d?|Y\d?|at|more\[0\])" + message
            ):
                case.value([*data[:at], spoil(data[at]), *data[at + 1 :]])


def test_unequal_sizes_are_named(case):
    data = case.data()
    if case.signature == "one":
        pytest.skip("it takes one array")
    if case.signature in ("samples", "at"):
        data[0] = data[0][:, :1]
    else:
        data[0] = data[0][:-1]
    with pytest.raises(ValueError, match=r"has 1, \w+ has 2|has 39, \w+ has 40|each of the 39"):
        case.value(data, labels=np.arange(40))


@pytest.mark.parametrize("sigma", [0.0, -1.0, np.nan, np.inf, [1.0, 1.0, 1.0], "wide"])
def test_a_bad_sigma_is_named(case, sigma):
    with pytest.raises(ValueError, match=r"^sigma"):
        case.value(case.data(), sigma=sigma)


@pytest.mark.parametrize("draw", [np.zeros, lambda n: np.arange(n) - 1, lambda n: np.ones(n + 1)])
def test_bad_weights_are_named(case, draw):
    data = case.data()
    with pytest.raises(ValueError, match="weights"):
        case.value(data, weights=(draw(40), None) if case.two_weights else draw(40))


def test_one_sample_is_enough(case):
    data = [table[:1] for table in case.data()]
    if "self_pairs" in case.options or case.name == "scale_invariant_entropy":
        with pytest.raises(ValueError, match=r"at least two|constant"):
            case.value(data, sigma=None)
    else:
        assert_finite(case.both(data, sigma=None))


def test_very_unequal_samples():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(7000, 2)), rng.normal(size=(93_000, 2)) + np.array([1, 0])
    assert itlrs.cs_divergence(x, y, sigma=0.5) == pytest.approx(1 / 2.5, rel=0.1)
