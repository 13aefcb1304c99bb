"""The local side of a collective: what travels, and how its versions are added."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import torch
from torch import Tensor

import sheaf

from .._types import BlockFormat, Format, Op, Order, ScaleRule

# The dtypes that are added in float32.
FUSED_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}

Operand = Tensor | sheaf.Quantized


@dataclass(frozen=True)
class Recipe:
    op: Op
    wire: Format | None
    order: Order
    scale_rule: ScaleRule

    def is_fused(self, dtype: torch.dtype) -> bool:
        return self.op in ("sum", "avg") and dtype in FUSED_DTYPES.values()

    def has_blocks(self) -> bool:
        return self.wire is not None and self.wire not in FUSED_DTYPES

    def converts(self, dtype: torch.dtype) -> bool:
        return self.wire is not None and FUSED_DTYPES.get(self.wire) != dtype

    def check(self, dtype: torch.dtype) -> None:
        """Raise any error in the options, before a rank has sent anything."""
        nothing = torch.empty((1, 0), dtype=dtype, device="cpu")
        sheaf.reduce(nothing, self.op)
        sheaf.sum(nothing.real.float(), order=self.order, scale_rule=self.scale_rule)
        for name in (str(self.wire), str(dtype)):
            if "float8" in name:
                raise sheaf.UnsupportedError(
                    f"{name} saturates, and so would hide an overflow; use a wider tensor, with a "
                    "wire such as 'mxfp8_e4m3'"
                )
        if not self.is_fused(dtype) and (self.wire is not None or self.order == "tree"):
            raise sheaf.UnsupportedError(
                f"op is '{self.op}' and the dtype is {dtype}; a wire and a tree need 'sum' or "
                "'avg' of float32, bfloat16 or float16"
            )

    def message_bytes(self, count: int, dtype: torch.dtype) -> int:
        if self.wire is None:
            return count * dtype.itemsize
        return sum(sheaf.format_bytes(self.wire, count))

    def view(self, message: Tensor, count: int, dtype: torch.dtype) -> Operand:
        """The elements in a message's bytes. A block format's scales follow its data."""
        if not self.has_blocks():
            return message.view(dtype if self.wire is None else FUSED_DTYPES[self.wire])
        wire = cast(BlockFormat, self.wire)
        data, scales = message.split_with_sizes(sheaf.format_bytes(wire, count))
        return sheaf.Quantized(wire, (count,), data, scales)

    def fold(self, versions: Sequence[Any], like: Tensor, out: Sequence[Operand]) -> None:
        """Combine one version from each rank. `like` is a tensor of the caller's."""
        if not self.is_fused(like.dtype):
            sheaf.reduce(versions, self.op, out=out[0])
            return
        divisor = len(versions) if self.op == "avg" else None
        sheaf.sum(versions, divisor=divisor, order=self.order, scale_rule=self.scale_rule, out=out)
