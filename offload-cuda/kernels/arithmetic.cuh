// Arithmetic on packets, as the core's `Number` defines it.
#pragma once
#include "division.cuh"
#include "map.cuh"

enum Unary : u64 { NEG, ABS, SQUARE, RELU, SIGN };
enum Binary : u64 { ADD, SUB, MUL, DIV, REM, MIN, MAX, FLOOR_DIV, FLOOR_REM, PRELU };

// Integers go through unsigned types, which wrap.
INLINE u32 wrapping(i32 x) { return x; }
INLINE u64 wrapping(i64 x) { return x; }
INLINE f32 wrapping(f32 x) { return x; }

INLINE i32 magnitude(i32 x) { return x < 0 ? -u32(x) : x; }
INLINE i64 magnitude(i64 x) { return x < 0 ? -u64(x) : x; }
INLINE f32 magnitude(f32 x) { return fabsf(x); }

// `P` holds several elements of type `T`.
template <class T, class P, class W = Wide<T>> INLINE P unary(Unary op, P x) {
    switch (op) {
    case NEG: return each<T>([](W x) -> W { return -wrapping(x); }, x);
    case ABS: return each<T>([](W x) { return magnitude(x); }, x);
    case SQUARE: return each<T>([](W x) -> W { return wrapping(x) * x; }, x);
    case SIGN: return each<T>([](W x) { return x != x ? x : W((x > 0) - (x < 0)); }, x);
    default: return each<T>([](W x) { return x < 0 ? 0 : x; }, x);
    }
}

template <class T, class P, class W = Wide<T>> INLINE P binary(Binary op, P a, P b) {
    switch (op) {
    case ADD: return each<T>([](W a, W b) -> W { return wrapping(a) + b; }, a, b);
    case SUB: return each<T>([](W a, W b) -> W { return wrapping(a) - b; }, a, b);
    case MUL: return each<T>([](W a, W b) -> W { return wrapping(a) * b; }, a, b);
    case MIN: return each<T>([](W a, W b) { return a < b || a != a ? a : b; }, a, b);
    case MAX: return each<T>([](W a, W b) { return a > b || a != a ? a : b; }, a, b);
    case PRELU: return each<T>([](W a, W b) { return a < 0 || b != b ? W(wrapping(a) * b) : a; }, a, b);
    case DIV: return each_rolled([](W a, W b) { return quotient(a, b); }, a, b);
    case FLOOR_DIV: return each_rolled([](W a, W b) { return floor_quotient(a, b); }, a, b);
    default: return each_rolled([=](W a, W b) { return op == REM ? left_over(a, b) : floor_left_over(a, b); }, a, b);
    }
}
