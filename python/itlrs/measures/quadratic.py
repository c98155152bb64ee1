"""The algebra of quadratic mutual information (3-16, 3-17), under unit-height kernels.

Three terms compare the joint density with the product of the marginals::

    joint = mean over i, j of prod(K[l][i, j])
    marginal = prod(mean(v[l]))                 v[l][i] = mean over j of K[l][i, j]
    cross = mean over i of prod(v[l][i])

Under wide kernels all three are nearly equal, and their differences would be rounding alone.
With ``K = 1 + E`` they share the base ``1 + sum(mean(E[l]))``, so each is then taken without it.
"""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from itlrs.inputs import Array, Indices
from itlrs.measures.density import group_shares
from itlrs.measures.differentiable import (
    Evaluation,
    Gradients,
    Wanted,
    combined,
    cosine,
    moved,
    split,
)
from itlrs.measures.parzen import CANCELLING_AT_LEAST, SQRT_2, Parzen, stack

Kind: TypeAlias = Literal["cs", "ed"]
KINDS = get_args(Kind)

#: The CS form is a logarithm, held to an absolute error, so it can cancel this much further.
LOG_ALLOWANCE = 1e4
#: From this many columns, one pass over all pairs beats a pass for each term. Past this many
#: samples, skipping distant pairs may gain more.
ONE_PASS_COLUMNS, ONE_PASS_SAMPLES = 8, 10_000


def quadratic(
    variables: Sequence[Parzen], labels: Indices | None, kind: str, wanted: Wanted
) -> Evaluation:
    """The QMI of several variables, or of one with `labels`."""
    first = variables[0]
    at_once = bool(wanted) and labels is None and _suit_one_pass(variables)
    sloped = () if at_once else wanted
    means = [variable.own_means(at in sloped).value for at, variable in enumerate(variables)]
    classes = [] if labels is None else [group_shares(first, labels)]
    potentials = [first.mean(column) for column in means + classes]

    *_, second, largest = sorted(1 - potential for potential in potentials)
    if second < CANCELLING_AT_LEAST:
        varying = [not variable.is_constant for variable in variables]
        if sum(varying) + (labels is not None and labels.min() < labels.max()) < 2:
            return 0.0, {at: np.zeros_like(variables[at].points) for at in wanted}
    part = second * largest if labels is None else 1 - potentials[0]
    wide = first.cancels(part * (LOG_ALLOWANCE if kind == "cs" else 1))
    if wide:
        at_once = False
        variables = [variable.minus_one() for variable in variables]
        means = [variable.own_means(at in wanted).value for at, variable in enumerate(variables)]
        classes = [column - 1 for column in classes]
        potentials = [first.mean(column) for column in means + classes]
    means += classes

    # The one pass gives the joint term too, but the CS form needs that first.
    is_deferred = at_once and kind == "ed"
    joint, joint_slopes = (
        (0.0, {}) if is_deferred else _joint(variables, labels, bool(wanted) and not at_once)
    )
    marginal, cross = _product(potentials, wide), first.mean(_product(means, wide))
    if kind == "ed":
        value, (a, b, c, shared) = joint + marginal - 2 * cross, (1.0, 1.0, -2.0, 0.0)
    elif wide:
        base = 1 + sum(potentials)
        above = [(term - cross) / (base + cross) for term in (joint, marginal)]
        value = math.log1p(above[0]) + math.log1p(above[1])
        a, b, c = 1 / (base + joint), 1 / (base + marginal), -2 / (base + cross)
        shared = -a * above[0] - b * above[1]
    else:
        value = math.log(joint / cross) + math.log(marginal / cross)
        a, b, c, shared = 1 / joint, 1 / marginal, -2 / cross, 0.0

    def offset(at: int) -> Array:
        """u, where a pair pulls on a variable with ``2 * a * (prod(K) + K * (u[i] + u[j]))``."""
        constant = b * _partial(potentials, at, wide) + shared
        return np.asarray((constant + c * _partial(means, at, wide)) / (2 * a))

    if at_once:
        offsets = np.hstack([offset(at) for at in range(len(variables))])
        joint, gradients = _one_pass(variables, offsets, 2 * a)
        return max(value + joint * is_deferred, 0.0), gradients
    gradients = {at: _pulled(variables[at], offset(at), joint_slopes[at]) for at in wanted}
    for gradient in gradients.values():
        gradient *= 2 * a * first.share
    return max(value, 0.0), gradients


