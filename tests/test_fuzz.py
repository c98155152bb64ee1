"""Wrong arguments and damaged files get an answer or a clear error: no panic, hang or NaN."""

import dataclasses
import inspect
import io
import subprocess
import sys
import warnings
from pathlib import Path

import itlrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from itlrs import attractors, criteria, estimators, maps, sonar
from itlrs.measures.differentiable import DEFINITIONS
from itlrs.sonar.contact_list import read_marks
from PIL import Image
from surveys import file_header, other_packet, packet, pings

RNG = np.random.default_rng(0)
X, Y, LABELS = RNG.normal(size=(24, 2)), RNG.normal(size=(24, 2)), np.arange(24) % 2
SIDE = RNG.gamma(9, 1, (40, 64))
#: A sound value for each argument that has no default.
SOUND = {
    **dict.fromkeys(["X", "X1", "X2", "points", "scores", "confidences"], X),
    **dict.fromkeys(["Y", "Y1", "Y2", "at"], Y),
    **dict.fromkeys(["labels", "y", "is_object", "groups", "n_objects"], LABELS),
    **dict.fromkeys(["side", "image", "source", "response", "scene"], SIDE),
    **dict.fromkeys(["width", "sigma", "entropy", "scale", "radius", "detection_probability"], 0.5),
    **dict.fromkeys(["n_samples", "n_features", "common_features"], 3),
    "map": maps.Linear(),
    "criterion": criteria.MaxEntropy(),
    "factors": (2, 2),
    "images": [SIDE, SIDE],
    "name": "pca",
}
#: Arguments that say how many processes to start, or to print.
LEFT_ALONE = {"n_jobs", "verbose"}
WRONG = [
    *(None, "", "text", b"1", True, 1j, {}, object(), [], [[]], [None], [[1, 2], [3]], ("a", "b")),
    *(0, -1, 1, 2, 0.0, -0.5, 2.5, 1e-320, 1e300, np.nan, np.inf, -np.inf, (0, 0), (1e300, -1)),
    *(np.empty((0, 2)), np.empty((24, 0)), np.ones((24, 2, 2)), np.ones(1), np.ones((1, 2)), X[:2]),
    *(X * 0, X * 1e305, X * 1e-320, X.T, X[:, 0], X > 0, X.astype("f2"), X.astype(str), X * 1j),
    *(np.where(X > 1, bad, X) for bad in (np.nan, np.inf, 1e308)),
    *(np.arange(24), -np.arange(24), np.zeros(24), np.ma.masked_greater(X, 1), SIDE * np.nan),
]


def fitting(kind):
    def fit(X, y, sample_weight=None, **options):
        estimator = kind(**options)
        takes_weights = "sample_weight" in inspect.signature(estimator.fit).parameters
        estimator.fit(X, y, *[sample_weight] * takes_weights)
        return (
            getattr(estimator, "predict", None)(X)
            if hasattr(kind, "predict")
            else estimator.transform(X)
        )

    own = list(inspect.signature(fit).parameters.values())[:3]
    options = [p.replace(kind=p.KEYWORD_ONLY) for p in inspect.signature(kind).parameters.values()]
    fit.__signature__, fit.__name__ = inspect.Signature(own + options), kind.__name__
    return fit


def gradient_of(measure):
    def function(**arguments):
        return itlrs.value_and_grad(measure, **arguments)

    function.__signature__, function.__name__ = (
        inspect.signature(measure),
        f"grad_{measure.__name__}",
    )
    return function


def kernel_size(X, Y, rule="auto", weights=None):
    return itlrs.kernel_size(X, Y, rule=rule, weights=weights)


def match_contacts(first=((0, 0, 1),), second=((0, 1, 2),), radius=2):
    return sonar.match_contacts(first, second, radius=radius)


FUNCTIONS = [
    function
    for module in (itlrs, sonar, attractors)
    for name in getattr(module, "__all__", None) or vars(module)
    if inspect.isfunction(function := getattr(module, name))
    and (module is not attractors or (function.__module__ == module.__name__ and name[0] != "_"))
    and name not in ("kernel_size", "match_contacts", "read_image", "read_labels", "value_and_grad")
]
FUNCTIONS += kernel_size, match_contacts
FUNCTIONS += [gradient_of(function) for function in FUNCTIONS if function in DEFINITIONS]
FUNCTIONS += [fitting(getattr(estimators, name)) for name in estimators.__all__]
FUNCTIONS += map(
    fitting, (sonar.GaussianClassifier, sonar.AttractorClassifier, sonar.DiscriminatoryFilter)
)


