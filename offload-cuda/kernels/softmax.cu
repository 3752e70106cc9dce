// Softmax and log-softmax of floats. A NaN that the peak misses still reaches every result through the total.
#include "line.cuh"

// The quick one's error is far below a step of f16.
template <class T> INLINE f32 exponential(f32 x) { return SAME<T, f16> ? quick_exp(x) : expf(x); }

template <class L> INLINE f32 peak_of(L& line) {
    return line.fold(minus_infinity(), Greater(), [](f32 x) { return x; });
}

template <class T, class L> INLINE void softmax(L& line) {
    f32 peak = peak_of(line), factor = 1 / line.fold(0.f, Plus(), [&](f32 x) { return exponential<T>(x - peak); });
    line.write([&](typename L::Piece x, u32) { return [=](u32 i) { return exponential<T>(x[i] - peak) * factor; }; });
}

template <class T, class L> INLINE void log_softmax(L& line) {
    f32 peak = peak_of(line);
    // The peak's own exponential is 1, which would round away the others of a confident line. Ties are summed apart.
    using Sums = Several<f32, 2>;
    Sums sums = line.fold(Sums{}, Plus(), [&](f32 x) { return x == peak ? Sums{0, 1} : Sums{exponential<T>(x - peak), 0}; });
    f32 log = log1pf(sums[0] + (sums[1] - 1));
    line.write_watched([&](typename L::Piece x, u32) { return [=](u32 i) { return x[i] - peak - log; }; });
}

LINE_KERNELS(softmax, f16, 2)
LINE_KERNELS(softmax, f32, 2)
LINE_KERNELS(log_softmax, f16, 2)
LINE_KERNELS(log_softmax, f32, 2)
