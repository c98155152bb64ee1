"""Training an MLP to a stated value, beside PyTorch with the dense kernel."""

from functools import partial

import itlrs
import numpy as np
import pytest
import torch
from itlrs import criteria, maps

MAP, SIGMA, STARTS = maps.MLP((8,), 2), 0.2, 3
#: Every rival stops at this share of the way from the start to a converged value.
SHARE = 0.95


def with_itlrs(x, start, goal):
    criterion = criteria.MaxEntropy(sigma=SIGMA)
    return itlrs.train(
        MAP, criterion, x, initial=start, goal=goal, tol=1e-6, standardize=False
    ).value


class ReachedError(Exception):
    pass


def with_torch(make_optimizer, x, start, goal):
    layers = [torch.tensor(layer) for layer in MAP.layers(start)]
    w1, b1, w2, b2 = weights = [
        part.clone().requires_grad_() for layer in layers for part in (layer[:-1], layer[-1])
    ]
    x, optimizer = torch.from_numpy(x), make_optimizer(weights)

    def closure():
        optimizer.zero_grad()
        y = torch.tanh(torch.addmm(b2, torch.tanh(torch.addmm(b1, x, w1)), w2)) / (2 * SIGMA)
        squares = (y * y).sum(1)
        kernel = torch.exp(torch.addmm(-squares[:, None] - squares, y, y.T, alpha=2))
        loss = torch.log(kernel.mean() / (4 * np.pi * SIGMA**2))
        if loss.item() <= goal:
            raise ReachedError(loss.item())
        loss.backward()
        return loss

    try:
        for _ in range(500):
            optimizer.step(closure)
    except ReachedError as reached:
        return reached.args[0]
    return np.inf


RIVALS = {
    "itlrs": with_itlrs,
    "torch-lbfgs": partial(with_torch, partial(torch.optim.LBFGS, line_search_fn="strong_wolfe")),
    **{
        f"torch-adam-{rate}": partial(with_torch, partial(torch.optim.Adam, lr=rate))
        for rate in (0.03, 0.1)
    },
}


@pytest.mark.parametrize("rival", RIVALS)
@pytest.mark.parametrize("n", [40, 2000])
def test_to_the_same_value(timed, n, rival):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, 4))
    starts = [MAP.initial(4, rng) for _ in range(STARTS)]
    firsts, lasts = (
        np.array([with_itlrs(x, start, goal) for start in starts]) for goal in (1e9, None)
    )
    goals = firsts + SHARE * (lasts.max() - firsts)

    def call():
        return np.array([RIVALS[rival](x, *run) for run in zip(starts, goals, strict=True)])

    timed(f"MaxEnt 4-8-2 N={n}", call, lambda values: np.testing.assert_array_less(values, goals))
