// From compute capability 9.0, a graph starts each kernel while the one before it still runs. src/driver/overlap.rs turns
// this comment into the wait, and puts one at the start of any kernel that has none.
#pragma once
#include "common.cuh"

// Before this, a thread may read nothing in global memory but packed weights, and write nothing there.
INLINE void await_earlier_kernels() { asm volatile("// await earlier kernels" ::: "memory"); }
