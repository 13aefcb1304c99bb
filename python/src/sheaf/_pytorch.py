"""The slow side of the native module's checks of tensors: why one is refused, and what to do."""

from collections.abc import Callable

import torch
from torch import Tensor

# The public function is slower. In early releases, both take one tensor and not a tuple.
increment_versions: Callable[[tuple[Tensor]], None] = (
    torch._C._increment_version
    if torch.__version__ >= "2.10"
    else lambda tensors: torch.autograd.graph.increment_version(*tensors)
)

_RUN_EAGERLY = "call Sheaf on real tensors, outside of it, or from a torch.library.custom_op"

# By the name of the class or a base, since importing those would take seconds.
_WRAPPER_ADVICE = {
    "DTensor": "give its to_local() for this rank's part, or its full_tensor()",
    "FakeTensor": f"it stands for a tensor in a trace; {_RUN_EAGERLY}",
    "FunctionalTensor": f"it stands for a tensor in a trace; {_RUN_EAGERLY}",
    "MaskedTensor": "give its to_tensor(value)",
    "MXTensor": "wrap its qdata and scale in a sheaf.Quantized",
    "NestedTensor": "give its values(), or the tensors of its unbind()",
}


def explain_wrapper(tensor_type: type) -> str:
    """For a subclass with __torch_dispatch__, whose memory, if it has any, is not its values."""
    known = (_WRAPPER_ADVICE.get(base.__name__) for base in tensor_type.__mro__)
    advice = next(filter(None, known), "give a plain tensor with its values")
    return f"a tensor of type {tensor_type.__name__} has no memory of its own; {advice}"


def explain_no_memory(tensor: Tensor) -> str:
    if torch.nn.parameter.is_lazy(tensor):
        return "it is uninitialised; run its lazy module once"
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor) or torch._is_functional_tensor(
        tensor
    ):
        return (
            "a transform such as vmap, grad or functionalize has wrapped it, and it has no memory "
            "of its own; call Sheaf outside of the transform"
        )
    if tensor.is_nested:
        return "it is no dense tensor, but nested; give the tensors of its unbind()"
    if tensor.layout != torch.strided:
        return f"it is no dense tensor, but {tensor.layout}; give its to_dense()"
    if tensor.is_quantized:
        return "it has one of PyTorch's quantised dtypes; give its dequantize() or int_repr()"
    if tensor.device.type not in ("cpu", "cuda"):
        return f"it is on the device {tensor.device}; give a tensor on the CPU, CUDA or HIP"
    if tensor._is_zerotensor():
        return "it is a zero tensor, which has no memory; give its clone()"
    if str(tensor.dtype).startswith("torch.bits"):
        return f"DLPack cannot carry {tensor.dtype}; give its view(torch.uint8)"
    return (
        "its storage does not hold all of its elements, as when FSDP or resize_ has freed it; "
        "gather or allocate it again first"
    )


def explain_tracing() -> str | None:
    """None if the modes that are on run each operation for real, as a counter of flops does."""
    keys = torch._C._TorchDispatchModeKey
    if torch._C._is_tracing():
        tracer = "torch.jit.trace"
    elif torch._C._get_dispatch_mode(keys.FAKE) is not None:
        tracer = "FakeTensorMode"
    elif (
        torch._C._get_dispatch_mode(keys.PROXY) is not None
        or torch._C._get_dispatch_mode(keys.FUNCTIONAL) is not None
        or torch._C._dispatch_tls_is_dispatch_key_included(torch._C.DispatchKey.PreDispatch)
    ):
        tracer = "a trace by make_fx or torch.export"
    else:
        return None
    return f"{tracer} is on, and cannot record what Sheaf does; {_RUN_EAGERLY}"
