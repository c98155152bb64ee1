"""All the stages as one object."""

import copy
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from itlrs.inputs import Array, Rows, as_number, require_same
from itlrs.sonar import model_file
from itlrs.sonar.detecting import MatchedFilter
from itlrs.sonar.examples import VIEWS, Examples, Marks, examples_of
from itlrs.sonar.features import Features, frames_in
from itlrs.sonar.filters import Cells
from itlrs.sonar.normalizing import Normalizer, Seabed
from itlrs.sonar.opening import Source, open_scene
from itlrs.sonar.reading import File
from itlrs.sonar.scenes import OBJECT_CELLS, OBJECT_SIZE, Block, Grid, ImageScene, Scene, View
from itlrs.sonar.scoring import Evaluation, as_groups
from itlrs.sonar.searching import Contacts, Search, Sighting, ranked
from itlrs.sonar.shapes import Neighborhoods

Truth: TypeAlias = ArrayLike | Marks

#: However large the object, a side keeps this many cells.
FEWEST_CELLS = 32
#: A score is lowered by this times the logarithm of 1 plus the other objects expected on its side.
#: Where much looks like an object, as among rocks, each is less likely to be one.
CROWDING = 1.25


class Recognizer:
    """Finds objects in side-scan sonar. Until it is fitted, it ranks by the detector's score.

    Parameters
    ----------
    false_alarms_per_image : float
        `fit` sets the threshold that gives this rate on scenes held out from training. For a
        recording, an image is a stretch of track as long as the swath is wide.
    object_size : float, optional
        The length in metres of what to look for, by default 2. Objects from a quarter to twice
        that are found. In images of unknown scale it is a fifteenth of the range.
    normalizer : callable, optional
        From one side's echoes to a `Seabed` or an image. By default ``Normalizer()``.
    detector : callable, optional
        From a `Seabed` to a response at each cell. By default ``MatchedFilter()``.
    features : callable, optional
        From `Neighborhoods` to a table. By default ``Features()``.
    reducer, classifier : scikit-learn transformer and classifier, optional
        They follow a robust scaling. With neither, an `MIProjection`, trees and a network vote.
        A reducer alone is followed by a `GaussianClassifier`.
    n_jobs : int
        joblib workers for `fit` and `evaluate`. By default one for each core.
    verbose : bool
        Whether they show their progress on a terminal.

    Attributes
    ----------
    threshold_ : float
        The score that a contact must exceed.
    resolution_ : float or None
        The metres in a cell that it was trained at, to which input is resampled.
    evaluation_ : Evaluation
        Of the cross-validated scores. It is not saved.

    Examples
    --------
    >>> from itlrs.sonar import simulate
    >>> scene = simulate(n_objects=1, n_rocks=0, random_state=0)
    >>> best = Recognizer().detect(scene.image)[0]
    >>> bool(abs(best["y"] / len(scene.image) - scene.boxes[0, 1]) < 0.02)
    True
    """

    def __init__(
        self,
        *,
        false_alarms_per_image: float = 1.0,
        object_size: float | None = None,
        normalizer: Callable[[Cells], Seabed] | None = None,
        detector: Callable[[Seabed], Cells] | None = None,
        features: Callable[[Neighborhoods], Array] | None = None,
        reducer: Any = None,
        classifier: Any = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.false_alarms_per_image = as_number(false_alarms_per_image, "false_alarms_per_image", 0)
        self.object_size = None if object_size is None else _as_size(object_size)
        self.search = Search(normalizer or Normalizer(), detector or MatchedFilter())
        self.features = features or Features()
        self.reducer, self.classifier = reducer, classifier
        self.n_jobs, self.verbose = n_jobs, verbose
        self.scorer_: Callable[[Array], Array] | None = None
        self.threshold_ = -math.inf
        self.resolution_: float | None = None

    def fit(
        self,
        scenes: Sequence[Source],
        labels: Sequence[Truth],
        *,
        groups: ArrayLike | None = None,
        **options: Any,
    ) -> Self:
        """Learns which candidates are objects, and sets the threshold.

        Parameters
        ----------
        scenes : sequence of arrays, paths or scenes
        labels : sequence
            For each scene, all of its objects' boxes as `read_labels` gives them, or `Marks`.
        groups : array-like, optional
            A label for each scene, shared by those that cross-validation must keep together.
            By default, images that show some of the same pings are found and kept together.
        **options
            For `open_scene`.
        """
        from itlrs.sonar.learning import learn  # detection need not wait for scikit-learn to load

        resolution = self._default_cell(_first(scenes, options))
        examples, codes = self._examples(scenes, labels, groups, VIEWS, resolution, options)
        scorer, scores = learn(examples, codes, self.reducer, self.classifier, self._each)
        self.evaluation_ = _evaluation([views[0] for views in examples], scores, codes)
        self.threshold_ = self.evaluation_.threshold(self.false_alarms_per_image)
        self.scorer_, self.resolution_ = scorer, resolution
        return self

    def detect(self, scene: Source, *, all: bool = False, **options: Any) -> Contacts:
        """The scene's contacts, best first.

        Parameters
        ----------
        scene : array, path or scene
        all : bool
            Whether to list every candidate, not just those above the threshold.
        **options
            For `open_scene`.

        Returns
        -------
        structured ndarray
            With the columns of ``contacts.csv``. ``pandas.DataFrame`` takes it as it is.
        """
        grid = self.grid(open_scene(scene, **options))
        blocks, least = Block.covering(grid.shape[0]), -math.inf if all else self.threshold_
        parts = [seen.contacts for block in blocks for seen in self.sightings(grid, block, least)]
        contacts, kept = ranked(parts)
        return contacts[kept]

    def evaluate(
        self,
        scenes: Sequence[Source],
        labels: Sequence[Truth],
        *,
        groups: ArrayLike | None = None,
        **options: Any,
    ) -> Evaluation:
        """Scores the recogniser on labelled scenes. The arguments are those of `fit`."""
        cell = self._cell(_first(scenes, options))
        examples, codes = self._examples(scenes, labels, groups, VIEWS[:1], cell, options)
        plain = [views[0] for views in examples]
        scores = [None if self.scorer_ is None else self._log_odds(view.features) for view in plain]
        return _evaluation(plain, scores, codes)

    def save(self, path: File) -> None:
        """Writes the model file, whole or not at all."""
        if self.scorer_ is None:
            raise ValueError("the recogniser has not been fitted, so there is no model to save")
        model_file.write(Path(path), self.model())

    @classmethod
    def load(cls, path: File) -> Self:
        """Reads a model file."""
        model = model_file.read(Path(path))
        stages = {name: getattr(model, name) for name in ("normalizer", "detector", "features")}
        loaded = cls(false_alarms_per_image=model.false_alarms_per_image, **stages)
        loaded.scorer_, loaded.resolution_ = model.scorer, model.resolution
        loaded.threshold_ = -math.inf if model.threshold is None else model.threshold
        return loaded

    def model(self) -> model_file.Model:
        """All that decides its contacts."""
        return model_file.Model(
            self.search.normalizer,
            self.search.detector,
            self.features,
            self.scorer_,
            self.threshold_ if math.isfinite(self.threshold_) else None,
            self.false_alarms_per_image,
            self.resolution_,
        )

    def resized(self, object_size: float) -> Self:
        """A copy that takes the objects it knows to be this many metres long."""
        resized = copy.copy(self)
        resized.object_size = _as_size(object_size)
        resized.resolution_ = resized.object_size / OBJECT_CELLS
        return resized

    def grid(self, scene: Scene) -> Grid:
        """The scene in the cells that this recogniser works on."""
        return scene.grid(self._cell(scene), View())

    def sightings(self, grid: Grid, block: Block, threshold: float) -> list[Sighting]:
        """The contacts of each side of one block that score above `threshold`."""
        sightings = list(self.search(grid, block))
        for seen in sightings:
            if self.scorer_ is not None and len(seen.contacts):
                log_odds = self._log_odds(self.features(seen.near).astype(np.float32))
                seen.contacts["score"] = _uncrowded(log_odds, frames_in(seen.strip.cells))
        return [seen.above(threshold) for seen in sightings]

    def _each(self, work: Callable[..., Any], arguments: list[Any], unit: str) -> list[Any]:
        parallel = Parallel(self.n_jobs, prefer="threads", return_as="generator")
        hidden = None if self.verbose else True  # None leaves it to whether there is a terminal
        with threadpool_limits(1):
            results = parallel(delayed(work)(*some) for some in arguments)
            return list(tqdm(results, unit, len(arguments), leave=False, disable=hidden))

    def _log_odds(self, features: Cells) -> Array:
        if self.scorer_ is None or not len(features):
            return np.empty(0)
        return self.scorer_(features.astype(np.float64))[:, 0]

    def _cell(self, scene: Scene) -> float | None:
        return self._default_cell(scene) if self.scorer_ is None else self.resolution_

    def _default_cell(self, scene: Scene) -> float | None:
        if scene.pixel_size is None and self.object_size is None:
            return None
        cell = (self.object_size or OBJECT_SIZE) / OBJECT_CELLS
        if scene.pixel_size is None:
            return cell
        return max(min(cell, scene.pixel_size * scene.samples / FEWEST_CELLS), scene.pixel_size)

    def _examples(
        self,
        scenes: Sequence[Source],
        labels: Sequence[Truth],
        groups: ArrayLike | None,
        views: Sequence[View],
        cell: float | None,
        options: dict[str, Any],
    ) -> tuple[list[list[Examples]], Rows]:
        from itlrs.sonar.splitting import linked, sketch

        require_same("entries", scenes=len(scenes), labels=len(labels))
        codes = as_groups(groups, len(scenes))

        def study(source: Source, truth: Truth) -> tuple[list[Examples], Cells | None]:
            scene = open_scene(source, **options)
            found = list(examples_of(scene, truth, cell, views, self.search, self.features))
            if groups is None and isinstance(scene, ImageScene):
                return found, sketch(scene.pixels)
            return found, None

        studied = self._each(study, list(zip(scenes, labels, strict=True)), "scenes")
        sketches = {at: small for at, (_, small) in enumerate(studied) if small is not None}
        if sketches:
            codes[list(sketches)] = len(scenes) + linked(list(sketches.values()))
        return [found for found, _ in studied], as_groups(codes, len(scenes))


def _first(scenes: Sequence[Source], options: dict[str, Any]) -> Scene:
    if isinstance(scenes, str) or not len(scenes):
        raise ValueError(f"scenes is {scenes!r}; it must be a sequence of at least one scene")
    options = options | {"warn": False}  # it is opened again with the others
    return open_scene(next(iter(scenes)), **options)


def _as_size(object_size: float) -> float:
    return as_number(object_size, "object_size", 0.01, 1e4)


def _uncrowded(log_odds: Array, frames: float) -> Array:
    chances = 0.5 + np.tanh(log_odds / 2) / 2
    return np.asarray(
        log_odds - CROWDING * np.log1p(np.maximum(chances.sum() - chances, 0) / frames)
    )


def _evaluation(
    plain: list[Examples], log_odds: Sequence[Array | None], groups: Rows
) -> Evaluation:
    scored = []
    for view, odds in zip(plain, log_odds, strict=True):
        scores = view.contacts["score"].copy()
        if odds is not None:
            for rows, frames in view.strips:
                scores[rows] = _uncrowded(odds[rows], frames)
        scored.append(view.scored(scores))
    return Evaluation.pooled(scored, groups, np.array([view.images for view in plain]))
