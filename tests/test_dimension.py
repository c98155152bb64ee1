"""Intrinsic dimension."""

import itlrs
import numpy as np
import pandas as pd
import pytest
from itlrs import attractors
from itlrs.dimension.calibration import Calibration, calibrate, example
from itlrs.dimension.estimate import PUBLISHED
from itlrs.estimators import MaxEntProjection
from itlrs.plots import plot_dimension
from matplotlib import pyplot

METHODS = ["calibrated", *PUBLISHED]
RNG = np.random.default_rng(0)
SHEET = np.tanh(RNG.normal(size=(800, 5)) @ RNG.normal(0, 0.3, (5, 12)))


def dimension(x, method="calibrated"):
    return itlrs.intrinsic_dimension(x, method=method).dimension


@pytest.mark.parametrize(
    ("method", "published"),
    [
        ("nearest_neighbor", 3.29),
        ("grassberger_procaccia", 3.31),
        ("information_potential", 3.11),
        ("relative_entropy", 3.99),
    ],
)
def test_table_7_1(method, published):
    assert dimension(np.random.default_rng(0).random((1000, 4)), method) == pytest.approx(
        published, rel=0.06
    )


@pytest.mark.parametrize(
    ("attractor", "known"),
    [
        (attractors.logistic, 0.538),
        (attractors.henon, 1.26),
        (attractors.kaplan_yorke, 1.431),
        (attractors.lorenz, 2.06),
    ],
)
def test_attractors(attractor, known):
    assert dimension(attractor(1000, random_state=0)) == pytest.approx(known, rel=0.15)


@pytest.mark.parametrize("d", [1, 3, 10, 30])
def test_more_columns_than_rows(d):
    rng = np.random.default_rng(d)
    estimate = itlrs.intrinsic_dimension(rng.normal(size=(300, d)) @ rng.normal(size=(d, 1000)))
    assert estimate.dimension == pytest.approx(d, rel=0.1)
    assert estimate.interval[0] <= estimate.dimension <= estimate.interval[1] <= d


def test_the_default_ignores_rotation_shift_scale_and_constant_columns():
    turn = np.linalg.qr(RNG.normal(size=(12, 12)))[0]
    for changed in (
        SHEET @ turn,
        SHEET + 1e9,
        SHEET * 1e150,
        SHEET * 1e-150,
        np.pad(SHEET, ((0, 0), (0, 3))),
    ):
        assert dimension(changed) == pytest.approx(dimension(SHEET), rel=1e-3)
    assert dimension(SHEET) == pytest.approx(5, rel=0.1)


@pytest.mark.parametrize(
    "extra", [SHEET[:3], SHEET, np.full((1, 12), 1e12)], ids=["3", "all", "outlier"]
)
@pytest.mark.parametrize("first", [False, True])
def test_copies_and_outliers_barely_move_it(extra, first):
    changed = np.vstack([extra, SHEET] if first else [SHEET, extra])
    assert dimension(changed) == pytest.approx(dimension(SHEET), rel=0.02)


def test_a_lattice():
    assert dimension(np.indices((30, 30, 1)).reshape(3, -1).T) == pytest.approx(2, rel=0.1)


def test_the_curve_shows_where_noise_takes_over():
    rng = np.random.default_rng(0)
    plane = np.pad(rng.random((9000, 2)), ((0, 0), (0, 6))) + rng.normal(0, 0.02, (9000, 8))
    scales, estimates = itlrs.intrinsic_dimension(plane).curve
    assert (np.diff(scales) > 0).all()
    assert estimates[0] > 4 > 2.5 > estimates[-1]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_takes_awkward_tables_and_is_drawn(method):
    table = np.round(50 * SHEET[:200])
    estimate = itlrs.intrinsic_dimension(table, method=method)
    assert dimension(pd.DataFrame(table).astype(int), method) == estimate.dimension
    assert dimension(table * 1e150, method) == pytest.approx(estimate.dimension, rel=0.01)
    assert dimension(np.ones((20, 3)), method) == 0
    for awkward in (table[:12], np.repeat(table[:12], 30, axis=0), np.pad(table, ((0, 0), (0, 1)))):
        assert np.isfinite(itlrs.intrinsic_dimension(awkward, method=method).interval).all()
    assert len(plot_dimension(estimate).lines[0].get_xdata()) == len(estimate.curve[0])
    pyplot.close("all")
    with pytest.raises(ValueError, match="5 distinct rows"):
        dimension(np.arange(100) % 5, method)


def test_the_shipped_calibration_fits_the_code_that_made_it(tmp_path):
    examples = [example(seed) for seed in range(10**6, 10**6 + 100)]
    found = np.array([Calibration.shipped().estimate(description) for description, _ in examples])
    truth = np.array([dimension for _, dimension in examples])
    assert np.abs(found[:, 0] / truth - 1).mean() < 0.1
    assert np.mean((found[:, 1] <= truth) & (truth <= found[:, 2])) > 0.8
    calibrate(examples).save(tmp_path / "again.npz")
    with np.load(tmp_path / "again.npz") as arrays:
        assert Calibration(**arrays).corrections.shape == Calibration.shipped().corrections.shape


def test_maximum_entropy_picks_its_own_size():
    projection = MaxEntProjection("auto", hidden=(), random_state=0)
    assert projection.fit_transform(SHEET).shape == (800, 5)
