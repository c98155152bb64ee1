"""Plots of what itlrs computes. They need matplotlib: install the ``plots`` extra."""

from matplotlib import pyplot
from matplotlib.axes import Axes

from itlrs.measures.curves import Curves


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
