"""What the scripts share: their arguments, the clock of timing.rs, and how they report."""

from __future__ import annotations

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from networks import NETWORKS

# JetPack 5 has NumPy 1.19, which lacks this.
if TYPE_CHECKING:
    from numpy.typing import NDArray

PERIOD_SECONDS = 0.3
FEWEST_SAMPLES = 5
# A peer may sum in f16. This only tells a network that ran from one that did not.
TOLERANCE = 0.1


class Peer:
    """One run of a script."""

    def __init__(self) -> None:
        parser = argparse.ArgumentParser()
        parser.add_argument("folder", type=Path, help="has a folder for each network")
        parser.add_argument("device", type=torch.device, help="such as cuda:0, or cpu")
        parser.add_argument("--small", action="store_true", help="small networks, timed once")
        parser.add_argument("--sizes", type=int, nargs=6, help="the fields of Sizes in bench.rs")
        arguments = parser.parse_args()
        self.folder: Path = arguments.folder
        self.device: torch.device = arguments.device
        self.full: bool = not arguments.small
        self.sizes: list[int] = arguments.sizes
        self.on_gpu: bool = self.device.type == "cuda"
        self.results: dict[str, float] = {}
        self.errors: dict[str, str] = {}

    def start_pytorch_on_device(self) -> None:
        if self.on_gpu:
            if not torch.cuda.is_available():
                sys.exit(f"PyTorch {torch.__version__} cannot use CUDA")
            torch.cuda.set_device(self.device)

    def wait_for_pytorch(self) -> None:
        if self.on_gpu:
            torch.cuda.synchronize()

    def median_seconds(self, work: Callable[[], object]) -> float:
        """`work` waits for the GPU itself."""
        period, fewest = (PERIOD_SECONDS, FEWEST_SAMPLES) if self.full else (0, 1)

        def samples(count: int) -> list[float]:
            times: list[float] = []
            began = time.perf_counter()
            while len(times) < count or time.perf_counter() - began < period:
                start = time.perf_counter()
                work()
                times.append(time.perf_counter() - start)
            return times

        samples(1)
        return statistics.median(samples(fewest))

    def graph_seconds(self, name: str, infer: Callable[[], torch.Tensor]) -> float:
        """One graph launch and its wait. `infer` queues a network on PyTorch's current stream."""
        if not self.on_gpu:
            self.check(name, infer().numpy())
            return self.median_seconds(infer)
        # Libraries pick their kernels and allocate in the first runs, which a capture must not see.
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(3):
                infer()
        torch.cuda.synchronize()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            output = infer()

        def replay() -> None:
            graph.replay()
            torch.cuda.synchronize()

        output.zero_()
        seconds = self.median_seconds(replay)
        self.check(name, output.cpu().numpy())
        return seconds

    def sample(self, name: str, side: str) -> NDArray[np.float32]:
        """The recorded input or output of a network."""
        return np.asarray(np.load(self.folder / name / f"{side}_0.npy")[0], np.float32)

    def check(self, name: str, output: NDArray[np.floating]) -> None:
        wanted = self.sample(name, "output")
        error = np.abs(output - wanted).max() / np.abs(wanted).max()
        if not error <= TOLERANCE:
            raise RuntimeError(f"its output is off by {error:.0%} of the largest value")

    def record(self, row: str, measure: Callable[[str], float]) -> None:
        try:
            self.results[row] = measure(row)
        except Exception as error:  # Each library has its own, and the other rows may still run.
            self.errors[row] = f"{type(error).__name__}: {error}".splitlines()[0]

    def record_networks(self, measure: Callable[[str], float]) -> None:
        for name in NETWORKS:
            self.record(name, measure)

    def report(self, version: str) -> None:
        # On a line of its own, whatever a library has printed.
        print(
            "\n" + json.dumps({"version": version, "seconds": self.results, "errors": self.errors})
        )
