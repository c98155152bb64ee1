"""MISelector's searches."""

import itertools

import itlrs
import numpy as np
import pandas as pd
import pytest
from itlrs.estimators import MISelector
from numpy.testing import assert_allclose
from protocols import table_score

SEARCHES = ["ranking", "forward", "backward", "exhaustive", "forward_backward"]
RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 9))
SUM = X[:, 2] + X[:, 5] - X[:, 7]


def chosen(*arguments, y=SUM > 0, table=X, **options):
    return set(MISelector(*arguments, random_state=0, **options).fit(table, y).selected_)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("criterion", ["shannon", "cs", "ed"])
@pytest.mark.parametrize("y", [SUM > 0, np.exp(SUM)], ids=["classes", "continuous"])
def test_every_search_finds_the_columns(search, criterion, y):
    found = chosen(3, y=y, search=search, criterion=criterion)
    # The ED form shrinks with each column, even under compensation, so it may stop early.
    assert found <= {2, 5, 7}
    assert len(found) == 3 or (search, criterion) == ("forward_backward", "ed")


@pytest.mark.parametrize("search", SEARCHES[:4])
@pytest.mark.parametrize("size", [1, 4, 8, 9])
def test_exactly_as_many_as_asked(search, size):
    assert len(chosen(size, search=search)) == size


def test_forward_backward_picks_the_number():
    selector = MISelector(search="forward_backward").fit(X, SUM > 0)
    assert set(selector.selected_) == {2, 5, 7}
    assert len(selector.subsets_[selector.subset_scores_.argmax()]) == 3


@pytest.mark.parametrize("n", [300, 3000])
def test_an_interacting_pair_is_found_even_after_a_main_effect(n):
    table = np.random.default_rng(1).normal(size=(n, 80))
    parity = table[:, 11] * table[:, 60] > 0
    assert chosen(2, table=table, y=parity) == {11, 60}
    assert chosen(3, table=table, y=parity + 2 * (table[:, 4] > 0)) == {4, 11, 60}


def test_a_copy_is_passed_over():
    table = np.column_stack([X, X[:, 2], X[:, 2] + 0.01 * X[:, 0]])
    assert len(chosen(3, table=table) & {2, 9, 10}) == 1


def test_backward_search_thins_many_columns():
    table = np.column_stack([X, np.random.default_rng(1).normal(size=(300, 70))])
    assert chosen(3, table=table, search="backward") == {2, 5, 7}


@pytest.mark.parametrize("size", [2, 3, 4, 5, 8])
@pytest.mark.parametrize("criterion", ["cs", "ed"])
def test_exhaustive_search_is_a_loop_over_class_qmi(size, criterion):
    table, labels, weights = X[:60], np.arange(60) % 5 % 3, 1 + np.arange(60) % 4
    selector = MISelector(size, criterion=criterion, search="exhaustive").fit(
        table, labels, weights
    )

    def score(subset):
        part = table[:, subset]
        height = np.prod(np.sqrt(4 * np.pi) * itlrs.kernel_size(part, weights=weights))
        value = itlrs.class_qmi(part, labels, kind=criterion, weights=weights)
        return value if criterion == "cs" else value * height

    scores = {subset: score(subset) for subset in itertools.combinations(range(9), size)}
    assert selector.subsets_ == sorted(scores, key=scores.get, reverse=True)[:100]
    assert_allclose(
        selector.subset_scores_, [scores[subset] for subset in selector.subsets_], rtol=1e-9
    )


@pytest.mark.parametrize("criterion", ["shannon", "cs", "ed"])
@pytest.mark.parametrize("y", [np.digitize(SUM, [0, 1, np.sort(SUM)[-1]]), SUM])
def test_exhaustive_and_greedy_searches_give_one_score(criterion, y):
    scores = [
        MISelector(3, criterion=criterion, search=search)
        .fit(X, y, np.arange(300) % 3)
        .subset_scores_
        for search in ("exhaustive", "forward")
    ]
    assert scores[0][0] == pytest.approx(scores[1][-1], rel=1e-4)


def test_an_endless_search_is_refused_with_its_size():
    with pytest.raises(ValueError, match=r"75,394,027,566 subsets.*search='forward'"):
        MISelector(10, search="exhaustive").fit(RNG.normal(size=(481, 60)), np.arange(481) % 2)


def test_discrete_columns():
    codes = np.random.default_rng(1).integers(0, 30, 300)
    frame = (
        pd.DataFrame(X).rename(columns=str).assign(town=[f"t{code}" for code in codes], other="a")
    )
    selector = MISelector(1).set_output(transform="pandas").fit(frame, codes % 2)
    assert list(selector.transform(frame)["town"]) == list(frame["town"])
    assert chosen(1, table=np.column_stack([X, codes]), y=codes % 2, discrete_features=[9]) == {9}


@pytest.mark.parametrize("search", SEARCHES[:4])
@pytest.mark.parametrize("y", [np.arange(300), np.zeros(300), np.arange(300) == 0])
def test_degenerate_labels(search, y):
    selector = MISelector(2, search=search, target="classes").fit(X, y)
    assert np.isfinite(selector.subset_scores_).all()


def test_on_real_data(data_folder):
    assert table_score(MISelector(10, random_state=0), "madelon") >= 90
