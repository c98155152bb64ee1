"""How much slower ``method="auto"`` is than the best other method, over sizes and kernels."""

import itertools
import sys
import warnings
from functools import partial

import itlrs
import numpy as np
from timing import best_times

SIZES = [10, 100, 300, 1000, 3000, 10_000, 30_000, 200_000]
SIGMAS = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 10.0]
#: Direct sums take this long only where they are no rival, so one timing serves every sigma.
SLOW_SECONDS = 0.2


def main(dimensions):
    warnings.simplefilter("ignore", itlrs.SaturationWarning)
    worst = 0.0
    print("slowdown of auto, and its choice, at sigma =", *SIGMAS)
    for m, n in itertools.product(dimensions, SIZES):
        x, cells, direct = np.random.default_rng(0).normal(size=(n, m)), [], 0.0
        for sigma in SIGMAS:
            chosen = itlrs.chosen_method(x, np.sqrt(2) * sigma, field=True)
            slow = direct > SLOW_SECONDS
            if slow and m > 3 and chosen == "direct" and n > 30_000:
                cells.append("d")  # the same code, and seconds a call
                continue
            methods = ["auto", "grid" if m <= 3 else "neighbors", "direct"][: 3 - slow]
            calls = [
                partial(itlrs.potential_and_forces, x, sigma=sigma, method=way) for way in methods
            ]
            auto, *others = best_times(*calls, budget=0.1, rounds=1 if n > 30_000 else 3)
            direct = direct if slow else others[-1]
            ratio = auto / min(direct, *others)
            worst = max(worst, ratio)
            cells.append(f"{ratio:.2f}{chosen[0]}")
        print(f"M={m} N={n:<7}", *(f"{cell:>6}" for cell in cells), flush=True)
    print(f"worst: {worst:.2f}")


if __name__ == "__main__":
    main(map(int, sys.argv[1:] or range(1, 9)))
