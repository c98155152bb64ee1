"""Fisher, Principe and Wu's criterion: how far a Parzen density is from uniform on a box."""

import functools
import math
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from itlrs.inputs import Array, as_numbers, require_choice
from itlrs.measures.arguments import Sigma, Weights, one_sample
from itlrs.measures.differentiable import Evaluation, Wanted, combined, measure
from itlrs.measures.parzen import SQRT_2, Parzen, scaled
from itlrs.sums import GRID_COLUMNS, Method

Region: TypeAlias = Literal["box", "space"]

#: Gauss-Legendre panels of this many nodes and kernel sizes integrate the square to 1e-15.
PANEL_NODES, PANEL_SIZES = 32, 10.0
#: The squared density is negligible this many kernel sizes from every sample.
REACH = 7.0
#: Nodes are used while there are at most this many, or this many for each sample.
MAX_NODES, NODES_PER_SAMPLE = 4e6, 30
#: Nanoseconds for a node and a sample, at most for a node, and for a column of a pair.
NODE_SAMPLE_NANOS, NODE_NANOS, PAIR_NANOS = 1.0, 300.0, 80.0
#: Pairs are taken in blocks of about this many values.
BLOCK_VALUES = 1 << 16


@measure("X")
def integrated_squared_error(
    wanted: Wanted,
    /,
    X: ArrayLike,
    *,
    box: ArrayLike = (-1.0, 1.0),
    region: Region = "box",
    sigma: Sigma = None,
    weights: Weights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """The integral of the squared difference between the Parzen density and a uniform one.

    Minimising it spreads the samples over the box, which maximises their entropy there.

    Parameters
    ----------
    box : array-like of shape (2,) or (2, n_features)
        The lower and the upper bounds.
    region : {"box", "space"}
        Where to integrate. The paper takes the box. All of space adds the squared density
        outside it, and costs only an `information_potential`. Beyond 3 columns, or with a
        kernel that is tiny beside the box, "box" needs error functions for every pair.
    X, sigma, weights, method, tolerance
        As in `information_potential`.

    Examples
    --------
    >>> round(itlrs.integrated_squared_error(np.linspace(-1, 1, 100), sigma=0.1), 4)
    0.005
    """
    require_choice(region, "region", get_args(Region))
    parzen = one_sample(X, sigma, weights, method, tolerance)
    return squared_error(parzen, as_box(box, len(parzen.sigma)), region, bool(wanted))


def as_box(box: ArrayLike, n_features: int) -> Array:
    bounds, _ = as_numbers(box, "box")
    if bounds.shape not in ((2,), (2, n_features)):
        raise ValueError(
            f"box has shape {bounds.shape}; give (low, high), each one number or one for each "
            f"of the {n_features} columns"
        )
    if not (bounds[0] < bounds[1]).all():
        raise ValueError(f"box is {bounds.tolist()}; each low bound must be below its high one")
    return np.broadcast_to(bounds.reshape(2, -1), (2, n_features))


def squared_error(parzen: Parzen, box: Array, region: str, slope: bool) -> Evaluation:
    square = parzen.potential(slope) if region == "space" else _square_in_box(parzen, box, slope)
    inside, slopes = _mass_inside(parzen.points, parzen.sigma, box)
    uniform = 1 - 2 * parzen.mean(inside), {0: slopes * (-2 * parzen.share)} if slope else {}

    # Either term's unit may be out of range alone, so both are taken in the larger.
    logs = parzen.log_height, -float(np.log(box[1] - box[0]).sum())
    first, second = (math.exp(log - max(logs)) for log in logs)
    value = max(first * square[0] + second * uniform[0], 0.0)
    return scaled((value, combined((first, square[1]), (second, uniform[1]))), max(logs))


def _mass_inside(centres: Array, deviation: Array, box: Array) -> tuple[Array, Array]:
    """Each Gaussian's mass in the box, with the last axis kept, and its gradient."""
    from scipy.special import ndtr

    low, high = (np.clip((bound - centres) / deviation, -1e3, 1e3) for bound in box)
    masses = ndtr(high) - ndtr(low)
    slopes = (np.exp(low * low / -2) - np.exp(high * high / -2)) / (math.sqrt(math.tau) * deviation)
    total = masses.prod(axis=-1, keepdims=True)
    return total, slopes * np.divide(total, masses, out=np.zeros_like(masses), where=masses > 0)


def _square_in_box(parzen: Parzen, box: Array, slope: bool) -> Evaluation:
    """The squared density's integral over the box, in units of the pair kernel's height."""
    (n, n_features), reach = parzen.points.shape, REACH * parzen.sigma
    parzen.probe()
    low = np.maximum(box[0], parzen.points.min(axis=0) - reach)
    high = np.minimum(box[1], parzen.points.max(axis=0) + reach)
    panels = np.ceil((high - low) / parzen.sigma / PANEL_SIZES)
    if n_features <= GRID_COLUMNS and panels.min() > 0:
        nodes = math.prod((panels * PANEL_NODES).tolist())
        nanos = nodes * min(n * NODE_SAMPLE_NANOS, NODE_NANOS)
        if nodes <= max(MAX_NODES, NODES_PER_SAMPLE * n) and nanos < n**2 * n_features * PAIR_NANOS:
            return _by_nodes(parzen, low, high, panels, slope)
    return _by_pairs(parzen, box)


@functools.cache
def _unit_panel() -> tuple[Array, Array]:
    nodes, weights = np.polynomial.legendre.leggauss(PANEL_NODES)
    return (nodes + 1) / 2, weights / 2


def _by_nodes(parzen: Parzen, low: Array, high: Array, panels: Array, slope: bool) -> Evaluation:
    # Nodes are placed from the low corner, so that a distant box does not round them.
    (unit_nodes, unit_weights), steps = _unit_panel(), (high - low) / panels
    axes = [np.add.outer(np.arange(count), unit_nodes).ravel() for count in panels]
    nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes)) * steps
    areas = functools.reduce(np.outer, [np.tile(unit_weights, int(count)) for count in panels])
    areas = areas.reshape(-1, 1) * np.prod(steps / parzen.sigma / math.sqrt(math.pi))

    sample = Parzen(parzen.points - low, parzen.sigma / SQRT_2, parzen.shares, parzen.solver)
    density = sample.means(at=nodes).value
    weighted = Parzen(nodes, sample.sigma, areas * density, sample.solver)
    if not slope:
        return weighted.mean(density), {}
    gradient = weighted.means(True, at=sample.points).slope * (2 * sample.share)
    return weighted.mean(density), {0: gradient}


def _by_pairs(parzen: Parzen, box: Array) -> Evaluation:
    """A pair's product of kernels is a Gaussian about its midpoint, whose mass inside counts."""
    points, width = parzen.points, parzen.width
    shares = np.broadcast_to(parzen.share, (len(points), 1))
    means, slopes = np.empty_like(shares), np.empty_like(points)
    step = max(BLOCK_VALUES // points.size, 1)
    for start in range(0, len(points), step):
        rows = slice(start, start + step)
        gaps = np.clip((points[rows, None] - points) / width, -1e3, 1e3)
        kernel = np.exp((gaps * gaps).sum(axis=-1, keepdims=True) / -2) * shares
        inside, outward = _mass_inside(points[rows, None] / 2 + points / 2, width / 2, box)
        means[rows] = (kernel * inside).sum(axis=1)
        slopes[rows] = (kernel * (outward - 2 * inside * gaps / width)).sum(axis=1)
    return parzen.mean(means), {0: slopes * shares}
