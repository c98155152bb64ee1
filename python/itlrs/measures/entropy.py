"""The information potential, Rényi's entropies and the Parzen density (chapter 3)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from itlrs.inputs import Array, as_number, as_samples, require_same
from itlrs.measures.arguments import Sigma, Weights, one_sample
from itlrs.measures.density import Density, power_mean
from itlrs.measures.differentiable import Evaluation, Gradients, Wanted, combined, measure, pull_on
from itlrs.measures.parzen import SQRT_2, Parzen, scaled
from itlrs.sums import Method, Solver

#: Quadrature covers each occupied panel and its neighbours. One is so many kernel sizes and nodes.
PANEL_SIZES, PANEL_NODES = 6.0, 18


@measure("X")
def information_potential(
    wanted: Wanted,
    /,
    X: ArrayLike,
    *,
    sigma: Sigma = None,
    self_pairs: bool = True,
    weights: Weights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """The information potential V: the integral of the squared Parzen density (3-12).

    ::

        V = mean over i, j of G(X[i] - X[j]),  G the normal density of variance 2 * sigma**2

    V is in the data's units to the power ``-n_features``, so with hundreds of columns it may
    overflow or underflow. `renyi_entropy`, which is ``-log(V)``, does not.

    Parameters
    ----------
    X : array-like of shape (n_samples,) or (n_samples, n_features)
        float32 input gets a float32 kernel, good to 1e-5.
    sigma : float, array-like of shape (n_features,) or str, optional
        The Parzen kernel's standard deviation, or a rule of `kernel_size`.
    self_pairs : bool
        Whether each sample's pair with itself counts. Without, each sample is compared with
        the mean of the others.
    weights : array-like of shape (n_samples,), optional
        Not negative. Only their ratios matter.
    method : {"auto", "direct", "neighbors", "grid"}
    tolerance : float, optional
        As in `gauss_sums`. Time is linear in `n_samples` for up to 3 columns, and at most
        quadratic beyond. Memory is linear.

    Examples
    --------
    >>> round(itlrs.information_potential([0.0, 1.0], sigma=0.5), 4)
    0.3859
    """
    parzen = one_sample(X, sigma, weights, method, tolerance)
    if self_pairs:
        return scaled(parzen.potential(bool(wanted)), parzen.log_height)
    value, gradients = entropy(parzen, 2, False, bool(wanted))
    return scaled((1.0, combined((-1.0, gradients))), -value)


def potential_and_forces(
    X: ArrayLike,
    *,
    sigma: Sigma = None,
    weights: Weights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> tuple[float, Array]:
    """The information potential V, and the information forces ``dV/dX`` (3-13).

    The parameters are those of `information_potential`. The forces have the shape of `X`.

    Examples
    --------
    >>> potential, forces = itlrs.potential_and_forces([0.0, 1.0], sigma=0.5)
    >>> forces.round(4)
    array([ 0.2076, -0.2076])
    """
    parzen = one_sample(X, sigma, weights, method, tolerance)
    value, gradients = scaled(parzen.potential(True), parzen.log_height)
    return value, gradients[0].reshape(np.shape(X))


@measure("X")
def renyi_entropy(
    wanted: Wanted,
    /,
    X: ArrayLike,
    *,
    sigma: Sigma = None,
    alpha: float = 2,
    self_pairs: bool = True,
    weights: Weights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """Rényi's entropy of order `alpha` in nats, which at order 1 is Shannon's.

    ::

        H = log(mean over i of v[i]**(alpha - 1)) / (1 - alpha),  v = sample_potentials(X)

    Every order uses the pair kernel of (3-12), of variance ``2 * sigma**2``, so H is continuous
    in `alpha` and is ``-log(V)`` at order 2.

    Parameters
    ----------
    alpha : float
        At least 0.
    X, sigma, self_pairs, weights, method, tolerance
        As in `information_potential`.

    Examples
    --------
    >>> round(itlrs.renyi_entropy([0.0, 1.0], sigma=0.5), 4)
    0.9523
    """
    parzen = one_sample(X, sigma, weights, method, tolerance)
    return entropy(parzen, as_number(alpha, "alpha", 0), self_pairs, bool(wanted))


@measure("X")
def sample_potentials(
    wanted: Wanted,
    /,
    X: ArrayLike,
    *,
    sigma: Sigma = None,
    self_pairs: bool = True,
    log: bool = False,
    weights: Weights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> tuple[Array, Gradients]:
    """Each sample's potential, ``mean over j of G(X[i] - X[j])``, whose mean is V.

    Without self-pairs, a low potential marks an outlier.

    Parameters
    ----------
    log : bool
        Whether to return logarithms, which stay accurate where the potentials underflow.
    X, sigma, self_pairs, weights, method, tolerance
        As in `information_potential`.

    Examples
    --------
    >>> itlrs.sample_potentials([0.0, 1.0, 99.0], sigma=0.5, self_pairs=False, log=True).round(1)
    array([-2.3000e+00, -2.3000e+00, -9.6053e+03])
    """
    parzen = one_sample(X, sigma, weights, method, tolerance)
    density = own_density(parzen, self_pairs, bool(wanted))
    values, pull, log_factor = _reported(density, parzen, log, wanted)
    return values, scaled((0, {0: density.gradient(pull)}), log_factor)[1] if wanted else {}


@measure("X", "at")
def parzen_density(
    wanted: Wanted,
    /,
    X: ArrayLike,
    at: ArrayLike,
    *,
    sigma: Sigma = None,
    log: bool = False,
    weights: Weights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> tuple[Array, Gradients]:
    """The Parzen density of `X` at new points (3-10), with kernels of variance ``sigma**2``.

    Parameters
    ----------
    at : array-like of shape (n_at,) or (n_at, n_features)
    log : bool
        Whether to return logarithms, which stay accurate where the density underflows.
    X, sigma, weights, method, tolerance
        As in `information_potential`.

    Examples
    --------
    >>> itlrs.parzen_density([0.0], [0.0, 1.0], sigma=1.0).round(4)
    array([0.3989, 0.242 ])
    """
    parzen = one_sample(X, sigma, weights, method, tolerance)
    targets, single = as_samples(at, "at")
    require_same("columns", X=len(parzen.sigma), at=targets.shape[1])
    if not single:
        parzen.solver = Solver.checked(method, tolerance, False)
    parzen.probe()
    parzen = parzen.with_sigma(parzen.sigma / SQRT_2)
    density = Density(parzen, 1 in wanted, at=targets)
    values, pull, log_factor = _reported(density, parzen, log, wanted)
    if not wanted:
        return values, {}
    moved, pushed = density.gradients(pull, 0 in wanted)
    return values, scaled((0, {0: pushed, 1: moved}), log_factor)[1]


def entropy(parzen: Parzen, alpha: float, self_pairs: bool, slope: bool) -> Evaluation:
    if alpha == 2 and self_pairs:
        potential, gradients = parzen.potential(slope)
        return -math.log(potential) - parzen.log_height, combined((-1 / potential, gradients))
    density = own_density(parzen, self_pairs, slope)
    log, pull = power_mean(density.log, alpha - 1, parzen.share)
    return -log - parzen.log_height, {0: density.gradient(-pull)} if slope else {}


def smoothed_entropy(parzen: Parzen) -> Evaluation:
    """Shannon's entropy of a 1-D Parzen density itself, by quadrature.

    The mean logarithm over the samples favours heavy tails when the kernel is wide. This is a
    true entropy at any size, so at a fixed variance it is highest for a Gaussian.
    """
    step = parzen.sigma[0] * PANEL_SIZES / PANEL_NODES
    panels = np.unique(np.floor(parzen.points / (step * PANEL_NODES)))
    panels = np.unique([panels - 1, panels, panels + 1])
    nodes = np.add.outer(panels * PANEL_NODES, np.arange(PANEL_NODES)).reshape(-1, 1) * step
    sample = parzen.with_sigma(parzen.sigma / SQRT_2)
    masses = np.maximum(sample.means(at=nodes).value * (step * math.exp(sample.log_height)), 1e-300)
    logs = np.log(masses / step)
    field = Parzen(nodes, sample.sigma, logs, sample.solver).means(True, at=parzen.points).slope
    return -float((masses * logs).sum()), {
        0: field * (-step * math.exp(sample.log_height) * parzen.share)
    }


def own_density(parzen: Parzen, self_pairs: bool, slope: bool) -> Density:
    """The density at the samples themselves, each of which must see another."""
    density = Density(parzen, slope, self_pairs=self_pairs)
    if not self_pairs and density.alone.any():
        raise ValueError("self_pairs=False needs at least two samples that have weight")
    return density


def _reported(
    density: Density, parzen: Parzen, log: bool, wanted: Wanted
) -> tuple[Array, Array, float]:
    """The values, and the derivative of their sum by `density.log`, with a log factor taken out."""
    pull = pull_on(density.log, wanted)
    if log:
        return density.log[:, 0] + parzen.log_height, pull, 0.0
    top = float(density.log.max())
    with np.errstate(over="ignore"):
        values = np.exp(density.log[:, 0] + parzen.log_height)
    return values, pull * np.exp(density.log - top), top + parzen.log_height
