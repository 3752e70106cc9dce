// Convolutions and matrix products of int8 on tensor cores.
#include "tensor_pipeline.cuh"

PIPELINED_KERNELS(i8)
