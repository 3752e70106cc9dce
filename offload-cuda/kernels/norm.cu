// Layer norm and RMS norm of floats. Operand 2 is the scale, and operand 3 the bias.
#include "line.cuh"

// One over the root of the mean square about `centre`.
template <class L> INLINE f32 inverse_deviation(L& line, f32 centre) {
    f32 squares = line.fold(0.f, Plus(), [&](f32 x) { return (x - centre) * (x - centre); });
    return 1 / sqrtf(squares / line.op.len + line.op.epsilon);
}

template <class T, class L> INLINE void layer_norm(L& line) {
    // Two passes, since the mean square less the squared mean would cancel.
    f32 mean = line.fold(0.f, Plus(), [](f32 x) { return x; }) / line.op.len, factor = inverse_deviation(line, mean);
    line.write_watched([&](typename L::Piece x, u32 turn) {
        return [=, scale = line.load(2, turn), bias = line.load(3, turn)](u32 i) {
            return fmaf((x[i] - mean) * factor, scale[i], bias[i]);
        };
    });
}

template <class T, class L> INLINE void rms_norm(L& line) {
    f32 factor = inverse_deviation(line, 0);
    line.write_watched([&](typename L::Piece x, u32 turn) {
        return [=, scale = line.load(2, turn)](u32 i) { return x[i] * factor * scale[i]; };
    });
}

LINE_KERNELS(layer_norm, f16, 4)
LINE_KERNELS(layer_norm, f32, 4)
LINE_KERNELS(rms_norm, f16, 3)
LINE_KERNELS(rms_norm, f32, 3)
