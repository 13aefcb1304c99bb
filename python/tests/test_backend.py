"""The back end "sheaf", against Gloo and against NumPy."""

import copy
import os
import signal
import subprocess
import sys
import time
from datetime import timedelta

import numpy as np
import pytest
import reference
import torch
import torch.distributed as dist
from reference import normal, same_bits
from tensor_parallel import Transformer
from torch import nn
from torch.distributed import _functional_collectives as functional
from torch.distributed.algorithms.ddp_comm_hooks import powerSGD_hook
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import parallel
from torch.nn.parallel import DistributedDataParallel

import sheaf.torch

Op = dist.ReduceOp


def forbid_gloo(group):
    """From now on, a call that the group passes to Gloo fails."""
    group._gloo = None


def rounds_once(rank, ranks):
    forbid_gloo(dist.group.WORLD)
    for dtype in ("float32", "bfloat16", "float16"):
        for count in (0, 1, 1000, 70_001):
            versions = reference.rounded(normal(count, ranks, ranks, count), dtype)
            own = torch.tensor(versions[rank]).to(getattr(torch, dtype))
            total = reference.add(versions)
            wanted = reference.rounded(total, dtype)

            dist.all_reduce(tensor := own.clone())
            assert same_bits(tensor.float(), wanted)
            dist.all_reduce(tensor := own.clone(), Op.AVG, async_op=True).wait()
            assert same_bits(tensor.float(), reference.rounded(total / np.float32(ranks), dtype))
            dist.reduce(tensor := own.clone(), 1)
            assert same_bits(tensor.float(), wanted if rank == 1 else versions[rank])
            dist.reduce_scatter_tensor(piece := own[0].clone(), own)
            assert same_bits(piece.float(), wanted[rank])
            dist.reduce_scatter(piece.zero_(), list(own))
            dist.all_gather_into_tensor(tensor.zero_(), piece)
            assert same_bits(tensor.float(), wanted)
    large = torch.tensor([40000.0 if rank < 2 else -40000.0], dtype=torch.float16)
    dist.all_reduce(large)
    return large.item()


def test_reductions_round_once_in_rank_order(job):
    assert job(4, rounds_once, backend="sheaf") == [0] * 4


def served_calls(group):
    rank, ranks, results = group.rank(), group.size(), []

    def own(dtype=torch.float32):
        return ((torch.arange(12 * ranks) + 5 * rank) % 4).to(dtype).view(ranks, 3, 4)

    for dtype in (torch.uint8, torch.int32, torch.int64, torch.float64, torch.bool):
        bitwise = [] if dtype == torch.float64 else [Op.BAND, Op.BOR, Op.BXOR]
        for op in (Op.SUM, Op.PRODUCT, Op.MIN, Op.MAX, *bitwise):
            dist.all_reduce(tensor := own(dtype), op, group)
            results.append(tensor.int())
    for tensor in (
        own(torch.complex64),
        own().transpose(0, 2),
        nn.Parameter(own()),
        own()[0, 0, 0],
    ):
        dist.all_reduce(tensor, group=group)
        dist.broadcast(more := tensor.detach() + rank, 1, group)
        results += [tensor, more]
    dist.all_gather(pieces := list(torch.empty(ranks, 4, 3)), own()[0].T, group)
    dist.all_gather_object(objects := [None] * ranks, "x" * rank, group)
    results += [*pieces, torch.tensor(list(map(len, objects)))]
    with dist._coalescing_manager(group):
        for tensor in (pair := [own(), own()[1]]):
            dist.all_reduce(tensor, group=group)
    results += pair
    results.append(functional.all_reduce(own(), "max", group).wait())
    results.append(functional.all_gather_tensor(own(), 0, group).wait())
    results.append(functional.reduce_scatter_tensor(own(), "sum", 0, group).wait())
    results += dist.all_reduce(own(), group=group, async_op=True).get_future().wait()
    dist.barrier(group, async_op=True).wait()
    return results


def other_calls(group):
    rank, ranks = group.rank(), group.size()
    own = torch.arange(ranks) + 10.0 * rank
    dist.all_to_all_single(traded := torch.empty(ranks), own, group=group)
    dist.scatter(scattered := torch.empty(()), list(own) if rank == 0 else None, 0, group)
    dist.gather(own, gathered := list(torch.zeros(ranks, ranks)) if rank == 0 else None, 0, group)
    sending = dist.isend(own, (rank + 1) % ranks, group)
    dist.recv(received := torch.empty(ranks), (rank - 1) % ranks, group)
    sending.wait()
    dist.all_reduce(sparse := own.to_sparse(), group=group)
    group.allreduce(short := own.clone(), Op.MAX).wait()
    with pytest.raises(RuntimeError, match="BAND"):
        dist.all_reduce(own, Op.BAND, group)
    return [traded, scattered, received, sparse.to_dense(), short, *(gathered or [])]


def like_gloo(rank, ranks):
    ours = dist.new_group(backend="sheaf")
    torch.testing.assert_close(other_calls(ours), other_calls(dist.group.WORLD), rtol=0, atol=0)
    forbid_gloo(ours)
    results = served_calls(ours)
    torch.testing.assert_close(results, served_calls(dist.group.WORLD), rtol=0, atol=0)
    return dist.get_backend(ours)


def test_every_call_gives_what_gloo_gives(job):
    assert job(3, like_gloo) == ["sheaf"] * 3


