// Arithmetic, comparisons and selection, as the core's `Number` defines them.
#include "arithmetic.cuh"

enum Bitwise : u64 { AND, OR, XOR, SHIFT_LEFT, SHIFT_RIGHT };

// A comparison's result for each way that two values can stand.
struct Compare {
    u16 less, equal, greater, unordered;
};

static_assert(sizeof(Map<2, Unary>) == 232 && sizeof(Map<3, Binary>) == 296);
static_assert(sizeof(Map<3, Compare>) == 296 && sizeof(Map<4, u64>) == 360);

// Bytes must fill a word, so a packet that goes with them may be wider than one access.
template <class T> constexpr u32 MIXED_WIDTH = WIDTH<T> < 4 ? 4 : WIDTH<T>;

template <class T, u32 N, class W = Wide<T>> INLINE Packet<u8, N> compare(Compare op, Packet<T, N> a, Packet<T, N> b) {
    i32 less = op.less, equal = op.equal, greater = op.greater, unordered = op.unordered;
    auto result = [=](W a, W b) { return a < b ? less : a == b ? equal : a > b ? greater : unordered; };
    return each<u8>(result, a, b);
}

template <class T, class W = Wide<T>> INLINE Packet<T> bitwise(Bitwise op, Packet<T> a, Packet<T> b) {
    auto function = [=](W a, W b) -> W {
        bool shifts_all_out = wrapping(b) >= 8 * sizeof(T);
        switch (op) {
        case AND: return a & b;
        case OR: return a | b;
        case XOR: return a ^ b;
        case SHIFT_LEFT: return shifts_all_out ? 0 : wrapping(a) << b;
        default: return shifts_all_out ? -(a < 0) : a >> b;
        }
    };
    return each_rolled(function, a, b);
}

#define UNARY(T)                                                                        \
    KERNEL(THREADS) unary_##T(const Map<2, Unary> map) {                                \
        map.run([&](Each<Run, 2> at) { at[0].store(unary<T>(map.op, at[1].load<T>())); }); \
    }

#define OF_TWO(function, Op, T, N)                                                                                \
    KERNEL(THREADS) function##_##T(const Map<3, Op> map) {                                                        \
        map.run([&](Each<Run, 3> at) { at[0].store(function<T>(map.op, at[1].load<T, N>(), at[2].load<T, N>())); }); \
    }

#define COMPARE(T) OF_TWO(compare, Compare, T, MIXED_WIDTH<T>)
#define NUMBER(T) UNARY(T) OF_TWO(binary, Binary, T, WIDTH<T>) COMPARE(T)
#define INTEGER(T) NUMBER(T) OF_TWO(bitwise, Bitwise, T, WIDTH<T>)

INTEGER(i8) INTEGER(u8) INTEGER(i16) INTEGER(i32) INTEGER(i64) NUMBER(f16) NUMBER(f32) COMPARE(boolean)

template <class T> INLINE void select(Each<Run, 4> at) {
    constexpr u32 N = MIXED_WIDTH<T>;
    auto conditions = at[1].load<u8, N>();
    auto a = at[2].load<T, N>(), b = at[3].load<T, N>();
    at[0].store(Packet<T, N>::of([&](u32 i) { return conditions[i] ? a[i] : b[i]; }));
}

// The op is the elements' size.
KERNEL(THREADS) select_elements(const Map<4, u64> map) {
    map.run([&](Each<Run, 4> at) { WITH_SIZE(map.op, T, select<T>(at)); });
}
