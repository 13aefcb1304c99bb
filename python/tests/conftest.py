import datetime
import multiprocessing
import os
import pickle
import traceback

import pytest

# The ranks are forked from one process that has imported PyTorch, which saves seconds for each.
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    ["torch", "torch._dynamo", "torch.distributed.fsdp", "sheaf.torch", "sklearn.datasets"]
)


def _run_rank(folder, rank, ranks, backend, timeout, prepare, body, arguments):
    import torch
    import torch.distributed as dist

    os.environ["GLOO_SOCKET_IFNAME"] = os.environ["NCCL_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    try:
        prepare(rank)
        if backend == "nccl":
            torch.cuda.set_device(rank)
        dist.init_process_group(
            backend,
            init_method=f"file://{folder}/store",
            rank=rank,
            world_size=ranks,
            timeout=datetime.timedelta(seconds=timeout),
        )
        outcome = True, body(rank, ranks, *arguments)
    except BaseException:
        outcome = False, traceback.format_exc()
    (folder / f"rank{rank}").write_bytes(pickle.dumps(outcome))


def _nothing(rank):
    pass


@pytest.fixture
def job(tmp_path_factory):
    """Runs body(rank, ranks, *arguments) in a job, after prepare(rank) and init_process_group.

    A rank that died has the result "died".
    """

    def run(ranks, body, *arguments, backend="gloo", timeout=120, prepare=_nothing):
        folder = tmp_path_factory.mktemp("job")
        settings = ranks, backend, timeout, prepare, body, arguments
        processes = [
            _context.Process(target=_run_rank, args=(folder, rank, *settings))
            for rank in range(ranks)
        ]
        try:
            for process in processes:
                process.start()
            for process in processes:
                process.join(300)
                assert not process.is_alive(), "a rank hangs"
        finally:
            for process in processes:
                process.kill()
        files = [folder / f"rank{rank}" for rank in range(ranks)]
        outcomes = [pickle.loads(f.read_bytes()) if f.exists() else (True, "died") for f in files]
        failures = [result for is_ok, result in outcomes if not is_ok]
        assert not failures, "\n".join(failures)
        assert [p.exitcode == 0 for p in processes] == [f.exists() for f in files]
        return [result for _, result in outcomes]

    return run
