"""Dependence between variables, and between a variable and class labels (chapter 3)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from itlrs.inputs import Indices, as_labels, as_number, require_choice
from itlrs.measures.arguments import Sigma, Sigmas, Weights, one_sample, variables
from itlrs.measures.density import Density, power_mean, snapped
from itlrs.measures.differentiable import Evaluation, Wanted, combined, measure, split
from itlrs.measures.entropy import own_density
from itlrs.measures.parzen import Parzen, scaled, stack
from itlrs.measures.quadratic import KINDS, Kind, normalized, quadratic
from itlrs.sums import Method


@measure("X", "Y", "*more")
def qmi(
    wanted: Wanted,
    /,
    X: ArrayLike,
    Y: ArrayLike,
    *more: ArrayLike,
    sigma: Sigmas = None,
    kind: Kind = "cs",
    weights: Weights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """Quadratic mutual information of two or more variables (3-16, 3-17).

    With p the joint Parzen density and q the product of its marginals::

        "cs":  log(integral(p**2) * integral(q**2) / integral(p * q)**2)
        "ed":  integral((p - q)**2)

    Both are 0 where p equals q, and positive otherwise.

    Parameters
    ----------
    X, Y, *more : array-like of shape (n_samples,) or (n_samples, n_features)
        Rows are paired by position.
    sigma : float, str or sequence, optional
        One number or rule for all, or one entry for each variable. An entry is a number, one
        number for each column, a rule of `kernel_size`, or None.
    kind : {"cs", "ed"}
        Cauchy-Schwarz is in nats. Euclidean distance carries the data's units.
    weights, method, tolerance
        As in `information_potential`.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 200)
    >>> round(itlrs.qmi(x, x**2), 3)
    0.311
    """
    return of_kind(variables((X, Y, *more), sigma, weights, method, tolerance), None, kind, wanted)


@measure("X")
def class_qmi(
    wanted: Wanted,
    /,
    X: ArrayLike,
    labels: ArrayLike,
    *,
    sigma: Sigma = None,
    kind: Kind = "cs",
    weights: Weights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """`qmi` between `X` and class labels, whose kernel is 1 within a class and 0 across.

    Parameters
    ----------
    labels : array-like of shape (n_samples,)
        Of any type. The cost does not grow with the number of classes. One class gives 0.
    X, sigma, weights, method, tolerance
        As in `information_potential`.
    kind : {"cs", "ed"}

    Examples
    --------
    >>> round(itlrs.class_qmi([0, 1, 10, 11], ["a", "a", "b", "b"], sigma=1.0), 4)
    0.6931
    """
    parzen = one_sample(X, sigma, weights, method, tolerance)
    return of_kind([parzen], as_labels(labels, len(parzen.points)), kind, wanted)


@measure("X", "Y", "*more")
def hsic(
    wanted: Wanted,
    /,
    X: ArrayLike,
    Y: ArrayLike,
    *more: ArrayLike,
    sigma: Sigmas = None,
    weights: Weights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """The biased Hilbert-Schmidt independence criterion, or dHSIC of more than two variables.

    This is ``qmi(kind="ed")`` under the unit-height kernel ``exp(-d**2 / (4 * sigma**2))``, so
    it has no units, and stays in range with any number of columns. The parameters are `qmi`'s.

    Examples
    --------
    >>> round(itlrs.hsic([0, 0, 9, 9], [0, 0, 9, 9], sigma=1.0), 4)
    0.25
    """
    return quadratic(
        variables((X, Y, *more), sigma, weights, method, tolerance), None, "ed", wanted
    )


@measure("X", "Y")
def normalized_qmi(
    wanted: Wanted,
    /,
    X: ArrayLike,
    Y: ArrayLike,
    *,
    sigma: Sigmas = None,
    weights: Weights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """ED-QMI on a scale from 0 to 1: ``I(X, Y) / sqrt(I(X, X) * I(Y, Y))``.

    It is also known as centred kernel alignment. Unlike (7-26) it cannot exceed 1. A constant
    variable gives 0. The parameters are `qmi`'s.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 200)
    >>> round(itlrs.normalized_qmi(x, 5 * x), 6)
    1.0
    """
    return normalized(variables((X, Y), sigma, weights, method, tolerance), None, wanted)


@measure("X")
def normalized_class_qmi(
    wanted: Wanted,
    /,
    X: ArrayLike,
    labels: ArrayLike,
    *,
    sigma: Sigma = None,
    weights: Weights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """`normalized_qmi` between `X` and class labels. The parameters are `class_qmi`'s.

    Examples
    --------
    >>> round(itlrs.normalized_class_qmi([0, 0, 10, 10], ["a", "a", "b", "b"], sigma=1.0), 6)
    1.0
    """
    parzen = one_sample(X, sigma, weights, method, tolerance)
    return normalized([parzen], as_labels(labels, len(parzen.points)), wanted)


@measure("X", "Y", "*more")
def mutual_information(
    wanted: Wanted,
    /,
    X: ArrayLike,
    Y: ArrayLike,
    *more: ArrayLike,
    sigma: Sigmas = None,
    alpha: float = 1,
    self_pairs: bool = True,
    weights: Weights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """Shannon's mutual information, or Rényi's of order `alpha` (3-9), in nats.

    ::

        I = log(mean over i of r[i]**(alpha - 1)) / (alpha - 1),  r = p(x, y) / (p(x) * p(y))

    The densities are `sample_potentials`. Of more than two variables, I is their total
    correlation. Self-pairs bias it upwards; without them it can fall below 0.

    Parameters
    ----------
    alpha : float
        At least 0. At 1, I is the mean of ``log(r)``.
    self_pairs : bool
        Whether each sample counts in its own densities.
    X, Y, *more, sigma, weights, method, tolerance
        As in `qmi`.

    Examples
    --------
    >>> round(itlrs.mutual_information([0, 0, 20, 20], [0, 0, 20, 20], sigma=1.0), 4)
    0.6931
    """
    estimates = variables((X, Y, *more), sigma, weights, method, tolerance)
    return information(estimates, as_number(alpha, "alpha", 0), self_pairs, wanted)


@measure("X")
def class_mutual_information(
    wanted: Wanted,
    /,
    X: ArrayLike,
    labels: ArrayLike,
    *,
    sigma: Sigma = None,
    alpha: float = 1,
    self_pairs: bool = True,
    weights: Weights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """`mutual_information` between `X` and class labels, with ``r = p(x | class) / p(x)``.

    Without self-pairs, a sample that is alone in its class has no such ratio, and is left out
    of the mean. The parameters are those of `class_qmi` and `mutual_information`.

    Examples
    --------
    >>> round(itlrs.class_mutual_information([0, 1, 20, 21], list("aabb"), sigma=1.0), 4)
    0.6931
    """
    parzen = one_sample(X, sigma, weights, method, tolerance)
    codes = as_labels(labels, len(parzen.points))
    return class_information(parzen, codes, as_number(alpha, "alpha", 0), self_pairs, bool(wanted))


def of_kind(
    estimates: Sequence[Parzen], labels: Indices | None, kind: str, wanted: Wanted
) -> Evaluation:
    """QMI with the kernels as densities."""
    require_choice(kind, "kind", KINDS)
    evaluation = quadratic(estimates, labels, kind, wanted)
    if kind == "cs":
        return evaluation
    return scaled(evaluation, sum(estimate.log_height for estimate in estimates))


def information(
    estimates: Sequence[Parzen], alpha: float, self_pairs: bool, wanted: Wanted
) -> Evaluation:
    marginals = [own_density(each, self_pairs, at in wanted) for at, each in enumerate(estimates)]
    joint = own_density(stack(estimates), self_pairs, bool(wanted))
    ratios = joint.log - sum(marginal.log for marginal in marginals)
    value, pull = power_mean(ratios, alpha - 1, estimates[0].share)
    if not wanted:
        return snapped(value, estimates[0]), {}
    together = split(joint.gradient(pull), [each.points for each in estimates], axis=1)
    apart = {at: marginals[at].gradient(pull) for at in wanted}
    return snapped(value, estimates[0]), combined((1.0, together), (-1.0, apart))


def class_information(
    parzen: Parzen, labels: Indices, alpha: float, self_pairs: bool, slope: bool
) -> Evaluation:
    within = Density(parzen, slope, groups=labels, self_pairs=self_pairs)
    shares = np.where(within.alone, 0.0, parzen.share)
    if not shares.any():
        raise ValueError("self_pairs=False needs a class of at least two, but all labels differ")
    overall = Density(parzen, slope, self_pairs=self_pairs)
    value, pull = power_mean(within.log - overall.log, alpha - 1, shares / shares.sum())
    gradients = {0: within.gradient(pull) - overall.gradient(pull)} if slope else {}
    return snapped(value, parzen), gradients
