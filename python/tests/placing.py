"""Puts the ranks of a test on pretended machines, and says what a collective must then give."""

import numpy as np
import reference
import torch.distributed as dist

from sheaf.torch import _layout, _network


def use_short_rounds():
    _layout._CPU_ROUND_BYTES = _layout._MIN_PIECE_BYTES = 1024


def group_on(letters, **options):
    """A new group, in which rank r is on the machine letters[r]."""
    key = letters[dist.get_rank()].encode()
    _network.machine_key = lambda _: key
    return dist.new_group(**options)


def expected(versions, op, wire, order="left_to_right", rule="round_up", letters=None):
    """The total before its last rounding. With letters, each machine adds its own first."""
    machines = [
        [r for r, at in enumerate(letters) if at == m] for m in dict.fromkeys(letters or "")
    ]
    ranks, scale = np.float32(len(versions)), np.float32(1)
    if 1 < len(machines) < ranks:
        scale = np.float32(max(map(len, machines)) if op == "avg" else 1)
        versions = [reference.add([versions[r] for r in own], order) / scale for own in machines]
    total = reference.add([scale * reference.rounded(v, wire, rule) for v in versions], order)
    return total / ranks if op == "avg" else total
