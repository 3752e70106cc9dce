"""OpenCV's way from a frame to a model's input. `benches/frames.rs` runs this file to time it.

The arguments are the format, the frame's width and height, the output's side, the filter and the
output's type. It prints the best time in seconds, on one thread.
"""

import sys
import time
from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

SECONDS = 0.5
FILTERS = {"Area": cv2.INTER_AREA, "Bilinear": cv2.INTER_LINEAR}
# The conversion to RGB, and the bytes of a pixel in the first plane.
FORMATS = {
    "Nv12": (cv2.COLOR_YUV2RGB_NV12, 1),
    "Nv21": (cv2.COLOR_YUV2RGB_NV21, 1),
    "Yuyv": (cv2.COLOR_YUV2RGB_YUY2, 2),
    "Uyvy": (cv2.COLOR_YUV2RGB_UYVY, 2),
    "Rgb565Le": (cv2.COLOR_BGR5652RGB, 2),
    "Bgr": (cv2.COLOR_BGR2RGB, 3),
    "Bgrx": (cv2.COLOR_BGRA2RGB, 4),
    "Gray": (None, 1),
}


def noise(name: str, width: int, height: int) -> Pixels:
    rows = height * 3 // 2 if name.startswith("Nv") else height
    return np.random.default_rng(1).integers(0, 256, (rows, width, FORMATS[name][1]), np.uint8)


def resized(frame: Pixels, name: str, size: tuple[int, int], resampling: str) -> Pixels:
    """RGB, or grey for a grey frame. Converting comes last where it can, as that is quicker."""
    conversion, pixel_bytes = FORMATS[name]
    if conversion is not None and pixel_bytes < 3:
        frame = cv2.cvtColor(frame, conversion)
    frame = cv2.resize(frame, size, interpolation=FILTERS[resampling])
    if conversion is not None and pixel_bytes >= 3:
        frame = cv2.cvtColor(frame, conversion)
    return frame


def best_seconds(work: Callable[[], object]) -> float:
    times: list[float] = []
    while sum(times) < SECONDS:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    name, *sizes, resampling, dtype = sys.argv[1:]
    width, height, side = map(int, sizes)
    frame, rows = noise(name, width, height), round(height * side / width)
    top, bottom = (side - rows) // 2, (side - rows + 1) // 2

    def letterbox() -> object:
        image = resized(frame, name, (side, rows), resampling)
        image = cv2.copyMakeBorder(image, top, bottom, 0, 0, cv2.BORDER_CONSTANT, value=[114] * 3)
        return cv2.dnn.blobFromImage(image, 1 / 255) if dtype == "float32" else image

    cv2.setNumThreads(1)
    print(best_seconds(letterbox))


if __name__ == "__main__":
    main()
