"""Writes each network as a recorded case, with PyTorch's float32 output on the CPU.

Beside it goes `half.onnx`, the same network in f16, for the other runtimes.
"""

from __future__ import annotations

import inspect
import json
import time
from pathlib import Path

import networks
import numpy as np
import torch
from peer import Peer

# The share of the largest output that float32 sums in another order may be off by.
TOLERANCE = 2e-4


def export(network: torch.nn.Module, x: torch.Tensor, path: Path) -> None:
    # Every release that runs on a Jetson has the tracing exporter, which needs no onnxscript.
    has_two = "dynamo" in inspect.signature(torch.onnx.export).parameters
    choice = {"dynamo": False} if has_two else {}
    ports = {"input_names": ["x"], "output_names": ["y"]}
    torch.onnx.export(network, (x,), str(path), opset_version=17, **ports, **choice)


def write_case(peer: Peer, name: str) -> float:
    began, folder = time.perf_counter(), peer.folder / name
    folder.mkdir(parents=True)
    network, x = networks.build(name, peer.full)
    y = network(x)
    for side, tensor in ("input", x), ("output", y):
        np.save(folder / f"{side}_0.npy", tensor[None].numpy())
    export(network, x, folder / "model.onnx")
    (folder / "case.json").write_text(json.dumps({"atol": TOLERANCE * float(y.abs().max())}))
    # Old releases have no f16 convolution on the CPU.
    device = peer.device if peer.on_gpu and torch.cuda.is_available() else "cpu"
    export(network.to(device, torch.float16), x.to(device, torch.float16), folder / "half.onnx")
    return time.perf_counter() - began


def main() -> None:
    peer = Peer()
    peer.record_networks(lambda name: write_case(peer, name))
    peer.report(torch.__version__)


if __name__ == "__main__":
    main()
