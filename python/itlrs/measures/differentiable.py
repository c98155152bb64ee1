"""One definition of each measure, read as a value or as a value with its gradients."""

import functools
import inspect
from collections.abc import Callable, Collection, Sequence
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar

import numpy as np

from itlrs.inputs import Array, as_count

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

#: The positions of the continuous arguments whose gradients are asked for.
Wanted: TypeAlias = Collection[int]
#: By position. It holds at least those that are wanted.
Gradients: TypeAlias = dict[int, Array]
Evaluation: TypeAlias = tuple[float, Gradients]

#: Each public measure's definition, and the names of its continuous arguments.
DEFINITIONS: dict[Callable[..., Any], tuple[Callable[..., Any], tuple[str, ...]]] = {}


class Pulled(list[int]):
    """`Wanted` positions, for the gradient of ``sum(pull * value)`` where the value is an array."""

    def __init__(self, wanted: Wanted, pull: Array) -> None:
        super().__init__(wanted)
        self.pull = pull


def pull_on(value: Array, wanted: Wanted) -> Array:
    """The weight of each of the values in what is differentiated."""
    return (
        np.reshape(wanted.pull, value.shape) if isinstance(wanted, Pulled) else np.ones_like(value)
    )


def measure(
    *continuous: str,
) -> Callable[
    [Callable[Concatenate[Wanted, Arguments], tuple[Value, Gradients]]], Callable[Arguments, Value]
]:
    """Turns ``definition(wanted, ...) -> (value, gradients)`` into ``public(...) -> value``.

    `continuous` names the leading arguments that have gradients. So have all ``*more``.
    """

    def publish(
        definition: Callable[Concatenate[Wanted, Arguments], tuple[Value, Gradients]],
    ) -> Callable[Arguments, Value]:
        @functools.wraps(definition)
        def public(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
            return definition((), *args, **kwargs)[0]

        signature = inspect.signature(definition)
        public.__signature__ = signature.replace(  # type: ignore[attr-defined]
            parameters=list(signature.parameters.values())[1:],
            return_annotation=signature.return_annotation.__args__[0],
        )
        DEFINITIONS[public] = definition, continuous
        return public

    return publish


def value_and_grad(
    measure: Callable[..., Value],
    /,
    *args: Any,
    wrt: int | Sequence[int] | None = None,
    **kwargs: Any,
) -> tuple[Value, Any]:
    """A measure's value and its analytic gradient with respect to the samples.

    A kernel size that a rule chose counts as a constant. A measure whose value is an array
    gives the gradient of that array's sum.

    Parameters
    ----------
    measure : callable
        Any of the measures of itlrs.
    *args, **kwargs
        Its arguments.
    wrt : int or sequence of int, optional
        The positions of the arguments to differentiate. Leaving some out saves time.

    Returns
    -------
    value : float or ndarray
    gradient : ndarray, or tuple of ndarray
        Each is float64, in the shape of its argument. It is one array if `wrt` is an int or the
        measure has one continuous argument, and otherwise a tuple.

    Examples
    --------
    >>> x, y = [0.0, 1.0, 2.0], [[0.0, 1.0], [1.0, 1.0], [3.0, 0.0]]
    >>> value, (dx, dy) = itlrs.value_and_grad(itlrs.qmi, x, y, sigma=0.5)
    >>> dx.shape, dy.shape
    ((3,), (3, 2))
    """
    if not callable(measure) or measure not in DEFINITIONS:
        raise TypeError(
            f"measure is {measure!r}; pass one of itlrs's measures, such as itlrs.renyi_entropy"
        )
    definition, names = DEFINITIONS[measure]
    count = max(len(args), len(names) - 1) if names[-1] == "*more" else len(names)
    chosen = range(count) if wrt is None else np.atleast_1d(wrt).tolist()
    wanted = chosen if wrt is None else [as_count(at, "wrt", 0, count - 1) for at in chosen]
    value, gradients = definition(wanted, *args, **kwargs)
    shaped = tuple(
        gradients[at].reshape(np.shape(args[at] if at < len(args) else kwargs[names[at]]))
        for at in wanted
    )
    alone = count == 1 if wrt is None else np.ndim(wrt) == 0
    return value, shaped[0] if alone else shaped


def combined(*terms: tuple[float, Gradients]) -> Gradients:
    """The gradients of a weighted sum, from each term's weight and gradients."""
    total: Gradients = {}
    for weight, gradients in terms:
        for at, gradient in gradients.items():
            total[at] = total[at] + weight * gradient if at in total else weight * gradient
    return total


def moved(gradients: Gradients, position: int) -> Gradients:
    """The gradient of a lone argument, if there is one, as that of the one at `position`."""
    return dict(zip([position], gradients.values(), strict=False))


def split(gradient: Array, tables: Sequence[Array], axis: int) -> Gradients:
    """The gradient of each of `tables`, from that of their concatenation along `axis`."""
    parts, start = {}, 0
    for at, table in enumerate(tables):
        end = start + table.shape[axis]
        parts[at], start = gradient[:, start:end] if axis else gradient[start:end], end
    return parts


def cosine(inner: Evaluation, first: Evaluation, second: Evaluation) -> Evaluation:
    """``inner / sqrt(first * second)``, within [-1, 1], and 0 where either norm is."""
    if min(first[0], second[0]) <= 0:
        return 0.0, combined((0.0, inner[1]))
    norm = first[0] ** 0.5 * second[0] ** 0.5
    value = min(max(inner[0] / norm, -1.0), 1.0)
    terms = [(-value / (2 * square), gradients) for square, gradients in (first, second)]
    gradients = combined((1 / norm, inner[1]), *terms)
    if not all(np.isfinite(gradient).all() for gradient in gradients.values()):
        raise ValueError("a variable spreads so little that the gradient overflows; scale it up")
    return value, gradients
