"""The kernel size under which a fit would be most precise, judged from its errors.

A fit that balances the forces ``psi(e)`` has the variance ``mean(psi**2) / mean(psi')**2``, up to
a factor from the inputs (Huber, 1964). Narrow kernels win where the errors have sharp features,
and wide ones, which tend to least squares, where they are Gaussian.
"""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from itlrs.inputs import Array
from itlrs.measures.parzen import Parzen
from itlrs.sums import Solver

#: The stiffness counts for this many standard errors less, or narrow kernels would win by luck.
CAUTION = 3.0

#: In widths of the pair kernel: each error's psi, the mean of psi', and that mean's standard error.
Forces: TypeAlias = Callable[[Parzen], tuple[Array, float, float]]


def entropy_forces(errors: Parzen) -> tuple[Array, float, float]:
    """Those between the errors. Self-pairs would add a stiffness that no fit feels."""
    value, slope, _ = errors.means(True, self_pairs=False)
    force, potential = -slope * errors.width, errors.mean(value)
    centred = (errors.points - np.median(errors.points)) / errors.width
    # The mean of k * gap**2 is twice that of point * force. Where the kernel is narrow, the
    # mean square of psi' is about half the potential, and there are N**2 / 2 pairs.
    stiffness = potential - 2 * errors.mean(centred * force)
    return force, stiffness, errors.own_share * math.sqrt(max(potential * (1 - potential), 0))


def correntropy_forces(errors: Parzen) -> tuple[Array, float, float]:
    gaps = np.clip(errors.points / errors.width, -100, 100)
    kernel = np.exp(gaps * gaps / -2)
    slopes = (1 - gaps * gaps) * kernel
    stiffness = errors.mean(slopes)
    variance = errors.mean(np.square(slopes - stiffness)) * errors.own_share
    return gaps * kernel, stiffness, math.sqrt(variance)


def most_efficient(
    errors: Array, shares: Array | None, sizes: Sequence[float], forces: Forces
) -> float:
    """The best of `sizes` for 1-D `errors`, or the first if none is stiff."""
    # Copies of a row move together, so they are one sample.
    distinct, codes = np.unique(errors, return_inverse=True)
    weights = np.bincount(codes.ravel(), None if shares is None else shares[:, 0])

    def variance(size: float) -> float:
        parzen = Parzen(
            distinct[:, None], np.array([size]), weights[:, None] / weights.sum(), Solver()
        )
        force, stiffness, doubt = forces(parzen)
        stiffness -= CAUTION * doubt
        return (size / stiffness) ** 2 * parzen.mean(force * force) if stiffness > 0 else math.inf

    return min(sizes, key=variance)
