"""Convolutions and fully connected layers, in every precision."""

from dataclasses import dataclass, replace

import numpy as np
from builder import Graph, Shape, Tensor, Type, case
from runtimes import LITERT

WEIGHT_LIMITS = {"int4": (-8, 7), "int8": (-127, 127), "uint8": (0, 255)}


@dataclass(frozen=True)
class Precision:
    """The types of a layer. `dequantized` weights reach it through a DEQUANTIZE."""

    activations: str
    weights: str
    bias: str | None
    per_channel: bool = True
    dequantized: bool = False


INT8 = Precision("int8", "int8", "int32")
INT4 = Precision("int8", "int4", "int32")
INT16 = Precision("int16", "int8", "int64")
UINT8 = Precision("uint8", "uint8", "int32", per_channel=False)
FLOAT32 = Precision("float32", "float32", "float32")
FLOAT16 = Precision("float32", "float16", "float16", dequantized=True)
HYBRID = Precision("float32", "int8", "float32")


def activations(g: Graph, precision: Precision) -> Type:
    name = precision.activations
    return Type(name) if name == "float32" else g.quantized(name)


def constants(
    g: Graph, precision: Precision, x: Tensor, shape: Shape, axis: int = 0
) -> tuple[Tensor, Tensor | None]:
    """A filter and its bias, of such a size that few outputs saturate."""
    filters = shape[axis]
    largest = (filters / np.prod(shape)) ** 0.5
    if precision.weights in WEIGHT_LIMITS:
        low, high = WEIGHT_LIMITS[precision.weights]
        count = filters if precision.per_channel else 1
        scales = g.rng.uniform(1, 2, count) * largest / (high - low)
        zero_point = g.rng.integers(100, 156) if precision.weights == "uint8" else 0
        weights = g.random(Type(precision.weights, scales, zero_point, axis), shape, low, high)
    else:
        weights = g.random(precision.weights, shape, -largest, largest)

    bias = None
    if precision.bias in ("float16", "float32"):
        bias = g.random(precision.bias, [filters], -1, 1)
    elif precision.bias:
        steps = np.asarray(weights.type.scale) * np.asarray(x.type.scale)
        reach = min(0.5 / steps.max(), np.iinfo(precision.bias).max)
        bias = g.random(Type(precision.bias, steps), [filters], -reach, reach)

    if precision.dequantized:
        weights = g.op("DEQUANTIZE", [weights], "float32", shape)
    if bias and precision.bias == "float16":
        bias = g.op("DEQUANTIZE", [bias], "float32", [filters])
    return weights, bias


def layer(
    g: Graph, name: str, precision: Precision, x: Tensor, shape: Shape, **options: object
) -> None:
    """Adds an operator with a filter of this shape, and makes its result an output."""
    weights, bias = constants(g, precision, x, shape, 3 if name == "DEPTHWISE_CONV_2D" else 0)
    inputs: list[Tensor | None] = [x, weights, bias] if bias else [x, weights]
    output_shape = None
    if name == "TRANSPOSE_CONV":
        output_shape = np.array(options.pop("output_shape")).tolist()
        inputs[:2] = [g.integers(output_shape), weights, x]
    if name != "FULLY_CONNECTED":
        options = {"stride_h": 1, "stride_w": 1, "padding": "SAME", **options}
    y = g.tensor(activations(g, precision), output_shape)
    g.operator(name, inputs, [y], intermediates=(), version=None, **options)
    g.output(y)


def image(g: Graph, precision: Precision) -> Tensor:
    return g.input(activations(g, precision), (1, 3, 5, 10))


def conv(g: Graph, precision: Precision, x: Tensor, **options: object) -> None:
    options = {"stride_h": 2, "fused_activation_function": "RELU_N1_TO_1", **options}
    layer(g, "CONV_2D", precision, x, (9, 2, 2, 10), **options)


def depthwise(g: Graph, precision: Precision, x: Tensor) -> None:
    options = {"stride_w": 2, "dilation_h_factor": 2, "depth_multiplier": 1}
    layer(g, "DEPTHWISE_CONV_2D", precision, x, (1, 2, 3, 10), **options)


