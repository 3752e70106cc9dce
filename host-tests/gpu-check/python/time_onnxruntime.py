"""Times the networks in f16 on ONNX Runtime's CUDA provider, under its CUDA graph."""

from __future__ import annotations

import sys

import numpy as np
import onnxruntime
from peer import Peer

CUDA = "CUDAExecutionProvider"


def seconds(peer: Peer, name: str) -> float:
    place = peer.device.type, peer.device.index or 0
    options = {"device_id": str(place[1]), "enable_cuda_graph": "1"}
    provider = (CUDA, options) if peer.on_gpu else ("CPUExecutionProvider", {})
    path = str(peer.folder / name / "half.onnx")
    session = onnxruntime.InferenceSession(path, providers=[provider])
    # It would otherwise go on with the CPU, and say so only in its log.
    session.disable_fallback()
    if provider[0] not in session.get_providers():
        raise RuntimeError("its CUDA provider did not start")

    arrays = peer.sample(name, "input"), np.zeros_like(peer.sample(name, "output"))
    x, y = (onnxruntime.OrtValue.ortvalue_from_numpy(it.astype("f2"), *place) for it in arrays)
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", x)
    binding.bind_ortvalue_output("y", y)
    time = peer.median_seconds(lambda: session.run_with_iobinding(binding))
    peer.check(name, y.numpy())
    return time


def main() -> None:
    peer = Peer()
    if peer.on_gpu and CUDA not in onnxruntime.get_available_providers():
        sys.exit(f"ONNX Runtime {onnxruntime.__version__} has no CUDA provider")
    peer.record_networks(lambda name: seconds(peer, name))
    peer.report(onnxruntime.__version__)


if __name__ == "__main__":
    main()
