"""Makes Sheaf's and Gloo's groups."""

from collections.abc import Callable
from datetime import timedelta

import torch
import torch.distributed as dist
from torch._C._distributed_c10d import Store

from .. import _core
from .._errors import UnsupportedError

CPU = torch.device("cpu")
_MAX_TIMEOUT_MS = 2**31 - 1


def try_shared_group(
    rank: int, ranks: int, exchange: Callable[[bytes], bytes], timeout: timedelta
) -> _core.Group | None:
    """None, on every rank, if they cannot share memory."""
    if ranks > _core.MAX_GROUP_RANKS:
        return None
    milliseconds = int(timeout / timedelta(milliseconds=1))
    try:
        return _core.Group(rank, ranks, exchange, min(milliseconds, _MAX_TIMEOUT_MS))
    except UnsupportedError:
        return None


def add_gloo(group: dist.ProcessGroup, gloo: "dist.ProcessGroupGloo") -> dist.ProcessGroup:
    group._register_backend(CPU, dist.ProcessGroup.BackendType.GLOO, gloo)
    group._set_default_backend(dist.ProcessGroup.BackendType.GLOO)
    return group


def group_around(store: Store, gloo: "dist.ProcessGroupGloo") -> dist.ProcessGroup:
    """A process group that torch.distributed does not list."""
    return add_gloo(dist.ProcessGroup(store, gloo.rank(), gloo.size()), gloo)


def start_gathering(
    group: dist.ProcessGroup, own: bytes, device: torch.device = CPU
) -> Callable[[], list[bytes]]:
    """Start an allgather. The result waits for it, and gives each rank's bytes."""
    sent = torch.tensor(list(own), dtype=torch.uint8, device=device)
    received = sent.new_empty(group.size() * len(own))
    work = group._allgather_base(received, sent)

    def finish() -> list[bytes]:
        work.wait()
        return [row.tobytes() for row in received.cpu().numpy().reshape(-1, len(own))]

    return finish
