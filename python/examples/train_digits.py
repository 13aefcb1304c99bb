"""Train a small network under DistributedDataParallel, on the digits that scikit-learn ships.

torchrun --nproc-per-node 4 train_digits.py --wire mxint8
"""

import argparse
import hashlib
from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from sklearn.datasets import load_digits
from torch import nn
from torch.nn.parallel import DistributedDataParallel

import sheaf.torch

TRAINING_IMAGES = 1280
BATCH = 128


class Result(NamedTuple):
    accuracy: float  # in percent, on the images that training never saw
    weights: str  # a hash of their bits


def train(options: dict[str, Any] | None, bucket_mib: float = 25, epochs: int = 15) -> Result:
    """`options` are those of `attach`. With None, DDP does its own allreduce."""
    torch.manual_seed(0)
    pixels, digits = load_digits(return_X_y=True)
    shuffle = torch.randperm(len(digits))
    images = torch.tensor(pixels, dtype=torch.float32)[shuffle] / 16
    labels = torch.tensor(digits)[shuffle]

    network = nn.Sequential(
        nn.Linear(64, 200), nn.ReLU(), nn.Linear(200, 200), nn.ReLU(), nn.Linear(200, 10)
    )
    model = DistributedDataParallel(network, bucket_cap_mb=bucket_mib)
    if options is not None:
        sheaf.torch.attach(model, **options)

    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    for _ in range(epochs):
        for batch in torch.randperm(TRAINING_IMAGES).split(BATCH):  # type: ignore[no-untyped-call]
            own = batch[dist.get_rank() :: dist.get_world_size()]
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(images[own]), labels[own])
            loss.backward()  # type: ignore[no-untyped-call]
            optimizer.step()

    with torch.no_grad():
        is_right = network(images[TRAINING_IMAGES:]).argmax(1) == labels[TRAINING_IMAGES:]
        weights = nn.utils.parameters_to_vector(network.parameters()).numpy().tobytes()
    return Result(100 * is_right.float().mean().item(), hashlib.sha256(weights).hexdigest()[:16])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wire", help="the format that travels; by default, float32")
    parser.add_argument("--error-feedback", action="store_true")
    parser.add_argument("--bucket-mib", type=float, default=25)
    parser.add_argument("--stock", action="store_true", help="leave the allreduce to DDP")
    options = parser.parse_args()
    for_sheaf = {"wire": options.wire, "error_feedback": options.error_feedback}

    dist.init_process_group("gloo")
    result = train(None if options.stock else for_sheaf, options.bucket_mib)
    if dist.get_rank() == 0:
        print(f"accuracy {result.accuracy:.2f}%, weights {result.weights}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
