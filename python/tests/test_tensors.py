"""PyTorch's subclasses, transforms and modes. Each gives the right sum, or says what to do."""

import contextlib
import time

import numpy as np
import pytest
import torch
import torch.distributed as dist
from torch._subclasses import FakeTensorMode
from torch._subclasses.functional_tensor import FunctionalTensor, FunctionalTensorMode
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode

import sheaf
import sheaf.torch

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")

CODE = sheaf.Code(1, 1)


def uses(tensor):
    """A call for each place that a tensor of shape (4,) can go."""
    four, byte = np.ones(4, np.float32), np.ones(1, np.uint8)
    return [
        lambda: sheaf.reduce(tensor),
        lambda: sheaf.reduce([four, tensor]),
        lambda: sheaf.reduce([four], out=tensor),
        lambda: sheaf.sum([tensor, tensor]),
        lambda: sheaf.sum([four], addend=tensor),
        lambda: sheaf.sum([four], out=[tensor]),
        lambda: sheaf.sum([four] * 4, weights=tensor),
        lambda: sheaf.sum([four], weights=[tensor]),
        lambda: sheaf.sum([four], divisor=tensor),
        lambda: sheaf.quantize(tensor, "mxint8"),
        lambda: CODE.encode([tensor]),
        lambda: CODE.reconstruct([None, tensor]),
        lambda: CODE.reconstruct([byte, byte], lost=tensor),
        lambda: CODE.split(tensor),
    ]


def assert_refused(tensor, words):
    for call in uses(tensor):
        with pytest.raises(sheaf.InvalidArgumentError, match=words):
            call()
    with pytest.raises(sheaf.UnsupportedError, match="order is an array"):
        sheaf.sum([np.ones(1, np.float32)], order=tensor)


def rows():
    return torch.ones(2, 4)


def with_storage_of(size, row):
    tensor = rows()[row]
    tensor.untyped_storage().resize_(size)
    return tensor


def fake():
    with FakeTensorMode():
        return rows()[1]


def functional():
    row = rows()[1]
    with FunctionalTensorMode():
        return FunctionalTensor.to_functional(row)


WITH_NO_MEMORY = {
    "freed": (lambda: with_storage_of(0, 0), "allocate it again"),
    "a slice of freed": (lambda: with_storage_of(0, 1), "allocate it again"),
    "a byte short": (lambda: with_storage_of(31, 1), "allocate it again"),
    "beyond its storage": (lambda: with_storage_of(8, 1), "allocate it again"),
    "meta": (lambda: rows().to("meta")[1], "device meta; give"),
    "fake": (fake, "FakeTensor .* real tensors"),
    "functional": (functional, "FunctionalTensor .* real tensors"),
    "functionalized": (lambda: torch._to_functional_tensor(rows())[1], "outside of the transform"),
    "zero": (lambda: torch._efficientzerotensor(2, 4)[1], "clone"),
    "wrapper": (lambda: TwoTensor(rows(), rows())[1], "TwoTensor .* plain tensor"),
    "masked": (lambda: torch.masked.masked_tensor(rows(), rows() > 0), "to_tensor"),
    "nested": (lambda: torch.nested.nested_tensor(list(rows())), "unbind"),
    "jagged": (lambda: torch.nested.nested_tensor([rows()], layout=torch.jagged), "unbind"),
    "coo": (lambda: rows().to_sparse(), "to_dense"),
    "csr": (lambda: rows().to_sparse_csr(), "to_dense"),
    "mkldnn": (lambda: rows().to_mkldnn(), "to_dense"),
    "quantised": (lambda: torch.quantize_per_tensor(rows(), 0.5, 3, torch.quint8), "dequantize"),
    "lazy": (lambda: torch.nn.UninitializedBuffer(), "lazy module"),
    "negated": (lambda: torch._neg_view(rows()[1]), "resolve_neg"),
    "conjugate": (lambda: rows()[1].cfloat().conj(), "resolve_conj"),
}


@pytest.mark.parametrize("kind", WITH_NO_MEMORY)
def test_a_tensor_whose_values_are_not_in_memory_is_refused(kind):
    make, words = WITH_NO_MEMORY[kind]
    assert_refused(make(), words)


