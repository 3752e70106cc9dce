// Bilinear resizing, which gives the bits of the core's `Reference`. A thread makes one piece of a pixel.
#include "pixels.cuh"
#include "walk.cuh"

constexpr u32 THREADS = 128;
constexpr i32 ONE = 1 << 10;

// The coordinates on each side of a pixel, and the second's share.
template <class Share> struct Between {
    i32 before, after;
    Share share;
};

struct Sampling {
    i32 last, step, start;
    f32 scale, center;

    INLINE Between<i32> fixed(u32 pixel) const {
        i32 place = max(min(start + i32(pixel) * step, last * ONE), 0);
        return {place / ONE, (place + ONE - 1) / ONE, place % ONE};
    }

    INLINE Between<f32> real(u32 pixel) const {
        f32 place = (f32(pixel) + center) * scale - center;
        i32 before = min(__float2int_rz(place), last);
        f32 share = place - f32(before);
        return {before, min(before + (share > 0), last), share};
    }
};

struct Resize {
    Image input, output;
    Sampling rows, columns;
    Divisor height, width, pieces_of_pixel;
    u32 pieces;
};

static_assert(sizeof(Resize) == 160);

template <class T> struct Blended { using Total = i32; };
template <> struct Blended<i16> { using Total = i64; };

// `a` is above `b` on the left, and `c` above `d` on the right.
template <class T> INLINE i32 blend(i32 a, i32 b, i32 c, i32 d, i32 down, i32 across) {
    using Total = typename Blended<T>::Total;
    Total total = Total(a * (ONE - across) + c * across) * (ONE - down) + Total(b * (ONE - across) + d * across) * down;
    return (total + ONE * ONE / 2 - (total < 0)) >> 20;
}

template <class T> INLINE f32 blend(f32 a, f32 b, f32 c, f32 d, f32 down, f32 across) {
    f32 up = 1 - down, back = 1 - across;
    f32 total = a * up * back + b * down * back + c * up * across + d * down * across;
    return SAME<T, u8> ? total + 0.5f : total;
}

INLINE Between<i32> locate(const Sampling& axis, u32 pixel, i32) { return axis.fixed(pixel); }
INLINE Between<f32> locate(const Sampling& axis, u32 pixel, f32) { return axis.real(pixel); }

template <class T, class Share, u32 N> INLINE void resize(const Resize& op) {
    u32 image = thread_index();
    if (image >= op.pieces) return;
    u32 channel = op.pieces_of_pixel.peel(image) * N, x = op.width.peel(image), y = op.height.peel(image);
    Between<Share> rows = locate(op.rows, y, Share()), columns = locate(op.columns, x, Share());
    auto pixel = [&](u32 row, u32 column) { return load_several<T, N>(op.input.at(image, row, column, channel)); };
    auto a = pixel(rows.before, columns.before), b = pixel(rows.after, columns.before);
    auto c = pixel(rows.before, columns.after), d = pixel(rows.after, columns.after);
    store_several<T, N>(op.output.at(image, y, x, channel), [&](u32 i) {
        return blend<T>(Share(a[i]), Share(b[i]), Share(c[i]), Share(d[i]), rows.share, columns.share);
    });
}

#define RESIZE(T, Share)                                                       \
    KERNEL(THREADS) resize_##T(const Resize op) { resize<T, Share, 1>(op); } \
    KERNEL(THREADS) resize_packed_##T(const Resize op) { resize<T, Share, PACKED_CHANNELS<T>>(op); }

RESIZE(i8, i32) RESIZE(i16, i32) RESIZE(u8, f32) RESIZE(f16, f32) RESIZE(f32, f32)