def dense(g: Graph, precision: Precision, x: Tensor, **options: object) -> None:
    layer(g, "FULLY_CONNECTED", precision, x, (3, 10), **options)


def transposed(g: Graph, precision: Precision, x: Tensor) -> None:
    options = {"stride_h": 2, "stride_w": 2, "output_shape": (1, 6, 9, 1)}
    layer(g, "TRANSPOSE_CONV", precision, x, (1, 3, 4, 10), **options)


def every_layer(g: Graph, precision: Precision) -> Tensor:
    x = image(g, precision)
    for add in (conv, depthwise, dense, transposed):
        add(g, precision, x)
    return x


@case()
def filters_int16(g: Graph) -> None:
    x = every_layer(g, INT16)
    dense(g, replace(INT16, per_channel=False), x, keep_num_dims=True)
    for narrow in (replace(INT16, bias="int32"), replace(INT16, bias=None)):
        dense(g, narrow, x, quantized_bias_type="INT32")
    conv(g, replace(INT16, bias="int32"), x, quantized_bias_type="INT32")


@case()
def filters_int4(g: Graph) -> None:
    x = image(g, INT4)
    conv(g, INT4, x)
    depthwise(g, INT4, x)
    dense(g, replace(INT4, per_channel=False), x)


@case(oracle=LITERT)
def filters_uint8(g: Graph) -> None:
    every_layer(g, UINT8)


@case(oracle=LITERT)
def filters_beyond_micro(g: Graph) -> None:
    """The precisions that only LiteRT runs. Its fully connected layers scale their sums in f64."""
    dense(g, INT4, image(g, INT4))
    x = image(g, INT16)
    conv(g, replace(INT16, weights="int4"), x)
    dense(g, replace(INT16, weights="int4"), x)
    transposed(g, replace(INT16, bias="int32"), x)
    ramp = np.arange(256).reshape(4, 64, 1)
    codes = g.input(Type("uint8", 1, 128), (64, 1), samples=ramp)
    weights = g.constant(Type("uint8", 0.25, 128), [[129]])
    g.output(g.op("FULLY_CONNECTED", [codes, weights, None]))


@case()
def filters_float32(g: Graph) -> None:
    x = every_layer(g, FLOAT32)
    layer(g, "DEPTHWISE_CONV_2D", FLOAT32, x, (1, 3, 1, 20), stride_w=5, depth_multiplier=2)


@case(oracle=LITERT)
def filters_float16(g: Graph) -> None:
    every_layer(g, FLOAT16)


@case(oracle=LITERT)
def filters_hybrid(g: Graph) -> None:
    x = every_layer(g, HYBRID)
    dense(g, replace(HYBRID, weights="int4"), x)


@case(oracle=LITERT)
def filters_dequantized(g: Graph) -> None:
    """The last layer's scales are along its inputs, and so its weights become floats."""
    x = image(g, FLOAT32)
    conv(g, replace(HYBRID, dequantized=True), x)
    dense(g, replace(HYBRID, weights="uint8", per_channel=False, dequantized=True), x)
    kind = Type("int8", g.rng.uniform(0.001, 0.003, 10), g.rng.integers(-9, 9, 10), axis=1)
    weights = g.op("DEQUANTIZE", [g.random(kind, (2, 10), -128, 127)], "float32", (2, 10))
    g.output(g.op("FULLY_CONNECTED", [x, weights, None]))


@case()
def transpose_conv_int8(g: Graph) -> None:
    """Some outputs meet no tap, and some no input."""
    x = g.input(g.quantized(), (2, 2, 3, 3))
    for size, stride, padding, shape in [
        ((3, 3), (1, 1), "SAME", (2, 3)),
        ((5, 4), (2, 3), "SAME", (3, 9)),
        ((2, 1), (3, 2), "VALID", (6, 6)),
        ((3, 2), (2, 1), "VALID", (6, 4)),
        ((3, 3), (2, 4), "SAME", (8, 2)),
    ]:
        options = {"stride_h": stride[0], "stride_w": stride[1], "padding": padding}
        options["fused_activation_function"] = "RELU" if padding == "VALID" else "NONE"
        precision = INT8 if size[0] == 3 else replace(INT8, per_channel=False)
        layer(
            g, "TRANSPOSE_CONV", precision, x, (2, *size, 3), output_shape=(2, *shape, 2), **options
        )


