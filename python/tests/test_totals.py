"""Exact totals, against Python's fractions, and across ranks."""

import io
import math
import pickle
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
import torch
import torch.distributed as dist
from test_hook import SIZES, Given
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor

import sheaf
import sheaf.torch


def exact(values):
    return float(sum(map(Fraction, np.asarray(values, np.float64).ravel().tolist())))


def spread(seed, *shape, binades=100):
    random = np.random.default_rng(seed)
    return np.ldexp(random.standard_normal(shape), random.integers(-binades, binades, shape) // 2)


@pytest.mark.parametrize(
    "dtype", [np.float64, np.float32, np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn]
)
def test_sums_and_dot_products(dtype):
    x, y = spread(0, 2, 3001, binades=900 if dtype == np.float64 else 10).astype(dtype)
    assert float(sheaf.total(x)) == exact(x)
    assert float(sheaf.total(x, y)) == exact(x.astype(np.float64) * y.astype(np.float64))


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a[1:-1, 1:-1, 1:-1],
        lambda a: a.transpose(2, 0, 1),
        lambda a: a[::-1, ::2, ::-3],
        lambda a: a[2, :, 3],
        lambda a: a[:, :0],
        lambda a: a[1, 2, 3, ...],
        lambda a: np.broadcast_to(a[0, :, :1], (3, 7, 9)),
    ],
)
def test_any_strides(view):
    x, y = map(view, whole := spread(1, 2, 6, 7, 80))
    assert float(sheaf.total(x)) == exact(x)
    assert float(sheaf.total(x, y)) == exact(x * y)
    assert complex(sheaf.total(view(whole[0] * (1 - 2j)))) == exact(x) * (1 - 2j)


def test_totals_add_up_in_any_order():
    values = spread(2, 1000, binades=2000)
    parts = [sheaf.total(torch.tensor(part)) for part in np.split(values, [1, 1, 300, 999])]
    assert float(sum(parts)) == float(sum(parts[::-1], sheaf.Total())) == exact(values)
    assert float(sheaf.Total(sum(part.words for part in parts))) == exact(values)
    assert complex(parts[0] + sheaf.total(np.array([2j]))) == values[0] + 2j

    doubled = sheaf.total(np.array([1 / 3]))
    for _ in range(100):
        doubled += doubled
    assert float(doubled) == 2.0**100 / 3
    assert sheaf.total(np.array([1, 2.0**-24, 2.0**-100])).float32() == 1 + 2.0**-23


def test_rounding_keeps_subnormals_that_the_caller_flushes():
    tiny = np.array([1e-40], np.float32)
    total = sheaf.total(tiny)
    torch.set_flush_denormal(True)
    try:
        rounded = total.float32()
    finally:
        torch.set_flush_denormal(False)
    assert rounded == tiny[0]


def test_a_total_can_be_saved():
    total = sheaf.total(np.array([1e300, 1e-300]))
    torch.save(total, file := io.BytesIO())
    for copy in (pickle.loads(pickle.dumps(total)), torch.load(io.BytesIO(file.getvalue()))):
        assert float(copy + sheaf.total(np.array([-1e300]))) == 1e-300


def test_refusals():
    square = np.ones((3, 3))
    for call, kind, words in [
        (lambda: sheaf.total(np.arange(0)), TypeError, "dtype is int64"),
        (lambda: sheaf.total([1.0]), TypeError, "x is of type list"),
        (lambda: sheaf.total(square, square.T), ValueError, "y has strides"),
        (lambda: sheaf.total(square, square[0]), ValueError, "y has shape"),
        (lambda: sheaf.total(square, np.float32(square)), TypeError, "y has dtype float32"),
        (lambda: sheaf.total(1j * square, 1j * square), TypeError, "y is given"),
        (lambda: float(sheaf.total(1j * square)), TypeError, "round it with complex"),
        (lambda: sheaf.Total(np.zeros(72)), ValueError, "words is float64"),
        (lambda: sheaf.torch.clip_grad_norm_([], 1, norm_type=1), TypeError, "norm_type is 1"),
    ]:
        with pytest.raises(kind, match=words) as raised:
            call()
        assert isinstance(raised.value, sheaf.Error)


def count_collectives():
    calls, all_reduce = [], dist.all_reduce
    dist.all_reduce = lambda *a, **k: (calls.append(1), all_reduce(*a, **k))[1]
    return calls


def global_sums(rank, ranks):
    values = torch.tensor(spread(3, 41, 6))
    mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("a", "b"))
    layouts = [
        (mesh, [Shard(0), Shard(1)]),
        (mesh, [Replicate(), Shard(0)]),
        (mesh["b"], [Shard(0)]),
    ]
    tensors = [
        values.tensor_split(ranks)[rank],
        *(distribute_tensor(values, *each) for each in layouts),
    ]
    with pytest.raises(sheaf.InvalidArgumentError, match="partial sum"):
        sheaf.torch.total(DTensor.from_local(values, mesh["a"], [Partial()]))
    with pytest.raises(sheaf.InvalidArgumentError, match="not sharded alike"):
        sheaf.torch.total(tensors[1], tensors[2])
    calls = count_collectives()
    results = {(float(sheaf.torch.total(x)), float(sheaf.torch.total(x, x))) for x in tensors}

    # One on the whole mesh, one on a part of it, and one that every rank has whole.
    parameters = [torch.nn.Parameter(x) for x in (tensors[2], tensors[3], values)]
    for parameter in parameters:
        parameter.grad = parameter.detach().clone()
    return results, sheaf.torch.clip_grad_norm_(parameters, math.inf).item(), len(calls)


