"""Intrinsic dimension: Table 7-1, scikit-dimension's benchmark, other shapes, and the time."""

import sys
import time

import itlrs
import numpy as np
import skdim
from accuracy import each, show
from itlrs import attractors
from sklearn.datasets import make_swiss_roll

METHODS = ["nearest_neighbor", "grassberger_procaccia", "information_potential", "relative_entropy"]


def uniform(m):
    return lambda n, random_state: np.random.default_rng(random_state).random((n, m))


#: The generator, the sample size, the true dimension, and the published estimates by METHODS.
TABLE_7_1 = {
    "Hénon": (attractors.henon, 2000, 1.26, [1.23, 1.15, 1.15, 1.30]),
    "Kaplan-Yorke": (attractors.kaplan_yorke, 1000, 1.431, [1.41, 1.30, 1.27, 1.36]),
    "logistic": (attractors.logistic, 1000, 0.538, [np.nan, 0.52, 0.49, 0.56]),
    "Lorenz": (attractors.lorenz, 1000, 2.06, [1.89, 1.77, 1.71, 1.96]),
    "uniform 1": (uniform(1), 1000, 1, [0.94, 0.96, 0.96, 0.95]),
    "uniform 2": (uniform(2), 1000, 2, [1.80, 1.84, 1.81, 1.99]),
    "uniform 4": (uniform(4), 1000, 4, [3.29, 3.31, 3.11, 3.99]),
    "uniform 8": (uniform(8), 1000, 8, [5.97, 5.93, 4.97, 7.97]),
    "uniform 16": (uniform(16), 1000, 16, [10.45, 9.84, 6.48, 15.95]),
}
RIVALS = {
    "itlrs": lambda x: itlrs.intrinsic_dimension(x).dimension,
    "MLE": lambda x: skdim.id.MLE().fit(x).dimension_,
    "TwoNN": lambda x: skdim.id.TwoNN().fit(x).dimension_,
    "DANCo": lambda x: skdim.id.DANCo(random_state=0).fit(x).dimension_,
}


def table():
    def estimate(row, method, seed):
        return itlrs.intrinsic_dimension(row[0](row[1], random_state=seed), method=method).dimension

    rows, methods = list(TABLE_7_1.values()), [*METHODS, "calibrated"]
    ours = each(estimate, rows, methods, range(3)).mean(axis=2)
    theirs = np.array([row[3] for row in rows])
    cells = [
        [
            row[2],
            *(f"{a} / {b:.2f}" for a, b in zip(row[3], found, strict=False)),
            f"{found[-1]:.2f}",
        ]
        for row, found in zip(rows, ours, strict=True)
    ]
    show("Table 7-1, published / ours", cells, TABLE_7_1, ["true", *methods])
    show(
        "Mean deviation, %",
        [100 * np.nanmean(np.abs(ours[:, :4] / theirs - 1), axis=0)],
        [""],
        METHODS,
    )


def compare(title, draws, rivals):
    """`draws` are mappings from a name to some data and its dimension."""

    def estimate(name, rival, draw):
        x, _ = draws[draw][name]
        return min(RIVALS[rival](x), x.shape[1])

    names = list(draws[0])
    truth = np.array([draws[0][name][1] for name in names])
    found = each(estimate, names, rivals, range(len(draws)))
    errors = 100 * np.abs(found / truth[:, None, None] - 1).mean(axis=(0, 2))
    cells = [*np.column_stack([truth, found.mean(axis=2)]), [np.nan, *errors]]
    show(title, cells, [*names, "mean error, %"], ["true", *rivals])


def benchmark(rivals):
    draws = []
    for seed in range(3):
        manifolds = skdim.datasets.BenchmarkManifolds(random_state=seed)
        truth = manifolds.truth["Intrinsic Dimension"]
        draws.append({name: (x, truth[name]) for name, x in manifolds.generate(n=2500).items()})
    compare("scikit-dimension's benchmark", draws, rivals)


def other_shapes(rng, n=2500):
    u, v = rng.uniform(0, 2 * np.pi, (2, n))
    ring = 3 + np.cos(v)
    angles = rng.uniform(0, 2 * np.pi, (n, 5))
    sphere = rng.normal(size=(n, 7))
    sphere /= np.linalg.norm(sphere, axis=1, keepdims=True)
    left, right = rng.normal(size=(2, n, 4))
    pixels, blobs = (
        np.indices((12, 12)).reshape(2, 1, -1),
        rng.uniform([3, 3, 1], [8, 8, 2], (n, 3)).T[..., None],
    )
    network = np.tanh(
        np.tanh(rng.normal(size=(n, 12)) @ rng.normal(0, 0.3, (12, 50)))
        @ rng.normal(0, 0.2, (50, 60))
    )
    return {
        "ring torus": (np.column_stack([ring * np.cos(u), ring * np.sin(u), np.sin(v)]), 2),
        "flat 5-torus": (np.hstack([np.cos(angles), np.sin(angles)]), 5),
        "14-simplex": (rng.dirichlet(np.ones(15), n), 14),
        "Cauchy, 5 in 20": (
            rng.standard_cauchy((n, 5)) @ np.linalg.qr(rng.normal(size=(20, 5)))[0].T,
            5,
        ),
        "log-normal, 8 in 16": (np.tile(rng.lognormal(size=(n, 8)), 2), 8),
        "noisy roll": (make_swiss_roll(n, noise=0.1, random_state=rng.integers(99))[0], 2),
        "noisy 6-sphere in 30": (
            np.pad(sphere, ((0, 0), (0, 23))) + rng.normal(0, 0.01, (n, 30)),
            6,
        ),
        "rank-one 4 × 4 matrices": ((left[:, :, None] * right[:, None]).reshape(n, -1), 7),
        "images of a blob": (np.exp(-(((pixels - blobs[:2]) / blobs[2]) ** 2).sum(axis=0) / 2), 3),
        "random network of 12": (network, 12),
    }


def others(rivals):
    compare(
        "Other shapes", [other_shapes(np.random.default_rng(seed)) for seed in range(3)], rivals
    )


def speed():
    rng = np.random.default_rng(0)
    x = np.tanh(rng.normal(size=(100_000, 10)) @ rng.normal(0, 0.3, (10, 50)))
    for name in ("itlrs", "TwoNN"):
        start = time.perf_counter()
        print(f"{name}: {RIVALS[name](x):.2f} in {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    rivals = sys.argv[1:] or list(RIVALS)  # DANCo takes most of the time
    table()
    benchmark(rivals)
    others(rivals)
    speed()