def test_the_same_holds_without_dlpacks_table_of_functions(monkeypatch):
    class Older(torch.Tensor):
        pass

    monkeypatch.setattr(torch.Tensor, "__dlpack_c_exchange_api__", None, raising=False)
    freed = rows().as_subclass(Older)[1]
    freed.untyped_storage().resize_(0)
    assert_refused(freed, "allocate it again")
    assert_refused(rows().to("meta").as_subclass(Older), "device meta")


def test_the_parts_of_a_quantized_are_checked_too():
    quantized = sheaf.quantize(torch.ones(2, 64), "mxint8")
    quantized.scales.untyped_storage().resize_(3)
    with pytest.raises(sheaf.InvalidArgumentError, match=r"arrays\.scales .* allocate it again"):
        sheaf.sum(quantized)


def test_storage_need_hold_only_the_view():
    assert sheaf.reduce([with_storage_of(16, 0)] * 2).tolist() == [2] * 4
    assert sheaf.reduce(rows()[1].expand(5, 4)).tolist() == [5] * 4
    assert sheaf.reduce([with_storage_of(0, 1)[:0]]).shape == (0,)


def test_an_expanded_output_is_refused():
    out = torch.zeros(1, dtype=torch.uint8)
    with pytest.raises(sheaf.InvalidArgumentError, match="contiguous copy"):
        sheaf.reduce(rows().byte(), out=out.expand(4))
    with pytest.raises(sheaf.InvalidArgumentError, match="overlap"):
        sheaf.Code(1, 2).encode([b"a"], out=out.expand(2, 1))
    assert out == 0


def test_a_write_leaves_a_lazy_clone_alone():
    original = rows()
    clone = torch._lazy_clone(original)
    sheaf.reduce(list(clone), out=clone[0])
    assert (original[0, 0], clone[0, 0]) == (1, 2)


@pytest.mark.parametrize("dtype", [torch.uint4, torch.int2])
def test_a_narrow_integer_does_not_pass_for_a_byte(dtype):
    stack = torch.full((2, 4), 1, dtype=torch.uint8).view(dtype)
    with pytest.raises(sheaf.UnsupportedError, match=str(dtype).removeprefix("torch.")):
        sheaf.reduce(stack)
    assert CODE.join(stack, 4) == b"\1" * 4


@pytest.mark.parametrize(
    "transform",
    [
        lambda f: torch.func.vmap(f)(rows()),
        lambda f: torch.func.grad(f)(torch.ones(4)),
        lambda f: torch.func.jvp(f, (torch.ones(4),), (torch.ones(4),)),
        lambda f: torch.func.functionalize(f)(torch.ones(4)),
    ],
)
def test_a_transforms_tensors_are_refused(transform):
    def function(tensor):
        assert_refused(tensor, "outside of the transform")
        assert_refused(tensor.detach()[1:], "outside of the transform")
        return tensor.sum()

    transform(function)


@pytest.mark.parametrize("mode", [contextlib.nullcontext, torch.no_grad])
def test_a_tangent_is_not_dropped(mode):
    with forward_ad.dual_level(), mode():
        dual = forward_ad.make_dual(torch.ones(4), torch.ones(4))
        assert_refused(dual, "tangent")
        assert sheaf.sum([dual.detach(), torch.ones(4)]).tolist() == [2] * 4


class Calls(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, tensor):
        return self.function(tensor)


def under_fake_mode(function, tensor):
    with FakeTensorMode(allow_non_fake_inputs=True):
        function(tensor)


@pytest.mark.parametrize(
    "trace",
    [
        lambda f, tensor: torch.jit.trace(f, tensor, check_trace=False),
        lambda f, tensor: make_fx(f)(tensor),
        lambda f, tensor: make_fx(f, pre_dispatch=True)(tensor),
        lambda f, tensor: make_fx(f, tracing_mode="symbolic", _allow_non_fake_inputs=True)(tensor),
        lambda f, tensor: torch.export.export(Calls(f), (tensor,), strict=False),
        under_fake_mode,
    ],
)
def test_a_trace_is_refused(trace):
    captured = torch.ones(4)

    def function(tensor):
        for each in (tensor, captured):
            assert_refused(each, "real tensors")
        return sheaf.sum([tensor, tensor])

    with pytest.raises(sheaf.InvalidArgumentError, match="real tensors"):
        trace(function, torch.ones(4))


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
def test_a_compiled_function_runs_the_call_each_time(backend):
    def function(tensor):
        total = sheaf.sum([tensor + 0, tensor])
        sheaf.reduce([total, total], out=total)
        return sheaf.dequantize(sheaf.quantize(total / 2, "mxint8")) + 0

    compiled = torch.compile(function, backend=backend)
    results = [compiled(torch.full((32,), value)) for value in (1.0, 5.0)]
    assert [result.unique().tolist() for result in results] == [[2], [10]]


