// Convolution in which each filter sees one channel. Weights are f32 for either type of float. For int8, a word
// holds four rows of one column of a filter, so that one `dp4a` takes as many taps.
#pragma once
#include "epilogue.cuh"

// Strides are in bytes.
struct Depthwise {
    Epilogue epilogue;
    u64 input, weights;
    i64 input_strides[4];
    // By filter, by row or for int8 by four rows, and by column.
    i64 weight_strides[3];
    Axis rows, columns;
    // The threads for one pixel and for one row of pixels, and the filters for one channel.
    Divisor packets, runs, multiplier;
    // The padding fills a word.
    u32 threads, padding;
    i32 weight_zero_point;
};
static_assert(sizeof(Depthwise) == 504, "src/ops/depthwise.rs has its twin");

// A thread makes `N` neighbouring channels of `RUN` neighbouring pixels.
template <class T, u32 N, u32 RUN> struct Share {
    const Depthwise& p;
    u32 image, filter, x, y;
    Finisher<T, N, (N > 1)> finisher;
    Wide<T> sums[RUN * N] = {};

    INLINE Share(const Depthwise& p, u32 thread)
        : p(p), image(thread), filter(p.packets.peel(image) * N), x(p.runs.peel(image) * RUN), y(p.rows.positions.peel(image)),
          finisher(p.epilogue, filter, N) {
        finisher.load_records();
    }

    INLINE u64 input() const {
        return p.input + image * p.input_strides[0] + (N > 1 ? filter * sizeof(T) : p.multiplier.divide(filter) * p.input_strides[3]);
    }

    INLINE u64 weights(u32 row, u32 column) const {
        return p.weights + filter * (N > 1 ? 4 : p.weight_strides[0]) + row * p.weight_strides[1] + column * p.weight_strides[2];
    }

    // `SPAN` neighbouring pixels of a row under the window, from its column `dx` on.
    template <u32 SPAN> INLINE void load_row(Packet<T, 4> (&pixels)[SPAN], u32 dy, u32 dx = 0) const {
        i32 row = p.rows.coordinate(y, dy), left = p.columns.coordinate(x, dx);
        u64 start = input() + row * p.input_strides[1] + left * p.input_strides[2];
        u32 len = p.rows.holds(row) ? p.columns.len : 0;
        EACH(i, SPAN) {
            EACH(word, sizeof(T)) pixels[i].words[word] = SAME<T, i8> ? p.padding : 0;
            if (u32(left + i) < len) pixels[i] = global<Packet<T, 4>>(start + i * p.input_strides[2]);
        }
    }

    INLINE void finish() {
        const Epilogue& e = p.epilogue;
        auto place = [&](const Image& it) { return it.pointer + Digits{image, y, x}.offset(it.row_strides) + filter * it.column_stride; };
        u32 pixels = p.columns.positions.value - x;
        typename decltype(finisher)::Residual residuals[RUN] = {};
        if (e.has(ADDS)) EACH(i, RUN) {
            if (i == 0 || i < pixels) residuals[i] = finisher.load_residual(place(e.residual) + i * e.residual.row_strides[2]);
        }
        finisher.finish(sums, residuals, place(e.output), pixels);
        finisher.report_overflow();
    }
};

INLINE void widen_all(Packet<f32, 4> pixel, f32 (&values)[4]) { EACH(c, 4) values[c] = __uint_as_float(pixel.words[c]); }
INLINE void widen_all(Packet<f16, 4> pixel, f32 (&values)[4]) { EACH(c, 2) from_f16_pair(pixel.words[c], values[2 * c], values[2 * c + 1]); }

// Adds one row of the window, from its column `dx` on. Each input is loaded and widened once for all the outputs that see it.
template <u32 SIZE, u32 STRIDE, class T, u32 RUN> INLINE void add_row(Share<T, 4, RUN>& share, u32 dy, u32 dx = 0) {
    constexpr u32 SPAN = (RUN - 1) * STRIDE + SIZE;
    Packet<T, 4> pixels[SPAN];
    share.load_row(pixels, dy, dx);
    f32 values[SPAN][4], weights[4];
    EACH(i, SPAN) widen_all(pixels[i], values[i]);
    EACH(tap, SIZE) {
        widen_all(global<Packet<f32, 4>>(share.weights(dy, dx + tap)), weights);
        EACH(i, RUN) EACH(c, 4) share.sums[4 * i + c] = fmaf(values[i * STRIDE + tap][c], weights[c], share.sums[4 * i + c]);
    }
}

