"""How much a variable says about a fixed target, in the forms that are fit to be maximised."""

from typing import TypeAlias

import numpy as np

from itlrs.inputs import Array, Indices
from itlrs.measures.density import Density
from itlrs.measures.differentiable import Evaluation
from itlrs.measures.parzen import Parzen, stack
from itlrs.measures.quadratic import quadratic
from itlrs.measures.spread import Spread, default_factor

#: A continuous target under its kernel, or the codes of classes.
Target: TypeAlias = Parzen | Indices

#: Shannon's form counts this many neighbours more for each sample, which say nothing. An
#: isolated or mislabelled sample then costs a bounded amount, and cannot steer the search.
SMOOTHING = 0.25
#: A kernel size for this, as a share of a density's: telling targets apart wants more detail.
SHARPNESS = 0.7


def relevance(parzen: Parzen, target: Target, kind: str, slope: bool) -> Evaluation:
    """QMI under unit-height kernels, or Shannon's information, smoothed and with no self-pairs."""
    wanted = (0,) if slope else ()
    if kind != "shannon" and isinstance(target, Parzen):
        return quadratic([parzen, target], None, kind, wanted)
    if kind != "shannon" and not isinstance(target, Parzen):
        return quadratic([parzen], target, kind, wanted)

    floor = SMOOTHING * parzen.own_share
    overall = Density(parzen, slope, self_pairs=False, floor=floor)
    if isinstance(target, Parzen):
        prior = target_density(target)
        joint = Density(stack([parzen, target]), slope, self_pairs=False, floor=floor * prior)
        logs = joint.log - np.log(prior)
    else:
        joint = Density(parzen, slope, groups=target, self_pairs=False, floor=floor)
        logs = joint.log
    pull = np.where(joint.alone, 0.0, parzen.share)
    value = float((pull * (logs - overall.log)).sum())
    if not slope:
        return value, {}
    return value, {0: joint.gradient(pull)[:, : len(parzen.sigma)] - overall.gradient(pull)}


def target_size(targets: Array, shares: Array | None) -> Array:
    """The default kernel size of a continuous target."""
    spread = Spread.of(targets, shares)
    return spread.sigma(
        default_factor(spread.n_effective, spread.n_varying, spread.n_varying + 1, 2)
    )


def target_density(target: Parzen) -> Array:
    """A continuous target's smoothed density at each sample, from the others."""
    others = np.maximum(target.own_means().value - target.share, 0)
    return others / np.maximum(1 - target.share, 1e-16) + SMOOTHING * target.own_share
