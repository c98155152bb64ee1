"""Plots of what itlrs computes."""

from collections.abc import Mapping

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itlrs.dimension.estimate import DimensionEstimate
from itlrs.inputs import require_choice
from itlrs.measures.curves import Curves
from itlrs.sonar.scoring import Evaluation
from itlrs.training.result import Trained


def plot_curves(curves: Curves, *, ax: Axes | None = None) -> Axes:
    """Draws each curve over the kernel size, between its dotted limits.

    Parameters
    ----------
    curves : Curves
        From `entropy_curves` or `qmi_curves`.
    ax : matplotlib.axes.Axes, optional
        By default a new figure's.
    """
    ax = ax or pyplot.subplots()[1]
    for size, values, high in zip(curves.sizes, curves.values, curves.high, strict=True):
        (line,) = ax.plot(curves.sigmas, values, label=f"N = {size:,}")
        ax.plot(curves.sigmas, high, ":", color=line.get_color(), linewidth=1)
    ax.plot(curves.sigmas, curves.low[0], ":", color="black", linewidth=1)
    ax.set(xscale="log", xlabel="σ", ylabel=curves.name)
    if curves.name == "ED-QMI":
        ax.set_yscale("log")
    ax.legend()
    return ax


def plot_dimension(estimate: DimensionEstimate, *, ax: Axes | None = None) -> Axes:
    """Draws the curve behind an `intrinsic_dimension`, and marks where it was read."""
    ax = ax or pyplot.subplots()[1]
    ax.plot(*estimate.curve, "o-", markersize=3)
    low, high = estimate.interval
    title = f"dimension {estimate.dimension:.3g} ({low:.3g} to {high:.3g})"
    ax.set(xlabel=estimate.axes[0], ylabel=estimate.axes[1], title=title)
    is_scaled = estimate.method != "relative_entropy"
    ax.axvline(estimate.scale if is_scaled else estimate.dimension, color="grey", linestyle=":")
    if estimate.method == "calibrated":
        ax.set(xscale="log", ylim=(0, None))
    elif is_scaled:
        ax.set(xscale="log", yscale="log")
    return ax


def plot_learning_curves(
    results: Trained | Mapping[str, Trained], *, against: str = "epochs", ax: Axes | None = None
) -> Axes:
    """Draws each run's criterion, and its held-out value dashed.

    Parameters
    ----------
    results : Trained, or a mapping from names to them
    against : {"epochs", "pairs"}
        Pairs evaluated are the fair measure between optimisers and batch sizes.
    ax : matplotlib.axes.Axes, optional
    """
    require_choice(against, "against", ("epochs", "pairs"))
    ax = ax or pyplot.subplots()[1]
    for name, result in _named(results).items():
        costs = [epoch.pairs if against == "pairs" else epoch.number for epoch in result.history]
        (line,) = ax.plot(costs, [epoch.value for epoch in result.history], label=name)
        held_out = [epoch.validation for epoch in result.history if epoch.validation is not None]
        if held_out:
            ax.plot(costs, held_out, "--", color=line.get_color(), label=f"{name}, held out")
    ax.set(xlabel=against, ylabel="criterion")
    ax.legend()
    return ax


def plot_weight_tracks(
    results: Trained | Mapping[str, Trained],
    *,
    parameters: tuple[int, int] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """Draws the path of two `parameters` in runs with ``track=True``, to a dot at its end."""
    ax = ax or pyplot.subplots()[1]
    for name, result in _named(results).items():
        track = [epoch.parameters for epoch in result.history if epoch.parameters is not None]
        if not track:
            raise ValueError(f"{name} has no weight track; train it with track=True")
        ax.plot(*np.array(track)[:, parameters].T, marker="o", markevery=[-1], label=name)
    ax.set(xlabel=f"parameter {parameters[0]}", ylabel=f"parameter {parameters[1]}")
    ax.legend()
    return ax


def _named(results: Trained | Mapping[str, Trained]) -> Mapping[str, Trained]:
    return {"the run": results} if isinstance(results, Trained) else results


def plot_detection_curves(evaluations: Evaluation | Mapping[str, Evaluation]) -> Figure:
    """Draws the objects found against the false alarms per image, beside the candidates' ROC."""
    figure = Figure((10, 4), layout="constrained")
    found, roc = figure.subplots(1, 2)
    named = evaluations if isinstance(evaluations, Mapping) else {"": evaluations}
    for name, evaluation in named.items():
        found.step(*evaluation.curve(), where="post")
        roc.step(*evaluation.roc(), where="post", label=name)
    found.set(xlim=(0, 10), xlabel="false alarms per image", ylabel="objects found")
    roc.set(xlim=(0, 1), xlabel="false candidates passed", ylabel="true candidates passed")
    for ax in found, roc:
        ax.set_ylim(0, 1.02)
        ax.grid(alpha=0.3)
    if any(named):
        roc.legend()
    return figure
