"""The path for GPU tensors, against a fake of NCCL. test_devices.py has the real one."""

import fake_nccl
import pytest
import reference
import torch
import torch.distributed as dist
from placing import expected, group_on, use_short_rounds
from reference import normal, same_bits
from torch.utils._python_dispatch import TorchDispatchMode

import sheaf
from sheaf.torch import _channel, _collectives, _layout, all_reduce, reduce_scatter
from sheaf.torch._recipe import Recipe


def check_bits(rank, ranks):
    fake_nccl.register()
    use_short_rounds()
    for letters in ("aaaa", "abba", "abbb"):
        group = group_on(letters, backend="fake_nccl")
        for i, wire in enumerate([None, "bfloat16", "mxint8", "mxfp4"]):
            versions = normal(i, ranks, ranks * 1312)
            total = expected(versions, "avg", wire or "float32", letters=wire and letters)
            tensor, piece = torch.tensor(versions[rank]), torch.empty(1312)
            reduce_scatter(piece, tensor, "avg", group, wire)
            assert same_bits(piece, total.reshape(ranks, -1)[rank])
            assert all_reduce(tensor, "avg", group, wire, async_op=True).wait() is tensor
            assert same_bits(tensor, reference.rounded(total, wire or "float32"))
        for dtype in (torch.int16, torch.uint32, torch.uint64):
            tensor = torch.full((5,), 300 * rank, dtype=dtype)
            all_reduce(tensor, group=group)
            assert tensor.tolist() == [1800] * 5
    return True


def test_the_bits_are_those_of_the_cpus_path(job):
    assert job(4, check_bits) == [True] * 4


def use_detail(rank):
    dist.set_debug_level(dist.DebugLevel.DETAIL)


def disagree(rank, ranks):
    fake_nccl.register()
    for backend in ("gloo", "sheaf", "fake_nccl"):
        group, ones = dist.new_group(backend=backend), torch.ones(64)
        all_reduce(ones, group=group, wire="mxint8")
        assert (ones == 2).all()
        with pytest.raises(sheaf.InvalidArgumentError, match=r"differ.* 250 elements.* 256 elem"):
            all_reduce(torch.ones([250, 256][rank]), group=group, wire="mxint8")
        with pytest.raises(sheaf.PeerError, match="out of step"):
            all_reduce(ones, group=group)
    return True


def test_the_debug_level_shows_ranks_that_disagree(job):
    assert job(2, disagree, prepare=use_detail) == [True] * 2


def interrupted(rank, ranks):
    fake_nccl.register()
    group = dist.new_group(backend="fake_nccl")

    def interrupt(*_):
        raise KeyboardInterrupt

    group.alltoall_base = interrupt
    with pytest.raises(KeyboardInterrupt):
        all_reduce(torch.ones(4), group=group)
    del group.alltoall_base
    with pytest.raises(sheaf.PeerError, match=r"out of step.*KeyboardInterrupt"):
        all_reduce(torch.ones(4), group=group)
    return True


def test_after_an_interrupt_every_call_fails(job):
    assert job(1, interrupted) == [True]


def other_back_ends(rank, ranks):
    for config in ("cpu:gloo,cuda:gloo", "cpu:mpi,cuda:mpi", "cuda:ucc", "cpu:sheaf"):
        dist.get_backend_config = lambda _, config=config: config
        with pytest.raises(sheaf.InvalidArgumentError, match="GPU tensors on NCCL alone"):
            _channel.channel_of(dist.group.WORLD, torch.device("cuda", 0), "tensor")
    return True


def test_gpu_tensors_need_nccl(job):
    assert job(1, other_back_ends) == [True]


class Launches(TorchDispatchMode):
    """The operations that would be kernels or allocations on a GPU, and Sheaf's own calls."""

    def __enter__(self):
        self.names, self._sum = [], sheaf.sum
        sheaf.sum = lambda *a, **k: (self.names.append("sheaf.sum"), self._sum(*a, **k))[1]
        return super().__enter__()

    def __exit__(self, *error):
        sheaf.sum = self._sum
        return super().__exit__(*error)

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        if not operation.is_view:
            self.names.append(str(operation))
        return operation(*arguments, **(keywords or {}))


def costs(rank, ranks):
    fake_nccl.register()
    _layout._CPU_ROUND_BYTES = _layout._GPU_ROUND_BYTES

    def cost(ranks, machines, sizes=(1_000_000, 10, 77, 4096)):
        group, channel = fake_nccl.lone_channel(ranks, machines)
        bucket, layout = torch.ones(sum(sizes)), _layout.layout_of(*sizes)
        recipe = Recipe(torch.float32, "avg", "mxint8")

        def collective(network):
            _collectives.run_all_reduce(recipe, network, bucket, layout)

        channel.run(collective, [bucket])
        group.calls.clear()
        with Launches() as launches:
            channel.run(collective, [bucket])
        scratch = sum(map(len, channel._network.scratch._blocks.values()))
        return launches.names, [name for name, _ in group.calls], scratch

    flat, staged = cost(2, 2), cost(4, 2)
    assert cost(64, 64)[:2] == cost(64, 1)[:2] == flat[:2]
    assert cost(64, 8)[:2] == staged[:2]
    assert not any("empty" in name or "scalar" in name for name in flat[0] + staged[0])

    _layout._CPU_ROUND_BYTES = 64 << 10
    assert cost(2, 2, [1 << 20])[2] == cost(2, 2, [8 << 20])[2]
    return flat[0].count("sheaf.sum"), flat[1], len(staged[1])


def test_a_bucket_costs_the_same_on_any_number_of_ranks_and_allocates_nothing(job):
    assert job(1, costs) == [(3, ["alltoall", "allgather"], 4)]
