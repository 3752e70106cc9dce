// The instructions of compute capability 8.0: background copies, and a warp's product on tensor cores.
#pragma once
#include "packing.cuh"

INLINE u32 shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Starts to copy 16 bytes to shared memory. It reads nothing unless `present`, and skips the first cache.
INLINE void copy_chunk_or_zeros(u32 to, u64 from, bool present) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(present ? 16 : 0) : "memory");
}

INLINE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits until at most `PENDING` of this thread's groups of copies have yet to land.
template <i32 PENDING> INLINE void await_copies() { asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory"); }

// Four blocks of 8 rows by 16 bytes. Lane `8 * i + row` names that row of block `i`, and lane
// `4 * row + word` gets that word of each, or of its transpose in 16-bit cells.
struct Fragments {
    u32 block[4];

    template <bool TRANSPOSED, u32 OFFSET = 0> static INLINE Fragments load(u32 address) {
        Fragments f;
#define OPERANDS : "=r"(f.block[0]), "=r"(f.block[1]), "=r"(f.block[2]), "=r"(f.block[3]) : "r"(address), "n"(OFFSET) : "memory"
        if (TRANSPOSED) asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4+%5];" OPERANDS);
        else asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4+%5];" OPERANDS);
#undef OPERANDS
        return f;
    }

    template <u32 APART, u32 COUNT, u32 I = 0> static INLINE void load_each(Fragments (&all)[COUNT], u32 address) {
        all[I] = load<false, I * APART>(address);
        if constexpr (I + 1 < COUNT) load_each<APART, COUNT, I + 1>(all, address);
    }
};

// Adds the product of 16 rows and 8 columns over 32 bytes of depth. Lane `4 * row + pair` holds columns
// `2 * pair` and the next, of that row and of the eighth after it.
#define MMA(shape_and_types, kind) \
    asm volatile("mma.sync.aligned." shape_and_types " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                 : kind(sums[0]), kind(sums[1]), kind(sums[2]), kind(sums[3]) \
                 : "r"(a.block[0]), "r"(a.block[1]), "r"(a.block[2]), "r"(a.block[3]), "r"(b0), "r"(b1))
INLINE void mma(i32 (&sums)[4], Fragments a, u32 b0, u32 b1) { MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r"); }
INLINE void mma(f32 (&sums)[4], Fragments a, u32 b0, u32 b1) { MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f"); }
