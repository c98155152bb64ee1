"""The public edge: whatever users pass becomes clean arrays, or an error that names the cause."""

import math
from collections.abc import Collection, Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.uintp]
Rows: TypeAlias = NDArray[np.intp]
Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None

#: Sizes in this range leave room to scale by them without overflow.
SMALLEST_SIZE, LARGEST_SIZE = 1e-290, 1e290


def as_numbers(values: ArrayLike, name: str) -> tuple[Array, bool]:
    """Finite, aligned, C-ordered float64 values, and whether they arrived as float32."""
    array = values if type(values) is np.ndarray else as_array(values, name)
    if array.dtype.kind not in "fiub":
        _require_real(array, name)
    single = array.dtype.type is np.float32
    array = array.astype(np.float64, order="C", copy=not array.flags.aligned)
    finite = np.isfinite(array)
    if np.count_nonzero(finite) < array.size:
        place = _first(~finite)
        raise ValueError(
            f"{_cell(name, place)} is {array[place]}; NaN and infinity are not allowed"
        )
    return array, single


def as_samples(values: ArrayLike, name: str) -> tuple[Array, bool]:
    """Like `as_numbers`, shaped ``(n_samples, n_features)``."""
    array, single = as_numbers(values, name)
    if array.ndim not in (1, 2) or not array.size:
        raise ValueError(
            f"{name} has shape {array.shape}; it must be (n_samples,) or (n_samples, n_features), "
            "with at least one of each"
        )
    return (array if array.ndim == 2 else array[:, None]), single


def as_variables(values: Sequence[ArrayLike]) -> tuple[list[Array], bool]:
    """Variables of the same samples, and whether all arrived as float32."""
    if not values:
        raise TypeError("X is missing; pass at least one array")
    checked = [as_samples(variable, variable_name(at)) for at, variable in enumerate(values)]
    require_same("rows", **{variable_name(at): len(table) for at, (table, _) in enumerate(checked)})
    return [table for table, _ in checked], all(single for _, single in checked)


def variable_name(position: int) -> str:
    return "XY"[position] if position < 2 else f"more[{position - 2}]"


def as_shares(weights: ArrayLike | None, n_samples: int, name: str = "weights") -> Array | None:
    """Sample weights as a column that sums to 1."""
    if weights is None:
        return None
    column, _ = as_samples(weights, name)
    if column.shape != (n_samples, 1):
        raise ValueError(
            f"{name} has shape {np.shape(weights)}; it needs one entry for each of the "
            f"{n_samples} samples"
        )
    if column.min() < 0:
        place = _first(column[:, 0] < 0)
        raise ValueError(f"{_cell(name, place)} is {column[place][0]}; none may be negative")
    if not column.any():
        raise ValueError(f"all {name} are zero; at least one weight must be positive")
    shares: Array = column / column.max()
    shares /= shares.sum()
    return shares


def as_sizes(values: ArrayLike, n_features: int, name: str) -> Array:
    """One positive size for each column, from one or from all."""
    if isinstance(values, float) and SMALLEST_SIZE <= values <= LARGEST_SIZE:
        return np.array((values,) * n_features)
    sizes, _ = as_numbers(values, name)
    if sizes.shape not in ((), (1,), (n_features,)):
        raise ValueError(
            f"{name} has shape {sizes.shape}; give one number, or one for each of the "
            f"{n_features} columns"
        )
    bad = (sizes < SMALLEST_SIZE) | (sizes > LARGEST_SIZE)
    if bad.any():
        place = _first(bad)
        raise ValueError(
            f"{_cell(name, place)} is {sizes[place]}; it must be positive, "
            f"from {SMALLEST_SIZE} to {LARGEST_SIZE}"
        )
    return np.full(n_features, sizes)


def as_labels(labels: ArrayLike, n_samples: int, name: str = "labels") -> Indices:
    """Labels of any type as codes below `n_samples`. Some codes may be unused."""
    array = as_array(labels, name)
    if array.dtype.kind in "US" and not isinstance(labels, np.ndarray):
        array = np.asarray(labels, dtype=object)  # or a NaN among text would become "nan"
    if array.shape not in ((n_samples,), (n_samples, 1)):
        raise ValueError(
            f"{name} has shape {array.shape}; it needs one entry for each of the "
            f"{n_samples} samples"
        )
    array = array.ravel()
    if array.dtype.kind in "iub" and array.min() >= 0 and array.max() < n_samples:
        return array.astype(np.uintp)
    if array.dtype.kind == "O":
        seen: dict[object, int] = {}
        codes = np.array([seen.setdefault(label, len(seen)) for label in array])
        distinct: Any = seen
    else:
        distinct, codes = np.unique(array, return_inverse=True)
    missing = np.array([_is_missing(label) for label in distinct])
    if missing.any():
        place = _first(missing[codes])
        raise ValueError(f"{_cell(name, place)} is {array[place]}; every sample needs a label")
    return codes.astype(np.uintp)


def renumbered(values: ArrayLike) -> Indices:
    """Codes from 0 in the order of the values, with none unused."""
    return np.unique(values, return_inverse=True)[1].astype(np.uintp)


def as_number(value: float, name: str, low: float, high: float = math.inf) -> float:
    """A real number from `low` up to, but not including, `high`."""
    if not isinstance(value, Real):
        raise TypeError(f"{name} is {value!r}; it must be a number")
    if not low <= float(value) < high:
        raise ValueError(f"{name} is {value}; it must be at least {low} and below {high}")
    return float(value)


def as_count(value: object, name: str, low: int = 1, high: float = math.inf) -> int:
    """A whole number from `low` to `high`."""
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"{name} is {value!r}; it must be a whole number")
    if not low <= int(value) <= high:
        limits = f"at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name} is {value}; it must be {limits}")
    return int(value)


def as_generator(random_state: Seed) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    return np.random.default_rng(random_state)


def require_choice(value: object, name: str, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is {value!r}; choose from {', '.join(map(repr, choices))}")


def require_same(what: str, **sizes: int) -> None:
    """Requires the named arguments to have equally many of `what`."""
    if len(set(sizes.values())) > 1:
        found = ", ".join(f"{name} has {size}" for name, size in sizes.items())
        raise ValueError(f"the numbers of {what} must be equal, but {found}")


def as_array(values: Any, name: str) -> NDArray[Any]:
    if hasattr(values, "filled") and np.ma.is_masked(values):
        place = _first(np.ma.getmaskarray(values))
        raise ValueError(f"{_cell(name, place)} is masked; drop or fill masked values first")
    if hasattr(values, "toarray"):
        raise TypeError(f"{name} is sparse; pass {name}.toarray()")
    try:
        return np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None


def _require_real(array: NDArray[Any], name: str) -> None:
    if array.dtype.kind != "O":
        found = "text" if array.dtype.kind in "UST" else f"{array.dtype} values"
        raise TypeError(f"{name} holds {found}; it must hold real numbers")
    real = (Real, Decimal, np.bool_)
    if not all(issubclass(kind, real) for kind in set(map(type, array.flat))):
        place, value = next(cell for cell in np.ndenumerate(array) if not isinstance(cell[1], real))
        raise TypeError(f"{_cell(name, place)} is {value!r}; it must be a real number")


def _is_missing(label: Any) -> bool:
    """True for None, and for NaN, NaT and pandas's NA, none of which plainly equals itself."""
    same = label == label
    return label is None or not (same is True or same is np.True_)


def _first(mask: NDArray[np.bool_]) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(mask.argmax(), mask.shape)))


def _cell(name: str, place: tuple[int, ...]) -> str:
    return f"{name}[{', '.join(map(str, place))}]" if place else name
