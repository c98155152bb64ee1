"""The projections, the separation and the regressors do their jobs."""

import pickle

import itlrs
import numpy as np
import pytest
from itlrs.estimators import (
    CorrentropyRegressor,
    EntropyICA,
    MaxEntProjection,
    MEERegressor,
    MIProjection,
)
from numpy.testing import assert_allclose
from protocols import speech_sir, table_score
from sklearn.datasets import make_circles
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

X = np.random.default_rng(0).normal(size=(600, 6))
REGRESSORS = [MEERegressor, CorrentropyRegressor]


def share_in(projection, columns):
    squares = np.square(projection.components_)
    return squares[:, columns].sum() / squares.sum()


@pytest.mark.parametrize("criterion", ["shannon", "cs", "ed"])
def test_more_components_than_classes(criterion):
    y = np.hypot(X[:, 1], X[:, 4]) > 1.2
    assert share_in(MIProjection(2, criterion=criterion, random_state=0).fit(X, y), [1, 4]) > 0.97


@pytest.mark.parametrize("criterion", ["shannon", "cs", "ed"])
def test_a_continuous_target(criterion):
    y = np.exp(3 * X[:, 3] ** 2)
    assert share_in(MIProjection(1, criterion=criterion, random_state=0).fit(X, y), [3]) > 0.97


def test_an_mlp_separates_rings_in_one_dimension():
    table, y = make_circles(400, noise=0.05, factor=0.5, random_state=0)
    model = make_pipeline(
        MIProjection(1, hidden=(8,), n_init=6, random_state=0), KNeighborsClassifier()
    )
    assert cross_val_score(model, table, y, cv=2).min() > 0.95


def test_a_rare_class_survives_subsampling():
    table, y = np.random.default_rng(0).normal(size=(20_000, 6)), np.arange(20_000) < 12
    table[y, 2] += 4
    outputs = MIProjection(1, max_samples=200, random_state=0).fit_transform(table, y)
    assert abs(outputs[y].mean()) > 3 * outputs.std()


def test_sample_weights_choose_whose_labels_count():
    first = np.arange(600) < 300
    y = np.where(first, X[:, 0], X[:, 5]) > 0
    for weights, column in ((first + 0.01, 0), (1.01 - first, 5)):
        assert share_in(MIProjection(1, random_state=0).fit(X, y, weights), [column]) > 0.95


def test_degenerate_labels():
    with pytest.raises(ValueError, match="only one class"):
        MIProjection().fit(X, np.ones(600))
    for y in (np.arange(600).astype(str), np.arange(600) == 0):
        assert np.isfinite(MIProjection(random_state=0).fit_transform(X, y)).all()


@pytest.mark.parametrize(("name", "least"), [("landsat", 79), ("letter", 44)])
def test_projection_of_real_data(data_folder, name, least):
    assert table_score(MIProjection(2, criterion="cs", random_state=0), name) >= least


@pytest.mark.parametrize("options", [{}, {"criterion": "fisher"}, {"hidden": ()}])
def test_maximum_entropy_spreads_more_evenly_than_pca(options):
    table = np.exp(X[:, :3] / 2) + X[:, 3:4]
    ours, theirs = (
        each.fit_transform(table) for each in (MaxEntProjection(random_state=0, **options), PCA(2))
    )
    assert itlrs.relative_entropy(ours) > itlrs.relative_entropy(theirs)


@pytest.mark.parametrize("criterion", ["entropy", "qmi", "fisher"])
def test_sources_are_separated_and_mixed_again(criterion):
    rng = np.random.default_rng(0)
    sources, mixing = rng.laplace(size=(3000, 3)), rng.normal(size=(3, 3))
    mixed = sources @ mixing.T + 5
    ica = EntropyICA(criterion=criterion, random_state=0).fit(mixed)
    found = ica.transform(mixed)
    assert np.abs(np.corrcoef(found.T, sources.T)[:3, 3:]).max(axis=1).min() > 0.99
    assert_allclose(found.std(axis=0), 1)
    assert_allclose(ica.inverse_transform(found), mixed)
    assert_allclose(np.cov(ica.whitening_ @ mixed.T, bias=True), np.eye(3), atol=1e-9)


def test_sources_of_mixed_shapes_beneath_more_sensors():
    rng = np.random.default_rng(0)
    sources = np.column_stack(
        [rng.beta(4, 4, 4000), rng.exponential(size=4000), rng.standard_t(3, 4000)]
    )
    mixed = sources / sources.std(axis=0) @ rng.normal(size=(3, 5))
    with pytest.warns(UserWarning, match="X has rank 3"):
        found = EntropyICA(random_state=0).fit_transform(mixed)
    assert np.abs(np.corrcoef(found.T, sources.T)[:3, 3:]).max(axis=1).min() > 0.999
    noisy = mixed + 1e-3 * rng.normal(size=mixed.shape)
    ica = EntropyICA(3, random_state=0).fit(noisy)
    assert_allclose(ica.inverse_transform(ica.transform(noisy)), mixed, atol=0.02)


def test_speech(data_folder):
    assert speech_sir(EntropyICA(random_state=0), 2, trials=1) > 55


@pytest.mark.parametrize("regressor", REGRESSORS)
@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
def test_gross_errors_in_any_units(regressor, unit):
    y = X @ np.arange(6) + 1e3 + 0.1 * np.random.default_rng(1).normal(size=600)
    y[:120] += np.geomspace(10, 1e12, 120)
    fitted = regressor().fit(X, y * unit)
    assert_allclose([*fitted.coef_ / unit, fitted.intercept_ / unit], [*range(6), 1e3], atol=0.02)


@pytest.mark.parametrize("regressor", REGRESSORS)
def test_exact_and_constant_targets(regressor):
    assert_allclose(regressor().fit(X, X @ np.arange(6)).coef_, range(6), atol=1e-6)
    assert_allclose(regressor().fit(X, np.full(600, 3)).predict(X), 3)


@pytest.mark.parametrize("regressor", REGRESSORS)
def test_an_mlp_through_outliers(regressor):
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, (500, 1))
    y = np.sin(x[:, 0]) + 0.1 * rng.normal(size=500) + 10 * (np.arange(500) < 50)
    assert (
        np.abs(regressor(hidden=(8,), random_state=0).fit(x, y).predict(x) - np.sin(x[:, 0])).mean()
        < 0.05
    )


@pytest.mark.parametrize("regressor", REGRESSORS)
@pytest.mark.parametrize(("hidden", "bound"), [((), 0.12), ((4,), 0.5)])
def test_partial_fit_learns_from_a_stream(regressor, hidden, bound):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 3))
    y, model = (
        x @ [1, -2, 0.5] + 4 + rng.standard_t(2, 4000),
        regressor(hidden=hidden, random_state=0),
    )
    for rows in np.split(np.arange(4000), [1, 3, *range(100, 4000, 100)]):
        model.partial_fit(x[rows], y[rows])
    assert np.abs(model.predict(x) - x @ [1, -2, 0.5] - 4).mean() < bound


@pytest.mark.parametrize("regressor", REGRESSORS)
def test_a_fitted_regressor_holds_no_rows_and_can_go_on(regressor):
    y = X @ np.arange(6) + np.random.default_rng(1).normal(size=600)
    fitted = regressor().fit(X[:500], y[:500])
    assert X[499].tobytes() not in pickle.dumps(fitted)
    for rows in (slice(500, 501), slice(501, 600)):
        assert_allclose(fitted.partial_fit(X[rows], y[rows]).coef_, range(6), atol=0.15)
