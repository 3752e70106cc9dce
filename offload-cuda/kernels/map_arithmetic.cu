// Products, quotients, exact sums and comparisons of quantised values, as the core's `Arithmetic` defines them.
#include "division.cuh"
#include "map.cuh"
#include "overflow.cuh"

INLINE i32 last_on_side_of(i32 x) { return x > 0 ? I32_MAX : x < 0 ? -I32_MAX : 0; }

INLINE i32 scaled_quotient(i32 dividend, i32 divisor, Multiplier to_output) {
    if (divisor == 0) return last_on_side_of(dividend);
    if (divisor < 0) dividend = -dividend, divisor = -divisor;
    i32 zeros = __clz(divisor), headroom = __clz(dividend ^ dividend >> 31) - 1;
    i32 ratio = multiply(u32(dividend) << headroom, reciprocal_of_one_plus(u32(divisor) << zeros & I32_MAX));
    to_output.exponent -= 31 - zeros + headroom;
    return to_output.exponent < -31 ? 0 : to_output.exponent > 0 ? last_on_side_of(ratio) : to_output.apply(ratio);
}

// Each kernel reads only what its formula has.
struct Arithmetic {
    // A word that is set at a zero divisor.
    u64 fault;
    i32 zero_points[2];
    Multiplier to_common[2], to_output;
    OutputRange range;
    // The inputs' steps are multiplied by it before they are brought to a common scale.
    i32 gain;
    // A comparison's result if the first is less, equal and greater, from the lowest bit up.
    u32 outcomes;
    enum : u32 { DIV, FLOOR_DIV, FLOOR_REM } division;

    INLINE i32 common(u32 input, i32 steps) const { return to_common[input].apply(u32(steps) * gain); }

    INLINE i32 multiply(i32 a, i32 b) const { return range.of(apply_clamped(to_output, a * b)); }
    INLINE i32 divide(i32 a, i32 b) const { return range.of(scaled_quotient(a, b, to_output)); }

    INLINE i32 prelu(i32 x, i32 slope) const {
        return range.of(x >= 0 ? apply_clamped(to_common[0], x) : apply_clamped(to_output, x * slope));
    }

    INLINE i32 add_exactly(i32 a, i32 b) const {
        return range.of(apply_saturating(to_output, apply_unbounded(to_common[0], a) + apply_unbounded(to_common[1], b)));
    }

    INLINE i32 squared_difference(i32 a, i32 b) const {
        i32 difference = common(0, a) - common(1, b);
        return multiply(difference, difference);
    }

    INLINE i32 compare(i32 a, i32 b) const {
        i32 x = common(0, a), y = common(1, b);
        return outcomes >> (x < y ? 0 : x == y ? 1 : 2) & 1;
    }

    INLINE i32 checked_division(i32 a, i32 b) const {
        return division == DIV ? quotient(a, b) : division == FLOOR_DIV ? floor_quotient(a, b) : floor_left_over(a, b);
    }

    template <class T> INLINE void note_zeros(Packet<T> divisors, u32 count) const {
        u32 zeros = 0;
        UNROLL for (u32 i = 0; i < WIDTH<T>; i++) zeros |= u32(divisors[i] == zero_points[1]) << i;
        if (zeros % (1 << count) != 0) atomicCAS(&global<u32>(fault), 0, 1);
    }
};

static_assert(sizeof(Map<3, Arithmetic>) == 352);

// `visit` is `each` or `each_rolled`.
#define FORMULA(name, T, visit, divides)                                                                       \
    KERNEL(THREADS) name##_##T(const Map<3, Arithmetic> map) {                                                 \
        const Arithmetic& op = map.op;                                                                         \
        auto function = [&](i32 a, i32 b) { return op.name(a - op.zero_points[0], b - op.zero_points[1]); };   \
        map.run([&](Each<Run, 3> at) {                                                                         \
            Packet<T> a = at[1].load<T>(), b = at[2].load<T>();                                                \
            if (divides) op.note_zeros(b, at[0].count);                                                        \
            at[0].store(visit(function, a, b));                                                                \
        });                                                                                                    \
    }

#define VALUES(T)                                       \
    FORMULA(multiply, T, each<T>, false)               \
    FORMULA(add_exactly, T, each_rolled, false)        \
    FORMULA(divide, T, each_rolled, true)              \
    FORMULA(squared_difference, T, each_rolled, false) \
    FORMULA(prelu, T, each<T>, false)                  \
    FORMULA(compare, T, each<u8>, false)

VALUES(i8) VALUES(i16)
FORMULA(checked_division, i32, each_rolled, true)
