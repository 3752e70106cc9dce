"""Writes `FORMAT.bin`: a frame, and then what OpenCV makes of it at each of `OUTPUTS`.

It needs opencv-python-headless.
"""

from pathlib import Path

import cv2
import numpy as np
from opencv import FORMATS, Pixels, noise, resized

WIDTH, HEIGHT = 40, 24
# `tests/oracle/preprocess.rs` has the same. YUV takes only the two that shrink by 2 or more:
# otherwise OpenCV repeats the chroma's samples, where we interpolate them.
OUTPUTS = [((10, 6), "Area"), ((17, 7), "Area"), ((27, 13), "Bilinear"), ((45, 26), "Bilinear")]
YUV = ["Nv12", "Nv21", "Yuyv", "Uyvy"]


def pictures(name: str, frame: Pixels) -> list[Pixels]:
    if name == "Rgb565Le":
        # OpenCV only shifts the fields, so that its white is 248. Here it is 255.
        shifted = cv2.cvtColor(frame, cv2.COLOR_BGR5652BGR)
        name, frame = "Bgr", np.round(shifted / [248, 252, 248] * 255).astype(np.uint8)
    return [resized(frame, name, *output) for output in OUTPUTS[: 2 if name in YUV else None]]


def main() -> None:
    for name in FORMATS:
        frame = noise(name, WIDTH, HEIGHT)
        if name in YUV:
            # Within RGB's gamut, since OpenCV clips before it resizes and we clip afterwards.
            frame = frame // 4 + 96
        parts = [part.tobytes() for part in [frame, *pictures(name, frame)]]
        Path(__file__).with_name(f"{name}.bin").write_bytes(b"".join(parts))


if __name__ == "__main__":
    main()
