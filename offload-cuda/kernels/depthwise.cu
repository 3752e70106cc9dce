// Convolution in which each filter sees one channel. A thread makes `N` neighbouring channels of one pixel.
#include "packet.cuh"

// Strides are in bytes.
struct Depthwise {
    u64 input, output, weights, records;
    i64 input_strides[4], output_strides[4];
    // By filter, row and column.
    i64 weight_strides[3];
    // As in a `Product`.
    i64 record_stride, record_pitch;
    Axis rows, columns;
    // The threads for one pixel, and the filters for one channel.
    Divisor packets, multiplier;
    u32 threads, padding;
    OutputRange range;
    f32 lowest, highest;
    u32 unused;
};
static_assert(sizeof(Depthwise) == 256, "src/ops/depthwise.rs has its twin");

// One aligned access to `N` elements.
template <class T, u32 N> struct Group { using Type = Packet<T, N>; };
template <class T> struct Single {
    T value;

    template <class F> static INLINE Single of(F element) { return {T(element(0))}; }
    INLINE T operator[](u32) const { return value; }
};
template <class T> struct Group<T, 1> { using Type = Single<T>; };

// `SIZE` is the window's side, or 0 for any. Known, it lets every load start before the first is waited for.
template <class T, u32 N, u32 SIZE> INLINE void depthwise(const Depthwise& p) {
    using Values = typename Group<T, N>::Type;
    using Words = typename Group<i32, N>::Type;
    u32 image = blockIdx.x * blockDim.x + threadIdx.x;
    if (image >= p.threads) return;
    u32 filter = p.packets.peel(image) * N, x = p.columns.positions.peel(image), y = p.rows.positions.peel(image);
    u64 input = p.input + image * p.input_strides[0] + p.multiplier.divide(filter) * p.input_strides[3];
    u64 record = p.records + filter * p.record_stride;

    Wide<T> sums[N];
    if constexpr (SAME<T, i8>) {
        Words biases = global<Words>(record);
        UNROLL for (u32 i = 0; i < N; i++) sums[i] = biases[i];
    } else {
        UNROLL for (u32 i = 0; i < N; i++) sums[i] = global<f32>(record + i * p.record_stride);
    }

    auto load_tap = [&](u32 dy, u32 dx) {
        i32 row = p.rows.coordinate(y, dy), column = p.columns.coordinate(x, dx);
        Values values = Values::of([&](u32) { return T(p.padding); });
        if (p.rows.holds(row) && p.columns.holds(column)) {
            values = global<Values>(input + row * p.input_strides[1] + column * p.input_strides[2]);
        }
        return values;
    };
    auto add_tap = [&](u32 dy, u32 dx, Values values) {
        u64 tap = p.weights + filter * p.weight_strides[0] + dy * p.weight_strides[1] + dx * p.weight_strides[2];
        if constexpr (SAME<T, f32>) {
            UNROLL for (u32 i = 0; i < N; i++) sums[i] = fmaf(values[i], global<f32>(tap + i * p.weight_strides[0]), sums[i]);
        } else if constexpr (N == 1) {
            sums[0] = u32(sums[0]) + values[0] * global<i8>(tap);
        } else {
            // Masking one side leaves one product, and is cheaper than widening both.
            Values weights = global<Values>(tap);
            UNROLL for (u32 i = 0; i < N; i++) sums[i] = dp4a(values.words[i / 4], weights.words[i / 4] & 0xffu << i % 4 * 8, sums[i]);
        }
    };
    if constexpr (SIZE > 0) {
        Values taps[SIZE * SIZE];
        UNROLL for (u32 tap = 0; tap < SIZE * SIZE; tap++) taps[tap] = load_tap(tap / SIZE, tap % SIZE);
        UNROLL for (u32 tap = 0; tap < SIZE * SIZE; tap++) add_tap(tap / SIZE, tap % SIZE, taps[tap]);
    } else {
        ROLLED for (u32 dy = 0; dy < p.rows.size; dy++) {
            _Pragma("unroll 2") for (u32 dx = 0; dx < p.columns.size; dx++) add_tap(dy, dx, load_tap(dy, dx));
        }
    }

    Values& output = global<Values>(p.output + image * p.output_strides[0] + y * p.output_strides[1] + x * p.output_strides[2] + filter * p.output_strides[3]);
    if constexpr (SAME<T, i8>) {
        Words mantissas = global<Words>(record + p.record_pitch), exponents = global<Words>(record + 2 * p.record_pitch);
        output = Values::of([&](u32 i) { return p.range.of(Multiplier{mantissas[i], exponents[i]}.apply(sums[i])); });
    } else {
        output = Values::of([&](u32 i) { return limit(sums[i], p.lowest, p.highest); });
    }
}

KERNEL(128, 4) depthwise_3x3_i8x16(Depthwise p) { depthwise<i8, 16, 3>(p); }
KERNEL(128, 4) depthwise_3x3_i8x4(Depthwise p) { depthwise<i8, 4, 3>(p); }
KERNEL(128) depthwise_i8x16(Depthwise p) { depthwise<i8, 16, 0>(p); }
KERNEL(128) depthwise_i8x4(Depthwise p) { depthwise<i8, 4, 0>(p); }
KERNEL(128) depthwise_i8(Depthwise p) { depthwise<i8, 1, 0>(p); }
KERNEL(128) depthwise_f32x4(Depthwise p) { depthwise<f32, 4, 0>(p); }
KERNEL(128) depthwise_f32(Depthwise p) { depthwise<f32, 1, 0>(p); }
