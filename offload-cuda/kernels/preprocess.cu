// From a camera's frame to a model's input, with a thread for each output pixel. It gives the bits of the core's
// `Reference`, whose op/camera explains the fixed point.
#include "packet.cuh"

constexpr u32 THREADS = 128;
constexpr u32 ONE = 1 << 16;

// The samples from `first` to `last`. Those two weigh `head` and `tail`, and any between them are whole.
struct Taps {
    u32 first, last, head, tail;
};

struct Boxes {
    i64 start, step;
    i32 lowest, highest;
    u32 width, whole;

    INLINE Taps taps(u32 pixel) const {
        u32 begin = max(min(i32((start + pixel * step) >> 16), highest), lowest);
        u32 first = begin >> 16, last = (begin + width - 1) >> 16;
        u32 head = whole - (begin % ONE * whole >> 16);
        return {first, last, head, ONE - head - max(i32(last - first) - 1, 0) * whole};
    }
};

template <u32 N> struct Components {
    u32 of[N];
};

struct Samples {
    u64 address;
    u32 pitch, step;
    Boxes rows, columns;

    // `read` gives the components of the sample at an address.
    template <u32 N, class Read> INLINE Components<N> filtered(u32 y, u32 x, Read read) const {
        Taps down = rows.taps(y), across = columns.taps(x);
        u64 left = address + (down.first * pitch + across.first * step);
        u32 reach = (across.last - across.first) * step, exact = down.head + 128, given = 0;
        Components<N> totals = {};
        ROLLED for (u32 row = down.first; row <= down.last; row++, left += pitch, exact += rows.whole) {
            Components<N> first = read(left), last = read(left + reach), between = {};
            ROLLED for (u32 at = step; at < reach; at += step) {
                Components<N> sample = read(left + at);
                UNROLL for (u32 i = 0; i < N; i++) between.of[i] += sample.of[i];
            }
            u32 weight = (row == down.last ? 256 : exact >> 8) - given;
            given += weight;
            UNROLL for (u32 i = 0; i < N; i++)
                totals.of[i] +=
                    weight * (first.of[i] * across.head + between.of[i] * columns.whole + last.of[i] * across.tail);
        }
        UNROLL for (u32 i = 0; i < N; i++) totals.of[i] = (totals.of[i] + (1 << 17)) >> 18;
        return totals;
    }
};

struct Channel {
    i32 weights[3], offset, fill;
    f32 mean, deviation;
    i32 multiplier, bias;
    u32 shift;

    template <u32 N> INLINE i32 level(Components<N> pixel) const {
        i32 sum = offset;
        UNROLL for (u32 i = 0; i < N; i++) sum += weights[i] * i32(pixel.of[i]);
        return min(max(sum >> 12, 0), 255 << 8);
    }

    template <class Y> INLINE Y value(i32 level) const {
        Y y;
        if constexpr (sizeof(Y) > 1) y = cast<Y>((f32(level) - mean) / deviation);
        else {
            constexpr i32 LOWEST = SAME<Y, u8> ? 0 : -128;
            y = min(max((level * multiplier + bias) >> shift, LOWEST), LOWEST + 255);
        }
        return y;
    }
};

struct Preprocess {
    Samples pixels, chroma;
    u64 output;
    // In bytes: rows, columns and channels.
    i64 strides[3];
    Channel channels[3];
    // Rows, then columns.
    i32 before[2];
    u32 resized[2];
    Divisor width;
    u32 count, depth;
    Type type;
};

static_assert(sizeof(Preprocess) == 352);

// Neighbouring threads read the same cache lines, and nothing writes the frame meanwhile.
INLINE u32 byte(u64 address) { return __ldg(&global<u8>(address)); }

template <class Y> INLINE void store(const Preprocess& op, u64 address, const i32 (&levels)[3]) {
    UNROLL for (u32 c = 0; c < 3; c++)
        if (c == 0 || op.depth > 1) global<Y>(address + c * op.strides[2]) = op.channels[c].value<Y>(levels[c]);
}

// `components` gives those of a resized pixel.
template <class F> INLINE void paint(const Preprocess& op, F components) {
    u32 row = blockIdx.x * THREADS + threadIdx.x;
    if (row >= op.count) return;
    u32 column = op.width.peel(row), y = row - op.before[0], x = column - op.before[1];
    i32 levels[3] = {op.channels[0].fill, op.channels[1].fill, op.channels[2].fill};
    if (y < op.resized[0] && x < op.resized[1]) {
        auto pixel = components(y, x);
        UNROLL for (u32 c = 0; c < 3; c++) levels[c] = op.channels[c].level(pixel);
    }
    u64 address = op.output + row * op.strides[0] + column * op.strides[1];
    if (op.type == I8) store<i8>(op, address, levels);
    else if (op.type == U8) store<u8>(op, address, levels);
    else if (op.type == F16) store<f16>(op, address, levels);
    else store<f32>(op, address, levels);
}

INLINE Components<1> luma(const Preprocess& op, u32 y, u32 x) {
    return op.pixels.filtered<1>(y, x, [](u64 at) { return Components<1>{byte(at)}; });
}

template <u32 HIGH> INLINE void rgb565(const Preprocess& op) {
    paint(op, [&](u32 y, u32 x) {
        return op.pixels.filtered<3>(y, x, [](u64 at) {
            u32 word = byte(at + HIGH) << 8 | byte(at + 1 - HIGH);
            return Components<3>{word >> 8 & 0xf8, word >> 3 & 0xfc, word << 3 & 0xf8};
        });
    });
}

KERNEL(THREADS) preprocess_luma(const Preprocess op) {
    paint(op, [&](u32 y, u32 x) { return luma(op, y, x); });
}

KERNEL(THREADS) preprocess_luma_and_chroma(const Preprocess op) {
    paint(op, [&](u32 y, u32 x) {
        u32 gap = op.chroma.step / 2;
        auto pair = op.chroma.filtered<2>(y, x, [=](u64 at) { return Components<2>{byte(at), byte(at + gap)}; });
        return Components<3>{luma(op, y, x).of[0], pair.of[0], pair.of[1]};
    });
}

KERNEL(THREADS) preprocess_triples(const Preprocess op) {
    paint(op, [&](u32 y, u32 x) {
        return op.pixels.filtered<3>(y, x, [](u64 at) { return Components<3>{byte(at), byte(at + 1), byte(at + 2)}; });
    });
}

KERNEL(THREADS) preprocess_rgb565_le(const Preprocess op) { rgb565<1>(op); }
KERNEL(THREADS) preprocess_rgb565_be(const Preprocess op) { rgb565<0>(op); }
