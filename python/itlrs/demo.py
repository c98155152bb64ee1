"""A short tour on bundled and simulated data."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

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
from itlrs.sonar import Recognizer, simulate
from itlrs.sonar.simulated_xtf import write_xtf
from itlrs.sonar.surveying import survey
from itlrs.sums import Method


def tour(folder: Path | None) -> Iterator[str]:
    """The tour's lines, each as soon as it is ready."""
    yield f"itlrs on {runtime().threads} threads with {runtime().simd}"
    yield from _forces()
    yield from _digits()
    yield from _survey(folder or Path(tempfile.mkdtemp(prefix="itlrs-demo-")))


def _forces() -> Iterator[str]:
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


def _digits() -> Iterator[str]:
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


def _survey(folder: Path) -> Iterator[str]:
    yield "\nSimulated side-scan sonar, which is far easier than the sea"
    scenes = [simulate(random_state=seed) for seed in range(12)]
    recognizer = Recognizer(false_alarms_per_image=0.5).fit(
        [scene.image for scene in scenes],
        [scene.boxes for scene in scenes],
        pixel_size=scenes[0].pixel_size,
    )
    found = recognizer.evaluation_.detection_probability(0.5).value
    yield f"  trained on {len(scenes)} images: {found:.0%} of held-out objects found"
    folder.mkdir(parents=True, exist_ok=True)
    recognizer.save(folder / "simulated-model.npz")
    lines = [folder.absolute() / f"simulated-{at + 1}.xtf" for at in range(3)]
    for at, path in enumerate(lines):
        line = simulate(1500, n_objects=5, n_rocks=40, random_state=100 + at)
        write_xtf(line, path, (-30 + 6e-4 * at, 40 - 2e-4 * at))
    outcome = survey(lines, folder, recognizer)
    yield f"  searched {len(lines)} XTF lines that hide 15 objects: {outcome.n_contacts} contacts"
    yield f"  open {folder / 'report.html'}"
