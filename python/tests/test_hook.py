"""The hook under DistributedDataParallel, in real Gloo jobs."""

import gc
import io
import os
import pickle
import signal
import threading

import pytest
import torch
import torch.distributed as dist
from placing import group_on, use_short_rounds
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from train_digits import train

import sheaf
from sheaf.torch import HookState, _channel, all_reduce_hook, attach


class Given(nn.Module):
    """The gradients of its parameters are the tensors that it is given."""

    def __init__(self, *sizes):
        super().__init__()
        self.weights = nn.ParameterList(torch.zeros(size) for size in sizes)

    def forward(self, gradients):
        return sum((w * g).sum() for w, g in zip(self.weights, gradients, strict=False))


def hooked(state, *sizes, **options):
    model = DistributedDataParallel(Given(*sizes), **options)
    model.register_comm_hook(state, all_reduce_hook)
    return model


def step(model, gradients):
    model.zero_grad()
    model(gradients).backward()
    return torch.cat([w.grad for w in model.parameters() if w.grad is not None])


def train_every_way(rank, ranks):
    results = {
        (name, bucket_mib): train(state, bucket_mib)
        for name, state in [("stock", None), (None, {})]
        for bucket_mib in (25, 0.01)
    }
    results |= {wire: train({"wire": wire}) for wire in ("mxint8", "mxfp8_e4m3")}
    return results


def test_the_example(job):
    results, *others = job(4, train_every_way)
    assert others == [results] * 3
    assert results[None, 25] == results[None, 0.01]
    assert results["stock", 25].weights != results["stock", 0.01].weights
    assert results[None, 25].accuracy > 95
    for wire in ("mxint8", "mxfp8_e4m3"):
        assert results[wire].weights != results[None, 25].weights
        assert abs(results[wire].accuracy - results[None, 25].accuracy) <= 1


def drift(rank, ranks, error_feedback):
    """The error in the sum of 40 steps' gradients. DDP rebuilds its buckets meanwhile."""
    sizes = (700, 45, 1301)
    state = HookState(wire="mxfp4", error_feedback=error_feedback)
    model = hooked(state, *sizes, bucket_cap_mb=0.002)
    everyone = torch.randn(ranks, sum(sizes), generator=torch.manual_seed(0))
    total = sum(step(model, everyone[rank].split(sizes)) for _ in range(40))
    lost = total - 40 * everyone.mean(0)
    if error_feedback:  # all that is missing from the sum is still held, by one rank or another
        errors = state.state_dict()[f"rank {rank} of {ranks}"][0]["errors"]
        wholes = [errors[name] for name, _ in model.module.named_parameters()]
        held = torch.cat([whole["version"] / ranks + whole["total"] for whole in wholes], 1)[0]
        dist.all_reduce(held)
        assert (lost + held).abs().max() < 1e-3
    return lost.abs().max().item()


def test_error_feedback_loses_nothing(job):
    assert max(job(3, drift, True)) < 1.5
    assert min(job(3, drift, False)) > 10


def scale_the_loss(rank, ranks):
    model = hooked(HookState(wire="mxint8", error_feedback=True), 100)
    optimizer = torch.optim.SGD(model.parameters(), lr=1)
    scaler = torch.amp.GradScaler("cpu", init_scale=1024)
    for i in range(3):
        gradient = torch.ones(100)
        gradient[99] = 1e38 if (rank, i) == (0, 1) else 1
        optimizer.zero_grad()
        scaler.scale(model([gradient])).backward()
        scaler.step(optimizer)
        scaler.update()
    return scaler.get_scale(), model.module.weights[0].unique().tolist()


def test_a_loss_scaler_skips_the_step_everywhere_and_goes_on(job):
    assert job(2, scale_the_loss) == [(512, [-2])] * 2


def overlap(rank, ranks):
    """Rank 1 begins its backward pass only once rank 0's hook has returned."""
    pending = []

    def hook(state, bucket):
        future = all_reduce_hook(state, bucket)
        if rank == 0:
            pending.append(not future.done())
            dist.send(torch.ones(1), 1)
        return future

    model = DistributedDataParallel(Given(5000))
    model.register_comm_hook(HookState(wire="mxfp8_e4m3"), hook)
    scratch = set()
    for _ in range(4):
        loss = model([torch.ones(5000)])
        if rank == 1:
            dist.recv(torch.ones(1), 0)
        loss.backward()
        blocks = _channel.channel_of(dist.group.WORLD, loss.device, "")._network.scratch._blocks
        scratch.add(tuple(block.data_ptr() for block in blocks.values()))
    threads = [thread for thread in threading.enumerate() if thread.name.startswith("sheaf")]
    return pending, len(scratch), len(threads)


