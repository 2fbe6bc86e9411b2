"""Small, tuned convolutional networks in PyTorch: the peer for time to an accuracy."""

import time
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from benchmarks.peers.same_layers import Flatten
from pipeline.base.digits import Digits

# A network has blocks of convolution, max-pooling, batch norm and ReLU, and then a dense layer.
# These are each block's filters, kernel, padding and pool, and that layer's units.
NETWORKS = {
    "tiny": ([(16, 5, 0, 2), (32, 3, 0, 2)], 128),
    "small": ([(16, 5, 2, 2), (32, 3, 1, 2), (64, 3, 0, 1)], 128),
    "large": ([(32, 5, 2, 2), (64, 3, 1, 2), (128, 3, 0, 1)], 256),
}


class Convolutional(NamedTuple):
    network: str
    epochs: int
    warps: bool = True
    batch_size: int = 128
    rate: float = 0.2
    bfloat16: bool = True
    compiled: bool = False

    def __str__(self) -> str:
        options = [name for name in ("warps", "bfloat16", "compiled") if getattr(self, name)]
        return ", ".join([self.network, f"epochs={self.epochs}", *options])


def run(design: Convolutional, train: Digits, test: Digits, seed: int) -> tuple[float, float]:
    """Return the seconds of training alone, and the accuracy."""
    torch.manual_seed(seed)
    images, labels = _inputs(train), torch.tensor(train.labels)
    network = _network(design).to(memory_format=torch.channels_last)
    steps = len(labels) // design.batch_size
    optimiser = torch.optim.SGD(
        network.parameters(), design.rate, 0.9, weight_decay=1e-4, nesterov=True, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, design.rate, steps * design.epochs,
        pct_start=0.2, anneal_strategy="linear", cycle_momentum=False,
    )  # fmt: skip

    def loss(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", enabled=design.bfloat16):
            return functional.cross_entropy(network(x), y, label_smoothing=0.1)

    if design.compiled:  # before the clock starts
        torch.compiler.reset()
        loss = torch.compile(loss)
        loss(images[: design.batch_size].clone(), labels[: design.batch_size]).backward()

    start = time.perf_counter()
    for _ in range(design.epochs):
        order = torch.randperm(len(labels))[: steps * design.batch_size]
        for chosen in order.view(steps, -1):
            x = _warped(images[chosen]) if design.warps else images[chosen]
            optimiser.zero_grad()
            loss(x, labels[chosen]).backward()
            optimiser.step()
            schedule.step()
    seconds = time.perf_counter() - start

    with torch.inference_mode():
        answers = torch.cat([network.eval()(x).argmax(1) for x in _inputs(test).split(500)])
    return seconds, float((answers.numpy() == test.labels).mean())


def _inputs(digits: Digits) -> torch.Tensor:
    return torch.tensor(digits.images)[:, None] / 255


def _network(design: Convolutional) -> nn.Module:
    (blocks, units), channels, side = NETWORKS[design.network], 1, 28
    layers: list[nn.Module] = []
    for filters, kernel, padding, pool in blocks:
        layers.append(nn.Conv2d(channels, filters, kernel, padding=padding, bias=False))
        layers += [nn.MaxPool2d(pool)] * (pool > 1)
        layers += [nn.BatchNorm2d(filters), nn.ReLU(inplace=True)]
        channels, side = filters, (side + 2 * padding - kernel + 1) // pool
    hidden = [nn.Linear(channels * side * side, units), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, Flatten(), *hidden, nn.Linear(units, 10))


def _warped(x: torch.Tensor) -> torch.Tensor:
    """Random affine warps. Groups of 32 pictures share one as channels, which is far quicker."""
    groups = x.view(-1, 32, 28, 28)
    noise = (2 * torch.rand(len(groups), 2, 3) - 1) * torch.tensor(
        [[0.1, 0.15, 0.1], [0.15, 0.1, 0.1]]
    )
    grid = functional.affine_grid(torch.eye(2, 3) + noise, groups.shape, align_corners=False)
    return functional.grid_sample(groups, grid, align_corners=False).view(x.shape)
