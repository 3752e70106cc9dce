// Depthwise convolution of int8.
#include "depthwise.cuh"

DEPTHWISE_KERNELS(i8)
