// Lines of elements, each folded by a team of threads in an order that never varies.
// `Lines` has a twin in src/ops/lines.rs.
#pragma once
#include "team.cuh"
#include "walk.cuh"

template <u32 N, class Op> struct Lines {
    Walk<N> starts;
    Packets<N> along;
    Each<u64, N> addresses;
    Teams teams;
    Op op;
};

// One thread's share of a line. A thread past the last line has none, but still joins in merging.
template <u32 N, class Op> struct Share {
    const Lines<N, Op>& lines;
    Each<u64, N> start;
    // Its packets are every `step`th, from `first` on.
    u32 first, step;
    bool has_line;

    INLINE Share(const Lines<N, Op>& lines, u32 block = blockIdx.x)
        : lines(lines), first(lines.teams.member()), step(lines.teams.members()) {
        u32 line = lines.teams.team(block);
        has_line = line < lines.starts.count;
        start = lines.starts.advance(lines.addresses, line);
    }

    INLINE bool leads() const { return has_line && lines.teams.member() == 0; }

    // Calls `work` with the operands' runs, for each of this thread's packets.
    template <class F> INLINE void for_each(F work) const {
        u32 packets = has_line ? lines.along.walk.count : 0;
        ROLLED for (u32 i = first; i < packets; i += step) work(lines.along.locate(start, i));
    }

    // The merger of this thread's terms. `terms` takes a packet's runs, and gives a function from an element's place in
    // it to its term.
    template <u32 WIDTH, class Total, class Merge, class Terms>
    INLINE Total fold_own(Total identity, Merge merge, Terms terms) const {
        Total total = identity;
        for_each([&](Each<Run, N> at) {
            auto term = terms(at);
            UNROLL for (u32 i = 0; i < WIDTH; i++) total = merge(total, WIDTH == 1 || i < at[0].count ? term(i) : identity);
        });
        return total;
    }

    // Gives every member the merger of all terms. `merge` must commute.
    template <u32 WIDTH, class Total, class Merge, class Terms>
    INLINE Total fold(Total identity, Merge merge, Terms terms) const {
        return lines.teams.merge(fold_own<WIDTH>(identity, merge, terms), identity, merge);
    }
};
