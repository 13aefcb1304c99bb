"""Sheaf's use of a process group on one device: when and where its collectives run."""

import contextlib
import itertools
import secrets
import threading
import weakref
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, Protocol

import torch
import torch.distributed as dist
from torch import Tensor
from torch._C._distributed_c10d import DebugLevel, PrefixStore, Store, get_debug_level
from torch.futures import Future

from .. import _core
from .._errors import InvalidArgumentError
from . import _backend, _network
from ._groups import CPU, group_around, start_gathering, try_shared_group
from ._links import BackendLink, Link, SharedLink
from ._network import Machines, Network, flat_route, machine_of, machines_of, staged_route
from ._scratch import Scratch
from ._sequencer import Sequencer, future_of, out_of_step

Collective = Callable[[Network], object]

_TOKEN_BYTES = 16
_opening = threading.RLock()


class Channel(Protocol):
    """Collectives run in the order of their calls. Once one has failed, all later ones do."""

    def run(self, collective: Collective, tensors: Sequence[Tensor]) -> None: ...

    def start(self, collective: Collective, tensors: Sequence[Tensor]) -> Future[Tensor]:
        """The future gives the first tensor."""

    def idle_group(self) -> _core.Group | None:
        """A Sheaf group of all ranks, if the caller may make one call of it now."""


def _network_over(
    group: dist.ProcessGroup, machines: Machines, local: Link, scratch: Scratch, compares: bool
) -> Network:
    def connect(targets: Sequence[int], sources: Sequence[int]) -> Link:
        return BackendLink(group, targets, sources, scratch, "from the group")

    rank, everyone = group.rank(), range(group.size())
    flat = flat_route(connect(everyone, everyone), len(everyone))
    staged = staged_route(rank, machines, local, connect, scratch)
    return Network(rank, len(everyone), scratch, flat, staged, None, compares)


class ThreadChannel:
    """For CPU tensors under Gloo: a thread, with shared memory and a Gloo group of its own.

    So its collectives can overlap with the program's.
    """

    def __init__(self, group: dist.ProcessGroup) -> None:
        self._rank = group.rank()
        gloo: Any = group._get_backend(CPU)
        self._timeout: timedelta = getattr(gloo, "wrapped_pg", gloo).options._timeout
        self._store: Any = group.get_group_store()
        self._network: Network | None = None
        self._shared: _core.Group | None = None
        self._gloo: dist.ProcessGroup | None = None
        self._greeting = secrets.token_bytes(_TOKEN_BYTES) + _network.machine_key(True)
        self._greetings: Callable[[], list[bytes]] | None = None
        self._group = weakref.ref(group)
        self._sequencer = Sequencer(self._close)
        weakref.finalize(group, self._sequencer.stop)

    def run(self, collective: Collective, tensors: Sequence[Tensor]) -> None:
        self._greet()
        self._sequencer.run(lambda: collective(self._connected()))

    def start(self, collective: Collective, tensors: Sequence[Tensor]) -> Future[Tensor]:
        self._greet()
        return future_of(tensors[0], self._sequencer.start(lambda: collective(self._connected())))

    def idle_group(self) -> _core.Group | None:
        shared = None if self._network is None else self._network.shared
        return shared if shared and self._sequencer.is_idle() and not shared.is_busy else None

    def _greet(self) -> None:
        """The only use of the program's own group, which must keep the order of its calls."""
        with _opening:
            if self._greetings is None and (group := self._group()) is not None:
                self._greetings = start_gathering(group, self._greeting)

    def _connected(self) -> Network:
        if self._network is None:
            assert self._greetings is not None
            self._network = self._connect(self._greetings())
        return self._network

    def _connect(self, greetings: list[bytes]) -> Network:
        rank, ranks, scratch = self._rank, len(greetings), Scratch(CPU)
        # A store takes one call at a time, and may still hold the keys of an earlier job.
        store = PrefixStore(f"sheaf/{greetings[0][:_TOKEN_BYTES].hex()}", self._store.clone())
        keys = [greeting[_TOKEN_BYTES:] for greeting in greetings]
        shared = self._join(store, machine_of(rank, machines_of(keys)))
        self._shared = shared
        if shared is not None and len(set(keys)) == 1:
            flat = flat_route(SharedLink(shared, ranks, scratch), ranks)
            return Network(rank, ranks, scratch, flat, None, shared)

        self._gloo = group_around(store, dist.ProcessGroupGloo(store, rank, ranks, self._timeout))
        joined = start_gathering(self._gloo, bytes([shared is not None]))()
        machines = machines_of([keys[r] if joined[r][0] else r for r in range(ranks)])
        self._shared = shared or self._join(store, [rank])
        assert self._shared is not None
        local = SharedLink(self._shared, len(machine_of(rank, machines)), scratch)
        return _network_over(self._gloo, machines, local, scratch, compares=True)

    def _join(self, store: Store, members: list[int]) -> _core.Group | None:
        steps = itertools.count()

        def exchange(own: bytes) -> bytes:
            step = next(steps)
            store.set(f"join/{step}/{self._rank}", own.hex())
            texts = [store.get(f"join/{step}/{rank}").decode() for rank in members]
            return bytes.fromhex("".join(texts))

        return try_shared_group(members.index(self._rank), len(members), exchange, self._timeout)

    def _close(self) -> None:
        if self._shared is not None:
            self._shared.close()
        self._network = self._gloo = None


