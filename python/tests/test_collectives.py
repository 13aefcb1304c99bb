"""all_reduce and reduce_scatter, in real Gloo jobs."""

import os
import signal
import subprocess
import sys
import threading
import time
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
import reference
import torch
import torch.distributed as dist
from placing import expected, group_on, use_short_rounds
from reference import BLOCKS, normal, same_bits

import sheaf
from sheaf.torch import all_reduce, reduce_scatter

WIRES = [None, "float32", "bfloat16", "float16", *BLOCKS]


def tensor_of(values, dtype="float32"):
    return torch.tensor(values).to(getattr(torch, dtype))


def check_bits(rank, ranks, letters=None):
    use_short_rounds()
    group = letters and group_on(letters)
    cases = [(count, wire) for count in (0, 1, 33, 32 * ranks + 1, 9001) for wire in WIRES]
    for i, (count, wire) in enumerate(cases):
        dtype = ["float32", "bfloat16", "float16"][i % 3]
        op, order = ["sum", "avg"][i // 3 % 2], ["left_to_right", "tree"][i // 7 % 2]
        rule, flat = ["round_up", "floor"][i // 5 % 2], i % 7 == 0
        versions = reference.rounded(normal(i, ranks, count), dtype)
        tensor = tensor_of(versions[rank], dtype)
        assert all_reduce(tensor, op, group, wire, order=order, scale_rule=rule, flat=flat) is None
        staged = None if flat or wire is None else letters
        total = expected(versions, op, wire or dtype, order, rule, staged)
        wanted = reference.rounded(reference.rounded(total, wire or dtype, rule), dtype)
        assert same_bits(tensor.float(), wanted), (count, wire, dtype, op, order, rule)
    return True


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_every_rank_has_the_references_bits(job, ranks):
    assert job(ranks, check_bits) == [True] * ranks


def check_placements(rank, ranks, placements):
    checks = check_bits, check_reduce_scatter
    return all(check(rank, ranks, letters) for letters in placements for check in checks)


@pytest.mark.parametrize("placements", [["aabb", "abba", "abcd"], ["abbab", "abccc"]])
def test_each_machine_adds_first_unless_the_call_is_flat(job, placements):
    ranks = len(placements[0])
    assert job(ranks, check_placements, placements) == [True] * ranks


def test_machines_are_found_by_their_namespaces():
    script = """if True:
        import torch, torch.distributed as dist, sheaf.torch
        from sheaf.torch import _channel
        dist.init_process_group("sheaf")
        for reduce in (dist.all_reduce, lambda t: sheaf.torch.all_reduce(t, wire="mxint8")):
            ones = torch.ones(100)
            reduce(ones)
            assert (ones == 4).all()
        network = _channel.channel_of(dist.group.WORLD, ones.device, "")._network
        assert network.staged.senders == [[0, 1], [2, 3]]

        own, _ = dist.new_subgroups(2, backend="sheaf")
        assert type(own) is not type(dist.group.WORLD) is dist.ProcessGroup
        dist.all_reduce(ones, group=own)
        assert (ones == 8).all()
        dist.destroy_process_group()
    """
    tests = Path(__file__).parent
    subprocess.run(
        ["unshare", "--net", tests / "two_machines", "2", "none", "-c", script],
        check=True,
        timeout=200,
    )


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


def check_reduce_scatter(rank, ranks, letters=None):
    use_short_rounds()
    group = letters and group_on(letters)
    for i, wire in enumerate(WIRES):
        versions = reference.rounded(normal(i, ranks, ranks, 1501), "bfloat16")
        wanted = expected(versions[:, rank], "avg", wire or "bfloat16", letters=wire and letters)
        whole, out = tensor_of(versions[rank], "bfloat16"), torch.empty(1501)
        reduce_scatter(out, whole, "avg", group, wire)
        assert same_bits(out, wanted)
        assert same_bits(whole.float(), versions[rank])
        reduce_scatter(whole[rank], whole, dist.ReduceOp.AVG, group, wire)
        assert same_bits(whole[rank].float(), reference.rounded(wanted, "bfloat16"))

        pieces = [tensor_of(versions[rank, r, : 350 * r]) for r in range(ranks)]
        out = torch.empty(350 * rank)
        assert reduce_scatter(out, pieces, "sum", group, wire, async_op=True).wait() is out
        own = versions[:, rank, : 350 * rank]
        assert same_bits(out, expected(own, "sum", wire or "float32", letters=wire and letters))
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
        (lambda: all_reduce(ones, wire="fp4"), ValueError, "wire is 'fp4'"),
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
        (lambda: all_reduce(ones.bool(), "avg"), TypeError, "dtype bool"),
        (lambda: all_reduce(ones[:1].expand(8)), ValueError, "tensor is expanded"),
        (lambda: all_reduce(ones.to_sparse(), "max"), TypeError, "a sparse tensor takes only"),
        (lambda: all_reduce(ones.to("meta")), ValueError, "on the device meta"),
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


def lose_a_rank(rank, ranks, how, async_op, letters):
    tensor, group = torch.ones(100_000), group_on(letters, timeout=timedelta(seconds=3))
    all_reduce(tensor, group=group)
    dist.barrier()
    if rank == 1:
        time.sleep(0.3 if how == "killed" else 5)  # the second is beyond the group's timeout
        os.kill(os.getpid(), signal.SIGKILL)

    def attempt():
        future = all_reduce(tensor, group=group, wire="mxint8", async_op=async_op)
        future and future.wait()

    with pytest.raises(RuntimeError) as first:
        attempt()
    with pytest.raises(RuntimeError, match="out of step"):
        attempt()
    return str(first.value)


@pytest.mark.parametrize(
    ("how", "async_op", "letters", "words"),
    [
        ("killed", False, "aaa", "rank 1 has died"),
        ("killed", True, "aab", "gloo"),
        ("mute", True, "aaa", "rank 1 did not come within 3000 ms"),
        ("mute", False, "abc", "Timed out"),
    ],
)
def test_a_lost_rank_gives_the_others_an_error(job, how, async_op, letters, words):
    first, lost, last = job(3, lose_a_rank, how, async_op, letters)
    assert lost == "died"
    assert words in first + last


def on_each_kind_of_network(check):
    """For two ranks: the group's own allreduce, an exchange in the group, and one over Gloo."""
    cases = [("aa", None), ("aa", "mxint8"), ("ab", None), ("ab", "mxint8")]
    return [check(group_on(letters), wire) for letters, wire in cases]


def interrupted(rank, ranks):
    def check(group, wire):
        tensor, seen = torch.empty(3000), []
        for call in range(30):
            is_late = call in (0, 9)  # the first call also connects the ranks
            if is_late and rank == 1:
                time.sleep(0.3)
            if is_late and rank == 0:
                threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
            try:
                all_reduce(tensor.fill_(call), group=group, wire=wire)
            except KeyboardInterrupt:
                seen.append(call)
            assert (tensor == 2 * call).all()
        return seen

    signal.signal(signal.SIGINT, signal.default_int_handler)
    return on_each_kind_of_network(check)


def test_a_caught_interrupt_spoils_no_call(job):
    assert job(2, interrupted) == [[[0, 9]] * 4, [[]] * 4]


def from_three_threads(rank, ranks):
    def check(group, wire):
        all_reduce(torch.ones(1), group=group)
        tensors = [torch.full((5000,), value) for value in (1.0, 100.0, 7.0)]
        threads = [
            threading.Thread(target=all_reduce, args=(t, "sum", group, wire)) for t in tensors
        ]
        time.sleep(0.3 * rank)
        for thread in threads:
            thread.start()
            time.sleep(0.05) if rank == 0 else thread.join()
        for thread in threads:
            thread.join()
        return [tensor.unique().tolist() for tensor in tensors]

    return on_each_kind_of_network(check)


def test_threads_take_turns_in_the_order_of_their_calls(job):
    assert job(2, from_three_threads) == [[[[2], [200], [14]]] * 4] * 2


def first_calls_race(rank, ranks):
    sys.setswitchinterval(1e-6)
    for _ in range(10):
        group, tensors = dist.new_group(), [torch.ones(1) for _ in range(3)]
        threads = [threading.Thread(target=all_reduce, args=(t, "sum", group)) for t in tensors[:2]]
        for thread in threads:
            thread.start()
            thread.join(rank * 60)
        for thread in threads:
            thread.join()
        dist.all_reduce(tensors[2], group=group)
        assert torch.cat(tensors).tolist() == [2] * 3
    return True


def test_two_threads_may_make_the_first_calls(job):
    assert job(2, first_calls_race, timeout=20) == [True] * 2


def disagree(rank, ranks):
    for tensor, words in [
        (
            torch.ones(256, dtype=[torch.bfloat16, torch.float16][rank]),
            "bfloat16.* rank . .*float16|float16.*bfloat16",
        ),
        (torch.ones([250, 256][rank]), "25[06].*25[06]"),
    ]:

        def check(group, wire, tensor=tensor, words=words):
            with pytest.raises(sheaf.InvalidArgumentError, match=f"the ranks differ.*({words})"):
                all_reduce(tensor, group=group, wire=wire)
            assert (tensor == 1).all()

        on_each_kind_of_network(check)
    return True


def test_ranks_that_disagree_get_an_error(job):
    assert job(2, disagree) == [True] * 2


def as_on_stock(rank, ranks):
    def check(group, wire):
        image = torch.arange(120.0).view(2, 3, 4, 5) % 8
        ours = image.to(
            memory_format=[torch.channels_last, torch.contiguous_format][rank], copy=True
        )
        future = all_reduce(ours, group=group, wire=wire, async_op=rank == 0)
        assert torch.equal(future.wait() if future else ours, 2 * image)

        with torch.inference_mode():
            frozen = torch.ones(10, 2)
            all_reduce(frozen[:, 1], group=group, wire=wire)
        assert frozen.tolist() == [[1, 2]] * 10

        for op, wanted in [("sum", [True, True, False]), ("min", [True, False, False])]:
            flags = torch.tensor([True, rank == 0, False])
            all_reduce(flags, op, group)
            assert flags.view(torch.uint8).tolist() == wanted

        sparse = torch.eye(2)[rank].to_sparse()
        all_reduce(sparse, "avg", group, wire)
        return sparse.to_dense().tolist()

    return on_each_kind_of_network(check)


def test_what_stock_takes_is_taken(job):
    assert job(2, as_on_stock) == [[[0.5, 0.5]] * 4] * 2


def after_a_fork(rank, ranks):
    ones = torch.ones(4)
    all_reduce(ones)
    if (child := os.fork()) == 0:
        refusals = 0
        for wire in (None, "mxint8"):
            try:
                all_reduce(ones, wire=wire)
            except sheaf.Error as error:
                refusals += "fork" in str(error)
        os._exit(refusals)
    refusals = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    all_reduce(ones, wire="mxint8")
    return refusals, ones.tolist()


def test_a_forked_child_is_refused_and_does_no_harm(job):
    assert job(2, after_a_fork) == [(2, [4] * 4)] * 2


def threads_left(rank, ranks):
    for _ in range(3):
        group = dist.new_group()
        all_reduce(torch.ones(4), group=group, wire="mxint8")
        dist.destroy_process_group(group)
    del group
    return [thread.name for thread in threading.enumerate()], Path(
        "/proc/self/maps"
    ).read_text().count("sheaf-group")


def test_a_destroyed_group_leaves_nothing(job):
    assert job(2, threads_left) == [(["MainThread"], 0)] * 2