def _suit_one_pass(variables: Sequence[Parzen]) -> bool:
    """Whether all pairs would be visited anyhow, with many columns to each."""
    first = variables[0]
    is_direct = first.solver.method == "direct" or (
        first.solver.method == "auto" and len(first.points) <= ONE_PASS_SAMPLES
    )
    is_wide = max(len(variable.sigma) for variable in variables) >= ONE_PASS_COLUMNS
    return is_direct and is_wide and any(variable is not first for variable in variables)


def _one_pass(variables: Sequence[Parzen], offsets: Array, scale: float) -> Evaluation:
    """The joint term, and every variable's `_pulled` times its shares and `scale`."""
    joint = stack(variables)
    factors = tuple(len(variable.sigma) for variable in variables)
    sums, slopes, _ = joint.solver.sums(
        joint.points, joint.width, None, joint.shares, None, True, factors, offsets
    )
    each = 1 / len(sums) if joint.shares is None else 1.0
    between, slopes = joint.mean(sums) * each, slopes[:, 0]
    joint.check(between, joint.own_share)
    slopes *= scale * each * joint.share
    return between + joint.own_share, split(slopes, [v.points for v in variables], axis=1)


def _pulled(variable: Parzen, offset: Array, joint_slope: Array) -> Array:
    """The slopes of the row means of ``prod(K) + K * (offset[i] + offset[j])``."""
    slope = variable.own_means(True).slope
    if offset.min() == offset.max():
        return joint_slope + 2 * offset * slope
    return joint_slope + offset * slope + variable.means(True, times=offset).slope


def normalized(variables: Sequence[Parzen], labels: Indices | None, wanted: Wanted) -> Evaluation:
    """``I(X, Y) / sqrt(I(X, X) * I(Y, Y))`` for the ED form."""
    inner = quadratic(variables, labels, "ed", wanted)
    norms = [with_itself(variable, at, wanted) for at, variable in enumerate(variables)]
    if labels is not None:
        shares = group_shares(variables[0], labels)
        same = variables[0].mean(shares)
        # joint + marginal - 2 * cross, arranged so that a rare class does not cancel away
        norms.append((same * (1 - same) - 2 * variables[0].mean((shares - same) ** 2), {}))
    return cosine(inner, *norms)


def with_itself(variable: Parzen, position: int, wanted: Wanted) -> Evaluation:
    """The ED form of a variable and a copy that moves with it."""
    value, halves = quadratic([variable, variable], None, "ed", [0] * (position in wanted))
    return value, combined((2.0, moved(halves, position)))


def _joint(
    variables: Sequence[Parzen], labels: Indices | None, slope: bool
) -> tuple[float, Gradients]:
    """The joint term, and the slopes of its row means along each variable."""
    first = variables[0]
    if labels is not None:
        value, slopes, _ = first.means(slope, groups=labels)
        if first.factors:
            overall = first.own_means(slope)
            value, slopes = value - overall.value, slopes - overall.slope if slope else slopes
        return first.mean(value), {0: slopes}
    if all(variable is first for variable in variables):
        # The kernel squared is a narrower one, in half as many columns as two copies have.
        value, slopes, _ = first.with_sigma(first.sigma / SQRT_2).means(slope)
        return first.mean(value), {0: slopes / 2}
    value, slopes, _ = stack(variables).means(slope)
    return first.mean(value), split(slopes, [variable.points for variable in variables], axis=1)


def _product(terms: Sequence[Any], wide: bool) -> Any:
    """``prod(terms)``, or if `wide`, ``prod(1 + terms) - 1 - sum(terms)`` with no cancellation."""
    if not wide:
        return functools.reduce(operator.mul, terms)
    excess, higher = terms[0], 0.0
    for term in terms[1:]:
        excess, higher = excess + term + excess * term, higher + excess * term
    return higher


def _partial(terms: Sequence[float] | Sequence[Array], at: int, wide: bool) -> Any:
    """The derivative of `_product` by one of its terms."""
    others = [*terms[:at], *terms[at + 1 :]]
    return _product(others, wide) + sum(others) if wide else _product(others, wide)