def has_nan(result):
    if dataclasses.is_dataclass(result) and not isinstance(result, type):
        return any(has_nan(getattr(result, field.name)) for field in dataclasses.fields(result))
    if isinstance(result, tuple | list):
        return any(map(has_nan, result))
    is_real = isinstance(result, float | np.ndarray) and np.asarray(result).dtype.kind == "f"
    return is_real and bool(np.isnan(result).any())


def arguments_of(function):
    """Sound values for what it needs, and the names of all that it takes."""
    named = {
        name: parameter
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }
    needed = {name: SOUND[name] for name, p in named.items() if p.default is p.empty}
    quick = {"max_iter": 3, "n_permutations": 9, "n_pings": 64, "n_samples": 64}
    return needed | {key: quick[key] for key in quick if key in named}, sorted(
        set(named) - LEFT_ALONE
    )


def survives(function, arguments):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            result = function(**arguments)
        except (ValueError, TypeError, OSError):
            return True
    # NaN in an image stands for cells that were not recorded.
    return not has_nan(result) or (function is sonar.decimate and has_nan(arguments["side"]))


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
@settings(max_examples=60)
@given(data=st.data())
def test_wrong_arguments(function, data):
    sound, names = arguments_of(function)
    wrong = st.dictionaries(st.sampled_from(names or [""]), st.sampled_from(WRONG), max_size=2)
    assert survives(function, sound | data.draw(wrong))


def originals():
    scene = sonar.simulate(96, 64, n_objects=1, random_state=0)
    files = {}
    for suffix in "png", "jpeg", "tiff", "bmp":
        Image.fromarray(scene.image).save(file := io.BytesIO(), suffix)
        files[f"a.{suffix}"] = file.getvalue()
    packets = b"".join(packet(**row) + other_packet(3) for row in pings(scene))
    return files | {
        "a.xtf": file_header([(1, "u1", 900), (2, "u1", 900)]) + packets,
        "a.txt": b"0 0.25 0.5 0.1 0.05\n1 0.75 0.125 0.2 0.01\n" * 3,
        "a.csv": b'file,x,y,score,label\n"a.png",12.5,1234,3.25,accept\nb.png,7,8,1.5,0\n',
        "a.npz": (Path(__file__).parent / "fixtures" / "model-1.npz").read_bytes(),
    }


def damaged(content, generator):
    content = bytearray(content)
    reach = generator.choice([min(len(content), size) for size in (200, 2000, len(content))])
    for at in generator.integers(reach, size=generator.choice([1, 3, 30, 1000])):
        size = generator.choice([1, 2, 4, 8])
        content[at : at + size] = [generator.bytes(size), b"\xff" * size, bytes(size)][at % 3]
    cut = generator.integers(len(content) + 1)
    kept = content, content, content[:cut], content[:cut] + content[cut + 7 :]
    return bytes(kept[generator.integers(4)])


def read_damaged(folder, count):
    """Any other exception than a `ValueError` that names the file ends the process."""
    import resource

    from itlrs.sonar.findings import Findings

    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
    warnings.simplefilter("ignore")
    warnings.simplefilter("error", RuntimeWarning)

    def marked(path):
        return [(mark.x, mark.y) for mark in read_marks(path)]

    def searched(path):
        found = Findings.of(sonar.open_scene(path), sonar.Recognizer(), True).contacts
        return found["x"], found["y"], found["score"]

    readers = {".txt": sonar.read_labels, ".csv": marked, ".npz": sonar.Recognizer.load}
    for name, content in originals().items():
        path = Path(folder, name)
        for seed in range(count * (4 if name == "a.xtf" else 1)):
            path.write_bytes(damaged(content, np.random.default_rng(seed)))
            print(name, seed, flush=True)
            try:
                outcome = not has_nan(readers.get(path.suffix, searched)(path))
            except ValueError as error:
                outcome = name in str(error) or error
            assert outcome is True, outcome


def test_damaged_files(tmp_path):
    code = f"import sys; sys.path = {sys.path}; import test_fuzz; test_fuzz.read_damaged('.', 120)"
    run = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, timeout=200
    )
    assert run.returncode == 0, run.stdout[-20:] + run.stderr[-2000:]
    assert run.stdout.endswith("a.npz 119\n")
