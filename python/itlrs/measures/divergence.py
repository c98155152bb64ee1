"""Divergences between two samples, which may differ in size."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from itlrs.inputs import Array, as_samples, require_same
from itlrs.measures.arguments import (
    Sigma,
    Sigmas,
    TwoWeights,
    estimates,
    per_variable,
    two_samples,
    two_shares,
)
from itlrs.measures.density import Density, power_mean, snapped, trusted
from itlrs.measures.differentiable import Evaluation, Wanted, measure, split
from itlrs.measures.parzen import CANCELLING, SATURATED, Parzen, scaled, stack
from itlrs.sums import Method, Solver


@measure("X", "Y")
def cross_potential(
    wanted: Wanted,
    /,
    X: ArrayLike,
    Y: ArrayLike,
    *,
    sigma: Sigma = None,
    weights: TwoWeights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """The integral of the product of two Parzen densities: ``mean over i, j of G(X[i] - Y[j])``.

    Parameters
    ----------
    X, Y : array-like of shape (n_x, n_features) and (n_y, n_features)
    sigma : float, array-like of shape (n_features,) or str, optional
        One kernel size for both. A rule takes it from the two samples pooled.
    weights : pair of array-like, optional
        Those of `X` and those of `Y`. Either may be None.
    method, tolerance
        As in `information_potential`.

    Examples
    --------
    >>> round(itlrs.cross_potential([0.0], [0.0, 1.0], sigma=0.5), 4)
    0.3859
    """
    x, y, pool = two_samples(X, Y, sigma, weights, method, tolerance)
    pool.probe()
    log, gradients = log_overlap(x, y, wanted)
    return scaled((1.0, gradients), log + x.log_height)


@measure("X", "Y")
def cs_divergence(
    wanted: Wanted,
    /,
    X: ArrayLike,
    Y: ArrayLike,
    *,
    sigma: Sigma = None,
    weights: TwoWeights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """The Cauchy-Schwarz divergence in nats: ``log(V(X) * V(Y) / V(X, Y)**2)``.

    V is the `information_potential`, or the `cross_potential`, whose parameters these are. It
    stays finite, with a gradient that draws the samples together, however far apart they are.

    Examples
    --------
    >>> round(itlrs.cs_divergence([0, 1], [100, 101], sigma=1.0))
    4903
    """
    x, y, pool = two_samples(X, Y, sigma, weights, method, tolerance)
    (vx, dx), (vy, dy) = x.potential(0 in wanted), y.potential(1 in wanted)
    log, gradients = log_overlap(x, y, wanted)
    if pool.name:
        own = x.own_share + y.own_share
        between = vx + vy + 2 * math.exp(log) - own
        pool.check(between / 4, own / 4)
    value = max(math.log(vx) + math.log(vy) - 2 * log, 0.0)
    for at in set(wanted):  # in place, which a batch of embeddings notices
        slope, potential = (dy[0], vy) if at else (dx[0], vx)
        slope *= -0.5 / potential
        gradients[at] += slope
        gradients[at] *= -2
    return value, gradients


@measure("X", "Y")
def ed_divergence(
    wanted: Wanted,
    /,
    X: ArrayLike,
    Y: ArrayLike,
    *,
    sigma: Sigma = None,
    weights: TwoWeights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """The integral of the squared difference of two Parzen densities: ``V(X) + V(Y) - 2 V(X, Y)``.

    It carries the data's units; `squared_mmd` has none. The parameters are `cross_potential`'s.

    Examples
    --------
    >>> round(itlrs.ed_divergence([0.0], [1.0], sigma=0.5), 4)
    0.7133
    """
    x, y, pool = two_samples(X, Y, sigma, weights, method, tolerance)
    return scaled(discrepancy(x, y, pool, bool(wanted)), x.log_height)


@measure("X", "Y")
def squared_mmd(
    wanted: Wanted,
    /,
    X: ArrayLike,
    Y: ArrayLike,
    *,
    sigma: Sigma = None,
    weights: TwoWeights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """The biased, squared maximum mean discrepancy, from 0 to 2.

    This is `ed_divergence` under the unit-height kernel ``exp(-d**2 / (4 * sigma**2))``. The
    parameters are `cross_potential`'s.

    Examples
    --------
    >>> round(itlrs.squared_mmd([0.0], [1.0], sigma=0.5), 4)
    1.2642
    """
    return discrepancy(*two_samples(X, Y, sigma, weights, method, tolerance), bool(wanted))


@measure("X1", "Y1", "X2", "Y2")
def conditional_cs_divergence(
    wanted: Wanted,
    /,
    X1: ArrayLike,
    Y1: ArrayLike,
    X2: ArrayLike,
    Y2: ArrayLike,
    *,
    sigma: Sigmas = None,
    weights: TwoWeights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """How ``p(y | x)`` differs between two samples, in nats (Yu and others, 2023).

    ::

        D = T(1, 1) + T(2, 2) - T(1, 2) - T(2, 1)
        T(a, b) = log(mean over sample a of  p_b(x, y) / (p_a(x) * p_b(x)))

    The densities use the pair kernel. The divergence that it estimates cannot be negative, but
    the estimate can.

    Parameters
    ----------
    X1, Y1, X2, Y2 : array-like of shape (n_samples,) or (n_samples, n_features)
        The inputs and outputs of the first sample, and of the second.
    sigma : float, str or pair, optional
        As in `qmi`, for the inputs and the outputs. A rule pools the two samples.
    weights, method, tolerance
        As in `cross_potential`.

    Examples
    --------
    >>> x = np.linspace(0, 1, 50)
    >>> round(itlrs.conditional_cs_divergence(x, x, x, x + 2, sigma=[0.01, 1.0]), 2)
    2.0
    """
    names = ("X1", "Y1", "X2", "Y2")
    checked = [as_samples(*pair) for pair in zip((X1, Y1, X2, Y2), names, strict=True)]
    x1, y1, x2, y2 = (table for table, _ in checked)
    require_same("rows", X1=len(x1), Y1=len(y1))
    require_same("rows", X2=len(x2), Y2=len(y2))
    require_same("columns", X1=x1.shape[1], X2=x2.shape[1])
    require_same("columns", Y1=y1.shape[1], Y2=y2.shape[1])
    solver = Solver.checked(method, tolerance, all(single for _, single in checked))
    *shares, pooled = two_shares(weights, len(x1), len(x2))
    pools = [np.concatenate([x1, x2]), np.concatenate([y1, y2])]
    x, y = estimates(pools, ["X1", "Y1"], per_variable(sigma, pools), pooled, solver)
    samples = [
        (replace(x, points=inputs, shares=own), replace(y, points=outputs, shares=own))
        for inputs, outputs, own in ((x1, y1, shares[0]), (x2, y2, shares[1]))
    ]
    samples[1][0].name = None
    return _conditional([pair[0] for pair in samples], list(map(stack, samples)), bool(wanted))


def overlap(x: Parzen, y: Parzen, wanted: Wanted) -> tuple[Evaluation, float]:
    """The mean kernel between two samples, and its absolute error."""
    if 0 in wanted and 1 in wanted and x.visits_pairs:
        return _overlap_at_once(x, y)
    passes = {
        at: source.means(at in wanted, at=target.points)
        for at, (target, source) in enumerate([(x, y), (y, x)])
        if at in wanted or (at == 0 and 1 not in wanted)
    }
    gradients = {at: passes[at].slope * (x, y)[at].share for at in wanted}
    at, means = next(iter(passes.items()))
    return ((x, y)[at].mean(means.value), gradients), max(each.error for each in passes.values())


def _overlap_at_once(x: Parzen, y: Parzen) -> tuple[Evaluation, float]:
    """With each pair visited once, for both gradients."""
    points, n = np.concatenate([x.points, y.points]), len(x.points)
    shares = np.abs(contrast(x, y))
    weights, scale = (None, x.share * y.share) if x.shares is y.shares is None else (shares, shares)
    value, slopes, error = x.solver.sums(
        points, x.width, None, weights, None, True, x.factors, None, n
    )
    value *= scale
    slopes = slopes[:, 0]
    slopes *= scale
    gradients = split(slopes, [x.points, y.points], axis=0)
    return (float(value[:n].sum()), gradients), error / (len(points) if weights is None else 1)


def log_overlap(x: Parzen, y: Parzen, wanted: Wanted) -> Evaluation:
    """The logarithm of `overlap`, however far apart the samples are."""
    (value, gradients), error = overlap(x, y, wanted)
    if value >= trusted(x, error):
        return math.log(value), scaled((value, gradients), -math.log(value))[1]
    density = Density(y, bool(wanted), at=x.points)
    log, pull = power_mean(density.log, 1, x.share)
    return log, dict(enumerate(density.gradients(pull, 1 in wanted))) if wanted else {}


def contrast(x: Parzen, y: Parzen) -> Array:
    """The shares of the pooled samples, with those of `y` negative."""
    return np.concatenate(
        [
            np.broadcast_to(sign * each.share, (len(each.points), 1))
            for sign, each in ((1, x), (-1, y))
        ]
    )


def discrepancy(x: Parzen, y: Parzen, pool: Parzen, slope: bool) -> Evaluation:
    """The squared MMD: one pass over the pool, with signed shares in place of its own."""
    signs = contrast(x, y)
    signed = Parzen(pool.points, pool.sigma, signs, pool.solver)
    value, gradients = signed.potential(slope)
    if value < CANCELLING:
        shortfall = pool.shortfall()
        if shortfall < SATURATED:
            pool.warn("large")
        if pool.cancels(shortfall):
            # The shares sum to 0, so a constant taken off the kernel changes nothing.
            value, gradients = signed.minus_one().potential(slope)
    if pool.name and abs(value / signed.own_share - 1) < SATURATED:
        pool.probe()  # self-pairs alone would give this value
    return max(value, 0.0), split(gradients[0], [x.points, y.points], axis=0) if slope else {}


def _conditional(inputs: list[Parzen], joints: list[Parzen], slope: bool) -> Evaluation:
    value, n_inputs = 0.0, len(inputs[0].sigma)
    gradients = [np.zeros_like(joint.points) for joint in joints]
    for a, b in ((0, 1), (1, 0)):
        own_x, own_xy = Density(inputs[a], slope), Density(joints[a], slope)
        other_x = Density(inputs[b], slope, at=inputs[a].points)
        other_xy = Density(joints[b], slope, at=joints[a].points)
        same, same_pull = power_mean(own_xy.log - 2 * own_x.log, 1, inputs[a].share)
        cross, pull = power_mean(other_xy.log - own_x.log - other_x.log, 1, inputs[a].share)
        value += same - cross
        if slope:
            gradients[a] += own_xy.gradient(same_pull)
            gradients[a][:, :n_inputs] += own_x.gradient(pull - 2 * same_pull)
            for density, sign in ((other_xy, -1), (other_x, 1)):
                for sample, part in zip((a, b), density.gradients(sign * pull), strict=True):
                    gradients[sample][:, : part.shape[1]] += part
    parts = [part for gradient in gradients for part in np.split(gradient, [n_inputs], axis=1)]
    return snapped(value, inputs[0]), dict(enumerate(parts))
