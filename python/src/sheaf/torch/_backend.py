"""The back end "sheaf": a process group whose collectives run on shared memory."""

import functools
import threading
import weakref
from collections import deque
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor
from torch._C._distributed_c10d import Store
from torch.futures import Future

import sheaf

from .. import _core
from .._types import Op
from ._groups import add_gloo, group_around, start_gathering, try_shared_group
from ._sequencer import Job, Sequencer, future_of
from ._tensors import as_numbers, copy_all, op_on_numbers, plain, write_through

NAME = "sheaf"

_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_INTEGERS = (torch.int8, torch.uint8, torch.int32, torch.int64, torch.bool)


class _NotServedError(Exception):
    """The call is Gloo's, to run or to refuse."""


class _Plan(NamedTuple):
    job: Job
    results: list[Tensor]
    options: Any
    is_one_call: bool  # whether the job is a call of the shared group and nothing else


class _Work(dist.Work):
    def __init__(
        self, results: list[Tensor], sequencer: Sequencer, ended: Future[None] | None = None
    ) -> None:
        super().__init__()
        self._results, self._sequencer, self._ended = results, sequencer, ended

    def wait(self, timeout: timedelta = timedelta(0)) -> bool:
        if self._ended is None:
            return True
        self._sequencer.catch_up(self._ended)
        if timeout > timedelta(0):
            done = threading.Event()
            self._ended.add_done_callback(lambda _: done.set())
            if not done.wait(timeout.total_seconds()):
                raise sheaf.PeerError(f"the collective did not finish within {timeout}")
        self._ended.wait()
        return True

    def is_completed(self) -> bool:
        return self._ended is None or self._ended.done()

    def result(self) -> list[Tensor]:
        return self._results

    def get_future(self) -> Future[list[Tensor]]:
        if self._ended is None:
            self._ended = Future()
            self._ended.set_result(None)
        return future_of(self._results, self._ended)


@functools.cache
def _served_op(op: "dist.ReduceOp.RedOpType", dtype: torch.dtype) -> Op:
    name = _core.op_name(op)
    if dtype not in _FLOATS and (dtype not in _INTEGERS or name == "avg"):
        raise _NotServedError
    name = op_on_numbers(name, dtype)
    sheaf.reduce(as_numbers(torch.empty((1, 0), dtype=dtype, device="cpu")), name)
    return name


def _op_of(options: Any, tensor: Tensor) -> Op:
    return _served_op(dist.ReduceOp.SUM if options is None else options.reduceOp.op, tensor.dtype)


def _on_cpu(tensor: Tensor) -> Tensor:
    if not isinstance(tensor, Tensor) or not tensor.is_cpu:
        raise _NotServedError
    return plain(tensor, "tensor")


def _only(items: Any) -> Any:
    if not isinstance(items, list) or len(items) != 1:
        raise _NotServedError
    return items[0]


def _in_place(tensor: Tensor, call: Callable[..., None], *more: object) -> tuple[Job, bool]:
    """A job that makes `call(tensor, *more)` on dense tensors, and whether these are so already."""
    if all(each.is_contiguous() for each in (tensor, *more) if isinstance(each, Tensor)):
        return partial(call, tensor, *more), True

    def on_copies(dense: Tensor) -> None:
        call(dense, *(each.contiguous() if isinstance(each, Tensor) else each for each in more))

    return partial(write_through, tensor, on_copies), False


def _all_of(jobs: list[tuple[Job, bool]], results: list[Tensor], options: Any) -> _Plan:
    if len(jobs) == 1:
        return _Plan(jobs[0][0], results, options, jobs[0][1])
    return _Plan(lambda: [job() for job, _ in jobs], results, options, False)


def _collective(plan: Callable[..., _Plan]) -> Callable[..., dist.Work]:
    """Makes a method of a function that checks the arguments, and changes nothing."""

    def method(self: "SharedProcessGroup", *arguments: Any, **keywords: Any) -> dist.Work:
        try:
            job, results, options, is_one_call = plan(self, *arguments, **keywords)
            is_async = options is None or options.asyncOp
        # The last two stand for the short forms of PyTorch's methods, which take no options.
        except (_NotServedError, sheaf.Error, TypeError, AttributeError):
            work: dist.Work = getattr(self._gloo, plan.__name__)(*arguments, **keywords)
            return work
        sequencer = self._sequencer
        if is_async:
            work = _Work(results, sequencer, sequencer.start(job))
            if len(results) == 1 and results[0].numel() == 1:
                self._kept_works.append(work)
            return work
        if is_one_call and sequencer.is_idle() and not self._shared.is_busy:
            job()
        else:
            sequencer.run(job)
        return _Work(results, sequencer)

    return method