def test_a_global_sum_counts_each_element_once(job):
    values = spread(3, 41, 6)
    norm = math.sqrt(exact([values * values] * 3))
    assert job(4, global_sums) == [({(exact(values), exact(values * values))}, norm, 9)] * 4


def with_gradient(gradient):
    parameter = torch.nn.Parameter(torch.zeros_like(gradient))
    parameter.grad = gradient
    return parameter


def given_groups(rank, ranks):
    mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("a", "b"))
    world, clip = dist.group.WORLD, sheaf.torch.clip_grad_norm_
    hybrid = distribute_tensor(torch.ones(16), mesh, [Replicate(), Shard(0)])
    with pytest.raises(sheaf.InvalidArgumentError, match="group lacks rank"):
        clip(with_gradient(hybrid), 1, group=mesh["b"].get_group())
    with pytest.raises(sheaf.InvalidArgumentError, match="group lacks rank"):
        sheaf.torch.total(hybrid, group=mesh["a"].get_group())
    with pytest.raises(sheaf.InvalidArgumentError, match="a copy or a share"):
        clip(map(with_gradient, (hybrid, torch.ones(9))), 1, group=world)

    stage = distribute_tensor(torch.ones(8), mesh["b"], [Shard(0)])
    partial = with_gradient(DTensor.from_local(torch.ones(4), mesh["b"], [Partial()]))
    norms = clip(with_gradient(stage), math.inf, group=world), clip(partial, 1)
    return [each.item() for each in (*norms, partial.grad.full_tensor().norm())]


def test_a_group_adds_up_whole_meshes_and_partial_gradients_are_completed(job):
    assert job(4, given_groups) == [[4, 4, pytest.approx(1)]] * 4


@pytest.mark.parametrize("max_norm", [1e-3, 1e-4])
def test_the_factor_is_not_rounded_to_the_gradients_dtype(max_norm):
    parameter = with_gradient(torch.full((100,), 1000, dtype=torch.float16))
    sheaf.torch.clip_grad_norm_(parameter, max_norm, foreach=True)
    assert parameter.grad.unique().tolist() == [np.float16(max_norm / 10)]


def gradients():
    return torch.tensor(spread(4, sum(SIZES), binades=20)).float()


def clipped(rank, ranks):
    model = fully_shard(Given(*SIZES), mesh=init_device_mesh("cpu", (ranks,)))
    for parameter, part in zip(model.parameters(), gradients().split(SIZES), strict=True):
        parameter.grad = distribute_tensor(part, parameter.device_mesh, parameter.placements)
    by_hand = torch.nn.Parameter(gradients().tensor_split(ranks)[rank])
    by_hand.grad = by_hand.detach().clone()
    calls = count_collectives()
    norm = sheaf.torch.clip_grad_norm_(model.parameters(), 0.7)
    assert len(calls) == 1
    assert sheaf.torch.clip_grad_norm_(by_hand, 0.7, group=dist.group.WORLD) == norm
    whole = torch.cat([parameter.grad.full_tensor() for parameter in model.parameters()])
    return norm.item(), whole.numpy().tobytes()


def test_clipping_does_not_change_with_the_sharding(job):
    ours, stock = (torch.nn.Parameter(gradients()) for _ in range(2))
    ours.grad, stock.grad = gradients(), gradients()
    norm = sheaf.torch.clip_grad_norm_(ours, 0.7).item()
    assert norm == math.sqrt(exact(gradients().double() ** 2))
    torch.nn.utils.clip_grad_norm_(stock, 0.7)
    torch.testing.assert_close(ours.grad, stock.grad, rtol=1e-5, atol=0)
    for ranks, backend in [(2, "sheaf"), (3, "gloo")]:
        assert job(ranks, clipped, backend=backend) == [(norm, ours.grad.numpy().tobytes())] * ranks


def test_clipping_of_unusual_gradients():
    sparse, waves, unused = (
        torch.nn.Parameter(torch.zeros(2, dtype=t)) for t in (None, torch.cfloat, None)
    )
    sparse.grad = torch.sparse_coo_tensor([[1, 1]], [5.0, 7.0], (2,))
    waves.grad = torch.tensor([3 + 4j, 0]).conj()
    assert sheaf.torch.clip_grad_norm_([sparse, waves, unused], 6.5) == 13
    assert sparse.grad.to_dense()[1].item() == pytest.approx(6)
    waves.grad[1] = math.inf
    with pytest.raises(RuntimeError, match="norm is inf"):
        sheaf.torch.clip_grad_norm_(waves, 1, error_if_nonfinite=True)
