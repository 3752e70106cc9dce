// Depthwise convolution of f16.
#include "depthwise.cuh"

DEPTHWISE_KERNELS(f16)
