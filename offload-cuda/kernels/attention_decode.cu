// Attention with a block for each query, for decoding, which only streams its keys and values. A team of lanes takes
// a key, a packet each, and keeps a peak and sums of its own. The teams are merged at the end.
//
// Every row is whole packets, dense and aligned, and at most a warp of them.
#include "attention.cuh"
#include "several.cuh"

constexpr u32 THREADS = 256;
// The keys that a team loads before it uses any.
constexpr u32 KEYS = 4;

template <class T> INLINE void decode(const Attention& op) {
    constexpr u32 N = WIDTH<T>;
    Head head(op);
    u32 query = head.band, end = op.visible(query);
    u32 lane_bits = 32 - __clz(max(op.depth, op.width) / N - 1), lanes = 1 << lane_bits, teams = THREADS >> lane_bits;
    u32 column = threadIdx.x % lanes * N;
    auto load = [&](u32 operand, u32 row, u32 columns) {
        Packet<T> packet = {};
        if (column < columns) packet = global<Packet<T>>(head.at(operand, row) + column * sizeof(T));
        return packet;
    };

    Packet<T> asked = load(QUERY, query, op.depth);
    f32 peak = FIRST_PEAK, total = 0, sums[N] = {};
    auto rise_to = [&](f32 higher) {
        f32 shrink = weight(peak, higher);
        peak = higher;
        total *= shrink;
        UNROLL for (f32& sum : sums) sum *= shrink;
    };
    ROLLED for (u32 first = 0; first < end; first += KEYS * teams) {
        auto key = [&](u32 j) { return first + j * teams + (threadIdx.x >> lane_bits); };
        Packet<T> keys[KEYS], values[KEYS];
        UNROLL for (u32 j = 0; j < KEYS; j++) {
            keys[j] = load(KEY, key(j), key(j) < end ? op.depth : 0);
            values[j] = load(VALUE, key(j), key(j) < end ? op.width : 0);
        }
        f32 scores[KEYS], highest = peak;
        UNROLL for (u32 j = 0; j < KEYS; j++) {
            f32 product = 0;
            UNROLL for (u32 i = 0; i < N; i++) product = fmaf(widen(asked[i]), widen(keys[j][i]), product);
            product = merge_lanes(product, Plus(), 1, lanes);
            scores[j] = key(j) < end ? head.score(product, query, key(j)) : minus_infinity();
            highest = max(highest, scores[j]);
        }
        rise_to(highest);
        UNROLL for (u32 j = 0; j < KEYS; j++) {
            f32 share = weight(scores[j], peak);
            total += share;
            UNROLL for (u32 i = 0; i < N; i++) sums[i] = fmaf(share, widen(values[j][i]), sums[i]);
        }
    }

    Teams columns = {lane_bits, u32(__ffs(teams) - 1)};
    rise_to(columns.merge<THREADS>(peak, FIRST_PEAK, Greater()));
    f32 factor = normalizer(columns.merge<THREADS>(total, 0.f, Plus()));
    auto results = columns.merge<THREADS>(Several<f32, N>::of([&](u32 i) { return sums[i]; }), {}, Plus());
    if (columns.member() != 0 || column >= op.width) return;
    global<Packet<T>>(head.at(OUTPUT, query) + column * sizeof(T)) =
        Packet<T>::of([&](u32 i) { return cast<T>(results[i] * factor); });
}

KERNEL(THREADS) attention_decode_f16(const Attention op) { decode<f16>(op); }
KERNEL(THREADS) attention_decode_f32(const Attention op) { decode<f32>(op); }
