// Puts narrow results side by side in a word, with the fewest instructions.
#pragma once
#include "common.cuh"

INLINE u32 to_f16_pair(f32 low, f32 high) {
    u32 pair;
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
#else
    asm("mov.b32 %0, {%1, %2};" : "=r"(pair) : "h"(to_f16(low).bits), "h"(to_f16(high).bits));
#endif
    return pair;
}

INLINE void from_f16_pair(u32 pair, f32& low, f32& high) {
    f16 halves[2];
    asm("mov.b32 {%0, %1}, %2;" : "=h"(halves[0].bits), "=h"(halves[1].bits) : "r"(pair));
    low = to_f32(halves[0]), high = to_f32(halves[1]);
}

// Shifts `earlier` up by two bytes, and puts these below it, saturated.
INLINE u32 pack_bytes(i32 low, i32 high, u32 earlier) {
    u32 word;
    asm("cvt.pack.sat.s8.s32.b32 %0, %1, %2, %3;" : "=r"(word) : "r"(high), "r"(low), "r"(earlier));
    return word;
}
