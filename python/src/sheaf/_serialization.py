"""Lets a plain `torch.load` read Sheaf's objects, with no import of PyTorch by Sheaf."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._frameworks import numpy_dtype


def array_from_bytes(content: bytearray, dtype: str, shape: tuple[int, ...]) -> NDArray[Any]:
    """Saved files refer to this function by its module and name."""
    return np.frombuffer(content, numpy_dtype(dtype)).reshape(shape)


@dataclass(frozen=True)
class ArrayAsBytes:
    """Unpickles as the array. `torch.load` refuses the form that NumPy itself writes."""

    array: NDArray[Any]

    def __reduce__(self) -> tuple[Any, ...]:
        array = self.array
        return array_from_bytes, (bytearray(array.tobytes()), array.dtype.name, array.shape)


class _TorchImportWatcher:
    """A finder that finds nothing. PyTorch imports many modules after `torch.serialization`."""

    def __init__(self, safe_globals: Sequence[Callable[..., Any]]) -> None:
        self.pending = list(safe_globals)

    def register(self) -> None:
        module = sys.modules.get("torch.serialization")
        if self.pending and module is not None and "add_safe_globals" in vars(module):
            safe_globals, self.pending = self.pending, []
            module.add_safe_globals(safe_globals)

    # It stays on the list afterwards: the import in progress would skip a finder if it left.
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        self.register()


def allow_in_torch_load(*classes: type) -> None:
    """Put the classes on PyTorch's list of safe globals, now or when it is imported."""
    watcher = _TorchImportWatcher([*classes, array_from_bytes])
    watcher.register()
    if watcher.pending:
        sys.meta_path.insert(0, watcher)
