"""A short tour on bundled data."""

import time
from collections.abc import Iterator

import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from itlrs.estimators import MIProjection
from itlrs.hardware import runtime
from itlrs.measures.entropy import potential_and_forces
from itlrs.sums import Method


def report() -> Iterator[str]:
    """The tour's lines, each as soon as it is ready."""
    yield f"itlrs on {runtime().threads} threads with {runtime().simd}"
    yield "\nInformation potential and forces of 2-D samples"
    runs: list[tuple[int, Method]] = [(2_000, "direct"), (20_000, "direct"), (1_000_000, "auto")]
    for n, method in runs:
        samples = np.random.default_rng(0).normal(size=(n, 2))
        times = []
        for _ in range(3):
            start = time.perf_counter()
            potential_and_forces(samples, sigma=0.15, method=method)
            times.append(time.perf_counter() - start)
        yield f"  {n:>9,} samples, method={method!r:<9}{1e3 * min(times):7.1f} ms"

    yield "\nDigits, 64 pixels projected to 2: accuracy of 5 neighbours on held-out images"
    images, digits = load_digits(return_X_y=True)
    train, test, known, unknown = train_test_split(images, digits, stratify=digits, random_state=0)
    projections = {
        "PCA": PCA(2, random_state=0),
        "LDA": LinearDiscriminantAnalysis(n_components=2),
        "MIProjection": MIProjection(2, random_state=0),
    }
    for name, projection in projections.items():
        model = make_pipeline(projection, KNeighborsClassifier(5)).fit(train, known)
        yield f"  {name:<14}{model.score(test, unknown):.1%}"
