"""What a run reports: each epoch, and its outcome."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from itlrs.inputs import Array, as_samples
from itlrs.maps import Map

StopReason: TypeAlias = Literal[
    "gradient",
    "stalled",
    "goal",
    "validation",
    "epochs",
    "time",
    "callback",
    "interrupted",
    "diverged",
]
MESSAGES: dict[StopReason, str] = {
    "gradient": "converged: the gradient fell to tol times its largest",
    "stalled": "converged: the criterion has stopped falling",
    "goal": "the criterion reached the goal",
    "validation": "the held-out criterion stopped improving",
    "epochs": "the epochs ran out; raise max_iter, or continue with initial=result.parameters",
    "time": "the time ran out; raise max_time, or continue with initial=result.parameters",
    "callback": "the callback asked to stop",
    "interrupted": "it was interrupted",
    "diverged": "it diverged; lower learning_rate, use an optimizer with a line search, or give "
    "the map bounded outputs",
}


@dataclass(frozen=True)
class Epoch:
    """A run as an epoch begins. Values at different kernel sizes or batches do not compare.

    Attributes
    ----------
    number : int
        How many epochs came before.
    value : float
        The criterion on the current batch.
    sigma : ndarray
    pairs : int
        The pairs evaluated to reach these parameters, at B² for each evaluation of a batch of B.
    parameters : ndarray or None
        A callback always gets them, and the history only with ``track=True``.
    validation : float or None
        The criterion on the held-out rows.
    """

    number: int
    value: float
    sigma: Array
    pairs: int
    parameters: Array | None
    validation: float | None


@dataclass(frozen=True)
class Model:
    """A map with its weights.

    Attributes
    ----------
    map : Map
    parameters : ndarray
        For the inputs as they were given. `MLP.layers` and `Orthonormal.matrix` unpack them.
    offset : ndarray of shape (n_outputs,)
        What is added to the map's outputs: the bias that error entropy cannot see.
    n_features : int
    """

    map: Map
    parameters: Array = field(repr=False)
    offset: Array = field(repr=False)
    n_features: int = field(repr=False)

    def transform(self, X: ArrayLike) -> Array:
        """The outputs, of shape ``(n_samples, n_outputs)``."""
        table, _ = as_samples(X, "X")
        if table.shape[1] != self.n_features:
            raise ValueError(
                f"X has {table.shape[1]} columns, but the map was trained on {self.n_features}"
            )
        return np.asarray(self.map.forward(self.parameters, self.map.embed(table))[0] + self.offset)


@dataclass(frozen=True)
class Trained(Model):
    """A `Model`, and how it came about. Its parameters are always finite.

    Attributes
    ----------
    value : float
        The criterion at `parameters`. After batches, it is taken on up to 5,000 rows.
    sigma : ndarray
        The kernel size of that value.
    stop_reason : str
        "gradient", "stalled", "goal", "validation", "epochs", "time", "callback", "interrupted"
        or "diverged". `message` says more.
    history : tuple of Epoch
    """

    value: float
    sigma: Array
    stop_reason: StopReason
    history: tuple[Epoch, ...] = field(repr=False)

    @property
    def n_iter(self) -> int:
        return max(len(self.history) - 1, 0)

    @property
    def converged(self) -> bool:
        return self.stop_reason in ("gradient", "stalled", "goal", "validation")

    @property
    def message(self) -> str:
        return f"Training stopped after {self.n_iter} epochs: {MESSAGES[self.stop_reason]}."