// The same for up to four rows of int8. Transposing them gives each channel a word for each column.
template <u32 ROWS, u32 SIZE, u32 STRIDE, u32 RUN> INLINE void add_rows(Share<i8, 4, RUN>& share, u32 dy) {
    constexpr u32 SPAN = (RUN - 1) * STRIDE + SIZE;
    Packet<i8, 4> pixels[ROWS][SPAN];
    EACH(row, ROWS) share.load_row(pixels[row], dy + row);
    u32 columns[SPAN][4];
    EACH(i, SPAN) EACH(c, 4) {
        auto word = [&](u32 row) { return pixels[row % ROWS][i].words[0]; };
        u32 pairs = c < 2 ? 0x5140 : 0x7362, upper = __byte_perm(word(0), word(1), pairs);
        columns[i][c] = ROWS == 1   ? word(0) >> 8 * c
                        : ROWS == 3 ? __byte_perm(upper, word(2), (c % 2 ? 0x432 : 0x410) + (c << 8))
                                    : __byte_perm(upper, __byte_perm(word(2), word(3), pairs), c % 2 ? 0x7632 : 0x5410);
    }
    EACH(tap, SIZE) {
        Packet<u32> weights = global<Packet<u32>>(share.weights(dy / 4, tap));
        EACH(i, RUN) EACH(c, 4) share.sums[4 * i + c] = dp4a(columns[i * STRIDE + tap][c], weights.words[c], share.sums[4 * i + c]);
    }
    if (share.p.weight_zero_point == 0) return;
    EACH(i, RUN) EACH(c, 4) {
        i32 inputs = 0;
        EACH(tap, SIZE) inputs = dp4a(columns[i * STRIDE + tap][c], 0x01010101 >> 8 * (4 - ROWS), inputs);
        share.sums[4 * i + c] -= inputs * share.p.weight_zero_point;
    }
}

// A square window whose columns are not dilated.
template <class T, u32 SIZE, u32 STRIDE> INLINE void sliding(const Depthwise& p) {
    u32 thread = blockIdx.x * blockDim.x + threadIdx.x;
    if (thread >= p.threads) return;
    Share<T, 4, 4> share(p, thread);
    if constexpr (SAME<T, i8>) {
        add_rows<(SIZE < 4 ? SIZE : 4), SIZE, STRIDE>(share, 0);
        if constexpr (SIZE > 4) add_rows<SIZE - 4, SIZE, STRIDE>(share, 4);
    } else if constexpr (SIZE == 3) {
        EACH(dy, SIZE) add_row<SIZE, STRIDE>(share, dy);
    } else {
        ROLLED for (u32 dy = 0; dy < SIZE; dy++) add_row<SIZE, STRIDE>(share, dy);
    }
    share.finish();
}

// Any window. With one channel a thread, any strides and any multiplier too.
template <class T, u32 N> INLINE void tap_by_tap(const Depthwise& p) {
    u32 thread = blockIdx.x * blockDim.x + threadIdx.x;
    if (thread >= p.threads) return;
    Share<T, N, 1> share(p, thread);
    ROLLED for (u32 dy = 0; dy < p.rows.size; dy++) {
        _Pragma("unroll 2") for (u32 dx = 0; dx < p.columns.size; dx++) {
            if constexpr (N == 1) {
                i32 row = p.rows.coordinate(share.y, dy), column = p.columns.coordinate(share.x, dx);
                T x = reinterpret<T>(p.padding);
                if (p.rows.holds(row) && p.columns.holds(column)) x = global<T>(share.input() + row * p.input_strides[1] + column * p.input_strides[2]);
                if constexpr (SAME<T, i8>) share.sums[0] += u32(x * (global<i8>(share.weights(dy / 4, dx) + dy % 4) - p.weight_zero_point));
                else share.sums[0] = fmaf(widen(x), global<f32>(share.weights(dy, dx)), share.sums[0]);
            } else if constexpr (SAME<T, i8>) {
                Packet<i8, 4> pixel[1];
                share.load_row(pixel, dy, dx);
                Packet<u32> weights = global<Packet<u32>>(share.weights(dy / 4, dx));
                EACH(c, 4) share.sums[c] += u32(pixel[0][c] * (i8(weights.words[c] >> dy % 4 * 8) - p.weight_zero_point));
            } else {
                add_row<1, 1>(share, dy, dx);
            }
        }
    }
    share.finish();
}

#define DEPTHWISE_KERNELS(T)                                                        \
    KERNEL(128, 4) depthwise_##T##_3x3(Depthwise p) { sliding<T, 3, 1>(p); }        \
    KERNEL(128, 4) depthwise_##T##_3x3_stride_2(Depthwise p) { sliding<T, 3, 2>(p); }\
    KERNEL(128, 4) depthwise_##T##_5x5(Depthwise p) { sliding<T, 5, 1>(p); }        \
    KERNEL(128, 3) depthwise_##T##_5x5_stride_2(Depthwise p) { sliding<T, 5, 2>(p); }\
    KERNEL(128, 3) depthwise_##T##_7x7(Depthwise p) { sliding<T, 7, 1>(p); }        \
    KERNEL(128, 4) depthwise_##T##_x4(Depthwise p) { tap_by_tap<T, 4>(p); }         \
    KERNEL(128, 4) depthwise_##T##_x1(Depthwise p) { tap_by_tap<T, 1>(p); }
