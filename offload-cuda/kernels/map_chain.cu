// The core's `Chain`: several elementwise ops on a packet that stays in registers.
#include "arithmetic.cuh"
#include "finite_peak.cuh"
#include "math.cuh"

constexpr u32 INPUTS = 4, MAX_LINKS = 24, EACH = 8;

// The values that one thread works on.
struct Floats {
    f32 of[EACH];

    INLINE f32 operator[](u32 i) const { return of[i]; }

    INLINE void rotate(f32 last) {
        UNROLL for (u32 i = 0; i < EACH; i++) of[i] = i + 1 < EACH ? of[(i + 1) % EACH] : last;
    }
};

template <class, class F, class... Others> INLINE Floats each(F function, Floats x, Others... others) {
    UNROLL for (u32 i = 0; i < EACH; i++) x.of[i] = function(x[i], others[i]...);
    return x;
}

template <class F, class... Others> INLINE Floats each_rolled(F function, Floats x, Others... others) {
    ROLLED for (u32 i = 0; i < EACH; i++) {
        x.rotate(function(x[0], others[0]...));
        (others.rotate(0), ...);
    }
    return x;
}

// Below `INPUTS`, a source is that input.
enum Source : u32 { KEPT = INPUTS, CONSTANT };

// A link reads at most one term, so the core's `Select` is two: `HOLD` keeps its first term for `SELECT`.
enum Kind : u32 { LOAD, BINARY, REVERSED, HOLD, SELECT, KEEP, UNARY, MATH };

struct Link {
    Kind kind;
    u32 op;
    Math math;
    Source source;
    f32 constant;
};

struct Chain {
    Link links[MAX_LINKS];
    // The output's, and then the inputs'.
    Type types[1 + INPUTS];
    u32 len;
    OverflowWatch overflow;
};

static_assert(sizeof(Map<1 + INPUTS, Chain>) == 1224, "src/ops/chain.rs has its twin");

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
    Floats floats = {};
    if (type == F32) return each<f32>([](f32, f32 x) { return x; }, floats, run.load<f32, EACH>());
    if (type == F16) return each<f32>([](f32, f16 x) { return widen(x); }, floats, run.load<f16, EACH>());
    ROLLED for (u32 i = 0; i < EACH; i++) floats.rotate(i < run.count ? load_integer(type, run.address + i * run.step) : 0);
    return floats;
}

KERNEL(THREADS) chain(const Map<1 + INPUTS, Chain> map) {
    const Chain& op = map.op;
    map.run([&](Each<Run, 1 + INPUTS> at) {
        Floats x = {}, kept = {}, held = {};
        ROLLED for (u32 index = 0; index < op.len; index++) {
            const Link link = op.links[index];
            Floats term = link.source == KEPT ? kept : each<f32>([&](f32) { return link.constant; }, x);
            if (link.source < INPUTS) {
                Run run = at[1];
                UNROLL for (u32 i = 1; i < INPUTS; i++) {
                    if (link.source == i) run.address = at[1 + i].address, run.step = at[1 + i].step;
                }
                term = load_floats(op.types[1 + link.source], {opaque(run.address), run.step, run.count});
            }
            switch (link.kind) {
            case LOAD: x = term; break;
            case BINARY: x = binary<f32>(Binary(link.op), x, term); break;
            case REVERSED: x = binary<f32>(Binary(link.op), term, x); break;
            case HOLD: held = term; break;
            case SELECT: x = each<f32>([](f32 x, f32 a, f32 b) { return x == 0 ? b : a; }, x, held, term); break;
            case KEEP: kept = x; break;
            case UNARY: x = unary<f32>(Unary(link.op), x); break;
            default: x = each_rolled(link.math, x);
            }
        }
        const Run output = {opaque(at[0].address), at[0].step, at[0].count};
        if (op.types[0] == F32) return output.store(Packet<f32, EACH>::of([&](u32 i) { return x[i]; }));
        FinitePeak peak;
        UNROLL for (u32 i = 0; i < EACH; i++) peak.note(i < output.count ? x[i] : 0);
        peak.report(op.overflow);
        output.store(Packet<f16, EACH>::of([&](u32 i) { return to_f16(x[i]); }));
    });
}
