"""The estimators' fitting times, beside scikit-learn's and beside a plain loop."""

import itertools

import itlrs
import numpy as np
import pandas as pd
import pytest
from itlrs.estimators import MIProjection, MISelector
from protocols import DATA
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.neighbors import NeighborhoodComponentsAnalysis
from sklearn.preprocessing import scale

RIVALS = {
    "project-itlrs": MIProjection(2, random_state=0),
    "project-NCA": NeighborhoodComponentsAnalysis(2, random_state=0),
    "select-itlrs": MISelector(10, random_state=0),
    "select-mutual_info_classif": SelectKBest(mutual_info_classif, k=10),
}


@pytest.mark.parametrize("rival", RIVALS)
def test_landsat(benchmark, rival):
    table = pd.read_csv(DATA / "tables" / "landsat_train.csv")
    x, y = scale(table.iloc[:, :-1]), table["label"]
    benchmark.group = f"{rival.split('-')[0]} on landsat"
    outputs = benchmark.pedantic(
        RIVALS[rival].fit_transform, (x, y), rounds=1 if "NCA" in rival else 3
    )
    assert outputs.shape[1] in (2, 10)


def by_search(x, y, size):
    selector = MISelector(size, criterion="cs", search="exhaustive", sigma=0.5)
    return tuple(selector.fit(x, y).selected_)


def by_loop(x, y, size):
    subsets = itertools.combinations(range(x.shape[1]), size)
    return max(subsets, key=lambda subset: itlrs.class_qmi(x[:, subset], y, sigma=0.5))


@pytest.mark.parametrize(("rival", "size"), [(by_search, 4), (by_loop, 4), (by_search, 5)])
def test_exhaustive(benchmark, rival, size):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(481, 60)), rng.random(481) < 0.2
    x[y, :8] += 0.5
    benchmark.group = f"all subsets of {size} out of 60 columns"
    winner = benchmark.pedantic(rival, (x, y, size), rounds=1)
    assert rival is by_search or winner == by_search(x, y, size)
