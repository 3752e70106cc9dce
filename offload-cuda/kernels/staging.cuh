// A block's tile of sums passes through shared memory, so that any kernel's leave as wide, coalesced stores.
#pragma once
#include "epilogue.cuh"

extern __shared__ uint4 shared_chunks[];
INLINE u8* shared_bytes() { return (u8*)shared_chunks; }

// A thread finishes the same eight columns of every few rows.
template <class T, u32 ROWS, u32 COLUMNS, u32 THREADS> struct StagedTile {
    using Sum = Wide<T>;
    static constexpr u32 WIDTH = 8, PITCH = COLUMNS + 8, BYTES = (ROWS + 1) * PITCH * sizeof(Sum);
    using Sums = Packet<Sum, WIDTH>;

    // The threads for a row are two to this power, so that a narrow tile leaves few idle.
    u32 shift, column;
    bool is_busy;
    Finisher<T, WIDTH> finisher;

    // The tile has the first `columns` of its columns, and the first of those is `channel`.
    INLINE StagedTile(const Epilogue& e, u32 channel, u32 columns)
        : shift(32 - __clz((columns - 1) / WIDTH)), column((threadIdx.x & ((1 << shift) - 1)) * WIDTH),
          is_busy(column < columns), finisher(e, channel + column, min(columns - column, WIDTH)) {}

    // A row and a column beyond the tile hold what zero points add to each column and each row.
    static INLINE Sum& at(u32 row, u32 column) { return ((Sum*)shared_bytes())[row * PITCH + column]; }

    INLINE Sums& own(u32 row) const { return (Sums&)at(row, column); }

    INLINE void load_records() {
        if (is_busy) finisher.load_records();
    }

    template <class F> INLINE void each_own_row(u32 rows, F visit) const {
        if (!is_busy) return;
        ROLLED for (u32 row = threadIdx.x >> shift; row < rows; row += THREADS >> shift) visit(row);
    }

    template <bool BY_COLUMN_TOO> INLINE void add_zero_point_terms(u32 rows) const {
        each_own_row(rows, [&](u32 row) {
            Sums sums = own(row), by_column = {};
            if (BY_COLUMN_TOO) by_column = own(ROWS);
            u32 by_row = at(row, COLUMNS);
            EACH(i, WIDTH) sums.words[i] += by_row + by_column.words[i];
            own(row) = sums;
        });
    }

    // Finishes those of the first `rows` for which `holds(row)`. Such a row is at `start(image) + offset(image, row)`.
    template <class Holds, class Start, class Offset> INLINE void finish(u32 rows, Holds holds, Start start, Offset offset) {
        const Epilogue& e = finisher.e;
        u64 outputs = start(e.output) + column * e.output.column_stride, residuals = 0;
        typename Finisher<T, WIDTH>::Residual residual = {}, next = {};
        // Each residual is asked for a row ahead.
        auto ask = [&](u32 row) {
            if (row < rows && holds(row)) next = finisher.load_residual(residuals + offset(e.residual, row));
        };
        if (is_busy && e.has(ADDS)) {
            residuals = start(e.residual) + column * e.residual.column_stride;
            ask(threadIdx.x >> shift);
        }
        each_own_row(rows, [&](u32 row) {
            if (e.has(ADDS)) residual = next, ask(row + (THREADS >> shift));
            if (!holds(row)) return;
            Sums staged = own(row);
            Sum sums[WIDTH];
            EACH(i, WIDTH) sums[i] = reinterpret<Sum>(staged.words[i]);
            finisher.finish(sums, &residual, outputs + offset(e.output, row));
        });
        finisher.report_overflow();
    }
};
