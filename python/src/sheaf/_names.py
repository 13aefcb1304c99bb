"""Names for other packages' objects, where an argument or a message needs one."""

import reprlib
import sys

import numpy as np


def dtype_name(dtype: object) -> str | None:
    """The name of a dtype of PyTorch, NumPy, ml_dtypes or JAX, or None for anything else."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(dtype, torch.dtype):
        return str(dtype).removeprefix("torch.")
    if not isinstance(dtype, np.dtype | type):
        return None
    try:
        known = np.dtype(dtype)
    except (TypeError, ValueError):
        return None
    return str(known.type.__name__) if known.isnative else None


def op_name(op: object) -> object:
    """Sheaf's name for a ReduceOp of torch.distributed. Anything else is unchanged."""
    reduce_op = getattr(sys.modules.get("torch.distributed"), "ReduceOp", None)
    if reduce_op is None or not isinstance(op, reduce_op | reduce_op.RedOpType):
        return op
    name = getattr(op, "op", op).name.lower()
    return "prod" if name == "product" else name


class _BriefRepr(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxother = 60

    def repr_instance(self, x: object, level: int) -> str:
        # Printing a tensor whose storage was freed would crash.
        if not isinstance(x, type) and hasattr(x, "__dlpack__"):
            return f"an array of type {type(x).__name__}"
        return super().repr_instance(x, level)


brief_repr = _BriefRepr().repr