def test_the_hook_returns_at_once_and_keeps_its_scratch_memory(job):
    assert job(2, overlap) == [([True] * 4, 1, 1), ([], 1, 1)]


def ddps_options(rank, ranks):
    ones = torch.full((64,), 1.0 + 2 * rank)
    unused = hooked(None, 64, 64, find_unused_parameters=True, bucket_cap_mb=0.0001)
    views = hooked(dist.group.WORLD, 64, gradient_as_bucket_view=True)
    narrow = DistributedDataParallel(Given(64).bfloat16())
    narrow.register_comm_hook(HookState(wire="mxint8", error_feedback=True), all_reduce_hook)
    results = [step(model, [ones]).tolist() for _ in range(3) for model in (unused, views, narrow)]
    uneven = hooked(HookState(wire="mxint8", error_feedback=True), 64)
    with uneven.join():
        last = [step(uneven, [ones]) for _ in range(2 + 2 * rank)][-1]
    return results == [[2] * 64] * 9, last.unique().tolist()


def test_ddps_options_still_work(job):
    assert job(2, ddps_options) == [(True, [2]), (True, [1.5])]


def lose_a_rank(rank, ranks):
    model = hooked(HookState(wire="mxint8"), 1000)
    for _ in range(2):
        step(model, [torch.ones(1000)])
    loss = model([torch.ones(1000)])
    dist.barrier()
    if rank == 1:
        threading.Event().wait(0.5)
        os.kill(os.getpid(), signal.SIGKILL)
    with pytest.raises(RuntimeError, match="rank 1 has died"):
        loss.backward()
    return "raised"


def test_a_lost_rank_fails_the_backward_pass(job):
    assert job(3, lose_a_rank) == ["raised", "died", "raised"]


def test_the_options_are_checked_at_once():
    with pytest.raises(sheaf.InvalidArgumentError, match="wire is 'mxint4'"):
        HookState(wire="mxint4")
    with pytest.raises(sheaf.UnsupportedError, match="give a format as wire='mxint8'"):
        HookState("mxint8")
    with pytest.raises(sheaf.InvalidArgumentError, match="error_feedback needs a block format"):
        HookState(wire="bfloat16", error_feedback=True)


def small_beside_large(rank, ranks):
    model = DistributedDataParallel(Given(1, 16))
    attach(model, wire="mxint8")
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(20):
        step(model, [torch.ones(1), torch.full((16,), 0.003)])
        optimizer.step()
    return model.module.weights[1].tolist()


def test_no_block_straddles_two_parameters(job):
    assert job(2, small_beside_large) == [pytest.approx([-0.2] * 16, abs=1e-4)] * 2


SIZES = (700, 45, 1, 2048, 1301)


def gradients_at(i):
    values = torch.randn(sum(SIZES), generator=torch.manual_seed(100 * i + dist.get_rank()))
    return [part * 10.0**-k for k, part in enumerate(values.split(SIZES))]


def through_torch_save(state, model):
    file = io.BytesIO()
    torch.save(state.state_dict(), file)
    attach(model).load_state_dict(torch.load(io.BytesIO(file.getvalue())))


def through_pickle(state, model):
    model.register_comm_hook(pickle.loads(pickle.dumps(state)), all_reduce_hook)


def resumed_runs(rank, ranks, placements):
    use_short_rounds()

    def run(group, options, bucket_mib, resume=None):
        def wrap():
            return DistributedDataParallel(
                Given(*SIZES), process_group=group, bucket_cap_mb=bucket_mib
            )

        model, results = wrap(), []
        if resume is through_pickle and not options["error_feedback"]:
            model.register_comm_hook(state := HookState(**options), all_reduce_hook)
        else:
            state = attach(model, **options)
        for i in range(6):
            if i == 3 and resume is not None:
                resume(state, model := wrap())
            results.append(step(model, gradients_at(i)))
        return torch.stack(results).view(torch.int32)

    for letters in placements:
        group, seen = group_on(letters), []
        for wire, error_feedback in [("mxint8", False), ("mxint8", True), ("mxfp4", True)]:
            options = {"wire": wire, "error_feedback": error_feedback}
            wanted = run(group, options, 25)
            assert torch.equal(run(group, options, 0.003), wanted)
            assert torch.equal(run(group, options, 0.003, through_torch_save), wanted)
            assert torch.equal(run(group, options, 0.006, through_pickle), wanted)
            assert not any(torch.equal(wanted, other) for other in seen)
            seen.append(wanted)
    return True


def test_neither_the_buckets_nor_a_resume_change_a_bit(job):
    assert job(3, resumed_runs, ["aaa", "aba"]) == [True] * 3


