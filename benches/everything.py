"""Times the public functions, estimators, losses and commands, beside a peer or a baseline.

Each has a small and a large input, drawn afresh from a seed that may be given. Peak memory is
read from Linux's /proc.
"""

import inspect
import re
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import dense
import itlrs
import itlrs.torch
import losses
import numpy as np
import peers
import pyxtf
import skdim
import torch
from cases import CASES
from hyppo.independence import Hsic
from hyppo.ksample import MMD
from itlrs import criteria, estimators, maps, sonar
from itlrs.sonar.simulated_xtf import write_xtf
from PIL import Image
from scipy import ndimage
from scipy.spatial.distance import pdist
from sklearn import decomposition, feature_selection, linear_model, neighbors, neural_network
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from surveys import labelled_folder
from timing import best_times

RNG = np.random.default_rng(int(sys.argv[1]) if sys.argv[1:] else 11)
MODEL = Path(__file__).parents[1] / "tests" / "fixtures" / "model-1.npz"
#: These only read a setting, or do arithmetic on a few numbers.
INSTANT = {
    *(
        "runtime",
        "using",
        "compensated_kernel_size",
        "equivalent_kernel_size",
        "translated_entropy",
    ),
    *("fuzzy_and", "reducer"),
}


def table(n, m):
    """Skewed and correlated columns, others that depend on them, a target and three classes."""
    x = RNG.gamma(3, 1, (n, m)) @ RNG.normal(size=(m, m)) / m**0.5
    target = x[:, 0] - x[:, 1] + RNG.standard_t(3, n)
    return x, np.sin(x) + RNG.normal(size=(n, m)), target, np.argsort(np.argsort(target)) * 3 // n


def measures(n, m):
    x, y, _, _ = table(n, m)
    for case in {case.name: case for case in reversed(CASES)}.values():
        data, sigma = case.data(n, m, RNG), 0.35 * m**0.5
        ours, plain = partial(case.value, data, sigma=sigma), partial(case.exact, data, sigma=sigma)
        yield case.name, ours, "dense NumPy", plain
    forces = "tiled NumPy", partial(peers.tiled_numpy, x, sigma=1.0)
    yield "potential_and_forces", partial(itlrs.potential_and_forces, x, sigma=1.0), *forces
    yield (
        "value_and_grad",
        partial(itlrs.value_and_grad, itlrs.renyi_entropy, x, sigma=1.0),
        *forces,
    )
    yield "gauss_sums", partial(itlrs.gauss_sums, x, 1.4, field=True), *forces
    pairs = "all distances", partial(pdist, x)
    yield "chosen_method", partial(itlrs.chosen_method, x, 1.0), *pairs
    for name in "kernel_size", "kernel_range", "entropy_limits", "suggested_batch_size":
        yield name, partial(getattr(itlrs, name), x), *pairs
    yield "qmi_limit", partial(itlrs.qmi_limit, x, y), *pairs
    sigmas = np.geomspace(0.1, 10, 5)
    for name, measure, data in (
        ("entropy_curves", dense.renyi_entropy, [x]),
        ("qmi_curves", dense.qmi, [x, y]),
    ):
        ours = partial(getattr(itlrs, name), *data, sigmas=sigmas, sizes=[n])
        yield (
            name,
            ours,
            "dense NumPy",
            lambda f=measure, d=data: [f(*d, sigma=s if len(d) == 1 else [s, s]) for s in sigmas],
        )
    for name, peer in ("independence_test", Hsic), ("two_sample_test", MMD):
        ours = partial(getattr(itlrs, name), x[:900], y[:900], n_permutations=19)
        yield name, ours, "hyppo", partial(peer().test, x[:900], y[:900], reps=19, auto=False)
    yield (
        "intrinsic_dimension",
        partial(itlrs.intrinsic_dimension, x),
        "TwoNN",
        partial(skdim.id.TwoNN().fit, x),
    )


