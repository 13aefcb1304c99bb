"""Arrays on a GPU. Sheaf's simulator stands in for the device, and a mock for CuPy."""

import contextlib
import ctypes
import os
import sys
import types

import numpy as np
import pytest
from reference import add, normal, rounded, same_bits

import sheaf

DRIVERS = os.environ.get("SHEAF_TEST_DRIVERS")
CUDA, VULKAN = 2, 7  # as DLPack numbers them

pytestmark = pytest.mark.skipif(DRIVERS is None, reason="scripts/check-python gives the simulator")


class OnDevice:
    """Host memory that says it is a device's. The simulator's kernels can reach it."""

    device = contextlib.nullcontext()

    def __init__(self, host, kind=CUDA, ordinal=1):
        self.host, self.dtype, self.where = host, host.dtype, (kind, ordinal)

    def __dlpack_device__(self):
        return self.where

    def __dlpack__(self, stream=None):
        capsule = self.host.__dlpack__()
        pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        (ctypes.c_int32 * 2).from_address(tensor + 8)[:] = self.where
        return capsule


ndarray = type("ndarray", (OnDevice,), {"__module__": "cupy"})


class Parameters(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("backend", ctypes.c_int),
        ("mode", ctypes.c_int),
        ("device", ctypes.c_int),
        ("stream", ctypes.c_void_p),
        ("rest", ctypes.c_uint64 * 2),
    )


class Stream:
    """One of device 1's, which a test can hold."""

    def __init__(self):
        self._library = ctypes.CDLL(f"libsheaf.so.{sheaf.__version__.split('.')[1]}")
        simulator = ctypes.CDLL(f"{DRIVERS}/libsimulator.so")
        self._handle, self._executor = ctypes.c_void_p(), ctypes.c_void_p()
        assert simulator._Z12simSetDevicei(1) == 0
        assert (
            simulator._Z24simStreamCreateWithFlagsPP9SimStreamj(ctypes.byref(self._handle), 1) == 0
        )
        assert simulator._Z12simSetDevicei(0) == 0
        self.ptr = self._handle.value
        parameters = Parameters(ctypes.sizeof(Parameters), 1, 0, 1, self._handle)
        self._call("executor_create", ctypes.byref(parameters), ctypes.byref(self._executor))

    def _call(self, name, *arguments):
        assert getattr(self._library, f"sheaf_{name}")(*arguments) == 0

    @contextlib.contextmanager
    def held(self):
        gate = ctypes.c_void_p()
        self._call("gate_create", self._executor, self._handle, ctypes.byref(gate))
        try:
            yield
        finally:
            self._call("gate_destroy", gate)
            self._call("sync", self._executor)


@pytest.fixture(scope="module")
def stream():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHEAF_CUDA_MODULE", f"{DRIVERS}/module_sim.so")
        patch.setenv("CUDA_MODULE_LOADING", "EAGER")  # for the gate
        patch.setenv("SHEAF_HIP_MODULE", f"{DRIVERS}/none.so")
        current = Stream()
        cupy = types.SimpleNamespace(
            empty=lambda shape, dtype: ndarray(np.zeros(shape, dtype)),
            cuda=types.SimpleNamespace(get_current_stream=lambda: current),
        )
        patch.setitem(sys.modules, "cupy", cupy)
        yield current


def test_work_goes_on_the_current_stream_and_is_not_waited_for(stream):
    values = normal(0, 2, 100)
    stack = ndarray(values)
    with stream.held():
        total = sheaf.reduce(stack)
        quantized = sheaf.quantize(total, "mxfp4")
        decoded = sheaf.dequantize(quantized)
        parity = sheaf.Code(2, 1).encode(stack)
        assert not any(array.host.any() for array in (total, quantized.data, decoded, parity))
    assert same_bits(decoded.host, rounded(values[0] + values[1], "mxfp4"))
    assert same_bits(parity.host, sheaf.Code(2, 1).encode(values))


@pytest.mark.parametrize("order", ["left_to_right", "tree"])
def test_a_long_sum_is_not_waited_for(stream, order):
    values, kept = normal(1, 300, 50), []
    with pytest.MonkeyPatch.context() as patch, stream.held():
        # A GPU's allocator would not reuse the scratch memory before the stream has passed.
        cupy, empty = sys.modules["cupy"], sys.modules["cupy"].empty
        patch.setattr(cupy, "empty", lambda *given: kept.append(empty(*given)) or kept[-1])
        total = sheaf.sum(ndarray(values), order=order)
        assert not total.host.any()
    assert same_bits(total.host, add(values, order))
    out = OnDevice(np.zeros(50, np.float32))
    assert same_bits(sheaf.sum(OnDevice(values), order=order, out=out).host, total.host)


def test_shards_are_split_checked_and_joined(stream):
    code, data = sheaf.Code(2, 2), np.arange(99, dtype=np.uint8)
    shards = code.split(ndarray(data))
    parity = code.encode(shards)
    assert code.join(shards, 99) == data.tobytes()
    stripe = np.concatenate([shards.host, parity.host])
    stripe[0] = 0
    assert code.join(code.reconstruct(ndarray(stripe), lost=[0]), 99) == data.tobytes()
    stripe[3, 5] ^= 1
    with pytest.raises(sheaf.UnrecoverableError, match="disagree"):
        code.reconstruct(ndarray(stripe), lost=[0])


def test_a_verdict_comes_back_to_the_host(stream):
    code, shards = sheaf.Code(2, 2), np.ones((4, 50), np.uint8)
    code.encode(shards[:2], out=shards[2:])
    assert code.verify(ndarray(shards))
    shards[1, 7] = 0
    assert code.locate(ndarray(shards)) == 1


def test_a_framework_with_no_stream_is_waited_for(stream):
    out = OnDevice(np.zeros(100_000, np.float32))
    sheaf.sum(OnDevice(np.ones((3, 100_000), np.float32)), out=out)
    assert (out.host == 3).all()


def test_a_wrong_device_is_named(stream):
    host = np.ones(4, np.float32)
    for arrays, kind, words in [
        ([ndarray(host), host], ValueError, r"arrays\[1\] is on device cpu, but .* on cuda:1"),
        ([ndarray(host), ndarray(host, ordinal=0)], ValueError, "is on device cuda:0"),
        ([ndarray(host), OnDevice(host)], ValueError, "different streams"),
        ([OnDevice(host, VULKAN)], ValueError, "DLPack type 7"),
        ([OnDevice(host)], ValueError, "give `out`"),
    ]:
        for call in (sheaf.reduce, sheaf.sum):
            with pytest.raises(kind, match=words):
                call(arrays)
    with pytest.raises(sheaf.DeviceError, match="hip"):
        sheaf.reduce([OnDevice(host, 10)], out=OnDevice(host, 10))
