// A few values in registers, in the type that arithmetic is done in.
#pragma once
#include "packet.cuh"
#include "packing.cuh"

// Indices must be known at compile time, or it leaves the registers.
template <class T, u32 N> struct Several {
    T values[N];

    // Value `i` is `value(i)`.
    template <class F> static INLINE Several of(F value) {
        Several several;
        UNROLL for (u32 i = 0; i < N; i++) several.values[i] = value(i);
        return several;
    }

    INLINE T operator[](u32 i) const { return values[i]; }
    INLINE Several operator+(Several other) const { return of([&](u32 i) { return values[i] + other[i]; }); }
};

// `N` adjacent elements, in one aligned access.
template <class T, u32 N> INLINE Several<Wide<T>, N> load_several(u64 address) {
    Several<Wide<T>, N> several;
    if constexpr (N == 1) {
        several.values[0] = widen(global<T>(address));
    } else if constexpr (SAME<T, f16>) {
        Packet<T, N> packet = global<Packet<T, N>>(address);
        UNROLL for (u32 i = 0; i < N; i += 2) from_f16_pair(packet.words[i / 2], several.values[i], several.values[i + 1]);
    } else {
        Packet<T, N> packet = global<Packet<T, N>>(address);
        UNROLL for (u32 i = 0; i < N; i++) several.values[i] = widen(packet[i]);
    }
    return several;
}

// Writes `value(i)`, cast to `T`, to each of `N` adjacent elements, in one aligned access.
template <class T, u32 N, class F> INLINE void store_several(u64 address, F value) {
    if constexpr (N == 1) {
        global<T>(address) = cast<T>(value(0));
    } else if constexpr (SAME<T, f16>) {
        using Pairs = Packet<u32, N / 2>;
        global<Pairs>(address) = Pairs::of([&](u32 i) { return to_f16_pair(value(2 * i), value(2 * i + 1)); });
    } else {
        global<Packet<T, N>>(address) = Packet<T, N>::of([&](u32 i) { return cast<T>(value(i)); });
    }
}
