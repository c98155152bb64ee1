"""The information potential and forces, beside every peer."""

from functools import partial

import itlrs
import ladder
import numpy as np
import peers
import pytest
from timing import assert_same_forces, cube

SHAPES = [
    (2000, 1),
    (2000, 2),
    (20_000, 1),
    (20_000, 2),
    (20_000, 3),
    (20_000, 8),
    (10_000, 60),
    (1000, 512),
]
direct = partial(itlrs.potential_and_forces, method="direct")


def ours(X, sigma, dtype=np.float64, **hardware):
    with itlrs.using(**hardware):
        return direct(X.astype(dtype, copy=False), sigma=sigma)


RIVALS = {
    **{f"itlrs-{level}": partial(ours, simd=level) for level in itlrs.runtime().simd_levels},
    "itlrs-float32": partial(ours, dtype=np.float32),
    "itlrs-one-thread": partial(ours, threads=1),
    **{f"numpy-{block}": partial(peers.tiled_numpy, block=block) for block in (256, 384, 512)},
    "numpy-threaded-blas": partial(peers.tiled_numpy, block=1024, threads=1),
    "torch.compile": peers.torch_compile,
    "numba": peers.numba_symmetric,
    "jax": peers.jax_jit,
    "keops": peers.keops,
}


def compare(timed, group, rival, x, sigma, bound=1e-9):
    exact = itlrs.potential_and_forces(x, sigma=sigma)
    timed(
        group, lambda: rival(x, sigma=sigma), lambda found: assert_same_forces(found, exact, bound)
    )


@pytest.mark.parametrize("rival", RIVALS)
@pytest.mark.parametrize(("n", "m"), SHAPES)
def test_all_pairs(timed, n, m, rival):
    sigma = 0.3  # which keeps V in range at 512 columns
    bound = 1e-4 if "32" in rival else 1e-9
    compare(timed, f"all pairs N={n} M={m}", RIVALS[rival], sigma * cube(n, m), sigma, bound)


@pytest.mark.parametrize("rival", [itlrs.potential_and_forces, peers.broadcast])
@pytest.mark.parametrize("m", [1, 2])
def test_a_small_call(timed, m, rival):
    compare(timed, f"small call N=50 M={m}", rival, cube(50, m), 1.0)


@pytest.mark.parametrize(
    ("n", "sigma"), [(4095, 1.0), (4096, 1.0), (4097, 1.0), (4096, 0.02), (4096, 1e-6)]
)
@pytest.mark.parametrize("m", [2, 8])
def test_no_cliff(timed, m, n, sigma):
    compare(timed, f"odd sizes and underflow M={m}", direct, cube(n, m), sigma)


@pytest.mark.parametrize(
    "rung", [ladder.baseline, ladder.factorised, ladder.symmetric, ladder.vectorised, direct]
)
def test_chapter_4(timed, rung):
    compare(timed, "chapter 4 N=2000 M=2", rung, cube(2000, 2), 1.0)


@pytest.mark.parametrize("rival", [itlrs.potential_and_forces, peers.nufft])
@pytest.mark.parametrize("m", [1, 2, 3])
def test_a_million(timed, m, rival):
    x = np.random.default_rng(0).normal(size=(10**6, m))
    compare(timed, f"a million M={m}", rival, x, 0.15)
