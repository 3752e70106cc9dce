// Convolutions and matrix products of f16 on tensor cores.
#include "tensor_pipeline.cuh"

PIPELINED_KERNELS(f16)
