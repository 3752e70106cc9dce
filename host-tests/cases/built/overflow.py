"""Sums and factors that overflow in both runtimes, and the tiny output scales of dead branches."""

import numpy as np
from builder import Graph, Tensor, Type, case
from runtimes import TRUTH

ROW = (24,)
# What the converter gives an int8 tensor that was always zero, and the least that it writes.
DEAD, LEAST = 7.843137e-9, 3.587e-43


def around_zero(g: Graph, kind: Type, shape: tuple[int, ...] = ROW) -> Tensor:
    """An input with every size of value, the zero point and both extremes among them."""
    limits, size = np.iinfo(kind.name), (4, *shape)
    steps = g.rng.choice([-1, 1], size) * np.floor(2 ** g.rng.uniform(-2, limits.bits + 1, size))
    return g.input(kind, shape, samples=(steps + kind.zero_point).clip(limits.min, limits.max))


def outputs_of(g: Graph, name: str, inputs: list[Tensor], *kinds: Type, **options: float) -> None:
    """The same elementwise operator into each type."""
    for kind in kinds:
        y = g.tensor(kind, inputs[0].shape)
        g.operator(name, inputs, [y], intermediates=(), version=None, **options)
        g.output(y)


@case(oracle=TRUTH)
def overflow_in_conversions(g: Graph) -> None:
    narrow, wide = around_zero(g, Type("int8", 1, -3)), around_zero(g, Type("int16", 0.105))
    outputs_of(g, "QUANTIZE", [narrow], Type("uint8", DEAD, 7), Type("int16", LEAST))
    outputs_of(g, "QUANTIZE", [narrow], Type("int32", 2**-24, 1000))
    outputs_of(g, "QUANTIZE", [wide], Type("int16", 1.424e-7), Type("int8", 1e-7, 5))
    outputs_of(g, "QUANTIZE", [around_zero(g, Type("int32", 1, 9))], Type("int16", 0.125))


@case(oracle=TRUTH)
def overflow_in_functions(g: Graph) -> None:
    narrow, wide = around_zero(g, Type("int8", 0.02, 9)), around_zero(g, Type("int16", 1e-4))
    for x, kinds in [
        (narrow, [Type("int8", 1e-9, -20), Type("int8", LEAST)]),
        (wide, [Type("int16", 1e-10), Type("int16", LEAST)]),
    ]:
        for name in ("RELU", "RELU6", "ABS"):
            outputs_of(g, name, [x], *kinds)
        outputs_of(g, "RSQRT", [x], kinds[0])
        outputs_of(g, "LEAKY_RELU", [x], *kinds, alpha=-0.25)
    outputs_of(g, "HARD_SWISH", [narrow], Type("int8", DEAD), Type("int8", LEAST))


@case(oracle=TRUTH)
def overflow_in_tables(g: Graph) -> None:
    """Each int16 input is in a segment of the table that overflows."""
    first_segment = g.input(Type("int16", 11.413), ROW, limits=(1, 127))
    outputs_of(g, "LOG", [first_segment], Type("int16", 2.269e-4))
    outputs_of(g, "GELU", [g.input(Type("int16", 2**-12), ROW, limits=(1, 9))], Type("int16", DEAD))
    outputs_of(
        g, "EXP", [g.input(Type("int16", 0.25), ROW, limits=(-127, 127))], Type("int16", 1e-3)
    )
    # This segment ends past the range of a float32.
    outputs_of(g, "EXP", [g.input(Type("int16", 1), ROW, limits=(0, 9))], Type("int16", 0.03))


@case(oracle=TRUTH)
def overflow_in_arithmetic(g: Graph) -> None:
    for dtype, zero_point, scale in [("int8", -7, 2**-20), ("int16", 0, 2**-5)]:
        pair = [around_zero(g, Type(dtype, 2, zero_point)) for _ in range(2)]
        kinds = Type(dtype, scale, zero_point), Type(dtype, LEAST)
        outputs_of(g, "MUL", pair, *kinds)
        outputs_of(g, "PRELU", pair, *kinds)
        outputs_of(g, "DIV", [pair[0], g.constant(pair[1].type, [-9])], Type(dtype, LEAST))
    # TFLite rounds each int16 to an even number of steps first.
    evens = [2 * g.rng.integers(-16384, 16384, (4, *ROW)) for _ in range(2)]
    evens[1][:, ::2] = evens[0][:, ::2] // 64 * 64
    wide = [g.input(Type("int16", 1), ROW, samples=samples) for samples in evens]
    outputs_of(g, "SQUARED_DIFFERENCE", wide, Type("int16", 0.25))
    narrow = [around_zero(g, Type("int8", 1, 4)) for _ in range(2)]
    outputs_of(g, "SQUARED_DIFFERENCE", narrow, Type("int8", 2**-16, -128), Type("int8", LEAST))


