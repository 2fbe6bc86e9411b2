"""Batches use autograd and the fused optimiser. Single samples are faster without either."""

import torch
from torch.nn import functional

from benchmarks.jobs import Job
from benchmarks.timing import Entry
from pipeline.base.arrays import Floats
from pipeline.network.model import Network


def tensors(network: Network) -> list[torch.Tensor]:
    layers = zip(network.weights, network.biases, strict=True)
    return [torch.tensor(array) for layer in layers for array in layer]


def logits(parameters: list[torch.Tensor], x: torch.Tensor, dropout: float = 0) -> torch.Tensor:
    for n in range(0, len(parameters), 2):
        if n:
            x = functional.dropout(x.relu_(), dropout) if dropout else x.relu_()
        x = torch.addmm(parameters[n + 1], x, parameters[n])
    return x


def per_sample(job: Job) -> Entry:
    data, rate = (torch.tensor(job.inputs), torch.tensor(job.targets)), job.train.learning_rate

    @torch.inference_mode()
    def epoch() -> torch.Tensor:
        w1, b1, w2, b2 = tensors(job.start)
        for x, t in zip(*data, strict=True):
            h = torch.addmv(b1, w1.T, x).sigmoid_()
            o = torch.addmv(b2, w2.T, h).sigmoid_()
            delta_o = (t - o) * o * (1 - o)
            delta_h = (
                h * (1 - h) * (w2 @ (t - o if job.train.pass_back == "raw_error" else delta_o))
            )
            w1.addr_(x, delta_h, alpha=rate)
            w2.addr_(h, delta_o, alpha=rate)
            if job.model.biases:
                b1.add_(delta_h, alpha=rate)
                b2.add_(delta_o, alpha=rate)
        return w1

    return Entry(epoch, job.steps)


def batches(job: Job) -> Entry:
    train = job.train
    data = [
        torch.tensor(array).split(train.batch_size) for array in (job.inputs, job.digits.labels)
    ]

    def epoch() -> torch.Tensor:
        parameters = [tensor.requires_grad_() for tensor in tensors(job.start)]
        optimiser = torch.optim.SGD(parameters, train.learning_rate, train.momentum, fused=True)
        if train.optimizer == "adam":
            optimiser = torch.optim.Adam(parameters, train.learning_rate, fused=True)
        for x, y in zip(*data, strict=True):
            optimiser.zero_grad()
            functional.cross_entropy(logits(parameters, x, train.dropout), y).backward()
            optimiser.step()
        return parameters[0].detach()

    return Entry(epoch, job.steps)


def classify(network: Network, inputs: Floats) -> Entry:
    parameters, x = tensors(network), torch.tensor(inputs)
    return Entry(torch.inference_mode()(lambda: logits(parameters, x).argmax(1)))
