"""Real arrays on each framework's GPU, against Sheaf on the CPU. The kit runs these on a GPU host.

They need only NumPy and the frameworks that are there. Each runs on the framework's CPU too.
"""

import os
import threading

import numpy as np
import pytest

import sheaf

# Or JAX would take most of a GPU from the other frameworks.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

BLOCKS = ["mxfp8_e4m3", "mxfp8_e5m2", "mxfp4", "mxint8"]


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


def torch_for(device):
    torch = pytest.importorskip("torch")
    if device != "cpu" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    return torch


def from_torch(device):
    torch = torch_for(device)
    return lambda host: torch.tensor(host, device=device), lambda array: array.cpu().numpy()


def from_cupy(_):
    cupy = pytest.importorskip("cupy")
    if not cupy.cuda.is_available():
        pytest.skip("CuPy has no GPU")
    return cupy.asarray, cupy.asnumpy


def from_jax(platform):
    jax = pytest.importorskip("jax")
    try:
        device = jax.devices(platform)[0]
    except RuntimeError:
        pytest.skip("JAX has no GPU")
    return lambda host: jax.device_put(host, device), np.asarray


class Place:
    def __init__(self, put, get):
        self.put, self._get = put, get
        self._device = put(np.zeros(1, np.float32)).__dlpack_device__()

    def has(self, array, wanted):
        assert array.__dlpack_device__() == self._device
        return self._get(array).tobytes() == wanted.tobytes()


@pytest.fixture(params=["torch-cpu", "torch-cuda", "cupy-gpu", "jax-cpu", "jax-gpu"])
def place(request):
    framework, device = request.param.split("-")
    return Place(*{"torch": from_torch, "cupy": from_cupy, "jax": from_jax}[framework](device))


def test_reductions(place):
    for dtype, op in [("float32", "avg"), ("float16", "sum"), ("int32", "max")]:
        host = (100 * normal(0, 5, 100_003)).astype(dtype)
        assert place.has(sheaf.reduce(place.put(host), op), sheaf.reduce(host, op)), (dtype, op)


def test_lone_encodes_and_decodes(place):
    host = normal(1, 5_000_011)
    for format in BLOCKS:
        actual, wanted = sheaf.quantize(place.put(host), format), sheaf.quantize(host, format)
        assert place.has(actual.data, wanted.data), format
        assert place.has(actual.scales, wanted.scales), format
        assert place.has(sheaf.dequantize(actual), sheaf.dequantize(wanted)), format


def test_a_mixed_sum(place):
    def total(put):
        rows = [put(row) for row in normal(2, 5, 70_001)]
        sources = [sheaf.quantize(row, format) for row, format in zip(rows, BLOCKS, strict=False)]
        return sheaf.sum(sources, weights=[1, -2, 0.3, 4], divisor=3, addend=rows[4], order="tree")

    assert place.has(total(place.put), total(np.asarray))


def test_exact_totals(place):
    x, y = normal(7, 2, 1_000_003)
    assert float(sheaf.total(place.put(x))) == float(sheaf.total(x))
    assert float(sheaf.total(place.put(x), place.put(y))) == float(sheaf.total(x, y))


def test_coding(place):
    code = sheaf.Code(10, 4)
    data = np.random.default_rng(3).integers(0, 256, (10, 100_001), dtype=np.uint8)
    parity = code.encode(data)
    assert place.has(code.encode(place.put(data)), parity)
    shards = code.reconstruct([None, None, *map(place.put, [*data[2:], *parity])])
    assert place.has(shards[1], data[1])
    assert code.verify(shards)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_bfloat16_into_an_unaligned_view(device):
    torch = torch_for(device)

    def accumulated(where):
        bucket = torch.tensor(normal(4, 50_003), device=where)
        shards = torch.tensor(normal(5, 3, 50_001), device=where).bfloat16()
        sheaf.sum(shards, divisor=3, addend=bucket[1:-1], out=bucket[1:-1])
        return bucket.cpu()

    assert torch.equal(accumulated(device), accumulated("cpu"))


def test_work_keeps_its_place_in_a_pytorch_stream():
    torch = torch_for("cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        values = torch.ones(1 << 24, device="cuda")
        for _ in range(50):
            values = sheaf.reduce([values + 1, values + 1]) / 2
        assert (values == 51).all()


def leaves_a_context_on_gpu_0(rank, ranks):
    import torch

    torch.cuda.set_device(1)
    values = torch.ones(2, 100, device="cuda")
    out = torch.zeros(100, device="cuda")
    thread = threading.Thread(target=sheaf.reduce, args=[values], kwargs={"out": out})
    thread.start()
    thread.join()
    assert (out == 2).all()
    return torch._C._cuda_hasPrimaryContext(0)


def test_a_call_leaves_no_context_on_another_gpu(job):
    torch = torch_for("cuda")
    if torch.cuda.device_count() < 2 or torch.version.hip:
        pytest.skip("this takes two NVIDIA GPUs")
    assert job(1, leaves_a_context_on_gpu_0) == [False]


def average_on_the_cpu(versions, wire):
    if wire is None:
        return sheaf.sum(versions, divisor=len(versions))
    sent = [sheaf.quantize(version, wire) for version in versions]
    return sheaf.dequantize(sheaf.sum(sent, divisor=len(sent), format=wire))


def check_collectives(rank, ranks, device):
    import torch

    import sheaf.torch

    versions = normal(6, ranks, ranks * 32 * 1001)
    for wire in [None, "mxint8", "mxfp4"]:
        wanted = average_on_the_cpu(versions, wire)
        for async_op in (False, True):
            tensor = torch.tensor(versions[rank], device=device)
            future = sheaf.torch.all_reduce(tensor, "avg", wire=wire, async_op=async_op)
            result = future.wait() if async_op else tensor
            assert result.cpu().numpy().tobytes() == wanted.tobytes(), (wire, async_op)

        # The gradient of the weights is the input.
        layer = torch.nn.Linear(versions.shape[1], 1, bias=False, device=device)
        model = torch.nn.parallel.DistributedDataParallel(layer)
        sheaf.torch.attach(model, wire=wire)
        model(torch.tensor(versions[rank], device=device)).backward()
        assert layer.weight.grad.cpu().numpy().tobytes() == wanted.tobytes(), wire

    piece = torch.empty(32 * 1001, device=device)
    sheaf.torch.reduce_scatter(piece, torch.tensor(versions[rank], device=device), "avg")
    wanted = average_on_the_cpu(versions, None).reshape(ranks, -1)[rank]
    return piece.cpu().numpy().tobytes() == wanted.tobytes()


@pytest.mark.parametrize(("backend", "device"), [("gloo", "cpu"), ("nccl", "cuda")])
def test_collectives_and_the_hook(job, backend, device):
    torch = torch_for(device)
    ranks = 2 if device == "cpu" else torch.cuda.device_count()
    assert job(ranks, check_collectives, device, backend=backend, timeout=30) == [True] * ranks
