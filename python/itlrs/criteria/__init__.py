"""What `itlrs.train` minimises. A measure that is to be maximised has its sign flipped here.

The criteria that use a kernel share two settings.

sigma : float, array-like or KernelRule, optional
    A fixed kernel size, or a rule from `itlrs.kernel_rules`. The default follows the spread.
tolerance : float, optional
    As in `itlrs.gauss_sums`.
"""

from itlrs.criteria.base import Criterion, KernelCriterion
from itlrs.criteria.information import InfoMax, MaxClassQMI, MaxQMI, MinMarginalEntropy, MinQMI
from itlrs.criteria.outputs import (
    MaxCorrentropy,
    MaxEntropy,
    MinEntropy,
    MinErrorEntropy,
    MinIntegratedSquaredError,
    MinSquaredError,
)

__all__ = [
    "Criterion",
    "InfoMax",
    "KernelCriterion",
    "MaxClassQMI",
    "MaxCorrentropy",
    "MaxEntropy",
    "MaxQMI",
    "MinEntropy",
    "MinErrorEntropy",
    "MinIntegratedSquaredError",
    "MinMarginalEntropy",
    "MinQMI",
    "MinSquaredError",
]
