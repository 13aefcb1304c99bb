"""The steps of a collective: pieces go to their owners, are added there, and may be gathered."""

from collections.abc import Sequence

import torch
import torch.distributed as dist
from torch import Tensor

import sheaf

from .._quantized import BLOCK_MULTIPLE
from ._channel import Channel
from ._recipe import Operand, Recipe

# The elements of a round, over all pieces. That bounds the scratch memory. A GPU needs more to
# outweigh the host's time for a round.
_CPU_ROUND_ELEMENTS = 2 << 20
_GPU_ROUND_ELEMENTS = 64 << 20
_MIN_PART_ELEMENTS = 64 << 10
_MESSAGE_ALIGNMENT = 64


def _round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit


def cut(flat: Tensor, ranks: int) -> list[Tensor]:
    """One piece for each rank, each starting on a block. The last ones may be short or empty."""
    length = _round_up(-(-len(flat) // ranks), BLOCK_MULTIPLE)
    return [flat[rank * length : (rank + 1) * length] for rank in range(ranks)]


class _Round:
    """A part of every piece, with the scratch memory for its messages."""

    def __init__(
        self, recipe: Recipe, group: dist.ProcessGroup, channel: Channel, parts: Sequence[Tensor]
    ) -> None:
        self._recipe, self._group, self._channel, self._parts = recipe, group, channel, parts
        self._rank = group.rank()
        self._own = parts[self._rank]
        self._converts = recipe.converts(self._own.dtype)
        counts = [len(self._own)] * len(parts)
        counts += [len(part) for part in parts] if self._converts else []
        sizes = [recipe.message_bytes(count, self._own.dtype) for count in counts]
        stride = _round_up(max(sizes), _MESSAGE_ALIGNMENT)
        scratch = channel.scratch(stride * len(sizes), self._own.device)
        messages = [scratch[i * stride : i * stride + size] for i, size in enumerate(sizes)]
        # Each rank's version of this rank's part, and each part as it travels.
        self._inbox = messages[: len(parts)]
        self._outbox = messages[len(parts) :] if self._converts else list(parts)

    def _outgoing(self, rank: int) -> Operand:
        part = self._parts[rank]
        return (
            self._recipe.view(self._outbox[rank], len(part), part.dtype) if self._converts else part
        )

    def scatter(self, errors: Sequence[Tensor] | None = None) -> list[Operand]:
        """Return every rank's version of this rank's part.

        The rank's own is encoded like the rest, or a result would depend on who owns the element.
        """
        rule = self._recipe.scale_rule
        for rank, part in enumerate(self._parts if self._converts else []):
            encoded = self._outgoing(rank)
            if errors is None:
                sheaf.sum([part], scale_rule=rule, out=encoded)
            else:
                error = errors[rank]
                sheaf.sum([part], addend=error, scale_rule=rule, out=[encoded, error])
                sheaf.sum([encoded], weights=[-1], addend=error, out=error)
        self._channel.swap(self._group, self._outbox, self._inbox)
        versions = [self._recipe.view(m, len(self._own), self._own.dtype) for m in self._inbox]
        versions[self._rank] = self._outgoing(self._rank)
        return versions

    def all_reduce(self, errors: Sequence[Tensor] | None) -> None:
        versions = self.scatter(errors)
        total = self._outgoing(self._rank)
        if errors is None:
            self._recipe.fold(versions, self._own, [total])
        else:
            self._fold_with_feedback(versions, total, errors[self._rank])
        self._channel.swap(self._group, [self._outbox[self._rank]] * len(versions), self._outbox)
        # The owner decodes its total too, so that it has what the others have.
        for rank, part in enumerate(self._parts if self._converts else []):
            sheaf.sum([self._outgoing(rank)], out=part)

    def _fold_with_feedback(self, versions: list[Operand], total: Operand, error: Tensor) -> None:
        """Keep what encoding the total loses, scaled up to survive the next average."""
        weight = len(versions) if self._recipe.op == "avg" else 1
        exact = self._own if self._own.dtype == torch.float32 else torch.empty_like(error)
        self._recipe.fold(versions, self._own, [total, exact])
        sheaf.sum([exact, total], weights=[weight, -weight], addend=error, out=error)


def _spans(pieces: Sequence[Tensor]) -> list[slice]:
    """The part of each piece that each round takes."""
    total = _GPU_ROUND_ELEMENTS if pieces[0].is_cuda else _CPU_ROUND_ELEMENTS
    step = max(_round_up(total // len(pieces), BLOCK_MULTIPLE), _MIN_PART_ELEMENTS)
    return [slice(start, start + step) for start in range(0, max(map(len, pieces)), step)]


def all_reduce(
    recipe: Recipe, group: dist.ProcessGroup, channel: Channel, flat: Tensor, error: Tensor | None
) -> None:
    """`error` has what earlier calls lost in encoding. It is added in, and then replaced."""
    pieces = cut(flat, group.size())
    for span in _spans(pieces):
        errors = None if error is None else [piece[span] for piece in cut(error, group.size())]
        _Round(recipe, group, channel, [piece[span] for piece in pieces]).all_reduce(errors)
    if error is not None:  # or one overflow would spoil every later step
        torch.nan_to_num_(error, nan=0.0, posinf=0.0, neginf=0.0)


def reduce_scatter(
    recipe: Recipe,
    group: dist.ProcessGroup,
    channel: Channel,
    pieces: Sequence[Tensor],
    out: Tensor,
) -> None:
    for span in _spans(pieces):
        versions = _Round(recipe, group, channel, [piece[span] for piece in pieces]).scatter()
        recipe.fold(versions, pieces[0], [out[span]])
