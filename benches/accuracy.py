"""The estimators' accuracy beside their peers'. Name sections to run only those."""

import sys
import warnings

import itlrs
import numpy as np
import pandas as pd
from itlrs.estimators import (
    CorrentropyRegressor,
    EntropyICA,
    MaxEntProjection,
    MEERegressor,
    MIProjection,
    MISelector,
)
from joblib import Parallel, delayed
from protocols import DATA, TABLES, speech_sir, table_score
from sklearn.decomposition import PCA, FastICA
from sklearn.linear_model import HuberRegressor, LinearRegression
from sklearn.model_selection import KFold
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, minmax_scale, scale

SEEDS = range(3)


def each(function, *arguments):
    """`function` over the grid of `arguments`, in parallel, as an array of that shape."""

    def quiet(*point):
        warnings.simplefilter("ignore")
        return function(*point)

    grid = pd.MultiIndex.from_product([range(len(values)) for values in arguments])
    points = [[values[at] for values, at in zip(arguments, place, strict=True)] for place in grid]
    results = np.array(Parallel(-1)(delayed(quiet)(*point) for point in points))
    return results.reshape(*map(len, arguments), *results.shape[1:])


def show(title, values, rows, columns, digits=1):
    print(
        f"\n{title}\n{pd.DataFrame(values, list(rows), list(columns)).round(digits).to_string()}",
        flush=True,
    )


def tables(estimator, sizes, **options):
    def score(size, name, seed):
        return table_score(estimator(size, random_state=seed, **options), name)

    scores = each(score, sizes, TABLES, SEEDS).mean(axis=2)
    scores = np.vstack([scores, scores.mean(axis=0)])
    show(
        f"{estimator.__name__} {options or ''}",
        np.column_stack([scores, scores.mean(axis=1)]),
        [*sizes, "mean"],
        [*TABLES, "mean"],
    )


def projection():
    tables(MIProjection, [1, 2, 3])
    tables(MIProjection, [2], criterion="cs")


def selection():
    tables(MISelector, [5, 10])


def speech():
    from picard import Picard

    separators = {
        "EntropyICA": EntropyICA(random_state=0),
        "Infomax": Picard(ortho=False, extended=False, random_state=0),
        "FastICA": FastICA(random_state=0),
    }
    show("Speech, dB", each(speech_sir, list(separators.values()), [2, 4]), separators, [2, 4])


SOURCES = {
    "uniform": lambda rng, size: rng.random(size),
    "bimodal": lambda rng, size: rng.choice([-2, 2], size) + rng.normal(size=size),
    "skewed": lambda rng, size: rng.gamma(2, size=size),
    "Laplacian": lambda rng, size: rng.laplace(size=size),
    "nearly Gaussian, heavy": lambda rng, size: rng.standard_t(10, size),
    "nearly Gaussian, light": lambda rng, size: rng.beta(5, 5, size),
}


def sources():
    def amari(family, separator, seed):
        rng = np.random.default_rng(seed)
        found, mixing = scale(SOURCES[family](rng, (4000, 4))), rng.normal(size=(4, 4))
        gains = np.abs(separator(random_state=seed).fit(found @ mixing.T).components_ @ mixing)
        return sum((gains.sum(axis) / gains.max(axis) - 1).sum() for axis in (0, 1)) / 24

    errors = 100 * each(amari, list(SOURCES), [EntropyICA, FastICA], range(10)).mean(axis=2)
    show(
        "Amari error × 100",
        [*errors, errors.mean(axis=0)],
        [*SOURCES, "mean"],
        ["EntropyICA", "FastICA"],
        2,
    )


NOISES = {
    "skewed": lambda rng, n: rng.exponential(size=n) - 1,
    "bimodal": lambda rng, n: rng.choice([-1, 1], n) + rng.normal(0, 0.3, n),
    "10% outliers": lambda rng, n: (
        rng.normal(size=n) + (rng.random(n) < 0.1) * rng.normal(10, 5, n)
    ),
    "Gaussian": lambda rng, n: rng.normal(size=n),
}


def regression():
    regressors = [MEERegressor, CorrentropyRegressor, HuberRegressor, LinearRegression]

    def error(noise, regressor, seed):
        rng = np.random.default_rng(seed)
        x, true = rng.normal(size=(500, 5)), rng.normal(size=5)
        return np.linalg.norm(regressor().fit(x, x @ true + NOISES[noise](rng, 500)).coef_ - true)

    errors = each(error, list(NOISES), regressors, range(100)).mean(axis=2)
    show("Coefficient error", errors, NOISES, [kind.__name__ for kind in regressors], 3)

    table = pd.read_csv(DATA / "tables" / "concrete.csv").to_numpy(float)
    models = {kind.__name__: kind() for kind in regressors}
    models |= {
        f"{kind.__name__}, 16 hidden": kind(hidden=(16,), random_state=0) for kind in regressors[:2]
    }
    models["MLPRegressor, 16 hidden"] = MLPRegressor(
        hidden_layer_sizes=(16,), solver="lbfgs", max_iter=1000, random_state=0
    )

    def held_out_error(model, share, fold):
        train, test = list(KFold(5, shuffle=True, random_state=0).split(table))[fold]
        rng, x, y = np.random.default_rng(fold), table[:, :-1], table[:, -1]
        spoilt = (
            y[train] + (rng.random(len(train)) < share) * rng.normal(5, 2, len(train)) * y.std()
        )
        predicted = make_pipeline(StandardScaler(), model).fit(x[train], spoilt).predict(x[test])
        return np.sqrt(np.mean((predicted - y[test]) ** 2))

    errors = each(held_out_error, list(models.values()), [0, 0.1], range(5)).mean(axis=2)
    show("Concrete, held-out RMSE", errors, models, ["clean", "10% corrupted"])


def entropy():
    x = scale(pd.read_csv(DATA / "tables" / "sonar.csv").iloc[:, :-1].to_numpy(float))
    projections = {
        "MaxEntProjection": MaxEntProjection,
        "fisher": lambda *size, **seed: MaxEntProjection(*size, criterion="fisher", **seed),
        "linear": lambda *size, **seed: MaxEntProjection(*size, hidden=(), **seed),
        "PCA": PCA,
    }

    def relative(projection, size, seed):
        return itlrs.relative_entropy(
            minmax_scale(projection(size, random_state=seed).fit_transform(x))
        )

    values = each(relative, list(projections.values()), [2, 3, 4, 5], SEEDS).mean(axis=2)
    show("Relative entropy on the sonar table", values, projections, [2, 3, 4, 5], 3)


if __name__ == "__main__":
    for section in (projection, selection, speech, sources, regression, entropy):
        if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            section()
