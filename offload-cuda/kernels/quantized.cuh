// Packets of four integers whose type is chosen at run time: a byte, I16 or I32.
#pragma once
#include "map.cuh"

template <class X> INLINE Packet<i32> load_widened(Run run) {
    return each<i32>([](i32 q) { return q; }, run.load<X, WIDTH<i32>>());
}

template <class Y> INLINE void store_narrowed(Run run, Packet<i32> range) {
    run.store(each<Y>([](i32 q) { return q; }, range));
}

INLINE Packet<i32> load_values(Type type, Run run) {
    switch (type) {
    case I8: return load_widened<i8>(run);
    case U8: return load_widened<u8>(run);
    case I16: return load_widened<i16>(run);
    default: return run.load<i32>();
    }
}

INLINE void store_values(Type type, Run run, Packet<i32> range) {
    if (type == I32) run.store(range);
    else if (type == I16) store_narrowed<i16>(run, range);
    else store_narrowed<u8>(run, range);
}