@case()
def fully_connected_computed_weights(g: Graph) -> None:
    x, weights, bias = (g.input("float32", shape) for shape in [(2, 2, 5), (3, 5), (3,)])
    g.output(g.op("FULLY_CONNECTED", [x, weights, bias], fused_activation_function="RELU6"))
    g.output(g.op("FULLY_CONNECTED", [x, g.random("float32", (3, 5), -1, 1), bias]))
    codes, weights = g.input(g.quantized(), (4, 5)), g.input(Type("int8", 0.004), (3, 5))
    inputs = [codes, weights, None]
    g.output(g.op("FULLY_CONNECTED", inputs, g.quantized(), fused_activation_function="RELU"))
    shifted = Type("int8", 0.004, -24)
    sums = Type("int32", np.asarray(codes.type.scale, np.float32) * 0.004)
    for biased in [
        [codes, g.input(shifted, (3, 5)), g.random(sums, (3,), -9999, 9999)],
        [codes, g.random(shifted, (3, 5), -128, 127), g.input(sums, (3,), limits=(-9999, 9999))],
    ]:
        g.output(g.op("FULLY_CONNECTED", biased, g.quantized(), fused_activation_function="RELU6"))


@case(oracle=LITERT)
def fully_connected_int16_weights(g: Graph) -> None:
    x, kind = g.input(Type("int16", 1e-4), (4, 5)), Type("int16", 5e-5)
    weights, output = g.input(kind, (3, 5)), Type("int16", 1e-3)
    layers: list[list[Tensor | None]] = [
        [x, weights, g.random(Type("int64", 5e-9), (3,), -4e9, 4e9)],
        [x, g.random(kind, (3, 5), -32767, 32767), g.input(Type("int32", 5e-9), (3,))],
        [x, weights, None],
    ]
    for inputs in layers:
        g.output(g.op("FULLY_CONNECTED", inputs, output, fused_activation_function="RELU"))


@case(oracle=LITERT)
def fully_connected_shuffled(g: Graph) -> None:
    x = g.input(Type("uint8", 1 / 128, 128), (4, 32))
    weights = g.random(Type("uint8", 0.003, 128), (8, 32), 0, 255)
    bias = g.random(Type("int32", 0.003 / 128), [8], -9999, 9999)
    y, workspace = g.tensor(Type("int16", 2**-12), (4, 8)), g.tensor(x.type, (4, 32))
    g.operator("FULLY_CONNECTED", [x, weights, bias], [y, workspace], weights_format=1)
    g.output(y)


@case(mentions=["int8 weights must be symmetric", "int16 activations must"])
def refuse_filters(g: Graph) -> None:
    shape, unit = (1, 1, 1, 2), (1, 1, 1, 1)
    x = g.input(g.quantized(), shape)
    shifted = g.random(Type("int8", 0.01, 3), shape, -127, 127)
    plain = g.random(Type("int8", 0.01), shape, -127, 127)
    wide = g.input(g.quantized("int16"), shape)
    for inputs, kind in [
        ([x, shifted], x.type),
        ([wide, plain], Type("int16", 0.01, 5)),
    ]:
        g.output(g.op("CONV_2D", inputs, kind, unit, stride_h=1, stride_w=1))


@case()
def fully_connected_small_weights(g: Graph) -> None:
    """Cores with no SIMD multiply two such weights at once. A few large ones cut the runs short."""
    for units, depth, scales in [(24, 70, 1), (15, 130, 15)]:
        x = g.input(g.quantized(), (1, depth))
        values = g.rng.integers(-12, 13, (units, depth))
        values.flat[::97] = 127
        kind = Type("int8", g.rng.uniform(1, 2, scales) / 250, axis=0)
        g.output(g.op("FULLY_CONNECTED", [x, g.constant(kind, values), None], g.quantized()))
