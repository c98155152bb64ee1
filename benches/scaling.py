"""Time and added memory on large samples. Each line is measured in a process of its own."""

import multiprocessing
import resource
from functools import partial

import itlrs
import numpy as np
from itlrs.estimators import MIProjection
from timing import best_times


def forces(x, method="auto"):
    return partial(itlrs.potential_and_forces, x, sigma=0.15, method=method)


def direct_forces(x):
    return forces(x, "direct")


def class_qmi(x):
    return partial(
        itlrs.value_and_grad, itlrs.class_qmi, x, np.arange(len(x)) ** 3 % 37 % 10, sigma=0.15
    )


def qmi(x):
    return partial(itlrs.value_and_grad, itlrs.qmi, x[:, 0], x[:, 1], sigma=0.15)


def training(x):
    network, criterion = itlrs.maps.MLP((8,), 2), itlrs.criteria.MaxEntropy(sigma=0.1)
    return partial(itlrs.train, network, criterion, x, max_iter=10, random_state=0)


def projection(x):
    labels = np.digitize(x[:, 0] * x[:, 1], [-0.3, 0.3])
    return partial(MIProjection(random_state=0).fit, x, labels)


def measure(job, law, n, m):
    call = job(getattr(np.random.default_rng(0), law)(size=(n, m)))
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    (seconds,) = best_times(call, budget=2, rounds=2)
    added = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024  # Linux gives kB
    print(
        f"{job.__name__:<14}{law:<16}N={n:<11,}M={m} {1e3 * seconds:8.0f} ms {added:6.0f} MB",
        flush=True,
    )


if __name__ == "__main__":
    samples = [("normal", 10**6), ("normal", 10**7), ("standard_cauchy", 10**6)]
    lines = [(forces, law, n, m) for m in (1, 2, 3) for law, n in samples]
    lines += [
        (class_qmi, "normal", 10**6, 2),
        (qmi, "normal", 10**6, 2),
        (direct_forces, "normal", 200_000, 2),
    ]
    lines += [(training, "normal", n, 4) for n in (250_000, 10**6)]
    lines += [(projection, "normal", 10**6, 20)]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        pool.starmap(measure, lines, chunksize=1)