def learners(n, m):
    x, _, target, labels = table(n, m)
    network = neural_network.MLPRegressor(
        hidden_layer_sizes=8, activation="tanh", solver="lbfgs", max_iter=30
    )
    problem = maps.MLP(output="linear"), criteria.MinSquaredError(), x, target
    yield (
        "train",
        partial(itlrs.train, *problem, max_iter=30),
        "MLPRegressor",
        partial(network.fit, x, target),
    )
    yield (
        "check_gradient",
        partial(itlrs.check_gradient, *problem),
        "MLPRegressor",
        partial(network.fit, x, target),
    )
    select = feature_selection.SelectKBest(feature_selection.mutual_info_classif, k=2)
    jobs = [
        (
            estimators.MIProjection(2),
            neighbors.NeighborhoodComponentsAnalysis(2, max_iter=10),
            labels,
        ),
        (estimators.MISelector(2), select, labels),
        (estimators.MaxEntProjection(2), decomposition.KernelPCA(2, kernel="rbf"), None),
        (estimators.EntropyICA(), decomposition.FastICA(), None),
        (estimators.MEERegressor(), linear_model.HuberRegressor(), target),
        (estimators.CorrentropyRegressor(), linear_model.HuberRegressor(), target),
        (sonar.GaussianClassifier(), QuadraticDiscriminantAnalysis(), labels > 1),
        (sonar.DiscriminatoryFilter(), QuadraticDiscriminantAnalysis(), labels > 1),
        (sonar.AttractorClassifier(), neighbors.KNeighborsClassifier(15), labels > 1),
    ]
    for ours, peer, y in jobs:
        yield (
            type(ours).__name__,
            partial(used, ours, x, y),
            type(peer).__name__,
            partial(used, peer, x, y),
        )
    sort, rows = ("a sort", partial(np.sort, x, axis=0)), x[:, :3]
    yield "and_thresholds", partial(sonar.and_thresholds, x[:, :2], labels > 1, 0.95), *sort
    yield "match_contacts", partial(sonar.match_contacts, rows, rows + 0.01, radius=0.05), *sort
    yield "grouped_folds", partial(sonar.grouped_folds, np.arange(n) // 9, labels), *sort


def used(estimator, x, y):
    estimator.fit(x, y)
    return estimator.predict(x) if hasattr(estimator, "predict") else estimator.transform(x)


def torch_losses(n, m):
    (x, y), labels = losses.batches(n, m), torch.arange(n) % 5
    for name, formula in losses.DENSE.items():
        other = labels if name == "ClassMILoss" else y
        calls = getattr(itlrs.torch, name)(m**0.5), partial(formula, sigma=m**0.5)
        ours, plain = (lambda f=f, y=other: torch.autograd.grad(f(x, y), x) for f in calls)
        yield name, ours, "dense PyTorch", plain


def sonar_jobs(n, m):
    scene, folder = sonar.simulate(n, m, random_state=RNG), Path(FOLDER, str(n))
    side = scene.image[:, m:]
    labelled_folder(folder, [scene, *(sonar.simulate(random_state=RNG) for _ in range(3))])
    Image.fromarray(scene.image).convert("RGB").save(path := folder.with_suffix(".jpg"), quality=90)
    write_xtf(scene, recording := folder.with_suffix(".xtf"))
    blur = "a SciPy box filter", partial(ndimage.uniform_filter, side, 41, np.float32)
    seabed = sonar.Normalizer()(side)
    for name in "track_bottom", "dropout_rows", "find_sides", "open_scene":
        yield name, partial(getattr(sonar, name), side), *blur
    for step in sonar.normalizing.STEPS.values():
        yield step.__name__, partial(step, seabed), *blur
    for detector in sonar.MatchedFilter(), sonar.CFAR():
        yield type(detector).__name__, partial(detector, seabed), *blur
    response = sonar.MatchedFilter()(seabed)
    peaks = sonar.cluster(response)
    yield (
        "cluster",
        partial(sonar.cluster, response),
        "SciPy's maximum filter",
        partial(ndimage.maximum_filter, response, (11, 19)),
    )
    yield (
        "Features",
        lambda: sonar.Features()(sonar.Neighborhoods(seabed, response, peaks, np.arange(30))),
        *blur,
    )
    yield "decimate", partial(sonar.decimate, side, (2, 2)), *blur
    yield "overlap_groups", partial(sonar.overlap_groups, [scene.image] * 4), *blur
    yield "simulate", partial(sonar.simulate, n, m), *blur
    yield (
        "read_labels",
        partial(sonar.read_labels, folder / "0.txt"),
        "np.loadtxt",
        partial(np.loadtxt, folder / "0.txt"),
    )
    decode, model = (
        ("Pillow's decoding", lambda: Image.open(path).load()),
        sonar.Recognizer.load(MODEL),
    )
    yield "read_image", partial(sonar.read_image, path), *decode
    yield "Recognizer.detect", partial(model.detect, path, pixel_size=scene.pixel_size), *decode
    yield (
        "Recording",
        partial(sonar.Recording, recording),
        "pyxtf",
        partial(pyxtf.xtf_read, str(recording)),
    )

    start = "import numpy", partial(python, "import numpy")
    yield "import itlrs", partial(python, "import itlrs"), *start
    run = partial(python, "from itlrs.cli import main; main()")
    yield "itlrs --help", partial(run, "--help"), *start
    yield (
        "itlrs sonar detect",
        lambda: run("sonar", "detect", recording, "-o", tempfile.mkdtemp(dir=FOLDER)),
        *start,
    )
    yield (
        "itlrs sonar train",
        partial(run, "sonar", "train", folder, "-o", folder / "model"),
        *start,
    )
    yield (
        "itlrs sonar evaluate",
        partial(run, "sonar", "evaluate", folder, "-o", folder / "curves.pdf"),
        *start,
    )


def python(code, *words):
    subprocess.run([sys.executable, "-c", code, *words], check=True, stdout=subprocess.DEVNULL)


def megabytes_added(call):
    """In this process, so a command's is not counted: benches/recording.py has that."""

    def peak():
        return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024

    Path("/proc/self/clear_refs").write_text("5")
    before = peak()
    call()
    return peak() - before


SUITES = {
    measures: [(170, 3), (2300, 5)],
    learners: [(170, 3), (5000, 9)],
    torch_losses: [(96, 12), (3000, 48)],
    sonar_jobs: [(416, 208), (4000, 1024)],
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Job | Input | ms | MB | Beside | Its ms | Ratio |\n|---|---|---|---|---|---|---|")
    seen = set(INSTANT)
    with tempfile.TemporaryDirectory() as FOLDER:
        for suite, shapes in SUITES.items():
            for n, m in shapes:
                for name, ours, peer, theirs in suite(n, m):
                    added = megabytes_added(ours)
                    mine, other = (
                        best_times(call, budget=0.1, rounds=1)[0] for call in (ours, theirs)
                    )
                    cells = f"{1e3 * mine:.3g} | {added:.0f} | {peer} | {1e3 * other:.3g}"
                    print(f"| `{name}` | {n} × {m} | {cells} | {other / mine:.2g} |", flush=True)
                    seen.add(name)
    public = {
        name
        for module in (itlrs, sonar)
        for name in module.__all__
        if inspect.isfunction(getattr(module, name))
    }
    assert public | set(estimators.__all__) <= seen, public - seen
