// Attention for decoding, which only streams its keys and values. A block has one query, and its keys or a part of them.
// A team of lanes takes a key, a packet each, and keeps a peak and sums of its own. The teams are merged at the end, and
// the parts by the last block to finish, always in the same order.
//
// Every row is whole packets, dense and aligned, and at most a warp of them.
#include "attention.cuh"
#include "several.cuh"
#include "ticket.cuh"

constexpr u32 THREADS = 256;
// The keys that a team loads before it uses any.
constexpr u32 KEYS = 4;

// A packet's columns of the weighted sum of some values.
template <u32 N> struct Partial {
    f32 peak = FIRST_PEAK, total = 0;
    Several<f32, N> sums = {};

    INLINE void rise_to(f32 higher) {
        f32 shrink = weight(peak, higher);
        peak = higher;
        total *= shrink;
        UNROLL for (f32& sum : sums.values) sum *= shrink;
    }

    // Adds values whose own weights come to `count`, relative to `score`. That is no higher than the peak.
    template <class Values> INLINE void add(f32 score, f32 count, Values values) {
        f32 share = weight(score, peak);
        total += share * count;
        UNROLL for (u32 i = 0; i < N; i++) sums.values[i] = fmaf(share, widen(values[i]), sums[i]);
    }
};

template <class T> INLINE void decode(const Attention& op) {
    constexpr u32 N = WIDTH<T>;
    Head head(op);
    u32 query = head.band, end = op.visible(query), parts = op.strips.value;
    u32 lane_bits = 32 - __clz(max(op.depth, op.width) / N - 1), lanes = 1 << lane_bits, teams = THREADS >> lane_bits;
    u32 lane = threadIdx.x % lanes, column = lane * N;
    auto load = [&](u32 operand, u32 row, u32 columns) {
        Packet<T> packet = {};
        if (column < columns) packet = global<Packet<T>>(head.at(operand, row) + column * sizeof(T));
        return packet;
    };

    Packet<T> asked = load(QUERY, query, op.depth);
    Partial<N> own;
    ROLLED for (u32 first = head.strip * KEYS * teams; first < end; first += parts * KEYS * teams) {
        auto key = [&](u32 j) { return first + j * teams + (threadIdx.x >> lane_bits); };
        Packet<T> keys[KEYS], values[KEYS];
        UNROLL for (u32 j = 0; j < KEYS; j++) {
            keys[j] = load(KEY, key(j), key(j) < end ? op.depth : 0);
            values[j] = load(VALUE, key(j), key(j) < end ? op.width : 0);
        }
        f32 scores[KEYS], highest = own.peak;
        UNROLL for (u32 j = 0; j < KEYS; j++) {
            f32 product = 0;
            UNROLL for (u32 i = 0; i < N; i++) product = fmaf(widen(asked[i]), widen(keys[j][i]), product);
            product = merge_lanes(product, Plus(), 1, lanes);
            scores[j] = key(j) < end ? head.score(product, query, key(j)) : minus_infinity();
            highest = max(highest, scores[j]);
        }
        own.rise_to(highest);
        UNROLL for (u32 j = 0; j < KEYS; j++) own.add(scores[j], 1, values[j]);
    }

    Teams columns = {lane_bits, u32(__ffs(teams) - 1)};
    own.rise_to(columns.merge<THREADS>(own.peak, FIRST_PEAK, Greater()));
    own.total = columns.merge<THREADS>(own.total, 0.f, Plus());
    own.sums = columns.merge<THREADS>(own.sums, {}, Plus());
    bool leads = columns.member() == 0 && column < op.width;
    if (parts > 1) {
        __shared__ bool is_last;
        u32 set = op.strips.divide(blockIdx.x);
        auto place = [&](u32 part) { return op.totals + ((set * parts + part) * WARP + lane) * sizeof(own); };
        if (leads) global<Partial<N>>(place(head.strip)) = own;
        if (!arrives_last(op.tickets + set * sizeof(u32), parts, is_last) || !leads) return;
        own = {};
        ROLLED for (u32 part = 0; part < parts; part++) {
            auto other = from_another_block<Partial<N>>(place(part));
            own.rise_to(max(own.peak, other.peak));
            own.add(other.peak, other.total, other.sums);
        }
    }
    if (!leads) return;
    f32 factor = normalizer(own.total);
    store_several<T, N>(head.at(OUTPUT, query) + column * sizeof(T), [&](u32 i) { return own.sums[i] * factor; });
}

KERNEL(THREADS) attention_decode_f16(const Attention op) { decode<f16>(op); }
KERNEL(THREADS) attention_decode_f32(const Attention op) { decode<f32>(op); }
