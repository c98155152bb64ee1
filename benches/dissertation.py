"""Reruns the experiments of chapters 5 and 6, prints their results and draws their figures."""

import warnings
from pathlib import Path

import itlrs
import numpy as np
from itlrs import Batches, criteria, maps
from itlrs.kernel_rules import OneNMean
from itlrs.optim import OPTIMIZERS
from itlrs.plots import plot_weight_tracks
from matplotlib import pyplot

FIGURES = Path(__file__).parents[1] / "docs" / "figures"
RUNS = 30
#: Table 6-1: the batch size, the epochs for each batch, and the number of batches.
TABLE_6_1 = [(32, 100, 1), (16, 50, 4), (8, 25, 16), (4, 12, 64), (2, 6, 256)]


def train(map, criterion, *data, optimizer, rate=0.1, **options):
    """As in 2003: raw inputs, a given rate for gradient descent, and no early stop."""
    rate = rate if optimizer.startswith("gd") else None
    options = {
        "optimizer": optimizer,
        "learning_rate": rate,
        "standardize": False,
        "tol": 0,
        **options,
    }
    return itlrs.train(map, criterion, *data, **options)


def save(figure, name):
    FIGURES.mkdir(exist_ok=True)
    figure.savefig(FIGURES / f"{name}.png", dpi=80)
    pyplot.close(figure)


def mean_curve(results, cost, grid):
    """The mean over runs of the last value that each had reached at each cost."""
    curves = []
    for result in results:
        costs, values = np.transpose([(getattr(e, cost), e.value) for e in result.history])
        curves.append(values[np.searchsorted(costs, grid, side="right") - 1])
    return np.mean(curves, axis=0)


def compare_optimizers(runs, name, label, sign, n_samples):
    figure, (by_epochs, by_pairs) = pyplot.subplots(
        1, 2, figsize=(12, 4.5), sharey=True, layout="constrained"
    )
    epochs = np.arange(1, max(result.n_iter for results in runs.values() for result in results) + 1)
    pairs = n_samples**2 * np.geomspace(1, 5 * epochs[-1])
    for color, (optimizer, results) in zip(pyplot.cm.tab20.colors, runs.items(), strict=False):
        by_epochs.semilogx(epochs, sign * mean_curve(results, "number", epochs), color=color)
        by_pairs.semilogx(
            pairs, sign * mean_curve(results, "pairs", pairs), color=color, label=optimizer
        )
    by_epochs.set(xlabel="epochs", ylabel=label)
    by_pairs.set(xlabel="pairs evaluated")
    figure.legend(loc="outside right")
    save(figure, name)


def maximum_entropy():
    print("2-4-1 MaxEnt: mean entropy after 100 epochs, and mean evaluations")
    map, runs = maps.MLP((4,), 1, initial_range=0.5), {}
    for optimizer in OPTIMIZERS:
        runs[optimizer] = []
        for seed in range(RUNS):
            noise = np.random.default_rng(seed).normal(size=(2, 25, 2)) * np.sqrt(
                [[[1, 0.1]], [[0.1, 1]]]
            )
            x, criterion = np.vstack([noise[0] - 1, noise[1] + 1]), criteria.MaxEntropy(sigma=0.1)
            runs[optimizer].append(
                train(map, criterion, x, optimizer=optimizer, max_iter=100, random_state=seed)
            )
        value, pairs = np.mean(
            [(-run.value, run.history[-1].pairs) for run in runs[optimizer]], axis=0
        )
        print(f"  {optimizer:<6} {value:.3f} {pairs / 50**2:5.0f}")
    compare_optimizers(runs, "maxent", "mean entropy of the output", -1, 50)


def sines(first):
    phase = 2 * np.pi * np.arange(first, 40) / 40
    return np.sin(phase), np.sin(2 * phase)


def doubler():
    print("6-2-1 doubler: how many of 30 runs end at each level of -I")
    map, runs = maps.TimeDelay(maps.MLP((2,), 1, initial_range=1), 5), {}
    criterion = criteria.MaxQMI(kind="ed", sigma=np.sqrt(0.1))
    for optimizer in OPTIMIZERS:
        runs[optimizer] = [
            train(
                map,
                criterion,
                *sines(-5),
                optimizer=optimizer,
                rate=1,
                max_iter=300,
                random_state=seed,
            )
            for seed in range(RUNS)
        ]
        levels, counts = np.unique(
            np.round([run.value for run in runs[optimizer]], 2), return_counts=True
        )
        lowest = min(run.value for run in runs[optimizer])
        print(
            f"  {optimizer:<6} lowest {lowest:.3f} ",
            *(f"{v:.2f}: {n}," for v, n in zip(levels, counts, strict=True)),
        )
    compare_optimizers(runs, "doubler", "mean of -I (ED-QMI)", 1, 40)


