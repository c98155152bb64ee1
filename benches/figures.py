"""Draws the manual's figures, other than the dissertation's."""

from functools import partial

import itlrs
import numpy as np
import peers
from dissertation import save
from itlrs import estimators
from itlrs.plots import plot_curves, plot_dimension
from matplotlib import pyplot
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import scale
from timing import best_times


def panels(count, width=4.2):
    return pyplot.subplots(1, count, figsize=(width * count, 3.8), layout="constrained")


def time_against_size():
    rivals = {
        "itlrs, grid": partial(itlrs.potential_and_forces, method="grid"),
        "itlrs, direct": partial(itlrs.potential_and_forces, method="direct"),
        "FINUFFT": peers.nufft,
        "tiled NumPy": peers.tiled_numpy,
        "Numba": peers.numba_symmetric,
    }
    figure, ax = panels(1, 7)
    for name, rival in rivals.items():
        times = {}
        for n in np.geomspace(100, 10**7, 11).round().astype(int):
            x = np.random.default_rng(0).normal(size=(n, 2))
            (times[n],) = best_times(partial(rival, x, sigma=0.15), budget=0.1, rounds=2)
            if times[n] > 0.3:
                break
        ax.loglog(list(times), list(times.values()), "o-", label=name, markersize=3)
    ax.set(xlabel="samples", ylabel="seconds", title="Potential and forces of 2-D normal samples")
    ax.grid(alpha=0.3)
    ax.legend()
    save(figure, "speed")


def curves():
    rng, (figure, axes) = np.random.default_rng(0), panels(3)
    x, sizes = rng.random((1024, 2)), [16, 128, 1024]
    y = x[:, 0] + rng.normal(0, 0.1, 1024)
    plot_curves(itlrs.entropy_curves(x, sizes=sizes, random_state=0), ax=axes[0])
    for ax, kind in zip(axes[1:], ("cs", "ed"), strict=True):
        plot_curves(itlrs.qmi_curves(x[:, 0], y, kind=kind, sizes=sizes, random_state=0), ax=ax)
    save(figure, "curves")


def scatters(name, outputs, colors=None):
    figure, axes = panels(len(outputs))
    for ax, (title, points) in zip(axes, outputs.items(), strict=True):
        ax.scatter(*points.T, c=colors, s=4, **({} if colors is None else {"cmap": "tab10"}))
        ax.set(title=title, xticks=[], yticks=[])
    save(figure, name)


def projections():
    x, y = load_digits(return_X_y=True)
    models = [PCA(2), estimators.MIProjection(), estimators.MIProjection(hidden=(16,))]
    outputs = {
        repr(model): model.set_params(random_state=0).fit(x[::2], y[::2]).transform(x[1::2])
        for model in models
    }
    scatters("projection", outputs, y[1::2])
    x = scale(load_breast_cancer().data)
    models = [PCA(2), estimators.MaxEntProjection(criterion="fisher")]
    scatters(
        "maximum-entropy",
        {repr(model): model.set_params(random_state=0).fit_transform(x) for model in models},
    )
    rng = np.random.default_rng(0)
    mixed = np.column_stack([rng.random(2000), rng.exponential(0.3, 2000)]) @ [[1, 0.6], [0.8, 1]]
    scatters(
        "separation",
        {
            "mixed": mixed,
            "EntropyICA()": estimators.EntropyICA(random_state=0).fit_transform(mixed),
        },
    )


def dimension():
    rng, (figure, axes) = np.random.default_rng(0), panels(2)
    plane = np.pad(rng.random((9000, 2)), ((0, 0), (0, 6))) + rng.normal(0, 0.02, (9000, 8))
    for ax, x in zip(axes, (plane, itlrs.attractors.henon(9000, random_state=0)), strict=True):
        plot_dimension(itlrs.intrinsic_dimension(x), ax=ax)
    save(figure, "dimension")


def selection():
    x = np.random.default_rng(0).normal(size=(1000, 20))
    selector = estimators.MISelector(8).fit(x, x[:, 3] * x[:, 8] + x[:, 14] / 2 > 0)
    figure, (alone, together) = panels(2)
    alone.bar(range(20), selector.scores_)
    alone.set(
        xlabel="column", ylabel="information, nats", title="Each alone", xticks=range(0, 20, 2)
    )
    together.plot(range(1, 9), selector.subset_scores_, "o-")
    together.set(xlabel="number of columns", title="The best found together")
    save(figure, "selection")


def regression():
    rng, (figure, axes) = np.random.default_rng(0), panels(2)
    x = np.sort(rng.uniform(-3, 3, (150, 1)), axis=0)
    gross = (x[:, 0] > 1) * (rng.random(150) < 0.4) * rng.normal(-12, 2, 150)
    noises = {
        estimators.MEERegressor: rng.choice([-4, 4], 150),
        estimators.CorrentropyRegressor: gross,
    }
    for ax, (regressor, noise) in zip(axes, noises.items(), strict=True):
        y = x[:, 0] + noise + rng.normal(0, 0.3, 150)
        ax.scatter(x, y, s=5, color="grey")
        for model in (regressor(), LinearRegression()):
            ax.plot(x, model.fit(x, y).predict(x), label=type(model).__name__)
        ax.legend()
    save(figure, "regression")


if __name__ == "__main__":
    for draw in (curves, dimension, projections, selection, regression, time_against_size):
        draw()
