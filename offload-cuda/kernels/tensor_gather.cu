// Products on tensor cores whose operands have any strides.
#include "gemm_gather.cuh"
#include "tensor.cuh"

template <class T> struct TensorEngine : Warps<T, SIDE, SIDE> {
    static constexpr i32 STAGES = 3;
    static constexpr bool COPIES_IN_BACKGROUND = true;

    template <u32 BYTES> static INLINE void copy(void* to, u64 from) {
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared_address(to)), "l"(from), "n"(BYTES) : "memory");
    }

    static INLINE void commit_copies() { ::commit_copies(); }
    static INLINE void await_oldest_copies() { await_copies<STAGES - 2>(); }

    INLINE void accumulate(const u8* stage, u32 width) {
        EACH(substep, STEP / SUBSTEP) {
            if (substep * SUBSTEP < width) this->multiply(this->template load<STEP>(shared_address(stage), substep));
        }
    }
};

KERNEL(128, 3) mma_gather_i8(Product p) { gathered_product<i8, TensorEngine<i8>>(p); }
KERNEL(128, 3) mma_gather_f16(Product p) { gathered_product<f16, TensorEngine<f16>>(p); }
