"""Every measure with its gradient beside autograd, and the statistics beside hyppo's."""

from functools import partial

import dense
import itlrs
import numpy as np
import pytest
import torch
from cases import CASES
from hyppo.d_variate import dHsic
from hyppo.independence import Hsic
from hyppo.ksample import MMD
from numpy.testing import assert_allclose

SPECTRAL = [case for case in CASES if case.name.startswith("matrix") and "alpha" in case.options]


@pytest.fixture
def dense_on_torch(monkeypatch):
    torch.set_default_dtype(torch.float64)
    monkeypatch.setattr(dense, "xp", torch)
    monkeypatch.setattr(dense, "special", torch.special)


def autograd(case, data):
    tensors = [torch.tensor(table, requires_grad=True) for table in data]
    value = case.exact(tensors)
    return value.detach(), torch.autograd.grad(value.sum(), tensors)


@pytest.mark.parametrize("rival", ["itlrs", "autograd"])
@pytest.mark.parametrize("case", [case for case in CASES if case not in SPECTRAL], ids=str)
def test_value_and_gradient(timed, dense_on_torch, case, rival):
    data = case.data(5000, 2)
    value, gradients = case.both(data, method="direct")

    def check(found):
        assert_allclose(found[0], value, rtol=1e-8)
        assert_allclose(found[1][0], gradients[0], atol=1e-8 * np.abs(gradients[0]).max())

    timed(
        str(case), partial(case.both if rival == "itlrs" else partial(autograd, case), data), check
    )


@pytest.mark.parametrize("rival", ["itlrs", "hyppo"])
@pytest.mark.parametrize("m", [1, 2, 10])
def test_ed_qmi(timed, m, rival):
    x, noise = np.random.default_rng(0).normal(size=(2, 5000, m))
    y, height = x + noise, (4 * np.pi) ** -m
    ours = partial(itlrs.qmi, x, y, sigma=1.0, kind="ed")
    call = ours if rival == "itlrs" else lambda: height * dHsic(gamma=0.25).statistic(x, y)
    timed(f"ED-QMI N=5000 M={m}+{m}", call, lambda found: assert_allclose(found, ours(), rtol=1e-8))


@pytest.mark.parametrize("rival", ["itlrs", "hyppo"])
@pytest.mark.parametrize(
    ("ours", "theirs"), [(itlrs.independence_test, Hsic), (itlrs.two_sample_test, MMD)]
)
def test_permutations(benchmark, ours, theirs, rival):
    x, noise = np.random.default_rng(0).normal(size=(2, 1000, 2))
    y = x + noise
    benchmark.group = f"{ours.__name__} N=1000, 1000 permutations"
    theirs().test(x[:50], y[:50], reps=2, auto=False)  # it compiles on first use
    call = ours if rival == "itlrs" else partial(theirs().test, reps=1000, auto=False, workers=-1)
    assert benchmark.pedantic(call, (x, y), rounds=1).pvalue < 0.01
