"""What goes in and comes out: each framework, and each way to get an array wrong."""

import os
import pathlib
import subprocess
import sys
import threading
import tracemalloc
import types

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import reference
import torch
from reference import normal, same_bits

import sheaf


def test_the_package_is_of_the_librarys_version():
    assert sheaf.__version__ == sheaf.library_version


def test_numpy_is_all_that_it_needs():
    program = """
import sys
sys.modules.update(torch=None, ml_dtypes=None, jax=None)
import numpy, sheaf
print(sheaf.reduce(numpy.ones((3, 2))), sheaf.quantize(numpy.ones(3, "f"), "mxfp4").nbytes)
sheaf.sum(numpy.ones((3, 2), "f"), format="bfloat16")
"""
    environment = {name: v for name, v in os.environ.items() if name != "LD_LIBRARY_PATH"}
    ran = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True
    )
    assert ran.stdout == "[3. 3.] 3\n"
    assert "UnsupportedError: a NumPy array of bfloat16 needs the package ml_dtypes" in ran.stderr


@pytest.mark.parametrize(
    ("make", "kind"),
    [(np.asarray, np.ndarray), (torch.tensor, torch.Tensor), (jnp.asarray, jax.Array)],
)
def test_results_are_of_the_inputs_framework(make, kind):
    values = normal(0, 3, 2, 32)
    stack = make(values)
    quantized = sheaf.quantize(stack, "mxint8")
    results = [sheaf.reduce(stack), sheaf.reduce(list(stack)), sheaf.sum(stack)]
    for result in results:
        assert same_bits(result, values[0] + values[1] + values[2])
    results += [quantized.data, quantized.scales, sheaf.Code(3, 2).encode(stack)]
    results += [sheaf.dequantize(quantized, "bfloat16"), sheaf.reduce(stack[:, 0, 0])]
    assert all(isinstance(result, kind) for result in results)
    assert str(results[-2].dtype).endswith("bfloat16")


def test_pytorch_without_dlpacks_table_of_functions(monkeypatch):
    class Older(torch.Tensor):
        pass

    monkeypatch.setattr(torch.Tensor, "__dlpack_c_exchange_api__", None, raising=False)
    stack = torch.ones(3, 5, dtype=torch.bfloat16).as_subclass(Older)
    assert sheaf.sum(stack).tolist() == sheaf.reduce(stack, out=stack[0]).tolist() == [3] * 5


def test_each_jax_result_is_its_own():
    results = [sheaf.reduce(jnp.full(shape, 1.0 + i)) for shape in [(2,), (2, 3)] for i in (0, 1)]
    assert [result.max() for result in results] == [2, 4, 2, 4]
    assert jnp.zeros(()) == jnp.zeros(3).max() == 0


def test_frameworks_mix_on_the_cpu():
    out = torch.empty(2, dtype=torch.bfloat16)
    arrays = [np.ones(2, ml_dtypes.bfloat16), jnp.ones(2, jnp.bfloat16), out.new_ones(2)]
    assert sheaf.reduce(arrays, out=out) is out
    assert out.tolist() == [3, 3]


def test_any_buffer_or_dlpack_will_do():
    class Foreign:
        def __init__(self, array):
            self.__dlpack__ = array.__dlpack__

    assert sheaf.reduce([b"\1\2", bytearray(b"\3\4")]).tolist() == [4, 6]
    assert sheaf.reduce(Foreign(np.ones((2, 3), np.int16))).tolist() == [2, 2, 2]


def test_nothing_is_copied_or_kept():
    stack = np.ones((4, 1 << 18), ml_dtypes.bfloat16)
    out = np.empty(1 << 18, np.float32)
    references = sys.getrefcount(stack), sys.getrefcount(out)
    sheaf.sum(stack, out=out)
    tracemalloc.start()
    for _ in range(200):
        sheaf.sum(stack[::2], out=out)
        with pytest.raises(sheaf.InvalidArgumentError):
            sheaf.sum(stack, out=out[1:])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 18
    assert out[-1] == 2
    assert (sys.getrefcount(stack), sys.getrefcount(out)) == references


