"""scikit-learn estimators."""

from itlrs.estimators.maximum_entropy import MaxEntProjection
from itlrs.estimators.projection import MIProjection
from itlrs.estimators.regression import CorrentropyRegressor, MEERegressor
from itlrs.estimators.selector import MISelector
from itlrs.estimators.separation import EntropyICA

__all__ = [
    "CorrentropyRegressor",
    "EntropyICA",
    "MEERegressor",
    "MIProjection",
    "MISelector",
    "MaxEntProjection",
]
