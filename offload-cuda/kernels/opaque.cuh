// A way round a fault of NVRTC 11.3.
#pragma once
#include "common.cuh"

// In some kernels NVRTC never finishes tracing addresses to their memory space, unless this hides their origin.
INLINE u64 opaque(u64 address) {
    asm("" : "+l"(address));
    return address;
}
