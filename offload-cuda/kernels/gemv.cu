// Products of so few rows, or so few columns, that most of a tile would be padding. Both operands move in whole, aligned chunks.
#include "gemm.cuh"

constexpr u32 COLUMNS = 4, MOST_WARPS = 8;

// Takes the sums of one row, from `column` on.
template <class T>
INLINE void finish_row(const Product& p, Finisher<T, COLUMNS>& finisher, Wide<T> (&sums)[COLUMNS], u32 batch, u32 row, u32 column) {
    const Epilogue& e = p.epilogue;
    auto place = [&](const Image& it) {
        return p.start(it.pointer, it.batch_strides, batch) + p.rows.offset(row, it.row_strides) + column * it.column_stride;
    };
    typename Finisher<T, COLUMNS>::Residual residual = {};
    if (e.has(ADDS)) residual = finisher.load_residual(place(e.residual));
    finisher.finish(sums, &residual, place(e.output));
    finisher.report_overflow();
}

// Only the speed of reading `b` matters. A block shares the depth of four columns of one row.
template <class T> INLINE void matrix_vector(const Product& p) {
    using Sum = Wide<T>;
    __shared__ Sum by_warp[MOST_WARPS][COLUMNS];
    u32 batch = blockIdx.x, row = p.row_tiles.peel(batch), column = p.column_tiles.peel(batch) * COLUMNS;
    u64 a = p.start(p.a.pointer, p.a.batch_strides, batch) + row * p.a.row_strides[2], b[COLUMNS];
    EACH(j, COLUMNS) b[j] = p.start(p.b.pointer, p.b.batch_strides, batch) + min(column + j, p.columns - 1) * p.b.row_strides[2];
    Finisher<T, COLUMNS> finisher(p.epilogue, batch * p.columns + column, min(p.columns - column, COLUMNS));
    if (threadIdx.x == 0) finisher.load_records();

    Sum sums[COLUMNS] = {};
    [[maybe_unused]] i32 row_sum = 0;
    _Pragma("unroll 2") for (u32 byte = threadIdx.x * CHUNK; byte < p.depths.len * u32(sizeof(T)); byte += blockDim.x * CHUNK) {
        Chunk<T> x = global<Chunk<T>>(a + byte);
        EACH(j, COLUMNS) add_products(sums[j], x, global<Chunk<T>>(b[j] + byte));
        if constexpr (SAME<T, i8>) add_products(row_sum, x, {ONES, ONES, ONES, ONES});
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
    finish_row(p, finisher, sums, batch, row, column);
}

KERNEL(256, 2) gemv_i8(Product p) { matrix_vector<i8>(p); }
KERNEL(256, 2) gemv_f16(Product p) { matrix_vector<f16>(p); }
KERNEL(256, 2) gemv_f32(Product p) { matrix_vector<f32>(p); }

// A thread makes a whole row, of up to four columns.
KERNEL(128, 4) narrow_f32(Product p) {
    u32 batch = blockIdx.x, row = p.row_tiles.peel(batch) * blockDim.x + threadIdx.x;
    if (row >= p.rows.len) return;
    Digits pixel = p.rows.digits(row);
    u64 a = p.start(p.a.pointer, p.a.batch_strides, batch) + pixel.offset(p.a.row_strides);
    u64 b = p.start(p.b.pointer, p.b.batch_strides, batch);
    Finisher<f32, COLUMNS> finisher(p.epilogue, batch * p.columns, p.columns);
    finisher.load_records();

    f32 sums[COLUMNS] = {};
    ROLLED for (u32 k = 0; k < p.depths.len; k += p.depths.inner.value) {
        Digits tap = p.depths.digits(k);
        bool is_inside = p.window[0].holds(p.window[0].coordinate(pixel.middle, tap.outer)) &&
                         p.window[1].holds(p.window[1].coordinate(pixel.inner, tap.middle));
        u64 inputs = a + tap.offset(p.a.depth_strides), weights = b + tap.offset(p.b.depth_strides);
        _Pragma("unroll 2") for (u32 byte = 0; byte < p.depths.inner.value * u32(sizeof(f32)); byte += CHUNK) {
            Chunk<f32> x = {};
            if (is_inside) x = global<Chunk<f32>>(inputs + byte);
            EACH(j, COLUMNS) {
                if (j < p.columns) add_products(sums[j], x, global<Chunk<f32>>(weights + j * p.b.row_strides[2] + byte));
            }
        }
    }
    finish_row(p, finisher, sums, batch, row, 0);
}
