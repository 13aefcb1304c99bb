"""How a caller's tensor becomes one that Sheaf's calls take."""

from collections.abc import Callable

import torch
from torch import Tensor

from .. import _core
from .._errors import UnsupportedError
from .._types import Op

_OPS_ON_BOOLS: dict[Op, Op] = {
    "sum": "lor",
    "max": "lor",
    "bor": "lor",
    "lor": "lor",
    "prod": "land",
    "min": "land",
    "band": "land",
    "land": "land",
    "bxor": "lxor",
    "lxor": "lxor",
}


def plain(tensor: Tensor, name: str) -> Tensor:
    """The tensor with this one's memory, out of autograd's sight. Raises an error if none has."""
    if not isinstance(tensor, Tensor):
        raise UnsupportedError(f"{name} is of type {type(tensor).__name__}; it must be a Tensor")
    if not tensor.requires_grad:
        return _core.checked_tensor(tensor, name)
    with torch.no_grad():  # as in PyTorch's own collectives, a parameter will do
        return _core.checked_tensor(tensor, name).detach()


def as_numbers(tensor: Tensor) -> Tensor:
    return tensor.view(torch.uint8) if tensor.dtype == torch.bool else tensor


def op_on_numbers(op: Op, dtype: torch.dtype) -> Op:
    """The operator that does the same to `as_numbers` of a tensor."""
    if dtype != torch.bool:
        return op
    if op not in _OPS_ON_BOOLS:
        raise UnsupportedError(f"op is '{op}', which does not fit the dtype bool")
    return _OPS_ON_BOOLS[op]


def copy_all(targets: list[Tensor], sources: list[Tensor]) -> None:
    """Write to the caller's tensors, even if they were made in inference mode."""
    if targets:
        with torch.inference_mode():
            torch._foreach_copy_(targets, sources)


def write_through(tensor: Tensor, write: Callable[[Tensor], object]) -> None:
    """Let `write` change the tensor's elements in row-major order, through a copy if need be."""
    dense = tensor.contiguous()
    write(dense)
    if dense is not tensor:
        copy_all([tensor.data], [dense])
