"""Any of our convolutional networks, with its weights, in PyTorch, JAX and onnxruntime."""

import io
import warnings
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import torch
from torch import nn
from torch.nn import functional

from benchmarks.jobs import Job
from benchmarks.timing import Entry
from pipeline.base.arrays import Floats
from pipeline.network.model import Network


class Flatten(nn.Module):
    """It flattens in our order, which for channels-last pictures moves nothing."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.permute(0, 2, 3, 1).flatten(1)


def torch_module(network: Network) -> nn.Module:
    """It takes (batch, channels, height, width), and gives logits."""
    modules: list[nn.Module] = []
    for layer in network.layers[1:-1]:
        arrays, inputs = {}, layer.input_shape[-1]
        match layer.kind:
            case "convolution":
                module = nn.Conv2d(inputs, layer.filters, layer.kernel, padding=layer.padding)
                arrays = {"weight": layer.kernels().transpose(3, 2, 0, 1), "bias": layer.biases}
            case "dense":
                module = nn.Linear(inputs, layer.units)
                arrays = {"weight": layer.weights.T, "bias": layer.biases}
            case "batch_norm":
                module = (nn.BatchNorm2d if layer.input_shape[1:] else nn.BatchNorm1d)(inputs)
                names = "weight", "bias", "running_mean", "running_var"
                arrays = dict(zip(names, layer.arrays().values(), strict=True))
            case kind:
                module = {"activation": nn.ReLU(inplace=True), "flatten": Flatten()}[kind]
        module.load_state_dict({k: torch.tensor(a) for k, a in arrays.items()}, strict=False)
        modules.append(module)
        if getattr(layer, "pool", 1) > 1:
            modules.append(nn.MaxPool2d(layer.pool))
    return nn.Sequential(*modules).to(memory_format=torch.channels_last)


def as_pictures(network: Network, inputs: Floats) -> Floats:
    return inputs.reshape(-1, *network.layers[0].output_shape)


def torch_training(job: Job, compiled: bool, bfloat16: bool) -> Entry:
    module, train = torch_module(job.start), job.train
    start = {name: value.clone() for name, value in module.state_dict().items()}
    x = torch.tensor(as_pictures(job.start, job.inputs)).permute(0, 3, 1, 2)
    data = x.split(train.batch_size), torch.tensor(job.digits.labels).split(train.batch_size)

    def loss(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", enabled=bfloat16):
            return functional.cross_entropy(module(x), y)

    loss_of = torch.compile(loss, dynamic=False) if compiled else loss

    def epoch() -> torch.Tensor:
        optimiser = torch.optim.SGD(
            module.parameters(), train.learning_rate, train.momentum, fused=True
        )
        for x, y in zip(*data, strict=True):
            optimiser.zero_grad()
            loss_of(x, y).backward()
            optimiser.step()
        return module[0].weight.detach().permute(2, 3, 1, 0).flatten(0, 2)

    return Entry(epoch, job.steps, lambda: module.load_state_dict(start))


def torch_classifying(
    network: Network, inputs: Floats, at_once: int, compiled: bool, bfloat16: bool
) -> Entry:
    module, x = torch_module(network).eval(), torch.tensor(as_pictures(network, inputs))
    logits_of = torch.compile(module, options={"freezing": True}) if compiled else module

    def run() -> torch.Tensor:
        with torch.no_grad(), torch.autocast("cpu", enabled=bfloat16):
            parts = x.permute(0, 3, 1, 2).split(at_once)
            return torch.cat([logits_of(part).argmax(1) for part in parts])

    return Entry(run)


def onnxruntime_classifying(network: Network, inputs: Floats, at_once: int) -> Entry:
    x, file = np.ascontiguousarray(as_pictures(network, inputs).transpose(0, 3, 1, 2)), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # the newer exporter needs another package
        example = (torch.tensor(x[:at_once]),)
        torch.onnx.export(
            torch_module(network).eval(), example, file, input_names=["x"], dynamo=False
        )
    session, parts = onnxruntime.InferenceSession(file.getvalue()), np.split(x, len(x) // at_once)
    return Entry(lambda: np.concatenate([session.run(None, {"x": p})[0].argmax(1) for p in parts]))


def jax_logits(network: Network, arrays: Any, x: Any, is_training: bool, dtype: Any) -> Any:
    """Return the logits, and the batch's mean and variance for each batch norm."""
    x, statistics = x.astype(dtype), {}
    for n, (layer, own) in enumerate(zip(network.layers[:-1], arrays, strict=False)):
        own = {name: array.astype(dtype) for name, array in own.items()}
        match layer.kind:
            case "convolution":
                kernels = own["weights"].reshape(layer.kernels().shape)
                edges = [(layer.padding,) * 2] * 2
                order = "NHWC", "HWIO", "NHWC"
                x = jax.lax.conv_general_dilated(x, kernels, (1, 1), edges, None, None, order)
                x += own["biases"]
                # A step takes half as long again with reduce_window.
                (height, width, channels), size = layer.output_shape, layer.pool
                x = x[:, : height * size, : width * size]
                x = x.reshape(-1, height, size, width, size, channels).max(axis=(2, 4))
            case "batch_norm":
                if is_training:
                    axes = tuple(range(x.ndim - 1))
                    statistics[n] = {"mean": x.mean(axes), "variance": x.var(axes)}
                    own |= statistics[n]
                factor = own["scale"] * jax.lax.rsqrt(own["variance"] + 1e-5)
                x = (x - own["mean"]) * factor + own["shift"]
            case "dense":
                x = x @ own["weights"] + own["biases"]
            case "activation":
                x = jax.nn.relu(x)
            case _:
                x = x.reshape(len(x), *layer.output_shape)
    return x.astype(jnp.float32), statistics