def test_a_custom_operator_can_be_traced():
    @torch.library.custom_op("sheaf_test::twice", mutates_args=())
    def twice(tensor: torch.Tensor) -> torch.Tensor:
        return sheaf.sum([tensor, tensor])

    twice.register_fake(torch.empty_like)
    for traced in (
        make_fx(lambda tensor: twice(tensor))(torch.ones(4)),
        torch.jit.trace(lambda tensor: twice(tensor), torch.ones(4)),
        torch.compile(lambda tensor: twice(tensor), backend="aot_eager", fullgraph=True),
    ):
        assert traced(torch.full((4,), 5.0)).tolist() == [10] * 4


@pytest.mark.parametrize(
    "mode",
    [torch.inference_mode, lambda: FlopCounterMode(display=False), lambda: torch.device("meta")],
)
def test_a_mode_that_runs_eagerly_changes_nothing(mode):
    stack = rows()
    with mode():
        total = sheaf.sum(stack)
        sheaf.reduce([total, total], out=total)
        quantized = sheaf.quantize(total, "mxfp4")
    assert sheaf.dequantize(quantized).tolist() == total.tolist() == [4] * 4


@pytest.mark.parametrize(
    "spoil",
    [
        lambda made: TwoTensor(made, made),
        lambda made: made[:1],
        lambda made: with_storage_of(0, 1),
        lambda made: made.half(),
    ],
)
def test_a_result_that_a_mode_replaces_is_refused(spoil):
    class Replaces(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            return spoil(func(*args, **(kwargs or {})))

    stack = rows()
    for call in (sheaf.reduce, sheaf.sum):
        with pytest.raises(sheaf.Error, match="the result"), Replaces():
            call(stack)


def distributed_tensors(rank, ranks):
    from torch.distributed._functional_collectives import AsyncCollectiveTensor, all_reduce
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.tensor import Replicate, distribute_tensor
    from torch.distributed.tensor.parallel import RowwiseParallel, parallelize_module

    mesh = init_device_mesh("cpu", (ranks,))
    row = distribute_tensor(rows(), mesh, [Replicate()])[1]
    assert_refused(row, "DTensor .* to_local")
    for tensor, words in [(row, "to_local"), (with_storage_of(0, 1), "allocate it again")]:
        with pytest.raises(sheaf.InvalidArgumentError, match=words):
            sheaf.torch.all_reduce(tensor)
    with pytest.raises(sheaf.InvalidArgumentError, match="real tensors"):
        make_fx(lambda tensor: sheaf.torch.all_reduce(tensor))(rows())

    layer = torch.nn.Linear(4, 4, bias=False)
    torch.nn.init.ones_(layer.weight)
    layer = parallelize_module(layer, mesh, RowwiseParallel())
    with pytest.raises(sheaf.InvalidArgumentError, match="requires grad"):
        sheaf.sum(layer(torch.ones(3, 4 // ranks)))
    with torch.no_grad():
        output = layer(torch.ones(3, 4 // ranks))
        assert isinstance(output, AsyncCollectiveTensor)
        assert sheaf.sum(output[1:]).tolist() == [8] * 4

    # Rank 1 joins this collective late, so a call that did not wait would read rank 0's own ones.
    if rank == 1:
        time.sleep(0.3)
    pending = all_reduce(rows(), "sum", dist.group.WORLD)
    assert sheaf.reduce([pending, pending], out=pending) is pending
    sheaf.torch.all_reduce(pending)
    return pending.tolist()


def test_distributed_tensors(job):
    assert job(2, distributed_tensors) == [[[8] * 4] * 2] * 2
