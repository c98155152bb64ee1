"""Each measure as a function of tensors."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from itlrs.inputs import as_labels
from itlrs.torch.calls import MEASURES
from itlrs.torch.operator import evaluate


def _on_tensors(name: str) -> Callable[..., Tensor]:
    measure, _, continuous = MEASURES[name]
    signature = inspect.signature(measure)
    leading = [
        key for key, each in signature.parameters.items() if each.kind is each.POSITIONAL_OR_KEYWORD
    ]

    def function(*args: Any, **options: Any) -> Tensor:
        given = [*args, *(options.pop(key) for key in leading[len(args) :] if key in options)]
        if len(given) < len(leading) or (len(given) > len(leading) and continuous[-1] != "*more"):
            raise TypeError(f"{name} takes {', '.join(leading)}, but got {len(given)} of them")
        if leading[-1] == "labels":
            options["labels"] = _as_codes(given.pop())
        tensors = [_as_tensor(values) for values in given]
        fields = [f"'{key}': {_described(value, tensors)}" for key, value in options.items()]
        return evaluate(f"('{name}', {len(given)}, {{{', '.join(fields)}}})", tensors)

    function.__name__ = function.__qualname__ = name
    function.__signature__ = signature.replace(return_annotation=Tensor)  # type: ignore[attr-defined]
    summary = (measure.__doc__ or "").partition("\n")[0]
    function.__doc__ = f"{summary}\n\nThis is `itlrs.{name}`, on tensors."
    return function


def _as_tensor(values: Any) -> Tensor:
    # Through NumPy, so that Python's floats keep their precision.
    return values if isinstance(values, Tensor) else torch.from_numpy(np.array(values))


def _as_codes(labels: Any) -> Tensor:
    if isinstance(labels, Tensor):
        return labels
    return torch.from_numpy(as_labels(labels, len(labels)).astype(np.int64))


def _described(value: Any, tensors: list[Tensor]) -> str:
    """As a literal, with ``...`` for each number or array, which joins `tensors`.

    So a compiled graph serves every value of a kernel size that is being annealed.
    """
    if isinstance(value, float):
        # A product, because the compiler takes a constructor's argument for a constant.
        is_traced = torch.compiler.is_compiling()
        value = torch.ones((), dtype=torch.float64) * value if is_traced else np.array(value)
    if value is None or isinstance(value, str | int):
        return f"{value!r}"
    if isinstance(value, list | tuple) and not all(isinstance(v, int | float) for v in value):
        return f"[{', '.join([_described(item, tensors) for item in value])}]"
    tensors.append(_as_tensor(value))
    return "..."


centered_correntropy = _on_tensors("centered_correntropy")
class_mutual_information = _on_tensors("class_mutual_information")
class_qmi = _on_tensors("class_qmi")
conditional_cs_divergence = _on_tensors("conditional_cs_divergence")
correntropy = _on_tensors("correntropy")
correntropy_coefficient = _on_tensors("correntropy_coefficient")
cross_potential = _on_tensors("cross_potential")
cs_divergence = _on_tensors("cs_divergence")
dependence_matrix = _on_tensors("dependence_matrix")
ed_divergence = _on_tensors("ed_divergence")
hsic = _on_tensors("hsic")
information_potential = _on_tensors("information_potential")
integrated_squared_error = _on_tensors("integrated_squared_error")
matrix_entropy = _on_tensors("matrix_entropy")
matrix_mutual_information = _on_tensors("matrix_mutual_information")
mutual_information = _on_tensors("mutual_information")
normalized_class_qmi = _on_tensors("normalized_class_qmi")
normalized_qmi = _on_tensors("normalized_qmi")
parzen_density = _on_tensors("parzen_density")
qmi = _on_tensors("qmi")
relative_entropy = _on_tensors("relative_entropy")
relative_qmi = _on_tensors("relative_qmi")
renyi_entropy = _on_tensors("renyi_entropy")
sample_potentials = _on_tensors("sample_potentials")
scale_invariant_entropy = _on_tensors("scale_invariant_entropy")
squared_mmd = _on_tensors("squared_mmd")
