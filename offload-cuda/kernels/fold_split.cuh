// Lines that several blocks may share, so that a few long ones still fill the GPU. Each block folds a part and leaves its
// total in the workspace. The last block to arrive merges them all, always in the same order.
// `SplitLines` has a twin in src/ops/lines.rs.
#pragma once
#include "fold.cuh"
#include "ticket.cuh"

constexpr u32 SPLIT_THREADS = 256;

template <u32 N, class Op> struct SplitLines {
    Lines<N, Op> lines;
    // A ticket for each set of blocks that share lines, and room for a warp of totals from each block.
    u64 tickets, totals;
    // With more than one, a block has at most a warp of lines.
    Divisor parts;
    u32 unused;
};

template <u32 N, class Op> struct SplitShare : Share<N, Op> {
    using Base = Share<N, Op>;

    const SplitLines<N, Op>& split;
    u32 set;

    INLINE SplitShare(const SplitLines<N, Op>& split)
        : Base(split.lines, split.parts.divide(blockIdx.x)), split(split), set(blockIdx.x) {
        this->first += split.parts.peel(set) * this->step;
        this->step *= split.parts.value;
    }

    // As a `Share`'s, but only the thread that then `leads` has the result. A kernel can fold only once.
    template <u32 WIDTH, class Total, class Merge, class Terms> INLINE Total fold(Total identity, Merge merge, Terms terms) {
        __shared__ bool is_last;
        Total total = Base::template fold_own<WIDTH>(identity, merge, terms);
        const Teams& teams = split.lines.teams;
        auto place = [&](u32 block) { return split.totals + (block * WARP + teams.team(0)) * sizeof(Total); };
        // The last block goes round again with the parts' totals.
        ROLLED for (u32 parts = split.parts.value;; parts = 1) {
            total = teams.merge<SPLIT_THREADS>(total, identity, merge);
            if (parts == 1) return total;
            if (teams.member() == 0) global<Total>(place(blockIdx.x)) = total;
            if (!arrives_last(split.tickets + set * sizeof(u32), parts, is_last)) {
                this->has_line = false;
                return total;
            }
            total = identity;
            ROLLED for (u32 part = teams.member(); part < parts; part += teams.members()) {
                total = merge(total, from_another_block<Total>(place(set * parts + part)));
            }
        }
    }
};