def two_weights():
    print("Two-weight doubler: where each run ends, and its ED-QMI at sigma 0.1")
    (x, d), map = sines(-2), maps.TimeDelay(maps.Linear(bias=False, output="tanh"), 1)
    data, fixed = (x[:-1], d[1:]), criteria.MaxQMI(kind="ed", sigma=0.1)
    adaptive = criteria.MaxQMI(kind="ed", sigma=OneNMean(), target_sigma=0.1, standardize=False)
    figure, axes = pyplot.subplots(
        1, 2, figsize=(12, 5), sharex=True, sharey=True, layout="constrained"
    )
    for ax, (title, criterion) in zip(
        axes, {"fixed σ": fixed, "1-N mean": adaptive}.items(), strict=True
    ):
        for optimizer in ("rprop", "gda", "lmsc"):
            for start in ([0, 1], [-4, 3], [4, 0]):
                run = train(
                    map,
                    criterion,
                    *data,
                    optimizer=optimizer,
                    initial=start,
                    max_iter=300,
                    track=True,
                )
                plot_weight_tracks({optimizer: run}, ax=ax)
                ax.lines[-1].set_color(f"C{['rprop', 'gda', 'lmsc'].index(optimizer)}")
                report = f"  {title:<9}{optimizer:<6}{start!s:<8} {run.parameters.round(3)!s:<18}"
                if criterion is adaptive:
                    run = train(
                        map, fixed, *data, optimizer=optimizer, initial=run.parameters, max_iter=300
                    )
                    report += f"then at fixed σ {run.parameters.round(3)!s:<18}"
                print(report, f"{-run.value:.4f}")
        axis = np.linspace(-7, 7, 201)
        heights = [
            [
                itlrs.qmi(np.tanh(a * x[1:-1] + b * x[:-2] + 1e-9), d[2:], sigma=0.1, kind="ed")
                for a in axis
            ]
            for b in axis
        ]
        ax.contourf(axis, axis, heights, 12, cmap="Greys", alpha=0.6, zorder=0)
        ax.set(title=title, xlim=(-7, 7), ylim=(-7, 7), xlabel="w₁", ylabel="w₂")
        ax.legend(handles=ax.lines[::3])
    save(figure, "two-weights")


def pairs_to_converge(series, optimizer, batches):
    """Over 15 starts: the median of the pairs until the entropy gap is 1%, and the gap's curve."""
    x, y, criterion = series[:-1], series[1:], criteria.MinErrorEntropy(sigma=1.0)
    map, grid = maps.TimeDelay(maps.Linear(bias=False, initial_range=1), 1), np.geomspace(10, 1e6)
    lowest = itlrs.train(map, criterion, x, y, n_init=10, tol=0, random_state=0).value
    firsts, curves = [], []
    for seed in range(15):
        run = train(
            map,
            criterion,
            x,
            y,
            optimizer=optimizer,
            rate=0.2,
            batches=batches,
            track=True,
            random_state=seed,
        )
        errors = [y[1:] - map.embed(x[:, None])[1:] @ epoch.parameters for epoch in run.history]
        gaps = np.array([itlrs.renyi_entropy(each, sigma=1.0) for each in errors]) - lowest
        pairs = np.array([epoch.pairs for epoch in run.history])
        firsts.append(np.min(pairs[gaps <= 0.01 * gaps[0]], initial=2**62))
        curves.append(gaps[np.searchsorted(pairs, grid, side="right") - 1] / gaps[0])
    return np.median(firsts), grid, np.median(curves, axis=0)


def batch_training():
    print("Chapter 6: median pairs evaluated until the entropy gap first falls to 1%")
    figure, axes = pyplot.subplots(1, 3, figsize=(13, 4), sharey=True, layout="constrained")
    cases = {"clean": (100, 0), "noisy": (100, 0.5), "oversampled": (1000, 0)}
    for ax, (title, (hertz, noise)) in zip(axes, cases.items(), strict=True):
        n = 32 * hertz // 100
        t = np.arange(n + 2) / hertz
        series = np.sin(20 * t) + 2 * np.sin(40 * t) + 3 * np.sin(60 * t)
        series += noise * np.random.default_rng(0).normal(size=len(t))
        schemes = {
            f"SCG, {size if count > 1 else 'all'}": (
                "scg",
                Batches(size if count > 1 else n, epochs=epochs, count=count),
            )
            for size, epochs, count in TABLE_6_1
        }
        schemes["SIG"] = "gd", Batches(2, epochs=1, count=1500, selection="sequential")
        for selection in ("sequential", "random", "representative"):
            schemes[f"GD, 3, {selection}"] = "gd", Batches(3, count=500, selection=selection)
        for label, scheme in schemes.items():
            first, pairs, gaps = pairs_to_converge(series, *scheme)
            ax.loglog(pairs, np.maximum(gaps, 1e-4), label=label if ax is axes[0] else None)
            print(f"  {title:<12}{label:<22}", f"{first:,.0f}" if first < 2**61 else "never")
        ax.set(title=title, xlabel="pairs evaluated")
    axes[0].set_ylabel("median entropy gap, as a share of the first")
    figure.legend(loc="outside right")
    save(figure, "batches")


if __name__ == "__main__":
    # The published kernel sizes are kept where they saturate, and so are runs that diverge.
    warnings.simplefilter("ignore", itlrs.SaturationWarning)
    warnings.simplefilter("ignore", itlrs.DivergenceWarning)
    for experiment in (maximum_entropy, doubler, two_weights, batch_training):
        experiment()
