"""Maps from inputs to outputs, for `itlrs.train`. A map holds settings; a run holds its weights."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from itlrs.inputs import Array, as_count, as_number, require_choice

#: From the gradient with respect to the outputs to that with respect to the parameters.
Pullback: TypeAlias = Callable[[Array], Array]

#: Each activation in place, and its derivative in terms of its own output.
ACTIVATIONS: dict[str, tuple[Callable[[Array], object], Callable[[Array], Array | float]]] = {
    "tanh": (lambda z: np.tanh(z, out=z), lambda y: 1 - y * y),
    "relu": (lambda z: np.maximum(z, 0, out=z), lambda y: np.sign(y)),
    "linear": (lambda z: z, lambda y: 1.0),
}
#: A Jacobian is formed in blocks of about this many values.
BLOCK_VALUES = 1 << 20


class Map(ABC):
    """To add a map, define `initial` and `forward`, and try it with `itlrs.check_gradient`."""

    @abstractmethod
    def initial(self, n_features: int, generator: np.random.Generator) -> Array:
        """Random parameters, as one flat array."""

    @abstractmethod
    def forward(self, parameters: Array, inputs: Array) -> tuple[Array, Pullback]:
        """The outputs, ``(n_samples, n_outputs)``, each from its own row, and their pullback."""

    @property
    def warm_up(self) -> int:
        """How many of the first rows of `embed` lack a whole history, and are not trained on."""
        return 0

    def embed(self, inputs: Array) -> Array:
        """What `forward` takes, from the rows in their order. It runs before any batching."""
        return inputs

    @property
    def absorbs(self) -> tuple[bool, bool]:
        """Whether `absorbed` can take in a shift of the inputs, and a scale."""
        return False, False

    def absorbed(self, parameters: Array, shift: Array, scale: Array) -> Array:
        """The parameters that do to ``x`` what these do to ``(x - shift) / scale``."""
        return parameters

    def gauss_newton(self, parameters: Array, inputs: Array) -> Array:
        """``J.T @ J`` for the Jacobian of all outputs. This form takes a pullback for each."""
        total = np.zeros((len(parameters), len(parameters)))
        for row in inputs:
            outputs, pullback = self.forward(parameters, row[None])
            jacobian = np.array([pullback(unit[None]) for unit in np.eye(outputs.size)])
            total += jacobian.T @ jacobian
        return total


@dataclass(frozen=True)
class MLP(Map):
    """A multilayer perceptron.

    Parameters
    ----------
    hidden : tuple of int
        The size of each hidden layer.
    n_outputs : int
    activation, output : {"tanh", "relu", "linear"}
        That of the hidden layers, and that of the last.
    bias : bool
    initial_range : float, optional
        Weights start uniform within plus and minus this. By default it is Glorot's for each layer.
    """

    hidden: tuple[int, ...] = (8,)
    n_outputs: int = 1
    _: KW_ONLY
    activation: str = "tanh"
    output: str = "tanh"
    bias: bool = True
    initial_range: float | None = None

    def __post_init__(self) -> None:
        sizes = tuple(as_count(size, "hidden") for size in np.atleast_1d(self.hidden).tolist())
        object.__setattr__(self, "hidden", sizes)
        as_count(self.n_outputs, "n_outputs")
        require_choice(self.activation, "activation", ACTIVATIONS)
        require_choice(self.output, "output", ACTIVATIONS)
        if self.initial_range is not None:
            as_number(self.initial_range, "initial_range", 0)

    def initial(self, n_features: int, generator: np.random.Generator) -> Array:
        def layer(n_in: int, n_out: int) -> Array:
            limit = math.sqrt(6 / (n_in + n_out))
            limit = limit if self.initial_range is None else self.initial_range
            return generator.uniform(-limit, limit, (n_in + self.bias) * n_out)

        sizes = (n_features, *self.hidden, self.n_outputs)
        return np.concatenate([layer(*pair) for pair in pairwise(sizes)])

    def layers(self, parameters: Array) -> list[Array]:
        """Views of each layer's weights, ``(n_in, n_out)``, with the bias as one more row."""
        sizes, layers, end = (*self.hidden, self.n_outputs), [], len(parameters)
        for n_in, n_out in reversed(list(pairwise(sizes))):
            start = end - (n_in + self.bias) * n_out
            layers.append(parameters[start:end].reshape(-1, n_out))
            end = start
        return [parameters[:end].reshape(-1, sizes[0]), *reversed(layers)]

    def forward(self, parameters: Array, inputs: Array) -> tuple[Array, Pullback]:
        layers = self.layers(parameters)
        signals = self._signals(layers, inputs)

        def pullback(gradient: Array) -> Array:
            parts: list[Array] = []
            for signal, delta in self._deltas(layers, signals, gradient):
                # A product with ones is several times faster than a sum down narrow columns.
                bias = [np.ones(len(delta)) @ delta] if self.bias else []
                parts = [(signal.T @ delta).ravel(), *bias, *parts]
            return np.concatenate(parts)

        return signals[-1], pullback

    @property
    def absorbs(self) -> tuple[bool, bool]:
        return self.bias, True

    def absorbed(self, parameters: Array, shift: Array, scale: Array) -> Array:
        parameters = parameters.copy()
        first = self.layers(parameters)[0]
        first[: len(scale)] /= scale[:, None]
        first[len(scale) :] -= shift @ first[: len(scale)]
        return parameters

    def gauss_newton(self, parameters: Array, inputs: Array) -> Array:
        layers, total = self.layers(parameters), np.zeros((len(parameters), len(parameters)))
        step = max(BLOCK_VALUES // len(parameters), 1)
        for start in range(0, len(inputs), step):
            signals = self._signals(layers, inputs[start : start + step])
            for unit in np.eye(self.n_outputs):
                parts: list[Array] = []
                for signal, delta in self._deltas(
                    layers, signals, np.tile(unit, (len(signals[0]), 1))
                ):
                    products = (signal[:, :, None] * delta[:, None]).reshape(len(delta), -1)
                    parts = [products, *[delta] * self.bias, *parts]
                jacobian = np.concatenate(parts, axis=1)
                total += jacobian.T @ jacobian
        return total

    def _activation(self, layer: int) -> str:
        return self.activation if layer < len(self.hidden) else self.output

    def _signals(self, layers: list[Array], inputs: Array) -> list[Array]:
        signals = [inputs]
        for at, layer in enumerate(layers):
            sums = signals[-1] @ layer[: len(layer) - self.bias]
            if self.bias:
                sums += layer[-1]
            ACTIVATIONS[self._activation(at)][0](sums)
            signals.append(sums)
        return signals

    def _deltas(
        self, layers: list[Array], signals: list[Array], gradient: Array
    ) -> Iterator[tuple[Array, Array]]:
        """From the last layer back: its input, and the gradient by its weighted sums."""
        for at in reversed(range(len(layers))):
            delta = gradient * ACTIVATIONS[self._activation(at)][1](signals[at + 1])
            yield signals[at], delta
            if at:
                gradient = delta @ layers[at][: len(layers[at]) - self.bias].T


@dataclass(frozen=True)
class Linear(MLP):
    """``X @ W + b``: an `MLP` with no hidden layer, and by default no activation."""

    hidden: tuple[int, ...] = field(default=(), init=False, repr=False)
    output: str = field(default="linear", kw_only=True)


@dataclass(frozen=True)
class Orthonormal(Map):
    """``X @ W``, where W has orthonormal columns: the polar factor of the parameters."""

    n_outputs: int = 1

    def initial(self, n_features: int, generator: np.random.Generator) -> Array:
        shape = n_features, as_count(self.n_outputs, "n_outputs", 1, n_features)
        return self.matrix(generator.normal(size=shape).ravel()).ravel()

    def matrix(self, parameters: Array) -> Array:
        """W, of shape ``(n_features, n_outputs)``."""
        left, _, right = np.linalg.svd(parameters.reshape(-1, self.n_outputs), full_matrices=False)
        return np.asarray(left @ right)

    def forward(self, parameters: Array, inputs: Array) -> tuple[Array, Pullback]:
        left, values, right = np.linalg.svd(parameters.reshape(-1, self.n_outputs), False)

        def pullback(gradient: Array) -> Array:
            turned = (gradient.T @ inputs).T @ right.T
            within = left.T @ turned
            rotation = (within - within.T) / (values + values[:, None])
            flat: Array = (((turned - left @ within) / values + left @ rotation) @ right).ravel()
            return flat

        return inputs @ (left @ right), pullback

    def gauss_newton(self, parameters: Array, inputs: Array) -> Array:
        # It depends on the inputs only through X.T @ X, which a few rows can stand for.
        return super().gauss_newton(parameters, np.asarray(np.linalg.qr(inputs, mode="r")))


@dataclass(frozen=True)
class TimeDelay(Map):
    """Another map, of each sample and those before it: ``x[n], x[n - 1], ..., x[n - delays]``.

    The first `delays` rows are left out of training. In `transform` they are kept, with the
    first sample standing in for the past.
    """

    map: Map
    delays: int

    def __post_init__(self) -> None:
        as_count(self.delays, "delays", 0)

    @property
    def warm_up(self) -> int:
        return self.delays + self.map.warm_up

    def embed(self, inputs: Array) -> Array:
        rows = np.maximum(np.arange(len(inputs))[:, None] - np.arange(self.delays + 1), 0)
        return self.map.embed(inputs[rows].reshape(len(inputs), -1))

    def initial(self, n_features: int, generator: np.random.Generator) -> Array:
        return self.map.initial(n_features, generator)

    def forward(self, parameters: Array, inputs: Array) -> tuple[Array, Pullback]:
        return self.map.forward(parameters, inputs)

    @property
    def absorbs(self) -> tuple[bool, bool]:
        return self.map.absorbs

    def absorbed(self, parameters: Array, shift: Array, scale: Array) -> Array:
        return self.map.absorbed(parameters, shift, scale)

    def gauss_newton(self, parameters: Array, inputs: Array) -> Array:
        return self.map.gauss_newton(parameters, inputs)
