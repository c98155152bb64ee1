"""The custom operators under every function: ``itlrs::measure`` and ``itlrs::pullback``."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from itlrs.hardware import in_this_thread
from itlrs.torch.calls import Call


def evaluate(request: str, tensors: list[Tensor]) -> Tensor:
    """The value of a `Call`, differentiable by the tensors that require it."""
    is_traced = torch.is_grad_enabled()
    wanted = [at for at, tensor in enumerate(tensors) if is_traced and tensor.requires_grad]
    value: Tensor
    if torch.compiler.is_compiling():
        value = measure(request, tensors, wanted)[0]
    else:
        value = _Eager.apply(request, wanted, *tensors)
    return value


def _as_array(tensor: Tensor) -> NDArray[Any]:
    is_half = tensor.is_floating_point() and tensor.element_size() < 4
    return (tensor.float() if is_half else tensor).numpy(force=True)


def _value_type(call: Call, tensors: Sequence[Tensor]) -> torch.dtype:
    is_double = any(tensor.dtype == torch.float64 for tensor in tensors[: call.n_data])
    return torch.float64 if is_double else torch.float32


def _like(array: Any, dtype: torch.dtype, tensor: Tensor) -> Tensor:
    # NumPy converts, since PyTorch's own threads would go on spinning while ours start.
    with np.errstate(over="ignore"):
        array = np.asarray(array, np.float64 if dtype == torch.float64 else np.float32, order="C")
    return torch.from_numpy(array).to(tensor.device)


def _computed(
    call: Call, tensors: Sequence[Tensor], wanted: Sequence[int], pull: Tensor | None = None
) -> list[Tensor]:
    dtype, arrays = _value_type(call, tensors), [_as_array(tensor) for tensor in tensors]
    with in_this_thread(torch.get_num_threads()):
        value, gradients = call(arrays, wanted, None if pull is None else _as_array(pull))
    slopes = (_like(slope, dtype, tensors[at]) for at, slope in zip(wanted, gradients, strict=True))
    return [_like(value, dtype, tensors[0]), *slopes]


def _ready(call: Call, wanted: Sequence[int]) -> Sequence[int]:
    """The gradients that come with the value. An array's must wait for what pulls on it."""
    for at in wanted:
        if call.roles[at] not in ("data", "sigma"):
            raise ValueError(f"{call.name} has no gradient for {call.roles[at]}; detach it")
    return wanted if call.is_scalar else ()


def _forward(request: str, tensors: list[Tensor], wanted: list[int]) -> list[Tensor]:
    """The value, and then the gradients that are `_ready`."""
    call = Call.parsed(request)
    return _computed(call, tensors, _ready(call, wanted))


measure = torch.library.custom_op("itlrs::measure", _forward, mutates_args=())


@torch.library.custom_op("itlrs::pullback", mutates_args=())
def pullback(request: str, tensors: list[Tensor], wanted: list[int], pull: Tensor) -> list[Tensor]:
    """The gradients of ``sum(pull * value)``."""
    return _computed(Call.parsed(request), tensors, wanted, pull)[1:]


@pullback.register_fake
def _gradients_like(request: str, tensors: list[Tensor], wanted: list[int], pull: Any) -> Any:
    dtype = _value_type(Call.parsed(request), tensors)
    return [tensors[at].new_empty(tensors[at].shape, dtype=dtype) for at in wanted]


@measure.register_fake
def _results_like(request: str, tensors: list[Tensor], wanted: list[int]) -> Any:
    call = Call.parsed(request)
    shape = call.shape([tensor.shape for tensor in tensors])
    value = tensors[0].new_empty(shape, dtype=_value_type(call, tensors))
    return [value, *_gradients_like(request, tensors, list(_ready(call, wanted)), None)]


def _remember(ctx: Any, inputs: tuple[str, Sequence[Tensor], list[int]], output: Any) -> None:
    ctx.request, tensors, ctx.wanted = inputs
    ctx.count = len(tensors)
    ctx.save_for_backward(*tensors, *output[1:])


def _gradients(ctx: Any, pull: Tensor) -> list[Tensor | None]:
    saved = ctx.saved_tensors
    tensors, slopes = list(saved[: ctx.count]), saved[ctx.count :]
    if Call.parsed(ctx.request).is_scalar:
        slopes = [slope * pull.to(slope.device) for slope in slopes]
    else:
        detached = [tensor.detach() for tensor in tensors]
        slopes = pullback(ctx.request, detached, ctx.wanted, pull.detach())
    gradients: list[Tensor | None] = [None] * len(tensors)
    for at, slope in zip(ctx.wanted, slopes, strict=True):
        slope = slope.to(tensors[at].dtype)
        gradients[at] = _Final.apply(slope, pull, *tensors) if torch.is_grad_enabled() else slope
    return gradients


def _set_up(ctx: Any, inputs: Any, output: list[Tensor]) -> None:
    _remember(ctx, inputs, output)
    ctx.mark_non_differentiable(*output[1:])


measure.register_autograd(
    lambda ctx, pulls: (None, _gradients(ctx, pulls[0]), None), setup_context=_set_up
)


class _Eager(torch.autograd.Function):
    """`measure` without the dispatcher, which takes longer than a small batch does."""

    @staticmethod
    def forward(ctx: Any, request: str, wanted: list[int], *tensors: Tensor) -> Tensor:
        results = _forward(request, list(tensors), wanted)
        _remember(ctx, (request, tensors, wanted), results)
        return results[0]

    @staticmethod
    def backward(ctx: Any, pull: Tensor) -> Any:
        return None, None, *_gradients(ctx, pull)


class _Final(torch.autograd.Function):
    """A gradient, tied to what it depends on so that differentiating it cannot pass in silence."""

    @staticmethod
    def forward(ctx: Any, gradient: Tensor, *sources: Tensor) -> Tensor:
        return gradient.clone()

    @staticmethod
    def backward(ctx: Any, pull: Tensor) -> Any:
        raise RuntimeError("the measures of itlrs have no second derivative")
