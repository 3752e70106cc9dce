// What every convolution and product does with its sums: bias, requantisation and activation, then a function, then a
// residual, and last a cast. They are run-time parameters, so that one kernel serves all. src/ops/epilogue.rs has the twins.
#pragma once
#include "finite_peak.cuh"
#include "math.cuh"
#include "packing.cuh"
#include "requantization.cuh"

// An index on three axes.
struct Digits {
    u32 outer, middle, inner;

    INLINE i64 offset(const i64 (&strides)[3]) const {
        return outer * strides[0] + middle * strides[1] + inner * strides[2];
    }
};

// The output or the residual. Rows are pixels, columns are channels, and strides are in bytes.
struct Image {
    u64 pointer;
    i64 batch_strides[3], row_strides[3], column_stride;
    Type type;
    // Whether a thread's columns are adjacent and aligned.
    u32 is_wide;
};

enum Stage : u32 {
    // At most one of these three requantises. With none, integer sums are only cast.
    SCALES = 1, ROUNDS_TWICE = 2, ROUNDS_AS_F64 = 4,
    CLAMPS = 8, APPLIES_FUNCTION = 16, ADDS = 32, CLAMPS_TOTAL = 64
};

struct Epilogue {
    Image output, residual;
    // For each channel an f32 bias, a `Scaling` or a `Record`. If null, there is no bias, or `scaling` serves all.
    u64 records;
    i64 record_stride;
    u64 table;
    OverflowWatch watch;
    Math function;
    // The lowest and the highest value: before the function, and after the residual.
    f32 limits[2][2];
    OutputRange ranges[2];
    // The quantised addition takes both terms to a common scale, and their total to the output's.
    Scaling scaling, terms[2], total;
    i32 gains[2], sign;
    u32 stages;

    INLINE bool has(u32 stage) const { return stages & stage; }
};
static_assert(sizeof(Epilogue) == 320);

template <bool IS_FIRST, class A, class B> struct Chooser { using Type = A; };
template <class A, class B> struct Chooser<false, A, B> { using Type = B; };
template <bool IS_FIRST, class A, class B> using Choice = typename Chooser<IS_FIRST, A, B>::Type;

#define EACH(i, count) UNROLL for (u32 i = 0; i < (count); i++)

// Replaces each value by `change(value, index)`, with one copy of its code. The values stay in registers.
template <class X, u32 COUNT, class F> INLINE void change_in_turn(X (&values)[COUNT], F change) {
    ROLLED for (u32 index = 0; index < COUNT; index++) {
        X changed = change(values[0], index);
        EACH(i, COUNT) values[i] = i + 1 < COUNT ? values[(i + 1) % COUNT] : changed;
    }
}

// NaN stays NaN.
INLINE f32 clamp(f32 x, const f32 (&limits)[2]) {
#if __CUDA_ARCH__ >= 800
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(limits[0]));
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(limits[1]));
    return x;
#else
    return limit(x, limits[0], limits[1]);
#endif
}

INLINE i32 clamp(i32 x, OutputRange range) { return min(max(x, range.lowest), range.highest); }

