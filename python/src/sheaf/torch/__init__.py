"""Reproducible collectives for `torch.distributed`.

Importing this registers the back end "sheaf". `attach` and `all_reduce` work on other back ends
too, and can compress what travels.
"""

from . import _backend
from ._attach import attach
from ._collectives import all_reduce, reduce_scatter
from ._hook import all_reduce_hook
from ._state import HookState
from ._totals import clip_grad_norm_, total

_backend.register()

__all__ = [
    "HookState",
    "all_reduce",
    "all_reduce_hook",
    "attach",
    "clip_grad_norm_",
    "reduce_scatter",
    "total",
]
