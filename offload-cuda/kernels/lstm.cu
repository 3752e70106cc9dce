// The recurrence of an LSTM. A block takes one row of the batch through every step, and a team of
// lanes shares each unit's four sums. The arithmetic is the core's `op::lstm_unit`.
#include "overflow.cuh"
#include "packet.cuh"
#include "sigmoid.cuh"

constexpr u32 GATES = 4, TEAM = 8, LSTM_THREADS = 512;

// Three axes, with strides in bytes.
struct Strided {
    u64 start;
    i64 strides[3];

    INLINE u64 at(u32 i, u32 j, u32 k) const { return start + i * strides[0] + j * strides[1] + k * strides[2]; }
};

template <class Unit> struct Lstm {
    Strided gates, weights, hidden, cells, output;
    u32 steps, units;
    Unit unit;
};

struct FloatUnit {
    f32 cell_clip, lowest, highest;
    u32 has_tanh;

    INLINE f32 centred(f32 hidden) const { return hidden; }
    INLINE f32 squash(f32 x) const { return has_tanh ? tanhf(x) : limit(x, lowest, highest); }
    static INLINE f32 logistic(f32 x) { return 1 / (1 + expf(-x)); }

    INLINE f32 advance(const f32 (&shares)[GATES], const f32 (&totals)[GATES], f32& cell) const {
        f32 added = logistic(shares[0] + totals[0]) * squash(shares[2] + totals[2]);
        cell = limit(logistic(shares[1] + totals[1]) * cell + added, -cell_clip, cell_clip);
        return squash(cell) * logistic(shares[3] + totals[3]);
    }
};

INLINE i32 saturate(i32 x) { return min(max(x, -32768), 32767); }

INLINE i32 scaled(Multiplier multiplier, u32 total) { return apply_clamped(multiplier, total); }
INLINE i32 scaled(Multiplier multiplier, u64 total) { return apply_wide_saturating(multiplier, total); }

struct CodeUnit {
    Multiplier recurrent[GATES], to_cell, to_hidden;
    OutputRange hidden;
    i32 cell_shift, cell_lowest, cell_highest;
    SigmoidTable table;

    INLINE i32 centred(i32 q) const { return q - hidden.zero_point; }

    template <class Total> INLINE i32 advance(const i16 (&shares)[GATES], const Total (&totals)[GATES], i16& cell) const {
        i32 gates[GATES];
        UNROLL for (u32 gate = 0; gate < GATES; gate++)
            gates[gate] = 3 * saturate(shares[gate] + saturate(scaled(recurrent[gate], totals[gate])));
        i32 kept = saturate(Multiplier{1 << 30, -14}.apply(logistic_i16(table, gates[1]) * cell));
        i32 added = saturate(apply_clamped(to_cell, logistic_i16(table, gates[0]) * tanh_i16(table, gates[2])));
        cell = min(max(kept + added, cell_lowest), cell_highest);

        u32 right = max(-cell_shift, 0);
        i32 steps = (i32(u32(3 * cell) << max(cell_shift, 0)) + (1 << right >> 1)) >> right;
        return hidden.of(apply_clamped(to_hidden, tanh_i16(table, steps) * logistic_i16(table, gates[3])));
    }
};

static_assert(sizeof(Lstm<FloatUnit>) == 184 && sizeof(Lstm<CodeUnit>) == 752);

template <class T, class Weight, class Cell, class Total, class Unit> INLINE void lstm(const Lstm<Unit>& p) {
    u32 row = blockIdx.x, lane = threadIdx.x % TEAM;
    ROLLED for (u32 time = 0; time < p.steps; time++) {
        // Every thread takes every round, so that whole warps shuffle.
        ROLLED for (u32 first = 0; first < p.units; first += blockDim.x / TEAM) {
            u32 unit = first + threadIdx.x / TEAM;
            Total totals[GATES] = {};
            ROLLED for (u32 k = lane; k < p.units && unit < p.units; k += TEAM) {
                auto value = p.unit.centred(global<T>(p.hidden.at(0, row, k)));
                UNROLL for (u32 gate = 0; gate < GATES; gate++)
                    totals[gate] += Total(value * global<Weight>(p.weights.at(0, gate * p.units + unit, k)));
            }
            UNROLL for (u32 gate = 0; gate < GATES; gate++)
                UNROLL for (u32 gap = TEAM / 2; gap > 0; gap /= 2) totals[gate] += __shfl_xor_sync(ALL_LANES, totals[gate], gap);
            if (lane == 0 && unit < p.units) {
                Cell shares[GATES], cell = global<Cell>(p.cells.at(0, row, unit));
                UNROLL for (u32 gate = 0; gate < GATES; gate++)
                    shares[gate] = global<Cell>(p.gates.at(time, row, gate * p.units + unit));
                global<T>(p.output.at(time, row, unit)) = p.unit.advance(shares, totals, cell);
                global<Cell>(p.cells.at(0, row, unit)) = cell;
            }
        }
        __syncthreads();
        ROLLED for (u32 unit = threadIdx.x; unit < p.units; unit += blockDim.x)
            global<T>(p.hidden.at(0, row, unit)) = global<T>(p.output.at(time, row, unit));
        __syncthreads();
    }
}

KERNEL(LSTM_THREADS, 1) lstm_i8(const Lstm<CodeUnit> p) { lstm<i8, i8, i16, u32>(p); }
KERNEL(LSTM_THREADS, 1) lstm_i16(const Lstm<CodeUnit> p) { lstm<i16, i8, i16, u64>(p); }
KERNEL(LSTM_THREADS, 1) lstm_f32(const Lstm<FloatUnit> p) { lstm<f32, f32, f32, f32>(p); }
