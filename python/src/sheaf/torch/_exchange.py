"""The steps of a collective: pieces go to their owners, are added there, and may be gathered.

Every version of an element is rounded alike, its owner's too. So no result depends on the cut.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ._codec import Codec
from ._layout import Layout, Round
from ._links import Arrival
from ._network import Network, Route
from ._recipe import Recipe

# With one transfer at a time, Gloo's word that a rank is ready to receive waits behind that rank's
# data, and so a link carries only one direction at a time.
_ROUNDS_IN_FLIGHT = 4


@dataclass(frozen=True)
class Errors:
    """What earlier calls have lost in encoding, for each round. A call adds it and replaces it."""

    versions: Sequence[Tensor]  # of the pieces that this rank sends
    totals: Sequence[Tensor]  # of the piece that it owns, in an allreduce
    overflowed: Tensor  # set if a result is not finite


def route_of(recipe: Recipe, network: Network) -> Route:
    is_staged = recipe.wire is not None and not recipe.flat
    return network.staged if is_staged and network.staged is not None else network.flat


class _Step:
    """One round of a collective."""

    def __init__(self, recipe: Recipe, network: Network, round: Round) -> None:
        self._recipe, self._route = recipe, route_of(recipe, network)
        self._ranks, self._piece = network.ranks, round.piece
        self.codec = Codec(recipe, round.piece, network.scratch)
        # An average's messages stay as small as the ranks' own values, so that they fit the wire.
        self._scale = max(map(len, self._route.senders)) if recipe.op == "avg" else 1

    def scatter(self, window: Tensor, error: Tensor | None) -> Arrival:
        """Every version of this rank's piece will arrive."""
        route, pieces = self._route, window.view(self._ranks, self._piece)
        if route.local is not None:
            stack = route.local.scatter(pieces)[:, : len(route.pieces) * self._piece]
            messages = self.codec.encode(stack, error, divisor=self._scale)
        elif self._recipe.converts():
            messages = self.codec.encode(window.view(1, -1), error)
        else:
            messages = pieces.view(torch.uint8)
        return route.link.scatter(messages)

    def finish(self) -> dict[str, Any]:
        """The options of the sum that makes a total of the versions."""
        if self._recipe.op != "avg":
            return {}
        weights = None if self._scale == 1 else [self._scale] * len(self._route.senders)
        return {"weights": weights, "divisor": self._ranks}

    def gather(self, total: Tensor) -> Arrival:
        arrival, local = self._route.link.gather(total), self._route.local
        return arrival if local is None else lambda: local.gather(arrival())


def _run_rounds(
    network: Network, rounds: Sequence[Round], run: Callable[[int, Round], Iterator[None]]
) -> None:
    """`run` yields after it has started a transfer. Every rank takes the same turns."""
    scratch = network.scratch
    slots = _ROUNDS_IN_FLIGHT if network.shared is None and scratch.device.type == "cpu" else 1
    waiting: deque[tuple[int, Iterator[None]]] = deque()

    def advance(slot: int, steps: Iterator[None]) -> None:
        scratch.slot = slot
        for _ in steps:
            waiting.append((slot, steps))
            break

    for i, round in enumerate(rounds):
        while len(waiting) == slots:
            advance(*waiting.popleft())
        advance(i % slots, run(i, round))
    while waiting:
        advance(*waiting.popleft())
    scratch.slot = 0


def all_reduce(
    recipe: Recipe, network: Network, tensor: Tensor, layout: Layout, errors: Errors | None = None
) -> None:
    row = tensor.view(1, tensor.numel())

    def run(i: int, round: Round) -> Iterator[None]:
        window = in_place = layout.view(row, round)
        if window is None:
            window = network.scratch.get("window", 1, round.width, dtype=row.dtype)
            layout.read([row], round, window)
        step = _Step(recipe, network, round)
        versions = step.scatter(window, errors.versions[i] if errors else None)
        yield
        stack, error = step.codec.stack(versions()), errors.totals[i] if errors else None
        totals = step.gather(step.codec.encode(stack, error, **step.finish()))
        yield
        step.codec.decode(totals(), window, errors.overflowed if errors else None)
        if in_place is None:
            layout.write(window, round, row)

    rounds = layout.rounds(1, network.ranks, row.device, recipe.plain_wire().itemsize)
    _run_rounds(network, rounds, run)


def reduce_scatter(
    recipe: Recipe,
    network: Network,
    rows: Sequence[Tensor],
    out: Tensor,
    layout: Layout,
    errors: Errors | None = None,
) -> None:
    """The tensors of `rows` have two axes, and together a row for each rank."""
    ranks, flag = network.ranks, errors.overflowed if errors else None

    def run(i: int, round: Round) -> Iterator[None]:
        window = network.scratch.get("window", ranks, round.width, dtype=recipe.dtype)
        layout.read(rows, round, window)
        step = _Step(recipe, network, round)
        versions = step.scatter(window, errors.versions[i] if errors else None)
        yield
        total = network.scratch.get("total", 1, round.piece, dtype=out.dtype)
        step.codec.fold(step.codec.stack(versions()), total[0], non_finite=flag, **step.finish())
        layout.write(total, round, out.view(1, out.numel()))

    _run_rounds(network, layout.rounds(ranks, ranks, out.device, recipe.plain_wire().itemsize), run)
