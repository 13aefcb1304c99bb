"""Sheaf's allreduces against Gloo's own. `run` starts this on one machine, or on two stand-ins.

usage: allreduce.py within | across | bytes
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import torch.distributed as dist
from race import race

import sheaf.torch

WIRES: tuple[sheaf.Format | None, ...] = (None, "bfloat16", "mxint8", "mxfp4")


def show(line: str) -> None:
    if dist.get_rank() == 0:
        print(line, flush=True)


def against_gloo(
    title: str,
    ours: Callable[[torch.Tensor], object],
    size: int,
    dtype: torch.dtype = torch.float32,
    turns: int = 15,
) -> None:
    values = torch.randn(size // dtype.itemsize).to(dtype)
    tensor = values.clone()

    def reset() -> None:
        tensor.copy_(values)
        dist.barrier()

    stock = {"Gloo": partial(dist.all_reduce, tensor)}
    repeats = 20 if size <= 1 << 20 else 1
    show(race(f"{title}, {size} bytes", partial(ours, tensor), stock, repeats, reset, turns))


def within() -> None:
    on_sheaf = partial(dist.all_reduce, group=dist.new_group(backend="sheaf"))
    against_gloo("the back end, bfloat16", on_sheaf, 8 << 10, torch.bfloat16)
    for size in (1 << 20, 32 << 20):
        against_gloo("the back end", on_sheaf, size)
    for size in (4, 4 << 10, 64 << 10, 1 << 20, 8 << 20, 64 << 20):
        against_gloo("all_reduce", sheaf.torch.all_reduce, size)
    for size in (4 << 10, 1 << 20, 32 << 20):
        against_gloo("all_reduce as mxint8", partial(sheaf.torch.all_reduce, wire="mxint8"), size)


def across() -> None:
    for wire in WIRES:
        ours = partial(sheaf.torch.all_reduce, wire=wire)
        against_gloo(f"all_reduce as {wire}, at 1 Gbit/s", ours, 24 << 20, turns=5)


def link_bytes() -> int:
    """In both directions. Ranks of one machine reach each other over its loopback."""
    dist.barrier()
    line = next(line for line in Path("/proc/net/dev").read_text().splitlines() if "cable:" in line)
    counts = line.partition(":")[2].split()
    dist.barrier()
    return int(counts[0]) + int(counts[8])


def count_bytes() -> None:
    tensor = torch.randn(6 << 20)

    def crossing(reduce: Callable[[torch.Tensor], object]) -> int:
        reduce(torch.ones(1))
        before = link_bytes()
        reduce(tensor)
        return link_bytes() - before

    ring = crossing(dist.all_reduce)
    show(f"bytes of Gloo's ring between the machines: {ring / tensor.nbytes:.2f} times the tensor")
    for flat in (False, True):
        ours = crossing(partial(sheaf.torch.all_reduce, wire="mxint8", flat=flat))
        show(f"bytes as mxint8 with flat={flat}, over the ring's: {ours / ring:.3f}")


if __name__ == "__main__":
    torch.set_num_threads(1)
    dist.init_process_group("gloo")
    {"within": within, "across": across, "bytes": count_bytes}[sys.argv[1]]()
    dist.destroy_process_group()
