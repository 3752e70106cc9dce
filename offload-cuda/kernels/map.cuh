// What elementwise kernels share. Each thread makes one packet of the output.
#pragma once
#include "walk.cuh"

constexpr u32 THREADS = 256;

template <u32 N, class Op> struct Map {
    Packets<N> packets;
    Each<u64, N> addresses;
    Op op;

    // Calls `work` with this thread's run of each operand, if it has any.
    template <class F> INLINE void run(F work) const {
        if (thread_index() < packets.walk.count) work(packets.locate(addresses, thread_index()));
    }
};

// The packet of `function` of the inputs' widened elements, cast to `Y`.
template <class Y, u32 N, class F, class... X> INLINE Packet<Y, N> each(F function, Packet<X, N>... inputs) {
    return Packet<Y, N>::of([&](u32 i) { return cast<Y>(function(widen(inputs[i])...)); });
}

// As `each`, with one copy of a function that is too long to repeat.
template <class F, class T, u32 N, class... Others>
INLINE Packet<T, N> each_rolled(F function, Packet<T, N> x, Others... others) {
    ROLLED for (u32 i = 0; i < N; i++) {
        x.rotate(cast<T>(function(widen(x[0]), widen(others[0])...)));
        (others.rotate({}), ...);
    }
    return x;
}
