// Notes results that are too large for f16. src/overflow.rs has the twin, and reports them.
#pragma once
#include "opaque.cuh"
#include "packet.cuh"

// The least magnitude that rounds to infinity.
constexpr f32 F16_OVERFLOW = 65520;

struct OverflowWatch {
    // Null if an overflow is no fault.
    u64 note;
    u32 tag, unused;

    // `peak` is the greatest magnitude that this thread has rounded to f16. The first layer to overflow keeps the note.
    INLINE void check(f32 peak) const {
        if (peak >= F16_OVERFLOW && note) {
            volatile u32& first = global<u32>(opaque(note));
            if (first == 0) first = tag;
        }
    }
};
