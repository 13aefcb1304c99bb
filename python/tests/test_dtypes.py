"""NumPy's dtypes, strides and subclasses, other buffers, and JAX's special arrays."""

import ctypes
import os
import pickle
import subprocess
import sys

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from reference import add, normal, rounded, same_bits

import sheaf

NO_NUMBERS = [
    np.dtype([("key", "u1"), ("value", ">f8"), ("pair", "i2", 2)]),
    np.dtype([("key", "u1"), ("value", "f4")], align=True),
    *map(np.dtype, ["S1", "S5", "U3", "V7", "M8[ns]", "m8[s]", "g", "G", "?", ">f4", ">i2"]),
    *map(np.dtype, [ml_dtypes.float8_e4m3fnuz, ml_dtypes.int4, ml_dtypes.float4_e2m1fn]),
    np.dtype(ml_dtypes.bfloat16).newbyteorder(),
]


@pytest.mark.parametrize("dtype", NO_NUMBERS, ids=str)
def test_any_dtype_is_a_shard_but_is_not_added(dtype):
    code = sheaf.Code(3, 2)
    raw = np.random.default_rng(0).integers(0, 256, (5, 6 * dtype.itemsize), np.uint8)
    code.encode(raw[:3], out=raw[3:])
    whole, shards = raw.copy(), raw.view(dtype).reshape(5, 2, 3)
    for data in (shards[:3], list(shards[:3])):
        assert same_bits(code.encode(data), whole[3:])
    raw[1] = 0
    code.reconstruct(shards, lost=[1])
    assert same_bits(raw, whole)
    assert same_bits(code.reconstruct([None, *shards[1:]])[0], whole[0])
    with pytest.raises(sheaf.InvalidArgumentError, match="contiguous copy"):
        code.encode(shards[:3, :, ::2])
    with pytest.raises(sheaf.InvalidArgumentError, match="first axis"):
        code.encode(shards[0, 0, 0, ...])
    for call in (sheaf.reduce, sheaf.sum):
        for arrays in (shards, [shards[0, 0, 0, ...]]):
            with pytest.raises(sheaf.Error, match="dtype" if dtype.isnative else "byte order"):
                call(arrays)


@pytest.mark.parametrize("dtype", [object, [("a", "i4"), ("b", object)], np.dtypes.StringDType()])
def test_pointers_are_no_shard(dtype):
    with pytest.raises(sheaf.UnsupportedError, match="array of numbers"):
        sheaf.Code(2, 1).encode(np.zeros((2, 4), dtype))


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[::-1],
        lambda x: x[::-2, 3:40],
        lambda x: x[::-1, 0],
        lambda x: x[::-1, :0],
        lambda x: x[:, ::-1][:, :1],
        lambda x: np.broadcast_to(x[2], (3, 64)),
        lambda x: x.astype(ml_dtypes.bfloat16)[::-1],
    ],
)
def test_rows_may_lie_any_distance_apart(view):
    stack = view(normal(0, 7, 64))
    total = add(stack.astype(np.float32))
    assert same_bits(sheaf.sum(stack), total)
    assert same_bits(sheaf.reduce(stack), total.astype(stack.dtype))
    code = sheaf.Code(len(stack), 2)
    assert same_bits(code.encode(stack), code.encode(stack.copy()))


def test_reversed_rows_are_written_and_decoded():
    values = normal(1, 4, 64)
    stack = sheaf.quantize(values, "mxfp4")
    backwards = sheaf.Quantized("mxfp4", (4, 64), stack.data[::-1], stack.scales[::-1])
    assert same_bits(sheaf.sum(backwards), add(rounded(values, "mxfp4")[::-1]))
    code, parity = sheaf.Code(4, 2), np.zeros((2, 256), np.uint8)
    code.encode(values, out=parity[::-1])
    assert same_bits(parity[::-1], code.encode(values))


