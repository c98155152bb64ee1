"""scikit-learn estimators."""

from itlrs.estimators.projection import MIProjection
from itlrs.estimators.selector import MISelector

__all__ = ["MIProjection", "MISelector"]
