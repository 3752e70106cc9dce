// Lines of floats that are normalised, each by a team of threads. `Normalization` has a twin in
// src/ops/normalization.rs. Operand 1 is the input, and the others are read or written once.
#pragma once
#include "finite_peak.cuh"
#include "several.cuh"
#include "team.cuh"
#include "walk.cuh"

// The elements that a thread holds.
constexpr u32 HELD = 16;

template <u32 N> struct Normalization {
    Walk<N> starts;
    Each<u64, N> addresses;
    // The bytes from one element of a line to the next.
    Each<i64, N> steps;
    Teams teams;
    OverflowWatch watch;
    u32 len;
    f32 epsilon;
};

static_assert(sizeof(Normalization<2>) == 240 && sizeof(Normalization<4>) == 368);

// One thread's share of a line, which is dealt to the team in pieces of `PIECE` elements. Pieces of more than one are
// dense and aligned. A line that `FITS` in the team's registers is read once, and any other once for each use.
// A thread past the last line has no pieces, but still joins in merging.
template <class T, u32 N, u32 PIECE, bool FITS> struct Line {
    static constexpr u32 PIECES = FITS ? HELD / PIECE : 4;
    using Piece = Several<f32, PIECE>;

    const Normalization<N>& op;
    Each<u64, N> start;
    // Those from this thread's first to the line's end.
    i32 pieces;
    Piece held[PIECES];

    INLINE Line(const Normalization<N>& op) : op(op) {
        u32 line = op.teams.team(), member = op.teams.member();
        start = op.starts.advance(op.addresses, line);
        UNROLL for (u32 i = 0; i < N; i++) start[i] += member * piece_step(i);
        pieces = line < op.starts.count ? op.len / PIECE - member : 0;
        if (FITS) hold(0);
    }

    INLINE i64 piece_step(u32 operand) const { return PIECE == 1 ? op.steps[operand] : PIECE * sizeof(T); }
    INLINE bool has(u32 turn) const { return i32(turn << op.teams.member_bits) < pieces; }

    INLINE u64 address(u32 operand, u32 turn) const {
        return start[operand] + turn * (piece_step(operand) << op.teams.member_bits);
    }

    INLINE Piece load(u32 operand, u32 turn) const { return load_several<T, PIECE>(address(operand, turn)); }

    INLINE void hold(u32 first) {
        UNROLL for (u32 i = 0; i < PIECES; i++) held[i] = has(first + i) ? load(1, first + i) : Piece{};
    }

    // Calls `work` with each piece and its turn, and with some that the line lacks.
    template <class F> INLINE void for_each(F work) {
        u32 first = 0;
        ROLLED do {
            if (!FITS) hold(first);
            UNROLL for (u32 i = 0; i < PIECES; i++) work(held[i], first + i);
        } while (!FITS && has(first += PIECES));
    }

    // Gives every member the merger of `term` of each element.
    template <class Total, class Merge, class Term> INLINE Total fold(Total identity, Merge merge, Term term) {
        Total total = identity;
        for_each([&](Piece x, u32 turn) {
            Total part = term(x[0]);
            UNROLL for (u32 i = 1; i < PIECE; i++) part = merge(part, term(x[i]));
            if (has(turn)) total = merge(total, part);
        });
        return op.teams.merge(total, identity, merge);
    }

    // `results` takes a piece and its turn, and gives a function from a place in the piece to its result.
    template <class F> INLINE FinitePeak write(F results) {
        FinitePeak peak;
        for_each([&](Piece x, u32 turn) {
            if (!has(turn)) return;
            Piece y = Piece::of(results(x, turn));
            UNROLL for (u32 i = 0; i < PIECE; i++) peak.note(y[i]);
            store_several<T, PIECE>(address(0, turn), [&](u32 i) { return y[i]; });
        });
        return peak;
    }

    // As `write`, for results that may be too large for f16.
    template <class F> INLINE void write_watched(F results) {
        FinitePeak peak = write(results);
        if (SAME<T, f16>) peak.report(op.watch);
    }
};

#define LINE_KERNEL(function, form, T, N, PIECE, FITS)                   \
    KERNEL(MAX_THREADS) function##_##T##form(const Normalization<N> op) { \
        Line<T, N, PIECE, FITS> line(op);                                \
        function<T>(line);                                               \
    }

#define LINE_KERNELS(function, T, N)                      \
    LINE_KERNEL(function, _packed, T, N, WIDTH<T>, true) \
    LINE_KERNEL(function, _strided, T, N, 1, true)       \
    LINE_KERNEL(function, _long, T, N, 1, false)
