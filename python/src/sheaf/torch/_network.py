"""Where a group's ranks lie, and the routes between them.

Rank r owns piece r of each round. On the flat route, every rank sends it a version of that piece.
On the staged route, one rank of each machine, its agent there, sends the sum of that machine's.
"""

import hashlib
import os
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from .. import _core
from .._errors import InvalidArgumentError
from ._links import Link
from ._scratch import Scratch

# The ranks of each machine, in order. Machines are in the order of their first ranks.
Machines = list[list[int]]

_DESCRIPTION_BYTES = 256


def machine_key(must_share_memory: bool) -> bytes:
    """Ranks whose keys differ are apart. Whether the others can share memory takes a trial."""
    facts: list[object] = [Path("/proc/sys/kernel/random/boot_id").read_text()]
    if must_share_memory:
        facts += [os.readlink("/proc/self/ns/pid"), os.geteuid()]
    return hashlib.sha256(repr(facts).encode()).digest()


def machines_of(keys: Sequence[Hashable]) -> Machines:
    machines: dict[Hashable, list[int]] = {}
    for rank, key in enumerate(keys):
        machines.setdefault(key, []).append(rank)
    return list(machines.values())


def machine_of(rank: int, machines: Machines) -> list[int]:
    return next(machine for machine in machines if rank in machine)


class LocalStage:
    """Takes pieces to their agents within a machine, and totals back from them."""

    def __init__(self, link: Link, pieces_of_agents: list[list[int]], scratch: Scratch) -> None:
        self._link, self._scratch = link, scratch
        self._agents = len(pieces_of_agents)
        # Every agent gets equally many rows. The spare ones repeat piece 0, and are ignored.
        self._rows = max(map(len, pieces_of_agents))
        pieces = [p for own in pieces_of_agents for p in own + [0] * (self._rows - len(own))]
        places = {
            piece: agent * self._rows + row
            for agent, own in enumerate(pieces_of_agents)
            for row, piece in enumerate(own)
        }
        self._pieces = torch.tensor(pieces, device=scratch.device)
        self._places = torch.tensor([places[p] for p in sorted(places)], device=scratch.device)

    def scatter(self, pieces: Tensor) -> Tensor:
        """Return a row from each rank of the machine, which starts with this agent's pieces."""
        as_bytes = pieces.view(torch.uint8)
        by_agent = self._scratch.get("by agent", len(self._pieces), as_bytes.shape[1])
        torch.index_select(as_bytes, 0, self._pieces, out=by_agent)
        return self._link.scatter(by_agent.view(self._agents, -1))().view(pieces.dtype)

    def gather(self, messages: Tensor) -> Tensor:
        """From this agent's pieces to all."""
        own = self._scratch.get("by agent", self._rows, messages.shape[1])
        own[: len(messages)] = messages
        own[len(messages) :] = 0
        by_agent = self._link.gather(own)().view(-1, messages.shape[1])
        ordered = self._scratch.get("in order", len(self._places), messages.shape[1])
        return torch.index_select(by_agent, 0, self._places, out=ordered)


@dataclass(frozen=True)
class Route:
    link: Link  # from the ranks that send versions of pieces, to the pieces' owners
    pieces: list[int]  # of which this rank sends a version
    senders: Machines  # for each version, the ranks whose sum it is
    local: LocalStage | None = None


def staged_route(
    rank: int,
    machines: Machines,
    local: Link,
    connect: Callable[[list[int], list[int]], Link],
    scratch: Scratch,
) -> Route | None:
    """`connect` makes a link from targets and sources. With nothing to gain, there is no route."""
    index = {each: i for machine in machines for i, each in enumerate(machine)}
    if not 1 < len(machines) < len(index):
        return None
    own = machine_of(rank, machines)
    pieces: list[list[int]] = [[] for _ in own]
    for owner in sorted(index):
        pieces[index[owner] % len(own)].append(owner)
    agents = [machine[index[rank] % len(machine)] for machine in machines]
    sent = pieces[index[rank]]
    return Route(connect(sent, agents), sent, machines, LocalStage(local, pieces, scratch))


def flat_route(link: Link, ranks: int) -> Route:
    return Route(link, list(range(ranks)), [[rank] for rank in range(ranks)])


@dataclass(frozen=True)
class Network:
    rank: int
    ranks: int
    scratch: Scratch
    flat: Route
    staged: Route | None = None
    shared: _core.Group | None = None  # if all ranks are in one
    compares_calls: bool = True

    def check_agreement(self, call: str) -> None:
        """Raise an error on every rank unless all of them describe their call alike."""
        if not self.compares_calls:
            return
        text = bytearray(call.encode().ljust(_DESCRIPTION_BYTES)[:_DESCRIPTION_BYTES])
        own = torch.frombuffer(text, dtype=torch.uint8).to(self.scratch.device)
        calls = self.flat.link.gather(own)().cpu().numpy()
        for rank in (calls != calls[0]).any(axis=1).nonzero()[0]:
            first, other = (calls[r].tobytes().decode(errors="replace").strip() for r in (0, rank))
            raise InvalidArgumentError(
                f"the ranks differ: rank 0 called {first}, and rank {rank} called {other}"
            )