def overlap(rank, ranks):
    """Rank 1 makes its calls only once rank 0 has started all of them."""
    other = dist.new_group()
    tensors = [torch.full((50_000,), float(i)) for i in range(8)]
    if rank == 1:
        dist.recv(torch.ones(1), 0)
        dist.barrier(other)
    works = [dist.all_reduce(tensor, async_op=True) for tensor in tensors]
    if rank == 0:
        assert not works[0].is_completed()
        with pytest.raises(RuntimeError, match="did not finish within"):
            works[0].wait(timedelta(milliseconds=20))
        dist.send(torch.ones(1), 1)
        dist.barrier(other)
    dist.barrier()
    assert all(work.is_completed() for work in works)
    return [tensor.unique().item() for tensor in tensors]


def test_asynchronous_calls_return_at_once_and_keep_their_order(job):
    assert job(2, overlap, backend="sheaf") == [list(range(0, 16, 2))] * 2


def replicated(network, group):
    return DistributedDataParallel(network, process_group=group, find_unused_parameters=True)


def with_power_sgd(network, group):
    model = DistributedDataParallel(network, process_group=group)
    state = powerSGD_hook.PowerSGDState(group, start_powerSGD_iter=2, min_compression_rate=0.1)
    model.register_comm_hook(state, powerSGD_hook.powerSGD_hook)
    return model


def with_our_hook(network, group):
    sheaf.torch.attach(model := replicated(network, group), wire="mxint8")
    return model


def sharded(network, group):
    return fully_shard(network, mesh=DeviceMesh.from_group(group, "cpu"))


def split(network, group):
    plan = {"0": parallel.ColwiseParallel(), "2": parallel.RowwiseParallel()}
    return parallel.parallelize_module(network, DeviceMesh.from_group(group, "cpu"), plan)


def compiled(network, group):
    def forward(x):
        dist.all_reduce(x := x.clone(), group=group)
        return network(x)

    return torch.compile(forward, backend="aot_eager", fullgraph=True)


def frameworks(rank, ranks):
    torch.manual_seed(0)
    original = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 4))
    inputs = torch.randn(4, ranks, 8, 16)

    def losses(wrap, group):
        model, seen = wrap(network := copy.deepcopy(original), group), []
        optimizer = torch.optim.SGD(network.parameters(), lr=0.1)
        for batch in inputs:
            optimizer.zero_grad()
            (loss := model(batch[0 if wrap is split else rank]).square().mean()).backward()
            optimizer.step()
            seen.append(loss.item())
        return seen

    gloo = dist.new_group(backend="gloo")
    forbid_gloo(dist.group.WORLD)
    for wrap in (replicated, with_power_sgd, sharded, split, compiled):
        assert losses(wrap, dist.group.WORLD) == losses(wrap, gloo), wrap  # a + b has one order
    assert losses(with_our_hook, dist.new_group()) == losses(with_our_hook, gloo)

    model = Transformer(2, 64)
    return torch.equal(model.generate(2, 9, dist.group.WORLD), model.generate(2, 9, gloo))


def test_ddp_fsdp_tensor_parallel_and_compiled_graphs_need_no_change(job):
    assert job(2, frameworks, backend="sheaf") == [True] * 2


def uneven_inputs(rank, ranks):
    model = DistributedDataParallel(nn.Linear(1, 1, bias=False))
    with model.join(divide_by_initial_world_size=False):
        for _ in range(1 + rank):
            model.zero_grad()
            model(torch.ones(1)).sum().backward()
    return model.module.weight.grad.item()


def test_ddp_can_wait_in_cpp_for_a_call_that_python_started(job):
    assert job(2, uneven_inputs, backend="sheaf")[1] == 1


def failures(rank, ranks):
    with pytest.raises(sheaf.InvalidArgumentError, match="the ranks differ"):
        dist.all_reduce(torch.ones(250 + rank), group=dist.new_group())
    model = DistributedDataParallel(nn.Linear(4, 4), process_group=dist.new_group())
    loss, other = model(torch.ones(4)).sum(), dist.new_group()
    if rank == 1:
        time.sleep(0.3)
        os.kill(os.getpid(), signal.SIGKILL)
    for call in (
        dist.barrier,
        lambda: functional.all_reduce(torch.ones(4), "sum", other).wait(),
        loss.backward,
    ):
        with pytest.raises(RuntimeError, match="rank 1 has died"):
            call()
    return True


def test_a_failure_reaches_every_kind_of_caller(job):
    assert job(2, failures, backend="sheaf") == [True, "died"]


def test_python_exits_cleanly_with_work_in_flight(tmp_path):
    script = """if True:
        import sys, time, torch, torch.distributed as dist, sheaf.torch
        rank = int(sys.argv[2])
        dist.init_process_group("sheaf", f"file://{sys.argv[1]}", rank=rank, world_size=2)
        ours, theirs = torch.ones(9), torch.ones(9)
        sheaf.torch.all_reduce(ours)
        time.sleep(0.5 * rank)
        futures = [sheaf.torch.all_reduce(ours, wire="mxint8", async_op=True)]
        futures.append(dist.all_reduce(theirs, async_op=True))
        if rank == 1:
            torch.futures.wait_all([futures[0], futures[1].get_future()])
            assert (ours == 4).all() and (theirs == 2).all()
    """
    command = [sys.executable, "-c", script, tmp_path / "store"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    ranks = [subprocess.Popen([*command, rank], env=environment) for rank in "01"]
    try:
        assert [rank.wait(120) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
