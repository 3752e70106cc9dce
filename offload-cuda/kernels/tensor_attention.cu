// Attention of f16 on tensor cores, after FlashAttention-2. A warp has 16 queries, which stay in its registers with
// their sums. The block's warps share tiles of 64 keys and values, each of which is copied while the other is used.
//
// Every row is dense and aligned to 16 bytes, and its length is a multiple of 8 and at most `SIZE`.
// Lane `4 * row + pair` holds columns `2 * pair` and the next of every 8, in that row and in the eighth after it. That
// is how `mma` gives its sums and takes its left side, so the weights pass from one product to the next in place.
#include "attention.cuh"
#include "mma.cuh"

constexpr u32 THREADS = 4 * WARP, QUERIES = 16, KEYS = 64, PAIR_OF_ONES = 0x3c003c00;

template <u32 SIZE> struct Tile {
    // An odd number of chunks puts the eight rows of a block of fragments in different banks.
    static constexpr u32 CHUNKS = SIZE / 8, PITCH = CHUNKS + 1, LANES = CHUNKS <= 4 ? 4 : CHUNKS <= 8 ? 8 : 16;
    uint4 chunks[KEYS][PITCH];

    INLINE u32 address(u32 row, u32 chunk) const { return shared_address(chunks) + (row * PITCH + chunk) * 16; }

    // Starts to copy an operand's rows from `first` on. Rows from `end` on and columns from `columns` on are zeros.
    INLINE void fill(const Head& head, u32 operand, u32 first, u32 end, u32 columns) {
        u32 chunk = threadIdx.x % LANES, row = threadIdx.x / LANES, step = blockDim.x / LANES;
        u32 rows = 8 * chunk < columns ? end - first : 0;
        u64 from = head.at(operand, first + row) + 16 * chunk;
        if (chunk < CHUNKS) {
            ROLLED for (; row < KEYS; row += step, from += step * head.op.strides[operand][0]) {
                copy_chunk_or_zeros(address(row, chunk), from, row < rows);
            }
        }
        commit_copies();
    }
};

// Waits until every thread's copies have landed, and so also until no warp reads the other tile.
INLINE void await_tile() {
    await_copies<0>();
    __syncthreads();
}

