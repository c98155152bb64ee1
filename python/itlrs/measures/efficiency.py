"""The kernel size under which a fit would be most precise, judged from its errors.

A fit that balances the forces ``psi(e)`` has the variance ``mean(psi**2) / mean(psi')**2``, up to
a factor from the inputs (Huber, 1964). Narrow kernels win where the errors have sharp features,
and wide ones, which tend to least squares, where they are Gaussian.
"""

import math
from collections.abc import Callable, Iterable

import numpy as np

from itlrs.inputs import Array
from itlrs.measures.parzen import Parzen

#: A narrower kernel must promise this many standard errors less variance, or it is only luck.
CAUTION = 1.0

#: From errors in widths of the pair kernel: psi and psi' for each.
Forces = Callable[[Parzen], tuple[Array, Array]]


def entropy_forces(errors: Parzen) -> tuple[Array, Array]:
    """Those of the pairs. Self-pairs would add curvature that no fit feels."""
    value, slope, _ = errors.means(True, self_pairs=False)
    force, centred = (
        -slope * errors.width,
        (errors.points - np.median(errors.points)) / errors.width,
    )
    # The mean of k * gap**2 is twice that of point * force. Each sample is in a pair twice over.
    curvature = errors.mean(value) - 2 * errors.mean(centred * force)
    return force, np.full_like(force, curvature)


def correntropy_forces(errors: Parzen) -> tuple[Array, Array]:
    gaps = np.clip(errors.points / errors.width, -100, 100)
    kernel = np.exp(gaps * gaps / -2)
    return gaps * kernel, (1 - gaps * gaps) * kernel


def most_efficient(errors: Parzen, sizes: Iterable[float], forces: Forces) -> float:
    """The best of `sizes`, which run from the widest down, for 1-D `errors`."""
    best, lowest = math.nan, math.inf
    for size in sizes:
        sized = errors.with_sigma(np.array([size]))
        force, curvature = forces(sized)
        power, stiffness = sized.mean(force * force), sized.mean(curvature)
        variance = size**2 * power / stiffness**2 if stiffness > 0 else math.inf
        # The forces' share of the samples sets how well their variance is known.
        noise = math.sqrt(sized.own_share * sized.mean(force**4)) / power if power else 0.0
        variance *= 1 + CAUTION * noise
        if variance < lowest or math.isnan(best):
            best, lowest = size, variance
    return best
