// Lets the last of some blocks to finish take up what the others wrote, with no second launch.
#pragma once
#include "packet.cuh"

// Whether this is the last of `blocks` to call with this ticket, which is zero before and after them all. The whole block
// must call. `verdict` is in shared memory.
template <class Flag> INLINE bool arrives_last(u64 ticket, u32 blocks, Flag& verdict) {
    __syncthreads();
    if (threadIdx.x == 0) {
        // The first fence releases what the barrier has ordered before it, and the second acquires for the next barrier.
        __threadfence();
        bool is_last = atomicAdd(&global<u32>(ticket), 1) == blocks - 1;
        __threadfence();
        if (is_last) global<u32>(ticket) = 0;
        verdict = is_last;
    }
    __syncthreads();
    return verdict;
}

// It passes by the first cache, which does not see other blocks' writes.
template <class T> INLINE T from_another_block(u64 address) {
    u32 words[sizeof(T) / 4];
    UNROLL for (u32 i = 0; i < sizeof(T) / 4; i++) words[i] = global<volatile u32>(address + 4 * i);
    T value;
    memcpy(&value, words, sizeof(T));
    return value;
}
