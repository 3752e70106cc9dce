"""Times the `tensorlet` command beside LiteRT with XNNPACK, which take turns on each model.

The arguments are the command, the number of turns, and the models.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

TURN_SECONDS = 0.2
FEWEST_RUNS = 5
THREADS = (1, 2)
HEADINGS = ("threads", "tensorlet, µs", "LiteRT, µs", "ratio", "speed-up", "at best", "load, ms")


@dataclass
class Row:
    """The medians over all turns, and our best turn."""

    ours_us: float
    our_best_us: float
    theirs_us: float
    load_ms: float
    kernels: str
    has_xnnpack: bool


def our_turn(command: str, model: Path, threads: int) -> dict[str, Any]:
    flags = ["--json", f"--threads={threads}", f"--seconds={TURN_SECONDS}"]
    done = subprocess.run([command, "bench", model, *flags], stdout=subprocess.PIPE, check=True)
    report: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return report


def prepare_peer(model: Path, threads: int) -> Interpreter:
    """Its inputs are noise, as ours are, but for what may be an index."""
    # It announces XNNPACK on standard error, in the middle of the table.
    errors = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        peer = Interpreter(model_path=str(model), num_threads=threads)
        peer.allocate_tensors()
    finally:
        os.dup2(errors, 2)
        os.close(errors)

    random = np.random.default_rng(1)
    for port in peer.get_input_details():
        noise = random.integers(-128, 128, port["shape"])
        scale = 1 / 128 if port["dtype"] == np.float32 else int(port["quantization"][0] != 0)
        peer.set_tensor(port["index"], (noise * scale).astype(port["dtype"]))
    return peer


def peer_turn(peer: Interpreter) -> float:
    """The median of `invoke` alone, in microseconds."""
    times: list[int] = []
    began = time.perf_counter()
    while len(times) < FEWEST_RUNS or time.perf_counter() - began < TURN_SECONDS:
        start = time.perf_counter_ns()
        peer.invoke()
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times) / 1e3


def compare(command: str, model: Path, turns: int) -> list[Row]:
    """A row for each number of threads. Those take turns too, so that they can be compared."""
    ours: dict[int, list[dict[str, Any]]] = {threads: [] for threads in THREADS}
    theirs: dict[int, list[float]] = {threads: [] for threads in THREADS}
    has_xnnpack = True
    for threads in THREADS * turns:
        ours[threads].append(our_turn(command, model, threads))
        peer = prepare_peer(model, threads)
        theirs[threads].append(peer_turn(peer))
        has_xnnpack &= any(op["op_name"] == "DELEGATE" for op in peer._get_ops_details())
        # Its threads would spin into our turn.
        del peer
    return [
        Row(
            statistics.median(turn["median_us"] for turn in ours[threads]),
            min(turn["median_us"] for turn in ours[threads]),
            statistics.median(theirs[threads]),
            statistics.median(turn["load_us"] + turn["prepare_us"] for turn in ours[threads]) / 1e3,
            ours[threads][0]["kernels"],
            has_xnnpack,
        )
        for threads in THREADS
    ]


def name_of(model: Path) -> str:
    name = model.parent.name if model.stem == "model" else model.stem
    return name if name.isprintable() else ascii(name)


def main(command: str, turns: str, *paths: str) -> None:
    models = [Path(path) for path in paths]
    width = max(len(name_of(model)) for model in models)

    def show(name: str, cells: tuple[str, ...], note: str = "") -> None:
        columns = (
            cell.rjust(len(heading) + 2) for cell, heading in zip(cells, HEADINGS, strict=True)
        )
        print(f"{name:{width}}{''.join(columns)}{note}", flush=True)

    show("", HEADINGS)
    for model in models:
        try:
            rows = compare(command, model, int(turns))
        except subprocess.CalledProcessError:
            sys.exit(f"error: tensorlet cannot time {name_of(model)}")
        except (RuntimeError, ValueError) as error:
            sys.exit(f"error: LiteRT cannot time {name_of(model)}: {str(error)!r}")
        for threads, row in zip(THREADS, rows, strict=True):
            cells = (
                str(threads),
                f"{row.ours_us:.1f}",
                f"{row.theirs_us:.1f}",
                f"{row.ours_us / row.theirs_us:.2f}",
                f"{rows[0].ours_us / row.ours_us:.2f}",
                f"{rows[0].our_best_us / row.our_best_us:.2f}",
                f"{row.load_ms:.1f}",
            )
            show(name_of(model), cells, "" if row.has_xnnpack else "  XNNPACK took no operator")
    print(
        f"\nThe {rows[0].kernels} kernels, and LiteRT {version('ai-edge-litert')}. "
        "The ratio is our time over LiteRT's,\n"
        "and the speed-up is ours over one thread. Our time includes the copies in and out,\n"
        "and LiteRT's the call from Python. Loading includes preparing."
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