// The hardware's approximations, which are far closer than f16 can show.
INLINE f32 quick_exp2(f32 x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

INLINE f32 quick_reciprocal(f32 x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

constexpr f32 LOG2_OF_E = 1.44269504f;

// By formula 7.1.26 of Abramowitz and Stegun, whose error function is within 1.5e-7.
INLINE f32 quick_gelu(f32 x) {
    f32 t = quick_reciprocal(fmaf(fabsf(x), 0.23164189f, 1));
    f32 series = fmaf(fmaf(fmaf(fmaf(0.53070271f, t, -0.72657601f), t, 0.71070687f), t, -0.14224837f), t, 0.12741479f);
    f32 tail = series * t * quick_exp2(x * x * (-LOG2_OF_E / 2));
    return x * (x < 0 ? tail : 1 - tail);
}

// Finishes `N` neighbouring channels of any pixels, for a kernel that multiplies `T`. A kernel whose images are `ALL_WIDE`,
// and have the types that convolutions write, leaves out the code for any others.
template <class T, u32 N, bool ALL_WIDE = false> struct Finisher {
    using Sum = Wide<T>;
    static constexpr bool IS_FLOAT = SAME<Sum, f32>;

    // The widest type that a residual may have.
    using Widest = Choice<IS_FLOAT, f32, u8>;

    // A pixel's residual as it was loaded, so that nothing need wait for it yet.
    struct Residual {
        u32 words[IS_FLOAT ? N : (N + 3) / 4];
    };

    const Epilogue& e;
    // The channels that exist, from 1 to `N`, and the first one's record.
    u32 count;
    u64 record;
    f32 biases[N];
    Scaling scalings[N];
    FinitePeak peak;

    INLINE Finisher(const Epilogue& e, u32 channel, u32 count)
        : e(e), count(ALL_WIDE ? N : count), record(e.records + channel * (IS_FLOAT ? e.record_stride : sizeof(Record))) {}

    // A kernel calls it as early as it has the registers, to hide the wait.
    INLINE void load_records() {
        if constexpr (IS_FLOAT) {
            EACH(i, N) biases[i] = -0.0f;
            if (ALL_WIDE || e.records) {
                auto loaded = load<f32>(record, e.record_stride, e.record_stride == 4 && record % 16 == 0);
                EACH(i, N) biases[i] = __uint_as_float(loaded.words[i]);
            }
        } else if (ALL_WIDE || e.records) {
            // The list goes on past the last channel.
            EACH(i, N) {
                int4 words = global<int4>(record + i * sizeof(Record));
                scalings[i] = {words.x, words.y, words.z, words.w};
            }
        } else {
            EACH(i, N) scalings[i] = e.scaling;
        }
    }

    INLINE Residual load_residual(u64 address) const {
        const Image& image = e.residual;
        if constexpr (IS_FLOAT) {
            if (image.type == F16) return load<u16>(address, image.column_stride, image.is_wide);
        }
        return load<Widest>(address, image.column_stride, image.is_wide);
    }

    // Takes `N` sums for each of some pixels that are neighbours in a row, and stores the first `pixels` of those.
    template <u32 COUNT> INLINE void finish(Sum (&values)[COUNT], const Residual* residuals, u64 output, u32 pixels = 1) {
        activate(values);
        if (e.has(APPLIES_FUNCTION | ADDS)) {
            if (e.has(APPLIES_FUNCTION)) apply_function(values);
            if (e.has(ADDS)) add(values, residuals);
        }
        EACH(pixel, COUNT / N) {
            if (pixel == 0 || pixel < pixels) store(values + pixel * N, output + pixel * e.output.row_strides[2]);
        }
    }

    // Comes after the last pixel.
    INLINE void report_overflow() const {
        if constexpr (IS_FLOAT) peak.report(e.watch);
    }

private:
    template <u32 COUNT> INLINE void activate(f32 (&values)[COUNT]) const {
        EACH(i, COUNT) values[i] += biases[i % N];
        if (e.has(CLAMPS)) EACH(i, COUNT) values[i] = clamp(values[i], e.limits[0]);
    }

    template <u32 COUNT> INLINE void activate(i32 (&values)[COUNT]) const {
        if (e.has(SCALES)) {
            EACH(i, COUNT) values[i] = scalings[i % N].apply(values[i]);
            if (e.has(CLAMPS)) EACH(i, COUNT) values[i] = clamp(values[i], e.ranges[0]);
        } else if (e.has(ROUNDS_TWICE | ROUNDS_AS_F64)) {
            change_in_turn(values, [&](i32 sum, u32 i) {
                Record it = global<Record>(record + i % N * sizeof(Record));
                sum = u32(sum) + it.bias;
                return e.ranges[0].of(e.has(ROUNDS_TWICE) ? it.multiplier.apply(sum) : round_as_f64(it.factor(), sum));
            });
        }
    }

    template <u32 COUNT> INLINE void apply_function(f32 (&values)[COUNT]) const {
        Function function = e.function.function;
        if (function == LEAKY_RELU) {
            EACH(i, COUNT) values[i] = Math{LEAKY_RELU, e.function.first}(values[i]);
        } else if (function == CLAMP) {
            EACH(i, COUNT) values[i] = clamp(values[i], {e.function.first, e.function.second});
        } else if constexpr (SAME<T, f32>) {
            change_in_turn(values, [&](f32 x, u32) {
                return function == SILU         ? Math{SILU}(x)
                       : function == HARD_SWISH ? Math{HARD_SWISH}(x)
                       : function == SIGMOID    ? Math{SIGMOID}(x)
                       : function == GELU       ? Math{GELU}(x)
                                                : Math{GELU_TANH}(x);
            });
        } else if (function == HARD_SWISH) {
            EACH(i, COUNT) values[i] *= __saturatef(fmaf(values[i], 1.0f / 6, 0.5f));
        } else if (function == GELU) {
            EACH(i, COUNT) values[i] = quick_gelu(values[i]);
        } else {
            // The other three are made of a sigmoid.
            f32 gates[COUNT];
            EACH(i, COUNT) gates[i] = values[i] * -LOG2_OF_E;
            if (function == GELU_TANH) EACH(i, COUNT) gates[i] *= fmaf(values[i] * values[i], 0.07135482f, 1.59576912f);
            if (function == SIGMOID) EACH(i, COUNT) values[i] = 1;
            EACH(i, COUNT) values[i] *= quick_reciprocal(1 + quick_exp2(gates[i]));
        }
    }

    template <u32 COUNT> INLINE void apply_function(i32 (&values)[COUNT]) const {
        if (e.output.type == F32) EACH(i, COUNT) values[i] = global<i32>(e.table + u8(values[i]) * sizeof(f32));
        else EACH(i, COUNT) values[i] = global<i8>(e.table + u8(values[i]));
    }

    template <u32 COUNT> INLINE void add(f32 (&values)[COUNT], const Residual* residuals) const {
        if (e.residual.type == F16) {
            EACH(i, COUNT) {
                f32 pair[2];
                from_f16_pair(residuals[i / N].words[i % N / 2], pair[0], pair[1]);
                values[i] += pair[i % N % 2];
            }
        } else {
            EACH(i, COUNT) values[i] += __uint_as_float(residuals[i / N].words[i % N]);
        }
        if (e.has(CLAMPS_TOTAL)) EACH(i, COUNT) values[i] = clamp(values[i], e.limits[1]);
    }

    template <u32 COUNT> INLINE void add(i32 (&values)[COUNT], const Residual* residuals) const {
        EACH(i, COUNT) {
            i32 other = i8(residuals[i / N].words[i % N / 4] >> i % N % 4 * 8);
            values[i] = e.total.apply(e.terms[0].apply(values[i], e.gains[0]) + e.sign * e.terms[1].apply(other, e.gains[1]));
        }
        if (e.has(CLAMPS_TOTAL)) EACH(i, COUNT) values[i] = clamp(values[i], e.ranges[1]);
    }

    INLINE void store(const f32* values, u64 address) {
        u32 words[N];
        if (e.output.type == F16) {
            // Channels that do not exist hold anything.
            if (count == N) EACH(i, N) peak.note(values[i]);
            else EACH(i, N) peak.note(i < count ? values[i] : 0);
            EACH(i, (N + 1) / 2) words[i] = to_f16_pair(values[2 * i], values[(2 * i + 1) % N]);
            store_words<u16>(words, address);
        } else if (ALL_WIDE || e.output.type == F32) {
            EACH(i, N) words[i] = __float_as_uint(values[i]);
            store_words<u32>(words, address);
        } else {
            store_cast(values, address);
        }
    }

    INLINE void store(const i32* values, u64 address) const {
        u32 words[N];
        bool is_quantized = ALL_WIDE || e.has(SCALES | ROUNDS_TWICE | ROUNDS_AS_F64);
        if (is_quantized && e.output.type != F32) {
            EACH(i, (N + 3) / 4) {
                u32 upper = pack_bytes(values[(4 * i + 2) % N], values[(4 * i + 3) % N], 0);
                words[i] = pack_bytes(values[4 * i], values[(4 * i + 1) % N], upper);
            }
            store_words<u8>(words, address);
        } else if (is_quantized || e.output.type == I32) {
            EACH(i, N) words[i] = values[i];
            store_words<u32>(words, address);
        } else {
            store_cast(values, address);
        }
    }

    INLINE void store_cast(const Sum* values, u64 address) const {
        Sum copies[N];
        EACH(i, N) copies[i] = values[i];
        change_in_turn(copies, [&](Sum x, u32 i) {
            if (i < count) store_as(e.output.type, address + i * e.output.column_stride, x);
            return x;
        });
    }

    INLINE bool moves_whole(bool is_wide) const { return N > 1 && (ALL_WIDE || (is_wide && count == N)); }

    template <class X> INLINE void store_words(const u32* words, u64 address) const {
        if (!moves_whole(e.output.is_wide)) {
            EACH(i, N) {
                if (i < count) global<X>(address + i * e.output.column_stride) = words[i * sizeof(X) / 4] >> i * sizeof(X) % 4 * 8;
            }
        } else if constexpr (N > 1) {
            Packet<X, N> packet;
            EACH(i, N * sizeof(X) / 4) packet.words[i] = words[i];
            global<Packet<X, N>>(address) = packet;
        }
    }

    template <class X> INLINE Residual load(u64 address, i64 stride, bool is_wide) const {
        Residual loaded = {};
        if (!moves_whole(is_wide)) {
            // Packing comes after, so that no load waits for the one before.
            X elements[N] = {};
            EACH(i, N) if (i < count) elements[i] = global<X>(address + i * stride);
            EACH(i, N) loaded.words[i * sizeof(X) / 4] |= reinterpret<u32>(elements[i]) << i * sizeof(X) % 4 * 8;
        } else if constexpr (N > 1) {
            Packet<X, N> packet = global<Packet<X, N>>(opaque(address));
            EACH(i, N * sizeof(X) / 4) loaded.words[i] = packet.words[i];
        }
        return loaded;
    }
};