// One warp's queries. `half` picks between a lane's two rows.
template <u32 SIZE> struct Band {
    static constexpr u32 STEPS = SIZE / 16;

    const Head& head;
    u32 top, lane = threadIdx.x % WARP;
    Fragments queries[STEPS];
    f32 scores[KEYS / 8][4], sums[SIZE / 8][4] = {};
    // The totals are a product with ones. So they are of the rounded weights, and no result can pass the greatest value.
    f32 peaks[2] = {FIRST_PEAK, FIRST_PEAK}, totals[4] = {};

    // A lane past the last query repeats that one.
    INLINE u32 row(u32 half) const { return min(top + lane / 4 + 8 * half, head.op.queries - 1); }
    INLINE u32 pair() const { return lane % 4 * 2; }

    INLINE Band(const Head& head, u32 top) : head(head), top(top) {
        UNROLL for (u32 half = 0; half < 2; half++) {
            u64 from = head.at(QUERY, row(half)) + pair() * sizeof(f16);
            UNROLL for (u32 i = 0; i < SIZE / 8; i++) {
                queries[i / 2].block[i % 2 * 2 + half] = 8 * i < head.op.depth ? global<u32>(from + 16 * i) : 0;
            }
        }
    }

    INLINE void multiply(const Tile<SIZE>& keys) {
        u32 start = keys.address(lane / 16 * 8 + lane % 8, lane / 8 % 2);
        UNROLL for (u32 i = 0; i < KEYS / 2; i++) scores[i / 4][i % 4] = 0;
        UNROLL for (u32 step = 0; step < STEPS; step++) {
            UNROLL for (u32 i = 0; i < KEYS / 16; i++) {
                Fragments key = Fragments::load<false>(start + (16 * i * keys.PITCH + 2 * step) * 16);
                mma(scores[2 * i], queries[step], key.block[0], key.block[1]);
                mma(scores[2 * i + 1], queries[step], key.block[2], key.block[3]);
            }
        }
    }

    // Calls `work` with each of a row's scores, and with how many keys it lies past the lane's first.
    template <class F> INLINE void for_scores(u32 half, F work) {
        UNROLL for (u32 i = 0; i < KEYS / 4; i++) work(scores[i / 2][2 * half + i % 2], i / 2 * 8 + i % 2);
    }

    INLINE void scale_and_mask(u32 first) {
        const Attention& op = head.op;
        u32 key = first + pair();
        UNROLL for (u32 half = 0; half < 2; half++) {
            if (op.mask == NO_MASK) {
                for_scores(half, [&](f32& score, u32) { score *= op.scale; });
            } else if (op.mask == MASK_IN_ALIGNED_PAIRS && first + KEYS <= op.keys) {
                u64 from = head.at(MASK, row(half)) + key * sizeof(f32);
                Packet<f32, 2> terms;
                for_scores(half, [&](f32& score, u32 past) {
                    if (past % 2 == 0) terms = global<Packet<f32, 2>>(from + past * sizeof(f32));
                    score = fmaf(score, op.scale, terms[past % 2]);
                });
            } else {
                u64 from = head.at(MASK, row(half));
                for_scores(half, [&](f32& score, u32 past) {
                    score = fmaf(score, op.scale, global<f32>(from + min(key + past, op.keys - 1) * op.strides[MASK][1]));
                });
            }
            if (first + KEYS > op.visible(top)) {
                i32 seen = op.visible(row(half)) - key;
                for_scores(half, [&](f32& score, i32 past) { score = past < seen ? score : minus_infinity(); });
            }
        }
    }

    // Turns the scores into weights.
    INLINE void weigh() {
        UNROLL for (u32 half = 0; half < 2; half++) {
            f32 peak = peaks[half];
            for_scores(half, [&](f32& score, u32) { peak = max(peak, score); });
            peak = merge_lanes(peak, Greater(), 1, 4);
            f32 shrink = weight(peaks[half], peak);
            peaks[half] = peak;
            totals[2 * half] *= shrink;
            UNROLL for (u32 i = 0; i < SIZE / 4; i++) sums[i / 2][2 * half + i % 2] *= shrink;
            for_scores(half, [&](f32& score, u32) { score = weight(score, peak); });
        }
    }

    INLINE void accumulate(const Tile<SIZE>& values) {
        u32 start = values.address(lane % 16, lane / 16);
        UNROLL for (u32 step = 0; step < KEYS / 16; step++) {
            Fragments weights;
            UNROLL for (u32 i = 0; i < 4; i++) {
                const f32* pair = &scores[2 * step + i / 2][i % 2 * 2];
                weights.block[i] = to_f16_pair(pair[0], pair[1]);
            }
            mma(totals, weights, PAIR_OF_ONES, PAIR_OF_ONES);
            UNROLL for (u32 i = 0; i < STEPS; i++) {
                Fragments value = Fragments::load<true>(start + (16 * step * values.PITCH + 2 * i) * 16);
                mma(sums[2 * i], weights, value.block[0], value.block[1]);
                mma(sums[2 * i + 1], weights, value.block[2], value.block[3]);
            }
        }
    }

    INLINE void store() const {
        UNROLL for (u32 half = 0; half < 2; half++) {
            f32 factor = normalizer(totals[2 * half]);
            u32 columns = top + lane / 4 + 8 * half < head.op.queries ? head.op.width : 0;
            u64 to = head.at(OUTPUT, row(half)) + pair() * sizeof(f16);
            UNROLL for (u32 i = 0; i < SIZE / 8; i++) {
                u32 results = to_f16_pair(sums[i][2 * half] * factor, sums[i][2 * half + 1] * factor);
                if (8 * i < columns) global<u32>(to + 16 * i) = results;
            }
        }
    }
};

template <u32 SIZE> INLINE void attend(const Attention& op) {
    __shared__ Tile<SIZE> keys, values;
    Head head(op);
    u32 height = blockDim.x / WARP * QUERIES, top = head.band * height + threadIdx.x / WARP * QUERIES;
    auto seen_above = [&](u32 bottom) { return op.visible(min(bottom, op.queries) - 1); };
    u32 end = seen_above((head.band + 1) * height), warp_end = top < op.queries ? seen_above(top + QUERIES) : 0;

    keys.fill(head, KEY, 0, end, op.depth);
    Band<SIZE> band(head, top);
    ROLLED for (u32 first = 0; first < end; first += KEYS) {
        await_tile();
        values.fill(head, VALUE, first, end, op.width);
        band.multiply(keys);
        await_tile();
        if (first + KEYS < end) keys.fill(head, KEY, first + KEYS, end, op.depth);
        if (first >= warp_end) continue;
        band.scale_and_mask(first);
        band.weigh();
        band.accumulate(values);
    }
    band.store();
}

KERNEL(THREADS, 4) mma_attention_32(const Attention op) { attend<32>(op); }
KERNEL(THREADS, 3) mma_attention_64(const Attention op) { attend<64>(op); }
KERNEL(THREADS, 2) mma_attention_96(const Attention op) { attend<96>(op); }
KERNEL(THREADS, 2) mma_attention_128(const Attention op) { attend<128>(op); }
