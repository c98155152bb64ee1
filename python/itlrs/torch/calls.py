"""A call of a measure on arrays, with the gradient of any of them, the kernel size too."""

import ast
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itlrs.inputs import Array
from itlrs.measures import (  # noqa: F401  (each enters its measures in DEFINITIONS)
    correntropy,
    dependence,
    divergence,
    entropy,
    limits,
    matrix,
    pairwise,
    uniformity,
)
from itlrs.measures.arguments import per_variable
from itlrs.measures.differentiable import DEFINITIONS, Pulled

#: By name: the public function, its definition, and its continuous arguments.
MEASURES = {public.__name__: (public, *entry) for public, entry in DEFINITIONS.items()}
#: Measures with one value for each row of this argument, or for each two columns.
PER_ROW, PER_COLUMNS = {"sample_potentials": 0, "parzen_density": 1}, "dependence_matrix"
#: Those that give each variable a kernel size of its own.
PER_VARIABLE = {
    *("qmi", "hsic", "normalized_qmi", "relative_qmi", "conditional_cs_divergence"),
    *("mutual_information", "matrix_mutual_information"),
}
#: Those that carry the height of the kernel as a density, which is inverse to each size.
DENSITIES = {
    *("information_potential", "cross_potential", "ed_divergence", "correntropy"),
    *("centered_correntropy", "sample_potentials", "parzen_density"),
}
WITH_KIND = {"qmi", "class_qmi", PER_COLUMNS}
#: Those with a scale of their own, such as a box, whose slope in the size is a central difference.
ANCHORED, STEP = {"integrated_squared_error", "scale_invariant_entropy"}, 1e-5


@dataclass(frozen=True)
class Call:
    """The first `n_data` arrays are the measure's continuous arguments. The rest fill `options`."""

    name: str
    n_data: int
    options: dict[str, Any]

    @staticmethod
    @functools.lru_cache(256)
    def parsed(request: str) -> "Call":
        return Call(*ast.literal_eval(request))

    @property
    def is_scalar(self) -> bool:
        return self.name not in PER_ROW and self.name != PER_COLUMNS

    def shape(self, shapes: Sequence[Sequence[int]]) -> tuple[int, ...]:
        """That of the value."""
        if self.name == PER_COLUMNS:
            return (shapes[0][1] if len(shapes[0]) > 1 else 1,) * 2
        return () if self.is_scalar else (shapes[PER_ROW[self.name]][0],)

    @functools.cached_property
    def roles(self) -> list[str]:
        """The argument that each array belongs to."""
        named = [key for key, value in self.options.items() for _ in range(_count(value))]
        return ["data"] * self.n_data + named

    def __call__(
        self, arrays: Sequence[NDArray[Any]], wanted: Sequence[int], pull: Array | None = None
    ) -> tuple[Any, list[Array]]:
        """The value, and the gradients of the arrays at `wanted`, of ``sum(pull * value)``."""
        data, sizes = arrays[: self.n_data], [at for at in wanted if at >= self.n_data]
        positions = range(self.n_data) if sizes else wanted
        asked = positions if pull is None else Pulled(positions, pull)
        value, gradients = self._evaluated(asked, arrays)
        found = {at: gradients[at].reshape(data[at].shape) for at in positions}
        if sizes and self.name in ANCHORED:
            found |= {at: self._differenced(arrays, at) for at in sizes}
        elif sizes:
            weight = np.ones_like(value) if pull is None else pull
            found |= self._by_scaling(arrays, found, value, weight)
        return value, [found[at] for at in wanted]

    def _evaluated(self, wanted: Any, arrays: Sequence[NDArray[Any]]) -> Any:
        rest = iter(arrays[self.n_data :])
        options = {key: _filled(value, rest) for key, value in self.options.items()}
        return MEASURES[self.name][1](wanted, *arrays[: self.n_data], **options)

    def _by_scaling(
        self, arrays: Sequence[NDArray[Any]], gradients: dict[int, Array], value: Any, pull: Array
    ) -> dict[int, Array]:
        """Stretching a column and its kernel size alike changes only the kernel's height."""
        tables = [array.reshape(len(array), -1) for array in arrays[: self.n_data]]
        n_variables = len(tables) if self.name in PER_VARIABLE else 1
        n_variables //= 1 + (self.name == "conditional_cs_divergence")  # it has two samples of each
        stretch = [np.zeros(table.shape[1]) for table in tables[:n_variables]]
        for at, table in enumerate(tables):
            # A variable's gradients sum to 0, so any origin will do, and a near one keeps digits.
            offsets = table - tables[at % n_variables][0].astype(np.float64)
            slopes = gradients[at].reshape(table.shape)
            stretch[at % n_variables] += np.einsum("ij,ij->j", offsets, slopes)

        # The cells of the size's arrays are numbered, and then spread over columns as sizes are.
        own = [at for at, role in enumerate(self.roles) if role == "sigma"]
        sizes = np.concatenate([arrays[at].ravel() for at in own]).astype(np.float64)
        ends = np.cumsum([arrays[at].size for at in own])[:-1]
        numbers = np.split(np.arange(1.0, len(sizes) + 1), ends)
        shaped = (part.reshape(arrays[at].shape) for at, part in zip(own, numbers, strict=True))
        numbered = _filled(self.options["sigma"], shaped, other=0)
        entries = per_variable(numbered, tables[:n_variables]) if n_variables > 1 else [numbered]
        total = np.zeros(len(sizes) + 1)
        for entry, columns in zip(entries, stretch, strict=True):
            cells = np.broadcast_to(np.asarray(entry, np.intp), columns.shape)
            np.add.at(total, cells, -columns - self._height(value, pull))
        parts = np.split(total[1:] / sizes, ends)
        return {at: part.reshape(arrays[at].shape) for at, part in zip(own, parts, strict=True)}

    def _height(self, value: Any, pull: Array) -> Any:
        """The slope of ``sum(pull * value)`` in the logarithm of a column's kernel height."""
        if self.name == "renyi_entropy":
            return -pull
        if self.options.get("log"):
            return pull.sum()
        if self.name in DENSITIES or (self.name in WITH_KIND and self.options.get("kind") == "ed"):
            weighted = pull * value
            return (weighted + weighted.T).sum(axis=0) if weighted.ndim == 2 else weighted.sum()
        return 0.0

    def _differenced(self, arrays: Sequence[NDArray[Any]], at: int) -> Array:
        precise = [array.astype(np.float64) for array in arrays]
        slopes, sizes = np.empty(arrays[at].shape), precise[at]
        for cell, size in np.ndenumerate(sizes.copy()):
            values = []
            for factor in 1 + STEP, 1 - STEP:
                sizes[cell] = size * factor
                values.append(self._evaluated((), precise)[0])
            sizes[cell], slopes[cell] = size, (values[0] - values[1]) / (2 * STEP * size)
        return slopes


def _count(value: Any) -> int:
    return sum(map(_count, value)) if isinstance(value, list) else value is ...


def _filled(value: Any, arrays: Iterator[NDArray[Any]], other: Any = ...) -> Any:
    """With the next of `arrays` for each ``...``, and `other`, if given, for anything else."""
    if isinstance(value, list):
        return [_filled(item, arrays, other) for item in value]
    if value is not ...:
        return value if other is ... else other
    array = next(arrays)
    return array if array.ndim else array.item()
