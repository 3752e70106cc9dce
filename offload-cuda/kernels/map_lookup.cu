// Functions of one quantised value that are read from a table, as the core's `Lookup` defines them.
#include "map.cuh"
#include "sigmoid.cuh"

struct Lookup {
    u64 table;
    // What takes a quantised value to the steps of the sigmoid's table.
    i32 factor;
    u32 shift;
    // Only for a patched table.
    u32 patches, unused;

    INLINE i32 steps(i32 q) const { return i32(u32(q * factor) + (1u << shift >> 1)) >> shift; }

    INLINE i32 interpolate(i32 q) const {
        u64 entry = table + 2 * u32(256 + (q >> 7));
        i32 base = global<i16>(entry), slope = global<i16>(entry + 2) - base;
        return base + ((slope * (q & 127) + 64) >> 7);
    }

    // After the 513 points, each patch is the index of its segment and then 128 results.
    INLINE i32 interpolate_patched(i32 q) const {
        u64 patch = table + 2 * 513;
        ROLLED for (u32 left = patches; left > 0; left--, patch += 2 * 129) {
            if (global<i16>(patch) == 256 + (q >> 7)) return global<i16>(patch + 2 + 2 * u32(q & 127));
        }
        return interpolate(q);
    }
};

static_assert(sizeof(Map<2, Lookup>) == 248);

#define LOOKUP(name, T, entry)                                                                          \
    KERNEL(THREADS) lookup_##name(const Map<2, Lookup> map) {                                           \
        const Lookup& op = map.op;                                                                      \
        auto function = [&](i32 q) -> i32 { return entry; };                                         \
        map.run([&](Each<Run, 2> at) { at[0].store(each<T>(function, at[1].load<T>())); });             \
    }

LOOKUP(bytes, u8, global<u8>(op.table + q))
LOOKUP(interpolated, i16, op.interpolate(q))
LOOKUP(patched, i16, op.interpolate_patched(q))
LOOKUP(logistic, i16, logistic_i16(global<SigmoidTable>(op.table), op.steps(q)))
LOOKUP(tanh, i16, tanh_i16(global<SigmoidTable>(op.table), op.steps(q)))
