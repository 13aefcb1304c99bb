"""attach under FSDP2, in real Gloo jobs."""

import pytest
import reference
import torch
import torch.distributed as dist
from placing import expected, group_on
from reference import normal, same_bits
from test_hook import SIZES, Given, gradients_at
from torch import nn
from torch.distributed import checkpoint
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.fsdp import fully_shard

import sheaf
from sheaf.torch import attach


class Halves(nn.Module):
    def __init__(self, mesh):
        super().__init__()
        self.first = fully_shard(Given(*SIZES[:3]), mesh=mesh)
        self.second = Given(*SIZES[3:])
        fully_shard(self, mesh=mesh)

    def forward(self, gradients):
        return self.first(gradients[:3]) + self.second(gradients[3:])


def step(model, gradients):
    model.zero_grad()
    model(gradients).backward()
    return [w.grad.to_local() for w in model.parameters() if w.grad is not None]


def check_bits(rank, ranks):
    for letters, wire in [("aaa", None), ("aaa", "mxint8"), ("aba", "mxfp4")]:
        model = Halves(DeviceMesh.from_group(group_on(letters), "cpu"))
        attach(model, wire=wire)
        versions = [normal(k, ranks, size) * 10.0**-k for k, size in enumerate(SIZES)]
        shards = step(model, [torch.tensor(each[rank]) for each in versions])
        for shard, each in zip(shards, versions, strict=True):
            length = -(-each.shape[1] // ranks)
            own = each[:, rank * length : (rank + 1) * length]
            assert same_bits(shard, expected(own, "avg", wire or "float32", letters=letters))

    # The last parameter gets no gradient, so its module's others travel as they are.
    shards = step(model, [torch.tensor(each[rank]) for each in versions[:4]])
    wanted = reference.add(versions[3]) / 3
    return len(shards) == 4 and same_bits(shards[3], wanted[683 * rank : 683 * (rank + 1)])


def test_blocks_start_at_each_parameters_shard(job):
    assert job(3, check_bits) == [True] * 3


def with_feedback(rank, ranks, folder):
    mesh = DeviceMesh.from_group(group_on("aab"), "cpu")
    model, resumed = Halves(mesh), Halves(mesh)
    state = attach(model, wire="mxfp4", error_feedback=True)
    exact = torch.cat(step(Halves(mesh), gradients_at(0)))
    total = sum(torch.cat(step(model, gradients_at(0))) for _ in range(30))
    assert (total - 30 * exact).abs().max() < 1

    with torch.no_grad():
        resumed(gradients_at(0))
    checkpoint.save({"sheaf": state}, checkpoint_id=folder)
    checkpoint.load({"sheaf": attach(resumed, "mxfp4", error_feedback=True)}, checkpoint_id=folder)
    with pytest.raises(sheaf.InvalidArgumentError, match="already"):
        attach(resumed)
    for i in (1, 2):
        assert same_bits(*(torch.cat(step(each, gradients_at(i))) for each in (model, resumed)))

    huge = [1e6 * gradient for gradient in gradients_at(3)]
    huge[0][0] = float("inf")  # which only rank 0's shard shows
    step(model, huge)
    model([1e6 * gradient for gradient in gradients_at(5)]).backward()  # a second micro-batch
    return torch.cat(step(model, gradients_at(4))).abs().max().item() < 5


def test_error_feedback_loses_nothing_resumes_and_survives_an_overflow(job, tmp_path):
    assert job(3, with_feedback, tmp_path) == [True] * 3


def hybrid(rank, ranks):
    model = Halves(init_device_mesh("cpu", (2, 2), mesh_dim_names=("replicas", "shards")))
    with pytest.raises(sheaf.InvalidArgumentError, match="mesh of one dimension"):
        attach(model, wire="mxint8", error_feedback=True)
    attach(model, wire="mxint8")
    shards = step(model, [torch.full((size,), 2.0 * dist.get_rank()) for size in SIZES])
    return torch.cat(shards).unique().tolist()


def test_a_mesh_with_replicas(job):
    assert job(4, hybrid) == [[3]] * 4
