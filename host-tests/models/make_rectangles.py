"""Writes rectangles.onnx beside this file. It needs onnx.

The model finds red, green and blue rectangles on grey, of up to 12 pixels a side, and gives them as
YOLOv8 gives its boxes. Its weights are worked out, not trained: in each of 36 windows that overlap,
the colour's mean place is the centre, and its variance gives the size.
"""

from pathlib import Path

import numpy as np
import onnx

SIDE, WINDOW, STRIDE = 48, 24, 8
PADDING = (WINDOW - STRIDE) // 2
BOXES = (SIDE // STRIDE) ** 2
SLIDE = f"strides = {[STRIDE] * 2}, pads = {[PADDING] * 4}"

TEXT = f"""<ir_version: 8, opset_import: ["": 17]>
main (float[1, 3, {SIDE}, {SIDE}] image) => (float[1, 7, {BOXES}] boxes) {{
    contrast = Conv(image, against_the_others, noise) colors = Relu(contrast)
    amounts = AveragePool<kernel_shape = {[WINDOW] * 2}, count_include_pad = 1, {SLIDE}>(colors)
    colored = Conv(colors, every_color) sums = Conv<{SLIDE}>(colored, powers, tiny)
    amount, first, second = Split<axis = 1>(sums, parts)

    offset = Div(first, amount) centre = Add(offset, anchors)
    square = Mul(offset, offset) mean_square = Div(second, amount)
    variance = Sub(mean_square, square) spread = Mul(variance, twelve)
    positive = Relu(spread) size = Sqrt(positive)

    distances = Abs(offset) distance = ReduceMax<axes = [1]>(distances)
    nearness = HardSigmoid<alpha = {-1 / STRIDE}, beta = 1.0>(distance)
    shares = Div(amounts, amount) scores = Mul(shares, nearness)
    grid = Concat<axis = 1>(centre, size, scores) boxes = Reshape(grid, flat)
}}"""


def main() -> None:
    y, x = np.indices((WINDOW, WINDOW)) - (WINDOW - 1) / 2
    floats = {
        "against_the_others": (2 * np.eye(3) - 1).reshape(3, 3, 1, 1),
        "noise": [-0.02] * 3,
        "every_color": np.ones((1, 3, 1, 1)),
        "powers": np.stack([x**0, x, y, x**2, y**2])[:, np.newaxis] / WINDOW**2,
        "tiny": [1e-4, 0, 0, 0, 0],
        "anchors": (np.indices((SIDE // STRIDE,) * 2)[::-1] + 0.5) * STRIDE,
        "twelve": 12,
    }
    model = onnx.parser.parse_model(TEXT)
    for dtype, constants in ("f4", floats), ("i8", {"parts": [1, 2, 2], "flat": [1, 7, BOXES]}):
        for name, values in constants.items():
            array = np.array(values, dtype)
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, Path(__file__).with_name("rectangles.onnx"))


if __name__ == "__main__":
    main()
