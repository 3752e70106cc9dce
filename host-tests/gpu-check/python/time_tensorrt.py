"""Times the networks in f16 on TensorRT 8.5 or later. PyTorch lends the memory and the graph."""

from __future__ import annotations

import sys

import tensorrt
import torch
from peer import Peer

LOGGER = tensorrt.Logger(tensorrt.Logger.ERROR)


def build_plan(model: bytes) -> object:
    builder = tensorrt.Builder(LOGGER)
    # Later releases dropped both flags: every batch is explicit, and the types are the model's.
    explicit_batch = getattr(tensorrt.NetworkDefinitionCreationFlag, "EXPLICIT_BATCH", None)
    network = builder.create_network(0 if explicit_batch is None else 1 << int(explicit_batch))
    parser = tensorrt.OnnxParser(network, LOGGER)
    if not parser.parse(model):
        raise RuntimeError(parser.get_error(0).desc())
    config = builder.create_builder_config()
    if hasattr(tensorrt.BuilderFlag, "FP16"):
        config.set_flag(tensorrt.BuilderFlag.FP16)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise RuntimeError("it could not build an engine")
    return plan


def seconds(peer: Peer, name: str) -> float:
    runtime = tensorrt.Runtime(LOGGER)
    plan = build_plan((peer.folder / name / "half.onnx").read_bytes())
    engine = runtime.deserialize_cuda_engine(plan)
    context = engine.create_execution_context()

    def bound(port: str, side: str) -> torch.Tensor:
        is_half = engine.get_tensor_dtype(port) == tensorrt.float16
        dtype = torch.float16 if is_half else torch.float32
        tensor = torch.from_numpy(peer.sample(name, side)).to(peer.device, dtype)
        context.set_tensor_address(port, tensor.data_ptr())
        return tensor

    tensors = bound("x", "input"), bound("y", "output")

    def infer() -> torch.Tensor:
        if not context.execute_async_v3(torch.cuda.current_stream().cuda_stream):
            raise RuntimeError("it could not queue an inference")
        return tensors[1]

    return peer.graph_seconds(name, infer)


def main() -> None:
    peer = Peer()
    if not peer.on_gpu:
        sys.exit("TensorRT needs a real GPU")
    peer.start_pytorch_on_device()
    peer.record_networks(lambda name: seconds(peer, name))
    peer.report(tensorrt.__version__)


if __name__ == "__main__":
    main()
