from .classifying import (
    AttractorClassifier,
    DiscriminatoryFilter,
    GaussianClassifier,
    SquashingScaler,
)
from .detecting import CFAR, MatchedFilter, Peaks, cluster
from .examples import Marks
from .features import Features
from .fusing import Fusion, and_thresholds, fuzzy_and, match_contacts
from .normalizing import (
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
from .opening import open_scene
from .reading import find_sides, read_image, read_labels
from .recognizer import Recognizer
from .recording import Recording
from .reducing import reducer
from .scenes import ImageScene, Scene
from .scoring import Estimate, Evaluation
from .shapes import Neighborhoods
from .simulating import Simulation, simulate
from .splitting import grouped_folds, overlap_groups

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
    "Neighborhoods",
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
