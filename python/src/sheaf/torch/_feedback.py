"""Error feedback: what a block format loses in one step is added to the next.

An element has two errors: that of the version which a rank or a machine sends, and in an allreduce
that of the total. Each is held by the one rank that did the encoding. When buckets change, the
errors move to the ranks that now do it, so no bit depends on the buckets.

Between buckets, and in a saved state, a parameter's errors are whole arrays with zeros wherever
another rank holds them.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

import sheaf

from . import _exchange
from ._exchange import Errors
from ._layout import Layout, Round, layout_of
from ._network import Machines, Network, Route
from ._recipe import Recipe

_Whole = dict[str, Tensor]  # by kind: "version" or "total"


def _merge(network: Network, bits: Tensor) -> None:
    """Give every rank the OR of all ranks' int32."""
    _exchange.all_reduce(Recipe(torch.int32, "bor"), network, bits, layout_of(bits.numel()))


@dataclass
class _Bucket:
    layout: Layout
    rows: int
    ranks: int
    rounds: list[Round]
    pieces: dict[str, list[int]]  # by kind: those whose errors this rank holds
    errors: dict[str, list[Tensor]]  # by kind, and then by round

    def whole(self, kind: str, device: torch.device) -> list[Tensor]:
        """The errors of each parameter."""
        sizes, errors = self.layout.sizes, self.errors[kind]
        joined = torch.zeros((self.rows, sum(sizes)), dtype=torch.float32, device=device)
        for round, error in zip(self.rounds, errors, strict=True):
            window = joined.new_zeros((self.ranks, round.piece))
            window[self.pieces[kind]] = error.view(-1, round.piece)
            self.layout.write(window.view(self.rows, -1), round, joined)
        return [part.clone() for part in joined.split_with_sizes(sizes, 1)]

    def take(self, kind: str, joined: Tensor, network: Network, route: Route) -> None:
        """Collect this rank's errors from the ranks that held them."""
        for round in self.rounds:
            window = joined.new_empty((self.rows, round.width))
            self.layout.read([joined], round, window)
            bits = window.view(torch.int32).view(self.ranks, round.piece)
            if kind == "total":
                bits = sheaf.reduce(network.flat.link.scatter(bits.view(torch.uint8))(), "bor")
            elif route.local is not None:
                held = route.local.scatter(bits)[:, : len(route.pieces) * round.piece]
                bits = sheaf.reduce(held, "bor")
            self.errors[kind].append(bits.view(torch.float32).view(-1))


class Feedback:
    """The errors of one model. `begin_step` and `errors_of` are collective."""

    def __init__(self) -> None:
        self._buckets: dict[tuple[str, ...], _Bucket] = {}
        self._loose: dict[str, _Whole] = {}
        self._senders: Machines = []
        self._overflowed = torch.zeros(1, dtype=torch.int32, device="cpu")

    def flag_on(self, device: torch.device) -> Tensor:
        self._overflowed = self._overflowed.to(device)
        return self._overflowed

    def begin_step(self, network: Network) -> None:
        """A loss scaler skips a step that overflowed anywhere, so none of its error may stay."""
        device = network.scratch.device
        flag = self.flag_on(device)
        for whole in self._loose.values():
            whole.update({kind: error.to(device) for kind, error in whole.items()})
        network.check_agreement("the start of a step with error_feedback")
        _merge(network, flag)
        if flag.is_cpu and not flag.item():
            return
        held = [e for b in self._buckets.values() for errors in b.errors.values() for e in errors]
        overflowed = flag.bool()
        for error in held + [error for whole in self._loose.values() for error in whole.values()]:
            error.masked_fill_(overflowed, 0)
        flag.zero_()

    def errors_of(
        self, names: tuple[str, ...], layout: Layout, rows: int, network: Network, route: Route
    ) -> Errors:
        """For a bucket of those parameters. `rows` is 1 for an allreduce."""
        if self._senders != route.senders:
            if self._senders:
                warnings.warn(
                    "the ranks lie on the machines in another way than when Sheaf's state was "
                    "saved, so error feedback starts afresh",
                    stacklevel=1,
                )
            self._buckets, self._loose, self._senders = {}, {}, route.senders
        if names not in self._buckets:
            self._buckets[names] = self._new_bucket(names, layout, rows, network, route)
        errors = self._buckets[names].errors
        return Errors(errors["version"], errors.get("total", []), self._overflowed)

    def _new_bucket(
        self, names: tuple[str, ...], layout: Layout, rows: int, network: Network, route: Route
    ) -> _Bucket:
        device = network.scratch.device
        for old in [old for old in self._buckets if not set(old).isdisjoint(names)]:
            self._loose |= self._whole(old)
            del self._buckets[old]
        pieces = {"version": route.pieces} | ({"total": [network.rank]} if rows == 1 else {})
        rounds = layout.rounds(rows, network.ranks, device)
        bucket = _Bucket(layout, rows, network.ranks, rounds, pieces, {kind: [] for kind in pieces})
        wholes = [self._loose.pop(name, {}) for name in names]
        for kind in pieces:
            joined = torch.zeros((rows, sum(layout.sizes)), dtype=torch.float32, device=device)
            parts = joined.split_with_sizes(layout.sizes, 1)
            for name, part, whole in zip(names, parts, wholes, strict=True):
                if whole and (kind not in whole or whole[kind].shape != part.shape):
                    raise sheaf.InvalidArgumentError(
                        f"the saved state of {name} is for another shape or sharding"
                    )
                if whole:
                    part.copy_(whole[kind])
            bucket.take(kind, joined, network, route)
        return bucket

    def _whole(self, names: tuple[str, ...]) -> dict[str, _Whole]:
        bucket = self._buckets[names]
        by_kind = {kind: bucket.whole(kind, self._overflowed.device) for kind in bucket.errors}
        return {name: {kind: by_kind[kind][i] for kind in by_kind} for i, name in enumerate(names)}

    def names(self) -> set[str]:
        return set(self._loose).union(*self._buckets)

    def save(self) -> dict[str, Any]:
        errors = {name: _copy(whole) for name, whole in self._loose.items()}
        for names in self._buckets:
            errors |= {name: _copy(whole) for name, whole in self._whole(names).items()}
        senders = [list(ranks) for ranks in self._senders]
        return {"errors": errors, "senders": senders, "overflowed": bool(self._overflowed.item())}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> "Feedback":
        feedback = cls()
        feedback._loose = {name: _copy(whole) for name, whole in saved["errors"].items()}
        feedback._senders = [list(ranks) for ranks in saved["senders"]]
        feedback._overflowed += saved["overflowed"]
        return feedback


def _copy(whole: _Whole) -> _Whole:
    return {kind: error.to("cpu", torch.float32, copy=True) for kind, error in whole.items()}
