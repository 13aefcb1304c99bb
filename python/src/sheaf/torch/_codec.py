"""Pieces as messages: rows of bytes, in each of which a block format's scales follow its data.

Each step takes a fixed number of calls, whatever the number of rows.
"""

from typing import Any, cast

import torch
from torch import Tensor

import sheaf

from .._types import BlockFormat
from ._recipe import Recipe
from ._scratch import Scratch

Operand = Tensor | sheaf.Quantized


class Codec:
    def __init__(self, recipe: Recipe, piece: int, scratch: Scratch) -> None:
        """`piece` is the elements of a message."""
        self._recipe, self._piece, self._scratch = recipe, piece, scratch
        self._blocks = cast(BlockFormat, recipe.wire) if recipe.has_blocks() else None
        self._plain = recipe.plain_wire()
        self._bytes = sheaf.format_bytes(self._blocks, piece) if self._blocks else (0, 0)

    def stack(self, messages: Tensor) -> Operand:
        """The messages' elements, as the sources of a sum."""
        if self._blocks is None:
            return messages.view(self._plain)
        parts = messages.split_with_sizes(self._bytes, 1)
        return sheaf.Quantized(self._blocks, (len(messages), self._piece), *parts)

    def fold(self, stack: Operand, out: Any, **options: Any) -> None:
        recipe = self._recipe
        if recipe.is_fused():
            sheaf.sum(stack, order=recipe.order, scale_rule=recipe.scale_rule, out=out, **options)
        else:
            sheaf.reduce(stack, recipe.op, out=out)

    def encode(self, stack: Operand, error: Tensor | None, **options: Any) -> Tensor:
        """Fold the stack into messages. `error` is added in, and replaced by what they lose."""
        rows = stack.shape[1] // self._piece
        if self._blocks is None:
            messages = self._scratch.get("sent", rows, self._piece, dtype=self._plain)
            self.fold(stack, messages.view(-1), **options)
            return messages.view(torch.uint8)
        parts, encoded = self._quantized(self._blocks, rows)
        self.fold(stack, encoded if error is None else [encoded, error], addend=error, **options)
        if error is not None:
            sheaf.sum([encoded], weights=[-1], addend=error, out=error)
        return torch.cat(parts, 1, out=self._scratch.get("sent", rows, sum(self._bytes)))

    def decode(self, messages: Tensor, out: Tensor, non_finite: Tensor | None) -> None:
        if self._blocks is None:
            source: Operand = messages.view(self._plain).view(-1)
        else:
            parts, source = self._quantized(self._blocks, len(messages))
            torch._foreach_copy_(parts, messages.split_with_sizes(self._bytes, 1))
        if self._recipe.converts():
            sheaf.sum([source], out=out.view(-1), non_finite=non_finite)
        else:
            sheaf.reduce([messages.view(-1)], "bor", out=out.view(-1).view(torch.uint8))

    def _quantized(self, format: BlockFormat, rows: int) -> tuple[list[Tensor], sheaf.Quantized]:
        """Scratch memory with all data together and all scales together, as one call needs."""
        data = self._scratch.get("data", rows, self._bytes[0])
        scales = self._scratch.get("scales", rows, self._bytes[1])
        whole = sheaf.Quantized(format, (rows * self._piece,), data.view(-1), scales.view(-1))
        return [data, scales], whole
