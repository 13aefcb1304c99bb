"""The two ways in which rows of bytes travel. Each result lies in scratch memory."""

import weakref
from collections.abc import Callable, Sequence
from typing import Protocol

import torch
import torch.distributed as dist
from torch import Tensor

from .. import _core
from ._scratch import Scratch

# Waits for a transfer, and gives the rows that have arrived.
Arrival = Callable[[], Tensor]


class Link(Protocol):
    """Joins this rank to its targets, which it sends rows to, and to its sources."""

    def scatter(self, rows: Tensor) -> Arrival:
        """Send one row to each target, and get one from each source."""

    def gather(self, own: Tensor) -> Arrival:
        """The way back: send one and the same row to each source, and get each target's."""


class SharedLink:
    """All ranks of a Sheaf group."""

    def __init__(self, group: _core.Group, ranks: int, scratch: Scratch) -> None:
        self._group, self._ranks, self._scratch = group, ranks, scratch

    def scatter(self, rows: Tensor) -> Arrival:
        received = self._scratch.get("from the machine", *rows.shape)
        self._group.alltoall(received, rows)
        return lambda: received

    def gather(self, own: Tensor) -> Arrival:
        received = self._scratch.get("from the machine", self._ranks, own.numel())
        self._group.allgather(received, own)
        return lambda: received


class BackendLink:
    """Some ranks of a process group, of which every rank takes part in each call.

    Only bytes travel, and only in the group's own collectives. On a GPU, nothing waits on the host.
    """

    def __init__(
        self,
        group: dist.ProcessGroup,
        targets: Sequence[int],
        sources: Sequence[int],
        scratch: Scratch,
        name: str,
    ) -> None:
        """`targets` is in rank order."""
        self._group = weakref.proxy(group)  # or its channel would keep it alive
        self._scratch, self._name = scratch, name
        self._targets, self._sources = len(targets), len(sources)
        self._is_whole = self._targets == self._sources == group.size()
        self._target_rows, self._source_rows = (
            [int(rank in chosen) for rank in range(group.size())]
            for chosen in (set(targets), set(sources))
        )
        by_rank = sorted(sources)
        self._order = None
        if list(sources) != by_rank:
            self._order = torch.tensor(list(map(by_rank.index, sources)), device=scratch.device)

    def scatter(self, rows: Tensor) -> Arrival:
        received = self._scratch.get(self._name, self._sources, rows.shape[1])
        splits = ([], []) if self._is_whole else (self._source_rows, self._target_rows)
        work = self._group.alltoall_base(received, rows, *splits, dist.AllToAllOptions())
        arrival, order = _after(work, received), self._order
        if order is None:
            return arrival
        ordered = self._scratch.get("in order", *received.shape)
        return lambda: torch.index_select(arrival(), 0, order, out=ordered)

    def gather(self, own: Tensor) -> Arrival:
        own = own.view(-1)
        received = self._scratch.get(self._name, self._targets, len(own))
        if self._is_whole:
            return _after(self._group._allgather_base(received.view(-1), own), received)
        copies = self._scratch.get("copies", self._sources, len(own)).copy_(own)
        splits = self._target_rows, self._source_rows
        work = self._group.alltoall_base(received, copies, *splits, dist.AllToAllOptions())
        return _after(work, received)


def _after(work: dist.Work, received: Tensor) -> Arrival:
    def arrival() -> Tensor:
        work.wait()
        return received

    return arrival
