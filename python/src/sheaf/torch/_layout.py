"""How tensors are cut into rounds, with each parameter starting on a block.

A tensor here has rows. An allreduce has one, which a round cuts into a piece for each rank. A
reduce-scatter has a row for each rank.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .._quantized import BLOCK_MULTIPLE
from ._tensors import copy_all

# The bytes that a round puts on the wire, which bound the scratch memory. A GPU needs more to
# outweigh the host's time for a round.
_CPU_ROUND_BYTES = 512 << 10
_GPU_ROUND_BYTES = 16 << 20
_MIN_PIECE_BYTES = 32 << 10
# With this, the data and the scales of every message start on 16 bytes.
_PIECE_MULTIPLE = 16 * BLOCK_MULTIPLE


def _round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit


class Round(NamedTuple):
    start: int  # in the padded row
    width: int  # of each row
    piece: int  # the elements that each rank owns


class _Run(NamedTuple):
    start: int
    padded_start: int
    length: int


class Layout:
    """A row of parameters, and the same with zeros after each, up to a whole block."""

    def __init__(self, sizes: tuple[int, ...]) -> None:
        self.sizes = sizes
        self._runs: list[_Run] = []
        start = self._padded_length = 0
        for size in sizes:
            if self._runs and self._runs[-1].length % BLOCK_MULTIPLE == 0:
                self._runs[-1] = self._runs[-1]._replace(length=self._runs[-1].length + size)
            else:
                self._runs.append(_Run(start, self._padded_length, size))
            start += size
            self._padded_length += _round_up(size, BLOCK_MULTIPLE)

    def rounds(self, rows: int, ranks: int, device: torch.device, itemsize: int = 1) -> list[Round]:
        """`itemsize` is that of the wire, which for a block format counts as 1."""
        size = _CPU_ROUND_BYTES if device.type == "cpu" else _GPU_ROUND_BYTES
        in_row = ranks // rows
        step = in_row * _round_up(max(size // ranks, _MIN_PIECE_BYTES) // itemsize, _PIECE_MULTIPLE)
        rounds = []
        for start in range(0, self._padded_length, step):
            width = _round_up(min(step, self._padded_length - start), in_row * _PIECE_MULTIPLE)
            rounds.append(Round(start, width, width // in_row))
        return rounds

    def view(self, row: Tensor, round: Round) -> Tensor | None:
        """The round's elements where they lie, if it has no padding and is not the last."""
        for run in self._runs:
            skipped = round.start - run.padded_start
            if 0 <= skipped < run.length - round.width:
                return row.narrow(1, run.start + skipped, round.width)
        return None

    def read(self, tensors: Sequence[Tensor], round: Round, window: Tensor) -> None:
        """The tensors' rows together are those of the window. Some may be short."""
        window.zero_()
        copy_all(*self._pairs(window, tensors, round))

    def write(self, window: Tensor, round: Round, tensor: Tensor) -> None:
        parts, targets = self._pairs(window, [tensor], round)
        copy_all(targets, parts)

    def _pairs(
        self, window: Tensor, tensors: Sequence[Tensor], round: Round
    ) -> tuple[list[Tensor], list[Tensor]]:
        padded, plain, first_row = [], [], 0
        for tensor in tensors:
            rows = slice(first_row, first_row := first_row + len(tensor))
            for run in self._runs:
                shift = run.padded_start - run.start - round.start
                start = max(run.start, -shift)
                end = min(run.start + run.length, round.width - shift, tensor.shape[1])
                if start < end:
                    padded.append(window[rows, start + shift : end + shift])
                    plain.append(tensor[:, start:end])
        return padded, plain


@functools.lru_cache(maxsize=1024)
def layout_of(*sizes: int) -> Layout:
    return Layout(sizes)
