"""The networks that the benchmarks run, with random weights and with batch norm folded away.

JetPack's PyTorch comes without torchvision, so they are spelled out. A network that is not `full`
has a few of each kind of layer, and is small enough for the simulator.
"""

# JetPack 5 has Python 3.8, which cannot evaluate these annotations.
from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional


def conv(inputs: int, outputs: int, size: int = 1, stride: int = 1, groups: int = 1) -> nn.Module:
    return nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups)


class Residual(nn.Module):
    def __init__(self, *layers: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.body, self.shortcut = nn.Sequential(*layers), shortcut or nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.shortcut(x)


def resnet_50(full: bool) -> tuple[nn.Module, list[int]]:
    stages = [(64, 3), (128, 4), (256, 6), (512, 3)] if full else [(16, 2), (32, 1)]
    channels, relu = stages[0][0], nn.ReLU(inplace=True)
    layers = [conv(3, channels, 7, 2), relu, nn.MaxPool2d(3, 2, 1)]
    for stage, (width, blocks) in enumerate(stages):
        for block in range(blocks):
            stride, wide = 2 if stage > 0 and block == 0 else 1, 4 * width
            body = (
                conv(channels, width),
                relu,
                conv(width, width, 3, stride),
                relu,
                conv(width, wide),
            )
            shortcut = conv(channels, wide, 1, stride) if block == 0 else None
            layers += [Residual(*body, shortcut=shortcut), relu]
            channels = wide
    return image_classifier(layers, channels, full)


def mobilenet_v2(full: bool) -> tuple[nn.Module, list[int]]:
    # Expansion, channels, blocks, and the first block's stride.
    stages = [(1, 16, 1, 1), (6, 24, 2, 2)]
    if full:
        stages += [(6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]
    channels, relu6 = 32, nn.ReLU6(inplace=True)
    layers = [conv(3, channels, 3, 2), relu6]
    for expansion, outputs, blocks, first_stride in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            wide = channels * expansion
            body = [conv(channels, wide), relu6] if expansion > 1 else []
            body += [conv(wide, wide, 3, stride, wide), relu6, conv(wide, outputs)]
            layers += [Residual(*body)] if stride == 1 and channels == outputs else body
            channels = outputs
    return image_classifier([*layers, conv(channels, 4 * channels), relu6], 4 * channels, full)


def image_classifier(
    layers: list[nn.Module], channels: int, full: bool
) -> tuple[nn.Module, list[int]]:
    side, classes = (224, 1000) if full else (16, 16)
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes)
    return nn.Sequential(*layers, *head), [1, 3, side, side]


class SelfAttention(nn.Module):
    HEAD = 32

    def __init__(self, width: int) -> None:
        super().__init__()
        self.projections = nn.ModuleList(nn.Linear(width, width) for _ in range(3))

    def forward(self, x: Tensor) -> Tensor:
        heads = (1, -1, self.projections[0].out_features // self.HEAD, self.HEAD)
        q, k, v = (project(x).reshape(heads).transpose(1, 2) for project in self.projections)
        # PyTorch is timed with its fused kernel, which old releases lack or cannot export.
        fused = getattr(functional, "scaled_dot_product_attention", None)
        if fused and not torch.jit.is_tracing():
            means = fused(q, k, v)
        else:
            means = (q @ k.transpose(2, 3) / self.HEAD**0.5).softmax(-1) @ v
        return means.transpose(1, 2).flatten(2)


def transformer(full: bool) -> tuple[nn.Module, list[int]]:
    """An encoder of MiniLM-L6's size, from embedded tokens on."""
    depth, width, tokens = (6, 384, 128) if full else (1, 64, 16)
    layers = []
    for _ in range(depth):
        mixing = Residual(SelfAttention(width), nn.Linear(width, width))
        dense = Residual(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
        layers += [mixing, nn.LayerNorm(width), dense, nn.LayerNorm(width)]
    return nn.Sequential(*layers), [1, tokens, width]


def silu_conv(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(conv(inputs, outputs, size, stride), nn.SiLU(inplace=True))


class Growing(nn.Module):
    """Each step takes the last one's result, and all the results are concatenated and mixed."""

    def __init__(self, inputs: int, outputs: int, parts: int, steps: list[nn.Module]) -> None:
        super().__init__()
        self.half_width, self.steps = outputs // 2, nn.ModuleList(steps)
        self.first = silu_conv(inputs, parts * self.half_width, 1)
        self.last = silu_conv((parts + len(steps)) * self.half_width, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        results = list(self.first(x).split(self.half_width, 1))
        for step in self.steps:
            results.append(step(results[-1]))
        return self.last(torch.cat(results, 1))


def split_block(inputs: int, outputs: int, steps: int = 1, adds: bool = False) -> nn.Module:
    join, half = Residual if adds else nn.Sequential, outputs // 2
    pairs = [join(silu_conv(half, half), silu_conv(half, half)) for _ in range(steps)]
    return Growing(inputs, outputs, 2, pairs)


class Detector(nn.Module):
    """YOLOv8n's layers, up to each anchor's distances to its box's edges and its scores."""

    BINS = 16

    def __init__(self, widths: list[int], classes: int) -> None:
        super().__init__()

        def stage(level: int, steps: int) -> nn.Module:
            inputs, outputs = widths[level - 1 : level + 1]
            shrink = silu_conv(inputs, outputs, 3, 2)
            return nn.Sequential(shrink, split_block(outputs, outputs, steps, adds=True))

        def head(inputs: int, outputs: int) -> nn.Module:
            hidden = silu_conv(inputs, outputs), silu_conv(outputs, outputs)
            return nn.Sequential(*hidden, conv(outputs, outputs))

        a, b, c = widths[2:]
        self.fine = nn.Sequential(silu_conv(3, widths[0], 3, 2), stage(1, 1), stage(2, 2))
        self.middle = stage(3, 2)
        self.coarse = nn.Sequential(stage(4, 1), Growing(c, c, 1, [nn.MaxPool2d(5, 1, 2)] * 3))
        self.ups = nn.ModuleList([split_block(c + b, b), split_block(b + a, a)])
        self.shrinks = nn.ModuleList([silu_conv(a, a, 3, 2), silu_conv(b, b, 3, 2)])
        self.downs = nn.ModuleList([split_block(a + b, b), split_block(b + c, c)])
        self.edges = nn.ModuleList(head(inputs, 4 * self.BINS) for inputs in (a, b, c))
        self.scores = nn.ModuleList(head(inputs, classes) for inputs in (a, b, c))
        # As shares of the farthest, so that one tolerance suits distances and scores.
        self.register_buffer("bins", torch.linspace(0, 1, self.BINS).reshape(1, -1, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        def doubled(level: Tensor) -> Tensor:
            return functional.interpolate(level, scale_factor=2.0)

        def heads(of: nn.ModuleList) -> Tensor:
            return torch.cat([of[i](level).flatten(2) for i, level in enumerate(levels)], 2)

        fine = self.fine(x)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        middle = self.ups[0](torch.cat([doubled(coarse), middle], 1))
        levels = [self.ups[1](torch.cat([doubled(middle), fine], 1))]
        for i, beside in enumerate([middle, coarse]):
            levels.append(self.downs[i](torch.cat([self.shrinks[i](levels[i]), beside], 1)))
        shares = heads(self.edges).reshape(1, 4, self.BINS, -1).transpose(1, 2).softmax(1)
        distances = functional.conv2d(shares, self.bins).reshape(1, 4, -1)
        return torch.cat([distances, heads(self.scores).sigmoid()], 1)


def detector(full: bool) -> tuple[nn.Module, list[int]]:
    if full:
        return Detector([16, 32, 64, 128, 256], 80), [1, 3, 640, 640]
    return Detector([16] * 5, 8), [1, 3, 32, 32]


NETWORKS: dict[str, Callable[[bool], tuple[nn.Module, list[int]]]] = {
    "ResNet-50": resnet_50,
    "MobileNetV2": mobilenet_v2,
    "Transformer": transformer,
    "Detector": detector,
}


def standardize(layer: nn.Module, _inputs: object, output: Tensor) -> Tensor:
    """Gives a layer's results a deviation of 1 and a mean of 1, as batch norm might have.

    The signal then neither dies nor grows with depth, and most of it passes each activation, so
    that rounding errors do not grow either.
    """
    mean, deviation = output.mean(), output.std()
    layer.weight /= deviation
    layer.bias.copy_((layer.bias - mean) / deviation + 1)
    return (output - mean) / deviation + 1


def build(name: str, full: bool) -> tuple[nn.Module, Tensor]:
    """A network in float32 on the CPU, and its input."""
    torch.manual_seed(1)
    network, shape = NETWORKS[name](full)
    x, convolutions = torch.randn(shape), (it for it in network.modules() if type(it) is nn.Conv2d)
    hooks = [layer.register_forward_hook(standardize) for layer in convolutions]
    with torch.no_grad():
        network.eval()(x)
    for hook in hooks:
        hook.remove()
    return network.requires_grad_(False), x
