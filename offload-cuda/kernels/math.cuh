// The functions of floats. They are CUDA's accurate ones, not its fast intrinsics. src/ops/functions.rs has the twin.
#pragma once
#include "common.cuh"

enum Function : u32 {
    RECIP, SQRT, RSQRT, EXP, LN, LOG2, LOG10, SIN, COS, TAN, ATAN, TANH, ERF, SIGMOID, GELU, FLOOR, CEIL, ROUND,
    GELU_TANH, ELU, HARD_SWISH, EXPM1, LN1P, ASIN, ACOS, SINH, COSH, ASINH, ACOSH, ATANH, SILU, SOFTPLUS,
    POW, LEAKY_RELU, CLAMP
};

struct Math {
    Function function;
    // The parameters of the last three functions.
    f32 first, second;
    u32 unused;

    INLINE f32 operator()(f32 x) const {
        switch (function) {
        case RECIP: return 1 / x;
        case SQRT: return sqrtf(x);
        case RSQRT: return 1 / sqrtf(x);
        case EXP: return expf(x);
        case LN: return logf(x);
        case LOG2: return log2f(x);
        case LOG10: return log10f(x);
        case SIN: return sinf(x);
        case COS: return cosf(x);
        case TAN: return tanf(x);
        case ATAN: return atanf(x);
        case TANH: return tanhf(x);
        case ERF: return erff(x);
        case SIGMOID: return 1 / (1 + expf(-x));
        case GELU: return 0.5f * x * erfcf(-x * 0.70710678f);
        case FLOOR: return floorf(x);
        case CEIL: return ceilf(x);
        case ROUND: return rintf(x);
        case GELU_TANH: return x / (1 + expf(-1.41421356f * 1.12837917f * x * (1 + 0.044715f * x * x)));
        case ELU: return x < 0 ? expm1f(x) : x;
        case HARD_SWISH: return x * limit(x + 3, 0, 6) / 6;
        case EXPM1: return expm1f(x);
        case ASIN: return asinf(x);
        case ACOS: return acosf(x);
        case SINH: return sinhf(x);
        case COSH: return coshf(x);
        case ASINH: return asinhf(x);
        case ACOSH: return acoshf(x);
        case ATANH: return atanhf(x);
        case LN1P: return log1pf(x);
        case SILU: return x / (1 + expf(-x));
        case SOFTPLUS: return fmaxf(x, 0) + log1pf(expf(-fabsf(x)));
        case LEAKY_RELU: return x < 0 ? x * first : x;
        case CLAMP: return limit(x, first, second);
        default: return powf(x, first);
        }
    }
};
