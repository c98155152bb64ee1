"""What every estimator owes scikit-learn and awkward data."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from itlrs import estimators
from itlrs.estimators import (
    CorrentropyRegressor,
    EntropyICA,
    MaxEntProjection,
    MEERegressor,
    MIProjection,
    MISelector,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

ESTIMATORS = [
    MIProjection(),
    MIProjection(criterion="cs"),
    MIProjection(hidden=(4,), n_init=1),
    MaxEntProjection(),
    MaxEntProjection(hidden=(), criterion="fisher"),
    MISelector(2),
    MISelector(2, criterion="cs", search="exhaustive"),
    EntropyICA(),
    MEERegressor(),
    CorrentropyRegressor(),
    CorrentropyRegressor(hidden=(4,)),
]
RNG = np.random.default_rng(0)
X = np.round(RNG.uniform(0, 100, (150, 4)))
TARGETS = X[:, 0] - 2 * X[:, 2] + RNG.laplace(0, 5, 150)


@pytest.fixture(params=ESTIMATORS, ids=lambda each: "".join(repr(each).split()))
def estimator(request):
    return clone(request.param).set_params(random_state=0)


def targets(estimator):
    return TARGETS if is_regressor(estimator) else np.digitize(TARGETS, [-80, -20])


def outputs(estimator, table, y=None):
    fitted = clone(estimator).fit(table, targets(estimator) if y is None else y)
    if isinstance(fitted, MISelector):
        return fitted.get_support() * 1.0
    return np.asarray(fitted.predict(table) if is_regressor(fitted) else fitted.transform(table))


def assert_alike(estimator, found, wanted):
    """The same, as far as rounding leaves a search's path alone."""
    if isinstance(estimator, MISelector):
        assert_array_equal(found, wanted)
    elif not getattr(estimator, "hidden", ()):
        found, wanted = (each.reshape(len(each), -1) for each in (found, wanted))
        fitted = np.linalg.lstsq(np.column_stack([found, np.ones(len(found))]), wanted)[1]
        assert (fitted < 0.02 * len(wanted) * wanted.var(axis=0)).all()
    assert np.isfinite(found).all()


def test_the_table_has_every_estimator():
    assert {type(each).__name__ for each in ESTIMATORS} == set(estimators.__all__)


def expected_failures(estimator):
    reason = "a sample is left out of its own density, and its copy is not"
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@pytest.mark.filterwarnings("ignore:X has rank", "ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_conformance(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "change", [lambda x: x + 1e9, lambda x: x * 1e150, lambda x: x * [1e-150, 1, 1e3, 1]]
)
def test_shifts_and_units_do_not_matter(estimator, change):
    assert_alike(estimator, outputs(estimator, change(X)), outputs(estimator, X))


def test_one_cell_of_1e12(estimator):
    spoilt = X.copy()
    spoilt[0, 2] = 1e12
    found, wanted = outputs(estimator, spoilt), outputs(estimator, X[1:], targets(estimator)[1:])
    assert_alike(estimator, found[-len(wanted) :], wanted)


def test_any_container(estimator):
    wanted, y = outputs(estimator, X), targets(estimator)
    shuffled = pd.Series(y, RNG.permutation(150))
    for table in (
        X.astype(np.uint8),
        np.asfortranarray(X),
        X.astype(">f8"),
        X.tolist(),
        pd.DataFrame(X),
    ):
        assert_array_equal(outputs(estimator, table, shuffled), wanted)
    assert_array_equal(outputs(estimator, pl.DataFrame(X), pl.Series(y)), wanted)


@pytest.mark.filterwarnings("ignore:X has rank")
def test_constant_sparse_and_copied_columns(estimator):
    table = np.column_stack([X, np.full(150, 0.1), X[:, 1] * (np.arange(150) < 15), X[:, 0]])
    assert np.isfinite(outputs(estimator, np.vstack([table[:-3], table[:3]]))).all()


@pytest.mark.filterwarnings("ignore:X has rank", "ignore::sklearn.exceptions.ConvergenceWarning")
def test_more_columns_than_rows(estimator):
    if isinstance(estimator, EntropyICA):
        estimator.set_params(n_components=3)
    table = np.column_stack([X[:40], RNG.normal(size=(40, 500))])
    assert np.isfinite(outputs(estimator, table, targets(estimator)[:40])).all()


@pytest.mark.parametrize(
    ("cell", "message"), [(np.nan, r"X\[3, 1\] is nan"), (np.ma.masked, "is masked")]
)
def test_a_bad_cell_is_named(estimator, cell, message):
    table = np.ma.array(X, copy=True)
    table[3, 1] = cell
    with pytest.raises(ValueError, match=message):
        estimator.fit(table, targets(estimator))


def test_frames_names_and_pickles(estimator):
    frame = pd.DataFrame(X, columns=list("abcd"))
    fitted = pickle.loads(pickle.dumps(estimator.fit(frame, targets(estimator))))
    assert list(fitted.feature_names_in_) == list("abcd")
    if not is_regressor(estimator):
        result = fitted.set_output(transform="pandas").transform(frame)
        assert list(result.columns) == list(fitted.get_feature_names_out())


def test_jobs_change_nothing_and_progress_shows_on_request(estimator, capsys):
    wanted = outputs(estimator, X)
    assert capsys.readouterr() == ("", "")
    assert_allclose(outputs(estimator.set_params(n_jobs=2), X), wanted, rtol=1e-9)
    outputs(estimator.set_params(n_jobs=None, verbose=True), X)
    assert "/s" in capsys.readouterr().err


def test_it_warns_only_if_it_did_not_converge(estimator):
    if isinstance(estimator, MISelector):
        pytest.skip("it does not iterate")
    with warnings.catch_warnings(action="error"):
        estimator.fit(X, targets(estimator))
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        estimator.set_params(max_iter=1, tol=0).fit(X, targets(estimator))


@pytest.mark.parametrize(
    ("cell", "cause"), [("G", r"X\['site'\]\[0\] is 'G'"), (np.nan, r"X\['site'\]\[0\] is nan")]
)
def test_a_data_frames_bad_column_is_named(cell, cause):
    frame = pd.DataFrame({"depth": [1.0, 2, 3, 4], "site": [cell] * 4})
    with pytest.raises(ValueError, match=cause):
        MIProjection(1).fit(frame, [0, 0, 1, 1])
