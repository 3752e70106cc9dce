// Convolution of the quantised values that the product kernels do not take: int16 on either side, or a layer that
// can overflow. A thread makes one output.
#include "overflow.cuh"
#include "requantization.cuh"

// The core's `Rounding`.
enum Rounding : u32 { TWICE, ONCE, AS_F64 };

// Strides are in bytes.
struct Direct {
    u64 input, output, weights, records;
    i64 input_strides[4], output_strides[4];
    // By filter, row, column and channel.
    i64 weight_strides[4];
    Axis rows, columns;
    Divisor filters, group_filters;
    u32 group_channels, threads;
    i32 input_zero_point, weight_zero_point;
    // A `Rounding`, and a flag.
    u16 rounding, can_overflow;
    OutputRange range;
};
static_assert(sizeof(Direct) == 248, "src/ops/conv_direct.rs has its twin");

template <class X, class Y> INLINE void direct(const Direct& p) {
    u32 image = blockIdx.x * blockDim.x + threadIdx.x;
    if (image >= p.threads) return;
    u32 filter = p.filters.peel(image), x = p.columns.positions.peel(image), y = p.rows.positions.peel(image);
    u32 first_channel = p.group_filters.divide(filter) * p.group_channels;
    u64 input = p.input + image * p.input_strides[0] + first_channel * p.input_strides[3];
    Record record = global<Record>(p.records + filter * sizeof(Record));

    i64 bias = u64(record.high_bias) << 32 | u32(record.bias);
    u64 sum = bias;
    ROLLED for (u32 dy = 0; dy < p.rows.size; dy++) {
        ROLLED for (u32 dx = 0; dx < p.columns.size; dx++) {
            i32 row = p.rows.coordinate(y, dy), column = p.columns.coordinate(x, dx);
            if (!p.rows.holds(row) || !p.columns.holds(column)) continue;
            u64 value = input + row * p.input_strides[1] + column * p.input_strides[2];
            u64 weight = p.weights + filter * p.weight_strides[0] + dy * p.weight_strides[1] + dx * p.weight_strides[2];
            _Pragma("unroll 4") for (u32 channel = 0; channel < p.group_channels; channel++) {
                sum += i64(global<X>(value) - p.input_zero_point) * (global<i8>(weight) - p.weight_zero_point);
                value += p.input_strides[3];
                weight += p.weight_strides[3];
            }
        }
    }

    Multiplier multiplier = record.multiplier;
    u64 output = p.output + image * p.output_strides[0] + y * p.output_strides[1] + x * p.output_strides[2];
    // The bias may take the sum past 64 bits.
    i64 products = sum - bias;
    if (p.can_overflow) sum = (bias < 0 ? max(products, ~I64_MAX - bias) : min(products, I64_MAX - bias)) + bias;
    i32 steps = p.rounding == AS_F64 ? round_as_f64(record.factor(), sum)
                : p.can_overflow     ? (p.rounding == ONCE ? apply_wide_saturating(multiplier, sum) : apply_saturating(multiplier, sum))
                : p.rounding == ONCE ? i32(apply_wide(multiplier, sum))
                                     : multiplier.apply(i32(sum));
    global<Y>(output + filter * p.output_strides[3]) = p.range.of(steps);
}

KERNEL(128) conv_direct_i8(Direct p) { direct<i8, i8>(p); }
KERNEL(128) conv_direct_i8_i16(Direct p) { direct<i8, i16>(p); }
KERNEL(128) conv_direct_i16(Direct p) { direct<i16, i16>(p); }
