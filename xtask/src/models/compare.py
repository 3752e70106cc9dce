"""Times the `tensorlet` command beside another runtime. They take turns on each model.

The arguments are the command, and a `Job` as JSON.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

FEWEST_RUNS = 5


@dataclass
class Model:
    path: str
    shapes: list[list[int]]

    def name(self) -> str:
        path = Path(self.path)
        name = path.parent.name if path.stem == "model" else path.stem
        return name if name.isprintable() else ascii(name)


@dataclass
class Job:
    package: str
    flags: list[str]
    turns: int
    seconds: float
    threads: list[int]
    models: list[Model]


@dataclass
class Peer:
    """Another runtime, with a model loaded and its inputs set."""

    infer: Callable[[], object]
    note: str = ""


@dataclass
class Row:
    """The median of each turn, for one number of threads."""

    ours_us: list[float]
    theirs_us: list[float]
    load_ms: list[float]
    kernels: str = ""
    note: str = ""


def noise(shape: list[int], dtype: DTypeLike, is_quantized: bool) -> NDArray[Any]:
    """As our inputs are: what may be an index is zero."""
    scale = 1 / 128 if np.dtype(dtype) == np.float32 else int(is_quantized)
    return (np.random.default_rng(1).integers(-128, 128, shape) * scale).astype(dtype)


def litert(model: Model, threads: int) -> Peer:
    from ai_edge_litert.interpreter import Interpreter

    # It announces XNNPACK on standard error, in the middle of the table.
    errors = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        peer = Interpreter(model_path=model.path, num_threads=threads)
        for port, shape in zip(peer.get_input_details(), model.shapes, strict=True):
            if list(port["shape"]) != shape:
                peer.resize_tensor_input(port["index"], shape)
        peer.allocate_tensors()
    finally:
        os.dup2(errors, 2)
        os.close(errors)

    for port in peer.get_input_details():
        is_quantized = port["quantization"][0] != 0
        peer.set_tensor(port["index"], noise(port["shape"], port["dtype"], is_quantized))
    has_xnnpack = any(op["op_name"] == "DELEGATE" for op in peer._get_ops_details())
    return Peer(peer.invoke, "" if has_xnnpack else "  XNNPACK took no operator")


def onnx_runtime(model: Model, threads: int) -> Peer:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    peer = onnxruntime.InferenceSession(model.path, options, providers=["CPUExecutionProvider"])
    inputs = {}
    for port, shape in zip(peer.get_inputs(), model.shapes, strict=True):
        name = port.type.removeprefix("tensor(").removesuffix(")")
        inputs[port.name] = noise(shape, {"float": "float32"}.get(name, name), is_quantized=False)
    return Peer(lambda: peer.run(None, inputs))


PEERS = {"ai-edge-litert": ("LiteRT", litert), "onnxruntime": ("ONNX Runtime", onnx_runtime)}


def our_turn(command: str, job: Job, model: Model, threads: int) -> dict[str, Any]:
    flags = [*job.flags, "--json", f"--threads={threads}", f"--seconds={job.seconds}"]
    done = subprocess.run(
        [command, "bench", model.path, *flags], stdout=subprocess.PIPE, check=True
    )
    report: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return report


def peer_turn(peer: Peer, seconds: float) -> float:
    """The median of one inference, in microseconds."""
    times: list[int] = []
    began = time.perf_counter()
    while len(times) < FEWEST_RUNS or time.perf_counter() - began < seconds:
        start = time.perf_counter_ns()
        peer.infer()
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times) / 1e3


def compare(command: str, job: Job, model: Model) -> list[Row]:
    """A row for each number of threads. Those take turns too, so that they can be compared."""
    rows = {threads: Row([], [], []) for threads in job.threads}
    for threads in job.threads * job.turns:
        row, report = rows[threads], our_turn(command, job, model, threads)
        row.ours_us.append(report["median_us"])
        row.load_ms.append((report["load_us"] + report["prepare_us"]) / 1e3)
        peer = PEERS[job.package][1](model, threads)
        row.theirs_us.append(peer_turn(peer, job.seconds))
        row.kernels, row.note = report["kernels"], row.note or peer.note
        # Its threads would spin into our turn.
        del peer
    return list(rows.values())


def main(command: str, job: Job) -> None:
    peer = PEERS[job.package][0]
    ratios = ("ratio", "at best", "speed-up", "at best")
    headings = ("threads", "tensorlet, µs", f"{peer}, µs", *ratios, "load, ms")
    width = max(len(model.name()) for model in job.models)

    def show(name: str, cells: tuple[str, ...], note: str = "") -> None:
        columns = (
            cell.rjust(len(heading) + 2) for cell, heading in zip(cells, headings, strict=False)
        )
        print(f"{name:{width}}{''.join(columns)}{note}", flush=True)

    show("", headings)
    kernels, failed = "", []
    for model in job.models:
        try:
            rows = compare(command, job, model)
        except subprocess.CalledProcessError:
            show(model.name(), (), "  tensorlet cannot time it")
            failed.append(model.name())
            continue
        # ONNX Runtime's errors have no narrower class in common.
        except Exception as error:
            show(model.name(), (), f"  {peer} cannot time it: {str(error)!r}")
            continue
        kernels = rows[0].kernels
        for threads, row in zip(job.threads, rows, strict=True):
            ours, theirs = statistics.median(row.ours_us), statistics.median(row.theirs_us)
            cells = (
                str(threads),
                f"{ours:.1f}",
                f"{theirs:.1f}",
                f"{ours / theirs:.2f}",
                f"{min(row.ours_us) / min(row.theirs_us):.2f}",
                f"{statistics.median(rows[0].ours_us) / ours:.2f}",
                f"{min(rows[0].ours_us) / min(row.ours_us):.2f}",
                f"{statistics.median(row.load_ms):.1f}",
            )
            show(model.name(), cells, row.note)
    if failed:
        sys.exit(f"error: tensorlet cannot time {', '.join(failed)}")
    if not kernels:
        sys.exit(f"error: {peer} can time none of the models")
    print(
        f"\nThe {kernels} kernels, and {peer} {version(job.package)}. "
        "The ratio is our time over theirs,\n"
        "and the speed-up is ours over one thread. Our time includes the copies in and out,\n"
        "and theirs the call from Python. Loading includes preparing."
    )


if __name__ == "__main__":
    fields = json.loads(sys.argv[2])
    main(sys.argv[1], Job(**fields | {"models": [Model(**it) for it in fields["models"]]}))
