// Attention with plain multiply-adds, for f16 or f32 of any size and layout. A block has 32 queries and a strip of the
// output's columns, and takes 64 keys at a time through shared memory. A thread has 4 queries, and 4 keys or a 16th
// of the strip, so that each load from shared memory feeds 8 multiply-adds.
#include "attention.cuh"

constexpr u32 THREADS = 128, QUERIES = 32, KEYS = 64, DEPTH = 32;
// The threads that share a query, and the queries or keys of each.
constexpr u32 LANES = 16, EACH = 4;

using Quad = Packet<f32>;

template <u32 ROWS, u32 COLUMNS> struct Tile {
    // A spare quad puts the same column of eight rows in different banks.
    static constexpr u32 QUADS = COLUMNS / 4;
    Quad quads[ROWS][QUADS + 1];

    INLINE f32& cell(u32 row, u32 column) { return reinterpret_cast<f32*>(quads[row])[column]; }

    // Takes an operand's elements from `top` and `left` on. Those from `bottom` or `right` on are zeros.
    INLINE void fill(const Head& head, u32 operand, u32 top, u32 left, u32 bottom, u32 right) {
        constexpr u32 STEP = THREADS / QUADS;
        u32 quad = threadIdx.x % QUADS, row = threadIdx.x / QUADS, column = left + 4 * quad;
        u32 count = min(right - min(column, right), 4u);
        Run run = {head.at(operand, top + row, column), head.op.strides[operand][1]};
        ROLLED for (; row < ROWS; row += STEP, run.address += STEP * head.op.strides[operand][0]) {
            run.count = top + row < bottom ? count : 0;
            if (head.op.type == F32) {
                quads[row][quad] = run.load<f32>();
            } else {
                quads[row][quad] = Quad::of([halves = run.load<f16, 4>()](u32 i) { return to_f32(halves[i]); });
            }
        }
    }
};

template <u32 STRIP> INLINE void attend(const Attention& op) {
    constexpr u32 COLUMNS = STRIP / LANES;
    __shared__ Tile<QUERIES, DEPTH> queries;
    __shared__ Tile<KEYS, DEPTH> keys;
    __shared__ Tile<QUERIES, KEYS> weights;
    __shared__ Tile<KEYS, STRIP> values;

    Head head(op);
    u32 top = head.band * QUERIES, left = head.strip * STRIP, end = op.visible(min(top + QUERIES, op.queries) - 1);
    u32 lane = threadIdx.x % LANES, first_row = threadIdx.x / LANES * EACH;
    f32 sums[EACH][COLUMNS] = {}, totals[EACH] = {}, peaks[EACH] = {FIRST_PEAK, FIRST_PEAK, FIRST_PEAK, FIRST_PEAK};

    ROLLED for (u32 first = 0; first < end; first += KEYS) {
        f32 scores[EACH][EACH] = {};
        ROLLED for (u32 depth = 0; depth < op.depth; depth += DEPTH) {
            __syncthreads();
            if (first == 0 || op.depth > DEPTH) queries.fill(head, QUERY, top, depth, op.queries, op.depth);
            keys.fill(head, KEY, first, depth, end, op.depth);
            if (depth == 0) values.fill(head, VALUE, first, left, end, op.width);
            __syncthreads();
            ROLLED for (u32 quad = 0; 4 * quad < min(op.depth - depth, DEPTH); quad++) {
                Quad a[EACH], b[EACH];
                UNROLL for (u32 i = 0; i < EACH; i++) {
                    a[i] = queries.quads[first_row + i][quad];
                    b[i] = keys.quads[lane + i * LANES][quad];
                }
                UNROLL for (u32 n = 0; n < 4 * EACH * EACH; n++) {
                    u32 k = n / (EACH * EACH), i = n / EACH % EACH, j = n % EACH;
                    scores[i][j] = fmaf(a[i][k], b[j][k], scores[i][j]);
                }
            }
        }

        UNROLL for (u32 i = 0; i < EACH; i++) {
            u32 query = min(top + first_row + i, op.queries - 1);
            f32 peak = peaks[i];
            UNROLL for (u32 j = 0; j < EACH; j++) {
                u32 key = first + lane + j * LANES;
                scores[i][j] = key < op.visible(query) ? head.score(scores[i][j], query, key) : minus_infinity();
                peak = max(peak, scores[i][j]);
            }
            peak = merge_lanes(peak, Greater(), 1, LANES);
            f32 shrink = weight(peaks[i], peak);
            peaks[i] = peak;
            totals[i] *= shrink;
            UNROLL for (f32& sum : sums[i]) sum *= shrink;
            UNROLL for (u32 j = 0; j < EACH; j++) {
                totals[i] += weights.cell(first_row + i, lane + j * LANES) = weight(scores[i][j], peak);
            }
        }
        __syncwarp();

        ROLLED for (u32 quad = 0; 4 * quad < min(end - first, KEYS); quad++) {
            Quad a[EACH];
            UNROLL for (u32 i = 0; i < EACH; i++) a[i] = weights.quads[first_row + i][quad];
            UNROLL for (u32 k = 0; k < 4; k++) {
                auto b = reinterpret_cast<const Packet<f32, COLUMNS>*>(values.quads[4 * quad + k])[lane];
                UNROLL for (u32 n = 0; n < EACH * COLUMNS; n++) {
                    u32 i = n / COLUMNS, j = n % COLUMNS;
                    sums[i][j] = fmaf(a[i][k], b[j], sums[i][j]);
                }
            }
        }
    }

    u32 column = left + lane * COLUMNS, count = min(op.width - min(column, op.width), COLUMNS);
    UNROLL for (u32 i = 0; i < EACH; i++) {
        f32 factor = normalizer(merge_lanes(totals[i], Plus(), 1, LANES));
        u32 query = top + first_row + i;
        Run run = {head.at(OUTPUT, query, column), op.strides[OUTPUT][1], query < op.queries ? count : 0};
        if (op.type == F32) run.store(Packet<f32, COLUMNS>::of([&](u32 j) { return sums[i][j] * factor; }));
        else run.store(Packet<f16, COLUMNS>::of([&](u32 j) { return to_f16(sums[i][j] * factor); }));
    }
}

KERNEL(THREADS, 4) attention_32(const Attention op) { attend<32>(op); }
KERNEL(THREADS, 4) attention_64(const Attention op) { attend<64>(op); }
