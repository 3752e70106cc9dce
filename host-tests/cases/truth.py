"""The true results of quantised operators: computed in float64, rounded once, and saturated.

It is the oracle where the runtimes overflow. Convolutions must have no padding and a stride of 1.
"""

import math
from collections.abc import Callable

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flat import Array, is_constant, operators, parse, shape_of, type_name
from numpy.lib.stride_tricks import sliding_window_view

ACTIVATION_LIMITS = {0: (-np.inf, np.inf), 1: (0, np.inf), 2: (-1, 1), 3: (0, 6)}
SVDF_STATE = 4


def log_softmax(x: Array) -> Array:
    offsets = x - x.max(-1, keepdims=True)
    return np.array(offsets - np.log(np.exp(offsets).sum(-1, keepdims=True)))


def conv(x: Array, weights: Array, bias: Array, formula: str = "nyxchw,ohwc->nyxo") -> Array:
    windows = sliding_window_view(x, weights.shape[1:3], (1, 2))
    return np.array(np.einsum(formula, windows, weights) + bias)


def transpose_conv(_: Array, weights: Array, x: Array, bias: Array) -> Array:
    padding = [(0, 0), *((size - 1, size - 1) for size in weights.shape[1:3]), (0, 0)]
    return conv(np.pad(x, padding), weights[:, ::-1, ::-1], bias)


FUNCTIONS: dict[str, Callable[..., Array]] = {
    "ABS": np.abs,
    "ADD": np.add,
    "ADD_N": lambda *terms: np.sum(terms, 0),
    "BATCH_MATMUL": np.matmul,
    "BROADCAST_TO": np.broadcast_to,
    "CONV_2D": conv,
    "DEPTHWISE_CONV_2D": lambda x, weights, bias: conv(x, weights, bias, "nyxchw,ohwc->nyxc"),
    "DIV": np.divide,
    "ELU": lambda x: x.clip(0) + np.expm1(x.clip(max=0)),
    "EXP": np.exp,
    "FULLY_CONNECTED": lambda x, weights, bias: x @ weights.T + bias,
    "GELU": lambda x: x / 2 * np.vectorize(math.erfc)(-x / math.sqrt(2)),
    "HARD_SWISH": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "LOG": lambda x: np.log(x.clip(0)),
    "LOG_SOFTMAX": log_softmax,
    "MEAN": lambda x, axes: x.mean(tuple(axes)),
    "MUL": np.multiply,
    "NEG": np.negative,
    "PRELU": lambda x, slope: np.where(x < 0, x * slope, x),
    "QUANTIZE": lambda x: x,
    "RELU": lambda x: x.clip(0),
    "RELU6": lambda x: x.clip(0, 6),
    "RSQRT": lambda x: 1 / np.sqrt(x.clip(0)),
    "SOFTMAX": lambda x: np.exp(log_softmax(x)),
    "SQUARED_DIFFERENCE": lambda a, b: (a - b) ** 2,
    "SUB": np.subtract,
    "SUM": lambda x, axes: x.sum(tuple(axes)),
    "TRANSPOSE_CONV": transpose_conv,
}


def quantization(tensor: schema.TensorT) -> tuple[Array, int]:
    """The scales, shaped to broadcast over the tensor, and the zero point."""
    stored = tensor.quantization
    inner_axes = max(len(shape_of(tensor)) - 1 - stored.quantizedDimension, 0)
    return stored.scale.astype(float).reshape(-1, *[1] * inner_axes), int(stored.zeroPoint[0])


def dequantize(tensor: schema.TensorT, values: Array) -> Array:
    if tensor.quantization is None:
        return values
    scale, zero_point = quantization(tensor)
    return np.array((values.astype(float) - zero_point) * scale)


def quantize(tensor: schema.TensorT, reals: Array) -> Array:
    (scale, zero_point), limits = quantization(tensor), np.iinfo(type_name(tensor))
    steps = reals.reshape(shape_of(tensor)) / scale
    rounded = np.trunc(steps + np.copysign(0.5, steps)) + zero_point
    return np.array(rounded.clip(limits.min, limits.max), limits.dtype)


def initial_values(model: schema.ModelT) -> dict[int, Array]:
    """Those of the constants and the state."""
    values = {}
    for index, tensor in enumerate(model.subgraphs[0].tensors):
        if is_constant(model, tensor):
            data = model.buffers[tensor.buffer].data
            values[index] = data.view(type_name(tensor)).reshape(shape_of(tensor))
        elif tensor.isVariable:
            values[index] = quantize(tensor, np.zeros(shape_of(tensor)))
    return values


def svdf(state: schema.TensorT, operands: list[Array]) -> tuple[Array, Array]:
    """The real output, and the new quantised state."""
    x, features, times, bias, history = operands
    older = history.reshape(len(x), *times.shape)[..., 1:]
    stored = quantize(state, np.concatenate([older, (x @ features.T)[..., None]], -1))
    products = dequantize(state, stored) * times.ravel()
    return products.reshape(len(x), len(bias), -1).sum(-1) + bias, stored


def apply(name: str, operator: schema.OperatorT, operands: list[Array]) -> Array:
    options = operator.builtinOptions
    if name == "LEAKY_RELU":
        return FUNCTIONS["PRELU"](*operands, options.alpha)
    limits = ACTIVATION_LIMITS[getattr(options, "fusedActivationFunction", 0)]
    return np.clip(FUNCTIONS[name](*operands), *limits)


@np.errstate(divide="ignore", over="ignore")
def true_results(tflite: bytes, samples: list[list[Array]]) -> list[list[Array]]:
    """The outputs for each sample's inputs in turn."""
    model = parse(tflite)
    graph, values, rows = model.subgraphs[0], initial_values(model), []
    for sample in samples:
        values |= zip(graph.inputs, sample, strict=True)
        for name, operator, _ in operators(model):
            operands = [dequantize(graph.tensors[i], values[i]) for i in operator.inputs]
            if name == "SVDF":
                state = operator.inputs[SVDF_STATE]
                reals, values[state] = svdf(graph.tensors[state], operands)
            else:
                reals = apply(name, operator, operands)
            values[operator.outputs[0]] = quantize(graph.tensors[operator.outputs[0]], reals)
        rows.append([values[index] for index in graph.outputs])
    return rows