def jax_arrays(network: Network) -> Any:
    return jax.device_put([layer.arrays() for layer in network.layers])


def jax_step(network: Network, update: Any, dtype: Any) -> Any:
    """Return a step from (arrays, state, x, targets, rate) to the new (arrays, state)."""

    def loss(arrays: Any, x: Any, targets: Any) -> Any:
        z, statistics = jax_logits(network, arrays, x, True, dtype)
        return -(targets * jax.nn.log_softmax(z)).sum() / len(x), statistics

    def step(arrays: Any, state: Any, x: Any, targets: Any, rate: Any) -> Any:
        gradients, statistics = jax.grad(loss, has_aux=True)(arrays, x, targets)
        arrays, state = update(arrays, gradients, state, rate)
        for n, found in statistics.items():
            arrays[n] |= {name: 0.9 * arrays[n][name] + 0.1 * found[name] for name in found}
        return arrays, state

    return jax.jit(step)


def with_momentum(momentum: float, arrays: Any, gradients: Any, velocities: Any, rate: Any) -> Any:
    velocities = jax.tree.map(lambda v, g: momentum * v + g, velocities, gradients)
    return jax.tree.map(lambda a, v: a - rate * v, arrays, velocities), velocities


def jax_training(job: Job, bfloat16: bool) -> Entry:
    update = partial(with_momentum, job.train.momentum)
    step = jax_step(job.start, update, jnp.bfloat16 if bfloat16 else jnp.float32)
    start = jax_arrays(job.start)
    data = jax.device_put([np.split(array, job.steps) for array in (job.inputs, job.targets)])

    def epoch() -> Any:
        arrays, state = start, jax.tree.map(jnp.zeros_like, start)
        for x, targets in zip(*data, strict=True):
            arrays, state = step(arrays, state, x, targets, job.train.learning_rate)
        return jax.block_until_ready(arrays)[1]["weights"]

    return Entry(epoch, job.steps)


def jax_classifying(network: Network, inputs: Floats, at_once: int, bfloat16: bool) -> Entry:
    dtype = jnp.bfloat16 if bfloat16 else jnp.float32
    best = jax.jit(lambda arrays, x: jax_logits(network, arrays, x, False, dtype)[0].argmax(axis=1))
    arrays, parts = jax_arrays(network), jax.device_put(np.split(inputs, len(inputs) // at_once))
    return Entry(lambda: np.concatenate([best(arrays, part) for part in parts]))
