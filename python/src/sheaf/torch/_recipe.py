"""A collective's options, checked before anything is sent."""

import functools
from dataclasses import dataclass
from typing import get_args

import torch
import torch.distributed as dist

import sheaf

from .. import _core
from .._names import brief_repr
from .._types import BlockFormat, Format, Op, Order, ScaleRule

# The dtypes that are added in float32.
FUSED_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}

AnyOp = Op | dist.ReduceOp | dist.ReduceOp.RedOpType
Wire = Format | torch.dtype | None


@dataclass(frozen=True)
class Recipe:
    dtype: torch.dtype
    op: Op
    wire: Format | None = None
    order: Order = "left_to_right"
    scale_rule: ScaleRule = "round_up"
    flat: bool = False

    def __str__(self) -> str:
        return ", ".join(f"{name} {value}" for name, value in vars(self).items())

    def is_fused(self) -> bool:
        return self.op in ("sum", "avg") and self.dtype in FUSED_DTYPES.values()

    def has_blocks(self) -> bool:
        return self.wire is not None and self.wire not in FUSED_DTYPES

    def converts(self) -> bool:
        return self.wire is not None and FUSED_DTYPES.get(self.wire) != self.dtype

    def plain_wire(self) -> torch.dtype:
        """The dtype that travels, which for a block format is bytes."""
        return torch.uint8 if self.has_blocks() else FUSED_DTYPES.get(str(self.wire), self.dtype)

    def is_plain_reduction(self) -> bool:
        """Whether it gives the bits of `sheaf.reduce`, on one machine."""
        return self.order == "left_to_right" and not self.converts()


def checked_recipe(
    dtype: torch.dtype, op: AnyOp, wire: Wire, order: Order, scale_rule: ScaleRule, flat: bool
) -> Recipe:
    for name, value in (("order", order), ("scale_rule", scale_rule)):
        if not isinstance(value, str):
            raise sheaf.UnsupportedError(
                f"{name} is of type {type(value).__name__}; it must be a name"
            )
    try:
        format = None if wire is None else _core.format_name(wire)
    except sheaf.Error as error:
        names = ", ".join([*FUSED_DTYPES, *get_args(BlockFormat)])
        raise type(error)(
            f"wire is {brief_repr(wire)}; it must be None or one of {names}"
        ) from None
    return _cached_recipe(dtype, _core.op_name(op), format, order, scale_rule, bool(flat))


@functools.cache
def _cached_recipe(
    dtype: torch.dtype, op: Op, wire: Format | None, order: Order, scale_rule: ScaleRule, flat: bool
) -> Recipe:
    recipe = Recipe(dtype, op, wire, order, scale_rule, flat)
    nothing = torch.empty((1, 0), dtype=dtype, device="cpu")
    sheaf.reduce(nothing, op)
    sheaf.sum(nothing.real.float(), order=order, scale_rule=scale_rule)
    for name in (str(wire), str(dtype)):
        if "float8" in name:
            raise sheaf.UnsupportedError(
                f"{name} saturates, and so would hide an overflow; use a wider tensor, with a "
                "wire such as 'mxfp8_e4m3'"
            )
    if not recipe.is_fused() and (wire is not None or order == "tree"):
        raise sheaf.UnsupportedError(
            f"op is '{op}' and the dtype is {dtype}; a wire and a tree need 'sum' or "
            "'avg' of float32, bfloat16 or float16"
        )
    return recipe
