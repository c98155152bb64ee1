"""scikit-learn estimators."""

from itlrs.estimators.projection import MIProjection

__all__ = ["MIProjection"]
