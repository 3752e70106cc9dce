// A function of each float, or of each pair.
#include "map.cuh"
#include "math.cuh"

static_assert(sizeof(Map<2, Math>) == 240);

#define MATH(T)                                                                               \
    KERNEL(THREADS) math_##T(const Map<2, Math> map) {                                        \
        map.run([&](Each<Run, 2> at) { at[0].store(each_rolled(map.op, at[1].load<T>())); }); \
    }

enum BinaryMath : u64 { POWER, ATAN2 };

#define BINARY_MATH(T)                                                                                               \
    KERNEL(THREADS) binary_math_##T(const Map<3, BinaryMath> map) {                                                  \
        auto function = [&](f32 a, f32 b) { return map.op == POWER ? powf(a, b) : atan2f(a, b); };                   \
        map.run([&](Each<Run, 3> at) { at[0].store(each_rolled(function, at[1].load<T>(), at[2].load<T>())); });     \
    }

MATH(f16) MATH(f32) BINARY_MATH(f16) BINARY_MATH(f32)