def test_unaligned_rows_are_shards_but_are_not_added():
    records = np.zeros(2, [("values", "f4", 4), ("tag", "u1")])
    records["values"] = normal(2, 2, 4)
    shifted = np.frombuffer(b"\0" + records["values"].tobytes(), "f4", 8, 1).reshape(2, 4)
    code = sheaf.Code(2, 1)
    for stack in (records["values"], shifted):
        assert same_bits(code.encode(stack), code.encode(stack.copy()))
        for call in (sheaf.reduce, sheaf.sum):
            with pytest.raises(sheaf.InvalidArgumentError, match=r"not aligned.* give a copy"):
                call(stack)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
def test_subclasses_scalars_and_unusual_spellings(tmp_path, dtype):
    plain = np.ones((2, 4), dtype)
    mapped = np.memmap(tmp_path / "file", dtype, "w+", shape=(2, 4))
    mapped[:] = 1
    annotated = plain.view(np.dtype(dtype, metadata={"unit": "m"}))
    unpickled = pickle.loads(pickle.dumps(plain))
    for stack in (np.asmatrix(plain), plain.view(np.recarray), mapped, annotated, unpickled):
        assert same_bits(sheaf.reduce(stack), plain[0] + plain[1])
    assert same_bits(sheaf.reduce(list(plain[0])), dtype(4))
    with pytest.raises(sheaf.InvalidArgumentError, match="read-only"):
        sheaf.reduce(plain[0], out=dtype(0))
    with pytest.raises(sheaf.UnsupportedError, match="datetime64"):
        sheaf.reduce([np.datetime64(1, "s")])


def test_buffers_of_ctypes():
    class Pair(ctypes.Structure):
        _fields_ = (("first", ctypes.c_uint16), ("second", ctypes.c_uint16))

    row = (ctypes.c_float * 2)(1, 2)
    assert sheaf.reduce([row, row], out=row) is row
    assert sheaf.reduce([row]).tolist() == [2, 4]
    pairs = (Pair * 2)((1, 2), (3, 4))
    assert sheaf.Code(1, 1).join([pairs], 8) == bytes(pairs)
    with pytest.raises(sheaf.InvalidArgumentError, match="byte order"):
        sheaf.reduce([(ctypes.c_float.__ctype_be__ * 2)(1, 2)])


def test_a_released_buffer_is_refused():
    with memoryview(b"ab") as view:
        pass
    with pytest.raises(sheaf.InvalidArgumentError, match="released"):
        sheaf.reduce([view])


def test_jax_arrays_with_no_plain_values_are_refused():
    deleted = jnp.ones((2, 4))
    deleted.delete()
    with pytest.raises(sheaf.InvalidArgumentError, match=r"deleted .* live array"):
        sheaf.reduce(deleted)
    with pytest.raises(sheaf.InvalidArgumentError, match="weights"):
        sheaf.sum(np.ones((2, 4), np.float32), weights=deleted)
    for stack in (jax.random.split(jax.random.key(0)), jnp.ones((2, 4), jnp.int4)):
        with pytest.raises(sheaf.Error, match=r"arrays .* convert it"):
            sheaf.reduce(stack)
    with pytest.raises(sheaf.InvalidArgumentError, match="pure_callback"):
        jax.vmap(sheaf.reduce)(jnp.ones((2, 2, 4)))


def test_a_sharded_jax_array_is_refused():
    program = """
import jax, numpy, sheaf
mesh = jax.sharding.Mesh(jax.devices("cpu"), ["x"])
for spec in jax.P("x"), jax.P():
    stack = jax.device_put(numpy.ones((4, 2), "f"), jax.NamedSharding(mesh, spec))
    try:
        sheaf.reduce(stack)
    except sheaf.InvalidArgumentError as error:
        print("addressable_shards" in str(error), sheaf.reduce(stack.addressable_shards[1].data))
"""
    environment = {**os.environ, "JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    ran = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True
    )
    assert ran.stdout == "True [2. 2.]\nTrue [4. 4.]\n", ran.stderr
