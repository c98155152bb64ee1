"""The model file: a NumPy ``.npz`` of arrays, with a JSON manifest. See docs/surveys.md."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from itlrs.inputs import as_number
from itlrs.sonar.detecting import CFAR, MatchedFilter, cluster
from itlrs.sonar.features import Features
from itlrs.sonar.normalizing import Normalizer
from itlrs.sonar.plain import Plain
from itlrs.sonar.shapes import Neighborhoods
from itlrs.sonar.writing import replacing

FORMAT, VERSION = "itlrs sonar model", 1
#: Unpacked. The default model takes about 2 MB.
MAX_BYTES = 500_000_000


@dataclass(frozen=True)
class Model:
    normalizer: Any
    detector: Any
    features: Any
    scorer: Any
    threshold: float | None
    false_alarms_per_image: float
    resolution: float | None


STAGES = {
    kind.__name__: kind
    for kind in (Model, Normalizer, MatchedFilter, CFAR, Features, *get_args(Plain))
}


def write(path: Path, model: Model) -> None:
    arrays: dict[str, Any] = {}
    manifest = {"format": FORMAT, "version": VERSION, "model": _encoded(model, arrays)}
    text = json.dumps(manifest, allow_nan=False)
    with replacing(path, "wb") as file:
        np.savez_compressed(file, manifest=np.array(text), **arrays)


def _encoded(value: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    if isinstance(value, np.ndarray):
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {"array": name}
    if isinstance(value, tuple):
        return [_encoded(item, arrays) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    if type(value) not in STAGES.values():
        name = getattr(value, "name", None) or getattr(value, "__name__", type(value).__name__)
        raise ValueError(
            f"{name} cannot be saved: a model file holds only plain arrays, and itlrs knows no "
            "such form of it"
        )
    settings = {field.name: _encoded(getattr(value, field.name), arrays) for field in fields(value)}
    return {"stage": type(value).__name__, **settings}


def read(path: Path) -> Model:
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                    raise ValueError(f"it unpacks to more than {MAX_BYTES:,} bytes")
            file.seek(0)
            with np.load(file, allow_pickle=False) as arrays:
                manifest = json.loads(arrays["manifest"].item())
                if manifest["format"] != FORMAT:
                    raise ValueError("its format is another")
                if manifest["version"] == VERSION:
                    return _tried(_decoded(manifest["model"], arrays))
                version = int(manifest["version"])
        except _DAMAGE as error:
            cause = f"{type(error).__name__}: {error}"
            raise ValueError(f"{path} is damaged, or is not a model file ({cause})") from None
    raise ValueError(
        f"{path} is a model of version {version}, but this itlrs reads version {VERSION}; "
        "a newer model needs a newer itlrs"
    )


_DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


def _decoded(value: Any, arrays: Mapping[str, NDArray[Any]]) -> Any:
    if isinstance(value, list):
        return tuple(_decoded(item, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        array = arrays[value["array"]]
        if not np.isfinite(array).all():
            raise ValueError(f"{value['array']} is not finite")
        return array
    kind = STAGES[value.pop("stage")]
    return kind(**{name: _decoded(setting, arrays) for name, setting in value.items()})


def _tried(model: Model) -> Model:
    """Runs it once, so that parts which do not fit together fail here and not in a survey."""
    as_number(model.false_alarms_per_image, "false_alarms_per_image", 0)
    as_number(model.threshold or 0.0, "threshold", -1e300)
    as_number(1.0 if model.resolution is None else model.resolution, "resolution", 1e-6)
    side = np.ones((32, 32))
    side[14:18, 16:22] = 3, 3, 0, 0, 0, 0
    seabed = model.normalizer(side)
    response = model.detector(seabed)
    table = model.features(Neighborhoods(seabed, response, cluster(side.astype(np.float32))))
    with np.errstate(over="raise", divide="raise", invalid="raise"):
        scores = model.scorer(table)
    if scores.shape != (len(table), 1):
        raise ValueError(f"its scores have shape {scores.shape}")
    return model