class SharedProcessGroup(dist.ProcessGroup):
    """What it does not define reaches Gloo through the base class."""

    def __init__(self, store: Store, gloo: "dist.ProcessGroupGloo", shared: _core.Group) -> None:
        # A subclass cannot give it a store.
        super().__init__(gloo.rank(), gloo.size())  # type: ignore[arg-type, call-arg]
        add_gloo(self, gloo)
        self._gloo = group_around(store, gloo)
        self._shared = shared
        self._sequencer = Sequencer(shared.close)
        # DDP's join gives the Work of a one-element allreduce to C++, which does not keep the
        # Python object alive, and would then wait for ever.
        self._kept_works: deque[dist.Work] = deque(maxlen=1024)
        self._stop = weakref.finalize(self, self._sequencer.stop)

    def getBackendName(self) -> str:
        return NAME

    def get_group_store(self) -> Store:
        return self._gloo.get_group_store()

    def shutdown(self) -> None:
        self._stop()
        self._gloo.shutdown()

    def _plan_allreduce(self, given: Tensor, options: Any) -> tuple[Job, bool]:
        tensor = _on_cpu(given)
        return _in_place(as_numbers(tensor), self._shared.allreduce, _op_of(options, tensor))

    def _plan_allgather(self, output: Tensor, input: Tensor) -> tuple[Job, bool]:
        output, input = _on_cpu(output), _on_cpu(input)
        if output.dtype != input.dtype or output.numel() != self.size() * input.numel():
            raise _NotServedError
        return _in_place(output, self._shared.allgather, input)

    def _plan_reduce_scatter(self, output: Tensor, input: Tensor, options: Any) -> tuple[Job, bool]:
        output, input = _on_cpu(output), _on_cpu(input)
        counts = [output.numel()] * self.size()
        if output.dtype != input.dtype or input.numel() != sum(counts):
            raise _NotServedError
        call, op = self._shared.reduce_scatter, _op_of(options, input)
        return _in_place(as_numbers(output), call, as_numbers(input), counts, op)

    @_collective
    def allreduce(self, tensors: list[Tensor], opts: Any = None) -> _Plan:
        return _all_of([self._plan_allreduce(_only(tensors), opts)], tensors, opts)

    @_collective
    def allreduce_coalesced(self, tensors: list[Tensor], opts: Any = None) -> _Plan:
        return _all_of([self._plan_allreduce(each, opts) for each in tensors], tensors, opts)

    @_collective
    def reduce(self, tensors: list[Tensor], opts: Any) -> _Plan:
        tensor = _on_cpu(_only(tensors))
        op, root = _op_of(opts, tensor), self._root_of(opts)
        job = _in_place(as_numbers(tensor), self._shared.reduce, op, root)
        return _all_of([job], tensors, opts)

    @_collective
    def broadcast(self, tensors: list[Tensor], opts: Any = None) -> _Plan:
        tensor, root = _on_cpu(_only(tensors)), 0 if opts is None else self._root_of(opts)
        return _all_of([_in_place(tensor, self._shared.broadcast, root)], tensors, opts)

    @_collective
    def barrier(self, opts: Any = None) -> _Plan:
        return _Plan(self._shared.barrier, [], opts, True)

    @_collective
    def _allgather_base(self, output: Tensor, input: Tensor, opts: Any = None) -> _Plan:
        return _all_of([self._plan_allgather(output, input)], [output], opts)

    @_collective
    def allgather_into_tensor_coalesced(
        self, outputs: list[Tensor], inputs: list[Tensor], opts: Any = None
    ) -> _Plan:
        jobs = [self._plan_allgather(*pair) for pair in zip(outputs, inputs, strict=True)]
        return _all_of(jobs, outputs, opts)

    @_collective
    def allgather(
        self, output_tensors: list[list[Tensor]], input_tensors: list[Tensor], opts: Any = None
    ) -> _Plan:
        own, pieces = _on_cpu(_only(input_tensors)), self._pieces(_only(output_tensors))
        if any(piece.shape != own.shape or piece.dtype != own.dtype for piece in pieces):
            raise _NotServedError

        def job() -> None:
            rows = own.new_empty((len(pieces), *own.shape))
            self._shared.allgather(rows, own.contiguous())
            copy_all([piece.data for piece in pieces], list(rows))

        return _Plan(job, output_tensors[0], opts, False)

    @_collective
    def _reduce_scatter_base(self, output: Tensor, input: Tensor, opts: Any = None) -> _Plan:
        return _all_of([self._plan_reduce_scatter(output, input, opts)], [output], opts)

    @_collective
    def reduce_scatter_tensor_coalesced(
        self, outputs: list[Tensor], inputs: list[Tensor], opts: Any = None
    ) -> _Plan:
        pairs = zip(outputs, inputs, strict=True)
        return _all_of([self._plan_reduce_scatter(*pair, opts) for pair in pairs], outputs, opts)

    @_collective
    def reduce_scatter(
        self, output_tensors: list[Tensor], input_tensors: list[list[Tensor]], opts: Any = None
    ) -> _Plan:
        own, pieces = _on_cpu(_only(output_tensors)), self._pieces(_only(input_tensors))
        counts, op = [piece.numel() for piece in pieces], _op_of(opts, own)
        if counts[self.rank()] != own.numel() or any(p.dtype != own.dtype for p in pieces):
            raise _NotServedError

        def fill(dense: Tensor) -> None:
            joined = torch.cat([piece.reshape(-1) for piece in pieces])
            self._shared.reduce_scatter(dense, as_numbers(joined), counts, op)

        return _Plan(partial(write_through, as_numbers(own), fill), output_tensors, opts, False)

    def _pieces(self, tensors: list[Tensor]) -> list[Tensor]:
        if len(tensors) != self.size():
            raise _NotServedError
        return [_on_cpu(tensor) for tensor in tensors]

    def _root_of(self, options: Any) -> int:
        if not 0 <= options.rootRank < self.size():
            raise _NotServedError
        return int(options.rootRank)


def _create(store: Store, rank: int, ranks: int, timeout: timedelta) -> object:
    gloo = dist.ProcessGroupGloo(store, rank, ranks, timeout)
    for_setup = group_around(store, gloo)

    def exchange(own: bytes) -> bytes:
        return b"".join(start_gathering(for_setup, own)())

    shared = try_shared_group(rank, ranks, exchange, timeout)
    return gloo if shared is None else SharedProcessGroup(store, gloo, shared)


def register() -> None:
    dist.Backend.register_backend(NAME, _create, devices=["cpu"])
