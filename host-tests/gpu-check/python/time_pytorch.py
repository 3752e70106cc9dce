"""Times PyTorch on the ops of bench.rs, and on the networks in f16 under a CUDA graph."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import networks
import torch
from peer import Peer

# Ops queued for each wait, as in timing.rs.
BATCH = 20


def int8_matmul(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """Looks the function up late, since old releases lack it."""
    return torch._int_mm(a, b)


def ops(
    device: torch.device, product: int, side: int, images: list[int]
) -> Iterator[tuple[str, Callable[[], object]]]:
    def tensor(dtype: str, *dims: int) -> torch.Tensor:
        most = 127 if dtype == "int8" else 8
        codes = torch.randint(-most, most + 1, dims, dtype=torch.int8, device=device)
        return codes.to(getattr(torch, dtype))

    for dtype in ["int8", "float16", "float32"]:
        a, b = tensor(dtype, product, product), tensor(dtype, product, product)
        matmul = int8_matmul if dtype == "int8" else torch.mm
        yield f"matmul {dtype}, right side row-major", partial(matmul, a, b)
        yield f"matmul {dtype}, right side transposed", partial(matmul, a, b.t())

        a, b, y = (tensor(dtype, side, side) for _ in range(3))
        yield f"add {dtype}", partial(torch.add, a, b, out=y)
        yield f"transpose {dtype}", partial(y.copy_, a.t())
        planes = tensor(dtype, *images).permute(0, 3, 1, 2)
        yield f"NHWC to NCHW {dtype}", partial(tensor(dtype, *planes.shape).copy_, planes)

    x = tensor("float32", side, side)
    yield "cast float32 to float16", partial(tensor("float16", side, side).copy_, x)
    yield "sum of each row, float32", partial(x.sum, 1)
    yield "sum of each column, float32", partial(x.sum, 0)
    yield "sum of all, float32", x.sum
    yield "softmax of each row, float32", partial(x.softmax, 1)


def op_seconds(peer: Peer, launch: Callable[[], object], _row: str) -> float:
    def batch() -> None:
        for _ in range(BATCH):
            launch()
        peer.wait_for_pytorch()

    return peer.median_seconds(batch) / BATCH


def network_seconds(peer: Peer, name: str) -> float:
    """For images, the faster of the two layouts."""
    network, x = networks.build(name, peer.full)
    times = []
    for layout in [torch.contiguous_format, torch.channels_last][: 2 if x.ndim == 4 else 1]:
        network, x = (
            it.to(peer.device, torch.float16, memory_format=layout) for it in (network, x)
        )
        times.append(peer.graph_seconds(name, partial(network, x)))
    return min(times)


def main() -> None:
    peer = Peer()
    peer.start_pytorch_on_device()
    torch.backends.cudnn.benchmark = True
    # Tensorlet's f32 products keep all their bits.
    torch.backends.cuda.matmul.allow_tf32 = False
    product, side, *images = peer.sizes
    with torch.no_grad():
        for row, launch in ops(peer.device, product, side, images):
            peer.record(row, partial(op_seconds, peer, launch))
        # Last, since a capture that fails can spoil what follows.
        peer.record_networks(partial(network_seconds, peer))
    peer.report(torch.__version__)


if __name__ == "__main__":
    main()
