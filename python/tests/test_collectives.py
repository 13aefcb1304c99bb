"""all_reduce and reduce_scatter, in real Gloo jobs."""

import os
import signal
import time

import numpy as np
import pytest
import reference
import torch
import torch.distributed as dist
from reference import BLOCKS, normal, same_bits

import sheaf
from sheaf.torch import _exchange, _recipe, all_reduce, reduce_scatter

WIRES = [None, "float32", "bfloat16", "float16", *BLOCKS]


def tensor_of(values, dtype="float32"):
    return torch.tensor(values).to(getattr(torch, dtype))


def expected(versions, op, wire, order="left_to_right", rule="round_up"):
    total = reference.add([reference.rounded(version, wire, rule) for version in versions], order)
    return total / np.float32(len(versions)) if op == "avg" else total


def use_short_rounds():
    _exchange._CPU_ROUND_ELEMENTS = _exchange._MIN_PART_ELEMENTS = 1024


def check_bits(rank, ranks):
    use_short_rounds()
    cases = [(count, wire) for count in (0, 1, 33, 32 * ranks + 1, 9001) for wire in WIRES]
    for i, (count, wire) in enumerate(cases):
        dtype = ["float32", "bfloat16", "float16"][i % 3]
        op, order = ["sum", "avg"][i // 3 % 2], ["left_to_right", "tree"][i // 7 % 2]
        rule = ["round_up", "floor"][i // 5 % 2]
        versions = reference.rounded(normal(i, ranks, count), dtype)
        tensor = tensor_of(versions[rank], dtype)
        assert all_reduce(tensor, op, wire=wire, order=order, scale_rule=rule) is None
        total = expected(versions, op, wire or dtype, order, rule)
        wanted = reference.rounded(reference.rounded(total, wire or dtype, rule), dtype)
        assert same_bits(tensor.float(), wanted), (count, wire, dtype, op, order, rule)
    return True


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_every_rank_has_the_references_bits(job, ranks):
    assert job(ranks, check_bits) == [True] * ranks


def changes_with_the_cut(rank, ranks):
    values = tensor_of(normal(rank, 20_000))

    def changed(reduce, length):
        whole, cut = values.clone(), values.clone()
        reduce(whole)
        for part in cut.split(length):
            reduce(part)
        return int((whole != cut).sum())

    ours = [
        changed(lambda t, w=wire: all_reduce(t, wire=w), 32 * 47 if wire in BLOCKS else 1499)
        for wire in WIRES
    ]
    return ours, changed(dist.all_reduce, 1499)


def test_the_cut_into_calls_changes_nothing(job):
    for ours, stock in job(4, changes_with_the_cut):
        assert ours == [0] * len(WIRES)
        assert stock > 0


def overflows(rank, ranks):
    seen = []
    for wire in WIRES:
        for value in (float("inf"), float("nan"), 3e38):
            tensor = torch.ones(200)
            tensor[170] = value if rank == 1 or value == 3e38 else 1
            all_reduce(tensor, wire=wire)
            assert not tensor[170].isfinite(), (wire, value)
            assert (tensor[:160] == ranks).all()
            seen.append(tensor.numpy().tobytes())
    half = torch.full((40,), 30000, dtype=torch.float16)
    all_reduce(half, wire="mxint8")
    assert half.isinf().all()
    return seen


def test_an_overflow_on_one_rank_reaches_all(job):
    results = job(3, overflows)
    assert results[0] == results[1] == results[2]


def check_reduce_scatter(rank, ranks):
    use_short_rounds()
    for i, wire in enumerate(WIRES):
        versions = reference.rounded(normal(i, ranks, ranks, 1501), "bfloat16")
        wanted = expected(versions[:, rank], "avg", wire or "bfloat16")
        whole, out = tensor_of(versions[rank], "bfloat16"), torch.empty(1501)
        reduce_scatter(out, whole, "avg", wire=wire)
        assert same_bits(out, wanted)
        assert same_bits(whole.float(), versions[rank])
        reduce_scatter(whole[rank], whole, dist.ReduceOp.AVG, wire=wire)
        assert same_bits(whole[rank].float(), reference.rounded(wanted, "bfloat16"))

        pieces = [tensor_of(versions[rank, r, : 700 * r]) for r in range(ranks)]
        out = torch.empty(700 * rank)
        assert reduce_scatter(out, pieces, wire=wire, async_op=True).wait() is out
        assert same_bits(out, expected(versions[:, rank, : 700 * rank], "sum", wire or "float32"))
    return True


def test_reduce_scatter(job):
    assert job(3, check_reduce_scatter) == [True] * 3


def other_operators(rank, ranks):
    counts, doubles = torch.arange(70) * (rank + 1), torch.empty(3, 2).double()
    largest = torch.nn.Parameter(torch.tensor(float(rank)))
    all_reduce(counts, dist.ReduceOp.PRODUCT)
    all_reduce(doubles.fill_(1 + 2.0**-40 * rank))
    all_reduce(largest, "max")
    spelled = torch.full((3,), 1 + 2.0**-10)
    all_reduce(spelled, dist.ReduceOp(dist.ReduceOp.SUM), wire=torch.bfloat16)
    assert (spelled == ranks).all()
    pair = dist.new_group([0, 2])
    among_two = torch.full((100,), 1.0 + rank)
    if rank == 1:
        with pytest.raises(sheaf.InvalidArgumentError, match="not a member"):
            all_reduce(among_two, group=pair)
    else:
        all_reduce(among_two, "avg", pair, "mxint8")
    return counts[69].item(), doubles[2, 1].item(), largest.item(), among_two[99].item()


def test_other_operators_dtypes_and_groups(job):
    assert job(3, other_operators) == [(6 * 69**3, 3 + 3 * 2.0**-40, 2, 2)] * 3


def overlap_with_everything(rank, ranks):
    use_short_rounds()
    tensors = [torch.full((20_000,), float(i + rank)) for i in range(6)]
    futures = [all_reduce(tensor, wire="bfloat16", async_op=True) for tensor in tensors]
    for step in range(20):
        ours, stock = torch.full((999,), float(step)), torch.ones(5)
        all_reduce(ours)
        dist.all_reduce(stock)
        dist.send(stock, 1) if rank == 0 else dist.recv(stock, 0)
        assert (ours == 2 * step).all()
        assert (stock == 2).all()
    return [future.wait().unique().tolist() for future in futures]


def test_background_calls_overlap_with_the_programs_own(job):
    assert job(2, overlap_with_everything) == [[[2 * i + 1] for i in range(6)]] * 2


def refusals(rank, ranks):
    """Only one rank makes these calls, so any that sent something would upset the last."""
    ones, four = torch.ones(8), torch.ones(4)
    for call, kind, words in [
        (lambda: all_reduce(ones, "mean"), ValueError, "op is 'mean'"),
        (lambda: all_reduce(ones, "band"), TypeError, "op is band"),
        (lambda: all_reduce(ones, wire="fp4"), ValueError, "format is 'fp4'"),
        (lambda: all_reduce(ones, wire=torch.float64), TypeError, "wire"),
        (lambda: all_reduce(ones, wire=["mxint8"]), TypeError, "wire"),
        (lambda: all_reduce(ones, ["sum"]), TypeError, "op is"),
        (lambda: all_reduce(ones, dist.ReduceOp.PREMUL_SUM), ValueError, "op is 'premul_sum'"),
        (lambda: all_reduce(ones, order=["tree"]), TypeError, "order is"),
        (lambda: all_reduce(torch._neg_view(ones)), ValueError, "resolve_neg"),
        (lambda: all_reduce(ones, wire="float8_e4m3"), TypeError, "hide an overflow"),
        (lambda: all_reduce(ones.to(torch.float8_e5m2)), TypeError, "hide an overflow"),
        (lambda: all_reduce(ones, "max", wire="mxint8"), TypeError, "a wire and a tree need"),
        (lambda: all_reduce(ones.double(), order="tree"), TypeError, "a wire and a tree need"),
        (lambda: all_reduce(ones, order="ring"), ValueError, "order is 'ring'"),
        (lambda: all_reduce(ones.bool()), TypeError, "dtype bool"),
        (lambda: all_reduce(ones[::2]), ValueError, "tensor is not dense and contiguous"),
        (lambda: all_reduce(ones.to_sparse()), ValueError, "tensor is not dense"),
        (lambda: all_reduce(ones.to("meta")), ValueError, "tensor is on device meta"),
        (lambda: all_reduce(np.ones(8)), TypeError, "tensor is of type ndarray"),
        (lambda: reduce_scatter(torch.ones(3), ones), ValueError, "input has 8 elements"),
        (lambda: reduce_scatter(four, [ones]), ValueError, "input has 1 tensors"),
        (lambda: reduce_scatter(four, [ones, ones]), ValueError, "output has 4 elements"),
        (lambda: reduce_scatter(four, [four, four.half()]), TypeError, "more than one dtype"),
        (lambda: reduce_scatter(four.int(), ones), TypeError, "output has dtype"),
        (lambda: reduce_scatter(ones[4:], ones), ValueError, "output overlaps input"),
    ][: None if rank == 0 else 0]:
        with pytest.raises(kind, match=words):
            call()
    all_reduce(ones)
    return ones.tolist()


def test_a_wrong_argument_is_refused_before_anything_is_sent(job):
    assert job(2, refusals) == [[2] * 8] * 2


def test_a_process_group_is_needed():
    with pytest.raises(sheaf.InvalidArgumentError, match="init_process_group"):
        all_reduce(torch.ones(1))


def lose_a_rank(rank, ranks, how, async_op):
    tensor = torch.ones(100_000)
    all_reduce(tensor)
    dist.barrier()
    if rank == 1:
        time.sleep(0.5 if how == "killed" else 9)  # the second is beyond the group's timeout
        os.kill(os.getpid(), signal.SIGKILL)
    try:
        future = all_reduce(tensor, wire="mxint8", async_op=async_op)
        future and future.wait()
    except RuntimeError as error:
        return str(error)


@pytest.mark.parametrize(("how", "async_op"), [("killed", False), ("killed", True), ("mute", True)])
def test_a_lost_rank_gives_the_others_an_error(job, how, async_op):
    first, lost, last = job(3, lose_a_rank, how, async_op, timeout=120 if how == "killed" else 5)
    assert lost == "died"
    assert "gloo" in first
    assert "gloo" in last
    assert ("Timed out" in first + last) == (how == "mute")


@pytest.mark.parametrize("order", ["left_to_right", "tree"])
def test_more_ranks_than_a_sum_has_buffers(order):
    versions, out = normal(0, 300, 50), torch.empty(50)
    _recipe.Recipe("avg", None, order, "round_up").fold(list(torch.tensor(versions)), out, [out])
    assert same_bits(out, expected(versions, "avg", "float32", order))
