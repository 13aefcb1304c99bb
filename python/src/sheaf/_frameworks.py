"""What DLPack leaves to each framework: new arrays, the current stream, and what is safe to share.

The native module calls these. A framework is imported only once one of its arrays is seen.
"""

import functools
import sys
from typing import Any

import numpy as np

from ._errors import InvalidArgumentError, UnsupportedError
from ._types import Array

Shape = tuple[int, ...]

_DLPACK_CPU = 1


@functools.cache
def numpy_dtype(name: str) -> np.dtype[Any]:
    if hasattr(np, name):
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise UnsupportedError(f"a NumPy array of {name} needs the package ml_dtypes") from None
    scalar_type: type[np.generic] = getattr(ml_dtypes, name)
    return np.dtype(scalar_type)


@functools.cache
def _ml_dtypes_name(scalar_type: type) -> str | None:
    return scalar_type.__name__ if scalar_type.__module__ == "ml_dtypes" else None


class Framework:
    """Any object with DLPack or the buffer protocol. Its results are NumPy arrays."""

    is_torch = False
    # DLPack's table of C functions. If there is one, it takes the place of `export`.
    exchange_table: object = None

    def export(self, array: Array, is_written: bool) -> object:
        """What to read through DLPack, or None. An exception says why the array cannot be used."""
        if type(array) in (bytes, bytearray) or hasattr(array, "__dlpack__"):
            return array
        try:
            return memoryview(array)  # which fills in the strides that ctypes leaves NULL
        except TypeError:
            return None

    def export_bytes(self, array: Array) -> object:
        """If DLPack cannot carry the elements: their bytes on one more axis, and their dtype."""
        try:
            plain = np.asarray(
                array if isinstance(array, np.ndarray | np.generic) else memoryview(array)
            )
        except (TypeError, ValueError):
            return None
        if plain.dtype.hasobject:
            return None
        return plain[..., np.newaxis].view(np.uint8), plain.dtype

    def empty(self, like: Array, shape: Shape, dtype: str) -> Array:
        """A new array on the device of `like`."""
        if hasattr(like, "__dlpack_device__") and like.__dlpack_device__()[0] != _DLPACK_CPU:
            raise InvalidArgumentError(
                f"Sheaf cannot make a {type(like).__name__} on a GPU; give `out` for the result"
            )
        return np.empty(shape, numpy_dtype(dtype))

    def stream(self, array: Array) -> int | None:
        """For an array on a GPU. With None, a call takes the default stream and waits for it."""
        return None


class NumPy(Framework):
    def export(self, array: Array, is_written: bool) -> object:
        dtype = array.dtype
        if dtype.isbuiltin == 1:
            return array
        if not dtype.isnative:
            return None
        name = _ml_dtypes_name(dtype.type)  # DLPack cannot carry those
        return array if name is None else (np.asarray(array).view(f"u{dtype.itemsize}"), name)

    def empty(self, like: Array, shape: Shape, dtype: str) -> Array:
        return np.empty(shape, numpy_dtype(dtype))


class NumPyScalar(NumPy):
    """As a buffer, a scalar such as a datetime64 would pass for an array of uint8."""

    def export(self, array: Array, is_written: bool) -> object:
        if is_written:
            raise BufferError("it is a NumPy scalar, and so is read-only; give an array")
        return super().export(np.asarray(array), is_written)


class MaskedNumPy(NumPy):
    def export(self, array: Array, is_written: bool) -> object:
        raise BufferError(
            "it is a masked array, and Sheaf would ignore the mask; give its filled()"
        )


class PyTorch(Framework):
    """The native module checks tensors, and makes new ones."""

    is_torch = True

    def __init__(self) -> None:
        import torch

        from . import _pytorch

        self._torch = torch
        self._explanations = _pytorch
        self.exchange_table = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)

    def export(self, array: Array, is_written: bool) -> object:
        """For releases before 2.10. Tensor.__dlpack__ would make the default stream wait."""
        try:
            return self._torch.utils.dlpack.to_dlpack(array)  # type: ignore[attr-defined]
        except (RuntimeError, BufferError):
            raise BufferError(self._explanations.explain_no_memory(array)) from None

    def stream(self, array: Array) -> int:
        return int(self._torch.cuda.current_stream(array.device).cuda_stream)


class TensorWrapper(PyTorch):
    """A subclass with its own __torch_dispatch__."""

    def unwrap(self, array: Array) -> Array:
        """The tensor whose memory has this one's values."""
        raise BufferError(self._explanations.explain_wrapper(type(array)))


class AsyncCollective(TensorWrapper):
    def unwrap(self, array: Array) -> Array:
        return array.trigger_wait()


class CuPy(Framework):
    def __init__(self) -> None:
        import cupy

        self._cupy = cupy

    def export(self, array: Array, is_written: bool) -> object:
        return array.__dlpack__(stream=-1)  # no wait, since the work goes on CuPy's own stream

    def empty(self, like: Array, shape: Shape, dtype: str) -> Array:
        with like.device:
            return self._cupy.empty(shape, numpy_dtype(dtype))

    def stream(self, array: Array) -> int:
        with array.device:
            return int(self._cupy.cuda.get_current_stream().ptr)


class Jax(Framework):
    def __init__(self) -> None:
        import jax

        self._jax = jax

    def export(self, array: Array, is_written: bool) -> object:
        if is_written:
            raise BufferError("it is a JAX array, and so is read-only; leave out `out`")
        if isinstance(array, self._jax.core.Tracer):
            raise BufferError(
                "it is being traced by JAX, and has no values yet; call Sheaf outside of jit, "
                "vmap and grad, or through jax.pure_callback"
            )
        if array.is_deleted():
            raise BufferError("it has been deleted or donated; give a live array")
        if len(array.sharding.device_set) > 1:
            raise BufferError(
                "it is sharded or replicated over several devices; move it to one with "
                "jax.device_put, or give the data of each of its addressable_shards"
            )
        try:
            return array.__dlpack__()
        except (AttributeError, RuntimeError) as error:
            raise BufferError(
                f"JAX cannot share it; if its dtype, {array.dtype}, is the cause, convert it to a "
                f"standard one. JAX says: {error}"
            ) from None

    def export_bytes(self, array: Array) -> object:
        return None

    def empty(self, like: Array, shape: Shape, dtype: str) -> Array:
        # Sheaf fills this before anything else can see it.
        return self._jax.numpy.zeros(shape, dtype, device=like.device)


def _framework_of_tensor(tensor_type: Any, names: set[str]) -> PyTorch:
    if tensor_type.__torch_dispatch__ is sys.modules["torch"].Tensor.__torch_dispatch__:
        return PyTorch()
    return AsyncCollective() if "AsyncCollectiveTensor" in names else TensorWrapper()


def framework_of(array_type: type) -> Framework:
    if issubclass(array_type, np.ndarray):
        return MaskedNumPy() if issubclass(array_type, np.ma.MaskedArray) else NumPy()
    if issubclass(array_type, np.generic) and not issubclass(array_type, bytes):
        return NumPyScalar()
    packages = {base.__module__.partition(".")[0] for base in array_type.__mro__}
    names = {base.__name__ for base in array_type.__mro__}
    if "torch" in packages and "Tensor" in names:
        return _framework_of_tensor(array_type, names)
    if "cupy" in packages and "ndarray" in names:
        return CuPy()
    return Jax() if packages & {"jax", "jaxlib"} else Framework()
