"""A back end that has NCCL's rules, on CPU tensors, with streams to match.

Work that is posted has no effect until it is waited for, and only on the stream that posted it.
With no `peers`, it pretends that all other ranks send the same as this one.
"""

import threading

import torch
import torch.distributed as dist

from sheaf.torch import _channel, _network

_NCCL_DTYPES = {torch.int8, torch.uint8, torch.int32, torch.int64, torch.bool}
_NCCL_DTYPES |= {torch.float16, torch.bfloat16, torch.float32, torch.float64}


class _Work(dist.Work):
    def __init__(self, finish):
        super().__init__()
        self._finish, self._stream = finish, torch.cpu.current_stream()

    def wait(self, timeout=None):
        assert torch.cpu.current_stream() is self._stream
        self._finish()
        return True


class FakeNccl(dist.ProcessGroup):
    def __init__(self, rank, ranks, peers):
        super().__init__(rank, ranks)
        self.calls, self._peers, self._thread = [], peers, threading.get_ident()

    def _post(self, name, output, input, exchange):
        assert threading.get_ident() == self._thread, "launches need one order"
        for tensor in (output, input):
            assert tensor.dtype in _NCCL_DTYPES
            assert tensor.is_contiguous()
        self.calls.append((name, input.nbytes))
        output.view(torch.uint8).numpy().fill(0xFF)
        return _Work(exchange)

    def _allgather_base(self, output, input, opts=None):
        assert output.numel() == self.size() * input.numel()

        def exchange():
            if self._peers is None:
                output.numpy().reshape(self.size(), -1)[:] = input.numpy()
            else:
                self._peers._allgather_base(output, input).wait()

        return self._post("allgather", output, input, exchange)

    def alltoall_base(self, output, input, output_rows, input_rows, opts=None):
        assert sum(output_rows) in (0, len(output))
        assert sum(input_rows) in (0, len(input))

        def exchange():
            if self._peers is None:
                output.numpy()[:] = input.numpy()[0]
            else:
                self._peers.alltoall_base(output, input, output_rows, input_rows).wait()

        return self._post("alltoall", output, input, exchange)


def register():
    """As on a GPU, the ranks then compare their calls only under TORCH_DISTRIBUTED_DEBUG=DETAIL."""

    def create(store, rank, ranks, timeout):
        return FakeNccl(rank, ranks, dist.ProcessGroupGloo(store, rank, ranks, timeout))

    dist.Backend.register_backend("fake_nccl", create, devices=["cpu"])
    _channel._may_wait_for = lambda _: dist.get_debug_level() == dist.DebugLevel.DETAIL


def lone_channel(ranks, machines):
    """Rank 0's channel in a job of which no other rank exists."""
    group = FakeNccl(0, ranks, None)
    keys = [rank * machines // ranks for rank in range(ranks)]
    _channel.machines_of = lambda _: _network.machines_of(keys)
    return group, _channel.StreamChannel(group, torch.device("cpu"))
