// Gather and scatter. Operand 1 is the values or the updates, and operand 2 the indices.
#include "combine.cuh"
#include "opaque.cuh"
#include "team.cuh"
#include "walk.cuh"

constexpr u32 THREADS = 128;

// The first bad index since the host last looked. While `op` is not 0, gathers and scatters do nothing.
// Another thread may clear it at any time, so they check their own bounds too.
struct IndexFault {
    i64 index;
    u32 len, op;
};

// How indices are stored, and the length of the axis that they index.
struct Indices {
    u64 fault;
    Type type;
    u32 len;

    INLINE i64 read(u64 address) const {
        switch (type) {
        case I8: return global<i8>(address);
        case U8: return global<u8>(address);
        case I16: return global<i16>(address);
        case I32: return global<i32>(address);
        default: return global<i64>(address);
        }
    }

    // One below zero counts from the end.
    INLINE u64 position(i64 index) const { return index < 0 ? index + len : index; }
    INLINE IndexFault& noted_fault() const { return global<IndexFault>(opaque(fault)); }
    INLINE bool have_failed() const { return noted_fault().op != 0; }
};

struct Check {
    // In row-major order.
    Walk<1> walk;
    Each<u64, 1> address;
    Indices indices;
    u64 op;

    INLINE i64 index(u32 i) const { return indices.read(walk.advance(address, i)[0]); }
    INLINE bool is_good(u32 i) const { return indices.position(index(i)) < indices.len; }

    // Whether index `i` is in range. If not, the fault is noted.
    INLINE bool passes(u32 i) const {
        if (is_good(i)) return true;
        IndexFault& fault = indices.noted_fault();
        if (atomicCAS(&fault.op, 0, u32(op)) != 0) return false;
        // Whichever thread wins, it reports the index that the host would.
        u32 first = 0;
        while (first < i && is_good(first)) first++;
        fault.index = index(first);
        fault.len = indices.len;
        return false;
    }
};

KERNEL(THREADS) check_indices(const Check check) {
    if (thread_index() < check.walk.count) check.passes(thread_index());
}

INLINE void move(u32 size, u64 to, u64 from) {
    if (size == 16) global<Packet<u32>>(to) = global<Packet<u32>>(from);
    else WITH_SIZE(size, T, global<T>(to) = global<T>(from));
}

struct Gather {
    // Over the output. It leaves the values at position 0 of the indexed axis.
    Walk<3> walk;
    Each<u64, 3> addresses;
    // Of a few indices, which every block checks to save a launch. It has none if they were checked before.
    Check check;
    i64 stride;
    u64 size;
};

KERNEL(THREADS) gather(const Gather op) {
    __shared__ u32 has_bad_index[THREADS / WARP];
    const Indices& indices = op.check.indices;
    u32 is_bad = indices.have_failed();
    if (op.check.walk.count > 0) {
        ROLLED for (u32 i = threadIdx.x; i < op.check.walk.count; i += THREADS) is_bad |= !op.check.passes(i);
        is_bad = merge_lanes(is_bad, Greater(), 1, WARP);
        if (threadIdx.x % WARP == 0) has_bad_index[threadIdx.x / WARP] = is_bad;
        __syncthreads();
        UNROLL for (u32 in_warp : has_bad_index) is_bad |= in_warp;
    }
    if (thread_index() >= op.walk.count || is_bad) return;
    Each<u64, 3> at = op.walk.advance(op.addresses, thread_index());
    u64 position = indices.position(indices.read(at[2]));
    if (position < indices.len) move(op.size, at[0], at[1] + position * op.stride);
}

// A thread goes through a line's updates in order, so the last wins and sums never vary.
// Blocks share a line by taking only the positions whose low `part_bits` are theirs.
struct Scatter {
    Walk<3> lines;
    Each<u64, 3> addresses;
    Indices indices;
    Each<i64, 3> strides;
    u32 updates, part_bits;
    // The elements' size, or their type if they are combined.
    u32 element;
    Combine combine;

    template <class F> INLINE void for_each(F update) const {
        u32 line = (blockIdx.x >> part_bits) * THREADS + threadIdx.x, parts = 1 << part_bits;
        if (line >= lines.count || indices.have_failed()) return;
        Each<u64, 3> at = lines.advance(addresses, line);
        ROLLED for (u32 i = 0; i < updates; i++) {
            u64 position = indices.position(indices.read(at[2] + i * strides[2]));
            if (position >= indices.len || u32(position) % parts != blockIdx.x % parts) continue;
            update(at[0] + position * strides[0], at[1] + i * strides[1]);
        }
    }
};

static_assert(sizeof(IndexFault) == 16 && sizeof(Check) == 160);
static_assert(sizeof(Gather) == 424 && sizeof(Scatter) == 304);

KERNEL(THREADS) scatter(const Scatter op) {
    op.for_each([&](u64 to, u64 from) { move(op.element, to, from); });
}

KERNEL(THREADS) scatter_combining(const Scatter op) {
    op.for_each([&](u64 to, u64 from) {
        WITH_TYPE(op.element, T, global<T>(to) = cast<T>(op.combine(widen(global<T>(to)), widen(global<T>(from)))));
    });
}

// From tuples of indices to single ones. Operand 1 is the tuples, whose indices are `stride` bytes apart.
struct Ravel {
    Walk<2> walk;
    Each<u64, 2> addresses;
    i64 stride;
    u32 lens[MAX_RANK], rank;
    Type type;
};

static_assert(sizeof(Ravel) == 232);

KERNEL(THREADS) ravel(const Ravel op) {
    if (thread_index() >= op.walk.count) return;
    Each<u64, 2> at = op.walk.advance(op.addresses, thread_index());
    u32 flat = 0, elements = 1;
    bool is_good = true;
    ROLLED for (u32 axis = 0; axis < op.rank; axis++) {
        Indices indices = {0, op.type, op.lens[axis]};
        u64 position = indices.position(indices.read(at[1] + axis * op.stride));
        is_good &= position < indices.len;
        flat = flat * indices.len + u32(position);
        elements *= indices.len;
    }
    global<u32>(at[0]) = is_good ? flat : elements;
}