def after_an_overflow(rank, ranks):
    """The infinity is in the bucket that comes last, and the state is saved right after it."""
    sizes = (40, 3000, 3000)
    models = [DistributedDataParallel(Given(*sizes), bucket_cap_mb=0.005) for _ in range(2)]
    state, resumed = (attach(model, wire="mxfp4", error_feedback=True) for model in models)

    def gradients(i):
        values = torch.randn(sum(sizes), generator=torch.manual_seed(10 * i + rank))
        values[0] = float("inf") if (i, rank) == (3, 1) else 1
        return (values * (1e6 if i == 3 else 1)).split(sizes)

    largest = [step(models[0], gradients(i)).abs().max().item() for i in range(4)]
    resumed.load_state_dict(state.state_dict())
    return largest[3], [step(m, gradients(i)).abs().max().item() for i in (4, 5) for m in models]


def test_the_error_of_a_skipped_step_is_dropped_in_every_bucket(job):
    for skipped, later in job(2, after_an_overflow):
        assert not skipped < float("inf")
        assert all(value < 5 for value in later)


def within_pairs(rank, ranks):
    pair, _ = dist.new_subgroups(2)
    results = []
    for connect in (
        lambda model: attach(model, wire="mxint8"),
        lambda model: model.register_comm_hook(HookState(wire="mxint8"), all_reduce_hook),
        lambda model: (model.register_comm_hook(None, all_reduce_hook), gc.freeze()),
    ):
        connect(model := DistributedDataParallel(Given(64), process_group=pair))
        results += step(model, [torch.full((64,), 2.0 * rank)]).unique().tolist()
    return results


def test_the_average_is_over_the_models_group(job):
    assert job(4, within_pairs) == [[1] * 3, [1] * 3, [5] * 3, [5] * 3]


def unusual_models(rank, ranks):
    def gradients(wire):
        torch.manual_seed(0)
        network = nn.Sequential(nn.Embedding(9, 4, sparse=True), nn.Conv2d(2, 3, 2))
        model = DistributedDataParallel(network.to(memory_format=torch.channels_last))
        if wire != "stock":
            attach(model, wire=wire, error_feedback=wire is not None)
        for _ in range(3):
            model.zero_grad()
            model(torch.arange(rank, rank + 6).view(1, 2, 3)).sum().backward()
        assert network[0].weight.grad.is_sparse
        return [parameter.grad.to_dense() for parameter in model.parameters()]

    torch.testing.assert_close(gradients(None), gradients("stock"), rtol=0, atol=0)
    torch.testing.assert_close(gradients("mxint8"), gradients("stock"), rtol=0, atol=0.2)
    return True


def test_sparse_and_channels_last_gradients(job):
    assert job(2, unusual_models) == [True] * 2


def wrong_states(rank, ranks):
    model = DistributedDataParallel(Given(64))
    state = attach(model, wire="mxint8", error_feedback=True)
    step(model, [torch.full((64,), 0.3)])
    saved = [None] * ranks
    dist.all_gather_object(saved, state.state_dict())
    (own,) = saved[rank][place := f"rank {rank} of 2"]
    renamed = saved[rank] | {place: (own | {"errors": {"bias": own["errors"]["weights.0"]}},)}
    for call, words in [
        (lambda: state.load_state_dict(saved[1 - rank]), f"that of rank {1 - rank} of 2"),
        (lambda: state.load_state_dict(renamed), "has bias, which the model lacks"),
        (lambda: state.load_state_dict({**saved[rank], "version": 2}), "needs a later Sheaf"),
        (lambda: state.load_state_dict(model.state_dict()), "no result of HookState.state_dict"),
        (lambda: attach(model.module), "must be wrapped"),
        (lambda: step(hooked(state, 64), [torch.ones(64)]), "serves another model"),
    ]:
        with pytest.raises(sheaf.InvalidArgumentError, match=words):
            call()
    torch.testing.assert_close(
        state.state_dict()[place][0]["errors"], own["errors"], rtol=0, atol=0
    )

    with pytest.raises(sheaf.UnsupportedError, match="float64"):
        attach(DistributedDataParallel(Given(4).double()), wire="mxint8")

    moved = DistributedDataParallel(Given(64), process_group=group_on("ab"))
    attach(moved).load_state_dict(saved[rank] | {place: (own | {"senders": [[0, 1]]},)})
    with pytest.warns(UserWarning, match="starts afresh"):
        step(moved, [torch.ones(64)])
    return True


def test_a_state_that_does_not_fit_is_refused(job):
    assert job(2, wrong_states) == [True] * 2
