"""From a description of neighbourhoods to a dimension, by networks fitted to known shapes.

`calibrate` makes ``calibration.npz``, which is shipped so that no call has to wait for it.
"""

import functools
import math
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from itlrs import criteria, maps
from itlrs.batches import Batch
from itlrs.criteria.base import Loss
from itlrs.dimension.features import Description, describe
from itlrs.dimension.neighbors import centred
from itlrs.dimension.shapes import random_shape
from itlrs.inputs import Array
from itlrs.training.train import train

PATH = Path(__file__).with_name("calibration.npz")
#: The sample sizes that it covers. Of a larger table, this many rows are used.
FEWEST_ROWS, MOST_ROWS = 12, 10_000
#: The correction to the log of the plain estimate, averaged over a few fits, and its typical miss.
CORRECTION, DOUBT = maps.MLP((32, 16), output="linear"), maps.MLP((8,), output="linear")
FITS = 6
#: The share of shapes, unseen by the fits, whose dimension the interval holds.
COVERAGE = 0.9


@dataclass(frozen=True)
class Calibration:
    #: The features' range. A description outside it is taken at its edge.
    low: Array
    high: Array
    corrections: Array
    doubt: Array

    @staticmethod
    @functools.cache
    def shipped() -> "Calibration":
        with np.load(PATH) as arrays:
            return Calibration(**arrays)

    def save(self, path: Path = PATH) -> None:
        np.savez(path, **asdict(self))

    def estimate(self, description: Description) -> tuple[float, float, float]:
        """The dimension, and the ends of its interval."""
        features = description.features.clip(self.low, self.high)[None]
        log = description.log_slope + float(_corrected(self.corrections, features)[0])
        doubt = math.exp(DOUBT.forward(self.doubt, features)[0].item())
        return math.exp(log), math.exp(log - doubt), math.exp(log + doubt)


def _corrected(corrections: Array, features: Array) -> Array:
    return np.mean([CORRECTION.forward(each, features)[0][:, 0] for each in corrections], axis=0)  # type: ignore[no-any-return]


def example(seed: int) -> tuple[Description, float]:
    """One random shape's description and dimension."""
    rng = np.random.default_rng(seed)
    # Most tables have hundreds or thousands of rows, so those sizes come up most.
    n = round(
        math.exp(rng.triangular(math.log(FEWEST_ROWS), math.log(3000), math.log(1.2 * MOST_ROWS)))
    )
    points, dimension = random_shape(rng, n)
    return describe(centred(rng.permutation(points))[0], 250), dimension


def calibrate(examples: list[tuple[Description, float]], n_jobs: int | None = None) -> Calibration:
    """Fits the correction on most of `examples`, and the interval on the rest."""
    from joblib import Parallel, delayed

    features = np.array([description.features for description, _ in examples])
    low, high = np.quantile(features, [0.0005, 0.9995], axis=0)
    features = features.clip(low, high)
    wanted = np.array([math.log(truth) - description.log_slope for description, truth in examples])
    seen = np.arange(len(examples)) % 6 > 0

    def fit(seed: int) -> Array:
        options = {"max_iter": 1500, "validation": 0.1, "n_iter_no_change": 150, "tol": 0}
        data = features[seen], wanted[seen]
        return train(CORRECTION, _MinDistance(), *data, random_state=seed, **options).parameters  # type: ignore[arg-type]

    corrections = np.array(Parallel(n_jobs)(map(delayed(fit), range(FITS))))
    misses = np.log(np.abs(_corrected(corrections, features[~seen]) - wanted[~seen]) + 0.005)
    options = {"validation": 0.2, "random_state": 0}
    fitted = train(DOUBT, criteria.MinSquaredError(), features[~seen], misses, **options)  # type: ignore[arg-type]
    doubt = fitted.parameters.copy()
    doubt[-1] += np.quantile(misses - fitted.transform(features[~seen])[:, 0], COVERAGE)
    return Calibration(low, high, corrections, doubt)


class _MinDistance(criteria.Criterion):
    """The mean absolute error, rounded off at 0, since that is what a relative error is in logs."""

    takes = "errors"

    def bind(self, batch: Batch) -> Loss:
        def loss(outputs: Array, sigma: Array) -> tuple[float, Array]:
            errors = outputs - np.asarray(batch.targets)
            distances = np.sqrt(errors * errors + 0.03**2)
            return float(distances.mean()), errors / distances / len(errors)

        return loss
