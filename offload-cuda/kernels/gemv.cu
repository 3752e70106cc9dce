// Products of so few rows that only the speed of reading `b` matters. Both operands' rows are whole, aligned chunks.
// A block shares the depth of four columns of one row.
#include "gemm.cuh"

constexpr u32 COLUMNS = 4, MOST_WARPS = 8;

template <class T> INLINE void matrix_vector(const Product& p) {
    using Sum = Wide<T>;
    __shared__ Sum by_warp[MOST_WARPS][COLUMNS];
    u32 batch = blockIdx.x, row = p.row_tiles.peel(batch), column = p.column_tiles.peel(batch) * COLUMNS;
    u64 a = p.start(p.a.pointer, p.a.batch_strides, batch) + row * p.a.row_strides[2], b[COLUMNS];
    EACH(j, COLUMNS) b[j] = p.start(p.b.pointer, p.b.batch_strides, batch) + min(column + j, p.columns - 1) * p.b.row_strides[2];
    const Epilogue& e = p.epilogue;
    Finisher<T, COLUMNS> finisher(e, batch * p.columns + column, min(p.columns - column, COLUMNS));
    if (threadIdx.x == 0) finisher.load_records();

    Sum sums[COLUMNS] = {};
    [[maybe_unused]] i32 row_sum = 0;
    _Pragma("unroll 2") for (u32 byte = threadIdx.x * CHUNK; byte < p.depths.len * u32(sizeof(T)); byte += blockDim.x * CHUNK) {
        Packet<T> x = global<Packet<T>>(a + byte);
        EACH(j, COLUMNS) add_products<T>(sums[j], x, global<Packet<T>>(b[j] + byte));
        if constexpr (SAME<T, i8>) add_products<T>(row_sum, x, {ONES, ONES, ONES, ONES});
    }
    // Integer sums wrap.
    auto plus = [](Sum x, Sum y) { return SAME<T, i8> ? Sum(u32(x) + u32(y)) : x + y; };
    EACH(j, COLUMNS) {
        if constexpr (SAME<T, i8>) sums[j] = plus(sums[j], u32(row_sum) * -p.zero_points[1]);
        EACH(level, 5) sums[j] = plus(sums[j], __shfl_xor_sync(ALL_LANES, sums[j], 1 << level));
        if (threadIdx.x % WARP == 0) by_warp[threadIdx.x / WARP][j] = sums[j];
    }
    __syncthreads();
    if (threadIdx.x != 0) return;
    ROLLED for (u32 warp = 1; warp < blockDim.x / WARP; warp++) EACH(j, COLUMNS) sums[j] = plus(sums[j], by_warp[warp][j]);

    auto place = [&](const Image& it) {
        return p.start(it.pointer, it.batch_strides, batch) + row * it.row_strides[2] + column * it.column_stride;
    };
    typename Finisher<T, COLUMNS>::Residual residual = {};
    if (e.has(ADDS)) residual = finisher.load_residual(place(e.residual));
    finisher.finish(sums, &residual, place(e.output));
    finisher.report_overflow();
}

KERNEL(256, 2) gemv_i8(Product p) { matrix_vector<i8>(p); }
KERNEL(256, 2) gemv_f16(Product p) { matrix_vector<f16>(p); }
KERNEL(256, 2) gemv_f32(Product p) { matrix_vector<f32>(p); }