@case(oracle=TRUTH)
def dead_branches(g: Graph) -> None:
    """Sums of live and dead tensors, and what reads a dead one."""
    for dtype, zero_point, dead in [("int8", 11, DEAD), ("int16", 0, 2**-18)]:
        live, thrice, faint = (
            around_zero(g, Type(dtype, scale, zero_point)) for scale in (0.25, 0.75, dead)
        )
        for name in ("ADD", "SUB"):
            outputs_of(g, name, [live, thrice], Type(dtype, dead), Type(dtype, LEAST, zero_point))
            outputs_of(g, name, [faint, live], Type(dtype, 3 * dead))
    least = around_zero(g, Type("int8", LEAST, 3), (3, 8))
    outputs_of(g, "ADD_N", [least, least], least.type)
    outputs_of(g, "RELU", [least], Type("int8", LEAST, -128))
    outputs_of(g, "SOFTMAX", [least], Type("int8", 1 / 256, -128), beta=1.0)
    outputs_of(g, "LOG_SOFTMAX", [least], Type("int8", 1 / 16, 127))


@case(oracle=TRUTH)
def overflow_in_sums(g: Graph) -> None:
    rows, axis = g.input(Type("int16", 1 / 32767), (3, 1, 7)), g.integers([1, 2])
    image = g.op("BROADCAST_TO", [rows, g.integers([3, 10_000, 7])], shape=(3, 10_000, 7))
    g.output(g.op("MEAN", [image, axis], Type("int16", 3.3e-5), (3,)))
    g.output(g.op("SUM", [image, axis], Type("int16", 2.2), (3,)))
    for kind, scale in [(Type("int8", 1, 5), 1e-7), (Type("int16", 1), 1e-5)]:
        x = around_zero(g, kind, (6, 2, 2))
        for name in ("SUM", "MEAN"):
            g.output(*(g.op(name, [x, axis], Type(kind.name, to), (6,)) for to in (scale, LEAST)))


def layers(g: Graph, x: Tensor, y: Type, bias_type: str, bias: list[int]) -> None:
    """Each kind of layer over an image of 2 by 3 by 4, with scales of 1."""
    biases = g.constant(Type(bias_type, 1), bias)

    def weights(*shape: int) -> Tensor:
        return g.random(Type("int8", 1), shape, -127, 127)

    def over_image(name: str, inputs: list[Tensor], height: int, width: int) -> Tensor:
        shape = (1, height, width, 4)
        return g.op(name, [*inputs, biases], y, shape, padding="VALID", stride_h=1, stride_w=1)

    g.output(
        over_image("CONV_2D", [x, weights(4, 2, 2, 4)], 1, 2),
        over_image("DEPTHWISE_CONV_2D", [x, weights(1, 2, 2, 4)], 1, 2),
        over_image("TRANSPOSE_CONV", [g.integers([1, 2, 4, 4]), weights(4, 1, 2, 4), x], 2, 4),
        g.op("FULLY_CONNECTED", [x, weights(4, 4), biases], y, (1, 2, 3, 4), keep_num_dims=True),
    )


@case(oracle=TRUTH)
def overflow_in_layers(g: Graph) -> None:
    narrow = around_zero(g, Type("int8", 1, -9), (1, 2, 3, 4))
    wide, extremes = around_zero(g, Type("int16", 1), (1, 2, 3, 4)), [2**31 - 1, -(2**31), 0, 1]
    layers(g, narrow, Type("int8", 2**25, 3), "int32", extremes)
    layers(g, narrow, Type("int8", DEAD, 3), "int32", [0, 1, -1, 2**24])
    layers(g, wide, Type("int16", 2**17), "int32", extremes)
    layers(g, wide, Type("int16", 2**-13), "int64", [2**63 - 1, -(2**50), 0, 1])
    layers(g, wide, Type("int16", LEAST), "int64", [0] * 4)
    for x, scale in [(narrow, 2**-20), (wide, 2**-6)]:
        other = around_zero(g, x.type, (4, 2))
        kinds = Type(x.type.name, scale), Type(x.type.name, LEAST)
        g.output(*(g.op("BATCH_MATMUL", [x, other], kind, (1, 2, 3, 2)) for kind in kinds))


@case(oracle=TRUTH, samples=8)
def overflow_in_svdf(g: Graph) -> None:
    """First the sums overflow, then a bias does, and last the state with its zero point."""
    x = g.input(Type("int8", 1, 2), (2, 3))
    for state, bias, scale in [
        (Type("int16", 1), [-5, 2**31 - 1, -(2**31)], 2**25),
        (Type("int8", 1, 20), [2**31 - 1, -(2**31), 0], 2**25),
        (Type("int8", 1, -25), [100, -100, 0], 257),
    ]:
        most = np.iinfo(state.name).max
        inputs = [
            x,
            g.random(Type("int8", 1), (6, 3), *((90, 127) if state.name == "int16" else (-1, 1))),
            g.random(Type(state.name, 1), (6, 3), 0, most),
            g.constant(Type("int32", 1), bias),
            g.variable(state, (2, 18)),
        ]
        g.output(g.op("SVDF", inputs, Type("int8", scale, -4), (2, 3), rank=2))
