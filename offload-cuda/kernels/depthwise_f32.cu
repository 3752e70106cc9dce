// Depthwise convolution of f32.
#include "depthwise.cuh"

DEPTHWISE_KERNELS(f32)