@pytest.mark.parametrize("call", [sheaf.reduce, sheaf.sum, sheaf.Code(4, 1).encode])
def test_the_gil_is_released(call):
    """With no switch on a timer, the other thread can run only while a call has let go."""
    stack = np.ones((4, 1 << 20), np.float32)
    out = np.empty((1, 1 << 20) if call.__name__ == "encode" else 1 << 20, np.float32)
    call(stack, out=out)
    gate, seen = threading.Lock(), []
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        with gate:
            other = threading.Thread(target=lambda: seen.append(gate.acquire()))
            other.start()
        for _ in range(5000):
            if not seen:
                call(stack, out=out)
        assert seen
    finally:
        sys.setswitchinterval(interval)
        other.join()


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("call", [sheaf.reduce, sheaf.sum])
@pytest.mark.parametrize(
    ("arrays", "out", "kind", "words"),
    [
        ([], None, ValueError, "arrays is empty"),
        (ones(0, 4), None, ValueError, "first axis that is not empty"),
        (ones(), None, ValueError, "first axis"),
        ([ones(4), ones(5)], None, ValueError, r"arrays\[1\] has shape \(5,\)"),
        ([ones(4), ones(2, 2)], None, ValueError, r"arrays\[1\] has shape \(2, 2\)"),
        ([ones(4), ones(8)[::2]], None, ValueError, r"arrays\[1\] is not contiguous"),
        ([ones(2, 2).T], None, ValueError, r"arrays\[0\] is not contiguous"),
        (ones(4, 2).T, None, ValueError, "arrays is not contiguous"),
        (ones(2, 4)[:, ::-1], None, ValueError, "arrays is not contiguous"),
        (torch.ones(2, 1).expand(2, 4), None, ValueError, "arrays is not contiguous"),
        ([ones(4), [1, 2, 3, 4]], None, TypeError, r"arrays\[1\] is of type list"),
        ([ones(4), (ones(4), "int32")], None, TypeError, r"arrays\[1\] is of type tuple"),
        ([ones(4), None], None, TypeError, r"arrays\[1\] is of type None"),
        ("text", None, TypeError, "arrays is of type str"),
        (ones(2, 4, dtype=object), None, TypeError, "array of numbers"),
        (ones(2, 4, dtype=bool), None, TypeError, "arrays has dtype bool"),
        (ones(2, 4, dtype=ml_dtypes.float8_e4m3fnuz), None, TypeError, "float8_e4m3fnuz"),
        (ones(2, 4, dtype=ml_dtypes.float8_e4m3), None, TypeError, "dtype float8_e4m3,"),
        (torch.ones(2, 4).to(torch.float8_e5m2fnuz), None, TypeError, "float8_e5m2fnuz"),
        (ones(2, 4, dtype=">f4"), None, ValueError, "byte order"),
        (np.ma.ones((2, 4), np.float32), None, ValueError, "masked"),
        (np.frombuffer(bytes(33), np.float32, 8, 1).reshape(2, 4), None, ValueError, "aligned"),
        (torch.ones(2, 4, requires_grad=True), None, ValueError, "requires grad"),
        (torch.ones(2, 1, dtype=torch.cfloat).conj().imag, None, ValueError, "lazy"),
        (torch.ones(2, 4).to_sparse(), None, ValueError, "no dense tensor"),
        (torch.ones(2, 4, device="meta"), None, ValueError, "meta"),
        (ones(2, 4), ones(5), ValueError, r"out has shape \(5,\)"),
        (ones(2, 4), ones(4, dtype=np.float64), TypeError, "out has dtype float64"),
        (ones(2, 4), ones(8)[::2], ValueError, "out is not contiguous"),
        (ones(2, 4), read_only(ones(4)), ValueError, "out is read-only"),
        (ones(2, 4), read_only(ones(4, dtype=ml_dtypes.bfloat16)), ValueError, "out is read-only"),
        (ones(2, 4), jnp.ones(4), ValueError, "out .* read-only"),
    ],
)
def test_a_wrong_array_is_named(call, arrays, out, kind, words):
    with pytest.raises(kind, match=words) as raised:
        call(arrays, out=out)
    assert isinstance(raised.value, sheaf.Error)
    assert out is None or (np.asarray(out) == 1).all()


@pytest.mark.parametrize("call", [sheaf.reduce, sheaf.sum])
def test_a_partial_overlap_has_the_librarys_message(call):
    block = ones(9)
    with pytest.raises(sheaf.InvalidArgumentError, match="overlaps"):
        call([block[:4], block[5:]], out=block[1:5])
    assert (block == 1).all()


def test_a_traced_jax_array_is_refused():
    with pytest.raises(sheaf.InvalidArgumentError, match="traced"):
        jax.jit(lambda stack: sheaf.reduce(stack))(jnp.ones((2, 4)))


def test_autograd_sees_a_write():
    weight, saved = torch.ones(4, requires_grad=True), torch.ones(4)
    loss = (weight * saved).sum()
    with torch.no_grad():
        sheaf.reduce([weight, weight], out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def manuals_program(index):
    page = (pathlib.Path(__file__).parents[2] / "docs/python.md").read_text()
    return page.split("```python\n")[1 + index].split("```")[0]


def test_the_manuals_trade_with_torchao_runs_on_a_stand_in(monkeypatch):
    def to_mx(values, dtype, block):
        data, scales, _ = reference.quantize(values.numpy(), "mxfp8_e4m3", "floor")
        return types.SimpleNamespace(
            shape=values.shape,
            qdata=torch.tensor(data).view(dtype).view(values.shape),
            scale=torch.tensor(scales).view(torch.float8_e8m0fnu).view(len(values), -1),
        )

    module = types.SimpleNamespace(MXTensor=types.SimpleNamespace(to_mx=to_mx))
    monkeypatch.setitem(sys.modules, "torchao.prototype.mx_formats.mx_tensor", module)
    names = {"sheaf": sheaf}
    exec(manuals_program(1), names)
    wanted = reference.rounded(names["values"].numpy(), "mxfp8_e4m3", "floor")
    back = names["back"]
    assert same_bits(sheaf.dequantize(names["ours"]), wanted)
    assert same_bits(back.qdata.float() * back.scale.float().repeat_interleave(32, 1), wanted)


def test_the_manuals_file_is_restored():
    names = {"sheaf": sheaf}
    exec(manuals_program(2), names)
    assert names["restored"] == names["content"]


def test_the_manuals_program_runs():
    names = {}
    exec(manuals_program(0), names)
    assert np.allclose(names["gradient"], names["shards"].mean(0), atol=0.02)
