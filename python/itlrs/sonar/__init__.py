"""Target recognition in side-scan sonar: chapter 2's five stages, and `Recognizer` to join them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from itlrs.sonar.detecting import CFAR, MatchedFilter, Peaks, cluster
from itlrs.sonar.examples import Marks
from itlrs.sonar.features import Features
from itlrs.sonar.normalizing import (
    Normalizer,
    Seabed,
    decimate,
    dropout_rows,
    normalize_forward_backward,
    normalize_local,
    normalize_log,
    normalize_median,
    normalize_pings,
    normalize_range,
    normalize_streaks,
    smooth,
    track_bottom,
)
from itlrs.sonar.opening import open_scene
from itlrs.sonar.reading import find_sides, read_image, read_labels
from itlrs.sonar.recognizer import Recognizer
from itlrs.sonar.scenes import ImageScene, Scene
from itlrs.sonar.scoring import Estimate, Evaluation
from itlrs.sonar.shapes import Neighbourhoods
from itlrs.sonar.simulating import Simulation, simulate

if TYPE_CHECKING:
    from itlrs.sonar.classifying import (
        AttractorClassifier,
        DiscriminatoryFilter,
        GaussianClassifier,
        SquashingScaler,
    )
    from itlrs.sonar.fusing import Fusion, and_thresholds, fuzzy_and, match_contacts
    from itlrs.sonar.recording import Recording
    from itlrs.sonar.reducing import reducer
    from itlrs.sonar.splitting import grouped_folds, overlap_groups

__all__ = [
    "CFAR",
    "AttractorClassifier",
    "DiscriminatoryFilter",
    "Estimate",
    "Evaluation",
    "Features",
    "Fusion",
    "GaussianClassifier",
    "ImageScene",
    "Marks",
    "MatchedFilter",
    "Neighbourhoods",
    "Normalizer",
    "Peaks",
    "Recognizer",
    "Recording",
    "Scene",
    "Seabed",
    "Simulation",
    "SquashingScaler",
    "and_thresholds",
    "cluster",
    "decimate",
    "dropout_rows",
    "find_sides",
    "fuzzy_and",
    "grouped_folds",
    "match_contacts",
    "normalize_forward_backward",
    "normalize_local",
    "normalize_log",
    "normalize_median",
    "normalize_pings",
    "normalize_range",
    "normalize_streaks",
    "open_scene",
    "overlap_groups",
    "read_image",
    "read_labels",
    "reducer",
    "simulate",
    "smooth",
    "track_bottom",
]


def __getattr__(name: str) -> Any:
    """The names that need scikit-learn or pyproj load on first use."""
    if name in __all__:
        for module in "splitting", "recording", "classifying", "fusing", "reducing":
            if (found := getattr(import_module(f"itlrs.sonar.{module}"), name, None)) is not None:
                return found
    raise AttributeError(f"module 'itlrs.sonar' has no attribute {name!r}")
