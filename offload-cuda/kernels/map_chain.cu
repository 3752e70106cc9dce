// The core's `Chain`: several elementwise ops on a packet that stays in registers.
#include "arithmetic.cuh"
#include "half.cuh"
#include "math.cuh"

constexpr u32 INPUTS = 4, MAX_LINKS = 12, EACH = 8;
using Floats = Packet<f32, EACH>;

// Below `INPUTS`, a source is that input.
enum Source : u32 { KEPT = INPUTS, CONSTANT };

struct Term {
    Source source;
    f32 constant;
};

enum Kind : u32 { LOAD, BINARY, REVERSED, SELECT, KEEP, UNARY, MATH };

struct Link {
    Kind kind;
    u32 op;
    Math math;
    Term terms[2];
};

struct Chain {
    Link links[MAX_LINKS];
    // The output's, and then the inputs'.
    Type types[1 + INPUTS];
    // Only the first `inputs` are read.
    u32 inputs, len, unused;
    OverflowWatch overflow;
};

static_assert(sizeof(Map<1 + INPUTS, Chain>) == 944, "src/ops/chain.rs has its twin");

INLINE f32 load_integer(Type type, u64 address) {
    switch (type) {
    case BOOL: return global<u8>(address) != 0;
    case I8: return global<i8>(address);
    case U8: return global<u8>(address);
    case I16: return global<i16>(address);
    case I32: return global<i32>(address);
    default: return global<i64>(address);
    }
}

INLINE Floats load_floats(Type type, Run run) {
    if (type == F32) return run.load<f32, EACH>();
    if (type == F16) return each<f32>([](f32 x) { return x; }, run.load<f16, EACH>());
    Floats floats = {};
    ROLLED for (u32 i = 0; i < EACH; i++) floats.rotate(i < run.count ? load_integer(type, run.address + i * run.step) : 0);
    return floats;
}

KERNEL(THREADS) chain(const Map<1 + INPUTS, Chain> map) {
    const Chain& op = map.op;
    map.run([&](Each<Run, 1 + INPUTS> at) {
        Floats inputs[INPUTS] = {}, x = {}, kept = {};
        UNROLL for (u32 i = 0; i < INPUTS; i++) {
            if (i < op.inputs) inputs[i] = load_floats(op.types[1 + i], at[1 + i]);
        }
        auto value = [&](Term term) {
            switch (u32(term.source)) {
            case 0: return inputs[0];
            case 1: return inputs[1];
            case 2: return inputs[2];
            case 3: return inputs[3];
            case KEPT: return kept;
            default: return Floats::of([&](u32) { return term.constant; });
            }
        };
        ROLLED for (u32 index = 0; index < op.len; index++) {
            const Link& link = op.links[index];
            if (link.kind == KEEP) kept = x;
            else if (link.kind == UNARY) x = unary(Unary(link.op), x);
            else if (link.kind == MATH) x = each_rolled(link.math, x);
            else {
                Floats y = value(link.terms[0]);
                if (link.kind == LOAD) x = y;
                else if (link.kind == SELECT) x = each<f32>([](f32 x, f32 a, f32 b) { return x == 0 ? b : a; }, x, y, value(link.terms[1]));
                else x = binary(Binary(link.op), link.kind == BINARY ? x : y, link.kind == BINARY ? y : x);
            }
        }
        if (op.types[0] == F32) return at[0].store(x);
        f32 peak = 0;
        UNROLL for (u32 i = 0; i < EACH; i++) peak = i < at[0].count ? fmaxf(peak, fabsf(x[i])) : peak;
        op.overflow.check(peak);
        at[0].store(each<f16>([](f32 x) { return x; }, x));
    });
}