class StreamChannel:
    """For NCCL, and any other back end: the calling thread posts to the program's own group.

    NCCL needs every rank to launch in one order, which a second thread would upset. Nothing waits
    on the host after the first call, so a stream gives the overlap. It also orders the uses of the
    scratch memory.
    """

    def __init__(self, group: dist.ProcessGroup, device: torch.device) -> None:
        self._group, self._device = weakref.ref(group), device
        self._runtime: Any = torch.get_device_module(device)
        self._stream = self._runtime.Stream(device)
        self._network: Network | None = None
        self._turn = threading.RLock()
        self._is_in_call = False
        self._failure: BaseException = RuntimeError("a call was made inside another")

    def run(self, collective: Collective, tensors: Sequence[Tensor]) -> None:
        self.start(collective, tensors)
        self._runtime.current_stream(self._device).wait_stream(self._stream)

    def start(self, collective: Collective, tensors: Sequence[Tensor]) -> Future[Tensor]:
        is_gpu = self._device != CPU
        future: Future[Tensor] = Future(devices=[self._device] if is_gpu else None)
        on_device = self._runtime.device(self._device) if is_gpu else contextlib.nullcontext()
        with self._turn, on_device, torch.no_grad():
            self._stream.wait_stream(self._runtime.current_stream(self._device))
            with self._runtime.stream(self._stream):
                self._post(collective)
                for tensor in tensors if is_gpu else ():
                    tensor.record_stream(self._stream)
                future.set_result(tensors[0])
        return future

    def idle_group(self) -> None:
        return None

    def _post(self, collective: Collective) -> None:
        if self._is_in_call:
            raise out_of_step(self._failure)
        self._is_in_call = True  # and so it stays after any exception
        try:
            self._network = self._network or self._connect()
            collective(self._network)
        except BaseException as error:
            self._failure = error
            raise
        self._is_in_call = False

    def _connect(self) -> Network:
        group, scratch = self._group(), Scratch(self._device)
        assert group is not None
        machines = machines_of(start_gathering(group, _network.machine_key(False), self._device)())
        own = machine_of(group.rank(), machines)
        local = BackendLink(group, own, own, scratch, "from the machine")
        return _network_over(group, machines, local, scratch, _may_wait_for(self._device))


def _may_wait_for(device: torch.device) -> bool:
    return device == CPU or get_debug_level() == DebugLevel.DETAIL  # type: ignore[no-untyped-call]


def _open(group: dist.ProcessGroup, device: torch.device, name: str) -> Channel:
    backends = dict(pair.split(":") for pair in dist.get_backend_config(group).split(","))
    backend = backends.get(device.type)
    if device == CPU and backend in ("gloo", _backend.NAME):
        return ThreadChannel(group)
    # Other back ends send only from host memory, or do not wait for a stream.
    if backend is None or (device != CPU and backend != "nccl"):
        raise InvalidArgumentError(
            f"{name} is on device {device}, where the group's back end is {backend}; Sheaf takes "
            "CPU tensors on a back end for the CPU, and GPU tensors on NCCL alone"
        )
    return StreamChannel(group, device)


_channels: "weakref.WeakKeyDictionary[dist.ProcessGroup, dict[torch.device, Channel]]" = (
    weakref.WeakKeyDictionary()
)


def channel_of(group: dist.ProcessGroup, device: torch.device, name: str) -> Channel:
    """`name` is that of the tensor, for an error."""
    with _opening:
        channels = _channels.setdefault(group, {})
        if device not in channels:
            channels[device] = _open(group, device, name)
        return channels[device]
