"""What a GPU's schedule joins, and what looks alike and must stay apart."""

import numpy as np
from onnx_builder import Sketch, case

from built_onnx.quantized import rounded, weights


def conv(s: Sketch, name: str, image: str, shape: tuple[int, int, int], settings: str = "") -> str:
    """A convolution that keeps the size of its values. `shape` is filters, channels and side."""
    filters, channels, side = shape
    limit = (3 / (channels * side * side)) ** 0.5
    s.random(f"{name}_w", (filters, channels, side, side), (-limit, limit))
    s.random(f"{name}_b", (filters,), (-0.2, 0.2))
    pads = [side // 2] * 4
    return f"{name} = Conv<pads = {pads}{settings}>({image}, {name}_w, {name}_b)\n"


def silu(s: Sketch, name: str, image: str, shape: tuple[int, int, int], settings: str = "") -> str:
    return f"""{conv(s, f"{name}_sums", image, shape, settings)}
        {name}_gate = Sigmoid({name}_sums) {name} = Mul({name}_sums, {name}_gate)
    """


@case(samples=2)
def fused_detector(s: Sketch) -> str:
    """A stem, a split block whose parts are concatenated, and a pyramid of pools."""
    s.constant("halves", [16, 16], np.int64)
    pool = "MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>"
    return f"""(float[1, 3, 10, 10] x) => (y) {{
        {silu(s, "stem", "x", (32, 3, 3), ", strides = [2, 2]")}
        left, right = Split<axis = 1>(stem, halves)
        {silu(s, "inner", "right", (16, 16, 3))}
        total = Add(right, inner)
        joined = Concat<axis = 1>(left, right, total)
        {silu(s, "mixed", "joined", (16, 48, 1))}
        near = {pool}(mixed) far = {pool}(near)
        pyramid = Concat<axis = 1>(mixed, near, far)
        {conv(s, "y", "pyramid", (8, 48, 1))}
    }}"""


@case(opset=20, samples=2)
def fused_encoder(s: Sketch) -> str:
    """A transformer's layer, with two heads."""
    s.constant("heads", [1, 6, 2, 16], np.int64)
    s.constant("tokens", [1, 6, 32], np.int64)
    s.constant("root", 4, np.float32)
    s.random("gain", (32,), (0.5, 1.5))
    s.feed("mask", limits=(-3, 0))

    def dense(name: str, rows: str) -> str:
        s.random(f"{name}_w", (32, 32), (-0.3, 0.3))
        s.random(f"{name}_b", (32,), (-0.2, 0.2))
        return f"{name}_sums = MatMul({rows}, {name}_w) {name} = Add({name}_sums, {name}_b)\n"

    def heads(name: str, order: list[int]) -> str:
        return f"""{dense(f"{name}_rows", "normal")} {name}_cut = Reshape({name}_rows, heads)
            {name} = Transpose<perm = {order}>({name}_cut)"""

    return f"""(float[1, 6, 32] x, float[1, 1, 1, 6] mask) => (y) {{
        normal = LayerNormalization(x, gain)
        {heads("q", [0, 2, 1, 3])} {heads("k", [0, 2, 3, 1])} {heads("v", [0, 2, 1, 3])}
        products = MatMul(q, k) scores = Div(products, root) masked = Add(scores, mask)
        shares = Softmax(masked) means = MatMul(shares, v)
        turned = Transpose<perm = [0, 2, 1, 3]>(means) rows = Reshape(turned, tokens)
        {dense("projected", "rows")} attended = Add(projected, x)
        again = LayerNormalization(attended, gain)
        {dense("wide", "again")} active = Gelu(wide)
        {dense("narrow", "active")} y = Add(attended, narrow)
    }}"""


@case(samples=2)
def fused_and_apart(s: Sketch) -> str:
    """One chain, and results that something else needs before their activation or addition."""
    s.random("by_channel", (8, 1, 1))
    s.constant("half", 0.5, np.float32)
    return f"""(float[1, 8, 4, 4] x) => (chained, seen, after_seen, read_twice, spread) {{
        scaled = Mul(x, by_channel) bent = Tanh(scaled) squared = Mul(bent, bent)
        flipped = Sub(half, squared) chained = Add(flipped, x)
        {conv(s, "seen", "x", (8, 8, 3))} after_seen = Sigmoid(seen)
        {conv(s, "shared", "chained", (8, 8, 1))} sum = Add(shared, x) read_twice = Max(sum, shared)
        {conv(s, "single", "after_seen", (1, 8, 3))} spread = Add(single, x)
    }}"""


@case(opset=19, atol=1, rtol=0, samples=2)
def fused_integers(s: Sketch) -> str:
    """A table and a residual after one convolution, and a subtraction, whose order matters."""
    body = [
        rounded(s, "pixels", "Identity(x)", 0.01, 3, np.int8),
        weights(s, "stem_w", (16, 3, 1, 1), 0, 0.006),
        rounded(s, "image", "Conv(pixels, stem_w)", 0.01, 3, np.int8),
        weights(s, "first_w", (16, 16, 3, 3), 0, 0.002),
        weights(s, "second_w", (16, 16, 1, 1), 0, 0.004),
        rounded(s, "first", "Conv<pads = [1, 1, 1, 1]>(image, first_w)", 0.02, -5, np.int8),
        rounded(s, "active", "HardSwish(first)", 0.02, -100, np.int8),
        rounded(s, "total", "Add(image, active)", 0.04, -20, np.int8),
        rounded(s, "second", "Conv(total, second_w)", 0.04, 0, np.int8),
        rounded(s, "less", "Sub(total, second)", 0.1, 0, np.int8),
    ]
    return f"(float[1, 3, 5, 5] x) => (less_q) {{ {''.join(body)} }}"


@case(samples=2)
def fused_fork(s: Sketch) -> str:
    """One chain, whose first result is read by two of its later ops."""
    s.random("by_column", (5,))
    s.constant("half", 0.5, np.float32)
    return """(float[1, 3, 5] x) => (y) {
        scaled = Mul(x, by_column) bent = Erf(scaled) lifted = Add(bent, half)
        gated = Mul(scaled, lifted) y = Mul(gated, half)
    }"""


@case(samples=2)
def fused_grid(s: Sketch) -> str:
    """A grid that no input changes, and that is too large for the import to store."""
    s.random("columns", (1, 1, 40))
    s.random("rows", (1, 40, 1))
    s.constant("plane", [1, 40, 40], np.int64)
    s.constant("last", [2], np.int64)
    return """(float[1, 1, 40] x) => (y) {
        across = Expand(columns, plane) down = Expand(rows, plane)
        grid = Concat<axis = 0>(across, down) moved = Add(grid, x) y = ReduceMax(moved, last)
    }"""


@case(samples=2, atol=1e-3)
def growing_activations(s: Sketch) -> str:
    """The second convolution's results are by far the largest."""
    s.random("first", (16, 4, 3, 3), (-0.01, 0.01))
    s.random("second", (16, 16, 3, 3), (-100, 100))
    s.random("third", (8, 16, 1, 1), (-0.01, 0.01))
    return """(float[1, 4, 6, 6] x) => (y) {
        small = Conv(x, first) large = Conv(small, second) y = Conv(large, third)
    }"""


@case(samples=2, atol=1e-3)
def beyond_half_precision(s: Sketch) -> str:
    """What must stay float32 beside layers in float16: angles, tiny weights, masks and indices."""
    for name in ["plain", "masked", "mixed", "of_ids"]:
        s.random(f"{name}_w", (16, 16), (-0.4, 0.4))
    s.random("tiny_w", (16, 16), (-4e-8, 4e-8))
    s.random("tiny_left", (16, 16), (-4e-8, 4e-8))
    s.random("frequencies", (16, 1), (0.1, 1))
    s.constant("huge", -1e9, np.float32)
    s.constant("zero", 0, np.float32)
    s.constant("one", 1, np.float32)
    s.feed("gain", limits=(5e6, 1e7))
    s.feed("positions", limits=(2000, 3000))
    s.feed("ids", limits=(3000, 9000))
    inputs = "float[16, 16] x, float[1] gain, float[1, 16] positions, int32[16, 16] ids"
    return f"""({inputs}) => (rotation, plain, tiny, left, mixed, embedded, next_ids) {{
        angles = MatMul(frequencies, positions) rotation = Cos(angles)
        plain_sums = MatMul(x, plain_w) plain = Mul(plain_sums, x)
        tiny_sums = MatMul(x, tiny_w) tiny = Mul(tiny_sums, gain)
        left_sums = MatMul(tiny_left, x) left = Mul(left_sums, gain)
        is_hidden = Less(x, zero) hidden = Cast<to = 1>(is_hidden) mask = Mul(hidden, huge)
        scores = MatMul(x, masked_w) masked = Add(scores, mask) shares = Softmax(masked)
        mixed = MatMul(shares, mixed_w)
        reals = Cast<to = 1>(ids) embedded = MatMul(reals, of_ids_w)
        more = Add(reals, one) next_ids = Cast<to = 6>(more)
    }}"""


@case(samples=2, atol=4e-3, rtol=2e-3)
def float16_masked_scores(s: Sketch) -> str:
    """An infinity that the model asks for is no overflow."""
    s.random("w", (16, 16), (-0.4, 0.4), np.float16)
    s.constant("hidden", -np.inf, np.float16)
    return """(float16[8, 16] x, bool[8, 16] seen) => (float16[8, 16] y) {
        scores = MatMul(x, w) y = Where(seen, scores, hidden)
    }"""
